"""The scheduler, which starts each site's run when it is due, up to `parallel` runs at a time."""

import asyncio
import ctypes
import gc
import logging
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from crawler.daemon.job import Job, recover, run_job
from crawler.daemon.publish.webhook import describe_problems
from crawler.daemon.status import SiteStatus, read_status
from crawler.errors import BusyError
from crawler.result import CrawlResult, Progress
from crawler.run import explore_site
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import CrawlError, InputError
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run

log = logging.getLogger("crawler.daemon")

# The longest sleep. The clock may jump, and other processes may write to the store.
_POLL_SECONDS = 30.0
_SHUTDOWN_TIMEOUT_SECONDS = 20.0
_BEFORE_ALL_OTHERS = -1.0  # the due time of a run that the user requested


@dataclass
class ActiveRun:
    """A run in progress."""

    interrupt: asyncio.Event = field(default_factory=asyncio.Event)
    progress: Progress = field(default_factory=lambda: Progress(0, "Starting"))
    task: "asyncio.Task[None] | None" = None


class Scheduler:
    """Runs the configured sites, and holds the state that the status page shows."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.statuses: dict[str, SiteStatus] = {}
        self.active: dict[str, ActiveRun] = {}
        self.requested: set[str] = set()  # with "Crawl now", and not yet started
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by site and outcome
        self.store_error = ""  # why the store cannot be read or written
        self._retry_at: dict[str, float] = {}  # for sites whose last run could not be stored
        self._wake = asyncio.Event()
        self._is_stopping = False

    def set_config(self, config: Config) -> None:
        """Switch to new settings. A run in progress keeps its old ones, and is interrupted if its site was removed."""
        self.config = config
        for name in self.active.keys() - config.names:
            self.active[name].interrupt.set()
        self._retry_at.clear()
        self._wake.set()

    def request_run(self, name: str) -> None:
        """Run the site as soon as possible, unless it is running now."""
        if name not in self.active:
            self.requested.add(name)
            self._wake.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()

    async def prepare(self) -> None:
        """Clean up after an earlier process, and read each site's status."""
        for name in self.config.names:
            try:
                await asyncio.to_thread(recover, Job(name, self.config.site(name), self.config.output))
            except (InputError, BusyError, OSError) as error:
                log.warning("site not ready", extra={"site": name, "problem": str(error)})
        await self._refresh_statuses()

    async def run(self) -> None:
        """Start runs as they become due, until `stop` is called."""
        try:
            while not self._is_stopping:
                self._wake.clear()
                await self._refresh_statuses()
                self._reload_corrected_logins()
                if self._wake.is_set():  # a run ended in the meantime, so the statuses are out of date
                    continue
                sleep_seconds = self._start_due_runs()
                with suppress(TimeoutError):
                    async with asyncio.timeout(sleep_seconds):
                        await self._wake.wait()
        finally:
            await self._stop_active_runs()

    async def _refresh_statuses(self) -> None:
        config = self.config
        try:
            self.statuses = await asyncio.to_thread(lambda: {name: read_status(config, name) for name in config.names})
        except InputError as error:
            self.store_error = str(error)
            log.error("store unreadable", extra={"problem": self.store_error})
            self._retry_at = dict.fromkeys(config.names, time.time() + _POLL_SECONDS)

    def _reload_corrected_logins(self) -> None:
        """Reread the settings of the sites whose sign-in failed, so that a corrected password needs no SIGHUP."""
        for name, status in self.statuses.items():
            may_be_rejected = status.last_run and status.last_run.settings_hash
            if status.state != "rejected" and not may_be_rejected:
                continue
            with suppress(InputError):  # someone may be editing the file
                new = load_config(self.config.path).site(name)
                old = self.config.site(name)
                if (new.url, new.login) != (old.url, old.login):
                    log.info("settings reloaded", extra={"site": name})
                    self.set_config(self.config.with_site(name, new))

    def _start_due_runs(self) -> float:
        """Start as many due runs as `parallel` allows, and return the seconds to sleep before looking again."""
        now = time.time()
        sleep_seconds = _POLL_SECONDS
        overdue = []
        for name, status in self.statuses.items():
            if status.site is None or status.due is None or name in self.active or status.state == "running":
                self.requested.discard(name)
                continue
            due = _BEFORE_ALL_OTHERS if name in self.requested else max(status.due, self._retry_at.get(name, 0))
            if due <= now:
                overdue.append((due, name, status.site))
            else:
                sleep_seconds = min(sleep_seconds, due - now)
        free_slots = max(0, self.config.parallel - len(self.active))
        for _, name, site in sorted(overdue)[:free_slots]:
            self.requested.discard(name)
            active = self.active[name] = ActiveRun()
            active.task = asyncio.create_task(self._run_site(Job(name, site, self.config.output), active), name=name)
        return sleep_seconds

    async def _run_site(self, job: Job, active: ActiveRun) -> None:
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
            active.progress = Progress(result.seconds, "Converting and publishing", active.progress.operations)
            return result

        log.info("run started", extra={"site": job.name})
        try:
            run, _ = await run_job(job, explore)
        except Exception as error:
            is_expected = isinstance(error, CrawlError | InputError | OSError)
            log.error("run not stored", extra={"site": job.name, "problem": str(error)}, exc_info=not is_expected)
            self.store_error = "" if isinstance(error, CrawlError) else str(error)
            self._retry_at[job.name] = time.time() + job.site.retry_after
        else:
            self.store_error = ""
            self.outcomes[job.name, run.outcome] += 1
            _log_finished_run(run)
        finally:
            del self.active[job.name]
            self._wake.set()
            _release_memory()

    async def _stop_active_runs(self) -> None:
        """Interrupt every run, and cancel those that do not end in time."""
        tasks = [active.task for active in self.active.values() if active.task]
        for active in self.active.values():
            active.interrupt.set()
        if tasks:
            await asyncio.wait(tasks, timeout=_SHUTDOWN_TIMEOUT_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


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
