"""Read what an operation does from the labels of the controls that sent it, in any language.

No text is taken from a label. The result has only verbs and nouns from our own lists, and nouns only from a label that
the privacy rule would publish.
"""

from collections.abc import Iterator
from typing import NamedTuple

from har_to_tools.har.request import SAFE_METHODS
from har_to_tools.infer.operations.terms import Words, name_words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.glossary import part_of_speech, translate
from har_to_tools.words.lexicon import PERSON_NOUNS, is_common_word, is_reserved, is_software_noun
from har_to_tools.words.splitting import singular
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_VERBS, WRITE_VERBS

# A foreign word has several translations. These come first, and stand for their synonyms.
_USUAL_VERBS = {
    **dict.fromkeys(("create", "add", "new", "insert"), "create"),
    **dict.fromkeys(("delete", "remove"), "delete"),
    **dict.fromkeys(("update", "edit", "modify", "change"), "update"),
    **{verb: verb for verb in ("save", "approve", "cancel", "send", "list", "search")},
    **dict.fromkeys(("get", "retrieve", "lookup", "inquiry"), "get"),
}
_MAX_NOUNS = 3
_MAX_LABEL_LENGTH = 60


class LabelMeaning(NamedTuple):
    """What the controls that sent an operation agree on, in English."""

    verb: str = ""
    nouns: Words = ()
    page_nouns: Words = ()  # from the title of the page that they are on


def read_labels(route: Route, vocabulary: Vocabulary, *, reads: bool) -> LabelMeaning:
    """Find the verb and the nouns that all of the route's controls share."""
    endpoints = route.endpoints
    labels = {label for endpoint in endpoints for label in endpoint.controls if len(label) <= _MAX_LABEL_LENGTH}
    if not labels or any(endpoint.crawl_notes.sent_by_page for endpoint in endpoints):
        return LabelMeaning()  # a page sends it by itself, so it may only have followed a click
    method = route.endpoint.call.method or route.endpoint.method
    verbs = {_find_verb(label, reads=reads) for label in labels}
    if reads and any(_find_verb(label, reads=False) for label in labels):
        return LabelMeaning()  # a list reloads after "Delete"
    titles = {title for endpoint in endpoints for title in endpoint.pages if len(title) <= _MAX_LABEL_LENGTH}
    if len(verbs) > 1 and verbs <= {"create", "update", "set"}:
        verbs = {"set"}
    verb = verbs.pop() if len(verbs) == 1 else ""
    if not reads and method in SAFE_METHODS and (verb in ("create", "update", "set") or verb not in WRITE_VERBS):
        verb = ""  # such a link may only lead to a form or a page
    return LabelMeaning(verb, _shared_nouns(labels, verb, vocabulary), _shared_nouns(titles, verb, vocabulary))


def choose_verb(meanings: frozenset[str], *, reads: bool) -> str:
    """Choose the English verb among a word's meanings that suits the effect. Empty if there is none."""
    fitting = meanings & READ_VERBS if reads else meanings & (WRITE_VERBS | POSSIBLE_WRITE_VERBS)
    usual = next((verb for word, verb in _USUAL_VERBS.items() if word in fitting), "")
    return usual or min(fitting & (READ_VERBS | WRITE_VERBS) or fitting, default="")


def _meanings_by_word(label: str) -> list[frozenset[str]]:
    words = [word for word in name_words(label) if len(word) > 1 or not word.isascii()]  # not the end of "item(s)"
    if all(word.isascii() and (is_common_word(word) or part_of_speech(singular(word))) for word in words):
        return [frozenset((word,)) for word in words]
    english = (frozenset((word,)) for word in words if is_common_word(word))
    return list(filter(None, translate(label))) or list(english)


def _find_verb(label: str, *, reads: bool) -> str:
    meanings = _meanings_by_word(label)
    # "Add run" has one verb, since `run` may be a noun.
    verbs = [choose_verb(terms, reads=reads) for terms in meanings if reads or not terms.isdisjoint(WRITE_VERBS)]
    verbs = list(filter(None, verbs))
    if {"create", "update"} <= set(verbs):
        return "set"
    if verbs:
        return verbs[0]
    if reads or not meanings or len(meanings[0]) > 1:
        return ""
    (first,) = meanings[0]
    return (
        first if first in POSSIBLE_WRITE_VERBS or (part_of_speech(first) == "verb" and not is_reserved(first)) else ""
    )


def _shared_nouns(labels: set[str], verb: str, vocabulary: Vocabulary) -> Words:
    options = {tuple(_find_nouns(label, verb)) if vocabulary.may_label(label) else () for label in labels}
    return options.pop()[:_MAX_NOUNS] if len(options) == 1 else ()


def _find_nouns(label: str, verb: str) -> Iterator[str]:
    for meanings in _meanings_by_word(label):
        if verb not in meanings and meanings.isdisjoint(WRITE_VERBS):
            nouns = [word for word in meanings if _is_noun(singular(word))]
            if nouns:
                yield min(nouns, key=lambda noun: (singular(noun) not in PERSON_NOUNS, singular(noun), len(noun)))


def _is_noun(word: str) -> bool:
    return (is_software_noun(word) or word in PERSON_NOUNS) and part_of_speech(word) not in ("other", "")
