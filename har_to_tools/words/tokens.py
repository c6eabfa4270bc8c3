"""Telling a random token from words, in any language that is written in ASCII.

A text is words if a model of spelling explains it in fewer bits than drawing its characters at random does. Of random
texts, at most one in 2**n can be explained n bits better than that, whatever the model.
"""

import math
import re
from functools import cache, lru_cache

from har_to_tools.words.dictionary import DATA, is_listed
from har_to_tools.words.lexicon import is_common_word

_LONG = 16
_LONGEST = 128  # no name has a longer run of letters and digits
_PIECE = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[0-9]+")
_GROUP = re.compile(r"[A-Za-z0-9_-]{8,}")
_IN_BLOCKS = re.compile(r"[A-Za-z0-9]{4,5}(?:-[A-Za-z0-9]{4,5}){3,}")  # as app passwords and licence keys are shown
_DIGITS_INSIDE = re.compile(r"[A-Za-z][0-9]{2,}[A-Za-z]|[0-9][A-Za-z]+[0-9]+[A-Za-z]")
_SCREEN_CODE = re.compile(r"[A-Za-z]{2,}[0-9]+[A-Za-z]{1,2}[0-9]*")  # SYS01M02
# In bits.
_MARGIN = 12.0
_PIECE_COST = 3.5
_FAMILY_COST = 2.0
_COMMON_WORD_COST = 10.0
_WORD_COST = 18.0
_SEPARATOR_COST = 1.0
_MIXING_COST = 4.0


@lru_cache(maxsize=32768)
def holds_token(text: str) -> bool:
    """Whether some part of the text is more like a key, hash or random id than like words."""
    return any(map(_is_token, _GROUP.findall(text)))


def _is_token(group: str) -> bool:
    runs = re.split("[_-]+", group)
    if _IN_BLOCKS.fullmatch(group):
        runs.append("".join(runs))
    for run in runs:
        if len(run) > _LONGEST or (len(run) >= _LONG and _bits_saved(run) < _MARGIN):
            return True
        # A short name may be any abbreviation, so it takes more to call it random.
        margin = -2 if _DIGITS_INSIDE.search(run) and not _SCREEN_CODE.fullmatch(run) else -16
        if 8 <= len(run) < _LONG and _bits_saved(run) < margin:
            return True
    return len(group) >= _LONG and len(runs) > 1 and _bits_saved(group, alphabet=64) < _MARGIN


def _bits_saved(text: str, alphabet: int = 0) -> float:
    pieces = _PIECE.findall(text)
    as_words = sum(map(_cost, pieces)) + _SEPARATOR_COST * (len(text) - sum(map(len, pieces)))
    if not text.islower() and not text.isupper():  # a name seldom mixes its ways of parting words
        as_words += _MIXING_COST * sum(not _is_usual(piece) for piece in (*pieces, *re.findall("[_-]", text)))
    return len(text) * math.log2(alphabet or _alphabet(text)) - as_words


def _is_usual(piece: str) -> bool:
    """In camel case."""
    return piece.isdigit() or piece[1:].islower() or is_listed(piece.lower(), "words")


def _alphabet(run: str) -> int:
    """The smallest of the usual alphabets that could have given it."""
    if not run.islower() and not run.isupper():
        return 62
    if re.fullmatch("[0-9a-fA-F]+", run):
        return 16
    return 36 if re.search("[0189]", run) else 32


@lru_cache(maxsize=32768)
def _cost(piece: str) -> float:
    if piece.isdigit():
        return _PIECE_COST + 3 + len(piece) * math.log2(10)
    word = piece.lower()
    if is_common_word(word) and len(word) > 1:
        return _PIECE_COST + min(_COMMON_WORD_COST, 3.5 * len(word))
    letters = [0, 0, *(ord(letter) - 96 for letter in word)]
    places = [(a * 27 + b) * 26 + c - 1 for a, b, c in zip(letters, letters[1:], letters[2:], strict=False)]
    spelled = min(sum(costs[place] for place in places) for costs in _models()) / 4 - 12 * len(word) + _FAMILY_COST
    return _PIECE_COST + (_WORD_COST if spelled > _WORD_COST and is_listed(word, "words") else spelled)


@cache
def _models() -> list[bytes]:
    """For each family of languages, a letter's cost after each two letters: `0` and up, in quarters of a bit."""
    return [line.partition(b"\t")[2] for line in (DATA / "letters.tsv").read_bytes().splitlines()]
