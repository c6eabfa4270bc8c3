"""Streaming `log.entries` in batches, each parsed by one call to msgspec.

That is faster than an event parser. A batch ends where one entry seems to end and the next to
begin; the parser then proves the guess, since a cut anywhere else leaves a bracket open.
"""

import re
from collections.abc import Iterator
from typing import IO, Any

import msgspec

MAX_ENTRY_BYTES = 512 << 20
_BATCH_BYTES = 1 << 16  # small enough to stay in the processor's cache
_MAX_HEAD_BYTES = 64 << 20
_MAX_GUESSES = 16
_START = re.compile(rb'"entries"\s*:\s*\[')
_BETWEEN = re.compile(
    rb'\}\s*,\s*\{\s*"(?:_\w+|startedDateTime|pageref|request|response|cache|time|timings|connection|serverIP\w+|comment)"'
)
_LONE_SURROGATE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_NOT_A_NUMBER = re.compile(rb'(?<=\w)":\s*(?:NaN|-?Infinity)\b')
_POSITION = re.compile(r"\(byte (\d+)\)")
_decode = msgspec.json.Decoder(float_hook=float).decode


class NotHarError(Exception):
    pass


class CutShortError(Exception):
    pass


class DamagedError(Exception):
    pass


def open_log(stream: IO[bytes]) -> tuple[dict[str, Any], Iterator[Any]]:
    """What the log holds before its entries, and the entries."""
    log, pending = _read_head(stream)
    return log, _entries(stream, pending)


def _entries(stream: IO[bytes], pending: bytes) -> Iterator[Any]:
    # Reading as much again as is pending keeps the time linear where one entry spans many batches.
    while more := stream.read(max(_BATCH_BYTES, len(pending))):
        pending += more
        entries, pending, is_last = _take(pending)
        yield from entries
        if is_last:
            return
        if len(pending) > MAX_ENTRY_BYTES:
            raise DamagedError(f"an entry is larger than {MAX_ENTRY_BYTES >> 20} MiB")
    entries, pending, is_last = _take(pending)
    yield from entries
    if not is_last:
        entries, is_last = _parse(b"[" + pending + b" ]")  # a whole file has a bracket of its own before this
        yield from entries or ()
        if not is_last:
            raise CutShortError


def _read_head(stream: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    head = b""
    while len(head) < _MAX_HEAD_BYTES and (more := stream.read(max(_BATCH_BYTES, len(head)))):
        searched, head = len(head), head + more
        for start in list(_START.finditer(head, max(0, searched - 64)))[:_MAX_GUESSES]:
            document, _ = _parse(head[: start.end()] + b"]}}", tolerant=True)
            if isinstance(document, dict) and isinstance(document.get("log"), dict):
                return document["log"], head[start.end() :]
    raise NotHarError


def _take(pending: bytes) -> tuple[list[Any], bytes, bool]:
    """The whole entries at the start, what remains, and whether the list has ended."""
    for cut in _guesses(pending):
        entries, is_last = _parse(b"".join((b"[", memoryview(pending)[:cut], b"]")))
        if entries is not None:
            return entries, pending[cut:].lstrip()[1:], is_last
    return [], pending, False


def _guesses(pending: bytes) -> Iterator[int]:
    end, window, left = len(pending), 1 << 14, _MAX_GUESSES
    while end > 0 and left > 0:
        start = max(0, end - window)
        cuts = [found.start() + 1 for found in _BETWEEN.finditer(pending, start, end + 256) if found.start() < end]
        yield from reversed(cuts[-left:])
        end, window, left = start, 4 * window, left - len(cuts)


def _parse(text: bytes, *, tolerant: bool = False) -> tuple[Any, bool]:
    """The value, or None if the text stops early; and whether more text follows the value."""
    for is_repaired in (False, True):
        try:
            return _decode(text), False
        except RecursionError:
            raise DamagedError("it is nested too deeply") from None
        except ValueError as error:
            position = int(found[1]) if (found := _POSITION.search(str(error))) else None
            if position and "trailing characters" in str(error):
                return _decode(text[: position - 1]), True
            # Exporters write NaN, and cut strings in the middle of a surrogate pair.
            repaired = text if is_repaired else _repaired(text)
            if repaired != text:
                text = repaired
            elif tolerant or position is None or position >= len(text) - 8:
                break
            else:
                raise DamagedError("it is not valid JSON") from None
    return None, False


def _repaired(text: bytes) -> bytes:
    text = _NOT_A_NUMBER.sub(b'":null', text)
    return _LONE_SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], text)
