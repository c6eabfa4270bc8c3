"""Allow and deny rules: `[METHOD] [ORIGIN]/path[?key=value] [CALL]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import quote, unquote

from har_to_tools.har.request import Request, split_url
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.signs import is_command
from har_to_tools.safety.urls import route_pairs, with_segments
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.splitting import looks_like_identifier

_RULE = re.compile(r"(?:([A-Za-z]+|\*)\s+)?((?:https?|wss?)://[^/\s]+)?(/[^\s?]*|\*\*[^\s?]*)(?:\?(\S*))?(?:\s+(\S+))?")
_METHODS = ("*", "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "WS")


@dataclass(frozen=True)
class Rule:
    text: str
    method: str
    origin: str
    path: re.Pattern[str]
    query: tuple[tuple[str, str], ...]
    call: str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _RULE.fullmatch(text.strip())
        if not found or (found[1] or "*").upper() not in _METHODS:
            raise ValueError(f"'{text}' is not a rule; write it like \"POST /api/reports/*/totals\"")
        method, origin, path, query, call = found.groups("")
        wildcards = {"**": ".*", "*": "[^/]*"}
        parts = re.split(r"(\*\*|\*)", path.rstrip("/"))
        pattern = "".join(wildcards.get(part) or re.escape(unquote(part)) for part in parts)
        pattern = pattern.replace("/.*/", "(?:/.*)?/")  # `**` also stands for no segment at all
        pattern = f"{pattern[:-3]}(?:/.*)?" if pattern.endswith("/.*") else pattern
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        return cls(
            text,
            (method or "*").upper(),
            split_url(origin)[0].replace("ws", "http", origin.startswith("ws")) if origin else "",
            re.compile(pattern, re.I | re.S),
            tuple((key, unquote(value) or "*") for key, _, value in pairs),
            call,
        )

    def matches(self, request: Request, call: str = "", *, method: str = "") -> bool:
        # A slash within a segment stays escaped, so that `*` covers the segment whole.
        path = "".join("/" + segment.replace("/", "%2F") for segment in request.segments)
        return (
            self.method in ("*", method or request.method)
            and (not self.origin or fnmatchcase(request.origin, self.origin))
            and self.path.fullmatch(path) is not None
            and all(any(k == key and fnmatchcase(v, value) for k, v in request.query) for key, value in self.query)
            and (not self.call or fnmatchcase(call, self.call))
        )

    def denies(self, request: Request, call: str = "", *, method: str = "") -> bool:
        """As `matches`, however the server reads the request: it may unescape a slash, or run a HEAD as a GET."""
        unescaped = with_segments(
            request, [part for segment in request.segments for part in segment.split("/") if part]
        )
        methods = (method or request.method, *(("GET",) if request.method == "HEAD" else ()))
        return any(self.matches(one, call, method=each) for one in (request, unescaped) for each in methods)

    @property
    def is_narrow(self) -> bool:
        """It names an operation, not a whole folder of them."""
        return "**" not in self.text


def rule_for(request: Request, call: str, *, method: str = "", is_exact: bool = False) -> str:
    """The narrowest rule that covers this operation, whatever its ids. Empty if only wildcards would be left.

    `is_exact`: only requests with the same parameters match, and the rule is never empty.
    """
    parts = ["*" if looks_like_identifier(part) or "/" in part else _escaped(part) for part in request.segments]
    routes = route_pairs(request)
    conditions = {}
    for key, value in request.query:
        if (key, value) in routes or (is_command(key) and re.fullmatch(r"[\w.-]+", value) and value != call):
            conditions[key] = _escaped(value, "/")
        elif is_exact and re.fullmatch(r"[\w.\[\]-]+", key) and role_of(key) in ("id", "value", "filter"):
            conditions[key] = "*"
    if set(parts) == {"*"} and not (call or conditions or is_exact):
        return ""
    query = "&".join(f"{key}={value}" for key, value in conditions.items())
    method = method or (request.method if request.method in _METHODS else "*")
    return f"{method} /{'/'.join(parts)}{'?' if query else ''}{query} {call}".rstrip()


def _escaped(text: str, safe: str = "") -> str:
    return quote(text, safe=f"~:@!${safe}")


def may_follow(redirect: Request, deny: Iterable[Rule] = ()) -> bool:
    """Whether a redirect only reads, and no rule denies it."""
    return not any(rule.denies(redirect) for rule in deny) and classify(redirect).permits(Cause.NAVIGATION)
