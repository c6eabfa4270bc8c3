"""Classify a name in a request as a read verb, a noun or a write verb, in any language that the glossary knows."""

import re
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from har_to_tools.words.caching import name_cache
from har_to_tools.words.glossary import meanings, part_of_speech, translate
from har_to_tools.words.lexicon import is_common_word, is_software_noun
from har_to_tools.words.splitting import is_plural, singular, split_words, wordset
from har_to_tools.words.verbs import (
    DESTRUCTIVE_VERBS,
    FORM_VERBS,
    POSSIBLE_WRITE_VERBS,
    READ_NOUNS,
    READ_VERBS,
    SAVED_LIST_QUALIFIERS,
    WRITE_VERBS,
    possible_write_verb,
    read_verb,
    verb_words,
    write_verb,
)

# Verbs that only show something. Every other verb may write.
VIEW_VERBS = READ_VERBS | wordset(
    """view show see display read fetch load inspect explore discover compare sort expand collapse learn
    manage administer configure customize analyze navigate go download"""
)
# Nouns that name a view of data.
VIEW_NOUNS = (READ_NOUNS - wordset("status state config options space size usage version log")) | wordset(
    """list listing table index home menu navigation nav calendar map feed catalog directory breakdown analytics
    report view preview source code diff tab panel widget template thumbnail about help me whoami profile health
    swagger openapi asyncapi graphql wsdl redoc spec env embed"""
)
# After a record, these view nouns may be verbs: `/reviews/5/report`.
AMBIGUOUS_VIEW_NOUNS = wordset("report index feed map catalog list")
SETTING_NOUNS = wordset("setting preference pref")
# Things that users save. A request to one of them may store its arguments, whatever they look like.
SAVED_NOUNS = SETTING_NOUNS | wordset(
    "option state config configuration subscription layout preset favorite bookmark alert"
)
# `searchUsers` reads whatever its arguments are, while `count`, `preview` and `inquiry` are also things that get saved.
_CERTAIN_READ_VERBS = READ_VERBS - wordset("count preview inquiry inquire aggregate suggest") | wordset(
    "fetch select read"
)
_AMBIGUOUS_READ_VERBS = wordset("list search filter query count")
# Asking for the next of these uses one up: `getNextId`.
_ALLOCATED_NOUNS = wordset("id seq sequence number no num job task ticket token")
_TEXT_NOUNS = wordset("template markdown markup html text preview")
_CONJUNCTIONS = wordset("and or then")
# At the end of a name these add no meaning: `getUsersJson`.
_FILLER_SUFFIXES = wordset("request json xml html ajax async api all v action rpc")
# A notice that something was executed, generated, run or processed may be about a query or a report.
_CHANGE_VERBS = (WRITE_VERBS - {"execute", "generate"}) | (POSSIBLE_WRITE_VERBS - {"run", "process"})
_SHORTEST_FOREIGN_WORD = 4
_SHORTEST_COMPOUND_PART = 3
_LONGEST_FIRST_PART = 15


class NameKind(IntEnum):
    """What kind of name it is, from the most likely read to the most likely write."""

    READ = 0  # getUser, /kunden/suchen
    MAY_READ = 1  # count, preview: a read if its arguments only select
    VIEW = 2  # history, chart
    COLLECTION = 3  # orders
    NOUN = 4
    UNCLEAR = 5  # it may be a verb, or we do not know the word
    FORM = 6  # new, edit: it shows a form, or does what the form would do
    VERB = 7  # a verb that may write
    WRITE = 8


class NameMeaning(NamedTuple):
    """The kind of a name, and the word that decided it."""

    kind: NameKind
    word: str = ""


