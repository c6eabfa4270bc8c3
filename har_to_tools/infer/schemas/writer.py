"""Write shapes as JSON Schema. Recorded values appear in it only as enums, suggestions and error codes."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import combinations
from types import NoneType

from har_to_tools.catalog.model import REF_PREFIX, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN, NULL_ITEMS
from har_to_tools.infer.forms.keywords import with_form_keywords
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.schemas.shape import KeyPath, Record, Shape
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import is_category_name, is_id_name, is_private_name, singular_words
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.splitting import looks_like_identifier, looks_random, split_words, wordset

MIN_SAMPLES_FOR_REQUIRED = 3  # with fewer, a field may be in all of them by chance
MIN_SAMPLES_FOR_ENUM = 20
_MIN_SAMPLES_PER_ENUM_VALUE = 6
_MAX_ENUM_VALUES = 12
_MAX_ERROR_CODE_DEPTH = 4
_MAX_SUGGESTION_LENGTH = 40
_STRING_FORMATS = ("date-time", "date", "uuid", "email", "uri", "ipv4")
_TYPES_SENT_AS_TEXT = ("integer", "number", "boolean")
_FIRST_FIELDS = ("id", "name", "type")
_CONSTANT = re.compile(r"-?[A-Za-z][A-Za-z0-9_.:/-]{0,39}")
ERROR_CODE = re.compile(r"-?\d{1,6}|[A-Za-z][A-Za-z0-9_.:-]{1,59}")
ERROR_FIELDS = re.compile(r"(err(or)?|result|rt|rsp|res)?_?(code|cd|no|type)|error|reason", re.I)
# An argument whose name ends with one of these selects fields.
_SELECTOR_WORDS = wordset("field column include expand select by")
_LANGUAGE_WORDS = wordset("language lang locale")
_LANGUAGE_TAG = re.compile(r"[a-z]{2}([_-][A-Z]{2})?")
_OPTION_WORDS = wordset("asc desc ascending descending hourly yearly minute second quarter total average")


class Suggestions:
    """Example values that a read needs and that nobody could guess, such as a sort order or the fields to return.

    They consist only of everyday words and of the words in the API's own keys, so they reveal none of the site's data.
    """

    def __init__(self, routes: Collection[Route], vocabulary: Vocabulary) -> None:
        self.by_shape: dict[Shape, list[str]] = {}
        self._vocabulary = vocabulary
        responses = (response for route in routes for response in route.endpoint.successful_responses())
        self._keys = {shape.name for response in responses for shape in response.all_shapes()}

    @cached_property
    def _key_words(self) -> set[str]:
        return {word for key in self._keys for word in split_words(key)}

    def add_arguments(self, route: Route) -> None:
        """Choose suggestions for the route's query parameters and body fields."""
        for root in (route.endpoint.query, *route.endpoint.bodies.values()):
            always_sent = _fields_in_every_sample(root)
            for shape in root.all_shapes():
                if not shape.values:
                    continue
                values = self.choose(shape.name, shape.values)
                if values := values or (self._choose_from_scripts(shape) if shape in always_sent else []):
                    self.by_shape[shape] = values

    def choose(self, name: str, values: Collection[object]) -> list[str]:
        """Return those of an argument's values that may be suggested."""
        if not is_category_name(name) and (
            _SELECTOR_WORDS.isdisjoint(singular_words(name)[-1:]) or is_private_name(name)
        ):
            return []
        return sorted(value for value in values if isinstance(value, str) and self._may_suggest(value))

    def _choose_from_scripts(self, shape: Shape) -> list[str]:
        """Return the values that are words of the app itself, because its scripts hold them, or that are languages."""
        if is_private_name(shape.name) or is_id_name(shape.name):
            return []
        texts = sorted(value for value in shape.values if isinstance(value, str))
        if not _LANGUAGE_WORDS.isdisjoint(singular_words(shape.name)[-1:]):
            return [text for text in texts if _LANGUAGE_TAG.fullmatch(text)]
        chosen = [text for text in texts if self._vocabulary.is_declared(text) and self._may_suggest(text)]
        return chosen if 2 * len(chosen) >= len(texts) else []  # or else they are searches that match by chance

    def _may_suggest(self, value: str) -> bool:
        words = split_words(value)
        is_identifier = value.isascii() and value.lstrip("-").isidentifier()
        if not words or len(value) > _MAX_SUGGESTION_LENGTH or not is_identifier:
            return False
        if self._vocabulary.is_id(value) or not self._vocabulary.may_quote(value):
            return False
        return all(is_common_word(word) or word in _OPTION_WORDS or word in self._key_words for word in words)


