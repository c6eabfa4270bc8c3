"""What a name in a request says, in any language that the glossary knows."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from har_to_tools.words.glossary import meanings, part_of_speech, translate
from har_to_tools.words.lexicon import is_common_word, is_software_noun
from har_to_tools.words.splitting import is_plural, singular, split_words, wordset
from har_to_tools.words.verbs import (
    DESTROYS,
    KEPT,
    MAY_WRITE,
    OPEN_FORMS,
    READ_NOUNS,
    READS,
    WRITES,
    acting_verb,
    read_verb,
    verb_words,
    write_verb,
)

# Verbs that only look. Every other verb may act.
LOOKS = READS | wordset(
    """view show see display read fetch load inspect explore discover compare sort expand collapse learn
    manage administer configure customize analyze navigate go download"""
)
# Nouns that name a way to look at data.
VIEWS = (READ_NOUNS - wordset("status state config options space size usage version log")) | wordset(
    """list listing table index home menu navigation nav calendar map feed catalog directory breakdown analytics
    report view preview source code diff tab panel widget template thumbnail about help me whoami profile health
    swagger openapi asyncapi graphql wsdl redoc spec env embed"""
)
# After a record these views may be verbs: `/reviews/5/report`.
ALSO_VERBS = wordset("report index feed map catalog list")
# What users keep. A request to one of these may store its arguments, whatever they look like.
SETTINGS = wordset("setting preference pref")
STORED = SETTINGS | wordset("option state config configuration subscription layout preset favorite bookmark alert")
# `searchUsers` reads whatever it is given, while `count`, `preview` and `inquiry` are also things that get saved.
_SURE_READS = READS - wordset("count preview inquiry inquire aggregate suggest") | wordset("fetch select read")
_ALSO_NOUNS = wordset("list search filter query count")
_ALLOCATED = wordset("id seq sequence number no num job task ticket token")
_TEXTS = wordset("template markdown markup html text preview")
_JOINING = wordset("and or then")
_WRAPPING = wordset("request json xml html ajax async api all v action rpc")


class Sense(IntEnum):
    READ = 0  # getUser, /kunden/suchen
    MAY_READ = 1  # count, preview: it reads if its arguments only select
    VIEW = 2  # history, chart
    COLLECTION = 3  # orders
    NOUN = 4
    UNCLEAR = 5  # it may be a verb, or we cannot read it
    FORM = 6  # new, edit: it shows a form, or does what the form would
    VERB = 7  # a verb that may act
    WRITE = 8


class Said(NamedTuple):
    sense: Sense
    word: str = ""


def english_word(word: str) -> str:
    """The base form, or nothing if the word is not English."""
    for form in (word, singular(word)):
        if part_of_speech(form) or is_common_word(form) or form in VIEWS:
            return form
    return ""


def is_verb(word: str) -> bool:
    """Mostly used as a verb, and not one that only looks."""
    if word in LOOKS or word in VIEWS or is_software_noun(word):
        return False
    return word in WRITES or part_of_speech(word) in ("verb", "mostly verb")


def may_be_verb(word: str) -> bool:
    return word not in LOOKS and (
        word in WRITES or word in MAY_WRITE or part_of_speech(word) not in ("noun", "other", "")
    )


@lru_cache(maxsize=16384)
def in_english(name: str) -> tuple[frozenset[str], ...]:
    """What each word of a name may mean. A word that we cannot read has no meaning."""
    if not name.isascii():
        spaced = "".join(
            f" {one}" if one.isupper() and not before.isupper() else one for before, one in pairwise(f" {name}")
        )
        parts = re.findall(r"[^\W\d_]+", spaced)
        return tuple(one for part in parts for one in (in_english(part) if part.isascii() else translate(part)))
    words = verb_words(name)
    if len(words) > 1 and not all(map(english_word, words)) and (phrase := meanings(" ".join(words))):
        return (phrase,)  # `tim-kiem`
    return tuple(one for word in words for one in _meanings_of(word))


def _meanings_of(word: str) -> list[frozenset[str]]:
    if english_word(word) or len(word) < 4:
        return [frozenset((word,))]
    if found := meanings(word):
        return [found]
    if word[:2] in ("re", "un", "de") and part_of_speech(word[2:]) == "verb" and word[2:] not in LOOKS:
        return [frozenset((word[2:],))]
    return [frozenset((part,)) for part in _unglued(word)] or [frozenset()]


def _unglued(word: str) -> tuple[str, ...]:
    """`trashcomment` and `datatable` are two words each."""
    for cut in range(3, min(len(word) - 2, 16)):
        first, last = word[:cut], word[cut:]
        if all(english_word(part) and (len(part) > 3 or is_common_word(part)) for part in (first, last)):
            return first, last
    return ()


@lru_cache(maxsize=16384)
def said_by(name: str) -> Said:
    """The sense of a path segment, a call's name or a command."""
    words = _joined(verb_words(name)) if name.isascii() else ()
    if "".join(words) in ("login", "signin", "logon", "authenticate"):
        return Said(Sense.NOUN, "login")
    if verb := write_verb(words):
        others = write_verb(tuple(word for word in words if word not in OPEN_FORMS))
        if not others and (len(words) == 1 or verb == "edit" or words[-1] in ("form", "new", "edit", "page", "view")):
            return Said(Sense.FORM, verb)
        if not others and words[0] == "get" and _JOINING.isdisjoint(words):  # `getNewOrders`
            return Said(Sense.MAY_READ, "get")
        return Said(Sense.WRITE, others or verb)
    senses = in_english("_".join(words) or name)
    foreign = [one for one in senses if one and not one <= set(words)]
    # A piece of a longer word may be there by chance, as "게시" (publish) is in "게시판" (board).
    is_glued = len(senses) > len(words) if name.isascii() else not all(senses)
    if acting := _foreign_verb(foreign, is_glued=is_glued):
        return acting
    while len(senses) > 1 and senses[-1] and senses[-1] <= _WRAPPING and senses[-2] != {"read"}:
        senses = senses[:-1]
    said = _said_in_english(tuple(map(_likeliest, senses)))
    if said.sense <= Sense.VIEW and said.word not in words:  # it reads only in translation
        if not all(senses):  # the word that we cannot read may be the verb
            return said._replace(sense=Sense.UNCLEAR)
        if said.word in ("get", "fetch"):  # many languages also "take" a payment
            return said._replace(sense=Sense.MAY_READ)
    if said.sense is Sense.COLLECTION and said.word not in words and any(map(_may_be_imperative, senses[-1])):
        return said._replace(sense=Sense.UNCLEAR)  # the glossary gives "order" and "orders" for one word
    return said


