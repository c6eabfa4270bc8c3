"""The files that follow a site from one worker to the next. Sessions and recordings never do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from crawler.explore.checkpoint import UNTRIED_NAME, drop_checkpoint
from crawler.gate import tripwire
from har_to_tools.errors import InputError
from har_to_tools.history import health
from har_to_tools.history.file_sync import read_file, sync_files, write_file
from har_to_tools.history.store import Store, StoredFile
from har_to_tools.pipeline.mirror import EDITED_FILES

# Only a run changes these, so they are stored with it, and a superseded run's are dropped with it.
RUN_FILES = (health.FILE_NAME, UNTRIED_NAME)
SYNCED_FILES = (*EDITED_FILES, tripwire.FILE_NAME)
_TRIPWIRE_CHECK_SECONDS = 0.25


def sync_site_files(store: Store, site: str) -> None:
    """Exchange the files that may change on any machine. Raises `InputError`."""
    sync_files(store, site, SYNCED_FILES, {tripwire.FILE_NAME: tripwire.merge_files})


def fetch_files(store: Store, site: str, worker: str) -> None:
    """Bring the site's folder up to date for a run."""
    sync_site_files(store, site)
    folder = store.folder / site
    for name in RUN_FILES:
        if stored := store.file(site, name):
            write_file(folder / name, stored.content)
    if any(run.worker != worker for run in store.runs(site, 1)):  # it would continue a crawl that is out of date
        drop_checkpoint(folder)


def read_run_files(store: Store, site: str) -> dict[str, StoredFile]:
    return {name: read_file(store.folder / site / name) for name in RUN_FILES}


@asynccontextmanager
async def sharing_trips(store: Store, site: str) -> AsyncIterator[None]:
    """Store the tripwire's file whenever it changes. A worker that takes over must not send a known write again."""

    async def watch() -> None:
        path = store.folder / site / tripwire.FILE_NAME
        shared = read_file(path)
        while True:
            await asyncio.sleep(_TRIPWIRE_CHECK_SECONDS)
            with suppress(InputError):  # it is tried again
                if (current := read_file(path)) != shared:
                    await asyncio.to_thread(sync_site_files, store, site)
                    shared = current

    task = asyncio.create_task(watch())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
