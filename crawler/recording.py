"""A gate with a journal behind it, and the conversion of what it recorded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler.gate.gate import Gate
from crawler.gate.journal import FILE_NAME, Journal
from crawler.gate.tripwire import Tripwire
from crawler.locks import alone_in
from crawler.result import CrawlResult
from har_to_tools import Catalog
from har_to_tools.history import write_folder
from har_to_tools.sites import Rule, Site
from har_to_tools.sources import assemble, traffic_of
from har_to_tools.traffic import Masker


@dataclass
class Recording:
    gate: Gate
    journal: Journal
    masker: Masker

    def account(self, result: CrawlResult) -> CrawlResult:
        """Once the recording has ended: write the audit, and add to the result what was held and what tripped."""
        audit, tripwire = self.gate.audit, self.gate.tripwire
        new_trips = tripwire.report()
        with suppress(OSError):  # a full disk has ended the crawl, and is reported as that
            audit.save(result.folder, tripwire.trips)
        return replace(result, holds=audit.holds, passed=audit.passed.total, trips=tripwire.trips, new_trips=new_trips)


@asynccontextmanager
async def recording(site: Site, folder: Path, *, safe_mode: bool = True) -> AsyncIterator[Recording]:
    """The journal is kept only once it has been published."""
    masker = Masker()
    gate = Gate(site, safe_mode=safe_mode, tripwire=Tripwire(folder, masker))
    proxy_password = unquote(urlsplit(site.proxy.get_secret_value()).password or "") if site.proxy else ""
    for secret in (*site.login.secrets(), proxy_password, gate.identity.secret):
        masker.add_secret(secret)
    masker.add_secret(site.login.password.get_secret_value().partition(":")[2])  # one field for `user:password`
    with alone_in(folder, f"Another crawl is writing to {folder}."):
        journal = Journal(folder, masker)
        gate.observers.append(journal.record)
        try:
            async with gate:
                yield Recording(gate, journal, masker)
        finally:
            gate.observers.clear()
            if journal.path.name == FILE_NAME:
                journal.close()
                gate.audit.count(journal.entries())
            else:
                journal.discard()


async def converted(result: CrawlResult, site: Site) -> CrawlResult:
    """A crawl that broke off must not replace a good catalog with part of one."""
    if result.failed and (result.folder / "catalog.json").exists():
        return result
    traffic = await asyncio.to_thread(traffic_of, [result.folder / FILE_NAME], result.folder)
    if catalog := await asyncio.to_thread(catalog_of, result, site, traffic):
        await asyncio.to_thread(write_folder, catalog, result.folder)
    return replace(result, catalog=catalog)


def catalog_of(result: CrawlResult, site: Site, traffic: Catalog | None) -> Catalog | None:
    """What this one crawl shows, with the specs and scripts that it found."""
    return assemble(result.findings, [result.folder / FILE_NAME], traffic, result.folder, distrusting(site, result))


def distrusting(site: Site, result: CrawlResult) -> Site:
    """An operation that tripped the wire is no read, with whatever parameters."""
    tripped = (replace(Rule.parse(trip.rule), query=()) for trip in result.trips)
    return site.model_copy(update={"deny": (*site.deny, *tripped)})
