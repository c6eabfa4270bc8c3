"""A gate with a journal behind it, and the conversion of what it recorded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler.explore.explorer import Stop
from crawler.gate.gate import Gate
from crawler.gate.har_writer import FILE_NAME, Journal
from crawler.gate.tripwire import Tripwire
from crawler.locks import alone_in
from crawler.result import CrawlResult
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.rules import Rule
from har_to_tools.config.site import Site
from har_to_tools.history.accumulate import Known
from har_to_tools.history.observation import Observation
from har_to_tools.pipeline.assemble import assemble, traffic_of
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.update import is_of_another_site, update_catalog
from har_to_tools.privacy.masking import Masker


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


async def converted(result: CrawlResult, site: Site, known: Known | None, *, accept: bool = False) -> CrawlResult:
    """For a folder without a history: add the crawl to what it had, and write the files."""
    observed = await asyncio.to_thread(observation_of, result, site)
    if known and is_of_another_site(known, observed, result.folder):
        known = None
    result = await asyncio.to_thread(updated, result, site, known, observed, accept=accept)
    if result.catalog:
        await asyncio.to_thread(write_folder, result.catalog, result.folder, observed.vocabulary.scanner)
    return result


def observation_of(result: CrawlResult, site: Site) -> Observation:
    """What this one crawl shows, with the specs and scripts that it found."""
    recordings = [result.folder / FILE_NAME]
    traffic = traffic_of(recordings, result.folder, result.findings, site.login.secrets())
    distrusting = site.model_copy(update={"deny": (*site.deny, *_tripped(result))})
    has_searched = site.discover and result.stop.is_whole and not result.outage
    return Observation(
        assemble(result.findings, recordings, traffic, result.folder, distrusting) or Catalog.empty(),
        site.origin,
        is_whole=result.stop.is_whole,
        crawl_seconds=site.max_time,
        ran_out_of_time=result.stop is Stop.OUT_OF_TIME,
        sought_spec=has_searched,
        lacks_part_of_spec=result.findings.lacks_a_spec,
        sought_scripts=has_searched,
        rechecked=result.rechecked,
        outage=result.ending if result.broke_off else result.outage,
        vocabulary=result.findings.vocabulary,
    )


def updated(
    result: CrawlResult, site: Site, known: Known | None, observed: Observation, *, accept: bool
) -> CrawlResult:
    update = update_catalog(known, observed, result.folder, site, tripped=_tripped(result), accept=accept)
    return replace(result, catalog=update.known.catalog if update.known else None, update=update)


def _tripped(result: CrawlResult) -> list[Rule]:
    """An operation that tripped the wire is no read, with whatever parameters."""
    return [replace(Rule.parse(trip.rule), query=()) for trip in result.trips]
