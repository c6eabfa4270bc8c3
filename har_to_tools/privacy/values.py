"""Recorded values, searched word by word, without case or accents."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from har_to_tools.words.spelling import UNSPACED, comparable, plain_text

_LONGEST_NAME = 8  # words; a longer value is a sentence
_MOST_WORDS = 40
_BATCH = 4096
_ADDRESS = re.compile(r"^(?:\w+:/)?/.*", re.M)  # it mixes the API's words with data


class _Index(NamedTuple):
    words: set[str]
    wholes: set[str]
    parts: set[str]


class Values:
    """The index is made at the first question, since most names of an API raise none."""

    def __init__(self, values: Collection[str], *, are_names: bool = False) -> None:
        self._values, self._are_names = values, are_names

    def has_word(self, word: str) -> bool:
        return comparable(word) in self._index.words

    def has_whole(self, words: Sequence[str]) -> bool:
        """Whether a value is these words, however it parts them."""
        return "".join(map(comparable, words)) in self._index.wholes

    def has_part(self, words: Sequence[str]) -> bool:
        """Whether they are several words in a row of a name, or its first two turned round: `wojcik_tadeusz`."""
        return "".join(map(comparable, words)) in self._index.parts

    @cached_property
    def _index(self) -> _Index:
        index, values = _Index(set(), set(), set()), iter(self._values)
        while batch := list(islice(values, _BATCH)):
            text = comparable(plain_text(_ADDRESS.sub("", "\n".join(batch))))
            names = [words for words in map(str.split, text.split("\n")) if len(words) <= _LONGEST_NAME]
            index.words.update(text.split())
            index.wholes.update(map("".join, names))
            for words in names:
                if self._are_names and len(words) > 1:
                    index.parts.update(map("".join, (words[1::-1], *pairwise(words), words[:3], words[-3:])))
        return index


def runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Each few words in a row, and each few characters where a script has no spaces."""
    words = words[:_MOST_WORDS]
    for start, word in enumerate(words):
        yield from (words[start:end] for end in range(start + 1, min(len(words), start + _LONGEST_NAME) + 1))
        if UNSPACED.match(word):
            spans = ((first, first + size) for size in range(2, 13) for first in range(len(word) - size + 1))
            yield from ((word[first:end],) for first, end in spans if end - first < len(word))
