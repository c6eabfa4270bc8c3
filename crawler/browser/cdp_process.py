"""Starts Chromium, connects to its DevTools, and leaves nothing of it behind."""

import asyncio
import logging
import re
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from crawler.browser.base import LaunchSettings
from crawler.browser.cdp_connection import Channel, Connection
from crawler.browser.chromium import StartError
from crawler.errors import TabLostError
from har_to_tools.stopping import cancel_and_wait, kill_process_group

log = logging.getLogger("crawler")
_START_SECONDS = 60
_LAST_WORDS_SECONDS = 2
_MAX_MESSAGE_BYTES = 1 << 30
_MAX_OUTPUT_BYTES = 1 << 16
# Standard input is a socket, which closes when this process ends, even by `kill -9`. Chromium must then end too.
_WITH_PIPE = 'exec "$0" "$@" --remote-debugging-pipe 3<&0 4<&0 </dev/null'  # it does so by itself
_WITH_PORT = 'exec 3<&0; (read _ <&3; kill -9 0) 2>&- & exec "$0" "$@" --remote-debugging-port=0 3<&- </dev/null'


@asynccontextmanager
async def start(settings: LaunchSettings) -> AsyncIterator[Connection]:
    """Start Chromium with a temporary profile and connect to it. It is killed when the block ends.

    A port is the last resort, since every user of the machine could take the session from it.
    """
    async with AsyncExitStack() as stack:
        try:
            connection = await stack.enter_async_context(_start(settings, _WITH_PIPE))
        except StartError as error:
            if not error.lacks_pipe:
                raise
            log.warning(
                "Chromium is controlled through a local port, which other users of this machine can reach, "
                "since its launcher closes file descriptors 3 and 4."
            )
            connection = await stack.enter_async_context(_start(settings, _WITH_PORT))
        yield connection


@asynccontextmanager
async def _start(settings: LaunchSettings, script: str) -> AsyncIterator[Connection]:
    async with AsyncExitStack() as stack:
        profile = stack.enter_context(tempfile.TemporaryDirectory(prefix="har-crawler-", ignore_cleanup_errors=True))
        stack.callback(_remove_singleton, Path(profile))
        flags = [*settings.flags, f"--user-data-dir={profile}", "--no-startup-window"]
        if not settings.is_visible:
            flags.append("--headless")
        if not settings.is_sandboxed:
            flags.append("--no-sandbox")
        ours, theirs = socket.socketpair()
        with theirs:
            pipe = await stack.enter_async_context(_pipe(ours))
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", script, settings.executable, *flags),
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,
            )
        assert process.stderr
        output = _Output(process.stderr)
        stack.push_async_callback(cancel_and_wait, output.reading)
        stack.push_async_callback(kill_process_group, process)
        try:
            async with asyncio.timeout(_START_SECONDS):
                channel = pipe if script == _WITH_PIPE else await stack.enter_async_context(_port(await output.url()))
                connection = Connection(channel)
                stack.push_async_callback(cancel_and_wait, asyncio.create_task(connection.listen()))
                await connection.send("", "Browser.getVersion")
        except (TabLostError, TimeoutError):
            await asyncio.wait([output.reading], timeout=_LAST_WORDS_SECONDS)
            raise StartError(output.text.splitlines(), "it printed nothing") from None
        yield connection


class _Output:
    """The start of what Chromium prints. The rest is read too, so that a full pipe does not block it."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self.text = ""
        self._changed = asyncio.Event()
        self.reading = asyncio.create_task(self._read(stream))

    async def _read(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_MAX_OUTPUT_BYTES):
            if len(self.text) < _MAX_OUTPUT_BYTES:
                self.text += chunk.decode(errors="replace")
                self._changed.set()
        self._changed.set()

    async def url(self) -> str:
        """The URL of the DevTools port."""
        while not (match := re.search(r"(ws://127\.0\.0\.1\S+)\s", self.text)):
            if self.reading.done():
                raise TabLostError("the browser closed")
            self._changed.clear()
            await self._changed.wait()
        return match[1]


@asynccontextmanager
async def _pipe(end: socket.socket) -> AsyncIterator[Channel]:
    reader, writer = await asyncio.open_connection(sock=end, limit=_MAX_MESSAGE_BYTES)

    async def send(text: str) -> None:
        writer.write(text.encode() + b"\0")

    async def messages() -> AsyncIterator[bytes]:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                yield (await reader.readuntil(b"\0"))[:-1]

    try:
        yield Channel(send, messages())
    finally:
        writer.transport.abort()


@asynccontextmanager
async def _port(url: str) -> AsyncIterator[Channel]:
    from websockets.asyncio.client import connect
    from websockets.exceptions import ConnectionClosed

    async def send(text: str) -> None:
        with suppress(ConnectionClosed):
            await websocket.send(text)

    async def messages() -> AsyncIterator[str | bytes]:
        with suppress(ConnectionClosed):
            async for message in websocket:
                yield message

    async with connect(
        url, max_size=_MAX_MESSAGE_BYTES, compression=None, proxy=None, ping_interval=None, close_timeout=1
    ) as websocket:
        yield Channel(send, messages())


def _remove_singleton(profile: Path) -> None:
    """Remove the folder that Chromium keeps outside its profile, as it would have if it had not been killed."""
    with suppress(OSError):
        folder = (profile / "SingletonSocket").readlink().parent
        for name in ("SingletonSocket", "SingletonCookie"):
            (folder / name).unlink()
        folder.rmdir()
