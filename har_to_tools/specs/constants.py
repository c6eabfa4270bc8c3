"""Finds the values that a spec fixes for an operation, which a call then sends by itself."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from har_to_tools.catalog.model import PATH_PARAMETER, Constant, Operation, Schema
from har_to_tools.catalog.signature import body_media
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import Request
from har_to_tools.privacy.masking import mask_prose
from har_to_tools.safety.classify import classify, find_write_evidence
from har_to_tools.safety.urls import ID_SEGMENT
from har_to_tools.safety.verdict import Effect, Grade
from har_to_tools.specs.parameters import HEADERS_SET_BY_CLIENT, schema_node
from har_to_tools.specs.references import SpecNode
from har_to_tools.specs.schemas import SchemaConverter
from har_to_tools.specs.security import HEADER_NAME
from har_to_tools.words.sensitive import is_secret_name

_MEDIA_HEADERS = ("accept", "content-type")
_MAX_TOKENS = 20_000
_MAX_DEPTH = 32


def required_constants(operation: Operation, schemas: SchemaConverter) -> Iterator[Constant]:
    """Yield the required parameters and body fields that allow only one value."""
    fields: list[tuple[Any, str, Schema]] = [
        (parameter.location, parameter.name, parameter.schema)
        for parameter in operation.parameters
        if parameter.required and parameter.location in ("path", "query")  # such a header is always sent anyway
    ]
    body = schemas.dereference(operation.body.get(body_media(operation), {}))
    fields += [("body", name, body["properties"][name]) for name in body.get("required", ())]
    for location, name, schema in fields:
        choices = schemas.dereference(schema).get("enum", ())
        if len(choices) == 1:
            yield from checked_constant(location, name, choices[0])


def media_constants(parameters: list[SpecNode], content_types: dict[str, str]) -> Iterator[Constant]:
    """Yield an Accept or Content-Type header that says more than a media type, such as the version of the API.

    `content_types` has the key of the response's and of the request's content, by the name of the header.
    """
    for name, content_type in content_types.items():
        options = [option.strip().lower() for option in content_type.split(";")[1:]]
        if any(option and not option.startswith(("charset", "boundary")) for option in options):
            yield from checked_constant("header", name, content_type)
    for parameter in parameters:
        name, schema = parameter.text("name").lower(), schema_node(parameter).resolve()
        if parameter.text("in") == "header" and name in _MEDIA_HEADERS and parameter.flag("required"):
            choices = schema["enum"].strings() or [schema.text("const") or schema.text("default")]
            if len(choices) == 1 and "/" in choices[0]:
                yield from checked_constant("header", name, choices[0])


def exported_constants(operation: SpecNode) -> Iterator[Constant]:
    """Yield the constants that our own export lists."""
    for entry in operation["x-constants"].elements():
        yield from checked_constant(entry.text("in"), entry.text("name"), entry.fields.get("value"))


def checked_constant(location: Any, name: str, value: Any) -> Iterator[Constant]:
    """Yield the constant, unless it is a credential, is too large, or cannot be sent."""
    if location not in ("path", "query", "header", "body") or not name or not name.isprintable():
        return
    if isinstance(value, str) and is_secret_name(name):
        return
    if location == "header":
        is_forbidden = name.lower() in HEADERS_SET_BY_CLIENT and name.lower() not in _MEDIA_HEADERS
        if is_forbidden or not HEADER_NAME.fullmatch(name) or not (isinstance(value, str) and value.isprintable()):
            return
    try:
        # It is encoded lazily, since YAML aliases can make it endless.
        text = "".join(islice(json.JSONEncoder(allow_nan=False, ensure_ascii=False).iterencode(value), _MAX_TOKENS))
        constant = Constant(location, name, json.loads(text.encode()))
    except (ValueError, TypeError, RecursionError):
        return
    if mask_prose(text) == text and not _is_deeper(constant.value, _MAX_DEPTH):
        yield constant


def _is_deeper(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_is_deeper(child, depth - 1) for child in children)


def effect_with_constants(operation: Operation) -> Effect:
    """Return the operation's effect. A constant such as `action=delete` can make a write of what looks like a read."""
    if operation.effect == "write" or not operation.constants:
        return operation.effect
    bare, full = _sample_request(operation, []), _sample_request(operation, operation.constants)
    verdicts = set(find_write_evidence(full)) - set(find_write_evidence(bare))
    if (verdict := classify(full)).grade > classify(bare).grade:
        verdicts.add(verdict)
    worst = max((verdict.grade for verdict in verdicts), default=Grade.READS)
    if worst is Grade.WRITES:
        return "write"
    return "unknown" if worst >= Grade.UNKNOWN else operation.effect


def _sample_request(operation: Operation, constants: list[Constant]) -> Request:
    values: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}, "body": {}}
    for constant in constants:
        values[constant.location][constant.name] = constant.value
    path = PATH_PARAMETER.sub(lambda match: str(values["path"].get(match[1], ID_SEGMENT)), operation.path)
    query = urlencode(values["query"], doseq=True)
    headers = {name.lower(): value for name, value in values["header"].items()} | {"content-type": JSON}
    body = json.dumps(values["body"]) if values["body"] else None
    return Request(operation.method, f"http://-{path}{'&' if '?' in path else '?'}{query}", headers, body)
