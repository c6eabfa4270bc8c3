"""What the gate remembers about earlier requests. The policy gets it as a `RequestContext`."""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from crawler.gate.policy import Decision, RequestContext
from crawler.gate.sign_in import SignInStep
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger
from har_to_tools.har.request import Request
from har_to_tools.protocols.frames import message_name
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.urls import ID_SEGMENT, route_parameters
from har_to_tools.safety.verdict import Cause, Grade
from har_to_tools.words.splitting import looks_like_identifier

_MAX_SEARCHED_CHARACTERS = 100_000
# These parts change when the same request is sent again: the time, and the number of a call or a message.
_TIMESTAMP = re.compile(r"\b1\d{9}(?:\d{3})?\b|\d{4}-\d\d-\d\d(?:T|%20|\+| )[\d:.%AZB+-]+")
_CALL_NUMBER = re.compile(r'"(?:id|tag|tid|ref|invocationId)": ?"?\d+"?(?=, ?"(?:jsonrpc|method|params|type|msg)"|\}$)')


class RequestKey(NamedTuple):
    """Identifies a request, so that the gate recognises it when it is sent again."""

    operation: Hashable  # the same for every record
    values: int  # a hash of the path, the query and the body


class GateState:
    """The tabs, and which requests have passed or been held so far."""

    def __init__(self) -> None:
        self.tabs: dict[int, TabActivity] = {}
        self.succeeded: set[Hashable] = set()  # operations that have had a 2xx response
        # Marks the path segments that are ids, even if they look like words. The explorer provides it.
        self.without_ids: Callable[[list[str]], list[str]] = list
        self._passed: set[Hashable] = set()  # operations, and whole keys
        self._list_operations: set[Hashable] = set()
        self._held_on_page_load: set[Hashable] = set()
        self._held_for_control: dict[Hashable, str] = {}  # the control's label, by operation or whole key

    def request_key(self, request: Request) -> RequestKey:
        path = tuple(ID_SEGMENT if looks_like_identifier(part) else part for part in self.without_ids(request.segments))
        calls = tuple(call.name for call in recognise(request)[1])
        # Leave out counters and cache busters, such as `_=1798000000001`.
        query = [
            (name, value) for name, value in request.query if role_of(name) != "technical" or not value[:1].isdigit()
        ]
        body = _without_call_number(request.text) if any(calls) else request.text
        operation = (request.method, request.origin, path, calls, tuple(route_parameters(request)))
        return RequestKey(operation, hash((request.path, _TIMESTAMP.sub("", f"{query} {body}"))))

    def message_key(self, socket: Request, message: str | bytes) -> RequestKey:
        text = _TIMESTAMP.sub("", _without_call_number(message)) if isinstance(message, str) else message
        return RequestKey((self.request_key(socket).operation, message_name(message)), hash(text))

    def context_for(self, request: Request, key: RequestKey, tab: TabActivity | None) -> RequestContext:
        # Workers and popups do not say which tab they belong to, so the most restrictive trigger applies.
        triggers = [trigger for candidate in self.possible_tabs(tab) for trigger in candidate.triggers]
        return RequestContext(
            max(triggers, key=lambda trigger: trigger.cause_of(request), default=Trigger()),
            has_passed=key in self._passed,
            returns_a_list=key.operation in self._list_operations,
            held_for_control=self._held_for_control.get(key, self._held_for_control.get(key.operation)),
            held_on_page_load=key.operation in self._held_on_page_load,
            sign_in=tab.sign_in if tab else self.sign_in,
            without_ids=self.without_ids,
        )

    def possible_tabs(self, tab: TabActivity | None) -> list[TabActivity]:
        """The tabs that a request may come from: its own, or all of them if that is not known."""
        return [tab] if tab else list(self.tabs.values())

    def page_id_for(self, tab: TabActivity | None) -> str:
        """The page that a request comes from. Empty if the tabs that it may come from show different ones."""
        page_ids = {candidate.page_id for candidate in self.possible_tabs(tab)} - {""}
        return page_ids.pop() if len(page_ids) == 1 else ""

    @property
    def sign_in(self) -> SignInStep | None:
        """The sign-in step of any tab that is signing in."""
        return next((tab.sign_in for tab in self.tabs.values() if tab.sign_in), None)

    def note_decision(
        self, key: RequestKey, tab: TabActivity | None, decision: Decision, context: RequestContext
    ) -> None:
        if decision.ground == "made-up":  # it says nothing about real requests, or about the control
            return
        if decision.ground == "read":
            self._passed |= {key, key.operation}
            self._held_for_control.pop(key.operation, None)
        elif not decision.passes and decision.cause is Cause.PAGE:
            self._held_on_page_load.add(key.operation)
        elif not decision.passes and decision.cause >= Cause.CONTROL and decision.grade < Grade.UNKNOWN:
            # If the operation has passed with other values, only these values stay held.
            held = key if key.operation in self._passed else key.operation
            self._held_for_control.setdefault(held, context.trigger.label)
        if tab and not decision.passes:
            tab.held += 1
            if decision.ground == "trigger":
                tab.held_reads += 1
            elif decision.ground == "write":
                tab.held_writes += 1

    def note_response(self, key: RequestKey, parse_body: Callable[[], Any]) -> None:
        """Remember a successful response. Its body is parsed only if that can add something."""
        self.succeeded.add(key.operation)
        if key.operation not in self._list_operations and _is_list_response(parse_body()):
            self._list_operations.add(key.operation)


def _without_call_number(text: str) -> str:
    return _CALL_NUMBER.sub("", text) if len(text) < _MAX_SEARCHED_CHARACTERS else text


def _is_list_response(body: Any) -> bool:
    """Whether the body is a list, alone or in an envelope. A record with lists among its fields is not."""
    if not _may_be_envelope(body):
        return isinstance(body, list)
    for value in body.values():
        if isinstance(value, list):
            return True
        if _may_be_envelope(value) and any(isinstance(child, list) for child in value.values()):
            return True
    return False


def _may_be_envelope(value: Any) -> bool:
    return isinstance(value, dict) and "id" not in value
