"""Guessing the fields of a request's body from the other operations on its collection."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.kin import as_guess, with_guessed_requirement
from har_to_tools.catalog.model import PATH_PARAMETER, Operation, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import body_media
from har_to_tools.har.bodies import is_json
from har_to_tools.merge.kin.batches import batch_step, shared_options, with_options
from har_to_tools.merge.kin.fields import copy_shape, is_blank
from har_to_tools.merge.kin.places import Place, Words
from har_to_tools.merge.kin.records import Records, Types
from har_to_tools.merge.kin.requirements import needed_fields
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words
from har_to_tools.words.splitting import split_words, wordset

_GENERATED_IDS = wordset("id uuid guid pk")
_AUDIT_WORDS = wordset("created updated modified deleted inserted")
_MIN_SHARED_FIELDS = 2
_SAME_FORM_SHARE = 0.8
_MIN_ALIKE_BODIES = 3
_MAX_SHARED_DEPTH = 4
_MAX_FIELDS = 40  # an object with this many gains no more

_Fields = dict[str, Schema]


class BodyGuesser:
    """Learns what the API's writes and searches take."""

    def __init__(
        self, operations: Sequence[Operation], places: Sequence[Place], records: Records, types: Types
    ) -> None:
        self._types = types
        self._records = records
        self._writes: dict[tuple[tuple[Words, ...], str], Schema] = {}  # the fullest body, by collection and role
        self._alike: dict[tuple[object, ...], dict[tuple[Words, ...], Schema]] = {}  # by manner, then collection
        self._searches: dict[tuple[Words, ...], Schema] = {}  # all the arguments of a collection's reads
        self._keys: dict[tuple[Words, ...], set[Words]] = {}  # what the paths call the id of a collection's records
        self._kinds = {kind for place in places if place.role == "list" for kind in (place.kind, place.collection[-1])}
        self._steps: dict[tuple[object, ...], dict[tuple[Words, ...], Schema]] = {}  # of batches, as in `_alike`
        self._writability: Counter[str] = Counter()  # by name: how often a record's field is sent, less how often not
        for operation, place in zip(operations, places, strict=True):
            self._learn(operation, place)
        for operation, place in zip(operations, places, strict=True):
            sent = self._types.fields(_json_body(operation) or {})
            if place.role == "create" and sent:
                self._writability.update(sent.keys())
                self._writability.subtract(types.fields(self._records.record(place)).keys() - sent.keys())
            elif place.role == "update" and not _echoes_record(sent):
                self._writability.update(sent.keys())
        self._usual = {manner: _common_part(list(bodies.values())) for manner, bodies in self._alike.items()}
        self._options = {manner: shared_options(list(steps.values())) for manner, steps in self._steps.items()}
        self._sent_envelopes = set(filter(is_envelope_name, +self._writability))

    def _learn(self, operation: Operation, place: Place) -> None:
        if not place.verb and operation.path.rstrip("/").endswith("}"):
            self._keys.setdefault(place.collection, set()).add(split_words(PATH_PARAMETER.findall(operation.path)[-1]))
        body = self._types.plain(_json_body(operation) or {})
        if not body.get("properties"):
            return
        name, step = batch_step(body)
        if step:
            self._steps.setdefault((*_manner(operation, place), name), {}).setdefault(place.collection, step)
        body = self._require_essentials(body, operation, place)
        self._alike.setdefault(_manner(operation, place), {}).setdefault(place.collection, body)
        if operation.effect == "read":
            known = self._searches.get(place.collection, {"type": "object"})
            self._searches[place.collection] = self._unite(known, body, 0, marks=False)
        elif len(body["properties"]) > len(self._types.fields(self._writes.get((place.collection, place.role), {}))):
            self._writes[place.collection, place.role] = body

    def add_fields(self, operation: Operation, place: Place) -> Operation:
        """Return the operation with the fields of its body that its kin suggest."""
        original = _json_body(operation)
        if original is None or operation.destructive or (operation.binding.call and place.role == "other"):
            return operation
        body = self._types.plain(original)
        if not (is_blank(body) or main_type(body) == "object") or body.get("additionalProperties"):
            return operation
        manner = _manner(operation, place)
        changed = self._adopt(body, self._alike.get(manner, {}).get(place.collection, {}))  # its id has other parts
        if operation.effect == "read":
            changed = self._share_search(changed, place)
        elif place.role in ("create", "update"):
            changed = self._complete_write(changed, operation, place)
        elif operation.method == "POST":
            changed = self._share_requirements(changed, place)
        if place.verb or (place.role == "other" and operation.method != "POST"):  # a search, or a write in bulk
            changed = self._adopt(changed, self._usual.get(manner, {}))
        if (options := self._options.get((*manner, batch_step(changed)[0]))) is not None:
            changed = with_options(changed, options)
        changed = self._require_essentials(changed, operation, place)
        if changed == body or not _keeps_aliases(body, changed, operation):
            return operation
        if body is not original or "properties" not in body:
            changed = as_guess(changed | {"type": body.get("type", "object")}, original, has_new_type=is_blank(body))
        return replace(operation, body=operation.body | {body_media(operation): changed})

    def _require_essentials(self, body: Schema, operation: Operation, place: Place) -> Schema:
        record = self._types.plain(self._records.record(place))
        return _require(body, needed_fields(body.get("properties", {}), operation, place, record, self._kinds))

    def _adopt(self, body: Schema, other: Schema) -> Schema:
        """Give a body of which nothing is known the fields of another."""
        if body.get("properties") or not other.get("properties"):
            return body
        fields = {name: as_guess(copy_shape(field, self._types)) for name, field in other["properties"].items()}
        return _require(body | {"properties": fields}, other.get("required", ()))

    def _share_requirements(self, body: Schema, place: Place) -> Schema:
        """A call beside the create that takes nearly the same fields, such as a test or a preview, needs the same."""
        create = self._writes.get((place.collection[:-1], "create"), {})
        own, offered = body.get("properties", {}).keys(), create.get("properties", {}).keys()
        is_same_form = len(own & offered) >= max(_MIN_SHARED_FIELDS, _SAME_FORM_SHARE * len(own | offered))
        return _require(body, create.get("required", ())) if is_same_form else body

    def _share_search(self, body: Schema, place: Place) -> Schema:
        """Give a search the filters of its siblings. Plain values, such as `page` and `offset`, differ among them."""
        own = body.get("properties", {})
        shared = {
            name: field
            for name, field in self._types.fields(self._searches.get(place.collection, {})).items()
            if name in own or (place.verb and self._types.fields(field))
        }
        return self._unite(body, {"properties": shared}, 0, marks=True)

    def _unite(self, own: Schema, other: Schema, depth: int, *, marks: bool) -> Schema:
        """Add the fields of another object, at each level."""
        other_fields = self._types.fields(other)
        is_open = (main_type(own) == "object" or not depth) and not own.get("additionalProperties")
        if not other_fields or not is_open or depth > _MAX_SHARED_DEPTH:
            return own
        fields = dict(own.get("properties", {}))
        for name, field in other_fields.items():
            if name in fields and not is_blank(fields[name]):
                fields[name] = self._unite(fields[name], field, depth + 1, marks=marks)
            elif (name in fields and not is_blank(field)) or (name not in fields and len(fields) < _MAX_FIELDS):
                shape = copy_shape(field, self._types)
                fields[name] = as_guess(shape, fields.get(name)) if marks else shape
        if marks and depth and "properties" not in own:
            return as_guess(own | {"properties": fields}, own)
        return own | {"properties": fields}

    def _complete_write(self, body: Schema, operation: Operation, place: Place) -> Schema:
        own: _Fields = body.get("properties", {})
        sibling = self._writes.get((place.collection, "update" if place.role == "create" else "create"), {})
        offered: _Fields = sibling.get("properties", {})
        record = self._types.fields(self._records.record(place))
        # They are two forms for one record only if one has all the fields of the other.
        is_same_form = own.keys() <= offered.keys() and (not own or len(own) >= _MIN_SHARED_FIELDS)
        if not offered and not own:
            # A list of records does not show that a write takes one without an envelope.
            is_bare = self._sent_envelopes <= record.keys()
            added = self._writable(record) if is_bare else {}
        elif not is_same_form:
            added = {}
        elif _echoes_record(offered):
            added = self._writable(offered)
        elif place.role == "create" and not own:  # an update may send only what changed
            added = self._writable(record) | offered
        else:
            added = offered
        is_whole = place.role == "create" or operation.method == "PUT"
        added = {
            name: as_guess(copy_shape(field, self._types))
            for name, field in added.items()
            if name not in own and (is_whole or not is_id_name(name))  # a record's name and parent are often fixed
        }
        if added:
            body = body | {"properties": own | added}

        needed = sibling.get("required", ()) if is_same_form and not _echoes_record(offered) else ()
        keys = [name for name in body.get("properties", ()) if place.role == "create" and self._is_key(name, place)]
        return _require(body, [*needed, *keys]) if is_whole else body

    def _writable(self, fields: _Fields) -> _Fields:
        """The fields that the API's other writes show to be set by the caller."""
        return {
            name: field
            for name, field in fields.items()
            if self._writability[name] > 0
            and not _is_set_by_server(name)
            and not any(map(_is_set_by_server, self._types.item(field).get("properties", ())))  # a related record
        }

    def _is_key(self, name: str, place: Place) -> bool:
        """Whether the caller chooses the name by which paths refer to the record."""
        words, keys = split_words(name), self._keys.get(place.collection, ())
        # A server can make up an id that it is not given, but not a name.
        return _GENERATED_IDS.isdisjoint(words) and any(words in (key, key[-1:]) for key in keys)


