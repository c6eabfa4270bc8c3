"""What the label of a link or a control says, in any language that the glossary knows."""

import re
from enum import IntEnum
from functools import lru_cache

from har_to_tools.safety.words import ALSO_VERBS, LOOKS, VIEWS, english_word, in_english, is_verb, may_be_verb
from har_to_tools.words.glossary import ends_like_a_verb, meanings, part_of_speech, translate
from har_to_tools.words.splitting import is_plural, wordset
from har_to_tools.words.verbs import DESTROYS, MAY_WRITE, OPEN_FORMS, SIGNS_OUT, WRITES, verb_words, write_verb

# On a control, though not in an address, these only look too.
_LOOKING = LOOKS | wordset("open next previous prev back more less first last older newer refresh reload")
_SURELY_LOOKING = wordset(
    "view show see display search find filter browse preview explore manage more expand collapse download"
)
_SWITCHING = wordset("switch toggle")
_OPENING = wordset("modify plus") | set(OPEN_FORMS)
_AGREEING = wordset("ok okay yes proceed continue done finish undo bin sign agree print")
_STATES = wordset("active inactive enabled disabled on off yes no true false visible hidden public private paid unpaid")
_LEAVING = wordset("close cancel dismiss back no")
_PICTOGRAMS = re.compile("[🗑💾✓✔✖❌]")
_SHORT = 6  # words; in a longer label only the first can be the verb


class Label(IntEnum):
    LOOKS = 0  # View, Next, Order details
    NAMES = 1  # Customers
    MAY_NAME = 2  # Billing; or a foreign word for a plural, which the glossary may have mistaken
    UNREADABLE = 3
    MAY_ACT = 4  # Dispatch, Flag reviews
    LIKELY_ACTS = 5  # it starts with a word that is mostly a verb, or that ends as verbs do
    OPENS = 6  # Add, New, Edit
    ACTS = 7


@lru_cache(maxsize=16384)
def read_label(label: str) -> Label:
    text = label.strip()
    if _PICTOGRAMS.search(text):
        return Label.ACTS
    if not re.search(r"[^\W\d_]", text):
        return Label.OPENS if text == "+" else Label.UNREADABLE
    words = verb_words(text)
    is_english = text.isascii() and 2 * sum(bool(english_word(word)) for word in words) > len(words)
    if is_english or write_verb(words[:1]):
        said = _read_english(words, text)
        # Some foreign verbs are English nouns too: the French "Modifier" and "Archiver".
        return said if said < Label.NAMES or len(words) > 1 else max(said, _false_friend(words[0]))
    said = _read_foreign([meanings(text)] if meanings(text) else translate(text), is_latin=text[0] < "\u0250")
    ends = [
        word for word in (text.split()[0], text.split()[-1]) if not meanings(word) and not english_word(word.lower())
    ]
    is_doubtful = Label.UNREADABLE <= said <= Label.MAY_ACT and not meanings(text)
    return Label.LIKELY_ACTS if is_doubtful and any(map(ends_like_a_verb, ends)) else said


def _false_friend(word: str) -> Label:
    terms = meanings(word) if part_of_speech(word) == "noun" else frozenset()
    return _read_terms(terms) if terms & WRITES else Label.LOOKS


def _read_english(words: tuple[str, ...], text: str) -> Label:
    first, last = words[0], words[-1]
    is_joined = not {"and", "then"}.isdisjoint(words) or "&" in text
    if first in _LOOKING and not (is_joined and any(map(may_be_verb, words[1:]))):
        return Label.LOOKS if _only_looks(words) else Label.MAY_ACT
    if first in ("no", "not", "never", "don") and len(words) > 1:  # "No thanks" is remembered
        return Label.MAY_ACT
    if first in _SWITCHING and last in VIEWS:
        return Label.MAY_ACT
    told = words if len(words) <= _SHORT else words[:1]
    if write_verb(tuple(word for word in told if word not in _OPENING)) or (first in _AGREEING and len(words) <= 2):
        return Label.MAY_ACT if len(words) > 1 and is_plural(last) and first in _AGREEING else Label.ACTS
    if first in _OPENING or (last in _OPENING and len(words) <= _SHORT):
        return Label.ACTS if "to" in words or "as" in words else Label.OPENS
    if re.fullmatch(r"\w+\W+v?[\d.-]+", text):  # "Order 17" and "Run #5" name records
        return Label.MAY_ACT if is_verb(first) else Label.NAMES
    is_a_view = last in VIEWS and (len(words) > 1 or last not in ALSO_VERBS)
    if part_of_speech(first) == "verb" or (first in MAY_WRITE and not is_a_view and not is_plural(last)):
        return Label.MAY_ACT if is_a_view else Label.ACTS
    if is_a_view and not is_verb(first):
        return Label.LOOKS
    if is_verb(first) and not is_a_view and not (is_plural(last) and first in MAY_WRITE):
        return Label.LIKELY_ACTS
    if may_be_verb(first):
        return Label.MAY_ACT
    if is_plural(last):
        return Label.NAMES
    is_a_thing = part_of_speech(last) == "noun" and not last.endswith("up")  # "Backup" and "Cleanup" are deeds
    return Label.MAY_NAME if is_a_thing else Label.UNREADABLE


