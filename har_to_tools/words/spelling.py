"""Text as plain words, so that two spellings of one name compare equal in any script."""

import re
import unicodedata
from functools import lru_cache

from anyascii import anyascii

UNSPACED = re.compile("[\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]")
# What these leave between them is in lower case.
_WORD = re.compile(r"([A-Z]{2,}s\b|[A-Z]+(?![a-z])|[A-Z][a-z]+|[0-9]+|[^\x00-\x7f]+)")
_OTHER_CAMEL_CASE = re.compile("(?<=[\u0430-\u045f\u03ac-\u03ce])(?=[\u0400-\u042f\u0386-\u03ab])")  # Cyrillic, Greek


class _Letters(dict[int, str]):
    """For `str.translate`: Latin letters lose their accents, and all but letters and digits become spaces."""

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


_LETTERS = _Letters()


def plain_text(text: str) -> str:
    """Lower case, with spaces between the words. Lines stay lines."""
    composed = text if text.isascii() else _OTHER_CAMEL_CASE.sub(" ", unicodedata.normalize("NFKC", text))
    return " ".join(_WORD.split(composed.translate(_LETTERS))).casefold()


@lru_cache(maxsize=32768)
def plain_words(text: str) -> tuple[str, ...]:
    """`GrünwaldB2` gives grunwald, b, 2."""
    return tuple(plain_text(text).split())


def comparable(plain: str) -> str:
    """People write ü as u or ue, and romanise one Cyrillic letter as h or kh, another as i, j or y."""
    for spelling, shorter in (("ae", "a"), ("oe", "o"), ("ue", "u"), ("kh", "h"), ("j", "i"), ("y", "i")):
        plain = plain.replace(spelling, shorter)
    return plain
