"""Writing shapes as JSON Schema. Recorded values appear only as enums, suggestions and error codes."""

import re
from typing import Any

from har_to_tools.catalog.model import REF_PREFIX, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN
from har_to_tools.infer.shape import Record, Shape
from har_to_tools.infer.suggestions import Suggestions
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import is_category_name, nouns
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.splitting import looks_like_identifier, looks_random

# With fewer samples, a field may be there by chance.
MIN_SAMPLES_FOR_REQUIRED = 3
MIN_SAMPLES_FOR_ENUM = 20
_SAMPLES_PER_ENUM_VALUE = 6
_MAX_ENUM_VALUES = 12
_STRING_FORMATS = ("date-time", "date", "uuid", "email", "uri", "ipv4")
_TOKEN = re.compile(r"-?[A-Za-z][A-Za-z0-9_.:/-]{0,39}")
ERROR_CODE = re.compile(r"-?\d{1,6}|[A-Za-z][A-Za-z0-9_.:-]{1,59}")
ERROR_FIELDS = re.compile(r"(err(or)?|result|rt|rsp|res)?_?(code|cd|no|type)|error|reason", re.I)


class SchemaWriter:
    def __init__(self, names: dict[Record, str], vocabulary: Vocabulary, suggestions: Suggestions) -> None:
        self.suggestions = suggestions
        self._names = names
        self._vocabulary = vocabulary
        self._definitions: dict[str, Schema] = {}
        self._pending: list[tuple[Record, bool]] = []

    def definitions(self) -> dict[str, Schema]:
        """The named types that the schemas written so far refer to."""
        while self._pending:
            record, as_text = self._pending.pop()
            self._definitions[self._names[record]] = self._object(record, as_text)
        return dict(sorted(self._definitions.items()))

    def write(self, shape: Shape, *, as_text: bool = False, records: int | None = None) -> Schema:
        """`as_text`: the values travelled as text, as in a form. `records`: how many distinct ones held it."""
        options: list[Schema] = []
        kinds = shape.kinds
        if dict in kinds:
            options.append(self._reference(shape.record, as_text) if shape.record else {"type": "object"})
        if list in kinds and as_text:  # a repeated field is a list even where it came once
            return {"type": "array", "items": self.write(_with_single_values(shape), as_text=True)}
        if list in kinds:
            options.append({"type": "array", "items": self.write(shape.items, records=records) if shape.items else {}})
        if shape.is_file:
            options.append({"type": "string", "format": "binary"})
        elif str in kinds and not (as_text and options and shape.values <= {""}):
            options.append(self._string(shape, as_text, records))
        if float in kinds or int in kinds:
            options.append({"type": "number" if float in kinds else "integer"})
        if bool in kinds:
            options.append({"type": "boolean"})
        return _union(options, nullable=type(None) in kinds)

    def _reference(self, record: Record, as_text: bool) -> Schema:
        name = self._names.get(record)
        if name is None:
            return self._object(record, as_text)
        if name not in self._definitions:
            self._definitions[name] = {}
            self._pending.append((record, as_text))
        return {"$ref": REF_PREFIX + name}

    def _object(self, record: Record, as_text: bool) -> Schema:
        identity = record.properties.get("id")
        distinct = len(identity.values) if identity and identity.values and identity.all_values_kept else None
        properties = {
            key: self.write(child, as_text=as_text, records=distinct)
            for key, child in sorted(record.properties.items(), key=lambda item: _field_order(item[0]))
        }
        if variants := self._variants(record, properties):
            return {"oneOf": variants}
        present = {key: child.count for key, child in record.properties.items()}
        schema = _object_schema(properties, present, record.count)
        if record.entries:
            schema["additionalProperties"] = self.write(record.entries, as_text=as_text)
        return schema

    def _variants(self, record: Record, properties: dict[str, Schema]) -> list[Schema]:
        """One schema for each value of a `type` field, where the other fields depend on it."""
        key = record.discriminator
        if not key or key not in properties or record.entries or not all(map(self._is_constant, record.variants)):
            return []
        always = [{name for name, count in seen.items() if count == seen[key]} for seen in record.variants.values()]
        ever = [set(seen) for seen in record.variants.values()]
        if not any(
            mine - others and theirs - own
            for mine, own in zip(always, ever, strict=True)
            for theirs, others in zip(always, ever, strict=True)
        ):
            return []
        variants = []
        for tag, seen in sorted(record.variants.items()):
            own = {name: schema for name, schema in properties.items() if name in seen}
            variant = _object_schema(own | {key: {"type": "string", "enum": [tag]}}, seen, seen[key])
            variants.append(variant | {"required": variant.get("required", [key])})
        return variants

    def _string(self, shape: Shape, as_text: bool, records: int | None) -> Schema:
        formats = shape.formats if shape.values != {""} else ()
        if is_password_name(shape.name):
            return {"type": "string", "format": "password"}
        if as_text and (kind := next((kind for kind in ("integer", "number", "boolean") if kind in formats), None)):
            return {"type": kind}
        if not shape.has_empty and (found := next((name for name in _STRING_FORMATS if name in formats), None)):
            return {"type": "string", "format": found}
        samples = min(shape.kinds[str], records or shape.kinds[str])
        values = shape.values
        is_enum = (
            is_category_name(shape.name)
            and shape.all_values_kept
            and 2 <= len(values) <= _MAX_ENUM_VALUES
            and samples >= max(MIN_SAMPLES_FOR_ENUM, _SAMPLES_PER_ENUM_VALUE * len(values))
            and all(map(self._is_constant, values))
        )
        if is_enum:
            return {"type": "string", "enum": sorted(values)}
        examples = self.suggestions.by_shape.get(shape)
        return {"type": "string", "examples": examples} if examples else {"type": "string"}

    def _is_constant(self, value: object) -> bool:
        if not isinstance(value, str) or not _TOKEN.fullmatch(value) or looks_like_identifier(value):
            return False
        return self._vocabulary.may_quote(value)

    def error_codes(self, shape: Shape, *, is_error: bool) -> list[str]:
        """In a successful status only `errors` and `error` hold them, as with GraphQL and JSON-RPC."""
        codes = {
            str(value)
            for keys, child in shape.walk()
            if ERROR_FIELDS.fullmatch(child.name) and len(keys) <= 4
            if is_error or any("error" in nouns(key) for key in (keys[0], keys[-1]) if isinstance(key, str))
            for value in child.values
        }
        return sorted(code for code in codes if ERROR_CODE.fullmatch(code) and not looks_random(code) and code != "0")


def _with_single_values(shape: Shape) -> Shape:
    items = Shape(shape.name)
    items.merge(shape)
    del items.kinds[list]
    items.items = None
    if shape.items:
        items.merge(shape.items)
    return items


def _field_order(key: str) -> tuple[int, str]:
    return ("id", "name", "type").index(key) if key in ("id", "name", "type") else 3, key


def _object_schema(properties: dict[str, Schema], present: dict[str, int], count: int) -> Schema:
    schema: Schema = {"type": "object"}
    if properties:
        schema["properties"] = properties
    if always := [key for key in properties if present[key] >= count]:
        schema["required" if count >= MIN_SAMPLES_FOR_REQUIRED else ALWAYS_SEEN] = always
    return schema


def _union(options: list[Schema], *, nullable: bool) -> Schema:
    if not options:  # only ever null: the real type is unknown
        return {}
    if len(options) == 1 and not nullable:
        return options[0]
    if len(options) == 1 and "type" in options[0]:
        schema: dict[str, Any] = options[0] | {"type": [options[0]["type"], "null"]}
        return schema | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})
    return {"anyOf": options + ([{"type": "null"}] if nullable else [])}
