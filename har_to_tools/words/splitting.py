"""Splitting names into whole words, and telling identifiers from words."""

import re
from functools import lru_cache

import inflection

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_HANDLER_SUFFIX = re.compile(r"\.(do|action|json|xml|php|aspx?|ashx|asmx|svc|jsp|cgi|html?|ajax|dwr)$", re.I)
# Words that English inflection rules get wrong, or that never name a collection.
_INVARIANT = frozenset(
    """status alias access address analysis process progress class business bus canvas cors dns https ios
    kubernetes k8s news os redis series sms ssl tls aws cms gps this is has as us its data metadata media
    meta postgres prometheus jenkins previous various pos""".split()
)
_IDENTIFIER = re.compile(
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
PROGRAMMED = re.compile(r"^[a-z]+[A-Z]|\.(do|php|aspx?|jsp|action|cgi|svc|ashx)$")
_RUN = re.compile(r"[A-Za-z0-9]{10,}")
_VERSION = re.compile(r"v\d+(?:[._]\d+)*(?:(?:alpha|beta)\d*)?", re.I)


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=16384)
def split_words(name: str) -> tuple[str, ...]:
    """`getHTTPLogs_v2` gives get, http, logs, v, 2."""
    return tuple(word.lower() for word in _WORD.findall(name))


def without_handler_suffix(segment: str) -> str:
    """`selectDeptList.do` gives `selectDeptList`."""
    return _HANDLER_SUFFIX.sub("", segment.partition(";")[0])


@lru_cache(maxsize=8192)
def singular(word: str) -> str:
    if word in _INVARIANT or word.endswith(("ss", "sis")) or len(word) < 3:
        return word
    if word.endswith(("bases", "caches", "cookies", "drives", "archives", "leaves", "menus")):
        return word[:-1]
    return inflection.singularize(word) if word.endswith("s") or word in ("people", "children") else word


def plural(word: str) -> str:
    return word if word in _INVARIANT or not word.isascii() else inflection.pluralize(word)


def is_plural(word: str) -> bool:
    return singular(word) != word


@lru_cache(maxsize=4096)
def is_version(segment: str) -> bool:
    return _VERSION.fullmatch(segment) is not None


def looks_random(text: str) -> bool:
    """Whether the text holds a run that changes between digits and cases too often to be words."""
    for run in _RUN.findall(text):
        pieces = _WORD.findall(run)
        digit_runs = sum(piece.isdigit() for piece in pieces)
        if digit_runs >= 3 or (len(pieces) >= 5 and len(run) / len(pieces) < (3.2 if digit_runs else 2.7)):
            return True
    return False


@lru_cache(maxsize=16384)
def looks_like_identifier(text: str) -> bool:
    """Whether the form alone shows that this is a value, and no name that a programmer chose."""
    if text.isdigit():
        return True
    if _HANDLER_SUFFIX.search(text):  # `BRD1001.do` names a screen, `1001.json` a record
        stem = without_handler_suffix(text)
        return looks_like_identifier(stem) and not re.fullmatch(r"[A-Za-z_]{2,}\d+[A-Za-z_]*\d*", stem)
    return _IDENTIFIER.fullmatch(text) is not None or looks_random(text)


def snake_case(name: str) -> str:
    return re.sub(r"_(\d)", r"\1", "_".join(split_words(name)))


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in split_words(name))
