"""The named types of a spec. Each is read once, after its first mention, so cycles need no recursion."""

from collections.abc import Callable
from typing import Any

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, Schema


class NamedTypes:
    def __init__(self, read: Callable[[Any], Schema]) -> None:
        self._read = read
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._waiting: dict[str, Any] = {}

    def reference(self, identity: str, wanted: str, source: Any) -> Schema:
        if identity not in self._names:
            name = self._names[identity] = unused(wanted, self._taken)
            self._waiting[name] = source
        return {"$ref": REF_PREFIX + self._names[identity]}

    def definitions(self) -> dict[str, Schema]:
        """Call it last."""
        done = {}
        while self._waiting:
            name, source = self._waiting.popitem()
            done[name] = self._read(source)
        return dict(sorted(done.items()))
