"""Exchanges DevTools messages with Chromium."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple

from crawler.errors import PageError, TabLostError

Json = dict[str, Any]


class Channel(NamedTuple):
    """What carries the messages. Once it has closed, `send` drops them and `messages` ends."""

    send: Callable[[str], Awaitable[None]]
    messages: AsyncIterator[str | bytes]


class _PendingCommand(NamedTuple):
    session: str
    result: asyncio.Future[Json]


class Connection:
    """A DevTools connection. Each tab has a session on it, and the empty session is the browser itself."""

    def __init__(self, channel: Channel) -> None:
        self.on_event: Callable[[str, str, Json], None] = lambda session, method, parameters: None
        self.is_closed = False
        self._channel = channel
        self._ids = itertools.count(1)
        self._pending: dict[int, _PendingCommand] = {}

    async def send(self, session: str, method: str, **parameters: Any) -> Json:
        """Send a command, and wait for its result."""
        if self.is_closed:
            raise TabLostError("the browser closed")
        command_id = next(self._ids)
        result: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._pending[command_id] = _PendingCommand(session, result)
        message = {"id": command_id, "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        try:
            await self._channel.send(json.dumps(message))
            return await result
        finally:
            del self._pending[command_id]

    def abandon(self, session: str | None) -> None:
        """Fail the pending commands of a target that crashed or closed. With None, fail those of all targets."""
        for command in self._pending.values():
            if session in (None, command.session) and not command.result.done():
                command.result.set_exception(TabLostError("the tab is gone"))

    async def listen(self) -> None:
        """Dispatch events and results until the channel closes."""
        try:
            async for text in self._channel.messages:
                self._dispatch(json.loads(text))
        finally:
            self.is_closed = True
            self.abandon(None)

    def _dispatch(self, message: Json) -> None:
        if "method" in message:
            self.on_event(message.get("sessionId", ""), message["method"], message.get("params", {}))
        elif (command := self._pending.get(message.get("id", 0))) and not command.result.done():
            if "error" in message:
                command.result.set_exception(PageError(message["error"]["message"]))
            else:
                command.result.set_result(message["result"])
