"""Recognise a person's name when nothing else in a recording marks it as one."""

from itertools import pairwise

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import is_interface_word, is_listed, is_word
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import UNSPACED_SCRIPT, plain_words

_CAPITALISED_WORDS = lazy_pattern(r"(?<![^\W_])[^\W\d_a-z][^\W\dA-Z_]+(?: [^\W\d_a-z][^\W\dA-Z_]+)+")
_SEPARATORS = str.maketrans("+_.-", "    ")
_WORD_AFTER_INITIAL = lazy_pattern(r"(?<![^\W_])[^\W\d_]\. ?([^\W\d_]{3,})")
# Two syllables. The second must not be a common ending of nouns, as 수 is in 조회수 (view count).
_KOREAN_GIVEN_NAME = lazy_pattern("[가-힣](?![일명값수자금비액율률처서량번료지부화성적용트즈터청록회색경제])[가-힣]")
_CHINESE_GIVEN_NAME = lazy_pattern("[一-鿿]{2}")
_MIN_NAME_LENGTH = 3
_MAX_NAME_LENGTH = 40
_MIN_JOINED_NAME_LENGTH = 7  # of two names, or an initial and a name, that are written as one word
_MIN_JOINED_PART_LENGTH = 4


@name_cache
def names_a_person(text: str) -> bool:
    """Whether the text has a person's name in it.

    `alice`, `t.wojcik` and "Mark Price" do; `mark_price` and `sam_account_name` do not.
    """
    if _has_capitalised_name(text) or _has_initial_and_surname(text):
        return True
    words = plain_words(text)
    if all(map(is_common_word, words)):
        return False
    may_be_only_a_name = len(words) <= 2 and not any(map(is_common_word, words))
    if may_be_only_a_name and any(is_listed(word, "common-names") for word in words):
        return True
    return any(_is_full_name(first, last) for first, last in pairwise(words)) or any(map(_is_name_in_one_word, words))


def _has_capitalised_name(text: str) -> bool:
    for phrase in _CAPITALISED_WORDS.findall(text):
        if any(_is_given_name(first) and _is_surname(last) for first, last in pairwise(plain_words(phrase))):
            return True
    for phrase in _CAPITALISED_WORDS.findall(text.translate(_SEPARATORS)):  # `Anacleto-Figueiroa`
        words = plain_words(phrase)
        if any(map(may_be_person_name, words)) and not any(map(is_word, words)):
            return True
    return False


def _has_initial_and_surname(text: str) -> bool:
    for candidate in _WORD_AFTER_INITIAL.findall(text):
        if any(_is_surname(word) and may_be_person_name(word) for word in plain_words(candidate)):
            return True
    return False


@name_cache
def may_be_person_name(word: str) -> bool:
    """Whether it is a given name or a surname somewhere, and not an interface word. Alone, that is weak evidence."""
    return len(word) >= _MIN_NAME_LENGTH and not is_interface_word(word) and (_is_given_name(word) or _is_surname(word))


@name_cache
def _is_given_name(word: str) -> bool:
    return is_listed(word, "given-names")


@name_cache
def _is_surname(word: str) -> bool:
    return is_listed(word, "surnames")


def _is_full_name(first: str, last: str) -> bool:
    """Whether the two words are a given name and a surname, in either order."""
    if min(len(first), len(last)) < _MIN_NAME_LENGTH or not (may_be_person_name(first) or may_be_person_name(last)):
        return False
    if _is_given_name(first) and _is_surname(last):
        # `mark_wojcik`, but not `max_jitter`
        return may_be_person_name(last) and (may_be_person_name(first) or (len(last) > 4 and not is_word(last)))
    return _is_surname(first) and _is_given_name(last) and may_be_person_name(first) and may_be_person_name(last)


@name_cache
def _is_name_in_one_word(word: str) -> bool:
    """Whether the word is a full name, or an initial and a surname, without a separator."""
    if not _MIN_NAME_LENGTH <= len(word) <= _MAX_NAME_LENGTH or word.isdigit() or is_listed(word, "words"):
        return False
    if UNSPACED_SCRIPT.match(word):
        return _is_east_asian_name(word)
    if len(word) < _MIN_JOINED_NAME_LENGTH or is_word(word):
        return False
    if _is_surname(word[1:]) and not is_word(word[1:]):  # `twojcik`
        return True
    for end in range(_MIN_JOINED_PART_LENGTH, len(word) - _MIN_JOINED_PART_LENGTH + 1):
        first, last = word[:end], word[end:]
        if _is_given_name(first) and _is_surname(last) and may_be_person_name(first) and may_be_person_name(last):
            return True
    return False


def _is_east_asian_name(word: str) -> bool:
    """Whether it is a surname and then a given name.

    The surname has two or three characters in Japanese, and one in Korean and Chinese.
    """
    if any(_is_surname(word[:end]) and _is_given_name(word[end:]) for end in (2, 3)):
        return True
    has_given_name = _KOREAN_GIVEN_NAME.fullmatch(word[1:]) or _CHINESE_GIVEN_NAME.fullmatch(word[1:])
    return bool(has_given_name) and _is_surname(word[0]) and not is_interface_word(word)