@name_cache
def classify_name(name: str) -> NameMeaning:
    """Classify a path segment, the name of a call, or a command."""
    words = _join_compound_noun(verb_words(name)) if name.isascii() else ()
    if "".join(words) in ("login", "signin", "logon", "authenticate"):
        return NameMeaning(NameKind.NOUN, "login")
    if verb := write_verb(words):
        return _classify_write_name(words, verb)

    translations = translate_name("_".join(words) or name)
    foreign = [terms for terms in translations if terms and not terms <= set(words)]
    # A part of a longer word may match by chance, as "게시" (publish) does in "게시판" (board).
    is_partial_match = len(translations) > len(words) if name.isascii() else not all(translations)
    if foreign_write := _find_foreign_write(foreign, is_partial_match=is_partial_match):
        return foreign_write

    translations = _without_filler_suffixes(translations)
    meaning = _classify_english(tuple(map(_choose_translation, translations)))
    return meaning if meaning.word in words else _distrust_translation(meaning, translations)


def _join_compound_noun(words: tuple[str, ...]) -> tuple[str, ...]:
    """Join the first two words if they are a noun that only starts like a verb: `pay-slips`."""
    if len(words) < 2:
        return words
    first, second, *rest = words
    if part_of_speech(singular(first + second)) != "noun" or first in DESTRUCTIVE_VERBS:
        return words
    is_phrasal_verb = part_of_speech(second) == "other" or len(second) < 4  # `set-up`, `add-on`
    if is_phrasal_verb or (first not in WRITE_VERBS and first not in POSSIBLE_WRITE_VERBS):
        return words
    return (first + second, *rest)


def _classify_write_name(words: tuple[str, ...], verb: str) -> NameMeaning:
    """Classify a name that has a write verb. "New", "create", "add" and "edit" may only open a form."""
    if other_verb := write_verb(tuple(word for word in words if word not in FORM_VERBS)):
        return NameMeaning(NameKind.WRITE, other_verb)
    if len(words) == 1 or verb == "edit" or words[-1] in ("form", "new", "edit", "page", "view"):
        return NameMeaning(NameKind.FORM, verb)
    if words[0] == "get" and _CONJUNCTIONS.isdisjoint(words):  # `getNewOrders`
        return NameMeaning(NameKind.MAY_READ, "get")
    return NameMeaning(NameKind.WRITE, verb)


def _find_foreign_write(translations: list[frozenset[str]], *, is_partial_match: bool) -> NameMeaning | None:
    """The strongest write verb among translated words.

    The glossary is imprecise, so a word is a certain write only if none of its meanings is a view verb or a noun.
    """
    candidates = []
    for terms in translations:
        write_terms = terms & WRITE_VERBS
        if not write_terms:
            continue
        if not terms.isdisjoint(FORM_VERBS) and DESTRUCTIVE_VERBS.isdisjoint(terms):
            candidates.append(NameMeaning(NameKind.FORM, min(write_terms.intersection(FORM_VERBS))))
            continue
        has_harmless_meaning = any(term in VIEW_VERBS or part_of_speech(term) == "noun" for term in terms)
        kind = NameKind.VERB if is_partial_match or has_harmless_meaning else NameKind.WRITE
        candidates.append(NameMeaning(kind, min(write_terms & DESTRUCTIVE_VERBS or write_terms)))
    return max(candidates, default=None)


def _without_filler_suffixes(translations: tuple[frozenset[str], ...]) -> tuple[frozenset[str], ...]:
    while len(translations) > 1:
        previous, last = translations[-2:]
        # `readAll` must not become `read`.
        if not last or not last <= _FILLER_SUFFIXES or previous == {"read"}:
            break
        translations = translations[:-1]
    return translations


def _choose_translation(terms: frozenset[str]) -> str:
    """Choose one of a word's English meanings. A meaning that may write is preferred."""

    def rank(term: str) -> tuple[bool, ...]:
        return (
            term not in POSSIBLE_WRITE_VERBS,
            term not in VIEW_VERBS,
            term not in VIEW_NOUNS,
            not is_verb(term),
            not is_plural(term),
        )

    return min(sorted(terms), key=rank, default="")


