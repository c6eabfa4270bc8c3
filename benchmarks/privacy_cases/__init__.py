"""Small recordings, each with the texts that must not be published and the names that must."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Case(NamedTuple):
    name: str
    entries: list[dict[str, Any]]
    hidden: Sequence[str] = ()
    kept: Sequence[str] = ()
