"""Finds where a word stands in a script's source, without searching all of it each time."""

import re
from collections.abc import Iterator, KeysView
from functools import cached_property

_BLOCK_BYTES = 1 << 13
_ONLY_WORDS = bytes(byte if re.match(rb"[\w$]", bytes([byte])) else ord(" ") for byte in range(256))


class WordIndex:
    """For each word, the blocks of the source in which it starts."""

    def __init__(self, source: bytes) -> None:
        self._source = source

    @property
    def words(self) -> KeysView[str]:
        return self._blocks.keys()

    def find(self, word: str, start: int, end: int) -> Iterator[int]:
        """Yield each offset in this range at which `word` stands, and is not a part of a longer word."""
        wanted = word.encode()
        if wanted.translate(_ONLY_WORDS).split() == [wanted]:
            text, wanted, ranges = self._text, b" %s " % wanted, self._ranges_with(word, start, end)
        else:  # such as a quoted key
            text, ranges = self._source, iter([(start, end)] if wanted else [])
        for first, last in ranges:
            offset, limit = first - 1, last + len(wanted) - 1
            while (offset := text.find(wanted, offset + 1, limit)) >= 0:
                yield offset

    def _ranges_with(self, word: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        if end - start <= _BLOCK_BYTES:
            yield start, end
            return
        blocks = self._blocks.get(word, 0) >> start // _BLOCK_BYTES << start // _BLOCK_BYTES
        while blocks:
            lowest = blocks & -blocks
            blocks ^= lowest
            block_start = (lowest.bit_length() - 1) * _BLOCK_BYTES
            if block_start >= end:
                return
            yield max(start, block_start), min(end, block_start + _BLOCK_BYTES)

    @cached_property
    def _text(self) -> bytes:
        """The source with spaces for all but its words. A word's offset is that of the space before it here."""
        return b" %s " % self._source.translate(_ONLY_WORDS)

    @cached_property
    def _blocks(self) -> dict[str, int]:
        """The value has a bit for each block."""
        blocks: dict[str, int] = {}
        text, start = self._text, 0
        for number in range(len(text) // _BLOCK_BYTES + 1):
            end = text.find(b" ", min((number + 1) * _BLOCK_BYTES, len(text) - 1))
            words, bit = set(text[start:end].decode().split()), 1 << number
            known = {word: blocks[word] | bit for word in words if word in blocks}
            blocks |= dict.fromkeys(words, bit)
            blocks |= known
            start = end
        return blocks
