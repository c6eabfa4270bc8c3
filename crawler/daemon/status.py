"""The status of a site. The scheduler acts on it, and `har-crawler status` and the status page show it."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from crawler.daemon.job import RUN_LOCK_NAME
from crawler.daemon.schedule import find_rejection, next_due, timezone_of
from crawler.locks import is_locked
from har_to_tools.catalog.model import FILE_NAME as CATALOG_NAME
from har_to_tools.config.load import Config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.runs import LOST_RUN_MESSAGE, Run
from har_to_tools.history.store import Store

SiteState = Literal["new", "ok", "running", "unhealthy", "failed", "rejected", "misconfigured"]
_RUNS_SHOWN = 60
_SECONDS_PER_UNIT = {"d": 86_400, "h": 3_600, "min": 60}


@dataclass(frozen=True)
class SiteStatus:
    """A site's current state, its recent runs, and when it runs next."""

    name: str
    site: Site | None  # None if its settings cannot be used
    state: SiteState
    problem: str = ""
    due: float | None = None  # None while it is paused until the user fixes something
    runs: list[Run] = field(default_factory=list)  # finished runs, newest first

    @property
    def last_run(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def last_good_run(self) -> Run | None:
        """The latest run that updated the catalog."""
        return next((run for run in self.runs if run.operations is not None), None)


def read_status(config: Config, name: str) -> SiteStatus:
    """Read a site's status from the store and from its folder."""
    store = Store(config.output)
    folder = config.output / name
    stored_runs = store.runs(name, _RUNS_SHOWN) if store.path.is_file() else []
    is_running = is_locked(folder / RUN_LOCK_NAME)
    for run in stored_runs:
        if run.outcome == "running" and not is_running:
            run.outcome, run.message = "lost", LOST_RUN_MESSAGE
    runs = [run for run in stored_runs if run.outcome != "running"]

    try:
        site = config.site(name)
    except InputError as error:
        return SiteStatus(name, None, "misconfigured", problem=str(error), runs=runs)
    rejection = find_rejection(runs, site)
    if rejection and not is_running:
        return SiteStatus(name, site, "rejected", problem=rejection.message, runs=runs)

    state: SiteState = "new"
    problem = ""
    if runs:
        last_run = runs[0]
        problem = last_run.message if last_run.failed else last_run.delivery_problem
        if not problem:
            state = "ok"
        elif last_run.outcome == "unhealthy":
            state = "unhealthy"
        else:
            state = "failed"
    due = next_due(site, runs, _modification_time(folder / CATALOG_NAME))
    return SiteStatus(name, site, "running" if is_running else state, problem, due, runs)


def _modification_time(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def format_duration(seconds: float) -> str:
    """Use the largest unit that fits at least twice: `90 s`, `5 min`, `3 d`."""
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} s"


def format_relative_time(timestamp: float) -> str:
    seconds = timestamp - time.time()
    return f"in {format_duration(seconds)}" if seconds > 0 else f"{format_duration(-seconds)} ago"


def format_local_time(timestamp: float, site: Site | None) -> str:
    """Format a time in the time zone of the site's schedule, or in the machine's if there is no site."""
    if site:
        local = datetime.fromtimestamp(timestamp, timezone_of(site))
    else:
        local = datetime.fromtimestamp(timestamp).astimezone()
    return f"{local:%Y-%m-%d %H:%M %Z}"
