"""Turn a path into the terms that say what it is about, without those that only say where the API is."""

import re
from collections.abc import Collection
from typing import NamedTuple

from har_to_tools.infer.occurrences import is_plural_name
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import NO_SLASH, PARAMETER, is_name_segment, is_route_mark, opens_key
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.splitting import (
    is_plural,
    is_version,
    plural,
    singular,
    split_words,
    without_handler_suffix,
    wordset,
)
from har_to_tools.words.verbs import verb_words

Words = tuple[str, ...]

# After a collection, these select a part of it: `/orders/recent` lists recent orders.
_ADJECTIVES = wordset(
    """latest recent active inactive pending archived deleted used unused unread open closed failed completed
    available enabled disabled popular top upcoming overdue expired current default source destination all"""
)
_API_ROOT = re.compile(r"_?apis?|rest|odata\d?|t?rpc|twirp|cgi-bin|\w+-(?:api|json)", re.I)
# `shop.v1.OrderService`, `Orders.svc`, and SAP's `ZSALES_SRV`.
_SERVICE = re.compile(r"(?:\w+\.)+[A-Z]\w*|[A-Z]\w*Service|.+\.(?:svc|asmx)|\w+_(?:SRV|srv)")
_SCRIPT = re.compile(r".+\.(?:php|cgi|fcgi|pl|aspx|ashx|jsp|cfm)", re.I)
# The words in the name of a script that takes every request.
_DISPATCHER_WORDS = wordset("index default main app dev ajax admin api handler dispatcher router controller gateway")
_LOCALE = re.compile(r"(?:en|de|fr|es|pt|nl|ko|ja|zh|ru|pl|tr|sv|it)(?:[-_][A-Za-z]{2,4})?")
_NAMESPACE = re.compile(r"(?:[A-Z]\w*\.)+(?=\w)")  # as in OData's `Sales.Approve`
_SAP_PREFIX = re.compile(r"(?:[A-Z]|to)_[A-Z]")  # `A_SalesOrder`, `to_Item`
_NUMERONYM = re.compile(r"(?<![^ ])([a-z]) (\d+) ([a-z])(?![^ ])|^(\d+) (?=[a-z]{1,2}\b)")  # `i18n`, `2fa`
_WORD_BOUNDARY = re.compile(r"[\x00-/:-@\[-`{-\x7f\s]+|(?<=[a-z])(?=[A-Z])")


class Term(NamedTuple):
    """The words of one path segment."""

    words: Words
    is_single: bool = False  # whether it means one record, as it does when a parameter follows
    has_key: bool = False  # whether brackets select that record, as in `Orders(5)`

    @property
    def singular_words(self) -> Words:
        return (*self.words[:-1], singular(self.words[-1]))

    @property
    def inflected_words(self) -> Words:
        return self.singular_words if self.is_single and self.words else self.words

    @property
    def is_collection(self) -> bool:
        return not self.is_single and is_plural(self.words[-1])


def name_words(name: str) -> Words:
    """Like `split_words`, but `i18n` and `übersicht` are one word each."""
    if not name.isascii():
        return tuple(word.lower() for word in _WORD_BOUNDARY.split(name) if word)
    if name.isalpha():
        return split_words(name)
    return tuple(_NUMERONYM.sub(r"\1\2\3\4", " ".join(split_words(name))).split())


def literal_terms(segments: tuple[str, ...]) -> list[Term]:
    """A term for every segment but the API's prefixes."""
    terms = []
    for index, segment in enumerate(segments):
        words = split_words(without_handler_suffix(segment.lstrip(NO_SLASH)))
        if words and not is_api_prefix(segment) and not segment[0].isdigit() and not is_route_mark(segment):
            terms.append(Term(words, is_single=PARAMETER in segments[index + 1 : index + 2]))
    return _tidy(terms)


