"""Tell a random token from words, in any language that is written in ASCII.

A text counts as words if a model of spelling encodes it in fewer bits than random characters would need. Whatever the
model, it can save n bits on at most one random text in 2**n.
"""

import math
import re
from functools import cache

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import DATA, is_listed
from har_to_tools.words.lexicon import is_common_word

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_MIN_TOKEN_LENGTH = 8
_LONG_TOKEN_LENGTH = 16
_MAX_NAME_LENGTH = 128  # no name has a longer run of letters and digits
_WORD_OR_NUMBER = lazy_pattern(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[0-9]+")
_CANDIDATE = lazy_pattern(r"[A-Za-z0-9_-]{8,}")
_KEY_IN_BLOCKS = lazy_pattern(r"[A-Za-z0-9]{4,5}(?:-[A-Za-z0-9]{4,5}){3,}")  # an app password or a licence key
_DIGITS_INSIDE = lazy_pattern(r"[A-Za-z][0-9]{2,}[A-Za-z]|[0-9][A-Za-z]+[0-9]+[A-Za-z]")
_SCREEN_CODE = lazy_pattern(r"[A-Za-z]{2,}[0-9]+[A-Za-z]{1,2}[0-9]*")  # SYS01M02

# The bits that the model must save for a text to count as words. A short name may be any abbreviation, so it takes more
# evidence to call it random.
_LONG_MARGIN = 12.0
_SHORT_MARGIN = -16.0
_SHORT_MARGIN_WITH_DIGITS = -2.0

# Costs, in bits.
_PART_COST = 3.5
_NUMBER_COST = 3.0
_LANGUAGE_FAMILY_COST = 2.0
_COMMON_WORD_COST = 10.0
_COMMON_WORD_LETTER_COST = 3.5
_LISTED_WORD_COST = 18.0
_SEPARATOR_COST = 1.0
_MIXED_STYLE_COST = 4.0

# letters.tsv stores each cost as one character, counted from `0` in quarters of a bit.
_STEPS_PER_BIT = 4
_ZERO_COST = ord("0") // _STEPS_PER_BIT
_LETTER_COUNT = 26


@name_cache
def contains_token(text: str) -> bool:
    """Whether some part of the text is more like a key, hash or random id than like words."""
    return any(map(_is_token, _CANDIDATE.findall(text)))


def _is_token(candidate: str) -> bool:
    runs = re.split("[_-]+", candidate)
    if _KEY_IN_BLOCKS.fullmatch(candidate):
        runs.append("".join(runs))
    if any(map(_is_random_run, runs)):
        return True
    # In base64url, the separators are characters of the token.
    is_long_with_separators = len(candidate) >= _LONG_TOKEN_LENGTH and len(runs) > 1
    return is_long_with_separators and _bits_saved(candidate, alphabet_size=64) < _LONG_MARGIN


def _is_random_run(run: str) -> bool:
    """Whether a run of letters and digits is random."""
    if len(run) < _MIN_TOKEN_LENGTH:
        return False
    if len(run) > _MAX_NAME_LENGTH:
        return True
    if len(run) >= _LONG_TOKEN_LENGTH:
        margin = _LONG_MARGIN
    elif _DIGITS_INSIDE.search(run) and not _SCREEN_CODE.fullmatch(run):
        margin = _SHORT_MARGIN_WITH_DIGITS
    else:
        margin = _SHORT_MARGIN
    return _bits_saved(run, _alphabet_size(run)) < margin


def _bits_saved(text: str, alphabet_size: int) -> float:
    """How many fewer bits the text needs as words than as random characters."""
    parts = _WORD_OR_NUMBER.findall(text)
    separator_count = len(text) - sum(map(len, parts))
    bits_as_words = sum(map(_part_cost, parts)) + _SEPARATOR_COST * separator_count
    if not text.islower() and not text.isupper():  # a name in camel case seldom has separators or runs of capitals
        oddities = sum(not _fits_camel_case(part) for part in (*parts, *re.findall("[_-]", text)))
        bits_as_words += _MIXED_STYLE_COST * oddities
    return len(text) * math.log2(alphabet_size) - bits_as_words


def _fits_camel_case(part: str) -> bool:
    return part.isdigit() or part[1:].islower() or is_listed(part.lower(), "words")


def _alphabet_size(run: str) -> int:
    """The size of the smallest common alphabet that could have produced the run."""
    if not run.islower() and not run.isupper():
        return 62
    if re.fullmatch("[0-9a-fA-F]+", run):
        return 16
    return 36 if re.search("[0189]", run) else 32  # base32 lacks these digits


@name_cache
def _part_cost(part: str) -> float:
    """The bits that one word or number needs."""
    if part.isdigit():
        return _PART_COST + _NUMBER_COST + len(part) * math.log2(10)
    word = part.lower()
    if is_common_word(word) and len(word) > 1:
        return _PART_COST + min(_COMMON_WORD_COST, _COMMON_WORD_LETTER_COST * len(word))
    cost = _spelling_cost(word)
    if cost > _LISTED_WORD_COST and is_listed(word, "words"):
        cost = _LISTED_WORD_COST
    return _PART_COST + cost


def _spelling_cost(word: str) -> float:
    """The bits that the word needs letter by letter, in the language family that fits it best."""
    letters = [0, 0, *(ord(letter) - ord("a") + 1 for letter in word)]  # 0 marks the start of the word
    offsets = [
        (first * (_LETTER_COUNT + 1) + second) * _LETTER_COUNT + third - 1
        for first, second, third in zip(letters, letters[1:], letters[2:], strict=False)
    ]
    steps = min(sum(costs[offset] for offset in offsets) for costs in _load_letter_models())
    return steps / _STEPS_PER_BIT - _ZERO_COST * len(word) + _LANGUAGE_FAMILY_COST


@cache
def _load_letter_models() -> list[bytes]:
    """For each family of languages, the cost of each letter after each pair of letters."""
    return [line.partition(b"\t")[2] for line in (DATA / "letters.tsv").read_bytes().splitlines()]
