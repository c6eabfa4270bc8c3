"""Where the calls in an app's scripts go. Most name only the end of their path, and get the start from a setting."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from urllib.parse import urljoin

from msgspec.structs import replace

from har_to_tools.auth.pages import SIGN_IN_PATH
from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.templates import Place, base_by_traffic
from har_to_tools.discovery.client import Visit, may_try
from har_to_tools.discovery.probe import Prober
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.domains import is_same_site
from har_to_tools.javascript.calls import Sent
from har_to_tools.javascript.reader import Reading

_PREFIX = re.compile(r"((?:/[\w.-]+){0,3}?/(?:(?:\w+-)?api(?:-\w+)?|rest|graphql|gql))(/v\d[\w.]*)?(?=/|$)", re.I)
_SETTINGS = re.compile(r"(?:/[\w.-]+)?/[\w.-]*(?:config|settings|env)[\w.-]*", re.I)
_NAMES_BASE = re.compile(r"api|backend|endpoint|graphql|base_?(url|path)", re.I)
_MAX_BASES = 6
_SAMPLES = 3


@dataclass
class Places:
    page: str
    base: Place
    graphql: Place
    candidates: list[Place] = field(default_factory=list)  # where else the API, and so its spec, may be
    exact: set[Place] = field(default_factory=set)  # known to answer without the base
    own: set[str] = field(default_factory=set)

    @property
    def origin(self) -> str:
        return split_url(self.page)[0]

    def is_own(self, origin: str) -> bool:
        return origin in self.own or is_same_site(self.origin, origin)

    def of(self, sent: Sent) -> Place | None:
        """None for a call to a third party."""
        address = sent.address
        if address.origin:
            origin = re.sub("^ws", "http", address.origin)
            return (origin, address.path) if self.is_own(origin) else None
        if not needs_base(sent):
            return self.origin, address.path if address.is_rooted else split_url(
                urljoin(self.page, "." + address.path)
            )[1]
        if (self.origin, address.path) in self.exact:
            return self.origin, address.path
        origin, prefix = self.base
        return origin, address.path if f"{address.path}/".startswith(f"{prefix}/") else prefix + address.path


def needs_base(sent: Sent) -> bool:
    return not sent.address.origin and (sent.address.follows_base or not sent.is_direct)


def prefixes_of(places: Iterable[Place]) -> list[Place]:
    """`/api/v2/users` gives `/api` and `/api/v2`. The commonest come first."""
    found: Counter[Place] = Counter()
    for origin, path in places:
        if prefix := _PREFIX.match(path):
            found.update({(origin, prefix[1]): 1, (origin, prefix[0]): 1})
    return [place for place, _ in found.most_common()]


def by_traffic(page: str, reading: Reading, seen: list[Place]) -> Places:
    origin, folder, _ = split_url(urljoin(page, "."))
    base = base_by_traffic((sent.address.path for sent in reading.sent if needs_base(sent)), seen)
    endpoints = (place for place in seen if re.search(r"graphql|gql|-api$", place[1], re.I))
    own = {origin for origin, _ in seen}
    return Places(page, base or (origin, folder.rstrip("/")), next(endpoints, (origin, "/graphql")), [], set(seen), own)


async def by_asking(visit: Visit, page: str, reading: Reading, seen: list[Place]) -> Places:
    """Traffic decides where there is any. Else a few of the reads are tried under each likely base."""
    places = by_traffic(page, reading, seen)
    places.own |= visit.trusted
    stated = [*await _from_settings(visit, places, reading), *_stated(page, reading.bases)]
    called = [(sent.address.origin or places.origin, sent.address.path) for sent in reading.sent if sent.method != "WS"]
    backends = [(origin, "") for origin, _ in (*seen, *called) if origin != places.origin]
    listed = dict.fromkeys((*prefixes_of(seen), *stated[:_MAX_BASES], *prefixes_of(called), *backends))
    places.candidates = [place for place in listed if places.is_own(place[0])]
    relative = [
        sent for sent in reading.sent if needs_base(sent) and (places.origin, sent.address.path) not in places.exact
    ]
    if relative and not base_by_traffic((sent.address.path for sent in relative), seen):
        options = [
            *places.candidates[:_MAX_BASES],
            places.base,
            *((places.origin, one) for one in ("", "/api", "/rest")),
        ]
        places.base = await _best_base(visit, places, relative, list(dict.fromkeys(options)))
    if reading.graphql and places.graphql not in seen:
        named = [place for place in (*called, *places.candidates) if re.search("graphql|gql", place[1], re.I)]
        for origin, path in list(dict.fromkeys((*named[:3], *places.candidates[:_MAX_BASES], places.graphql))):
            if places.is_own(origin) and path and await Prober(visit).is_graphql(origin + path):
                places.graphql = origin, path
                break
        else:
            places.graphql = next((place for place in named if places.is_own(place[0])), places.graphql)
    return places


async def _best_base(visit: Visit, places: Places, relative: list[Sent], options: list[Place]) -> Place:
    """Without an answer, the one that the paths already have, or else the first."""
    plain = {one.address.path: one for one in relative if "{" not in one.address.path and one.method in ("GET", "POST")}
    samples = sorted(
        (one for path, one in plain.items() if may_try(path)),
        key=lambda one: (one.method != "GET", len(one.address.path)),
    )[:_SAMPLES]
    has_prefix = 2 * sum(bool(_PREFIX.match(one.address.path)) for one in relative) > len(relative)
    fallback = places.base
    options = [(origin, "") if has_prefix and origin != places.origin else (origin, path) for origin, path in options]
    scores: dict[Place, int] = {}
    for option in dict.fromkeys([fallback, (places.origin, ""), *options] if has_prefix else options):
        places.base = option
        responses = await asyncio.gather(*(visit.try_call("".join(places.of(one) or ())) for one in samples))
        scores[option] = sum(map(presence, responses))
        if all(map(presence, responses)):
            break
    return max(scores, key=scores.__getitem__)


async def _from_settings(visit: Visit, places: Places, reading: Reading) -> list[Place]:
    """An app that learns its API's address from a file fetches that first, without the base."""
    paths = (one for one in reading.sent if one.method == "GET" and _SETTINGS.fullmatch(one.address.path))
    ranked = sorted(paths, key=lambda one: (".json" not in one.address.path, "ui" not in one.address.path))
    found: list[Place] = []
    for place in list(dict.fromkeys(filter(None, map(places.of, ranked))))[:_SAMPLES]:
        response = await visit.try_call("".join(place))
        if response and response.status == 200 and isinstance(response.value, dict):
            places.exact.add(place)
            found += _stated(places.page, _addresses(response.value, 0), is_sure=True)
    return found


