"""Keeping a catalog's text text, in Markdown and in markup."""

import re
from functools import lru_cache

from markupsafe import Markup, escape

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_PLAIN_WORD = re.compile(r"""["'(]*[^\W_]+(?:['/-][^\W_]+)*["')]*[.,;:?]?["')]*|""")
# Within a code span these still act: a bar ends a table's cell, and wikis take `[[` for a link.
_BREAKS_CODE = re.compile(r"[`|\\]|\[\[")


def visible(text: object) -> str:
    """On one line, and without what XML forbids or what reorders a line."""
    return _UNPRINTABLE.sub(" ", str(text))


@lru_cache(maxsize=16384)
def markdown_code(text: str) -> str:
    text = visible(text).strip()
    if _BREAKS_CODE.search(text):
        # Each mark is a span or an entity of its own, so no link, mention or tag can form across them.
        parts = re.split(r"([`|\\\[])", text)
        return "".join(f"&#{ord(part)};" if number % 2 else markdown_code(part) for number, part in enumerate(parts))
    return f"`{text}`" if text else ""


@lru_cache(maxsize=16384)
def markdown_text(text: str) -> str:
    """Plain words stay as they are. All else becomes code, where no wiki looks for links, mentions or emoji."""
    words = re.findall(r"""(?:(\(?)`([^`]+)`([).,]*)|(\S+))""", visible(text))
    written = (
        f"{before}{markdown_code(code)}{after}" if code else _markdown_word(word) for before, code, after, word in words
    )
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", " ".join(written))  # or it would start a list


def _markdown_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    core = word.rstrip(".,") or word
    return markdown_code(core) + word[len(core) :]


def markup_text(text: str) -> Markup:
    """What our own sentences put between backticks becomes code."""
    parts = re.split(r"`([^`]+)`", visible(text))
    return Markup("").join(Markup("<code>{}</code>").format(p) if n % 2 else escape(p) for n, p in enumerate(parts))
