"""Looks for the site's spec and reads its scripts after the clicking, with the session that the browser had."""

import asyncio
import logging

from crawler.gate.audit import STATIC_FILES
from crawler.gate.exchange import GateExchange
from crawler.gate.gate import Gate
from har_to_tools.config.site import Site
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.search import SiteSearch
from har_to_tools.errors import InputError, SiteError
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.merge.findings import Findings
from har_to_tools.privacy.masking import Masker, is_secret_header

log = logging.getLogger("crawler")

_SEARCH_SECONDS = 90.0
_MAX_URLS = 5_000


class CrawlDiscovery:
    """Collects credentials, API paths and script URLs during the crawl, and then searches with them."""

    def __init__(self, site: Site, gate: Gate, masker: Masker) -> None:
        self._site, self._gate, self._masker = site, gate, masker
        self._credentials: dict[str, dict[str, str]] = {}  # as the app last sent them to each origin
        # These two are ordered sets.
        self._calls: dict[tuple[str, str], None] = {}  # origin and path
        self._scripts: dict[str, None] = {}
        gate.observers.append(self._observe)

    def _observe(self, exchange: GateExchange) -> None:
        request, response = exchange.request, exchange.response
        if exchange.is_held or response.status != 200 or len(self._calls) + len(self._scripts) > _MAX_URLS:
            return
        if exchange.is_asset and "script" in response.media:
            self._scripts[request.url] = None
        elif not exchange.is_asset:
            secrets = {name: value for name, value in request.headers.items() if is_secret_header(name, value)}
            if request.origin in self._site.own_origins or (exchange.is_call and "authorization" in secrets):
                self._credentials[request.origin] = self._credentials.get(request.origin, {}) | secrets
                if exchange.is_call:
                    self._calls[request.origin, request.path] = None

    def _note_probe(self, request: Request, passes: bool, reason: str) -> None:
        operation = STATIC_FILES if passes and is_asset_path(request) else f"{request.method} {request.path}"
        self._gate.audit.note_probe(self._masker.mask_text(operation), passes, reason)

    async def search(self, interrupt: asyncio.Event | None) -> Findings:
        """Run the search. Nothing that the gate would hold is sent, and a failure does not fail the crawl."""
        findings = Findings()
        client = DiscoveryClient(
            self._site,
            app_headers=self._credentials,
            extra_deny_rules=self._gate.tripwire.rules,
            on_decision=self._note_probe,
            mask=self._masker.mask_text,
        )
        async with client:
            search = SiteSearch(client, findings, recorded=list(self._calls), loaded_scripts=list(self._scripts))
            searching = asyncio.create_task(search.run(None, specs=self._site.specs, every_source=True))
            interrupted = asyncio.create_task((interrupt or asyncio.Event()).wait())
            try:
                await asyncio.wait((searching, interrupted), timeout=_SEARCH_SECONDS, return_when="FIRST_COMPLETED")
                if searching.done():
                    searching.result()
                    problem = ""
                else:
                    problem = "it was not done in time"
            except (InputError, SiteError) as error:
                problem = str(error).rstrip(".")
            except Exception as error:  # a bug in reading some site's code must not lose what was recorded
                log.debug("the search crashed", exc_info=True)
                problem = f"an internal error ({type(error).__name__})"
            finally:
                searching.cancel()
                interrupted.cancel()
                await asyncio.gather(searching, interrupted, return_exceptions=True)
        if problem:
            findings.notes.append(f"The search for specs and scripts ended early: {problem}.")
        findings.notes = list(map(self._masker.mask_url, findings.notes))
        return findings
