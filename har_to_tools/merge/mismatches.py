"""Finding where recorded requests and responses contradict a spec."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import is_nullable, main_type, resolve_reference
from har_to_tools.catalog.templates import Router
from har_to_tools.har.bodies import Opaque, decode_body, is_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.merge.findings import Mismatch, MismatchKind
from har_to_tools.merge.schemas import accepts_type, json_type_of, typed_options
from har_to_tools.privacy.masking import is_secret_parameter
from har_to_tools.words.sensitive import MASK, is_secret_name
from har_to_tools.words.splitting import looks_like_identifier

_MAX_SAMPLES = 200  # of each operation
_MAX_ITEMS = 200  # of each array
_MAX_DEPTH = 48
_MAX_QUOTED_KEY_LENGTH = 60
_MAX_QUOTED_VALUE_LENGTH = 40
_SCALARS = ("", 0, 0.5, True, None)  # one of each Python type
_JSON_TYPES = tuple(map(json_type_of, (*_SCALARS, [], {})))
_INTEGER_LIST = re.compile(r"[-\d,]*")
# The part of an operation that a field path is in: a response, an error, a parameter or a top-level field of the body.
_PART = re.compile(r"reply|error|\w+\.[^.\[]+")


def find_mismatches(exchanges: Iterable[Exchange], router: Router, definitions: dict[str, Schema]) -> list[Mismatch]:
    """Check the first exchanges of each operation in `router` against its schemas. Each mismatch is listed once."""
    mismatches: dict[Mismatch, None] = {}
    samples: Counter[int] = Counter()
    expectations = _Expectations(definitions)
    for exchange in exchanges:
        request = exchange.request
        operation = router.find(request.origin, request.method, request.path) if exchange.status else None
        if operation and samples[id(operation)] < _MAX_SAMPLES:
            samples[id(operation)] += 1
            mismatches |= dict.fromkeys(_SpecChecker(operation, expectations).check_exchange(exchange))
    return list(mismatches)


def response_part(status: int) -> str:
    """The first name in the field path of a response with this status."""
    return "reply" if status < 300 else "error"


def contradicted_parts(mismatches: Iterable[Mismatch]) -> set[str]:
    """The parts of an operation that its spec has wrong: `reply`, `error`, `query.NAME` or `body.NAME`."""
    parts = set()
    for mismatch in mismatches:
        match = _PART.match(mismatch.place)
        part = match[0] if match else mismatch.place
        # A response with an extra field still fits its spec. An error with one most likely has another format.
        if mismatch.kind != "field" or part == "error":
            parts.add(part)
    return parts


class _Expectation:
    """What a schema accepts, worked out once for all the values that are checked against it."""

    def __init__(self, schema: Schema, definitions: dict[str, Schema]) -> None:
        self.schema = resolve_reference(schema, definitions)
        self.options = typed_options(schema, definitions)
        self.is_nullable = any(map(is_nullable, (self.schema, *self.options)))
        self.options_by_type = {
            json_type: matching
            for json_type in _JSON_TYPES
            if (matching := [option for option in self.options if accepts_type(main_type(option), json_type)])
        }
        # Nearly every value has one of these Python types, and then needs no closer look.
        self.free_types = {type(sample) for sample in _SCALARS if self._accepts_all(json_type_of(sample))}

    def _accepts_all(self, json_type: str) -> bool:
        if matching := self.options_by_type.get(json_type):
            return any("enum" not in option for option in matching)
        return not self.options or (json_type == "null" and self.is_nullable)


class _Expectations:
    """The expectation of each schema of a catalog that does not change meanwhile."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions
        self._by_id: dict[int, _Expectation] = {}

    def of(self, schema: Schema) -> _Expectation:
        key = id(schema)
        return self._by_id.get(key) or self._by_id.setdefault(key, _Expectation(schema, self.definitions))


