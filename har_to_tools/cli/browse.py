"""`har-to-tools info`, `list` and `show`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import definitions_used, main_type, referenced_name
from har_to_tools.export import as_json
from har_to_tools.export.prose import details

_MAX_DEPTH = 4


def register(commands: Any) -> None:
    parsers = {}
    for name, run, purpose in (
        ("info", _info, "summarise a catalog"),
        ("list", _list, "list a catalog's operations"),
        ("show", _show, "show one operation in full"),
    ):
        parser = parsers[name] = commands.add_parser(name, help=purpose)
        parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of a conversion or crawl")
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(run=run)
    parsers["list"].add_argument("--tag", default="", help="only this tag")
    parsers["list"].add_argument("--method", default="", help="only this HTTP method")
    parsers["list"].add_argument("--search", default="", metavar="WORDS", help="only those that have all these words")
    parsers["show"].add_argument("name", metavar="OPERATION")


def _print(options: argparse.Namespace, data: object, lines: Iterable[str]) -> int:
    if options.json:
        print(as_json(data).decode(), end="")
    else:
        for line in lines:  # a recorded field name must not reach the terminal as a control sequence
            print("".join(character if character.isprintable() else "?" for character in line.rstrip()))
    return 0


def _info(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operations = catalog.operations
    facts: dict[str, object] = {
        "title": catalog.title,
        "operations": len(operations),
        "samples": sum(operation.samples for operation in operations),
        "effects": Counter(operation.effect for operation in operations),
        "protocols": Counter(operation.binding.protocol for operation in operations),
        "origins": Counter(operation.origin for operation in operations),
        "tags": Counter(operation.tag for operation in operations),
        "schemas": len(catalog.schemas),
        "security": list(catalog.security),
        "sign_in": catalog.sign_in.operation if catalog.sign_in else None,
    }

    def text(value: object) -> str:
        if isinstance(value, Counter):
            return ", ".join(f"{key} ({count})" for key, count in value.most_common())
        return (", ".join(value) or "none") if isinstance(value, list) else str("none" if value is None else value)

    return _print(options, facts, (f"{key.replace('_', '-'):<12}{text(value)}" for key, value in facts.items()))


def _list(options: argparse.Namespace) -> int:
    found = Catalog.load(options.folder).find(tag=options.tag, method=options.method, search=options.search)
    keys = ("name", "method", "path", "summary", "tag", "effect", "samples")
    rows = [{key: getattr(operation, key) for key in keys} | {"call": operation.binding.call} for operation in found]
    width = max((len(operation.name) for operation in found), default=0)
    lines = (f"{op.name:<{width}}  {op.effect:<7} {op.samples:>5}x  {op.target}" for op in found)
    return _print(options, rows, lines)


def _show(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operation = catalog.operation(options.name)
    schemas = [*operation.body.values(), *(s for reply in operation.responses for s in reply.content.values())]
    data = {"operation": operation, "schemas": definitions_used({"anyOf": schemas}, catalog.schemas)}
    return _print(options, data, _describe(operation, catalog))


def _describe(operation: Operation, catalog: Catalog) -> Iterator[str]:
    yield f"{operation.name}: {operation.summary}"
    yield f"{operation.target}  on {operation.origin}"
    effect = "destructive write" if operation.destructive else operation.effect
    yield f"{effect}; {operation.evidence.observed} observed, {operation.evidence.held} held"
    yield from details(operation, catalog)
    if operation.security:
        yield f"Security: {', '.join(operation.security)}"
    if operation.parameters:
        yield from ("", "Parameters (* is required)")
    for parameter in operation.parameters:
        yield f"  {parameter.name}{'*' * parameter.required}: {_type(parameter.schema)}, in {parameter.location}"
    for media, schema in operation.body.items():
        yield from ("", f"Body, {media}: {_type(schema)}")
        yield from _fields(schema, catalog.schemas, 1)
    for response in operation.responses:
        codes = f"; error codes {', '.join(response.error_codes)}" if response.error_codes else ""
        yield from ("", f"Reply {response.status} ({response.samples}x{codes})")
        for media, schema in response.content.items():
            yield f"  {media}: {_type(schema)}"
            yield from _fields(schema, catalog.schemas, 2)


def _type(schema: Schema) -> str:
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(_type, options)))
    kind = referenced_name(schema) or main_type(schema) or "unknown"
    if kind == "array":
        kind = f"list of {_type(schema['items'])}"
    elif "additionalProperties" in schema and "properties" not in schema:
        kind = f"map of {_type(schema['additionalProperties'])}"
    elif "enum" in schema:
        kind = " | ".join(str(value) for value in schema["enum"] if value is not None)
    return schema.get("format", kind) + (" or null" if isinstance(schema.get("type"), list) else "")  # type: ignore[no-any-return]


def _fields(schema: Schema, definitions: dict[str, Schema], depth: int, within: tuple[str, ...] = ()) -> Iterator[str]:
    if name := referenced_name(schema):
        if name not in within:
            yield from _fields(definitions[name], definitions, depth, (*within, name))
        return
    inner = [
        *schema.get("anyOf", ()),
        *schema.get("oneOf", ()),
        schema.get("items"),
        schema.get("additionalProperties"),
    ]
    for child in filter(None, inner):
        yield from _fields(child, definitions, depth, within)
    for key, child in schema.get("properties", {}).items():
        yield f"{'  ' * depth}{key}{'*' * (key in schema.get('required', ()))}: {_type(child)}"
        if depth <= _MAX_DEPTH:
            yield from _fields(child, definitions, depth + 1, within)
