"""Widening a tool's arguments, so that it still accepts the calls that it accepted before.

Samples show what an app sends, not what its API requires.
"""

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation, Parameter, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    EXPECTED,
    INFERRED,
    SOURCE,
    alternatives,
    is_from_spec,
    is_nullable,
    main_type,
    resolve_reference,
)
from har_to_tools.catalog.signature import body_media, match_path_parameters
from har_to_tools.merge.confidence import always_present_fields
from har_to_tools.merge.schemas import NOTES, with_keywords

_NO_FIELDS: Schema = {"type": "object"}
_ANNOTATIONS = ("description", "default", "examples", INFERRED, EXPECTED)  # keywords that restrict no value
_PARAMETER_TYPES = {"string", "integer", "number", "boolean", "array"}


def widen_operation(
    old: Operation, new: Operation, old_types: dict[str, Schema], new_types: dict[str, Schema]
) -> Operation:
    """Return `new` without the new restrictions that come only from samples or scripts. Those of a spec stay.

    `new_types` must have all earlier types too, since parts of `old` may be copied.
    """
    return replace(new, parameters=_widen_parameters(old, new), body=_widen_body(old, new, old_types, new_types))


def widen_parameter_schema(old: Schema, new: Schema) -> Schema:
    """A schema that accepts the values of both. A parameter is sent as text, and a single value may become a list."""
    annotations = {key: value for key, value in (_guidance(old) | new).items() if key in _ANNOTATIONS}
    json_types = {main_type(old), main_type(new)}
    if all(key in _ANNOTATIONS for key in old):
        return old | annotations
    if not json_types <= _PARAMETER_TYPES:
        return old
    if "array" in json_types:
        array = new if main_type(new) == "array" else old
        return array | {"items": widen_parameter_schema(_item_schema(old), _item_schema(new))}
    if len(json_types) > 1:
        return {"type": "number" if json_types == {"integer", "number"} else "string"} | annotations
    return _widen_enum(old, new)


def _item_schema(schema: Schema) -> Schema:
    """The items of an array, or else the schema itself."""
    items: Schema = schema.get("items", {})
    return items if main_type(schema) == "array" else schema


def _is_first_recorded_write(old: Operation, new: Operation) -> bool:
    """Whether a write that only a script showed has now been seen, with the ids that it needs."""
    return new.effect != "read" and new.samples > 0 and not old.samples and not new.evidence.declared


def _widen_parameters(old: Operation, new: Operation) -> list[Parameter]:
    new_path_names = match_path_parameters(old.path, new.path)
    unmatched = {}
    for parameter in old.parameters:
        name = new_path_names.get(parameter.name) if parameter.location == "path" else parameter.name
        unmatched[parameter.location, name] = parameter

    keeps_required = _is_first_recorded_write(old, new)
    parameters = []
    for parameter in new.parameters:
        earlier = unmatched.pop((parameter.location, parameter.name), None)
        if earlier and (INFERRED in earlier.schema or not is_from_spec(new, parameter.schema)):
            schema = (
                parameter.schema if parameter.is_document else widen_parameter_schema(earlier.schema, parameter.schema)
            )
            if new.evidence.declared:
                schema = schema | {INFERRED: True}
            parameter = replace(
                parameter, schema=schema, required=parameter.required and (earlier.required or keeps_required)
            )
        elif not new.evidence.declared and parameter.location != "path" and not keeps_required:
            parameter = replace(parameter, required=False)
        parameters.append(parameter)

    if not new.evidence.declared:  # only a spec can remove a parameter
        parameters += [replace(earlier, required=False) for earlier in unmatched.values() if earlier.location != "path"]
    return parameters


