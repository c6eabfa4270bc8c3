"""Give each operation a name, a summary and a tag. They come from the route, so more samples do not change them."""

import hashlib
import re
from dataclasses import dataclass

from har_to_tools.catalog.aliases import MAX_LENGTH, NAME
from har_to_tools.infer.occurrences import resource_words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import NO_SLASH, PARAMETER
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.splitting import (
    is_plural,
    plural,
    singular,
    snake_case,
    split_words,
    without_handler_suffix,
    wordset,
)
from har_to_tools.words.verbs import (
    POSSIBLE_WRITE_VERBS,
    READ_VERBS,
    READ_VERBS_WITH_OBJECT,
    WRITE_VERBS,
    possible_write_verb,
)

_DIGEST_LENGTH = 8
_DEFAULT_TAG = "general"
_METHOD_VERBS = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete", "HEAD": "check"}
_VERBS = WRITE_VERBS | READ_VERBS | {"login", "validate", "export", "download", "test", "check"}
_VERBS_IN_NAMES = {"filter": "list", "new": "create"}
_VERBS_IN_SUMMARIES = {"login": "sign in", "logout": "sign out", "paginate": "page through", "new": "create"}
_PREPOSITIONS = {"create": "for", "add": "to"}
_NOT_COLLECTIONS = wordset("settings preferences details stats statistics metrics totals options")
# After a collection, these select a part of it: `/orders/recent` lists recent orders.
_ADJECTIVES = wordset(
    """latest recent active inactive pending archived deleted used unused unread open closed failed completed
    available enabled disabled popular top upcoming overdue expired current default source destination all"""
)

Words = tuple[str, ...]


@dataclass(frozen=True)
class RouteNaming:
    """The possible names of an operation, with its summary and its tag."""

    names: list[str]  # the best comes first; a later one is used if the earlier ones are taken
    summary: str
    tag: str
    literal_name: str = ""  # from the method and every word of the route; overrides may refer to it


@dataclass(frozen=True)
class _Term:
    """The words of one path segment."""

    words: Words
    is_single: bool  # whether it means one record, as it does when a parameter follows

    @property
    def singular_words(self) -> Words:
        return (*self.words[:-1], singular(self.words[-1]))

    @property
    def inflected_words(self) -> Words:
        return self.singular_words if self.is_single and self.words else self.words


@dataclass
class _Phrase:
    """What a REST route does. `GET /dags/{id}/runs/by-name/{name}` is: get, runs, [dags], by name."""

    verb: str
    subject: _Term
    parents: list[_Term]
    selector: Words = ()


def name_route(route: Route, *, reads: bool) -> RouteNaming:
    """Make the names, the summary and the tag of a route's operation."""
    terms = _split_into_terms(route.segments)
    if call_name := route.endpoint.call.name:
        name = split_words(call_name)
        alternatives = [(*(word for term in terms for word in term.words), *name)]
        summary = _summarise_call(name, reads=reads)
        tag = _tag_call(route)
    elif terms:
        phrase = _parse_phrase(route, terms, reads=reads)
        name = _name_phrase(phrase)
        alternatives = [(phrase.verb, *name[1:])]
        summary = _summarise_phrase(phrase, route)
        tag = " ".join(terms[0].words)
    else:
        verb = _default_verb(route.endpoint.method, reads=reads)
        name = (verb, "root")
        alternatives = []
        summary = f"{verb} the root"
        tag = _DEFAULT_TAG
    summary = summary[:1].upper() + re.sub(r" (\d)", r"\1", summary[1:])  # `oauth 2` becomes `oauth2`
    return RouteNaming(_list_name_options(route, name, alternatives), summary, tag)


def assign_names(options: list[list[str]], previous_names: list[str | None]) -> list[str]:
    """Choose a unique name from each list of options. A name from the previous catalog is kept if it is an option."""
    kept = [name if name in choices else None for name, choices in zip(previous_names, options, strict=True)]
    taken = set(filter(None, kept))
    names = []
    for kept_name, choices in zip(kept, options, strict=True):
        name = kept_name or next(choice for choice in choices if choice not in taken)
        taken.add(name)
        names.append(name)
    return names


def _list_name_options(route: Route, name: Words, alternatives: list[Words]) -> list[str]:
    """List the valid names, best first. The last one has a digest of the route, so it is always free."""
    endpoint = route.endpoint
    candidates = [name, *alternatives]
    qualifiers: list[str] = []
    for segment in route.segments:
        if (is_api_prefix(segment) and segment != "api") or segment == "admin":
            qualifiers += split_words(segment)
    if qualifiers and name:
        candidates.append((name[0], *qualifiers, *name[1:]))
    if route.parameters:
        candidates.append((*name, "by", *split_words(route.parameters[-1].name)))
    candidates.append((endpoint.method.lower(), *name))

    options = []
    if all(word.isascii() for word in name):
        options = list(filter(NAME.fullmatch, (snake_case("_".join(words)) for words in candidates)))
    identity = f"{endpoint.method} {endpoint.origin} {route.segments} {endpoint.call.name}"
    suffix = "_" + hashlib.sha256(identity.encode()).hexdigest()[:_DIGEST_LENGTH]
    stem = "_".join(word for word in name if word.isascii() and word.isalpha())[: MAX_LENGTH - len(suffix)]
    return [*options, (stem or "call") + suffix]


