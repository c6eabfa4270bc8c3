"""Truncates a large value by its structure, so that what is left is still valid JSON."""

from collections import Counter
from itertools import islice, repeat
from typing import Any, NamedTuple

from har_to_tools.har.exact_json import write_json
from har_to_tools.privacy.results import mask_secrets

DEFAULT_MAX_CHARS = 20_000
_MAX_ITEMS = 1_000
_MAX_NOTES = 12
_MAX_KEY_LENGTH_IN_NOTE = 40


class _SizeLimits(NamedTuple):
    items: int  # of each array
    characters: int  # of each string
    keys: int  # of each object
    depth: int


_GENEROUS = _SizeLimits(items=_MAX_ITEMS, characters=2_000, keys=500, depth=64)
# Tried in this order. A few complete records are more useful than many incomplete ones, so arrays shrink first.
_LIMITS = (
    *(_GENEROUS._replace(items=items) for items in (_MAX_ITEMS, 300, 100, 50, 25, 12, 6)),
    _SizeLimits(items=3, characters=500, keys=200, depth=64),
    _SizeLimits(items=2, characters=200, keys=100, depth=8),
    _SizeLimits(items=1, characters=200, keys=60, depth=6),
    _SizeLimits(items=1, characters=100, keys=40, depth=4),
    _SizeLimits(items=1, characters=60, keys=20, depth=3),
    _SizeLimits(items=1, characters=40, keys=10, depth=2),
    _SizeLimits(items=1, characters=40, keys=4, depth=1),
    _SizeLimits(items=0, characters=40, keys=0, depth=0),
)


def truncate(value: Any, max_chars: int = DEFAULT_MAX_CHARS, *, masks_secrets: bool = False) -> tuple[Any, list[str]]:
    """Return the value cut to about `max_chars` of JSON, and notes on what was left out. Zero means no limit."""
    try:
        length = _json_length(value)
    except UnicodeEncodeError:  # JSON may escape half of a surrogate pair, which cannot be written out
        value = _as_valid_text(value)
        length = _json_length(value)
    fits = not max_chars or length <= max_chars
    # A long text is often all that was asked for, so the first try gives it most of the space.
    tries = [_GENEROUS._replace(characters=max_chars * 4 // 5), *_LIMITS]
    while not fits and len(tries) > 1 and _room_left(value, tries[0], max_chars) < 0:
        del tries[0]
    if masks_secrets:
        # Mask first, since a cut could split a secret. Items that every cut leaves out need no masking.
        value = mask_secrets(value, None if fits else tries[0].items)
    if fits and (not max_chars or _json_length(value) <= max_chars):  # masks may have made it longer
        return value, []
    for limits in tries:
        truncator = _Truncator(limits)
        truncated = truncator.cut(value, "$", 0)
        if _json_length(truncated) <= max_chars:
            break
    return truncated, truncator.notes()


def _room_left(value: Any, limits: _SizeLimits, room: int, depth: int = 0) -> int:
    """The most that can be left of `room` after the cut value, however it is masked. Counting stops below zero."""
    if depth >= limits.depth or not isinstance(value, dict | list):
        return room - 1
    items = islice(value.items(), limits.keys) if isinstance(value, dict) else zip(repeat(""), value[: limits.items])
    for key, child in items:
        room = _room_left(child, limits, room - len(key) - 1, depth + 1)
        if room < 0:
            break
    return room


def _as_valid_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {_as_valid_text(key): _as_valid_text(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_as_valid_text, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _json_length(value: Any) -> int:
    return len(write_json(value))


class _Truncator:
    """Cuts a value to one set of limits, and counts what it leaves out."""

    def __init__(self, limits: _SizeLimits) -> None:
        self._limits = limits
        self._left_out: Counter[tuple[str, str]] = Counter()  # by path and unit

    def cut(self, value: Any, path: str, depth: int) -> Any:
        limits = self._limits
        is_too_deep = depth >= limits.depth
        if isinstance(value, str) and len(value) > limits.characters:
            return value[: limits.characters] + self._leave_out(path, len(value) - limits.characters, "characters")
        if isinstance(value, list):
            count = 0 if is_too_deep else limits.items
            # Counted before the children, so that the notes list outer cuts first.
            marker = [self._leave_out(path, len(value) - count, "items")] if len(value) > count else []
            return [self.cut(item, f"{path}[]", depth + 1) for item in value[:count]] + marker
        if isinstance(value, dict):
            count = 0 if is_too_deep else limits.keys
            marker_field = {"…": self._leave_out(path, len(value) - count, "fields")} if len(value) > count else {}
            fields = {
                key: self.cut(child, f"{path}.{key[:_MAX_KEY_LENGTH_IN_NOTE]}", depth + 1)
                for key, child in islice(value.items(), count)
            }
            return fields | marker_field
        return value

    def notes(self) -> list[str]:
        notes = [f"{count} {unit} of {path}" for (path, unit), count in self._left_out.items()]
        if len(notes) > _MAX_NOTES:
            return [*notes[:_MAX_NOTES], f"parts of {len(notes) - _MAX_NOTES} more fields"]
        return notes

    def _leave_out(self, path: str, count: int, unit: str) -> str:
        """Count a cut, and return the marker that stands in its place."""
        self._left_out[path, unit] += count
        return f"… {count} more {unit} left out"
