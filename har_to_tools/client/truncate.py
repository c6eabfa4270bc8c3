"""Cutting a large value down by its structure, so that what is left is still valid JSON."""

from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from har_to_tools.privacy.results import without_secrets

DEFAULT_MAX_CHARS = 20_000
_MOST_ITEMS = 1_000


class _Room(NamedTuple):
    items: int
    characters: int
    keys: int
    depth: int


# Fewer whole records are of more use than many mutilated ones, so lists give way first.
_ROOMS = (
    *(_Room(items, 2_000, 500, 64) for items in (_MOST_ITEMS, 300, 100, 50, 25, 12, 6)),
    _Room(3, 500, 200, 64),
    _Room(2, 200, 100, 8),
    _Room(1, 200, 60, 6),
    _Room(1, 100, 40, 4),
    _Room(1, 60, 20, 3),
    _Room(1, 40, 10, 2),
    _Room(1, 40, 4, 1),
    _Room(0, 40, 0, 0),
)
_MAX_NOTES = 12


def shorten(value: Any, max_chars: int = DEFAULT_MAX_CHARS, *, masks_secrets: bool = False) -> tuple[Any, list[str]]:
    """The value within about `max_chars` of JSON, and what was left out. Zero means no limit."""
    fits = not max_chars or _size(value) <= max_chars
    if masks_secrets:  # before a text is cut in the middle of a key, but not for items that no cut would show
        value = without_secrets(value, None if fits else _MOST_ITEMS)
    if fits and (not max_chars or _size(value) <= max_chars):
        return value, []
    # A long text is often all that was asked for, so it first gets most of the room.
    for room in (_Room(_MOST_ITEMS, max_chars * 4 // 5, 500, 64), *_ROOMS):
        cut = _Cut(room)
        kept = cut.apply(value, "$", 0)
        if _size(kept) <= max_chars:
            break
    notes = [f"{count} {what} of {path}" for (path, what), count in cut.left_out.items()]
    more = [f"parts of {len(notes) - _MAX_NOTES} more fields"] if len(notes) > _MAX_NOTES else []
    return kept, notes[:_MAX_NOTES] + more


def _size(value: Any) -> int:
    return len(msgspec.json.encode(value).decode())


class _Cut:
    def __init__(self, room: _Room) -> None:
        self._room = room
        self.left_out: Counter[tuple[str, str]] = Counter()

    def apply(self, value: Any, path: str, depth: int) -> Any:
        room = self._room
        is_deep = depth >= room.depth
        if isinstance(value, str) and len(value) > room.characters:
            return value[: room.characters] + self._marker(path, len(value) - room.characters, "characters")
        if isinstance(value, list):
            count = 0 if is_deep else room.items
            rest = [self._marker(path, len(value) - count, "items")] if len(value) > count else []
            return [*(self.apply(item, f"{path}[]", depth + 1) for item in value[:count]), *rest]
        if isinstance(value, dict):
            count = 0 if is_deep else room.keys
            others = {"…": self._marker(path, len(value) - count, "fields")} if len(value) > count else {}
            kept = islice(value.items(), count)
            return {key: self.apply(child, f"{path}.{key[:40]}", depth + 1) for key, child in kept} | others
        return value

    def _marker(self, path: str, count: int, what: str) -> str:
        self.left_out[path, what] += count
        return f"… {count} more {what} left out"
