"""`har-to-tools info`, `list` and `show`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from har_to_tools.catalog.fields import Field, field_view, flattened
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import definitions_used
from har_to_tools.cli.common import add_folder, add_selection, selection
from har_to_tools.errors import printable
from har_to_tools.export.text import details
from har_to_tools.files import as_json

_MAX_DEPTH = 5


def register(commands: Any) -> None:
    parsers = {}
    for name, run, purpose in (
        ("info", _info, "summarise a catalog"),
        ("list", _list, "list a catalog's operations"),
        ("show", _show, "show one operation in full"),
    ):
        parser = parsers[name] = commands.add_parser(name, help=purpose)
        add_folder(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(run=run)
    add_selection(parsers["list"])
    parsers["show"].add_argument("name", metavar="OPERATION")


def _print(options: argparse.Namespace, data: object, lines: Iterable[str]) -> int:
    if options.json:
        print(as_json(data).decode(), end="")
    else:
        for line in lines:
            print(printable(line.rstrip()))
    return 0


def _info(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operations = catalog.operations
    facts: dict[str, object] = {
        "title": catalog.title,
        "operations": len(operations),
        "samples": sum(operation.samples for operation in operations),
        "effects": Counter(operation.effect for operation in operations),
        "evidence": Counter(source for operation in operations for source in operation.evidence.sources),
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
    found = Catalog.load(options.folder).find(**selection(options))
    keys = ("name", "method", "path", "summary", "tag", "effect", "samples")
    rows = [
        {key: getattr(one, key) for key in keys} | {"call": one.binding.call, "evidence": one.evidence.sources}
        for one in found
    ]
    width = max((len(operation.name) for operation in found), default=0)
    lines = (f"{op.name:<{width}}  {op.effect:<7} {op.samples:>5}x  {op.target}" for op in found)
    return _print(options, rows, lines)


def _show(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operation = catalog.operation(options.name)
    data = {"operation": operation, "schemas": definitions_used({"anyOf": operation.schemas}, catalog.schemas)}
    return _print(options, data, _describe(operation, catalog))


def _describe(operation: Operation, catalog: Catalog) -> Iterator[str]:
    yield f"{operation.name}: {operation.summary}"
    yield f"{operation.target}  on {operation.origin}"
    effect = "destructive write" if operation.destructive else operation.effect
    evidence = operation.evidence
    known_from = ", in a spec" * evidence.declared + ", in the app's scripts" * evidence.bundled
    yield f"{effect}; {evidence.observed} observed, {evidence.held} held{known_from}"
    if operation.last_seen:
        yield f"Last seen on {operation.last_seen}."
    yield from details(operation, catalog)
    if operation.security:
        yield f"Security: {', '.join(operation.security)}"
    if operation.parameters:
        yield from ("", "Parameters (* is required)")
    for parameter in operation.parameters:
        view = field_view(parameter.schema, catalog.schemas)
        yield f"  {parameter.name}{'*' * parameter.required}: {view.label}, in {parameter.location}"
    for media, schema in operation.body.items():
        yield ""
        yield from _fields(f"Body, {media}", field_view(schema, catalog.schemas), 1)
    for response in operation.responses:
        codes = f"; error codes {', '.join(response.error_codes)}" if response.error_codes else ""
        yield from ("", f"Reply {response.status} ({response.samples}x{codes}) {response.description}")
        for media, schema in response.content.items():
            yield from _fields(f"  {media}", field_view(schema, catalog.schemas), 2)


def _fields(heading: str, view: Field, indent: int) -> Iterator[str]:
    yield f"{heading}: {view.label}"
    for depth, field in flattened(view.children, indent):
        if depth <= _MAX_DEPTH:
            yield f"{'  ' * depth}{field.name}{'*' * field.required}: {field.label}"