def _distrust_translation(meaning: NameMeaning, translations: tuple[frozenset[str], ...]) -> NameMeaning:
    """Weaken a harmless meaning that rests on a translated word."""
    if meaning.kind <= NameKind.VIEW:
        if not all(translations):  # the word that we do not know may be the verb
            return NameMeaning(NameKind.UNCLEAR, meaning.word)
        if meaning.word in ("get", "fetch"):  # many languages use the same verb to "take" a payment
            return NameMeaning(NameKind.MAY_READ, meaning.word)
    # The glossary gives both "order" and "orders" for one foreign word.
    if meaning.kind is NameKind.COLLECTION and any(map(_may_be_imperative, translations[-1])):
        return NameMeaning(NameKind.UNCLEAR, meaning.word)
    return meaning


def _may_be_imperative(term: str) -> bool:
    return not is_plural(term) and may_be_verb(term)


def _classify_english(words: tuple[str, ...]) -> NameMeaning:
    """Classify English words that include no certain write verb."""
    if not words:
        return NameMeaning(NameKind.NOUN)
    first, last = words[0], words[-1]
    has_conjunction = not _CONJUNCTIONS.isdisjoint(words)
    possible_write = possible_write_verb(words)
    if possible_write and (possible_write == last or is_verb(possible_write) or has_conjunction):
        return NameMeaning(NameKind.VERB, possible_write)
    if first in _AMBIGUOUS_READ_VERBS and singular(last) in SAVED_NOUNS and not (first == "list" and is_plural(last)):
        return NameMeaning(NameKind.NOUN, last)  # `filter_state`, `searchPreset`
    if read := _find_read(words):
        if has_conjunction or ("next" in words and last in _ALLOCATED_NOUNS):
            return NameMeaning(NameKind.VERB, "_".join(words))
        return NameMeaning(NameKind.MAY_READ, read.word) if possible_write else read
    if len(words) == 1:
        return _classify_word(last)
    return _classify_phrase(words, starts_with_verb=bool(possible_write) or is_verb(first))


def _find_read(words: tuple[str, ...]) -> NameMeaning | None:
    """The meaning of a name that has the form of a read; otherwise None."""
    first, last = words[0], words[-1]
    if verb := read_verb(words):
        has_view_as_object = verb == first and len(words) > 1 and last in READ_NOUNS and last in VIEW_NOUNS
        is_certain = verb in _CERTAIN_READ_VERBS or has_view_as_object  # `loadHistory`
        return NameMeaning(NameKind.READ if is_certain else NameKind.MAY_READ, verb)
    if first == "by" or words[-2:] == ("by", "id"):  # tRPC's `user.byId`
        return NameMeaning(NameKind.READ, "find")
    if first == "render" and last in _TEXT_NOUNS:
        return NameMeaning(NameKind.READ, first)
    if last == "read" and len(words) > 1 and words[-2] in READ_VERBS:  # `search_read`
        return NameMeaning(NameKind.READ, words[-2])
    if len(words) > 2 and words[1] in ("list", "get", "search") and not may_be_verb(first):  # `user_list_by_team`
        return NameMeaning(NameKind.MAY_READ, words[1])
    if first in ("show", "view", "display") or (first == "load" and len(words) > 1):
        return NameMeaning(NameKind.MAY_READ, first)
    return None


def _classify_phrase(words: tuple[str, ...], *, starts_with_verb: bool) -> NameMeaning:
    first, last = words[0], words[-1]
    if first == "select":  # it may run a query, or make a choice
        return NameMeaning(NameKind.UNCLEAR, first)
    if first in ("last", "latest", "current"):  # `latest_run`
        return NameMeaning(NameKind.NOUN, last)
    if words[-2] in SAVED_LIST_QUALIFIERS and last in VIEW_VERBS:  # `wish_list`
        return NameMeaning(NameKind.NOUN, last)
    if not starts_with_verb:
        return _classify_word(last)
    if last in VIEW_NOUNS:  # `import_history`
        return NameMeaning(NameKind.NOUN, last)
    # `makeDefault` writes, while `purchase-order` and `importJobs` may be nouns.
    may_be_noun = not is_verb(first) or (is_plural(last) and part_of_speech(first) != "verb")
    return NameMeaning(NameKind.UNCLEAR if may_be_noun else NameKind.VERB, first)


