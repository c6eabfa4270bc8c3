"""Times and lengths of time, as people say them."""

import time
from datetime import datetime

from crawler.daemon.schedule import zone_of
from har_to_tools.config.site import Site

_UNITS = (("d", 86_400, 2 * 86_400), ("h", 3_600, 2 * 3_600), ("min", 60, 120))  # each from its threshold on


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size, threshold in _UNITS if seconds >= threshold), ("s", 1))
    return f"{seconds / size:.0f} {unit}"


def relative(moment: float) -> str:
    ahead = moment - time.time()
    return f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"


def local_time(moment: float, site: Site | None) -> str:
    """In the zone of the site's schedule."""
    local = datetime.fromtimestamp(moment, zone_of(site)) if site else datetime.fromtimestamp(moment).astimezone()
    return f"{local:%Y-%m-%d %H:%M %Z}"
