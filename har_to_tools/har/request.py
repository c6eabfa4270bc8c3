"""One HTTP request, as the gate and the converter both see it."""

from typing import Any
from urllib.parse import unquote, unquote_plus

from har_to_tools.har.bodies import Opaque, decode_body

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_SCHEMES = {"http": "80", "https": "443", "ws": "80", "wss": "443"}


def split_url(url: str) -> tuple[str, str, str]:
    """The origin without user or default port, the raw path, and the raw query."""
    scheme, _, rest = url.partition("#")[0].partition("://")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    scheme = scheme.lower()
    if scheme not in _SCHEMES or not authority:
        raise ValueError("not an HTTP or WebSocket URL")
    host = authority.rpartition("@")[2].lower().removesuffix(f":{_SCHEMES[scheme]}")
    return f"{scheme}://{host}", f"/{path}", query


def host_of(origin: str) -> str:
    authority = origin.partition("://")[2]
    return authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]


class Request:
    """Header names are lower case. `value` is the decoded body, and `media` the type it really has."""

    __slots__ = ("body", "headers", "media", "method", "origin", "path", "query", "segments", "url", "value")

    def __init__(
        self, method: str, url: str, headers: dict[str, str] | None = None, body: str | bytes | None = None
    ) -> None:
        self.method = method.upper()
        self.url = url
        self.headers = headers or {}
        self.body = body
        self.origin, self.path, query = split_url(url)
        self.segments = [part for part in self.path.split("/") if part]
        if "%" in self.path or ";" in self.path:  # after `;` comes `jsessionid` and its like
            self.segments = [unquote(part.partition(";")[0]) for part in self.segments]
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        self.query = [(unquote_plus(name), unquote_plus(value)) for name, _, value in pairs] if query else []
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
