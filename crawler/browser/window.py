"""One tab behind the gate: calls the page scripts, loads pages, and waits until they have settled."""

import asyncio
import json
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

from crawler.browser.base import Browser, PageFrame, Tab, TabOptions
from crawler.errors import PageError, TabLostError
from crawler.gate.gate import Gate
from crawler.gate.tabs import LONG_POLL_SECONDS
from crawler.gate.triggers import Trigger

HUNG_AFTER_SECONDS = 12.0
_QUIET_TICKS = 3  # see `hooks.js`
_OPEN_SECONDS = 60  # to open a tab, or to load a page
_LOAD_SETTLE_SECONDS = 15
_LOAD_REQUEST_SECONDS = 8
_RETRY_SECONDS = 0.02
_MAX_OTHER_FRAMES = 12
_OTHER_FRAME_SECONDS = 2
_LONGEST_CALL_SECONDS = 40
_RUN = "window.__harCrawler ? __harCrawler.run({}) : null"
T = TypeVar("T")


@cache
def _bundle_scripts(names: tuple[str, ...]) -> str:
    """Join files from `scripts/` in one function scope, so that they share their names but add no globals.

    A script makes a function callable from Python by adding it to `api`.
    """
    parts = (files("crawler.browser").joinpath(f"scripts/{name}.js").read_text(encoding="utf-8") for name in names)
    opening = "(() => { if (window.__harCrawler) return; const api = window.__harCrawler = {};"
    return "\n".join((opening, *parts, "})();"))


_CRAWL_SCRIPTS = (
    "listeners",
    "hooks",
    "dom",
    "labels",
    "clickable",
    "markup",
    "scan",
    "input",
    "values",
    "forms",
    "fields",
    "validation",
    "choosers",
    "editors",
    "filling",
    "actions",
    "routes",
    "login",
    "storage",
)
_PERSON_SCRIPTS = ("listeners", "dom", "labels", "markup", "fields", "login", "storage", "person")


class Window:
    """A browser tab, together with the gate's record of its activity."""

    tab: Tab

    def __init__(self, browser: Browser, gate: Gate, user_agent: str, *, by_person: bool = False) -> None:
        number, self.activity = gate.new_tab()
        self._browser = browser
        self._is_loading = False
        self._script = _bundle_scripts(_PERSON_SCRIPTS if by_person else _CRAWL_SCRIPTS)
        on_confirm = None if by_person else self._on_confirm
        self._options = TabOptions(gate.identity.user_agent(user_agent, number), self._script, on_confirm)

    async def open(self) -> None:
        self.tab = await with_timeout(self._browser.new_tab(self._options), _OPEN_SECONDS)

    async def reopen(self) -> None:
        """Replace the tab with a new, empty one."""
        old = self.tab
        await self.open()  # first, since a browser may exit with its last tab
        with suppress(PageError):
            await with_timeout(old.close())

    def _on_confirm(self, message: str) -> None:
        """Treat the current control as an action: whatever asks "Are you sure?" is about to write."""
        self.activity.trigger = self.activity.trigger.as_action("OK")

    async def call(self, function: str, *arguments: Any, frame: PageFrame | None = None) -> Any:
        """Call a function of the page scripts in a frame, by default the main one, and return its result."""
        frame = frame or self.tab.frames()[0]
        # JSON text goes both ways, because old pages replace built-ins that the drivers' own serialisers need.
        expression = _RUN.format(json.dumps([function, *arguments]))
        # An app that is starting may keep a busy machine from answering for a long time.
        result = await with_timeout(frame(expression), _OPEN_SECONDS if self._is_loading else None)
        if result is None:  # a popup, which started without the script
            await with_timeout(frame(self._script))
            result = await with_timeout(frame(expression))
        deadline = time.monotonic() + _LONGEST_CALL_SECONDS
        while result is not None:
            value, request = json.loads(result)
            if request is None:
                return value
            if time.monotonic() > deadline:
                raise PageError("the page script does not finish")
            await self._serve(request, deadline)
            result = await with_timeout(frame(_RUN.format("[]")))
        raise PageError("the page script is missing")

    async def _serve(self, request: list[Any], deadline: float) -> None:
        """Do what a page script has paused for."""
        match request:
            case ["click", x, y]:
                await with_timeout(self.tab.click(x, y))
            case ["type", text]:
                await with_timeout(self.tab.type(text))
            case ["wait"]:
                await self.activity.wait_until_idle(deadline)

    async def call_everywhere(self, function: str, *arguments: Any) -> list[tuple[PageFrame, Any]]:
        """Call a function in every frame. Returns each frame that gave a result, the main frame first."""
        main, *others = self.tab.frames()
        results = [(main, await self.call(function, *arguments, frame=main))]
        for frame in others[:_MAX_OTHER_FRAMES]:
            with suppress(PageError):  # a frame that never loads must not stall the rest
                results.append(
                    (frame, await with_timeout(self.call(function, *arguments, frame=frame), _OTHER_FRAME_SECONDS))
                )
        return results

    async def load(self, url: str, trigger: Trigger) -> None:
        """Load a page, attribute its requests to `trigger`, and wait until it has settled."""
        self.activity.begin(trigger)
        await with_timeout(self.tab.goto(url), _OPEN_SECONDS)
        self._is_loading = True
        try:
            await self.settle(_LOAD_SETTLE_SECONDS, request_timeout=_LOAD_REQUEST_SECONDS)
        finally:
            self._is_loading = False

    async def settle(self, limit: float = 6, *, request_timeout: float = LONG_POLL_SECONDS) -> None:
        """Wait until no request is open, no short timer is due, and the DOM has stopped changing.

        It waits at most `limit` seconds in all, and at most `request_timeout` seconds for any one request.
        """
        deadline = time.monotonic() + limit
        while time.monotonic() < deadline:
            await self.activity.wait_until_idle(deadline, request_timeout=request_timeout)
            requests, checked_at = self.activity.requests, time.monotonic()
            try:
                is_loaded = await self.call("quiet", _QUIET_TICKS)
            except TabLostError:
                raise
            except PageError:  # it navigated meanwhile
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if is_loaded and self.activity.requests == requests and not self.activity.is_busy:
                self.activity.settled_at = checked_at
                return


async def with_timeout(work: Awaitable[T], seconds: float | None = None) -> T:
    """Await a browser operation. If it takes too long, the tab is taken to hang, and `TabLostError` is raised."""
    try:
        # Not `wait_for`: before Python 3.12 it can swallow a cancellation, and the crawl would never stop.
        async with asyncio.timeout(seconds or HUNG_AFTER_SECONDS):
            return await work
    except TimeoutError:
        raise TabLostError("the page hangs") from None
