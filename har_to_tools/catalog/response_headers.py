"""Which response headers a caller needs: where a new record is, how many records there are, and how to get more."""

from functools import lru_cache

from har_to_tools.lazy import lazy_pattern

# Matched against the name without its hyphens, since servers write both `X-Total-Pages` and `X-WP-TotalPages`.
_ADDRESS = lazy_pattern(r"x?links?|(content|operation|resource)?location|.*entityid|azureasyncoperation")
_PAGING = lazy_pattern(
    r".*(paging|pagination|continuation).*"
    r"|.*(total|count|pages?|cursor|offset|hasmore|hasnext|nextlink|nexturl|nexttoken|nextrange|contentrange)"
    r"|.*total(records|results|items|rows|elements|entries|hits|size)"
    r"|.*page(size|number|num|no|index|token|limit)"
    r"|x?(next|prev|previous|limit)"
)
# These count something other than records, or only end like a word for paging.
_OTHER_SUBJECT = lazy_pattern(
    r"rate-?limit|quota|account|discount|time|cache|retry|redirect|error|quer(y|ie)|request|sql|(^|-)(db|hop|login)-"
)


@lru_cache(maxsize=4096)
def is_needed_header(name: str) -> bool:
    """Whether a response header is part of the result: `Link`, `Location`, a count or a paging header."""
    name = name.lower()
    joined = name.replace("-", "").replace("_", "")
    if _ADDRESS.fullmatch(joined):
        return True
    return _PAGING.fullmatch(joined) is not None and not _OTHER_SUBJECT.search(name)
