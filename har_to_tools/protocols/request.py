"""Encodes an operation and its validated arguments as one HTTP request."""

import codecs
import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from har_to_tools.catalog.constants import constants_to_send
from har_to_tools.catalog.encodings import encodings_by_location
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Encoding, Operation, Schema
from har_to_tools.catalog.schemas import main_type, resolve_reference
from har_to_tools.catalog.signature import BoundArguments, body_media, body_schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, Opaque, is_json, is_json_lines, is_xml, media_type
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import EncodingContext, Upload
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.styles import as_ascii_json, as_text, expand, join_items, named_pairs, split_field, to_json
from har_to_tools.protocols.xml import build_element, qualified_tag, serialise_document

_Encodings = Mapping[str, Encoding]  # by the name of the parameter or field

_PLAIN = Encoding()
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_SEGMENT_END = re.compile(r"[/\\;]")
# What `allowReserved` leaves as it is. The other reserved characters would end the value or change its meaning.
_RESERVED_IN_PATH = "/:@!$&'()*+,="
_RESERVED_IN_QUERY = "/:@!$()*,?"
_SAFE_IN_COOKIE = "/:@!$&'()*+=?"  # not every server unescapes a cookie
# Browsers use these supersets in place of the charset that a page names.
_BROWSER_CODECS = {"euc_kr": "cp949", "shift_jis": "cp932", "gb2312": "gbk", "iso8859-1": "cp1252"}
_UNNAMED_MEDIA = ("text/plain", "application/octet-stream")  # what a file has if the caller names no type


class RequestCredentials(Struct):
    """The keys and tokens to add to one request. The HTTP client adds cookies and credential headers by itself."""

    header: dict[str, str] = {}
    query: dict[str, str] = {}
    body: dict[str, str] = {}
    login: tuple[str, str] | None = None  # the user and password, for a protocol that carries them itself

    def add_origin(self, origin: str) -> None:
        """Add the headers that CSRF checks look at."""
        self.header |= {"origin": origin, "referer": f"{origin}/"}


def build_request(
    operation: Operation, catalog: Catalog, base_url: str, bound: BoundArguments, credentials: RequestCredentials
) -> Request:
    """Build the request for a call. Raises `InputError` if an argument cannot be encoded."""
    try:
        request = _build(operation, catalog, base_url, bound, credentials)
    except UnicodeEncodeError as error:
        raise _unencodable(error, operation) from None
    if operation.charset:  # the deny rules and the write guard must see the text, and they read only UTF-8
        readable = build_request(replace(operation, charset=""), catalog, base_url, bound, credentials)
        request.query, request.value = readable.query, readable.value
    return request


def _build(
    operation: Operation, catalog: Catalog, base_url: str, bound: BoundArguments, credentials: RequestCredentials
) -> Request:
    values = _values_by_location(bound)
    whole_body = values["whole"].get("body")
    given = values | {"body": whole_body} if isinstance(whole_body, dict) else values
    for location, constants in constants_to_send(operation, given).items():
        values[location] = _with_constants(values[location], constants)
    schema = body_schema(operation, catalog) or {}
    arguments = _body_arguments(values, schema, credentials.body)
    context = EncodingContext(schema, catalog.schemas, credentials.login)
    message = protocol_of(operation).encode(operation.binding, arguments, context)

    encodings = encodings_by_location(operation)
    headers = _build_headers(operation, values["header"] | message.headers | credentials.header, encodings["header"])
    if cookies := _encode_cookies(values["cookie"], encodings["cookie"]):
        headers["cookie"] = cookies
    constant_type = headers.pop("content-type", "")
    body = None
    if message.body is not Opaque.MISSING:
        media = message.media or body_media(operation)
        content_type, body = _encode_body(media, message.body, context, encodings["body"], operation.charset)
        # The app's own header may have parameters, such as a version. It cannot have this body's boundary.
        is_kept = constant_type and media_type(constant_type) == media != MULTIPART
        headers["content-type"] = constant_type if is_kept else content_type

    path = _expand_path(operation, values["path"], encodings["path"])
    fields = values["query"] | message.query | credentials.query
    if "?" in path:
        route_keys = dict(parse_qsl(path.partition("?")[2], keep_blank_values=True))
        fields = {name: value for name, value in fields.items() if name not in route_keys}
    if query := _encode_form(fields, encodings["query"], operation.charset):
        path += f"&{query}" if "?" in path else f"?{query}"
    return Request(operation.method, base_url + path, headers, body)


