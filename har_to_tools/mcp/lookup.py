"""The tools of search mode, with which a model finds the operations of a large catalog."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.errors import InputError
from har_to_tools.export.fields import error_format, overview, request_format, response_format, selectable_fields
from har_to_tools.mcp.catalogs import CatalogSnapshot, ServedOperation

_MAX_TAGS_LISTED = 40
_MAX_OPERATIONS_PER_ERROR = 10
OperationName = Annotated[str, Meta(description="The operation's name, as returned by search_operations.")]
_Limit = Annotated[int, Meta(ge=1, le=100)]


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    pass


_ArgumentsT = TypeVar("_ArgumentsT", bound=Arguments)


class _SearchArguments(Arguments):
    query: Annotated[
        str, Meta(description="The task in plain words, such as `cancel order 17`. Empty lists all operations.")
    ] = ""
    site: str = ""
    tag: str = ""
    method: Annotated[str, Meta(description="An HTTP method.")] = ""
    read_only: bool = False
    limit: _Limit = 10
    offset: Annotated[int, Meta(ge=0)] = 0


class _NameArguments(Arguments):
    name: OperationName


class _ResponseArguments(_NameArguments):
    path: Annotated[
        str,
        Meta(
            description="GraphQL only: list what `fields` may choose at this path (`lines.product`, or `.` for the "
            "top) or in this type."
        ),
    ] = ""


class _ErrorSearchArguments(Arguments):
    code: Annotated[str, Meta(description="An error code, parts of a code (`AUTH TOKEN`), or an HTTP status.")] = ""
    limit: _Limit = 20


def _search_operations(snapshot: CatalogSnapshot, arguments: _SearchArguments) -> dict[str, Any]:
    matches = [
        entry
        for entry in snapshot.search(arguments.query, arguments.site)
        if entry.operation.matches_selection(tag=arguments.tag, method=arguments.method, read_only=arguments.read_only)
    ]
    if not matches:
        # Show the sites and tags that exist, to help with the next search.
        tags = Counter(entry.operation.tag for entry in snapshot.entries).most_common(_MAX_TAGS_LISTED)
        return {"total": 0, "operations": [], "sites": list(snapshot.catalogs), "tags": [tag for tag, _ in tags]}
    page = matches[arguments.offset : arguments.offset + arguments.limit]
    return {"total": len(matches), "operations": [_search_result(snapshot, entry) for entry in page]}


def _search_result(snapshot: CatalogSnapshot, entry: ServedOperation) -> dict[str, Any]:
    return snapshot.hits(entry.site).describe(entry.operation) | {"access": snapshot.access(entry)}


def _get_operation(snapshot: CatalogSnapshot, arguments: _NameArguments) -> dict[str, Any]:
    entry = snapshot.entry(arguments.name)
    operation = entry.operation
    return {
        "name": entry.id,
        **overview(operation, entry.catalog),
        "access": snapshot.access(entry),
        "arguments": request_format(operation, entry.catalog),
        **snapshot.hits(entry.site).related_calls(operation),
        "statuses": [response.status for response in operation.responses if not is_guessed_response(response)],
        "error_codes": sorted({code for response in operation.responses for code in response.error_codes}),
    }


def _format_handler(
    key: str, render: Callable[..., Any]
) -> Callable[[CatalogSnapshot, _NameArguments], dict[str, Any]]:
    """Return the handler of a `get_..._format` tool, whose result has the output of `render` under `key`."""

    def handle(snapshot: CatalogSnapshot, arguments: _NameArguments) -> dict[str, Any]:
        entry = snapshot.entry(arguments.name)
        return {"name": entry.id, key: render(entry.operation, entry.catalog)}

    return handle


def _get_response_format(snapshot: CatalogSnapshot, arguments: _ResponseArguments) -> dict[str, Any]:
    entry = snapshot.entry(arguments.name)
    if arguments.path:
        return {"name": entry.id, **selectable_fields(entry.operation, entry.catalog, arguments.path)}
    return {"name": entry.id, "responses": response_format(entry.operation, entry.catalog)}


def _search_errors(snapshot: CatalogSnapshot, arguments: _ErrorSearchArguments) -> dict[str, Any]:
    errors = _find_errors(snapshot.entries, arguments.code)
    return {"total": len(errors), "errors": errors[: arguments.limit]}


def _find_errors(entries: Iterable[ServedOperation], query: str) -> list[dict[str, Any]]:
    """Find the error codes that contain every part of the query, an exact match first.

    A number also matches the error responses that have that HTTP status.
    """
    query_parts = _split_code(query)
    query = query.strip().casefold()
    operations_by_error: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for entry in entries:
        for response in entry.operation.responses:
            if response.status >= 400 and query == str(response.status):
                codes = response.error_codes or [""]
            else:
                codes = [code for code in response.error_codes if query_parts <= _split_code(code)]
            for code in codes:
                operations_by_error[code, response.status].append(entry.id)

    errors = []
    for (code, status), names in sorted(operations_by_error.items()):
        error: dict[str, Any] = {"code": code} if code else {}
        error |= {"status": status, "operations": names[:_MAX_OPERATIONS_PER_ERROR]}
        if len(names) > _MAX_OPERATIONS_PER_ERROR:
            error["more_operations"] = len(names) - _MAX_OPERATIONS_PER_ERROR
        errors.append(error)
    return sorted(errors, key=lambda error: error.get("code", "").casefold() != query)


def _split_code(code: str) -> set[str]:
    """Split an error code into words and numbers: `AUTH-TOKEN-001` gives `auth`, `token` and `1`."""
    parts = re.findall(r"[^\W\d_]+|\d+", code.casefold())
    return {(part.lstrip("0") or "0") if part.isdigit() else part for part in parts}


@dataclass(frozen=True)
class LookupTool:
    """A tool that only reads the catalogs. It sends nothing to the site."""

    description: str
    arguments: type[Arguments]
    handle: Callable[[CatalogSnapshot, Any], dict[str, Any]]


LOOKUP_TOOLS = {
    "search_operations": LookupTool(
        "Find the operations that do a task, best first. A hit's `ids` says which reads supply its ids, and its "
        "`sequence` which writes the app sends with it. Start here.",
        _SearchArguments,
        _search_operations,
    ),
    "get_operation": LookupTool(
        "Describe an operation: what it does, its arguments, and where to get the ids it needs.",
        _NameArguments,
        _get_operation,
    ),
    "get_request_format": LookupTool(
        "List the fields of an operation's arguments.", _NameArguments, _format_handler("fields", request_format)
    ),
    "get_response_format": LookupTool(
        "List the fields of an operation's response.", _ResponseArguments, _get_response_format
    ),
    "get_error_format": LookupTool(
        "List an operation's error responses and error codes.", _NameArguments, _format_handler("errors", error_format)
    ),
    "search_errors": LookupTool(
        "Find the operations that return an error code. Part of a code is enough.",
        _ErrorSearchArguments,
        _search_errors,
    ),
}


def parse_arguments(arguments: dict[str, Any], model: type[_ArgumentsT]) -> _ArgumentsT:
    """Validate a tool's arguments. A null counts as a missing argument."""
    present = {key: value for key, value in arguments.items() if value is not None}
    try:
        return msgspec.convert(present, model, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}. Valid arguments: {', '.join(model.__struct_fields__)}.") from None


def define_tool(
    name: str, description: str, model: type[Arguments], *, reads: bool, is_open_world: bool
) -> dict[str, Any]:
    """Return the MCP definition of a tool. One that reaches a site is open to the world."""
    (schema,) = msgspec.json.schema(model)["$defs"].values()
    del schema["title"]
    hints = {"readOnlyHint": reads, "destructiveHint": not reads, "openWorldHint": is_open_world}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
