"""Fetching a page's scripts, and those that they load in turn."""

import asyncio
import re
from collections.abc import Iterable
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.errors import UnreachableError
from har_to_tools.har.noise import is_tracker
from har_to_tools.har.request import host_of, split_url
from har_to_tools.net.http import Reply
from har_to_tools.sources.bundles.chunks import chunks_of
from har_to_tools.sources.bundles.nexacro import RUNTIME, Application
from har_to_tools.sources.bundles.script import Script
from har_to_tools.sources.pointers import absolute
from har_to_tools.sources.visit import Visit

MAX_SCRIPTS = 3_000
MAX_BYTES = 64 << 20  # a syntax tree takes some thirty times its source


def base_of(page: Reply) -> str:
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

    async def add_page(self, page: Reply, more: Iterable[str] = ()) -> None:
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
            reply = await self._visit.open(url, is_asset=True)
        except UnreachableError:
            return []
        if reply.status != 200 or reply.text.lstrip()[:1] == "<":
            return []
        return await asyncio.to_thread(lambda: self._chunks(self._parse(url, reply.text.encode(errors="replace"))))

    def _parse(self, url: str, source: bytes) -> Script:
        self._bytes += len(source)
        self.is_cut_short |= self._bytes > MAX_BYTES
        self.parsed[url] = Script(url, b"" if self.is_cut_short else source)
        return self.parsed[url]

    def _chunks(self, script: Script) -> list[str]:
        origins = ((url, split_url(url)[0]) for url in absolute(script.url, list(chunks_of(script))))
        return [url for url, origin in origins if origin == split_url(script.url)[0] or self._visit.is_own(origin)]
