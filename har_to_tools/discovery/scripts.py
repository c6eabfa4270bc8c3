"""Collects an app's scripts, from its site or from a recording, and builds the catalog of the calls in them."""

import asyncio
import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.templates import OriginAndPath
from har_to_tools.discovery.base_url import ApiLocation, locate_api, locate_api_from_traffic
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.script_operations import build_script_catalog
from har_to_tools.discovery.source_maps import SourceMaps
from har_to_tools.discovery.spec_urls import resolve_urls
from har_to_tools.errors import UnreachableError
from har_to_tools.har.noise import is_tracker
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import host_of, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.chunks import find_chunk_urls
from har_to_tools.javascript.nexacro import NEXACRO_LIBRARY_URL, NexacroApp
from har_to_tools.javascript.reader import ScriptAnalysis, analyse_scripts
from har_to_tools.javascript.script import INLINE_QUERY, Script
from har_to_tools.javascript.tree import TreeBudget
from har_to_tools.javascript.typescript.calls import add_source_types
from har_to_tools.protocols.graphql import find_graphql_endpoint

_MAX_SCRIPTS = 3_000
_MAX_MIB = 64  # for all scripts together; reading takes about twenty times the memory of the source
_MAX_BYTES = _MAX_MIB << 20
_SCRIPT_LINKS = "script[src], link[rel=modulepreload], link[as=script], link[rel=prefetch][href$='.js']"
_JAVASCRIPT_TYPE = re.compile(r"|module|.*javascript")
_BASE_URL_IN_HTML = re.compile(
    r"""(?:api|backend|endpoint)[\w-]{0,20}["']?\s{0,3}(?:content=|[:=])\s{0,3}["']([\w:/.-]{2,200})["']""", re.I
)


def read_recorded_scripts(
    exchanges: Iterable[Exchange], traffic: Catalog, cache: ScriptCache
) -> tuple[Catalog, dict[str, bytes]]:
    """Return the catalog of the calls in a recording's scripts, and their code by URL.

    `traffic` is the catalog of its recorded calls.
    """
    scripts: dict[str, Script] = {}
    page_url = ""
    total_size, budget = 0, TreeBudget()
    for exchange in exchanges:
        url, body = exchange.request.url, exchange.body
        if exchange.status == 200 and "html" in exchange.content_type:
            page_url = page_url or url
        elif body and "script" in exchange.content_type and url not in scripts and not NEXACRO_LIBRARY_URL.search(url):
            total_size += len(body)
            source = body.encode(errors="replace") if isinstance(body, str) else body
            scripts[url] = Script(url, source if total_size <= _MAX_BYTES else b"", budget=budget)
    page_url = page_url or f"{traffic.main_origin}/"
    analysis = analyse_scripts(page_url, scripts.values(), cache)
    recorded = [(operation.origin, operation.path) for operation in traffic.operations]
    location = locate_api_from_traffic(page_url, analysis, recorded)
    location.graphql_endpoint = find_graphql_endpoint(traffic) or location.graphql_endpoint
    return build_script_catalog(analysis, location), {url: script.source for url, script in scripts.items()}


class Frontend:
    """The scripts of a live site, and what they show about its API.

    `recorded` has the origin and path of each recorded call, and `loaded_scripts` the URLs that a browser loaded.
    """

    # These are set by `refresh`.
    location: ApiLocation
    catalog: Catalog
    _analysis: ScriptAnalysis

    def __init__(
        self, client: DiscoveryClient, recorded: list[OriginAndPath], loaded_scripts: list[str], cache: ScriptCache
    ) -> None:
        self.is_stale = True  # set it after signing in, which may show more scripts and lets more probes succeed
        self._client = client
        self._recorded = recorded
        self._loaded_scripts = loaded_scripts
        self._cache = cache
        self._fetcher = _ScriptFetcher(client, cache)
        self._analysed_count: int | None = None

    @property
    def uses_graphql(self) -> bool:
        return bool(self._analysis.graphql_calls) or self.location.graphql_endpoint in self._recorded

    @property
    def sources(self) -> dict[str, bytes]:
        """The code of each script file, by URL. A script that is written in a page may hold the site's data."""
        return {url: script.source for url, script in self._fetcher.scripts.items() if not script.is_inline}

    @property
    def notes(self) -> list[str]:
        """What the user should know about the scripts."""
        notes = []
        if self._fetcher.uses_nexacro:
            notes.append("It is a Nexacro app.")
        if self._fetcher.has_reached_limit:
            notes.append(f"Only the first {_MAX_SCRIPTS} scripts, or {_MAX_MIB} MiB of them, were read.")
        return notes

    async def refresh(self, page: HttpResponse) -> None:
        """Fetch and analyse the scripts of `page`, unless the results are up to date."""
        if not self.is_stale:
            return
        self.is_stale = False
        page_url = _document_base_url(page)
        await self._fetcher.fetch_for_page(page, page_url, self._loaded_scripts)
        scripts = self._fetcher.scripts.values()
        if len(scripts) != self._analysed_count:
            self._analysed_count = len(scripts)
            self._analysis = await asyncio.to_thread(analyse_scripts, page_url, scripts, self._cache)
            self._fetcher.drop_trees()
            self._analysis.base_url_hints = _BASE_URL_IN_HTML.findall(page.text) + self._analysis.base_url_hints
            await self._add_source_types()
        self.location = await locate_api(self._client, page_url, self._analysis, self._recorded)
        self.catalog = build_script_catalog(self._analysis, self.location)

    async def _add_source_types(self) -> None:
        source_maps, analysis = self._fetcher.source_maps, self._analysis
        await source_maps.fetch(analysis.sending_scripts)
        if source_maps.files:
            inputs = [(repr(analysis.requests),), *sorted(source_maps.files.items())]
            read = partial(add_source_types, analysis.requests, source_maps.files)
            analysis.requests = await asyncio.to_thread(self._cache.recall, inputs, list[ScriptRequest], read)


