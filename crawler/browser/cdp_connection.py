"""Starting Chromium, and exchanging DevTools messages with it over a WebSocket."""

import asyncio
import itertools
import json
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from crawler.browser.base import Launch
from crawler.browser.chromium import StartError
from crawler.errors import PageError, TabLostError

Json = dict[str, Any]
_START_SECONDS = 60
# Chromium reads descriptor 3 and exits when it closes, so it dies with this process, even after `kill -9`.
_TIED_TO_STDIN = 'exec "$0" "$@" 3<&0 4>/dev/null </dev/null'


class Connection:
    def __init__(self, socket: ClientConnection) -> None:
        self.on_event: Callable[[str, str, Json], None] = lambda session, method, parameters: None
        self.is_closed = False
        self._socket = socket
        self._ids = itertools.count(1)
        self._waiting: dict[int, tuple[str, asyncio.Future[Json]]] = {}

    async def send(self, session: str, method: str, **parameters: Any) -> Json:
        number = next(self._ids)
        answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting[number] = (session, answer)
        message = {"id": number, "method": method, "params": parameters} | ({"sessionId": session} if session else {})
        try:
            await self._socket.send(json.dumps(message))
            return await answer
        except ConnectionClosed:
            raise TabLostError("the browser closed") from None
        finally:
            del self._waiting[number]

    def abandon(self, session: str | None) -> None:
        """Fail what a crashed or closed target, or with None the whole browser, will never answer."""
        for owner, answer in self._waiting.values():
            if session in (None, owner) and not answer.done():
                answer.set_exception(TabLostError("the tab is gone"))

    async def listen(self) -> None:
        with suppress(ConnectionClosed):
            async for text in self._socket:
                message = json.loads(text)
                if "method" in message:
                    self.on_event(message.get("sessionId", ""), message["method"], message.get("params", {}))
                elif (waiting := self._waiting.get(message["id"])) and not waiting[1].done():
                    if "error" in message:
                        waiting[1].set_exception(PageError(message["error"]["message"]))
                    else:
                        waiting[1].set_result(message["result"])
        self.is_closed = True
        self.abandon(None)


@asynccontextmanager
async def start(settings: Launch) -> AsyncIterator[Connection]:
    with tempfile.TemporaryDirectory(prefix="har-crawler-", ignore_cleanup_errors=True) as profile:
        flags = [
            f"--user-data-dir={profile}",
            "--remote-debugging-port=0",
            "--remote-debugging-pipe",
            "--no-startup-window",
        ]
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _TIED_TO_STDIN, settings.executable, *settings.flags, *flags),
            *(() if settings.is_visible else ("--headless",)),
            *(() if settings.is_sandboxed else ("--no-sandbox",)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        tasks = []
        try:
            assert process.stderr
            address = await _address(process.stderr)
            tasks.append(asyncio.create_task(_drain(process.stderr)))
            async with connect(
                address, max_size=None, compression=None, proxy=None, ping_interval=None, close_timeout=1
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


async def _address(output: asyncio.StreamReader) -> str:
    printed = []
    with suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while line := await output.readline():
                if found := re.search(rb"ws://127\.0\.0\.1\S+", line):
                    return found[0].decode()
                printed.append(line.decode(errors="replace"))
    raise StartError(printed, "it printed nothing")


async def _drain(output: asyncio.StreamReader) -> None:
    while await output.read(1 << 16):
        pass