def _may_be_imperative(term: str) -> bool:
    return not is_plural(term) and may_be_verb(term)


def _joined(words: tuple[str, ...]) -> tuple[str, ...]:
    """`pay-slips` is one noun."""
    if len(words) > 1 and part_of_speech(singular(words[0] + words[1])) == "noun" and words[0] not in DESTROYS:
        is_phrasal = part_of_speech(words[1]) == "other" or len(words[1]) < 4  # `set-up`, `add-on`
        return words if is_phrasal or words[0] not in WRITES | MAY_WRITE else (words[0] + words[1], *words[2:])
    return words


def _foreign_verb(senses: list[frozenset[str]], *, is_glued: bool) -> Said | None:
    """The glossary is rough, so only a word that means nothing but acting shows a write."""
    found = []
    for terms in senses:
        if writes := sorted(terms & WRITES):
            is_sure = not is_glued and not any(term in LOOKS or part_of_speech(term) == "noun" for term in terms)
            opens = not terms.isdisjoint(OPEN_FORMS) and DESTROYS.isdisjoint(terms)
            word = min(writes, key=lambda one: (one not in OPEN_FORMS if opens else one not in DESTROYS, one))
            found.append(Said(Sense.FORM if opens else Sense.WRITE if is_sure else Sense.VERB, word))
    return max(found, default=None)


