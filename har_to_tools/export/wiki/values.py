"""Invents the arguments and the response of an example from their schemas, and keeps them small."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.kin import is_added
from har_to_tools.catalog.model import Catalog, Constant, Operation, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN, alternatives, main_type, resolve_reference, source_of
from har_to_tools.catalog.search_terms import main_verb
from har_to_tools.catalog.signature import Argument, BoundArguments, arguments_of, body_schema
from har_to_tools.errors import InputError
from har_to_tools.export.wiki.shell import Kind, variable, variable_name
from har_to_tools.protocols.base import Upload
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import verb_words, write_verb

_KEY_WORDS = wordset("id uuid guid uid pk")  # unlike a name or a code, the server chooses these
_INDIRECT = frozenset(("$ref", "anyOf", "oneOf"))
_REQUEST_FIELDS = 20  # the optional fields that a write shows
_RESPONSE_FIELDS = 30
_MAX_VALUES = 500
_MAX_DEPTH = 12
_MAX_TEXT_LENGTH = 200

Keys = tuple[str, ...]


@dataclass(slots=True)
class Placeholder:
    """A value that the reader must supply in a shell variable."""

    variable: str
    keys: Keys  # the argument's key, and then the fields within it; "0" stands for an item of a list
    holds: Literal["argument", "file", "private constant", "positional"]


class ExampleCall:
    """The arguments for one example: the required ones, and the fields of a write's body. Raises `InputError`."""

    def __init__(self, operation: Operation, catalog: Catalog) -> None:
        self.placeholders: list[Placeholder] = []
        self.operation = operation
        self.catalog = catalog
        self.is_write = operation.effect != "read" and not catalog.is_sign_in_operation(operation)
        self._creates = main_verb(operation) == "create"
        self._linked = {link.argument for link in operation.links}
        self._variables: set[str] = set()
        self._count = 0
        self.bound = self._bind()
        self.constants = [self.without_private_value(constant) for constant in operation.constants]

    def give(self, keys: Keys, value: Any) -> None:
        """Give a value to an argument, or to a field within it."""
        values = {argument.key: given for argument, given in self.bound}
        parent = values
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        parent[keys[-1]] = value
        self.bound = [
            (item, values[item.key]) for item in arguments_of(self.operation, self.catalog) if item.key in values
        ]

    def _bind(self) -> BoundArguments:
        constants = {constant.key: constant for constant in self.operation.constants}
        body = body_schema(self.operation, self.catalog) or {}
        bound: BoundArguments = []
        room = _REQUEST_FIELDS
        for argument in arguments_of(self.operation, self.catalog):
            constant = constants.get((argument.location, argument.name))
            is_required = argument.required or argument.is_expected or argument.location == "path"
            is_in_body = argument.location in ("body", "whole")
            if argument.default is not None:
                bound.append((argument, argument.default))
            elif constant and not argument.required:
                continue
            elif is_required or (room > 0 and self._shows(argument.name, argument.schema, body, is_in_body)):
                room -= not is_required
                bound.append((argument, self._argument_value(argument, constant, is_required)))
        return bound

    def _argument_value(self, argument: Argument, constant: Constant | None, is_required: bool) -> Any:
        schema = _plain(argument.schema, self.catalog.schemas)
        if argument.location == "path" and "enum" not in schema:
            return self.placeholder((argument.key,), schema)
        if (
            argument.location == "whole"
            and self.operation.binding.arguments_key
            and alternatives(schema.get("items", {}))
        ):
            return self.positional_arguments(argument)
        if constant and isinstance(constant.value, dict):  # the constant fills in these fields
            schema = schema | {"required": [key for key in schema.get("required", ()) if key not in constant.value]}
            return self._object(schema, (argument.key,), 0)
        return self._value(argument.name, schema, (argument.key,), _REQUEST_FIELDS, is_required)

    def positional_arguments(self, argument: Argument) -> Any:
        """Return what stands for a list of arguments whose order is not known."""
        name = variable_name("ARG", self.operation.binding.arguments_key)
        self.placeholders.append(Placeholder(name, (argument.key,), "positional"))
        return variable(name, "json")

    def without_private_value(self, constant: Constant) -> Constant:
        if not constant.private_key:
            return constant
        body = body_schema(self.operation, self.catalog) or {}
        schema = body.get("properties", {}).get(constant.name, {}) if constant.location == "body" else {}
        is_text = main_type(_plain(schema, self.catalog.schemas)) in ("string", None)
        name = variable_name("PRIVATE", constant.name)
        self.placeholders.append(Placeholder(name, (constant.name,), "private constant"))
        return Constant(constant.location, constant.name, variable(name, "text" if is_text else "json"))

    def _shows(self, name: str, schema: Schema, parent: Schema, is_in_body: bool = True) -> bool:
        """Whether an optional field belongs in the example."""
        if is_added(schema) or schema.get("readOnly"):
            return False
        is_unseen = source_of(schema) == "script" and self.operation.samples > 0  # the app did without it
        schema = _plain(schema, self.catalog.schemas)
        if self._is_id(name, schema, is_required=False):  # without it, a write may apply to every record
            is_own = len(singular_words(name)) == 1 or self.operation.destructive or not is_in_body
            return self.is_write and not self._creates and (is_own or name in parent.get(ALWAYS_SEEN, ()))
        if self.is_write and not is_unseen:
            return is_in_body and (bool(main_type(schema)) or name == "body") and not is_secret_name(name)
        choices = schema.get("items") or schema
        is_free_text = main_type(choices) == "string" and choices.keys().isdisjoint(("enum", "examples", "format"))
        return is_in_body and name in parent.get(ALWAYS_SEEN, ()) and bool(main_type(choices)) and not is_free_text

    def _is_id(self, name: str, schema: Schema, is_required: bool) -> bool:
        schema = _plain(schema.get("items", schema), self.catalog.schemas)
        words = singular_words(name)
        if "enum" in schema or main_type(schema) not in ("string", "integer", "number", None):
            return False
        if name in self._linked or schema.get("format") == "uuid" or _KEY_WORDS.intersection(words[-1:]):
            return True
        if self._creates:  # the caller chooses its name or code, but a `languageCode` is that of something else
            return is_required and len(words) > 1 and words[-1] == "code"
        return is_id_name(name) and (is_required or self.operation.destructive)

    def _value(self, name: str, schema: Schema, keys: Keys, room: int, is_required: bool) -> Any:
        self._count += 1
        if self._count > _MAX_VALUES:
            raise InputError("It has too many required fields.")
        schema = _plain(schema, self.catalog.schemas)
        is_id = self._is_id(name, schema, is_required)
        if main_type(schema) == "object":
            return self._object(schema, keys, room)
        if main_type(schema) == "array":
            items = schema.get("items", {})
            if len(keys) > _MAX_DEPTH or not (items or is_id):
                return []
            return [self._value(name, items, (*keys, "0"), room, is_required)]
        is_secret = is_secret_name(name) and main_type(schema) in ("string", None) and "enum" not in schema
        if is_id or is_secret or schema.get("format") == "binary":
            return self.placeholder(keys, schema)
        if not main_type(schema) and "enum" not in schema and (name == "input" or is_envelope_name(name)):
            return {}
        value = _scalar(schema if main_type(schema) else schema | {"type": "string"}, name, is_sent=True)
        is_choice = not self.is_write and value in _named_values(schema)
        if is_choice and write_verb(verb_words(str(value))):  # it might make the read write
            return self.placeholder(keys, schema)
        return value

    def _object(self, schema: Schema, keys: Keys, room: int) -> dict[str, Any]:
        if len(keys) > _MAX_DEPTH:
            return {}
        properties, required = schema.get("properties", {}), schema.get("required", ())
        optional = [
            key for key in properties if key not in required and room and self._shows(key, properties[key], schema)
        ]
        shown = {*optional[:room], *(key for key in required if not properties.get(key, {}).get("readOnly"))}
        share = max(room - len(shown), 0) // max(len(shown), 1)
        return {
            key: self._value(key, properties.get(key, {}), (*keys, key), share, key in required)
            for key in dict.fromkeys((*properties, *required))
            if key in shown
        }

    def placeholder(self, keys: Keys, schema: Schema) -> Any:
        """Return what stands for a value that the reader must supply."""
        name = claim_unique_name(
            variable_name("ARG", "_".join([key for key in keys if key != "0"][-2:])), self._variables
        )
        kind: Kind = "json" if main_type(schema) in ("integer", "number") else "text"
        if schema.get("format") == "binary":
            kind = "file"
        self.placeholders.append(Placeholder(name, keys, "file" if kind == "file" else "argument"))
        return Upload(variable(name, kind).encode(), "", "file") if kind == "file" else variable(name, kind)


