"""Values for the arguments of a read that no other operation supplies."""

from datetime import UTC, datetime, timedelta
from typing import Any

from har_to_tools.catalog.examples import invent
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolved
from har_to_tools.words.fields import PAGING, is_id_name, nouns
from har_to_tools.words.splitting import wordset

_BEGINNINGS = wordset("start from after since gte gt min begin")
_MAX_DEPTH = 5


def is_paging(name: str) -> bool:
    return PAGING.intersection(nouns(name)) != set() or name == "pagination"


def guess(name: str, schema: Schema, definitions: dict[str, Schema], *, fully: bool, depth: int = 0) -> Any:
    """None where there is no sensible value. `fully` also fills the optional fields of objects."""
    schema = resolved(schema, definitions)
    if options := alternatives(schema):
        return guess(name, options[0], definitions, fully=fully, depth=depth + 1) if depth < _MAX_DEPTH else None
    words = set(nouns(name))
    match main_type(schema):
        case "object":
            required = schema.get("required", ())
            fields = {
                key: (required_value if key in required else guess)(key, one, definitions, fully=fully, depth=depth + 1)
                for key, one in schema.get("properties", {}).items()
                if depth < _MAX_DEPTH and (fully or key in required)
            }
            return {key: value for key, value in fields.items() if key in required or value not in (None, {})}
        case "array":
            items = resolved(schema.get("items", {}), definitions)
            return items.get("examples") or [value for value in items.get("enum", ()) if value is not None] or None
        case "integer" | "number" if not is_id_name(name):
            return 3600 if words & {"second", "interval"} else invent(schema | {"type": "integer"}, definitions, name)
        case "string" if schema.get("format") in ("date-time", "date"):
            moment = datetime.now(UTC) - timedelta(days=1 if words & _BEGINNINGS else 0)
            return moment.strftime("%Y-%m-%d" if schema["format"] == "date" else "%Y-%m-%dT%H:%M:%SZ")
        case "string" if schema.get("enum") or schema.get("examples"):
            return invent(schema, definitions, name)
        case "boolean" if is_paging(name):
            return True
    return None


def required_value(name: str, schema: Schema, definitions: dict[str, Schema], *, fully: bool, depth: int = 0) -> Any:
    found = guess(name, schema, definitions, fully=fully, depth=depth)
    if found is not None:
        return found
    own = resolved(schema, definitions)
    if main_type(own) is None:
        return {}
    if is_id_name(name) and main_type(own) == "string" and "format" not in own:
        return "1"
    return False if main_type(own) == "boolean" else invent(schema, definitions, name)
