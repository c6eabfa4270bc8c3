"""Escaping a catalog's text for Markdown, HTML and XML."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby

from har_to_tools.export.wiki.prose import Block, Prose, Span

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WORD = r"[^\W_]+(?:['\u2019/-][^\W_]+)*|-?\d+(?:\.\d+)?|e\.g\.|i\.e\."
_PLAIN_WORD = re.compile(rf"""["'(\u201c]*(?:{_WORD})["')\u201d]*[.,;:?!]?["')]*|[-\u2013\u2014·]|""")
# These have a meaning even within a code span: a bar ends a table's cell, and wikis take `[[` for a link.
_BREAKS_CODE = re.compile(r"[`|\\]|\[\[")
_CODE_SPAN_OR_WORD = re.compile(r"(\(?)`([^`]+)`([).,]*)|(\S+)")
_ONLY_LETTERS = re.compile(r" ?(?:[A-Za-z]+,? )*[A-Za-z]+\.? ?")
_STARTS_LIST = re.compile(r"\d+(?=[.)])|(?=- |-$)")  # a leading number or dash
_CLOSING = re.compile(r"""["').,;:?!]+(?= |$)""")
_OPENING = re.compile(r"""(?<![^ ])["'(]{1,3}$""")
_MAX_LABEL_LENGTH = 200
_EMPHASIS = {"strong": "**", "em": "*"}
_SPAN_MARKUP = {
    "plain": "{0}",
    "code": "<code>{0}</code>",
    "strong": "<strong>{0}</strong>",
    "em": "<em>{0}</em>",
    "url": '<a href="{0}" rel="nofollow noreferrer">{0}</a>',
}

# Writes a link, given the anchor that it leads to and its text.
WriteLink = Callable[[str, str], str]


def visible(text: object) -> str:
    """Replace line breaks, characters that XML forbids, and those that change the direction of text, with spaces."""
    text = str(text)
    return text if text.isprintable() else _UNPRINTABLE.sub(" ", text)


def visible_lines(text: str) -> str:
    """Like `visible`, but keep the line breaks."""
    return text if text.replace("\n", "").isprintable() else "\n".join(map(visible, text.split("\n")))


def cut(text: str) -> str:
    """Shorten a label that would not fit a heading or a cell."""
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[:_MAX_LABEL_LENGTH]}…"


@lru_cache(maxsize=4096)
def markdown_code(text: str) -> str:
    """Write text as a Markdown code span."""
    text = visible(text).strip()
    if " | " in text:  # with its spaces, so that a long enum can wrap
        return " &#124; ".join(map(markdown_code, text.split(" | ")))
    if _BREAKS_CODE.search(text):
        # Each special character becomes an entity between two spans, so no link, mention or tag can form across them.
        parts = re.split(r"([`|\\\[])", text)
        return "".join(f"&#{ord(part)};" if number % 2 else markdown_code(part) for number, part in enumerate(parts))
    return f"`{text}`" if text else ""


@lru_cache(maxsize=4096)
def markdown_text(text: str) -> str:
    """Escape text for Markdown. Anything but a plain word becomes code, where wikis see no links, mentions or emoji."""
    if _ONLY_LETTERS.fullmatch(text):  # as most texts are
        return text.strip()
    parts = []
    for before, code, after, word in _CODE_SPAN_OR_WORD.findall(visible(text)):
        parts.append(before + markdown_code(code) + after if code else _markdown_word(word))
    line = " ".join(parts)
    return f"{start[0]}\\{line[start.end() :]}" if (start := _STARTS_LIST.match(line)) else line


def _markdown_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    core = word.rstrip(".,") or word
    return markdown_code(core) + word[len(core) :]


def markdown_block(text: str, language: str = "") -> str:
    """Write text as a fenced block of code. The fence is longer than any run of backticks in it."""
    fence = "```"
    if fence in text:
        fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    lines = f"\n{visible_lines(text)}".replace(
        "\n::include", "\n ::include"
    )  # GitLab would insert a file, even in code
    return f"{fence}{language}{lines}\n{fence}"


