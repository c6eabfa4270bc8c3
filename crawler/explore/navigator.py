"""One tab's whereabouts: what it shows, and the cheapest way to another page."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from crawler.browser.base import Frame
from crawler.browser.window import Window, within_time
from crawler.errors import PageError, TabLostError
from crawler.explore.action import Action, Link, Scan
from crawler.explore.frontier import page_of
from crawler.explore.planner import Planner
from crawler.gate.har_writer import Journal
from crawler.gate.triggers import Trigger
from har_to_tools.safety.verdict import Cause

# A tab's process grows with every page that it draws, and only closing it gives the memory back.
_TAB_LIFE_SECONDS = 75.0
_STARTS_WITHIN_SECONDS = 4.0
_DRAWS_WITHIN_SECONDS = 1.2
_MENU_DELAY_MS = 150


class Navigator:
    def __init__(self, window: Window, planner: Planner, journal: Journal, excluded: tuple[str, ...]) -> None:
        self.window = window
        self.view = Scan()
        self.frames: dict[str, Frame] = {}  # by the address of each control showing
        self.brought_up_by: dict[str, Action | None] = {}
        self.is_spoiled = False  # a mock response may have left the app in a state of its own
        self.routes_itself = False  # following a link has changed the page without loading it
        self._planner = planner
        self._journal = journal
        self._excluded = excluded
        self._opened_at = time.monotonic()
        self._last_commit: Trigger | None = None
        self._overlay_stays_on = ""
        self._last_cause: Action | None = None

    @property
    def page(self) -> str:
        return page_of(self.view.url)

    def begin(self, trigger: Trigger) -> None:
        self.window.activity.begin(trigger)
        if trigger.cause >= Cause.OPENER:
            self._last_commit = Trigger(trigger.label, Cause.ACTION, trigger.page)

    async def call(self, function: str, *arguments: Any, address: str = "") -> Any:
        """None if the page navigated before it could answer."""
        try:
            return await self.window.call(function, *arguments, self._excluded, frame=self.frames.get(address))
        except TabLostError:
            raise
        except PageError:
            return None

    async def look(self, cause: Action | None = None) -> None:
        """Scan every frame. Controls that were not there before are put down to `cause`."""
        try:
            answers = await self.window.call_everywhere("scan", self._excluded)
        except TabLostError:
            raise
        except PageError:
            await self.window.settle()
            answers = await self.window.call_everywhere("scan", self._excluded)
        scans = [(frame, msgspec.convert(answer, Scan)) for frame, answer in answers]
        view = msgspec.structs.replace(scans[0][1], controls=[], links=[], notices={})
        self.frames = {}
        for index, (frame, scan) in enumerate(scans):
            if not self._planner.is_own(scan.url) and not (index and scan.url.startswith(("about:", "blob:"))):
                continue
            view.links += [*scan.links, *([Link(scan.url, place="navigation")] if index else [])]
            view.notices |= scan.notices
            for control in scan.controls:
                if control.address not in self.frames:
                    self.frames[control.address] = frame
                    view.controls.append(control)
        is_same_page = page_of(view.url) == self.page and view.loaded_at == self.view.loaded_at
        earlier = self.brought_up_by if is_same_page else {}
        self.brought_up_by = {address: earlier.get(address, cause if is_same_page else None) for address in self.frames}
        self.view, self._last_cause = view, cause

    @property
    def is_worn(self) -> bool:
        return time.monotonic() - self._opened_at > _TAB_LIFE_SECONDS

    async def replace_tab(self) -> None:
        self.window.activity.begin(self._last_commit or Trigger())  # for what the page sends as it closes
        await self.window.reopen()
        self.view, self.frames, self.brought_up_by = Scan(), {}, {}
        self._opened_at = time.monotonic()

    async def go(self, url: str, trigger: Trigger, *, reload: bool = False) -> None:
        started = time.time()
        activity = self.window.activity
        await within_time(self.window.tab.close_popups())
        activity.page_id = self._journal.page(url, "", started)
        if reload or self.is_spoiled or not await self._route(url, trigger):
            await self._load(url, trigger)
        self.brought_up_by = dict.fromkeys(self.frames)
        self._journal.note_load(activity.page_id, self.view.title, time.time() - started)

    async def _route(self, url: str, trigger: Trigger) -> bool:
        """Through the app's own router or link. Whether that worked."""
        is_linked = any(link.url == url for link in self.view.links)
        is_hash = "#" in url and url.partition("#")[0] == self.view.url.partition("#")[0]
        if url.split("/")[:3] != self.view.url.split("/")[:3] or not (is_linked or is_hash or self.routes_itself):
            return False
        await self.dismiss()
        before, activity = self.view, self.window.activity
        held_reads, held_pages = activity.held_reads, activity.held_pages
        # A click also runs the link's listeners, and what they send is no more trusted than the link.
        is_unvouched = is_linked and trigger.cause.is_unvouched
        self.begin(replace(trigger, then=max(trigger.then, trigger.cause)) if is_unvouched else trigger)
        way = await self.call("route", url)
        deadline = time.monotonic() + _DRAWS_WITHIN_SECONDS
        while True:
            await self.window.settle()
            await self.look()
            if self.view.loaded_at != before.loaded_at or activity.trigger.then is Cause.ACTION:
                return True
            if activity.held_pages > held_pages and trigger.cause > Cause.NAVIGATION:
                return True  # loading it would be held as well
            has_arrived = self._planner.are_alike(url, before.url) or not await self.call("isStillThere")
            if has_arrived or time.monotonic() > deadline or way == "refused":
                break
        if has_arrived and way == "link":
            self.note_move(before)
        has_moved = self.view.url != before.url or self.view.url == url
        # What was held here on account of some control, only a fresh page may send.
        is_whole = not self.is_blank and (activity.held_reads == held_reads or trigger.then is not Cause.PAGE)
        return has_moved and has_arrived and is_whole

    def note_move(self, before: Scan) -> None:
        is_same_document = self.view.loaded_at == before.loaded_at
        self.routes_itself |= is_same_document and self.page != page_of(before.url)

    async def _load(self, url: str, trigger: Trigger) -> None:
        if self._last_commit or "#" in url or self.view.url == url:
            # What a page sends as it closes belongs to the last control that could write.
            self.window.activity.begin(self._last_commit or Trigger())
            await within_time(self.window.tab.goto("about:blank"))
            await self.window.settle(1)
            self._last_commit = None
        self.begin(trigger)
        await self.window.load(url, replace(trigger, is_fresh=True))
        await self.look()
        deadline = time.monotonic() + _STARTS_WITHIN_SECONDS
        while self.is_blank and time.monotonic() < deadline and await self.call("isStarting"):
            await self.window.settle()
            await self.look()
        self.is_spoiled = False

    async def shows(self, address: str) -> bool:
        """Menus often open after a delay that no event announces."""
        for _ in range(3):
            if address in self.frames:
                return True
            await self.window.call("quiet", _MENU_DELAY_MS)
            await self.look(self._last_cause)
        return address in self.frames

    @property
    def is_blank(self) -> bool:
        return len(self.view.controls) + len(self.view.links) < 2

    async def dismiss(self) -> None:
        """Close dialogs and menus."""
        if not self.view.has_overlay or self._overlay_stays_on == self.page:
            return
        self.begin(Trigger("Cancel", Cause.ACTION, self.view.title))
        with suppress(PageError):
            await within_time(self.window.tab.press("Escape"))
            await self.window.settle(2)
            if await self.call("hasOverlay"):
                await self.call("dismiss")
                await self.window.settle(2)
        await self.look()
        if self.view.has_overlay:
            self._overlay_stays_on = self.page
