"""Finds the base URL of an API when its scripts or its spec do not state it.

Most calls in a script name only the end of their path, and get the start from a setting at run time. A spec may
leave its base path out too. Recorded traffic decides where there is any. Otherwise a few of the API's own reads
are tried under each likely base URL.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urljoin

from msgspec import structs

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.templates import OriginAndPath, base_url_from_traffic
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.probe import SpecProber
from har_to_tools.har.request import Request, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.domains import is_same_site
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.reader import ScriptAnalysis
from har_to_tools.protocols.routes import find_route
from har_to_tools.safety.classify import is_safe_to_guess
from har_to_tools.words.sign_in import is_login_path

# The start of a path such as `/app/api/v2/users`. The first group leaves out the version.
_API_PREFIX = re.compile(r"((?:/[\w.-]+){0,3}?/(?:(?:\w+-)?api(?:-\w+)?|rest|graphql|gql))(/v\d[\w.]*)?(?=/|$)", re.I)
_USUAL_BASE_PATHS = ("", "/api", "/rest")
_GRAPHQL_PATH = re.compile(r"graphql|gql", re.I)
_RECORDED_GRAPHQL_PATH = re.compile(r"graphql|gql|-api$", re.I)
_SETTINGS_PATH = re.compile(r"(?:/[\w.-]+)?/[\w.-]*(?:config|settings|env)[\w.-]*", re.I)
_BASE_URL_SETTING = re.compile(r"api|backend|endpoint|graphql|base_?(url|path)", re.I)
_DOCS_SEGMENT = re.compile(r"doc|swagger|openapi|schema|^v[23]$")
_MAX_CANDIDATES = 6
_MAX_GRAPHQL_PATHS = 3
_MAX_SETTINGS_FILES = 3
_MAX_SETTINGS_DEPTH = 3
_SCRIPT_SAMPLES = 3
_SPEC_SAMPLES = 2


@dataclass
class ApiLocation:
    """Where the API of the page at `page_url` is served. Each location is an origin and a path."""

    page_url: str
    base: OriginAndPath
    graphql_endpoint: OriginAndPath
    candidates: list[OriginAndPath] = field(
        default_factory=list
    )  # other base URLs that the API, and so its spec, may have
    known_urls: set[OriginAndPath] = field(default_factory=set)  # these exist as they are, without the base URL
    own_origins: set[str] = field(default_factory=set)  # besides those on the same site as the page
    is_base_unknown: bool = False  # neither a crawl's calls nor any probe found the scripts' relative URLs

    @property
    def origin(self) -> str:
        return split_url(self.page_url)[0]

    def is_own_origin(self, origin: str) -> bool:
        return origin in self.own_origins or is_same_site(self.origin, origin)

    def resolve(self, request: ScriptRequest) -> OriginAndPath | None:
        """Return the origin and the full path of a request, or None if it goes to a third party or is not found."""
        path = request.url.path
        if request.url.origin:
            origin = re.sub("^ws", "http", request.url.origin)
            return (origin, path) if self.is_own_origin(origin) else None
        if not _needs_base_url(request):
            if not request.url.starts_with_slash:
                path = split_url(urljoin(self.page_url, f".{path}"))[1]
            return self.origin, path
        if (self.origin, path) in self.known_urls:
            return self.origin, path
        if self.is_base_unknown:
            return None
        origin, base_path = self.base
        has_base_path = f"{path}/".startswith(f"{base_path}/")
        return origin, path if has_base_path else base_path + path


def recorded_location(request: Request) -> OriginAndPath:
    """Return where a call went. A route in its query counts as the rest of its path, as it does in a catalog."""
    route = "&".join(f"{key}={value}" if value else key for key, value in find_route(request))
    return request.origin, f"{request.path}?{route}" if "/" in route else request.path


def locate_api_from_traffic(page_url: str, analysis: ScriptAnalysis, recorded: list[OriginAndPath]) -> ApiLocation:
    """Locate the API of an app's scripts without sending anything. By default it is under the page's base path."""
    origin, page_base_path, _ = split_url(urljoin(page_url, "."))
    base = base_url_from_traffic(
        (request.url.path for request in analysis.requests if _needs_base_url(request)), recorded
    )
    graphql_endpoints = ((origin, path) for origin, path in recorded if _RECORDED_GRAPHQL_PATH.search(path))
    return ApiLocation(
        page_url,
        base=base or (origin, page_base_path.rstrip("/")),
        graphql_endpoint=next(graphql_endpoints, (origin, "/graphql")),
        known_urls=set(recorded),
        own_origins={origin for origin, _ in recorded},
    )


async def locate_api(
    client: DiscoveryClient, page_url: str, analysis: ScriptAnalysis, recorded: list[OriginAndPath]
) -> ApiLocation:
    """Locate the API of an app's scripts. The site is probed for whatever the recorded traffic does not show."""
    location = locate_api_from_traffic(page_url, analysis, recorded)
    location.own_origins |= client.trusted_origins
    configured = await _read_settings_files(client, location, analysis)
    configured += _parse_base_urls(page_url, analysis.base_url_hints, require_api_prefix=True)
    called = [
        (request.url.origin or location.origin, request.url.path)
        for request in analysis.requests
        if request.method != "WS"
    ]
    other_origins = [(origin, "") for origin, _ in (*recorded, *called) if origin != location.origin]
    candidates = [*_api_prefixes(recorded), *configured[:_MAX_CANDIDATES], *_api_prefixes(called), *other_origins]
    location.candidates = [
        (origin, path) for origin, path in dict.fromkeys(candidates) if location.is_own_origin(origin)
    ]

    relative_requests = [
        request
        for request in analysis.requests
        if _needs_base_url(request) and (location.origin, request.url.path) not in location.known_urls
    ]
    # An app may fetch a few settings files without its base URL. More such calls show that it has none.
    relative_urls = {(location.origin, request.url.path) for request in analysis.requests if _needs_base_url(request)}
    has_no_base = len(relative_urls.intersection(recorded)) > _MAX_SETTINGS_FILES
    paths = (request.url.path for request in relative_requests)
    if relative_requests and not (has_no_base or base_url_from_traffic(paths, recorded)):
        location.base, exists = await _probe_base_url(client, location, relative_requests)
        location.is_base_unknown = bool(recorded) and not exists
    if analysis.graphql_calls and location.graphql_endpoint not in recorded:
        location.graphql_endpoint = await _probe_graphql_endpoint(client, location, called)
    return location