def markdown_prose(prose: Prose, link: WriteLink) -> str:
    """Write prose as blocks of Markdown."""
    parts = []
    for kind, blocks in groupby(prose, key=lambda block: block.kind):
        lines = [
            markdown_block(block.spans[0].text) if kind == "code" else _markdown_line(block, "-", link)
            for block in blocks
        ]
        parts.append(("\n" if kind == "item" else "\n\n").join(lines))
    return "\n\n".join(parts)


def markdown_cell(prose: Prose, link: WriteLink) -> str:
    """Write prose on one line, for a cell of a Markdown table."""
    return "<br>".join(_markdown_line(block, "•", link) for block in prose)


def _markdown_line(block: Block, bullet: str, link: WriteLink) -> str:
    """Write a block's spans. Only a space or punctuation joins two, so that no markup can form across them."""
    line = ""
    if block.kind == "item":
        line = f"{block.number}." if block.number else bullet
    separator = " "
    for position, span in enumerate(block.spans):
        text, opening = span.text, ""
        if span.style == "plain":
            if position and (closing := _CLOSING.match(text)):
                line, text = line + closing[0], text[closing.end() :]
            if position + 1 < len(block.spans) and (found := _OPENING.search(text)):
                text, opening = text[: found.start()], found[0]
        if written := _markdown_span(span, text, link):
            line, separator = line + separator + written, " "
        if opening:
            separator = f" {opening}"
    return line.lstrip()


def _markdown_span(span: Span, text: str, link: WriteLink) -> str:
    if span.style == "operation":
        return link(span.anchor, text)
    if span.style == "url":
        return f"<{text}>"
    if span.style == "code":
        return markdown_code(text)
    written, stars = markdown_text(text), _EMPHASIS.get(span.style, "")
    return f"{stars}{written}{stars}" if written else ""


def cdata(text: str) -> str:
    """Write text as XML's character data. A `]]>` in it is spread over two sections."""
    return f"<![CDATA[{visible_lines(text).replace(']]>', ']]]]><![CDATA[>')}]]>"


@lru_cache(maxsize=4096)
def markup_text(text: str) -> str:
    """Escape text for HTML and XML, also within a quoted attribute."""
    return _escape(visible(text))


def markup_lines(text: str) -> str:
    """Like `markup_text`, but keep the line breaks."""
    return _escape(visible_lines(text))


def _escape(text: str) -> str:
    return (
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&#34;").replace("'", "&#39;")
    )


def _html_link(anchor: str, text: str) -> str:
    return f'<a href="#{markup_text(anchor)}">{markup_text(text)}</a>'


def markup_prose(prose: Prose, link: WriteLink = _html_link) -> str:
    """Write prose as HTML that is also XML."""
    if not prose:
        return ""
    parts = []
    for (kind, is_numbered), group in groupby(prose, key=lambda block: (block.kind, block.number > 0)):
        blocks = list(group)
        if kind == "code":
            parts += [f"<pre>{markup_lines(block.spans[0].text)}</pre>" for block in blocks]
        elif kind == "paragraph":
            parts += [f"<p>{_markup_spans(block.spans, link)}</p>" for block in blocks]
        else:
            items = "".join(f"<li>{_markup_spans(block.spans, link)}</li>" for block in blocks)
            parts.append(f'<ol start="{blocks[0].number}">{items}</ol>' if is_numbered else f"<ul>{items}</ul>")
    return "".join(parts)


def markup_cell(prose: Prose, link: WriteLink = _html_link) -> str:
    """Like `markup_prose`, but a single paragraph gets no element of its own."""
    if len(prose) == 1 and prose[0].kind == "paragraph":
        return _markup_spans(prose[0].spans, link)
    return markup_prose(prose, link)


def _markup_spans(spans: tuple[Span, ...], link: WriteLink) -> str:
    return "".join([link(span.anchor, span.text) if span.anchor else _markup_span(span) for span in spans])


@lru_cache(maxsize=1024)
def _markup_span(span: Span) -> str:
    return _SPAN_MARKUP[span.style].format(markup_text(span.text))
