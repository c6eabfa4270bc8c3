"""Say what a route does as a phrase: a verb, its subject, and the records that the subject belongs to."""

import re
from dataclasses import dataclass
from itertools import compress
from operator import ne

from har_to_tools.infer.operations.labels import LabelMeaning, choose_verb
from har_to_tools.infer.operations.terms import Term, Words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.fields import is_envelope_name, singular_words
from har_to_tools.words.glossary import meanings, part_of_speech, translate
from har_to_tools.words.lexicon import PERSON_NOUNS, is_common_word
from har_to_tools.words.splitting import is_plural, plural, singular, split_words, wordset
from har_to_tools.words.verbs import (
    POSSIBLE_WRITE_VERBS,
    READ_VERBS,
    READ_VERBS_WITH_OBJECT,
    WRITE_VERBS,
    possible_write_verb,
)

_METHOD_VERBS = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete", "HEAD": "check"}
VERBS = WRITE_VERBS | READ_VERBS | {"login", "validate", "export", "download", "test", "check"}
_VERBS_IN_NAMES = {"filter": "list", "new": "create"}
_VERBS_IN_SUMMARIES = {"login": "sign in", "logout": "sign out", "paginate": "page through", "new": "create"}
_PREPOSITIONS = {"create": "for", "add": "to"}
_NOT_COLLECTIONS = wordset("settings preferences details stats statistics metrics totals options")
_SELF = (("me",), ("whoami",), ("self",), ("myself",))
# On a button, these say no more than the method does.
_EMPTY_VERBS = wordset("save submit apply confirm accept execute")
_VOWEL_SOUND = re.compile(r"[aeio]|u(?!s|ni|r)|x[^aeiouy]")


@dataclass(slots=True)
class Phrase:
    """What a REST route does. `GET /dags/{id}/runs/by-name/{name}` is: get, runs, [dags], by name."""

    verb: str
    subject: Term
    parents: list[Term]
    selector: Words = ()
    is_guess: bool = False  # the path has no verb
    preposition: str = "of"  # before the subject's owner


def method_of(route: Route) -> str:
    """The route's method, or the one that its POST stands for."""
    return route.endpoint.call.method or route.endpoint.method


def default_verb(method: str, *, reads: bool) -> str:
    if method == "GET" or (reads and method == "POST"):
        return "get"
    return _METHOD_VERBS.get(method, method.lower())


def parse_phrase(route: Route, terms: list[Term], *, reads: bool) -> Phrase:
    method = method_of(route)
    *parents, last = terms
    phrase = Phrase(default_verb(method, reads=reads), last, parents)
    if parents and last.is_single and (last.words[0] == "by" or last.words in (("name",), ("slug",), ("id",))):
        phrase.selector = ("by", *(word for word in last.words if word != "by"))
        phrase.subject = Term(phrase.parents.pop().words, is_single=True)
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
    if first in VERBS or first == action or (first in READ_VERBS_WITH_OBJECT and len(words) > 1):
        return first, words[1:]
    if last == action or (last in VERBS and last not in POSSIBLE_WRITE_VERBS):
        return last, words[:-1]
    return None


def _use_path_verb(phrase: Phrase, verb: str, other_words: Words, route: Route, *, reads: bool) -> None:
    """Complete a phrase whose last segment has a verb. The subject is the rest of that segment, or the one before."""
    phrase.verb, phrase.is_guess = verb, False
    if other_words[:1] == ("by",):
        phrase.selector = ("by", *(other_words[1:] or _last_parameter_words(route)))
        other_words = ()
    changes_one_record = phrase.subject.is_single and not phrase.selector and not reads  # `/users/edit/5`
    if other_words:
        subject = Term(other_words, is_single=False)
    elif phrase.parents:
        subject = phrase.parents.pop()
    else:
        subject = Term((), is_single=False)
    creates_one_record = verb in ("new", "create", "add") and bool(subject.words) and not other_words
    phrase.subject = Term(subject.words, subject.is_single or changes_one_record or creates_one_record)