def _fields_in_every_sample(root: Shape) -> set[Shape]:
    record = root.record
    return {shape for shape in record.properties.values() if shape.count == record.count} if record else set()


class SchemaWriter:
    """Writes shapes as JSON Schema. A record that has a name in `type_names` becomes a `$ref`."""

    def __init__(
        self,
        type_names: dict[Record, str],
        vocabulary: Vocabulary,
        suggestions: Suggestions,
        form_keywords: dict[Shape, Schema],
    ) -> None:
        self.suggestions = suggestions
        self._form_keywords = form_keywords
        self._type_names = type_names
        self._vocabulary = vocabulary
        self._definitions: dict[str, Schema] = {}
        self._pending: list[tuple[Record, bool]] = []  # named records that are still to be written, with `as_text`

    def write_definitions(self) -> dict[str, Schema]:
        """Return the named types that the schemas written so far refer to."""
        while self._pending:
            record, as_text = self._pending.pop()
            self._definitions[self._type_names[record]] = self._write_object(record, as_text)
        return dict(sorted(self._definitions.items()))

    def write(self, shape: Shape, *, as_text: bool = False, record_count: int | None = None) -> Schema:
        """Return the shape's schema.

        `as_text` means that the values were sent as text, as in a form. `record_count` is the number of distinct
        records that had the field, if it is known.
        """
        schema = self._write_types(shape, as_text, record_count)
        return with_form_keywords(schema, self._form_keywords[shape]) if shape in self._form_keywords else schema

    def _write_types(self, shape: Shape, as_text: bool, record_count: int | None) -> Schema:
        options: list[Schema] = []
        types = shape.types
        if dict in types:
            options.append(self._write_record(shape.record, as_text) if shape.record else {"type": "object"})
        if list in types:
            if as_text:  # a repeated field is a list even in the samples that had it once
                return {"type": "array", "items": self.write(_merge_items_with_single_values(shape), as_text=True)}
            items = self.write(shape.items, record_count=record_count) if shape.items else {}
            has_only_nulls = not items and shape.items and NoneType in shape.items.types
            options.append({"type": "array", "items": items} | ({NULL_ITEMS: True} if has_only_nulls else {}))
        is_empty_object = as_text and options and shape.values <= {""}  # such as an empty XML element
        if shape.is_file:
            options.append({"type": "string", "format": "binary"})
        elif str in types and not is_empty_object:
            options.append(self._write_string(shape, as_text, record_count))
        if float in types or int in types:
            options.append({"type": "number" if float in types else "integer"})
        if bool in types:
            options.append({"type": "boolean"})
        return _make_union(options, nullable=NoneType in types)

    def _write_record(self, record: Record, as_text: bool) -> Schema:
        name = self._type_names.get(record)
        if name is None:
            return self._write_object(record, as_text)
        if name not in self._definitions:
            self._definitions[name] = {}
            self._pending.append((record, as_text))
        return {"$ref": REF_PREFIX + name}

    def _write_object(self, record: Record, as_text: bool) -> Schema:
        ids = record.properties.get("id")
        record_count = len(ids.values) if ids and ids.values and ids.all_values_kept else None
        properties = {
            key: self.write(record.properties[key], as_text=as_text, record_count=record_count)
            for key in sorted(record.properties, key=_field_order)
        }
        if variants := self._write_variants(record, properties):
            return {"oneOf": variants}
        key_counts = {key: child.count for key, child in record.properties.items()}
        schema = _make_object(properties, key_counts, record.count, record.required)
        if record.entries:
            schema["additionalProperties"] = self.write(record.entries, as_text=as_text)
        return schema

    def _write_variants(self, record: Record, properties: dict[str, Schema]) -> list[Schema]:
        """Return one schema for each value of a field such as `type`, if the other fields depend on it."""
        key = record.discriminator
        if not key or key not in properties or record.entries:
            return []
        if not all(map(self._is_constant, record.variants)) or not _has_distinct_variants(record, key):
            return []
        variants = []
        for tag, key_counts in sorted(record.variants.items()):
            variant_properties = {name: schema for name, schema in properties.items() if name in key_counts}
            variant_properties[key] = {"type": "string", "enum": [tag]}
            variant = _make_object(variant_properties, key_counts, key_counts[key], record.required)
            variant.setdefault("required", [key])
            variants.append(variant)
        return variants

    def _write_string(self, shape: Shape, as_text: bool, record_count: int | None) -> Schema:
        if is_password_name(shape.name):
            return {"type": "string", "format": "password"}
        formats = shape.formats if shape.values != {""} else ()
        if as_text and (scalar_type := next(filter(formats.__contains__, _TYPES_SENT_AS_TEXT), None)):
            return {"type": scalar_type}
        string_format = next(filter(formats.__contains__, _STRING_FORMATS), None)
        if string_format and not shape.has_empty_string:
            return {"type": "string", "format": string_format}
        if self._is_enum(shape, record_count):
            return {"type": "string", "enum": sorted(shape.values)}
        examples = self.suggestions.by_shape.get(shape)
        return {"type": "string", "examples": examples} if examples else {"type": "string"}

    def _is_enum(self, shape: Shape, record_count: int | None) -> bool:
        samples = shape.types[str]
        if record_count:  # the same record may have been fetched many times
            samples = min(samples, record_count)
        return (
            is_category_name(shape.name)
            and shape.all_values_kept
            and 2 <= len(shape.values) <= _MAX_ENUM_VALUES
            and samples >= max(MIN_SAMPLES_FOR_ENUM, _MIN_SAMPLES_PER_ENUM_VALUE * len(shape.values))
            and all(map(self._is_constant, shape.values))
        )

    def _is_constant(self, value: object) -> bool:
        """Whether the value looks like a constant of the API, and is safe to publish."""
        if not isinstance(value, str) or not _CONSTANT.fullmatch(value) or looks_like_identifier(value):
            return False
        return self._vocabulary.may_quote(value)


