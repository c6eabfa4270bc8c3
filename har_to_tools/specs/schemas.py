"""A spec's JSON Schemas in the catalog's plainer dialect: no `allOf`, one type each, and named types kept."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from har_to_tools.catalog.aliases import spelled, unused
from har_to_tools.catalog.model import REF_PREFIX, Schema
from har_to_tools.catalog.schemas import NULL, main_type, referenced_name
from har_to_tools.errors import InputError
from har_to_tools.privacy.masking import Masker
from har_to_tools.specs.builder import prose
from har_to_tools.specs.references import Part
from har_to_tools.words.sensitive import is_secret_name

MAX_DEPTH = 64
MAX_NODES = 1_000_000  # YAML aliases and `allOf` can make a small file vast
_TYPES = {"string": str, "integer": int, "number": int | float, "boolean": bool, "array": list, "object": dict}
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_HOLDERS = ("components", "schemas", "definitions", "$defs", "properties", "messages", "payload", "schema", "content")
_XML_HINTS = {"name": str, "namespace": str, "attribute": bool, "wrapped": bool}


class Schemas:
    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()
        self._waiting: dict[str, Part] = {}
        self._definitions: dict[str, Schema] = {}
        self._merging: list[int] = []
        self._is_field = False
        self._nodes = 0

    def definitions(self) -> dict[str, Schema]:
        """Call it last."""
        while self._waiting:
            self._define(next(iter(self._waiting)))
        circular = {name for name in self._definitions if self._stands_for_itself(name)}
        return {name: {} if name in circular else one for name, one in sorted(self._definitions.items())}

    def expanded(self, schema: Schema) -> Schema:
        """The named type itself, in place of a reference to it."""
        seen = set()
        while (name := referenced_name(schema)) and name not in seen:
            seen.add(name)
            if name in self._waiting:
                self._define(name)
            schema = self._definitions[name]
        return {} if name else schema

    def _define(self, name: str) -> None:
        self._definitions[name] = {}  # for a type that is asked for while it is being read
        with self._beginning(is_field=False):
            self._definitions[name] = self._inline(self._waiting.pop(name), name, 0)

    @contextmanager
    def _beginning(self, *, is_field: bool) -> Iterator[None]:
        """A new value, which may well be of a type that is being merged around it."""
        outer = self._merging, self._is_field
        self._merging, self._is_field = [], is_field
        yield
        self._merging, self._is_field = outer

    def _stands_for_itself(self, name: str) -> bool:
        """Through aliases and unions alone. No value could ever be checked against such a type."""
        reached, pending = set[str](), [name]
        while pending:
            schema = self._definitions[pending.pop()]
            found = set(filter(None, map(referenced_name, (schema, *schema.get("anyOf", ()))))) - reached
            reached |= found
            pending += found
        return name in reached

    def convert(self, part: Part, name: str = "", depth: int = 0) -> Schema:
        """`name` is that of the field which holds the value."""
        if not part.reference:
            return self._inline(part, name, depth)
        target = part.followed()
        if not target.fields:
            return {}
        if id(target.value) not in self._names:
            words = "_".join(key for key in target.address[-3:] if key not in _HOLDERS) or "Type"
            own = unused(words if re.fullmatch(r"[A-Za-z_][\w.-]*", words, re.A) else spelled(words), self._taken)
            self._names[id(target.value)], self._waiting[own] = own, target
        reference = {"$ref": REF_PREFIX + self._names[id(target.value)]}
        return _with_notes(or_null(reference) if _is_nullable(part) else reference, part)

    def _inline(self, part: Part, name: str, depth: int) -> Schema:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise InputError(f"{part.files.root.name} has over {MAX_NODES} schemas once expanded.")
        if not part.fields or depth > MAX_DEPTH or id(part.value) in self._merging:
            return {}
        members = part["allOf"].each()
        options = part["oneOf"].each() or part["anyOf"].each()
        if len(members) == 1 and not options and not part["properties"] and not part["required"]:
            schema = self.convert(members[0], name, depth + 1)
        elif members or (options and part["properties"]):
            schema = self._merged(part, members, options, name, depth)
        elif options and any(one.fields.keys() - {"required"} for one in options):
            schema = _union([self._option(one, name, depth) for one in self._flattened(part, set())])
        else:
            schema = _union([self._typed(part, kind, name, depth) for kind in _kinds(part)])
        return _with_notes(or_null(schema) if _is_nullable(part) else schema, part)

    def _flattened(self, union: Part, seen: set[int]) -> list[Part]:
        """A union within a union is taken apart, so none can hold itself."""
        seen.add(id(union.value))
        options = []
        for option in union["oneOf"].each() or union["anyOf"].each():
            target = option.followed()
            while (
                len(members := target["allOf"].each()) == 1
                and not target["properties"]
                and id(target.value) not in seen
            ):
                seen.add(id(target.value))
                target = members[0].followed()
            if not (target["oneOf"] or target["anyOf"]) or target["properties"] or target["allOf"]:
                options.append(option)
            elif id(target.value) not in seen:
                options += self._flattened(target, seen)
        return options

    def _option(self, option: Part, name: str, depth: int) -> Schema:
        return NULL if option.text("type") == "null" else self.convert(option, name, depth + 1)

    def _merged(self, part: Part, members: list[Part], options: list[Part], name: str, depth: int) -> Schema:
        """All members' fields. Those of the options are added too, and none of them is required."""

        def whole(member: Part) -> Schema:
            """A field takes a named type as it was read once. Reading it anew could lead to that field again."""
            if self._is_field and member.reference:
                return self.expanded(self.convert(member))
            return self._inline(member.followed(), name, depth + 1)

        self._merging.append(id(part.value))
        wholes, maybes = list(map(whole, members)), list(map(whole, options))
        self._merging.pop()
        if unread := [
            one for one, read in zip(members, wholes, strict=True) if self._is_field and one.reference and not read
        ]:
            return self.convert(unread[0])  # it extends the very type that holds it
        if not members or part["properties"] or part["type"]:
            wholes.append(self._typed(part, _kinds(part)[0], name, depth))
        merged: Schema = {}
        properties: dict[str, Schema] = {}
        for one in wholes:
            merged |= {key: value for key, value in one.items() if key not in ("anyOf", "$ref", "description")}
            own = self.expanded(one)
            properties |= {key: child or properties.get(key, {}) for key, child in own.get("properties", {}).items()}
        for one in maybes:
            for key, child in one.get("properties", {}).items():
                is_disputed = key in properties and properties[key] != child and not part["properties"][key]
                properties[key] = _union([properties[key], child]) if is_disputed else properties.get(key, child)
        if not properties:
            return merged
        stated = (key.value for one in (part, *members) for key in one["required"].each() if isinstance(key.value, str))
        demanded = {*stated, *(key for one in wholes for key in one.get("required", ()))}
        return _object(properties, demanded) | {key: merged[key] for key in ("additionalProperties",) if key in merged}

    def _typed(self, part: Part, kind: str, name: str, depth: int) -> Schema:
        if kind == "object":
            values = part["additionalProperties"]
            with self._beginning(is_field=True):
                properties = {key: self.convert(one, key, depth + 1) for key, one in part["properties"].items()}
                others = self.convert(values, "", depth + 1) if values.fields else {}
            required = {one.value for one in part["required"].each() if isinstance(one.value, str)}
            return _object(properties, required) | ({"additionalProperties": others} if others else {})
        schema: Schema = {"type": kind} if kind else {}
        schema |= {key: part.fields[key] for key in _BOUNDS if kind and type(part.fields.get(key)) is int}
        if kind == "array":
            return schema | {"items": self.convert(part["items"], name, depth + 1)}
        is_file = part.text("type") == "file" or part.text("contentMediaType") == "application/octet-stream"
        if kind and (form := "binary" if is_file else part.text("format")[:40]):
            schema["format"] = form
        return schema | _values(part, kind, name) if kind else schema


