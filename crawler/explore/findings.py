"""What the crawl has found so far, from the exchanges that the gate reports."""

from collections import Counter

import msgspec

from crawler.explore.places import ANY, Places
from crawler.gate.exchange import Exchange
from crawler.gate.history import TabActivity
from crawler.gate.policy import Ground
from har_to_tools.sites import rule_for
from har_to_tools.traffic import SAFE_METHODS, Masker, Request, recognise


class Hold(msgspec.Struct):
    """An operation that the gate held."""

    operation: str
    ground: Ground
    reason: str
    rule: str  # the allow rule that would let it pass
    count: int = 0

    @property
    def may_only_read(self) -> bool:
        """An unknown call, or a page such as `/users/new` that may do no more than show a form."""
        is_form = self.operation.startswith("GET ") and self.reason.endswith(
            ('says "new"', 'says "add"', 'says "create"')
        )
        return self.ground == "unknown" or is_form


class Findings:
    def __init__(self, places: Places, masker: Masker) -> None:
        self.operations: set[str] = set()
        self.holds: dict[str, Hold] = {}
        self.found_by: Counter[TabActivity | None] = Counter()
        self._passed: set[str] = set()
        self._places = places
        self._masker = masker

    def observe(self, exchange: Exchange) -> None:
        request = exchange.request
        is_held_link = exchange.is_held and not exchange.is_shell
        if not (exchange.is_call or is_held_link) or exchange.reply.status == 404:
            return
        folded = self._places.fold(request.segments)
        for name in _call_names(request):
            method = "WS" if exchange.is_socket else request.method
            operation = self._masker.text(f"{method} /{'/'.join(folded)} {name}".rstrip())
            if operation not in self.operations:
                self.operations.add(operation)
                # A link that is held opens no way to anything more.
                self.found_by[exchange.tab] += not (exchange.is_navigation and request.method in SAFE_METHODS)
            if not exchange.is_held:
                self._passed.add(operation)
                if operation in self.holds and self.holds[operation].ground == "trigger":
                    del self.holds[operation]  # a page has since sent it of its own accord, so it reads
            elif exchange.decision.ground != "trigger" or operation not in self._passed:
                templated = Request(method, request.url)
                templated.segments = ["0" if part == ANY else part for part in folded]
                rule = self._masker.text(rule_for(templated, name))
                reason = self._masker.text(exchange.decision.reason)
                hold = self.holds.setdefault(operation, Hold(operation, exchange.decision.ground, reason, rule))
                hold.count += 1
                if exchange.decision.ground == "write":
                    hold.ground, hold.reason = "write", reason


def _call_names(request: Request) -> list[str]:
    return [call.name for call in recognise(request)[1]]
