"""Shapes: what all the samples at one position in a body have in common.

This is the converter's hot loop. Samples are added a column at a time: all the values of one field in a batch form one
list. `set`, `map`, `join` and regular expressions then do the work for each value in C, and Python code runs only once
for each column. Avoid adding a Python loop over the values.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from types import NoneType
from typing import Any, cast

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.long_json import LongList
from har_to_tools.har.typed_values import MARKER
from har_to_tools.words.fields import is_id_name, is_private_name
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.splitting import looks_like_identifier

# A position in a body. Each key is a property's name, `ARRAY_ITEM` or `MAP_ENTRY`.
KeyPath = tuple[str | int | None, ...]
ARRAY_ITEM = 0
MAP_ENTRY = None

MAX_DEPTH = 48
MAX_PROPERTIES = 1000  # an object with more keys is a map
MAX_VARIANTS = 16
_VALUE_BUDGET = 200_000
_VALUES_ALWAYS_KEPT = 40  # for each shape, even when the budget is used up
_MAX_VALUES = 10_000  # for each shape
_MAX_VALUE_LENGTH = 256
_MAX_NAME_LENGTH = 48  # a longer text is a sentence
_MAX_KEY_LENGTH = 80
_MAX_NUMBERED_NAME_LENGTH = 23
_MAX_KEYS_READ_SEPARATELY = 64
_NUMBERED_NAME = re.compile(r"[A-Za-z_]+\d{1,4}[A-Za-z_]*")  # sha256, line_01, iso8601
_DISCRIMINATORS = ("__typename", "type", "kind", "@type", "_type", "$type")
_NO_DISCRIMINATOR = ""
# Each pattern matches a whole column at once, with one value (or an empty string) on each line.
_FORMATS = {
    name: re.compile(rf"(?:(?:{pattern})?\n)*+", re.A)
    for name, pattern in {
        "date-time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)",
        "date": r"\d{4}-[01]\d-[0-3]\d",
        "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        "email": r"[\w.+-]++@[\w-]++(?:\.[\w-]++)++",
        "uri": r"https?://\S++",
        "ipv4": r"(?:\d{1,3}\.){3}\d{1,3}",
        # The rest give the type of values that are sent as text.
        "integer": r"0|-?[1-9]\d{0,14}",
        "number": r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?",
        "boolean": r"true|false",
        "integers": r"\d+(?:,\d+)*",
    }.items()
}
_ALL_FORMATS = tuple(_FORMATS)
_NO_VALUES = cast(set[str | int], frozenset())  # half of all shapes have none, and an empty set is large


class ValueBudget:
    """How many more values may be kept as evidence, over the whole recording.

    Ids and other texts are counted separately, so that a lot of text cannot leave the ids without room.
    """

    def __init__(self) -> None:
        self.ids_left = _VALUE_BUDGET
        self.texts_left = _VALUE_BUDGET


class Shape:
    """A summary of the values at one position in a body: their types, their formats, and some of the values."""

    __slots__ = ("_record", "all_values_kept", "formats", "has_empty_string", "items", "name", "types", "values")

    def __init__(self, name: str) -> None:
        self.name = name  # the field's name; empty for a whole body and for a map's entries
        self.types: dict[type, int] = {}  # how many samples had each Python type
        self.formats = _ALL_FORMATS  # the formats that every string so far has matched
        self.has_empty_string = False
        self.values = _NO_VALUES
        self.all_values_kept = True
        self.items: Shape | None = None  # of the samples that were arrays
        self._record: Record | None = None

    @property
    def record(self) -> "Record | None":
        """The summary of the samples that were objects."""
        return self._record.resolve() if self._record else None

    @property
    def count(self) -> int:
        return sum(self.types.values())

    @property
    def comparable_types(self) -> set[type]:
        """The types without null, and with integers counted as floats."""
        return {float if kind is int else kind for kind in self.types} - {NoneType}

    @property
    def is_file(self) -> bool:
        return Opaque in self.types

    def add_column(self, column: list[Any], budget: ValueBudget, depth: int = 0) -> None:
        """Add a batch of samples."""
        kinds = set(map(type, column))
        is_mixed = len(kinds) > 1  # nearly every column has one type, and then it is not copied
        for kind in sorted(kinds, key=str) if is_mixed else kinds:
            values: list[Any] = [value for value in column if type(value) is kind] if is_mixed else column
            counted = list if kind is LongList else kind
            self.types[counted] = self.types.get(counted, 0) + len(values)
            if kind is str:
                self._narrow_formats(values)
                self._keep_values(values, budget, are_strings=True)
            elif kind is int:
                self._keep_values(values, budget, are_strings=False)
            elif kind is dict and depth < MAX_DEPTH:
                self._record = self.record or Record()
                self._record.add_objects(values, budget, depth + 1)
            elif counted is list and depth < MAX_DEPTH:
                for items in filter(None, _item_columns(values)):
                    self.items = self.items or Shape(self.name)
                    self.items.add_column(items, budget, depth + 1)

    def _narrow_formats(self, strings: list[str]) -> None:
        """Drop the formats that one of the strings does not match. After the first batch, most shapes have none."""
        if not self.formats:
            return
        self.has_empty_string = self.has_empty_string or "" in strings
        lines = "\n".join(strings) + "\n"
        if lines.count("\n") == len(strings):
            self.formats = tuple(name for name in self.formats if _FORMATS[name].fullmatch(lines))
        else:  # a string contains a line break, which no format allows
            self.formats = ()

    def _keep_values(self, values: list[Any], budget: ValueBudget, *, are_strings: bool) -> None:
        """Keep as many of the values as the budget allows. They are the evidence for paths, links and privacy."""
        if not self.all_values_kept:
            return
        may_be_id = is_id_name(self.name) or is_private_name(self.name) or not self.name
        # Any text may be a name that also appears in a path or as a key. Dates, URLs and numbers cannot.
        is_text = are_strings and not may_be_id and not set(self.formats) - {"email"}
        if may_be_id:
            budget_left = budget.ids_left
        elif is_text:
            budget_left = budget.texts_left
        else:
            budget_left = 0
        kept = len(self.values)
        limit = max(_VALUES_ALWAYS_KEPT, min(_MAX_VALUES, kept + budget_left))

        new = set(values) - self.values
        if is_text and kept + len(new) > _VALUES_ALWAYS_KEPT:  # after the first few values, keep no sentences
            first = sorted(new)[: _VALUES_ALWAYS_KEPT - kept] if kept < _VALUES_ALWAYS_KEPT else ()
            new = {*first, *(value for value in new if len(value) <= _MAX_NAME_LENGTH)}
        if are_strings and new and max(map(len, new)) > _MAX_VALUE_LENGTH:
            new = {value[:_MAX_VALUE_LENGTH] for value in new}
        if kept + len(new) > limit:
            self.all_values_kept = False
            # A set's order varies between runs, so choose in the recording's order.
            in_order = [value for value in dict.fromkeys(values) if value in new]
            new = set(in_order[: max(0, limit - kept)])

        self._add_values(new)
        if is_text:
            budget.texts_left -= len(new)
        else:
            budget.ids_left -= len(new)

    def _add_values(self, values: set[str | int]) -> None:
        if self.values:
            self.values |= values
        elif values:
            self.values = set(values)

    def merge(self, other: "Shape") -> None:
        if other is self:
            return
        for kind, count in other.types.items():
            self.types[kind] = self.types.get(kind, 0) + count
        self.formats = tuple(name for name in self.formats if name in other.formats)
        self.has_empty_string |= other.has_empty_string
        self._add_values(other.values)
        self.all_values_kept &= other.all_values_kept
        if other.items:
            self.items = self.items or Shape(self.name)
            self.items.merge(other.items)
        if self._record and other._record:
            self._record.merge(other._record)
        self._record = self._record or other._record

    def walk(self, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, "Shape"]]:
        """Yield this shape and each one below it, with its position. The shape must not be recursive."""
        yield keys, self
        if self.items:
            yield from self.items.walk((*keys, ARRAY_ITEM))
        if record := self.record:
            for key, child in list(record.properties.items()):
                yield from child.walk((*keys, key))
            if record.entries:
                yield from record.entries.walk((*keys, MAP_ENTRY))

    def all_shapes(self) -> Iterator["Shape"]:
        """Yield the shapes of `walk` without their positions, which is several times faster."""
        pending = [self]
        while pending:
            yield (shape := pending.pop())
            if shape._record:
                record = shape._record.resolve()
                if record.entries:
                    pending.append(record.entries)
                pending += reversed(record.properties.values())
            if shape.items:
                pending.append(shape.items)


class Record:
    """A summary of the objects at one position, or at several positions that hold the same type."""

    __slots__ = ("_merged_into", "count", "discriminator", "entries", "properties", "required", "variants")

    def __init__(self) -> None:
        self.count = 0
        self.properties: dict[str, Shape] = {}
        self.entries: Shape | None = None  # the values under keys that are data, as in a map
        self.discriminator: str | None = None  # a key such as `type`; None until the first objects are added
        self.variants: dict[str, Counter[str]] = {}  # for each value of the discriminator, how often each key came
        self.required: list[str] | None = None  # set for a request, where being in every sample is not enough
        self._merged_into: Record | None = None

    def resolve(self) -> "Record":
        """Return the record that this one was merged into, or else this one."""
        record = self
        while record._merged_into:
            record = record._merged_into
        return record

    def add_objects(self, objects: list[dict[str, Any]], budget: ValueBudget, depth: int) -> None:
        self.count += len(objects)
        keys: set[str] = set().union(*objects)
        new_keys = sorted(keys - self.properties.keys())
        has_too_many = len(self.properties) + len(new_keys) > MAX_PROPERTIES
        data_keys = {key for key in new_keys if has_too_many or _is_data_key(key)}
        self.properties.update((key, Shape(key)) for key in new_keys if key not in data_keys)
        if data_keys:
            values = [value for sample in objects for key, value in sample.items() if key in data_keys]
            self._ensure_entries().add_column(values, budget, depth)
        if has_too_many:
            self.convert_to_map()
            values = [value for sample in objects for key, value in sample.items() if key not in data_keys]
            self._ensure_entries().add_column(values, budget, depth)
            return
        for key, column in _split_into_columns(objects, sorted(keys - data_keys)):
            self.properties[key].add_column(column, budget, depth)
        if self.discriminator != _NO_DISCRIMINATOR:
            self._count_variants(objects, keys)

    def _count_variants(self, objects: list[dict[str, Any]], keys: set[str]) -> None:
        """Count the keys of each variant. This loops over the objects, so it stops for good at the first misfit."""
        key = self.discriminator or next((key for key in _DISCRIMINATORS if key in keys), _NO_DISCRIMINATOR)
        self.discriminator = key
        if key == _NO_DISCRIMINATOR:
            return
        for sample in objects:
            tag = sample.get(key)
            if not isinstance(tag, str) or len(self.variants) > MAX_VARIANTS:
                self._drop_variants()
                return
            self.variants.setdefault(tag, Counter()).update(sample.keys())

    def _drop_variants(self) -> None:
        self.discriminator = _NO_DISCRIMINATOR
        self.variants = {}

    def _ensure_entries(self) -> Shape:
        self.entries = self.entries or Shape("")
        return self.entries

    def convert_to_map(self) -> None:
        """Treat all the properties as entries of a map."""
        entries = self._ensure_entries()
        for key in list(self.properties):
            entries.merge(self.properties.pop(key))

    def merge(self, other: "Record") -> None:
        target, source = self.resolve(), other.resolve()
        if target is source:
            return
        source._merged_into = target  # set first, so that merging a type with its own descendant terminates
        target.count += source.count
        if target.required:
            target.required = [key for key in target.required if key in (source.required or ())]
        if target.discriminator == source.discriminator:
            for tag, key_counts in source.variants.items():
                target.variants.setdefault(tag, Counter()).update(key_counts)
        else:
            target._drop_variants()
        # Merging a property can merge the target into another record, so resolve it each time.
        for key, shape in list(source.properties.items()):
            target.resolve().properties.setdefault(key, Shape(key)).merge(shape)
        if source.entries:
            target.resolve()._ensure_entries().merge(source.entries)


@lru_cache(maxsize=16384)
def _is_data_key(key: str) -> bool:
    """Whether the key is an id, date, URL or sentence, and so not the name of a field."""
    if len(key) <= _MAX_NUMBERED_NAME_LENGTH and _NUMBERED_NAME.fullmatch(key):
        return False
    is_text = (
        len(key) > _MAX_KEY_LENGTH or "://" in key or key.startswith("/") or MASK.search(key) or MARKER.search(key)
    )
    return bool(is_text) or (looks_like_identifier(key) and "@odata" not in key)


def _item_columns(lists: list[Any]) -> Iterable[list[Any]]:
    """The items of the lists, as one column unless the lists are very long."""
    if type(lists[0]) is LongList:
        return chain.from_iterable(map(LongList.parts, lists))
    return [list(chain.from_iterable(lists))]


def _split_into_columns(objects: list[dict[str, Any]], keys: list[str]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each key with its values in all the objects."""
    if len(keys) > _MAX_KEYS_READ_SEPARATELY:  # a pass for each key would take quadratic time on sparse objects
        columns: dict[str, list[Any]] = {key: [] for key in keys}
        for key, value in chain.from_iterable(map(dict.items, objects)):
            if key in columns:
                columns[key].append(value)
        yield from columns.items()
        return
    for key in keys:
        try:
            column = list(map(itemgetter(key), objects))  # the fast path: every object has the key
        except KeyError:
            column = [sample[key] for sample in objects if key in sample]
        yield key, column


def json_pointer(keys: KeyPath) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)
