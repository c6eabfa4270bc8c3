"""What search knows about an operation: what it does, what it acts on, and the words that describe it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from operator import itemgetter
from typing import NamedTuple

from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, referenced_name
from har_to_tools.words.intent import ACTION_OF_VERB, FILLER, Action, split_token, syllable_pairs
from har_to_tools.words.splitting import is_plural, split_words, wordset
from har_to_tools.words.thesaurus import is_english, stem, translations
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, WRITE_VERBS

# How much a word counts, by where the operation has it.
_NAME, _ROUTE, _LABEL, ARGUMENT, _ANSWER, _NOTE, _RESULT = 1.0, 0.7, 0.6, 0.55, 0.5, 0.35, 0.3
_MAX_DEPTH = 4
_MAX_CHOICES = 50
_MAX_TEXT_LENGTH = 500
# Words in a name that say nothing about what it acts on.
_NO_SUBJECT = wordset("v list query mutation detail info all submit") | FILLER
_LIST_WORDS = wordset("list search filter paginate browse all")
_VARIANT_WORDS = wordset("ui internal bulk batch v")
_ACTING_VERBS = WRITE_VERBS | POSSIBLE_WRITE_VERBS
_QUALIFIERS = wordset("by for with")
_TOKEN = re.compile(r"\w+")


@dataclass(slots=True)
class Profile:
    """An operation, as search sees it. All words are stems."""

    terms: dict[str, float]  # each with its weight
    actions: dict[Action, float]  # how well it suits each, up to 1
    verbs: frozenset[str]  # in its name, and on the controls of a write
    subject: tuple[str, ...]  # the other words of its name
    heads: frozenset[str]  # those that name what it acts on: `run` in `delete_dag_run`
    is_about_many: bool
    plainness: float


class Profiler:
    """Makes the profiles of one catalog's operations. Each named type is read once."""

    def __init__(self, catalog: Catalog) -> None:
        self._definitions = catalog.schemas
        self._terms_of_types: dict[tuple[str, int], frozenset[str]] = {}

    def profile(self, operation: Operation) -> Profile:
        verb, main, subject = _read_name(operation.name, operation.effect == "read")
        labels = [] if operation.effect == "read" else [split_words(label)[:1] for label in operation.controls]
        verbs = {verb, *(word for label in labels for word in label if word in _ACTING_VERBS)}
        actions = _find_actions(verb, verbs, operation)
        words = split_words(operation.name)
        # `add_note_to_order` acts on both.
        heads = [*(word for word, after in pairwise(words) if after in FILLER and word in main), *main[-1:]]
        is_list = "read" in actions and not _LIST_WORDS.isdisjoint(words)
        return Profile(
            terms=self._weigh_terms(operation, is_read="read" in actions),
            actions=actions,
            verbs=frozenset(map(stem, filter(None, verbs))),
            subject=tuple(dict.fromkeys(map(stem, subject))),
            heads=frozenset(map(stem, heads)),
            is_about_many=is_list or verb == "count" or any(map(is_plural, heads[:1])),
            plainness=plainness(operation),
        )

    def _weigh_terms(self, operation: Operation, *, is_read: bool) -> dict[str, float]:
        parameters = {item.name: item.schema for item in operation.parameters if item.location in ("path", "query")}
        arguments = ({"properties": parameters}, *operation.body.values())
        results = [schema for item in operation.responses if item.status < 300 for schema in item.content.values()]
        proposed = operation.proposal.description if operation.proposal else ""
        route = (PATH_PARAMETER.sub("", operation.path), operation.binding.call, operation.summary, operation.tag)
        sources = (
            (_NAME, _terms_of([operation.name])),
            (_ROUTE, _terms_of(route)),
            (_NOTE if is_read else _LABEL, _terms_of(operation.controls)),  # a read also follows unrelated clicks
            (_NOTE if is_read else ARGUMENT, self._schema_terms(arguments, _MAX_DEPTH)),
            (_ANSWER if is_read else _RESULT, self._schema_terms(results, _MAX_DEPTH)),
            (_NOTE, _terms_of(filter(None, (operation.description, proposed, *operation.pages)))),
        )
        terms: dict[str, float] = {}
        for weight, found in sorted(sources, key=itemgetter(0)):  # the highest comes last, and stays
            for term in found:
                terms[term] = weight
        return terms

    def _schema_terms(self, schemas: Iterable[Schema], depth: int) -> set[str]:
        """The terms of the fields' names, labels and choices."""
        terms: set[str] = set()
        for schema in schemas:
            if len(schema) == 1 and "type" in schema:  # as most fields are
                continue
            if name := referenced_name(schema):
                if (name, depth) not in self._terms_of_types:
                    self._terms_of_types[name, depth] = frozenset()  # it may refer to itself
                    self._terms_of_types[name, depth] = frozenset(self._schema_terms([self._definitions[name]], depth))
                terms |= self._terms_of_types[name, depth]
                continue
            for key in ("enum", "examples"):
                if key in schema:
                    terms |= _terms_of(value for value in schema[key][:_MAX_CHOICES] if isinstance(value, str))
            if "description" in schema:
                terms |= _sentence_terms(schema["description"])
            if depth and "properties" in schema:
                terms |= _terms_of(schema["properties"]) | self._schema_terms(schema["properties"].values(), depth - 1)
            elif "items" in schema:
                terms |= self._schema_terms([schema["items"]], depth)
            elif "type" not in schema:
                terms |= self._schema_terms(alternatives(schema), depth)
        return terms


