"""Get a body out of a HAR entry, however the exporter stored it: as text, in base64, in chunks or in a file."""

from binascii import a2b_base64
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from har_to_tools.har.bodies import is_textual, media_type, parse_json
from har_to_tools.har.compression import decompress
from har_to_tools.har.source import HarSource

MAX_UNPACKED_BYTES = 64 << 20
_GZIP_MAGIC = b"\x1f\x8b"
# Polly.js stores a compressed body as a JSON list of chunks: in hex up to version 5, and then in base64.
_GZIP_HEX_CHUNKS = '["1f8b'


def read_body(content: dict[str, Any], headers: Iterable[dict[str, Any]], source: HarSource) -> str | bytes | None:
    """Return the body in a response's `content` or a request's `postData`, decompressed. None if it has none."""
    body = _stored_body(content, source)
    if not isinstance(body, bytes) or body[:1] in (b"{", b"["):
        return body
    encodings = [str(header.get("value")) for header in headers if header["name"].lower() == "content-encoding"]
    if not encodings and body.startswith(_GZIP_MAGIC) and is_textual(media_type(content.get("mimeType") or "")):
        encodings = ["gzip"]
    # Most exporters decompress the body and keep the header, and a decoder may take any text for a truncated body.
    if not encodings or _is_text(body):
        return body
    unpacked = decompress(body, encodings, MAX_UNPACKED_BYTES + 1)
    return unpacked if unpacked and len(unpacked) <= MAX_UNPACKED_BYTES else body


def _is_text(body: bytes) -> bool:
    start = body[:256].decode(errors="replace")[:64]
    return "\ufffd" not in start and "".join(start.split()).isprintable()


def _stored_body(content: dict[str, Any], source: HarSource) -> str | bytes | None:
    text = content.get("text")
    if not text:
        name = content.get("_file") or content.get("_sha1")
        return source.read_attachment(name) if name else None
    if not isinstance(text, str):
        raise TypeError("a body must be text")
    encoding = content.get("encoding") or content.get("_encoding")
    is_base64 = encoding and encoding.lower() == "base64"
    if is_base64 or "_isBinary" in content or text.startswith(_GZIP_HEX_CHUNKS):
        with suppress(ValueError, TypeError, AttributeError):  # some exporters keep the label after decoding
            chunks = parse_json(text) if text.startswith('["') else [text]
            if is_base64:
                return b"".join(a2b_base64("".join(chunk.split()), strict_mode=True) for chunk in chunks)
            data = b"".join(map(bytes.fromhex, chunks))
            if content.get("_isBinary") or data.startswith(_GZIP_MAGIC + b"\x08"):
                return data
    return text
