"""An operation's request, response and error formats as compact trees of fields."""

from typing import Any, Unpack

from har_to_tools.catalog.fields import field_view
from har_to_tools.catalog.model import Catalog, Operation, Response, Selection
from har_to_tools.catalog.signature import tool_names
from har_to_tools.export.text import details
from har_to_tools.export.tools import input_schema

# A model reads these, so they stop sooner than a schema that a program validates by.
_MAX_NODES = 400


def overview(operation: Operation, catalog: Catalog) -> dict[str, Any]:
    return {
        "summary": operation.summary,
        "target": operation.target,
        "effect": operation.effect,
        "tag": operation.tag,
        "description": " ".join(details(operation, catalog)),
    }


def request_format(operation: Operation, catalog: Catalog) -> list[Any]:
    return field_view(input_schema(operation, catalog), {}).children


def response_format(operation: Operation, catalog: Catalog) -> list[dict[str, Any]]:
    return [_response(response, catalog) for response in operation.responses if response.status < 400]


def error_format(operation: Operation, catalog: Catalog) -> list[dict[str, Any]]:
    """GraphQL and RPC calls fail with status 200, so such a response is listed if it had error codes."""
    return [_response(one, catalog) for one in operation.responses if one.status >= 400 or one.error_codes]


def _response(response: Response, catalog: Catalog) -> dict[str, Any]:
    written: dict[str, Any] = {"status": response.status}
    if response.error_codes:
        written["error_codes"] = response.error_codes
    written |= {key: value for key in ("description", "examples") if (value := getattr(response, key))}
    if response.content:
        media = next((media for media in response.content if "json" in media), next(iter(response.content)))
        view = field_view(response.content[media], catalog.schemas, _MAX_NODES)
        written |= {"media": media, "type": view.type, "fields": view.children}
    return written


def to_fields(catalog: Catalog, **selection: Unpack[Selection]) -> list[dict[str, Any]]:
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
