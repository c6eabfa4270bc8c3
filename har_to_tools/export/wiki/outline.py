"""The content of the API reference, for every format. It has no sample counts, so it changes only with the API."""

from dataclasses import dataclass
from http import HTTPStatus

from har_to_tools.catalog.aliases import claim_unique_name, to_identifier
from har_to_tools.catalog.fields import Field, flatten_fields, named_field_view
from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.catalog.model import Catalog, Operation, Response, Schema
from har_to_tools.catalog.schemas import types_used_by
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.text import argument_notes, detail_sentences
from har_to_tools.har.exact_json import write_json

_MAX_CONSTANTS = 12
_MAX_CONSTANT_LENGTH = 100
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True)
class FieldRow:
    """A row in a table of fields."""

    depth: int
    field: Field
    location: str = ""


@dataclass(frozen=True)
class ResponseSection:
    """A response with one status and media type."""

    title: str
    media: str
    body: Field | None
    rows: list[FieldRow]
    error_codes: list[str]
    headers: list[FieldRow]


@dataclass(frozen=True)
class Section:
    """What the reference says about one operation."""

    operation: Operation
    anchor: str
    notes: str
    arguments: list[FieldRow]
    constants: list[str]
    responses: list[ResponseSection]


@dataclass(frozen=True)
class Outline:
    """The variables that the templates use."""

    catalog: Catalog
    origin: str
    tags: dict[str, list[Section]]
    types: dict[str, list[FieldRow]]
    type_anchors: dict[str, str]


def build_outline(catalog: Catalog) -> Outline:
    """Build the reference. Each named type is described once and then linked to, which keeps the page small."""
    taken = {"types", "contents", "search"}  # anchors that the templates may use
    tags: dict[str, list[Section]] = {}
    for operation in sorted(catalog.operations, key=lambda operation: operation.tag):
        responses = [section for response in operation.responses for section in _response_sections(response)]
        notes = " ".join(detail_sentences(operation, catalog, with_links=False))
        anchor = claim_unique_name(to_identifier(operation.name).lower(), taken)
        section = Section(
            operation, anchor, notes, _argument_rows(operation, catalog), _constants(operation), responses
        )
        tags.setdefault(operation.tag, []).append(section)
    used = types_used_by(catalog.operations, catalog.schemas)
    types = {name: _rows(schema) or [FieldRow(0, named_field_view(schema, "(value)"))] for name, schema in used.items()}
    anchors = {name: claim_unique_name(f"type-{to_identifier(name).lower()}", taken) for name in types}
    return Outline(catalog, catalog.main_origin, tags, types, anchors)


def _rows(schema: Schema) -> list[FieldRow]:
    return [FieldRow(depth, field) for depth, field in flatten_fields(named_field_view(schema).children)]


def _argument_rows(operation: Operation, catalog: Catalog) -> list[FieldRow]:
    rows = []
    for argument in arguments_of(operation, catalog):
        field = named_field_view(argument.schema, argument.name)
        field.required = argument.required or argument.is_expected
        field.description = " ".join((*argument_notes(operation, argument), field.description)).strip()
        rows.append(FieldRow(0, field, "body" if argument.location == "whole" else argument.location))
        rows += [FieldRow(depth, child) for depth, child in flatten_fields(field.children, 1)]
    return rows


def _constants(operation: Operation) -> list[str]:
    """Return the published constants as `name=value`, the first few of a long list."""
    shown = [
        f"{constant.name}={write_json(constant.value)}" for constant in operation.constants if not constant.private_key
    ]
    shown = [text if len(text) <= _MAX_CONSTANT_LENGTH else f"{text[:_MAX_CONSTANT_LENGTH]}…" for text in shown]
    return shown if len(shown) <= _MAX_CONSTANTS else [*shown[:_MAX_CONSTANTS], "…"]


def _response_sections(response: Response) -> list[ResponseSection]:
    title = f"{response.status} {_PHRASES.get(response.status, '')}".rstrip()
    title = "Guessed response" if is_guessed_response(response) else title
    headers = [FieldRow(0, named_field_view(schema, name), "header") for name, schema in response.headers.items()]
    for row in headers:
        row.field.required = False
    if not response.content:
        return [ResponseSection(title, "", None, [], response.error_codes, headers)]
    return [
        ResponseSection(title, media, named_field_view(schema), _rows(schema), response.error_codes, headers)
        for media, schema in response.content.items()
    ]
