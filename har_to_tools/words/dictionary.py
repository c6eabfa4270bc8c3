"""Look up ordinary words of many languages, and people's names. See data/README.md."""

from bisect import bisect_right
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal

from har_to_tools.words.caching import name_cache
from har_to_tools.words.glossary import part_of_speech
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import UNSPACED_SCRIPT
from har_to_tools.words.splitting import singular

WordList = Literal["words", "given-names", "surnames", "common-names"]

DATA = Path(__file__).with_name("data")
_BLOCK_SIZE = 512
_MAX_WORD_LENGTH = 48
_MIN_PART_LENGTH = 4
_MIN_UNSPACED_PART_LENGTH = 2  # in scripts without spaces, such as Chinese
_PLURAL_ENDINGS = ("e", "en", "er", "es", "s")


def is_listed(word: str, word_list: WordList) -> bool:
    """Whether the list has the word, which must be spelled as `plain_words` gives it."""
    first_words, blocks = _load_list(word_list)
    wanted = word.encode(errors="replace")
    return b"\n" not in wanted and b"\n%b\n" % wanted in blocks[bisect_right(first_words, wanted) - 1]


@name_cache
def is_interface_word(word: str) -> bool:
    """Whether software shows this word to its users. A compound of such words counts too: `rechnungsadresse`."""
    if is_common_word(word) or is_listed(word, "words") or is_listed(singular(word), "words"):
        return True
    if len(word) > _MAX_WORD_LENGTH:
        return False
    if UNSPACED_SCRIPT.match(word):  # it may have a prefix or a suffix of one character: 未出荷, 出荷先
        stems = {stem for stem in (word, word[1:], word[:-1]) if len(stem) >= _MIN_UNSPACED_PART_LENGTH}
        return any(_is_compound(stem, _MIN_UNSPACED_PART_LENGTH) for stem in stems)
    stems = {word, word[:-1], word[:-2]} if word.endswith(_PLURAL_ENDINGS) else {word}  # `rechnungen`
    is_made_of_words = any(len(stem) > _MIN_PART_LENGTH and _is_compound(stem, _MIN_PART_LENGTH) for stem in stems)
    return is_made_of_words and not is_listed(word, "surnames") and not is_listed(word, "given-names")


@name_cache
def is_word(word: str) -> bool:
    """Whether it is an interface word or any English word."""
    return is_interface_word(word) or bool(part_of_speech(word) or part_of_speech(singular(word)))


@name_cache
def _is_compound(word: str, min_length: int) -> bool:
    """Whether it is a listed word, or several of them that each have at least `min_length` letters."""
    if is_listed(word, "words"):
        return True
    for end in range(min_length, len(word) - min_length + 1):
        if is_listed(word[:end], "words"):
            remainders = {word[end:], word[end:].removeprefix("s")}  # German joins words with an s
            if any(len(rest) >= min_length and _is_compound(rest, min_length) for rest in remainders):
                return True
    return False


@cache
def _load_list(word_list: WordList) -> tuple[list[bytes], list[bytes]]:
    """Cut the sorted file into blocks of lines, each with its first word. A set takes far longer to build."""
    lines = b"\n" + (DATA / f"{word_list}.txt").read_bytes()
    starts = [lines.rindex(b"\n", 0, offset) for offset in range(1, len(lines), _BLOCK_SIZE)]
    blocks = [lines[start : end + 1] for start, end in pairwise((*starts, len(lines)))]
    return [block[1 : block.index(b"\n", 1)] for block in blocks], blocks
