"""How responses differ from their schema, in ways that would break a caller."""

from collections.abc import Iterator
from typing import Any

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolved

_KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def drift(values: list[Any], schema: Schema, definitions: dict[str, Schema], path: str = "$") -> Iterator[str]:
    """`values` are all those at one place in a response.

    Samples cannot show every null, enum value or optional field. So those are no drift, and neither is a new field:
    only a value of another type is, and a required field that no record has.
    """
    schema = resolved(schema, definitions)
    options = [resolved(option, definitions) for option in alternatives(schema)] or [schema]
    if not all(map(main_type, options)):
        return
    for kind in dict.fromkeys(_KINDS[type(value)] for value in values if value is not None):
        own = [value for value in values if _KINDS.get(type(value)) == kind]
        fitting = [option for option in options if main_type(option) in (kind, "integer" if kind == "number" else kind)]
        if fitting:
            yield from min((list(_within(own, option, definitions, path)) for option in fitting), key=len)
        elif any(own) or kind not in ("object", "array"):  # some servers write an empty map as `[]`
            yield f"{path} is {kind}, was {type_label(schema)}"


def _within(values: list[Any], schema: Schema, definitions: dict[str, Schema], path: str) -> Iterator[str]:
    if isinstance(values[0], list):
        yield from drift(
            [item for value in values for item in value], schema.get("items", {}), definitions, f"{path}[]"
        )
    elif isinstance(values[0], dict):
        properties = schema.get("properties", {})
        for name, child in properties.items():
            present = [value[name] for value in values if name in value]
            if not present and name in schema.get("required", ()):
                yield f"{path}.{name} is missing"
            yield from drift(present, child, definitions, f"{path}.{name}")
        if isinstance(others := schema.get("additionalProperties"), dict) and not properties:
            yield from drift([one for value in values for one in value.values()], others, definitions, f"{path}.*")
