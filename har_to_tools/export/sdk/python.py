"""The Python client: one file, with a TypedDict for each object."""

import builtins
import json
import keyword
from typing import Unpack

from har_to_tools.catalog.aliases import spelled, unused
from har_to_tools.catalog.model import Catalog, Operation, Schema, Selection
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, referenced_name
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.sdk.table import offered, response_schema, source, table
from har_to_tools.export.text import documentation
from har_to_tools.words.splitting import pascal_case

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
# What the transport and the annotations use, and so no generated name may hide.
_RESERVED = {*keyword.kwlist, "self", "typing", "json", "bytes", "dict", "list", *_SCALARS.values()}
_OWN_TYPES = {"Client", "Omit", "OMIT", "ApiError", "WriteRefusedError", *dir(builtins)}


def to_python(catalog: Catalog, **selection: Unpack[Selection]) -> str:
    operations = offered(catalog, catalog.find(**selection))
    types = _Types(catalog.schemas)
    names = _identifiers([operation.name for operation in operations])
    methods = [_method(names[operation.name], operation, catalog, types) for operation in operations]
    data = json.dumps(table(catalog, operations), separators=(",", ":"))
    client = "\n\n".join((f"class Client(_Transport):\n    _table = json.loads({data!a})", *methods))
    return "\n\n\n".join((source("python_transport.py").rstrip(), "\n".join(types.declarations()), client)) + "\n"


def _identifiers(names: list[str]) -> dict[str, str]:
    """None starts with `_`: those belong to the transport and to Python."""
    plain = {name: spelled(name) for name in names}
    plain = {name: f"n{one}" if one[0] == "_" else one + "_" * (one in _RESERVED) for name, one in plain.items()}
    taken: set[str] = set()
    return {name: unused(plain[name], taken) for name in sorted(names, key=lambda name: plain[name] != name)}


def _method(name: str, operation: Operation, catalog: Catalog, types: "_Types") -> str:
    arguments = arguments_of(operation, catalog)
    local = _identifiers([argument.key for argument in arguments])
    title = pascal_case(name)
    parameters = ["self", "*"] if arguments else ["self"]
    for argument in arguments:
        annotation = types.annotation(argument.schema, title + pascal_case(argument.key))
        optional = f"{f'{annotation} | Omit'!a} = OMIT"
        parameters.append(f"{local[argument.key]}: {ascii(annotation) if argument.required else optional}")
    values = ", ".join(f"{argument.key!a}: {local[argument.key]}" for argument in arguments)
    returns = types.annotation(response_schema(operation), f"{title}Reply")
    ignore = "" if returns == "typing.Any" else "  # type: ignore[no-any-return, unused-ignore]"
    return (
        f"    def {name}(\n        " + ",\n        ".join(parameters) + f",\n    ) -> {returns!a}:\n"
        f"        {documentation(operation, catalog)!r}\n"
        f"        return self._call({operation.name!a}, {{{values}}}){ignore}"
    )


class _Types:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._taken = _OWN_TYPES | _RESERVED
        self._named: dict[str, str] = {}
        self._pending: list[tuple[str, Schema]] = []

    def annotation(self, schema: Schema, hint: str) -> str:
        if name := referenced_name(schema):
            if name not in self._named:
                self._named[name] = self._declare(name, self._definitions[name])
            return self._named[name]
        options = [self.annotation(option, hint) for option in alternatives(schema)] or [self._plain(schema, hint)]
        return " | ".join(dict.fromkeys(options + ["None"] * is_nullable(schema)))

    def declarations(self) -> list[str]:
        lines = []
        while self._pending:
            name, schema = self._pending.pop()
            if not schema.get("properties"):
                lines.append(f"{name}: typing.TypeAlias = {self.annotation(schema, f'{name}Option')!a}")
                continue
            lines += [f"{name} = typing.TypedDict(", f"    {name!a},", "    {"]
            for key, child in schema["properties"].items():
                annotation = ascii(self.annotation(child, name + pascal_case(spelled(key))))
                wrapped = f"typing.Required[{annotation}]" if key in schema.get("required", ()) else annotation
                lines.append(f"        {key!a}: {wrapped},")
            lines += ["    },", "    total=False,", ")"]
        return lines

    def _plain(self, schema: Schema, hint: str) -> str:
        kind = main_type(schema)
        values = [value for value in schema.get("enum", ()) if value is not None]
        if values and all(isinstance(value, str | int) for value in values):
            return f"typing.Literal[{', '.join(map(ascii, values))}]"
        if kind == "array":
            return f"list[{self.annotation(schema.get('items', {}), f'{hint}Item')}]"
        if kind == "object" and schema.get("properties"):
            return self._declare(hint, schema)
        if kind == "object":
            entries = schema.get("additionalProperties")
            return f"dict[str, {self.annotation(entries if isinstance(entries, dict) else {}, f'{hint}Value')}]"
        return "str | bytes" if schema.get("format") == "binary" else _SCALARS.get(kind or "", "typing.Any")

    def _declare(self, hint: str, schema: Schema) -> str:
        wanted = spelled(pascal_case(spelled(hint)))
        name = unused(f"Type{wanted}" if not wanted[0].isupper() else wanted, self._taken)
        self._pending.append((name, schema))
        return name
