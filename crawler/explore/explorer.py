"""Runs the tabs until nothing is left to try or time is up."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from typing import Any

from crawler.browser.session import GatedBrowser
from crawler.browser.window import Window
from crawler.errors import PageError, TabLostError
from crawler.explore.action import Action, PageLink
from crawler.explore.aim import Aim
from crawler.explore.checkpoint import Checkpoint
from crawler.explore.coverage import Coverage
from crawler.explore.frontier import Frontier, Strategy, page_of
from crawler.explore.missed import Missed, find_missed
from crawler.explore.navigator import Navigator
from crawler.explore.page_kinds import PageKinds, is_made_up
from crawler.explore.planner import Planner
from crawler.explore.routes import RouteTable
from crawler.explore.worker import Worker
from crawler.gate.exchange import GateExchange
from crawler.gate.har_writer import HarWriter
from crawler.login.session import CrawlSession
from har_to_tools.catalog.model import Operation
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, SignInError
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause
from har_to_tools.stopping import cancel_and_wait

log = logging.getLogger("crawler")
_ACTIONS_BETWEEN_ROUTE_CHECKS = 15
_PENDING_ACTIONS_PER_TAB = 8
_UNREACHABLE_AFTER = 60  # failed requests in a row
_UNREACHABLE_AT_END = 4  # a small site runs out of actions sooner


class Stop(StrEnum):
    """Why a crawl ended. Each value completes the sentence "It stopped because ..."."""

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
        """Whether the crawl ended normally, and was not cut short."""
        return self in (Stop.FINISHED, Stop.OUT_OF_TIME)


class Explorer:
    """Runs one worker for each tab, all from one frontier, and recovers from lost tabs and sessions."""

    def __init__(
        self, site: Site, gated: GatedBrowser, har_writer: HarWriter, masker: Masker, strategy: Strategy
    ) -> None:
        self._page_kinds = PageKinds()
        self.coverage = Coverage(self._page_kinds, masker)
        self._aim = Aim(self.coverage.operations)
        self.frontier = Frontier(strategy, self._aim)
        self.session = CrawlSession(site, gated, masker)
        self.incidents: Counter[str] = Counter()
        self.running: dict[Worker, Action] = {}
        self.problem = ""  # why it stopped, where that is a failure
        self._site = site
        self._gated = gated
        self._har_writer = har_writer
        self._masker = masker
        self._planner = Planner(site, self._page_kinds, self.frontier, self._aim)
        self._routes = RouteTable(self._page_kinds, self._planner)
        self._reads_routes = strategy == "ranked"
        self._workers: list[Worker] = []
        self._reopened: set[Action] = set()
        self._false_alarms: set[str] = set()  # pages that looked signed out while the session was valid
        self._progressed = asyncio.Event()
        self._stop: asyncio.Future[Stop] = asyncio.get_running_loop().create_future()
        self._failures_in_a_row = 0
        gated.gate.state.without_ids = self._page_kinds.without_ids
        gated.gate.observers += [self._observe, self.coverage.observe]

    def stop(self, reason: Stop, problem: str = "") -> None:
        """End the crawl. Only the first reason counts."""
        if not self._stop.done():
            self.problem = problem
            self._stop.set_result(reason)

    @property
    def focus(self) -> tuple[str, ...]:
        """What to try first: each a page's URL or path, a control's label, or an operation's name or path."""
        return self._aim.focus

    @focus.setter
    def focus(self, texts: tuple[str, ...]) -> None:
        self._aim.focus = texts

    def aim_at(self, operations: list[Operation]) -> None:
        """Prefer the pages and controls that may send those of the operations that have not been seen yet."""
        self._aim.aim_at(operations)

    def missed(self) -> Missed:
        pending = [*self.checkpoint().pending, *self.frontier.dropped]
        still_loading = {action.url for action in self.running.values() if action.kind == "visit"}
        return find_missed(
            pending, self._planner.triggers.keys() - still_loading, self.coverage, self._page_kinds, self._masker
        )

    def checkpoint(self) -> Checkpoint:
        # The gate of a resumed crawl knows nothing of the records that this one made up.
        actions = (*self.running.values(), *self.frontier.pending)
        pending = [
            action for action in actions if not any(is_made_up(each.url + each.locator) for each in action.steps)
        ]
        return Checkpoint(
            url=self._site.url,
            pending=pending,
            offered=self.frontier.offered,
            known_urls=self._planner.known_urls,
            operations=self.coverage.operations,
            held=self.coverage.held,
            triggers=self._planner.triggers,
        )

    def resume(self, saved: Checkpoint) -> None:
        self.frontier.pending += saved.pending
        self.frontier.offered.update(saved.offered)
        self._planner.known_urls |= saved.known_urls
        self.coverage.operations |= saved.operations
        self.coverage.held |= saved.held
        self._planner.triggers |= saved.triggers

    async def explore(self, first: Window, deadline: float) -> Stop:
        """Explore until the crawl stops. `first` must be signed in and show the app's first page."""
        if invalid := await first.call("invalidSelectors", self._site.exclude_elements):
            raise InputError(f"exclude_elements: '{invalid[0]}' is not a CSS selector.")
        worker = self._new_worker(first)
        await worker.navigator.scan()
        self._planner.note_start(worker.navigator.view.url)
        worker.queue_actions()
        with suppress(PageError):  # known now, it saves the other tabs a load of the app for each page
            worker.navigator.has_client_router = bool((await first.call("routerTable"))["routes"])
        self._planner.offer_link(PageLink(self.session.home), Cause.PAGE)
        for link in (*map(PageLink, self._aim.pages(worker.navigator.view.url)), *self.frontier.overdue.links):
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
            await cancel_and_wait(*tasks)

    def _observe(self, exchange: GateExchange) -> None:
        """Watch for an outage and for made-up records, and collect routes and ids from responses."""
        response = exchange.response
        is_own = exchange.request.origin in self._site.own_origins
        if exchange.created:
            for worker, action in self.running.items():
                if worker.navigator.window.activity is exchange.tab:
                    self._planner.offer_filled_list(action)
        if exchange.is_held or not (is_own or exchange.is_call):
            return
        if is_own and exchange.sent_at and not exchange.template:  # the crawler cuts off slow requests of its own
            self._failures_in_a_row = self._failures_in_a_row + 1 if exchange.has_failed else 0
            if self._failures_in_a_row >= _UNREACHABLE_AFTER:
                self.stop(Stop.SITE_LOST, exchange.error)
        if "javascript" in response.media:
            self._routes.note_script(response.body)
        elif response.status == 200 and exchange.has_json_data:
            self._page_kinds.note_response(exchange.request.segments, response.value)
            self._routes.note_response(response.value)

    def _new_worker(self, window: Window) -> Worker:
        navigator = Navigator(window, self._planner, self._har_writer, self._site.exclude_elements)
        worker = Worker(navigator, self._planner, self.frontier, self.coverage, self._gated.gate.tripwire)
        self._workers.append(worker)
        return worker

    async def _work(self, worker: Worker | None) -> None:
        """Perform actions until none is left. Without a worker, open another tab once there is enough work for it."""
        try:
            if worker is None:
                while len(self.frontier.pending) < _PENDING_ACTIONS_PER_TAB * len(self._workers):
                    await self._wait_for_progress()
                window = await self._gated.new_window()
                await self.session.share_with(window)
                worker = self._new_worker(window)
            while action := await self._next_action(worker):
                await self._attempt(worker, action)
                del self.running[worker]
                self._progressed.set()
            self.stop(Stop.SITE_LOST if self._failures_in_a_row >= _UNREACHABLE_AT_END else Stop.FINISHED)
        except SignInError as error:
            self.stop(Stop.SIGNED_OUT, str(error))
        except PageError as error:
            self.stop(Stop.BROWSER_LOST, str(error))

    async def _wait_for_progress(self) -> None:
        self._progressed.clear()
        await self._progressed.wait()

    async def _next_action(self, worker: Worker) -> Action | None:
        """The worker's next action. Waits while other tabs may still add some, and returns None at the end."""
        navigator = worker.navigator
        while True:
            async with self.session.lock:
                pass  # wait while another tab renews the session
            is_check_due = (self.frontier.tried + 1) % _ACTIONS_BETWEEN_ROUTE_CHECKS == 0
            if self._reads_routes and (is_check_due or not self.frontier.pending):
                await self._offer_routes(navigator)
            busy = {other.navigator.page for other in self._workers if other is not worker}
            if action := self.frontier.take(navigator.page, navigator.revealed_by, busy):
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
                self._routes.offer(navigator.view.url, table["base"], has_client_router=navigator.has_client_router)

    async def _attempt(self, worker: Worker, action: Action) -> None:
        """Perform an action and learn from its outcome. If it could not be done, it is queued once more."""
        navigator, activity = worker.navigator, worker.navigator.window.activity
        generation = self.session.generation
        unauthorized_before = activity.unauthorized
        started = time.monotonic()
        navigator.has_client_router |= any(other.navigator.has_client_router for other in self._workers)
        try:
            if navigator.is_tab_old and page_of(action.url) != navigator.page:
                await self._replace_tab(navigator)
            outcome = await worker.perform(action)
            if navigator.is_blank and await navigator.call("isStarting") and self._reopen(action):
                return
            may_be_signed_out = self._may_show_login(navigator, action) or activity.unauthorized > unauthorized_before
            if may_be_signed_out and await self._renew_session(worker, generation):
                outcome = None
        except TabLostError:
            self.incidents["tabs that crashed or hung were replaced"] += 1
            await self._replace_tab(navigator)
            if self._reopen(action):
                return
            outcome = "nothing"
        except PageError as error:
            log.debug("page error: %s", self._masker.mask_url(str(error)))
            self.incidents["actions failed in the page"] += 1
            navigator.needs_reload = True
            outcome = "nothing"
        log.debug("%4.1fs %-9s %s", time.monotonic() - started, outcome, self._masker.mask_url(action.describe()))
        if outcome is not None:
            self.frontier.learn(action, outcome)
        elif action.misses:
            self.incidents["controls could not be found again"] += 1
        else:
            action.misses += 1
            self.frontier.add(action)
        if self._gated.gate.failure:
            self.stop(Stop.CANNOT_RECORD, str(self._gated.gate.failure))

    def _reopen(self, action: Action) -> bool:
        """Queue a link once more whose page was not drawn in time, as on a busy machine. Returns whether it did."""
        if action.kind != "visit" or not action.found_on or action.may_write or action in self._reopened:
            return False
        self._reopened.add(action)
        self.frontier.add(action)
        return True

    async def _replace_tab(self, navigator: Navigator) -> None:
        await navigator.replace_tab()
        await self.session.share_with(navigator.window)

    def _may_show_login(self, navigator: Navigator, action: Action) -> bool:
        """A page that was a false alarm counts again when another one leads to it, as an expired session would."""
        is_expected = navigator.page in self._false_alarms and navigator.page == page_of(action.url)
        return navigator.view.asks_to_sign_in or (navigator.view.may_ask_to_sign_in and not is_expected)

    async def _renew_session(self, worker: Worker, generation: int) -> bool:
        """Sign in again if the session was lost. Returns whether it was."""
        navigator, page = worker.navigator, worker.navigator.page
        is_renewed = await self.session.renew(navigator.window, generation)
        await navigator.scan()
        if is_renewed:
            self.incidents["times the session was lost and renewed"] = self.session.generation - 1
        else:
            self._false_alarms.add(page)
        return is_renewed
