"""Search recorded values word by word, ignoring letter case and accents."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from har_to_tools.words.caching import name_cache
from har_to_tools.words.spelling import UNSPACED_SCRIPT, plain_text, unify_spelling

_MAX_WORDS_IN_A_NAME = 8  # a longer value is a sentence
_MAX_CHARACTERS_IN_A_NAME = 12  # in a language that is written without spaces
_MAX_SEARCHED_WORDS = 40
_BATCH_SIZE = 4096  # values are normalised as one text, which is much faster than one at a time
_URL_OR_PATH = re.compile(r"^(?:\w+:/)?/.*", re.M)  # left out, because it mixes the API's words with data
_unify_word = name_cache(unify_spelling)


class _Index(NamedTuple):
    words: set[str]
    # In these two, the words are joined without spaces.
    values: set[str]
    name_parts: set[str]


class ValueIndex:
    """An index of some values. It is built on the first query, because most names of an API need no query.

    `has_name_part` works only with `are_names`.
    """

    def __init__(self, values: Collection[str], *, are_names: bool = False) -> None:
        self._values = values
        self._are_names = are_names

    def has_word(self, word: str) -> bool:
        return _unify_word(word) in self._index.words

    def has_value(self, words: Sequence[str]) -> bool:
        """Whether a whole value consists of these words, with any separators or none."""
        return "".join(map(_unify_word, words)) in self._index.values

    def has_name_part(self, words: Sequence[str]) -> bool:
        """Whether they are several consecutive words of a name, or its first two in reverse: `wojcik_tadeusz`."""
        return "".join(map(_unify_word, words)) in self._index.name_parts

    @cached_property
    def _index(self) -> _Index:
        index = _Index(set(), set(), set())
        values = iter(self._values)
        while batch := list(islice(values, _BATCH_SIZE)):
            text = unify_spelling(plain_text(_URL_OR_PATH.sub("", "\n".join(batch))))
            names = [words for words in map(str.split, text.split("\n")) if len(words) <= _MAX_WORDS_IN_A_NAME]
            index.words.update(text.split())
            index.values.update(map("".join, names))
            if self._are_names:
                index.name_parts.update("".join(part) for words in names for part in _name_parts(words))
        return index


def _name_parts(words: list[str]) -> list[Sequence[str]]:
    if len(words) < 2:
        return []
    return [(words[1], words[0]), *pairwise(words), words[:3], words[-3:]]


def word_runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield each run of a few consecutive words, and each run of characters in a language that has no spaces."""
    words = words[:_MAX_SEARCHED_WORDS]
    for start, word in enumerate(words):
        for length in range(1, min(len(words) - start, _MAX_WORDS_IN_A_NAME) + 1):
            yield words[start : start + length]
        if UNSPACED_SCRIPT.match(word):
            for length in range(2, min(len(word) - 1, _MAX_CHARACTERS_IN_A_NAME) + 1):
                for first in range(len(word) - length + 1):
                    yield (word[first : first + length],)
