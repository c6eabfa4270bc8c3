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

_Text = bytes | bytearray | memoryview


class NotHarError(Exception):
    """The stream has no `log.entries`."""


class TruncatedHarError(Exception):
    """The stream ends before the list of entries does."""


class DamagedHarError(Exception):
    """The entries cannot be parsed. The message says why."""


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


def _read_entries(stream: IO[bytes], start: bytes) -> Iterator[Any]:
    pending = bytearray(b"[" + start)
    has_more = True
    while has_more:
        has_more = _read_more(stream, pending)
        entries, is_last = _take_batch(pending)
        yield from entries or ()
        if is_last:
            return
        if len(pending) > MAX_ENTRY_BYTES:
            raise DamagedHarError(f"an entry is larger than {MAX_ENTRY_BYTES >> 20} MiB")
    # A complete file closes the list itself, so the bracket that is added here becomes trailing text.
    pending += b" ]"
    entries, is_complete = _parse(pending)
    del pending
    yield from entries or ()
    if not is_complete:
        raise TruncatedHarError


def _read_more(stream: IO[bytes], pending: bytearray) -> bool:
    """Double the pending bytes, which keeps the time linear when one entry spans many batches. False at the end."""
    size = len(pending)
    for _ in range(size // _BATCH_BYTES or 1):
        pending += stream.read(_BATCH_BYTES)
    return len(pending) > size


def _take_batch(pending: bytearray) -> _ParseResult:
    """Parse the complete entries, and remove them. Trailing text means that the list has ended."""
    for cut in _guess_boundaries(pending):
        # The list is closed in place, since a copy of a huge entry would take as much memory again.
        replaced, pending[cut] = pending[cut], ord("]")
        with memoryview(pending) as view, view[: cut + 1] as text:
            batch = _parse(text)
        pending[cut] = replaced
        if batch.value is not None:
            del pending[: pending.index(b",", cut)]
            pending[0] = ord("[")
            return batch
    return _ParseResult(None)


def _guess_boundaries(pending: bytearray) -> Iterator[int]:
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


def _parse(text: _Text, *, tolerant: bool = False) -> _ParseResult:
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


def _repair(text: _Text) -> bytes:
    """Fix the invalid JSON that exporters write: NaN, and strings that are cut in the middle of a surrogate pair."""
    with_nulls = _NOT_A_NUMBER.sub(b'":null', text)
    return _LONE_SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], with_nulls)
