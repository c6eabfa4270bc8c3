"""Finding the records in responses, and the envelopes around them."""

from collections.abc import Iterable
from typing import NamedTuple

from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolve_reference
from har_to_tools.har.bodies import is_json
from har_to_tools.merge.kin.places import Place, Words
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words

_MAX_ENVELOPE_DEPTH = 2
_MAX_ENVELOPE_FIELDS = 8
_INDIRECT_KEYWORDS = frozenset(("$ref", "anyOf", "oneOf"))
_OWN_IDS = ("id", "uuid", "name", "key")  # an object with one of these is a record, and no envelope


class Types:
    """Looks through references and nullable unions."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions

    def plain(self, schema: Schema) -> Schema:
        if _INDIRECT_KEYWORDS.isdisjoint(schema):
            return schema
        schema = resolve_reference(schema, self.definitions)
        options = alternatives(schema)
        return resolve_reference(options[0], self.definitions) if len(options) == 1 else schema

    def fields(self, schema: Schema) -> dict[str, Schema]:
        fields: dict[str, Schema] = self.plain(schema).get("properties", {})
        return fields

    def type_of(self, schema: Schema) -> str | None:
        return main_type(self.plain(schema))

    def item(self, schema: Schema) -> Schema:
        """The plain schema of an array's items, or else of the value itself."""
        schema = self.plain(schema)
        return self.plain(schema.get("items", {})) if main_type(schema) == "array" else schema


class Reply(NamedTuple):
    """A successful JSON response, and where in it the record is."""

    place: Place
    media: str
    body: Schema
    keys: tuple[str, ...]  # of the envelope
    record: Schema  # of a list, its items


def find_reply(operation: Operation, place: Place, types: Types) -> Reply | None:
    """Return the operation's response, if it has the form that its role suggests."""
    for response in operation.responses:
        for media, body in response.content.items():
            if not (200 <= response.status < 300 and is_json(media)):
                continue
            keys: list[str] = []
            inner = body
            while len(keys) < _MAX_ENVELOPE_DEPTH and (key := _wrapped_key(inner, place, types)):
                keys.append(key)
                inner = types.fields(inner)[key]
            if types.type_of(inner) == ("array" if place.role == "list" else "object"):
                record = types.plain(inner).get("items", {}) if place.role == "list" else inner
                return Reply(place, media, body, tuple(keys), record)
    return None


def _wrapped_key(schema: Schema, place: Place, types: Types) -> str:
    """Return the key under which an envelope holds its records. Empty if the schema is no envelope."""
    fields = types.fields(schema)
    if len(fields) > _MAX_ENVELOPE_FIELDS:
        return ""
    wanted = ("array", "object") if place.role == "list" else ("object",)
    keys = []
    for key, field in fields.items():
        words = singular_words(key)
        if words and words[-1] in _OWN_IDS and words[:-1] in ((), place.kind):
            return ""
        if (is_envelope_name(key) or is_named_after(key, place)) and types.type_of(field) in wanted:
            keys.append(key)
    return keys[0] if len(keys) == 1 else ""


def is_named_after(key: str, place: Place) -> bool:
    return singular_words(key) in (place.kind, place.collection[-1])


class Records:
    """The responses that show the records of each collection."""

    def __init__(self, all_replies: Iterable[Reply | None], types: Types) -> None:
        self._types = types
        # A write may return a mere acknowledgement, so only reads show what a record is. A count is none.
        reads = (reply for reply in all_replies if reply and reply.place.role in ("list", "detail"))
        replies = [reply for reply in reads if any(map(is_id_name, types.fields(reply.record)))]
        self._by_collection: dict[tuple[Words, ...], dict[tuple[str, str], Reply]] = {}
        self._by_kind: dict[tuple[tuple[Words, ...], Words], dict[tuple[str, str], Reply]] = {}
        ambiguous = set()
        for reply in sorted(replies, key=lambda reply: -len(types.fields(reply.record))):
            place = reply.place
            self._by_collection.setdefault(place.collection, {}).setdefault((place.role, place.verb), reply)
            kind = place.root, place.kind
            same_kind = self._by_kind.setdefault(kind, {})
            same_kind.setdefault((place.role, place.verb), reply)
            fullest = next(iter(same_kind.values()))
            if is_envelope_name("_".join(place.kind)) or not self.is_part_of(reply.record, fullest.record):
                ambiguous.add(kind)
        for kind in ambiguous:
            del self._by_kind[kind]

    def replies(self, place: Place) -> list[Reply]:
        """The responses of the collection, or else of others with the same kind of record. The fullest comes first."""
        found = self._by_collection.get(place.collection) or self._by_kind.get((place.root, place.kind), {})
        return list(found.values())

    def record(self, place: Place) -> Schema:
        """The record as a read of a single one gives it, or else as a list does. Empty if it is unknown."""
        replies = self.replies(place)
        for reply in replies:
            if reply.place.role == "detail":
                return reply.record
        return replies[0].record if replies else {}

    def is_part_of(self, schema: Schema, record: Schema) -> bool:
        """Whether most of the object's fields are fields of the record."""
        names = self._types.fields(schema).keys()
        return 2 * len(names & self._types.fields(record).keys()) > len(names)
