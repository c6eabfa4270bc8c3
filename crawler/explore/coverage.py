"""What the crawl has found so far: operations, the arguments of each, and the forms that sent nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.explore.action import Action
from crawler.explore.page_kinds import PageKinds
from crawler.gate.exchange import GateExchange
from crawler.gate.tabs import TabActivity
from har_to_tools.har.request import SAFE_METHODS
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.urls import route_parameters
from har_to_tools.safety.verdict import Cause

_MAX_ARGUMENTS_PER_OPERATION = 100  # keys that are data would never stop being new
_MAX_ARGUMENT_DEPTH = 3


class Tally(NamedTuple):
    """What one tab has sent so far."""

    operations: int  # that were new
    arguments: int  # that were new
    writes: int


class Coverage:
    """Counts what is new in the exchanges that the gate reports."""

    def __init__(self, page_kinds: PageKinds, masker: Masker) -> None:
        self.operations: set[str] = set()
        self.held: set[str] = set()
        self.silent_forms: dict[str, Action] = {}  # by goal: submitted, and no write followed
        self._sent_forms: set[str] = set()
        self._sent_by_pages: set[str] = set()  # these may arrive at any moment, and are no form's writes
        self._arguments: dict[str, set[str]] = {}  # by operation
        self._operations_by: Counter[TabActivity | None] = Counter()
        self._arguments_by: Counter[TabActivity | None] = Counter()
        self._writes_by: Counter[TabActivity | None] = Counter()
        self._page_kinds = page_kinds
        self._masker = masker

    def tally(self, tab: TabActivity) -> Tally:
        return Tally(self._operations_by[tab], self._arguments_by[tab], self._writes_by[tab])

    def observe(self, exchange: GateExchange) -> None:
        request = exchange.request
        is_held_link = exchange.is_held and not exchange.is_shell
        # A read that the crawler made up lacks the arguments that the app would send, so it is still looked for.
        if not (exchange.is_call or is_held_link) or exchange.response.status == 404 or exchange.template:
            return
        route = [*self._page_kinds.generalise(request.segments), *(value for _, value in route_parameters(request))]
        _, calls = recognise(request)
        names = [exchange.names.operation] if exchange.is_socket else [call.name for call in calls]
        arguments = {name for name, _ in request.query}
        arguments.update(path for call in calls for path in _key_paths(call.arguments, _MAX_ARGUMENT_DEPTH))
        for name in names:
            operation = self._masker.mask_text(f"{request.method} /{'/'.join(route)} {name}".rstrip())
            known = self._arguments.setdefault(operation, set())
            is_new = operation not in self.operations
            has_new_arguments = len(known) < _MAX_ARGUMENTS_PER_OPERATION and not arguments <= known
            self.operations.add(operation)
            if has_new_arguments:
                known |= arguments
            if exchange.is_held:
                self.held.add(operation)
            if exchange.trigger.cause_of(request) <= Cause.NAVIGATION:
                self._sent_by_pages.add(operation)
            elif operation not in self._sent_by_pages and (exchange.is_held or request.method not in SAFE_METHODS):
                self._writes_by[exchange.tab] += 1
            # A held link leads to nothing more, so it earns no reward.
            if not (exchange.is_navigation and request.method in SAFE_METHODS):
                self._operations_by[exchange.tab] += is_new
                self._arguments_by[exchange.tab] += has_new_arguments

    def note_use(self, action: Action, *, has_written: bool) -> None:
        """Remember a form that sent nothing, until it, or a step that it led to, sends a write."""
        if has_written:
            for step in action.steps:
                self._sent_forms.add(step.goal)
                self.silent_forms.pop(step.goal, None)
        elif action.submits_a_write and action.goal not in self._sent_forms:
            self.silent_forms[action.goal] = action

    def has_submitted(self, action: Action) -> bool:
        return action.goal in self._sent_forms or action.goal in self.silent_forms


def _key_paths(value: Any, depth: int) -> Iterator[str]:
    """The path of each key in nested objects that has a value."""
    if isinstance(value, dict) and depth:
        for key, child in value.items():
            if child is not None:
                yield str(key)
                yield from (f"{key}.{path}" for path in _key_paths(child, depth - 1))
