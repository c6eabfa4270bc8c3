"""Where recorded requests and responses contradict a spec."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolved
from har_to_tools.catalog.templates import Router
from har_to_tools.har.bodies import Opaque, decode_body, is_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.merge.findings import Disagreement
from har_to_tools.privacy.masking import is_secret_parameter
from har_to_tools.words.sensitive import MASK, is_secret_name
from har_to_tools.words.splitting import looks_like_identifier

SAMPLES = 200  # of each operation
_MAX_ITEMS = 200
_MAX_DEPTH = 48
_KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_Found = tuple[Any, str, str]  # the kind, the place and a detail


def disagreements(exchanges: Iterable[Exchange], router: Router, definitions: dict[str, Schema]) -> list[Disagreement]:
    """A request counts only if the server took it: what a crawler invents for a held form proves nothing."""
    found: dict[Disagreement, None] = {}
    counts: Counter[int] = Counter()
    for exchange in exchanges:
        request = exchange.request
        operation = router.find(request.origin, request.method, request.path) if exchange.status else None
        if operation and counts[id(operation)] < SAMPLES:
            counts[id(operation)] += 1
            for kind, place, detail in _in_exchange(exchange, operation, definitions):
                found[Disagreement(kind, operation.target, place, detail)] = None
    return list(found)


def _in_exchange(exchange: Exchange, operation: Operation, definitions: dict[str, Schema]) -> Iterator[_Found]:
    def in_body(place: str, media: str, value: Any, schemas: dict[str, Schema]) -> Iterator[_Found]:
        if is_json(media) and media in schemas and not isinstance(value, Opaque):
            yield from _in_value(value, schemas[media], definitions, place, 0)

    request, is_taken = exchange.request, exchange.status < 300
    if is_taken:
        yield from _in_query(request, operation, definitions)
        yield from in_body("body", request.media, request.value, operation.body)
    responses = next((one.content for one in operation.responses if one.status == exchange.status), {})
    yield from in_body("reply" if is_taken else "error", *decode_body(exchange.content_type, exchange.body), responses)


def _in_query(request: Request, operation: Operation, definitions: dict[str, Schema]) -> Iterator[_Found]:
    query = {one.name: resolved(one.schema, definitions) for one in operation.parameters if one.location == "query"}
    for name, value in request.query:
        own = resolved(query.get(name, {}).get("items", query.get(name, {})), definitions)
        if name not in query and name[:1] != "_" and not is_secret_parameter(name, value):
            yield "field", f"query.{name}", "is not in the spec"
        elif main_type(own) == "string" and value and "," not in value:
            yield from _in_value(value, own, definitions, f"query.{name}", 0)
        elif main_type(own) == "integer" and not re.fullmatch(r"[-\d,]*", value):
            yield "type", f"query.{name}", "is string; the spec says integer"


def _in_value(value: Any, schema: Schema, definitions: dict[str, Schema], place: str, depth: int) -> Iterator[_Found]:
    own = resolved(schema, definitions)
    options = [resolved(one, definitions) for one in alternatives(own)] or [own]
    if depth > _MAX_DEPTH or not all(map(main_type, options)) or (isinstance(value, str) and MASK.search(value)):
        return
    kind = "integer" if isinstance(value, float) and value.is_integer() else _KINDS.get(type(value), "null")
    fitting = [one for one in options if main_type(one) == kind or (main_type(one), kind) == ("number", "integer")]
    if fitting:
        yield from min((list(_within(value, one, definitions, place, depth)) for one in fitting), key=len)
    elif value is not None or not any(map(is_nullable, (own, *options))):
        yield "type", place, f"is {kind}; the spec says {type_label(own)}"


def _within(value: Any, schema: Schema, definitions: dict[str, Schema], place: str, depth: int) -> Iterator[_Found]:
    if isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            yield from _in_value(item, schema["items"], definitions, f"{place}[]", depth + 1)
    elif isinstance(value, dict):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        for key, child in value.items():
            if key in known or other:
                inner = f"{place}.{key if key in known else '*'}"
                yield from _in_value(child, known.get(key, other), definitions, inner, depth + 1)
            elif known:
                yield "field", f"{place}.{key[:60]}", "is not in the spec"
    elif "enum" in schema and value not in schema["enum"]:
        is_word = len(str(value)) <= 40 and not is_secret_name(place) and not looks_like_identifier(f"x{value}")
        yield (
            "enum",
            place,
            f"is {value!r}, which the spec does not list" if is_word else "has a value that the spec does not list",
        )
