"""Finds the records in a response, and what it says about the other pages."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from har_to_tools.catalog.model import Operation
from har_to_tools.client.result import Result
from har_to_tools.infer.paging.names import FieldKind, field_kind, is_paging_container, terms_of
from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.fields import is_envelope_name, singular_words

Path = tuple[str, ...]

_MAX_DEPTH = 6
_MAX_FIELDS = 200  # of each object
_NEXT_LINK = lazy_pattern(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*["']?(?:[\w-]+ )*next\b""", re.I)
_RANGE_TOTAL = lazy_pattern(r"/(\d{1,15})$")
_URL = lazy_pattern(r"https?://|[\w./-]*\?[^=]+=|/([\w.-]+/)+\d+/?$")
_NOT_RECORDS = frozenset(("error", "warning", "link", "extension"))
_COUNTS = ("matches", "total", "count", "pages", "size")


class Signal(NamedTuple):
    """A field or a header that tells about the pages."""

    kind: FieldKind
    name: str
    value: Any
    path: Path = ()  # empty unless it is a field of the body, outside any list


class Page:
    """One response, as a page of a list. `path` says where the list is, if an earlier page has shown that."""

    def __init__(self, result: Result, operation: Operation, path: Path | None = None) -> None:
        self.result = result
        fields = dict(outer_fields(result.data))
        self.lists = {at: value for at, value in fields.items() if isinstance(value, list)}
        if path is None:
            path = max(self.lists, key=lambda at: _rank(at, self.lists[at], operation), default=None)
        self.path = path
        self.has_list = path in self.lists
        self.records: list[Any] = [] if path is None else self.lists.get(path, [])
        self.numbers = {at[-1]: count for at, value in fields.items() if at and (count := as_count(value)) is not None}
        self.signals = [*_body_signals(fields, path), *_header_signals(result.headers)]

    def _values(self, *kinds: FieldKind) -> list[Any]:
        return [signal.value for kind in kinds for signal in self.signals if signal.kind == kind]

    @property
    def total(self) -> int | None:
        """How many records all the pages have, if the response says so."""
        counts = [count for count in self._values("count") if count > len(self.records)]
        totals = [total for total in self._values("matches", "total") if total >= len(self.records)]
        return next(iter([*totals, *counts, *self._totals_in_rows()]), None)

    def _totals_in_rows(self) -> Iterator[int]:
        """A query with `COUNT(*) OVER ()` gives the total in every row."""
        rows = self.records
        if len(rows) > 1 and all(isinstance(row, dict) for row in rows):
            for name, value in islice(rows[0].items(), _MAX_FIELDS):
                total = as_count(value) or 0
                is_in_each = total >= len(rows) and all(row.get(name) == value for row in rows)
                if is_in_each and terms_of(name) in (("total", "count"), ("total", "row", "count")):
                    yield total

    @property
    def page_count(self) -> int | None:
        return next(iter(self._values("pages")), None)

    @property
    def has_more(self) -> bool | None:
        """Whether the response says outright that a page follows. None if it does not say."""
        return next(iter([*self._values("more"), *(not is_last for is_last in self._values("last"))]), None)

    @property
    def has_earlier(self) -> bool:
        return any(self._values("earlier"))

    @property
    def next_url(self) -> str:
        return next((value for value in self._values("next") if isinstance(value, str) and _URL.match(value)), "")

    @property
    def cursor(self) -> Signal | None:
        """What to send for the next page, other than a URL."""
        signals = [signal for signal in self.signals if signal.kind in ("cursor", "next")]
        # Beside `next_cursor`, a plain `cursor` is the one that was sent.
        forward = [signal for signal in signals if {"next", "end", "after"} & set(terms_of(signal.name))]
        for signal in forward or signals:
            if signal.value and not _URL.match(str(signal.value)):
                return signal
        last = self.records[-1] if self.records else None
        if self.has_more and isinstance(last, dict) and isinstance(last.get("cursor"), str):  # a GraphQL edge
            return Signal("cursor", "cursor", last["cursor"])
        return None

    @property
    def announces_more(self) -> bool:
        """Whether it says that a page follows, or names that page."""
        return bool(self.next_url or self.cursor) if self.has_more is None else self.has_more

    @property
    def announces_end(self) -> bool:
        """Whether it says that no page follows, or leaves the place for the next page empty."""
        return not self.announces_more and (self.has_more is False or bool(self._values("next", "cursor")))

    def as_whole(self, lists: Mapping[Path, list[Any]]) -> Result:
        """Return the response with these lists in it, and with paging fields that describe a single page."""
        count = len(lists.get(self.path or (), ()))
        changes: dict[Path, Any] = {}
        values = {"more": False, "last": True, "next": None, "cursor": None, "pages": 1, "size": count, "count": count}
        for kind, _, value, path in self.signals:
            if path and path in self.lists:  # of links
                changes[path] = [link for link in self.lists[path] if not _is_next_link(link)]
            elif path and kind in values and (kind != "count" or value == len(self.records)):
                changes[path] = values[kind]
        stale = {signal.name for signal in self.signals if not signal.path and signal.kind not in ("matches", "total")}
        headers = {
            name: value for name, value in self.result.headers.items() if name not in stale | {"link", "content-range"}
        }
        return replace(self.with_values(dict(lists) | changes), headers=headers)

    def with_values(self, values: Mapping[Path, Any]) -> Result:
        data = self.result.data
        for path, value in values.items():
            data = with_value(data, path, value)
        return replace(self.result, data=data)


