"""Which operation of one catalog is which of another."""

import re
from collections import defaultdict
from typing import NamedTuple

from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.words.lexicon import is_reserved

_NO_SUCH_ROUTE = {405, 410, 501}


class Move(NamedTuple):
    old: str
    new: str

    def applied_to(self, origin: str) -> str:
        return self.new if origin == self.old else origin


def is_gone(operation: Operation) -> bool:
    """Whether its responses all say that there is no such operation, and no spec says that there is."""
    statuses = {response.status for response in operation.responses}
    return not operation.evidence.declared and says_gone(operation, statuses)


def says_gone(operation: Operation, statuses: set[int]) -> bool:
    return bool(statuses) and statuses <= _NO_SUCH_ROUTE | (set() if takes_id(operation) else {404})


def takes_id(operation: Operation) -> bool:
    """Then a 404 may mean no such record."""
    return any(parameter.required for parameter in operation.parameters) or bool(operation.links)


def pair_up(old: Catalog, new: Catalog) -> list[tuple[Operation | None, Operation | None]]:
    """Every operation of both. One that has a template may pair with several that spell out its values."""
    olds, news = map(_by_place, (old, new), moved_origin(old, new))
    pairs: list[tuple[Operation | None, Operation | None]] = []
    for place in olds.keys() | news.keys():
        before, after = olds[place], news[place]
        pairs += [(before[path], after[path]) for path in before.keys() & after.keys()]
        only_before = {path: one for path, one in before.items() if path not in after}
        only_after = {path: one for path, one in after.items() if path not in before}
        # A path seen with one value alone is taken for a literal, and more samples then make it a template.
        alike = [
            (one, other)
            for path, one in only_before.items()
            for other_path, other in only_after.items()
            if _covers(path, other_path) or _covers(other_path, path)
        ]
        paired = {id(one) for pair in alike for one in pair}
        pairs += alike
        pairs += [(one, None) for one in only_before.values() if id(one) not in paired]
        pairs += [(None, one) for one in only_after.values() if id(one) not in paired]
    return sorted(pairs, key=lambda pair: [one.key for one in pair if one])


def moved_origin(old: Catalog, new: Catalog) -> Move:
    """The main origins, if they stand for each other, as staging does for production.

    Where an app has two origins, a run that saw more of the second has not moved.
    """
    before, after = ({operation.origin for operation in side.operations} for side in (old, new))
    has_moved = old.main_origin not in after and new.main_origin not in before and bool(shared_routes(old, new))
    return Move(old.main_origin, new.main_origin if has_moved else old.main_origin)


def shared_routes(old: Catalog, new: Catalog) -> set[tuple[str, str, str]]:
    before, after = (
        {(operation.method, _template(operation), operation.binding.call) for operation in side.operations}
        for side in (old, new)
    )
    return before & after


def _template(operation: Operation) -> str:
    return SLOT.sub("{}", operation.path).rstrip("/")


def _by_place(catalog: Catalog, main: str) -> defaultdict[tuple[str, str, str], dict[str, Operation]]:
    places: defaultdict[tuple[str, str, str], dict[str, Operation]] = defaultdict(dict)
    for one in catalog.operations:
        place = ("" if one.origin == main else one.origin, one.method, one.binding.call)
        places[place][_template(one)] = one
    return places


def _covers(template: str, path: str) -> bool:
    """`/pools/{}` covers `/pools/main`, but not `/pools/count`."""
    if "{}" not in template or template.count("/") != path.count("/"):
        return False
    found = re.fullmatch("([^/]+)".join(map(re.escape, template.split("{}"))), path)
    return found is not None and all(value == "{}" or not is_reserved(value) for value in found.groups())