def _kinds(part: Part) -> list[str]:
    stated = part.fields.get("type")
    names = [str(one).lower() for one in (stated if isinstance(stated, list) else [stated])]
    if kinds := [kind for one in names if (kind := "string" if one == "file" else one) in _TYPES]:
        return kinds
    if part["properties"] or part["additionalProperties"].fields or part["items"]:
        return ["array" if part["items"] else "object"]
    values = [one.value for one in part["enum"].each()] or [part.fields.get("const")]
    return [kind for kind in ("string", "boolean", "integer") if any(type(one) is _TYPES[kind] for one in values)] or [
        ""
    ]


def _values(part: Part, kind: str, name: str) -> Schema:
    """The enum, default and example, where they fit the type and are no credential."""

    def fits(value: Any) -> bool:
        return isinstance(value, _TYPES[kind]) and isinstance(value, bool) == (kind == "boolean")

    listed = [one.value for one in part["enum"].each()] or [part.fields.get("const")]
    enum = list(dict.fromkeys(filter(fits, listed)))
    found: Schema = {"enum": enum} if enum else {}

    def is_shown(value: Any) -> bool:
        is_harmless = not isinstance(value, str) or (len(value) <= 200 and Masker().url(value) == value == prose(value))
        return fits(value) and is_harmless and not is_secret_name(name) and (not enum or value in enum)

    examples = [part.fields.get("example"), *(one.value for one in part["examples"].each())]
    found |= {"examples": shown[:1]} if (shown := list(filter(is_shown, examples))) else {}
    default = part.fields.get("default")
    # Validators refuse a whole document for one default that misses its format.
    is_checkable = abs(default) < 2**31 if isinstance(default, int) else not part.text("format")
    return found | ({"default": default} if is_shown(default) and is_checkable else {})