def value_at(data: Any, path: Path) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def with_value(data: Any, path: Path, value: Any) -> Any:
    """Return a copy of the data with the value at this path. Missing objects on the way are added."""
    if not path:
        return value
    fields = dict(data) if isinstance(data, Mapping) else {}
    return fields | {path[0]: with_value(fields.get(path[0]), path[1:], value)}


def as_count(value: Any) -> int | None:
    """Return the whole number that the value is or spells. None if it is negative, or anything else."""
    return int(value) if isinstance(value, int | str) and re.fullmatch("[0-9]{1,15}", str(value)) else None


def outer_fields(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield every value that is outside lists and is not an object."""
    if not isinstance(value, dict):
        yield path, value
    elif len(path) < _MAX_DEPTH:
        for key, child in islice(value.items(), _MAX_FIELDS):
            yield from outer_fields(child, (*path, key))


def _rank(path: Path, items: list[Any], operation: Operation) -> tuple[int, ...]:
    """Of several lists, the records are those named after the operation, or with a name such as `items`."""
    words = singular_words(path[-1]) if path else ()
    is_aside = any(not _NOT_RECORDS.isdisjoint(singular_words(key)) for key in path)
    is_named = bool(words) and set(words) <= set(singular_words(f"{operation.name} {operation.path}"))
    is_generic = not path or is_envelope_name(path[-1]) or terms_of(path[-1]) == ("row",)
    has_objects = bool(items) and isinstance(items[0], dict)
    return has_objects and not is_aside, is_generic or is_named, not is_aside, len(items), -len(path)


def _body_signals(fields: dict[Path, Any], list_path: Path | None) -> Iterator[Signal]:
    """Yield the fields beside the list, around it, and in objects such as `meta`. The nearest come first."""
    list_name = list_path[-1] if list_path else ""

    def shared_length(path: Path) -> int:
        parents = path[:-1]
        if list_path is None:
            return len(parents)
        return max(length for length in range(len(parents) + 1) if parents[:length] == list_path[:length])

    for path in sorted(filter(None, fields), key=lambda path: (-shared_length(path), len(path))):
        value = fields[path]
        if not all(map(is_paging_container, path[shared_length(path) : -1])):
            continue
        if isinstance(value, list):
            for link in value if terms_of(path[-1]) == ("url",) else ():
                if _is_next_link(link):
                    yield Signal("next", "next", link.get("href") or link.get("url"), path)
            continue
        # `next.href` and `total.value` are named by their objects.
        names = [path[-1], *([" ".join(path[-2:])] if len(path) > 1 and path[-2] != list_name else [])]
        if signal := next(filter(None, (_signal(name, value, list_name, path) for name in names)), None):
            yield signal


def _is_next_link(link: Any) -> bool:
    return isinstance(link, dict) and "next" in (link.get("rel"), link.get("relation"))


def _header_signals(headers: Mapping[str, str]) -> Iterator[Signal]:
    for name, value in headers.items():
        if name == "link":
            if link := _NEXT_LINK.search(value):
                yield Signal("next", name, link[1])
        elif name == "content-range":
            if not value.startswith("bytes") and (total := _RANGE_TOTAL.search(value)):
                yield Signal("total", name, int(total[1]))
        else:
            words, parsed = name.split("-"), {"true": True, "false": False}.get(value.lower(), value)
            endings = ("-".join(words[start:]) for start in range(len(words)))  # without a vendor's prefix
            if signal := next(filter(None, (_signal(ending, parsed, "", ()) for ending in endings)), None):
                yield signal._replace(name=name)


def _signal(name: str, value: Any, list_name: str, path: Path) -> Signal | None:
    """Return what the field tells, if its value is of the type that its name suggests."""
    kind = field_kind(name, list_name)
    if isinstance(value, bool) or (kind == "more" and value in ("Y", "N", 0, 1)):
        flags: dict[FieldKind | None, FieldKind] = {"more": "more", "next": "more", "earlier": "earlier"}
        is_last = terms_of(name) in (("last",), ("last", "page"))
        flag = "last" if is_last else flags.get(kind)
        return flag and Signal(flag, name, value not in (False, "N"), path)
    if kind in _COUNTS:
        count = as_count(value)
        return None if count is None else Signal(kind, name, count, path)
    if terms_of(name) == ("offset",) and (not isinstance(value, str) or as_count(value) is not None):
        return None  # where this page starts
    if kind in ("next", "cursor") and isinstance(value, str | int | None):
        return Signal(kind, name, None if value in ("0", -1) else value, path)
    return None
