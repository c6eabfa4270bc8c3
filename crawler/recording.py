"""Recording the traffic that passes the gate, and passing the finished recording through the pipeline."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler.explore.explorer import Stop
from crawler.gate.gate import Gate
from crawler.gate.har_writer import FILE_NAME, HarWriter
from crawler.gate.tripwire import Tripwire
from crawler.locks import exclusive_lock
from crawler.result import CrawlResult
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.rules import Rule
from har_to_tools.config.site import Site
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.observation import Observation
from har_to_tools.pipeline.assemble import assemble_catalog
from har_to_tools.pipeline.output import openapi_version_for, write_folder
from har_to_tools.pipeline.read import read_traffic
from har_to_tools.pipeline.update import is_of_another_site, update_catalog
from har_to_tools.privacy.masking import Masker


@dataclass
class Recording:
    """A running gate, the writer of its HAR file, and the masker that keeps credentials out of that file."""

    gate: Gate
    har_writer: HarWriter
    masker: Masker
    safe_mode: bool
    _running: AsyncExitStack = field(default_factory=AsyncExitStack)

    async def start_gate(self, role: str) -> None:
        self.masker.add_secret(self.gate.identity.secret)
        self.har_writer.role = role
        self.gate.observers.append(self.har_writer.record)
        self._running.callback(self.gate.observers.clear)
        await self._running.enter_async_context(self.gate)

    async def stop_gate(self) -> None:
        await self._running.aclose()

    async def switch_login(self, site: Site) -> None:
        """Go on behind a new gate, which has none of the last login's credentials. The tripwire and the audit stay."""
        if site.role == self.har_writer.role:
            return
        await self.stop_gate()
        last = self.gate
        self.gate = Gate(site, safe_mode=self.safe_mode, tripwire=last.tripwire)
        self.gate.audit = last.audit
        await self.start_gate(site.role)

    def finish(self, result: CrawlResult) -> CrawlResult:
        """Write the audit, and return the result with what the gate held. Call it after the recording has ended."""
        audit, tripwire = self.gate.audit, self.gate.tripwire
        new_trips = tripwire.report()
        with suppress(OSError):  # a full disk has already ended the crawl, and is reported as the reason
            audit.save(result.folder, tripwire.trips)
        return replace(
            result,
            holds=audit.holds,
            passed=audit.passed.total,
            passed_lines=audit.passed.lines + audit.messages.lines,
            trips=tripwire.trips,
            new_trips=new_trips,
        )


@asynccontextmanager
async def start_recording(site: Site, folder: Path, *, safe_mode: bool = True) -> AsyncIterator[Recording]:
    """Lock the folder, start a gate and record its traffic. The HAR file is discarded unless it was published."""
    masker = Masker()
    gate = Gate(site, safe_mode=safe_mode, tripwire=Tripwire(folder, masker))
    for secret in _known_secrets(site):
        masker.add_secret(secret)
    with exclusive_lock(folder, f"Another crawl is writing to {folder}."):
        har_writer = HarWriter(folder, masker)
        recording = Recording(gate, har_writer, masker, safe_mode)
        try:
            async with AsyncExitStack() as stack:
                stack.push_async_callback(recording.stop_gate)
                await recording.start_gate(site.role)
                yield recording
        finally:
            if har_writer.is_published:
                har_writer.close()
                gate.audit.count(har_writer.entries())
            else:
                har_writer.discard()


def _known_secrets(site: Site) -> list[str]:
    """The credentials that are known before the first request. One role's pages may show another's."""
    proxy_password = unquote(urlsplit(site.proxy.get_secret_value()).password or "") if site.proxy else ""
    # Some login forms have a single field, which takes `user:password`.
    logins = (site.login, *site.logins.values())
    after_colon = [login.password.get_secret_value().partition(":")[2] for login in logins]
    return [*site.secrets(), proxy_password, *after_colon]


async def convert_crawl(
    result: CrawlResult, site: Site, known: SiteCatalog | None, *, name: str = "", accept: bool = False
) -> CrawlResult:
    """Add a crawl to the catalog of a folder that has no history, and write the output files."""
    observation = await asyncio.to_thread(observe_crawl, result, site, name)
    if known and is_of_another_site(known, observation, result.folder):
        known = None
    result = await asyncio.to_thread(add_crawl_to_catalog, result, site, known, observation, accept=accept)
    if result.catalog:
        version = openapi_version_for(site.openapi, result.folder)
        await asyncio.to_thread(write_folder, result.catalog, result.folder, observation.vocabulary.scanner, version)
    return result


def observe_crawl(result: CrawlResult, site: Site, name: str) -> Observation:
    """Read the crawl's recording, and merge it with the specs and scripts that it found. `name` is the site's."""
    recordings = [result.folder / FILE_NAME]
    traffic = read_traffic(recordings, result.folder, result.findings, site.secrets(), site.users)
    site_denying_trips = site.replace(deny=(*site.deny, *_tripped_rules(result)))
    catalog = assemble_catalog(result.findings, recordings, traffic, result.folder, site_denying_trips)
    if catalog:
        catalog.site_name = name
    has_searched = site.discover and result.stop.is_whole and not result.outage
    return Observation(
        catalog or Catalog.empty(),
        site.origin,
        is_complete=result.stop.is_whole,
        crawl_seconds=site.run_time,
        ran_out_of_time=result.stop is Stop.OUT_OF_TIME,
        looked_for_spec=has_searched and site.specs,
        lacks_part_of_spec=result.findings.lacks_a_spec,
        looked_for_scripts=has_searched,
        rechecked=result.rechecked,
        roles=tuple(site.logins),
        outage=result.ending if result.broke_off else result.outage,
        vocabulary=result.findings.vocabulary,
    )


def add_crawl_to_catalog(
    result: CrawlResult, site: Site, known: SiteCatalog | None, observation: Observation, *, accept: bool
) -> CrawlResult:
    """Add the crawl to the site's catalog, and return the result with that catalog. No output file is written."""
    update = update_catalog(known, observation, result.folder, site, tripped=_tripped_rules(result), accept=accept)
    return replace(result, catalog=update.known.catalog if update.known else None, update=update)


def _tripped_rules(result: CrawlResult) -> list[Rule]:
    """A rule for each operation that set off the tripwire. It is not a read, whatever its query is."""
    return [replace(Rule.parse(trip.rule), query=()) for trip in result.trips]
