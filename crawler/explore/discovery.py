"""Looks for the site's spec and reads its scripts while the crawl runs, with the session that the browser has."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from crawler.gate.audit import STATIC_FILES
from crawler.gate.exchange import GateExchange
from crawler.gate.gate import Gate
from har_to_tools.config.site import Site
from har_to_tools.discovery.base_url import recorded_location
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.search_process import Outcome, Question, SearchProcess, Seen
from har_to_tools.errors import UnreachableError
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse
from har_to_tools.merge.findings import Findings
from har_to_tools.privacy.masking import Masker, is_secret_header
from har_to_tools.safety.verdict import Cause
from har_to_tools.stopping import cancel_and_wait

log = logging.getLogger("crawler")

_LAST_ROUND_SECONDS = 90.0
_FIRST_PAUSE_SECONDS = 4.0  # each pause is twice the one before, since a new script means a new analysis
_MAX_URLS = 5_000


class CrawlDiscovery:
    """Collects credentials, API paths and script URLs during the crawl, and searches with them in rounds.

    Nothing that the gate would hold is sent, and a failure does not fail the crawl.
    """

    def __init__(self, site: Site, gate: Gate, masker: Masker, folder: Path) -> None:
        self._site, self._gate, self._masker, self._folder = site, gate, masker, folder
        self._credentials: dict[str, dict[str, str]] = {}  # as the app last sent them to each origin
        self._calls: dict[tuple[str, str], None] = {}  # an ordered set of origins and paths
        self._scripts: dict[tuple[str, int], str] = {}  # the URLs, by path and content, since a query may be random
        self._held: set[tuple[str, str, str]] = set()  # method, origin and path
        self._searched: tuple[int, list[str]] | None = None  # the latest round's number of calls, and its scripts
        self._outcome = Outcome(Findings())
        self._process = SearchProcess(self._send)
        self._rounds: asyncio.Task[None] | None = None
        self._is_ending = asyncio.Event()
        gate.observers.append(self._observe)

    async def __aenter__(self) -> Self:
        self._client = DiscoveryClient(
            self._site, app_headers=self._credentials, on_decision=self._note_probe, mask=self._masker.mask_text
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_rounds()
        await self._client.close()

    def start(self, on_findings: Callable[[Findings], None]) -> None:
        """Start searching. `on_findings` gets everything that was found so far after each round."""
        self._rounds = asyncio.create_task(self._run_rounds(on_findings))

    async def finish(self, interrupt: asyncio.Event | None) -> Findings:
        """Wait for a last round, with all that the crawl has seen, and return the findings."""
        assert self._rounds
        self._is_ending.set()
        interrupted = asyncio.create_task((interrupt or asyncio.Event()).wait())
        try:
            await asyncio.wait((self._rounds, interrupted), timeout=_LAST_ROUND_SECONDS, return_when="FIRST_COMPLETED")
        finally:
            interrupted.cancel()
        findings, problem, _ = self._outcome
        if self._rounds.done():
            self._rounds.result()
        else:
            problem = "it was not done in time"
        await self._stop_rounds()
        if problem:
            findings.notes.append(f"The search for specs and scripts ended early: {problem}.")
        findings.notes = list(map(self._masker.mask_url, findings.notes))
        return findings

    async def _stop_rounds(self) -> None:
        if self._rounds:
            await cancel_and_wait(self._rounds)
        await self._process.close()

    async def _run_rounds(self, on_findings: Callable[[Findings], None]) -> None:
        pause = _FIRST_PAUSE_SECONDS
        if not self._calls:  # the app's first calls save probing for its API
            await self._pause(pause)
        while True:
            is_last = self._is_ending.is_set()
            scripts = list(self._scripts.values())
            if (len(self._calls), scripts) != self._searched or self._outcome.problem:
                try:
                    await self._search(scripts)
                    # The calls that the app made during the analysis locate the API better, and cost no new one.
                    if (len(self._calls), scripts) != self._searched and not self._outcome.problem:
                        await self._search(scripts)
                except Exception as error:
                    log.debug("the search crashed", exc_info=True)
                    self._outcome = Outcome(self._outcome.findings, f"an internal error ({type(error).__name__})")
                    return
                on_findings(self._outcome.findings)
                if self._outcome.traceback:  # another round would fail in the same way
                    log.debug("the search crashed\n%s", self._masker.mask_url(self._outcome.traceback))
                    return
            if is_last:
                return
            await self._pause(pause)
            pause *= 2

    async def _search(self, scripts: list[str]) -> None:
        self._searched = len(self._calls), scripts
        seen = Seen(self._site, list(self._calls), scripts, self._credentials, self._masker, self._folder)
        self._outcome = await self._process.search(seen)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._is_ending.wait()

    def _observe(self, exchange: GateExchange) -> None:
        request, response = exchange.request, exchange.response
        if exchange.is_held:
            self._held.add((request.method, request.origin, request.path))
        if exchange.is_held or exchange.template or response.status != 200:
            return
        has_room = len(self._calls) + len(self._scripts) < _MAX_URLS
        if exchange.is_asset and "script" in response.media and has_room:
            self._scripts.setdefault((request.origin + request.path, hash(response.body)), request.url)
        elif not exchange.is_asset:
            secrets = {name: value for name, value in request.headers.items() if is_secret_header(name, value)}
            if request.origin in self._site.own_origins or (exchange.is_call and "authorization" in secrets):
                self._credentials[request.origin] = self._credentials.get(request.origin, {}) | secrets
                if exchange.is_call and has_room:
                    self._calls[recorded_location(request)] = None

    async def _send(self, question: Question) -> HttpResponse:
        request = question.request
        if question.cause is Cause.GUESS and (request.method, request.origin, request.path) in self._held:
            self._note_probe(request, passes=False, reason="the gate has held it")
            raise UnreachableError("the gate has held it")
        await self._gate.upstream.throttle(request)  # the search and the browser share one rate limit
        self._client.extra_deny_rules = self._gate.tripwire.rules
        return await self._client.send(request, is_asset=question.is_asset, cause=question.cause)

    def _note_probe(self, request: Request, passes: bool, reason: str) -> None:
        operation = STATIC_FILES if passes and is_asset_path(request) else f"{request.method} {request.path}"
        self._gate.audit.note_probe(self._masker.mask_text(operation), passes, reason)
