"""From an operation and its checked arguments to one request."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from har_to_tools.catalog.model import SLOT, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import Bound, body_media, body_schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, Opaque, is_json_lines, is_xml
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Context, Upload
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.xml import document, element, qualified

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NO_TEXT = "An argument holds half of a surrogate pair, which is no text."


@dataclass
class Additions:
    """What the session adds to a call: keys and tokens, by the place where they travel."""

    header: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    body: dict[str, str] = field(default_factory=dict)
    login: tuple[str, str] | None = None


def build_request(operation: Operation, catalog: Catalog, base: str, bound: Bound, added: Additions) -> Request:
    values: dict[str, dict[str, Any]] = {place: {} for place in ("path", "query", "header", "body", "whole")}
    for argument, value in bound:
        is_joined = isinstance(value, list) and (argument.comma_separated or argument.location in ("path", "header"))
        values[argument.location][argument.name] = ",".join(map(as_text, value)) if is_joined else value
    schema = body_schema(operation, catalog)
    arguments = values["whole"].get("body", Opaque.MISSING)
    if arguments is Opaque.MISSING and (values["body"] or added.body or (schema and main_type(schema) == "object")):
        arguments = values["body"]
    if isinstance(arguments, dict):
        arguments = arguments | added.body
    context = Context(schema or {}, catalog.schemas, added.login)
    message = protocol_of(operation).encode(operation.binding, arguments, context)

    constants = {one.name: one.schema["enum"][0] for one in operation.parameters if one.is_constant}
    headers = {"accept": _accepted(operation)}
    for name, value in (constants | values["header"] | message.headers | added.header).items():
        if _CONTROL.search(name + as_text(value)):
            raise InputError(f"The header '{name}' cannot hold a line break or control character.")
        headers[name.lower()] = as_text(value)
    try:
        body = None
        if message.body is not Opaque.MISSING:
            media = message.media or body_media(operation)
            headers["content-type"], body = encode_body(media, message.body, schema or {}, catalog.schemas)
        query = encode_query(values["query"] | message.query | added.query)
        path = _path(operation.path, values["path"])
    except UnicodeEncodeError:
        raise InputError(_NO_TEXT) from None
    return Request(operation.method, base + path + (f"?{query}" if query else ""), headers, body)


def path_values(bound: Bound) -> dict[str, Any]:
    return {argument.name: value for argument, value in bound if argument.location == "path"}


def with_path_values(operation: Operation, values: Mapping[str, Any]) -> Operation:
    """The operation with its path filled in, or as it was if a value is missing."""
    if not values.keys() >= set(SLOT.findall(operation.path)):
        return operation
    others = [parameter for parameter in operation.parameters if parameter.location != "path"]
    try:
        return replace(operation, path=_path(operation.path, values), parameters=others)
    except UnicodeEncodeError:
        raise InputError(_NO_TEXT) from None


def _path(template: str, values: Mapping[str, Any]) -> str:
    def fill(slot: re.Match[str]) -> str:
        text = as_text(values.get(slot[1], ""))
        # Proxies and servers resolve dots and may unescape a slash first, which would lead to another route.
        if not text or not {".", ".."}.isdisjoint(re.split(r"[/\\;]", text)):
            raise InputError(f"'{slot[1]}' is part of the path, so it cannot be empty or hold a '.' or '..' step.")
        is_in_quotes = template[: slot.start()].endswith("'")  # OData doubles a quote within quotes
        return quote(text.replace("'", "''") if is_in_quotes else text, safe="")

    return SLOT.sub(fill, template if template.startswith("/") else f"/{template}")


def _accepted(operation: Operation) -> str:
    """Some servers compare the header with one type, so it names only the one that was recorded."""
    recorded = [media for response in operation.responses if response.status < 300 for media in response.content]
    is_named = recorded and recorded[0] != DATASETS
    return JSON if JSON in recorded else recorded[0] if is_named else f"{JSON}, */*"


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
