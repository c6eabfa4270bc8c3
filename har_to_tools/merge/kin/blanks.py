"""Giving a type to each field and argument that has none: it was always null or empty, or only a script names it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from har_to_tools.catalog.kin import as_guess
from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import NULL, has_children, main_type, map_children, with_guessed_items
from har_to_tools.merge.kin.fields import DETAILS, SCALARS, TYPE_KEYWORDS, FieldIndex, Side, copy_shape, is_blank
from har_to_tools.merge.kin.places import ROLES_OF_VERBS, Place, Words
from har_to_tools.merge.kin.records import Records, Reply, Types
from har_to_tools.safety.arguments import role_of
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import is_envelope_name, singular_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, singular, split_words, wordset

# The words around a field's name in the name of a filter, by the type of value that they take.
_FILTER_WRAPPERS = wordset("filter filters where q")
_COMPARISONS = wordset("eq ne neq not exact gt gte ge gteq lt lte le lteq min max from to before after since until")
_SET_TESTS = wordset("in nin any all")
_TEXT_TESTS = wordset("like ilike contains icontains startswith endswith prefix pattern regex")
_NULL_TESTS = wordset("null isnull nnull exists empty")
_OPERATORS = _FILTER_WRAPPERS | _COMPARISONS | _SET_TESTS | _TEXT_TESTS | _NULL_TESTS
_SOURCES: dict[Side, tuple[Side, ...]] = {
    "reply": ("reply", "body"),
    "body": ("body", "reply", "query"),
    "query": ("query", "search", "body", "reply"),
    "search": ("search", "query", "body", "reply"),
}

# Takes the side, the kind of record that has the field, and the field's name and schema.
# Returns the field's new schema, or None to keep it.
_Visitor = Callable[[Side, Words, str, Schema], Schema | None]
_Item = TypeVar("_Item")


class BlankFiller:
    """Indexes the fields of a catalog, and fills in one from another."""

    def __init__(
        self, operations: Sequence[Operation], places: Sequence[Place], replies: Sequence[Reply | None], types: Types
    ) -> None:
        self._types = types
        self._index = FieldIndex(types)
        self._records = Records(replies, types)
        self._created: dict[tuple[Words, ...], Schema] = {}  # by collection, the fields that a create sets
        self._forms: dict[tuple[Words, str], Schema] = {}  # by kind and name, the objects that creates and updates take
        for operation, place, reply in zip(operations, places, replies, strict=True):
            for name, field in self._call_arguments(operation).items() if _saves_record(place) else ():
                if not self._is_plain_value(field):
                    self._forms.setdefault((place.kind, name), types.item(field))
            if place.role == "create":
                sent = {name: field for body in operation.body.values() for name, field in types.fields(body).items()}
                shown = {name: field for name, field in sent.items() if not is_secret_name(name)}
                if len(shown) > 1:  # a single field may be an envelope
                    self._created[place.collection] = {"type": "object", "properties": shown}
            _visit_operation(operation, place, self._index.add)
            if reply and place.role != "other" and "$ref" in reply.record:  # a type may have another name than its kind
                for name, field in types.fields(reply.record).items():
                    self._index.add("reply", place.kind, name, field)
        for name, schema in types.definitions.items():
            _visit_fields(schema, "reply", singular_words(name), "", self._index.add)

    def fill_type(self, name: str, schema: Schema) -> Schema:
        return _visit_fields(schema, "reply", singular_words(name), "", self._fill_field)

    def fill_operation(self, operation: Operation, place: Place, reply: Reply | None) -> Operation:
        def fill(side: Side, kind: Words, name: str, schema: Schema) -> Schema:
            if side == "reply":
                return self._fill_field(side, kind, name, schema)
            return self._fill_argument(side, kind, name, schema, operation, place)

        if reply and place.role == "list" and is_blank(reply.record):
            operation = self._fill_empty_list(operation, place, reply)
        return _visit_operation(operation, place, fill)

    def _fill_empty_list(self, operation: Operation, place: Place, reply: Reply) -> Operation:
        created = self._created.get(place.collection, {})
        record = self._records.record(place) or copy_shape(created, self._types, TYPE_KEYWORDS)
        if not record:
            return operation

        def fill(schema: Schema, keys: tuple[str, ...]) -> Schema:
            plain = self._types.plain(schema)
            if keys:
                fields = plain["properties"]
                filled = plain | {"properties": fields | {keys[0]: fill(fields[keys[0]], keys[1:])}}
                # The same empty page may serve several collections, so a named one is copied.
                return filled if plain is schema else as_guess(filled, schema, has_new_type=False)
            return as_guess(with_guessed_items(plain, record), schema)

        return operation.with_schemas(lambda schema: fill(schema, reply.keys) if schema is reply.body else schema)

    def _fill_field(self, side: Side, kind: Words, name: str, schema: Schema) -> Schema:
        """Fill in a field of a response."""
        if not _lacks_type(schema):
            return schema
        words = split_words(name)
        if same := self._index.of_kind(_SOURCES[side], kind, words):
            return self._retype(schema, copy_shape(same, self._types, (*TYPE_KEYWORDS, "enum")), is_nullable=True)
        found = self._index.named(_SOURCES[side], words) or self._index.named_alike(words)
        return self._retype(schema, copy_shape(found or {}, self._types, TYPE_KEYWORDS), is_nullable=True)

    def _fill_argument(
        self, side: Side, kind: Words, name: str, schema: Schema, operation: Operation, place: Place
    ) -> Schema:
        words, is_filter = split_words(name), side != "body"
        same = self._index.of_kind((side,), kind, words)
        field = self._filter_type(kind, words) if is_filter else self._stored_type(kind, words)
        if field and is_envelope_name(name) and self._types.type_of(field) not in SCALARS:
            field = None  # the `data` of a response is not that of a request
        if _lacks_type(schema):
            is_one_value = side == "query" and operation.effect != "read"  # where a list's filter may take several
            found = (
                (field if is_one_value else None)
                or same
                or field
                or self._index.named(_SOURCES[side], words)
                or self._index.named_alike(words)
            )
            shape = copy_shape(found or {}, self._types, TYPE_KEYWORDS)
            if not found and side == "query" and not _may_be_structured(name):
                shape = {"type": "string"}  # whatever it means, it is sent as text
            # The name of a call's only argument, such as `input`, says nothing about its fields.
            if not is_filter and not self._is_plain_value(shape) and list(self._call_arguments(operation)) == [name]:
                form = self._form(place, name)
                shape = {"type": "array", "items": form} if "items" in schema else form
            if found is same or self._is_plain_value(shape):
                schema = self._retype(schema, shape, is_nullable=side != "query" and operation.samples > 0)
        if not self._is_plain_value(schema) or "$ref" in schema or "anyOf" in schema:
            return schema
        # Two writes of one record have the same form field. Two reads may give one name different meanings.
        details = {key: same[key] for key in DETAILS if key in same} if same and not is_filter else {}
        return self._add_details(schema, details, self._types.item(field or self._with_choices(schema, (), words)))

    def _call_arguments(self, operation: Operation) -> dict[str, Schema]:
        """The arguments of a GraphQL or RPC call. Empty for any other operation."""
        bodies = operation.body.values() if operation.binding.call else ()
        return {name: field for body in bodies for name, field in self._types.fields(body).items()}

    def _form(self, place: Place, name: str) -> Schema:
        """The input of a create or an update, from the other of the two. Only an update says which record it means."""
        if not _saves_record(place) or (place.kind, name) not in self._forms:
            return {}
        fields = {key: field for key, field in self._forms[place.kind, name]["properties"].items() if key != "id"}
        own_id = self._index.of_kind(("reply",), place.kind, ("id",)) or self._index.named(("reply",), ("id",))
        if own_id and ROLES_OF_VERBS[place.verb] == "update":
            fields = {"id": own_id} | fields
        return copy_shape({"type": "object", "properties": fields}, self._types, TYPE_KEYWORDS)

    def _stored_type(self, kind: Words, words: Words) -> Schema | None:
        """The type of the record's field that an argument sets."""
        found = self._index.of_kind(("body", "reply"), kind, words)
        return found and self._with_choices(found, kind, words)

    def _filter_type(self, kind: Words, words: Words) -> Schema | None:
        """The type of an argument that filters the records by a field: `start_date_gte`, `ids`, `filter[state][in]`."""
        if len(words) == 1 and role_of(words[0]) in ("position", "size", "sort"):
            return None
        for as_written, operators in _split_off_operators(words):
            for name in (as_written, (*as_written[:-1], singular(as_written[-1]))):
                field = self._index.of_kind(("reply", "query"), kind, name)
                if operators and not field:
                    field = self._index.named(("reply", "query"), name)
                item = self._types.item(field or {})
                if not field or main_type(item) not in SCALARS:
                    continue
                if operators & _NULL_TESTS:
                    return {"type": "boolean"}
                if operators & _TEXT_TESTS:
                    return {"type": "string"}
                value = self._with_choices({key: item[key] for key in ("type", "format") if key in item}, kind, name)
                value["type"] = main_type(item)
                is_list = name != as_written or (self._types.type_of(field) == "array" and is_plural(name[-1]))
                return {"type": "array", "items": value} if is_list or operators & _SET_TESTS else value
        return None

    def _with_choices(self, schema: Schema, kind: Words, words: Words) -> Schema:
        choices = self._index.choices(kind, words)
        return schema | {"enum": choices} if choices and main_type(schema) == "string" else schema

    def _is_plain_value(self, schema: Schema) -> bool:
        """Whether it has no fields. A response may hold a related record where a request takes its id."""
        return "properties" not in self._types.item(schema)

    def _retype(self, schema: Schema, shape: Schema, *, is_nullable: bool) -> Schema:
        if main_type(schema) == "array":
            items = shape.get("items", {})
            return schema if is_blank(items) else as_guess(with_guessed_items(schema, items), schema)
        if is_blank(shape):
            return schema
        if "anyOf" in shape:
            shape["anyOf"] += [NULL] * is_nullable
        elif kind := main_type(shape):
            shape["type"] = [kind, "null"] if is_nullable else kind
        if "enum" in shape:
            shape["enum"] = _as_enum(shape["enum"], shape)
        return as_guess(shape | schema, schema)

    def _add_details(self, schema: Schema, details: Schema, field: Schema) -> Schema:
        """Add what the schema lacks of a form's details, and of the format and choices of the record's field."""
        is_array = main_type(schema) == "array"
        value = schema.get("items", {}) if is_array else schema
        added = {}
        if main_type(value) == main_type(field) == "string" and value.keys().isdisjoint(("format", "enum")):
            added = {key: field[key] for key in ("format", "enum") if key in field}
        if "enum" in added:
            added["enum"] = _as_enum(list(dict.fromkeys([*added["enum"], *value.get("examples", ())])), value)
        details = {key: detail for key, detail in details.items() if key not in schema and key != "enum"}
        if not added and not details:
            return schema
        changed = schema | details | ({"items": value | added} if is_array else added)
        return as_guess(changed, schema, has_new_type=bool(added))


