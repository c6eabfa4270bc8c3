"""Servers and daemons beside the browser, which blocks the test's thread, and stored runs for the page to show."""

import asyncio
import threading
import time
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from msgspec.structs import replace

from crawler.daemon.fleet.joining import queue_for
from crawler.daemon.page.app import serve_status_page
from crawler.daemon.scheduler import Scheduler
from har_to_tools.config.load import load_config
from har_to_tools.history.accumulate import SiteCatalog


class Background:
    """An event loop in another thread."""

    def __init__(self, loop, stack):
        self._loop, self._stack = loop, stack

    def wait(self, coroutine):
        """Run a coroutine, such as `daemon.event(...)`, and return its result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def enter(self, manager):
        """Enter an async context manager, such as `running_daemon(...)`, until the loop ends."""
        return self.wait(self._stack.enter_async_context(manager))


@contextmanager
def background_loop():
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    background = Background(loop, stack)
    try:
        yield background
    finally:
        try:
            background.wait(stack.aclose())
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


@asynccontextmanager
async def page_without_runs(config_path):
    """Serve the status page, and start no run. Yields the scheduler, with `url`; `prepare()` rereads the store."""
    config = load_config(config_path)
    config.output.mkdir(exist_ok=True)
    async with queue_for(config) as queue:
        scheduler = Scheduler(config, queue)
        await scheduler.prepare()
        async with serve_status_page(scheduler) as scheduler.url:
            yield scheduler


def store_run(store, site, outcome="ok", *, ago=60, catalog=None, screenshot=None, **fields):
    """Store a finished run that started `ago` seconds ago, and return it. `fields` are those of `Run`."""
    started = time.time() - ago
    counts = {"operations": len(catalog.operations), "seen": len(catalog.operations)} if catalog else {}
    run = replace(store.begin_run(site, started), outcome=outcome, **{"ended": started + 30} | counts | fields)
    known = catalog and SiteCatalog(catalog, {operation.name: "2026-01-01" for operation in catalog.operations})
    store.end_run(run, known, screenshot)
    return run