def _unencodable(error: UnicodeEncodeError, operation: Operation) -> InputError:
    if error.encoding == "utf-8":
        return InputError("An argument is not valid text: it holds half of a surrogate pair.")
    return InputError(f"{operation.name} is sent as {operation.charset}, which has no {error.object[error.start]!r}.")


def path_values(bound: BoundArguments) -> dict[str, Any]:
    """Return the values of the path parameters, by name."""
    return {argument.name: value for argument, value in bound if argument.location == "path"}


def fill_path(operation: Operation, values: Mapping[str, Any]) -> Operation:
    """Return the operation with its path parameters filled in, or unchanged if a value is missing."""
    constants = (constant for constant in operation.constants if constant.location == "path")
    values = {constant.name: constant.sent_value for constant in constants if constant.sent_value is not None} | dict(
        values
    )
    if any(name not in values for name in PATH_PARAMETER.findall(operation.path)):
        return operation
    other_parameters = [parameter for parameter in operation.parameters if parameter.location != "path"]
    path = _expand_path(operation, values, encodings_by_location(operation)["path"])
    return replace(operation, path=path, parameters=other_parameters)


def _values_by_location(bound: BoundArguments) -> dict[str, dict[str, Any]]:
    """Group the values by location and name. The location `whole` is for an argument that is the entire body."""
    values: dict[str, dict[str, Any]] = {
        location: {} for location in ("path", "query", "header", "cookie", "body", "whole")
    }
    for argument, value in bound:
        values[argument.location][argument.name] = value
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


def _build_headers(operation: Operation, values: dict[str, Any], encodings: _Encodings) -> dict[str, str]:
    constants = {
        parameter.name: parameter.schema["enum"][0] for parameter in operation.parameters if parameter.is_constant
    }
    headers = {"accept": _accept_header(operation)}
    for name, value in (constants | values).items():
        encoding = encodings.get(name, _PLAIN)
        text = expand(name, value, encoding, as_ascii_json if is_json(encoding.media) else str)
        if _CONTROL_CHARACTER.search(name + text):
            raise InputError(f"The header '{name}' cannot hold a line break or control character.")
        headers[name.lower()] = text
    return headers


def _encode_cookies(values: Mapping[str, Any], encodings: _Encodings) -> str:
    pairs = []
    for name, value in values.items():
        pairs += named_pairs(name, value, encodings.get(name, _PLAIN), partial(quote, safe=_SAFE_IN_COOKIE))
    return "; ".join(pairs)


def _accept_header(operation: Operation) -> str:
    """Name only the recorded media type, because some servers compare the whole header with one type."""
    recorded = [media for response in operation.responses if response.status < 300 for media in response.content]
    if JSON in recorded:
        return JSON
    if recorded and recorded[0] != DATASETS:
        return recorded[0]
    return f"{JSON}, */*"


def _expand_path(operation: Operation, values: Mapping[str, Any], encodings: _Encodings) -> str:
    template = operation.path if operation.path.startswith("/") else f"/{operation.path}"

    def encode_value(parameter: re.Match[str]) -> str:
        name, before = parameter[1], template[: parameter.start()]
        value, encoding = values.get(name, ""), encodings.get(name, _PLAIN)
        reserved = _RESERVED_IN_QUERY if "?" in before else _RESERVED_IN_PATH

        def escape(text: str) -> str:
            if before.endswith("'"):  # OData doubles a quote within quotes
                text = text.replace("'", "''")
            return quote(text, safe=reserved if encoding.allow_reserved else "")

        text = expand(name, value, encoding, escape)
        # Proxies and servers resolve dots and may unescape a slash first, which would lead to another route.
        if not text or value == "" or not {".", ".."}.isdisjoint(_SEGMENT_END.split(unquote(text))):
            raise InputError(f"'{name}' is part of the path, so it cannot be empty or hold a '.' or '..' segment.")
        return text

    try:
        return PATH_PARAMETER.sub(encode_value, template)
    except UnicodeEncodeError as error:
        raise _unencodable(error, operation) from None


def _codec(charset: str) -> str:
    """Return Python's codec for a charset. Raises `InputError` if a form cannot be written in it."""
    try:
        name = codecs.lookup(charset or "utf-8").name
        if "a=1".encode(name) == b"a=1":
            return _BROWSER_CODECS.get(name, name)
    except (LookupError, ValueError):
        pass
    raise InputError(f"A query or a form cannot be sent in the charset {charset!r}.")