class _SpecChecker:
    """Checks recorded values against the schemas of one declared operation. `path` is always a field path."""

    def __init__(self, operation: Operation, expectations: _Expectations) -> None:
        self._operation = operation
        self._definitions = expectations.definitions
        self._expectation_of = expectations.of

    def check_exchange(self, exchange: Exchange) -> Iterator[Mismatch]:
        request = exchange.request
        # A request counts only if the server accepted it. The values that a crawler invents for a form prove nothing.
        if exchange.status < 300:
            yield from self._check_query(request)
            yield from self._check_body(request.media, request.value, self._operation.body, "body")
        for response in self._operation.responses:
            if response.status == exchange.status:
                media, value = decode_body(exchange.content_type, exchange.body)
                yield from self._check_body(media, value, response.content, response_part(exchange.status))
                break

    def _check_query(self, request: Request) -> Iterator[Mismatch]:
        schemas = {
            parameter.name: resolve_reference(parameter.schema, self._definitions)
            for parameter in self._operation.parameters
            if parameter.location == "query"
        }
        for name, value in request.query:
            path = f"query.{name}"
            if name not in schemas:
                if not name.startswith("_") and not is_secret_parameter(name, value):
                    yield self._mismatch("field", path, "is not in the spec")
                continue
            schema = resolve_reference(schemas[name].get("items", schemas[name]), self._definitions)
            if main_type(schema) == "string" and value and "," not in value:
                yield from self._check_value(value, self._expectation_of(schema), path, 0)
            elif main_type(schema) == "integer" and not _INTEGER_LIST.fullmatch(value):
                yield self._mismatch("type", path, "is string; the spec says integer")

    def _check_body(self, media: str, value: Any, schemas: dict[str, Schema], path: str) -> Iterator[Mismatch]:
        if is_json(media) and media in schemas and not isinstance(value, Opaque):
            yield from self._check_value(value, self._expectation_of(schemas[media]), path, 0)

    def _check_value(self, value: Any, expected: _Expectation, path: str, depth: int) -> Iterable[Mismatch]:
        if depth > _MAX_DEPTH or not expected.options or (isinstance(value, str) and MASK.search(value)):
            return ()
        json_type = json_type_of(value)
        matching = expected.options_by_type.get(json_type, [])
        if len(matching) == 1:
            return self._check_contents(value, matching[0], path, depth)
        if matching:  # report the option that fits best
            return min((list(self._check_contents(value, option, path, depth)) for option in matching), key=len)
        if value is None and expected.is_nullable:
            return ()
        return [self._mismatch("type", path, f"is {json_type}; the spec says {type_label(expected.schema)}")]

    def _check_contents(self, value: Any, schema: Schema, path: str, depth: int) -> Iterator[Mismatch]:
        """Check a value that has the schema's type."""
        if isinstance(value, list):
            for item in value[:_MAX_ITEMS]:
                if type(item) not in (expected := self._expectation_of(schema["items"])).free_types:
                    yield from self._check_value(item, expected, f"{path}[]", depth + 1)
        elif isinstance(value, dict):
            properties, map_values = schema.get("properties", {}), schema.get("additionalProperties")
            for key, child in value.items():
                if key in properties:
                    if type(child) not in (expected := self._expectation_of(properties[key])).free_types:
                        yield from self._check_value(child, expected, f"{path}.{key}", depth + 1)
                elif map_values:
                    yield from self._check_value(child, self._expectation_of(map_values), f"{path}.*", depth + 1)
                elif properties:
                    yield self._mismatch("field", f"{path}.{key[:_MAX_QUOTED_KEY_LENGTH]}", "is not in the spec")
        elif "enum" in schema and value not in schema["enum"]:
            if _may_quote(value, path):
                yield self._mismatch("enum", path, f"is {value!r}, which the spec does not list")
            else:
                yield self._mismatch("enum", path, "has a value that the spec does not list")

    def _mismatch(self, kind: MismatchKind, path: str, detail: str) -> Mismatch:
        return Mismatch(kind, self._operation.target, path, detail)


def _may_quote(value: Any, path: str) -> bool:
    """Whether a recorded value is a short word, and neither a secret nor an id."""
    is_short = len(str(value)) <= _MAX_QUOTED_VALUE_LENGTH
    # The added letter keeps a plain number from counting as an id.
    return is_short and not is_secret_name(path) and not looks_like_identifier(f"x{value}")