class _ScriptFetcher:
    """Fetches and parses the scripts of a page, and the scripts that those load in turn."""

    def __init__(self, client: DiscoveryClient, cache: ScriptCache) -> None:
        self.scripts: dict[str, Script] = {}  # by URL
        self.has_reached_limit = False
        self.uses_nexacro = False
        self.source_maps = SourceMaps(client)
        self._client = client
        self._cache = cache
        self._total_bytes = 0
        self._budget = TreeBudget()
        self._reading = asyncio.Lock()  # the scripts share their budget, so only one thread may read them

    def drop_trees(self) -> None:
        """Keep only the source of each script."""
        self._budget = TreeBudget()
        self.scripts = {url: Script(url, script.source, budget=self._budget) for url, script in self.scripts.items()}

    async def fetch_for_page(self, page: HttpResponse, base_url: str, extra_urls: Iterable[str]) -> None:
        """Add the scripts of a page, and those at `extra_urls`, to `scripts`."""
        requested = set(self.scripts)  # a script that was refused before is tried again: signing in may have helped
        document = LexborHTMLParser(page.text if "html" in page.media else "")
        self._add_inline_scripts(document, base_url, page.request.path)
        links = [element.attrs.get("src") or element.attrs.get("href") or "" for element in document.css(_SCRIPT_LINKS)]
        urls = [*resolve_urls(base_url, links), *extra_urls]
        for script in self.scripts.values():
            if script.is_inline:
                urls += self._chunk_urls(script)
        while True:
            self.uses_nexacro = self.uses_nexacro or any(map(_is_nexacro_url, urls))
            batch = [url for url in dict.fromkeys(urls) if url not in requested and _is_app_script(url)]
            if not batch:
                return
            requested.update(batch)
            urls = [url for chunk_urls in await asyncio.gather(*map(self._fetch, batch)) for url in chunk_urls]
            if self.uses_nexacro:
                urls += self._nexacro_form_urls(base_url)

    def _add_inline_scripts(self, document: LexborHTMLParser, base_url: str, page_path: str) -> None:
        for number, element in enumerate(document.css("script:not([src])")):
            if _JAVASCRIPT_TYPE.fullmatch(element.attrs.get("type") or "") and element.text().strip():
                self._add(urljoin(base_url, f"{INLINE_QUERY}{number}&of={page_path}"), element.text().encode())

    async def _fetch(self, url: str) -> list[str]:
        """Fetch and add one script. Return the URLs of the scripts that it loads."""
        if len(self.scripts) >= _MAX_SCRIPTS or self._total_bytes > _MAX_BYTES:
            self.has_reached_limit = True
            return []
        try:
            response = await self._client.open(url, is_asset=True)
        except UnreachableError:
            return []
        if response.status != 200 or response.text.lstrip().startswith("<"):
            return []
        self.source_maps.note_script(url, response)

        def parse() -> list[str]:
            return self._chunk_urls(self._add(url, response.text.encode(errors="replace")))

        async with self._reading:
            return await asyncio.to_thread(parse)

    def _add(self, url: str, source: bytes) -> Script:
        self._total_bytes += len(source)
        if self._total_bytes > _MAX_BYTES:
            self.has_reached_limit = True
        script = self.scripts[url] = Script(url, b"" if self.has_reached_limit else source, budget=self._budget)
        return script

    def _chunk_urls(self, script: Script) -> list[str]:
        """Return the URLs of the scripts that a script loads from its own origin or from the site."""
        urls = []
        cache = ScriptCache() if script.is_inline else self._cache
        found = cache.recall([("chunks",), script.identity], list[str], lambda: list(find_chunk_urls(script)))
        for url in resolve_urls(script.url, found):
            origin = split_url(url)[0]
            if origin == split_url(script.url)[0] or self._client.is_own_origin(origin):
                urls.append(url)
        return urls

    def _nexacro_form_urls(self, base_url: str) -> list[str]:
        scripts, page_url = self.scripts.values(), base_url.partition("?")[0]
        inputs = [("forms", page_url.encode()), *sorted(script.identity for script in scripts)]
        found = self._cache.recall(inputs, list[str], lambda: list(NexacroApp(page_url, scripts).find_form_urls()))
        urls = resolve_urls(base_url, found)
        return [url for url in urls if self._client.is_own_origin(split_url(url)[0])]


def _document_base_url(page: HttpResponse) -> str:
    """Return the URL that a page's relative URLs are resolved against: its `<base>`, or else its own."""
    base = LexborHTMLParser(page.text).css_first("base[href]")
    if base is None:
        return page.request.url
    return next(resolve_urls(page.request.url, [base.attrs.get("href") or ""]), page.request.url)


def _is_nexacro_url(url: str) -> bool:
    return NEXACRO_LIBRARY_URL.search(url) is not None or ".xfdl" in url or ".xadl" in url


def _is_app_script(url: str) -> bool:
    """Whether a script may have the app's own code. Nexacro's library and trackers do not."""
    return not NEXACRO_LIBRARY_URL.search(url) and not is_tracker(host_of(split_url(url)[0]))
