"""The scheduler, which starts each site's run when it is due, up to `parallel` runs at a time."""

import asyncio
import ctypes
import gc
import logging
import socket
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from crawler.daemon.fleet.files import FolderSync
from crawler.daemon.job import RUN_LOCK_NAME, Job, recover, run_job
from crawler.daemon.publish.webhook import describe_problems
from crawler.daemon.queue import ActiveRun, Queue
from crawler.daemon.status import SiteStatus, StatusReader
from crawler.daemon.workers import SiteOutline, Worker
from crawler.errors import BusyError
from crawler.result import CrawlResult, Progress
from crawler.run import explore_site
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.defaults import DEFAULT_ZONE
from har_to_tools.config.load import Config
from har_to_tools.errors import CrawlError, InputError, SupersededError
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store

log = logging.getLogger("crawler.daemon")

# The longest sleep. The clock may jump, and other processes may write to the store.
_TICK_SECONDS = 2.0
_FILE_SYNC_SECONDS = 10.0
_SHUTDOWN_TIMEOUT_SECONDS = 20.0


@dataclass(frozen=True)
class _Setback:
    """An attempt to run a site that left no finished run. Other workers still try: the fault may be this machine's."""

    time: float
    retry_at: float
    was_requested: bool
    problem: str  # empty if the site was only busy or paused

    def is_outdated(self, status: SiteStatus) -> bool:
        """Whether someone has run the site since, or has asked for a run."""
        has_run = status.last_run is not None and status.last_run.started > self.time
        return has_run or (status.is_requested and not self.was_requested)


