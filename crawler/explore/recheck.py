"""Asking the site directly, after the clicking: whether it is still up, and for known reads that no click reached."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import islice

from crawler.gate.exchange import BROWSER_LEFT, Exchange
from crawler.gate.gate import Gate
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.har.bodies import is_json
from har_to_tools.har.request import Request
from har_to_tools.history.observation import Answer

_SECONDS = 15
_REPEATED = 3
_REMEMBERED = 50


def _is_outage(status: int) -> bool:
    """A 401 or 403 may only mean that the app signs each request."""
    return status in (0, 404, 429) or status >= 500


def _got_a_page(exchange: Exchange) -> bool:
    """Whether a call was answered with a whole page. A fragment of HTML is what some apps ask for."""
    is_whole = exchange.response.body[:200].lstrip().lower().startswith((b"<!doctype", b"<html"))
    return is_whole and exchange.is_call and exchange.response.status == 200 and not exchange.is_held


def _needs_nothing(operation: Operation) -> bool:
    has_arguments = operation.links or operation.binding.call or any(one.required for one in operation.parameters)
    is_plain_read = (operation.method, operation.effect) == ("GET", "read") and not has_arguments
    gives_json = any(is_json(media) for one in operation.responses if one.status == 200 for media in one.content)
    return is_plain_read and gives_json and operation.evidence.observed > 0


class Recheck:
    def __init__(self, gate: Gate, known: Catalog | None) -> None:
        self._gate = gate
        operations = filter(_needs_nothing, known.operations if known else ())
        self._missed = {(one.origin, one.path.rstrip("/")): one for one in operations}
        self._headers: dict[str, dict[str, str]] = {}  # of the app's last good call to each origin
        self._good_calls: dict[str, Request] = {}  # the first GETs that worked, by path
        self._good_pages: dict[str, Request] = {}
        self._failing: set[str] = set()  # the origins that have failed since their last good answer
        gate.observers.append(self._observe)

    def _observe(self, exchange: Exchange) -> None:
        request, response = exchange.request, exchange.response
        got_a_page = _got_a_page(exchange)  # the converter leaves that out, so it is asked for again
        if request.method == "GET" and not got_a_page:  # a held one too: the gate has its reasons
            self._missed.pop((request.origin, request.path.rstrip("/")), None)
        if exchange.is_held or exchange.is_asset or exchange.is_socket or exchange.error == BROWSER_LEFT:
            return
        if _is_outage(response.status) or (got_a_page and request.origin in self._headers):
            self._failing.add(request.origin)
        elif response.status == 200 and exchange.is_call and is_json(response.media):
            own = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
            self._headers[request.origin] = own
            self._note_good(request, self._good_calls)
        elif response.status == 200 and exchange.is_navigation and not self._good_calls:  # pages may outlive their API
            self._note_good(request, self._good_pages)

    def _note_good(self, request: Request, good: dict[str, Request]) -> None:
        self._failing.discard(request.origin)
        if request.method == "GET" and len(good) < _REMEMBERED:
            good[request.origin + request.path] = request

    async def outage(self) -> str:
        """If the crawl's last requests failed, repeat a few that had worked. Says how those fail, if all do."""
        worked = (self._good_calls or self._good_pages).values()
        origins = Counter(request.origin for request in worked)
        main = max(origins, key=origins.__getitem__, default="")
        if main not in self._failing:
            return ""
        # A short address is the least likely to hold a token that serves once.
        good = sorted((request for request in worked if request.origin == main), key=lambda request: len(request.url))
        repeats = (Request("GET", old.url, self._headers.get(old.origin, old.headers)) for old in good)
        answers: list[Answer] = []
        try:
            async with asyncio.timeout(_SECONDS):
                for request in islice(filter(self._gate.may_probe, repeats), _REPEATED):
                    answer = await self._ask(request)
                    if not (_is_outage(answer.status) or (answer.is_page and self._good_calls)):
                        return ""
                    answers.append(answer)
        except TimeoutError:
            answers.append(Answer(0))
        if not answers:
            return ""
        return f"The site failed during the crawl: what worked at its start now ends with {answers[0]}."

    async def ask_for_the_missed(self) -> dict[str, Answer]:
        """By each operation's name. The responses are no samples: the app would have asked otherwise."""
        answers = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS):
                for one in list(self._missed.values()):
                    request = Request("GET", one.origin + one.path, self._headers.get(one.origin))
                    if one.origin in self._headers and self._gate.may_probe(request):
                        answers[one.name] = await self._ask(request)
        return answers

    async def _ask(self, request: Request) -> Answer:
        response = await self._gate.ask(request)
        return Answer(response.status, is_page=response.status == 200 and "html" in response.media)