def _guess_verb(phrase: Phrase, route: Route, *, reads: bool) -> None:
    """Complete a phrase whose path has no verb, from the method and the responses."""
    phrase.is_guess = True
    method = method_of(route)
    words, is_single = phrase.subject.words, phrase.subject.is_single
    is_collection = is_plural(words[-1]) and words[-1] not in _NOT_COLLECTIONS
    # Some APIs name collections in the singular: `/chart/`, `/saved_query/`.
    holds_records = not is_single and not phrase.selector and (route.has_records or _returns_page(route))
    if is_single and reads and not phrase.subject.has_key and _returns_list(route):
        phrase.verb = "list"
        phrase.subject = Term(words, is_single=False)
        phrase.selector = () if phrase.parents else ("by", *_last_parameter_words(route))
    elif phrase.verb == "get" and not is_single and (is_collection or _returns_list(route)):
        phrase.verb = "list"
    elif method == "GET" and holds_records:
        phrase.verb = "list"
        phrase.subject = Term((*words[:-1], plural(words[-1])), is_single=False)
    elif method == "POST" and not reads:
        if words[0] in ("next", "latest", "recent"):
            phrase.verb = "request"
        elif is_collection or holds_records or route.path.endswith("/") or words[-1] in ("token", "session"):
            phrase.verb = "update" if is_single else "create"
            phrase.subject = Term(words, is_single=True)
        else:
            phrase.verb = "submit"


def refine_phrase(phrase: Phrase, route: Route, label: LabelMeaning, *, reads: bool) -> None:
    """Improve a phrase with what the path alone does not say: the dictionary, the responses and the controls."""
    if not phrase.is_guess and phrase.subject.is_single and phrase.verb == route.segments[-1]:
        _use_label_object(phrase, label)
    if phrase.is_guess:
        _use_dictionary_verb(phrase, route, reads=reads)
    if phrase.is_guess and not reads:
        _use_label_verb(phrase, route, label)
    if phrase.is_guess:
        _use_responses(phrase, route)
    _reword_self(phrase)
    words = phrase.subject.words
    if words in (("latest",), ("current",)) and phrase.parents:  # `/artifacts/{key}/latest`
        phrase.subject = Term((*words, *phrase.parents.pop().singular_words))


def _use_dictionary_verb(phrase: Phrase, route: Route, *, reads: bool) -> None:
    """Use a verb that our lists lack: an English one in a POST, or one of another language."""
    words = phrase.subject.words
    method = method_of(route)
    if reads and words in (("view",), ("show",)) and phrase.parents and not phrase.parents[-1].is_single:
        _use_path_verb(phrase, "get", (), route, reads=reads)  # `/order/view`
        phrase.subject = Term(phrase.subject.words, is_single=True)
    elif words == (method.lower(),) and phrase.parents:
        _use_path_verb(phrase, words[0], (), route, reads=reads)
    elif method == "POST" and not reads and part_of_speech(words[0]) == "verb" and not is_common_word(words[0]):
        _use_path_verb(phrase, words[0], words[1:], route, reads=reads)
    elif method in ("GET", "POST"):
        for word, others in ((words[-1], words[:-1]), (words[0], words[1:])):
            is_foreign = not is_common_word(word) and not part_of_speech(singular(word))
            if is_foreign and (others or phrase.parents) and (verb := choose_verb(meanings(word), reads=reads)):
                _use_path_verb(phrase, verb, others, route, reads=reads)
                return
        # Korean and Japanese join the verb to the end of its object: `직원등록`.
        parts = [] if words[-1].isascii() else translate(words[-1])
        if len(parts) > 1 and (verb := choose_verb(parts[-1], reads=reads)):
            phrase.verb, phrase.is_guess = verb, False


def _use_label_verb(phrase: Phrase, route: Route, label: LabelMeaning) -> None:
    """Use the control's verb if the method leaves it open, unless the label is about something else."""
    subject = phrase.subject
    path_words = {singular(word) for term in (*phrase.parents, subject) for word in term.words}
    is_about_other = label.nouns and path_words.isdisjoint(map(singular, label.nouns))
    if not label.verb or label.verb in _EMPTY_VERBS or (is_about_other and any(map(is_common_word, path_words))):
        return
    verb = "create" if subject.words[-1].startswith(label.verb) and subject.words[-1] != label.verb else label.verb
    method = method_of(route)
    if method == "PUT":
        fits = verb in ("create", "set") and subject.is_single
    else:
        # "Duplicate" and "Invite" also add to a collection.
        fits = method in ("GET", "POST") and (phrase.verb != "create" or verb in ("delete", "update"))
    if not fits:
        return
    if subject.words[0] == verb:
        _use_path_verb(phrase, verb, subject.words[1:], route, reads=False)
    else:
        phrase.verb, phrase.is_guess = verb, False
        phrase.subject = Term(subject.words, subject.is_single or verb == "create")


