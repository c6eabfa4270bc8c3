"""Taking the arguments of reads from a recording. No guess can fill a list of positional arguments, or a query."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation
from har_to_tools.catalog.schemas import main_type, resolve_reference
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.har.bodies import Opaque, decode_body, pairs_to_dict
from har_to_tools.har.reader import ReadReport, read_exchanges
from har_to_tools.har.request import Request
from har_to_tools.har.source import open_source
from har_to_tools.infer.selection import Filters, classify_exchange
from har_to_tools.protocols.base import Call
from har_to_tools.protocols.registry import recognise, unpack
from har_to_tools.words.sensitive import MASK

RECORDING_NAME = "recording.har"  # in the output folder of a crawl
RecordedArguments = dict[str, list[dict[str, Any]]]  # for each read's name, a few sets of arguments
_MAX_SETS_PER_READ = 3
_ROUTE_SEPARATOR = re.compile(r"[/?&=]")


def read_recorded_arguments(path: Path, catalog: Catalog) -> RecordedArguments:
    """Return the arguments with which the site accepted each read. Those that were masked are left out.

    A read whose responses all reported a failure in their bodies has an empty list.
    """
    candidates: dict[tuple[str, str, str], list[Operation]] = {}
    for operation in sorted(catalog.operations, key=lambda operation: operation.path.count("{")):
        candidates.setdefault((operation.origin, operation.method, operation.binding.call), []).append(operation)
    recorded: RecordedArguments = {}
    for request, call, is_accepted in _answered_calls(path):
        for operation in candidates.get((request.origin, request.method, call.name), ()):
            path_values = _match_path(operation.path, request)
            if path_values is None:
                continue
            sets = recorded.setdefault(operation.name, []) if operation.effect == "read" else None
            if sets is not None and is_accepted and len(sets) < _MAX_SETS_PER_READ:
                arguments = _arguments(operation, catalog, request, call, path_values)
                recorded[operation.name] = sets if arguments in sets else [*sets, arguments]
            break
    return recorded


def _answered_calls(path: Path) -> Iterator[tuple[Request, Call, bool]]:
    with open_source(path) as source:
        for exchange in unpack(read_exchanges(source, ReadReport())):
            if exchange.held or not 0 < exchange.status < 400 or classify_exchange(exchange, Filters()) != "call":
                continue
            protocol, calls = recognise(exchange.request)
            is_accepted = not protocol.failure(decode_body(exchange.content_type, exchange.body)[1])
            yield from ((exchange.request, call, is_accepted) for call in calls)


def _match_path(template: str, request: Request) -> dict[str, str] | None:
    """Return the values of the path's parameters, or None if the request has another path."""
    path, _, route = template.partition("?")
    patterns = [unquote(part) for part in (*path.split("/"), *_ROUTE_SEPARATOR.split(route)) if part]
    parts: list[str] = []
    for segment in request.segments:
        is_route_mark = segment.startswith(("?", "&", "/?"))
        parts += filter(None, _ROUTE_SEPARATOR.split(segment)) if is_route_mark else [segment]
    if len(parts) != len(patterns):
        return None
    values: dict[str, str] = {}
    for pattern, part in zip(patterns, parts, strict=True):
        pieces = PATH_PARAMETER.split(pattern)
        match = re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), part)
        if match is None:
            return None
        values |= dict(zip(pieces[1::2], match.groups(), strict=True))
    return values


def _arguments(
    operation: Operation, catalog: Catalog, request: Request, call: Call, path_values: dict[str, str]
) -> dict[str, Any]:
    values_by_location: dict[str, dict[str, Any]] = {
        "path": path_values,
        "query": pairs_to_dict(request.query),
        "header": request.headers,
        "body": call.arguments if isinstance(call.arguments, dict) else {},
        "whole": {} if isinstance(call.arguments, Opaque) else {"body": call.arguments},
    }
    arguments = {}
    for argument in arguments_of(operation, catalog):
        value = values_by_location.get(argument.location, {}).get(argument.name)
        if value is None or MASK.search(json.dumps(value, default=str)):
            continue
        is_list = main_type(resolve_reference(argument.schema, catalog.schemas)) == "array"
        if is_list and isinstance(value, str):
            value = value.split(",") if argument.comma_separated else [value]
        arguments[argument.key] = value
    return arguments
