"""A schema as a compact tree of fields, for models and for people."""

from collections.abc import Iterator
from typing import Any

import msgspec

from har_to_tools.catalog.examples import invent
from har_to_tools.catalog.inlining import MAX_NODES, inline
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, referenced_name

ANY_KEY = "{key}"


class Field(msgspec.Struct, omit_defaults=True):
    name: str
    type: str  # `string`, `array<object>`, `map<integer>`, `integer | string`
    required: bool
    format: str = ""
    nullable: bool = False
    enum: list[Any] = []
    description: str = ""
    example: Any = None
    children: list["Field"] = []
    types: list[str] = []  # the named types that it refers to, where those are not expanded

    @property
    def label(self) -> str:
        """The type with all that narrows it: `string (date-time) or null`."""
        narrowed = " | ".join(map(str, self.enum)) or self.format
        return self.type + (f" ({narrowed})" if narrowed else "") + (" or null" if self.nullable else "")


def field_view(schema: Schema, definitions: dict[str, Schema], max_nodes: int = MAX_NODES) -> Field:
    """The whole value as a field without a name. The children of an array are those of its items."""
    return _field("", inline(schema, definitions, max_nodes), True)


def named_field_view(schema: Schema, name: str = "") -> Field:
    """Like `field_view`, but a named type is only named."""
    return _field(name, schema, True)


def flattened(fields: list[Field], depth: int = 0) -> Iterator[tuple[int, Field]]:
    for field in fields:
        yield depth, field
        yield from flattened(field.children, depth + 1)


def type_label(schema: Schema) -> str:
    if options := alternatives(schema):
        return " | ".join(dict.fromkeys(map(type_label, options)))
    kind = main_type(schema) or ("object" if "$ref" in schema else "any")
    if kind == "array":
        return f"array<{type_label(schema.get('items', {}))}>"
    if isinstance(values := schema.get("additionalProperties"), dict) and "properties" not in schema:
        return f"map<{type_label(values)}>"
    return kind


def _field(name: str, schema: Schema, required: bool) -> Field:
    leaf = _innermost(schema)
    children = _children(schema)
    is_scalar = (
        main_type(leaf) not in (None, "object") and leaf.get("format") != "password" and not any(_type_names(schema))
    )
    return Field(
        name=name,
        type=type_label(schema),
        required=required,
        format=leaf.get("format", ""),
        nullable=is_nullable(schema),
        enum=[value for value in leaf.get("enum", ()) if value is not None],
        description=schema.get("description") or leaf.get("description", ""),
        example=invent(schema, {}, name) if is_scalar else None,
        children=children,
        types=list(dict.fromkeys(_type_names(schema))),
    )


def _type_names(schema: Schema) -> Iterator[str]:
    if name := referenced_name(schema):
        yield name
    for inner in (*alternatives(schema), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _type_names(inner)


def _innermost(schema: Schema) -> Schema:
    options = alternatives(schema)
    inner = options[0] if len(options) == 1 else schema.get("items")
    return _innermost(inner) if inner else schema


def _children(schema: Schema) -> list[Field]:
    if options := alternatives(schema):
        variants = [{field.name: field for field in _children(option)} for option in options]
        merged: dict[str, Field] = {}
        for name, field in (item for variant in variants for item in variant.items()):
            first = merged.setdefault(name, field)
            first.enum = list({repr(value): value for value in (*first.enum, *field.enum)}.values())
            first.required = all(name in variant and variant[name].required for variant in variants if variant)
        return list(merged.values())
    if "items" in schema:
        return _children(schema["items"])
    required = schema.get("required", ())
    fields = [_field(name, child, name in required) for name, child in schema.get("properties", {}).items()]
    values = schema.get("additionalProperties")
    entry = _field(ANY_KEY, values, False) if isinstance(values, dict) else None
    return [*fields, entry] if entry and (fields or entry.children) else fields