def find_error_codes(response: Shape, *, is_error_status: bool) -> set[str]:
    """Find the error codes in a response. With a successful status they count only in `errors` or `error`.

    GraphQL and JSON-RPC report errors in that way.
    """
    codes: set[str] = set()
    if not any(_is_code_name(shape.name) for shape in response.all_shapes()):
        return codes
    for keys, shape in response.walk():
        is_code_field = len(keys) <= _MAX_ERROR_CODE_DEPTH and _is_code_name(shape.name)
        if is_code_field and (is_error_status or _is_in_error_field(keys)):
            codes.update(map(str, shape.values))
    return {code for code in codes if ERROR_CODE.fullmatch(code) and not looks_random(code) and code != "0"}


@name_cache
def _is_code_name(name: str) -> bool:
    return ERROR_FIELDS.fullmatch(name) is not None


def _is_in_error_field(keys: KeyPath) -> bool:
    return any(isinstance(key, str) and "error" in singular_words(key) for key in (keys[0], keys[-1]))


def _has_distinct_variants(record: Record, discriminator: str) -> bool:
    """Whether there are two variants of which each always has a key that the other never has."""
    always_present = {
        tag: {key for key, count in key_counts.items() if count == key_counts[discriminator]}
        for tag, key_counts in record.variants.items()
    }

    def has_own_key(tag: str, other_tag: str) -> bool:
        return bool(always_present[tag] - record.variants[other_tag].keys())

    pairs = combinations(record.variants, 2)
    return any(has_own_key(first, second) and has_own_key(second, first) for first, second in pairs)


def _merge_items_with_single_values(shape: Shape) -> Shape:
    items = Shape(shape.name)
    items.merge(shape)
    del items.types[list]
    items.items = None
    if shape.items:
        items.merge(shape.items)
    return items


def _field_order(key: str) -> tuple[int, str]:
    rank = _FIRST_FIELDS.index(key) if key in _FIRST_FIELDS else len(_FIRST_FIELDS)
    return rank, key


def _make_object(
    properties: dict[str, Schema], key_counts: dict[str, int], sample_count: int, required: list[str] | None
) -> Schema:
    schema: Schema = {"type": "object"}
    if properties:
        schema["properties"] = properties
    always_present = [key for key in properties if key_counts[key] >= sample_count]
    has_enough_samples = sample_count >= MIN_SAMPLES_FOR_REQUIRED
    if required is None:
        names = {"required" if has_enough_samples else ALWAYS_SEEN: always_present}
    else:  # in a request; history compares the types of the fields that were always sent
        others = [key for key in always_present if key not in required and has_enough_samples]
        names = {"required": [key for key in properties if key in required], ALWAYS_SEEN: others}
    return schema | {keyword: keys for keyword, keys in names.items() if keys}


def _make_union(options: list[Schema], *, nullable: bool) -> Schema:
    if not options:  # the value was always null, so its real type is unknown
        return {}
    if not nullable:
        return options[0] if len(options) == 1 else {"anyOf": options}
    if len(options) > 1 or "type" not in options[0]:
        return {"anyOf": [*options, {"type": "null"}]}
    schema = options[0] | {"type": [options[0]["type"], "null"]}
    if "enum" in schema:
        schema["enum"] = [*schema["enum"], None]
    return schema
