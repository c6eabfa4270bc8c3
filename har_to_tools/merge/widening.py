"""Keeping a tool open to the calls that it took before. Samples show what an app sends, not what its API demands."""

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation, Parameter, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    INFERRED,
    alternatives,
    is_nullable,
    is_stated,
    main_type,
    resolved,
)
from har_to_tools.catalog.signature import body_media, slot_names

_NO_FIELDS: Schema = {"type": "object"}


def widened(old: Operation, new: Operation, known: dict[str, Schema], definitions: dict[str, Schema]) -> Operation:
    """`new`, without the demands that only samples or scripts make. A spec's word stands.

    `known` has the types of `old`, and `definitions` those of `new` and all earlier ones.
    """
    body, media = dict(new.body or ({} if new.evidence.declared else old.body)), body_media(new)
    if new.body and not is_stated(new, body[media]) and ADDED_FIELDS not in body[media]:
        earlier = old.body[body_media(old)] if old.body else _NO_FIELDS
        body[media] = _Widener(known, definitions).widen(earlier, body[media]) or earlier
        if new.evidence.declared:
            body[media] = body[media] | {INFERRED: True}
    return replace(new, parameters=_parameters(old, new), body=body)


def widened_text(old: Schema, new: Schema) -> Schema:
    """For a parameter. It all travels as text, and a value that came once may come as a list."""
    notes = {key: value for key, value in new.items() if key in ("description", "examples", INFERRED)}
    kinds = {main_type(old), main_type(new)}
    if not old.keys() - {"description", "examples", INFERRED}:
        return old | notes
    if not main_type(new) or not kinds <= {"string", "integer", "number", "boolean", "array"}:
        return old
    if "array" in kinds:
        items = [side.get("items", {}) if main_type(side) == "array" else side for side in (old, new)]
        return (new if main_type(new) == "array" else old) | {"items": widened_text(*items)}
    if len(kinds) > 1:
        return {"type": "number" if kinds == {"integer", "number"} else "string"} | notes
    return _with_values_of(old, new)


def _parameters(old: Operation, new: Operation) -> list[Parameter]:
    slots = slot_names(old.path, new.path)
    earlier = {
        (known.location, slots.get(known.name) if known.location == "path" else known.name): known
        for known in old.parameters
    }
    parameters = []
    for parameter in new.parameters:
        known = earlier.pop((parameter.location, parameter.name), None)
        if known and (INFERRED in known.schema or not is_stated(new, parameter.schema)):
            schema = widened_text(known.schema, parameter.schema)
            if new.evidence.declared:
                schema = schema | {INFERRED: True}
            parameter = replace(parameter, schema=schema, required=parameter.required and known.required)
        elif not new.evidence.declared and parameter.location != "path":
            parameter = replace(parameter, required=False)
        parameters.append(parameter)
    missed = [] if new.evidence.declared else [known for known in earlier.values() if known.location != "path"]
    return parameters + [replace(known, required=False) for known in missed]


def _with_values_of(old: Schema, new: Schema) -> Schema:
    if "enum" in old and "enum" in new:
        return new | {"enum": [*new["enum"], *(value for value in old["enum"] if value not in new["enum"])]}
    return {key: value for key, value in new.items() if key != "enum"}


class _Widener:
    def __init__(self, known: dict[str, Schema], definitions: dict[str, Schema]) -> None:
        self._known, self._definitions = known, definitions
        self._done: dict[tuple[int, int], Schema | None] = {}

    def widen(self, old: Schema, new: Schema) -> Schema:
        """A named type that must change is copied, since responses may use it too."""
        before, after = resolved(old, self._known), resolved(new, self._definitions)
        if not before or not after:
            return new
        key = id(before), id(after)
        if key not in self._done:
            self._done[key] = None  # for a type that holds itself
            wider = self._inline(before, after)
            self._done[key] = wider if wider != after else None
        return self._done[key] or new

    def _inline(self, old: Schema, new: Schema) -> Schema:
        earlier = [
            option
            for option in alternatives(old) or [old]
            if main_type(resolved(option, self._known)) == main_type(new)
        ]
        if alternatives(new):
            keyword = "anyOf" if "anyOf" in new else "oneOf"
            options = [self.widen(old, option) for option in new[keyword]]
            # Wider variants may overlap, which `oneOf` refuses.
            notes = {key: value for key, value in new.items() if key != keyword}
            return new if options == new[keyword] else notes | {"anyOf": options}
        if len(earlier) != 1:
            return new
        old = resolved(earlier[0], self._known)
        if is_nullable(old) and not is_nullable(new):
            new = new | {"type": [new["type"], "null"]}
        if main_type(new) == "array" and "items" in new:
            return new | {"items": self.widen(old.get("items", {}), new["items"])}
        return self._object(old, new) if main_type(new) == "object" else _with_values_of(old, new)

    def _object(self, old: Schema, new: Schema) -> Schema:
        before, after = old.get("properties", {}), new.get("properties", {})
        properties = {name: self.widen(before.get(name, {}), schema) for name, schema in after.items()}
        properties |= {name: schema for name, schema in before.items() if name not in after}
        required = [name for name in new.get("required", ()) if name in old.get("required", ())]
        wider = new | {"properties": properties, "required": required}
        return {key: value for key, value in wider.items() if value or value == new.get(key)}