def _encode_form(fields: Mapping[str, Any], encodings: _Encodings, charset: str) -> str:
    """Encode a query or a form."""
    pairs = []
    for name, value in fields.items():
        encoding = encodings.get(name, _PLAIN)
        safe = _RESERVED_IN_QUERY if encoding.allow_reserved else ",$"
        if encoding.explode is False and isinstance(value, list | dict):  # a comma within an item must not split it
            safe = safe.replace(",", "")
        pairs += named_pairs(name, value, encoding, partial(quote, safe=safe, encoding=_codec(charset)))
    return "&".join(pairs)


def _encode_body(
    media: str, value: Any, context: EncodingContext, encodings: _Encodings, charset: str
) -> tuple[str, bytes]:
    """Return the Content-Type and the bytes of the body."""
    if isinstance(value, Upload):
        return (value.media if "*" in media else media), value.content
    if isinstance(value, bytes):
        return media, value
    if media in (ANY_MEDIA, ""):
        media = JSON
    if "json" in media:
        if is_json_lines(media) and isinstance(value, list):
            return media, "".join(f"{to_json(item)}\n" for item in value).encode()
        return media, to_json(value).encode()
    if media == FORM and isinstance(value, dict):
        content = _encode_form(value, encodings, charset).encode()
        return (f"{media}; charset={quote(charset)}" if charset else media), content
    if media == MULTIPART and isinstance(value, dict):
        return _encode_multipart(value, context, encodings, _codec(charset))
    if is_xml(media) and (root := context.schema.get("xml", {}).get("name")):
        return media, _encode_xml(root, value, context.schema, context.definitions)
    return media, as_text(value).encode()


def _encode_xml(root: str, value: Any, schema: Schema, definitions: dict[str, Schema]) -> bytes:
    hints = resolve_reference(schema, definitions).get("xml", {})
    namespace = hints.get("namespace", "")
    tag = qualified_tag(namespace, hints.get("name", root))
    return serialise_document(build_element(tag, value, schema, definitions, namespace))


def _encode_multipart(
    fields: Mapping[str, Any], context: EncodingContext, encodings: _Encodings, codec: str
) -> tuple[str, bytes]:
    parts = []
    for field, value in fields.items():
        for name, part in _parts(field, value, encodings.get(field, _PLAIN), context, codec):
            if _CONTROL_CHARACTER.search(part.media):
                raise InputError(f"The media type of '{field}' cannot hold a line break or control character.")
            head = f'Content-Disposition: form-data; name="{_escape_part_name(name)}"'
            if part.name:
                head += f'; filename="{_escape_part_name(part.name)}"'
            if part.media:
                head += f"\r\nContent-Type: {part.media}"
            parts.append(f"{head}\r\n\r\n".encode(codec) + part.content + b"\r\n")
    # No part can hold its own hash, and the same call always gives the same bytes.
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:32]
    body = b"".join(f"--{boundary}\r\n".encode() + part for part in parts) + f"--{boundary}--\r\n".encode()
    return f"{MULTIPART}; boundary={boundary}", body


def _parts(
    field: str, value: Any, encoding: Encoding, context: EncodingContext, codec: str
) -> Iterator[tuple[str, Upload]]:
    """Yield the name and the content of each part for a multipart field. Only a file has a name of its own."""
    for name, items in split_field(field, value, encoding):
        if isinstance(file := next(iter(items), None), Upload):
            media = encoding.media if encoding.media and file.media in _UNNAMED_MEDIA else file.media
            yield name, Upload(file.content, media, file.name)
        elif len(items) != 1 or not isinstance(items[0], dict | list):
            yield name, Upload(join_items(items, encoding, str).encode(codec), encoding.media, "")
        elif is_xml(encoding.media):
            schema = context.schema.get("properties", {}).get(field, {})
            yield name, Upload(_encode_xml(name, items[0], schema, context.definitions), encoding.media, "")
        else:
            yield name, Upload(to_json(items[0]).encode(), encoding.media or JSON, "")


def _escape_part_name(name: str) -> str:
    """Escape the name of a multipart field or file, as browsers do."""
    return re.sub(r'["\r\n\\]', lambda match: quote(match[0]), name)
