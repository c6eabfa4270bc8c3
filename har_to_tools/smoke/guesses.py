"""Guessing values for the arguments that no other operation supplies."""

from datetime import UTC, datetime, timedelta
from typing import Any

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolve_reference
from har_to_tools.words.fields import PAGING_WORDS, is_id_name, singular_words
from har_to_tools.words.splitting import wordset

_RANGE_START_WORDS = wordset("start from after since gte gt min begin")
_MAX_DEPTH = 5
_GUESSED_INTERVAL_SECONDS = 3600


def is_paging(name: str) -> bool:
    return not PAGING_WORDS.isdisjoint(singular_words(name)) or name == "pagination"


def guess_value(
    name: str, schema: Schema, definitions: dict[str, Schema], *, fill_optional: bool, depth: int = 0
) -> Any:
    """Return a plausible value, or None if there is none. `fill_optional` also fills the optional fields of objects."""
    schema = resolve_reference(schema, definitions)
    if options := alternatives(schema):
        return (
            guess_value(name, options[0], definitions, fill_optional=fill_optional, depth=depth + 1)
            if depth < _MAX_DEPTH
            else None
        )
    words = set(singular_words(name))
    match main_type(schema):
        case "object":
            return _guess_object(schema, definitions, fill_optional=fill_optional, depth=depth)
        case "array":
            items = resolve_reference(schema.get("items", {}), definitions)
            return items.get("examples") or [value for value in items.get("enum", ()) if value is not None] or None
        case "integer" | "number" if not is_id_name(name):
            if words & {"second", "interval"}:
                return _GUESSED_INTERVAL_SECONDS
            return invent_example(schema | {"type": "integer"}, definitions, name)
        case "string" if schema.get("format") in ("date-time", "date"):
            timestamp = datetime.now(UTC)
            if words & _RANGE_START_WORDS:
                timestamp -= timedelta(days=1)
            return timestamp.strftime("%Y-%m-%d" if schema["format"] == "date" else "%Y-%m-%dT%H:%M:%SZ")
        case "string" if schema.get("enum") or schema.get("examples"):
            return invent_example(schema, definitions, name)
        case "boolean" if is_paging(name):
            return True
    return None


def guess_required_value(
    name: str, schema: Schema, definitions: dict[str, Schema], *, fill_optional: bool, depth: int = 0
) -> Any:
    """Return a value for an argument that must have one, even if it is not plausible."""
    value = guess_value(name, schema, definitions, fill_optional=fill_optional, depth=depth)
    if value is not None:
        return value
    definition = resolve_reference(schema, definitions)
    match main_type(definition):
        case None:
            return {}
        case "boolean":
            return False
        case "string" if is_id_name(name) and "format" not in definition:
            return "1"
    return invent_example(schema, definitions, name)


def _guess_object(schema: Schema, definitions: dict[str, Schema], *, fill_optional: bool, depth: int) -> dict[str, Any]:
    if depth >= _MAX_DEPTH:
        return {}
    fields = {}
    for name, field_schema in schema.get("properties", {}).items():
        if name in schema.get("required", ()):
            fields[name] = guess_required_value(
                name, field_schema, definitions, fill_optional=fill_optional, depth=depth + 1
            )
        elif fill_optional:
            value = guess_value(name, field_schema, definitions, fill_optional=fill_optional, depth=depth + 1)
            if value not in (None, {}):
                fields[name] = value
    return fields
