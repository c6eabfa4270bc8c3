"""Finding the calls that an old tool accepted and the new one refuses. It mirrors the checks in `client.arguments`.

Old calls are assumed to follow what the old tool described, except for guesses from kin. The new tool enforces only
declarations.
"""

from collections.abc import Iterator
from typing import NamedTuple

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.kin import schema_without_kin
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import GUESS, alternatives, is_nullable, main_type, resolve_reference
from har_to_tools.catalog.signature import Argument, arguments_of, by_accepted_name, match_arguments
from har_to_tools.client.unseen import likely_location, selectors_to_choose_from, why_reserved
from har_to_tools.infer.declarations import Declarations
from har_to_tools.merge.schemas import accepts_type

_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
_SCALAR_TYPES = ("string", "integer", "number", "boolean")
_MAX_REPORTED_PER_TYPE = 25
_MAX_DEPTH = 40


class Incompatibility(NamedTuple):
    """A reason why the new tool refuses a call that the old one accepted."""

    field: str  # a field path, such as `body.items[].name`
    detail: str
    is_added: bool = False
    is_removed: bool = False
    is_learned: bool = False  # it restricts something about which nothing was known
    is_requirement: bool = False  # the call lacks something


def find_incompatibilities(
    old: Operation, old_catalog: Catalog, new: Operation, new_catalog: Catalog
) -> Iterator[Incompatibility]:
    """Compare the arguments of two versions of an operation."""
    old_arguments, new_arguments = arguments_of(old, old_catalog), arguments_of(new, new_catalog)
    declarations = Declarations(new, new_catalog)
    if any(argument.location == "whole" for argument in old_arguments):
        new_arguments = declarations.with_whole_body(new_arguments) or new_arguments
    successors = match_arguments(old.path, old_arguments, new.path, new_arguments)
    new_by_name = by_accepted_name(new_arguments)
    checker = _NarrowingChecker(old_catalog.schemas, new_catalog.schemas)
    sometimes_given: set[str] = set()  # the keys of the new arguments that an old call may fill
    always_given: set[str] = set()  # and of those that every old call fills

    for name, argument in by_accepted_name(old_arguments).items():
        same_name, successor = new_by_name.get(name), successors.get(argument.key)
        if successor and successor is not same_name:
            yield Incompatibility(_field_path(argument), f"the argument '{name}' is now called '{successor.key}'")
        new_argument = successor or same_name
        if not new_argument:
            if not _is_still_sent(name, argument, new, new_catalog):
                yield Incompatibility(_field_path(argument), "", is_removed=True)
            continue
        sometimes_given.add(new_argument.key)
        if argument.required:
            always_given.add(new_argument.key)
        is_text = new_argument.location not in ("body", "whole")
        enforced = declarations.enforced_schema(new_argument)
        narrowings = checker.check_argument(argument.schema, enforced, is_text=is_text)
        yield from _prefixed(_field_path(new_argument), narrowings)

    selectors = {argument.key for argument in selectors_to_choose_from(new, new_catalog)}
    old_selectors = {argument.key for argument in selectors_to_choose_from(old, old_catalog)}
    if selectors and selectors.isdisjoint(always_given) and not (old_selectors and old_selectors <= selectors):
        yield Incompatibility(
            "", f"it now needs one of {', '.join(sorted(selectors))}", is_learned=True, is_requirement=True
        )

    for argument in new_arguments:
        if not argument.required or argument.key in always_given:
            continue
        if argument.key in sometimes_given:
            yield Incompatibility(_field_path(argument), "it is now required", is_requirement=True)
        else:
            # A new path parameter means that a path which was seen with only one value is really a template.
            is_learned = argument.location == "path"
            yield Incompatibility(
                _field_path(argument), "it is required", is_requirement=True, is_added=True, is_learned=is_learned
            )


def _is_still_sent(name: str, old: Argument, new: Operation, catalog: Catalog) -> bool:
    """Whether an argument that the new tool does not list goes out as before.

    On a write that depends on the other arguments of the call, so it does not count.
    """
    if new.effect != "read" or name != old.name or Declarations(new, catalog).lists_all_arguments:
        return False
    if catalog.has_hidden_fields or why_reserved(name, old.location, new, catalog):
        return False
    return likely_location(name, new, catalog) == old.location


def _field_path(argument: Argument) -> str:
    return "body" if argument.location == "whole" else f"{argument.location}.{argument.name}"


def _prefixed(prefix: str, incompatibilities: list[Incompatibility]) -> list[Incompatibility]:
    return [item._replace(field=prefix + item.field) for item in incompatibilities]


