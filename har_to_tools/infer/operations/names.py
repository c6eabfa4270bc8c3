"""List the names that an operation could have, with its summary and its tag."""

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from har_to_tools.catalog.aliases import MAX_LENGTH, NAME, romanise
from har_to_tools.infer.occurrences import is_plural_name, resource_words
from har_to_tools.infer.operations.labels import LabelMeaning
from har_to_tools.infer.operations.phrases import (
    VERBS,
    Phrase,
    default_verb,
    drop_repeats,
    method_of,
    name_phrase,
    parse_phrase,
    refine_phrase,
    summarise_phrase,
)
from har_to_tools.infer.operations.terms import Term, Words, concise_terms, literal_terms, name_words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_software_noun
from har_to_tools.words.splitting import is_plural, plural, split_words, without_handler_suffix
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_VERBS_WITH_OBJECT, possible_write_verb, verb_words

_DIGEST_LENGTH = 8
_DEFAULT_TAG = "general"
_NO_LABEL = LabelMeaning()
_SCREEN_CODE = re.compile(r"[a-z]{1,6} \d{3,}.*")  # the words of `BRD1001.do`
_SPACE_BEFORE_NUMBER = re.compile(r" (?<=[a-z] )(?=\d+\b)")  # `oauth2`
_UNDERSCORE_BEFORE_NUMBER = re.compile(r"_(?=\d+(?![^_]))")
_NOT_IN_A_NAME = re.compile(r"[^a-z\d]+")
_VERBS_WITH_OBJECT = (VERBS | POSSIBLE_WRITE_VERBS) - {"login", "logout"}
_MAX_WORDS_IN_SHORT_NAME = 4


class RouteNaming(NamedTuple):
    """The possible names of an operation, with its summary and its tag."""

    route: Route
    reads: bool
    best_names: list[Words]
    summary: str
    tag: str

    def names(self) -> Iterator[str]:
        """Yield the valid names, best first. The last one has a digest of the route, so it is always free."""
        yield from filter(NAME.fullmatch, map(_spell, self.best_names))
        yield from filter(NAME.fullmatch, map(_spell, _other_names(self.route, self.best_names[0], reads=self.reads)))
        yield _name_with_digest(self.route, self.best_names[0])

    @property
    def literal_name(self) -> str:
        """The name from the method and every word of the route. Overrides may refer to it."""
        return _spell(_literal_words(self.route, reads=self.reads))


class _Wording(NamedTuple):
    names: list[Words]  # the best comes first
    summary: str


def name_route(
    route: Route, *, reads: bool, label: LabelMeaning = _NO_LABEL, record_kinds: Collection[str] = ()
) -> RouteNaming:
    """Make the names, the summary and the tag of a route's operation."""
    call = route.endpoint.call
    has_only_id = call.is_opaque and not call.name.isalpha()  # a method named `call` leaves it all to the path
    terms = concise_terms(route, route.segments, record_kinds)
    tag = " ".join(terms[0].words) if terms else _DEFAULT_TAG
    if call.name and not call.method and not call.is_opaque:
        wording, tag = _word_call(route, reads=reads), _tag_call(route)
    elif terms and not has_only_id and not _SCREEN_CODE.fullmatch(" ".join(terms[-1].words)):
        wording = _word_path(route, terms, label, reads=reads)
    else:
        wording = _word_mute_route(route, terms, label, (call.name.lower(),) if has_only_id else (), reads=reads)
    summary = wording.summary[:1].upper() + _SPACE_BEFORE_NUMBER.sub("", wording.summary[1:])
    return RouteNaming(route, reads, wording.names, summary, tag)


def _literal_words(route: Route, *, reads: bool) -> Words:
    call = route.endpoint.call
    if call.name and not call.method:
        return split_words(call.name)
    if terms := literal_terms(route.segments):
        return name_phrase(parse_phrase(route, terms, reads=reads))
    return default_verb(method_of(route), reads=reads), "root"


