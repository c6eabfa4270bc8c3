"""Select the part of a recording that calls the app's own API."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from har_to_tools.har.bodies import decode_body, media_type
from har_to_tools.har.noise import is_asset_media, is_asset_path, is_tracker
from har_to_tools.har.own_requests import NO_TEMPLATE, TEMPLATE_FIELD, asks_for_choices
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import SAFE_METHODS, Request, host_of
from har_to_tools.http.domains import registrable_domain
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.protocols.failures import has_worked
from har_to_tools.protocols.next_action import FLIGHT
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.verdict import Grade
from har_to_tools.words.splitting import looks_like_identifier

ExchangeKind = Literal["call", "page", "asset", "tracker", "filtered", "guess"]

# Values of a HAR entry's `_resourceType`, or of the `Sec-Fetch-Dest` header.
_ASSET_TYPES = frozenset(("script", "stylesheet", "image", "font", "media", "manifest", "texttrack", "style"))
_SCRIPTED_TYPES = frozenset(("xhr", "fetch", "eventsource", "empty"))
_TELEMETRY = re.compile(r"/(?:cdn-cgi/|(?:matomo|piwik)\.php|api/\d+/envelope|[gj]/collect$|sockjs-node/|__webpack)")
# Placeholders and directives that only a script in the browser fills in.
_TEMPLATE_SYNTAX = re.compile(
    r"\{\{[^{}\"]{1,80}\}\}|<%[=-]|\s(?:(?:data-)?ng-[a-z-]+|\*ng\w+|v-(?:if|for|model)|data-bind)="
)
_SNIFFED_TEMPLATE_CHARS = 4096
_SNIFFED_BODY_CHARS = 200
_SNIFFED_ACCEPT_CHARS = 20  # only the first media type, which is the preferred one


@dataclass(frozen=True)
class Filters:
    """Which requests to convert.

    Patterns may contain `*`. A host pattern may include a port. A path pattern also covers the paths below it.
    """

    hosts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    exclude_hosts: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()

    def admit(self, request: Request) -> bool:
        """Whether the request passes all the filters."""
        return (
            (not self.methods or request.method in map(str.upper, self.methods))
            and (not self.hosts or _matches_host(request, self.hosts))
            and (not self.paths or _matches_path(request, self.paths))
            and not (self.exclude_hosts and _matches_host(request, self.exclude_hosts))
            and not (self.exclude_paths and _matches_path(request, self.exclude_paths))
        )


def _matches_host(request: Request, patterns: tuple[str, ...]) -> bool:
    host_and_port = request.origin.partition("://")[2]
    names = (request.host, host_and_port, request.origin)
    return any(fnmatchcase(name, pattern.lower().rstrip("/")) for pattern in patterns for name in names)


def _matches_path(request: Request, patterns: tuple[str, ...]) -> bool:
    prefixes = (pattern.rstrip("/") for pattern in patterns)
    return any(fnmatchcase(request.path, prefix) or fnmatchcase(request.path, f"{prefix}/*") for prefix in prefixes)


def classify_exchange(exchange: Exchange, filters: Filters) -> ExchangeKind:
    """Decide whether the exchange is an API call, or else why it is left out."""
    request = exchange.request
    if not filters.admit(request):
        return "filtered"
    # An allowed read of a made-up record is held, which says nothing against the user's rule.
    if exchange.held and exchange.entry.get("_effect") == "read":
        return "filtered"
    if TEMPLATE_FIELD in exchange.entry:
        return "call" if _is_good_guess(exchange) else "guess"
    is_ping = exchange.resource_type in ("ping", "cspviolationreport") and not _is_same_origin(request)
    if not filters.hosts and (is_ping or is_tracker(host_of(request.origin)) or _TELEMETRY.search(request.path)):
        return "tracker"
    if request.method not in SAFE_METHODS:
        return "call"
    if "access-control-request-method" in request.headers or exchange.resource_type == "preflight":
        return "asset"
    if exchange.status == 101 or request.origin.startswith("ws") or "upgrade" in request.headers:
        return "asset"
    return _classify_get(exchange)


def _is_good_guess(exchange: Exchange) -> bool:
    """Whether a request that was the crawler's own idea worked. One that failed says nothing about the API."""
    if (
        exchange.entry[TEMPLATE_FIELD] == NO_TEMPLATE
        or exchange.entry.get("_error")
        or asks_for_choices(exchange.request)
    ):
        return False
    _, body = decode_body(exchange.content_type, exchange.body)
    return has_worked(exchange.request, exchange.status, media_type(exchange.content_type), body)


def _is_same_origin(request: Request) -> bool:
    return request.headers.get("origin") == request.origin or request.headers.get("sec-fetch-site") == "same-origin"