class _NarrowingChecker:
    """Finds where a new schema accepts less than the old one. Field paths are relative to the schemas compared.

    `is_text` says that the value is sent in a URL or header, where the client converts it to the declared type.
    """

    def __init__(self, old_types: dict[str, Schema], new_types: dict[str, Schema]) -> None:
        self._old_types = old_types
        self._new_types = new_types
        self._cache: dict[tuple[int, int, bool], list[Incompatibility]] = {}  # by the schemas' ids and `is_text`
        self._cached_schemas: list[Schema] = []  # kept alive, so that Python does not use their ids again
        self._depth = 0
        self._postponed: list[tuple[Schema, Schema]] = []

    def check_argument(self, old: Schema, new: Schema, *, is_text: bool) -> list[Incompatibility]:
        narrowings = list(self._check(old, new, is_text=is_text))
        # A spec's chain of types can be deeper than the stack, so the deepest ones are compared afterwards.
        while self._postponed:
            narrowings += _prefixed(".**", self._check(*self._postponed.pop()))
        return narrowings

    def _check(self, old: Schema, new: Schema, *, is_text: bool = False) -> list[Incompatibility]:
        if GUESS in old:
            old = schema_without_kin(old)
        old, new = resolve_reference(old, self._old_types), resolve_reference(new, self._new_types)
        key = id(old), id(new), is_text
        if key in self._cache:
            return self._cache[key]
        if self._depth >= _MAX_DEPTH and "properties" in new:
            self._postponed.append((old, new))
            return []
        self._cached_schemas += [old, new]
        self._cache[key] = []  # ends the recursion for a type that contains itself
        self._depth += 1
        self._cache[key] = list(self._check_options(old, new, is_text))[:_MAX_REPORTED_PER_TYPE]
        self._depth -= 1
        return self._cache[key]

    def _check_options(self, old: Schema, new: Schema, is_text: bool) -> Iterator[Incompatibility]:
        """Check that some option of the new schema accepts each option of the old one."""
        old_options, new_options = _flat_options(old, self._old_types), _flat_options(new, self._new_types)
        if not all(map(main_type, new_options)):  # the new schema accepts any type, but may limit what is within
            for option in old_options if len(new_options) == 1 else ():
                yield from self._check_limits(option, new, is_text=False)
            return
        if not all(map(main_type, old_options)):
            yield Incompatibility("", f"it must be {type_label(new)}, and had no type", is_learned=True)
            return
        if _accepts_null(old, old_options) and not _accepts_null(new, new_options) and not is_text:
            yield Incompatibility("", "it may no longer be null")

        is_converted = is_text and bool(main_type(new))  # a union has no single type to convert to
        for option in old_options:
            if is_converted and main_type(new) == "array" and main_type(option) != "array":
                yield from self._check(option, new.get("items", {}), is_text=True)
            elif matching := [other for other in new_options if _accepts_option(other, option, is_converted)]:
                # Report the option that fits best.
                yield from min((list(self._check_limits(option, other, is_converted)) for other in matching), key=len)
            else:
                yield Incompatibility("", f"it is {type_label(new)}, was {type_label(old)}")

    def _check_limits(self, old: Schema, new: Schema, is_text: bool) -> Iterator[Incompatibility]:
        """Check the enum, bounds, items and fields of two schemas whose types are compatible."""
        if "enum" in new and "enum" not in old:
            yield Incompatibility("", f"it is now limited to {', '.join(map(str, new['enum']))}")
        elif "enum" in new:
            lost = [str(value) for value in old["enum"] if value is not None and value not in new["enum"]]
            if lost:
                yield Incompatibility("", f"it lost the values {', '.join(lost)}")
        for bound in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
            if _is_tighter(bound, old, new):
                yield Incompatibility("", f"its {bound} is now {new[bound]}")
        json_type = main_type(new) or main_type(old)
        if json_type == "array" or (not json_type and "items" in new):
            yield from _prefixed("[]", self._check(old.get("items", {}), new.get("items", {}), is_text=is_text))
        elif json_type == "object" or (not json_type and "properties" in new):
            yield from self._check_fields(old, new)

    def _check_fields(self, old: Schema, new: Schema) -> Iterator[Incompatibility]:
        """Old calls are assumed to have only the fields that the old tool listed, unless it listed none."""
        old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
        old_map_values, new_map_values = old.get("additionalProperties"), new.get("additionalProperties")

        new_aliases = make_aliases(new_fields)
        # What is enforced of a guess leaves out the fields of a type where it contains itself.
        for name, alias in make_aliases(old_fields).items() if new else ():
            if alias != name and name not in new_fields:
                yield Incompatibility(f".{name}", "", is_removed=True)
            elif alias not in (name, new_aliases.get(name)):
                yield Incompatibility(f".{name}", f"the field '{alias}' is now called '{new_aliases[name]}'")
            new_field = new_fields.get(name, new_map_values)
            if new_field is not None:
                yield from _prefixed(f".{name}", self._check(old_fields[name], new_field))

        for name in new.get("required", ()):
            if name not in old_fields:
                yield Incompatibility(f".{name}", "it is required", is_requirement=True, is_added=True)
            elif name not in old.get("required", ()):
                yield Incompatibility(f".{name}", "it is now required", is_requirement=True)

        if old_map_values:
            for name, new_field in new_fields.items():
                if name not in old_fields:
                    yield from _prefixed(f".{name}", self._check(old_map_values, new_field))
            yield from _prefixed(".*", self._check(old_map_values, new_map_values or {}))
        elif not old_fields and any(map(_limits_values, (*new_fields.values(), new_map_values or {}))):
            yield Incompatibility("", "its fields have types, and had none", is_learned=True)


def _limits_values(schema: Schema) -> bool:
    """Whether any value could be refused. What is enforced of a guess may be no more than the names of its fields."""
    if schema.keys() - {"properties", "items", "additionalProperties"}:
        return True
    children = (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties"))
    return any(_limits_values(child) for child in children if isinstance(child, dict))


def _flat_options(schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """The resolved options of a union and of the unions inside it, or else the schema alone."""
    options = []
    for option in alternatives(schema):
        options += _flat_options(resolve_reference(option, definitions), definitions)
    return options or [schema]


def _accepts_null(schema: Schema, options: list[Schema]) -> bool:
    return any(map(is_nullable, (schema, *options)))


def _accepts_option(new: Schema, old: Schema, is_converted: bool) -> bool:
    """Whether values of the old schema's type fit the new one's, if necessary after conversion to text."""
    if is_converted and main_type(new) == "string" and main_type(old) in _SCALAR_TYPES:
        return True
    return accepts_type(main_type(new), main_type(old))


def _is_tighter(bound: str, old: Schema, new: Schema) -> bool:
    if bound not in new:
        return False
    if bound not in old:
        return True
    return bool(new[bound] > old[bound] if bound in _LOWER_BOUNDS else new[bound] < old[bound])
