"""Parse a very long JSON text in parts. Parsed all at once, it would take six times its size in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

_PART_BYTES = 8 << 20
_MAX_DEPTH = 6  # each level reads the text again
_MIN_ITEMS = 16  # a list with fewer is a wrapper, and one of its items is the long one
_decode_one_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode

Parser = Callable[[str | bytes], Any]


class LongList:
    """Stands in for a list that is not yet parsed."""

    def __init__(self, items: list[msgspec.Raw], parse: Parser) -> None:
        self._items = items
        self._parse = parse

    def parts(self) -> Iterator[list[Any]]:
        """Yield the items, many at a time."""
        step = max(1, len(self._items) * _PART_BYTES // sum(map(len, self._items)))
        for start in range(0, len(self._items), step):
            part = self._parse(b"[%b]" % b",".join(self._items[start : start + step]))
            if isinstance(part, list):
                yield part


def parse_in_parts(text: str | bytes | msgspec.Raw, parse: Parser, depth: int = 0) -> Any:
    """Like `parse(text)`, but with a `LongList` for each list that is very long."""
    if len(text) > _PART_BYTES and depth < _MAX_DEPTH:
        try:
            children = _decode_one_level(text)
        except (ValueError, RecursionError):  # `parse` may be more lenient
            pass
        else:
            if isinstance(children, dict):
                return {key: parse_in_parts(child, parse, depth + 1) for key, child in children.items()}
            if len(children) < _MIN_ITEMS:
                return [parse_in_parts(child, parse, depth + 1) for child in children]
            return LongList(children, parse)
    return parse(bytes(text) if isinstance(text, msgspec.Raw) else text)
