"""Examples invented to fit a schema. They hold none of the site's data."""

from typing import Any

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import main_type, referenced_name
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
_MAX_DEPTH = 6


def invent(schema: Schema, definitions: dict[str, Schema], name: str = "", within: tuple[str, ...] = ()) -> Any:
    if reference := referenced_name(schema):
        return invent(definitions[reference], definitions, name, (*within, reference))
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("examples"):
        return schema["examples"][0]
    is_deep = len(within) > _MAX_DEPTH or any(within.count(step) > 1 for step in within if step)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return None if is_deep and {"type": "null"} in options else invent(options[0], definitions, name, within)
    words = split_words(name)
    match main_type(schema):
        case "object":
            properties = schema.get("properties", {})
            keys = schema.get("required", ()) if is_deep else properties
            if len(within) > 4 * _MAX_DEPTH:
                return {}
            return {key: invent(properties.get(key, {}), definitions, key, (*within, "")) for key in keys}
        case "array":
            return [] if is_deep or not schema.get("items") else [invent(schema["items"], definitions, name, within)]
        case "integer":
            return _NUMBERS.get(words[-1], 1) if words else 1
        case "number":
            return 1.5
        case "boolean":
            return True
        case "string":
            return _BY_FORMAT.get(schema.get("format", ""), "-".join(("example", *words[-2:])))
    return None
