"""One tool per operation, as MCP lists tools. The other vendors' shapes are made from this one."""

from typing import Any

from har_to_tools.catalog.aliases import aliases
from har_to_tools.catalog.inlining import inline
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import map_children, without_bookkeeping
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.text import argument_notes, documentation, plain


def to_tool(operation: Operation, catalog: Catalog, name: str) -> dict[str, Any]:
    reads = operation.effect == "read"
    return {
        "name": name,
        "description": documentation(operation, catalog),
        "inputSchema": input_schema(operation, catalog),
        "annotations": {
            "title": operation.summary,
            "readOnlyHint": reads,
            # To MCP, only a purely additive write is not destructive.
            "destructiveHint": not reads
            and (operation.destructive or not operation.name.startswith(("create_", "add_"))),
            "idempotentHint": reads or operation.method in ("PUT", "DELETE"),
        },
    }


def input_schema(operation: Operation, catalog: Catalog) -> Schema:
    """Without references, and with a legal alias for each key that needs one."""
    arguments = arguments_of(operation, catalog)
    properties = {}
    for argument in arguments:
        is_aliased = argument.key != argument.name and argument.location != "whole"
        notes = [_sent_as(argument.name)] if is_aliased else []
        properties[argument.key] = _noted(argument.schema, *notes, *argument_notes(operation, argument))
    required = [argument.key for argument in arguments if argument.required]
    root: Schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return _aliased(inline(root, catalog.schemas))


def _aliased(schema: Schema) -> Schema:
    changed = map_children(without_bookkeeping(schema), _aliased)
    changed.pop("xml", None)  # how a value travels is the runtime's business
    if "properties" in changed:
        keys = aliases(changed["properties"])
        changed["properties"] = {
            keys[name]: child if keys[name] == name else _noted(child, _sent_as(name))
            for name, child in changed["properties"].items()
        }
        if "required" in changed:
            changed["required"] = [keys[name] for name in changed["required"] if name in keys]
    return changed


def _sent_as(name: str) -> str:
    return f"Sent as `{plain(name)}`."


def _noted(schema: Schema, *notes: str) -> Schema:
    return schema | {"description": " ".join((*notes, schema.get("description", ""))).strip()} if notes else schema
