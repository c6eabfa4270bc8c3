"""One tab, doing one action at a time."""

from dataclasses import replace

from crawler.explore.action import Action, Link
from crawler.explore.causes import PageCauses
from crawler.explore.findings import Findings
from crawler.explore.frontier import Frontier, Outcome, page_of
from crawler.explore.navigator import Navigator
from crawler.explore.planner import Planner
from crawler.gate.triggers import Trigger
from crawler.gate.tripwire import Tripwire
from har_to_tools.safety.verdict import Cause


class Worker:
    def __init__(
        self, navigator: Navigator, planner: Planner, frontier: Frontier, findings: Findings, tripwire: Tripwire
    ) -> None:
        self.navigator = navigator
        self._planner = planner
        self._frontier = frontier
        self._findings = findings
        self._tripwire = tripwire

    async def perform(self, action: Action) -> Outcome | None:
        """None if its control could not be found."""
        activity = self.navigator.window.activity
        if action.kind != "visit" and not await self._reach(action):
            return None
        found, held = self._findings.found_by[activity], activity.held
        self._tripwire.begin(activity)
        is_novel = await (self._visit(action) if action.kind == "visit" else self._use(action))
        self._tripwire.note_notices(activity, self.navigator.view.notices, was_mocked=activity.held > held)
        return "operation" if self._findings.found_by[activity] > found else "controls" if is_novel else "nothing"

    def harvest(self, action: Action | None = None) -> bool:
        """Queue what the tab shows. Whether any of it is of a new kind."""
        view, brought_up_by = self.navigator.view, self.navigator.brought_up_by
        if view.asks_to_sign_in or not self._planner.is_own(view.url) or self._planner.is_excluded(view.url):
            return False
        causes = PageCauses(view)
        self._planner.offer_link(Link(view.url), Cause.NAVIGATION, is_open=True)
        novel = [self._planner.offer_links(view, causes)]
        for control in view.controls:
            parent = brought_up_by[control.address]
            if parent is None or parent is action:
                url = parent.url if parent else view.url
                novel.append(self._planner.offer_control(control, causes.of_control(control), url, parent))
        return any(novel)

    async def _visit(self, action: Action) -> bool:
        navigator = self.navigator
        trigger = self._planner.note_opened(action.url, action)
        await navigator.go(action.url, trigger, reload=action.misses > 0)
        if trigger.then is Cause.ACTION:  # a page that only a "Delete" leads to is not one to come back to
            return False
        if self._planner.is_own(navigator.view.url):
            self._planner.note_arrival(navigator.view.url, trigger)
        return self.harvest()

    async def _reach(self, action: Action) -> bool:
        """Bring the control up: stay if it shows, else replay the steps to it, from its page if need be."""
        navigator, steps = self.navigator, action.steps
        is_there = navigator.page == page_of(action.url)
        must_reload = action.misses > 0 and (
            action.is_cleared or not is_there or action.address not in navigator.frames
        )
        has_travelled = must_reload or navigator.is_spoiled or not is_there
        if has_travelled:
            await navigator.go(action.url, self._planner.trigger_for(action.url), reload=must_reload)
            await navigator.shows(steps[0].address)
            self.harvest()
        start = self._last_showing(steps)
        if start is None or steps[start].region not in ("dialog", "menu"):
            await navigator.dismiss()
            start = self._last_showing(steps)
        if start is None and not has_travelled:
            await navigator.go(
                action.url, self._planner.trigger_for(action.url), reload=navigator.view.url == action.url
            )
            await navigator.shows(steps[0].address)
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
        held_reads, held_writes = activity.held_reads, activity.held_writes
        await self._operate(action)
        if (
            action.kind == "submit"
            and action.may_write
            and activity.held_writes == held_writes
            and self._is_unmoved(action)
        ):
            await self._operate(action, attempt=1)  # nothing was sent, so a value was refused
        has_written, has_held_reads = activity.held_writes > held_writes, activity.held_reads > held_reads
        has_left = navigator.page != page_of(action.url)
        if action.cause is Cause.OPENER and not action.is_cleared and self._shows_form(action, has_left):
            action.is_cleared = True
            if has_held_reads:  # again, on a fresh page, now that the form may load its choices
                action.misses = 1
                self._frontier.add(action)
        # A page that only a "Save" leads to is not one to come back to.
        is_result = has_left and activity.trigger.cause >= Cause.OPENER and not action.is_cleared
        if is_result:
            self._planner.known_urls.add(navigator.view.url)
        elif has_left and self._planner.is_own(url := navigator.view.url):
            if url not in self._planner.triggers:
                self._planner.note_opened(url, action)
            if has_held_reads and action.cause.is_unvouched:  # opened by its address, the page may load its data
                self._planner.offer_link(Link(url, label=action.label), action.cause, found_on=action.url)
        # What a mock response brought up would not be there after a real one.
        is_novel = not is_result and self.harvest(None if has_written and action.kind == "submit" else action)
        if action.kind == "search" and not has_left:
            await navigator.call("act", action.address, "clear", address=action.address)
            await navigator.window.settle()
            await navigator.look()
        navigator.is_spoiled |= navigator.is_blank or (has_held_reads and (action.may_write or has_left))
        return is_novel

    def _is_unmoved(self, submit: Action) -> bool:
        """The form is still there, with no confirmation or next step above it."""
        navigator = self.navigator
        has_more = self._shows_form(submit, has_left=False)
        return submit.address in navigator.frames and not has_more

    def _shows_form(self, action: Action, has_left: bool) -> bool:
        brought_up_by = self.navigator.brought_up_by
        submits = (control for control in self.navigator.view.controls if control.kind == "submit")
        return any(has_left or brought_up_by[control.address] is action for control in submits)

    async def _operate(self, action: Action, attempt: int = 0) -> None:
        navigator, window = self.navigator, self.navigator.window
        # Until an "Add" has shown a form, it is taken to add something.
        cause = Cause.NAVIGATION if action.is_cleared else action.cause
        is_fresh = action.is_cleared and action.misses > 0
        view = navigator.view
        trigger = Trigger(action.label, cause, view.title, view.url, kind=action.edit, is_fresh=is_fresh)
        if action.kind == "submit":
            navigator.begin(trigger if action.edit else replace(trigger, cause=Cause.CONTROL, kind="field"))
            await navigator.call("fillForm", action.address, attempt, address=action.address)
            await window.settle(3)
        navigator.begin(trigger)
        await navigator.call("act", action.address, action.kind, address=action.address)
        await window.settle()
        if window.activity.trigger.cause >= Cause.CONTROL or action.kind == "search":
            navigator.begin(window.activity.trigger)  # a native confirm() may have raised it
            if await navigator.call("runDeferred", address=action.address):
                await window.settle()
        before = navigator.view
        await navigator.look(action)
        navigator.note_move(before)
