"""What a tool refuses today that it took yesterday. It follows the checks of `runtime.arguments`."""

from collections.abc import Iterator
from typing import NamedTuple

from har_to_tools.catalog.aliases import aliases
from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolved
from har_to_tools.catalog.signature import Argument, arguments_of, by_accepted_name, counterparts

_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
_SCALARS = ("string", "integer", "number", "boolean")
_MOST_PER_TYPE = 25
_MAX_DEPTH = 40


class Refusal(NamedTuple):
    field: str
    detail: str
    is_added: bool = False
    is_removed: bool = False
    is_learned: bool = False  # it narrows what nothing was known of


def refusals(old: Operation, old_catalog: Catalog, new: Operation, new_catalog: Catalog) -> Iterator[Refusal]:
    before, after = arguments_of(old, old_catalog), arguments_of(new, new_catalog)
    successors, accepted = counterparts(old.path, before, new.path, after), by_accepted_name(after)
    narrowing = _Narrowing(old_catalog.schemas, new_catalog.schemas)
    given: set[str] = set()  # today's arguments that every call of yesterday fills
    served: set[str] = set()
    for name, argument in by_accepted_name(before).items():
        target, successor = accepted.get(name), successors.get(argument.key)
        if successor and target is not successor:
            yield Refusal(_field(argument), f"the argument '{name}' is now called '{successor.key}'")
        if not (target := successor or target):
            yield Refusal(_field(argument), "", is_removed=True)
            continue
        served.add(target.key)
        if argument.required:
            given.add(target.key)
        is_text = target.location in ("path", "query", "header")
        yield from _under(_field(target), narrowing.of_argument(argument.schema, target.schema, is_text))
    for argument in after:
        if argument.required and argument.key in served - given:
            yield Refusal(_field(argument), "it is now required")
        elif argument.required and argument.key not in served:
            # A path that was seen with one value alone has turned out to be a template.
            yield Refusal(_field(argument), "it is required", is_added=True, is_learned=argument.location == "path")


def _field(argument: Argument) -> str:
    return "body" if argument.location == "whole" else f"{argument.location}.{argument.name}"


def _under(step: str, found: list[Refusal]) -> list[Refusal]:
    return [refusal._replace(field=step + refusal.field) for refusal in found]


class _Narrowing:
    def __init__(self, old_definitions: dict[str, Schema], new_definitions: dict[str, Schema]) -> None:
        self._old, self._new = old_definitions, new_definitions
        # The schemas are kept too, so that their ids are not used again.
        self._compared: dict[tuple[int, int, bool], tuple[list[Refusal], Schema, Schema]] = {}
        self._depth = 0
        self._postponed: list[tuple[Schema, Schema]] = []

    def of_argument(self, old: Schema, new: Schema, is_text: bool) -> list[Refusal]:
        """A spec's types may refer to each other further than the stack goes, so the far ones are compared last."""
        found = list(self.of(old, new, is_text=is_text))
        while self._postponed:
            found += _under(".**", self.of(*self._postponed.pop()))
        return found

    def of(self, old: Schema, new: Schema, *, is_text: bool = False) -> list[Refusal]:
        """`is_text`: it travels in a URL or header, where the runtime turns a value into the declared type."""
        old, new = resolved(old, self._old), resolved(new, self._new)
        key = id(old), id(new), is_text
        if key not in self._compared and self._depth >= _MAX_DEPTH and "properties" in new:
            self._postponed.append((old, new))
            return []
        if key not in self._compared:
            self._depth += 1
            self._compared[key] = [], old, new  # for a type that holds itself
            self._compared[key] = list(self._union(old, new, is_text))[:_MOST_PER_TYPE], old, new
            self._depth -= 1
        return self._compared[key][0]

    def _union(self, old: Schema, new: Schema, is_text: bool) -> Iterator[Refusal]:
        before, after = _options(old, self._old), _options(new, self._new)
        if not all(map(main_type, after)):
            return
        if not all(map(main_type, before)):
            yield Refusal("", f"it must be {type_label(new)}, and had no type", is_learned=True)
            return
        if _takes_null(old, before) and not _takes_null(new, after) and not is_text:
            yield Refusal("", "it may no longer be null")
        is_converted = is_text and bool(main_type(new))
        for option in before:
            if is_converted and main_type(new) == "array" and main_type(option) != "array":
                yield from self.of(option, new.get("items", {}), is_text=True)
            elif fitting := [other for other in after if _holds(main_type(other), main_type(option), is_converted)]:
                yield from min((list(self._same_type(option, other, is_converted)) for other in fitting), key=len)
            else:
                yield Refusal("", f"it is {type_label(new)}, was {type_label(old)}")

    def _same_type(self, old: Schema, new: Schema, is_text: bool) -> Iterator[Refusal]:
        if "enum" in new and "enum" not in old:
            yield Refusal("", f"it is now limited to {', '.join(map(str, new['enum']))}")
        elif "enum" in new and (lost := [str(value) for value in old["enum"] if value not in (*new["enum"], None)]):
            yield Refusal("", f"it lost the values {', '.join(lost)}")
        for bound in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
            sign = 1 if bound in _LOWER_BOUNDS else -1
            if bound in new and (bound not in old or sign * new[bound] > sign * old[bound]):
                yield Refusal("", f"its {bound} is now {new[bound]}")
        if main_type(new) == "array":
            yield from _under("[]", self.of(old.get("items", {}), new.get("items", {}), is_text=is_text))
        elif main_type(new) == "object":
            yield from self._object(old, new)

    def _object(self, old: Schema, new: Schema) -> Iterator[Refusal]:
        """A field that yesterday's tool did not offer is no part of a call, unless it offered no field at all."""
        before, after = old.get("properties", {}), new.get("properties", {})
        old_entries, new_entries = old.get("additionalProperties"), new.get("additionalProperties")
        new_aliases = aliases(after)
        for name, alias in aliases(before).items():
            if alias != name and name not in after:
                yield Refusal(f".{name}", "", is_removed=True)
            elif alias not in (name, new_aliases.get(name)):
                yield Refusal(f".{name}", f"the field '{alias}' is now called '{new_aliases[name]}'")
            if (schema := after.get(name, new_entries)) is not None:
                yield from _under(f".{name}", self.of(before[name], schema))
        for name in new.get("required", ()):
            if name not in before:
                yield Refusal(f".{name}", "it is required", is_added=True)
            elif name not in old.get("required", ()):
                yield Refusal(f".{name}", "it is now required")
        if old_entries:
            for name in (name for name in after if name not in before):
                yield from _under(f".{name}", self.of(old_entries, after[name]))
            yield from _under(".*", self.of(old_entries, new_entries or {}))
        elif not before and (after or new_entries):
            yield Refusal("", "its fields have types, and had none", is_learned=True)


def _options(schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Without references, and with any union within the union taken apart."""
    inner = [resolved(option, definitions) for option in alternatives(schema)]
    return [option for member in inner for option in _options(member, definitions)] or [schema]


def _takes_null(schema: Schema, options: list[Schema]) -> bool:
    return any(map(is_nullable, (schema, *options)))


def _holds(kind: str | None, other: str | None, is_converted: bool) -> bool:
    is_as_text = is_converted and kind == "string" and other in _SCALARS
    return kind == other or (kind, other) == ("number", "integer") or is_as_text
