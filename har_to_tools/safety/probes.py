"""Chooses the requests with which a client may find out how a site wants to be signed in."""

from har_to_tools.catalog.model import Catalog
from har_to_tools.safety.classify import is_safe_to_guess

_MAX_PROBED_READS = 2


def probe_urls(catalog: Catalog, origin: str) -> list[str]:
    """Return the URLs of a few plain reads, and of the home page."""
    reads = catalog.find(method="GET", read_only=True)
    paths = [read.path for read in reads if "{" not in read.path and is_safe_to_guess(read.path)]
    return [origin + path for path in (*paths[:_MAX_PROBED_READS], "/")]
