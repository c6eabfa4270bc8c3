"""Helpers for page URLs, which may hold a client-side route after the `#`."""

from urllib.parse import parse_qsl, unquote, urlsplit

from har_to_tools.har.request import Request

_HASH_ROUTE_PREFIXES = ("/", "!")


def is_http_url(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def has_hash_route(url: str) -> bool:
    """Whether the fragment is a route, as in `#/users` or `#!users`, and not an anchor."""
    return urlsplit(url).fragment.startswith(_HASH_ROUTE_PREFIXES)


def base_path_of(start_url: str) -> tuple[str, ...]:
    """The path segments that the app is served under: those before the last slash of its start URL."""
    segments = tuple(Request("GET", start_url).segments)
    return segments if start_url.endswith("/") else segments[:-1]


def route_of(url: str) -> tuple[list[str], str]:
    """The path segments and the query string of a URL, with those of its hash route appended."""
    parts = urlsplit(url)
    path, query = parts.path, parts.query
    if parts.fragment.startswith(_HASH_ROUTE_PREFIXES):
        hash_path, _, hash_query = parts.fragment.lstrip("!").partition("?")
        path, query = f"{path}/{hash_path}", f"{query}&{hash_query}"
    return [unquote(segment.partition(";")[0]) for segment in path.split("/") if segment], query


def as_routed(url: str) -> Request:
    """The GET that the URL would be if its hash route were part of the path. It is classified, never sent."""
    request = Request("GET", url)
    request.segments, query = route_of(url)
    request.path, request.query = "/" + "/".join(request.segments), parse_qsl(query)
    return request


def without_anchor(url: str) -> str:
    """The URL without its fragment, unless the fragment is a route."""
    base, _, fragment = url.partition("#")
    return url if fragment.startswith(_HASH_ROUTE_PREFIXES) else base
