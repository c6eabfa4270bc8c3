"""Routes that no link shows: from router tables, menus in responses, and scripts."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from crawler.explore.action import Link
from crawler.explore.page_kinds import Places
from crawler.explore.planner import Planner
from crawler.urls import route_of

_IN_SCRIPT = re.compile(rb"""(?:\bpath\s*:\s*["'`](/[\w/:?-]{2,80})|["'](\#/[\w/:-]{2,80}))["'`]""")
_ROUTE = re.compile(r"#?/[\w/.?=&-]{2,120}")
_MENU_KEYS = re.compile(r"(menu|nav|page|route|link|view)?_?(url|path|href|link|route|to)", re.I)
_MAX_PATTERNS = 2000


class RouteTable:
    def __init__(self, places: Places, planner: Planner) -> None:
        self._places = places
        self._planner = planner
        self._declared: dict[str, None] = {}  # by the router itself
        self._in_scripts: dict[str, None] = {}
        self._in_menus: dict[str, str] = {}
        self._done: set[str] = set()

    def note_router(self, routes: list[str]) -> None:
        self._declared |= dict.fromkeys(routes[:_MAX_PATTERNS])

    def note_script(self, source: bytes) -> None:
        for found in _IN_SCRIPT.finditer(source):
            if len(self._in_scripts) < _MAX_PATTERNS:
                self._in_scripts[(found[1] or found[2]).decode()] = None

    def note_response(self, response: Any) -> None:
        for route, label in _menu_entries(response, 0):
            if len(self._in_menus) < _MAX_PATTERNS:
                self._in_menus[route] = label

    def offer(self, page_url: str, base: str, *, routes_itself: bool) -> None:
        """Queue each route that no known URL covers, once there are ids to fill it with."""
        uses_hash = urlsplit(page_url).fragment.startswith(("/", "!"))
        known = [route_of(url)[0] for url in self._planner.known_urls]
        # Where the server draws the pages, a path in a script is a call and no route.
        in_scripts = [one for one in self._in_scripts if routes_itself or uses_hash or one.startswith("#")]
        for pattern in [*self._in_menus, *(self._declared or in_scripts)]:
            if pattern in self._done or "*" in pattern or "/api/" in pattern:
                continue
            if pattern.startswith("#") or (uses_hash and "#" not in pattern):
                url = f"{page_url.partition('#')[0]}#{pattern.lstrip('#')}"
            else:
                is_whole = pattern in self._declared or not base or pattern.startswith(urlsplit(base).path)
                url = urljoin(page_url, pattern) if is_whole else urljoin(base, pattern.lstrip("/"))
            if (filled := self._fill(re.sub(r"/:\w+(\([^/]*\))?\?|\([^/]*\)", "", url), known)) is not None:
                self._done.add(pattern)
                if filled:
                    self._planner.offer_guess(Link(filled, label=self._in_menus.get(pattern, "")))

    def _fill(self, url: str, known: list[list[str]]) -> str | None:
        """The URL with ids; empty if a known URL covers it; None if an id is still missing."""
        parts = route_of(url)[0]

        def shared(segments: list[str]) -> int:
            pairs = zip(parts, segments, strict=False)
            return next(
                (i for i, (mine, theirs) in enumerate(pairs) if mine != theirs and mine[0] != ":"),
                min(len(parts), len(segments)),
            )

        if any(len(segments) == len(parts) == shared(segments) for segments in known):
            return ""
        # Ids from one real URL belong together, as a run does to its job.
        nearest = max(known, key=shared, default=[])
        for index, part in enumerate(parts):
            if part.startswith(":"):
                ids = [nearest[index]] if index < shared(nearest) else self._places.ids_for(part[1:], parts[index - 1])
                if not ids:
                    return None
                url = url.replace(f"/{part}", "/" + quote(ids[0], safe=""), 1)
        return url


def _menu_entries(value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for item in value[:200]:
            yield from _menu_entries(item, depth)
    elif isinstance(value, dict) and depth < 6:
        names = (text for key, text in value.items() if re.search("(name|title|label|text|nm)$", key, re.I))
        label = next((text for text in names if isinstance(text, str)), "")
        for key, child in value.items():
            if not isinstance(child, str):
                yield from _menu_entries(child, depth + 1)
            elif label and not _is_a_command(value) and _MENU_KEYS.fullmatch(key) and _ROUTE.fullmatch(child):
                yield child, label


def _is_a_command(entry: dict[str, Any]) -> bool:
    asks = any(value and "confirm" in key.lower() for key, value in entry.items())
    return asks or str(entry.get("method") or "GET").upper() != "GET"
