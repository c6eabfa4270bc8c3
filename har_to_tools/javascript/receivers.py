"""Tells an HTTP client from a map, by what else a script does with the same name. Both have `get` and `delete`."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from itertools import islice

from har_to_tools.javascript.words import WordIndex

_MAX_CLIENT_USES = 500
_MAX_NAME_LENGTH = 60
_REACH_OF_A_MINIFIED_NAME = 2_000  # in bytes; further away, the same name is likely another variable
_REACH_OF_A_MAP = 300  # less, because a mistake here loses a request
_CLIENT_USE = re.compile(rb"\.(?:post\(|interceptors\.)")
_NAME_CHARACTER = re.compile(rb"[\w$.]")
_NAME = re.compile(rb"[\w$]*")
_TAKES_NO_TEXT = re.compile(rb"\(\d*\)")
# By a word that shows a map: what stands between the map's name and that word.
_MAP_USES = {"has": b".", "Map": b"=new ", "WeakMap": b"=new ", "Set": b"=new "}


class Receivers:
    """The objects whose methods one script calls. It reads only the text, and parses nothing."""

    def __init__(self, source: bytes, index: WordIndex) -> None:
        self._source = source
        self._index = index

    def is_client(self, start: int, end: int) -> bool:
        """Whether the script also does with the object at this range what only an HTTP client is for."""
        name = self._source[start:end]
        return any(
            self._source.endswith(name, 0, offset)
            and not _NAME_CHARACTER.match(self._source, offset - len(name) - 1, offset - len(name))
            and (len(name) > 2 or abs(offset - start) < _REACH_OF_A_MINIFIED_NAME)
            for offset in self._client_uses
        )

    def may_send(self, offset: int, method: str) -> bool:
        """Whether the call of the method at this offset may send a request, going by its name alone.

        A call that is given a path is found from that path too, whatever its receiver seems to be.
        """
        receiver = self._name_before(offset, b".")
        if receiver == b"this":
            return True
        if _TAKES_NO_TEXT.match(self._source, offset + len(method)):
            return False
        return method not in ("get", "delete") or not self._is_map(receiver, offset)

    def _is_map(self, name: bytes, offset: int) -> bool:
        uses = self._map_uses.get(name, []) if name else []
        if len(name) <= 2:
            uses = uses[bisect_left(uses, offset - _REACH_OF_A_MAP) : bisect_left(uses, offset + _REACH_OF_A_MAP)]
        return bool(uses) and not self.is_client(offset - len(name) - len("."), offset - len("."))

    def _name_before(self, offset: int, link: bytes) -> bytes:
        if not self._source.endswith(link, 0, offset):
            return b""
        end = offset - len(link)
        backwards = _NAME.match(self._source[max(end - _MAX_NAME_LENGTH, 0) : end][::-1])
        return backwards[0][::-1] if backwards else b""

    @cached_property
    def _client_uses(self) -> list[int]:
        return [match.start() for match in islice(_CLIENT_USE.finditer(self._source), _MAX_CLIENT_USES)]

    @cached_property
    def _map_uses(self) -> dict[bytes, list[int]]:
        uses = defaultdict(list)
        for word, link in _MAP_USES.items():
            for offset in self._index.find(word, 0, len(self._source)):
                uses[self._name_before(offset, link)].append(offset)
        return {name: sorted(offsets) for name, offsets in uses.items()}
