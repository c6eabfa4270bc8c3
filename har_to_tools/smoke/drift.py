"""Finding drift: the differences between a response and its schema that would break a caller."""

from collections.abc import Iterator
from typing import Any

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import main_type, resolve_reference
from har_to_tools.har.exact_json import ExactNumber
from har_to_tools.merge.schemas import typed_options

_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    ExactNumber: "number",
}


def find_drift(
    values: list[Any], schema: Schema, definitions: dict[str, Schema], path: str = "$", *, allows_ids: bool = False
) -> Iterator[str]:
    """Describe each drift in `values`, which are all the values at `path` in a response.

    Only two things are drift: a value of another type, and a required field that no record has. A new field is not.
    Neither is a null, a new enum value or a missing optional field, because the samples cannot show all of those.
    With `allows_ids`, a field may hold an id in place of a related record.
    """
    schema = resolve_reference(schema, definitions)
    options = typed_options(schema, definitions)
    if not options:
        return
    for json_type in dict.fromkeys(_JSON_TYPES[type(value)] for value in values if value is not None):
        typed_values = [value for value in values if _JSON_TYPES.get(type(value)) == json_type]
        schema_types = ("number", "integer") if json_type == "number" else (json_type,)
        matching = [option for option in options if main_type(option) in schema_types]
        if matching:
            drifts = [
                list(_find_nested_drift(typed_values, option, definitions, path, allows_ids)) for option in matching
            ]
            yield from min(drifts, key=len)
        elif allows_ids and "." in path and json_type in ("string", "number") and "object" in map(main_type, options):
            continue
        elif any(typed_values) or json_type not in ("object", "array"):  # some servers write an empty map as `[]`
            yield f"{path} is {json_type}, was {type_label(schema)}"


def _find_nested_drift(
    values: list[Any], schema: Schema, definitions: dict[str, Schema], path: str, allows_ids: bool
) -> Iterator[str]:
    """Check the items or fields of `values`, which all have the schema's type."""
    if isinstance(values[0], list):
        items = [item for value in values for item in value]
        yield from find_drift(items, schema.get("items", {}), definitions, f"{path}[]", allows_ids=allows_ids)
    elif isinstance(values[0], dict):
        properties = schema.get("properties", {})
        for name, field_schema in properties.items():
            present = [value[name] for value in values if name in value]
            if not present and name in schema.get("required", ()):
                yield f"{path}.{name} is missing"
            yield from find_drift(present, field_schema, definitions, f"{path}.{name}", allows_ids=allows_ids)
        map_schema = schema.get("additionalProperties")
        if isinstance(map_schema, dict) and not properties:
            map_values = [map_value for value in values for map_value in value.values()]
            yield from find_drift(map_values, map_schema, definitions, f"{path}.*", allows_ids=allows_ids)
