"""Classify the label of a link or a control, in any language that the glossary knows."""

import re
from enum import IntEnum
from functools import lru_cache

from har_to_tools.safety.names import (
    AMBIGUOUS_VIEW_NOUNS,
    VIEW_NOUNS,
    VIEW_VERBS,
    is_english,
    is_verb,
    may_be_verb,
    translate_name,
)
from har_to_tools.words.glossary import ends_like_a_verb, meanings, part_of_speech, translate
from har_to_tools.words.splitting import is_plural, wordset
from har_to_tools.words.verbs import (
    DESTRUCTIVE_VERBS,
    FORM_VERBS,
    POSSIBLE_WRITE_VERBS,
    SIGN_OUT_VERBS,
    WRITE_VERBS,
    verb_words,
    write_verb,
)

# On a control, though not in a URL, the added words also only show something.
_VIEW_WORDS = VIEW_VERBS | wordset("open next previous prev back more less first last older newer refresh reload")
_CERTAIN_VIEW_WORDS = wordset(
    "view show see display search find filter browse preview explore manage more expand collapse download"
)
_SWITCH_WORDS = wordset("switch toggle")
_FORM_WORDS = wordset("modify plus") | set(FORM_VERBS)
_CONFIRM_WORDS = wordset("ok okay yes proceed continue done finish undo bin sign agree print")
_STATE_WORDS = wordset(
    "active inactive enabled disabled on off yes no true false visible hidden public private paid unpaid"
)
_CLOSE_WORDS = wordset("close cancel dismiss back no")
_SEARCH_WORDS = wordset("search find filter retrieve query")
_PERIOD_WORDS = wordset("month week day days year")
# The meanings by which a translated word shows a view or a write.
_VIEW_TERMS = _VIEW_WORDS | (VIEW_NOUNS - AMBIGUOUS_VIEW_NOUNS)
_WRITE_TERMS = (WRITE_VERBS - _FORM_WORDS) | (_CONFIRM_WORDS - {"sign", "print"})
_WRITE_ICONS = re.compile("[🗑💾✓✔✖❌]")
_NUMBERED_NAME = re.compile(r"\w+\W+v?[\d.-]+")  # "Order 17", "Run #5"
_MAX_SHORT_LABEL_WORDS = 6  # in a longer label, only the first word can be the verb
_END_OF_LATIN = "\u0250"  # the first character after Unicode's main Latin blocks


class LabelKind(IntEnum):
    """What a label says that its control does, from the most likely read to the most likely write."""

    VIEW = 0  # View, Next, Order details
    NOUN = 1  # Customers
    LIKELY_NOUN = 2  # Billing; or a foreign word that the glossary, perhaps wrongly, translates as a plural
    UNKNOWN = 3
    POSSIBLE_WRITE = 4  # Dispatch, Flag reviews
    LIKELY_WRITE = 5  # it starts with a word that is mostly a verb, or that has the ending of a verb
    FORM = 6  # Add, New, Edit
    WRITE = 7


@lru_cache(maxsize=16384)
def classify_label(label: str) -> LabelKind:
    text = label.strip()
    if _WRITE_ICONS.search(text):
        return LabelKind.WRITE
    if not re.search(r"[^\W\d_]", text):  # no letters
        return LabelKind.FORM if text == "+" else LabelKind.UNKNOWN
    words = verb_words(text)
    is_mostly_english = text.isascii() and 2 * sum(map(is_english, words)) > len(words)
    if not is_mostly_english and not write_verb(words[:1]):
        return _classify_foreign(text)
    kind = _classify_english(words, text)
    if kind is LabelKind.VIEW or len(words) > 1:
        return kind
    # Some English nouns are write verbs in another language: the French "Modifier" and "Archiver".
    terms = meanings(words[0]) if part_of_speech(words[0]) == "noun" else frozenset()
    return max(kind, _classify_terms(terms)) if terms & WRITE_VERBS else kind


