"""Make one short exchange on a WebSocket, and return its result as an HTTP response."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiohttp import ClientError, ClientWebSocketResponse, WSMessage, WSMsgType, WSServerHandshakeError

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.http.client import LISTEN_SECONDS, HttpClient, HttpResponse, json_response, unreachable_error

MAX_MESSAGES = 200
_QUIET_SECONDS = 0.5  # if a response has several messages, they follow each other within this time


class Socket:
    """An open WebSocket."""

    def __init__(self, connection: ClientWebSocketResponse, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout

    async def send(self, text: str) -> None:
        await self._connection.send_str(text)

    async def receives_text(self) -> bool:
        """Wait for one message, and say whether it is text."""
        return (await self._connection.receive()).type is WSMsgType.TEXT

    async def listen(self, *, awaits_response: bool) -> list[Any]:
        """Collect the messages of the next few seconds. With `awaits_response`, stop at the first pause after one."""
        messages: list[Any] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(min(LISTEN_SECONDS, self._timeout / 2)) as timeout:
                deadline = timeout.when() or 0
                async for message in self._connection:
                    if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                        break
                    messages.append(_message_value(message))
                    if len(messages) == MAX_MESSAGES:
                        break
                    if awaits_response:
                        timeout.reschedule(min(deadline, asyncio.get_running_loop().time() + _QUIET_SECONDS))
        return messages


def _message_value(message: WSMessage) -> Any:
    """The message's JSON value. If it is not JSON, its text, or the size of a binary message."""
    value = parse_json(message.data)
    if value is not Opaque.TEXT:
        return value
    return message.data if message.type is WSMsgType.TEXT else {"bytes": len(message.data)}


async def call_websocket(
    http: HttpClient,
    request: Request,
    exchange: Callable[[Socket], Awaitable[tuple[int, Any]]],
    *,
    subprotocols: tuple[str, ...] = (),
) -> HttpResponse:
    """Open the WebSocket and run `exchange`, which returns the status and the value of the response."""
    try:
        async with asyncio.timeout(http.timeout), await http.open_socket(request, subprotocols) as connection:
            status, value = await exchange(Socket(connection, http.timeout))
            return json_response(request, status, value)
    except WSServerHandshakeError as error:
        return json_response(request, max(error.status, 400), {"message": "the WebSocket did not open"})
    except (ClientError, OSError) as error:
        raise unreachable_error(request.origin, error) from None