class Scheduler:
    """Runs the configured sites, and holds the state that the status page shows.

    The page reads it from other threads, so what it calls iterates only over copies.
    """

    def __init__(self, config: Config, queue: Queue, zones: Sequence[str] = (DEFAULT_ZONE,)) -> None:
        self.store = queue.store
        self.zones = list(zones)
        self.statuses: dict[str, SiteStatus] = {}
        self.active: dict[str, ActiveRun] = {}
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by site and outcome
        self.config_problem = ""  # why the latest `sites.toml` was refused
        self._read_error = ""
        self._queue = queue
        self._reader = StatusReader(queue.store, zones)
        self._reading = asyncio.Lock()
        self._setbacks: dict[str, _Setback] = {}
        self._wake = asyncio.Event()
        self._is_stopping = False
        self.set_config(config)

    @property
    def unstored(self) -> dict[str, str]:
        """Why this daemon could not store a site's last run, by the site."""
        return {name: setback.problem for name, setback in self._setbacks.copy().items() if setback.problem}

    @property
    def store_error(self) -> str:
        """Why the store cannot be read or written. In a fleet, a run that was not stored shows in its site's status."""
        if self.store.database.is_shared:
            return self._read_error
        return self._read_error or next(iter(self.unstored.values()), "")

    @property
    def workers(self) -> list[Worker]:
        """The live daemons of the fleet, as they last reported. A daemon that works alone has only itself."""
        return self._reader.workers or [self._as_worker()]

    def progress(self, name: str) -> Progress | None:
        """The progress of the site's run, on whichever daemon it is."""
        if active := self.active.get(name):
            return active.progress
        return next((worker.progress[name] for worker in self._reader.workers if name in worker.progress), None)

    def set_config(self, config: Config) -> None:
        """Switch to new settings. A run in progress keeps its old ones, and is interrupted if its site was removed."""
        self.config = config
        self._outlines = {name: SiteOutline.of(site) for name, site in self._reader.own_sites(config).items()}
        for name in self.active.keys() - config.names:
            self.active[name].interrupt.set()
        self._setbacks.clear()
        self._wake.set()

    async def request_run(self, name: str) -> None:
        """Have the site run as soon as possible, unless it is running now. Raises `StoreError`."""
        await self._read_statuses()  # a run may have just ended
        if name not in self.active and name in self.statuses and self.statuses[name].state != "running":
            await asyncio.to_thread(self.store.request_run, name)
            self._setbacks.pop(name, None)
            await self._read_statuses()
            self._wake.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()

    async def prepare(self) -> None:
        """Clean up after an earlier process, and read each site's status."""
        if not self.store.database.is_shared:  # a fleet's folders are brought up to date when they are needed
            for name in self.config.names:
                try:
                    await asyncio.to_thread(recover, Job(name, self.config.site(name), self.store))
                except (InputError, BusyError, OSError) as error:
                    log.warning("site not ready", extra={"site": name, "problem": str(error)})
        with suppress(InputError):  # the first tick reports it
            await self._read_statuses()

    async def run(self) -> None:
        """Start runs as they become due, until `stop` is called."""
        gc.freeze()  # the collection after each run need not visit the modules and settings again
        syncing = asyncio.create_task(self._sync_files())
        try:
            while not self._is_stopping:
                self._wake.clear()
                sleep_seconds = await self._tick()
                with suppress(TimeoutError):
                    async with asyncio.timeout(sleep_seconds):
                        await self._wake.wait()
        finally:
            syncing.cancel()
            await self._stop_active_runs()

    async def _tick(self) -> float:
        """Start what is due, and return the seconds to sleep before looking again."""
        try:
            await self._queue.report(self._as_worker())
            config = self.config
            await self._read_statuses()
            sleep_seconds = await self._start_due_runs() if config is self.config else 0
        except InputError as error:
            if str(error) != self._read_error:
                log.error("store unreadable", extra={"problem": str(error)})
            self._read_error = str(error)
            return _TICK_SECONDS
        self._read_error = ""
        return sleep_seconds

    def _as_worker(self) -> Worker:
        progress = {name: active.progress for name, active in self.active.copy().items()}
        return Worker(
            socket.gethostname(),
            self.zones,
            self.config.parallel,
            self._outlines,
            progress,
            self.config_problem,
            self.unstored,
        )

    async def _read_statuses(self) -> None:
        async with self._reading:
            self.statuses = await asyncio.to_thread(self._reader.read, self.config)

    async def _start_due_runs(self) -> float:
        now, statuses = time.time(), self.statuses
        self._setbacks = {
            name: setback
            for name, setback in self._setbacks.items()
            if name in statuses and not setback.is_outdated(statuses[name])
        }
        retry_at = {name: setback.retry_at for name, setback in self._setbacks.items()}
        due_times = sorted(
            (max(0 if status.is_requested else status.due, retry_at.get(name, 0)), name)
            for name, status in statuses.items()
            if status.is_ours and status.due is not None and status.state != "running" and name not in self.active
        )
        for is_requested in (True, False):
            due = [name for due, name in due_times if due <= now and statuses[name].is_requested == is_requested]
            free_slots = self.config.parallel - len(self.active)
            if due and free_slots > 0 and not self._is_stopping:
                for active in await self._queue.take(due, free_slots):
                    self.active[active.site] = active
                    active.task = asyncio.create_task(self._run_site(statuses[active.site], active), name=active.site)
        return min([_TICK_SECONDS, *(due - now for due, _ in due_times if due > now)])

    async def _run_site(self, status: SiteStatus, active: ActiveRun) -> None:
        assert status.site
        name = status.name
        try:
            # If the site's rows have changed, someone may have made this run since we looked.
            if await asyncio.to_thread(_stored_revision, active.store, name) == status.revision:
                await self._make_run(Job(name, status.site, active.store, active.worker), active)
                self._setbacks.pop(name, None)
        except SupersededError as error:
            log.warning("run superseded", extra={"site": name, "problem": str(error)})
        except Exception as error:
            is_expected = isinstance(error, CrawlError | InputError | OSError)
            log.error("run not stored", extra={"site": name, "problem": str(error)}, exc_info=not is_expected)
            # Other daemons show it, and the message of a bug may quote a request.
            problem = str(error) if is_expected else f"Internal error ({type(error).__name__}). See the log."
            now = time.time()
            self._setbacks[name] = _Setback(
                now,
                now + status.site.retry_after,
                status.is_requested,
                "" if isinstance(error, CrawlError) else problem,
            )
        finally:
            await self._queue.release(active)
            del self.active[name]
            self._wake.set()

    async def _make_run(self, job: Job, active: ActiveRun) -> None:
        def on_progress(progress: Progress) -> None:
            active.progress = progress

        async def explore(previous_catalog: Catalog | None) -> CrawlResult:
            result = await explore_site(
                job.site,
                job.folder,
                on_progress=on_progress,
                interrupt=active.interrupt,
                previous_catalog=previous_catalog,
            )
            active.progress = replace(active.progress, seconds=result.seconds, doing="Converting and publishing")
            return result

        log.info("run started", extra={"site": job.name})
        try:
            run = (await run_job(job, explore))[0]
        finally:
            _release_memory()
        self.outcomes[job.name, run.outcome] += 1
        _log_finished_run(run)

    async def _sync_files(self) -> None:
        """In a fleet, pass on what a person has edited in this machine's folders, whichever worker runs the site."""
        folders = FolderSync(self.store, RUN_LOCK_NAME)
        while self.store.database.is_shared:
            if not self._read_error:
                await asyncio.to_thread(folders.sync, {name: status.revision for name, status in self.statuses.items()})
            await asyncio.sleep(_FILE_SYNC_SECONDS)

    async def _stop_active_runs(self) -> None:
        """Interrupt every run, and cancel those that do not end in time."""
        tasks = [active.task for active in self.active.values() if active.task]
        for active in self.active.values():
            active.interrupt.set()
        if tasks:
            await asyncio.wait(tasks, timeout=_SHUTDOWN_TIMEOUT_SECONDS)
        self._queue.stop_waiting()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _stored_revision(store: Store, name: str) -> int:
    return store.state(name).revision if store.database.exists() else 0  # `history.db` may have been moved away


def _log_finished_run(run: Run) -> None:
    problem = describe_problems(run)
    fields = {
        "site": run.site,
        "run": run.id,
        "outcome": run.outcome,
        "operations": run.operations,
        "seconds": round(time.time() - run.started, 1),
        "changes": summarise(run.changes) if run.changes else "",
        "problem": problem,
    }
    log.log(logging.ERROR if problem else logging.INFO, "run ended", extra=fields)


def _release_memory() -> None:
    """Return freed memory to the system. Otherwise glibc keeps it while the daemon sleeps until the next day."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # the C library is not glibc
            ctypes.CDLL(None).malloc_trim(0)
