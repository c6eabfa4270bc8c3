"""Sharing the options of a batch among the collections that take the same one: `{"actions": [{"action": …}]}`."""

from collections import defaultdict
from collections.abc import Sequence

from har_to_tools.catalog.kin import as_guess
from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.words.fields import is_id_name

_MIN_COLLECTIONS = 3


def batch_step(body: Schema) -> tuple[str, Schema]:
    """The name and the item of a body's only field, if that is a list of steps that each hold records."""
    fields = body.get("properties", {})
    if len(fields) == 1:
        ((name, field),) = fields.items()
        item = field.get("items", {})
        if any(main_type(child) in ("array", "object") for child in item.get("properties", {}).values()):
            return name, item
    return "", {}


def shared_options(steps: Sequence[Schema]) -> dict[str, Schema]:
    """The options of alike steps, with the words that any of them was given. Steps that are records share none."""
    fields = [step["properties"] for step in steps]
    common = set.intersection(*map(set, fields))
    if len(steps) < _MIN_COLLECTIONS or len(common) < 2 or any(is_id_name(name) for step in fields for name in step):
        return {}
    words: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for step in fields:
        for name, field in step.items():
            if main_type(field) == "string":
                words[name] |= dict.fromkeys(filter(None, [*field.get("enum", ()), *field.get("examples", ())]))
    return {name: {"type": "string", "enum": list(values)} for name, values in words.items() if len(values) > 1}


def with_options(body: Schema, options: dict[str, Schema]) -> Schema:
    name, step = batch_step(body)
    fields = dict(step["properties"])
    for key, option in options.items():
        own = fields.get(key)
        if own is None or (own.get("type") == "string" and "enum" not in own):
            fields[key] = as_guess((own or {}) | option, own)
    return body | {"properties": {name: body["properties"][name] | {"items": step | {"properties": fields}}}}
