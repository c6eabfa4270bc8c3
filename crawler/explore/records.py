"""Keeps a varied sample of the records in responses, and finds ids in them that belong together."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from har_to_tools.har.request import Request
from har_to_tools.har.typed_values import MARKER
from har_to_tools.safety.own_reads import may_be_command
from har_to_tools.safety.urls import is_lookup
from har_to_tools.words.fields import GENERIC_IDS, is_category_name, is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, looks_like_identifier, split_words

Words = tuple[str, ...]

_MAX_RECORDS = 5_000
_MAX_PER_SOURCE = 40  # for each operation and kind of record
_MAX_ALIKE = 6  # of those, with the same variety
_MAX_LIST_ITEMS = 100
_MAX_FIELDS = 200
_MAX_DEPTH = 5
_MAX_ID_LENGTH = 200
_OWN_ID_FIELDS = [(word,) for word in ("id", "uuid", "uid", "pk", "key", "slug", "name", "code", "number", "no")]


@dataclass(frozen=True, eq=False)
class Record:
    """An object in a response."""

    kind: Words  # from the key that holds it, or else from the path
    values: dict[Words, str | int]  # of its fields that can be ids
    fields: frozenset[Words]
    variety: int  # equal for records that have the same empty fields, flags and states
    parent: "Record | None"  # the record that it is a part of
    path: tuple[str, ...]  # of the request that returned it


class Slot(NamedTuple):
    """An argument that needs an id."""

    name: str
    noun: Words  # what the operation calls the records there
    prefix: tuple[str | None, ...] | None = None  # in a path: the segments before it, with None for a parameter
    is_guessed: bool = False  # its name may be wrong


class Filling(NamedTuple):
    """Values for an operation's slots, and where they came from."""

    values: tuple[str | int, ...]
    field: Words  # the one that gave the last value
    variety: int
    fits: bool  # one record, its parents and its request gave all the values


class Records:
    """The sample. It only grows, so a caller can go on from where it stopped."""

    def __init__(self) -> None:
        self.all: list[Record] = []
        self.route_names: set[str] = set()  # the literal segments of known routes, which are never ids
        self._seen: set[Hashable] = set()
        self._counts: Counter[Hashable] = Counter()
        self._first_values: dict[Slot, tuple[int, str | int | None]] = {}  # with the number of records searched

    def note_response(self, request: Request, operation: Hashable, body: Any) -> None:
        """Add the records of a response. `operation` is equal for all requests of one operation."""
        names = [name for name in request.segments if not looks_like_identifier(name) and not is_api_prefix(name)]
        collections = [name for name in names if any(map(is_plural, split_words(name)[-1:]))]
        nouns = collections or [name for name in names if not is_reserved(name)] or [""]
        for record in _find_records(body, singular_words(nouns[-1]), None, tuple(request.segments), 0):
            source = operation, record.kind
            identity = (
                source,
                record.path,
                tuple(value for name, value in record.values.items() if name[-1] in GENERIC_IDS),
            )
            has_room = self._counts[source] < _MAX_PER_SOURCE and self._counts[source, record.variety] < _MAX_ALIKE
            if has_room and identity not in self._seen and len(self.all) < _MAX_RECORDS:
                self._seen.add(identity)
                self._counts.update((source, (source, record.variety)))
                self.all.append(record)

    def fillings(self, slots: list[Slot], start: int) -> Iterator[Filling]:
        """The ways to fill the slots with the records from `start` on. A record gives the last value, and the rest."""
        *earlier, last = slots
        for record in self.all[start:]:
            for field, value in self._values(last, record):
                own = [self._value_beside(slot, record) for slot in earlier]
                values = [
                    self._any_value(slot) if found is None else found for slot, found in zip(earlier, own, strict=True)
                ]
                known = tuple(value for value in (*values, value) if value is not None)
                if len(known) == len(slots):
                    yield Filling(known, field, record.variety, fits=None not in own)

    def _value_beside(self, slot: Slot, record: Record | None) -> str | int | None:
        while record:
            for _, value in self._values(slot, record):
                return value
            record = record.parent
        return None

    def _any_value(self, slot: Slot) -> str | int | None:
        searched, value = self._first_values.get(slot, (0, None))
        if value is None:
            value = next((found for record in self.all[searched:] for _, found in self._values(slot, record)), None)
            self._first_values[slot] = len(self.all), value
        return value

    def _values(self, slot: Slot, record: Record) -> Iterator[tuple[Words, str | int]]:
        """The values that a record has for a slot, the likeliest first, each with its field."""
        names = [name or "" for name in (*(slot.prefix or ()), slot.name)]
        if is_lookup(names, len(names) - 2):  # the path says which field it takes
            value = record.values.get(slot.noun)
            if value and _is_same_kind(record.kind, singular_words(names[-3])) and self._may_be_id(str(value)):
                yield slot.noun, value
            return
        is_listed = False
        if slot.prefix is not None and _starts_with(record.path, slot.prefix):
            rest = record.path[len(slot.prefix) :]
            if rest and self._may_be_id(rest[0]) and not is_reserved(rest[0]):
                yield (), rest[0]  # the request named it in the same place
            is_listed = record.parent is None and (not rest or (len(rest) == 1 and is_reserved(rest[0])))
        for field in _fields_for(slot, record.kind, record.fields, is_listed):
            if self._may_be_id(str(record.values[field])):
                yield field, record.values[field]

    def _may_be_id(self, value: str) -> bool:
        is_segment = "/" not in value and "\\" not in value and any(map(str.isalnum, value))
        return is_segment and value not in self.route_names and not may_be_command(value) and not MARKER.search(value)


