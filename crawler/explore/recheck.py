"""Asking the site directly for known reads that no click reached. A 404 shows that one is gone."""

import asyncio
from contextlib import suppress

from crawler.gate.exchange import Exchange
from crawler.gate.gate import Gate
from har_to_tools import Catalog, Operation
from har_to_tools.traffic import Request, is_json

_SECONDS = 15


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
        gate.observers.append(self._observe)

    def _observe(self, exchange: Exchange) -> None:
        request = exchange.request
        if request.method == "GET":  # a held one too: the gate has its reasons
            self._missed.pop((request.origin, request.path.rstrip("/")), None)
        if exchange.is_call and not exchange.is_held and exchange.reply.status == 200 and is_json(exchange.reply.media):
            own = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
            self._headers[request.origin] = own

    async def ask_for_the_missed(self) -> dict[str, int]:
        """The status for each operation's name. The replies are no samples: the app would have asked otherwise."""
        statuses = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS):
                for one in list(self._missed.values()):
                    request = Request("GET", one.origin + one.path, self._headers.get(one.origin))
                    if one.origin in self._headers and self._gate.may_probe(request):
                        reply = await self._gate.ask(request)
                        # An app that answers every path with its shell says nothing of this one.
                        statuses[one.name] = reply.status if reply.status >= 400 or is_json(reply.media) else 0
        return statuses
