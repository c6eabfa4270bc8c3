"""Remembering what is derived from a catalog, for as long as nobody changes the catalog."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from har_to_tools.catalog.model import Catalog, Operation

_Value = TypeVar("_Value")
_Result = TypeVar("_Result")

_MOST_RESULTS = 512  # of one function; exports finish a batch of operations before they start the next

# By function and key: the arguments of a call, which keeps their ids in use, and its result.
_calls: ContextVar[defaultdict[object, dict[Hashable, tuple[Any, Catalog, Any]]] | None]
_calls = ContextVar("calls", default=None)


@contextmanager
def unchanging_catalogs() -> Iterator[None]:
    """Promise that no catalog changes within the block, so that results can be reused. Nobody may change those."""
    outer = _calls.get()
    token = _calls.set(defaultdict(dict) if outer is None else outer)
    try:
        yield
    finally:
        _calls.reset(token)


def once_per_operation(function: Callable[[Operation, Catalog], _Result]) -> Callable[[Operation, Catalog], _Result]:
    """Within `unchanging_catalogs`, reuse the results for recent operations."""
    return _remembering(function, id)


def once_per_value(function: Callable[[_Value, Catalog], _Result]) -> Callable[[_Value, Catalog], _Result]:
    """Within `unchanging_catalogs`, reuse the results for recent values that are alike, as many schemas are."""
    return _remembering(function, repr)


def once_per_catalog(function: Callable[[Catalog], _Result]) -> Callable[[Catalog], _Result]:
    """Within `unchanging_catalogs`, compute the result once."""
    remembering = _remembering(lambda _, catalog: function(catalog), id)
    return wraps(function)(lambda catalog: remembering(catalog, catalog))


def _remembering(
    function: Callable[[_Value, Catalog], _Result], key_of: Callable[[_Value], Hashable]
) -> Callable[[_Value, Catalog], _Result]:
    @wraps(function)
    def remembering(value: _Value, catalog: Catalog) -> _Result:
        calls = _calls.get()
        if calls is None:
            return function(value, catalog)
        earlier, key = calls[function], key_of(value)
        call = earlier.get(key)
        if call is None or call[1] is not catalog:
            if len(earlier) >= _MOST_RESULTS:
                earlier.clear()
            call = earlier[key] = value, catalog, function(value, catalog)
        result: _Result = call[2]
        return result

    return remembering
