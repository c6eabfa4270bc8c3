"""Plain WebSockets."""

from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse
    from har_to_tools.http.websocket import Socket


class WebSocket(Protocol[Call]):
    """A call sends its body as one message, or only listens. It returns the messages that arrive."""

    name = "websocket"
    rule_method = "WS"

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        from har_to_tools.http.websocket import call_websocket  # imported late: converting needs no HTTP client

        async def exchange(socket: "Socket") -> tuple[int, Any]:
            if request.body:
                await socket.send(request.text)
            return 200, await socket.listen(awaits_response=bool(request.body))

        return await call_websocket(http, request, exchange)
