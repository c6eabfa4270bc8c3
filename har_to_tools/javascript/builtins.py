"""The operators and standard functions that addresses are built with."""

import re
from typing import TYPE_CHECKING

from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Client,
    Constant,
    Hole,
    Merged,
    Text,
    Value,
    Written,
    either,
    fixed,
    joined,
    options_of,
    texts,
)

if TYPE_CHECKING:
    from har_to_tools.javascript.members import Members

BASE_KEYS = ("baseURL", "baseUrl", "prefixUrl", "basePath")
_KEEP_ARGUMENT = ("encodeURIComponent", "encodeURI", "String", "stringify", "freeze", "resolve", "URLSearchParams")
_KEEP_RECEIVER = ("toString", "trim", "toUpperCase", "toLowerCase")


def truth(value: Value) -> bool | None:
    if isinstance(value, Text):
        return True if value.outline.strip("\0") else False if value.fixed == "" else None
    return bool(value.value) if isinstance(value, Constant) else True if isinstance(value, Written | Client) else None


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in ("+", "+="):
        return joined((left, right)) if texts(left) or texts(right) else Hole()
    if operator == "&&":
        return left if truth(left) is False else right if truth(left) else Hole()
    if operator in ("||", "??"):
        # A default stands for a setting only if it is an address; `id || "new"` is still any id.
        is_address = any("/" in text.outline for text in texts(right))
        return (
            right if truth(left) is False or is_address or not (texts(right) or isinstance(right, Constant)) else left
        )
    if not all(isinstance(one, Constant) or fixed(one) is not None for one in (left, right)):
        return Hole()
    return Constant((left == right) == operator.startswith("="))


def call(name: str, receiver: Value | None, arguments: tuple[Value, ...], members: "Members") -> Value | None:
    """None unless it is a function known here."""
    first = arguments[0] if arguments else UNDEFINED
    if isinstance(receiver, Array):
        return _on_array(name, receiver, first)
    if receiver and (texts(receiver) or (isinstance(receiver, Hole) and name in (*_KEEP_RECEIVER, "concat"))):
        if name == "concat":
            return joined((receiver, *arguments))
        if name in ("replace", "replaceAll") and len(arguments) == 2:
            return either(_replaced(text, *arguments) for text in texts(receiver))
        return receiver if name in _KEEP_RECEIVER else Hole()
    if name in _KEEP_ARGUMENT and len(arguments) == 1:
        return first
    if name == "URL":
        return (
            first
            if len(arguments) < 2 or any(text.outline[:1] == "/" for text in texts(first))
            else joined((Hole(), first))
        )
    if name == "assign" or (len(arguments) == 2 and _is_spread_helper(first)):
        return Merged(arguments)
    if len(arguments) == 1 and (keys := members.keys(first)) and "url" not in keys:
        return next((Client(members.get(first, key)) for key in BASE_KEYS if key in keys), None)
    return None


def guess(name: str, arguments: tuple[Value, ...]) -> Value:
    """For a function that cannot be followed. One that is given a path most likely completes it."""
    paths = [text for one in arguments[:2] for text in texts(one) if re.match(r"\0?/\w|\w+/[\w\0]", text.outline)]
    if paths and name not in ("get", "post", "put", "patch", "delete", "fetch", "t"):
        return either(joined((Hole(), path)) for path in paths)
    return arguments[0] if len(arguments) == 1 and isinstance(arguments[0], Hole) else Hole()


def _is_spread_helper(first: Value) -> bool:
    """Compilers write `{...a, b}` as `helper(helper({}, a), {b})`."""
    is_empty = isinstance(first, Written) and first.node.type == "object" and not first.node.named_child_count
    return is_empty or isinstance(first, Merged)


def _on_array(name: str, array: Array, first: Value) -> Value:
    if name == "filter":
        return Array(tuple(item for item in array.items if item != UNDEFINED and fixed(item) != ""))
    if name == "join":
        return joined([part for item in array.items for part in (first, item)][1:])
    return array if name == "map" else Hole()


def _replaced(text: Text, pattern: Value, replacement: Value) -> Value:
    """Filling in `{id}` or `:id` keeps the name, which says more than the variable's. A regex only tidies."""
    wanted = fixed(pattern)
    if not wanted or wanted[0] in "{:" or not all(isinstance(one, Text | Hole) for one in options_of(replacement)):
        return text
    pieces: list[Value] = []
    for part in text.parts:
        between = [Text((one,)) for one in part.split(wanted)] if isinstance(part, str) else [part]
        pieces += [piece for one in between for piece in (replacement, one)][1:]
    return joined(pieces)
