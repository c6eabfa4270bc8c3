"""`tools.json`: one tool per operation, as MCP lists tools."""

from typing import Any

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import definitions_used, main_type, resolved
from har_to_tools.export.prose import details, links_by_argument, source_of


def to_tools(catalog: Catalog) -> list[dict[str, Any]]:
    return [to_tool(operation, catalog) for operation in catalog.operations]


def to_tool(operation: Operation, catalog: Catalog) -> dict[str, Any]:
    reads = operation.effect == "read"
    return {
        "name": operation.name,
        "description": " ".join((f"{operation.summary} ({operation.target}).", *details(operation, catalog))),
        "inputSchema": _input_schema(operation, catalog),
        "annotations": {
            "title": operation.summary,
            "readOnlyHint": reads,
            # To MCP, only a purely additive write is not destructive.
            "destructiveHint": not reads
            and (operation.destructive or not operation.name.startswith(("create_", "add_"))),
            "idempotentHint": reads or operation.method in ("PUT", "DELETE"),
        },
    }


def _input_schema(operation: Operation, catalog: Catalog) -> Schema:
    properties: dict[str, Schema] = {}
    required = []
    links = links_by_argument(operation)

    def add(location: str, name: str, schema: Schema, is_required: bool) -> None:
        key = name if name not in properties else f"{name}_{location}"
        if sources := links.get((location, name)):
            schema = schema | {"description": f"From {source_of(sources)}. {schema.get('description', '')}".strip()}
        properties[key] = schema
        required.extend([key] if is_required else [])

    for parameter in operation.parameters:
        if not (parameter.location == "header" and "enum" in parameter.schema):  # a constant is no argument
            add(parameter.location, parameter.name, parameter.schema, parameter.required)
    body = _body(operation, catalog)
    if body is not None and main_type(body) == "object" and "additionalProperties" not in body:
        for name, schema in body.get("properties", {}).items():
            add("body", name, schema, name in body.get("required", ()))
    elif body is not None:
        add("body", "body", body, bool(body))
    root: Schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    used = definitions_used(root, catalog.schemas)
    return root | ({"$defs": used} if used else {})


def _body(operation: Operation, catalog: Catalog) -> Schema | None:
    if not operation.body:
        return None
    body = resolved(next(iter(operation.body.values())), catalog.schemas)
    if operation.binding.call and not body:
        return None
    sign_in = catalog.sign_in
    if sign_in and sign_in.operation == operation.name:
        for pointer in filter(None, (sign_in.username, sign_in.password)):
            body = _without(body, pointer.split("/")[1:])
    return body


def _without(schema: Schema, keys: list[str]) -> Schema:
    properties = dict(schema.get("properties", {}))
    if keys[0] not in properties:
        return schema
    if len(keys) > 1:
        return schema | {"properties": properties | {keys[0]: _without(properties[keys[0]], keys[1:])}}
    del properties[keys[0]]
    return schema | {
        "properties": properties,
        "required": [key for key in schema.get("required", ()) if key != keys[0]],
    }
