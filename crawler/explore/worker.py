"""One tab, doing one action at a time."""

from dataclasses import replace

from crawler.explore.action import Action, Link
from crawler.explore.findings import Findings
from crawler.explore.frontier import Frontier, Outcome, page_of
from crawler.explore.navigator import Navigator
from crawler.explore.planner import Planner
from crawler.gate.triggers import Intent, Trigger


class Worker:
    def __init__(self, navigator: Navigator, planner: Planner, frontier: Frontier, findings: Findings) -> None:
        self.navigator = navigator
        self._planner = planner
        self._frontier = frontier
        self._findings = findings

    async def perform(self, action: Action) -> Outcome | None:
        """None if its control could not be found."""
        activity = self.navigator.window.activity
        if action.kind != "visit" and not await self._reach(action):
            return None
        found = self._findings.found_by[activity]
        is_novel = await (self._visit(action) if action.kind == "visit" else self._use(action))
        return "operation" if self._findings.found_by[activity] > found else "controls" if is_novel else "nothing"

    def harvest(self, cause: Action | None = None, *, links_only: bool = False) -> bool:
        """Queue what the tab shows. Whether any of it is of a new kind."""
        view, brought_up_by = self.navigator.view, self.navigator.brought_up_by
        if view.asks_to_sign_in or not self._planner.is_own(view.url) or self._planner.is_excluded(view.url):
            return False
        novel = [self._planner.offer_links(view.links)]
        if not links_only:
            self._planner.offer_link(Link(view.url), is_open=True)
            for control in view.controls:
                parent = brought_up_by[control.address]
                if parent is None or parent is cause:
                    novel.append(self._planner.offer_control(control, parent.url if parent else view.url, parent))
        return any(novel)

    async def _visit(self, action: Action) -> bool:
        navigator = self.navigator
        trigger = Trigger(action.label if action.intent else "", action.intent)
        await navigator.go(action.url, trigger, reload=action.misses > 0)
        # A page that only a "Delete" leads to is not one to come back to.
        return action.intent is not Intent.COMMITS and self.harvest()

    async def _reach(self, action: Action) -> bool:
        """Bring the control up: stay if it shows, else replay the steps to it, from its page if need be."""
        navigator, steps = self.navigator, action.steps
        has_travelled = action.misses > 0 or navigator.is_spoiled or navigator.page != page_of(action.url)
        if has_travelled:
            await navigator.go(action.url, self._planner.trigger_for(action.url), reload=action.misses > 0)
            self.harvest()
        start = self._last_showing(steps)
        if start is None or steps[start].region not in ("dialog", "menu"):
            await navigator.dismiss()
            start = self._last_showing(steps)
        if start is None and not has_travelled and navigator.view.url != action.url:
            await navigator.go(action.url, self._planner.trigger_for(action.url))
            start = self._last_showing(steps)
        for step in steps[start:] if start is not None else ():
            if not await navigator.shows(step.address):
                break
            if step is action:
                return True
            await self._operate(step)
        return False

    def _last_showing(self, steps: list[Action]) -> int | None:
        showing = self.navigator.brought_up_by
        for index, step in reversed(list(enumerate(steps))):
            # One dialog's "Delete" looks like another's.
            is_generic = step.region == "dialog" and step.parent is not None
            if step.address in showing and (not is_generic or showing[step.address] is step.parent):
                return index
        return None

    async def _use(self, action: Action) -> bool:
        navigator, activity = self.navigator, self.navigator.window.activity
        held_reads, held = activity.held_reads, activity.held
        await self._operate(action)
        if action.kind == "submit" and action.intent and activity.held == held and action.address in navigator.frames:
            self.harvest(action)
            if not any(cause is action for cause in navigator.brought_up_by.values()) or not navigator.view.has_overlay or action.region == "dialog":
                await self._operate(action, attempt=1)  # nothing was sent, so a value was refused
        shows_form = any(
            control.kind == "submit" and (navigator.brought_up_by[control.address] is action or navigator.page != page_of(action.url))
            for control in navigator.view.controls
        )
        has_left = navigator.page != page_of(action.url)
        if action.intent is Intent.OPENS and not action.is_cleared and shows_form:
            action.is_cleared = True
            if activity.held_reads > held_reads:  # again, now that the form may load its choices
                action.misses = 1
                self._frontier.add(action)
        has_written = activity.trigger.intent is Intent.COMMITS and not action.is_cleared
        if has_left and has_written:
            self._planner.known_urls.add(navigator.view.url)
        elif has_left:
            self._planner.note_intent(navigator.view.url, action)
        is_novel = not (has_left and has_written) and self.harvest(action if activity.held - held == activity.held_reads - held_reads else None)
        if action.kind == "search" and not has_left:
            await navigator.call("act", action.address, "clear", address=action.address)
            await navigator.window.settle()
            await navigator.look()
        navigator.is_spoiled |= navigator.is_blank or activity.held_reads > held_reads
        return is_novel

    async def _operate(self, action: Action, attempt: int = 0) -> None:
        navigator, window = self.navigator, self.navigator.window
        # Until an "Add" has shown a form, it is taken to add something.
        intent = Intent.COMMITS if action.intent is Intent.OPENS and not action.is_cleared else action.intent
        trigger = Trigger(action.label, intent, navigator.view.title, is_fresh=action.is_cleared and action.misses > 0)
        if action.kind == "submit":
            navigator.begin(replace(trigger, intent=min(intent, Intent.OPENS)))
            await navigator.call("fillForm", action.address, attempt, address=action.address)
            await window.settle(3)
        navigator.begin(trigger)
        await navigator.call("act", action.address, action.kind, address=action.address)
        await window.settle()
        if window.activity.trigger.intent is Intent.COMMITS or action.kind == "search":
            navigator.begin(window.activity.trigger)  # a native confirm() may have raised it
            if await navigator.call("runDeferred", address=action.address):
                await window.settle()
        before = navigator.view
        await navigator.look(action)
        navigator.note_move(before)
