"""When a site is next due. It follows from the stored runs alone, so a restart forgets nothing."""

from datetime import datetime, tzinfo
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim
from tzlocal import get_localzone

from crawler.daemon.rejection import failed_with
from har_to_tools.config.site import Site
from har_to_tools.history.runs import Run

LONGEST_BACKOFF_SECONDS = 6 * 3600
# After a sign-in that may have been a refusal: by default 5 minutes, an hour, 12 hours, and then daily.
_UNCLEAR_FACTOR = 12.0
_RUNS_COMPARED = 8  # each takes a slow hash
_DAY_SECONDS = 24 * 3600


def zone_of(site: Site) -> tzinfo:
    return ZoneInfo(site.timezone) if site.timezone else get_localzone()


def next_due(site: Site, runs: list[Run], catalog_time: float | None) -> float:
    """`runs` are the ended ones, newest first. A time that has passed means now, however many slots were missed.

    `catalog_time` is when the site's catalog was written, if it has one.
    """
    if not runs:
        return 0 if catalog_time is None else _slot_after(site, catalog_time)
    last = runs[0]
    ended = last.ended or last.started
    failed = list(takewhile(lambda run: run.failed, runs))
    failures = len(failed)
    # One lost run is a restart. A second may be what brings the process down.
    if last.outcome == "interrupted" or (last.outcome, failures) == ("lost", 1):
        return 0
    if last.outcome == "rejected":  # asked only once its settings have changed
        return 0
    if last.settings_hash and (unclear := failed_with(failed[:_RUNS_COMPARED], site)):
        return ended + min(site.retry_after * _UNCLEAR_FACTOR ** (len(unclear) - 1), _DAY_SECONDS)
    if failures:
        return ended + min(
            site.retry_after * 2.0 ** min(failures - 1, 32), max(site.retry_after, LONGEST_BACKOFF_SECONDS)
        )
    return _slot_after(site, ended)


def _slot_after(site: Site, moment: float) -> float:
    slots = (slot.timestamp() for slot in CronSim(site.schedule, datetime.fromtimestamp(moment, zone_of(site))))
    # In the hour that repeats when clocks go back, cronsim starts with a slot of the first pass.
    return next(slot for slot in slots if slot > moment)