def _split_into_terms(segments: tuple[str, ...]) -> list[_Term]:
    terms: list[_Term] = []
    for index, segment in enumerate(segments):
        words = split_words(without_handler_suffix(segment.lstrip(NO_SLASH)))
        if not words or is_api_prefix(segment) or segment[0].isdigit():
            continue
        if segment in _ADJECTIVES and terms and not terms[-1].is_single and is_plural(terms[-1].words[-1]):
            words = (segment, *terms.pop().words)
        terms.append(_Term(words, is_single=PARAMETER in segments[index + 1 : index + 2]))
    is_under_admin = len(terms) > 1 and terms[0] == _Term(("admin",), is_single=False)
    return terms[1:] if is_under_admin else terms


# Routes that are named by their path


def _default_verb(method: str, *, reads: bool) -> str:
    if method == "GET" or (reads and method == "POST"):
        return "get"
    return _METHOD_VERBS.get(method, method.lower())


def _parse_phrase(route: Route, terms: list[_Term], *, reads: bool) -> _Phrase:
    method = route.endpoint.method
    *parents, last = terms
    phrase = _Phrase(_default_verb(method, reads=reads), last, parents)
    if parents and last.is_single and (last.words[0] == "by" or last.words in (("name",), ("slug",), ("id",))):
        phrase.selector = ("by", *(word for word in last.words if word != "by"))
        phrase.subject = _Term(phrase.parents.pop().words, is_single=True)
    # `query` is a verb only in a read that is not a GET.
    is_noun = phrase.subject.words[-1] == "query" and (method == "GET" or not reads)
    if not is_noun and (split := _split_off_verb(phrase.subject.words, method)):
        verb, other_words = split
        _use_path_verb(phrase, verb, other_words, route, reads=reads)
    else:
        _guess_verb(phrase, route, reads=reads)
    return phrase


def _split_off_verb(words: Words, method: str) -> tuple[str, Words] | None:
    """If the first or last word is a verb, return it and the other words."""
    first, last = words[0], words[-1]
    if method in ("PUT", "PATCH", "DELETE") and first not in WRITE_VERBS:
        return None
    action = possible_write_verb(words) if method != "GET" else None
    if first in _VERBS or first == action or (first in READ_VERBS_WITH_OBJECT and len(words) > 1):
        return first, words[1:]
    if last == action or (last in _VERBS and last not in POSSIBLE_WRITE_VERBS):
        return last, words[:-1]
    return None


def _use_path_verb(phrase: _Phrase, verb: str, other_words: Words, route: Route, *, reads: bool) -> None:
    """Complete a phrase whose last segment has a verb. The subject is the rest of that segment, or the one before."""
    phrase.verb = verb
    if other_words[:1] == ("by",):
        phrase.selector = ("by", *(other_words[1:] or _last_parameter_words(route)))
        other_words = ()
    changes_one_record = phrase.subject.is_single and not phrase.selector and not reads  # `/users/edit/5`
    if other_words:
        subject = _Term(other_words, is_single=False)
    elif phrase.parents:
        subject = phrase.parents.pop()
    else:
        subject = _Term((), is_single=False)
    creates_one_record = verb in ("new", "create", "add") and bool(subject.words) and not other_words
    phrase.subject = _Term(subject.words, subject.is_single or changes_one_record or creates_one_record)


def _guess_verb(phrase: _Phrase, route: Route, *, reads: bool) -> None:
    """Complete a phrase whose path has no verb, from the method and the responses."""
    method = route.endpoint.method
    words, is_single = phrase.subject.words, phrase.subject.is_single
    is_collection = is_plural(words[-1]) and words[-1] not in _NOT_COLLECTIONS
    # Some APIs name collections in the singular: `/chart/`, `/saved_query/`.
    holds_records = not is_single and not phrase.selector and (route.has_records or _returns_page(route))
    if is_single and reads and _returns_list(route):
        phrase.verb = "list"
        phrase.subject = _Term(words, is_single=False)
        phrase.selector = () if phrase.parents else ("by", *_last_parameter_words(route))
    elif phrase.verb == "get" and not is_single and (is_collection or _returns_list(route)):
        phrase.verb = "list"
    elif method == "GET" and holds_records:
        phrase.verb = "list"
        phrase.subject = _Term((*words[:-1], plural(words[-1])), is_single=False)
    elif method == "POST" and not reads:
        if words[0] in ("next", "latest", "recent"):
            phrase.verb = "request"
        elif is_collection or holds_records or route.path.endswith("/") or words[-1] in ("token", "session"):
            phrase.verb = "update" if is_single else "create"
            phrase.subject = _Term(words, is_single=True)
        else:
            phrase.verb = "submit"


