"""Requests made after the clicking: to check that the site is still up, and for known reads that no click reached."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import islice

from crawler.gate.exchange import GateExchange
from crawler.gate.gate import Gate
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.har.bodies import is_json
from har_to_tools.har.own_requests import asks_for_choices
from har_to_tools.har.request import Request
from har_to_tools.history.observation import RecheckResponse

_TIMEOUT_SECONDS = 15
_MAX_REPEATS = 3
_MAX_REMEMBERED = 50
_SNIFFED_BYTES = 200


def _is_outage(status: int) -> bool:
    """Whether a status shows that the site is down. A 401 or 403 may only mean that the app signs each request."""
    return status in (0, 404, 429) or status >= 500


def _returned_a_page(exchange: GateExchange) -> bool:
    """Whether an API call got a whole HTML page. Fragments of HTML do not count, since some apps ask for them."""
    is_document = exchange.response.body[:_SNIFFED_BYTES].lstrip().lower().startswith((b"<!doctype", b"<html"))
    return is_document and exchange.is_call and exchange.response.status == 200 and not exchange.is_held


def _is_simple_read(operation: Operation) -> bool:
    """Whether it is a GET that needs no arguments, was seen before, and returns JSON."""
    has_required_parameters = any(parameter.required for parameter in operation.parameters)
    has_arguments = operation.links or operation.binding.call or has_required_parameters
    is_plain_read = operation.method == "GET" and operation.effect == "read" and not has_arguments
    returns_json = any(
        any(map(is_json, response.content)) for response in operation.responses if response.status == 200
    )
    return is_plain_read and returns_json and operation.evidence.observed > 0


class Recheck:
    """Watches the crawl for which requests work, and afterwards sends a few GETs that the gate passes."""

    def __init__(self, gate: Gate, known: Catalog | None, role: str = "") -> None:
        self._gate = gate
        reads = filter(_is_simple_read, known.operations if known else ())
        operations = (read for read in reads if not (role and read.roles) or role in read.roles)  # not other roles'
        self._missed = {(operation.origin, operation.path.rstrip("/")): operation for operation in operations}
        self._headers: dict[str, dict[str, str]] = {}  # of the app's last good call to each origin
        self._good_calls: dict[str, Request] = {}  # the first GETs that worked, by path
        self._good_pages: dict[str, Request] = {}
        self._failing: set[str] = set()  # the origins that have failed since their last good response
        gate.observers.append(self._observe)

    def _observe(self, exchange: GateExchange) -> None:
        request, response = exchange.request, exchange.response
        if exchange.template and (response.status != 200 or not exchange.has_json_data or asks_for_choices(request)):
            return  # the crawler's guess may have been wrong
        returned_a_page = _returned_a_page(exchange)  # the converter leaves that out, so it is asked for again
        if request.method == "GET" and not returned_a_page:  # also if it was held: then it must not be sent later
            self._missed.pop((request.origin, request.path.rstrip("/")), None)
        if exchange.is_held or exchange.is_asset or exchange.is_socket or exchange.was_cancelled:
            return
        if _is_outage(response.status) or (returned_a_page and request.origin in self._headers):
            self._failing.add(request.origin)
        elif response.status == 200 and exchange.is_call and is_json(response.media):
            headers = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
            self._headers[request.origin] = headers
            self._note_good(request, self._good_calls)
        elif response.status == 200 and exchange.is_navigation and not self._good_calls:  # pages may outlive their API
            self._note_good(request, self._good_pages)

    def _note_good(self, request: Request, good: dict[str, Request]) -> None:
        self._failing.discard(request.origin)
        if request.method == "GET" and len(good) < _MAX_REMEMBERED:
            good[request.origin + request.path] = request

    async def check_for_outage(self) -> str:
        """If the crawl's last requests failed, repeat a few that had worked. If those all fail, describe how."""
        worked = (self._good_calls or self._good_pages).values()
        origins = Counter(request.origin for request in worked)
        main_origin = max(origins, key=origins.__getitem__, default="")
        if main_origin not in self._failing:
            return ""
        # A short URL is the least likely to hold a single-use token.
        good = sorted(
            (request for request in worked if request.origin == main_origin), key=lambda request: len(request.url)
        )
        repeats = (Request("GET", old.url, self._headers.get(old.origin, old.headers)) for old in good)
        results: list[RecheckResponse] = []
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                for request in islice(filter(self._gate.may_probe, repeats), _MAX_REPEATS):
                    result = await self._send(request)
                    if not (_is_outage(result.status) or (result.is_page and self._good_calls)):
                        return ""
                    results.append(result)
        except TimeoutError:
            results.append(RecheckResponse(0))
        if not results:
            return ""
        return f"The site failed during the crawl: what worked at its start now ends with {results[0]}."

    async def send_missed_reads(self) -> dict[str, RecheckResponse]:
        """Send the known reads that the crawl did not reach, and return the result for each operation's name.

        The responses are not used as samples, since the app might have sent other parameters.
        """
        results = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                for operation in list(self._missed.values()):
                    request = Request("GET", operation.origin + operation.path, self._headers.get(operation.origin))
                    if operation.origin in self._headers and self._gate.may_probe(request):
                        results[operation.name] = await self._send(request)
        return results

    async def _send(self, request: Request) -> RecheckResponse:
        response = await self._gate.fetch_headers(request)
        return RecheckResponse(response.status, is_page=response.status == 200 and "html" in response.media)
