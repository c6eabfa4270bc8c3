"""An operation as an MCP tool. The formats of the model vendors are made from this format."""

from typing import Any

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.inlining import inline
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import map_children, without_bookkeeping
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.text import argument_notes, documentation, replace_markup


def to_tool(operation: Operation, catalog: Catalog, name: str) -> dict[str, Any]:
    """Return the operation as an entry of MCP's list of tools."""
    reads = operation.effect == "read"
    # In MCP, a write is destructive unless it only adds something.
    only_adds = operation.name.startswith(("create_", "add_")) and not operation.destructive
    return {
        "name": name,
        "description": documentation(operation, catalog),
        "inputSchema": input_schema(operation, catalog),
        "annotations": {
            "title": operation.summary,
            "readOnlyHint": reads,
            "destructiveHint": not reads and not only_adds,
            "idempotentHint": reads or operation.method in ("PUT", "DELETE"),
        },
    }


def input_schema(operation: Operation, catalog: Catalog) -> Schema:
    """Return the schema of the tool's arguments, without references and with an alias for each illegal key."""
    arguments = arguments_of(operation, catalog)
    properties = {}
    for argument in arguments:
        is_aliased = argument.key != argument.name and argument.location != "whole"
        notes = [_sent_as(argument.name)] if is_aliased else []
        properties[argument.key] = _with_notes(argument.schema, *notes, *argument_notes(operation, argument))
    required = [argument.key for argument in arguments if argument.required]
    root: Schema = {"type": "object", "properties": properties}
    if required:
        root["required"] = required
    return _apply_aliases(inline(root, catalog.schemas))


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
