"""The values that every request of an endpoint had. Only these can be constants.

After a few requests little is left to compare, so this costs almost nothing for each entry.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

# Where a value is in a request: its location, its name, and then the keys of any nested objects.
Position = tuple[str, ...]

_MAX_DEPTH = 5
_MAX_VALUES = 1_000
_MAX_LIST_LENGTH = 32
_MAX_TEXT_LENGTH = 512
_MISSING = object()
# The standard headers that may select a version or a profile. `Accept-Profile` and the like are the app's own.
_NEGOTIATION_HEADER = re.compile(r"accept|content-type|(accept|content)-(.*version|profile|crs)")


class CommonValues:
    """The headers, query parameters and body fields whose value never varied."""

    __slots__ = ("_arguments", "_guessed", "_headers")

    def __init__(self) -> None:
        # Each is None until the first sample.
        self._arguments: dict[Position, Any] | None = None
        self._headers: dict[str, str] | None = None
        self._guessed: dict[Position, Any] | None = None  # in the crawler's own requests; the app's come first

    def add_headers(self, headers: dict[str, str], custom_names: Collection[str]) -> None:
        if self._headers is None:
            self._headers = {
                name: value
                for name, value in headers.items()
                if (name in custom_names or _NEGOTIATION_HEADER.fullmatch(name)) and len(value) <= _MAX_TEXT_LENGTH
            }
        elif not self._headers.items() <= headers.items():
            self._headers = _in_both(self._headers, headers)

    def add_arguments(self, query: dict[str, Any], body: Any, *, is_guess: bool = False) -> None:
        if is_guess:
            self._guessed = _in_both(self._guessed, _positions(query, body))
        elif self._arguments is None:
            self._arguments = _positions(query, body)
        elif self._arguments:
            sample = {"query": query, "body": body}
            self._arguments = {
                position: value for position, value in self._arguments.items() if _look_up(sample, position) == value
            }

    def merge(self, other: "CommonValues") -> None:
        self._arguments = _in_both(self._arguments, other._arguments)
        self._guessed = _in_both(self._guessed, other._guessed)
        self._headers = _in_both(self._headers or {}, other._headers or {})

    def by_position(self) -> dict[Position, Any]:
        headers: dict[Position, Any] = {("header", name): value for name, value in (self._headers or {}).items()}
        return headers | ((self._guessed or {}) if self._arguments is None else self._arguments)


def _positions(query: dict[str, Any], body: Any) -> dict[Position, Any]:
    fields = (*_flatten(("query",), query), *_flatten(("body",), body if isinstance(body, dict) else {}))
    return dict(fields[:_MAX_VALUES])


def _in_both(first: dict[Any, Any] | None, second: dict[Any, Any] | None) -> dict[Any, Any] | None:
    """The items that both have. None stands for no sample, and changes nothing."""
    if first is None or second is None:
        return second if first is None else first
    return {key: value for key, value in first.items() if second.get(key, _MISSING) == value}


def _flatten(position: Position, value: Any) -> Iterator[tuple[Position, Any]]:
    """Yield the short scalars and the short lists of them."""
    if isinstance(value, dict):
        if len(position) < _MAX_DEPTH:
            for key, child in value.items():
                yield from _flatten((*position, key), child)
    elif isinstance(value, list):
        if len(value) <= _MAX_LIST_LENGTH and all(map(_is_short_scalar, value)):
            yield position, value
    elif _is_short_scalar(value):
        yield position, value


def _is_short_scalar(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _MAX_TEXT_LENGTH)


def _look_up(value: Any, position: Position) -> Any:
    for key in position:
        if not isinstance(value, dict):
            return _MISSING
        value = value.get(key, _MISSING)
    return value
