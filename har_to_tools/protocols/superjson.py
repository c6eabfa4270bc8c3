"""superjson, which sends a value as `{"json": ..., "meta": {"values": ...}}`, with the types that JSON lacks.

The types are kept as a tree of field names, in which `[]` stands for every item of a list: `{"from": "Date"}`.
"""

from collections.abc import Iterator
from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.protocols.base import as_object, is_plain_key
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.splitting import split_words

VALUE_KEY = "json"
_ITEM = "[]"
_KEPT_TYPES = ("Date", "bigint", "set", "map", "URL")
_MAX_DEPTH = 8


def is_wrapped(value: Any) -> bool:
    return isinstance(value, dict) and VALUE_KEY in value and value.keys() <= {VALUE_KEY, "meta"}


def unwrap(wrapped: dict[str, Any]) -> tuple[Any, Any]:
    """Return the value without its undefined fields, and the tree of its types."""
    notes = as_object(wrapped.get("meta")).get("values")
    if isinstance(notes, list):  # the type of the whole value
        notes = {"": notes}
    names = {path: note[0] for path, note in as_object(notes).items() if isinstance(note, list) and note}
    value, types = _read(wrapped[VALUE_KEY], (), names)
    return (Opaque.MISSING if value is None else value), types


def _read(value: Any, path: tuple[str, ...], names: dict[str, Any]) -> tuple[Any, Any]:
    name = names.get(".".join(path))
    if name in _KEPT_TYPES:
        return value, name
    if not names or len(path) >= _MAX_DEPTH:
        return value, None
    if isinstance(value, list):
        items = [_read(item, (*path, str(index)), names) for index, item in enumerate(value)]
        item_types = next((types for _, types in items if types), None)
        return [item for item, _ in items], item_types and {_ITEM: item_types}
    if isinstance(value, dict):
        defined = (key for key in value if names.get(".".join((*path, key))) != "undefined")
        fields = {key: _read(value[key], (*path, key), names) for key in defined}
        field_types = {key: types for key, (_, types) in fields.items() if types and _is_field_name(key)}
        return {key: child for key, (child, _) in fields.items()}, field_types
    return value, None


def _is_field_name(key: str) -> bool:
    """Whether the key is safe to publish. The keys of a map may be ids or people's names."""
    words = split_words(key)
    may_be_data = any(word.isdigit() or (may_be_person_name(word) and not is_common_word(word)) for word in words)
    return is_plain_key(key) and "." not in key and not may_be_data


def wrap(value: Any, types: Any) -> dict[str, Any]:
    """Wrap a value, and note the type of each part that the tree has one for."""
    notes = {".".join(path): [name] for path, name in _typed_paths(value, types, ())}
    return {VALUE_KEY: value} | ({"meta": {"values": notes.get("", notes)}} if notes else {})


def _typed_paths(value: Any, types: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(types, str) and value is not None:
        yield path, types
    elif isinstance(types, dict) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _typed_paths(item, types.get(_ITEM), (*path, str(index)))
    elif isinstance(types, dict) and isinstance(value, dict):
        for key, child in value.items():
            yield from _typed_paths(child, types.get(key), (*path, key))
