"""Rank operations by how well they do what a request in plain words asks for."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.search_terms import ARGUMENT, Profile, Profiler
from har_to_tools.words.dictionary import is_interface_word, is_listed
from har_to_tools.words.intent import ACTION_OF_VERB, Action, Intent, Word, read_intent, syllable_pairs
from har_to_tools.words.splitting import wordset
from har_to_tools.words.thesaurus import stem, synonyms
from har_to_tools.words.verbs import DESTRUCTIVE_VERBS, WRITE_VERBS

# How far a term stands for a word of the request, where it is not that word.
_SAME_ROOT, _SYNONYM, _VALUE = 0.7, 0.6, 0.25
_MIN_ROOT_LENGTH = 4
_MIN_ANSWERS = 3
# The parts of a score, beside about 1 for each word of the request that is in the operation's name.
_ACTION, _VERB, _OBJECT, _COVERAGE, _NUMBER = 1.5, 1.0, 0.8, 1.2, 0.35
_LATER_OBJECT = 0.5  # how much "pool" counts as the object of "add a queue to the pool"
_OWNER, _NAMED_RECORD = 0.9, 1.5  # and as that of "how many slots has the pool?" and "... the pool Reports?"
_TAKING_VERBS = wordset("export download")

Terms = dict[str, float]  # stems, each with how far it stands for a word

# How well each action of an operation suits that of a request.
_SUITABLE_ACTIONS: dict[Action | None, dict[Action, float]] = {
    None: {"read": 0.2},
    "read": {"read": 1.0},
    "count": {"count": 1.0},
    "create": {"create": 1.0},
    "update": {"update": 1.0, "act": 0.5, "create": 0.3},
    "delete": {"delete": 1.0},
    # An action with no operation of its own sets a field or a state, or makes a record.
    "act": {"act": 0.7, "update": 0.8, "create": 0.5, "delete": 0.3},
}
_STATE_TERMS = {"state": 0.5, "status": 0.5}
_RECORD_TERMS = dict.fromkeys(("item", "record", "row", "document"), 0.5)
_PERSON_TERMS = dict.fromkeys(("user", "customer", "member", "person", "employee", "contact"), 0.7)


@dataclass
class _Query:
    """A request, in the terms of an index."""

    actions: dict[Action, float]
    verb: Terms
    settings: list[str]  # the terms of a field or a choice that would do what the verb says
    words: list[Terms]
    objects: Terms
    first: list[str]  # the terms of the first object
    mentioned: Terms  # the terms of the verb and of all words
    is_about_many: bool
    is_question: bool


class SearchIndex:
    """An index in memory of operations, which may come from several catalogs."""

    def __init__(
        self, entries: Iterable[tuple[Operation, Catalog]], profiler_for: Callable[[Catalog], Profiler] = Profiler
    ) -> None:
        profilers: dict[int, Profiler] = {}
        self._names: list[str] = []
        self._profiles: list[Profile] = []
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for position, (operation, catalog) in enumerate(entries):
            profiler = profilers.get(id(catalog)) or profilers.setdefault(id(catalog), profiler_for(catalog))
            self._names.append(operation.name)
            self._profiles.append(profiler.profile(operation))
            for term in self._profiles[-1].terms:
                self._postings[term].append(position)
        self._sorted_terms = sorted(self._postings)
        self._subjects = Counter(term for profile in self._profiles for term in profile.subject)
        self._compounds = {pair for profile in self._profiles for pair in pairwise(profile.subject)}
        self._created = {term for profile in self._profiles if "create" in profile.actions for term in profile.heads}

    def search(self, request: str) -> list[int]:
        """Return the positions of the entries that match any of the words, best first. An exact name is first."""
        query = self._translate(self._without_false_verb(read_intent(request)))
        scores: defaultdict[int, float] = defaultdict(float)
        for terms in (query.verb, *query.words):
            for position, score in self._match(terms).items():
                scores[position] += score
        if query.is_question and query.words and len(scores) < _MIN_ANSWERS:  # the most used reads may answer it
            scores |= {at: 0 for at, item in enumerate(self._profiles) if at not in scores and "read" in item.actions}
        for position in scores:
            scores[position] += self._fit(self._profiles[position], query)
        name = request.strip()
        return sorted(scores, key=lambda position: (self._names[position] != name, -scores[position], position))

    def term_scores(self) -> Iterator[tuple[str, dict[int, float]]]:
        """What each term adds to the score of each entry that has it.

        With `action_scores`, this is the ranking reduced to a sum, for a search that has no Python to read a request.
        """
        profiles = self._profiles
        for term in self._sorted_terms:
            yield term, {at: score + _role_score(profiles[at], term) for at, score in self._match({term: 1}).items()}

    def action_scores(self) -> dict[str, list[float]]:
        """What each action of a request adds to the score of each entry. `many` is for a request in the plural."""
        kinds = [(*profile.actions.items(), profile.plainness) for profile in self._profiles]  # there are few
        examples = dict(zip(kinds, self._profiles, strict=True))
        rows = {
            kind: [
                _ACTION * _suitability(profile, suitable) + profile.plainness for suitable in _SUITABLE_ACTIONS.values()
            ]
            for kind, profile in examples.items()
        }
        ordered = [rows[kind] for kind in kinds]
        scores = {action or "none": [row[column] for row in ordered] for column, action in enumerate(_SUITABLE_ACTIONS)}
        return scores | {"many": [2 * _NUMBER * (profile.is_about_many - 0.5) for profile in self._profiles]}

    def _match(self, terms: Terms) -> dict[int, float]:
        """Score each entry by its best term for one word. A rare term counts more. Length does not count."""
        best: dict[int, float] = {}
        for term, closeness in terms.items():
            positions = self._postings.get(term, [])
            rarity = math.log((len(self._profiles) + 1) / (len(positions) + 0.5)) / math.log(len(self._profiles) + 2)
            for position in positions:
                score = closeness * (0.7 + rarity) * self._profiles[position].terms[term]
                if score > best.get(position, 0):
                    best[position] = score
        return best

    def _without_false_verb(self, intent: Intent) -> Intent:
        """Take the verb for a noun if it starts one of the API's names, as in "import errors"."""
        if intent.verb and intent.words and intent.action == "act":
            first, second = intent.verb, intent.words[0]
            if first.phrase == second.phrase and (stem(first.text), stem(second.text)) in self._compounds:
                return replace(intent, action=None, verb=None, words=[first, *intent.words])
        return intent

    def _translate(self, intent: Intent) -> _Query:
        words = self._terms_for_all(intent.words)
        is_question = intent.action in ("read", "count")
        objects, direct = self._find_objects(intent.words, words, is_question=is_question)
        has_unknown_word = any(self._postings.keys().isdisjoint(map(stem, word.meanings)) for word in intent.words)
        if self._names_only_a_person(intent.words):  # "make Ann an editor" is about a user
            words.append(_PERSON_TERMS)
            objects = _PERSON_TERMS | objects
        elif intent.action and has_unknown_word and max(objects.values(), default=0) < _OWNER:
            # It may name the user's own data, such as "recipes".
            words.append(_RECORD_TERMS)
            objects = _RECORD_TERMS | objects
        actions = dict(_SUITABLE_ACTIONS[intent.action])
        verb: Terms = {}
        if intent.verb and intent.action == "act":
            verb = self._terms_for(intent.verb)
            words.append(_STATE_TERMS)
            if (undone := stem(intent.verb.text.removeprefix("un"))) not in verb:  # to unbind is to delete a binding
                verb[undone] = _SAME_ROOT
            if intent.verb.text.startswith("un") or not intent.verb.meanings.isdisjoint(DESTRUCTIVE_VERBS):
                actions |= {"delete": 0.8, "create": 0}
            elif not intent.verb.meanings.isdisjoint(_TAKING_VERBS):
                actions = {"read": 1.0, "act": 0.7, "create": 0.5}
            elif made := self._created.intersection(map(stem, intent.verb.meanings)):
                objects |= dict.fromkeys(made, 1.0)  # to schedule is to create a schedule
                actions["create"] = 0.9
        elif intent.verb:  # the action counts, and the choice of verb hardly does
            verb = dict.fromkeys((*map(stem, intent.verb.meanings), *syllable_pairs(intent.verb.text)), 0.15)
            if self._postings.keys().isdisjoint(verb):
                verb = {stem(term): 0.15 for term, action in ACTION_OF_VERB.items() if action == intent.action}
            if intent.action in ("create", "delete") and not direct:  # "add a note to the run" changes the run
                actions["update"] = 0.9
        mentioned: Terms = {}
        for terms in (verb, *words):
            mentioned |= {term: closeness for term, closeness in terms.items() if closeness > mentioned.get(term, 0)}
        settings = [term for term, closeness in verb.items() if closeness >= _SAME_ROOT]
        first = [term for term in direct if direct[term] == 1]
        return _Query(actions, verb, settings, words, objects, first, mentioned, intent.is_about_many, is_question)

    def _names_only_a_person(self, words: list[Word]) -> bool:
        """Whether the request's object is a person's name, with no word for what that person is to the app."""
        unknown = (word.text for word in words[:1] if stem(word.text) not in self._postings)
        has_name = any(is_listed(text, "given-names") and not is_interface_word(text) for text in unknown)
        return has_name and not any(stem(term) in _PERSON_TERMS for word in words for term in word.meanings)

    def _terms_for_all(self, words: list[Word]) -> list[Terms]:
        """The terms for each word. The API may join two words into one: `timezone`, `vhost`."""
        terms = [self._terms_for(word) for word in words]
        for (first, second), pair in zip(pairwise(words), pairwise(terms), strict=True):
            for joined in (stem(first.text + second.text), stem(first.text[0] + second.text)):
                if first.phrase == second.phrase and len(joined) >= _MIN_ROOT_LENGTH and joined in self._postings:
                    pair[0][joined] = pair[1][joined] = _VALUE if first.is_value else 1.0
        return terms

    def _terms_for(self, word: Word) -> Terms:
        exact = {stem(term) for term in word.meanings}.union(syllable_pairs(word.text))
        if word.is_value:
            return dict.fromkeys(exact, _VALUE)
        terms = {synonym: _SYNONYM for term in word.meanings for synonym in synonyms(term)}
        for term in exact:
            if len(term) >= _MIN_ROOT_LENGTH or not term.isascii():  # `admin` and `administrator`, in both directions
                start, stop = (bisect_left(self._sorted_terms, bound) for bound in (term, f"{term}\uffff"))
                longer = self._sorted_terms[start:stop]
                shorter = (term[:end] for end in range(_MIN_ROOT_LENGTH + 1, len(term)))
                terms |= dict.fromkeys((*longer, *shorter), _SAME_ROOT)
        if any(term in self._subjects for term in exact):  # the API has this word, and means something else by others
            terms = {term: closeness * _SYNONYM for term, closeness in terms.items()}
        return terms | dict.fromkeys(exact, 1.0)

    def _find_objects(self, words: list[Word], terms: list[Terms], *, is_question: bool) -> tuple[Terms, Terms]:
        """Find what the request acts on: in each phrase, the last word that operations are named after.

        Return the terms of all these objects, and those of the first phrase alone.
        """
        objects: Terms = {}
        heads = []
        with_names = {word.phrase for word in words if word.is_value}
        nouns = [(word, found) for word, found in zip(words, terms, strict=True) if not word.is_value]
        for number, phrase in groupby(nouns, key=lambda pair: pair[0].phrase):
            options = [{term: found[term] for term in found if term in self._subjects} for _, found in phrase]
            head = max(reversed(options), key=lambda option: max(option.values(), default=0))
            heads.append(head)
            weight = _LATER_OBJECT if max(objects.values(), default=0) >= _SYNONYM else 1.0
            if is_question:
                weight = _NAMED_RECORD if number in with_names else max(weight, _OWNER)
            objects |= {term: weight * head[term] for term in head if weight * head[term] > objects.get(term, 0)}
        return objects, heads[0] if heads else {}

    def _fit(self, profile: Profile, query: _Query) -> float:
        """Score how well the operation's action and object are those of the request."""
        action = _suitability(profile, query.actions)
        verb = max((query.verb.get(term, 0) for term in profile.verbs), default=0)
        if verb >= _SYNONYM**2:
            action = 1.0
        elif "update" in profile.actions and any(profile.terms.get(term) == ARGUMENT for term in query.settings):
            action, verb = 1.0, _SYNONYM  # to pause is to set `is_paused`
        elif not action:
            action = -1.5 if query.is_question else -0.3 * ("read" in profile.actions)
        head = max(
            (query.objects.get(term, 0) * (1 if term in profile.heads else 0.3) for term in profile.subject), default=0
        )
        if query.is_question and any(term in profile.terms for term in query.first):
            # "Which books are on the shelf?" is answered by the shelf itself, or by a list under it.
            owners = set(profile.subject) - profile.heads if profile.is_about_many else profile.heads
            head = max([head, *(1.5 * query.objects.get(term, 0) for term in owners if term not in query.first)])
        # "List orders" means `list_orders`, and not `list_order_refunds`.
        # A word that many names have, such as a namespace, is missed less.
        weights = {term: 1 / (1 + self._subjects[term] / 20) for term in profile.subject}
        missing = sum(weight * (1 - query.mentioned.get(term, 0)) for term, weight in weights.items())
        coverage = (1 - missing / sum(weights.values())) / (1 + missing / 2) if weights else verb
        return (
            _ACTION * action
            + _VERB * verb
            + _OBJECT * head
            + _COVERAGE * coverage
            + _NUMBER * (profile.is_about_many == query.is_about_many)
            + profile.plainness
        )


def _suitability(profile: Profile, actions: dict[Action, float]) -> float:
    return max(weight * profile.actions.get(action, 0) for action, weight in actions.items())


def _role_score(profile: Profile, term: str) -> float:
    """The share of `SearchIndex._fit` that one term earns by itself: as the verb, the object or a field to set."""
    if term in profile.subject:
        return _OBJECT * (1 if term in profile.heads else 0.3) + _COVERAGE / len(profile.subject)
    if term in profile.verbs:
        return _VERB + _ACTION / 2
    if term in WRITE_VERBS and "update" in profile.actions and profile.terms[term] == ARGUMENT:
        return _VERB * _SYNONYM + _ACTION / 2
    return 0
