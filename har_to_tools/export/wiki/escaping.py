"""Escaping a catalog's text for Markdown, HTML and XML."""

import re
from functools import lru_cache

from markupsafe import Markup, escape

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_PLAIN_WORD = re.compile(r"""["'(]*[^\W_]+(?:['/-][^\W_]+)*["')]*[.,;:?]?["')]*|""")
# These have a meaning even within a code span: a bar ends a table's cell, and wikis take `[[` for a link.
_BREAKS_CODE = re.compile(r"[`|\\]|\[\[")
_CODE_SPAN_OR_WORD = re.compile(r"(\(?)`([^`]+)`([).,]*)|(\S+)")


def visible(text: object) -> str:
    """Replace line breaks, characters that XML forbids, and those that change the direction of text, with spaces."""
    return _UNPRINTABLE.sub(" ", str(text))


@lru_cache(maxsize=16384)
def markdown_code(text: str) -> str:
    """Write text as a Markdown code span."""
    text = visible(text).strip()
    if _BREAKS_CODE.search(text):
        # Each special character becomes an entity between two spans, so no link, mention or tag can form across them.
        parts = re.split(r"([`|\\\[])", text)
        return "".join(f"&#{ord(part)};" if number % 2 else markdown_code(part) for number, part in enumerate(parts))
    return f"`{text}`" if text else ""


@lru_cache(maxsize=16384)
def markdown_text(text: str) -> str:
    """Escape text for Markdown. Anything but a plain word becomes code, where wikis see no links, mentions or emoji."""
    parts = []
    for before, code, after, word in _CODE_SPAN_OR_WORD.findall(visible(text)):
        parts.append(before + markdown_code(code) + after if code else _markdown_word(word))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", " ".join(parts))  # a leading number would start a list


def _markdown_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    core = word.rstrip(".,") or word
    return markdown_code(core) + word[len(core) :]


def markup_text(text: str) -> Markup:
    """Escape text for HTML or XML. Text between backticks becomes code."""
    parts = re.split(r"`([^`]+)`", visible(text))
    code = Markup("<code>{}</code>")
    return Markup("").join(code.format(part) if number % 2 else escape(part) for number, part in enumerate(parts))
