"""Reads a spec's path as a template with `{name}` parameters, whichever router's notation it is written in."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from har_to_tools.catalog.model import PATH_PARAMETER, Encoding

_MAX_LENGTH = 2_000  # a longer path is taken as it is, since the patterns below can backtrack
_NAME = r"[^\W\d][\w-]*"
_GROUP = r"\((?:[^()]|\([^()]*\))*\)"
# Each has the parameter's name in `name`. In `detail` may be a sign that the value spans several segments.
_NOTATIONS = tuple(
    map(
        re.compile,
        (
            r"\{\{\s*(?P<name>[\w.-]+)\s*\}\}(?P<detail>)",  # Postman
            r"%7[Bb](?P<name>[\w.-]+)%7[Dd](?P<detail>)",
            rf"\(\?P?<(?P<name>{_NAME})>(?P<detail>(?:[^()]|{_GROUP})*)\)",  # a regular expression's group
            rf"<(?P<detail>\w+(?:{_GROUP})?:)?(?P<name>{_NAME})>",  # Flask, Django
        ),
    )
)
_BRACES = re.compile(r"\{(?P<operator>[+.;/?&]|\*{0,2})(?P<name>[^{}:=*?+]+)(?P<detail>(?:[^{}]|\{[^{}]*\})*)\}")
_SEVERAL_SEGMENTS = re.compile(r"^:?path:?$|^[+*]$|^=.*(/|\*\*)|(?<!\\)\.[*+]")
_STYLES = {".": "label", ";": "matrix"}


@dataclass
class PathTemplate:
    """A path, and what its notation says about its parameters."""

    path: str = ""
    encodings: dict[str, Encoding] = field(default_factory=dict)  # by the name of a path parameter
    query_parameters: dict[str, str] = field(default_factory=dict)  # the key in the query, by the name in the template
    query_values: dict[str, str] = field(default_factory=dict)  # the literal part of the query


def read_path(route: str, declared: Collection[str]) -> PathTemplate:
    """Read a path. `declared` has the names of its path parameters, which decide where a notation is ambiguous."""
    template = PathTemplate()
    if len(route) > _MAX_LENGTH:
        return PathTemplate(route.partition("?")[0])

    def other_notation(match: re.Match[str]) -> str:
        if _SEVERAL_SEGMENTS.search(match["detail"] or ""):
            template.encodings[match["name"]] = Encoding(allow_reserved=True)
        return f"{{{match['name']}}}"

    def braces(match: re.Match[str]) -> str:
        operator, name = match["operator"], match["name"].strip()
        if operator in ("?", "&"):  # RFC 6570's `{?page,size}`
            template.query_parameters |= {key: key for key in re.findall(r"[\w.$-]+", name + match["detail"])}
            return ""
        if operator in _STYLES:
            template.encodings[name] = Encoding(_STYLES[operator], match["detail"] == "*" or None)
        elif operator in ("+", "*", "**") or name.endswith("...") or _SEVERAL_SEGMENTS.search(match["detail"]):
            name = name.removesuffix("...")
            template.encodings[name] = Encoding(allow_reserved=True)
        return f"/{{{name}}}" if operator == "/" else f"{{{name}}}"

    route = route.replace("(.:format)", "")  # Rails adds it to every route
    if "*" in declared and route.endswith(("/*", "/{*}")):  # Fastify's name for the rest of the path
        route = route.rpartition("/")[0] + "/{*}"
        template.encodings["*"] = Encoding(allow_reserved=True)
    for notation in _NOTATIONS:
        route = notation.sub(other_notation, route)
    route = _BRACES.sub(braces, route)
    for name in sorted(declared, key=len, reverse=True):
        if f"{{{name}}}" not in route and (match := _find_declared(name, route)):
            if "..." in match[0] or match[0].startswith("*") or match[0].endswith(("*", "+", ".*)", ".+)")):
                template.encodings[name] = Encoding(allow_reserved=True)
            route = f"{route[: match.start()]}{{{name}}}{route[match.end() :]}"
    # Elsewhere in a segment, a colon starts a custom method, as in `/jobs:search`.
    route = re.sub(r"(?<=/):([^\W\d]\w*)(?=[/?]|$)", r"{\1}", route)

    template.path, _, query = route.partition("?")
    for key, value in parse_qsl(query, keep_blank_values=True):
        if parameter := PATH_PARAMETER.fullmatch(value):
            template.query_parameters[parameter[1]] = key
        elif "{" not in key + value:
            template.query_values[key] = value
    return template


def _find_declared(name: str, route: str) -> re.Match[str] | None:
    """Find a parameter as Express, Gin, Next.js or Remix write it. In other paths, these signs are literal text."""
    name = re.escape(name)
    return re.search(rf"[:*$]{name}(?!\w)(?:{_GROUP})?(?:[*+]|\?(?=/|$))?|\[\[?(?:\.\.\.)?{name}\]\]?", route)
