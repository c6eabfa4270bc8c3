"""The Python client: one file, with a TypedDict for each object."""

import builtins
import keyword
from typing import Unpack

from har_to_tools.catalog.aliases import claim_unique_name, to_identifier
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
from har_to_tools.words.splitting import pascal_case

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
# The transport and the annotations use these, so no generated name may hide them.
_RESERVED = {*keyword.kwlist, "self", "typing", "json", "bytes", "dict", "list", *_SCALARS.values()}
_RESERVED_TYPES = {"Client", "Omit", "OMIT", "ApiError", "WriteRefusedError", *dir(builtins)}


@unchanging_catalogs()
def to_python(catalog: Catalog, **selection: Unpack[Selection]) -> str:
    """Return the source code of a Python client for the selected operations."""
    operations = callable_operations(catalog, catalog.find(**selection))
    types = _TypeWriter(catalog.schemas)
    names = _identifiers([operation.name for operation in operations])
    methods = [_method(names[operation.name], operation, catalog, types) for operation in operations]
    header = f"class Client(_Transport):\n    _table = json.loads({build_table(catalog, operations)!a})"
    parts = (read_transport("python_transport.py"), "\n".join(types.declarations()), "\n\n".join((header, *methods)))
    return "\n\n\n".join(parts) + "\n"


def _identifiers(names: list[str]) -> dict[str, str]:
    """Return a distinct identifier for each name. Names that are legal as they are get the first choice."""
    preferred = {name: _identifier(name) for name in names}
    taken: set[str] = set()
    return {
        name: claim_unique_name(preferred[name], taken)
        for name in sorted(names, key=lambda name: preferred[name] != name)
    }


def _identifier(name: str) -> str:
    identifier = to_identifier(name)
    if identifier.startswith("_"):  # such names belong to the transport and to Python
        return f"n{identifier}"
    return f"{identifier}_" if identifier in _RESERVED else identifier


def _method(name: str, operation: Operation, catalog: Catalog, types: "_TypeWriter") -> str:
    arguments = client_arguments(operation, catalog)
    identifiers = _identifiers([argument.key for argument in arguments])
    type_prefix = pascal_case(name)
    parameters = ["self", "*"] if arguments else ["self"]
    for argument in arguments:
        annotation = types.annotation(argument.schema, type_prefix + pascal_case(argument.key))
        if argument.required:
            parameters.append(f"{identifiers[argument.key]}: {annotation!a}")
        else:
            parameters.append(f"{identifiers[argument.key]}: {annotation + ' | Omit'!a} = OMIT")
    values = ", ".join(f"{argument.key!a}: {identifiers[argument.key]}" for argument in arguments)
    return_type = types.annotation(response_schema(operation), f"{type_prefix}Reply")
    ignore = "" if return_type == "typing.Any" else "  # type: ignore[no-any-return, unused-ignore]"
    lines = [
        f"    def {name}(",
        *(f"        {parameter}," for parameter in parameters),
        f"    ) -> {return_type!a}:",
        f"        {documentation(operation, catalog)!r}",
        f"        return self._call({operation.name!a}, {{{values}}}){ignore}",
    ]
    return "\n".join(lines)


class _TypeWriter:
    """Turns schemas into annotations, and collects the declarations that those need."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._taken = _RESERVED_TYPES | _RESERVED
        self._type_names: dict[str, str] = {}
        self._pending: list[tuple[str, Schema]] = []

    def annotation(self, schema: Schema, hint: str) -> str:
        """Return the annotation for a schema. `hint` names the TypedDict, if one has to be declared."""
        if name := referenced_name(schema):
            if name not in self._type_names:
                self._type_names[name] = self._declare(name, self._definitions[name])
            return self._type_names[name]
        options = [self.annotation(option, hint) for option in alternatives(schema)] or [
            self._simple_annotation(schema, hint)
        ]
        if is_nullable(schema):
            options.append("None")
        return " | ".join(dict.fromkeys(options))

    def declarations(self) -> list[str]:
        """Return the lines that declare every type used so far, and the types that those use."""
        lines = []
        while self._pending:
            name, schema = self._pending.pop()
            if not schema.get("properties"):
                lines.append(f"{name}: typing.TypeAlias = {self.annotation(schema, f'{name}Option')!a}")
                continue
            lines += [f"{name} = typing.TypedDict(", f"    {name!a},", "    {"]
            for key, child in schema["properties"].items():
                annotation = ascii(self.annotation(child, name + pascal_case(to_identifier(key))))
                wrapped = f"typing.Required[{annotation}]" if key in schema.get("required", ()) else annotation
                lines.append(f"        {key!a}: {wrapped},")
            lines += ["    },", "    total=False,", ")"]
        return lines

    def _simple_annotation(self, schema: Schema, hint: str) -> str:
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
        preferred = to_identifier(pascal_case(to_identifier(hint)))
        if not preferred[0].isupper():
            preferred = f"Type{preferred}"
        name = claim_unique_name(preferred, self._taken)
        self._pending.append((name, schema))
        return name
