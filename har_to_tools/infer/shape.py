"""What all the samples at one place in a body have in common.

Samples are taken a column at a time, so that the work per value happens inside the interpreter's C loops.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.words.fields import is_id_name, is_private_name
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.splitting import looks_like_identifier

MAX_DEPTH = 48
MAX_PROPERTIES = 1000
MAX_VARIANTS = 16
_FEW_VALUES = 40
_MANY_VALUES = 10_000
_LONGEST_VALUE = 256
_LONGEST_NAME = 48
_DISCRIMINATORS = ("__typename", "type", "kind", "@type", "_type", "$type")
_FORMATS = {
    name: re.compile(rf"(?:(?:{pattern})?\n)*+", re.A)
    for name, pattern in {
        "date-time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)",
        "date": r"\d{4}-[01]\d-[0-3]\d",
        "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        "email": r"[\w.+-]++@[\w-]++(?:\.[\w-]++)++",
        "uri": r"https?://\S++",
        "ipv4": r"(?:\d{1,3}\.){3}\d{1,3}",
        # The rest give the type of values that travel as text.
        "integer": r"0|-?[1-9]\d{0,14}",
        "number": r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?",
        "boolean": r"true|false",
        "integers": r"\d+(?:,\d+)*",
    }.items()
}
_ALL_FORMATS = tuple(_FORMATS)


class ValueBudget:
    """Bounds the ids, and the other texts, that are kept as evidence over the whole recording."""

    def __init__(self, left: int = 200_000) -> None:
        self.left = left
        self.left_for_text = left  # apart, so that much text cannot crowd out the ids


@lru_cache(maxsize=16384)
def is_data_key(key: str) -> bool:
    """An id, date, address or sentence where a field's name should be."""
    if re.fullmatch(r"[A-Za-z_]+\d{1,4}[A-Za-z_]*", key) and len(key) < 24:  # sha256, line_01, iso8601
        return False
    is_text = len(key) > 80 or "://" in key or key.startswith("/") or MASK.search(key) is not None
    return is_text or (looks_like_identifier(key) and "@odata" not in key)


class Record:
    """The objects seen at one place, or at several that hold the same type."""

    __slots__ = ("_merged_into", "count", "discriminator", "entries", "properties", "variants")

    def __init__(self) -> None:
        self.count = 0
        self.properties: dict[str, Shape] = {}
        self.entries: Shape | None = None  # the values under keys that are data
        self.discriminator: str | None = None  # empty once it is clear that there is none
        self.variants: dict[str, Counter[str]] = {}  # how often each key came with each discriminating value
        self._merged_into: Record | None = None

    def current(self) -> "Record":
        record = self
        while record._merged_into:
            record = record._merged_into
        return record

    def absorb(self, objects: list[dict[str, Any]], budget: ValueBudget, depth: int) -> None:
        self.count += len(objects)
        keys: set[str] = set().union(*objects)
        new = sorted(keys - self.properties.keys())
        crowded = len(self.properties) + len(new) > MAX_PROPERTIES
        data_keys = {key for key in new if crowded or is_data_key(key)}
        self.properties.update((key, Shape(key)) for key in new if key not in data_keys)
        if data_keys:
            self.entries = self.entries or Shape("")
            values = [value for one in objects for key, value in one.items() if key in data_keys]
            self.entries.absorb(values, budget, depth)
        if crowded:
            self.make_entries(list(self.properties))
            values = [value for one in objects for key, value in one.items() if key not in data_keys]
            self.make_entries([]).absorb(values, budget, depth)
            return
        for key, column in _columns(objects, sorted(keys - data_keys)):
            self.properties[key].absorb(column, budget, depth)
        if self.discriminator != "":
            self._note_variants(objects, keys)

    def _note_variants(self, objects: list[dict[str, Any]], keys: set[str]) -> None:
        key = self.discriminator = self.discriminator or next((key for key in _DISCRIMINATORS if key in keys), "")
        for one in objects if key else ():
            tag = one.get(key)
            if not isinstance(tag, str) or len(self.variants) > MAX_VARIANTS:
                self.discriminator, self.variants = "", {}
                return
            self.variants.setdefault(tag, Counter()).update(one.keys())

    def make_entries(self, keys: list[str]) -> "Shape":
        """Treat these properties as entries of a map."""
        self.entries = self.entries or Shape("")
        for key in keys:
            self.entries.merge(self.properties.pop(key))
        return self.entries

    def merge(self, other: "Record") -> None:
        mine, other = self.current(), other.current()
        if mine is other:
            return
        other._merged_into = mine  # first, so that merging a type with its own descendant ends
        mine.count += other.count
        if mine.discriminator == other.discriminator:
            for tag, seen in other.variants.items():
                mine.variants.setdefault(tag, Counter()).update(seen)
        else:
            mine.discriminator, mine.variants = "", {}
        for key, shape in list(other.properties.items()):
            mine.current().properties.setdefault(key, Shape(key)).merge(shape)
        if other.entries:
            mine.current().make_entries([]).merge(other.entries)


