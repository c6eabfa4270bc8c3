"""Evaluates the operators and standard functions that URLs are built with."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from har_to_tools.javascript.values import (
    GAP,
    UNDEFINED,
    Array,
    ConfiguredClient,
    Constant,
    Definition,
    MergedObject,
    Text,
    Unknown,
    Value,
    any_of,
    concatenate,
    known_string,
    options_of,
    texts_of,
)

if TYPE_CHECKING:
    from har_to_tools.javascript.members import MemberResolver

BASE_URL_KEYS = ("baseURL", "baseUrl", "prefixUrl", "basePath")
OPERATORS = ("+", "+=", "||", "??", "&&", "===", "==", "!==", "!=")
# These are treated as if they returned their argument, or the string that they are called on, unchanged.
_RETURN_ARGUMENT = ("encodeURIComponent", "encodeURI", "String", "stringify", "freeze", "resolve", "URLSearchParams")
_RETURN_RECEIVER = ("toString", "trim", "toUpperCase", "toLowerCase")
# These take a path and return something else: a response or, for `t`, a translation.
_NOT_URL_BUILDERS = ("get", "post", "put", "patch", "delete", "fetch", "t")
_PATH_START = re.compile(r"\0?/\w|\w+/[\w\0]")


def truthiness(value: Value) -> bool | None:
    """Return what a condition makes of the value, or None if that is unknown."""
    if isinstance(value, Text):
        if value.outline.strip(GAP):
            return True
        return False if value.known == "" else None
    if isinstance(value, Constant):
        return bool(value.value)
    return True if isinstance(value, Definition | ConfiguredClient) else None


def apply_operator(operator: str, left: Value, right: Value) -> Value:
    """Evaluate one of `OPERATORS`."""
    if operator in ("+", "+="):
        return concatenate((left, right)) if texts_of(left) or texts_of(right) else Unknown()
    if operator == "&&":
        is_true = truthiness(left)
        if is_true is None:
            return Unknown()
        return right if is_true else left
    if operator in ("||", "??"):
        return _apply_default(left, right)
    if not all(isinstance(operand, Constant) or known_string(operand) is not None for operand in (left, right)):
        return Unknown()
    are_equal = left == right
    return Constant(are_equal if operator.startswith("=") else not are_equal)


def _apply_default(value: Value, default: Value) -> Value:
    """Evaluate `value || default`.

    A literal default stands for an unknown setting only if it is a URL: `id || "new"` can still be any ID.
    """
    texts = texts_of(default)
    is_literal = bool(texts) or isinstance(default, Constant)
    is_url = any("/" in text.outline for text in texts)
    return default if truthiness(value) is False or is_url or not is_literal else value


def call(name: str, receiver: Value | None, arguments: tuple[Value, ...], members: "MemberResolver") -> Value | None:
    """Evaluate a call to a standard function or to a factory of HTTP clients. Any other call gives None."""
    first = arguments[0] if arguments else UNDEFINED
    if isinstance(receiver, Array):
        return _call_array_method(name, receiver, first)
    if receiver and (texts_of(receiver) or (isinstance(receiver, Unknown) and name in (*_RETURN_RECEIVER, "concat"))):
        return _call_string_method(name, receiver, arguments)
    if name in _RETURN_ARGUMENT and len(arguments) == 1:
        return first
    if name == "useCallback":
        return first
    if name == "URL":
        ignores_base_path = len(arguments) < 2 or any(text.outline.startswith("/") for text in texts_of(first))
        return first if ignores_base_path else concatenate((Unknown(), first))
    if name == "assign" or (len(arguments) == 2 and starts_spread(first)):
        return MergedObject(arguments)
    if len(arguments) == 1 and (keys := members.keys(first)) and "url" not in keys:
        for key in BASE_URL_KEYS:
            if key in keys:
                return ConfiguredClient(members.get(first, key))
    return None


def guess_result(name: str, arguments: tuple[Value, ...]) -> Value:
    """Guess the result of a function that cannot be followed. Given a path, it most likely adds a base URL to it."""
    paths = [text for argument in arguments[:2] for text in texts_of(argument) if _PATH_START.match(text.outline)]
    if paths and name not in _NOT_URL_BUILDERS:
        return any_of(concatenate((Unknown(), path)) for path in paths)
    if len(arguments) == 1 and isinstance(arguments[0], Unknown):
        return arguments[0]
    return Unknown()


def starts_spread(first_argument: Value) -> bool:
    """Whether the call looks like a compiled spread: compilers write `{...a, b}` as `helper(helper({}, a), {b})`."""
    if isinstance(first_argument, Definition):
        return first_argument.node.type == "object" and not first_argument.node.children()
    return isinstance(first_argument, MergedObject)


def _call_array_method(name: str, array: Array, argument: Value) -> Value:
    if name == "filter":
        return Array(tuple(item for item in array.items if item != UNDEFINED and known_string(item) != ""))
    if name == "join":
        return concatenate(_put_between(array.items, argument))
    return array if name == "map" else Unknown()


def _call_string_method(name: str, receiver: Value, arguments: tuple[Value, ...]) -> Value:
    if name == "concat":
        return concatenate((receiver, *arguments))
    if name in ("replace", "replaceAll") and len(arguments) == 2:
        return any_of(_replace(text, *arguments) for text in texts_of(receiver))
    return receiver if name in _RETURN_RECEIVER else Unknown()


def _replace(text: Text, pattern: Value, replacement: Value) -> Value:
    """Evaluate `text.replace(pattern, replacement)`.

    A placeholder such as `{id}` or `:id` is kept, since its name says more than the variable's.
    A regular expression is ignored, since it only tidies the URL.
    """
    old = known_string(pattern)
    is_string = all(isinstance(option, Text | Unknown) for option in options_of(replacement))
    if not old or old.startswith(("{", ":")) or not is_string:
        return text
    values: list[Value] = []
    for part in text.parts:
        if isinstance(part, str):
            values += _put_between((Text((rest,)) for rest in part.split(old)), replacement)
        else:
            values.append(part)
    return concatenate(values)


def _put_between(items: Iterable[Value], separator: Value) -> list[Value]:
    values: list[Value] = []
    for item in items:
        if values:
            values.append(separator)
        values.append(item)
    return values
