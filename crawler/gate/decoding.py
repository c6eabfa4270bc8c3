"""Undoing a body's Content-Encoding for the recording, as leniently as Chromium does for the page."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from aiohttp.compression_utils import BrotliDecompressor, ZSTDDecompressor

_Decoder = Callable[[bytes, int], bytes]


def _inflate(window_bits: int, data: bytes, limit: int, *, checksum_bytes: int = 0) -> bytes:
    return zlib.decompressobj(window_bits).decompress(data[: len(data) - checksum_bytes], limit)


def _unbrotli(data: bytes, limit: int) -> bytes:
    return BrotliDecompressor().decompress_sync(data, limit)


# Each is tried in turn: Chromium ignores a wrong checksum or a line break at the end, and takes deflate unwrapped.
_GZIP: list[_Decoder] = [partial(_inflate, 31), partial(_inflate, 31, checksum_bytes=8)]
_DECODERS: dict[str, list[_Decoder]] = {
    "gzip": _GZIP,
    "x-gzip": _GZIP,
    "deflate": [partial(_inflate, 15), partial(_inflate, 15, checksum_bytes=4), partial(_inflate, -15)],
    "br": [_unbrotli, lambda data, limit: _unbrotli(data.rstrip(), limit)],
    "zstd": [lambda data, limit: ZSTDDecompressor().decompress_sync(data, limit)],
}


def decoded(body: bytes, content_encodings: Iterable[str], limit: int) -> bytes | None:
    """Up to `limit` bytes, also of a body that was cut short. None if it is not what the header says."""
    names = [name.strip().lower() for value in content_encodings for name in value.split(",") if name.strip()]
    if not body or not set(names) <= _DECODERS.keys():  # with one unknown name, such as `utf-8`, nothing is decoded
        return body
    for name in reversed(names):
        for decode in _DECODERS[name]:
            with suppress(Exception):  # each library has an error of its own
                body = decode(body, limit)[:limit]
                break
        else:
            return None
    return body
