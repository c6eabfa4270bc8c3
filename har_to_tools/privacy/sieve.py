"""Ruling out quickly that a pattern matches in a large text, by searching only the text's distinct words.

Every match of `ghp_[a-z]{36}` lies within one word, and a match of `token: [a-z]{36}` has two parts that do. Such
parts are a pattern's clues. They are derived from the pattern, so that a new or changed one needs no work here.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, dropwhile, groupby, islice, product
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_SEPARATORS = b" \t\n\r\v\f\"'`<>()[]{},|#"
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_MOST_CHOICES = 8
_PIECE_BYTES = 16_384

_Node = tuple[Any, Any]  # an operator of a parsed pattern, and its operand


def is_one_word(text: str) -> bool:
    return b" " not in text.encode(errors="replace").translate(_SEPARATORS_TO_SPACES)


def distinct_words(spaced: bytes) -> set[bytes]:
    """The parts between spaces. They are split off in pieces, since a list of them all would take much memory."""
    words: set[bytes] = set()
    start = 0
    while (end := spaced.find(b" ", start + _PIECE_BYTES)) >= 0:
        words.update(spaced[start:end].split())
        start = end
    words.update(spaced[start:].split())
    return words


class Words:
    """The distinct words of a text in UTF-8."""

    def __init__(self, content: bytes) -> None:
        words = sorted(distinct_words(content.translate(_SEPARATORS_TO_SPACES)), key=len)
        self._content = b" ".join(words)
        self._lengths = list(map(len, words))
        self._starts = [0, *accumulate(self._lengths)]
        self._texts: dict[int, str] = {}

    def at_least(self, length: int) -> str:
        """The words that have this many bytes or more, with spaces between them."""
        first = bisect_left(self._lengths, length)
        if first not in self._texts:
            self._texts[first] = self._content[self._starts[first] + first :].decode(errors="replace")
        return self._texts[first]


class Sieve:
    """Tells where a pattern cannot match."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        parsed = _parser.parse(pattern.pattern, pattern.flags)
        self._clues = sorted(map(_Clue, _find_clues(parsed)), key=lambda clue: -clue.length)

    def may_match(self, words: Words) -> bool:
        return all(clue.pattern.search(words.at_least(clue.length)) for clue in self._clues)

    def candidates(self, texts: Iterable[str]) -> Iterable[str]:
        """The texts in which the pattern may match."""
        for clue in reversed(self._clues):  # a short clue is usually a fixed text, which is the quickest to find
            texts = filter(clue.pattern.search, texts)
        return texts


class _Clue:
    def __init__(self, parsed: Any) -> None:
        self._parsed = parsed
        self.length: int = parsed.getwidth()[0]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        compiled: re.Pattern[str] = _compiler.compile(self._parsed)
        return compiled


def _find_clues(parsed: Any) -> Iterator[Any]:
    """Yield parts of a parsed pattern that every match has within a word. An unknown operator gives none."""
    for is_within_word, nodes in groupby(parsed, key=_is_within_word):
        if is_within_word:
            # What may be empty at the start proves nothing, and is slow to search for.
            parts = (_parser.SubPattern(parsed.state, [node]) for node in nodes)
            if needed := [part[0] for part in dropwhile(lambda part: not part.getwidth()[0], parts)]:
                yield _parser.SubPattern(parsed.state, needed)
            continue
        for operator, operand in nodes:
            if operator is _parser.SUBPATTERN and not any(operand[1:3]):  # a group that changes no flag
                yield from _find_clues(operand[3])
            elif operator is _parser.BRANCH:
                options = [list(_find_clues(option)) for option in operand[1]]
                # Any choice of a clue from each option is a clue. A few of the choices are enough.
                for chosen in islice(product(*options), _MOST_CHOICES):
                    yield _parser.SubPattern(parsed.state, [(operator, (None, list(chosen)))])


def _is_within_word(node: _Node) -> bool:
    """Whether it matches no separator, and looks at nothing around what it matches."""
    operator, operand = node
    match operator:
        case _parser.LITERAL:
            return _is_word_range(operand, operand)
        case _parser.RANGE:
            return _is_word_range(*operand)
        case _parser.CATEGORY:
            return operand in (_parser.CATEGORY_DIGIT, _parser.CATEGORY_WORD)
        case _parser.IN:
            return all(map(_is_within_word, operand))
        case _parser.SUBPATTERN | _parser.MAX_REPEAT | _parser.MIN_REPEAT:
            return all(map(_is_within_word, operand[-1]))
        case _parser.BRANCH:
            return all(_is_within_word(inner) for option in operand[1] for inner in option)
    return False


def _is_word_range(first: int, last: int) -> bool:
    return last < 128 and not any(first <= separator <= last for separator in _SEPARATORS)
