"""Taking fields out of a catalog, with every mention of them."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    ALWAYS_SEEN,
    MISSED_RUNS,
    alternatives,
    main_type,
    map_children,
    pointer_keys,
    resolved,
)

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
        if self._as_map and not changed.get("additionalProperties"):
            entries = {self._type(properties[key]): properties[key] for key in sorted(chosen, reverse=True)}
            options = [self.from_schema(entry, "") for kind, entry in sorted(entries.items()) if kind] or [{}]
            changed["additionalProperties"] = options[0] if len(options) == 1 else {"anyOf": options}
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
        responses = [replace(reply, examples=self._from_value(reply.examples)) for reply in operation.responses]
        return replace(operation, links=links, binding=binding, responses=responses).with_schemas(self.from_examples)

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


def _without(names: list[str] | dict[str, Any], removed: set[str]) -> list[str] | dict[str, Any]:
    if isinstance(names, dict):
        return {name: value for name, value in names.items() if name not in removed}
    return [name for name in names if name not in removed]
