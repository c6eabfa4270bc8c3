"""Taking fields out of a catalog, with every mention of them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    ALWAYS_SEEN,
    MISSED_RUNS,
    alternatives,
    definitions_used,
    main_type,
    map_children,
    pointer_keys,
    resolved,
)
from har_to_tools.protocols.registry import protocol_of

_MOST_OPTIONS = 4
# Given each field's JSON type, and the name of what holds them: the fields to take out.
Choice = Callable[[Mapping[str, str], str], set[str]]


class FieldRemover:
    """With `as_map`, an object that loses fields still says what their values are like."""

    def __init__(self, catalog: Catalog, choose: Choice, *, as_map: bool) -> None:
        self.removed: set[str] = set()
        self._definitions, self._choose, self._as_map = catalog.schemas, choose, as_map

    def from_schema(self, schema: Schema, holder: str) -> Schema:
        properties = schema.get("properties")
        if not properties:
            return map_children(schema, lambda child: self.from_schema(child, holder))
        chosen = self._choose({key: self._type(child) for key, child in properties.items()}, holder)
        self.removed |= chosen
        rest = {key: value for key, value in schema.items() if key != "properties"}
        changed = schema | map_children(rest, lambda child: self.from_schema(child, holder))
        kept = {key: self.from_schema(child, key) for key, child in properties.items() if key not in chosen}
        changed["properties"] = kept
        if not chosen:
            return changed
        if self._as_map:
            entries = [self.from_schema(properties[key], "") for key in sorted(chosen)]
            known = changed.get("additionalProperties")
            changed["additionalProperties"] = _any_of([known, *entries] if isinstance(known, dict) else entries)
        for keyword in ("properties", "required", ALWAYS_SEEN, MISSED_RUNS, ADDED_FIELDS):
            if left := _without(changed.pop(keyword, []), chosen):
                changed[keyword] = left
        return changed

    def from_parameters(self, operation: Operation, holder: str) -> Operation:
        """A path's parameters stay, since the path needs them."""
        chosen: set[tuple[str, str]] = set()
        for location in ("query", "header"):
            types = {item.name: self._type(item.schema) for item in operation.parameters if item.location == location}
            chosen.update((location, name) for name in (self._choose(types, holder) if types else ()))
        self.removed.update(name for _, name in chosen)
        kept = [item for item in operation.parameters if (item.location, item.name) not in chosen]
        return replace(operation, parameters=kept)

    def from_mentions(self, operation: Operation) -> Operation:
        """Call it last, when all that is removed is known."""
        if not self.removed:
            return operation
        links = [
            link
            for link in operation.links
            if self.removed.isdisjoint(pointer_keys(link.pointer))
            and (link.location == "path" or link.argument not in self.removed)
        ]
        binding = replace(operation.binding, wire=self._from_value(operation.binding.wire))
        responses = [
            replace(response, examples=self._from_value(response.examples)) for response in operation.responses
        ]
        keys = {
            place: key for place, key in operation.argument_keys.items() if place.partition(".")[2] not in self.removed
        }
        changed = replace(operation, links=links, binding=binding, responses=responses, argument_keys=keys)
        return changed.with_schemas(self.from_examples)

    def from_examples(self, schema: Schema) -> Schema:
        quoted = {key: self._from_value(schema[key]) for key in ("examples", "default") if key in schema}
        return map_children(schema, self.from_examples) | quoted

    def _from_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._from_value(child) for key, child in value.items() if key not in self.removed}
        if isinstance(value, list):
            return [self._from_value(item) for item in value if not (isinstance(item, str) and item in self.removed)]
        return value

    def _type(self, schema: Schema) -> str:
        own = resolved(schema, self._definitions)
        kind = main_type(resolved(next(iter(alternatives(own)), own), self._definitions)) or ""
        return "number" if kind == "integer" else kind


def without_fields(catalog: Catalog, is_hidden: Callable[[str, str], bool]) -> Catalog:
    """`is_hidden` gets a field's name, and that of the field, type or operation that holds it."""

    def choose(types: Mapping[str, str], holder: str) -> set[str]:
        return {name for name in types if is_hidden(name, holder)}

    remover = FieldRemover(catalog, choose, as_map=False)
    types = {name: remover.from_schema(schema, name) for name, schema in catalog.schemas.items()}
    operations = []
    for operation in catalog.operations:
        changed = operation.with_schemas(partial(remover.from_schema, holder=operation.name))
        changed = _without_selections(changed, is_hidden)
        operations.append(remover.from_parameters(changed, operation.name))
    types = {name: remover.from_examples(schema) for name, schema in types.items()}
    operations = list(map(remover.from_mentions, operations))
    used = definitions_used({"anyOf": [schema for operation in operations for schema in operation.schemas]}, types)
    return replace(catalog, operations=operations, schemas=used)


def _without_selections(operation: Operation, is_hidden: Callable[[str, str], bool]) -> Operation:
    """A GraphQL document names the fields that it asks for."""
    binding, protocol = operation.binding, protocol_of(operation)
    if not isinstance(document := binding.envelope.get(protocol.document_key), str):
        return operation
    envelope = binding.envelope | {protocol.document_key: protocol.remove_fields(document, is_hidden)}
    return replace(operation, binding=replace(binding, envelope=envelope))


def _any_of(schemas: list[Schema]) -> Schema:
    options: list[Schema] = []
    for option in (option for schema in schemas for option in schema.get("anyOf", [schema])):
        if option not in options:
            options.append(option)
        if not option or len(options) > _MOST_OPTIONS:
            return {}
    return options[0] if len(options) == 1 else {"anyOf": options}


def _without(names: list[str] | dict[str, Any], removed: set[str]) -> list[str] | dict[str, Any]:
    if isinstance(names, dict):
        return {name: value for name, value in names.items() if name not in removed}
    return [name for name in names if name not in removed]