def _manner(operation: Operation, place: Place) -> tuple[object, ...]:
    """What operations on different collections have in common if they do the same."""
    return place.root, operation.method, place.verb, operation.path.rstrip("/").endswith("}")


def _common_part(bodies: list[Schema]) -> Schema:
    """The fields that all of several bodies have, and which of them all require."""
    if len(bodies) < _MIN_ALIKE_BODIES:
        return {}
    first = bodies[0]["properties"]
    fields = {name: field for name, field in first.items() if all(name in body["properties"] for body in bodies)}
    required = [name for name in fields if all(name in body.get("required", ()) for body in bodies)]
    return {"properties": fields, "required": required}


def _require(body: Schema, names: Sequence[str]) -> Schema:
    for name in names:
        if name in body.get("properties", ()) and name not in body.get("required", ()):
            body = with_guessed_requirement(body, name)
    return body


def _json_body(operation: Operation) -> Schema | None:
    return operation.body[media] if operation.body and is_json(media := body_media(operation)) else None


def _is_set_by_server(name: str) -> bool:
    words = singular_words(name)
    return _GENERATED_IDS.issuperset(words) or not _AUDIT_WORDS.isdisjoint(words)


def _echoes_record(fields: _Fields) -> bool:
    """Whether the app sends back the whole record that it read, and so also the fields that the server ignores."""
    return any(not _AUDIT_WORDS.isdisjoint(split_words(name)) for name in fields)


def _keeps_aliases(body: Schema, changed: Schema, operation: Operation) -> bool:
    """Whether each argument keeps its key. A new field `a_b` would take that of `a.b`."""
    parameters = [parameter.name for parameter in operation.parameters]
    before = make_aliases([*parameters, *body.get("properties", ())])
    return before.items() <= make_aliases([*parameters, *changed.get("properties", ())]).items()
