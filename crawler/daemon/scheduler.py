"""Starting each site's run when it is due, a few at a time."""

import asyncio
import ctypes
import gc
import logging
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from crawler.daemon.job import Job, recover, run_job
from crawler.daemon.status import Standing, standing
from crawler.errors import BusyError, CrawlError
from crawler.result import CrawlResult, Progress
from crawler.run import Series, explore_site
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError
from har_to_tools.history.diff import summarise

log = logging.getLogger("crawler.daemon")

# The clock may jump, and other processes write to the store, so no sleep is longer.
_LOOK_AGAIN_SECONDS = 30.0
_STOP_SECONDS = 20.0


@dataclass
class Active:
    """A run in progress."""

    interrupt: asyncio.Event = field(default_factory=asyncio.Event)
    progress: Progress = field(default_factory=lambda: Progress(0, "Starting"))
    task: "asyncio.Task[None] | None" = None


class Scheduler:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.standings: dict[str, Standing] = {}
        self.active: dict[str, Active] = {}
        self.requested: dict[str, None] = {}  # by "crawl now", in order
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self.trouble = ""  # why the store cannot be read or written
        self._resting_until: dict[str, float] = {}  # after a run that could not even be stored
        self._wake = asyncio.Event()
        self._is_stopping = False

    def use(self, config: Config) -> None:
        """A run in progress ends under the settings that it began with, unless its site is gone."""
        self.config = config
        for name in self.active.keys() - config.names:
            self.active[name].interrupt.set()
        self._resting_until.clear()
        self._wake.set()

    def request(self, name: str) -> None:
        if name not in self.active:
            self.requested[name] = None
            self._wake.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()

    async def prepare(self) -> None:
        for name in self.config.names:
            try:
                await asyncio.to_thread(recover, Job(name, self.config.site(name), self.config.output))
            except (InputError, BusyError, OSError) as error:
                log.warning("site not ready", extra={"site": name, "problem": str(error)})
        await self._look()

    async def run(self) -> None:
        try:
            while not self._is_stopping:
                self._wake.clear()
                await self._look()
                self._take_corrected_settings()
                if self._wake.is_set():  # a run ended meanwhile, so what was read is stale
                    continue
                pause = self._start_what_is_due()
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._wake.wait()
        finally:
            await self._end_runs()

    async def _look(self) -> None:
        config = self.config
        try:
            self.standings = await asyncio.to_thread(lambda: {name: standing(config, name) for name in config.names})
        except InputError as error:
            self.trouble = str(error)
            log.error("store unreadable", extra={"problem": self.trouble})
            self._resting_until = dict.fromkeys(config.names, time.time() + _LOOK_AGAIN_SECONDS)

    def _take_corrected_settings(self) -> None:
        """A site that waits for another password gets it from the file without a SIGHUP."""
        for name, known in self.standings.items():
            if known.state != "rejected" and not (known.last and known.last.settings_hash):
                continue
            with suppress(InputError):  # the file may be half edited
                site, old = load_config(self.config.path).site(name), self.config.site(name)
                if (site.url, site.login) != (old.url, old.login):
                    log.info("settings reloaded", extra={"site": name})
                    self.use(self.config.with_site(name, site))

    def _start_what_is_due(self) -> float:
        """Returns the seconds until the next site is due."""
        now, pause = time.time(), _LOOK_AGAIN_SECONDS
        waiting = []
        for name, one in self.standings.items():
            if one.site is None or one.due is None or name in self.active or one.state == "running":
                self.requested.pop(name, None)
                continue
            due = -1.0 if name in self.requested else max(one.due, self._resting_until.get(name, 0))
            if due <= now:
                waiting.append((due, name, one.site))
            else:
                pause = min(pause, due - now)
        for _, name, site in sorted(waiting)[: max(0, self.config.parallel - len(self.active))]:
            self.requested.pop(name, None)
            active = self.active[name] = Active()
            active.task = asyncio.create_task(self._run(Job(name, site, self.config.output), active), name=name)
        return pause

    async def _run(self, job: Job, active: Active) -> None:
        async def explore(series: Series) -> CrawlResult:
            report = partial(setattr, active, "progress")
            result = await explore_site(
                job.site, job.folder, on_progress=report, interrupt=active.interrupt, series=series
            )
            active.progress = Progress(result.seconds, "Converting and publishing", active.progress.operations)
            return result

        log.info("run started", extra={"site": job.name})
        try:
            run, _ = await run_job(job, explore)
        except Exception as error:
            is_expected = isinstance(error, CrawlError | InputError | OSError)
            log.error("run not stored", extra={"site": job.name, "problem": str(error)}, exc_info=not is_expected)
            self.trouble = "" if isinstance(error, CrawlError) else str(error)
            self._resting_until[job.name] = time.time() + job.site.retry_after
        else:
            self.trouble = ""
            self.outcomes[job.name, run.outcome] += 1
            facts = {"site": job.name, "run": run.id, "outcome": run.outcome, "operations": run.operations}
            facts |= {
                "seconds": round(time.time() - run.started, 1),
                "changes": summarise(run.changes) if run.changes else "",
            }
            problem = " ".join((run.message if run.failed else "", run.delivery_problem)).strip()
            log.log(logging.ERROR if problem else logging.INFO, "run ended", extra=facts | {"problem": problem})
        finally:
            del self.active[job.name]
            self._wake.set()
            _return_memory()

    async def _end_runs(self) -> None:
        tasks = [active.task for active in self.active.values() if active.task]
        for active in self.active.values():
            active.interrupt.set()
        if tasks:
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _return_memory() -> None:
    """glibc keeps what a crawl freed, and the daemon then sleeps on it for a day."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)
