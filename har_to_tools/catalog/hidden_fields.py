"""How a catalog remembers the arguments that `hide_fields` hides, without publishing their names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from hashlib import sha256

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import referenced_name

_ANY_NAME = "*"
_DIGEST_LENGTH = 8


def digest_patterns(patterns: Iterable[str], catalog: Catalog) -> list[str]:
    """Return the value of `Catalog.hidden_fields`. A wildcard cannot be digested, so it stands for every name."""
    holders = {holder.casefold() for operation in catalog.operations for holder in _holders(operation)}
    digests = set()
    for pattern in map(str.casefold, patterns):
        holder_pattern, _, name = pattern.strip().rpartition(".")
        digests.add(_digest(pattern))  # the dot may be part of the name
        name = _ANY_NAME if "*" in name or "?" in name else name
        if not holder_pattern:
            digests.add(_digest(name))
        digests.update(_digest(f"{holder}.{name}") for holder in holders if fnmatchcase(holder, holder_pattern))
    return sorted(digests)


def is_hidden_argument(name: str, operation: Operation, catalog: Catalog) -> bool:
    """Whether `hide_fields` may cover a name that the operation does not list."""
    if not catalog.hidden_fields:
        return False
    prefixes = ["", *(f"{holder}." for holder in _holders(operation))]
    return any(_digest(prefix + last) in catalog.hidden_fields for prefix in prefixes for last in (name, _ANY_NAME))


def _holders(operation: Operation) -> list[str]:
    return [operation.name, *filter(None, map(referenced_name, operation.body.values()))]


def _digest(text: str) -> str:
    return sha256(text.strip().casefold().encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]