def _terms_of(texts: Iterable[str]) -> set[str]:
    terms: set[str] = set()
    for text in texts:
        for token in _TOKEN.findall(text, 0, _MAX_TEXT_LENGTH):
            terms.update(_token_terms(token))
    return terms


@lru_cache(maxsize=4096)
def _sentence_terms(description: str) -> set[str]:
    return _terms_of([description.partition(". ")[0]])


@lru_cache(maxsize=8192)
def _token_terms(token: str) -> tuple[str, ...]:
    return sum(map(_word_terms, split_token(token)), ())


@lru_cache(maxsize=16384)
def _word_terms(word: str) -> tuple[str, ...]:
    """The word's stem, and for a foreign word those of its translations too."""
    is_foreign = not word.isascii() or (len(word) > 4 and not is_english(word))
    translated = [stem(term) for terms in translations(word) for term in terms] if is_foreign else []
    return *(syllable_pairs(word) or [stem(word)]), *translated


class _Name(NamedTuple):
    """What the words of an operation's name say."""

    verb: str
    main_subject: tuple[str, ...]
    whole_subject: tuple[str, ...]


@lru_cache(maxsize=1024)
def _read_name(name: str, is_read: bool) -> _Name:
    words = list(split_words(name))
    if verb := _find_verb(words, is_read):
        words.remove(verb)
    whole = tuple([word for word in words if word not in _NO_SUBJECT and not word.isdigit()])
    if _QUALIFIERS.isdisjoint(words):
        return _Name(verb, whole, whole)
    main = takewhile(lambda word: word not in _QUALIFIERS, words)
    return _Name(verb, tuple(word for word in main if word in whole), whole)


def _find_verb(words: list[str], is_read: bool) -> str:
    for word in (*words[:1], *reversed(words[1:])):
        acting_verbs = _ACTING_VERBS if word == words[0] else WRITE_VERBS
        if word in ACTION_OF_VERB or (not is_read and word in acting_verbs):
            return word
    return ""


def main_verb(operation: Operation) -> str:
    """The word of the name that says what the operation does. It is first in most names, and last in some."""
    return _read_name(operation.name, operation.effect == "read").verb


def subject_words(operation: Operation) -> tuple[str, ...]:
    """The words of the name that say what it acts on. They stop before one such as `by_name`."""
    return _read_name(operation.name, operation.effect == "read").main_subject


def _find_actions(verb: str, verbs: set[str], operation: Operation) -> dict[Action, float]:
    action = ACTION_OF_VERB.get(verb, "act")
    if action == "count":
        return {"count": 1.0, "read": 0.6}
    if operation.effect == "read" or (action == "read" and operation.effect == "unknown"):
        return {"read": 1.0, "count": 0.8}
    if action == "read":  # named as a read, but held as a write
        return {"read": 0.8, "count": 0.6}
    if operation.method == "DELETE":
        return {"delete": 1.0}
    actions: dict[Action, float] = {}
    # With these, many APIs create the record if it does not exist.
    is_by_method = not operation.binding.call and (
        operation.method == "PUT" or (operation.method, action) == ("POST", "update")
    )
    if is_by_method or verb in ("set", "save", "submit"):
        actions = {"create": 0.7, "update": 0.8}
    for word in verbs & ACTION_OF_VERB.keys():
        actions[ACTION_OF_VERB[word]] = 0.8
    if action == "act" and operation.effect == "unknown":
        actions["read"] = 0.6
    return actions | {action: 1.0}


def plainness(operation: Operation) -> float:
    """A small score, which is higher if the app was seen to use the operation and if it is no variant of another."""
    is_known = operation.samples > 0 or operation.evidence.declared
    is_variant = not _VARIANT_WORDS.isdisjoint(split_words(operation.name))
    use = 0.01 * math.log1p(min(operation.samples, 50))
    return 0.15 * is_known + use - 0.15 * is_variant - 0.5 * bool(operation.problems)
