"""Records in JSON: finding them in a request or a response, and giving a made-up one the shape of a real one."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawler.gate.triggers import Trigger, has_marker
from har_to_tools.har.made_up import MADE_UP_ID, made_up_id
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, singular_words
from har_to_tools.words.splitting import looks_like_identifier, split_words

Json = dict[str, Any]
Kind = tuple[str, ...]  # the words that name a kind of record, in the singular: api, work, pool
_MAX_DEPTH = 5
_COUNT_WORDS = frozenset(("total", "count"))


def is_own_id(name: str, kind: Kind) -> bool:
    """Whether a field identifies a record of this kind: `id`, `name` or `run_id` for a run, but not `job_id`."""
    words = singular_words(name)
    return bool(words) and words[-1] in GENERIC_IDS and (len(words) == 1 or words[-2:-1] == kind[-1:])


def own_ids(record: Json, kind: Kind) -> dict[str, str]:
    """The fields that identify the record, with their values as text."""
    return {name: str(value) for name, value in record.items() if type(value) in (str, int) and is_own_id(name, kind)}


class Place(NamedTuple):
    """Where a body has its list of records or its single record."""

    content: list[Json] | Json
    envelopes: tuple[Json, ...] = ()  # the objects around it

    @property
    def records(self) -> list[Json]:
        return self.content if isinstance(self.content, list) else [self.content]


def find_place(value: Any, kind: Kind, envelopes: tuple[Json, ...] = ()) -> Place | None:
    """Go down through envelopes to a list of records or a single record. None if the value has neither."""
    if isinstance(value, list):
        return Place(value, envelopes) if all(isinstance(row, dict) for row in value) else None
    if not isinstance(value, dict) or len(envelopes) > _MAX_DEPTH:
        return None
    if own_ids(value, kind).keys() - {"code"}:  # in an envelope, that is the status
        return Place(value, envelopes)
    children = {name: child for name, child in value.items() if isinstance(child, dict | list)}
    named = [child for name, child in children.items() if _may_hold_records(name, kind)]
    for child in named or (children.values() if len(children) == 1 else ()):
        if place := find_place(child, kind, (*envelopes, value)):
            return place
    return None if named else Place(value, envelopes)


def _may_hold_records(name: str, kind: Kind) -> bool:
    return is_envelope_name(name) or singular_words(name)[-1:] == kind[-1:]


def sent_fields(arguments: Any, kind: Kind) -> Json:
    """The fields that a write sends, without wrappers such as `input`. Of several records, the first is taken."""
    fields: Json = {}
    for _ in range(_MAX_DEPTH):
        if isinstance(arguments, list):
            arguments = next((item for item in arguments if isinstance(item, dict | list)), None)
        elif isinstance(arguments, dict):
            objects = [name for name, child in arguments.items() if isinstance(child, dict)]
            # Beside a wrapper there is at most an id. A record's own `data` has its name beside it.
            others = {name: value for name, value in arguments.items() if name not in objects}
            is_wrapper = len(objects) == 1 and all(singular_words(name)[-1:] == ("id",) for name in others)
            if not (is_wrapper and (objects[0] == "input" or _may_hold_records(objects[0], kind))):
                return fields | arguments
            fields, arguments = fields | others, arguments[objects[0]]
    return fields


def merged(real: Any, sent: Any, depth: int = 0) -> Any:
    """The real value with the sent one laid over it, wherever that leaves its shape as it is."""
    if real in (None, {}, []) and (real is None or type(real) is type(sent)):
        return sent
    if depth > _MAX_DEPTH:
        return real
    if isinstance(real, dict) and isinstance(sent, dict):
        return {name: merged(value, sent[name], depth + 1) if name in sent else value for name, value in real.items()}
    if isinstance(real, list) and isinstance(sent, list):
        return [merged(real[0], item, depth + 1) for item in sent]
    return sent if type(real) is type(sent) or {type(real), type(sent)} == {int, float} else real


def is_count_name(name: str) -> bool:
    """Whether a field or a header beside a list says how many records there are."""
    words = split_words(name)
    return not _COUNT_WORDS.isdisjoint(words) and not any(word.startswith("page") for word in words)


def change_counts(place: Place, change: int) -> None:
    """Add to the counts in the envelopes of a list, and in objects such as `meta` beside it."""
    beside = (child for envelope in place.envelopes for child in envelope.values() if isinstance(child, dict))
    for holder in {id(holder): holder for holder in (*place.envelopes, *beside)}.values():
        for name, value in holder.items():
            if type(value) is int and is_count_name(name):
                holder[name] = max(value + change, 0)
            elif type(value) is int and change > 0 and "pages" in split_words(name):
                holder[name] = max(value, 1)


@dataclass
class MadeUpRecord:
    """A record that a held write would have created."""

    number: int
    kind: Kind
    path_ids: tuple[str, ...]  # those of its parents, and its name if the path gave it
    fields: Json  # as they were sent
    trigger: Trigger  # of the write
    markers: set[str]  # of its typed values
    guessed: Json  # what most of the app's records have, in case its kind has none

    def like(self, real: Json | None) -> Json:
        """The record in the shape of a real one of its kind, which also gives the values that were not sent."""
        if not real:
            real = self.guessed | self.fields
            return real | {name: self._id(name, real[name]) for name in own_ids(real, self.kind)}
        if isinstance(real.get("node"), dict):  # an edge of a GraphQL connection
            return real | {"node": self.like(real["node"])}
        ids = own_ids(real, self.kind)
        new_ids = {name: self._id(name, real[name]) for name in ids}
        links = {old: str(new_ids[name]) for name, old in ids.items() if old}
        shown: Json = merged(_relinked(real, links), self.fields)
        return shown | new_ids

    def _id(self, name: str, like: Any) -> Any:
        """A value for an identifying field that no real record has: a typed one with a marker, or else a new one."""
        candidates = [self.fields.get(name)]
        if isinstance(like, str) and not looks_like_identifier(like):
            candidates += self.path_ids[-1:] if self.path_ids[-1:] == (self.fields.get("name"),) else ()
        typed = (text for text in candidates if isinstance(text, str) and (has_marker(text) or MADE_UP_ID.search(text)))
        return next(typed, made_up_id(self.number, like))


def _relinked(value: Any, ids: dict[str, str], depth: int = 0) -> Any:
    """A copy in which the record's links to itself have the new ids."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {name: _relinked(child, ids, depth + 1) for name, child in value.items()}
    if isinstance(value, str) and value.startswith(("/", "http")):
        return re.sub(r"(?<=/)[^/?#]+", lambda segment: ids.get(segment[0], segment[0]), value)
    return value
