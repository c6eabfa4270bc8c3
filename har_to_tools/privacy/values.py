"""Recorded values, searched word by word, without case or accents."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from har_to_tools.language.spelling import UNSPACED, comparable, plain_text

_LONGEST_NAME = 8  # words; a longer value is a sentence
_MOST_WORDS = 40
_BATCH = 4096
_ADDRESS = re.compile(r"^(?:\w+:/)?/.*", re.M)  # it mixes the API's words with data


class _Index(NamedTuple):
    words: set[str]
    wholes: set[str]
    starts: set[str]


class Values:
    """The index is made at the first question, since most names of an API raise none."""

    def __init__(self, values: Collection[str]) -> None:
        self._values = values

    def has_word(self, word: str) -> bool:
        return comparable(word) in self._index.words

    def has_whole(self, words: Sequence[str]) -> bool:
        """Whether a value is these words, however it parts them."""
        return "".join(map(comparable, words)) in self._index.wholes

    def has_start(self, words: Sequence[str]) -> bool:
        """Whether they are the first two words of a name, in either order: `kesslerbau`, `wojcik_tadeusz`."""
        return "".join(map(comparable, words)) in self._index.starts

    @cached_property
    def _index(self) -> _Index:
        index, values = _Index(set(), set(), set()), iter(self._values)
        while batch := list(islice(values, _BATCH)):
            text = comparable(plain_text(_ADDRESS.sub("", "\n".join(batch))))
            names = [words for words in map(str.split, text.split("\n")) if len(words) <= _LONGEST_NAME]
            index.words.update(text.split())
            index.wholes.update(map("".join, names))
            for first, second in {(words[0], words[1]) for words in names if len(words) > 1}:
                index.starts.update((first + second, second + first))
        return index


def runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Each few words in a row, and each few characters where a script has no spaces."""
    words = words[:_MOST_WORDS]
    for start, word in enumerate(words):
        yield from (words[start:end] for end in range(start + 1, min(len(words), start + _LONGEST_NAME) + 1))
        if UNSPACED.match(word):
            spans = ((first, first + size) for size in range(2, 13) for first in range(len(word) - size + 1))
            yield from ((word[first:end],) for first, end in spans if end - first < len(word))
