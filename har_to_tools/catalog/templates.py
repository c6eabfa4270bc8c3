"""Matching paths against path templates such as `/orders/{id}`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Generic, TypeVar
from urllib.parse import unquote

from har_to_tools.catalog.model import PATH_PARAMETER, Operation

OriginAndPath = tuple[str, str]  # an origin and a path
_Item = TypeVar("_Item")

PLACEHOLDER = "{}"  # a path parameter without its name
_MAX_BASE_PATH_SEGMENTS = 4
_KEY_BRACKETS = re.compile(r"\([^/()]*\{\}[^/()]*\)")
_GENERAL_CALL = "call"  # a JSON-RPC method that leaves it to the path to name the operation


def without_parameter_names(path: str) -> str:
    """`/orders/{id}` gives `/orders/{}`."""
    return PATH_PARAMETER.sub(PLACEHOLDER, path)


def match_segment(template: str, segment: str) -> tuple[str, ...] | None:
    """Return the values that a path segment gives to the template's placeholders, or None if it does not match."""
    if PLACEHOLDER not in template:
        return () if segment == template else None
    if template == PLACEHOLDER:
        return (segment,) if segment else None
    pattern = "(.+)".join(map(re.escape, template.split(PLACEHOLDER)))
    match = re.fullmatch(pattern, segment)
    return match.groups() if match else None


class TemplateIndex(Generic[_Item]):
    """Finds the templates whose literal segments a path has, without trying each of them."""

    def __init__(self) -> None:
        # By length, by which segments are literal, and by those segments. Each item has its rank.
        self._items: dict[int, dict[tuple[bool, ...], dict[tuple[str, ...], list[tuple[int, _Item]]]]] = {}
        self._count = 0

    def add(self, template: Sequence[str], item: _Item) -> None:
        are_literal = tuple(PLACEHOLDER not in segment for segment in template)
        by_literals = self._items.setdefault(len(template), {}).setdefault(are_literal, {})
        by_literals.setdefault(tuple(compress(template, are_literal)), []).append((self._count, item))
        self._count += 1

    def candidates(self, segments: Sequence[str]) -> list[_Item]:
        """The items of those templates, in the order in which they were added."""
        found: list[tuple[int, _Item]] = []
        for are_literal, by_literals in self._items.get(len(segments), {}).items():
            found += by_literals.get(tuple(compress(segments, are_literal)), ())
        return [item for _, item in sorted(found)]


class Router:
    """Finds the operation that a request belongs to, as a server would."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self._exact: dict[tuple[str, ...], Operation] = {}
        # By origin, method and call.
        self._templates: defaultdict[tuple[str, str, str], TemplateIndex[tuple[list[str], Operation]]]
        self._templates = defaultdict(TemplateIndex)
        for operation in sorted(operations, key=_precedence):
            segments = _segments(operation.path)
            scope = operation.origin, operation.method, operation.binding.call
            self._exact.setdefault((*scope, *segments), operation)
            if "{" in operation.path:
                self._templates[scope].add(segments, (segments, operation))

    def find_exact(self, origin: str, method: str, path: str, call: str = "") -> Operation | None:
        """Find the operation with the same path, whatever its parameters are named."""
        return self._exact.get((origin, method, call, *_segments(path)))

    def find(self, origin: str, method: str, path: str, call: str = "") -> Operation | None:
        """Find the operation with the same path, or else one whose template matches the path."""
        segments = _segments(path)
        if operation := self._exact.get((origin, method, call, *segments)):
            return operation
        templates = self._templates.get((origin, method, call))
        for template, operation in templates.candidates(segments) if templates else ():
            if None not in map(match_segment, template, segments):
                return operation
        return None


def find_counterparts(
    operations: Sequence[Operation], earlier: Sequence[Operation], *, on_any_origin: bool = True
) -> list[Operation | None]:
    """For each operation, find the same one among `earlier`, which an earlier version may have written differently."""
    found: list[Operation | None] = [None] * len(operations)
    # Of several, as when each host of an app had its own, the one with the plainest name is the main one.
    unused = sorted(earlier, key=lambda old: (len(old.name), old.name), reverse=True)

    def match(old_key: Callable[[Operation], Hashable], new_key: Callable[[Operation], Hashable]) -> None:
        if not unused or all(found):
            return
        by_key = {old_key(old): old for old in unused}
        keys = {index: new_key(new) for index, new in enumerate(operations) if not found[index]}
        counts = Counter(keys.values())
        for index, key in keys.items():
            if counts[key] == 1:
                found[index] = by_key.get(key)
        used_names = {old.name for old in found if old}
        unused[:] = [old for old in unused if old.name not in used_names]

    match(lambda old: old.key, lambda new: new.key)
    match(lambda old: (old.origin, old.route), lambda new: (new.origin, new.route))
    for call_of in (_own_call, _call_before_splitting, lambda _: _GENERAL_CALL):
        match(partial(_comparable_route, call_of=_own_call), partial(_comparable_route, call_of=call_of))
    if on_any_origin:
        match(lambda old: old.route, lambda new: new.route)
    return found


def _comparable_route(operation: Operation, call_of: Callable[[Operation], str]) -> tuple[str, ...]:
    """The origin, method, path and call, without a trailing slash and the inside of a key's brackets."""
    path = _KEY_BRACKETS.sub(f"({PLACEHOLDER})", without_parameter_names(operation.path))
    return operation.origin, operation.method, path.rstrip("/"), call_of(operation)


def _own_call(operation: Operation) -> str:
    return operation.binding.call


def _call_before_splitting(operation: Operation) -> str:
    """No call, if the call only repeats the end of the path or overrides the method. Such calls once had no name."""
    call = operation.binding.call
    return "" if operation.path.endswith(f"/{call}") or call in ("PUT", "PATCH", "DELETE") else call


def base_url_from_traffic(paths: Iterable[str], seen: Iterable[OriginAndPath]) -> OriginAndPath | None:
    """Return the origin and base path that most often come before these paths in the requests that were seen."""
    known_paths = {tuple(_segments(path)) for path in paths}
    votes: Counter[OriginAndPath] = Counter()
    for origin, path in seen:
        segments = tuple(_segments(path))
        for length in range(min(len(segments), _MAX_BASE_PATH_SEGMENTS + 1)):
            base, rest = segments[:length], segments[length:]
            if PLACEHOLDER not in base and rest in known_paths:
                votes[origin, "".join(f"/{segment}" for segment in base)] += 1
                break
    return max(votes, key=votes.__getitem__, default=None)


def _segments(path: str) -> list[str]:
    return [unquote(segment) for segment in without_parameter_names(path).split("/") if segment]


def _precedence(operation: Operation) -> list[tuple[bool, bool]]:
    """A sort key. Of two templates that match, servers choose the one that has a literal segment first."""
    return [(segment == PLACEHOLDER, PLACEHOLDER in segment) for segment in _segments(operation.path)]