def _use_label_object(phrase: Phrase, label: LabelMeaning) -> None:
    """Behind "Publish message", `/exchanges/{name}/publish` publishes a message, and not the exchange."""
    path_words = {singular(word) for term in (*phrase.parents, phrase.subject) for word in term.words}
    if label.nouns and label.verb in ("", phrase.verb) and path_words.isdisjoint(map(singular, label.nouns)):
        phrase.parents.append(phrase.subject)
        phrase.preposition = "from" if phrase.verb in READ_VERBS else "to"
        phrase.subject = Term(label.nouns, is_single=not is_plural(label.nouns[-1]))


def _use_responses(phrase: Phrase, route: Route) -> None:
    subject = phrase.subject
    if phrase.verb == "submit" and any(201 in endpoint.statuses for endpoint in route.endpoints):
        phrase.verb, phrase.subject = "create", Term(subject.words, is_single=True)
    elif phrase.verb == "get" and not subject.is_single and any(map(_wraps_list, _successful_responses(route))):
        phrase.verb = "list"


def _wraps_list(response: Shape) -> bool:
    """Whether it is like `{"data": [{...}]}`."""
    properties = response.record.properties if response.record else {}
    lists = (name for name, shape in properties.items() if shape.items and shape.items.record)
    return len(properties) == 1 and any(map(is_envelope_name, lists))


def _reword_self(phrase: Phrase) -> None:
    """`/users/me` is the current user, and `/roles/me` are my roles."""
    if not phrase.parents:
        return
    terms = [*phrase.parents, phrase.subject]
    index = next((index for index, term in enumerate(terms) if term.words in _SELF), 0)
    if not index or terms[index - 1].is_single:
        return
    before = terms[index - 1]
    is_user = before.singular_words[-1] in PERSON_NOUNS
    if before.words == ("auth",):
        term = Term(("current", "user"))
    else:
        term = Term(("current", *before.singular_words) if is_user else ("my", *before.words))
    terms[index - 1 : index + 1] = [term]
    *phrase.parents, phrase.subject = terms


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


def name_phrase(phrase: Phrase) -> Words:
    parent_words = (word for parent in phrase.parents for word in parent.singular_words)
    verb = _VERBS_IN_NAMES.get(phrase.verb, phrase.verb)
    return (verb, *drop_repeats((*parent_words, *phrase.subject.inflected_words, *phrase.selector)))


def summarise_phrase(phrase: Phrase, route: Route) -> str:
    subject = phrase.subject
    creates = phrase.verb in ("create", "set") or any(201 in endpoint.statuses for endpoint in route.endpoints)
    is_upsert = method_of(route) == "PUT" and creates and subject.is_single
    verb = _VERBS_IN_SUMMARIES.get(phrase.verb) or _VERBS_IN_NAMES.get(phrase.verb, phrase.verb)
    if is_upsert:
        verb = "create or update"
    elif phrase.verb in ("login", "logout"):
        return verb
    if not subject.words:
        return verb
    if subject.words in _SELF:
        return f"{verb} the current user"

    # The owner is the last parent that means one record. The parents after it qualify the subject.
    owner: Words = ()
    qualifiers: Words = ()
    for parent in phrase.parents:
        if parent.is_single:
            owner, qualifiers = parent.singular_words, ()
        else:
            qualifiers += parent.singular_words
    words = drop_repeats((*qualifiers, *subject.inflected_words))
    if owner and len(words) > 1 and singular_words(words[0]) == owner[-1:]:
        words = words[1:]  # "the runs of a dag", not "the dag runs of a dag"

    if words[0] == "my":
        noun_phrase = " ".join(words)
    elif subject.is_single:
        noun_phrase = _add_article(words)
    elif owner or verb in ("get", "update", "submit"):
        noun_phrase = "the " + " ".join(words)
    else:
        noun_phrase = " ".join(words)
    sentence = " ".join((verb, noun_phrase, *phrase.selector)).rstrip()
    if not owner:
        return sentence
    return f"{sentence} {_PREPOSITIONS.get(verb, phrase.preposition)} {_add_article(owner)}"


def drop_repeats(words: Words) -> Words:
    """Drop each word that the next word repeats: `dag dag runs` becomes `dag runs`."""
    singulars = [*map(singular_words, words), ()]
    return tuple(compress(words, map(ne, singulars, singulars[1:])))


def _add_article(words: Words) -> str:
    text = " ".join(words)
    return f"an {text}" if _VOWEL_SOUND.match(text) else f"a {text}"
