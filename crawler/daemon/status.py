"""The status of each site. The scheduler acts on it, and `har-crawler status` and the status page show it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from msgspec.structs import replace as replace_fields

from crawler.daemon.fleet.roster import Roster
from crawler.daemon.job import RUN_LOCK_NAME
from crawler.daemon.schedule import find_rejection, next_due
from crawler.daemon.workers import SiteOutline, Worker
from crawler.locks import is_locked
from har_to_tools.catalog.model import FILE_NAME as CATALOG_NAME
from har_to_tools.config.load import Config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.runs import LOST_RUN_MESSAGE, Run
from har_to_tools.history.store import History, SiteState, Store

# `unserved`: no live worker of the fleet can run it.
State = Literal["new", "ok", "running", "unhealthy", "failed", "rejected", "misconfigured", "unserved"]
_RUNS_SHOWN = 60
_NO_HISTORY = History([], None, 0)


@dataclass(frozen=True)
class SiteStatus:
    """A site's current state, its recent runs, and when it runs next."""

    name: str
    site: Site | None  # None if its settings cannot be used; only an outline if another worker runs it
    state: State
    problem: str = ""
    due: float | None = None  # None while it is paused until the user fixes something
    runs: list[Run] = field(default_factory=list)  # finished runs, newest first
    last_good_run: Run | None = None  # the latest run that updated the catalog
    tripped_run: Run | None = None  # the newest of `runs` that set off the tripwire, with its requests
    operations: int = 0  # the number in the stored catalog
    has_catalog: bool = False  # in the store, or only in the site's folder
    is_requested: bool = False  # with "Crawl now", and not yet started
    is_ours: bool = False  # whether this daemon can run it
    revision: int = 0  # of its rows in the store

    @property
    def last_run(self) -> Run | None:
        return self.runs[0] if self.runs else None


