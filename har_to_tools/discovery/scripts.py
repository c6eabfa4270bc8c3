"""Fetching a page's scripts, and those that they load in turn."""

import asyncio
import re
from collections.abc import Iterable
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.templates import Place
from har_to_tools.discovery.base_url import by_asking, by_traffic
from har_to_tools.discovery.client import Visit
from har_to_tools.discovery.script_operations import bundled_catalog
from har_to_tools.discovery.spec_urls import absolute
from har_to_tools.errors import UnreachableError
from har_to_tools.har.noise import is_tracker
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import host_of, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.javascript.chunks import chunks_of
from har_to_tools.javascript.nexacro import RUNTIME, Application
from har_to_tools.javascript.reader import read_scripts
from har_to_tools.javascript.script import Script
from har_to_tools.protocols.graphql import endpoint_in

MAX_SCRIPTS = 3_000
MAX_BYTES = 64 << 20  # a syntax tree takes some thirty times its source


def base_of(page: HttpResponse) -> str:
    """What the page's relative addresses start from."""
    stated = [node.attrs.get("href") or "" for node in LexborHTMLParser(page.text).css("base[href]")[:1]]
    return next(absolute(page.request.url, stated), page.request.url)


class Scripts:
    def __init__(self, visit: Visit) -> None:
        self.parsed: dict[str, Script] = {}
        self.is_cut_short = False
        self.uses_nexacro = False
        self._visit = visit
        self._asked: set[str] = set()
        self._bytes = 0

    async def add_page(self, page: HttpResponse, more: Iterable[str] = ()) -> None:
        self._asked = set(self.parsed)  # one that was refused may be given to who has signed in since
        base, document = base_of(page), LexborHTMLParser(page.text if "html" in page.media else "")
        for number, node in enumerate(document.css("script:not([src])")):
            if re.fullmatch(r"|module|.*javascript", node.attrs.get("type") or "") and node.text().strip():
                self._parse(urljoin(base, f"?inline={number}&of={page.request.path}"), node.text().encode())
        nodes = document.css("script[src], link[rel=modulepreload], link[as=script], link[rel=prefetch][href$='.js']")
        urls = [*absolute(base, [node.attrs.get("src") or node.attrs.get("href") or "" for node in nodes]), *more]
        urls += [url for script in self.parsed.values() if "?inline=" in script.url for url in self._chunks(script)]
        while wanted := [url for url in dict.fromkeys(urls) if self._is_wanted(url)]:
            self._asked.update(wanted)
            urls = [url for found in await asyncio.gather(*map(self._fetch, wanted)) for url in found]
            forms = absolute(base, list(Application(base, self.parsed.values()).forms())) if self.uses_nexacro else ()
            urls += [url for url in forms if self._visit.is_own(split_url(url)[0])]

    def _is_wanted(self, url: str) -> bool:
        is_runtime = RUNTIME.search(url) is not None
        self.uses_nexacro |= is_runtime or ".xfdl" in url or ".xadl" in url
        return url not in self._asked and not is_runtime and not is_tracker(host_of(split_url(url)[0]))

    async def _fetch(self, url: str) -> list[str]:
        if len(self.parsed) >= MAX_SCRIPTS or self._bytes > MAX_BYTES:
            self.is_cut_short = True
            return []
        try:
            response = await self._visit.open(url, is_asset=True)
        except UnreachableError:
            return []
        if response.status != 200 or response.text.lstrip()[:1] == "<":
            return []
        return await asyncio.to_thread(lambda: self._chunks(self._parse(url, response.text.encode(errors="replace"))))

    def _parse(self, url: str, source: bytes) -> Script:
        self._bytes += len(source)
        self.is_cut_short |= self._bytes > MAX_BYTES
        self.parsed[url] = Script(url, b"" if self.is_cut_short else source)
        return self.parsed[url]

    def _chunks(self, script: Script) -> list[str]:
        origins = ((url, split_url(url)[0]) for url in absolute(script.url, list(chunks_of(script))))
        return [url for url, origin in origins if origin == split_url(script.url)[0] or self._visit.is_own(origin)]


_IN_MARKUP = re.compile(
    r"""(?:api|backend|endpoint)[\w-]{0,20}["']?\s{0,3}(?:content=|[:=])\s{0,3}["']([\w:/.-]{2,200})["']""", re.I
)


class Frontend:
    def __init__(self, visit: Visit, seen: list[Place], loaded: list[str]) -> None:
        self.is_stale = True  # signing in may show more scripts, and lets more reads answer
        self.notes: list[str] = []
        self._visit, self._seen, self._loaded = visit, seen, loaded
        self._scripts = Scripts(visit)
        self._count = -1

    @property
    def speaks_graphql(self) -> bool:
        return bool(self._reading.graphql) or self.places.graphql in self._seen

    async def read(self, page: HttpResponse) -> None:
        if not self.is_stale:
            return
        self.is_stale = False
        await self._scripts.add_page(page, self._loaded)
        if len(self._scripts.parsed) > self._count:
            self._count = len(self._scripts.parsed)
            self._reading = await asyncio.to_thread(read_scripts, base_of(page), self._scripts.parsed.values())
            self._reading.bases[:0] = _IN_MARKUP.findall(page.text)
        self.places = await by_asking(self._visit, base_of(page), self._reading, self._seen)
        self.catalog = bundled_catalog(self._reading, self.places)
        self.notes = ["It is a Nexacro app."] * self._scripts.uses_nexacro
        if self._scripts.is_cut_short:
            self.notes.append(f"Only the first {MAX_SCRIPTS} scripts, or {MAX_BYTES >> 20} MiB of them, were read.")


def scripts_in(exchanges: Iterable[Exchange], traffic: Catalog) -> Catalog:
    scripts: dict[str, Script] = {}
    page, size = "", 0
    for exchange in exchanges:
        url, body = exchange.request.url, exchange.body
        if exchange.status == 200 and "html" in exchange.content_type:
            page = page or url
        elif body and "script" in exchange.content_type and url not in scripts and not RUNTIME.search(url):
            size += len(body)
            source = body.encode(errors="replace") if isinstance(body, str) else body
            scripts[url] = Script(url, source if size <= MAX_BYTES else b"")
    page = page or f"{traffic.main_origin}/"
    reading = read_scripts(page, scripts.values())
    places = by_traffic(page, reading, [(one.origin, one.path) for one in traffic.operations])
    places.graphql = endpoint_in(traffic) or places.graphql
    return bundled_catalog(reading, places)