def _spell(words: Words) -> str:
    """Join the words in ASCII. A number is joined to the word before it: `oauth2`."""
    name = _NOT_IN_A_NAME.sub("_", romanise("_".join(words))).strip("_")
    return _UNDERSCORE_BEFORE_NUMBER.sub("", name)


def _other_names(route: Route, name: Words, *, reads: bool) -> Iterator[Words]:
    """Yield the names to try when the best ones are taken or too long. `name` is the very best."""
    endpoint, literal = route.endpoint, _literal_words(route, reads=reads)
    if len(literal) > len(name) and not endpoint.call.is_opaque:  # it has the prefix that tells two services apart
        yield (name[0], *literal[1:]) if name and not endpoint.call.name else literal
    if len(_spell(name)) > MAX_LENGTH:
        yield (name[0], *name[1:][-_MAX_WORDS_IN_SHORT_NAME:])
    qualifiers: list[str] = []
    for segment in route.segments:
        if (is_api_prefix(segment) and segment != "api") or segment == "admin":
            qualifiers += split_words(segment)
    if qualifiers and name:
        yield (name[0], *qualifiers, *name[1:])
    if route.parameters:
        yield (*name, "by", *split_words(route.parameters[-1].name))
    labels = endpoint.origin.partition("://")[2].split(".")
    service = split_words(labels[0]) if len(labels) > 2 else ()
    if name and service and all(map(is_software_noun, service)):  # any other word of a host may name a tenant
        yield (name[0], *service, *name[1:])
    if name[:1] != (endpoint.method.lower(),):
        yield (endpoint.method.lower(), *name)


def _name_with_digest(route: Route, name: Words) -> str:
    endpoint = route.endpoint
    identity = f"{endpoint.method} {endpoint.origin} {route.segments} {endpoint.call.name}"
    suffix = "_" + hashlib.sha256(identity.encode()).hexdigest()[:_DIGEST_LENGTH]
    stem = "_".join(filter(str.isalpha, _spell(name).split("_")))[: MAX_LENGTH - len(suffix)]
    return (stem or "call") + suffix


# Routes that are named by their path, or by their control


def _word_path(route: Route, terms: list[Term], label: LabelMeaning, *, reads: bool) -> _Wording:
    phrase = parse_phrase(route, terms, reads=reads)
    refine_phrase(phrase, route, label, reads=reads)
    name = name_phrase(phrase)
    return _Wording([name, (phrase.verb, *name[1:])], summarise_phrase(phrase, route))


def _word_mute_route(route: Route, terms: list[Term], label: LabelMeaning, call_id: Words, *, reads: bool) -> _Wording:
    """Name a route that has only a front controller, a screen's code or an opaque id."""
    nouns = label.nouns or (label.page_nouns if label.verb else ())
    path_words = tuple(word for term in terms for word in term.inflected_words)
    if terms and not call_id and not (nouns or label.verb):
        return _word_path(route, terms, label, reads=reads)

    method = method_of(route)
    verb = label.verb if reads or method in ("GET", "POST", "PUT") else ""
    verb = verb or ("submit" if method == "POST" and not reads else default_verb(method, reads=reads))
    subject = Term(nouns or path_words or (() if label.verb else ("root",)), is_single=verb == "create")
    if verb == "get" and any(map(is_plural, subject.words[-1:])):
        verb = "list"
    phrase = Phrase(verb, subject, [])
    name = name_phrase(phrase)
    names = [name, drop_repeats((*name, *path_words))]
    if call_id:  # without a label, only the id tells it from the other calls of the page
        with_id = (*name, *call_id)
        names = [*names, with_id] if label.verb or nouns else [with_id]
    return _Wording(names, summarise_phrase(phrase, route))


# Routes that are named by their call, as in GraphQL and JSON-RPC