class StatusReader:
    """Reads every site's status. Each call reads only the sites that have changed since the last."""

    def __init__(self, store: Store, zones: Collection[str] = ()) -> None:
        """`zones` are those of this daemon in a fleet. A command that only looks has none."""
        self._store = store
        self._zones = zones
        self._is_fleet = store.database.is_shared
        self._roster = Roster(store.database)
        self._has_roster = False
        self._histories: dict[str, tuple[int, History]] = {}  # each with its revision
        self._statuses: dict[str, tuple[object, SiteStatus]] = {}  # each with what it was made from
        self.workers: list[Worker] = []  # the fleet's live ones

    def own_sites(self, config: Config) -> dict[str, Site]:
        """The sites that this daemon can run: it has their passwords and, in a fleet, is in their zone."""
        return {
            name: site for name, site in config.usable_sites().items() if not self._is_fleet or site.zone in self._zones
        }

    def read(self, config: Config) -> dict[str, SiteStatus]:
        """Raises `StoreError`."""
        if self._is_fleet and not self._has_roster:
            self._has_roster = self._store.database.exists() and self._roster.exists()
        self.workers = self._roster.live_workers() if self._has_roster else []
        outlines = self._outlines(config)
        unstored = {
            name: f"{worker.name} could not store a run: {problem}"
            for worker in self.workers
            for name, problem in worker.unstored.items()
        }
        names = dict.fromkeys((*config.names, *outlines))
        running = self._running(names)
        states = self._read_changes(names)
        running |= self._running(names)  # before and after, or a run that starts or ends meanwhile would seem lost

        own_sites, statuses = self.own_sites(config), {}
        for name in names:
            state, history = states.get(name, SiteState()), self._histories.get(name, (0, _NO_HISTORY))[1]
            settings = own_sites.get(name) or outlines.get(name)
            sources: object = settings, state, name in running, unstored.get(name)
            earlier_sources, status = self._statuses.get(name, (None, None))
            if status is None or sources != earlier_sources:
                status = self._status(config, name, settings, history, is_running=name in running)
                if name in unstored and status.state != "running":
                    status = replace(status, state="failed", problem=unstored[name])
                is_requested = state.is_requested and status.due is not None
                status = replace(status, is_requested=is_requested, revision=state.revision)
                if not settings or self._depends_on_files(history):
                    sources = None
            statuses[name] = sources, status
        self._statuses = dict(statuses)
        return {name: status for name, (_, status) in statuses.items()}

    def _depends_on_files(self, history: History) -> bool:
        """Whether a catalog in the folder or a saved session counts. They may change at any time."""
        return not (history.runs or self._is_fleet) or any(run.settings_hash for run in history.runs)

    def _outlines(self, config: Config) -> dict[str, SiteOutline]:
        """The sites that the fleet's daemons can run. If all are down, those that they would run."""
        outlines: dict[str, SiteOutline] = {}
        for worker in self.workers:
            outlines |= worker.sites
        if self._is_fleet and not self._zones and not any(worker.parallel for worker in self.workers):
            for name in config.names:
                with suppress(InputError):
                    outlines[name] = SiteOutline.of(config.site_without_credentials(name))
        return outlines

    def _running(self, names: Collection[str]) -> set[str]:
        if self._is_fleet:
            return self._roster.held_sites() if self._has_roster else set()
        return {name for name in names if is_locked(self._store.folder / name / RUN_LOCK_NAME)}

    def _read_changes(self, names: Collection[str]) -> dict[str, SiteState]:
        if not self._store.database.exists():
            self._histories.clear()
            return {}
        states = self._store.states()
        revisions = {name: states[name].revision if name in states else 0 for name in names}
        changed = [name for name in names if self._histories.get(name, (None,))[0] != revisions[name]]
        if changed:
            histories = self._store.histories(changed, _RUNS_SHOWN)
            self._histories |= {name: (revisions[name], history) for name, history in histories.items()}
        return states

    def _status(
        self, config: Config, name: str, settings: Site | SiteOutline | None, history: History, *, is_running: bool
    ) -> SiteStatus:
        runs = _finished_runs(history.runs, is_running)
        catalog_time = None if self._is_fleet else _modification_time(self._store.folder / name / CATALOG_NAME)
        site = settings.as_site() if isinstance(settings, SiteOutline) else settings
        status = SiteStatus(
            name,
            site,
            "new",
            runs=runs,
            last_good_run=history.last_good_run,
            tripped_run=history.tripped_run,
            operations=history.operations,
            has_catalog=bool(history.operations) or catalog_time is not None,
            is_ours=isinstance(settings, Site),
        )
        if site is None:
            status = self._without_worker(config, status)
        elif rejection := find_rejection(runs, site, has_login=status.is_ours):
            status = replace(status, state="rejected", problem=rejection.message)
        else:
            state, problem = _state_after(runs, status.has_catalog)
            due = next_due(site, runs, catalog_time, has_login=status.is_ours)
            status = replace(status, state=state, problem=problem, due=due)
        return replace(status, state="running") if is_running else status

    def _without_worker(self, config: Config, status: SiteStatus) -> SiteStatus:
        zone = config.zone_of(status.name)
        has_worker_in_zone = any(zone in worker.zones for worker in self.workers)
        if self._is_fleet and zone not in self._zones:
            problem = f"No daemon is running in the zone '{zone}'."
            if has_worker_in_zone:
                problem = f"No daemon in the zone '{zone}' has this site and its environment variables."
            return replace(status, state="unserved", problem=problem)
        return replace(status, state="misconfigured", problem=config.problem_of(status.name))


def _finished_runs(stored: list[Run], is_running: bool) -> list[Run]:
    """Leave out the run in progress. One that is stored as running, but that nobody is making, is lost."""
    if is_running:
        return [run for run in stored if run.outcome != "running"]
    return [
        replace_fields(run, outcome="lost", message=LOST_RUN_MESSAGE) if run.outcome == "running" else run
        for run in stored
    ]


def _state_after(runs: list[Run], has_catalog: bool) -> tuple[State, str]:
    """The state and its problem. An interrupted run says nothing about the site, so the one before it counts."""
    last_run = next((run for run in runs if run.outcome != "interrupted"), None)
    if last_run is None:
        return "ok" if has_catalog and runs else "new", ""
    problem = last_run.message if last_run.failed else last_run.delivery_problem
    if not problem:
        return "ok", ""
    return "unhealthy" if last_run.outcome == "unhealthy" else "failed", problem


def _modification_time(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def read_statuses(config: Config) -> tuple[dict[str, SiteStatus], list[Worker]]:
    """Read the statuses and the fleet's workers once, for a command."""
    store = Store(config.output, config.database)
    if store.database.exists():
        store.prepare()
    reader = StatusReader(store)
    return reader.read(config), reader.workers