def _columns(objects: list[dict[str, Any]], keys: list[str]) -> Iterator[tuple[str, list[Any]]]:
    if len(keys) > 64:  # a pass for each key would be quadratic in sparse objects
        columns: dict[str, list[Any]] = {key: [] for key in keys}
        for key, value in chain.from_iterable(map(dict.items, objects)):
            if key in columns:
                columns[key].append(value)
        yield from columns.items()
        return
    for key in keys:
        try:
            yield key, list(map(itemgetter(key), objects))
        except KeyError:
            yield key, [one[key] for one in objects if key in one]


class Shape:
    __slots__ = ("_record", "all_values_kept", "formats", "has_empty", "items", "kinds", "name", "values")

    def __init__(self, name: str) -> None:
        self.name = name
        self.kinds: dict[type, int] = {}
        self.formats = _ALL_FORMATS  # those that every string so far has had
        self.has_empty = False
        self.values: set[str | int] = set()
        self.all_values_kept = True
        self.items: Shape | None = None
        self._record: Record | None = None

    @property
    def record(self) -> Record | None:
        return self._record.current() if self._record else None

    @property
    def count(self) -> int:
        return sum(self.kinds.values())

    def absorb(self, column: list[Any], budget: ValueBudget, depth: int = 0) -> None:
        kinds = set(map(type, column))
        for kind in kinds if len(kinds) == 1 else sorted(kinds, key=str):
            part: list[Any] = column if len(kinds) == 1 else [value for value in column if type(value) is kind]
            self.kinds[kind] = self.kinds.get(kind, 0) + len(part)
            if kind is str:
                self._note_formats(part)
                self._keep(part, budget, are_text=True)
            elif kind is int:
                self._keep(part, budget, are_text=False)
            elif kind is dict and depth < MAX_DEPTH:
                self._record = self.record or Record()
                self._record.absorb(part, budget, depth + 1)
            elif kind is list and depth < MAX_DEPTH and (items := list(chain.from_iterable(part))):
                self.items = self.items or Shape(self.name)
                self.items.absorb(items, budget, depth + 1)

    def _note_formats(self, strings: list[str]) -> None:
        if self.formats:
            self.has_empty = self.has_empty or "" in strings
            lines = "\n".join(strings) + "\n"
            is_one_each = lines.count("\n") == len(strings)
            self.formats = tuple(name for name in self.formats if is_one_each and _FORMATS[name].fullmatch(lines))

    def _keep(self, values: list[Any], budget: ValueBudget, *, are_text: bool) -> None:
        if not self.all_values_kept:
            return
        is_evidence = is_id_name(self.name) or is_private_name(self.name) or not self.name
        # Any text may be a name that also stands in a path or a key. Dates, URLs and numbers cannot.
        is_text = are_text and not is_evidence and not set(self.formats) - {"email"}
        left = budget.left if is_evidence else budget.left_for_text if is_text else 0
        room = max(_FEW_VALUES, min(_MANY_VALUES, len(self.values) + left))
        new = set(values) - self.values
        if is_text and len(self.values) + len(new) > _FEW_VALUES:  # past the first few, no sentences
            first = sorted(new)[: _FEW_VALUES - len(self.values)] if len(self.values) < _FEW_VALUES else ()
            new = {*first, *(value for value in new if len(value) <= _LONGEST_NAME)}
        if are_text and new and max(map(len, new)) > _LONGEST_VALUE:
            new = {value[:_LONGEST_VALUE] for value in new}
        if len(self.values) + len(new) > room:
            self.all_values_kept = False
            new = set([value for value in dict.fromkeys(values) if value in new][: max(0, room - len(self.values))])
        self.values |= new
        if is_text:
            budget.left_for_text -= len(new)
        else:
            budget.left -= len(new)

    def merge(self, other: "Shape") -> None:
        if other is self:
            return
        for kind, count in other.kinds.items():
            self.kinds[kind] = self.kinds.get(kind, 0) + count
        self.formats = tuple(name for name in self.formats if name in other.formats)
        self.has_empty |= other.has_empty
        self.values |= other.values
        self.all_values_kept &= other.all_values_kept
        if other.items:
            self.items = self.items or Shape(self.name)
            self.items.merge(other.items)
        if self._record and other._record:
            self._record.merge(other._record)
        self._record = self._record or other._record

    def walk(self, keys: tuple[str | int | None, ...] = ()) -> Iterator[tuple[tuple[str | int | None, ...], "Shape"]]:
        """Each place below, by its keys: 0 for an item, None for a map's entry. The shape must be a tree."""
        yield keys, self
        if self.items:
            yield from self.items.walk((*keys, 0))
        if record := self.record:
            for key, child in list(record.properties.items()):
                yield from child.walk((*keys, key))
            if record.entries:
                yield from record.entries.walk((*keys, None))

    @property
    def is_file(self) -> bool:
        return Opaque in self.kinds


def json_pointer(keys: tuple[str | int | None, ...]) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)