def _classify_get(exchange: Exchange) -> ExchangeKind:
    request = exchange.request
    media = media_type(exchange.content_type)
    resource_type = exchange.resource_type or request.headers.get("sec-fetch-dest", "")
    is_scripted = resource_type in _SCRIPTED_TYPES or "x-requested-with" in request.headers
    is_under_api = "api" in request.segments
    if media == FLIGHT or "rsc" in request.headers:  # React's form of a page, which Next.js fetches ahead
        return "page"
    if resource_type in _ASSET_TYPES or (is_asset_path(request) and not (is_under_api and "json" in media)):
        return "asset"
    if is_asset_media(media):
        is_json = isinstance(exchange.body, str) and exchange.body[:1] in ("{", "[")
        return "call" if (is_scripted and is_under_api) or (is_json and "script" in media) else "asset"
    if is_scripted and (exchange.held or "html" in media) and _is_template(exchange):
        return "asset"
    if exchange.held:  # a held link to a form is a page, but a held link that deletes is a call
        writes = exchange.entry.get("_effect") == "write" or classify(request).grade is Grade.WRITES
        return "call" if is_scripted or (writes and not exchange.entry.get("_shell")) else "page"
    if "html" in media:
        return _classify_html(exchange, is_scripted=is_scripted)
    if exchange.status in (301, 308):  # the request that follows the redirect is the call
        return "page"
    if is_scripted or is_under_api or (200 <= exchange.status < 300 and "/" in media):
        return "call"
    accepts_json = "json" in request.headers.get("accept", "")[:_SNIFFED_ACCEPT_CHARS]
    return "call" if "json" in media or accepts_json else "page"


def _is_template(exchange: Exchange) -> bool:
    """Whether a script fetched HTML that is the same for everyone: an `.html` file, or one with template syntax."""
    request = exchange.request
    has_arguments = any(value and role_of(key) != "technical" for key, value in request.query)
    if has_arguments or not request.segments or looks_like_identifier(request.segments[-1].partition(".")[0]):
        return False
    head = (exchange.body or "")[:_SNIFFED_TEMPLATE_CHARS]
    text = head if isinstance(head, str) else head.decode(errors="replace")
    if text.lstrip().startswith("[") or re.match(r'\s*\{\s*["}]', text) or any(map(str.isdigit, request.segments)):
        return False
    if _TEMPLATE_SYNTAX.search(text):
        return True
    # Some frameworks end every route in `.html`. What they render has a table of data, or may not be stored.
    is_rendered = "<td" in text or any("no-store" in str(header.get("value")) for header in exchange.response_headers)
    return request.path.endswith((".html", ".htm")) and not is_rendered and classify(request).grade < Grade.WRITES


def _classify_html(exchange: Exchange, *, is_scripted: bool) -> ExchangeKind:
    """A response labelled as HTML is a call if it is really JSON, or a fragment that a script fetched."""
    head = (exchange.body or "")[:_SNIFFED_BODY_CHARS]
    text = head if isinstance(head, str) else head.decode(errors="replace")
    text = text.lstrip().lower()
    is_full_page = text.startswith(("<!doctype", "<html")) and exchange.status < 400
    return "call" if text.startswith(("{", "[")) or (is_scripted and not is_full_page) else "page"


_MIN_ENDPOINTS_OF_AN_API = 3


def find_third_parties(endpoints: Collection[Endpoint], page_origins: Collection[str]) -> set[str]:
    """Find the origins of other sites that received only a few GETs, with no credential in a header."""
    counts = Counter(endpoint.origin for endpoint in endpoints)
    if max(counts.values(), default=0) < _MIN_ENDPOINTS_OF_AN_API:
        return set()
    busiest_origin, _ = counts.most_common(1)[0]
    app_hosts = {host_of(origin) for origin in (busiest_origin, *page_origins)}
    for endpoint in endpoints:
        if referer_host := endpoint.referer.partition("://")[2].partition("/")[0]:
            app_hosts.add(host_of(f"http://{referer_host}"))
        if endpoint.method != "GET" or any(field.location == "header" for field in endpoint.credential_fields):
            app_hosts.add(host_of(endpoint.origin))
    candidates = [
        origin
        for origin, count in counts.items()
        if count < _MIN_ENDPOINTS_OF_AN_API and host_of(origin) not in app_hosts
    ]
    if not candidates:  # as with every recording of one host; the public suffix list is slow to load
        return set()
    app_sites = set(map(_site_of, app_hosts))
    return {origin for origin in candidates if _site_of(host_of(origin)) not in app_sites}


def _site_of(host: str) -> str:
    return registrable_domain(host) or host
