"""Examples invented to fit a schema. They hold none of the site's data."""

from typing import Any

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import NULL, main_type, referenced_name
from har_to_tools.words.splitting import split_words

_BY_FORMAT = {
    "date-time": "2030-01-31T09:30:00Z",
    "date": "2030-01-31",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "password": "********",
    "binary": "",
}
_NUMBERS = {"limit": 20, "size": 20, "take": 20, "offset": 0, "skip": 0}
_MAX_DEPTH = 6  # deeper than this, only required fields are filled in
_MAX_REQUIRED_DEPTH = 4 * _MAX_DEPTH  # ends a cycle of required fields


def invent_example(schema: Schema, definitions: dict[str, Schema], name: str = "", within: tuple[str, ...] = ()) -> Any:
    """Invent a value for the schema of the field `name`.

    `within` has an item for each enclosing level: the name of a type, or an empty string for an object.
    """
    if reference := referenced_name(schema):
        return invent_example(definitions[reference], definitions, name, (*within, reference))
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("examples"):
        return schema["examples"][0]
    type_names = list(filter(None, within))
    is_deep = len(within) > _MAX_DEPTH or len(set(type_names)) < len(type_names)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return None if is_deep and NULL in options else invent_example(options[0], definitions, name, within)
    words = split_words(name)
    match main_type(schema):
        case "object":
            properties = schema.get("properties", {})
            keys = schema.get("required", ()) if is_deep else properties
            if len(within) > _MAX_REQUIRED_DEPTH:
                return {}
            return {key: invent_example(properties.get(key, {}), definitions, key, (*within, "")) for key in keys}
        case "array":
            return (
                []
                if is_deep or not schema.get("items")
                else [invent_example(schema["items"], definitions, name, within)]
            )
        case "integer":
            return _NUMBERS.get(words[-1], 1) if words else 1
        case "number":
            return 1.5
        case "boolean":
            return True
        case "string":
            return _BY_FORMAT.get(schema.get("format", ""), "-".join(("example", *words[-2:])))
    return None