@name_cache
def _split_off_operators(words: Words) -> list[tuple[Words, set[str]]]:
    """Each way to read the words as the name of a field with operators around it."""
    spans = ((start, end) for start in range(min(len(words), 3)) for end in range(len(words), start, -1))
    readings = ((words[start:end], {*words[:start], *words[end:]}) for start, end in spans)
    return [(name, operators) for name, operators in readings if operators <= _OPERATORS]


def _saves_record(place: Place) -> bool:
    return ROLES_OF_VERBS.get(place.verb) in ("create", "update")


def _may_be_structured(name: str) -> bool:
    """Whether a query parameter may be a list or an object, as `ids` and `filter` often are."""
    words = split_words(name)
    return not words or is_plural(words[-1]) or words[-1] in _FILTER_WRAPPERS


def _lacks_type(schema: Schema) -> bool:
    return is_blank(schema.get("items", {}) if main_type(schema) == "array" else schema)


def _as_enum(values: list[object], schema: Schema) -> list[object]:
    """A nullable schema must list null among its values."""
    return [value for value in values if value is not None] + [None] * isinstance(schema.get("type"), list)


def _visit_operation(operation: Operation, place: Place, visit: _Visitor) -> Operation:
    """Visit the arguments and the fields of successful responses. Only the parts that change are copied."""
    kind = place.kind
    for index, parameter in enumerate(operation.parameters):
        if parameter.location == "query":
            schema = _visit_field(parameter.schema, "query", kind, parameter.name, visit)
            if schema is not parameter.schema:
                parameters = _with_item(operation.parameters, index, replace(parameter, schema=schema))
                operation = replace(operation, parameters=parameters)
    for index, response in enumerate(operation.responses):
        if response.status < 300 and (content := _visit_content(response.content, "reply", kind, visit)):
            responses = _with_item(operation.responses, index, replace(response, content=content))
            operation = replace(operation, responses=responses)
    sets_fields = operation.effect == "write" or place.role in ("create", "update")
    body = _visit_content(operation.body, "body" if sets_fields else "search", kind, visit)
    return replace(operation, body=body) if body else operation


