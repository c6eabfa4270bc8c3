"""The client for code that does not await. It also works where a loop is running, as in a notebook."""

import asyncio
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Self, Unpack

from har_to_tools.catalog.model import Catalog
from har_to_tools.client.client import Client
from har_to_tools.client.options import Options
from har_to_tools.client.result import Result


class BlockingClient:
    def __init__(self, catalog: Catalog, **options: Unpack[Options]) -> None:
        self._client = Client(catalog, **options)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_run, args=(self._loop,), name="har-to-tools", daemon=True).start()
        self.close = weakref.finalize(self, _stop, self._client, self._loop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, name: str, arguments: Mapping[str, Any] | None = None) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(self._client.call(name, arguments), self._loop)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        return self.submit(name, arguments).result()


def _run(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _stop(client: Client, loop: asyncio.AbstractEventLoop) -> None:
    closing = asyncio.run_coroutine_threadsafe(client.close(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    if threading.current_thread().name != "har-to-tools":  # the collector may run there, and must not wait for itself
        closing.result()


def execute(
    catalog: Catalog, name: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Result:
    """One call. For several, a `BlockingClient` signs in only once."""
    with BlockingClient(catalog, **options) as client:
        return client.call(name, arguments)