def _last_parameter_words(route: Route) -> Words:
    words = split_words(route.parameters[-1].name) if route.parameters else ()
    return words[:-1] if len(words) > 1 and words[-1] in ("id", "name") else words


def _successful_responses(route: Route) -> list[Shape]:
    return [response for endpoint in route.endpoints for response in endpoint.successful_responses()]


def _returns_list(route: Route) -> bool:
    return any(list in response.types for response in _successful_responses(route))


def _returns_page(route: Route) -> bool:
    """Whether a response is an object with a list and a count."""
    for response in _successful_responses(route):
        properties = response.record.properties if response.record else {}
        has_count = "count" in properties or "total" in properties
        if has_count and any(list in shape.types for shape in properties.values()):
            return True
    return False


def _name_phrase(phrase: _Phrase) -> Words:
    parent_words = (word for parent in phrase.parents for word in parent.singular_words)
    verb = _VERBS_IN_NAMES.get(phrase.verb, phrase.verb)
    return (verb, *_drop_repeats((*parent_words, *phrase.subject.inflected_words, *phrase.selector)))


def _summarise_phrase(phrase: _Phrase, route: Route) -> str:
    subject = phrase.subject
    is_upsert = route.endpoint.method == "PUT" and any(201 in endpoint.statuses for endpoint in route.endpoints)
    verb = _VERBS_IN_SUMMARIES.get(phrase.verb) or _VERBS_IN_NAMES.get(phrase.verb, phrase.verb)
    if is_upsert:
        verb = "create or update"
    elif phrase.verb in ("login", "logout"):
        return verb
    if not subject.words:
        return verb
    if subject.words in (("me",), ("whoami",), ("self",)):
        return f"{verb} the current user"

    # The owner is the last parent that means one record. The parents after it qualify the subject.
    owner: Words = ()
    qualifiers: Words = ()
    for parent in phrase.parents:
        if parent.is_single:
            owner, qualifiers = parent.singular_words, ()
        else:
            qualifiers += parent.singular_words
    words = _drop_repeats((*qualifiers, *subject.inflected_words))
    if owner and len(words) > 1 and singular_words(words[0]) == owner[-1:]:
        words = words[1:]  # "the runs of a dag", not "the dag runs of a dag"

    if subject.is_single:
        noun_phrase = _add_article(words)
    elif owner or verb in ("get", "update", "submit"):
        noun_phrase = "the " + " ".join(words)
    else:
        noun_phrase = " ".join(words)
    sentence = " ".join((verb, noun_phrase, *phrase.selector)).rstrip()
    if not owner:
        return sentence
    return f"{sentence} {_PREPOSITIONS.get(verb, 'of')} {_add_article(owner)}"


def _drop_repeats(words: Words) -> Words:
    """Drop each word that the next word repeats: `dag dag runs` becomes `dag runs`."""
    next_words = (*words[1:], "")
    return tuple(
        word
        for word, next_word in zip(words, next_words, strict=False)
        if singular_words(word) != singular_words(next_word)
    )


def _add_article(words: Words) -> str:
    text = " ".join(words)
    return f"an {text}" if re.match(r"[aeio]|u(?!s|ni|r)", text) else f"a {text}"


# Routes that are named by their call, as in GraphQL and JSON-RPC


def _summarise_call(words: Words, *, reads: bool) -> str:
    """Make a sentence of the call's name, with its verb first."""
    if len(words) > 1 and words[-1] in ("query", "mutation"):
        words = words[:-1]
    verb = next((word for word in words if word in _VERBS), None)
    if not verb and not reads:
        verb = possible_write_verb(words)
    if not verb:
        return " ".join(("get", *words) if reads else words)
    if verb == "login":
        return "sign in"
    other_words = list(words)
    other_words.remove(verb)
    if verb == "list" or (verb == "get" and other_words[-1:] == ["list"]):
        return " ".join(("get the", *(word for word in other_words if word != "list"), "list"))
    return " ".join((verb, *other_words))


def _tag_call(route: Route) -> str:
    call = route.endpoint.call
    if call.root_fields:
        words = [word for word in singular_words(call.root_fields[0]) if word != "active"]
    else:
        words = list(resource_words(route.endpoint))
    return next((word for word in words if word not in _VERBS), _DEFAULT_TAG)
