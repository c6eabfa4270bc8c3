"""What the crawl has found so far, from the exchanges that the gate reports."""

from collections import Counter

from crawler.explore.page_kinds import Places
from crawler.gate.exchange import Exchange
from crawler.gate.tabs import TabActivity
from har_to_tools.har.request import SAFE_METHODS
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.urls import route_pairs


class Findings:
    def __init__(self, places: Places, masker: Masker) -> None:
        self.operations: set[str] = set()
        self.held: set[str] = set()
        self.found_by: Counter[TabActivity | None] = Counter()
        self._places = places
        self._masker = masker

    def observe(self, exchange: Exchange) -> None:
        request = exchange.request
        is_held_link = exchange.is_held and not exchange.is_shell
        if not (exchange.is_call or is_held_link) or exchange.response.status == 404:
            return
        route = [*self._places.fold(request.segments), *(value for _, value in route_pairs(request))]
        names = [call.name for call in recognise(request)[1]]
        for name in [exchange.names.operation] if exchange.is_socket else names:
            operation = self._masker.text(f"{request.method} /{'/'.join(route)} {name}".rstrip())
            if operation not in self.operations:
                self.operations.add(operation)
                # A link that is held opens no way to anything more.
                self.found_by[exchange.tab] += not (exchange.is_navigation and request.method in SAFE_METHODS)
            if exchange.is_held:
                self.held.add(operation)
