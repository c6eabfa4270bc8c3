"""A tab behind the gate: calling the page scripts, and waiting on events until the page has settled."""

import asyncio
import json
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

from crawler.browser.base import Browser, Frame, Tab, TabOptions
from crawler.errors import PageError, TabLostError
from crawler.gate.gate import Gate
from crawler.gate.tabs import PATIENCE_SECONDS
from crawler.gate.triggers import Trigger

HUNG_AFTER_SECONDS = 12.0
_QUIET_MS = 60
_MISSING = "the page script is missing"
T = TypeVar("T")


@cache
def script(*names: str) -> str:
    """The named files from `scripts/`, in one scope, so that they share their functions but no globals."""
    parts = (files("crawler.browser").joinpath(f"scripts/{name}.js").read_text(encoding="utf-8") for name in names)
    opening = "(() => { if (window.__harCrawler) return; const api = window.__harCrawler = {};"
    return "\n".join((opening, *parts, "})();"))


CRAWL_SCRIPTS = (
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
    "actions",
    "routes",
    "login",
    "storage",
)
PERSON_SCRIPTS = ("listeners", "dom", "labels", "markup", "login", "storage", "person")


class Window:
    tab: Tab

    def __init__(self, browser: Browser, gate: Gate, user_agent: str, *, by_person: bool = False) -> None:
        number, self.activity = gate.new_tab()
        self._browser = browser
        self._script = script(*(PERSON_SCRIPTS if by_person else CRAWL_SCRIPTS))
        on_confirm = None if by_person else self._on_confirm
        self._options = TabOptions(gate.identity.user_agent(user_agent, number), self._script, on_confirm)

    async def open(self) -> None:
        self.tab = await within_time(self._browser.new_tab(self._options), 60)

    async def reopen(self) -> None:
        old = self.tab
        await self.open()  # first, since a browser may exit with its last tab
        with suppress(PageError):
            await within_time(old.close())

    def _on_confirm(self, message: str) -> None:
        """Whatever asks "are you sure?" is about to write."""
        self.activity.trigger = self.activity.trigger.raised("OK")

    async def call(self, function: str, *arguments: Any, frame: Frame | None = None) -> Any:
        frame = frame or self.tab.frames()[0]
        # As text both ways: old pages replace built-ins that the drivers' own serialisers need.
        expression = f"window.__harCrawler ? __harCrawler.run({json.dumps([function, *arguments])}) : null"
        answer = await within_time(frame(expression))
        if answer is None:  # a popup, which started without the script
            await within_time(frame(self._script))
            answer = await within_time(frame(expression))
        if answer is None:
            raise PageError(_MISSING)
        value, points = json.loads(answer)
        for point in points:  # controls that answer only to the real mouse
            await within_time(self.tab.click(*point))
        return value

    async def call_everywhere(self, function: str, *arguments: Any) -> list[tuple[Frame, Any]]:
        """The answer of each frame that gives one."""
        main, *others = self.tab.frames()
        answers = [(main, await self.call(function, *arguments, frame=main))]
        for frame in others[:12]:
            with suppress(PageError):  # a frame that never loads must not stall the rest
                answers.append((frame, await within_time(self.call(function, *arguments, frame=frame), 2)))
        return answers

    async def load(self, url: str, trigger: Trigger) -> None:
        self.activity.begin(trigger)
        await within_time(self.tab.goto(url), 60)
        await self.settle(15, patience=8)

    async def settle(self, limit: float = 6, *, patience: float = PATIENCE_SECONDS) -> None:
        """Wait until no request is open, no short timer is due, and the DOM has stopped changing."""
        deadline = time.monotonic() + limit
        while time.monotonic() < deadline:
            await self.activity.idle(deadline, patience=patience)
            requests = self.activity.requests
            try:
                is_loaded = await self.call("quiet", _QUIET_MS)
            except TabLostError:
                raise
            except PageError:  # it navigated meanwhile
                await asyncio.sleep(0.02)
                continue
            if is_loaded and self.activity.requests == requests and not self.activity.is_busy:
                return


async def within_time(work: Awaitable[T], seconds: float | None = None) -> T:
    try:
        # Not `wait_for`: before Python 3.12 it can swallow a cancellation, and the crawl would never stop.
        async with asyncio.timeout(seconds or HUNG_AFTER_SECONDS):
            return await work
    except TimeoutError:
        raise TabLostError("the page hangs") from None
