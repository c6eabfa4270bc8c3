"""Walking and rewriting the catalog's JSON Schemas."""

from collections.abc import Callable, Iterable
from typing import Any

from har_to_tools.catalog.model import REF_PREFIX, Operation, Schema

NULL = {"type": "null"}
# A public keyword, on a schema that no recorded value and no spec shows. It says what does: `form`, `script` or `kin`.
SOURCE = "x-source"
SERVER = "server"  # the value of `SOURCE` for choices that a validation error listed
# Private keywords, in which history keeps what it knows about an object's samples. No export has them.
ALWAYS_SEEN = "x-always-seen"  # the fields that every sample had, if there are too few samples to call them required
MISSED_RUNS = "x-missed-runs"  # for each such field, the number of runs since it was last seen
INFERRED = "x-inferred"  # in an operation from a spec: this schema came from traffic, and not from the spec
ADDED_FIELDS = "x-added-fields"  # in such a body, the only fields that are not from the spec
CORRECTED = "x-corrected"  # the keywords of this schema that `overrides.toml` declares
GUESS = "x-guess"  # on a guess from kin: what `catalog.kin` needs to undo it
NULL_ITEMS = "x-null-items"  # on a list whose items have no type: it was not empty, but held nulls
EXPECTED = "x-expected"  # on a field or a parameter: a form or a script requires it, which the server may not
_PRIVATE_KEYWORDS = {ALWAYS_SEEN, MISSED_RUNS, INFERRED, ADDED_FIELDS, CORRECTED, GUESS, EXPECTED, NULL_ITEMS}
_CHILD_KEYWORDS = frozenset(("properties", "items", "additionalProperties", "anyOf", "oneOf", "allOf"))


def has_children(schema: Schema) -> bool:
    return not _CHILD_KEYWORDS.isdisjoint(schema)


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Return a copy with `change` applied to each direct subschema."""
    changed = dict(schema)
    if _CHILD_KEYWORDS.isdisjoint(schema):  # as most are
        return changed
    if "properties" in schema:
        changed["properties"] = {key: change(child) for key, child in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            changed[key] = change(schema[key])
    for key in ("anyOf", "oneOf", "allOf"):
        if key in schema:
            changed[key] = [change(child) for child in schema[key]]
    return changed


def all_schemas(roots: Iterable[Schema]) -> list[Schema]:
    """Return these schemas and all those within them. References are not followed."""
    found = list(roots)

    def add(child: Schema) -> Schema:
        found.append(child)
        return child

    for schema in found:  # it grows meanwhile
        map_children(schema, add)
    return found


def field_names(roots: Iterable[Schema]) -> set[str]:
    return {name for schema in all_schemas(roots) for name in schema.get("properties", ())}


def without_bookkeeping(schema: Schema) -> Schema:
    """Return a copy without history's private keywords. Subschemas keep theirs."""
    if _PRIVATE_KEYWORDS.isdisjoint(schema):
        return dict(schema)
    return {key: value for key, value in schema.items() if key not in _PRIVATE_KEYWORDS}


def referenced_name(schema: Schema) -> str | None:
    """Return the name of the type that the schema refers to, or None if it is not a reference."""
    return str(schema["$ref"]).removeprefix(REF_PREFIX) if "$ref" in schema else None


def resolve_reference(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Follow references until a schema is not one, or until they form a cycle."""
    if "$ref" not in schema:
        return schema
    seen = set()
    while (name := referenced_name(schema)) and name not in seen:
        seen.add(name)
        schema = definitions[name]
    return schema


def types_used(schemas: Iterable[Schema], definitions: dict[str, Schema]) -> dict[str, Schema]:
    """Return the named types that the schemas refer to, directly or through other types, sorted by name."""
    used: dict[str, Schema] = {}
    pending = list(schemas)

    def enqueue(child: Schema) -> Schema:
        pending.append(child)
        return child

    while pending:
        schema = pending.pop()
        if (name := referenced_name(schema)) and name not in used:
            used[name] = enqueue(definitions[name])
        map_children(schema, enqueue)
    return dict(sorted(used.items()))


def types_used_by(operations: Iterable[Operation], definitions: dict[str, Schema]) -> dict[str, Schema]:
    """Return the named types that the operations need, sorted by name."""
    schemas: list[Schema] = []
    for operation in operations:
        schemas += operation.schemas
        if original := operation.uncorrected:
            schemas += [*(parameter.schema for parameter in original.parameters), *original.body.values()]
    return types_used(schemas, definitions)


def main_type(schema: Schema) -> str | None:
    """Return the schema's type, ignoring null."""
    kind = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind


def alternatives(schema: Schema) -> list[Schema]:
    """Return the options of a union, ignoring null. A schema that is not a union has none."""
    options = schema.get("anyOf") or schema.get("oneOf")
    return [option for option in options if option != NULL] if options else []


def is_nullable(schema: Schema) -> bool:
    return isinstance(schema.get("type"), list) or NULL in schema.get("anyOf", ())


def with_guessed_items(array: Schema, items: Schema) -> Schema:
    """Give a list the items that no sample shows. The nulls that it held stay valid."""
    if NULL_ITEMS in array and items and not is_nullable(items):
        items = {"anyOf": [*(alternatives(items) or [items]), NULL]}
    return array | {"items": items}


def pointer_keys(pointer: str) -> list[str]:
    """Split a JSON Pointer into its keys."""
    return [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def values_at(value: Any, pointer: str) -> list[Any]:
    """Return every value that a JSON Pointer of the catalog leads to. The key `0` stands for any item of an array."""
    values = [value]
    for key in pointer_keys(pointer):
        items, fields = [], []
        for parent in values:
            if isinstance(parent, list) and key == "0":
                items += parent
            elif isinstance(parent, dict) and key in parent:
                fields.append(parent[key])
        values = items + fields
    return values


def source_of(schema: Schema) -> str:
    """Return the `SOURCE` of the schema or of its items. Empty if there is none, or if the user declared the type."""
    return (
        ""
        if "type" in schema.get(CORRECTED, ())
        else str(schema.get(SOURCE) or schema.get("items", {}).get(SOURCE, ""))
    )


def is_from_spec(operation: Operation, schema: Schema) -> bool:
    """Whether this schema of the operation comes from a spec."""
    return operation.evidence.declared and INFERRED not in schema