def _classify_word(word: str) -> NameMeaning:
    if word in VIEW_NOUNS:
        return NameMeaning(NameKind.VIEW, word)
    if is_plural(word) and is_english(word):
        return NameMeaning(NameKind.COLLECTION, word)
    if word in READ_NOUNS or part_of_speech(word) == "noun" or (is_common_word(word) and not part_of_speech(word)):
        return NameMeaning(NameKind.NOUN, word)
    return NameMeaning(NameKind.VERB if is_verb(word) else NameKind.UNCLEAR, word)


@name_cache
def is_english(word: str) -> bool:
    """Whether the word, or its singular, is English."""
    return any(is_common_word(form) or form in VIEW_NOUNS or part_of_speech(form) for form in (word, singular(word)))


def is_verb(word: str) -> bool:
    """Whether the word is mostly used as a verb. View verbs do not count."""
    if word in VIEW_VERBS or word in VIEW_NOUNS or is_software_noun(word):
        return False
    return word in WRITE_VERBS or part_of_speech(word) in ("verb", "mostly verb")


def may_be_verb(word: str) -> bool:
    """Whether the word is ever used as a verb. View verbs do not count."""
    if word in VIEW_VERBS:
        return False
    return word in WRITE_VERBS or word in POSSIBLE_WRITE_VERBS or part_of_speech(word) not in ("noun", "other", "")


@name_cache
def translate_name(name: str) -> tuple[frozenset[str], ...]:
    """The possible English meanings of each word of a name. A word that we do not know gives an empty set."""
    translations: list[frozenset[str]] = []
    if not name.isascii():
        for part in _split_camel_case(name):
            translations += translate_name(part) if part.isascii() else translate(part)
        return tuple(translations)
    words = verb_words(name)
    if len(words) > 1 and not all(map(is_english, words)) and (terms := meanings(" ".join(words))):
        return (terms,)  # a foreign phrase, such as `tim-kiem`
    for word in words:
        translations += _translate_word(word)
    return tuple(translations)


def _split_camel_case(name: str) -> list[str]:
    """The runs of letters in a name of any script. A capital letter starts a new run."""
    spaced = "".join(
        f" {letter}" if letter.isupper() and not previous.isupper() else letter
        for previous, letter in pairwise(f" {name}")
    )
    return re.findall(r"[^\W\d_]+", spaced)


def _translate_word(word: str) -> list[frozenset[str]]:
    """The meanings of an ASCII word: one set, or two if it is a compound."""
    if is_english(word) or len(word) < _SHORTEST_FOREIGN_WORD:
        return [frozenset((word,))]
    if terms := meanings(word):
        return [terms]
    prefix, stem = word[:2], word[2:]
    if prefix in ("re", "un", "de") and part_of_speech(stem) == "verb" and stem not in VIEW_VERBS:
        return [frozenset((stem,))]
    return [frozenset((part,)) for part in _split_compound(word)] or [frozenset()]


def _split_compound(word: str) -> tuple[str, ...]:
    """Split `trashcomment` or `datatable` into its two English words. Empty if that is not possible."""
    longest_first_part = min(len(word) - _SHORTEST_COMPOUND_PART, _LONGEST_FIRST_PART)
    for length in range(_SHORTEST_COMPOUND_PART, longest_first_part + 1):
        parts = word[:length], word[length:]
        if all(is_english(part) and (len(part) > _SHORTEST_COMPOUND_PART or is_common_word(part)) for part in parts):
            return parts
    return ()


def reports_a_change(notice: str) -> bool:
    """Whether a notice reports a change. "The order was deleted" and "Gespeichert" do; "Showing 5 rows" does not."""
    words = list(split_words(notice))
    for terms in translate(notice):
        words += terms
    if "sent" in words:
        return True
    for word in words:
        if word.endswith("ed"):
            stems = (word[:-1], word[:-2], word[:-3], f"{word[:-3]}y")  # saved, added, dropped, denied
            if not _CHANGE_VERBS.isdisjoint(stems):
                return True
    return False
