"""Allow and deny rules, which are written as `[METHOD] [ORIGIN]/path[?key=value] [CALL]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import quote, unquote

from har_to_tools.har.request import Request, split_url
from har_to_tools.lazy import lazy_pattern
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.urls import route_parameters, with_segments
from har_to_tools.safety.verdict import Cause
from har_to_tools.safety.write_evidence import is_command_key
from har_to_tools.words.splitting import looks_like_identifier

_RULE = lazy_pattern(
    r"(?:([A-Za-z]+|\*)\s+)?"  # method
    r"((?:https?|wss?)://[^/\s]+)?"  # origin
    r"(/[^\s?]*|\*\*[^\s?]*)"  # path
    r"(?:\?(\S*))?"  # query
    r"(?:\s+(\S+))?"  # call
)
_PATH_WILDCARDS = {"**": ".*", "*": "[^/]*"}
_METHODS = ("*", "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "WS")


@dataclass(frozen=True)
class Rule:
    """A pattern for requests. A part that is left out matches anything."""

    text: str
    method: str
    origin: str
    path: re.Pattern[str]
    query: tuple[tuple[str, str], ...]
    call: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a rule. Raises `ValueError` if the text is not one."""
        match = _RULE.fullmatch(text.strip())
        if match:
            method, origin, path, query, call = match.groups("")
            method = method.upper() or "*"
            if method in _METHODS:
                return cls(text, method, _parse_origin(origin), _compile_path(path), _parse_query(query), call)
        raise ValueError(f"'{text}' is not a rule; write it like \"POST /api/reports/*/totals\"")

    def matches(self, request: Request, call: str = "", *, method: str = "") -> bool:
        """Whether the rule covers the request. `call` is an RPC call's name; `method` replaces the request's method."""
        # A slash inside a segment stays escaped, so that `*` matches the whole segment.
        path = "".join("/" + segment.replace("/", "%2F") for segment in request.segments)
        return (
            self.method in ("*", method or request.method)
            and (not self.origin or fnmatchcase(request.origin, self.origin))
            and self.path.fullmatch(path) is not None
            and all(_has_parameter(request, name, pattern) for name, pattern in self.query)
            and (not self.call or fnmatchcase(call, self.call))
        )

    def denies(self, request: Request, call: str = "", *, method: str = "") -> bool:
        """Whether the rule covers the request in any form that a server might give it.

        A server may unescape a slash, or handle a HEAD as a GET.
        """
        segments = [part for segment in request.segments for part in segment.split("/") if part]
        variants = (request, with_segments(request, segments))
        methods = [method or request.method]
        if request.method == "HEAD":
            methods.append("GET")
        return any(self.matches(variant, call, method=name) for variant in variants for name in methods)

    @property
    def is_narrow(self) -> bool:
        """Whether the rule names an operation, and not everything below a path."""
        return "**" not in self.text


def _parse_origin(text: str) -> str:
    """Normalise an origin. A WebSocket's is treated as the HTTP origin that it connects to."""
    if not text:
        return ""
    origin = split_url(text)[0]
    return origin.replace("ws", "http", 1) if text.startswith("ws") else origin


def _compile_path(path: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*|\*)", path.rstrip("/"))
    pattern = "".join(_PATH_WILDCARDS.get(part) or re.escape(unquote(part)) for part in parts)
    # `**` also matches zero segments, in the middle of a path and at its end.
    pattern = pattern.replace("/.*/", "(?:/.*)?/")
    if pattern.endswith("/.*"):
        pattern = pattern.removesuffix("/.*") + "(?:/.*)?"
    return re.compile(pattern, re.I | re.S)


def _parse_query(query: str) -> tuple[tuple[str, str], ...]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return tuple((name, unquote(value) or "*") for name, _, value in pairs)


def _has_parameter(request: Request, name: str, pattern: str) -> bool:
    return any(key == name and fnmatchcase(value, pattern) for key, value in request.query)


def suggest_rule(request: Request, call: str, *, method: str = "", is_exact: bool = False) -> str:
    """Write the narrowest rule that covers this operation for any ids. It is empty if it would be only wildcards.

    With `is_exact`, the rule also requires the request's parameters, and is never empty.
    """
    segments = [
        "*" if looks_like_identifier(segment) or "/" in segment else _escape(segment) for segment in request.segments
    ]
    conditions = _query_conditions(request, call, is_exact)
    if set(segments) == {"*"} and not (call or conditions or is_exact):
        return ""
    if not method:
        method = request.method if request.method in _METHODS else "*"
    target = "/" + "/".join(segments)
    if conditions:
        target += "?" + "&".join(f"{key}={value}" for key, value in conditions.items())
    return f"{method} {target} {call}".rstrip()


def _query_conditions(request: Request, call: str, is_exact: bool) -> dict[str, str]:
    """Return the query parameters that the request's rule must require, each with its value or `*`."""
    routes = route_parameters(request)
    conditions = {}
    for key, value in request.query:
        if (key, value) in routes or (is_command_key(key) and re.fullmatch(r"[\w.-]+", value) and value != call):
            conditions[key] = _escape(value, safe="/")  # the value selects the operation
        elif is_exact and re.fullmatch(r"[\w.\[\]-]+", key) and role_of(key) in ("id", "value", "filter"):
            conditions[key] = "*"
    return conditions


def _escape(text: str, safe: str = "") -> str:
    return quote(text, safe=f"~:@!${safe}")


def may_follow_redirect(redirect: Request, deny: Iterable[Rule] = ()) -> bool:
    """Whether a redirect is safe to follow: it only reads, and no rule denies it."""
    return not any(rule.denies(redirect) for rule in deny) and classify(redirect).permits(Cause.NAVIGATION)
