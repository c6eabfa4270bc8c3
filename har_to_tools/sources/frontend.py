"""A site's scripts, fetched and read: the calls in them, and where those go."""

import asyncio
import re

from har_to_tools.net.http import Reply
from har_to_tools.sources.bundles.operations import bundled_catalog
from har_to_tools.sources.bundles.reading import read_scripts
from har_to_tools.sources.placing import by_asking
from har_to_tools.sources.routing import Place
from har_to_tools.sources.scripts import MAX_BYTES, MAX_SCRIPTS, Scripts, base_of
from har_to_tools.sources.visit import Visit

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

    async def read(self, page: Reply) -> None:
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
