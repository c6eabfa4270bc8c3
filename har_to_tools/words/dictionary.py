"""Which words are ordinary words of some language, and which are people's names. See data/README.md."""

from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from har_to_tools.words.glossary import part_of_speech
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import UNSPACED
from har_to_tools.words.splitting import singular

WordList = Literal["words", "given-names", "surnames", "common-names"]

DATA = Path(__file__).with_name("data")
_LONGEST_WORD = 48
_SHORTEST_PART = 4
_ENDINGS = ("e", "en", "er", "es", "s")


def is_listed(word: str, word_list: WordList) -> bool:
    """`word` is spelled as `plain_words` gives it. The sorted file is searched as it is, which saves loading it."""
    lines, wanted = _read(word_list), word.encode(errors="replace")

    def line_at(offset: int) -> bytes:
        return lines[lines.rfind(b"\n", 0, offset) + 1 : lines.index(b"\n", offset)]

    offset = bisect_left(range(len(lines)), wanted, key=line_at)
    return offset < len(lines) and line_at(offset) == wanted


@lru_cache(maxsize=32768)
def is_interface_word(word: str) -> bool:
    """A word that software shows to its users, or a compound of such words, as in `rechnungsadresse`."""
    if is_common_word(word) or is_listed(word, "words") or is_listed(singular(word), "words"):
        return True
    if len(word) > _LONGEST_WORD:
        return False
    if UNSPACED.match(word):  # one character may stand before or after: 未出荷, 出荷先
        return any(_is_compound(part, 2) for part in (word, word[1:], word[:-1]) if len(part) >= 2)
    stems = {word, word[:-1], word[:-2]} if word.endswith(_ENDINGS) else {word}  # the plural of `rechnung`
    is_made_of_words = any(len(stem) > _SHORTEST_PART and _is_compound(stem, _SHORTEST_PART) for stem in stems)
    return is_made_of_words and not is_listed(word, "surnames") and not is_listed(word, "given-names")


def is_word(word: str) -> bool:
    """An interface word, or any English word."""
    return is_interface_word(word) or bool(part_of_speech(word) or part_of_speech(singular(word)))


@lru_cache(maxsize=32768)
def _is_compound(word: str, shortest: int) -> bool:
    if is_listed(word, "words"):
        return True
    for end in range(shortest, len(word) - shortest + 1):
        if is_listed(word[:end], "words"):
            rests = {word[end:], word[end:].removeprefix("s")}  # German joins words with an s
            if any(len(rest) >= shortest and _is_compound(rest, shortest) for rest in rests):
                return True
    return False


@cache
def _read(word_list: WordList) -> bytes:
    return (DATA / f"{word_list}.txt").read_bytes()
