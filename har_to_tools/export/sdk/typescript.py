"""The TypeScript client: one file, on `fetch`."""

import json
import re
from typing import Unpack

from har_to_tools.catalog.aliases import aliases, spelled, unused
from har_to_tools.catalog.model import Catalog, Operation, Schema, Selection
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, referenced_name
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.sdk.table import offered, response_schema, source, table
from har_to_tools.export.text import documentation
from har_to_tools.words.splitting import pascal_case, wordset

_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_METHOD = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
# Every object has these, so one that lacks the field must still fit the type.
_INHERITED = wordset("constructor toString valueOf hasOwnProperty")
_OWN_TYPES = wordset(
    """Client ClientOptions ApiError WriteRefusedError
    Array Blob Error FormData Function Headers Map Object Promise Response"""
)


def to_typescript(catalog: Catalog, **selection: Unpack[Selection]) -> str:
    operations = offered(catalog, catalog.find(**selection))
    types = _Types(catalog.schemas)
    # An object with a `then` would be taken for a promise.
    names = aliases((operation.name for operation in operations), _METHOD, ("constructor", "then"))
    data = json.dumps(json.dumps(table(catalog, operations), separators=(",", ":")))
    members = [f"  constructor(options: ClientOptions = {{}}) {{\n    super(JSON.parse({data}), options);\n  }}"]
    members += [_method(names[operation.name], operation, catalog, types) for operation in operations]
    client = "export class Client extends _Transport {\n" + "\n\n".join(members) + "\n}"
    return "\n\n".join((source("transport.ts").rstrip(), *types.declarations(), client)) + "\n"


def _method(name: str, operation: Operation, catalog: Catalog, types: "_Types") -> str:
    arguments = arguments_of(operation, catalog)
    required = [argument.key for argument in arguments if argument.required]
    shape = {"type": "object", "properties": {one.key: one.schema for one in arguments}, "required": required}
    parameter = f"args: {types.written(shape, 1)}{'' if required else ' = {}'}" if arguments else ""
    # Neither the comment's end nor a directive such as `@ts-nocheck` may come from the catalog.
    comment = re.sub(r"\*/|@|[^\S ]", " ", documentation(operation, catalog))
    return (
        f"  /** {comment} */\n"
        f"  {name}({parameter}): Promise<{types.written(response_schema(operation), 1)}> {{\n"
        f"    return this._call({json.dumps(operation.name)}, {'args' if arguments else '{}'});\n  }}"
    )


class _Types:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._taken = set(_OWN_TYPES)
        self._named: dict[str, str] = {}
        self._pending: list[str] = []

    def declarations(self) -> list[str]:
        declared = []
        while self._pending:
            name = self._pending.pop()
            declared.append(f"export type {self._named[name]} = {self.written(self._definitions[name], 0)};")
        return declared

    def written(self, schema: Schema, depth: int) -> str:
        if name := referenced_name(schema):
            if name not in self._named:
                self._named[name] = unused(spelled(pascal_case(spelled(name))), self._taken)
                self._pending.append(name)
            return self._named[name]
        options = [self.written(option, depth) for option in alternatives(schema)] or [self._plain(schema, depth)]
        return " | ".join(dict.fromkeys(options + ["null"] * is_nullable(schema)))

    def _plain(self, schema: Schema, depth: int) -> str:
        kind = main_type(schema)
        values = [value for value in schema.get("enum", ()) if value is not None]
        if values and all(isinstance(value, str | int) for value in values):
            return " | ".join(map(json.dumps, values))
        if kind == "array":
            return f"Array<{self.written(schema.get('items', {}), depth)}>"
        if kind == "object" and schema.get("properties"):
            required, indent = schema.get("required", ()), "  " * depth
            fields = (
                f"{indent}  {json.dumps(key)}{'' if key in required else '?'}: {self.written(child, depth + 1)}"
                f"{' | Function' if key in _INHERITED else ''};\n"
                for key, child in schema["properties"].items()
            )
            return "{\n" + "".join(fields) + indent + "}"
        if kind == "object":
            entries = schema.get("additionalProperties")
            return f"{{ [key: string]: {self.written(entries if isinstance(entries, dict) else {}, depth)} }}"
        return "string | Blob" if schema.get("format") == "binary" else _SCALARS.get(kind or "", "unknown")
