"""An operation as an MCP tool. The formats of the model vendors are made from this format."""

from typing import Any

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.inlining import inline
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    CORRECTED,
    NULL,
    SOURCE,
    alternatives,
    has_children,
    is_nullable,
    main_type,
    map_children,
    without_bookkeeping,
)
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.text import argument_notes, documentation, replace_markup
from har_to_tools.infer.declarations import Declarations
from har_to_tools.safety.arguments import role_of


def to_tool(operation: Operation, catalog: Catalog, name: str) -> dict[str, Any]:
    """Return the operation as an entry of MCP's list of tools."""
    reads = operation.effect == "read"
    # In MCP, a write is destructive unless it only adds something.
    only_adds = operation.name.startswith(("create_", "add_")) and not operation.destructive
    return {
        "name": name,
        "description": documentation(operation, catalog),
        "inputSchema": _accepted_schema(operation, catalog),
        "annotations": {
            "title": operation.summary,
            "readOnlyHint": reads,
            "destructiveHint": not reads and not only_adds,
            "idempotentHint": reads or operation.method in ("PUT", "DELETE"),
        },
    }


def input_schema(operation: Operation, catalog: Catalog) -> Schema:
    """Describe the tool's arguments, without references and with an alias for each illegal key."""
    return _apply_aliases(_inlined_arguments(operation, catalog))


def _accepted_schema(operation: Operation, catalog: Catalog) -> Schema:
    """Like `input_schema`, but guesses are loosened, and a merge patch takes null."""
    root = _inlined_arguments(operation, catalog)
    properties, declarations = root["properties"], Declarations(operation, catalog)
    reads = operation.effect == "read"
    for argument in arguments_of(operation, catalog):
        schema = properties[argument.key]
        if declarations.is_guess(argument):
            schema = _loosen(schema, argument.name, is_written=argument.location in ("body", "whole") and not reads)
        if declarations.is_merge_patch(argument):
            schema = _or_null(schema)
        properties[argument.key] = schema
    return _without_sources(_apply_aliases(root))


def _without_sources(schema: Schema) -> Schema:
    """Some vendors refuse a keyword that they do not know. The tool's description says what is guessed."""
    changed = map_children(schema, _without_sources)
    changed.pop(SOURCE, None)
    return changed


def _loosen(guess: Schema, name: str, *, is_written: bool) -> Schema:
    """Drop the limits that a recording cannot prove, since a model never tries a value outside them.

    An enum becomes examples. A value to store that happened to be whole may have a fraction, unless it is an ID.
    """
    changed = dict(guess)
    if has_children(guess):
        without_properties = {key: value for key, value in guess.items() if key != "properties"}
        changed |= map_children(without_properties, lambda child: _loosen(child, name, is_written=is_written))
    if "properties" in guess:
        changed["properties"] = {
            key: _loosen(child, key, is_written=is_written) for key, child in guess["properties"].items()
        }
    corrected = guess.get(CORRECTED, ())
    if "enum" in changed and "enum" not in corrected:
        changed["examples"] = [value for value in changed.pop("enum") if value is not None]
    if is_written and changed.get("type") == "integer" and "type" not in corrected and role_of(name) == "value":
        changed["type"] = "number"
    return changed


def _or_null(schema: Schema) -> Schema:
    """Let a field of a merge patch be null, and also the fields within it."""
    if "properties" in schema or "additionalProperties" in schema:
        schema = map_children(schema, _or_null)
    options = schema.get("anyOf", [schema])
    takes_anything = any(not main_type(option) and not alternatives(option) for option in options)
    return schema if takes_anything or is_nullable(schema) else _with_option(schema, NULL)


def _with_option(schema: Schema, option: Schema) -> Schema:
    """Return a union of the schema and the option. What describes the whole argument stays outside it."""
    outer = {key: value for key, value in schema.items() if key in ("description", "default")}
    inner = {key: value for key, value in schema.items() if key not in outer}
    options = inner["anyOf"] if without_bookkeeping(inner).keys() == {"anyOf"} else [inner]
    return outer | {"anyOf": [*options, option]}


def _inlined_arguments(operation: Operation, catalog: Catalog) -> Schema:
    arguments = arguments_of(operation, catalog)
    properties = {}
    for argument in arguments:
        is_aliased = argument.key != argument.name and argument.location != "whole"
        notes = [_sent_as(argument.name)] if is_aliased else []
        properties[argument.key] = _with_notes(argument.schema, *notes, *argument_notes(operation, argument))
    required = [argument.key for argument in arguments if argument.required or argument.is_expected]
    root: Schema = {"type": "object", "properties": properties}
    if required:
        root["required"] = required
    return inline(root, catalog.schemas)


def _apply_aliases(schema: Schema) -> Schema:
    changed = map_children(without_bookkeeping(schema), _apply_aliases)
    changed.pop("xml", None)  # only the runtime needs to know how a value is encoded
    if "properties" in changed:
        keys = make_aliases(changed["properties"])
        changed["properties"] = {
            keys[name]: child if keys[name] == name else _with_notes(child, _sent_as(name))
            for name, child in changed["properties"].items()
        }
        if "required" in changed:
            changed["required"] = [keys[name] for name in changed["required"] if name in keys]
    return changed


def _sent_as(name: str) -> str:
    return f"Sent as `{replace_markup(name)}`."


def _with_notes(schema: Schema, *notes: str) -> Schema:
    """Return the schema with the notes before its description."""
    if not notes:
        return schema
    return schema | {"description": " ".join((*notes, schema.get("description", ""))).strip()}
