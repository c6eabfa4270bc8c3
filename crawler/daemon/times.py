"""Times and durations, as `har-crawler status` and the status page show them."""

import time
from datetime import datetime

from crawler.daemon.schedule import timezone_of
from har_to_tools.config.site import Site

_SECONDS_PER_UNIT = {"d": 86_400, "h": 3_600, "min": 60}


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
