"""Starts Chromium, and exchanges DevTools messages with it over a WebSocket."""

import asyncio
import itertools
import json
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from crawler.browser.base import LaunchSettings
from crawler.browser.chromium import StartError
from crawler.errors import PageError, TabLostError

Json = dict[str, Any]
_START_SECONDS = 60
# Chromium reads descriptor 3 and exits when it closes, so it dies with this process, even after `kill -9`.
_EXIT_WITH_PARENT = 'exec "$0" "$@" 3<&0 4>/dev/null </dev/null'


class _PendingCommand(NamedTuple):
    session: str
    result: asyncio.Future[Json]


class Connection:
    """A DevTools connection. Each tab has a session on it, and the empty session is the browser itself."""

    def __init__(self, socket: ClientConnection) -> None:
        self.on_event: Callable[[str, str, Json], None] = lambda session, method, parameters: None
        self.is_closed = False
        self._socket = socket
        self._ids = itertools.count(1)
        self._pending: dict[int, _PendingCommand] = {}

    async def send(self, session: str, method: str, **parameters: Any) -> Json:
        """Send a command, and wait for its result."""
        command_id = next(self._ids)
        result: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._pending[command_id] = _PendingCommand(session, result)
        message = {"id": command_id, "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        try:
            await self._socket.send(json.dumps(message))
            return await result
        except ConnectionClosed:
            raise TabLostError("the browser closed") from None
        finally:
            del self._pending[command_id]

    def abandon(self, session: str | None) -> None:
        """Fail the pending commands of a target that crashed or closed. With None, fail those of all targets."""
        for command in self._pending.values():
            if session in (None, command.session) and not command.result.done():
                command.result.set_exception(TabLostError("the tab is gone"))

    async def listen(self) -> None:
        """Dispatch events and results until the connection closes."""
        with suppress(ConnectionClosed):
            async for text in self._socket:
                message = json.loads(text)
                if "method" in message:
                    self.on_event(message.get("sessionId", ""), message["method"], message.get("params", {}))
                elif (command := self._pending.get(message["id"])) and not command.result.done():
                    if "error" in message:
                        command.result.set_exception(PageError(message["error"]["message"]))
                    else:
                        command.result.set_result(message["result"])
        self.is_closed = True
        self.abandon(None)


@asynccontextmanager
async def start(settings: LaunchSettings) -> AsyncIterator[Connection]:
    """Start Chromium with a temporary profile and connect to it. It is killed when the block ends."""
    with tempfile.TemporaryDirectory(prefix="har-crawler-", ignore_cleanup_errors=True) as profile:
        flags = [
            f"--user-data-dir={profile}",
            "--remote-debugging-port=0",
            "--remote-debugging-pipe",
            "--no-startup-window",
        ]
        if not settings.is_visible:
            flags.append("--headless")
        if not settings.is_sandboxed:
            flags.append("--no-sandbox")
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _EXIT_WITH_PARENT, settings.executable, *settings.flags, *flags),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        tasks = []
        try:
            assert process.stderr
            socket_url = await _read_socket_url(process.stderr)
            tasks.append(asyncio.create_task(_drain(process.stderr)))
            async with connect(
                socket_url, max_size=None, compression=None, proxy=None, ping_interval=None, close_timeout=1
            ) as socket:
                connection = Connection(socket)
                tasks.append(asyncio.create_task(connection.listen()))
                yield connection
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if process.stdin:
                process.stdin.close()
            await process.wait()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _read_socket_url(output: asyncio.StreamReader) -> str:
    """The DevTools URL, which Chromium prints as it starts."""
    printed = []
    with suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while line := await output.readline():
                if match := re.search(rb"ws://127\.0\.0\.1\S+", line):
                    return match[0].decode()
                printed.append(line.decode(errors="replace"))
    raise StartError(printed, "it printed nothing")


async def _drain(output: asyncio.StreamReader) -> None:
    """Discard Chromium's output, so that a full pipe does not block it."""
    while await output.read(1 << 16):
        pass
