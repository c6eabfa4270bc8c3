"""`har-to-tools show`: show the details of one operation."""

import argparse
from collections.abc import Iterator

from har_to_tools.catalog.fields import Field, field_view, flatten_fields
from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import types_used_by
from har_to_tools.cli.common import (
    add_folder_argument,
    add_json_flag,
    print_report,
)
from har_to_tools.export.text import detail_sentences
from har_to_tools.export.wiki.examples import Examples

_MAX_DEPTH = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    add_json_flag(parser)
    parser.add_argument("name", metavar="OPERATION", help="the operation's name, as `list` prints it")


def run(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operation = catalog.operation(options.name)
    data = {"operation": operation, "schemas": types_used_by([operation], catalog.schemas)}
    return print_report(options, data, _operation_lines(operation, catalog))


def _operation_lines(operation: Operation, catalog: Catalog) -> Iterator[str]:
    yield f"{operation.name}: {operation.summary}"
    yield f"{operation.target}  on {operation.origin}"
    effect = "destructive write" if operation.destructive else operation.effect
    evidence = operation.evidence
    sources = [f"{evidence.observed} observed", f"{evidence.held} held"]
    if evidence.declared:
        sources.append("in a spec")
    if evidence.bundled:
        sources.append("in the app's scripts")
    yield f"{effect}; {', '.join(sources)}"
    if operation.last_seen:
        yield f"Last seen on {operation.last_seen}."
    yield from detail_sentences(operation, catalog)
    if operation.security:
        yield f"Security: {', '.join(operation.security)}"
    if operation.parameters:
        yield ""
        yield "Parameters (* means required)"
    for parameter in operation.parameters:
        view = field_view(parameter.schema, catalog.schemas)
        name = _mark_required(parameter.name, parameter.required)
        yield f"  {name}: {view.label}, in {parameter.location}  {view.notes}"
    for media_type, schema in operation.body.items():
        yield ""
        yield from _field_lines(f"Body, {media_type}", field_view(schema, catalog.schemas), indent=1)
    for response in operation.responses:
        codes = f"; error codes {', '.join(response.error_codes)}" if response.error_codes else ""
        yield ""
        if is_guessed_response(response):
            yield "Guessed response"
        else:
            yield f"Response {response.status} ({response.samples}x{codes}) {response.description}"
        for media_type, schema in response.content.items():
            yield from _field_lines(f"  {media_type}", field_view(schema, catalog.schemas), indent=2)
    yield from _command_lines(operation, catalog)


def _command_lines(operation: Operation, catalog: Catalog) -> Iterator[str]:
    example = Examples(catalog).of(operation)
    yield ""
    yield "Example request (the introduction of api.md sets the SITE_ variables)"
    yield from (f"  {note}" for note in example.notes)
    if example.request:
        yield ""
        yield example.request.text  # not indented, which would change a body that spans lines


def _field_lines(heading: str, view: Field, indent: int) -> Iterator[str]:
    yield f"{heading}: {view.label}"
    for depth, field in flatten_fields(view.children, indent):
        if depth <= _MAX_DEPTH:
            yield f"{'  ' * depth}{_mark_required(field.name, field.required)}: {field.label}  {field.notes}"


def _mark_required(name: str, is_required: bool) -> str:
    return f"{name}*" if is_required else name