async def add_missing_base_path(client: DiscoveryClient, spec: Catalog, spec_url: str) -> Catalog:
    """Move the operations of a spec that names no base path to the base path where its reads exist.

    An API inside a larger app, or behind a proxy, may not know its own base path.
    """
    origin, spec_path, _ = split_url(spec_url)
    samples = _sample_spec_paths(spec, origin)
    for base_path in _base_paths_near(spec_path):
        for sample in samples:
            path = base_path + sample
            if path != spec_path and _existence_score(await client.try_call(origin + path)):
                return _prepend_base_path(spec, origin, base_path)
    return spec


# Candidates


def _needs_base_url(request: ScriptRequest) -> bool:
    return not request.url.origin and (request.url.has_unknown_base or not request.is_complete_url)


def _api_prefixes(urls: Iterable[OriginAndPath]) -> list[OriginAndPath]:
    """Return the API prefixes of URLs, the most common first. `/api/v2/users` gives `/api` and `/api/v2`."""
    counts: Counter[OriginAndPath] = Counter()
    for origin, path in urls:
        if match := _API_PREFIX.match(path):
            prefix, version = match.groups()
            counts[origin, prefix] += 1
            if version:
                counts[origin, prefix + version] += 1
    return [prefix for prefix, _ in counts.most_common()]


async def _read_settings_files(
    client: DiscoveryClient, location: ApiLocation, analysis: ScriptAnalysis
) -> list[OriginAndPath]:
    """Fetch the settings files that the scripts load, and return the base URLs in them.

    An app fetches such a file before it has a base URL, so each file that exists is added to `location.known_urls`.
    """
    requests = [
        request
        for request in analysis.requests
        if request.method == "GET" and _SETTINGS_PATH.fullmatch(request.url.path)
    ]
    requests.sort(key=lambda request: (".json" not in request.url.path, "ui" not in request.url.path))
    urls = list(dict.fromkeys(filter(None, map(location.resolve, requests))))
    base_urls = []
    for origin, path in urls[:_MAX_SETTINGS_FILES]:
        response = await client.try_call(origin + path)
        if response and response.status == 200 and isinstance(response.value, dict):
            location.known_urls.add((origin, path))
            settings = _base_url_settings(response.value)
            base_urls += _parse_base_urls(location.page_url, settings, require_api_prefix=False)
    return base_urls


def _base_url_settings(settings: dict[str, Any], depth: int = 0) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict) and depth < _MAX_SETTINGS_DEPTH:
            yield from _base_url_settings(value, depth + 1)
        elif isinstance(value, str) and _BASE_URL_SETTING.search(key) and re.search(r"/\w|api|rest|graphql", value):
            yield value


def _parse_base_urls(page_url: str, texts: Iterable[str], *, require_api_prefix: bool) -> list[OriginAndPath]:
    """Return those of the texts that are base URLs. With `require_api_prefix`, any path must look like an API's."""
    base_urls = []
    for text in texts:
        try:
            origin, path, _ = split_url(text if "://" in text else urljoin(page_url, "/" + text.lstrip("./")))
        except ValueError:
            continue
        path = path.rstrip("/")
        is_api_prefix = _API_PREFIX.fullmatch(path) and ("/" in text or text.endswith("api"))  # `rest` is just a word
        if re.fullmatch(r"[\w./-]*", path) and (not require_api_prefix or not path or is_api_prefix):
            base_urls.append((origin, path))
    return base_urls