def _classify_english(words: tuple[str, ...], text: str) -> LabelKind:
    first, last = words[0], words[-1]
    has_conjunction = "and" in words or "then" in words or "&" in text
    has_second_verb = has_conjunction and any(map(may_be_verb, words[1:]))
    if first in _VIEW_WORDS and not has_second_verb:
        return LabelKind.VIEW if _is_view_phrase(words) else LabelKind.POSSIBLE_WRITE
    if first in ("no", "not", "never", "don") and len(words) > 1:  # an app may remember "No thanks"
        return LabelKind.POSSIBLE_WRITE
    if first in _SWITCH_WORDS and last in VIEW_NOUNS:
        return LabelKind.POSSIBLE_WRITE

    is_short = len(words) <= _MAX_SHORT_LABEL_WORDS
    possible_verbs = words if is_short else words[:1]
    confirms = first in _CONFIRM_WORDS and len(words) <= 2
    if confirms or write_verb(tuple(word for word in possible_verbs if word not in _FORM_WORDS)):
        may_be_noun = first in _CONFIRM_WORDS and len(words) > 1 and is_plural(last)  # "Print jobs"
        return LabelKind.POSSIBLE_WRITE if may_be_noun else LabelKind.WRITE
    if first in _FORM_WORDS or (last in _FORM_WORDS and is_short):
        return LabelKind.WRITE if "to" in words or "as" in words else LabelKind.FORM  # "Add to cart" has no form
    if _NUMBERED_NAME.fullmatch(text):
        return LabelKind.POSSIBLE_WRITE if is_verb(first) else LabelKind.NOUN
    return _classify_by_grammar(words)


def _is_view_phrase(words: tuple[str, ...]) -> bool:
    """Whether a label that starts with a view word only shows something.

    "Back to list" and "Show all" do. "Back up now", "Reload config" and "Show on home page" may write.
    """
    if len(words) == 1:
        return words[0] not in ("read", "load")
    first, second, last = words[0], words[1], words[-1]
    if first in _CERTAIN_VIEW_WORDS:
        return second not in ("on", "in", "as", "to")
    return second in ("to", "more", "by") or last in VIEW_NOUNS or last in _PERIOD_WORDS


def _classify_by_grammar(words: tuple[str, ...]) -> LabelKind:
    """Classify an English label by the parts of speech of its first and last words."""
    first, last = words[0], words[-1]
    if last in VIEW_NOUNS and (len(words) > 1 or last not in AMBIGUOUS_VIEW_NOUNS):
        return LabelKind.POSSIBLE_WRITE if part_of_speech(first) == "verb" or is_verb(first) else LabelKind.VIEW
    if part_of_speech(first) == "verb" or (first in POSSIBLE_WRITE_VERBS and not is_plural(last)):
        return LabelKind.WRITE
    if is_verb(first) and first not in POSSIBLE_WRITE_VERBS:
        return LabelKind.LIKELY_WRITE
    if may_be_verb(first):
        return LabelKind.POSSIBLE_WRITE
    if is_plural(last):
        return LabelKind.NOUN
    is_noun = part_of_speech(last) == "noun" and not last.endswith("up")  # "Backup" and "Cleanup" are actions
    return LabelKind.LIKELY_NOUN if is_noun else LabelKind.UNKNOWN


def _classify_foreign(text: str) -> LabelKind:
    is_latin = text[0] < _END_OF_LATIN
    if terms := meanings(text):
        return _classify_translations([terms], is_latin=is_latin)
    kind = _classify_translations(translate(text), is_latin=is_latin)
    words = text.split()
    if kind in (LabelKind.UNKNOWN, LabelKind.POSSIBLE_WRITE) and any(map(_is_unknown_verb, (words[0], words[-1]))):
        return LabelKind.LIKELY_WRITE
    return kind


def _is_unknown_verb(word: str) -> bool:
    """Whether the word is in no dictionary, but has the ending of a verb."""
    return not meanings(word) and not is_english(word.lower()) and ends_like_a_verb(word)


