"""Reduce text to plain words, so that two spellings of one name compare equal in any script."""

import re
import unicodedata

from anyascii import anyascii

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache

# A character of a script that is not split into words here: Thai, Lao, Chinese, Japanese or Korean.
UNSPACED_SCRIPT = lazy_pattern("[\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]")
# For `re.split`. The text between its matches is in lower case.
_WORD = lazy_pattern(r"([A-Z]{2,}s\b|[A-Z]+(?![a-z])|[A-Z][a-z]+|[0-9]+|[^\x00-\x7f]+)")
# Between a small and a capital letter in Cyrillic or Greek.
_NON_LATIN_CAMEL_CASE = lazy_pattern("(?<=[\u0430-\u045f\u03ac-\u03ce])(?=[\u0400-\u042f\u0386-\u03ab])")


class _PlainLetterTable(dict[int, str]):
    """A table for `str.translate` that fills itself on demand.

    Latin letters lose their accents, and everything but letters and digits becomes a space.
    """

    def __missing__(self, code: int) -> str:
        character = chr(code)
        name = unicodedata.name(character, "")
        if character == "\n" or (character.isascii() and character.isalnum()):
            plain = character
        elif name.startswith("COMBINING") and "KATAKANA" not in name:
            plain = ""
        elif unicodedata.category(character)[0] not in "LMN":
            plain = " "
        elif name.startswith("LATIN"):
            plain = re.sub(r"\W", "", anyascii(character))
        elif name.startswith("GREEK") or character in "ёЁ":  # their capitals are often written without the accent
            plain = unicodedata.normalize("NFD", character)[0]
        else:
            plain = character
        self[code] = plain
        return plain


_PLAIN_LETTERS = _PlainLetterTable()


def plain_text(text: str) -> str:
    """The text in lower case, without accents, and with spaces between its words. Line breaks are kept."""
    composed = text if text.isascii() else _NON_LATIN_CAMEL_CASE.sub(" ", unicodedata.normalize("NFKC", text))
    return " ".join(_WORD.split(composed.translate(_PLAIN_LETTERS))).casefold()


@name_cache
def plain_words(text: str) -> tuple[str, ...]:
    """The words of `plain_text`: `GrünwaldB2` gives grunwald, b, 2."""
    return tuple(plain_text(text).split())


def unify_spelling(plain: str) -> str:
    """Reduce the variant spellings in plain text to one form.

    People write ü as u or ue, and romanise one Cyrillic letter as h or kh, another as i, j or y.
    """
    for spelling, shorter in (("ae", "a"), ("oe", "o"), ("ue", "u"), ("kh", "h"), ("j", "i"), ("y", "i")):
        plain = plain.replace(spelling, shorter)
    return plain