def _addresses(settings: dict[str, Any], depth: int) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict) and depth < 3:
            yield from _addresses(value, depth + 1)
        elif isinstance(value, str) and _NAMES_BASE.search(key) and re.search(r"/\w|api|rest|graphql", value):
            yield value


def _stated(page: str, texts: Iterable[str], *, is_sure: bool = False) -> list[Place]:
    found = []
    for text in texts:
        try:
            origin, path, _ = split_url(text if "://" in text else urljoin(page, "/" + text.lstrip("./")))
        except ValueError:
            continue
        path = path.rstrip("/")
        is_prefix = _PREFIX.fullmatch(path) and ("/" in text or text.endswith("api"))  # `rest` alone is just a word
        if re.fullmatch(r"[\w./-]*", path) and (is_sure or not path or is_prefix):
            found.append((origin, path))
    return found


_PROBES = 2
_OF_DOCS = re.compile(r"doc|swagger|openapi|schema|^v[23]$")


def presence(response: HttpResponse | None) -> int:
    """How surely the route is there: 0 for a 404 or the app's shell, and 1 for a refusal, which any path may get."""
    if response is None or response.status == 404 or ("html" in response.media and response.status != 405):
        return 0
    return 3 if response.status < 300 or response.status in (400, 405, 422) else 1


async def mounted(visit: Visit, spec: Catalog, location: str) -> Catalog:
    """For a spec that names no base path. An API within a larger app, or behind a proxy, may not know its own."""
    origin, path, _ = split_url(location)
    reads = [
        one.path for one in spec.find(method="GET", read_only=True) if one.origin == origin and "{" not in one.path
    ]
    samples = sorted((one for one in reads if one != "/" and may_try(one) and not SIGN_IN_PATH.search(one)), key=len)[
        :_PROBES
    ]
    folders = list(takewhile(lambda name: not _OF_DOCS.search(name), path.split("/")[1:-1]))
    for prefix in dict.fromkeys(
        ("", *("/" + "/".join(folders[:depth]) for depth in range(1, len(folders) + 1)), "/api")
    ):
        for sample in samples:
            if prefix + sample != path and presence(await visit.try_call(origin + prefix + sample)):
                moved = [
                    replace(one, path=prefix + one.path) if one.origin == origin else one for one in spec.operations
                ]
                return replace(spec, operations=moved)
    return spec
