"""An operation's request, response and error formats as compact trees of fields."""

from typing import Any, Unpack

from har_to_tools.catalog.fields import field_view
from har_to_tools.catalog.kin import KIN, is_guessed_response
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog, Operation, Response, Selection
from har_to_tools.catalog.signature import tool_names
from har_to_tools.export.text import detail_sentences
from har_to_tools.export.tools import input_schema
from har_to_tools.protocols.registry import protocol_of

# A language model reads these, so the limit is lower than that of a schema for validation.
_MAX_NODES = 400


def overview(operation: Operation, catalog: Catalog) -> dict[str, Any]:
    """Return what the operation is and does, without its fields."""
    return {
        "summary": operation.summary,
        "target": operation.target,
        "effect": operation.effect,
        "tag": operation.tag,
        "description": " ".join(detail_sentences(operation, catalog)),
    }


def request_format(operation: Operation, catalog: Catalog) -> list[Any]:
    return field_view(input_schema(operation, catalog), {}).children


def response_format(operation: Operation, catalog: Catalog) -> list[dict[str, Any]]:
    return [_response_entry(response, catalog) for response in operation.responses if response.status < 400]


def selectable_fields(operation: Operation, catalog: Catalog, path: str) -> dict[str, Any]:
    """List what a call's `fields` may choose at a dotted path of the result, or in a type. Raises `InputError`."""
    return protocol_of(operation).list_fields(operation, catalog, path)


def error_format(operation: Operation, catalog: Catalog) -> list[dict[str, Any]]:
    """Describe the error responses. GraphQL and RPC calls fail with status 200, so any with error codes counts."""
    return [
        _response_entry(response, catalog)
        for response in operation.responses
        if response.status >= 400 or response.error_codes
    ]


def _response_entry(response: Response, catalog: Catalog) -> dict[str, Any]:
    entry: dict[str, Any] = {"status": response.status}
    if is_guessed_response(response):
        entry["source"] = KIN
    if response.error_codes:
        entry["error_codes"] = response.error_codes
    if response.description:
        entry["description"] = response.description
    if response.examples:
        entry["examples"] = response.examples
    if response.headers:
        entry["headers"] = list(response.headers)
    if response.content:
        media = next((media for media in response.content if "json" in media), next(iter(response.content)))
        view = field_view(response.content[media], catalog.schemas, _MAX_NODES)
        entry |= {"media": media, "type": view.type, "fields": view.children}
    return entry


@unchanging_catalogs()
def to_fields(catalog: Catalog, **selection: Unpack[Selection]) -> list[dict[str, Any]]:
    """Describe the request, responses and errors of each selected operation."""
    names = tool_names(catalog)
    return [
        {"name": names[operation.name]}
        | overview(operation, catalog)
        | {
            "request": request_format(operation, catalog),
            "responses": response_format(operation, catalog),
            "errors": error_format(operation, catalog),
        }
        for operation in catalog.find(**selection)
    ]
