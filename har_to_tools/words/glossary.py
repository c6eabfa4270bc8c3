"""Translate the words of a user interface into English, and tell which English words are verbs. See data/README.md."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, cast

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache

PartOfSpeech = Literal["verb", "mostly verb", "mostly noun", "noun", "other", ""]

_DATA = Path(__file__).with_name("data")
_MAX_ENTRY_LENGTH = 32  # no entry has more characters, which keeps matching linear
_MAX_CACHED_LENGTH = 8 * _MAX_ENTRY_LENGTH
_MAX_SEARCHES = 40  # of a file's text; together they take as long as splitting it
_SLICE_LENGTH = 1024
_ENDING_LENGTHS = (4, 3, 2)
_MIN_LENGTH_WITH_ENDING = 6
_MIN_WORDS_WITH_ENDING = 6
_MIN_VERB_RATIO = 3  # verbs for each noun with the same ending
_CJK = "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_UNSPACED = f"{_CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # and Thai, Lao, Burmese, Khmer
_CJK_CHARACTER = lazy_pattern(f"[{_CJK}]")
# The smallest unit that a match can cover: a word, or a letter together with its vowel and tone marks.
_UNIT = lazy_pattern(
    f"[^ {_UNSPACED}]+|[เ-ไເ-ໄ]?[{_UNSPACED}](?:\u17d2.|[\u0e30-\u0e3a\u0e47-\u0e4e\u102b-\u103e\u17b6-\u17d1])*"
)
_KATAKANA = lazy_pattern("[ァ-ヺ]{2}")
# Korean and Japanese endings and particles, which add no meaning to the word before them.
_PARTICLES = "하기|하다|합니다|하세요|하십시오|하시겠습니까|을|를|する|します|しますか|してください|を|の|ー"
_PARTICLE = lazy_pattern(_PARTICLES)
_FINAL_PARTICLE = lazy_pattern(f"(?<=\\S\\S)(?:{_PARTICLES})$")
# Letters that are written in two ways, or that lose their accent or dot as capitals.
_LETTER_VARIANTS = dict(zip("ıёάέήίόύώيىكأإآşţ", "iеαεηιουωییکاااșț", strict=True))
# Characters that writers may leave out, such as soft hyphens and the vowel marks of Hebrew and Arabic.
_OPTIONAL_MARK = lazy_pattern("[\xad\u0307\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u200c\u200d\ufe00-\ufe0f]")


class _Match(NamedTuple):
    """A glossary entry that was found in a text."""

    terms: frozenset[str]
    start: int
    end: int
    next_unit: int


def meanings(text: str) -> frozenset[str]:
    """The English terms for this whole word or short phrase. Empty if the glossary does not have it."""
    return _cached_meanings(text) if len(text) <= _MAX_CACHED_LENGTH else _look_up(normalise_text(text))


def translate(text: str) -> list[frozenset[str]]:
    """The English terms for each word or phrase of the text, in order. An unknown word gives an empty set."""
    return list(
        _cached_translate(text) if len(text) <= _MAX_CACHED_LENGTH else match_phrases(normalise_text(text), _look_up)
    )


def glossary_entries() -> Mapping[str, str]:
    """Each word or phrase of the glossary, with its English terms separated by spaces."""
    return _GLOSSARY.entries


def part_of_speech(word: str) -> PartOfSpeech:
    """How a lower-case English base form is used. Empty if the word is not English."""
    return cast(PartOfSpeech, _ENGLISH.get(word))


def ends_like_a_verb(word: str) -> bool:
    """Whether most of the glossary's words with this word's ending are verbs. For words that the glossary lacks."""
    normalised = normalise_text(word)
    if len(normalised) < _MIN_LENGTH_WITH_ENDING:
        return False
    verb_counts, noun_counts = _count_endings()
    for length in _ENDING_LENGTHS:
        ending = normalised[-length:]
        verbs, nouns = verb_counts[ending], noun_counts[ending]
        if verbs + nouns >= _MIN_WORDS_WITH_ENDING:
            return verbs >= _MIN_VERB_RATIO * nouns
    return False


@cache
def _count_endings() -> tuple[Counter[str], Counter[str]]:
    """How many of the glossary's verbs have each ending, and how many of its nouns."""
    verb_counts: Counter[str] = Counter()
    noun_counts: Counter[str] = Counter()
    for word, terms in (*_GLOSSARY.entries.items(), *_ASCII.entries.items()):
        if " " in word or len(word) < _MIN_LENGTH_WITH_ENDING:
            continue
        # The table of English words has no plurals.
        kinds = {part_of_speech(term) or ("noun" if term.endswith("s") else "") for term in terms.split()}
        endings = [word[-length:] for length in _ENDING_LENGTHS]
        if not kinds.isdisjoint(("verb", "mostly verb")):
            verb_counts.update(endings)
        elif kinds <= {"noun", "mostly noun"}:
            noun_counts.update(endings)
    return verb_counts, noun_counts


