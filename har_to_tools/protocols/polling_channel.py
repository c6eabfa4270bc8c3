"""A connection by Engine.IO's long polling, for a server that offers no WebSocket."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from aiohttp import ClientError, ServerDisconnectedError

from har_to_tools.errors import UnreachableError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient, HttpResponse, json_response, unreachable_error
from har_to_tools.http.websocket import Channel
from har_to_tools.protocols import frames
from har_to_tools.protocols.base import as_object
from har_to_tools.protocols.messages import OLD_ENGINE, Wire
from har_to_tools.protocols.polling import join_payload
from har_to_tools.stopping import cancel_and_wait

_CLOSE = "1"
_CLOSING_SECONDS = 1.0


class _PollingChannel(Channel):
    def __init__(self, http: HttpClient, session: Request, wire: Wire, greeting: str) -> None:
        super().__init__(http.timeout)
        self._http = http
        self._session = session
        self._wire = wire
        self._greeting = greeting
        self._poll: asyncio.Task[HttpResponse] | None = None
        self._is_closed = False

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    async def send(self, text: str) -> None:
        if self._wire.engine == OLD_ENGINE:  # its lengths count UTF-16 units
            text = f"{len(text.encode('utf-16-le')) // 2}:{text}"
        headers = self._session.headers | {"content-type": "text/plain;charset=UTF-8"}
        response = await self._http.send(Request("POST", self._session.url, headers, text.encode()))
        if response.status >= 400:
            raise ServerDisconnectedError

    async def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            with suppress(UnreachableError, ClientError, TimeoutError):
                await asyncio.wait_for(self.send(_CLOSE), _CLOSING_SECONDS)
        if self._poll:
            await cancel_and_wait(self._poll)

    async def _next_text(self) -> str | None:
        if self._greeting:
            greeting, self._greeting = self._greeting, ""
            return greeting
        # A server ends the session if a poll is abandoned, so it stays open when the wait for it is cancelled.
        self._poll = self._poll or asyncio.create_task(self._http.send(self._session))
        response = await asyncio.shield(self._poll)
        self._poll = None
        frame = join_payload(response.text)
        self._is_closed = response.status >= 400 or frame == _CLOSE
        return None if self._is_closed else frame


async def call_by_polling(
    http: HttpClient, request: Request, wire: Wire, exchange: Callable[[Channel], Awaitable[tuple[int, Any]]]
) -> HttpResponse:
    """Open a session and run `exchange`, which returns the status and the value of the response."""
    headers = {name: value for name, value in request.headers.items() if name != "content-type"}
    url = request.url + ("&b64=1" if wire.engine == OLD_ENGINE else "")  # or it may answer in a binary form
    opened = await http.send(Request("GET", url, headers))
    greeting = join_payload(opened.text)
    session_ids = (as_object(packet.value).get("sid") for packet in frames.split_frame(greeting, is_sent=False))
    session_id = next(session_ids, None)
    if opened.status >= 400 or not isinstance(session_id, str):
        return json_response(request, max(opened.status, 400), {"message": "the Socket.IO session did not open"})
    channel = _PollingChannel(http, Request("GET", f"{url}&sid={quote(session_id, safe='')}", headers), wire, greeting)
    try:
        async with asyncio.timeout(http.timeout):
            return json_response(request, *await exchange(channel))
    except (ClientError, OSError) as error:
        raise unreachable_error(request.origin, error) from None
    finally:
        await channel.close()
