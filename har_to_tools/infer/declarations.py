"""Which parts of an operation's arguments are declared, and which are guessed from samples, forms, scripts or kin.

A call enforces what a spec, the call's own document or a correction declares. Of a guess, it enforces only the ids.
"""

from har_to_tools.catalog.inlining import inline
from har_to_tools.catalog.kin import is_guessed_requirement, schema_without_kin
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    CORRECTED,
    NULL,
    alternatives,
    is_from_spec,
    is_nullable,
    main_type,
    map_children,
)
from har_to_tools.catalog.signature import Argument, body_media, by_accepted_name
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.arguments import role_of

_MERGE_PATCH = "application/merge-patch+json"
_STRUCTURE = ("properties", "items", "additionalProperties", "required")


class Declarations:
    """What is declared about the arguments of one operation."""

    def __init__(self, operation: Operation, catalog: Catalog) -> None:
        self._operation = operation
        self._definitions = catalog.schemas
        self._body = operation.body.get(body_media(operation), {})
        self._document = None
        if not operation.evidence.declared:
            self._document = protocol_of(operation).declared_arguments(operation.binding)

    @property
    def lists_all_arguments(self) -> bool:
        """Whether an argument that the operation does not list is an error."""
        return self._document is not None or is_from_spec(self._operation, self._body) or ADDED_FIELDS in self._body

    def with_whole_body(self, arguments: list[Argument]) -> list[Argument] | None:
        """Return the arguments with `body` in place of the body's fields. None if a call cannot give it so.

        A tool that scripts name takes `body` until its fields are known, and calls from that time must still work.
        """
        operation = self._operation
        fields = [argument for argument in arguments if argument.location == "body"]
        if not operation.evidence.bundled or operation.evidence.declared or operation.binding.call:
            return None
        if not operation.body or "body" in by_accepted_name(arguments):
            return None
        required = [argument.name for argument in fields if argument.required]
        properties = {argument.name: argument.schema for argument in fields}
        schema = {"type": "object", "properties": properties, "required": required}
        others = [argument for argument in arguments if argument.location != "body"]
        return [*others, Argument("body", "body", "whole", schema, bool(required))]

    def is_guess(self, argument: Argument) -> bool:
        if argument.location not in ("body", "whole"):
            return not is_from_spec(self._operation, argument.schema)
        if self._document is not None:  # it gives the types of scalars, but only the name of any other type
            declared = self._document["properties"].get(argument.name, {})
            while "items" in declared:
                declared = declared["items"]
            return "type" not in declared
        if ADDED_FIELDS in self._body:
            return argument.name in self._body[ADDED_FIELDS]
        return not is_from_spec(self._operation, self._body)

    def is_merge_patch(self, argument: Argument) -> bool:
        """Whether the argument is part of a merge patch, in which null removes a field."""
        return argument.location in ("body", "whole") and body_media(self._operation) == _MERGE_PATCH

    def enforced_schema(self, argument: Argument) -> Schema:
        """Return the schema that the argument's value must fit, or else the call is refused."""
        if not self.is_guess(argument):
            return argument.schema
        # The named types within it may hold guesses from kin too.
        guess = schema_without_kin(inline(schema_without_kin(argument.schema), self._definitions))
        enforced = _without_guesses(guess)
        item = guess.get("items", guess)
        is_id = role_of(argument.name) == "id" and main_type(item) in ("string", "integer", "number")
        # A server may take `"ids": true` for no ids, and so for all records.
        if is_id and self._operation.effect != "read" and "type" not in enforced and "enum" not in enforced:
            scalars = [{"type": "string"}, {"type": "number" if main_type(item) == "number" else "integer"}]
            if is_nullable(guess) or is_nullable(item):
                scalars.append(NULL)
            return {"anyOf": [*scalars, {"type": "array", "items": enforced.get("items") or {"anyOf": scalars}}]}
        return enforced


def _without_guesses(schema: Schema) -> Schema:
    if options := alternatives(schema):
        return _combine([_without_guesses(option) for option in options])
    kept = (*_STRUCTURE, *schema.get(CORRECTED, ()))
    enforced = {key: value for key, value in schema.items() if key in kept}
    if "required" in enforced:
        fields = schema.get("properties", {})
        enforced["required"] = [name for name in schema["required"] if not is_guessed_requirement(fields.get(name, {}))]
    return map_children(enforced, _without_guesses)


def _combine(options: list[Schema]) -> Schema:
    """Join the options of a guessed union. Of several kinds of object, a field is required only if all require it."""
    combined: Schema = {}
    for option in options:
        combined |= option
    objects = [option for option in options if "properties" in option]
    if len(objects) > 1:
        fields: dict[str, list[Schema]] = {}
        for option in objects:
            for name, child in option["properties"].items():
                fields.setdefault(name, []).append(child)
        combined["properties"] = {name: _combine(children) for name, children in fields.items()}
        combined["required"] = [name for name in fields if all(name in item.get("required", ()) for item in objects)]
    return combined
