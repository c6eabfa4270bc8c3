"""Which exchanges are calls to the app's API."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from har_to_tools.har.bodies import media_type
from har_to_tools.har.noise import is_asset_media, is_asset_path, is_tracker
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.safety.classify import classify as classify_request
from har_to_tools.safety.verdict import Grade

Kind = Literal["call", "page", "asset", "tracker", "filtered"]

_ASSET_TYPES = frozenset(("script", "stylesheet", "image", "font", "media", "manifest", "texttrack", "style"))
_SCRIPTED = frozenset(("xhr", "fetch", "eventsource", "empty"))
_TELEMETRY = re.compile(r"/cdn-cgi/|/(matomo|piwik)\.php|/api/\d+/envelope|/(g|j)/collect$|/sockjs-node/|/__webpack")


@dataclass(frozen=True)
class Filters:
    """Patterns with `*`. A host pattern may name a port; a path pattern covers what lies below it."""

    hosts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    exclude_hosts: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()

    def admit(self, request: Request) -> bool:
        return (
            (not self.methods or request.method in map(str.upper, self.methods))
            and (not self.hosts or _has_host(request, self.hosts))
            and (not self.paths or _has_path(request, self.paths))
            and not (self.exclude_hosts and _has_host(request, self.exclude_hosts))
            and not (self.exclude_paths and _has_path(request, self.exclude_paths))
        )


def _has_host(request: Request, patterns: tuple[str, ...]) -> bool:
    names = (request.host, request.origin.partition("://")[2], request.origin)
    return any(fnmatchcase(name, pattern.lower().rstrip("/")) for pattern in patterns for name in names)


def _has_path(request: Request, patterns: tuple[str, ...]) -> bool:
    roots = (pattern.rstrip("/") for pattern in patterns)
    return any(fnmatchcase(request.path, root) or fnmatchcase(request.path, f"{root}/*") for root in roots)


def classify(exchange: Exchange, filters: Filters) -> Kind:
    request = exchange.request
    if not filters.admit(request):
        return "filtered"
    is_ping = exchange.resource_type in ("ping", "cspviolationreport") and not _is_same_site(request)
    if not filters.hosts and (is_ping or is_tracker(request.host) or _TELEMETRY.search(request.path)):
        return "tracker"
    if request.method not in SAFE_METHODS:
        return "call"
    if "access-control-request-method" in request.headers or exchange.resource_type == "preflight":
        return "asset"
    if exchange.status == 101 or request.origin.startswith("ws") or "upgrade" in request.headers:
        return "asset"
    return _classify_get(exchange)


def _is_same_site(request: Request) -> bool:
    return request.headers.get("origin") == request.origin or request.headers.get("sec-fetch-site") == "same-origin"


def _classify_get(exchange: Exchange) -> Kind:
    request = exchange.request
    media = media_type(exchange.content_type)
    kind = exchange.resource_type or request.headers.get("sec-fetch-dest", "")
    is_scripted = kind in _SCRIPTED or "x-requested-with" in request.headers
    under_api = "api" in request.segments
    if kind in _ASSET_TYPES or (is_asset_path(request) and not (under_api and "json" in media)):
        return "asset"
    if is_asset_media(media):
        is_json = isinstance(exchange.body, str) and exchange.body[:1] in ("{", "[")
        return "call" if (is_scripted and under_api) or (is_json and "script" in media) else "asset"
    if exchange.held:  # a held link to a form is a page; a held link that deletes is a call
        acts = exchange.entry.get("_effect") == "write" or classify_request(request).grade is Grade.WRITES
        return "call" if is_scripted or (acts and not exchange.entry.get("_shell")) else "page"
    if "html" in media:
        body = exchange.body or ""
        start = (body[:200] if isinstance(body, str) else body[:200].decode(errors="replace")).lstrip().lower()
        is_whole_page = start.startswith(("<!doctype", "<html")) and exchange.status < 400
        return "call" if start[:1] in ("{", "[") or (is_scripted and not is_whole_page) else "page"
    if exchange.status in (301, 308):  # the call is the one that follows
        return "page"
    if is_scripted or under_api or (200 <= exchange.status < 300 and "/" in media):
        return "call"
    return "call" if "json" in media or "json" in request.headers.get("accept", "")[:20] else "page"