def invent_response(
    schema: Schema, definitions: dict[str, Schema], name: str = "", room: int = _RESPONSE_FIELDS, depth: int = 0
) -> Any:
    """Invent a response with at most `room` fields. Outer fields come first, and the inner ones share what is left."""
    schema = _plain(schema, definitions)
    kind = main_type(schema)
    if kind == "array":
        has_item = schema.get("items") and room and depth < _MAX_DEPTH
        return [invent_response(schema["items"], definitions, name, room, depth + 1)] if has_item else []
    if kind != "object":
        return _scalar(schema, name, is_sent=False)
    properties = schema.get("properties", {})
    if not properties and isinstance(schema.get("additionalProperties"), dict):
        properties = {"example-key": schema["additionalProperties"]}
    fields = {key: _plain(child, definitions) for key, child in islice(properties.items(), room)}
    containers = sum([main_type(child) in ("object", "array") for child in fields.values()])
    share = (room - len(fields)) // max(containers, 1)
    return {key: invent_response(child, definitions, key, share, depth + 1) for key, child in fields.items()}


def _plain(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Follow references, and take the first option of a union."""
    if _INDIRECT.isdisjoint(schema):
        return schema
    for _ in range(_MAX_DEPTH):
        schema = resolve_reference(schema, definitions)
        if not (options := alternatives(schema)):
            return schema
        schema = options[0] | {key: schema[key] for key in ("default", "examples") if key in schema}
    return {}


def _named_values(schema: Schema) -> tuple[Any, ...]:
    return schema.get("default"), *schema.get("enum", ()), *schema.get("examples", ())


@lru_cache(maxsize=4096)
def _invent_scalar(kind: str | None, format_name: str, name: str) -> Any:
    """Invent a value of a scalar type."""
    return invent_example({"type": kind, "format": format_name}, {}, name)


def _scalar(schema: Schema, name: str, *, is_sent: bool) -> Any:
    """Prefer a value that the schema names. An invented one keeps to the schema's limits."""
    for value in _named_values(schema):
        if value not in (None, "") and len(str(value)) <= _MAX_TEXT_LENGTH:
            return value
    if is_sent and main_type(schema) == "boolean":
        return False  # `force` or `delete_files` must be the reader's own choice
    value = _invent_scalar(main_type(schema), schema.get("format", ""), name)
    if type(value) in (int, float):
        value = int(value) if is_sent else value  # a form's number may have to be whole
        lowest = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
        highest = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 1)
        value = min(max(value, lowest), highest)
        return int(value) if main_type(schema) == "integer" else value
    if isinstance(value, str):
        return value.ljust(min(int(schema.get("minLength", 0)), _MAX_TEXT_LENGTH), "x")[
            : int(schema.get("maxLength", _MAX_TEXT_LENGTH))
        ]
    return value
