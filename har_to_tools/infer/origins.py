"""Telling the app's own origins from the third parties that its pages call."""

from collections import Counter
from collections.abc import Collection

from har_to_tools.har.request import host_of
from har_to_tools.infer.endpoint import Endpoint

_FEW_OPERATIONS = 3
_SECOND_LEVEL = ("co", "com", "or", "org", "go", "gov", "ac", "ne", "net")


def third_parties(endpoints: Collection[Endpoint], page_origins: Collection[str]) -> set[str]:
    """Origins of another site that got no credential and only a few plain reads."""
    counts = Counter(endpoint.origin for endpoint in endpoints)
    if not counts:
        return set()
    referers = (endpoint.referer.partition("://")[2].partition("/")[0] for endpoint in endpoints)
    own = {*page_origins, counts.most_common(1)[0][0], *(f"http://{host}" for host in referers if host)}
    own |= {one.origin for one in endpoints if one.method != "GET" or any(c.location == "header" for c in one.carriers)}
    sites = set(map(_site, own))
    has_main = max(counts.values()) >= _FEW_OPERATIONS
    return {
        origin
        for origin, count in counts.items()
        if has_main and count < _FEW_OPERATIONS and _site(origin) not in sites
    }


def _site(origin: str) -> str:
    labels = host_of(origin).split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and labels[-2] in _SECOND_LEVEL else labels[-2:])
