"""A page's address as its router sees it."""

from urllib.parse import parse_qsl, unquote, urlsplit

from har_to_tools.har.request import Request


def route_of(url: str) -> tuple[list[str], str]:
    """The segments and the query, with a hash route joined on."""
    parts = urlsplit(url)
    path, query = parts.path, parts.query
    if parts.fragment.startswith(("/", "!")):
        inner, _, inner_query = parts.fragment.lstrip("!").partition("?")
        path, query = f"{path}/{inner}", f"{query}&{inner_query}"
    return [unquote(segment.partition(";")[0]) for segment in path.split("/") if segment], query


def as_routed(url: str) -> Request:
    request = Request("GET", url)
    request.segments, query = route_of(url)
    request.path, request.query = "/" + "/".join(request.segments), parse_qsl(query)
    return request


def without_anchor(url: str) -> str:
    base, _, fragment = url.partition("#")
    return url if fragment.startswith(("/", "!")) else base
