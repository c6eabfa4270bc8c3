"""What the words on a user interface mean in English, and which English words are verbs. See data/README.md."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, cast

PartOfSpeech = Literal["verb", "mostly verb", "mostly noun", "noun", "other", ""]

_DATA = Path(__file__).with_name("data")
_LONGEST = 32  # no entry has more characters, which keeps matching linear
_ENDING_LENGTHS = (4, 3, 2)
_SHORTEST_WITH_ENDING = 6
_ENOUGH_WORDS = 6
_CJK = "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_UNSPACED = f"{_CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # and Thai, Lao, Burmese, Khmer
_CJK_CHARACTER = re.compile(f"[{_CJK}]")
# The least that a match can take: a word, or a letter with the signs that cannot be parted from it.
_UNIT = re.compile(
    f"[^ {_UNSPACED}]+|[เ-ไເ-ໄ]?[{_UNSPACED}](?:\u17d2.|[\u0e30-\u0e3a\u0e47-\u0e4e\u102b-\u103e\u17b6-\u17d1])*"
)
_KATAKANA = re.compile("[ァ-ヺ]{2}")
# Endings and particles, which add nothing to the word before them.
_ENDINGS = "하기|하다|합니다|하세요|하십시오|하시겠습니까|을|를|する|します|しますか|してください|を|の|ー"
_ENDING = re.compile(_ENDINGS)
_LAST_ENDING = re.compile(f"(?<=\\S\\S)(?:{_ENDINGS})$")
# Letters that are written in two ways, or that lose their accent or dot as capitals.
_VARIANTS = dict(zip("ıёάέήίόύώيىكأإآşţ", "iеαεηιουωییکاااșț", strict=True))
_OPTIONAL = re.compile("[\xad\u0307\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u200c\u200d\ufe00-\ufe0f]")


def meanings(text: str) -> frozenset[str]:
    """The English terms that this whole word or short phrase translates."""
    return _meanings(text) if len(text) <= 8 * _LONGEST else _look_up(fold(text))


def translate(text: str) -> list[frozenset[str]]:
    """The meanings of each piece of the text, in order. An unknown word or run has none."""
    return list(_translate(text) if len(text) <= 8 * _LONGEST else cut(fold(text), _look_up))


def part_of_speech(word: str) -> PartOfSpeech:
    """How a lower-case English base form is used. Empty if the word is not English."""
    return cast(PartOfSpeech, _table("english").get(word, ""))


def ends_like_a_verb(word: str) -> bool:
    """For a word that the glossary lacks: whether most of the words that it has with that ending are verbs."""
    folded, endings = fold(word), _endings()
    for length in _ENDING_LENGTHS if len(folded) >= _SHORTEST_WITH_ENDING else ():
        verbs, others = endings[folded[-length:], True], endings[folded[-length:], False]
        if verbs + others >= _ENOUGH_WORDS:
            return verbs >= 3 * others
    return False


@cache
def _endings() -> Counter[tuple[str, bool]]:
    counts: Counter[tuple[str, bool]] = Counter()
    for word, terms in (*_table("glossary").items(), *_table("ascii").items()):
        kinds = {part_of_speech(term) or ("noun" if term.endswith("s") else "") for term in terms.split()}
        is_verb = not kinds.isdisjoint(("verb", "mostly verb"))
        if " " not in word and len(word) >= _SHORTEST_WITH_ENDING and (is_verb or kinds <= {"noun", "mostly noun"}):
            counts.update((word[-length:], is_verb) for length in _ENDING_LENGTHS)
    return counts


def fold(text: str) -> str:
    """The words of a text as the data files spell them, with one space between them."""
    # Normalising takes quadratic time on a long run of accents, so it gets a slice at a time.
    slices = (text[start : start + 1024] for start in range(0, len(text), 1024))
    folded = "".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", part).casefold()) for part in slices)
    return " ".join("".join(map(_letter, folded)).split())


def units(folded: str) -> list[tuple[int, int]]:
    return [unit.span() for unit in _UNIT.finditer(folded)]


def without_ending(folded: str) -> str:
    return _LAST_ENDING.sub("", folded)


def cut(folded: str, look_up: Callable[[str], frozenset[str]]) -> Iterator[frozenset[str]]:
    """Longest match from the left. The build passes its own table, to cut as the product will."""
    spans = units(folded)

    def matches(first: int) -> Iterator[tuple[int, frozenset[str]]]:
        start = spans[first][0]
        for last in reversed(range(first, min(first + _LONGEST, len(spans)))):
            if spans[last][1] - start <= _LONGEST:
                piece = folded[start : spans[last][1]]
                # One character is part of too many words to say anything beside others.
                if (terms := look_up(piece)) and (piece == folded or not _CJK_CHARACTER.fullmatch(piece)):
                    yield last + 1, terms

    def ends_a_word(after: int) -> bool:
        # リストア (restore) is not リスト (list) and a stray letter.
        end = spans[after - 1][1]
        return not _KATAKANA.match(folded, end - 1) or any(matches(after))

    def unknown(start: int, end: int) -> Iterator[frozenset[str]]:
        for place, run in enumerate(folded[start:end].split(" ")):
            if run and not (place == 0 and start and _ENDING.fullmatch(run)):
                yield frozenset()

    index = done = 0
    while index < len(spans):
        if match := next((match for match in matches(index) if ends_a_word(match[0])), None):
            yield from unknown(done, spans[index][0])
            index, terms = match
            done = spans[index - 1][1]
            yield terms
        else:
            index += 1
    yield from unknown(done, len(folded))


@lru_cache(maxsize=16384)
def _meanings(text: str) -> frozenset[str]:
    folded = fold(text)
    return _look_up(folded) or _look_up(without_ending(folded))


@lru_cache(maxsize=16384)
def _translate(text: str) -> tuple[frozenset[str], ...]:
    return tuple(cut(fold(text), _look_up))


def _look_up(folded: str) -> frozenset[str]:
    terms = _table("glossary").get(folded, "")
    if folded.isascii():
        terms += " " + _table("ascii").get(folded, "")
    return frozenset(terms.split())


@lru_cache(maxsize=8192)
def _letter(character: str) -> str:
    if _OPTIONAL.match(character):
        return ""
    return _VARIANTS.get(character, character) if unicodedata.category(character)[0] in "LM" else " "


@cache
def _table(name: str) -> dict[str, str]:
    """Each line holds a value, and then the words that have it."""
    table: dict[str, str] = {}
    for line in (_DATA / f"{name}.tsv").read_text(encoding="utf-8").splitlines():
        value, *words = line.split("\t")
        for word in words:
            table[word] = value
    return table
