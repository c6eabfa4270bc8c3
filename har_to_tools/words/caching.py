"""Remember what was worked out about a name. A catalog asks the same of each name many times."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

_MAX_NAMES = 32_768  # for each function
_Function = TypeVar("_Function", bound=Callable[..., Any])
_clearers: list[Callable[[], None]] = []


def name_cache(function: _Function) -> _Function:
    """Cache a module's function until `forget_names` is called."""
    cached = lru_cache(maxsize=_MAX_NAMES)(function)
    _clearers.append(cached.cache_clear)
    return cast(_Function, cached)


def forget_names() -> None:
    """Empty the caches. After a recording they are large, and some of the texts in them are the site's data."""
    for clear in _clearers:
        clear()
