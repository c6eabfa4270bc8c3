"""Aliases that every model vendor accepts, for names that some vendor would refuse."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from zlib import crc32

MAX_LENGTH = 64
KEY = re.compile(rf"[A-Za-z_][A-Za-z0-9_]{{0,{MAX_LENGTH - 1}}}")
NAME = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{MAX_LENGTH - 1}}}")
_NOT_IN_IDENTIFIERS = re.compile(r"[^A-Za-z0-9_]+")
# An MCP client puts the server's name before a tool's: `mcp__har-to-tools__NAME` must fit in 64 characters.
_MAX_SERVED_LENGTH = 45
_SERVED_END_LENGTH = 12


def make_aliases(names: Iterable[str], legal: re.Pattern[str] = KEY, reserved: Collection[str] = ()) -> dict[str, str]:
    """Map each name to a distinct legal name. A legal name maps to itself; `filter[name]` gives `filter_name`."""
    chosen = {name: name if legal.fullmatch(name) and name not in reserved else "" for name in names}
    if all(chosen.values()):
        return chosen
    taken = {*chosen.values(), *reserved}
    for name in sorted(name for name, alias in chosen.items() if not alias):
        chosen[name] = claim_unique_name(to_identifier(name), taken)
    return chosen


def served_names(names: Collection[str]) -> dict[str, str]:
    """Map each name to a legal one with room for an MCP client's prefix. `shop.get_order` gives `shop_get_order`.

    A long name loses its middle and gets a checksum, so it never passes to another operation as a numbered one could.
    """
    served = {name: name if NAME.fullmatch(name) else to_identifier(name) for name in names}
    counts = Counter(served.values())
    for name, alias in served.items():
        if len(alias) > _MAX_SERVED_LENGTH or (alias != name and counts[alias] > 1):
            checksum = f"_{crc32(name.encode(errors='replace')):08x}"[:7]
            room = _MAX_SERVED_LENGTH - len(checksum)
            if len(alias) > room:
                start, end = alias[: room - _SERVED_END_LENGTH - 1], alias[-_SERVED_END_LENGTH:]
                alias = f"{start.rsplit('_', 1)[0]}_{end.split('_', 1)[-1]}"  # whole words, if there are any
            served[name] = alias + checksum
    return served


def romanise(text: str) -> str:
    """Spell the letters that are not ASCII in lower-case ASCII."""
    if text.isascii():
        return text
    from anyascii import anyascii  # imported late: most APIs never need it

    return "".join(letter if letter.isascii() else anyascii(letter).lower() for letter in text)


def to_identifier(name: str) -> str:
    """Return the name in ASCII letters, digits and underscores: `검색어` gives `geomsaegeo`."""
    text = _NOT_IN_IDENTIFIERS.sub("_", romanise(name)).strip("_") or "field"
    return (f"_{text}" if text[0].isdigit() else text)[:MAX_LENGTH]


def claim_unique_name(wanted: str, taken: set[str]) -> str:
    """Return `wanted`, with a number added if it is already taken, and add the result to `taken`."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        suffix = f"_{number}"
        name = wanted[: MAX_LENGTH - len(suffix)] + suffix
    taken.add(name)
    return name
