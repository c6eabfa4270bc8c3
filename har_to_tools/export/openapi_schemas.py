"""The catalog's schemas in OpenAPI's two dialects, in a form from which generators can make classes."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import REF_PREFIX, Schema
from har_to_tools.catalog.schemas import (
    NULL,
    SOURCE,
    has_children,
    main_type,
    map_children,
    referenced_name,
    resolve_reference,
    without_bookkeeping,
)
from har_to_tools.export.text import replace_markup

_MEMBER_TEXT = re.compile(r'[^"\\\x00-\x1f]{0,80}')  # what a generator can name an enum's member after
_CHOICE_KEYWORDS = frozenset(("enum", "anyOf", "oneOf"))
_NOT_IN_NAMES = re.compile(r"[\W_]")


def write_schema(schema: Schema, *, is_3_0: bool) -> Schema:
    """Return a schema of the catalog as OpenAPI has it."""
    if name := referenced_name(schema):
        reference = {"$ref": f"#/components/schemas/{name}"}
        # OpenAPI 3.0 ignores a keyword beside a reference.
        return {"allOf": [reference], SOURCE: schema[SOURCE]} if SOURCE in schema else reference
    result = without_bookkeeping(schema)
    if has_children(result):
        result = map_children(result, lambda child: write_schema(child, is_3_0=is_3_0))
    if "enum" in result and not _makes_enum_class(result["enum"]):
        result["allOf"] = [{"enum": result.pop("enum")}]  # validators still check it, and generators use the type
    if "properties" in result and "additionalProperties" not in result:
        _set_clashing_fields_aside(result)
    if not is_3_0:
        return result
    if examples := result.pop("examples", None):
        result["example"] = examples[0]
    if result.get("type") == NULL["type"]:
        result |= {"type": "object", "nullable": True, "enum": [None]}  # `nullable` counts only beside a `type`
    elif isinstance(result.get("type"), list):
        result |= {"type": main_type(result), "nullable": True}
    return result


def _makes_enum_class(values: list[Any]) -> bool:
    """Whether generators can give each value a name of its own. They cannot for `asc` and `ASC`, or for a document."""
    values = [value for value in values if value is not None]
    if all(isinstance(value, int) for value in values):
        return True
    if not all(isinstance(value, str) and _MEMBER_TEXT.fullmatch(value) for value in values):
        return False
    names = [_folded(value) for value in values if value[:1].isalpha()]  # the others are numbered
    return len(set(names)) == len(names)


def _set_clashing_fields_aside(schema: Schema) -> None:
    """Move `@id` to `x-properties` if there is an `id` too. A generator would drop the type and all that use it."""
    if names := clashing_names(schema["properties"]):
        schema["x-properties"] = {name: schema["properties"].pop(name) for name in names}
        schema["description"] = f"{schema.get('description', '')} It also has {listed(names)}.".lstrip()


def clashing_names(names: Collection[str]) -> list[str]:
    """Return the names that differ from a plainer one only in signs that a generator drops, as `ids[]` from `ids`."""
    if all(map(str.isidentifier, names)):
        return []
    first: dict[tuple[str, ...], str] = {}
    for name in sorted(names, key=lambda name: not name.isidentifier()):
        words = re.findall(r"[^. _-]+", re.sub(r"[^\w. -]", "", name))
        first.setdefault((re.sub(r"\W", "", name), *words), name)
    kept = set(first.values())
    return [name for name in names if name not in kept]


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{replace_markup(name)}`" for name in names)


def with_named_options(named: dict[str, Schema]) -> dict[str, Schema]:
    """Give each object among the options of a named union a name too, and replace an alias by a copy of its type.

    openapi-python-client reads each of these twice, and then takes the objects in it for duplicates.
    """
    taken = set(named)
    added: dict[str, Schema] = {}

    def visit(name: str, schema: Schema, *, is_option: bool = False) -> Schema:
        is_nullable = isinstance(schema.get("type"), list)
        if "properties" in schema and is_nullable:
            return visit(name, {"anyOf": [schema | {"type": "object"}, NULL]})
        if "properties" in schema and is_option:
            name = claim_unique_name(name, taken)
            added[name] = schema
            return {"$ref": REF_PREFIX + name}
        if "items" in schema:
            return schema | {"items": visit(f"{name}Item", schema["items"], is_option=is_option or is_nullable)}
        for key in sorted({"anyOf", "oneOf"} & schema.keys()):
            options = enumerate(schema[key])
            schema = schema | {key: [visit(f"{name}Type{number}", part, is_option=True) for number, part in options]}
        return schema

    return {name: visit(name, resolve_reference(schema, named)) for name, schema in named.items()} | added


def title_clashing_schemas(named: dict[str, Schema], inline: Iterable[tuple[str, str, Schema]]) -> set[str]:
    """Add a `title` to each written schema whose class would get the name of an earlier one. No reference changes.

    The names are openapi-python-client's: the parent's name, and then the title or else the name of the place.
    `inline` has the operation, the place and the schema of each parameter, body and response. Return all the names.
    """
    classes = _ClassNames()
    for name, schema in named.items():  # these come first, so that they keep their names
        classes.add("", name, schema)
    for operation_name, place, schema in inline:
        classes.add(operation_name, place, schema)
    classes.add_fields()
    return classes.taken


class _ClassNames:
    def __init__(self) -> None:
        self.taken: set[str] = set()
        self._numbers: dict[str, int] = {}  # the last number that each name was given
        self._objects: list[tuple[str, Schema]] = []

    def add(self, parent: str, place: str, schema: Schema) -> None:
        """Take the names of the classes for a schema, without those for its fields."""
        kind = main_type(schema)
        if kind not in ("array", "object") and _CHOICE_KEYWORDS.isdisjoint(schema):
            return
        is_nullable = "nullable" in schema or isinstance(schema.get("type"), list)
        for number, option in enumerate(schema.get("anyOf") or schema.get("oneOf") or ()):
            self.add(parent, f"{place}_type_{number}", option)
        if kind == "array" and "items" in schema:
            self.add(parent, f"{place}_type_0_item" if is_nullable else f"{place}_item", schema["items"])
        elif "enum" in schema:
            if kind != "boolean" and schema["enum"] != [None]:
                self._take(parent, place, "_type_1" if is_nullable else "", schema)
        elif kind == "object":
            self._objects.append((self._take(parent, place, "_type_0" if is_nullable else "", schema), schema))

    def add_fields(self) -> None:
        for name, schema in self._objects:  # it grows meanwhile
            for field, child in schema.get("properties", {}).items():
                self.add(name, field, child)
            if isinstance(schema.get("additionalProperties"), dict):
                self.add(name, "AdditionalProperty", schema["additionalProperties"])

    def _take(self, parent: str, place: str, suffix: str, schema: Schema) -> str:
        name = wanted = _folded(parent + place + suffix)
        while name in self.taken:
            number = self._numbers[wanted] = self._numbers.get(wanted, 1) + 1
            schema["title"] = f"{place}_{number}"
            name = _folded(parent + schema["title"])
        self.taken.add(name)
        return name


def _folded(name: str) -> str:
    """Return what is left of a name in any case style. Names of files must differ in that too."""
    name = name.replace("_", "")
    return (name if name.isalnum() else _NOT_IN_NAMES.sub("", name)).lower()
