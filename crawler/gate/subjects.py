"""Tells which kind of record a call is about, so that `POST /things` and `POST /things/filter` go together."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.gate.records import Json, Kind
from crawler.gate.triggers import has_marker
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call
from har_to_tools.words.fields import PAGING_WORDS
from har_to_tools.words.splitting import (
    is_plural,
    looks_like_identifier,
    singular,
    split_words,
    without_handler_suffix,
    wordset,
)
from har_to_tools.words.verbs import READ_VERBS, READ_VERBS_WITH_OBJECT, WRITE_VERBS

CREATE_VERBS = wordset("create add insert new register regist")
UPDATE_VERBS = wordset("update edit modify patch put set write")
SAVE_VERBS = wordset("save upsert")  # these do either
# Words that say what a call does, or how, and not to what.
_NOT_OF_THE_KIND = (CREATE_VERBS | UPDATE_VERBS | SAVE_VERBS | READ_VERBS | READ_VERBS_WITH_OBJECT) | wordset(
    "all one many by id pk name page detail info"
)
_POSITION_WORDS = wordset("offset skip start cursor after")
_MAX_KINDS = 500
_MAX_VALUES = 500  # of each kind
_MAX_VALUE_LENGTH = 120
_MAX_ARGUMENT_DEPTH = 4


class Subject(NamedTuple):
    """What a call is about."""

    kind: Kind
    verbs: frozenset[str]
    path_ids: tuple[str, ...]
    route: tuple[str, ...]  # the path, with an empty segment for each id
    is_collection: bool  # its name is a plural, with no verb such as that of `clearTasks`

    @property
    def key(self) -> str:
        """The id that ends the path, if one does."""
        return self.path_ids[-1] if self.route[-1:] == ("",) else ""


class Subjects:
    """Reads the subjects of calls. It learns from real records which words in a path are ids."""

    def __init__(self) -> None:
        self._values: dict[Kind, set[str]] = {}

    def note(self, kind: Kind, records: list[Json]) -> None:
        if kind in self._values or len(self._values) < _MAX_KINDS:
            known = self._values.setdefault(kind, set())
            for value in (value for record in records for value in record.values()):
                if isinstance(value, str) and len(value) < _MAX_VALUE_LENGTH and len(known) < _MAX_VALUES:
                    known.add(value)

    def of(self, request: Request, call: Call, handler: str) -> Subject:
        """The subject of one handler of a call. The handler is empty if the path names the call."""
        segments = request.segments[: len(request.segments) - call.path_names] if handler else request.segments
        sent = list(call.arguments.values()) if isinstance(call.arguments, dict) and request.method == "PUT" else []
        names: list[tuple[str, ...]] = [(request.origin,)]
        route, ids = [], []
        for segment in segments:
            words = split_words(without_handler_suffix(segment))
            is_known = segment in self._values.get(_kind_of(names), ()) or segment in sent
            if is_known or not words or has_marker(segment) or looks_like_identifier(segment):
                ids.append(segment)
                route.append("")
            else:
                names.append(words)
                route.append(segment)
        if handler:
            names.append(split_words(handler))
        verbs = _NOT_OF_THE_KIND.intersection(names[-1])
        is_collection = any(map(is_plural, names[-1][-1:])) and WRITE_VERBS.isdisjoint(names[-1])
        return Subject(_kind_of(names), verbs, tuple(ids), tuple(route), is_collection)


def _kind_of(names: list[tuple[str, ...]]) -> Kind:
    words = [word for name in names[:-1] for word in name]
    words += [word for word in names[-1] if word not in _NOT_OF_THE_KIND]
    return tuple(dict.fromkeys(map(singular, words)))


def asks_for(request: Request, call: Call, record: Json) -> bool:
    """Whether a list should have the record: it is the first page, and no plain filter rules the record out."""
    for name, value in (*request.query, *_scalars(call.arguments)):
        words, text = split_words(name), str(value).lower()
        if value is None or text in ("", "0"):
            continue
        if words[-1:] and (words[-1] in _POSITION_WORDS or words[-2:] == ("page", "token")):
            return False
        is_page_number = (
            "page" in words and words[-1] in ("page", "no", "num", "number", "index") and "per" not in words
        )
        is_filter = name not in PAGING_WORDS and type(record.get(name)) in (str, int, bool)
        if (is_page_number and text != "1") or (is_filter and str(record[name]).lower() != text):
            return False
    return True


def looks_up(call: Call, rows: list[Json]) -> bool:
    """Whether the call lists the ids of the rows that it got, so that it expects no others."""
    listed = {str(value) for name, value in _scalars(call.arguments) if not name}
    return bool(rows) and all("id" in row and str(row["id"]) in listed for row in rows)


def _scalars(value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The name and value of each scalar among the arguments, apart from the order. An item of a list has no name."""
    if isinstance(value, dict | list) and depth < _MAX_ARGUMENT_DEPTH:
        for name, child in value.items() if isinstance(value, dict) else (("", item) for item in value):
            if not isinstance(child, dict | list):
                yield name, child
            elif {"sort", "order"}.isdisjoint(split_words(name)):
                yield from _scalars(child, depth + 1)
