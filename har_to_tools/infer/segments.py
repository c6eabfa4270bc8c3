"""Cutting a path into the pieces that can be parameters, and finding those that show it by their form."""

import re
from functools import lru_cache

from har_to_tools.words.sensitive import MASK
from har_to_tools.words.splitting import looks_like_identifier
from har_to_tools.words.verbs import READS, acting_verb, verb_words, write_verb

PARAMETER = "\0"
# Starts a piece that follows without a slash: `.json`, `:cancel`, and the brackets of `Users(5)`.
GLUE = "\1"

_SUFFIX = re.compile(r"(.+?)(\.(?:json|xml)|:[a-z][A-Za-z]+)")
_DOWNLOAD = re.compile(r"(.+?)(\.(?:csv|pdf|xlsx?|zip|txt|html?))")
_KEYED = re.compile(r"([A-Za-z_]\w*)(\('?)(.+?)('?\))")
_NOT_IN_NAMES = re.compile(r"[^\w.$@:!()+,=-]|[\x00-\x1f]|=.|.,.")
MISSING_VALUES = ("undefined", "null", "NaN")
_API_VERSION = re.compile(r"\d{1,2}(\.\d+){0,2}|\d{4}-\d\d(-\d\d)?")


@lru_cache(maxsize=16384)
def pieces(segment: str) -> tuple[str, ...]:
    segment = segment.replace(PARAMETER, " ").replace(GLUE, " ")
    if keyed := _KEYED.fullmatch(segment):
        return keyed[1], GLUE + keyed[2], keyed[3], GLUE + keyed[4]
    if (split := _SUFFIX.fullmatch(segment)) and (split[2][0] == "." or _is_verb(split[2])):
        return split[1], GLUE + split[2]
    if (split := _DOWNLOAD.fullmatch(segment)) and looks_like_identifier(split[1]):
        return split[1], GLUE + split[2]
    return (segment,)


def _is_verb(suffix: str) -> bool:
    words = verb_words(suffix)
    return bool(write_verb(words) or acting_verb(words) or words[0] in READS or words[0] == "batch")


@lru_cache(maxsize=16384)
def is_value(piece: str, before: str) -> bool:
    """Whether the form alone makes it a parameter. `before` is the piece before, or empty."""
    if piece[0] == GLUE:
        return False
    if before.startswith(GLUE + "(") or piece in MISSING_VALUES:
        return True
    if before.lower() in ("", "api", "rest") and _API_VERSION.fullmatch(piece):
        return False
    return looks_like_identifier(piece) or bool(_NOT_IN_NAMES.search(piece) or MASK.search(piece))


def join(parts: list[str]) -> str:
    path = ""
    for part in parts:
        path += part[1:] if part[0] == GLUE else part if path.endswith(("(", "('")) else f"/{part}"
    return path or "/"