def _only_looks(words: tuple[str, ...]) -> bool:
    """As "Back to list" and "Show all" do. "Back up now", "Reload config" and "Show on home page" may not."""
    if len(words) == 1:
        return words[0] not in ("read", "load")
    if words[0] in _SURELY_LOOKING:
        return words[1] not in ("on", "in", "as", "to")
    return (
        words[1] in ("to", "more", "by") or words[-1] in VIEWS or words[-1] in ("month", "week", "day", "days", "year")
    )


def _read_foreign(pieces: list[frozenset[str]], *, is_latin: bool) -> Label:
    said = [_read_terms(terms) for terms in pieces] or [Label.UNREADABLE]
    gravest = max(said)
    # In Korean and Japanese the last noun decides: "승인 내역" is the history of approvals.
    is_heading = not is_latin and said[-1] is Label.LOOKS and not any(terms & DESTROYS for terms in pieces)
    switches_view = len(pieces) == 2 and Label.LOOKS in said and any(terms & _SWITCHING for terms in pieces)
    if gravest >= Label.OPENS:
        return Label.MAY_ACT if is_heading or switches_view else gravest
    # An unreadable word beside one that looks may be the verb.
    return min(said) if gravest <= Label.MAY_NAME else gravest


def _read_terms(terms: frozenset[str]) -> Label:
    looks = not terms.isdisjoint(_LOOKING | VIEWS - ALSO_VERBS)
    if not terms.isdisjoint(WRITES - _OPENING | _AGREEING - {"sign", "print"}):
        opens = not terms.isdisjoint(_OPENING) and DESTROYS.isdisjoint(terms)
        return Label.MAY_ACT if looks else Label.OPENS if opens else Label.ACTS
    if not terms.isdisjoint(_OPENING):
        return Label.OPENS
    if any(term in MAY_WRITE and term not in _LOOKING for term in terms):
        return Label.ACTS if not looks and any(map(is_verb, terms)) else Label.MAY_ACT
    if not terms.isdisjoint(_LOOKING) or (looks and not any(map(is_verb, terms))):
        return Label.LOOKS
    if any(map(is_verb, terms)):
        return Label.MAY_ACT if any(map(is_plural, terms)) else Label.LIKELY_ACTS
    return Label.MAY_NAME if any(map(is_plural, terms)) else Label.UNREADABLE


def says_to_write(label: str) -> bool:
    return any(terms & WRITES for terms in in_english(label))


def names_a_state(label: str) -> bool:
    return not _terms(label).isdisjoint(_STATES)


def signs_out(label: str) -> bool:
    words, pieces = verb_words(label), translate(label)
    is_foreign = len(pieces) <= 2 and not all(map(english_word, words))
    return not SIGNS_OUT.isdisjoint(words) or (is_foreign and any(terms & SIGNS_OUT for terms in pieces))


def signs_in(label: str) -> bool:
    return "login" in meanings(label)


def searches(label: str) -> bool:
    return (
        not _terms(label).isdisjoint(("search", "find", "filter", "retrieve", "query"))
        and read_label(label) is Label.LOOKS
    )


def leaves(label: str) -> bool:
    """Close or Cancel, as a dialog says it."""
    return bool(_terms(re.sub(r"(?i) (dialog|modal)$", "", label)) & _LEAVING) or label in ("×", "✕", "x", "X")


def chooses_language(label: str) -> bool:
    return not _terms(label).isdisjoint(("language", "locale", "english"))


def _terms(label: str) -> frozenset[str]:
    word = label.strip().lower()
    return frozenset((word,)) if english_word(word) else meanings(label)
