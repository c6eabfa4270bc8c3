"""Uses one visible control. For a form, that is filling it in and sending it until the page accepts it."""

import time
from dataclasses import replace

from crawler.explore.action import Action
from crawler.explore.coverage import Coverage
from crawler.explore.navigator import Navigator
from crawler.gate.triggers import Trigger
from har_to_tools.har.form_fields import read_fields
from har_to_tools.safety.verdict import Cause

_FILL_SETTLE_SECONDS = 3
_MAX_EXTENSIONS = 8  # of one form, by a section, by rows or by ticks
_MAX_SUBMITS = 8  # a wizard's steps, and the attempts at each
_MAX_CORRECTIONS = 3
# One form must not use up the crawl. After these times it is no longer extended, or corrected.
_EXTEND_SECONDS = 10
_CORRECT_SECONDS = 20


async def operate(navigator: Navigator, action: Action, coverage: Coverage) -> None:
    """Use the action's control, and scan the page."""
    view = navigator.view
    is_fresh = action.is_cleared and action.misses > 0
    trigger = Trigger(action.label, action.effective_cause, view.title, view.url, kind=action.edit, is_fresh=is_fresh)
    if action.kind == "submit":
        await _Form(navigator, action, trigger, coverage).send()
    else:
        await _press(navigator, action, trigger)


async def _press(navigator: Navigator, action: Action, trigger: Trigger) -> None:
    """Tell the gate about the control, use it, run the timers that it set, and scan the page."""
    window, locator = navigator.window, action.locator
    fields = await navigator.call("describeFields", locator, action.kind, locator=locator)
    navigator.begin(replace(trigger, fields=read_fields(fields)))
    requests = window.activity.requests
    await navigator.call("act", locator, action.kind, locator=locator)
    await window.settle()
    if window.activity.requests == requests and await navigator.call("repeatIgnoredClick", locator, locator=locator):
        await window.settle()
    if window.activity.trigger.cause >= Cause.CONTROL or action.kind == "search":
        await _run_deferred(navigator, locator)
    before = navigator.view
    await navigator.scan(action)
    navigator.note_move(before)


async def _run_deferred(navigator: Navigator, locator: str) -> None:
    navigator.begin(navigator.window.activity.trigger)  # a native confirm() may have made it an action
    if await navigator.call("runDeferred", locator=locator):
        await navigator.window.settle()


class _Form:
    """The form of one submit button."""

    def __init__(self, navigator: Navigator, submit: Action, trigger: Trigger, coverage: Coverage) -> None:
        self._navigator = navigator
        self._submit = submit
        self._trigger = trigger
        self._coverage = coverage
        self._corrections = 0
        self._started = time.monotonic()

    async def send(self) -> None:
        """Fill in the form and press its button, again and again while that only leads to more fields or complaints."""
        await self._fill()
        for _ in range(_MAX_SUBMITS):
            if await self._press_submit() or not self._submit.may_write or not self._is_still_open():
                return
            if await self._fill():
                self._corrections = 0
            elif not await self._correct():
                return

    async def _press_submit(self) -> bool:
        """Press the button. Returns whether that sent the form."""
        navigator, activity = self._navigator, self._navigator.window.activity
        loaded_at, writes = navigator.view.loaded_at, self._coverage.tally(activity).writes
        held_reads, held_writes = activity.held_reads, activity.held_writes
        await _press(navigator, self._submit, self._trigger)
        # A wizard's next step may ask for its choices, and that is held too.
        has_only_read = activity.held_reads > held_reads and activity.held_writes == held_writes
        has_written = self._coverage.tally(activity).writes > writes and not has_only_read
        return has_written or navigator.view.loaded_at != loaded_at

    def _has_taken(self, seconds: float) -> bool:
        return time.monotonic() - self._started > seconds

    def _is_still_open(self) -> bool:
        """Whether the button is still there, with no confirmation above it."""
        navigator = self._navigator
        has_confirmation = any(
            control.kind == "submit" and control.region == "dialog"
            for control in navigator.view.controls
            if navigator.revealed_by[control.locator] is self._submit
        )
        return self._submit.locator in navigator.frames and not has_confirmation

    async def _fill(self) -> bool:
        """Fill in the new fields, and those that the form can be made to show. Returns whether there were any."""
        has_changed = await self._edit("fillForm")
        for _ in range(_MAX_EXTENSIONS):
            if self._has_taken(_EXTEND_SECONDS) or not await self._extend():
                break
            has_changed = True
            await self._edit("fillForm")
        if has_changed:
            await self._edit("correctForm")
        return has_changed

    async def _correct(self) -> bool:
        """Change the values that are refused, or else undo those that may be. Returns whether any changed."""
        self._corrections += 1
        may_correct = self._corrections <= _MAX_CORRECTIONS and not self._has_taken(_CORRECT_SECONDS)
        if may_correct and await self._edit("correctForm"):
            return True
        return await self._edit("simplifyForm")

    async def _extend(self) -> bool:
        # A section's heading, an "Add" or a switch may act by itself, so it gets no trust at all.
        self._navigator.begin(replace(self._trigger, cause=Cause.ACTION, kind="field"))
        if not await self._call("extendForm"):
            return False
        await _run_deferred(self._navigator, self._submit.locator)
        return True

    async def _edit(self, function: str) -> bool:
        # A search form may enclose its results, whose fields save at once. So only its button is trusted as a search.
        trigger = self._trigger
        cause = max(trigger.cause, Cause.CONTROL) if trigger.kind else Cause.CONTROL
        self._navigator.begin(replace(trigger, cause=cause, kind=trigger.kind or "field"))
        has_changed = await self._call(function)
        if has_changed and trigger.kind == "search":  # or a delayed save would get the button's trust
            await _run_deferred(self._navigator, self._submit.locator)
        return has_changed

    async def _call(self, function: str) -> bool:
        """Call a page script on the form. Returns whether it changed anything."""
        locator = self._submit.locator
        has_changed = await self._navigator.call(function, locator, locator=locator)
        if has_changed:
            await self._navigator.window.settle(_FILL_SETTLE_SECONDS)
        return bool(has_changed)
