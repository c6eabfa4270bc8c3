"""What the reference says, in any format. It has no counts of samples, so it changes only with the API."""

from dataclasses import dataclass
from http import HTTPStatus

from har_to_tools.catalog.aliases import spelled, unused
from har_to_tools.catalog.fields import Field, flattened, named_field_view
from har_to_tools.catalog.model import Catalog, Operation, Response, Schema
from har_to_tools.catalog.schemas import definitions_used
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.export.text import argument_notes, details

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_PLACES = {"whole": "body"}


@dataclass(frozen=True)
class Row:
    depth: int
    field: Field
    location: str = ""


@dataclass(frozen=True)
class ResponseSection:
    title: str
    media: str
    shape: Field | None
    rows: list[Row]
    error_codes: list[str]


@dataclass(frozen=True)
class Section:
    operation: Operation
    anchor: str
    notes: str
    arguments: list[Row]
    responses: list[ResponseSection]


@dataclass(frozen=True)
class Outline:
    catalog: Catalog
    origin: str
    tags: dict[str, list[Section]]
    types: dict[str, list[Row]]
    type_anchors: dict[str, str]


def outline(catalog: Catalog) -> Outline:
    """A named type is spelled out once and linked to, so the page grows no faster than the catalog."""
    taken = {"types", "contents", "search"}
    tags: dict[str, list[Section]] = {}
    for one in sorted(catalog.operations, key=lambda operation: operation.tag):
        responses = [reply for response in one.responses for reply in _responses(response)]
        notes = " ".join(details(one, catalog, with_links=False))
        anchor = unused(spelled(one.name).lower(), taken)
        tags.setdefault(one.tag, []).append(Section(one, anchor, notes, _arguments(one, catalog), responses))
    used = definitions_used(
        {"anyOf": [schema for one in catalog.operations for schema in one.schemas]}, catalog.schemas
    )
    types = {name: _rows(schema) or [Row(0, named_field_view(schema, "(value)"))] for name, schema in used.items()}
    anchors = {name: unused(f"type-{spelled(name).lower()}", taken) for name in types}
    return Outline(catalog, catalog.main_origin, tags, types, anchors)


def _rows(schema: Schema) -> list[Row]:
    return [Row(depth, field) for depth, field in flattened(named_field_view(schema).children)]


def _arguments(operation: Operation, catalog: Catalog) -> list[Row]:
    rows = []
    for argument in arguments_of(operation, catalog):
        field = named_field_view(argument.schema, argument.name)
        field.required = argument.required
        field.description = " ".join((*argument_notes(operation, argument), field.description)).strip()
        rows.append(Row(0, field, _PLACES.get(argument.location, argument.location)))
        rows += [Row(depth, child) for depth, child in flattened(field.children, 1)]
    return rows


def _responses(response: Response) -> list[ResponseSection]:
    title = f"{response.status} {_PHRASES.get(response.status, '')}".rstrip()
    return [
        ResponseSection(title, media, named_field_view(schema), _rows(schema), response.error_codes)
        for media, schema in response.content.items()
    ] or [ResponseSection(title, "", None, [], response.error_codes)]
