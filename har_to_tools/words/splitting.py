"""Split names into words, inflect those words, and tell identifiers from names."""

import re

import inflection

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache

_WORD = lazy_pattern(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_HANDLER_SUFFIX = lazy_pattern(r"\.(do|action|json|xml|php|aspx?|ashx|asmx|svc|jsp|cgi|html?|ajax|dwr)$", re.I)
# Words that English inflection rules get wrong, or that never name a collection.
_UNINFLECTED_WORDS = frozenset(
    """status alias access address analysis process progress class business bus canvas cors dns https ios
    kubernetes k8s news os redis series sms ssl tls aws cms gps this is has as us its data metadata media
    meta postgres prometheus jenkins previous various pos""".split()
)
_IDENTIFIER = lazy_pattern(
    r"""
      -?\d+(?:[.,:_-]\d+)*                    # numbers, dates, versions, lists of numbers
    | .*[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}.*
    | (?=.*\d)[0-9a-f]{7,}                    # hashes and object ids
    | .*\d{4}-\d\d-\d\d.*
    | .*\d{4,}.*
    | .+@.+
    | [a-z]{1,10}[-_]\d{2,}                   # ORD-17
    """,
    re.I | re.X | re.S,
)
# A name that only a programmer would write.
CODE_STYLE_NAME = re.compile(r"^[a-z]+[A-Z]|\.(do|php|aspx?|jsp|action|cgi|svc|ashx)$")
_LONG_ALPHANUMERIC_RUN = lazy_pattern(r"[A-Za-z0-9]{10,}")
_SCREEN_CODE = lazy_pattern(r"[A-Za-z_]{2,}\d+[A-Za-z_]*\d*")
_BEFORE_NUMBER = lazy_pattern(r"_(?=\d)")
_VERSION = lazy_pattern(r"v\d+(?:[._]\d+)*(?:(?:alpha|beta)\d*)?", re.I)


def wordset(text: str) -> frozenset[str]:
    """The set of the words in a text, which is how word lists are written in the source."""
    return frozenset(text.split())


@name_cache
def split_words(name: str) -> tuple[str, ...]:
    """The words of a name in lower case: `getHTTPLogs_v2` gives get, http, logs, v, 2."""
    return tuple(map(str.lower, _WORD.findall(name)))


@name_cache
def without_handler_suffix(segment: str) -> str:
    """Remove a file extension and any `;` parameters: `selectDeptList.do` gives `selectDeptList`."""
    return _HANDLER_SUFFIX.sub("", segment.partition(";")[0])


@name_cache
def singular(word: str) -> str:
    if word in _UNINFLECTED_WORDS or word.endswith(("ss", "sis")) or len(word) < 3:
        return word
    if word.endswith(("bases", "caches", "cookies", "drives", "archives", "leaves", "menus")):
        return word[:-1]
    return inflection.singularize(word) if word.endswith("s") or word in ("people", "children") else word


@name_cache
def plural(word: str) -> str:
    return word if word in _UNINFLECTED_WORDS or not word.isascii() else inflection.pluralize(word)


def is_plural(word: str) -> bool:
    return singular(word) != word


@name_cache
def is_version(segment: str) -> bool:
    """Whether the path segment is an API version: `v2`, `v1beta1`."""
    return _VERSION.fullmatch(segment) is not None


def looks_random(text: str) -> bool:
    """Whether the text holds a run that changes between digits and cases too often to be words."""
    for run in _LONG_ALPHANUMERIC_RUN.findall(text):
        parts = _WORD.findall(run)
        number_count = sum(part.isdigit() for part in parts)
        min_average_length = 3.2 if number_count else 2.7  # real words are longer on average
        if number_count >= 3 or (len(parts) >= 5 and len(run) / len(parts) < min_average_length):
            return True
    return False


@name_cache
def looks_like_identifier(text: str) -> bool:
    """Whether the form alone shows that this is a value, and not a name that a programmer chose."""
    if text.isdigit():
        return True
    if _HANDLER_SUFFIX.search(text):  # `BRD1001.do` names a screen, `1001.json` a record
        stem = without_handler_suffix(text)
        return looks_like_identifier(stem) and not _SCREEN_CODE.fullmatch(stem)
    return _IDENTIFIER.fullmatch(text) is not None or looks_random(text)


@name_cache
def snake_case(name: str) -> str:
    return _BEFORE_NUMBER.sub("", "_".join(split_words(name)))


def pascal_case(name: str) -> str:
    return "".join(map(str.capitalize, split_words(name)))
