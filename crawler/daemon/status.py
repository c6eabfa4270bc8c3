"""How a site stands: what the scheduler acts on, and what `status` and the page show."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from crawler.daemon.job import LOCK_NAME
from crawler.daemon.rejection import rejection_of
from crawler.daemon.schedule import next_due
from crawler.locks import is_held
from har_to_tools.config.load import Config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store

State = Literal["new", "ok", "running", "unhealthy", "failed", "rejected", "misconfigured"]
_RUNS_SHOWN = 60


@dataclass(frozen=True)
class Standing:
    name: str
    site: Site | None
    state: State
    problem: str = ""
    due: float | None = None  # None: not until something is mended
    runs: list[Run] = field(default_factory=list)  # the ended ones, newest first

    @property
    def last(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def last_good(self) -> Run | None:
        return next((run for run in self.runs if run.operations is not None), None)


def standing(config: Config, name: str) -> Standing:
    store, folder = Store(config.output), config.output / name
    stored = store.runs(name, _RUNS_SHOWN) if store.path.is_file() else []
    is_running = is_held(folder / LOCK_NAME)
    for run in stored:
        if run.outcome == "running" and not is_running:
            run.outcome, run.message = "lost", "Its process ended before it did."
    runs = [run for run in stored if run.outcome != "running"]
    try:
        site = config.site(name)
    except InputError as error:
        return Standing(name, None, "misconfigured", str(error), None, runs)
    if (rejection := rejection_of(runs, site)) and not is_running:
        return Standing(name, site, "rejected", rejection.message, None, runs)
    catalog_time = None
    with suppress(OSError):
        catalog_time = (folder / "catalog.json").stat().st_mtime
    problem = (runs[0].message if runs[0].failed else runs[0].delivery_problem) if runs else ""
    state: State = "running" if is_running else "failed" if problem else "ok" if runs else "new"
    if state == "failed" and runs[0].outcome == "unhealthy":
        state = "unhealthy"
    return Standing(name, site, state, problem, next_due(site, runs, catalog_time), runs)
