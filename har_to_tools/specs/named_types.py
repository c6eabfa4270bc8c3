"""Collects the named types of a WSDL or protobuf spec."""

from collections.abc import Callable
from typing import Any

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import REF_PREFIX, Schema


class NamedTypes:
    """Hands out references to types, and converts each type once at the end. So cycles need no recursion."""

    def __init__(self, convert: Callable[[Any], Schema]) -> None:
        self._convert = convert
        self._names: dict[str, str] = {}  # by the ID of the type
        self._taken_names: set[str] = set()
        self._pending: dict[str, Any] = {}

    def reference(self, type_id: str, preferred_name: str, source_type: Any) -> Schema:
        """Return a `$ref` to a type, and queue the type for conversion if it is new."""
        if type_id not in self._names:
            name = self._names[type_id] = claim_unique_name(preferred_name, self._taken_names)
            self._pending[name] = source_type
        return {"$ref": REF_PREFIX + self._names[type_id]}

    def build_definitions(self) -> dict[str, Schema]:
        """Convert every type that was referred to, and return the schemas by name. Call this last."""
        definitions = {}
        while self._pending:
            name, source_type = self._pending.popitem()
            definitions[name] = self._convert(source_type)
        return dict(sorted(definitions.items()))
