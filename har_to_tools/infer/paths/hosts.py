"""Find the origins that serve the same app, such as its tenants' subdomains, and choose one to stand for them all."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from har_to_tools.catalog.model import Catalog
from har_to_tools.har.request import host_of
from har_to_tools.http.domains import registrable_domain
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.paths.segments import is_name_segment
from har_to_tools.infer.paths.templating import are_similar
from har_to_tools.infer.paths.tree import PathNode
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_common_word
from har_to_tools.words.splitting import split_words, without_handler_suffix, wordset
from har_to_tools.words.verbs import READ_VERBS, WRITE_VERBS

_MAX_ORIGINS = 200  # comparing them takes quadratic time
_MIN_SHARED_ROUTES = 3  # for hosts whose names do not suggest that they are one app
# Services of every kind have routes that are made of these words.
_GENERIC_WORDS = (READ_VERBS | WRITE_VERBS) | wordset(
    """health healthz healthcheck check livez readyz live ready liveness readiness actuator heartbeat ping status
    version info metric stat config configuration setting meta metadata data log event well known openid openapi swagger
    doc schema manifest graphql gql oauth auth login token refresh session csrf userinfo me whoami current profile
    collect track upload download batch admin system index"""
)
_TEST_ENVIRONMENTS = wordset("dev development test qa uat stg stage staging sandbox demo beta local")
_ENVIRONMENTS = _TEST_ENVIRONMENTS | wordset("www prod production eu us")
_LOCAL_HOST = re.compile(r"[^.]+|[\d.]+|.*:.*|.*\.local(?:host)?")  # a bare name, or an IP address

_RouteKey = tuple[str, tuple[str, ...], str]  # method, segments and call


@dataclass(eq=False)
class _Host:
    """What was recorded on one origin."""

    origin: str
    routes: dict[_RouteKey, Endpoint] = field(default_factory=dict)
    own_routes: set[_RouteKey] = field(default_factory=set)  # those that are not generic
    callers: set[str] = field(default_factory=set)  # the origins of the pages that called it
    takes_credentials: bool = False

    @property
    def label(self) -> str:
        """The first label of its name."""
        return host_of(self.origin).partition(".")[0]

    @property
    def pattern(self) -> str:
        """The origin with `*` for its first label. Empty unless that label is a subdomain."""
        name = host_of(self.origin)
        return self.origin.replace(f"//{self.label}.", "//*.") if registrable_domain(name) not in (None, name) else ""

    @property
    def is_local(self) -> bool:
        return _LOCAL_HOST.fullmatch(host_of(self.origin)) is not None

    @property
    def may_name_tenant(self) -> bool:
        words = (word for word in split_words(self.label) if word.isalpha())
        return bool(self.pattern) and not all(is_common_word(word) or word in _ENVIRONMENTS for word in words)


def find_main_origins(endpoints: list[Endpoint], page_origins: list[str], previous: Catalog | None) -> dict[str, str]:
    """Map each origin that shares its app with another one to the origin that the catalog gives that app."""
    if not 1 < len({endpoint.origin for endpoint in endpoints}) <= _MAX_ORIGINS:
        return {}
    groups: list[list[_Host]] = []
    for host in sorted(_list_hosts(endpoints), key=lambda host: (-len(host.routes), host.origin)):
        group = next((group for group in groups if any(_is_same_app(member, host) for member in group)), None)
        if group:
            group.append(host)
        else:
            groups.append([host])

    is_crawl = any(endpoint.crawl_notes.sent_by_page for endpoint in endpoints)
    main_origins: dict[str, str] = {}
    for group in groups:
        if len(group) > 1:
            # A crawl starts at the site that the user named.
            visited = page_origins[:1] if is_crawl else {*page_origins}.union(*(host.callers for host in group))
            main_origin = _choose_origin(group, visited, previous.main_origin if previous else "")
            main_origins |= {host.origin: main_origin for host in group}
    return main_origins


def _list_hosts(endpoints: list[Endpoint]) -> list[_Host]:
    hosts: dict[str, _Host] = {}
    for endpoint in endpoints:
        host = hosts.setdefault(endpoint.origin, _Host(endpoint.origin))
        key = endpoint.method, endpoint.segments, endpoint.call.name
        host.routes[key] = endpoint
        if not _is_generic(endpoint):
            host.own_routes.add(key)
        if endpoint.referer:
            host.callers.add("/".join(endpoint.referer.split("/")[:3]))
        host.takes_credentials |= bool(endpoint.credential_fields)
    return list(hosts.values())


def _is_generic(endpoint: Endpoint) -> bool:
    """Whether unrelated services may well have this route: `/health`, `/api/v1/me`, `/oauth/token`."""
    names = [without_handler_suffix(segment) for segment in endpoint.segments if is_name_segment(segment)]
    words = {word for name in (*names, endpoint.call.name) if not is_api_prefix(name) for word in singular_words(name)}
    return all(word in _GENERIC_WORDS or word.isdigit() for word in words)


def _is_same_app(first: _Host, second: _Host) -> bool:
    """Whether the hosts share enough routes, with responses that agree."""
    shared = first.own_routes & second.own_routes
    if not shared or 2 * len(shared) < min(len(first.own_routes), len(second.own_routes)):
        return False
    if len(shared) < _MIN_SHARED_ROUTES and not _look_like_copies(first, second):
        return False
    conflicts = sum(_have_different_responses(first.routes[key], second.routes[key]) for key in shared)
    return _MIN_SHARED_ROUTES * conflicts < len(shared)


def _site_words(host: _Host) -> set[str]:
    """The words of its registered name, without the suffix: `shop`, `dev` for `admin.shop-dev.example`."""
    site = registrable_domain(host_of(host.origin)) or ""
    return set(split_words(site.partition(".")[0]))


def _look_like_copies(first: _Host, second: _Host) -> bool:
    """Whether the names suggest one app. A page that calls both, or a second port, suggests two services."""
    if not first.callers.isdisjoint(second.callers) and not (first.may_name_tenant and second.may_name_tenant):
        return False
    if _port_of(first) != _port_of(second) and first.is_local == second.is_local:
        return False
    if first.is_local or second.is_local:
        return True
    first_site, second_site = _site_words(first), _site_words(second)
    if first_site - _ENVIRONMENTS != second_site - _ENVIRONMENTS:
        return False
    first_nouns, second_nouns = (
        {word for word in split_words(host.label) if is_common_word(word) and word not in _ENVIRONMENTS}
        for host in (first, second)
    )
    return not (first_nouns and second_nouns and first_nouns.isdisjoint(second_nouns))  # `orders.` and `billing.`


def _port_of(host: _Host) -> str:
    port = host.origin.rpartition(":")[2]
    return port if port.isdigit() else ""


def _have_different_responses(first: Endpoint, second: Endpoint) -> bool:
    """Whether each response has fields that the other lacks. An empty list only lacks some."""
    first_keys, second_keys = (PathNode(endpoints=[endpoint]).response_keys() for endpoint in (first, second))
    return not (first_keys <= second_keys or second_keys <= first_keys or are_similar(first_keys, second_keys))


def _choose_origin(group: list[_Host], visited: Collection[str], previous_origin: str) -> str:
    """Choose the origin that calls go to. If the app sent credentials, it is one that received them."""
    hosts = [host for host in group if host.takes_credentials] or group
    if any(host.origin == previous_origin for host in hosts):
        return previous_origin
    own = [host for host in hosts if host.origin in visited]
    if len(own) == 1:
        return own[0].origin
    best = min(hosts, key=_preference)
    is_one_of_many = sum(host.may_name_tenant and host.pattern == best.pattern for host in group) > 1
    if not best.may_name_tenant or not is_one_of_many:
        return best.origin
    # No tenant is the site's own, so the caller must name one. No host under `.invalid` can exist.
    scheme = best.origin.partition(":")[0]
    return f"{scheme}://tenant.{host_of(best.origin).partition('.')[2]}.invalid"


def _preference(host: _Host) -> tuple[bool, ...]:
    """A sort key. The best host is the app's public one."""
    is_for_tests = not _TEST_ENVIRONMENTS.isdisjoint(split_words(host_of(host.origin).rpartition(".")[0]))
    return host.is_local, host.may_name_tenant, is_for_tests, not host.origin.startswith("https")
