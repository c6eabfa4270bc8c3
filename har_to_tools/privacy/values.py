"""Recorded values, searched word by word, without case or accents."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from har_to_tools.language.spelling import UNSPACED, comparable, plain_text

_LONGEST_NAME = 6  # words; a longer value is a sentence
_MOST_WORDS = 40
_ADDRESS = re.compile(r"^.*(?:://|^/).*$", re.M)


class Values:
    def __init__(self, values: Collection[str] = ()) -> None:
        self.exact = frozenset(values)

    @cached_property
    def _text(self) -> str:
        """One value a line. A URL is left out: it mixes the API's words with data."""
        return comparable(plain_text(_ADDRESS.sub("", "\n".join(self.exact))))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self._text.split())

    @cached_property
    def _wholes(self) -> frozenset[str]:
        return frozenset(self._text.replace(" ", "").split())

    @cached_property
    def _names(self) -> str:
        lines = (words for line in self._text.split("\n") if 1 < len(words := line.split()) <= _LONGEST_NAME)
        return "\n".join(f" {' '.join(words)} " for words in lines)

    @cached_property
    def _starts(self) -> frozenset[str]:
        """How a name of several words is shortened or turned round: `kesslerbau`, `wojciktadeusz`."""
        pairs = (line.split()[:2] for line in self._names.splitlines())
        return frozenset(joined for first, second in pairs for joined in (first + second, second + first))

    def has_word(self, word: str) -> bool:
        return comparable(word) in self._words

    def has_whole(self, words: Sequence[str]) -> bool:
        """Whether a value is these words, however it parts them."""
        return "".join(map(comparable, words)) in self._wholes

    def has_part(self, words: Sequence[str]) -> bool:
        """Whether a name such as "Kessler Bau GmbH" holds these words in a row."""
        if len(words) == 1 and comparable(words[0]) in self._starts:
            return True
        return all(map(self.has_word, words)) and f" {comparable(' '.join(words))} " in self._names


def runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Each few words in a row, and each few characters where a script has no spaces."""
    words = words[:_MOST_WORDS]
    for start, word in enumerate(words):
        yield from (words[start:end] for end in range(start + 1, min(len(words), start + _LONGEST_NAME) + 1))
        if UNSPACED.match(word):
            spans = ((first, first + size) for size in range(2, 13) for first in range(len(word) - size + 1))
            yield from ((word[first:end],) for first, end in spans if end - first < len(word))
