"""Performs actions in one tab, one at a time, and measures what each found."""

from crawler.explore.action import Action, PageLink
from crawler.explore.causes import PageCauses
from crawler.explore.coverage import Coverage
from crawler.explore.frontier import ActionOutcome, Frontier, page_of
from crawler.explore.navigator import Navigator
from crawler.explore.operating import operate
from crawler.explore.planner import Planner
from crawler.gate.tripwire import Tripwire
from har_to_tools.safety.verdict import Cause


class Worker:
    """Performs actions in one tab, and queues the links and controls that they reveal."""

    def __init__(
        self, navigator: Navigator, planner: Planner, frontier: Frontier, coverage: Coverage, tripwire: Tripwire
    ) -> None:
        self.navigator = navigator
        self._planner = planner
        self._frontier = frontier
        self._coverage = coverage
        self._tripwire = tripwire

    async def perform(self, action: Action) -> ActionOutcome | None:
        """Perform an action and return what it found, or None if its control could not be found."""
        activity = self.navigator.window.activity
        if action.kind != "visit" and not await self._reveal_control(action):
            return None
        before, held_before = self._coverage.tally(activity), activity.held
        old_notices = self.navigator.view.notices  # such as the toast of a write that was held a moment ago
        self._tripwire.begin(activity)
        if action.kind == "visit":
            has_new_kind = await self._visit(action)
        else:
            has_new_kind = await self._use_control(action)
        notices = {text: is_toast for text, is_toast in self.navigator.view.notices.items() if text not in old_notices}
        self._tripwire.note_notices(activity, notices, was_mocked=activity.held > held_before)
        after = self._coverage.tally(activity)
        self._coverage.note_use(action, has_written=after.writes > before.writes)
        if after.operations > before.operations:
            return "operation"
        if after.arguments > before.arguments:
            return "arguments"
        return "controls" if has_new_kind else "nothing"

    def queue_actions(self, action: Action | None = None) -> bool:
        """Queue the page's links and controls, and those that `action` revealed. Returns whether any kind is new."""
        view = self.navigator.view
        if view.asks_to_sign_in or not self._planner.is_own(view.url) or self._planner.is_excluded(view.url):
            return False
        causes = PageCauses(view)
        self._planner.offer_link(PageLink(view.url), Cause.NAVIGATION, is_open=True)
        has_new_kind = self._planner.offer_links(view, causes)
        for control in view.controls:
            parent = self.navigator.revealed_by[control.locator]
            if parent is None or parent is action:
                url = parent.url if parent else view.url
                if self._planner.offer_control(control, causes.of_control(control), url, parent):
                    has_new_kind = True
        return has_new_kind

    async def _visit(self, action: Action) -> bool:
        """Open a link. Returns whether the page has anything of a new kind."""
        navigator = self.navigator
        trigger = self._planner.note_opened(action.url, action)
        await navigator.go(action.url, trigger, reload=action.misses > 0)
        if trigger.then is Cause.ACTION:  # never return to a page that only a "Delete" leads to
            return False
        if self._planner.is_own(navigator.view.url):
            self._planner.note_arrival(navigator.view.url, trigger)
        return self.queue_actions()

    async def _reveal_control(self, action: Action) -> bool:
        """Make the control visible: go to its page if needed, and replay the steps to it. Returns whether it is."""
        navigator, steps = self.navigator, action.steps
        is_on_page = navigator.page == page_of(action.url)
        is_retry = action.misses > 0 and (action.is_cleared or not is_on_page or action.locator not in navigator.frames)
        # A form gets the reads that were held before it was known to be one only on a freshly loaded page.
        must_reload = is_retry or (bool(navigator.stale_pages) and any(step.is_cleared for step in steps))
        must_navigate = must_reload or navigator.needs_reload or not is_on_page
        if must_navigate:
            await self._go_to_page_of(action, reload=must_reload)
            self.queue_actions()
        start = self._last_visible_step(steps)
        if start is None or steps[start].region not in ("dialog", "menu"):
            await navigator.dismiss()
            start = self._last_visible_step(steps)
        if start is None and not must_navigate:
            await self._go_to_page_of(action, reload=navigator.view.url == action.url)
            start = self._last_visible_step(steps)
        if start is None:
            return False
        for step in steps[start:]:
            if not await navigator.wait_for_control(step.locator):
                break
            if step is action:
                return True
            await operate(navigator, step, self._coverage)
            if step.has_own_rows:
                self._credit_rows_to(step)
        return False

    async def _go_to_page_of(self, action: Action, *, reload: bool) -> None:
        await self.navigator.go(action.url, self._planner.trigger_for(action.url), reload=reload)
        await self.navigator.wait_for_control(action.steps[0].locator)

    def _last_visible_step(self, steps: list[Action]) -> int | None:
        """The index of the last step whose control the tab shows now."""
        revealed_by = self.navigator.revealed_by
        for index, step in reversed(list(enumerate(steps))):
            # One dialog's "Delete" looks like another's, so the same control must have opened it. So with a tab's rows.
            is_ambiguous = step.region == "dialog" and step.parent is not None
            if step.region == "row":
                is_ambiguous = any(tab and tab.has_own_rows for tab in (step.parent, revealed_by.get(step.locator)))
            if step.locator in revealed_by and (not is_ambiguous or revealed_by[step.locator] is step.parent):
                return index
        return None

    async def _use_control(self, action: Action) -> bool:
        """Use a visible control, and queue what it reveals. Returns whether any of that is of a new kind."""
        navigator, activity = self.navigator, self.navigator.window.activity
        held_reads, held_writes = activity.held_reads, activity.held_writes
        operations = self._coverage.tally(activity).operations
        await operate(navigator, action, self._coverage)
        if action.is_tab and self._coverage.tally(activity).operations > operations:
            action.has_own_rows = True
            self._credit_rows_to(action)
        has_held_writes = activity.held_writes > held_writes
        has_held_reads = activity.held_reads > held_reads
        has_left = navigator.page != page_of(action.url)

        if action.cause is Cause.OPENER and not action.is_cleared and self._has_revealed_form(action, has_left):
            action.is_cleared = True
            if has_held_reads:  # try again on a fresh page, now that the form may load its choices
                action.misses = 1
                self._frontier.add(action)

        has_new_kind = False
        if has_left and activity.trigger.cause >= Cause.OPENER and not action.is_cleared:
            # The page that a "Save" leads to may show the new record. Only its own URL can say that it is safe to open.
            if has_held_writes and action.kind == "submit":
                self._planner.offer_guess(PageLink(navigator.view.url))
            self._planner.known_urls.add(navigator.view.url)
        else:
            if has_left:
                self._note_page_opened_by(action, has_held_reads=has_held_reads)
            if has_held_writes and action.kind == "submit":  # the gate keeps the new row in its list from now on
                self._credit_rows_to(None)
            has_new_kind = self.queue_actions(action)

        if action.kind == "search" and not has_left:
            await navigator.call("act", action.locator, "clear", locator=action.locator)
            await navigator.window.settle()
            await navigator.scan()
        if has_held_reads and (action.may_write or has_left):
            navigator.stale_pages.add(navigator.page)
        navigator.needs_reload |= navigator.is_blank
        return has_new_kind

    def _credit_rows_to(self, action: Action | None) -> None:
        """Count the controls in the page's rows as revealed by the action, or with None as the page's own."""
        rows = (control.locator for control in self.navigator.view.controls if control.region == "row")
        self.navigator.revealed_by |= dict.fromkeys(rows, action)

    def _note_page_opened_by(self, action: Action, *, has_held_reads: bool) -> None:
        url = self.navigator.view.url
        if not self._planner.is_own(url):
            return
        if url not in self._planner.triggers:
            self._planner.note_opened(url, action)
        if has_held_reads and action.cause.is_ambiguous:  # opened by its URL, the page may load its data
            self._planner.offer_link(PageLink(url, label=action.label), action.cause, found_on=action.url)

    def _has_revealed_form(self, action: Action, has_left: bool) -> bool:
        revealed_by = self.navigator.revealed_by
        submits = (control for control in self.navigator.view.controls if control.kind == "submit")
        return any(has_left or revealed_by[control.locator] is action for control in submits)