def normalise_text(text: str) -> str:
    """Spell the words of a text as the data files do, with one space between them."""
    # Unicode normalisation takes quadratic time on a long run of accents, so it gets one slice at a time.
    slices = (text[start : start + _SLICE_LENGTH] for start in range(0, len(text), _SLICE_LENGTH))
    lower = "".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", part).casefold()) for part in slices)
    return " ".join("".join(map(_normalise_character, lower)).split())


def unit_spans(normalised: str) -> list[tuple[int, int]]:
    """The start and end of each smallest unit of the text: a word, or a letter in a script without spaces."""
    return [unit.span() for unit in _UNIT.finditer(normalised)]


def without_ending(normalised: str) -> str:
    """Remove a final Korean or Japanese ending: 삭제하기 gives 삭제."""
    return _FINAL_PARTICLE.sub("", normalised)


def match_phrases(normalised: str, look_up: Callable[[str], frozenset[str]]) -> Iterator[frozenset[str]]:
    """Split the text by the longest match from the left, and yield the terms of each match.

    An unknown word yields an empty set. The script that builds the glossary passes a `look_up` for its own table.
    """
    spans = unit_spans(normalised)

    def find_matches(first: int) -> Iterator[_Match]:
        """Yield the matches that start at this unit, the longest first."""
        start = spans[first][0]
        for last in reversed(range(first, min(first + _MAX_ENTRY_LENGTH, len(spans)))):
            end = spans[last][1]
            if end - start <= _MAX_ENTRY_LENGTH:
                phrase = normalised[start:end]
                # A single CJK character is part of too many words to mean anything inside a longer text.
                if (terms := look_up(phrase)) and (phrase == normalised or not _CJK_CHARACTER.fullmatch(phrase)):
                    yield _Match(terms, start, end, next_unit=last + 1)

    def ends_a_word(match: _Match) -> bool:
        # リストア (restore) is not リスト (list) and a stray letter.
        return not _KATAKANA.match(normalised, match.end - 1) or any(find_matches(match.next_unit))

    def unknown_words(start: int, end: int) -> Iterator[frozenset[str]]:
        for index, word in enumerate(normalised[start:end].split(" ")):
            is_ending_of_match = index == 0 and start > 0 and _PARTICLE.fullmatch(word)
            if word and not is_ending_of_match:
                yield frozenset()

    unit = matched_until = 0
    while unit < len(spans):
        if match := next(filter(ends_a_word, find_matches(unit)), None):
            yield from unknown_words(matched_until, match.start)
            yield match.terms
            unit, matched_until = match.next_unit, match.end
        else:
            unit += 1
    yield from unknown_words(matched_until, len(normalised))


@name_cache
def _cached_meanings(text: str) -> frozenset[str]:
    normalised = normalise_text(text)
    return _look_up(normalised) or _look_up(without_ending(normalised))


@name_cache
def _cached_translate(text: str) -> tuple[frozenset[str], ...]:
    return tuple(match_phrases(normalise_text(text), _look_up))


def _look_up(normalised: str) -> frozenset[str]:
    terms = _GLOSSARY.get(normalised)
    if normalised.isascii():
        terms += " " + _ASCII.get(normalised)
    return frozenset(terms.split())


@lru_cache(maxsize=8192)
def _normalise_character(character: str) -> str:
    """The standard form of a letter, nothing for an optional mark, and a space for any other character."""
    if _OPTIONAL_MARK.match(character):
        return ""
    return _LETTER_VARIANTS.get(character, character) if unicodedata.category(character)[0] in "LM" else " "


class _Table:
    """A file of words and their values. Each line has a value, then the words that have it."""

    def __init__(self, name: str) -> None:
        self._path = _DATA / f"{name}.tsv"
        self._searches = 0

    @cached_property
    def entries(self) -> dict[str, str]:
        table: dict[str, str] = {}
        for line in self._path.read_text(encoding="utf-8").splitlines():
            value, *words = line.split("\t")
            for word in words:
                table[word] = value
        return table

    @cached_property
    def _content(self) -> bytes:
        """With a tab after each word."""
        return self._path.read_bytes().replace(b"\r", b"").replace(b"\n", b"\t\n")

    def get(self, word: str) -> str:
        """The word's value, or an empty string. A call asks for only a few, which are searched for in the text."""
        if self._searches >= _MAX_SEARCHES or not word.isprintable():
            return self.entries.get(word, "")
        self._searches += 1
        content = self._content
        if (position := content.find(f"\t{word}\t".encode())) < 0:
            return ""
        start = content.rfind(b"\n", 0, position) + 1
        return content[start : content.index(b"\t", start)].decode()


_ENGLISH, _GLOSSARY, _ASCII = map(_Table, ("english", "glossary", "ascii"))
