"""Stream a HAR's `log.entries` in batches, each of which is parsed by one call to msgspec.

That is faster than an event parser. A batch is cut where one entry seems to end and the next to begin. The parser then
checks that guess, because a cut anywhere else leaves a bracket open.
"""

import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import msgspec

MAX_ENTRY_BYTES = 512 << 20
_BATCH_BYTES = 1 << 17  # small enough to stay in the processor's cache
_MAX_HEAD_BYTES = 64 << 20
_MAX_GUESSES = 16
_FIRST_WINDOW_BYTES = 1 << 12
# A search overlaps the previous one by this much, so that it finds a match that spans both.
_START_OVERLAP_BYTES = 64
_BOUNDARY_OVERLAP_BYTES = 256
_TRUNCATION_MARGIN_BYTES = 8  # a syntax error this close to the end only means that the text stops early
_ENTRIES_START = re.compile(rb'"entries"\s*:\s*\[')
_ENTRY_BOUNDARY = re.compile(
    rb'\}\s*,\s*\{\s*"(?:_\w+|startedDateTime|pageref|request|response|cache|time|timings|connection|serverIP\w+|comment)"'
)
_LONE_SURROGATE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_NOT_A_NUMBER = re.compile(rb'(?<=\w)":\s*(?:NaN|-?Infinity)\b')
_ERROR_POSITION = re.compile(r"\(byte (\d+)\)")
_decode = msgspec.json.Decoder(float_hook=float).decode


class NotHarError(Exception):
    """The stream has no `log.entries`."""


class TruncatedHarError(Exception):
    """The stream ends before the list of entries does."""


class DamagedHarError(Exception):
    """The entries cannot be parsed. The message says why."""


class _Batch(NamedTuple):
    entries: list[Any]  # the complete entries at the start of the pending bytes
    remainder: bytes
    is_last: bool  # the list of entries has ended


class _ParseResult(NamedTuple):
    value: Any  # None if the text stops early
    has_trailing_text: bool = False


class _SyntaxErrorDetails(NamedTuple):
    position: int | None  # None if the text stops early
    is_trailing_text: bool


def open_log(stream: IO[bytes]) -> tuple[dict[str, Any], Iterator[Any]]:
    """Return the fields of the log that come before its entries, and an iterator over the entries."""
    log, pending = _read_head(stream)
    return log, _read_entries(stream, pending)


def _read_head(stream: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Read up to the start of the entries. Returns the log so far, and the bytes that were read beyond that point."""
    head = b""
    while len(head) < _MAX_HEAD_BYTES and (chunk := stream.read(max(_BATCH_BYTES, len(head)))):
        search_from = max(0, len(head) - _START_OVERLAP_BYTES)
        head += chunk
        for start in list(_ENTRIES_START.finditer(head, search_from))[:_MAX_GUESSES]:
            document = _parse(head[: start.end()] + b"]}}", tolerant=True).value
            if isinstance(document, dict) and isinstance(document.get("log"), dict):
                return document["log"], head[start.end() :]
    raise NotHarError


def _read_entries(stream: IO[bytes], pending: bytes) -> Iterator[Any]:
    # Each read doubles the pending bytes, which keeps the time linear when one entry spans many batches.
    while chunk := stream.read(max(_BATCH_BYTES, len(pending))):
        pending += chunk
        entries, pending, is_last = _take_batch(pending)
        yield from entries
        if is_last:
            return
        if len(pending) > MAX_ENTRY_BYTES:
            raise DamagedHarError(f"an entry is larger than {MAX_ENTRY_BYTES >> 20} MiB")
    entries, pending, is_last = _take_batch(pending)
    yield from entries
    if not is_last:
        # A complete file closes the list itself, so the bracket that is added here becomes trailing text.
        entries, is_complete = _parse(b"[" + pending + b" ]")
        yield from entries or ()
        if not is_complete:
            raise TruncatedHarError


def _take_batch(pending: bytes) -> _Batch:
    for cut in _guess_boundaries(pending):
        entries, has_trailing_text = _parse(b"".join((b"[", memoryview(pending)[:cut], b"]")))
        if entries is not None:
            after_comma = pending[cut:].lstrip()[1:]
            return _Batch(entries, after_comma, is_last=has_trailing_text)
    return _Batch([], pending, is_last=False)


def _guess_boundaries(pending: bytes) -> Iterator[int]:
    """Yield the offsets at which an entry may end, the last one first. It searches backwards in growing windows."""
    end, window, guesses_left = len(pending), _FIRST_WINDOW_BYTES, _MAX_GUESSES
    while end > 0 and guesses_left > 0:
        start = max(0, end - window)
        matches = _ENTRY_BOUNDARY.finditer(pending, start, end + _BOUNDARY_OVERLAP_BYTES)
        cuts = [match.start() + 1 for match in matches if match.start() < end]
        yield from reversed(cuts[-guesses_left:])
        guesses_left -= len(cuts)
        end = start
        window *= 4


def _parse(text: bytes, *, tolerant: bool = False) -> _ParseResult:
    """Parse the JSON value at the start of the text. With `tolerant`, invalid JSON gives None instead of an error."""
    for is_repaired in (False, True):
        try:
            return _ParseResult(_decode(text))
        except RecursionError:
            raise DamagedHarError("it is nested too deeply") from None
        except ValueError as error:
            position, is_trailing_text = _read_msgspec_error(error)
        if position and is_trailing_text:
            return _ParseResult(_decode(text[: position - 1]), has_trailing_text=True)
        repaired = text if is_repaired else _repair(text)
        if repaired != text:
            text = repaired
        elif tolerant or position is None or position >= len(text) - _TRUNCATION_MARGIN_BYTES:
            break
        else:
            raise DamagedHarError("it is not valid JSON")
    return _ParseResult(None)


def _read_msgspec_error(error: ValueError) -> _SyntaxErrorDetails:
    """Read the details of a syntax error from its message, because msgspec's exception has no fields for them."""
    message = str(error)
    match = _ERROR_POSITION.search(message)
    return _SyntaxErrorDetails(int(match[1]) if match else None, "trailing characters" in message)


def _repair(text: bytes) -> bytes:
    """Fix the invalid JSON that exporters write: NaN, and strings that are cut in the middle of a surrogate pair."""
    text = _NOT_A_NUMBER.sub(b'":null', text)
    return _LONE_SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], text)
