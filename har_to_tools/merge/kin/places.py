"""Which collection of records an operation is about, and what it does with them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from har_to_tools.catalog.model import Operation
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import GENERIC_IDS, singular_words
from har_to_tools.words.splitting import is_plural, is_version, singular, split_words, without_handler_suffix
from har_to_tools.words.verbs import READ_VERBS, WRITE_VERBS, verb_words

Words = tuple[str, ...]
Role = Literal["list", "detail", "create", "update", "other"]

_ID: Words = ("{}",)
ROLES_OF_VERBS: dict[str, Role] = {
    **dict.fromkeys(("list", "search", "filter", "query", "paginate"), "list"),
    **dict.fromkeys(("get", "retrieve"), "detail"),
    **dict.fromkeys(("create", "add", "insert"), "create"),
    **dict.fromkeys(("update", "edit", "modify"), "update"),
}
_CALL_SEPARATOR = re.compile("[./:]")
_MIN_NAMESPACE_SIZE = 5  # with this many segments below it, a segment such as `admin` says nothing about them


class Place(NamedTuple):
    """Where an operation is in the API."""

    collection: tuple[Words, ...]  # its origin, and the segments up to the records' name
    root: tuple[Words, ...]  # its origin and prefix, such as `/api/v2`. Another API may have other records
    kind: Words  # what its records are called, wherever they occur
    role: Role
    verb: str  # if the path has one: `/orders/search`


def find_places(operations: Sequence[Operation]) -> list[Place]:
    """Return the place of each operation."""
    routes = [_split_route(operation) for operation in operations]
    below: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for route in set(routes):
        for length in range(1, len(route)):
            below[route[:length]].add(route[length])
    return [_place_of(operation, route, below) for operation, route in zip(operations, routes, strict=True)]


def _split_route(operation: Operation) -> tuple[str, ...]:
    parts = [*operation.path.partition("?")[0].split("/"), *_CALL_SEPARATOR.split(operation.binding.call)]
    route = [operation.origin]
    for part in filter(None, parts):
        if "{" not in part:
            route.append(without_handler_suffix(part))
        elif route[-1] != "{}":  # an id may have several parts
            route.append("{}")
    return tuple(route)


def _place_of(operation: Operation, route: tuple[str, ...], below: dict[tuple[str, ...], set[str]]) -> Place:
    has_id = route[-1] == "{}"
    route = _without_last_id(route)
    if has_id and len(route) > 2 and _names_a_key(route[-1]) and is_plural(route[-2]):
        route = route[:-1]
    verb, noun = _split_verb(route[-1]) if len(route) > 1 else ("", ())
    if verb and not noun:
        route = _without_last_id(route[:-1])
    elif verb:
        route = (*route[:-1], "_".join(noun))
    collection = ((route[0],), *(_ID if part == "{}" else singular_words(part) for part in route[1:]))

    kind = collection[-1] if len(route) > 1 else ()
    root = collection[: max(1, collection.index(_ID) - 1 if _ID in collection else len(collection) - 1)]
    if len(route) > 2 and _qualifies(route[-2], len(below[route[:-1]])) and collection[-2] != kind:
        kind = (*collection[-2], *kind)
        root = root[: len(collection) - 2]
    role = _role_of(operation, verb, has_id=has_id) if protocol_of(operation).is_named_by_path else "other"
    # A POST creates a record only if something shows that its path is a collection, and no action.
    if role == "create" and not verb and "{}" not in below.get(route, ()) and not is_plural(route[-1]):
        role = "other"
    return Place(collection, root, kind, role, verb)


def _without_last_id(route: tuple[str, ...]) -> tuple[str, ...]:
    return route[:-1] if route[-1] == "{}" else route


def _names_a_key(segment: str) -> bool:
    """Whether the segment says by what one record is looked up: `/users/by-name/{name}`."""
    words = [word for word in split_words(segment) if word != "by"]
    return len(words) == 1 and words[0] in GENERIC_IDS


@name_cache
def _split_verb(segment: str) -> tuple[str, Words]:
    """Split `getUserList` into `list` and `user`. A plural is a noun: `savedFilters`."""
    words = verb_words(segment)
    verbs = [word for word in (*words[-1:], *words[:1]) if word in READ_VERBS or word in WRITE_VERBS]
    if not verbs:
        return "", ()
    return verbs[0], tuple(singular(word) for word in words if word not in verbs)


def _qualifies(segment: str, segments_below: int) -> bool:
    """Whether the segment is part of the next one's name. `/calendar/events` are not `/audit/events`."""
    words = split_words(segment)
    if not words or is_version(segment) or segment == "api":
        return False
    return is_plural(words[-1]) or segments_below < _MIN_NAMESPACE_SIZE


def _role_of(operation: Operation, verb: str, *, has_id: bool) -> Role:
    reads = operation.effect == "read" or operation.method == "GET"
    if verb:
        role = ROLES_OF_VERBS.get(verb, "other")
        return role if reads == (role in ("list", "detail")) else "other"
    if reads:
        return "detail" if has_id else "list"
    if has_id:
        return "update" if operation.method in ("PUT", "PATCH") else "other"
    return "create" if operation.method == "POST" else "other"
