"""Make one short exchange on a WebSocket, and return its result as an HTTP response."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiohttp import (
    ClientError,
    ClientWebSocketResponse,
    WSMessage,
    WSMsgType,
    WSServerHandshakeError,
)

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.http.client import LISTEN_SECONDS, HttpClient, HttpResponse, json_response, unreachable_error

MAX_MESSAGES = 200
_QUIET_SECONDS = 0.5  # if a response has several messages, they follow each other within this time
_SIGNED_OUT_CODES = (1008, 3000, 4001, 4401)  # "policy violation", IANA's "unauthorized", and two customary ones


class Channel(ABC):
    """An open connection that carries text messages both ways."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._deadline: float | None = None  # for listening
        self._pause: float | None = None

    @property
    @abstractmethod
    def is_closed(self) -> bool: ...

    @property
    def is_refused(self) -> bool:
        """Whether the server closed it with a code that means "not signed in"."""
        return False

    @abstractmethod
    async def send(self, text: str) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _next_text(self) -> str | None:
        """Wait for a text message. None if the connection has closed. Cancelling it must not lose a message."""

    def start_listening(self) -> None:
        """Let `receive` wait only for the next few seconds."""
        self._deadline = time.monotonic() + min(LISTEN_SECONDS, self._timeout / 2)

    def stop_at_a_pause(self) -> None:
        self._pause = _QUIET_SECONDS

    async def receive(self, seconds: float | None = None) -> str | None:
        """Wait for a text message. None if the time is up or the connection has closed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._time_left(seconds)):
                return await self._next_text()
        return None

    def _time_left(self, seconds: float | None) -> float | None:
        remaining = None if self._deadline is None else self._deadline - time.monotonic()
        return min((limit for limit in (seconds, self._pause, remaining) if limit is not None), default=None)


class Socket(Channel):
    """An open WebSocket."""

    def __init__(self, connection: ClientWebSocketResponse, timeout: float) -> None:
        super().__init__(timeout)
        self._connection = connection

    @property
    def is_closed(self) -> bool:
        return self._connection.closed

    @property
    def is_refused(self) -> bool:
        return self._connection.close_code in _SIGNED_OUT_CODES

    async def close(self) -> None:
        await self._connection.close()

    async def _next_text(self) -> str | None:
        async for message in self._connection:
            if message.type is WSMsgType.TEXT:
                return str(message.data)
        return None

    async def send(self, text: str) -> None:
        await self._connection.send_str(text)

    async def receives_text(self) -> bool:
        """Wait for one message, and say whether it is text."""
        return (await self._connection.receive()).type is WSMsgType.TEXT

    async def listen(self, *, awaits_response: bool) -> list[Any]:
        """Collect the messages of the next few seconds. With `awaits_response`, stop at the first pause after one."""
        messages: list[Any] = []
        self.start_listening()
        with suppress(TimeoutError):
            while len(messages) < MAX_MESSAGES:
                async with asyncio.timeout(self._time_left(None)):
                    message = await self._connection.receive()
                if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    break
                messages.append(_message_value(message))
                if awaits_response:
                    self.stop_at_a_pause()
        return messages


def _message_value(message: WSMessage) -> Any:
    """The message's JSON value. If it is not JSON, its text, or the size of a binary message."""
    value = parse_json(message.data, exact=True)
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