def _word_call(route: Route, *, reads: bool) -> _Wording:
    """An identifier is already the name that its author chose. One that is written like a path gets its verb first."""
    call = route.endpoint.call
    own_words = name_words(call.name)
    if len(own_words) == 1 and len(verb_words(call.name)) > 1 and all(map(is_word, verb_words(call.name))):
        own_words = verb_words(call.name)  # `resetpassword`
    path_terms = concise_terms(route, route.segments[: len(route.segments) - call.path_names])
    if call.path_names > 1 and "/" not in call.name:  # the segment before the call's name is its service
        path_terms = concise_terms(route, route.segments[:-1])
    path_words = tuple(word for term in path_terms for word in term.words)
    is_like_path = "/" in call.name or call.path_names
    parts = [part for part in re.split("/" if "/" in call.name else r"\.", call.name) if name_words(part)]

    if is_like_path and len(parts) == 2 and "." in parts[0]:
        return _word_model_method(parts[0], parts[1], reads=reads)
    words = own_words
    if is_like_path and len(parts) > 1:
        words = _put_verb_first([name_words(part) for part in parts], reads=reads)
    elif len(own_words) == 1 and own_words[0] in _VERBS_WITH_OBJECT and path_terms and _names_subject(route):
        subject = path_terms[-1].inflected_words  # `OrderService/List`, `users.php?action=delete`
        words = _put_verb_first(
            [tuple(word for word in subject if word not in VERBS) or subject, own_words], reads=reads
        )
    return _Wording([words, (*path_words, *own_words)], _summarise_call(words, reads=reads))


def _word_model_method(model: str, method: str, *, reads: bool) -> _Wording:
    """Name a call such as `res.partner/web_search_read`. Users know the method by its whole name."""
    verb = next((word for word in name_words(method) if word in VERBS), "get" if reads else "call")
    summary = " ".join((verb, *name_words(model))) + ("" if method == verb else f" ({method})")
    return _Wording([(*name_words(method), *name_words(model))], summary)


def _names_subject(route: Route) -> bool:
    """Whether the path names what the call is about, as a service, a script or a collection does. `/rpc` does not."""
    last = route.segments[-1]
    return bool(route.endpoint.call.path_names) or without_handler_suffix(last) != last or is_plural_name(last)


def _put_verb_first(parts: list[Words], *, reads: bool) -> Words:
    """`order`, `by id` gives `get order by id`, and `frontend`, `get themes` gives `get frontend themes`."""
    owner = tuple(word for part in parts[:-1] for word in part)
    last = parts[-1]
    if reads and last == ("me",):
        return "get", "current", *owner
    action = None if reads else possible_write_verb(last)
    if last[0] in VERBS or last[0] in READ_VERBS_WITH_OBJECT or last[0] == action:
        verb, rest = last[0], last[1:]
    elif last[-1] in VERBS or last[-1] == action:
        verb, rest = last[-1], last[:-1]
    elif reads:
        verb, rest = "get", last
    else:
        return (*owner, *last)
    if verb == "list" and not rest:
        owner = (*owner[:-1], plural(owner[-1]))
    return verb, *drop_repeats((*owner, *rest))


def _summarise_call(words: Words, *, reads: bool) -> str:
    """Make a sentence of the call's name, with its verb first."""
    if len(words) > 1 and words[-1] in ("query", "mutation"):
        words = words[:-1]
    verb = next((word for word in words if word in VERBS or (reads and word in ("read", "fetch"))), None)
    if not verb and not reads:
        verb = possible_write_verb(words)
    if not verb:
        return " ".join(("get", *words) if reads else words)
    if verb == "login":
        return "sign in"
    other_words = list(words)
    other_words.remove(verb)
    other_words = list(drop_repeats(tuple(other_words)))
    if verb == "list" and other_words and (words[0] == verb or is_plural(other_words[-1])):
        return " ".join((verb, *other_words))
    if verb == "list" or (verb == "get" and other_words[-1:] == ["list"]):
        return " ".join(("get the", *(word for word in other_words if word != "list"), "list"))
    return " ".join((verb, *other_words))


def _tag_call(route: Route) -> str:
    call = route.endpoint.call
    if call.root_fields:
        words = [word for word in singular_words(call.root_fields[0]) if word != "active"]
    else:
        words = list(resource_words(route.endpoint))
    return next((word for word in words if word not in VERBS), _DEFAULT_TAG)
