"""Plain values as the bytes of a query or body."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from har_to_tools.catalog.model import Schema
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_json_lines, is_xml
from har_to_tools.protocols.base import Upload
from har_to_tools.protocols.markup import document, element, qualified


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_file_as_text)


def _file_as_text(file: Upload) -> str:
    return file.content.decode(errors="replace")


def _pairs(fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        yield from ((name, one) for one in (value if isinstance(value, list) else [value]) if one is not None)


def encode_query(fields: Mapping[str, Any]) -> str:
    return urlencode([(name, as_text(value)) for name, value in _pairs(fields)], quote_via=quote, safe=",$")


def encode_body(media: str, value: Any, schema: Schema, definitions: dict[str, Schema]) -> tuple[str, bytes]:
    """The Content-Type and the bytes."""
    if isinstance(value, Upload):
        return value.media if "*" in media else media, value.content
    if isinstance(value, bytes):
        return media, value
    if media in (ANY_MEDIA, ""):
        media = JSON
    if "json" in media:
        is_lines = is_json_lines(media) and isinstance(value, list)
        return media, ("".join(f"{_json(one)}\n" for one in value) if is_lines else _json(value)).encode()
    if media == FORM and isinstance(value, dict):
        return media, encode_query(value).encode()
    if media == MULTIPART and isinstance(value, dict):
        return _multipart(value)
    if is_xml(media) and (root := schema.get("xml", {}).get("name")):
        namespace = schema["xml"].get("namespace", "")
        return media, document(element(qualified(namespace, root), value, schema, definitions, namespace))
    return media, as_text(value).encode()


def _multipart(fields: Mapping[str, Any]) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    parts = []
    for name, value in _pairs(fields):
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(name)}"'
        if isinstance(value, Upload):
            head += f'; filename="{_quoted(value.name)}"\r\nContent-Type: {value.media}'
        content = value.content if isinstance(value, Upload) else as_text(value).encode()
        parts.append(f"{head}\r\n\r\n".encode() + content + b"\r\n")
    return f"{MULTIPART}; boundary={boundary}", b"".join(parts) + f"--{boundary}--\r\n".encode()


def _quoted(name: str) -> str:
    """As browsers write a part's name."""
    return re.sub(r'["\r\n\\]', lambda found: quote(found[0]), name)
