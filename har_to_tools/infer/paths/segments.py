"""Split a path into segments, and recognise the values among them by their form.

Inference splits more finely than at slashes, because only a part of `17.json` or `Users(5)` is a parameter. Each such
part counts as a segment of its own.
"""

import re

from har_to_tools.har.request import ROUTE_MARK
from har_to_tools.har.typed_values import MARKER
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.glossary import part_of_speech
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import looks_like_identifier
from har_to_tools.words.verbs import READ_VERBS, possible_write_verb, verb_words, write_verb

# The segment that stands for a path parameter.
PARAMETER = "\0"
# Starts a segment that follows the previous one without a slash: `.json`, `:cancel`, the text around the keys of
# `Users(5)`, and the marks of a route in the query.
NO_SLASH = "\1"
# What a script puts in a path when it has no id.
MISSING_VALUES = ("undefined", "null", "NaN")

_WITH_SUFFIX = re.compile(r"(.+?)(\.(?:json|xml)|:[a-z][A-Za-z]+)")
_DOWNLOAD = re.compile(r"(.+?)(\.(?:csv|pdf|xlsx?|zip|txt|html?))")
# OData's keys and function arguments: `Users(5)`, `Items(Order='17',Line=2)`, `Sales.Top(since=datetime'2026-01-31')`.
_WITH_KEYS = re.compile(r"([^\W\d][\w.]*)(\(.*\))")
_KEY = re.compile(r"[(,](?: ?[^\W\d]\w*=)?(?:[\w.]*'((?:[^']|'')*)'|([^',]+))(?=,|\)$)")
_MAX_KEYS = 16
_ISSUE_KEY = re.compile(r"[A-Z][A-Z\d_]+(?:-[A-Z\d_]+)*-\d+")  # `HR-7`, `SHOP-API-41`
_NEVER_IN_A_NAME = re.compile(r"[^\w.$@:!()+,=-]|[\x00-\x1f]|=.|.,.")
_WORD_WITH_MARKS = re.compile("[\u0900-\u0eff]+")  # in Indic scripts, Thai and Lao, `\w` does not match the vowels
_API_VERSION = re.compile(r"\d{1,2}(\.\d+){0,2}|\d{4}-\d\d(-\d\d)?")


@name_cache
def split_segment(url_segment: str) -> tuple[str, ...]:
    """Split the text between two slashes into the parts that may each be a parameter."""
    text = url_segment.replace(PARAMETER, " ").replace(NO_SLASH, " ")
    if ROUTE_MARK.fullmatch(text):
        return (NO_SLASH + text,)
    if match := _WITH_KEYS.fullmatch(text):
        return match[1], *_split_keys(match[2])
    if match := _WITH_SUFFIX.fullmatch(text):
        stem, suffix = match.groups()
        if suffix.startswith(".") or _is_verb(suffix):
            return stem, NO_SLASH + suffix
    if match := _DOWNLOAD.fullmatch(text):
        stem, extension = match.groups()
        if looks_like_identifier(stem):
            return stem, NO_SLASH + extension
    return (text,)


def _split_keys(brackets: str) -> list[str]:
    """Split `(A='x',B=2)` into its values and the text around them. If it is malformed, all of it is one value."""
    if brackets == "()":
        return [NO_SLASH + brackets]
    parts: list[str] = []
    position = literal_start = 0
    while position < len(brackets) - 1:
        key = _KEY.match(brackets, position)
        if not key or len(parts) >= 2 * _MAX_KEYS:
            return [NO_SLASH + "(", brackets[1:-1], NO_SLASH + ")"]
        position = key.end()
        is_quoted = key[1] is not None
        if is_quoted or not _is_alias(key[2]):
            start, end = key.span(1 if is_quoted else 2)
            value = brackets[start:end].replace("''", "'") or MISSING_VALUES[0]
            parts += NO_SLASH + brackets[literal_start:start], value
            literal_start = end
    return [*parts, NO_SLASH + brackets[literal_start:]]


def _is_alias(value: str) -> bool:
    """Whether it is like `@p1`, which refers to a query parameter."""
    return value[0] == "@" and value[1:].isidentifier()


def _is_verb(suffix: str) -> bool:
    words = verb_words(suffix)
    if write_verb(words) or possible_write_verb(words) or words[0] in READ_VERBS or words[0] == "batch":
        return True
    kind = part_of_speech(words[0])
    return kind == "verb" or (len(words) > 1 and kind in ("mostly verb", "mostly noun"))  # `:testIamPermissions`


def is_route_mark(segment: str) -> bool:
    """Whether the segment leads to a part of the route that is in the query, as `?route=/` does."""
    return segment[:1] == NO_SLASH and ROUTE_MARK.fullmatch(segment, 1) is not None


def opens_key(segment: str) -> bool:
    """Whether the segment is the text before a key or a function's argument, such as `(` or `',Line=`."""
    return segment[:1] == NO_SLASH and segment[-1] in "(,='" and not is_route_mark(segment)


def is_name_segment(segment: str) -> bool:
    """Whether the segment is neither a parameter nor a suffix or bracket."""
    return segment[0] not in (PARAMETER, NO_SLASH)


@name_cache
def looks_like_value(segment: str, previous: str) -> bool:
    """Whether the segment's form alone makes it a parameter. `previous` is empty for the first segment."""
    if segment[0] == NO_SLASH:
        return False
    if opens_key(previous) or segment in MISSING_VALUES or MARKER.search(segment):
        return True
    if _ISSUE_KEY.fullmatch(segment) and not write_verb(verb_words(segment)):  # a verb may choose the handler
        return True
    if (previous.lower() in ("", "api", "rest") or previous[1:].endswith("/")) and _API_VERSION.fullmatch(segment):
        return False
    if _WORD_WITH_MARKS.fullmatch(segment) and all(map(is_interface_word, plain_words(segment))):
        return False
    return looks_like_identifier(segment) or bool(_NEVER_IN_A_NAME.search(segment) or MASK.search(segment))


def join_segments(segments: list[str]) -> str:
    if NO_SLASH not in (path := "/" + "/".join(segments)):
        return path
    path = ""
    for previous, segment in zip(("", *segments), segments, strict=False):
        if segment[0] == NO_SLASH:
            path += segment[1:]
        elif opens_key(previous) or is_route_mark(previous):
            path += segment
        else:
            path += f"/{segment}"
    return path or "/"
