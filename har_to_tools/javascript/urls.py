"""Turns a partly known string into a URL template, such as `/users/{user_id}`."""

import re
from dataclasses import dataclass

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import PATH_PARAMETER
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request, split_url
from har_to_tools.javascript.values import GAP, Text, Unknown
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.splitting import is_version, looks_like_identifier, singular, snake_case, wordset

_MAX_SEGMENTS = 16
_MIN_ID_LENGTH = 16
_ORIGIN = re.compile(r"(?:(https?|wss?):|\0:|\0(?=//\0))?//([^/]+)")
# Media types, and the routes of development tools.
_NOT_AN_API = re.compile(r"/(?:(?:text|application|image|audio|video)/[\w.+-]+$|__)")
_SEGMENT = re.compile(r"[\w.~$@:!()+,='\0-]+")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.-]*)\}|(?<=/):([A-Za-z_]\w*)")  # `{id}` or `:id`
_QUERY_NAME = re.compile(r"(?:^|&)([A-Za-z_$][\w.\[\]-]*)=")
_LOOKUP_SEGMENTS = wordset("name slug tag key code uuid")  # these name the parameter after them: `/slug/{slug}`
_GENERIC_NAMES = wordset("value data current props params state length target item payload string default result")


@dataclass(frozen=True)
class UrlTemplate:
    """The URL of a request, as far as a script shows it."""

    origin: str  # empty unless the code names it
    path: str
    starts_with_slash: bool  # in the code; `path` always does
    has_unknown_base: bool  # something unknown comes before the path
    query_names: tuple[str, ...]
    guessed_names: tuple[str, ...]  # the path parameters that the code gives no useful name

    @property
    def has_slash(self) -> bool:
        """Whether the code writes it with a slash, and not as a bare word."""
        return self.starts_with_slash or "/" in self.path[1:]


def parse_url_template(text: Text) -> UrlTemplate | None:
    """Return the template for a string, or None if the string does not look like the URL of an API."""
    outline, gap_names = _outline_with_names(text)
    outline, _, query = outline.partition("#")[0].partition("?")
    origin, path_start = _split_base(outline, gap_names)
    gap_names = gap_names[outline.count(GAP, 0, path_start) :]
    raw_path = outline[path_start:].removeprefix("./")
    segments = _path_segments(raw_path)
    if not _is_api_path(segments):
        return None
    path = _name_parameters(segments, gap_names)
    if _NOT_AN_API.match(path) or is_asset_path(Request("GET", f"http://-{path}")):
        return None
    return UrlTemplate(
        origin,
        f"{path}/" if raw_path.endswith("/") else path,
        starts_with_slash=raw_path.startswith("/"),
        has_unknown_base=path_start > 0 and not origin,
        query_names=tuple(dict.fromkeys(_QUERY_NAME.findall(query))),
        guessed_names=tuple(name for name in PATH_PARAMETER.findall(path) if name not in gap_names),
    )


def _outline_with_names(text: Text) -> tuple[str, list[str]]:
    """Return the string with `GAP` for each unknown part and each placeholder, and the name of each gap."""
    outline = ""
    gap_names: list[str] = []
    for part in text.parts:
        if isinstance(part, Unknown):
            outline += GAP
            gap_names.append(part.name)
        else:
            outline += _PLACEHOLDER.sub(GAP, part.replace(GAP, " "))
            gap_names += [in_braces or after_colon for in_braces, after_colon in _PLACEHOLDER.findall(part)]
    return outline, gap_names


def _split_base(outline: str, gap_names: list[str]) -> tuple[str, int]:
    """Return the origin if it is known, and the offset at which the path starts."""
    if match := _ORIGIN.match(outline):
        scheme, host = match.groups()
        origin = "" if GAP in match[0] else split_url(f"{scheme or 'https'}://{host}")[0]
        return origin, match.end()
    if outline.startswith(f"/{GAP}/") and not gap_names[0]:  # the base path that the app is served from
        return "", len(f"/{GAP}")
    return "", len(outline) - len(outline.lstrip(GAP))


def _path_segments(raw_path: str) -> list[str]:
    segments = [segment for segment in raw_path.split("/") if segment]
    # A gap directly after the last word is a query string that is built elsewhere.
    if segments and re.search(r"\w\0+$", segments[-1]) and not re.search(r"[_-]\0+$", segments[-1]):
        segments[-1] = segments[-1].rstrip(GAP)
    return segments


def _is_api_path(segments: list[str]) -> bool:
    """Whether the segments are well formed, and have a word besides prefixes such as `/api/v1`."""
    if len(segments) > _MAX_SEGMENTS or not {".", "..", "http:", "https:"}.isdisjoint(segments):
        return False
    if not all(map(_SEGMENT.fullmatch, segments)):
        return False
    return any(
        GAP not in segment and not is_api_prefix(segment) and not is_version(segment) and _TWO_LETTERS.search(segment)
        for segment in segments
    )


def _name_parameters(segments: list[str], gap_names: list[str]) -> str:
    """Return the path, with a named parameter for each run of gaps and for each hard-coded value."""
    remaining_names = iter(gap_names)
    taken: set[str] = set()
    last_literal = "item"

    def parameter_for(gaps: re.Match[str]) -> str:
        names = [next(remaining_names, "") for _ in gaps[0]]
        return "{" + claim_unique_name(_parameter_name(names[0], last_literal), taken) + "}"

    path = ""
    for segment in segments:
        if GAP in segment:
            path += "/" + re.sub(r"\0+", parameter_for, segment)
        else:
            path += "/{" + claim_unique_name("id", taken) + "}" if _is_hard_coded_value(segment) else f"/{segment}"
            last_literal = segment
    return path


def _parameter_name(name_in_code: str, previous_segment: str) -> str:
    """Use the name from the code if it says something. Otherwise name the parameter after the segment before it."""
    is_identifier = name_in_code.isascii() and name_in_code.replace("-", "_").isidentifier()
    if is_identifier and name_in_code.lower() not in _GENERIC_NAMES:
        return name_in_code
    if previous_segment in _LOOKUP_SEGMENTS:
        return previous_segment
    return f"{singular(snake_case(previous_segment))}_id".lstrip("_")


def _is_hard_coded_value(segment: str) -> bool:
    """Whether a segment is a missing value, or one that must not be published: an ID, a key or an email address."""
    is_id = len(segment) >= _MIN_ID_LENGTH and looks_like_identifier(segment)
    return is_id or segment == "undefined" or "@" in segment[1:] or JWT.search(segment) is not None
