"""Builds operations and catalogs from specs and scripts, named by the same rules as recorded operations."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from har_to_tools.catalog.aliases import claim_unique_name, to_identifier
from har_to_tools.catalog.model import (
    FORMAT_VERSION,
    PATH_PARAMETER,
    Binding,
    Catalog,
    Evidence,
    Operation,
    Parameter,
    Response,
    Schema,
)
from har_to_tools.har.request import split_url
from har_to_tools.http.domains import is_same_site
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.operations.names import RouteNaming, name_route
from har_to_tools.infer.paths.routes import PathParameter, Route
from har_to_tools.infer.paths.segments import PARAMETER, split_segment
from har_to_tools.privacy.masking import mask_prose
from har_to_tools.protocols.base import Call
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.operations import is_destructive, mark_posted_gets_unknown
from har_to_tools.safety.verdict import Effect
from har_to_tools.specs.documents import SpecFiles
from har_to_tools.words.splitting import snake_case

# The longest text, in characters, that is taken from a spec.
MAX_DESCRIPTION = 1_000
MAX_SHORT_DESCRIPTION = 300
MAX_SUMMARY = 160
MAX_TITLE = 120
MAX_CALL_NAME = 100
MAX_LABEL = 60

# The schema of a path parameter that a script gives no name. Catalogs store it, and merging recognises it.
GUESSED_PARAMETER_SCHEMA = {"type": "string", "description": "Its name is a guess."}
_SAFE_IN_PATH = "/%$@:!()+,='*;~"


class BaseUrl(NamedTuple):
    """Where the operations of a spec are served."""

    origin: str  # empty if it is unknown
    path: str  # without a slash at the end


def clean_text(text: Any, limit: int = MAX_DESCRIPTION) -> str:
    """Put a spec's text on one line, mask the tokens that authors paste into it, and shorten it to `limit`."""
    if not isinstance(text, str):
        return ""
    line = " ".join(text[: 4 * limit].split())  # with room for the whitespace and tokens that are removed
    if line:
        line = mask_prose(line.encode(errors="replace").decode())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def encode_path(template: str) -> str:
    """Percent-encode a path template, apart from its parameters. The result starts with a slash."""
    parts = PATH_PARAMETER.split("/" + template.removeprefix("/"))  # literal text and parameter names, in turn
    return "".join(
        f"{{{part}}}" if index % 2 else quote(part, _SAFE_IN_PATH, errors="replace") for index, part in enumerate(parts)
    )


def object_schema(properties: dict[str, Schema], required: list[str]) -> Schema:
    schema: Schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema


def derive_names(operation: Operation) -> RouteNaming:
    """Derive candidate names, a summary and a tag from an operation's route.

    Inference has these rules for recorded traffic, so the operation is passed to it as a route without samples.
    """
    segments = (unquote(PATH_PARAMETER.sub("{}", segment)) for segment in operation.path.split("/") if segment)
    template = tuple(PARAMETER if "{}" in part else part for segment in segments for part in split_segment(segment))
    parameters = tuple(PathParameter(name, (), ()) for name in PATH_PARAMETER.findall(operation.path))
    call = Call(operation.binding.call, None)
    endpoint = Endpoint(operation.method, operation.origin, template, protocol_of(operation), call, "")
    return name_route(Route(template, parameters, [endpoint], False), reads=operation.effect == "read")


def build_operation(
    method: str,
    origin: str,
    path: str,
    effect: Effect,
    evidence: Evidence,
    binding: Binding,
    *,
    name: str = "",
    summary: str = "",
    tag: str = "",
    description: str = "",
    parameters: Iterable[Parameter] = (),
    body: dict[str, Schema] | None = None,
    responses: Iterable[Response] = (),
    security: Iterable[str] = (),
) -> Operation:
    """Build an operation. A missing name, summary or tag is derived from the route."""
    words = snake_case(name)
    action_hints = (*PATH_PARAMETER.sub("", path).split("/")[-2:], binding.call, name)
    operation = Operation(
        to_identifier(words) if words else "",
        method,
        origin,
        path,
        summary,
        tag,
        effect,
        evidence,
        destructive=effect != "read" and is_destructive(method, action_hints),
        binding=binding,
        parameters=_complete_parameters(path, parameters),
        body=body or {},
        responses=list(responses),
        security=list(security),
        description=description,
    )
    if not (operation.name and summary and tag):
        derived = derive_names(operation)
        operation.name = operation.name or next(derived.names())
        operation.summary = summary or derived.summary
        operation.tag = tag or derived.tag
    return operation


