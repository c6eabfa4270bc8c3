"""Choosing the queue that `sites.toml` asks for, and holding one site for a command that runs it once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from crawler.daemon.queue import ActiveRun, Queue
from crawler.daemon.workers import Worker
from crawler.errors import BusyError
from har_to_tools.catalog.model import STORE_NAME
from har_to_tools.config.load import Config
from har_to_tools.errors import InputError
from har_to_tools.history.store import Store

_TAKEOVER_CHECK_SECONDS = 0.5


def queue_for(config: Config) -> Queue:
    store = Store(config.output, config.database)
    if not store.database.is_shared:
        return Queue(store)
    if (config.output / STORE_NAME).exists():  # a new history would try rejected passwords again
        raise InputError(
            f"{config.path} names a database, but {config.output / STORE_NAME} has not been moved into it. "
            "Run `har-crawler migrate`, or move the file away."
        )
    from crawler.daemon.fleet.queue import FleetQueue  # imported late: it needs an extra

    return FleetQueue(store, config.takeover_after)


@asynccontextmanager
async def holding_site(config: Config, site: str, interrupt: asyncio.Event) -> AsyncIterator[ActiveRun]:
    """Keep the daemons from running the site meanwhile. Raises `BusyError` if one is running it.

    If a dead worker has the site, this takes over from it as a daemon would.
    """
    async with queue_for(config) as queue:
        while True:
            await queue.report(Worker("", zones=[], parallel=0))
            if taken := await queue.take([site], 1):
                break
            if interrupt.is_set() or await queue.is_held(site):
                raise BusyError(f"Another run of {site} is in progress.")
            await asyncio.sleep(_TAKEOVER_CHECK_SECONDS)
        taken[0].interrupt = interrupt
        try:
            yield taken[0]
        finally:
            await queue.release(taken[0])
