"""Walking and rewriting the catalog's JSON Schemas."""

from collections.abc import Callable
from typing import Any

from har_to_tools.catalog.model import REF_PREFIX, Operation, Schema

NULL = {"type": "null"}
# What history needs to know of an object's samples. No export has these.
ALWAYS_SEEN = "x-always-seen"  # the fields that every sample had, where those are too few to call one required
MISSED_RUNS = "x-missed-runs"  # for such a field, the runs since it was last seen
INFERRED = "x-inferred"  # within a declared operation: traffic gave this schema, and the spec did not
ADDED_FIELDS = "x-added-fields"  # of such a body, the only fields that are not the spec's


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to each direct subschema."""
    changed = dict(schema)
    if "properties" in schema:
        changed["properties"] = {key: change(child) for key, child in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            changed[key] = change(schema[key])
    for key in ("anyOf", "oneOf", "allOf"):
        if key in schema:
            changed[key] = [change(child) for child in schema[key]]
    return changed


def without_bookkeeping(schema: Schema) -> Schema:
    return {
        key: value for key, value in schema.items() if key not in (ALWAYS_SEEN, MISSED_RUNS, INFERRED, ADDED_FIELDS)
    }


def referenced_name(schema: Schema) -> str | None:
    return str(schema["$ref"]).removeprefix(REF_PREFIX) if "$ref" in schema else None


def resolved(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    seen = set()
    while (name := referenced_name(schema)) and name not in seen:
        seen.add(name)
        schema = definitions[name]
    return schema


def definitions_used(schema: Schema, definitions: dict[str, Schema]) -> dict[str, Schema]:
    used: dict[str, Schema] = {}
    pending = [schema]

    def note(child: Schema) -> Schema:
        pending.append(child)
        return child

    while pending:
        current = pending.pop()
        if (name := referenced_name(current)) and name not in used:
            used[name] = note(definitions[name])
        map_children(current, note)
    return dict(sorted(used.items()))


def main_type(schema: Schema) -> str | None:
    """The type, null aside."""
    kind = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind


def alternatives(schema: Schema) -> list[Schema]:
    """The options of a union, null aside."""
    return [option for option in schema.get("anyOf") or schema.get("oneOf") or () if option != NULL]


def is_nullable(schema: Schema) -> bool:
    return isinstance(schema.get("type"), list) or NULL in schema.get("anyOf", ())


def pointer_keys(pointer: str) -> list[str]:
    return [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def values_at(value: Any, pointer: str) -> list[Any]:
    """All that a pointer of the catalog leads to: it takes every item of an array."""
    values = [value]
    for key in pointer_keys(pointer):
        items = [item for one in values if isinstance(one, list) and key == "0" for item in one]
        values = items + [one[key] for one in values if isinstance(one, dict) and key in one]
    return values


def is_stated(operation: Operation, schema: Schema) -> bool:
    """Whether a spec gave this schema of the operation."""
    return operation.evidence.declared and INFERRED not in schema
