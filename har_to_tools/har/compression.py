"""Undo the Content-Encoding of a body."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial


def _inflate(window_bits: int, data: bytes, limit: int, *, checksum_bytes: int = 0) -> bytes:
    return zlib.decompressobj(window_bits).decompress(data[: len(data) - checksum_bytes], limit)


def _decode_brotli(data: bytes, limit: int) -> bytes:
    from aiohttp.compression_utils import BrotliDecompressor  # imported late: few recordings need it

    return BrotliDecompressor().decompress_sync(data, limit)


def _decode_zstd(data: bytes, limit: int) -> bytes:
    from aiohttp.compression_utils import ZSTDDecompressor  # imported late: few recordings need it

    return ZSTDDecompressor().decompress_sync(data, limit)


# zlib selects the format by the number of window bits.
_GZIP_FORMAT, _ZLIB_FORMAT, _RAW_FORMAT = 31, 15, -15
_Decoder = Callable[[bytes, int], bytes]
_GZIP_DECODERS: list[_Decoder] = [partial(_inflate, _GZIP_FORMAT), partial(_inflate, _GZIP_FORMAT, checksum_bytes=8)]
# Each is tried in turn. Chromium ignores a wrong checksum or a final line break, and accepts raw deflate data.
_DECODERS: dict[str, list[_Decoder]] = {
    "gzip": _GZIP_DECODERS,
    "x-gzip": _GZIP_DECODERS,
    "deflate": [
        partial(_inflate, _ZLIB_FORMAT),
        partial(_inflate, _ZLIB_FORMAT, checksum_bytes=4),
        partial(_inflate, _RAW_FORMAT),
    ],
    "br": [_decode_brotli, lambda data, limit: _decode_brotli(data.rstrip(), limit)],
    "zstd": [_decode_zstd],
}


def decompress(body: bytes, content_encodings: Iterable[str], limit: int) -> bytes | None:
    """Undo a body's Content-Encoding, as leniently as Chromium does, up to `limit` bytes.

    The body may be truncated. Returns None if it is not encoded as the header says.
    """
    names = [name.strip().lower() for name in ",".join(content_encodings).split(",") if name.strip()]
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
