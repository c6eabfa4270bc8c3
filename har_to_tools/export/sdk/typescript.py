"""The TypeScript client: one file that needs only `fetch`."""

import json
import re
from typing import Unpack

from har_to_tools.catalog.aliases import claim_unique_name, make_aliases, to_identifier
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog, Operation, Schema, Selection
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, referenced_name
from har_to_tools.export.sdk.table import (
    build_table,
    callable_operations,
    client_arguments,
    read_transport,
    response_schema,
)
from har_to_tools.export.text import documentation
from har_to_tools.words.splitting import pascal_case, wordset

_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_METHOD = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
# Every object inherits these functions, so an object without a field of such a name must still fit the type.
_INHERITED = wordset("constructor toString valueOf hasOwnProperty")
_RESERVED_TYPES = wordset(
    """Client ClientOptions ApiError WriteRefusedError
    Array Blob Error FormData Function Headers Map Object Promise Response"""
)


@unchanging_catalogs()
def to_typescript(catalog: Catalog, **selection: Unpack[Selection]) -> str:
    """Return the source code of a TypeScript client for the selected operations."""
    operations = callable_operations(catalog, catalog.find(**selection))
    types = _TypeWriter(catalog.schemas)
    # An object with a `then` would be taken for a promise.
    names = make_aliases((operation.name for operation in operations), _METHOD, ("constructor", "then"))
    table = json.dumps(build_table(catalog, operations))
    members = [f"  constructor(options: ClientOptions = {{}}) {{\n    super(JSON.parse({table}), options);\n  }}"]
    members += [_method(names[operation.name], operation, catalog, types) for operation in operations]
    client = "export class Client extends _Transport {\n" + "\n\n".join(members) + "\n}"
    return "\n\n".join((read_transport("transport.ts"), *types.declarations(), client)) + "\n"


def _method(name: str, operation: Operation, catalog: Catalog, types: "_TypeWriter") -> str:
    arguments = client_arguments(operation, catalog)
    required = [argument.key for argument in arguments if argument.required]
    parameter = ""
    if arguments:
        properties = {argument.key: argument.schema for argument in arguments}
        annotation = types.annotation({"type": "object", "properties": properties, "required": required}, 1)
        parameter = f"args: {annotation}" if required else f"args: {annotation} = {{}}"
    # The catalog's text must not end the comment, or add a directive such as `@ts-nocheck`.
    comment = re.sub(r"\*/|@|[^\S ]", " ", documentation(operation, catalog))
    return (
        f"  /** {comment} */\n"
        f"  {name}({parameter}): Promise<{types.annotation(response_schema(operation), 1)}> {{\n"
        f"    return this._call({json.dumps(operation.name)}, {'args' if arguments else '{}'});\n  }}"
    )


class _TypeWriter:
    """Turns schemas into TypeScript types, and collects the declarations of the named ones."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._taken = set(_RESERVED_TYPES)
        self._type_names: dict[str, str] = {}
        self._pending: list[str] = []

    def declarations(self) -> list[str]:
        lines = []
        while self._pending:
            name = self._pending.pop()
            lines.append(f"export type {self._type_names[name]} = {self.annotation(self._definitions[name], 0)};")
        return lines

    def annotation(self, schema: Schema, depth: int) -> str:
        """Return the type for a schema, indented to `depth`."""
        if name := referenced_name(schema):
            if name not in self._type_names:
                self._type_names[name] = claim_unique_name(to_identifier(pascal_case(to_identifier(name))), self._taken)
                self._pending.append(name)
            return self._type_names[name]
        options = [self.annotation(option, depth) for option in alternatives(schema)] or [
            self._simple_annotation(schema, depth)
        ]
        if is_nullable(schema):
            options.append("null")
        return " | ".join(dict.fromkeys(options))

    def _object_type(self, schema: Schema, depth: int) -> str:
        indent = "  " * depth
        lines = ["{"]
        for key, child in schema["properties"].items():
            optional = "" if key in schema.get("required", ()) else "?"
            annotation = self.annotation(child, depth + 1)
            if key in _INHERITED:
                annotation += " | Function"
            lines.append(f"{indent}  {json.dumps(key)}{optional}: {annotation};")
        return "\n".join((*lines, indent + "}"))

    def _simple_annotation(self, schema: Schema, depth: int) -> str:
        kind = main_type(schema)
        values = [value for value in schema.get("enum", ()) if value is not None]
        if values and all(isinstance(value, str | int) for value in values):
            return " | ".join(map(json.dumps, values))
        if kind == "array":
            return f"Array<{self.annotation(schema.get('items', {}), depth)}>"
        if kind == "object" and schema.get("properties"):
            return self._object_type(schema, depth)
        if kind == "object":
            entries = schema.get("additionalProperties")
            return f"{{ [key: string]: {self.annotation(entries if isinstance(entries, dict) else {}, depth)} }}"
        return "string | Blob" if schema.get("format") == "binary" else _SCALARS.get(kind or "", "unknown")