def _object(properties: dict[str, Schema], required: set[str]) -> Schema:
    """One type serves for requests and responses, so a field that goes only one way cannot be required."""
    kept = [key for key, one in properties.items() if key in required and not {"readOnly", "writeOnly"} & one.keys()]
    return (
        {"type": "object"} | ({"properties": properties} if properties else {}) | ({"required": kept} if kept else {})
    )


def _union(options: list[Schema]) -> Schema:
    distinct: dict[str, Schema] = {}
    for option in options:
        distinct |= {repr(one): one for one in option.get("anyOf", [option])}
    kept = [one for one in distinct.values() if one != NULL]
    if not all("type" in one or "$ref" in one for one in kept) or not kept:
        return kept[0] if len(kept) == 1 else {}
    if len(kept) > 1 and all("enum" in one and one["type"] == kept[0].get("type") for one in kept):
        kept = [{"type": kept[0]["type"], "enum": list(dict.fromkeys(value for one in kept for value in one["enum"]))}]
    schema = kept[0] if len(kept) == 1 else {"anyOf": kept}
    return or_null(schema) if NULL in distinct.values() else schema


def _is_nullable(part: Part) -> bool:
    stated = part.fields.get("type")
    return True in (part.fields.get("nullable"), part.fields.get("x-nullable")) or (
        isinstance(stated, list) and "null" in stated
    )


def or_null(schema: Schema) -> Schema:
    if "anyOf" in schema or "$ref" in schema:
        return {"anyOf": [*(one for one in schema.get("anyOf", [schema]) if one != NULL), NULL]}
    if not isinstance(schema.get("type"), str):
        return schema
    return schema | {"type": [schema["type"], "null"]} | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})


def without_null(schema: Schema) -> Schema:
    if "anyOf" in schema:
        options = [one for one in schema["anyOf"] if one != NULL]
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return (options[0] if len(options) == 1 else {"anyOf": options}) | rest
    values = {"enum": [one for one in schema["enum"] if one is not None]} if "enum" in schema else {}
    return schema | ({"type": main_type(schema)} if "type" in schema else {}) | values


def _with_notes(schema: Schema, part: Part) -> Schema:
    hints = {key: value for key, value in part["xml"].fields.items() if type(value) is _XML_HINTS.get(key)}
    flags = {key: True for key in ("readOnly", "writeOnly") if part.fields.get(key) is True}
    notes = {"description": prose(part.fields.get("description")), "xml": hints}
    return schema | flags | {key: value for key, value in notes.items() if value}
