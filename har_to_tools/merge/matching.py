"""Pairing the operations of an old catalog with those of a new one, and telling which of them are gone."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.templates import (
    PLACEHOLDER,
    TemplateIndex,
    find_counterparts,
    match_segment,
    without_parameter_names,
)
from har_to_tools.words.lexicon import is_reserved

_NO_SUCH_ROUTE_STATUSES = {405, 410, 501}

_Pair = tuple[Operation | None, Operation | None]  # old and new; None where that catalog lacks it
_OperationsByPath = dict[str, Operation]


class OriginMove(NamedTuple):
    """The main origin of an API in an old and a new catalog. They are equal if it has not moved."""

    old: str
    new: str

    def apply(self, origin: str) -> str:
        return self.new if origin == self.old else origin


def is_gone(operation: Operation) -> bool:
    """Whether all its responses say that the operation does not exist, and no spec declares it."""
    statuses = {response.status for response in operation.responses}
    return not operation.evidence.declared and statuses_mean_gone(operation, statuses)


def statuses_mean_gone(operation: Operation, statuses: set[int]) -> bool:
    """Whether all these statuses say that the operation does not exist."""
    if takes_id(operation):  # then a 404 may only mean that the record does not exist
        return bool(statuses) and statuses <= _NO_SUCH_ROUTE_STATUSES
    return bool(statuses) and statuses <= _NO_SUCH_ROUTE_STATUSES | {404}


def takes_id(operation: Operation) -> bool:
    """Whether one of its arguments may identify a record."""
    return any(parameter.required for parameter in operation.parameters) or bool(operation.links)


def pair_operations(old: Catalog, new: Catalog) -> list[_Pair]:
    """Pair every operation of both catalogs. One with a path template may pair with several with literal paths."""
    move = find_origin_move(old, new)
    old_groups, new_groups = _group_operations(old, move.old), _group_operations(new, move.new)
    pairs = []
    for group in old_groups.keys() | new_groups.keys():
        pairs += _pair_by_path(old_groups[group], new_groups[group])
    pairs = _pair_rewritten(pairs, move)
    return sorted(pairs, key=lambda pair: [operation.key for operation in pair if operation])


def _pair_rewritten(pairs: list[_Pair], move: OriginMove) -> list[_Pair]:
    """Pair the remaining operations that an earlier version wrote differently, such as a path with a compound key."""
    only_old = {old.name: old for old, new in pairs if old and not new}
    only_new = [new for old, new in pairs if new and not old]
    moved = [replace(old, origin=move.apply(old.origin)) for old in only_old.values()]
    result: list[_Pair] = [(old, new) for old, new in pairs if old and new]
    for old, new in zip(find_counterparts(only_new, moved, on_any_origin=False), only_new, strict=True):
        result.append((only_old.pop(old.name) if old else None, new))
    return [*result, *((old, None) for old in only_old.values())]


def find_origin_move(old: Catalog, new: Catalog) -> OriginMove:
    """Find out whether the same API is now at another main origin, as with staging and production.

    If an app has two origins, a run that saw more of the second one is not a move.
    """
    old_origins = {operation.origin for operation in old.operations}
    new_origins = {operation.origin for operation in new.operations}
    old_main, new_main = old.main_origin, new.main_origin
    has_moved = old_main not in new_origins and new_main not in old_origins and shared_routes(old, new)
    return OriginMove(old_main, new_main if has_moved else old_main)


def shared_routes(old: Catalog, new: Catalog) -> set[tuple[str, str, str]]:
    """The method, path and call of each operation that both catalogs have, at whatever origin."""
    return _routes(old) & _routes(new)


def _routes(catalog: Catalog) -> set[tuple[str, str, str]]:
    return {(operation.method, _comparable_path(operation), operation.binding.call) for operation in catalog.operations}


def _comparable_path(operation: Operation) -> str:
    return without_parameter_names(operation.path).rstrip("/")


def _group_operations(catalog: Catalog, main_origin: str) -> defaultdict[tuple[str, str, str], _OperationsByPath]:
    """Group by origin, method and call. The main origin is left empty, so that it matches after a move."""
    groups: defaultdict[tuple[str, str, str], _OperationsByPath] = defaultdict(dict)
    for operation in catalog.operations:
        origin = "" if operation.origin == main_origin else operation.origin
        groups[origin, operation.method, operation.binding.call][_comparable_path(operation)] = operation
    return groups


def _pair_by_path(old: _OperationsByPath, new: _OperationsByPath) -> list[_Pair]:
    pairs: list[_Pair] = [(old[path], new[path]) for path in old if path in new]
    only_old = [path for path in old if path not in new]
    only_new = [path for path in new if path not in old]
    # A path parameter that was seen with only one value looks like a literal. More samples then make it a template.
    related = {*_find_templates(only_old, only_new), *(pair[::-1] for pair in _find_templates(only_new, only_old))}
    pairs += [(old[old_path], new[new_path]) for old_path, new_path in sorted(related)]
    paired_paths = set(chain.from_iterable(related))
    pairs += [(old[path], None) for path in only_old if path not in paired_paths]
    pairs += [(None, new[path]) for path in only_new if path not in paired_paths]
    return pairs


def _find_templates(templates: list[str], paths: list[str]) -> list[tuple[str, str]]:
    """Return each template with each path that it is a template of."""
    index: TemplateIndex[str] = TemplateIndex()
    for template in templates:
        if PLACEHOLDER in template:
            index.add(template.split("/"), template)
    candidates = ((template, path) for path in paths for template in index.candidates(path.split("/")))
    return [pair for pair in candidates if _is_template_of(*pair)]


def _is_template_of(template: str, path: str) -> bool:
    """`/pools/{}` is a template of `/pools/main`, but not of `/pools/count`, since `count` is an API word."""
    for values in map(match_segment, template.split("/"), path.split("/")):
        if values is None or any(value != PLACEHOLDER and is_reserved(value) for value in values):
            return False
    return True