def _starts_with(path: tuple[str, ...], prefix: tuple[str | None, ...]) -> bool:
    return len(path) >= len(prefix) and all(part in (None, actual) for part, actual in zip(prefix, path, strict=False))


@lru_cache(maxsize=65_536)
def _fields_for(slot: Slot, kind: Words, fields: frozenset[Words], is_listed: bool) -> list[Words]:
    """The fields that may fill a slot. `is_listed`: the record came from the collection that the slot is in."""
    words = singular_words(slot.name)
    is_generic = GENERIC_IDS.issuperset(words)
    if words in fields and not (is_generic or slot.is_guessed):
        return [words]
    found = [] if is_generic else [words]
    if len(words) > 1:  # `run_id` and `dag_run_id`
        found += sorted(field for field in fields if len(field) > 1 and _is_same_kind(field, words))
    if is_listed or _is_same_kind(kind, slot.noun) or _is_same_kind(kind, words[:-1]):
        found += [words[index:] for index in range(len(words))]  # `pool_name` is a pool's `name`
        if slot.is_guessed or is_generic or (is_id_name(slot.name) and fields.isdisjoint(found)):
            found += [*_OWN_ID_FIELDS, slot.noun[-1:]]
    if is_generic or slot.is_guessed:
        found += [(*slot.noun, *field) for field in _OWN_ID_FIELDS if slot.noun]
    return [field for field in dict.fromkeys(found) if field in fields][: 2 if slot.is_guessed or is_generic else 1]


def _is_same_kind(first: Words, second: Words) -> bool:
    """Whether one name ends with the other."""
    length = min(len(first), len(second))
    return length > 0 and first[-length:] == second[-length:]


def _find_records(
    value: Any, kind: Words, parent: Record | None, path: tuple[str, ...], depth: int
) -> Iterator[Record]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value[:_MAX_LIST_ITEMS]:
            # What an item without an id contains, such as `{"count": {"id": 4}}`, is not what the list is of.
            is_wrapper = isinstance(item, dict) and not any(is_id_name(name) or is_envelope_name(name) for name in item)
            holder = Record((), {}, frozenset(), 0, parent, path) if is_wrapper else parent
            yield from _find_records(item, kind, holder, path, depth + 1)
    elif isinstance(value, dict) and len(value) <= _MAX_FIELDS:
        values = {singular_words(name): child for name, child in value.items() if _can_be_id(name, child)}
        if any(is_id_name(name) for name in value if singular_words(name) in values) or kind[-1:] in values:
            marks = (
                child if is_category_name(name) and isinstance(child, str) else bool(child)
                for name, child in value.items()
            )
            parent = Record(kind, values, frozenset(values), hash(tuple(marks)), parent, path)
            yield parent
        for name, child in value.items():
            if isinstance(child, dict | list):
                child_kind = kind if is_envelope_name(name) else singular_words(name)
                yield from _find_records(child, child_kind, parent, path, depth + 1)


def _can_be_id(name: str, value: Any) -> bool:
    is_short = type(value) is int or (type(value) is str and 0 < len(value) <= _MAX_ID_LENGTH)
    return is_short and bool(singular_words(name)) and not is_secret_name(name)