def _likeliest(terms: frozenset[str]) -> str:
    """One English word for several meanings. One that may act goes first."""

    def rank(term: str) -> tuple[bool, ...]:
        return term not in MAY_WRITE, term not in LOOKS, term not in VIEWS, not is_verb(term), not is_plural(term)

    return min(sorted(terms), key=rank, default="")


def _said_in_english(words: tuple[str, ...]) -> Said:
    if not words:
        return Said(Sense.NOUN)
    first, last = words[0], words[-1]
    acting = acting_verb(words)
    if acting and (acting == last or is_verb(acting) or not _JOINING.isdisjoint(words)):
        return Said(Sense.VERB, acting)
    if first in _ALSO_NOUNS and singular(last) in STORED and not (first == "list" and is_plural(last)):
        return Said(Sense.NOUN, last)  # `filter_state`, `searchPreset`
    if reading := _reading(words):
        if not _JOINING.isdisjoint(words) or ("next" in words and last in _ALLOCATED):
            return Said(Sense.VERB, "_".join(words))
        return reading._replace(sense=Sense.MAY_READ) if acting else reading
    return _compound(words, starts_with_verb=bool(acting) or is_verb(first)) if len(words) > 1 else _word(last)


def _reading(words: tuple[str, ...]) -> Said | None:
    first, last = words[0], words[-1]
    if verb := read_verb(words):
        takes_a_view = verb == first and len(words) > 1 and last in READ_NOUNS & VIEWS  # `loadHistory`
        return Said(Sense.READ if verb in _SURE_READS or takes_a_view else Sense.MAY_READ, verb)
    if first == "by" or words[-2:] == ("by", "id"):  # tRPC's `user.byId`
        return Said(Sense.READ, "find")
    if first == "render" and last in _TEXTS:
        return Said(Sense.READ, first)
    if last == "read" and len(words) > 1 and words[-2] in READS:  # `search_read`
        return Said(Sense.READ, words[-2])
    if len(words) > 2 and words[1] in ("list", "get", "search") and not may_be_verb(first):  # `user_list_by_team`
        return Said(Sense.MAY_READ, words[1])
    shows = first in ("show", "view", "display") or (first == "load" and len(words) > 1)
    return Said(Sense.MAY_READ, first) if shows else None


def _compound(words: tuple[str, ...], *, starts_with_verb: bool) -> Said:
    first, last = words[0], words[-1]
    if first == "select":  # it may query, or choose
        return Said(Sense.UNCLEAR, first)
    if first in ("last", "latest", "current") or (words[-2] in KEPT and last in LOOKS):  # `latest_run`, `wish_list`
        return Said(Sense.NOUN, last)
    if not starts_with_verb:
        return _word(last)
    if last in VIEWS:  # `import_history`
        return Said(Sense.NOUN, last)
    # `makeDefault` acts, while `purchase-order` and `importJobs` may be things.
    may_be_thing = not is_verb(first) or (is_plural(last) and part_of_speech(first) != "verb")
    return Said(Sense.UNCLEAR if may_be_thing else Sense.VERB, first)


def _word(word: str) -> Said:
    if word in VIEWS:
        return Said(Sense.VIEW, word)
    if is_plural(word) and english_word(word):
        return Said(Sense.COLLECTION, word)
    if word in READ_NOUNS or part_of_speech(word) == "noun" or (is_common_word(word) and not part_of_speech(word)):
        return Said(Sense.NOUN, word)
    return Said(Sense.VERB if is_verb(word) else Sense.UNCLEAR, word)


def tells_of_a_change(notice: str) -> bool:
    """As in "The order was deleted" and "Gespeichert", but not in "Showing 5 rows"."""
    told = [*split_words(notice), *(term for terms in translate(notice) for term in terms)]
    participles = (word for word in told if word.endswith("ed"))
    stems = {stem for word in participles for stem in (word[:-1], word[:-2], word[:-3], f"{word[:-3]}y")}
    return "sent" in told or not stems.isdisjoint(WRITES - {"execute", "generate"} | MAY_WRITE - {"run", "process"})
