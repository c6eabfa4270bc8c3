"""Looking for a spec at the paths where frameworks serve theirs."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from yarl import URL

from har_to_tools.discovery.client import Visit
from har_to_tools.discovery.spec_urls import embedded_spec, pointers_in
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.domains import registrable_domain
from har_to_tools.specs.documents import Document
from har_to_tools.specs.reader import kind_of

# The likeliest first. docs/discovery.md says which framework has which.
LIKELY = """/openapi.json /v3/api-docs /api/openapi.json /api/swagger /swagger.json /swagger/v1/swagger.json
    /v2/api-docs /api/schema/ /api-docs /.well-known/api-catalog /api-json /docs /api/docs /openapi.yaml""".split()
LESS_LIKELY = """/v3/api-docs/swagger-config /swagger-resources /swagger-ui/index.html /swagger/index.html /graphql
    /api/swagger.json /api/v1/openapi.json /api/v3/api-docs /docs-json /redoc /q/openapi /openapi/v1.json
    /apispec_1.json /swagger.yaml /swagger-ui.html /swagger/v1 /api/graphql /asyncapi.json /asyncapi.yaml""".split()
UNDER_PREFIX = """/openapi.json /v3/api-docs /swagger.json /v2/api-docs /docs /swagger/v1/swagger.json /schema/
    /api-docs /openapi.yaml /v3/api-docs/swagger-config /swagger-resources /swagger-ui/index.html""".split()
# Beside a spec, the list of its fellows.
_LISTS = {
    "/v3/api-docs": "/v3/api-docs/swagger-config",
    "/v2/api-docs": "/swagger-resources",
    "/v1/swagger.json": "/index.html",
}
_MAX_HOPS = 3
_MAX_FOLLOWED = 400
_AT_ONCE = 3
_PATIENCE_SECONDS = 0.1
_GRACE_SECONDS = 1.0  # a hit waits this long for likelier ones


@dataclass
class Hit:
    documents: list[Document] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)  # listed, and not to be had


class Prober:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._followed = 0
        self._running: set[str] = set()

    async def first_hit(self, urls: Iterable[str]) -> Hit:
        """A few at a time, so that what one leads to need not queue behind the rest. A slow one stalls no other."""
        tasks: list[asyncio.Task[Hit]] = []
        waiting = list(dict.fromkeys(urls))

        def hits() -> list[asyncio.Task[Hit]]:
            return [task for task in tasks if task.done() and not task.cancelled() and task.result().documents]

        try:
            while not hits() and (waiting or not all(task.done() for task in tasks)):
                tasks += [asyncio.create_task(self.look_at(waiting.pop(0)))] if waiting else []
                running = [task for task in tasks if not task.done()]
                if len(running) >= _AT_ONCE or not waiting:
                    await asyncio.wait(running, timeout=_PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if hits():
                await asyncio.wait(tasks[: tasks.index(hits()[0]) + 1], timeout=_GRACE_SECONDS)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        return await self._with_fellows(hits()[0].result()) if hits() else Hit()

    async def look_at(self, url: str, page: str = "", within: tuple[str, ...] = ()) -> Hit:
        if re.search(r"graphql/?$", url, re.I):
            return await self.introspect(url)
        self._running.add(url)
        try:
            response = await self._visit.probe(url)
        finally:
            self._running.discard(url)
        return await self.look_into(response, page, (*within, url)) if response and response.status == 200 else Hit()

    async def look_into(self, response: HttpResponse, page: str = "", within: tuple[str, ...] = ()) -> Hit:
        """The spec that the response is, or those that it leads to. An app's shell is neither."""
        url = response.request.url
        content = embedded_spec(response) if "html" in response.media or "script" in response.media else response.body
        document = Document(url, content or b"")
        if await asyncio.to_thread(kind_of, document):
            return Hit([document])
        page = page if page and "script" in response.media else url
        pointers = [
            one for one in pointers_in(response, page) if one not in within and self._visit.is_own(split_url(one)[0])
        ]
        if len(pointers) == 1 and pointers[0] in self._running:  # some servers take seconds to write their spec
            return Hit()
        self._followed += len(pointers)
        if len(within) > _MAX_HOPS or self._followed > _MAX_FOLLOWED:
            return Hit()
        hits = await asyncio.gather(*(self.look_at(one, page, within) for one in pointers))
        is_list = isinstance(response.value, dict | list)
        missed = [one for one, hit in zip(pointers, hits, strict=True) if is_list and not hit.documents]
        return _united([*hits, Hit([], missed)])

    async def is_graphql(self, url: str) -> bool:
        """Asked by GET, so that nothing is posted to a route that turns out to be something else."""
        response = await self._visit.probe(f"{url}?query={quote('{__typename}')}")
        if response is None or response.status == 404:
            return False
        if isinstance(response.value, dict) and (
            "errors" in response.value or "__typename" in str(response.value.get("data"))
        ):
            return True
        is_singled_out = list(self._visit.tried.values()).count("status 405") == 1  # some servers refuse every GET
        return response.status == 405 and is_singled_out and "graphql" in url.lower()

    async def introspect(self, url: str, *, is_known: bool = False) -> Hit:
        if not (is_known or await self.is_graphql(url)):
            return Hit()
        from graphql import get_introspection_query  # imported late: it is slow to load

        response = await self._visit.probe(url, body={"query": get_introspection_query()})
        return Hit([document] if response and kind_of(document := Document(url, response.body)) else [])

    async def _with_fellows(self, hit: Hit) -> Hit:
        url = hit.documents[0].url
        lists = [url.removesuffix(end) + other for end, other in _LISTS.items() if url.endswith(end)]
        if not lists or len(hit.documents) > 1:
            return hit
        return _united([hit, await self.look_at(lists[0], within=(url,))])


def _united(hits: list[Hit]) -> Hit:
    documents = {document.content: document for hit in hits for document in hit.documents}
    return Hit(list(documents.values()), [url for hit in hits for url in hit.missed])


def sibling_origins(origin: str) -> list[str]:
    """Names that an app's API often has. Only under the site's own registrable domain, which an address lacks."""
    url = URL(origin)
    host = url.raw_host or ""
    if not (domain := registrable_domain(host)):
        return []
    label, _, parent = host.partition(".")
    names = [f"api.{domain}", f"admin-api.{domain}"]
    names += [f"{label}-api.{parent}", f"api.{parent}", f"api.{host}"] if host != domain and label != "www" else []
    return [str(url.with_host(name)) for name in dict.fromkeys(names) if name != host]
