"""Keeping the parts of large files on disk until they are put together, so that no file is ever whole in memory."""

import re
import secrets
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import IO

_NONCE = f"part{secrets.token_hex(8)}"  # so that no catalog can hold a marker; it is never written
# A marker stands by itself, or as the only key of an object in JSON or YAML.
_MARKER = re.compile(rf'{_NONCE}(\w+)-(\d+)-(?:"?: 0\n)?'.encode())

# For some batches, by kind of part: the position of each part in its file, and then the end of the last.
Places = list[tuple[str, "array[int]"]]


def marker(kind: str, number: int) -> str:
    """Return what stands for a part in a frame, which is the rest of a file. Parts are numbered within their kind."""
    return f"{_NONCE}{kind}-{number}-"


def marker_object(kind: str, number: int) -> dict[str, int]:
    """Return what stands for an object whose entries are a part."""
    return {marker(kind, number): 0}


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
        self._parts: defaultdict[bytes, tuple[list[IO[bytes]], array[int], array[int]]]
        self._parts = defaultdict(lambda: ([], array("Q"), array("Q")))

    def add(self, file: IO[bytes], places: Places) -> None:
        """Give the parts that were stored in the file the next numbers of their kinds."""
        for kind, bounds in places:
            files, starts, ends = self._parts[kind.encode()]
            files += [file] * (len(bounds) - 1)
            starts += bounds[:-1]
            ends += bounds[1:]

    def fill(self, frame: bytes) -> Iterator[bytes]:
        """Yield the frame's text, with the parts in place of their markers."""
        frame = frame.replace(f'"{_NONCE}'.encode(), _NONCE.encode())
        position = 0
        for match in _MARKER.finditer(frame):
            (files, starts, ends), number = self._parts[match[1]], int(match[2])
            files[number].seek(starts[number])
            yield frame[position : match.start()] + files[number].read(ends[number] - starts[number])
            position = match.end()
        yield frame[position:]
