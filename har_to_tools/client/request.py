"""Encodes an operation and its validated arguments as one HTTP request."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from har_to_tools.auth.credentials import RequestCredentials
from har_to_tools.catalog.constants import constant_values
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import BoundArguments, body_media, body_schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, Opaque, is_json_lines, is_xml
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import EncodingContext, Upload
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.xml import build_element, qualified_tag, serialise_document

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_INVALID_TEXT = "An argument is not valid text: it holds half of a surrogate pair."


def build_request(
    operation: Operation, catalog: Catalog, base_url: str, bound: BoundArguments, credentials: RequestCredentials
) -> Request:
    """Build the request for a call. Raises `InputError` if an argument cannot be encoded."""
    values = _values_by_location(bound)
    for location, constants in constant_values(operation, catalog).items():
        values[location] = _with_constants(values[location], constants)
    schema = body_schema(operation, catalog) or {}
    arguments = _body_arguments(values, schema, credentials.body)
    context = EncodingContext(schema, catalog.schemas, credentials.login)
    message = protocol_of(operation).encode(operation.binding, arguments, context)

    headers = _build_headers(operation, values["header"] | message.headers | credentials.header)
    body = None
    try:
        if message.body is not Opaque.MISSING:
            media = message.media or body_media(operation)
            headers["content-type"], body = _encode_body(media, message.body, schema, catalog.schemas)
        query = _encode_query(values["query"] | message.query | credentials.query)
    except UnicodeEncodeError:
        raise InputError(_INVALID_TEXT) from None
    url = base_url + _expand_path(operation.path, values["path"])
    return Request(operation.method, f"{url}?{query}" if query else url, headers, body)


def path_values(bound: BoundArguments) -> dict[str, Any]:
    """Return the values of the path parameters, by name."""
    return {argument.name: value for argument, value in bound if argument.location == "path"}


def fill_path(operation: Operation, values: Mapping[str, Any]) -> Operation:
    """Return the operation with its path parameters filled in, or unchanged if a value is missing."""
    if any(name not in values for name in PATH_PARAMETER.findall(operation.path)):
        return operation
    other_parameters = [parameter for parameter in operation.parameters if parameter.location != "path"]
    return replace(operation, path=_expand_path(operation.path, values), parameters=other_parameters)


def _values_by_location(bound: BoundArguments) -> dict[str, dict[str, Any]]:
    """Group the values by location and name. The location `whole` is for an argument that is the entire body."""
    values: dict[str, dict[str, Any]] = {
        location: {} for location in ("path", "query", "header", "cookie", "body", "whole")
    }
    for argument, value in bound:
        is_joined = isinstance(value, list) and (argument.comma_separated or argument.location in ("path", "header"))
        values[argument.location][argument.name] = ",".join(map(_as_text, value)) if is_joined else value
    return values


def _with_constants(given: Any, constants: Any) -> Any:
    """Add the constants that the caller did not replace, at any depth of objects."""
    if not (isinstance(given, dict) and isinstance(constants, dict)):
        return given
    return constants | {name: _with_constants(value, constants.get(name)) for name, value in given.items()}


def _body_arguments(values: dict[str, dict[str, Any]], schema: Schema, credential_fields: dict[str, str]) -> Any:
    """Return the value to encode as the body, or `Opaque.MISSING` if there is none."""
    if "body" in values["whole"]:
        body = values["whole"]["body"]
        return _with_constants(body, values["body"]) | credential_fields if isinstance(body, dict) else body
    if values["body"] or credential_fields or (schema and main_type(schema) == "object"):
        return values["body"] | credential_fields
    return Opaque.MISSING


def _build_headers(operation: Operation, values: dict[str, Any]) -> dict[str, str]:
    constants = {
        parameter.name: parameter.schema["enum"][0] for parameter in operation.parameters if parameter.is_constant
    }
    headers = {"accept": _accept_header(operation)}
    for name, value in (constants | values).items():
        text = _as_text(value)
        if _CONTROL_CHARACTER.search(name + text):
            raise InputError(f"The header '{name}' cannot hold a line break or control character.")
        headers[name.lower()] = text
    return headers


def _accept_header(operation: Operation) -> str:
    """Name only the recorded media type, because some servers compare the whole header with one type."""
    recorded = [media for response in operation.responses if response.status < 300 for media in response.content]
    if JSON in recorded:
        return JSON
    if recorded and recorded[0] != DATASETS:
        return recorded[0]
    return f"{JSON}, */*"


def _expand_path(template: str, values: Mapping[str, Any]) -> str:
    def encode_value(parameter: re.Match[str]) -> str:
        name = parameter[1]
        text = _as_text(values.get(name, ""))
        # Proxies and servers resolve dots and may unescape a slash first, which would lead to another route.
        if not text or not {".", ".."}.isdisjoint(re.split(r"[/\\;]", text)):
            raise InputError(f"'{name}' is part of the path, so it cannot be empty or hold a '.' or '..' segment.")
        if template[: parameter.start()].endswith("'"):  # OData doubles a quote within quotes
            text = text.replace("'", "''")
        return quote(text, safe="")

    try:
        return PATH_PARAMETER.sub(encode_value, template if template.startswith("/") else f"/{template}")
    except UnicodeEncodeError:
        raise InputError(_INVALID_TEXT) from None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else _to_json(value)


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_file_as_text)


def _file_as_text(file: Upload) -> str:
    return file.content.decode(errors="replace")


def _form_pairs(fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield names and values. A list repeats its name, and null is left out."""
    for name, value in fields.items():
        items = value if isinstance(value, list) else [value]
        for item in items:
            if item is not None:
                yield name, item


def _encode_query(fields: Mapping[str, Any]) -> str:
    return urlencode([(name, _as_text(value)) for name, value in _form_pairs(fields)], quote_via=quote, safe=",$")


def _encode_body(media: str, value: Any, schema: Schema, definitions: dict[str, Schema]) -> tuple[str, bytes]:
    """Return the Content-Type and the bytes of the body."""
    if isinstance(value, Upload):
        return (value.media if "*" in media else media), value.content
    if isinstance(value, bytes):
        return media, value
    if media in (ANY_MEDIA, ""):
        media = JSON
    if "json" in media:
        if is_json_lines(media) and isinstance(value, list):
            return media, "".join(f"{_to_json(item)}\n" for item in value).encode()
        return media, _to_json(value).encode()
    if media == FORM and isinstance(value, dict):
        return media, _encode_query(value).encode()
    if media == MULTIPART and isinstance(value, dict):
        return _encode_multipart(value)
    if is_xml(media) and (root := schema.get("xml", {}).get("name")):
        namespace = schema["xml"].get("namespace", "")
        return media, serialise_document(
            build_element(qualified_tag(namespace, root), value, schema, definitions, namespace)
        )
    return media, _as_text(value).encode()


def _encode_multipart(fields: Mapping[str, Any]) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    parts = []
    for name, value in _form_pairs(fields):
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_escape_part_name(name)}"'
        if isinstance(value, Upload):
            head += f'; filename="{_escape_part_name(value.name)}"\r\nContent-Type: {value.media}'
            content = value.content
        else:
            content = _as_text(value).encode()
        parts.append(f"{head}\r\n\r\n".encode() + content + b"\r\n")
    return f"{MULTIPART}; boundary={boundary}", b"".join(parts) + f"--{boundary}--\r\n".encode()


def _escape_part_name(name: str) -> str:
    """Escape the name of a multipart field or file, as browsers do."""
    return re.sub(r'["\r\n\\]', lambda match: quote(match[0]), name)