def _base_paths_near(spec_path: str) -> list[str]:
    """Return the base paths to try for a spec. `/app/docs/spec.json` gives no base path, `/app` and `/api`."""
    base_paths = [""]
    for segment in spec_path.split("/")[1:-1]:
        if _DOCS_SEGMENT.search(segment):
            break
        base_paths.append(f"{base_paths[-1]}/{segment}")
    return list(dict.fromkeys([*base_paths, "/api"]))


# Probing


async def _probe_base_url(
    client: DiscoveryClient, location: ApiLocation, requests: list[ScriptRequest]
) -> tuple[OriginAndPath, bool]:
    """Return the base URL under which a few of the requests most clearly exist, and whether they may exist there.

    In a tie, the first one tried wins.
    """
    samples = _sample_requests(requests)
    scores: dict[OriginAndPath, int] = {}
    for base in _base_urls_to_try(location, requests):
        urls = filter(None, map(replace(location, base=base).resolve, samples))
        responses = await asyncio.gather(*(client.try_call(origin + path) for origin, path in urls))
        sample_scores = [_existence_score(response) for response in responses]
        scores[base] = sum(sample_scores)
        if all(sample_scores):
            break
    best = max(scores, key=lambda base: scores[base])
    return best, scores[best] > 0 or not samples


def _base_urls_to_try(location: ApiLocation, requests: list[ScriptRequest]) -> list[OriginAndPath]:
    usual = [(location.origin, path) for path in _USUAL_BASE_PATHS]
    bases = [*location.candidates[:_MAX_CANDIDATES], location.base, *usual]
    with_prefix = sum(1 for request in requests if _API_PREFIX.match(request.url.path))
    if with_prefix > len(requests) / 2:
        # Most paths already start with a prefix such as `/api`, so they probably need no other.
        bases = [(origin, path if origin == location.origin else "") for origin, path in bases]
        bases = [location.base, (location.origin, ""), *bases]
    return list(dict.fromkeys(bases))


async def _probe_graphql_endpoint(
    client: DiscoveryClient, location: ApiLocation, called: list[OriginAndPath]
) -> OriginAndPath:
    """Return the first likely URL that responds as a GraphQL endpoint, or else one whose path says that it is."""
    named = [(origin, path) for origin, path in (*called, *location.candidates) if _GRAPHQL_PATH.search(path)]
    likely = [*named[:_MAX_GRAPHQL_PATHS], *location.candidates[:_MAX_CANDIDATES], location.graphql_endpoint]
    prober = SpecProber(client)
    for origin, path in dict.fromkeys(likely):
        if location.is_own_origin(origin) and path and await prober.is_graphql(origin + path):
            return origin, path
    for origin, path in named:
        if location.is_own_origin(origin):
            return origin, path
    return location.graphql_endpoint


def _sample_requests(requests: list[ScriptRequest]) -> list[ScriptRequest]:
    """Choose a few requests whose paths are safe to try by GET. Those that are GETs and are short come first."""
    by_path = {
        request.url.path: request
        for request in requests
        if "{" not in request.url.path and request.method in ("GET", "POST")
    }
    samples = [request for path, request in by_path.items() if is_safe_to_guess(path)]
    samples.sort(key=lambda request: (request.method != "GET", len(request.url.path)))
    return samples[:_SCRIPT_SAMPLES]


def _sample_spec_paths(spec: Catalog, origin: str) -> list[str]:
    """Choose the shortest paths of a spec's reads that are safe to try."""
    paths = [operation.path for operation in spec.find(method="GET", read_only=True) if operation.origin == origin]
    samples = [
        path for path in paths if "{" not in path and path != "/" and is_safe_to_guess(path) and not is_login_path(path)
    ]
    return sorted(samples, key=len)[:_SPEC_SAMPLES]


def _existence_score(response: HttpResponse | None) -> int:
    """Rate from 0 to 3 how clearly a response shows that its endpoint exists."""
    if response is None or response.status == 404:
        return 0
    if "html" in response.media and response.status != 405:  # the page that an app serves for every path
        return 0
    if response.status < 300 or response.status in (400, 405, 422):
        return 3
    return 1  # a refusal, which any path may get


def _prepend_base_path(spec: Catalog, origin: str, base_path: str) -> Catalog:
    operations = [
        structs.replace(operation, path=base_path + operation.path) if operation.origin == origin else operation
        for operation in spec.operations
    ]
    return structs.replace(spec, operations=operations)
