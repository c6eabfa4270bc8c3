"""Values that are unknown as far as a URL is concerned, but say something about an argument."""

from collections.abc import Iterable
from typing import Any

from har_to_tools.javascript.script import FUNCTIONS
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import (
    NAMELESS,
    UNDEFINED,
    Array,
    Choice,
    Definition,
    Frame,
    Unknown,
    Value,
    options_of,
)

_MAX_OPTIONS = 48


class Deferred(Unknown, frozen=True, kw_only=True):
    """An expression that has not been followed yet."""

    node: Node
    frame: Frame


class Shape(Unknown, frozen=True, cache_hash=True, kw_only=True):
    """A value of which the JSON type is known, or the fields."""

    type: str = ""
    keywords: tuple[tuple[str, Any], ...] = ()  # of JSON Schema
    fields: tuple[tuple[str, Value], ...] = ()
    content: Value = UNDEFINED  # an item of an array, or what was encoded as `media`
    media: str = ""
    is_required: bool = False
    is_validator: bool = False  # a schema object, which stands for the values that it accepts


class Remainder(Unknown, frozen=True, kw_only=True):
    """The `rest` of `{id, ...rest} = owner`."""

    owner: Value
    taken: tuple[str, ...]


NOTHING_NEW = Shape()  # not known, but no different from the other options
STRING, NUMBER, INTEGER, BOOLEAN = (Shape(type=name) for name in ("string", "number", "integer", "boolean"))


def union(values: Iterable[Value]) -> Value:
    """Like `any_of`, with room for a list of choices or of callers."""
    options = [option for value in values for option in options_of(value)]
    distinct = tuple({NAMELESS if type(option) is Unknown else option: None for option in options})
    if len(distinct) > _MAX_OPTIONS:
        return Choice((*distinct[:_MAX_OPTIONS], Unknown()))
    if len(distinct) == 1:
        return distinct[0]
    return Choice(distinct) if distinct else UNDEFINED


def array_of(item: Value) -> Shape:
    return Shape(type="array", content=item)


def is_array(value: Value) -> bool:
    return isinstance(value, Array) or (isinstance(value, Shape) and value.type == "array")


def item_of(value: Value) -> Value:
    """Return what an item of an array may be."""
    items: list[Value] = []
    for option in options_of(value):
        if isinstance(option, Array):
            items += option.items
        elif isinstance(option, Shape) and option.type == "array":
            items.append(option.content)
        elif option not in (UNDEFINED, NOTHING_NEW):
            items.append(Unknown())
    return union(items)


def functions_in(value: Value) -> list[Definition]:
    return [option for option in options_of(value) if isinstance(option, Definition) and option.node.type in FUNCTIONS]
