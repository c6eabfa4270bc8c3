"""Recognising a person's name where nothing else in a recording marks it as one."""

import re
from functools import lru_cache
from itertools import pairwise

from har_to_tools.words.dictionary import is_interface_word, is_listed, is_word
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import UNSPACED, plain_words

_CAPITALISED = re.compile(r"(?<![^\W_])[^\W\d_a-z][^\W\dA-Z_]+(?: [^\W\d_a-z][^\W\dA-Z_]+)+")
_SEPARATORS = str.maketrans("+_.-", "    ")
_AFTER_INITIAL = re.compile(r"(?<![^\W_])[^\W\d_]\. ?([^\W\d_]{3,})")
# Two syllables of which the last does not end a noun, as it does in 조회수.
_KOREAN_GIVEN_NAME = re.compile("[가-힣](?![일명값수자금비액율률처서량번료지부화성적용트즈터청록회색경제])[가-힣]")
_CHINESE_GIVEN_NAME = re.compile("[一-鿿]{2}")
_LONGEST = 40


@lru_cache(maxsize=32768)
def names_a_person(text: str) -> bool:
    """`alice`, `t.wojcik` and "Mark Price" do; `mark_price` and `sam_account_name` do not."""
    words = plain_words(text)
    for run in _CAPITALISED.findall(text):
        if any(_is_given(first) and _is_surname(last) for first, last in pairwise(plain_words(run))):
            return True
    for run in map(plain_words, _CAPITALISED.findall(text.translate(_SEPARATORS))):  # `Anacleto-Figueiroa`
        if any(map(is_name, run)) and not any(map(is_word, run)):
            return True
    if any(_is_surname(word) and is_name(word) for run in _AFTER_INITIAL.findall(text) for word in plain_words(run)):
        return True
    if all(map(is_common_word, words)):
        return False
    if len(words) <= 2 and not any(map(is_common_word, words)) and any(is_listed(w, "common-names") for w in words):
        return True
    return any(_is_full_name(*pair) for pair in pairwise(words)) or any(map(_is_name_in_one_word, words))


def is_name(word: str) -> bool:
    """Somewhere a given name or a surname, and no word of an interface. Alone, that is weak evidence."""
    return len(word) > 2 and not is_interface_word(word) and (_is_given(word) or _is_surname(word))


def _is_given(word: str) -> bool:
    return is_listed(word, "given-names")


def _is_surname(word: str) -> bool:
    return is_listed(word, "surnames")


def _is_full_name(first: str, last: str) -> bool:
    if min(len(first), len(last)) < 3 or not (is_name(first) or is_name(last)):
        return False
    if _is_given(first) and _is_surname(last):
        # `mark_wojcik`, but not `max_jitter`
        return is_name(last) and (is_name(first) or (len(last) > 4 and not is_word(last)))
    return _is_surname(first) and _is_given(last) and is_name(first) and is_name(last)


@lru_cache(maxsize=32768)
def _is_name_in_one_word(word: str) -> bool:
    if not 3 <= len(word) <= _LONGEST or word.isdigit() or is_listed(word, "words"):
        return False
    if UNSPACED.match(word):
        if any(_is_surname(word[:end]) and _is_given(word[end:]) for end in (2, 3)):  # Japanese
            return True
        is_given = _KOREAN_GIVEN_NAME.fullmatch(word[1:]) or _CHINESE_GIVEN_NAME.fullmatch(word[1:])
        return bool(is_given) and _is_surname(word[0]) and not is_interface_word(word)
    if len(word) < 7 or is_word(word):
        return False
    if _is_surname(word[1:]) and not is_word(word[1:]):  # `twojcik`
        return True
    halves = ((word[:end], word[end:]) for end in range(4, len(word) - 3))
    return any(_is_given(first) and _is_surname(last) and is_name(first) and is_name(last) for first, last in halves)
