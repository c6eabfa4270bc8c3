"""Navigation of one tab: what it shows, and the cheapest way to get to another page."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import msgspec

from crawler.browser.base import PageFrame
from crawler.browser.window import Window, with_timeout
from crawler.errors import PageError, TabLostError
from crawler.explore.action import Action, PageLink, Scan
from crawler.explore.frontier import page_of
from crawler.explore.planner import Planner
from crawler.gate.har_writer import HarWriter
from crawler.gate.triggers import Trigger
from har_to_tools.safety.verdict import Cause

# A tab's process grows with every page that it draws, and only closing it gives the memory back.
_TAB_LIFE_SECONDS = 75.0
# What no event announces is waited for in pauses of the page's idle time, which a busy machine stretches.
_PAUSE_TICKS = 7
_PAUSES_FOR_START = 20
_PAUSES_FOR_ROUTE = 5
_PAUSES_FOR_MENU = 3
_UNLOAD_SECONDS = 1
_DISMISS_SECONDS = 2


class Navigator:
    """Moves one tab between pages, and keeps the latest scan of it in `view`."""

    def __init__(self, window: Window, planner: Planner, har_writer: HarWriter, excluded: tuple[str, ...]) -> None:
        self.window = window
        self.view = Scan()
        self.frames: dict[str, PageFrame] = {}  # the frame of each visible control, by its locator
        self.revealed_by: dict[str, Action | None] = {}  # the action that revealed each; None if the page did
        self.needs_reload = False  # the app is in a state of its own
        self.stale_pages: set[str] = set()  # those that got a mock response to a read, which the app may have kept
        self.has_client_router = False  # following a link has changed the page without loading it
        self._planner = planner
        self._har_writer = har_writer
        self._excluded = excluded  # CSS selectors
        self._opened_at = time.monotonic()
        self._last_write_trigger: Trigger | None = None  # of the last control on this page that could write
        self._page_with_stuck_overlay = ""
        self._last_action: Action | None = None

    @property
    def page(self) -> str:
        return page_of(self.view.url)

    def begin(self, trigger: Trigger) -> None:
        """Attribute the tab's requests to `trigger`, and remember it if it may write."""
        self.window.activity.begin(trigger)
        if trigger.cause >= Cause.OPENER:
            self._last_write_trigger = Trigger(trigger.label, Cause.ACTION, trigger.page)

    async def call(self, function: str, *arguments: Any, locator: str = "") -> Any:
        """Call a page script in the frame that has the control. Returns None if the page navigated meanwhile."""
        try:
            return await self.window.call(function, *arguments, self._excluded, frame=self.frames.get(locator))
        except TabLostError:
            raise
        except PageError:
            return None

    async def scan(self, action: Action | None = None) -> None:
        """Scan every frame into `view`. Controls that were not there before count as revealed by `action`."""
        try:
            results = await self.window.call_everywhere("scan", self._excluded)
        except TabLostError:
            raise
        except PageError:
            await self.window.settle()
            results = await self.window.call_everywhere("scan", self._excluded)
        view, self.frames = self._merge_scans([(frame, msgspec.convert(result, Scan)) for frame, result in results])
        is_same_page = page_of(view.url) == self.page and view.loaded_at == self.view.loaded_at
        if is_same_page:
            self.revealed_by = {locator: self.revealed_by.get(locator, action) for locator in self.frames}
        else:
            self.revealed_by = dict.fromkeys(self.frames)
        self.view = view
        self._last_action = action

    def _merge_scans(self, scans: list[tuple[PageFrame, Scan]]) -> tuple[Scan, dict[str, PageFrame]]:
        """One scan for the site's own frames, and the frame of each control. The main frame must come first."""
        _, main_scan = scans[0]
        view = msgspec.structs.replace(main_scan, controls=[], links=[], notices={})
        frames: dict[str, PageFrame] = {}
        for frame, scan in scans:
            is_inner = scan is not main_scan
            if not self._planner.is_own(scan.url) and not (is_inner and scan.url.startswith(("about:", "blob:"))):
                continue
            view.links += scan.links
            if is_inner:  # a frame's document is a page too
                view.links.append(PageLink(scan.url, place="navigation"))
            view.notices |= scan.notices
            for control in scan.controls:
                if control.locator not in frames:
                    frames[control.locator] = frame
                    view.controls.append(control)
        return view, frames

    @property
    def is_tab_old(self) -> bool:
        return time.monotonic() - self._opened_at > _TAB_LIFE_SECONDS

    async def replace_tab(self) -> None:
        self.window.activity.begin(self._last_write_trigger or Trigger())  # for what the page sends as it closes
        await self.window.reopen()
        self.view = Scan()
        self.frames = {}
        self.revealed_by = {}
        self._opened_at = time.monotonic()

    async def go(self, url: str, trigger: Trigger, *, reload: bool = False) -> None:
        """Go to a page and scan it. It is loaded only if the app's own router cannot get there, or with `reload`."""
        started = time.time()
        activity = self.window.activity
        await with_timeout(self.window.tab.close_popups())
        activity.page_id = self._har_writer.page(url, "", started)
        must_load = reload or self.needs_reload or page_of(url) in self.stale_pages
        if must_load or not await self._go_without_loading(url, trigger):
            await self._load(url, trigger)
        self.revealed_by = dict.fromkeys(self.frames)
        self._har_writer.note_load(activity.page_id, self.view.title, time.time() - started)

    async def _go_without_loading(self, url: str, trigger: Trigger) -> bool:
        """Go to a page through the app's own router or link. Returns whether that worked."""
        is_linked = any(link.url == url for link in self.view.links)
        is_hash = "#" in url and url.partition("#")[0] == self.view.url.partition("#")[0]
        is_same_origin = _scheme_and_host(url) == _scheme_and_host(self.view.url)
        if not is_same_origin or not (is_linked or is_hash or self.has_client_router):
            return False
        await self.dismiss()
        before, activity = self.view, self.window.activity
        held_reads, held_pages = activity.held_reads, activity.held_pages
        # A click also runs the link's listeners, and what they send is no more trusted than the link.
        if is_linked and trigger.cause.is_ambiguous:
            self.begin(replace(trigger, then=max(trigger.then, trigger.cause)))
        else:
            self.begin(trigger)
        method = await self.call("goToRoute", url)
        for pauses in count():
            await self.window.settle()
            await self.scan()
            if self.view.loaded_at != before.loaded_at or activity.trigger.then is Cause.ACTION:
                return True
            if activity.held_pages > held_pages and trigger.cause > Cause.NAVIGATION:
                return True  # loading it would be held as well
            has_arrived = self._planner.is_same_kind_of_page(url, before.url) or not await self.call("showsOldPage")
            if has_arrived or pauses == _PAUSES_FOR_ROUTE or method == "refused":
                break
            await self._pause()
        if has_arrived and method == "link":
            self.note_move(before)
        has_moved = self.view.url != before.url or self.view.url == url
        # A read that was held because of some control passes only from a freshly loaded page.
        is_complete = not self.is_blank and (activity.held_reads == held_reads or trigger.then is not Cause.PAGE)
        return has_moved and has_arrived and is_complete

    def note_move(self, before: Scan) -> None:
        """Learn that the app has a client-side router, if the page changed without being loaded."""
        is_same_document = self.view.loaded_at == before.loaded_at
        if is_same_document and self.page != page_of(before.url):
            self.has_client_router = True

    async def _load(self, url: str, trigger: Trigger) -> None:
        if self._last_write_trigger or "#" in url or self.view.url == url:
            # What a page sends as it closes belongs to the last control that could write.
            self.window.activity.begin(self._last_write_trigger or Trigger())
            await with_timeout(self.window.tab.goto("about:blank"))
            await self.window.settle(_UNLOAD_SECONDS)
            self._last_write_trigger = None
        self.begin(trigger)
        await self.window.load(url, replace(trigger, is_fresh=True))
        await self.scan()
        for _ in range(_PAUSES_FOR_START):
            if not (self.is_blank and await self.call("isStarting")):
                break
            await self._pause()
            await self.window.settle()
            await self.scan()
        self.needs_reload = False
        self.stale_pages.clear()

    async def _pause(self) -> None:
        await self.call("quiet", _PAUSE_TICKS)

    async def wait_for_control(self, locator: str) -> bool:
        """Whether the control appears. Menus often open after a delay that no event announces."""
        for _ in range(_PAUSES_FOR_MENU):
            if locator in self.frames:
                return True
            await self._pause()
            await self.scan(self._last_action)
        return locator in self.frames

    @property
    def is_blank(self) -> bool:
        return len(self.view.controls) + len(self.view.links) < 2

    async def dismiss(self) -> None:
        """Close dialogs and menus."""
        if not self.view.has_overlay or self._page_with_stuck_overlay == self.page:
            return
        self.begin(Trigger("Cancel", Cause.ACTION, self.view.title))
        with suppress(PageError):
            await with_timeout(self.window.tab.press("Escape"))
            await self.window.settle(_DISMISS_SECONDS)
            if await self.call("hasOverlay"):
                await self.call("dismiss")
                await self.window.settle(_DISMISS_SECONDS)
        await self.scan()
        if self.view.has_overlay:
            self._page_with_stuck_overlay = self.page


def _scheme_and_host(url: str) -> list[str]:
    return url.split("/")[:3]