def _classify_translations(translations: list[frozenset[str]], *, is_latin: bool) -> LabelKind:
    """Classify a foreign label by the English meanings of each of its words."""
    kinds = [_classify_terms(terms) for terms in translations] or [LabelKind.UNKNOWN]
    most_restrictive = max(kinds)
    if most_restrictive >= LabelKind.FORM:
        # In Korean and Japanese the last noun decides: "승인 내역" is the history of approvals.
        deletes = any(terms & DESTRUCTIVE_VERBS for terms in translations)
        is_heading = not is_latin and kinds[-1] is LabelKind.VIEW and not deletes
        switches = any(terms & _SWITCH_WORDS for terms in translations)
        switches_view = switches and len(translations) == 2 and LabelKind.VIEW in kinds
        return LabelKind.POSSIBLE_WRITE if is_heading or switches_view else most_restrictive
    # A view word decides only if the other words are nouns, because an unknown word may be the verb.
    return min(kinds) if most_restrictive <= LabelKind.LIKELY_NOUN else most_restrictive


def _classify_terms(terms: frozenset[str]) -> LabelKind:
    """Classify one foreign word by its English meanings."""
    may_view = not terms.isdisjoint(_VIEW_TERMS)
    may_open_form = not terms.isdisjoint(_FORM_WORDS)
    if not terms.isdisjoint(_WRITE_TERMS):
        if may_view:
            return LabelKind.POSSIBLE_WRITE
        return LabelKind.FORM if may_open_form and DESTRUCTIVE_VERBS.isdisjoint(terms) else LabelKind.WRITE
    if may_open_form:
        return LabelKind.FORM
    has_verb = any(map(is_verb, terms))
    if any(term in POSSIBLE_WRITE_VERBS and term not in _VIEW_WORDS for term in terms):
        return LabelKind.WRITE if has_verb and not may_view else LabelKind.POSSIBLE_WRITE
    if not terms.isdisjoint(_VIEW_WORDS) or (may_view and not has_verb):
        return LabelKind.VIEW
    has_plural = any(map(is_plural, terms))
    if has_verb:
        return LabelKind.POSSIBLE_WRITE if has_plural else LabelKind.LIKELY_WRITE
    return LabelKind.LIKELY_NOUN if has_plural else LabelKind.UNKNOWN


def has_write_verb(label: str) -> bool:
    return any(terms & WRITE_VERBS for terms in translate_name(label))


def is_state_label(label: str) -> bool:
    """Whether the label is a state, such as "Active" or "Paid"."""
    return not _english_terms(label).isdisjoint(_STATE_WORDS)


def is_sign_out_label(label: str) -> bool:
    """Whether the label says to sign out."""
    words = verb_words(label)
    if not SIGN_OUT_VERBS.isdisjoint(words):
        return True
    translations = translate(label)
    is_short_and_foreign = len(translations) <= 2 and not all(map(is_english, words))
    return is_short_and_foreign and any(terms & SIGN_OUT_VERBS for terms in translations)


def is_search_label(label: str) -> bool:
    """Whether the label says only to search or to filter."""
    return not _english_terms(label).isdisjoint(_SEARCH_WORDS) and classify_label(label) is LabelKind.VIEW


def is_close_label(label: str) -> bool:
    """Whether the label is that of a dialog's Close or Cancel button."""
    verb = re.sub(r"(?i) (dialog|modal)$", "", label)
    return not _english_terms(verb).isdisjoint(_CLOSE_WORDS) or label in ("×", "✕", "x", "X")


def is_language_label(label: str) -> bool:
    """Whether the label is that of a language selector."""
    return not _english_terms(label).isdisjoint(("language", "locale", "english"))


def _english_terms(label: str) -> frozenset[str]:
    """The label itself if it is one English word; otherwise its translations."""
    word = label.strip().lower()
    return frozenset((word,)) if is_english(word) else meanings(label)
