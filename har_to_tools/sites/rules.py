"""Allow and deny rules: `[METHOD] [ORIGIN]/path[?key=value] [CALL]`."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import quote, unquote

from har_to_tools.har.request import Request, split_url
from har_to_tools.language.words import looks_like_identifier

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
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        return cls(
            text,
            (method or "*").upper(),
            split_url(origin)[0].replace("ws", "http", origin.startswith("ws")) if origin else "",
            re.compile(pattern, re.I | re.S),
            tuple((key, value or "*") for key, _, value in pairs),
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


def rule_for(request: Request, call: str) -> str:
    """The narrowest rule that covers this operation, whatever its ids."""
    parts = (
        "*" if looks_like_identifier(part) or "/" in part else quote(part, safe="~:@!$") for part in request.segments
    )
    return f"{request.method} /{'/'.join(parts)} {call}".rstrip()
