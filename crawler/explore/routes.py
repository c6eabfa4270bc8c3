"""Finds routes that no link shows: in the app's router, in menus that responses carry, and in scripts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from crawler.explore.action import PageLink
from crawler.explore.page_kinds import PageKinds, is_form_segment, is_made_up
from crawler.explore.planner import Planner
from crawler.urls import has_hash_route, route_of

_ROUTE_IN_SCRIPT = re.compile(rb"""(?:\bpath\s*:\s*["'`](/[\w/:?-]{2,80})|["'](\#/[\w/:-]{2,80}))["'`]""")
_ROUTE = re.compile(r"#?/[\w/.?=&-]{2,120}")
_MENU_ROUTE_KEY = re.compile(r"(menu|nav|page|route|link|view)?_?(url|path|href|link|route|to)", re.I)
_MENU_LABEL_KEY = re.compile("(name|title|label|text|nm)$", re.I)
# An optional parameter, as in `/:tab?`, or a parameter's own pattern, as in `:id(\d+)`.
_OPTIONAL_PART = re.compile(r"/:\w+(\([^/]*\))?\?|\([^/]*\)")
_MAX_PATTERNS = 2000
_MAX_MENU_ITEMS = 200
_MAX_MENU_DEPTH = 6


class _Segment(NamedTuple):
    text: str
    is_fixed: bool  # a word of the app, and no record's id


class RouteTable:
    """Collects route patterns such as `/users/:id`, and gives them to the planner as guesses."""

    def __init__(self, page_kinds: PageKinds, planner: Planner) -> None:
        self._page_kinds = page_kinds
        self._planner = planner
        self._in_router: dict[str, None] = {}  # an ordered set, as is the next
        self._in_scripts: dict[str, None] = {}
        self._in_menus: dict[str, str] = {}  # with each entry's label
        self._done: set[str] = set()

    def note_router(self, routes: list[str]) -> None:
        self._in_router |= dict.fromkeys(routes[:_MAX_PATTERNS])

    def note_script(self, source: bytes) -> None:
        for match in _ROUTE_IN_SCRIPT.finditer(source):
            path, hash_route = match.groups()
            if len(self._in_scripts) < _MAX_PATTERNS:
                self._in_scripts[(path or hash_route).decode()] = None

    def note_response(self, body: Any) -> None:
        for route, label in _menu_entries(body, depth=0):
            if len(self._in_menus) < _MAX_PATTERNS:
                self._in_menus[route] = label

    def offer(self, page_url: str, base_url: str, *, has_client_router: bool) -> None:
        """Queue each route that no known URL matches, once there are ids for its parameters."""
        # If the server draws the pages, a path in a script is an API call and not a route.
        has_routes = has_client_router or has_hash_route(page_url)
        in_scripts = [pattern for pattern in self._in_scripts if has_routes or pattern.startswith("#")]
        patterns = [*self._in_menus, *(self._in_router or in_scripts)]
        templates = {each: _OPTIONAL_PART.sub("", self._absolute_url(each, page_url, base_url)) for each in patterns}
        real_urls = sorted(url for url in self._planner.known_urls if not is_made_up(url))
        known_paths = _known_paths(real_urls, templates.values())
        for pattern, template in templates.items():
            if pattern in self._done or "*" in pattern or "/api/" in pattern:
                continue
            segments, _ = route_of(template)
            if any(len(path) == len(segments) == _matching_length(segments, path) for path in known_paths):
                self._done.add(pattern)
            elif url := self._fill_parameters(template, segments, known_paths):
                self._done.add(pattern)
                self._planner.offer_guess(PageLink(url, label=self._in_menus.get(pattern, "")))

    def _absolute_url(self, pattern: str, page_url: str, base_url: str) -> str:
        if pattern.startswith("#") or ("#" not in pattern and has_hash_route(page_url)):
            return f"{page_url.partition('#')[0]}#{pattern.lstrip('#')}"
        if pattern in self._in_router or not base_url or pattern.startswith(urlsplit(base_url).path):
            return urljoin(page_url, pattern)
        return urljoin(base_url, pattern.lstrip("/"))

    def _fill_parameters(self, url: str, segments: list[str], known_paths: list[list[_Segment]]) -> str | None:
        """The URL with an id for each parameter, or None if one is still missing."""
        # Ids from one real URL belong together, as a run belongs to its job.
        nearest = max(known_paths, key=lambda path: _matching_length(segments, path), default=[])
        filled = list(segments)
        for index, segment in enumerate(segments):
            if not segment.startswith(":"):
                continue
            if index < _matching_length(segments, nearest):
                ids = [nearest[index].text]
            else:
                ids = self._page_kinds.ids_for(segment[1:], filled[index - 1])
            if not ids:
                return None
            filled[index] = ids[0]
            url = url.replace(f"/{segment}", "/" + quote(ids[0], safe=""), 1)
        return url


def _known_paths(urls: list[str], templates: Iterable[str]) -> list[list[_Segment]]:
    """The path of each URL. Beside a route `/users/invited`, "invited" is not a value for `/users/:id`."""
    routes = [[":" if text.startswith(":") else text for text in route_of(template)[0]] for template in templates]
    starts = {tuple(route[: index + 1]) for route in routes for index in range(len(route))}
    paths = []
    for url in urls:
        start: tuple[str, ...] = ()
        path = []
        for text in route_of(url)[0]:
            is_in_route = (*start, text) in starts
            start = (*start, text if is_in_route else ":")
            path.append(_Segment(text, is_in_route or is_form_segment(text)))
        paths.append(path)
    return paths


def _matching_length(pattern: list[str], path: list[_Segment]) -> int:
    """How many segments at the start of the path match the pattern."""
    for index, (expected, actual) in enumerate(zip(pattern, path, strict=False)):
        if expected != actual.text and (expected[0] != ":" or actual.is_fixed):
            return index
    return min(len(pattern), len(path))


def _menu_entries(value: Any, depth: int) -> Iterator[tuple[str, str]]:
    """The route and the label of each object in a JSON value that looks like a menu entry."""
    if isinstance(value, list):
        for item in value[:_MAX_MENU_ITEMS]:
            yield from _menu_entries(item, depth)
    elif isinstance(value, dict) and depth < _MAX_MENU_DEPTH:
        labels = (text for key, text in value.items() if isinstance(text, str) and _MENU_LABEL_KEY.search(key))
        label = next(labels, "")
        for key, child in value.items():
            if not isinstance(child, str):
                yield from _menu_entries(child, depth + 1)
            elif label and not _is_command(value) and _MENU_ROUTE_KEY.fullmatch(key) and _ROUTE.fullmatch(child):
                yield child, label


def _is_command(entry: dict[str, Any]) -> bool:
    """Whether a menu entry asks for confirmation, or names a method other than GET."""
    asks_to_confirm = any(value and "confirm" in key.lower() for key, value in entry.items())
    return asks_to_confirm or str(entry.get("method") or "GET").upper() != "GET"
