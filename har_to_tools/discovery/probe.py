"""Probes for specs at the paths where frameworks serve them, and follows the links that it finds there."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from yarl import URL

from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.spec_urls import extract_embedded_spec, find_spec_urls
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.domains import registrable_domain
from har_to_tools.specs.documents import SpecDocument
from har_to_tools.specs.reader import detect_format
from har_to_tools.stopping import cancel_and_wait

# In each list, the most likely path comes first. docs/discovery.md names the frameworks.
LIKELY_PATHS = """/openapi.json /v3/api-docs /api/openapi.json /api/swagger /swagger.json /swagger/v1/swagger.json
    /v2/api-docs /api/schema/ /api-docs /.well-known/api-catalog /api-json /docs /api/docs /openapi.yaml""".split()
LESS_LIKELY_PATHS = """/v3/api-docs/swagger-config /swagger-resources /swagger-ui/index.html /swagger/index.html
    /graphql /api/swagger.json /api/v1/openapi.json /api/v3/api-docs /docs-json /redoc /q/openapi /openapi/v1.json
    /apispec_1.json /swagger.yaml /swagger-ui.html /swagger/v1 /api/graphql /asyncapi.json /asyncapi.yaml""".split()
PATHS_UNDER_API_BASE = """/openapi.json /v3/api-docs /swagger.json /v2/api-docs /docs /swagger/v1/swagger.json /schema/
    /api-docs /openapi.yaml /v3/api-docs/swagger-config /swagger-resources /swagger-ui/index.html""".split()
# From the end of a spec's URL to the end of the URL of an index that lists related specs.
_INDEX_SUFFIXES = {
    "/v3/api-docs": "/v3/api-docs/swagger-config",
    "/v2/api-docs": "/swagger-resources",
    "/v1/swagger.json": "/index.html",
}
_MAX_LINK_DEPTH = 3
_MAX_LINKS_FOLLOWED = 400
_CONCURRENT_PROBES = 3
_SLOW_PROBE_SECONDS = 0.1  # after this time, the next probe starts even if none has finished
_GRACE_SECONDS = 1.0  # once a spec is found, the probes of more likely URLs get this long to finish


@dataclass
class FoundSpecs:
    """The specs that a probe led to."""

    documents: list[SpecDocument] = field(default_factory=list)
    missing_urls: list[str] = field(default_factory=list)  # an index lists them, but they gave no spec


class SpecProber:
    """Probes URLs for specs. A response is recognised by its content, so an app that serves every path is no match."""

    def __init__(self, client: DiscoveryClient) -> None:
        self._client = client
        self._links_followed = 0
        self._urls_in_flight: set[str] = set()

    async def find_first(self, urls: Iterable[str]) -> FoundSpecs:
        """Probe URLs in order until one leads to specs.

        Only a few probes run at a time, so that the links that one finds do not queue behind all the others.
        A slow probe does not hold up the rest.
        """
        queue = list(dict.fromkeys(urls))
        tasks: list[asyncio.Task[FoundSpecs]] = []
        try:
            while _first_success(tasks) is None and (queue or not all(task.done() for task in tasks)):
                if queue:
                    tasks.append(asyncio.create_task(self.probe_url(queue.pop(0))))
                running = [task for task in tasks if not task.done()]
                if len(running) >= _CONCURRENT_PROBES or not queue:
                    await asyncio.wait(running, timeout=_SLOW_PROBE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if success := _first_success(tasks):
                await asyncio.wait(tasks[: tasks.index(success) + 1], timeout=_GRACE_SECONDS)
        finally:
            await cancel_and_wait(*tasks)
        success = _first_success(tasks)
        return await self._add_related_specs(success.result()) if success else FoundSpecs()

    async def probe_url(self, url: str, page_url: str = "", referrers: tuple[str, ...] = ()) -> FoundSpecs:
        """Return the specs that a URL leads to. `referrers` has the URLs that were followed to get there."""
        if re.search(r"graphql/?$", url, re.I):
            return await self.probe_graphql(url)
        self._urls_in_flight.add(url)
        try:
            response = await self._client.probe(url)
        finally:
            self._urls_in_flight.discard(url)
        if response is None or response.status != 200:
            return FoundSpecs()
        return await self.search_response(response, page_url, (*referrers, url))

    async def search_response(
        self, response: HttpResponse, page_url: str = "", referrers: tuple[str, ...] = ()
    ) -> FoundSpecs:
        """Return the spec that a response is or contains, or else the specs that it links to."""
        is_script = "script" in response.media
        content = extract_embedded_spec(response) if is_script or "html" in response.media else response.body
        document = SpecDocument(response.request.url, content or b"")
        if await asyncio.to_thread(detect_format, document):
            return FoundSpecs([document])
        if not (is_script and page_url):  # only a script's URLs are relative to the page that loaded it
            page_url = response.request.url
        links = [
            url
            for url in find_spec_urls(response, page_url)
            if url not in referrers and self._client.is_own_origin(split_url(url)[0])
        ]
        if len(links) == 1 and links[0] in self._urls_in_flight:  # some servers take seconds to generate their spec
            return FoundSpecs()
        self._links_followed += len(links)
        if len(referrers) > _MAX_LINK_DEPTH or self._links_followed > _MAX_LINKS_FOLLOWED:
            return FoundSpecs()
        results = await asyncio.gather(*(self.probe_url(url, page_url, referrers) for url in links))
        specs = _combine(results)
        if isinstance(response.value, dict | list):  # an index, whose links should all be specs
            specs.missing_urls += [url for url, result in zip(links, results, strict=True) if not result.documents]
        return specs

    async def is_graphql(self, url: str) -> bool:
        """Whether a URL is a GraphQL endpoint. It asks by GET, so nothing is posted to an endpoint of another kind."""
        response = await self._client.probe(f"{url}?query={quote('{__typename}')}")
        if response is None or response.status == 404:
            return False
        body = response.value
        if isinstance(body, dict) and ("errors" in body or "__typename" in str(body.get("data"))):
            return True
        # A 405 shows an endpoint that takes only POST, unless the server refuses every GET that way.
        refusals = sum(result.status == 405 for result in self._client.probe_results.values())
        return response.status == 405 and refusals == 1 and "graphql" in url.lower()

    async def probe_graphql(self, url: str) -> FoundSpecs:
        """Introspect a URL if it turns out to be a GraphQL endpoint."""
        return await self.introspect(url) if await self.is_graphql(url) else FoundSpecs()

    async def introspect(self, url: str) -> FoundSpecs:
        """Post the introspection query to a URL that is known to be a GraphQL endpoint."""
        from graphql import get_introspection_query  # imported late: it is slow to load

        response = await self._client.probe(url, body={"query": get_introspection_query()})
        if response is None:
            return FoundSpecs()
        document = SpecDocument(url, response.body)
        return FoundSpecs([document] if detect_format(document) else [])

    async def _add_related_specs(self, specs: FoundSpecs) -> FoundSpecs:
        """A single spec may be only one group of the API, so also read its framework's index of groups."""
        if len(specs.documents) > 1:
            return specs
        url = specs.documents[0].url
        for spec_suffix, index_suffix in _INDEX_SUFFIXES.items():
            if url.endswith(spec_suffix):
                related = await self.probe_url(url.removesuffix(spec_suffix) + index_suffix, referrers=(url,))
                return _combine([specs, related])
        return specs


def _first_success(tasks: list[asyncio.Task[FoundSpecs]]) -> asyncio.Task[FoundSpecs] | None:
    """Return the first task that has found a spec. If any task has failed, raise its error."""
    successes = [task for task in tasks if task.done() and not task.cancelled() and task.result().documents]
    return successes[0] if successes else None


def _combine(results: list[FoundSpecs]) -> FoundSpecs:
    """Combine results. A spec that is served at several URLs is kept once."""
    by_content = {document.content: document for result in results for document in result.documents}
    return FoundSpecs(list(by_content.values()), [url for result in results for url in result.missing_urls])


def sibling_origins(origin: str) -> list[str]:
    """Guess other origins for an app's API. They are under the site's registrable domain, so an IP address has none."""
    url = URL(origin)
    host = url.raw_host or ""
    domain = registrable_domain(host)
    if not domain:
        return []
    label, _, parent = host.partition(".")
    siblings = [f"api.{domain}", f"admin-api.{domain}"]
    if host != domain and label != "www":
        siblings += [f"{label}-api.{parent}", f"api.{parent}", f"api.{host}"]
    return [str(url.with_host(sibling)) for sibling in dict.fromkeys(siblings) if sibling != host]
