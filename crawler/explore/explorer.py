"""Running the tabs until nothing is left or time is up."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from typing import Any

from crawler.browser.session import GatedBrowser
from crawler.browser.window import Window
from crawler.errors import PageError, SignInError, TabLostError
from crawler.explore.action import Action, Link
from crawler.explore.checkpoint import Checkpoint
from crawler.explore.findings import Findings
from crawler.explore.frontier import Frontier, Strategy, page_of
from crawler.explore.navigator import Navigator
from crawler.explore.page_kinds import Places
from crawler.explore.planner import Planner
from crawler.explore.routes import RouteTable
from crawler.explore.worker import Worker
from crawler.gate.exchange import BROWSER_LEFT, Exchange
from crawler.gate.har_writer import Journal
from crawler.login.session import Session
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import is_json
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause

log = logging.getLogger("crawler")
_ROUTES_EVERY = 15
_MAX_PARSED_BYTES = 4 << 20
_UNREACHABLE_AFTER = 60  # requests in a row that the site did not answer
_UNREACHABLE_AT_END = 4  # a small site runs out of actions sooner


class Stop(StrEnum):
    FINISHED = "nothing was left to try"
    OUT_OF_TIME = "time was up"
    INTERRUPTED = "it was interrupted"
    SIGNED_OUT = "the session was lost and could not be renewed"
    BROWSER_LOST = "the browser closed"
    SITE_LOST = "the site stopped answering"
    CANNOT_RECORD = "the recording could not be written"
    CLOSED = "the window was closed"

    @property
    def is_whole(self) -> bool:
        """The crawl was not cut short."""
        return self in (Stop.FINISHED, Stop.OUT_OF_TIME)


class Explorer:
    def __init__(self, site: Site, gated: GatedBrowser, journal: Journal, masker: Masker, strategy: Strategy) -> None:
        self._places = Places()
        self.frontier = Frontier(strategy)
        self.findings = Findings(self._places, masker)
        self.session = Session(site, gated, masker)
        self.troubles: Counter[str] = Counter()
        self.running: dict[Worker, Action] = {}
        self.problem = ""  # why it stopped, where that is a failure
        self._site = site
        self._gated = gated
        self._journal = journal
        self._masker = masker
        self._planner = Planner(site, self._places, self.frontier)
        self._routes = RouteTable(self._places, self._planner)
        self._reads_routes = strategy == "ranked"
        self._workers: list[Worker] = []
        self._progressed = asyncio.Event()
        self._stop: asyncio.Future[Stop] = asyncio.get_running_loop().create_future()
        self._unanswered = 0
        gated.gate.history.without_ids = self._places.without_ids
        gated.gate.observers += [self._observe, self.findings.observe]

    def stop(self, reason: Stop, problem: str = "") -> None:
        if not self._stop.done():
            self.problem = problem
            self._stop.set_result(reason)

    def checkpoint(self) -> Checkpoint:
        pending = [*self.running.values(), *self.frontier.pending]
        findings = self.findings
        return Checkpoint(
            self._site.url,
            pending,
            self.frontier.offered,
            self._planner.known_urls,
            findings.operations,
            findings.held,
            self._planner.triggers,
        )

    def resume(self, saved: Checkpoint) -> None:
        self.frontier.pending += saved.pending
        self.frontier.offered.update(saved.offered)
        self._planner.known_urls |= saved.known_urls
        self.findings.operations |= saved.operations
        self.findings.held |= saved.held
        self._planner.triggers |= saved.triggers

    async def explore(self, first: Window, deadline: float) -> Stop:
        """`first` is signed in, and on the app's first page."""
        if wrong := await first.call("invalidSelectors", self._site.exclude_elements):
            raise InputError(f"exclude_elements: '{wrong[0]}' is not a CSS selector.")
        worker = self._new_worker(first)
        await worker.navigator.look()
        self._planner.note_start(worker.navigator.view.url)
        worker.harvest()
        self._planner.offer_link(Link(self.session.home), Cause.PAGE)
        for link in self.frontier.overdue.links:
            self._planner.offer_guess(link)
        tasks = [asyncio.create_task(self._work(worker))]
        tasks += [asyncio.create_task(self._work(None)) for _ in range(self._site.tabs - 1)]
        try:
            awaited: list[asyncio.Future[Any]] = [self._stop, *tasks]
            done, _ = await asyncio.wait(awaited, timeout=deadline - time.monotonic(), return_when="FIRST_COMPLETED")
            for task in done:
                task.result()
            self.stop(Stop.OUT_OF_TIME)
            return self._stop.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _observe(self, exchange: Exchange) -> None:
        response = exchange.response
        if exchange.is_held or (exchange.request.origin not in self._site.own_origins and not exchange.is_call):
            return
        if exchange.request.origin in self._site.own_origins and exchange.sent:
            self._unanswered = self._unanswered + 1 if exchange.error not in ("", BROWSER_LEFT) else 0
            if self._unanswered >= _UNREACHABLE_AFTER:
                self.stop(Stop.SITE_LOST, exchange.error)
        if "javascript" in response.media:
            self._routes.note_script(response.body)
        elif (
            is_json(response.media)
            and not exchange.is_asset
            and response.status == 200
            and exchange.size < _MAX_PARSED_BYTES
        ):
            self._places.note_response(exchange.request.segments, response.value)
            self._routes.note_response(response.value)

    def _new_worker(self, window: Window) -> Worker:
        navigator = Navigator(window, self._planner, self._journal, self._site.exclude_elements)
        self._workers.append(Worker(navigator, self._planner, self.frontier, self.findings, self._gated.gate.tripwire))
        return self._workers[-1]

    async def _work(self, worker: Worker | None) -> None:
        try:
            if worker is None:  # a further tab, opened only once there is work for it
                while len(self.frontier.pending) < 8 * len(self._workers):
                    await self._wait_for_progress()
                window = await self._gated.new_window()
                await self.session.share_with(window)
                worker = self._new_worker(window)
            while action := await self._next(worker):
                await self._attempt(worker, action)
                del self.running[worker]
                self._progressed.set()
            self.stop(Stop.SITE_LOST if self._unanswered >= _UNREACHABLE_AT_END else Stop.FINISHED)
        except SignInError as error:
            self.stop(Stop.SIGNED_OUT, str(error))
        except PageError as error:
            self.stop(Stop.BROWSER_LOST, str(error))

    async def _wait_for_progress(self) -> None:
        self._progressed.clear()
        await self._progressed.wait()

    async def _next(self, worker: Worker) -> Action | None:
        navigator = worker.navigator
        while True:
            async with self.session.lock:
                pass  # wait out a renewal
            if self._reads_routes and (
                not self.frontier.pending or self.frontier.tried % _ROUTES_EVERY == _ROUTES_EVERY - 1
            ):
                await self._offer_routes(navigator)
            busy = {other.navigator.page for other in self._workers if other is not worker}
            if action := self.frontier.take(navigator.page, navigator.brought_up_by, busy):
                self.running[worker] = action
                return action
            if not self.running:
                return None
            await self._wait_for_progress()

    async def _offer_routes(self, navigator: Navigator) -> None:
        if self._planner.is_own(navigator.view.url):
            with suppress(PageError):
                table = await navigator.window.call("routerTable")
                self._routes.note_router(table["routes"])
                self._routes.offer(navigator.view.url, table["base"], routes_itself=navigator.routes_itself)

    async def _attempt(self, worker: Worker, action: Action) -> None:
        navigator, activity = worker.navigator, worker.navigator.window.activity
        generation, unauthorized, started = self.session.generation, activity.unauthorized, time.monotonic()
        navigator.routes_itself |= any(other.navigator.routes_itself for other in self._workers)
        try:
            if navigator.is_worn and page_of(action.url) != navigator.page:
                await self._replace_tab(navigator)
            outcome = await worker.perform(action)
            is_suspect = navigator.view.asks_to_sign_in or activity.unauthorized > unauthorized
            if is_suspect and await self._renewed(worker, generation):
                outcome = None
        except TabLostError:
            self.troubles["tabs that crashed or hung were replaced"] += 1
            await self._replace_tab(navigator)
            outcome = "nothing"
        except PageError as error:
            log.debug("page error: %s", self._masker.url(str(error)))
            self.troubles["actions failed in the page"] += 1
            navigator.is_spoiled, outcome = True, "nothing"
        log.debug("%4.1fs %-9s %s", time.monotonic() - started, outcome, self._masker.url(action.describe()))
        if outcome is not None:
            self.frontier.learn(action, outcome)
        elif action.misses:
            self.troubles["controls could not be found again"] += 1
        else:
            action.misses += 1
            self.frontier.add(action)
        if self._gated.gate.failure:
            self.stop(Stop.CANNOT_RECORD, str(self._gated.gate.failure))

    async def _replace_tab(self, navigator: Navigator) -> None:
        await navigator.replace_tab()
        await self.session.share_with(navigator.window)

    async def _renewed(self, worker: Worker, generation: int) -> bool:
        navigator = worker.navigator
        is_renewed = await self.session.renew(navigator.window, generation)
        await navigator.look()
        if is_renewed:
            self.troubles["times the session was lost and renewed"] = self.session.generation - 1
        return is_renewed