def concise_terms(route: Route, segments: tuple[str, ...], record_kinds: Collection[str] = ()) -> list[Term]:
    """The terms that an author would use, for these first segments of the route. Empty if the path says nothing.

    `record_kinds` are the API's nouns, which may explain a segment of one letter.
    """
    start = _find_start(segments)
    is_odata = any(map(_shows_odata, segments))
    terms: list[Term] = []
    abbreviated: list[Words] = []  # the meanings of the abbreviations since the last term; empty for an unknown one
    for index in range(start, len(segments)):
        segment, following = segments[index], "".join(segments[index + 1 : index + 2])
        words = _segment_words(segment, is_first=not terms, is_last=index == len(segments) - 1)
        if not words:
            continue
        if following == PARAMETER and len(segment) == 1 and segment.isascii():
            parameter = route.parameters[segments[:index].count(PARAMETER)]
            abbreviated.append(_expand_letter(words[0], parameter.name, record_kinds))
            continue
        if abbreviated:
            terms += (Term(meaning, is_single=True) for meaning in abbreviated if meaning)
            abbreviated = []
        if is_odata and len(words) > 1 and _SAP_PREFIX.match(segment):
            words = words[1:]
        is_entity_set = is_odata and len(words) > 1 and words[-1] in ("set", "collection") and segment[0].isupper()
        if is_entity_set:
            words = (*words[:-2], plural(words[-2]))
        is_function = "=" in following and (not is_plural(words[-1]) or "." in segment)
        has_key = opens_key(following) and not is_function
        terms.append(Term(words, is_single=following == PARAMETER or has_key, has_key=has_key))

    if len(abbreviated) > 1 and terms:  # they are the ends of a relation: `/bindings/e/{exchange}/q/{queue}`
        terms[-1] = Term((*abbreviated[-1], *terms[-1].words))
    elif abbreviated:
        terms += (Term(meaning, is_single=True) for meaning in abbreviated if meaning)
    is_in_container = len(terms) > 1 and terms[0].is_collection and is_envelope_name(" ".join(terms[0].words))
    if is_in_container and is_plural(terms[1].words[-1]) and not is_reserved(terms[1].words[-1]):  # `/items/customers`
        del terms[0]
    return _tidy(terms)


@name_cache
def _shows_odata(segment: str) -> bool:
    return "odata" in segment.lower() or opens_key(segment)


def _expand_letter(letter: str, parameter_name: str, record_kinds: Collection[str]) -> Words:
    """The noun that a letter stands for, by the parameter after it or the API's other routes. Empty if unknown."""
    for nouns in (set(singular_words(parameter_name)[:1]) - GENERIC_IDS, record_kinds):
        matching = tuple(noun for noun in nouns if noun.startswith(letter) and noun != letter)
        if len(matching) == 1:
            return matching
    return ()


def _tidy(terms: list[Term]) -> list[Term]:
    """Put each adjective before its collection, and leave out a leading `/admin`."""
    joined: list[Term] = []
    for term in terms:
        if joined and " ".join(term.words) in _ADJECTIVES and joined[-1].is_collection:
            term = term._replace(words=(*term.words, *joined.pop().words))
        joined.append(term)
    is_under_admin = len(joined) > 1 and joined[0] == Term(("admin",))
    return joined[1:] if is_under_admin else joined


def _find_start(segments: tuple[str, ...]) -> int:
    """The index of the first segment after the last one that leads to an API, a service or a front controller."""
    if segments[:2] == ("_next", "data"):  # the id of a build follows
        return 3
    start = 0
    for index, segment in enumerate(segments):
        if segment == PARAMETER and is_plural_name(segments[index - 1]):
            break  # what follows belongs to a record
        is_first_mark = is_route_mark(segment) and not any(map(is_route_mark, segments[:index]))
        is_latest_version = segment == "latest" and index > 0 and is_api_prefix(segments[index - 1])
        if not (is_first_mark or is_latest_version or _leads_to_api(segment)):
            continue
        # `/orders/v1/list` needs the segment before its version.
        if any(map(_says_what, segments[index + 1 :])):
            start = index + 1
    return start


@name_cache
def _leads_to_api(segment: str) -> bool:
    return is_version(segment) or any(pattern.fullmatch(segment) for pattern in (_API_ROOT, _SERVICE, _SCRIPT))


def _says_what(segment: str) -> bool:
    """Whether the segment says what the route is about, and not only what it does."""
    if not is_name_segment(segment) or is_api_prefix(segment):
        return False
    return len(split_words(segment)) > 1 or not is_reserved(segment) or is_plural(segment)


@name_cache
def _segment_words(segment: str, *, is_first: bool, is_last: bool) -> Words:
    """The words of a segment. Empty if it says nothing about the operation."""
    is_verb_suffix = segment.startswith(NO_SLASH + ":")
    if not (is_name_segment(segment) or is_verb_suffix) or is_api_prefix(segment) or _API_ROOT.fullmatch(segment):
        return ()
    if is_first and not is_last and (_LOCALE.fullmatch(segment) or segment.endswith(("-admin", "_admin"))):
        return ()
    name = without_handler_suffix(segment.lstrip(NO_SLASH))
    if _SERVICE.fullmatch(segment) and name[-1].islower():
        name = name.rpartition(".")[2].removesuffix("Service")
    words = name_words(_NAMESPACE.sub("", name, count=1) if _NAMESPACE.match(name) else name)
    if len(words) == 2 and verb_words(name) == ("".join(words),):  # `checkOut`, `sign-up`
        words = verb_words(name)
    is_dispatcher = _SCRIPT.fullmatch(segment) and _DISPATCHER_WORDS.issuperset(words)
    return () if is_dispatcher or all(map(str.isdigit, words)) else words
