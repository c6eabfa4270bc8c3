"""What the page says about each site, and the overview's order, search and counts."""

import time
from collections import Counter
from dataclasses import dataclass

from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import SiteStatus
from crawler.result import Progress
from har_to_tools.history.runs import Run

# The label of each condition that needs attention, the most urgent first.
TROUBLES = {
    "tripped": "Tripwire",
    "rejected": "Sign-in rejected",
    "failed": "Failing",
    "unhealthy": "Unhealthy",
    "misconfigured": "Misconfigured",
    "unserved": "No daemon",
    "breaking": "Breaking changes",
}
CONDITIONS = TROUBLES | {"new": "Waiting", "ok": "Healthy"}
FILTERS = {"": "All", "trouble": "Needs attention"} | CONDITIONS | {"running": "Running", "queued": "Queued"}
_RANKS = {condition: rank for rank, condition in enumerate(TROUBLES)}
_TRIP_SHOWN_SECONDS = 3 * 86_400  # outlasts a weekend


@dataclass(frozen=True)
class SiteView:
    """A site's status, with what the daemons are doing to it."""

    status: SiteStatus
    condition: str  # a key of `CONDITIONS`; the start of a run does not change it
    activity: str  # "running", "queued" or empty
    zone: str
    progress: Progress | None
    tripped_run: Run | None

    @property
    def filters(self) -> set[str]:
        """The keys of `FILTERS` that select it."""
        return {"", self.condition, self.activity, "trouble" if self.condition in TROUBLES else ""}

    def matches(self, words: list[str]) -> bool:
        origin = self.status.site.origin if self.status.site else ""
        text = f"{self.status.name} {origin} {self.zone} {self.status.problem} {CONDITIONS[self.condition]}".casefold()
        return all(word in text for word in words)


@dataclass(frozen=True)
class Overview:
    """The sites that a search and a filter select."""

    sites: list[SiteView]  # trouble first, then by name
    counts: Counter[str]  # for each filter, of the sites that the search finds
    totals: Counter[str]  # for each filter, of all sites


def view_site(scheduler: Scheduler, status: SiteStatus) -> SiteView:
    progress = scheduler.progress(status.name)
    activity = "queued" if status.is_requested else ""
    if progress or status.state == "running":
        activity = "running"
    tripped_run = _recent_trip(status)
    condition = "tripped" if tripped_run else _condition(status)
    zone = status.site.zone if status.site else scheduler.config.zone_of(status.name)
    return SiteView(status, condition, activity, zone, progress, tripped_run)


def select_sites(scheduler: Scheduler, search: str, chosen_filter: str) -> Overview:
    """Select the sites that pass the filter, and that have each word of the search."""
    sites = [view_site(scheduler, status) for status in scheduler.statuses.values()]
    words = search.casefold().split()
    found = [site for site in sites if site.matches(words)]
    shown = [site for site in found if chosen_filter in site.filters]
    shown.sort(key=lambda site: (_RANKS.get(site.condition, len(_RANKS)), site.status.name.casefold()))
    return Overview(shown, _count(found), _count(sites))


def _count(sites: list[SiteView]) -> Counter[str]:
    return Counter(key for site in sites for key in site.filters)


def _recent_trip(status: SiteStatus) -> Run | None:
    """The run that set off the tripwire, until a later run has succeeded and a few days have passed."""
    run, good_run = status.tripped_run, status.last_good_run
    if run and good_run and good_run.id > run.id and time.time() - run.started > _TRIP_SHOWN_SECONDS:
        return None
    return run


def _condition(status: SiteStatus) -> str:
    if status.state in TROUBLES:
        return status.state
    if status.problem:  # of the run before the one in progress
        return "unhealthy" if status.last_run and status.last_run.outcome == "unhealthy" else "failed"
    if status.last_good_run:
        return "breaking" if any(change.breaking for change in status.last_good_run.changes) else "ok"
    return "ok" if status.state == "ok" else "new"
