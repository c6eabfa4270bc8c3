"""Turns TypeScript's types into schemas."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.javascript.arguments.schemas import FIELD_NAME, may_publish
from har_to_tools.javascript.script import Script, children, field
from har_to_tools.javascript.tree import Node

_DECLARATIONS = ("interface_declaration", "type_alias_declaration", "enum_declaration")
_WRAPPERS = ("type_annotation", "parenthesized_type", "readonly_type")
_SCALARS = ("string", "number", "boolean")
_MAX_DEPTH = 24  # in nodes, of which each level of fields takes about four
_MAX_NODES = 3_000  # for one type
_MAX_LEVELS = 5  # of fields and items
_Generics = dict[str, Schema]


class TypeReader:
    """Reads types, and looks up the names in them among the declarations of some files."""

    def __init__(self, scripts: Iterable[Script]) -> None:
        self._declarations: dict[str, list[tuple[Script, Node]]] = defaultdict(list)
        self._nodes_left = 0
        self._open: list[Node] = []  # the declarations that are being read
        for script in scripts:
            for statement in children(script.root):
                node = field(statement, "declaration") or statement
                if node.type in _DECLARATIONS:
                    self._declarations[script.text(field(node, "name"))].append((script, node))

    def schema_of(self, node: Node | None, script: Script, *, is_response: bool = False) -> Schema:
        """Return the schema of an object's or a list's type. It is empty for any other, or if too little is known."""
        self._nodes_left = _MAX_NODES
        schema = self._read(node, script, {}, 0)
        return _finish(schema, "", 0, is_response) if schema.get("items", schema).get("properties") else {}

    def _read(self, node: Node | None, script: Script, generics: _Generics, depth: int) -> Schema:
        self._nodes_left -= 1
        if node is None or depth > _MAX_DEPTH or self._nodes_left < 0:
            return {}

        def read(*nodes: Node | None) -> list[Schema]:
            return [self._read(child, script, generics, depth + 1) for child in nodes]

        parts = children(node)
        match node.type:
            case kind if kind in _WRAPPERS and parts:
                return read(parts[0])[0]
            case "predefined_type":
                return {"type": script.text(node)} if script.text(node) in _SCALARS else {}
            case "literal_type" if parts:
                return _literal(parts[0], script)
            case "array_type" if parts:
                return {"type": "array", "items": read(parts[0])[0]}
            case "union_type":
                options = (part for part in _flatten(node) if script.text(part) not in ("null", "undefined"))
                return _union(read(*options))
            case "intersection_type":
                return _intersection(read(*parts))
            case "object_type" | "interface_body":
                members = [part for part in parts if part.type == "property_signature"]
                names = [script.key(field(member, "name")) for member in members]
                types = read(*(field(member, "type") for member in members))
                required = [name for name, member in zip(names, members, strict=True) if not _is_optional(member)]
                return {"type": "object", "properties": dict(zip(names, types, strict=True)), "required": required}
            case "type_identifier" if script.text(node) in generics:
                self._nodes_left -= _size(generics[script.text(node)])
                return generics[script.text(node)]
            case "type_identifier":
                return self._read_named(script.text(node), [], script, depth)
            case "generic_type":
                arguments = read(*children(field(node, "type_arguments")))
                name = script.text(field(node, "name"))
                return _standard_type(name, arguments) or self._read_named(name, arguments, script, depth)
        return {}

    def _read_named(self, name: str, arguments: list[Schema], user: Script, depth: int) -> Schema:
        """Read the type of this name in the file that uses it, or else in the only file that declares it."""
        everywhere = self._declarations.get(name, [])
        found = [(script, node) for script, node in everywhere if script is user] or everywhere
        if len(found) != 1 or found[0][1] in self._open:
            return {}
        script, node = found[0]
        if node.type == "enum_declaration":
            return _union([_literal(field(member, "value"), script) for member in children(field(node, "body"))])
        names = [script.text(field(parameter, "name")) for parameter in children(field(node, "type_parameters"))]
        generics: _Generics = {name: {} for name in names} | dict(zip(names, arguments, strict=False))
        bases = [base for clause in children(node) if clause.type == "extends_type_clause" for base in children(clause)]
        self._open.append(node)
        parts = (*bases, field(node, "body") or field(node, "value"))
        schemas = [self._read(part, script, generics, depth + 1) for part in parts]
        self._open.pop()
        return _intersection(schemas) if bases else schemas[0]


def _flatten(union: Node) -> Iterator[Node]:
    """Yield the options of a union in order. The grammar nests them, one level for each."""
    pending = [union]
    while pending:
        node = pending.pop()
        if node.type == "union_type":
            pending += reversed(children(node))
        else:
            yield node


def _size(schema: Schema) -> int:
    parts = [schema["items"]] if "items" in schema else schema.get("properties", {}).values()
    return 1 + sum(map(_size, parts))


def _is_optional(member: Node) -> bool:
    return member.has_token("?")


def _literal(node: Node | None, script: Script) -> Schema:
    if node is None or node.type in ("number", "unary_expression"):  # an enum's member without a value is a number
        return {"type": "number"}
    if node.type == "string":
        return {"type": "string", "enum": [script.string_value(node)]}
    return {"type": "boolean"} if node.type in ("true", "false") else {}


def _union(options: list[Schema]) -> Schema:
    """Return what the options have in common. Objects keep all their fields, and require those that all require."""
    types = {option.get("type") for option in options}
    if len(options) == 1:
        return options[0]
    if len(types) != 1 or None in types:
        return {}
    if types == {"object"}:
        properties: dict[str, list[Schema]] = defaultdict(list)
        for option in options:
            for name, schema in option.get("properties", {}).items():
                properties[name].append(schema)
        required = [name for name in properties if all(name in option.get("required", ()) for option in options)]
        merged = {name: _union(schemas) for name, schemas in properties.items()}
        return {"type": "object", "properties": merged, "required": required}
    if all("enum" in option for option in options):
        return options[0] | {"enum": list(dict.fromkeys(value for option in options for value in option["enum"]))}
    return {"type": "array", "items": {}} if types == {"array"} else {"type": types.pop()}


def _intersection(parts: list[Schema]) -> Schema:
    objects = [part for part in parts if "properties" in part]
    properties = {name: schema for part in objects for name, schema in part["properties"].items()}
    required = [name for part in objects for name in part["required"]]
    return {"type": "object", "properties": properties, "required": required} if objects else {}


def _standard_type(name: str, arguments: list[Schema]) -> Schema:
    """Return the schema of one of TypeScript's own generic types. Any other name gives an empty schema."""
    first = arguments[0] if arguments else {}
    if name in ("Array", "ReadonlyArray"):
        return {"type": "array", "items": first}
    if name == "Record":
        return {"type": "object"}
    if "properties" not in first:
        return {}
    if name in ("Pick", "Omit") and (keys := arguments[-1].get("enum")):
        kept = (item for item in first["properties"].items() if (item[0] in keys) == (name == "Pick"))
        return first | {"properties": dict(kept)}
    return {"Partial": first | {"required": []}, "Readonly": first}.get(name, {})


def _finish(schema: Schema, name: str, depth: int, is_response: bool) -> Schema:
    """Mark the schema of the field `name` as a script's, and leave out what may not be published."""
    if not schema:
        return {}
    result: Schema = {"type": schema["type"]}
    if "items" in schema:
        result["items"] = _finish(schema["items"], name, depth + 1, is_response) if depth < _MAX_LEVELS else {}
    if len(choices := schema.get("enum", ())) > 1 and all(may_publish(choice, name) for choice in choices):
        result["enum"] = choices
    fields = {key: value for key, value in schema.get("properties", {}).items() if FIELD_NAME.fullmatch(key)}
    if fields and depth < _MAX_LEVELS:
        result["properties"] = {key: _finish(value, key, depth + 1, is_response) for key, value in fields.items()}
        required = [key for key in fields if key in schema["required"]]
        if required and not is_response:  # nothing checks that the server keeps to the app's types
            result["required"] = required
    return result | {SOURCE: "script"}
