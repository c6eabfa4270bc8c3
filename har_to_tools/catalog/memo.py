"""Remembering what is derived from a catalog, for as long as nobody changes the catalog."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from har_to_tools.catalog.model import Catalog, Operation

_Result = TypeVar("_Result")

# By function: the arguments and the result of its last call.
_last_calls: ContextVar[dict[object, tuple[Any, ...]] | None] = ContextVar("last_calls", default=None)


@contextmanager
def unchanging_catalogs() -> Iterator[None]:
    """Promise that no catalog changes within the block, so that results can be reused. Nobody may change those."""
    outer = _last_calls.get()
    token = _last_calls.set({} if outer is None else outer)
    try:
        yield
    finally:
        _last_calls.reset(token)


def once_per_operation(function: Callable[[Operation, Catalog], _Result]) -> Callable[[Operation, Catalog], _Result]:
    """Within `unchanging_catalogs`, reuse the last result. Exports finish one operation before they start the next."""

    @wraps(function)
    def remembering(operation: Operation, catalog: Catalog) -> _Result:
        calls = _last_calls.get()
        if calls is None:
            return function(operation, catalog)
        last = calls.get(function)
        if last is None or last[0] is not operation or last[1] is not catalog:
            last = calls[function] = operation, catalog, function(operation, catalog)
        result: _Result = last[2]
        return result

    return remembering


def once_per_catalog(function: Callable[[Catalog], _Result]) -> Callable[[Catalog], _Result]:
    """Within `unchanging_catalogs`, compute the result once for each catalog."""

    @wraps(function)
    def remembering(catalog: Catalog) -> _Result:
        calls = _last_calls.get()
        if calls is None:
            return function(catalog)
        key = function, id(catalog)
        if key not in calls:
            calls[key] = catalog, function(catalog)  # holding the catalog keeps its id from being reused
        result: _Result = calls[key][1]
        return result

    return remembering
