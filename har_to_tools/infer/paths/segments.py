"""Split a path into segments, and recognise the values among them by their form.

Inference splits more finely than at slashes, because only a part of `17.json` or `Users(5)` is a parameter. Each such
part counts as a segment of its own.
"""

import re
from functools import lru_cache

from har_to_tools.words.sensitive import MASK
from har_to_tools.words.splitting import looks_like_identifier
from har_to_tools.words.verbs import READ_VERBS, possible_write_verb, verb_words, write_verb

# The segment that stands for a path parameter.
PARAMETER = "\0"
# Starts a segment that follows the previous one without a slash: `.json`, `:cancel`, and the brackets of `Users(5)`.
NO_SLASH = "\1"
# What a script puts in a path when it has no id.
MISSING_VALUES = ("undefined", "null", "NaN")

_WITH_SUFFIX = re.compile(r"(.+?)(\.(?:json|xml)|:[a-z][A-Za-z]+)")
_DOWNLOAD = re.compile(r"(.+?)(\.(?:csv|pdf|xlsx?|zip|txt|html?))")
_WITH_KEY = re.compile(r"([A-Za-z_]\w*)(\('?)(.+?)('?\))")  # as in OData
_NEVER_IN_A_NAME = re.compile(r"[^\w.$@:!()+,=-]|[\x00-\x1f]|=.|.,.")
_API_VERSION = re.compile(r"\d{1,2}(\.\d+){0,2}|\d{4}-\d\d(-\d\d)?")


@lru_cache(maxsize=16384)
def split_segment(url_segment: str) -> tuple[str, ...]:
    """Split the text between two slashes into the parts that may each be a parameter."""
    text = url_segment.replace(PARAMETER, " ").replace(NO_SLASH, " ")
    if match := _WITH_KEY.fullmatch(text):
        name, opening, key, closing = match.groups()
        return name, NO_SLASH + opening, key, NO_SLASH + closing
    if match := _WITH_SUFFIX.fullmatch(text):
        stem, suffix = match.groups()
        if suffix.startswith(".") or _is_verb(suffix):
            return stem, NO_SLASH + suffix
    if match := _DOWNLOAD.fullmatch(text):
        stem, extension = match.groups()
        if looks_like_identifier(stem):
            return stem, NO_SLASH + extension
    return (text,)


def _is_verb(suffix: str) -> bool:
    words = verb_words(suffix)
    return bool(write_verb(words) or possible_write_verb(words) or words[0] in READ_VERBS or words[0] == "batch")


def is_name_segment(segment: str) -> bool:
    """Whether the segment is neither a parameter nor a suffix or bracket."""
    return segment[0] not in (PARAMETER, NO_SLASH)


@lru_cache(maxsize=16384)
def looks_like_value(segment: str, previous: str) -> bool:
    """Whether the segment's form alone makes it a parameter. `previous` is empty for the first segment."""
    if segment[0] == NO_SLASH:
        return False
    if previous.startswith(NO_SLASH + "(") or segment in MISSING_VALUES:
        return True
    if previous.lower() in ("", "api", "rest") and _API_VERSION.fullmatch(segment):
        return False
    return looks_like_identifier(segment) or bool(_NEVER_IN_A_NAME.search(segment) or MASK.search(segment))


def join_segments(segments: list[str]) -> str:
    path = ""
    for segment in segments:
        if segment[0] == NO_SLASH:
            path += segment[1:]
        elif path.endswith(("(", "('")):
            path += segment
        else:
            path += f"/{segment}"
    return path or "/"