def _with_item(items: list[_Item], index: int, item: _Item) -> list[_Item]:
    return [*items[:index], item, *items[index + 1 :]]


def _visit_content(content: dict[str, Schema], side: Side, kind: Words, visit: _Visitor) -> dict[str, Schema] | None:
    """Return the new schema for each media type, or None if they all stay."""
    changed = None
    for media, schema in content.items():
        if (visited := _visit_fields(schema, side, kind, "", visit)) is not schema:
            changed = (changed or content) | {media: visited}
    return changed


def _visit_field(schema: Schema, side: Side, kind: Words, name: str, visit: _Visitor) -> Schema:
    if has_children(schema):
        schema = _visit_fields(schema, side, kind, name, visit)
    return visit(side, kind, name, schema) or schema


def _visit_fields(schema: Schema, side: Side, kind: Words, name: str, visit: _Visitor) -> Schema:
    """Visit the fields within the field `name` of a record of this kind. Named types are not entered."""
    if "properties" not in schema:
        if not has_children(schema):
            return schema
        visited = map_children(schema, lambda child: _visit_fields(child, side, kind, name, visit))
        return schema if visited == schema else visited
    is_wrapper = is_envelope_name(name) or _OPERATORS.issuperset(split_words(name))
    inner_kind = kind if is_wrapper or singular_words(name) == kind[-1:] else singular_words(name)
    may_have_operators = side != "reply" and not is_wrapper
    changed = {}
    for key, field in schema["properties"].items():
        if may_have_operators and _OPERATORS.issuperset(split_words(key)):  # `status: {_eq: …}`
            visited = _visit_field(field, side, kind, f"{name}_{key}", visit)
        else:
            visited = _visit_field(field, side, inner_kind, key, visit)
        if visited is not field:
            changed[key] = visited
    return schema | {"properties": schema["properties"] | changed} if changed else schema
