"""Which requests have passed or been held so far: the circumstances that the policy asks about."""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from crawler.gate.policy import Circumstances, Decision
from crawler.gate.sign_in import SignInStep
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger
from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.messages import message_name
from har_to_tools.safety.urls import ID, route_pairs
from har_to_tools.safety.verdict import Cause, Grade
from har_to_tools.words.splitting import looks_like_identifier

# These differ between two sendings of one request: the time, and the number of a call or a message.
_MOMENT = re.compile(r"\b1\d{9}(?:\d{3})?\b|\d{4}-\d\d-\d\d(?:T|%20|\+| )[\d:.%AZB+-]+")
_CALL_NUMBER = re.compile(r'"(?:id|tag|tid|ref|invocationId)": ?"?\d+"?(?=, ?"(?:jsonrpc|method|params|type|msg)"|\}$)')


class Signature(NamedTuple):
    operation: Hashable  # the same for every record
    values: int  # a hash of all that it asks for


class History:
    def __init__(self) -> None:
        self.tabs: dict[int, TabActivity] = {}
        self.succeeded: set[Hashable] = set()
        self.without_ids: Callable[[list[str]], list[str]] = list  # the explorer knows the ids that are names
        self._passed: set[Hashable] = set()  # operations, and signatures
        self._lists: set[Hashable] = set()
        self._unprompted: set[Hashable] = set()
        self._held_after: dict[Hashable, str] = {}

    def signature(self, request: Request) -> Signature:
        path = tuple(ID if looks_like_identifier(part) else part for part in self.without_ids(request.segments))
        calls = tuple(call.name for call in recognise(request)[1])
        query = [pair for pair in request.query if role_of(pair[0]) != "plumbing" or not pair[1][:1].isdigit()]
        body = _without_call_number(request.text) if any(calls) else request.text
        operation = (request.method, request.origin, path, calls, tuple(route_pairs(request)))
        return Signature(operation, hash((request.path, _MOMENT.sub("", f"{query} {body}"))))

    def message_signature(self, socket: Request, message: str | bytes) -> Signature:
        text = _MOMENT.sub("", _without_call_number(message)) if isinstance(message, str) else message
        return Signature((self.signature(socket).operation, message_name(message)), hash(text))

    def circumstances(self, request: Request, key: Signature, tab: TabActivity | None) -> Circumstances:
        # Workers and popups do not say whose they are, so the gravest trigger counts.
        triggers = [one.trigger for one in ([tab] if tab else self.tabs.values())]
        return Circumstances(
            max(triggers, key=lambda one: one.cause_of(request), default=Trigger()),
            has_passed=key in self._passed,
            gives_a_list=key.operation in self._lists,
            held_after=self._held_after.get(key) or self._held_after.get(key.operation, ""),
            came_unprompted=key.operation in self._unprompted,
            sign_in=tab.sign_in if tab else self.sign_in,
            without_ids=self.without_ids,
        )

    @property
    def sign_in(self) -> SignInStep | None:
        return next((tab.sign_in for tab in self.tabs.values() if tab.sign_in), None)

    def note(self, key: Signature, tab: TabActivity | None, decision: Decision, now: Circumstances) -> None:
        if decision.ground == "read":
            self._passed |= {key, key.operation}
            self._held_after.pop(key.operation, None)
        elif not decision.passes and decision.cause is Cause.PAGE:
            self._unprompted.add(key.operation)
        elif not decision.passes and decision.cause >= Cause.CONTROL and decision.grade < Grade.UNKNOWN:
            held = key if key.operation in self._passed else key.operation
            self._held_after.setdefault(held, now.trigger.label or " ")
        if tab:
            tab.held += not decision.passes
            tab.held_reads += decision.ground == "trigger"
            tab.held_writes += decision.ground == "write"

    def note_response(self, key: Signature, response: Callable[[], Any]) -> None:
        self.succeeded.add(key.operation)
        if key.operation not in self._lists and _holds_a_list(response()):
            self._lists.add(key.operation)


def _without_call_number(text: str) -> str:
    return _CALL_NUMBER.sub("", text) if len(text) < 100_000 else text


def _holds_a_list(response: Any) -> bool:
    """A list, alone or in an envelope. A record that has lists among its fields is none."""
    if not isinstance(response, dict) or "id" in response:
        return isinstance(response, list)
    inner = [
        child
        for value in response.values()
        if isinstance(value, dict) and "id" not in value
        for child in value.values()
    ]
    return any(isinstance(value, list) for value in (*response.values(), *inner))
