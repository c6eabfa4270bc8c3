"""A schema as a compact tree of fields, for models and for people."""

from collections.abc import Iterator
from typing import Any

import msgspec

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.inlining import MAX_NODES, inline
from har_to_tools.catalog.kin import KIN
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import (
    SERVER,
    alternatives,
    has_children,
    is_nullable,
    main_type,
    referenced_name,
    source_of,
)

ANY_KEY = "{key}"
_SOURCE_NOTES = {"form": "From a form.", "script": "From a script.", SERVER: "From the server.", KIN: "Guessed."}
_LIMITS = {
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
}
_MAX_DEFAULT_LENGTH = 100


class Field(msgspec.Struct, omit_defaults=True):
    """A field of a request or response, with the fields within it."""

    name: str
    type: str  # `string`, `array<object>`, `map<integer>`, `integer | string`
    required: bool
    format: str = ""
    nullable: bool = False
    enum: list[Any] = []
    description: str = ""
    limits: dict[str, Any] = {}  # by JSON Schema's keywords
    default: Any = None
    source: str = ""  # `form`, `script` or `kin`, if no recorded value and no spec shows it
    example: Any = None
    children: list["Field"] = []
    types: list[str] = []  # the named types that it refers to, where those are not expanded

    @property
    def label(self) -> str:
        """The type with its enum or format: `string (date-time) or null`."""
        label = self.type
        if detail := (self.enum and " | ".join(map(str, self.enum))) or self.format:
            label += f" ({detail})"
        if self.nullable:
            label += " or null"
        return label

    @property
    def facts(self) -> list[str]:
        """Sentences that give the limits, the default and the source."""
        facts = [_LIMITS[keyword].format(value) for keyword, value in self.limits.items()]
        if self.default is not None:
            facts.append(f"Default: {msgspec.json.encode(self.default).decode():.{_MAX_DEFAULT_LENGTH}}.")
        if self.source in _SOURCE_NOTES:
            facts.append(_SOURCE_NOTES[self.source])
        return facts

    @property
    def notes(self) -> str:
        """The description and the facts, on one line."""
        facts = self.facts
        description = with_full_stop(self.description) if facts else self.description
        return " ".join((*description.split(), *facts))


def with_full_stop(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def field_view(schema: Schema, definitions: dict[str, Schema], max_nodes: int = MAX_NODES) -> Field:
    """Describe a schema as a field without a name. The children of an array are those of its items."""
    return _field("", inline(schema, definitions, max_nodes), True, {}, with_examples=True)


def named_field_view(schema: Schema, definitions: dict[str, Schema], name: str = "") -> Field:
    """Like `field_view`, but without examples. A named type is only listed, with its JSON type and description."""
    return _field(name, schema, True, definitions, with_examples=False)


def flatten_fields(fields: list[Field], depth: int = 0) -> Iterator[tuple[int, Field]]:
    """Yield each field of a tree with its depth, parents first."""
    for field in fields:
        yield depth, field
        yield from flatten_fields(field.children, depth + 1)


def type_label(schema: Schema, definitions: dict[str, Schema] | None = None) -> str:
    """Return a short name for the schema's type, such as `array<string>`."""
    if options := alternatives(schema):
        return " | ".join(dict.fromkeys(type_label(option, definitions) for option in options))
    if name := referenced_name(schema):
        named = (definitions or {}).get(name, {})
        return " | ".join(dict.fromkeys(main_type(option) or "object" for option in alternatives(named) or [named]))
    kind = main_type(schema) or "any"
    if kind == "array":
        return f"array<{type_label(schema.get('items', {}), definitions)}>"
    if isinstance(values := schema.get("additionalProperties"), dict) and "properties" not in schema:
        return f"map<{type_label(values, definitions)}>"
    return kind


def _field(name: str, schema: Schema, required: bool, definitions: dict[str, Schema], with_examples: bool) -> Field:
    leaf = _innermost(schema)
    types = list(dict.fromkeys(_type_names(schema)))
    has_example = (
        with_examples and main_type(leaf) not in (None, "object") and leaf.get("format") != "password" and not types
    )
    return Field(
        name=name,
        type=type_label(schema, definitions),
        required=required,
        format=leaf.get("format", ""),
        nullable=is_nullable(schema),
        enum=[value for value in leaf.get("enum", ()) if value is not None],
        description=_description(schema, definitions),
        limits={keyword: leaf[keyword] for keyword in _LIMITS if keyword in leaf},
        default=schema.get("default"),
        source=source_of(schema),
        example=invent_example(schema, {}, name) if has_example else None,
        children=_children(schema, definitions, with_examples) if has_children(schema) else [],
        types=types,
    )


def _description(schema: Schema, definitions: dict[str, Schema]) -> str:
    """Return the schema's own description, or else that of its named type, its items or its options."""
    named = definitions.get(referenced_name(schema) or "", {})
    if own := schema.get("description") or named.get("description"):
        return str(own)
    if not has_children(schema):
        return ""
    inner = alternatives(schema) or ([schema["items"]] if "items" in schema else [])
    if len(inner) == 1:
        return _description(inner[0], definitions)
    texts = dict.fromkeys(filter(None, (_description(option, {}) for option in inner)))  # not those of many types
    return " ".join(map(with_full_stop, texts))


def _type_names(schema: Schema) -> Iterator[str]:
    if name := referenced_name(schema):
        yield name
    if not has_children(schema):
        return
    for inner in (*alternatives(schema), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _type_names(inner)


def _innermost(schema: Schema) -> Schema:
    """Return the schema within any arrays and nullable unions."""
    options = alternatives(schema)
    inner = options[0] if len(options) == 1 else schema.get("items")
    return _innermost(inner) if inner else schema


def _children(schema: Schema, definitions: dict[str, Schema], with_examples: bool) -> list[Field]:
    if options := alternatives(schema):
        return _merge_variants(
            [{field.name: field for field in _children(option, definitions, with_examples)} for option in options]
        )
    if "items" in schema:
        return _children(schema["items"], definitions, with_examples)
    required = schema.get("required", ())
    fields = [
        _field(name, child, name in required, definitions, with_examples)
        for name, child in schema.get("properties", {}).items()
    ]
    values = schema.get("additionalProperties")
    entry = _field(ANY_KEY, values, False, definitions, with_examples) if isinstance(values, dict) else None
    return [*fields, entry] if entry and (fields or entry.children) else fields


def _merge_variants(variants: list[dict[str, Field]]) -> list[Field]:
    """Merge the fields of a union's options. A field is required only if every option with fields requires it."""
    merged: dict[str, Field] = {}
    for variant in variants:
        for name, field in variant.items():
            first = merged.setdefault(name, field)
            first.description = first.description or field.description
            first.enum = list({repr(value): value for value in (*first.enum, *field.enum)}.values())
            first.required = all(name in other and other[name].required for other in variants if other)
    return list(merged.values())
