"""Search the app's own scripts, templates and translations. What they spell out is not the site's data."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from har_to_tools.har.generated_scripts import is_settings_script
from har_to_tools.privacy.sieve import distinct_words
from har_to_tools.words.caching import name_cache

_SEARCHES_BEFORE_INDEX = 40  # an index of the files costs about as much as this many searches
_MAX_EXAMINED_USES = 100
_MAX_OPTION_DISTANCE = 200  # the characters of code from one option of a list to the next
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))


class AppFiles:
    """The texts of the files. Each question is answered once, since a search reads megabytes."""

    def __init__(self, scripts: Sequence[str], interface_files: Sequence[str]) -> None:
        self._scripts = scripts
        self._interface_files = interface_files
        self._searches = 0
        # Each instance has its own caches, so that they are freed with it.
        self.has_word = lru_cache(maxsize=None)(self._has_word)
        self.assigns = lru_cache(maxsize=None)(self._assigns)
        self._has_list = lru_cache(maxsize=None)(self._find_list)

    @property
    def has_scripts(self) -> bool:
        return any(self._scripts)

    @cached_property
    def _static_files(self) -> list[str]:
        """The files that are the same for every site. Settings may list the site's own branches or customers."""
        return [*(script for script in self._scripts if not is_settings_script(script)), *self._interface_files]

    def _has_word(self, text: str, times: int = 1) -> bool:
        """Whether the scripts have the text as a whole word, at least so many times."""
        if not self._may_have(text):
            return False
        escaped = re.escape(text)
        # The text comes before the look-behind, because a pattern that starts with a literal is much faster.
        pattern = rf"{escaped}(?<![^\W_]{escaped})(?![^\W_])"
        uses = (use for script in self._scripts if text in script for use in re.finditer(pattern, script))
        return len(list(islice(uses, times))) == times

    def _assigns(self, name: str, value: str) -> bool:
        """Whether a script gives the name this value, as in `mode: "session"` or `?mode=session`."""
        if not self._may_have(f"{name} {value}"):
            return False
        pattern = re.compile(rf"{_assignment_to(name)}{re.escape(value)}[\"'`&]")
        return any(pattern.search(script) for script in self._scripts)

    def assigns_number(self, name: str, number: float) -> bool:
        """Whether the static files give the name this number, as in `max: 50` or `max="50"`."""
        pattern = re.compile(rf"{_assignment_to(name)}{re.escape(str(number))}(?![\w.])")
        return any(pattern.search(text) for text in self._static_files)

    def lists_together(self, texts: Collection[str]) -> bool:
        """Whether one of the static files has each of the texts as a whole string, and all in one place."""
        return self._has_list(*sorted(texts, key=lambda text: (-len(text), text)))

    def _find_list(self, longest: str, *others: str) -> bool:
        if not all(any(map(self._may_have, _spellings(text))) for text in (longest, *others)):
            return False
        reach = _MAX_OPTION_DISTANCE * len(others)
        for source in self._static_files:
            for found in islice(_whole_strings(longest, source), _MAX_EXAMINED_USES):
                around = source[max(0, found.start() - reach) : found.end() + reach]
                if all(any(_whole_strings(other, around)) for other in others):
                    return True
        return False

    def _may_have(self, text: str) -> bool:
        """Whether it is worth searching the files for the text's runs of ASCII letters and digits."""
        self._searches += 1
        return self._searches <= _SEARCHES_BEFORE_INDEX or self._words.issuperset(_spaced(text).split())

    @cached_property
    def _words(self) -> set[bytes]:
        words: set[bytes] = set()
        for text in (*self._scripts, *self._interface_files):
            words |= distinct_words(_spaced(text))
        return words


def _spaced(text: str) -> bytes:
    return text.encode(errors="replace").translate(_ONLY_WORDS)


def _assignment_to(name: str) -> str:
    return rf"{re.escape(name)}(?<![\w$]{re.escape(name)})[\"'`]?\s*[:=]\s*[\"'`]?"


def _whole_strings(text: str, source: str) -> Iterator[re.Match[str]]:
    """Find the text between quotes or tags."""
    for spelling in _spellings(text):
        if spelling in source:
            escaped = re.escape(spelling)  # it comes first for speed, as in `has_word`
            yield from re.finditer(rf"{escaped}(?<=[\"'`>]{escaped})[:：]?\\?[\"'`<]", source)


@name_cache
def _spellings(text: str) -> tuple[str, ...]:
    """A minifier may have escaped the text's letters."""
    escaped = json.dumps(text)[1:-1]
    return tuple(dict.fromkeys((text, escaped, re.sub(r"(?<=\\u)\w{4}", lambda digits: digits[0].upper(), escaped))))
