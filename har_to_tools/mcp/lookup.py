"""The few tools through which a model finds and calls the operations of a large catalog."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from har_to_tools.catalog.signature import arguments_of
from har_to_tools.errors import InputError
from har_to_tools.export.fields import error_format, overview, request_format, response_format
from har_to_tools.mcp.catalogs import Entry, Shelf

CALL = "call_operation"
_TAGS_LISTED = 40
_Name = Annotated[str, Meta(description="The operation's name, as search_operations gives it.")]
_Limit = Annotated[int, Meta(ge=1, le=100)]


class _Arguments(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Search(_Arguments):
    query: Annotated[str, Meta(description="Keywords, such as `list failed orders`. Empty lists everything.")] = ""
    site: str = ""
    tag: str = ""
    method: Annotated[str, Meta(description="An HTTP method.")] = ""
    read_only: bool = False
    limit: _Limit = 10
    offset: Annotated[int, Meta(ge=0)] = 0


class _Named(_Arguments):
    name: _Name


class _ErrorSearch(_Arguments):
    code: Annotated[str, Meta(description="A code, parts of one (`AUTH TOKEN`), or an HTTP status.")] = ""
    limit: _Limit = 20


class CallArguments(_Arguments):
    name: _Name
    arguments: Annotated[dict[str, Any], Meta(description="As get_operation describes them.")] = {}


def _search(shelf: Shelf, asked: _Search) -> dict[str, Any]:
    found = [
        entry
        for entry in shelf.search(asked.query)
        if asked.site in ("", entry.site)
        and entry.operation.meets(tag=asked.tag, method=asked.method, read_only=asked.read_only)
    ]
    rows = [
        {"name": entry.id, "summary": one.summary, "target": one.target, "effect": one.effect}
        | {"requires": [argument.key for argument in arguments_of(one, entry.catalog) if argument.required]}
        for entry in found[asked.offset : asked.offset + asked.limit]
        for one in (entry.operation,)
    ]
    if found:
        return {"total": len(found), "operations": rows}
    tags = Counter(entry.operation.tag for entry in shelf.entries).most_common(_TAGS_LISTED)
    return {"total": 0, "operations": [], "sites": list(shelf.catalogs), "tags": [tag for tag, _ in tags]}


def _detail(shelf: Shelf, asked: _Named) -> dict[str, Any]:
    entry = shelf.entry(asked.name)
    operation = entry.operation
    codes = sorted({code for response in operation.responses for code in response.error_codes})
    return (
        {"name": entry.id}
        | overview(operation, entry.catalog)
        | {"arguments": request_format(operation, entry.catalog)}
        | {"statuses": [response.status for response in operation.responses], "error_codes": codes}
    )


def _format(key: str, render: Callable[..., Any]) -> Callable[[Shelf, _Named], dict[str, Any]]:
    def answer(shelf: Shelf, asked: _Named) -> dict[str, Any]:
        entry = shelf.entry(asked.name)
        return {"name": entry.id, key: render(entry.operation, entry.catalog)}

    return answer


def _errors(shelf: Shelf, asked: _ErrorSearch) -> dict[str, Any]:
    found = find_errors(shelf.entries, asked.code)
    return {"total": len(found), "errors": found[: asked.limit]}


@dataclass(frozen=True)
class Lookup:
    description: str
    arguments: type[_Arguments]
    answer: Callable[[Shelf, Any], dict[str, Any]]


LOOKUPS = {
    "search_operations": Lookup("Find the API's operations by keywords, best first. Start here.", _Search, _search),
    "get_operation": Lookup("What an operation does, its arguments, and where their ids come from.", _Named, _detail),
    "get_request_format": Lookup("The fields of an operation's arguments.", _Named, _format("fields", request_format)),
    "get_response_format": Lookup("The fields of an operation's reply.", _Named, _format("responses", response_format)),
    "get_error_format": Lookup("An operation's error replies and codes.", _Named, _format("errors", error_format)),
    "search_errors": Lookup(
        "Find the operations that give an error code, or one with these parts.", _ErrorSearch, _errors
    ),
}


def parsed(given: dict[str, Any], model: type[_Arguments]) -> Any:
    try:
        return msgspec.convert({key: value for key, value in given.items() if value is not None}, model, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}. It takes: {', '.join(model.__struct_fields__)}.") from None


def lookup_tools(*, allow_writes: bool) -> list[dict[str, Any]]:
    def tool(name: str, description: str, model: type[_Arguments], *, reads: bool) -> dict[str, Any]:
        (schema,) = msgspec.json.schema(model)["$defs"].values()
        hints = {"readOnlyHint": reads, "destructiveHint": not reads, "openWorldHint": name == CALL}
        del schema["title"]
        return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}

    writes = "It can change data." if allow_writes else "Operations that write are refused."
    return [
        *(tool(name, one.description, one.arguments, reads=True) for name, one in LOOKUPS.items()),
        tool(CALL, f"Call an operation on the live site. {writes}", CallArguments, reads=not allow_writes),
    ]


_OPERATIONS_LISTED = 10


def _parts(code: str) -> set[str]:
    """`AUTH-TOKEN-001` gives auth, token, 1."""
    return {
        part.lstrip("0") or "0" if part.isdigit() else part for part in re.findall(r"[^\W\d_]+|\d+", code.casefold())
    }


def find_errors(entries: Iterable[Entry], wanted: str) -> list[dict[str, Any]]:
    """The code itself comes first, then those with all its parts. A number also finds that HTTP status."""
    parts, text = _parts(wanted), wanted.strip().casefold()
    found: dict[tuple[bool, str, int], list[str]] = {}
    for entry in entries:
        for response in entry.operation.responses:
            has_status = text == str(response.status) and response.status >= 400
            for code in response.error_codes or ([""] if has_status else ()):
                if has_status or parts <= _parts(code):
                    found.setdefault((code.casefold() != text, code, response.status), []).append(entry.id)
    return [
        ({"code": code} if code else {})
        | {"status": status, "operations": names[:_OPERATIONS_LISTED]}
        | ({"more_operations": len(names) - _OPERATIONS_LISTED} if len(names) > _OPERATIONS_LISTED else {})
        for (_, code, status), names in sorted(found.items())
    ]
