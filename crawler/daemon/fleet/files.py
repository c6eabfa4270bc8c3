"""The files that follow a site from one worker to the next. Sessions and recordings never do."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from crawler.explore.checkpoint import UNTRIED_NAME, drop_checkpoint
from crawler.gate import tripwire
from crawler.locks import is_locked
from har_to_tools.errors import InputError
from har_to_tools.history import health
from har_to_tools.history.file_sync import read_file, sync_files, write_file
from har_to_tools.history.store import Store, StoredFile
from har_to_tools.pipeline.mirror import EDITED_FILES
from har_to_tools.stopping import cancel_and_wait

# Only a run changes these, so they are stored with it, and a superseded run's are dropped with it.
RUN_FILES = (health.FILE_NAME, UNTRIED_NAME)
SYNCED_FILES = (*EDITED_FILES, tripwire.FILE_NAME)
_TRIPWIRE_CHECK_SECONDS = 0.05


def sync_site_files(store: Store, site: str) -> None:
    """Exchange the files that may change on any machine. Raises `InputError`."""
    sync_files(store, site, SYNCED_FILES, {tripwire.FILE_NAME: tripwire.merge_files})


class FolderSync:
    """Exchanges the files of the sites that have a folder on this machine, whichever worker runs them."""

    def __init__(self, store: Store, run_lock_name: str) -> None:
        self._store = store
        self._run_lock_name = run_lock_name
        self._versions: dict[str, object] = {}  # of both sides, before each site's last exchange

    def sync(self, revisions: Mapping[str, int]) -> None:
        """Ask the database only about the sites that have changed there or here."""
        for site, revision in revisions.items():
            folder = self._store.folder / site
            with suppress(InputError, OSError):  # a run of the site reports it
                with os.scandir(folder) as entries:
                    times = {entry.name: entry.stat().st_ctime_ns for entry in entries if entry.name in SYNCED_FILES}
                if self._versions.get(site) != (revision, times) and not is_locked(folder / self._run_lock_name):
                    sync_site_files(self._store, site)
                    self._versions[site] = revision, times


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

    path = store.folder / site / tripwire.FILE_NAME

    async def watch(shared: StoredFile) -> None:
        while True:
            await asyncio.sleep(_TRIPWIRE_CHECK_SECONDS)
            with suppress(InputError):  # it is tried again
                if (current := read_file(path)) != shared:
                    await asyncio.to_thread(sync_site_files, store, site)
                    shared = current

    task = asyncio.create_task(watch(read_file(path)))
    try:
        yield
    finally:
        await cancel_and_wait(task)
