"""Keeping the parts of large files on disk until they are put together, so that no file is ever whole in memory."""

import re
import secrets
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import IO

_NONCE = f"part{secrets.token_hex(8)}"  # so that no catalog can hold a marker; it is never written
# A marker stands by itself, as a string in JSON, or as the only key of an object in JSON or YAML.
_MARKER = re.compile(rf'{_NONCE}(\w+)-(\d+)-(\d+)-"?(?:: 0\n)?'.encode())

# For some batches, by kind of part: the position of each part in its file, and then the end of the last.
Places = list[tuple[str, "array[int]"]]


def marker(kind: str, start: int, stop: int) -> str:
    """Return what stands for a range of parts in a frame, the rest of a file. Each kind has its own numbers."""
    return f"{_NONCE}{kind}-{start}-{stop}-" if start < stop else ""


def marker_object(kind: str, start: int, stop: int) -> dict[str, int]:
    """Return what stands for an object whose entries are these parts."""
    return {marker(kind, start, stop): 0}


def without_markers(frame: bytes) -> bytes:
    return _MARKER.sub(b"\n", frame)


def store(file: IO[bytes], parts: Mapping[str, Sequence[bytes]]) -> Places:
    """Append a batch of parts. Any process may do this, to a file of its own."""
    places = []
    for kind, contents in parts.items():
        places.append((kind, array("Q", accumulate(map(len, contents), initial=file.tell()))))
        file.write(b"".join(contents))
    file.flush()
    return places


class Spool:
    """The stored parts of all files."""

    def __init__(self) -> None:
        # By kind: the number of each batch's first part and then that of the next batch, and where each batch is.
        self._firsts: defaultdict[bytes, list[int]] = defaultdict(lambda: [0])
        self._batches: defaultdict[bytes, list[tuple[IO[bytes], array[int]]]] = defaultdict(list)

    def add(self, file: IO[bytes], places: Places) -> None:
        """Give the parts that were stored in the file the next numbers of their kinds."""
        for kind, bounds in places:
            firsts = self._firsts[kind.encode()]
            firsts.append(firsts[-1] + len(bounds) - 1)
            self._batches[kind.encode()].append((file, bounds))

    def count(self, kind: str) -> int:
        return self._firsts[kind.encode()][-1]

    def fill(self, frame: bytes) -> Iterator[bytes]:
        """Yield the frame's text, with the parts in place of their markers."""
        pieces = iter(_MARKER.split(frame.replace(f'"{_NONCE}'.encode(), _NONCE.encode())))
        yield next(pieces)
        for kind, first, last, text in zip(pieces, pieces, pieces, pieces, strict=True):
            firsts, start, stop = self._firsts[kind], int(first), int(last)
            while start < stop:
                batch = bisect_right(firsts, start) - 1
                (file, bounds), offset = self._batches[kind][batch], firsts[batch]
                position, start = bounds[start - offset], min(stop, firsts[batch + 1])
                file.seek(position)
                yield file.read(bounds[start - offset] - position)
            yield text
