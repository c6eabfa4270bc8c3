"""Merging what scripts show of an argument: with what other places in them show, and into what traffic shows."""

from har_to_tools.catalog.model import Parameter, Schema
from har_to_tools.catalog.schemas import (
    EXPECTED,
    NULL,
    SOURCE,
    alternatives,
    is_nullable,
    main_type,
    resolve_reference,
    with_guessed_items,
)
from har_to_tools.merge.confidence import always_present_fields
from har_to_tools.merge.schemas import with_keywords

_MAX_EXAMPLES = 5


def join_script_schemas(first: Schema, second: Schema) -> Schema:
    """Merge the schemas that two calls give one argument. If their types differ, the first stays."""
    if not first or not second or first.get("type") != second.get("type"):
        return first or second
    fields, other_fields = first.get("properties", {}), second.get("properties", {})
    literals = list(dict.fromkeys(value for schema in (first, second) for value in _listed_values(schema)))
    is_closed = "enum" in first and "enum" in second
    keywords = {
        "properties": {
            name: join_script_schemas(fields.get(name, {}), other_fields.get(name, {}))
            for name in fields | other_fields
        },
        "items": join_script_schemas(first.get("items", {}), second.get("items", {})),
        "required": [name for name in first.get("required", ()) if name in second.get("required", ())],
        "enum": literals if is_closed else [],
        "examples": [] if is_closed else literals[:_MAX_EXAMPLES],
    }
    return with_keywords(second | first, keywords)


def complete_from_script(recorded: Schema, scripted: Schema, definitions: dict[str, Schema]) -> Schema:
    """Add what a script shows to a recorded schema, as far as the traffic does not contradict it."""
    scripted_type = main_type(scripted)
    if SOURCE not in scripted or scripted_type is None:  # such as the variables that a document declares
        return recorded
    resolved = resolve_reference(recorded, definitions)
    if options := alternatives(resolved):
        if len(options) > 1:  # the script does not say which of them it is
            return recorded
        option = complete_from_script(options[0], scripted, definitions)
        return recorded if option == options[0] else resolved | {"anyOf": [option, NULL]}
    json_type = main_type(resolved)
    if json_type in (None, "null"):  # only null was seen, or nothing
        return scripted | {"type": [scripted_type, "null"]} | _null_in_enum(scripted) | _without_type(resolved)
    if json_type != scripted_type:
        return recorded
    if json_type == "object":
        completed = _complete_object(resolved, scripted, definitions)
    elif json_type == "array":
        items = scripted.get("items", {})
        if resolved.get("items"):
            completed = resolved | {"items": complete_from_script(resolved["items"], items, definitions)}
        else:
            completed = with_guessed_items(resolved, items)
    else:
        completed = _complete_scalar(resolved, scripted)
    # A named type may also describe responses, so it is copied and not changed.
    return recorded if completed == resolved else completed


def complete_body(recorded: Schema, scripted: Schema | None, definitions: dict[str, Schema]) -> Schema:
    """Complete a body. If only `{}` was sent and the script's fields are unknown, it stays open to any field."""
    is_empty = main_type(recorded) == "object" and not (
        recorded.get("properties") or recorded.get("additionalProperties")
    )
    return {} if is_empty and scripted == {} else complete_from_script(recorded, scripted or {}, definitions)


def complete_parameter(recorded: Parameter, scripted: Schema, definitions: dict[str, Schema]) -> Schema:
    """Complete a query parameter. A list of one item is sent like the item alone, so traffic cannot tell them apart."""
    schema = recorded.schema
    if scripted.get("type") == "array" and main_type(schema) in ("string", "integer") and not recorded.encoding:
        notes = {key: schema[key] for key in ("description", EXPECTED) if key in schema}
        items = {key: value for key, value in schema.items() if key not in (*notes, "default")}
        schema = {"type": "array", "items": items, SOURCE: scripted[SOURCE]} | notes
    return complete_from_script(schema, scripted, definitions)


def _complete_object(recorded: Schema, scripted: Schema, definitions: dict[str, Schema]) -> Schema:
    if recorded.get("additionalProperties"):  # its keys are data
        return recorded
    fields = dict(recorded.get("properties", {}))
    for name, schema in scripted.get("properties", {}).items():
        fields[name] = complete_from_script(fields[name], schema, definitions) if name in fields else schema
    for name in set(scripted.get("required", ())).intersection(always_present_fields(recorded)):
        fields[name] = fields[name] | {EXPECTED: True}
    return with_keywords(recorded, {"properties": fields})


def _complete_scalar(recorded: Schema, scripted: Schema) -> Schema:
    completed = {key: value for key, value in scripted.items() if key not in ("enum", "format", SOURCE)} | recorded
    if "enum" in scripted and "enum" not in recorded and set(_listed_values(recorded)) <= set(scripted["enum"]):
        completed |= {"enum": scripted["enum"], SOURCE: scripted[SOURCE]}
        if is_nullable(recorded):
            completed |= _null_in_enum(scripted)
    return completed


def _listed_values(schema: Schema) -> list[object]:
    return [*schema.get("enum", ()), *schema.get("examples", ())]


def _null_in_enum(schema: Schema) -> Schema:
    return {"enum": [*schema["enum"], None]} if "enum" in schema else {}


def _without_type(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key != "type"}