def _complete_parameters(path: str, declared: Iterable[Parameter]) -> list[Parameter]:
    """Return exactly the path parameters that the path has, and then the others. Of duplicates, the last is kept."""
    in_path = {
        name: Parameter(name, "path", {"type": "string"}, required=True) for name in PATH_PARAMETER.findall(path)
    }
    others = {}
    for parameter in declared:
        if parameter.location != "path":
            others[parameter.location, parameter.name] = parameter
        elif parameter.name in in_path:
            in_path[parameter.name] = parameter
    return [*in_path.values(), *others.values()]


def index_by_key(operations: Iterable[Operation]) -> dict[tuple[str, ...], Operation]:
    """Return the operations by their `key`. If two have the same key, the first is kept."""
    by_key: dict[tuple[str, ...], Operation] = {}
    for operation in operations:
        by_key.setdefault(operation.key, operation)
    return by_key


def assign_unique_names(operations: Iterable[Operation], taken: set[str]) -> None:
    """Give the operations unique names, in order, and add those to `taken`.

    An operation keeps its name if that is free. Otherwise it gets another name from its route, or else a number.
    """
    for operation in operations:
        name = operation.name
        if name in taken:
            *alternatives, _ = derive_names(operation).names()
            name = next((alternative for alternative in alternatives if alternative not in taken), name)
        operation.name = claim_unique_name(name, taken)


def build_catalog(title: str, operations: Iterable[Operation], **catalog_fields: Any) -> Catalog:
    """Build a catalog in which the operations are distinct, sorted and uniquely named."""
    distinct = list(index_by_key(operations).values())
    mark_posted_gets_unknown(distinct)
    shortest_first = sorted(distinct, key=lambda operation: (operation.path.count("/"), operation.key))
    assign_unique_names(shortest_first, set())
    return Catalog(FORMAT_VERSION, title, sorted(distinct, key=lambda operation: operation.key), **catalog_fields)


def choose_base_url(files: SpecFiles, server_urls: Iterable[str]) -> BaseUrl:
    """Choose where calls go, given the servers that a spec lists. Also sets `files.has_base_path`.

    Calls carry credentials, so a remote spec cannot direct them to a third party.
    """
    spec_origin = files.root.origin
    if files.base_url:
        server_urls = [files.base_url]
    elif spec_origin:
        server_urls = [urljoin(files.root.url, url) for url in server_urls]
    servers = [_parse_base_url(url) for url in server_urls] or [BaseUrl(spec_origin, "")]
    if any(server.path for server in servers):
        files.has_base_path = True
    if files.base_url or not spec_origin:
        return next((server for server in servers if server.origin), servers[0])

    on_same_site = [server for server in servers if server.origin and is_same_site(spec_origin, server.origin)]
    for server in on_same_site:
        if _without_scheme(server.origin) == _without_scheme(spec_origin):
            return server
    if on_same_site:
        return on_same_site[0]
    files.add_note(
        f"The spec names the server {servers[0].origin}, but calls go to {spec_origin}. To change that, use --base-url."
    )
    return BaseUrl(spec_origin, servers[0].path)


def _parse_base_url(url: str) -> BaseUrl:
    try:
        origin = split_url(re.sub(r"^grpc", "http", url))[0]
    except ValueError:
        origin = ""
    return BaseUrl(origin, encode_path(urlsplit(url).path).rstrip("/"))


def _without_scheme(origin: str) -> str:
    return origin.partition(":")[2]
