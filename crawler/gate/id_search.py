"""Finds made-up ids and typed markers in what a page sends, under the encodings that pages use."""

import binascii
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from crawler.gate.triggers import markers_in
from har_to_tools.har.compression import decompress
from har_to_tools.har.made_up import MADE_UP_ID, MOCK_ID
from har_to_tools.har.request import Request

_MAX_LAYERS = 2  # of base64, hex or compression. Escapes do not count.
_MAX_ESCAPES = 3
_MAX_STREAMS = 4
_MAX_INFLATED_BYTES = 8 << 20
_ESCAPE = re.compile(rb"(?:%|\\u00|\\x)([0-9a-fA-F]{2})|&#x([0-9a-fA-F]{2});|&#(\d{1,3});")
_SEPARATORS = b"\0-,. "  # of UTF-16, a UUID and a formatted number
_HEX_RUN = re.compile(rb"[0-9a-fA-F]{12,}")
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = bytes(byte for byte in range(256) if not (bytes([byte]).isalnum() or byte in b"+/-_"))
# The bytes that all made-up ids share: as a 64-bit integer, a double, a varint, and the end of a UUID.
_HIGH_BYTES = (MOCK_ID.to_bytes(8)[:6], struct.pack(">d", MOCK_ID)[:5])
_BINARY_FORMS = (
    *_HIGH_BYTES,
    *(form[::-1] for form in _HIGH_BYTES),
    bytes(MOCK_ID >> shift & 0x7F | (0x80 if shift < 49 else 0) for shift in range(14, 50, 7)),
    bytes.fromhex(f"8{MOCK_ID}"[:12]),
)


def find_ids(data: str | bytes) -> set[str]:
    """Each marker in the data, and the digits of each made-up id. An id in binary form is given as `MOCK_ID`."""
    found: set[str] = set()
    for layer in _layers(data.encode(errors="replace") if isinstance(data, str) else data, _MAX_LAYERS):
        text = layer.translate(None, _SEPARATORS).decode("latin-1")
        found.update(MADE_UP_ID.findall(text), markers_in(text))
        if any(form in layer for form in _BINARY_FORMS):
            found.add(str(MOCK_ID))
    return found


def find_ids_in_content(request: Request) -> set[str]:
    """The markers and made-up ids in a request's URL and body."""
    found = find_ids(request.url) | find_ids(request.body or b"")
    if isinstance(request.body, bytes) and (encoding := request.headers.get("content-encoding")):
        found |= find_ids(decompress(request.body, [encoding], _MAX_INFLATED_BYTES) or b"")
    return found


def _layers(data: bytes, depth: int) -> Iterator[bytes]:
    """The data, and whatever it may decode to. A wrong guess gives noise, in which nothing is found."""
    if not data:
        return
    texts = [data]
    while len(texts) <= _MAX_ESCAPES and (text := _ESCAPE.sub(_unescape, texts[-1])) != texts[-1]:
        texts.append(text)
    yield from texts
    if not depth:
        return
    # An encoded part may start anywhere, so each alignment is tried.
    letters = texts[-1].translate(_FROM_URL_SAFE, _NOT_BASE64)
    for start in range(4):
        yield from _layers(binascii.a2b_base64(_padded(letters[start:], b"A", 4)), depth - 1)
    digits = b"".join(_HEX_RUN.findall(texts[-1]))
    for start in range(2):
        yield from _layers(binascii.a2b_hex(_padded(digits[start:], b"0", 2)), depth - 1)
    streams = (text[match.start() :] for text in texts for match in _COMPRESSED.finditer(text))
    for stream in islice(streams, _MAX_STREAMS):
        with suppress(zlib.error):
            inflater = zlib.decompressobj(zlib.MAX_WBITS + 32)  # gzip or zlib
            yield from _layers(inflater.decompress(stream, _MAX_INFLATED_BYTES), depth - 1)


def _padded(data: bytes, filler: bytes, unit: int) -> bytes:
    return data + filler * (-len(data) % unit)


def _unescape(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[3]) % 256 if match[3] else int(match[1] or match[2], 16)])
