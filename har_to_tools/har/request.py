"""The HTTP request that the gate and the converter share."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from har_to_tools.har.bodies import Opaque, decode_body, split_query

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# In an operation's path, what comes before a route that travels in the query: `?route=/`, `&action=`.
# Within a route, a bar may take the place of a slash.
ROUTE_MARK = re.compile(r"/?[?&](?:[\w.-]+=)?/?|\|")
_DEFAULT_PORTS = {"http": "80", "https": "443", "ws": "80", "wss": "443"}


def split_url(url: str) -> tuple[str, str, str]:
    """Split a URL into its origin, raw path and raw query. The origin has no user and no default port."""
    scheme, _, rest = url.partition("#")[0].partition("://")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    return _origin(scheme, authority), f"/{path}", query


@lru_cache(maxsize=256)
def _origin(scheme: str, authority: str) -> str:
    scheme = scheme.lower()
    if scheme not in _DEFAULT_PORTS or not authority:
        raise ValueError("not an HTTP or WebSocket URL")
    host = authority.rpartition("@")[2].lower().removesuffix(f":{_DEFAULT_PORTS[scheme]}")
    return f"{scheme}://{host}"


def as_http(url: str) -> str:
    """Replace a WebSocket or gRPC scheme with HTTP. Such a call opens as an HTTP request, with the same credentials."""
    return url if url.startswith("http") else re.sub(r"^(?:ws|grpc)(s?):", r"http\1:", url)


@lru_cache(maxsize=256)
def host_of(origin: str) -> str:
    """The host of an origin, without its port and without the brackets of an IPv6 address."""
    authority = origin.partition("://")[2]
    return authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]


class Request:
    """An HTTP request with its URL and its body parsed.

    Header names are in lower case. `value` is the decoded body, and `media` is the media type that the body really has.
    """

    __slots__ = ("body", "headers", "media", "method", "origin", "path", "query", "segments", "url", "value")

    def __init__(
        self, method: str, url: str, headers: dict[str, str] | None = None, body: str | bytes | None = None
    ) -> None:
        self.method = method.upper()
        self.url = url
        self.headers = headers or {}
        self.body = body
        self.origin, self.path, query = split_url(url)
        self.segments = [*filter(None, self.path.split("/"))]
        if "%" in self.path or ";" in self.path:  # `;` starts a parameter such as `jsessionid`
            self.segments = [unquote(part.partition(";")[0]) for part in self.segments]
        self.query = split_query(query) if query else []
        self.media = ""
        self.value: Any = Opaque.MISSING
        if body:
            self.media, self.value = decode_body(self.headers.get("content-type", ""), body)

    @property
    def host(self) -> str:
        return host_of(self.origin)

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace") if isinstance(self.body, bytes) else self.body or ""
