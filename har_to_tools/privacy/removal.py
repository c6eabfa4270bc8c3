"""Remove fields from a catalog, together with every mention of them."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.constants import leaves
from har_to_tools.catalog.model import Catalog, Constant, Link, Operation, Response, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    ALWAYS_SEEN,
    MISSED_RUNS,
    alternatives,
    has_children,
    main_type,
    map_children,
    pointer_keys,
    resolve_reference,
    types_used,
)
from har_to_tools.protocols.registry import protocol_of

_MAX_UNION_OPTIONS = 4
_KEYWORDS_WITH_FIELD_NAMES = ("properties", "required", ALWAYS_SEEN, MISSED_RUNS, ADDED_FIELDS)

# Takes the JSON type of each field, and the name of what contains the fields. Returns the fields to remove.
FieldChooser = Callable[[Mapping[str, str], str], set[str]]


class FieldRemover:
    """Removes the fields that `choose` selects, and remembers their names.

    With `as_map`, an object that loses fields still describes their values, as `additionalProperties`.
    """

    def __init__(self, catalog: Catalog, choose: FieldChooser, *, as_map: bool) -> None:
        self.removed: set[str] = set()
        self._definitions = catalog.schemas
        self._choose = choose
        self._as_map = as_map

    def remove_from_schema(self, schema: Schema, holder: str) -> Schema:
        """Return the schema without the chosen fields. `holder` is the field, type or operation that has the schema."""
        if not has_children(schema):
            return schema
        remove_from_child = partial(self.remove_from_schema, holder=holder)
        properties = schema.get("properties")
        if not properties:
            return map_children(schema, remove_from_child)
        changed = map_children(schema | {"properties": {}}, remove_from_child)
        chosen = self._choose({key: self._json_type(child) for key, child in properties.items()}, holder)
        changed["properties"] = {
            key: self.remove_from_schema(child, key) for key, child in properties.items() if key not in chosen
        }
        if not chosen:
            return changed
        self.removed |= chosen
        if self._as_map:
            entries = [dict(self.remove_from_schema(properties[key], "")) for key in sorted(chosen)]
            for entry in entries:
                entry.pop("description", None)  # a form's label may spell out the key
            if isinstance(existing := changed.get("additionalProperties"), dict):
                entries.insert(0, existing)
            changed["additionalProperties"] = _make_union(entries)
        for keyword in _KEYWORDS_WITH_FIELD_NAMES:
            if remaining := _drop_names(changed.pop(keyword, []), chosen):
                changed[keyword] = remaining
        return changed

    def remove_parameters(self, operation: Operation, holder: str) -> Operation:
        """Return the operation without the chosen query parameters, headers and constants. A path keeps its own."""
        chosen: set[tuple[str, str]] = set()
        types_by_location: dict[str, dict[str, str]] = {}
        for parameter in operation.parameters:
            if parameter.location in ("query", "header"):
                types = types_by_location.setdefault(parameter.location, {})
                types[parameter.name] = self._json_type(parameter.schema)
        for location, types in types_by_location.items():
            chosen.update((location, name) for name in self._choose(types, holder))
        # A constant need not have a parameter or a field.
        for constant in operation.constants:
            if constant.location != "path" and self._choose({constant.name: "string"}, holder):
                chosen.add(constant.key)
        if not chosen and not operation.constants and not any(response.headers for response in operation.responses):
            return operation
        self.removed.update(name for _, name in chosen)
        kept = [parameter for parameter in operation.parameters if (parameter.location, parameter.name) not in chosen]
        constants = [self._hide_inside(constant) for constant in operation.constants if constant.key not in chosen]
        responses = [self._remove_headers(response, holder) for response in operation.responses]
        return replace(operation, parameters=kept, constants=constants, responses=responses)

    def _remove_headers(self, response: Response, holder: str) -> Response:
        chosen = self._choose(dict.fromkeys(response.headers, "string"), holder) if response.headers else ()
        return replace(
            response, headers={name: schema for name, schema in response.headers.items() if name not in chosen}
        )

    def _hide_inside(self, constant: Constant) -> Constant:
        """Make the constant private if one of its keys is chosen. The app sends that field, so calls still do."""
        for keys, _ in leaves(constant.value, (constant.name,)):
            if any(self._choose({key: "string"}, holder) for holder, key in pairwise(keys)):
                return constant.as_private(constant.value)
        return constant

    def remove_mentions(self, operation: Operation) -> Operation:
        """Return the operation without mentions of the removed fields. Call this last, when all of them are known."""
        if not self.removed:
            return operation
        argument_keys = {
            argument: key
            for argument, key in operation.argument_keys.items()
            if argument.partition(".")[2] not in self.removed
        }
        responses = [
            replace(
                response,
                examples=self._remove_from_value(response.examples),
            )
            for response in operation.responses
        ]
        # A grid's constants name its fields.
        constants = [
            constant.as_private(constant.value)
            if any(value in self.removed for _, value in leaves(constant.value))
            else constant
            for constant in operation.constants
            if constant.location == "path" or constant.name not in self.removed
        ]
        changed = replace(
            operation,
            links=[link for link in operation.links if not self._uses_removed_field(link)],
            next_steps=[
                replace(step, ids=[passed for passed in step.ids if self.removed.isdisjoint(passed.field_names)])
                for step in operation.next_steps
            ],
            binding=replace(operation.binding, wire=self._remove_from_value(operation.binding.wire)),
            responses=responses,
            argument_keys=argument_keys,
            constants=constants,
            field_encodings=self._without_removed(operation.field_encodings),
        )
        return changed.with_schemas(self.remove_from_examples)

    def remove_from_examples(self, schema: Schema) -> Schema:
        """Return the schema without the removed fields in its examples and defaults."""
        values = {key: self._remove_from_value(schema[key]) for key in ("examples", "default") if key in schema}
        return map_children(schema, self.remove_from_examples) | values

    def _without_removed(self, by_name: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in by_name.items() if name not in self.removed}

    def _uses_removed_field(self, link: Link) -> bool:
        is_argument_removed = link.location != "path" and link.argument in self.removed
        return is_argument_removed or not self.removed.isdisjoint(pointer_keys(link.pointer))

    def _remove_from_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._remove_from_value(child) for key, child in value.items() if key not in self.removed}
        if isinstance(value, list):
            kept = (item for item in value if not (isinstance(item, str) and item in self.removed))
            return [self._remove_from_value(item) for item in kept]
        return value

    def _json_type(self, schema: Schema) -> str:
        """The schema's type, or that of its first alternative. Integers count as numbers."""
        if "$ref" in schema or has_children(schema):
            schema = resolve_first_option(resolve_reference(schema, self._definitions), self._definitions)
        json_type = main_type(schema) or ""
        return "number" if json_type == "integer" else json_type


