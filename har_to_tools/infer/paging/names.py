"""What the name of an argument or of a response's field suggests about paging, in any language of the glossary.

A name only proposes. Whoever follows the pages checks each proposal against what the server does.
"""

import re
from functools import lru_cache
from typing import Literal, TypeVar

from har_to_tools.safety.names import translate_name
from har_to_tools.words.fields import singular_words

# `end` is the offset at which a page ends. `start` and `mark` may be an offset and a cursor, or just as well dates.
ArgumentKind = Literal["size", "end", "offset", "start", "page", "cursor", "mark", "last_id"]
# `matches` counts the records after a filter, `total` may count them before it, and `count` may count only this page.
FieldKind = Literal["matches", "total", "count", "pages", "size", "more", "last", "earlier", "next", "cursor"]
_Kind = TypeVar("_Kind", ArgumentKind, FieldKind)

# Each term, and the words that mean it in these names.
_TERMS = {
    "page": "page paged pg paging pagination pager",
    "row": "row record item result entry element hit object doc document line data list post",
    "size": "size length len unit",
    "limit": "limit take top max maximum",
    "count": "count cnt 건수",
    "number": "number num no nr",
    "index": "index idx position pos",
    "offset": "offset skip",
    "start": "start starting begin from",
    "first": "first",
    "end": "end ending stop",
    "last": "last",
    "current": "current cur curr now",
    "per": "per pro por par",
    "total": "total tot",
    "filtered": "filtered filter matched matching found display",
    "next": "next following",
    "previous": "previous prev",
    "more": "more truncated",
    "cursor": "cursor continuation continue marker bookmark scroll",
    "token": "token",
    "key": "key",
    "after": "after",
    "since": "since older",
    "before": "before",
    "url": "url uri link href path",
    "id": "id",
    "": "i n x is has of at the odata",
}
_TERM_OF = {word: term for term, words in _TERMS.items() for word in words.split()}
_MAX_NAME_LENGTH = 60

# Each pattern is matched against all the terms of a name, with a space after each. The first match decides.
_SIZE = r"(\w+ ){0,2}per page |(row |limit )?page (size |limit |row (count )?)|(row |filtered )?(size|limit) "
_ARGUMENTS: dict[ArgumentKind, str] = {
    "size": _SIZE + r"|(limit|number) (row (count )?|count )|row (count )?|count |first ",
    "page": r"(current |start )?page (number |index )?|number page |current ",
    "offset": r"(row |page |start )?offset (count |row )?|(start|first|filtered) (row|index|start) (number |index )?",
    "start": r"(page |row |limit )?start |index ",
    "end": r"(end|last) (row|index) (number |index )?|end ",
    "cursor": r"(?!before|previous)(\w+ )?cursor (token |id )?|(next |page |offset ){1,2}(token|key) ",
    "last_id": r"start after (id )?|(after|since|before|last|start|limit) id ",
    "mark": r"(\w+ )?after |token |next ",
}
_FIELDS: dict[FieldKind, str] = {
    "pages": r"(total|last|limit|number|count) page (count |number )?|page (count|total) ",
    "matches": r"(total |row |number )?filtered (count |row |total )?",
    "total": r"(row |count )?total (row )?(count |size |number |value )?",
    "count": r"(row |number )?(count|row) ",
    "size": _SIZE,
    "more": r"more (row |page )?",
    "last": r"last (page )?",
    "earlier": r"previous page ",
    "next": r"next (page |row )?(url |number |offset |start |index )?|url next ",
    "cursor": r"(next |end |after |page ){0,2}(cursor (token |id )?|token )|next (page )?(id|key) |after |offset ",
}
_CONTAINER_WORDS = frozenset(("meta", "metadata", "info", "response", "summary", "header", "vo", "search"))


@lru_cache(maxsize=8192)
def argument_kind(name: str, parent: str = "") -> ArgumentKind | None:
    """What the argument may do in paging. `parent` is the name of the object that holds it."""
    *outer, leaf = name_parts(name)
    terms = terms_of(leaf)
    if terms in (("number",), ("index",)) and "page" in terms_of(outer[-1] if outer else parent):
        return "page"
    return _match(_ARGUMENTS, terms)


@lru_cache(maxsize=8192)
def field_kind(name: str, list_name: str = "") -> FieldKind | None:
    """What a field says about the pages of the list beside it. Beside `jobs`, `total_jobs` is a total."""
    own_words = set(terms_of(list_name)) - _TERMS.keys()
    terms = tuple("row" if term in own_words else term for term in terms_of(name))
    if terms == ("token",) or (terms == ("row",) and name == list_name):
        return None
    return _match(_FIELDS, terms)


def name_parts(name: str) -> list[str]:
    """The objects and the field that a name such as `page[size]` or `paging.size` spells out."""
    return re.findall(r"[^\[\].]+", name) or [""]


def is_paging_container(name: str) -> bool:
    """Whether an object of this name may hold the paging fields of a list outside it: `meta`, `pageInfo`, `links`."""
    terms = terms_of(name)
    return not _CONTAINER_WORDS.isdisjoint(terms) or not {"page", "url", "cursor", "next", "total"}.isdisjoint(terms)


@lru_cache(maxsize=8192)
def terms_of(name: str) -> tuple[str, ...]:
    """The words of a name, each as its term if it has one: `numOfRows` gives number, row."""
    if len(name) > _MAX_NAME_LENGTH:
        return ()
    return tuple(term for word in singular_words(name) for term in _terms_of_word(word) if term)


@lru_cache(maxsize=8192)
def _terms_of_word(word: str) -> tuple[str, ...]:
    if known := _translate(word):
        return known
    for cut in range(1, len(word)):  # a compound, such as `pagenum` or `Seitengroesse`
        halves = word[:cut], word[cut:]
        are_words = all(len(half) > 1 or not half.isascii() for half in halves)
        if are_words and any(head := _translate(halves[0])) and any(tail := _translate(halves[1])):
            return head + tail
    return (word,)


def _translate(word: str) -> tuple[str, ...]:
    """The terms that the word means. Empty unless all of it is understood."""
    if word in _TERM_OF:
        return (_TERM_OF[word],)
    terms = []
    for meanings in translate_name(word):
        known = sorted(_TERM_OF[single] for text in meanings for single in singular_words(text) if single in _TERM_OF)
        if not any(known):
            return ()
        terms.append(next(filter(None, known)))
    return tuple(terms)


def _match(patterns: dict[_Kind, str], terms: tuple[str, ...]) -> _Kind | None:
    text = "".join(f"{term} " for term in terms)
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, text)), None)
