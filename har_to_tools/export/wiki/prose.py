"""Prose as a small, flat structure, which every format can write safely.

Nothing in it is markup. A spec's HTML and Markdown is reduced to it, and what it cannot hold is dropped or stays text.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from har_to_tools.export.text import Description, OperationName, Sentence

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from selectolax.lexbor import LexborNode

Style = Literal["plain", "code", "strong", "em", "url", "operation"]
Kind = Literal["paragraph", "item", "code"]

_MAX_PARSED_LENGTH = 10_000  # a longer description stays plain text
_MAX_DEPTH = 24
_MARKUP = re.compile(r"[<*\n\\]|\]\(|``|&#?\w+;|(?<![^\W_])_")
_CODE = re.compile("`([^`]+)`")
_TAG_NAME = re.compile(r"</?([\w:-]+)")
# Without a user name, which could pass for the host, and without the characters that end a link or a table's cell.
_SAFE_URL = re.compile(r"https?://[a-z\d.-]+(:\d+)?([/?#][\w.~%!$&'()*+,;=:@/?#-]*)?", re.ASCII | re.IGNORECASE)
_STYLES: dict[str, Style] = {"b": "strong", "strong": "strong", "th": "strong", "i": "em", "em": "em"}
_CODE_TAGS = {"code", "tt", "kbd", "samp"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCK_TAGS = _HEADINGS | {"p", "div", "br", "hr", "blockquote", "ul", "ol", "li", "dt", "dd", "tr", "summary"}
_DROPPED_TAGS = {"script", "style", "img", "iframe", "svg"}
_UNSTYLED_TAGS = {
    "a",
    "pre",
    "span",
    "font",
    "u",
    "small",
    "sub",
    "sup",
    "dl",
    "details",
    "table",
    "thead",
    "tbody",
    "td",
}
_HTML_TAGS = {*_STYLES, *_CODE_TAGS, *_BLOCK_TAGS, *_DROPPED_TAGS, *_UNSTYLED_TAGS}


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    style: Style = "plain"
    anchor: str = ""  # of the operation that it links to


class Block(NamedTuple):
    """A paragraph, an item of a list, or a block of code, which has one span."""

    kind: Kind
    spans: tuple[Span, ...]
    number: int = 0  # of an item in a numbered list


Prose = tuple[Block, ...]
_SPACE = Span(" ")


def to_prose(sentences: Iterable[Sentence], anchors: Mapping[str, str]) -> Prose:
    """Join sentences into a paragraph, and link the operations that have an anchor.

    A description with more than a paragraph stands apart from the sentences around it.
    """
    blocks: list[Block] = []
    spans: list[Span] = []
    for sentence in sentences:
        spans.append(_SPACE)
        for part in sentence:
            if isinstance(part, OperationName) and part in anchors:
                spans.append(Span(part, "operation", anchors[part]))
            elif not isinstance(part, Description):
                spans += _split_code(part)
            elif len(parsed := _parse(part)) == 1 and parsed[0].kind == "paragraph":
                spans += parsed[0].spans
            else:
                blocks += (*_block("paragraph", tuple(spans)), *parsed)
                spans = []
    return (*blocks, *_block("paragraph", tuple(spans)))


def notes_to_prose(notes: list[str], anchors: Mapping[str, str]) -> Prose:
    """Write several notes as a list. Code that is the name of an operation in `anchors` becomes a link."""
    blocks: list[Block] = []
    for note in notes:
        spans = [
            Span(span.text, "operation", anchors[span.text]) if span.style == "code" and span.text in anchors else span
            for span in _split_code(note)
        ]
        blocks += _block("item" if len(notes) > 1 else "paragraph", tuple(spans))
    return tuple(blocks)


@lru_cache(maxsize=1024)
def _split_code(text: str) -> tuple[Span, ...]:
    return tuple([Span(part, "code" if number % 2 else "plain") for number, part in enumerate(_CODE.split(text))])


@lru_cache(maxsize=1024)
def _block(kind: Kind, spans: tuple[Span, ...], number: int = 0) -> Prose:
    """Return a block with its neighbouring spans of one style joined, or none if it would be blank."""
    runs: list[list[Any]] = []  # the fields of each span
    for text, style, anchor in spans:
        if runs and runs[-1][1] == style and runs[-1][2] == anchor:
            runs[-1][0] += text
        elif text:
            runs.append([text, style, anchor])
    if not any(text.strip() for text, _, _ in runs):
        return ()
    runs[0][0] = runs[0][0].lstrip()
    runs[-1][0] = runs[-1][0].rstrip()
    return (Block(kind, tuple([Span(_single_spaced(text), *rest) for text, *rest in runs if text]), number),)


def _single_spaced(text: str) -> str:
    return text if text.isprintable() and "  " not in text else re.sub(r"\s+", " ", text)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Prose:
    """Read CommonMark with HTML in it, which is what OpenAPI and GraphQL allow in a description."""
    if len(text) > _MAX_PARSED_LENGTH or not _MARKUP.search(text):
        return _block("paragraph", _split_code(text))
    from selectolax.lexbor import LexborHTMLParser

    reader = _HtmlReader()
    if body := LexborHTMLParser(_markdown().render(text.encode(errors="replace").decode())).body:
        reader.read_children(body, "plain", 0)
    reader.end_block()
    return tuple(reader.blocks)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # imported late: most recordings have no markup

    def render_tag(_renderer: object, tokens: Any, index: int, *_: object) -> str:
        """Keep what only looks like HTML as text, such as `List<String>` or `<name>`."""
        tag: str = tokens[index].content
        name = _TAG_NAME.match(tag)
        return escape(tag) if name and name[1].lower() not in _HTML_TAGS else tag

    # Without blocks of HTML, each tag is a token. Indented text is more often a docstring's margin than code.
    parser = MarkdownIt("commonmark").enable("table").disable(["html_block", "code"])
    parser.add_render_rule("html_inline", render_tag)
    return parser


class _HtmlReader:
    """Collects the blocks of an HTML tree. A nested list continues its parent, and a table's row is a paragraph."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._spans: list[Span] = []
        self._kind: Kind = "paragraph"
        self._number = 0

    def end_block(self) -> None:
        if block := _block(self._kind, tuple(self._spans), self._number):
            self.blocks += block
            self._kind, self._number = "paragraph", 0
        self._spans = []

    def read_children(self, parent: "LexborNode", style: Style, depth: int) -> None:
        items = 0
        for node in parent.iter(include_text=True):
            if node.tag in _BLOCK_TAGS:
                self.end_block()
            if node.tag == "li":
                items += 1
                self._kind, self._number = "item", items if parent.tag == "ol" else 0
            if node.tag not in _DROPPED_TAGS and depth < _MAX_DEPTH:
                self._read(node, style, depth)
            if node.tag in _BLOCK_TAGS:
                self.end_block()
            if node.tag == "li":
                self._kind, self._number = "paragraph", 0

    def _read(self, node: "LexborNode", style: Style, depth: int) -> None:
        if node.is_text_node:
            self._spans.append(Span(node.text(), style))
        elif node.tag in _CODE_TAGS:
            self._spans.append(Span(node.text(), "code"))
        elif node.tag == "pre":
            self.end_block()
            if code := node.text().strip("\n").rstrip():
                self.blocks.append(Block("code", (Span(code, "code"),)))
        elif node.tag == "a" and _SAFE_URL.fullmatch(url := node.attributes.get("href") or ""):
            if node.text().strip() in ("", url):
                self._spans.append(Span(url, "url"))
            else:
                self.read_children(node, style, depth + 1)
                self._spans += (Span(" ("), Span(url, "url"), Span(")"))
        else:
            if node.tag in ("td", "th") and any(span.text.strip() for span in self._spans):
                self._spans.append(Span(" · "))
            self.read_children(node, _STYLES.get(node.tag or "", style), depth + 1)
