"""Guessing the response of an operation that has none, from the records of its collection."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from har_to_tools.catalog.kin import as_guess
from har_to_tools.catalog.model import Operation, Response, Schema
from har_to_tools.merge.kin.places import Place
from har_to_tools.merge.kin.records import Records, Reply, Types, is_named_after
from har_to_tools.merge.matching import is_gone
from har_to_tools.words.splitting import pascal_case, plural

_Habit = tuple[str, ...] | None  # the keys of an envelope; None for a response without the record
_OWN_NAME = "{}"  # stands for a key that is named after the records


class ResponseGuesser:
    """Learns how the API's operations of each role answer, and assumes the same of the others."""

    def __init__(
        self,
        operations: Sequence[Operation],
        places: Sequence[Place],
        replies: Sequence[Reply | None],
        records: Records,
        types: Types,
    ) -> None:
        self._types = types
        self._records = records
        self._with_create = {place.collection for place in places if place.role == "create"}
        self._habits: defaultdict[tuple[str, str, str], Counter[_Habit]] = defaultdict(Counter)
        self._examples: dict[tuple[tuple[str, str, str], _Habit], Reply] = {}
        if all(map(_has_response, operations)):
            return
        for operation, place, reply in zip(operations, places, replies, strict=True):
            record = records.record(place)
            if not record or not any(200 <= response.status < 300 for response in operation.responses):
                continue
            habit = None
            if reply and (place.role == "list" or self._records.is_part_of(reply.record, record)):
                habit = tuple(_OWN_NAME if is_named_after(key, place) else key for key in reply.keys)
                self._examples.setdefault((_group(place), habit), reply)
            self._habits[_group(place)][habit] += 1

    def add_response(self, operation: Operation, place: Place) -> Operation:
        """Return the operation with a guessed response, if it has no successful one and its kin suggest one."""
        replies = [] if _has_response(operation) else self._records.replies(place)
        if not replies or is_gone(operation) or place.role == "other":
            return operation
        # A PUT that also creates its record is that of a store, which mostly answers with a status alone.
        is_store = operation.method == "PUT" and place.collection not in self._with_create
        body = None if is_store and _group(place) not in self._habits else self._guess(place, replies)
        if not body:
            return operation
        guess = Response(200, 0, {replies[0].media: as_guess(body)})
        return replace(operation, responses=[guess, *operation.responses])

    def _guess(self, place: Place, replies: list[Reply]) -> Schema | None:
        # Until a write of the same role has been seen to answer, it is taken to answer as a read of its record does.
        like_read = place._replace(role="list" if place.role == "list" else "detail", verb="")
        group = _group(place) if _group(place) in self._habits else _group(like_read)
        for reply in replies:
            if _group(reply.place) == group:
                return reply.body
        if group not in self._habits:
            return self._guess_without_habit(place, replies[0])
        habit, count = self._habits[group].most_common(1)[0]
        if habit is None or 2 * count <= self._habits[group].total():
            return None
        record = self._records.record(place)
        content = {"type": "array", "items": record} if place.role == "list" else record
        *words, noun = place.collection[-1] or ("",)
        name = "_".join((*words, plural(noun) if place.role == "list" else noun))
        if not any("_" in field.strip("_") for field in self._types.fields(record)):
            name = name[:1] + pascal_case(name)[1:]
        example = self._examples[group, habit]
        keys = [(old, name if new == _OWN_NAME else new) for old, new in zip(example.keys, habit, strict=True)]
        return self._wrap(content, example.body, keys)

    def _guess_without_habit(self, place: Place, reply: Reply) -> Schema | None:
        if reply.place.role == "detail":
            return None if place.role == "list" else reply.body
        # A list's `data` may wrap single records too, or only pages.
        return reply.record if place.role != "list" and not reply.keys else None

    def _wrap(self, content: Schema, example: Schema, keys: list[tuple[str, str]]) -> Schema:
        """Put the content into the envelope of another response. `keys` has each level's key there and here."""
        if not keys:
            return content
        fields, (old, new) = dict(self._types.fields(example)), keys[0]
        inner = self._wrap(content, fields.pop(old), keys[1:])
        return {"type": "object", "properties": {new: inner} | fields}


def _group(place: Place) -> tuple[str, str, str]:
    """The operations that answer alike. `/filter` may give an array, and `/paginate` a page."""
    return place.collection[0][0], place.role, place.verb if place.role == "list" else ""


def _has_response(operation: Operation) -> bool:
    return any(response.status < 400 for response in operation.responses)