def _widen_body(
    old: Operation, new: Operation, old_types: dict[str, Schema], new_types: dict[str, Schema]
) -> dict[str, Schema]:
    if not new.body:
        return {} if new.evidence.declared else dict(old.body)
    media = body_media(new)
    schema = new.body[media]
    if not is_from_spec(new, schema) and ADDED_FIELDS not in schema:
        old_schema = old.body[body_media(old)] if old.body else _NO_FIELDS
        widener = _SchemaWidener(old_types, new_types, keeps_required=_is_first_recorded_write(old, new))
        schema = widener.widen(old_schema, schema) or old_schema
        if new.evidence.declared:
            schema = schema | {INFERRED: True}
    return new.body | {media: schema}


def _widen_enum(old: Schema, new: Schema) -> Schema:
    """Return `new` with the enum values of both, and with what a form or a script showed only to the earlier run.

    A side without an enum may have had other values. That ends an enum from samples, but not a list of choices.
    """
    new = _guidance(old) | new
    if "enum" in old and "enum" in new:
        source = {SOURCE: old[SOURCE]} if SOURCE in old else {}
        return source | new | {"enum": [*new["enum"], *(value for value in old["enum"] if value not in new["enum"])]}
    if choices := next((side for side in (new, old) if "enum" in side and SOURCE in side), None):
        return new | {"enum": choices["enum"], SOURCE: choices[SOURCE]}
    return {key: value for key, value in new.items() if key != "enum"}


def _guidance(schema: Schema) -> Schema:
    """What a form or a script tells about a value."""
    return {key: value for key, value in schema.items() if key in NOTES}


class _SchemaWidener:
    """Widens the schema of a request body. A named type that must change is copied, since responses may use it too."""

    def __init__(self, old_types: dict[str, Schema], new_types: dict[str, Schema], *, keeps_required: bool) -> None:
        self._keeps_required = keeps_required
        self._old_types = old_types
        self._new_types = new_types
        self._cache: dict[tuple[int, int], Schema | None] = {}  # None if the new schema needs no change

    def widen(self, old: Schema, new: Schema) -> Schema:
        old_definition, new_definition = (
            resolve_reference(old, self._old_types),
            resolve_reference(new, self._new_types),
        )
        if not old_definition or not new_definition:
            return new
        key = id(old_definition), id(new_definition)
        if key not in self._cache:
            self._cache[key] = None  # ends the recursion for a type that contains itself
            wider = self._widen_definition(old_definition, new_definition)
            if wider != new_definition:
                self._cache[key] = wider
        return self._cache[key] or new

    def _widen_definition(self, old: Schema, new: Schema) -> Schema:
        if alternatives(new):
            return self._widen_union(old, new)
        old_options = [resolve_reference(option, self._old_types) for option in alternatives(old) or [old]]
        of_same_type = [option for option in old_options if main_type(option) == main_type(new)]
        if len(of_same_type) != 1:
            return new
        (old,) = of_same_type
        if is_nullable(old) and not is_nullable(new):
            new = new | {"type": [new["type"], "null"]}
        if main_type(new) == "array" and "items" in new:
            return new | {"items": self.widen(old.get("items", {}), new["items"])}
        if main_type(new) == "object":
            return self._widen_object(old, new)
        return _widen_enum(old, new)

    def _widen_union(self, old: Schema, new: Schema) -> Schema:
        keyword = "anyOf" if "anyOf" in new else "oneOf"
        options = [self.widen(old, option) for option in new[keyword]]
        if options == new[keyword]:
            return new
        # Wider variants may overlap, which `oneOf` does not allow.
        return {key: value for key, value in new.items() if key != keyword} | {"anyOf": options}

    def _widen_object(self, old: Schema, new: Schema) -> Schema:
        old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
        properties = {name: self.widen(old_fields.get(name, {}), schema) for name, schema in new_fields.items()}
        properties |= {name: schema for name, schema in old_fields.items() if name not in new_fields}
        # An id that every earlier request carried may become required: a write without it may act on all records.
        required = [
            name for name in new.get("required", ()) if self._keeps_required or name in always_present_fields(old)
        ]
        return with_keywords(_guidance(old) | new, {"properties": properties, "required": required})