def resolve_first_option(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Resolve the first alternative of a union, or else the schema itself."""
    options = alternatives(schema)
    return resolve_reference(options[0] if options else schema, definitions)


def remove_fields(catalog: Catalog, is_hidden: Callable[[str, str], bool]) -> Catalog:
    """Return the catalog without the hidden fields.

    `is_hidden` takes the name of a field, and the name of the field, type or operation that contains it.
    """

    def choose(types: Mapping[str, str], holder: str) -> set[str]:
        return {name for name in types if is_hidden(name, holder)}

    remover = FieldRemover(catalog, choose, as_map=False)
    definitions = {name: remover.remove_from_schema(schema, name) for name, schema in catalog.schemas.items()}
    operations = []
    for operation in catalog.operations:
        changed = operation.with_schemas(partial(remover.remove_from_schema, holder=operation.name))
        changed = _remove_from_document(changed, is_hidden)
        operations.append(remover.remove_parameters(changed, operation.name))

    definitions = {name: remover.remove_from_examples(schema) for name, schema in definitions.items()}
    operations = list(map(remover.remove_mentions, operations))
    schemas = [schema for operation in operations for schema in operation.schemas]
    return replace(catalog, operations=operations, schemas=types_used(schemas, definitions))


def trim_query_schemas(catalog: Catalog, is_hidden: Callable[[str, str], bool]) -> Catalog:
    """Return the catalog without the hidden fields in its stored schemas, or the types of operations that it lacks."""
    trimmed = {}
    for endpoint, schema in catalog.query_schemas.items():
        served = [item for item in catalog.operations if item.endpoint == endpoint and protocol_of(item).document_key]
        if served:
            protocol = protocol_of(served[0])
            documents = (str(operation.binding.envelope.get(protocol.document_key, "")) for operation in served)
            trimmed[endpoint] = protocol.trim_schema(schema, documents, is_hidden)
    return replace(catalog, query_schemas=trimmed)


def _remove_from_document(operation: Operation, is_hidden: Callable[[str, str], bool]) -> Operation:
    """Remove the hidden fields from a document that asks for fields by name, as in GraphQL."""
    binding, protocol = operation.binding, protocol_of(operation)
    document = binding.envelope.get(protocol.document_key)
    if not isinstance(document, str):
        return operation
    envelope = binding.envelope | {protocol.document_key: protocol.remove_fields(document, is_hidden)}
    return replace(operation, binding=replace(binding, envelope=envelope))


def _make_union(schemas: list[Schema]) -> Schema:
    """Return a union of the distinct schemas, or the schema for any value if there are too many."""
    options: list[Schema] = []
    for schema in schemas:
        for option in schema.get("anyOf", [schema]):
            if option not in options:
                options.append(option)
            if not option or len(options) > _MAX_UNION_OPTIONS:
                return {}
    return options[0] if len(options) == 1 else {"anyOf": options}


def _drop_names(names: list[str] | dict[str, Any], removed: set[str]) -> list[str] | dict[str, Any]:
    if isinstance(names, dict):
        return {name: value for name, value in names.items() if name not in removed}
    return [name for name in names if name not in removed]
