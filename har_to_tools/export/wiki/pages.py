"""Splitting the API reference into a wiki's pages, each below a size limit.

What does not fit on one page is halved by ranges of names, such as "i to q". The ranges depend on no size or count,
so a new operation moves others only when its own page overflows.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from string import ascii_lowercase, digits
from typing import NamedTuple
from urllib.parse import quote

from har_to_tools.catalog.aliases import claim_unique_name, romanise
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import InputError
from har_to_tools.export.wiki.markdown import MarkdownWriter
from har_to_tools.export.wiki.outline import Outline, Page, Section
from har_to_tools.export.wiki.rendering import CONFLUENCE_TEMPLATE, render
from har_to_tools.export.wiki.shortening import shorter_sections, shorter_types

MAX_MARKDOWN_BYTES = 500_000  # GitHub stops rendering at 512,000 bytes, and GitLab at 1 MiB
MAX_CONFLUENCE_BYTES = 1_000_000  # its format is twice as long; it refuses a request over 5 MiB
MIN_PAGE_BYTES = 20_000
PART_SEPARATOR = " ~ "  # no site's name has it, so the pages of two sites never share a title
_MAX_TAG_PAGES = 40  # with more tags, the small ones share pages
_SMALL_TAG_SHARE = 0.1  # of a page
_ALPHABET = digits + ascii_lowercase
_MAX_KEY_LETTERS = 10
_MAX_TAG_LENGTH = 24
_LONGEST_PART = "x" * 80

_WritePage = Callable[[Outline, Page, dict[str, str]], str]  # the last argument has each anchor's page


class WikiPage(NamedTuple):
    title: str
    content: str


class _Entry(NamedTuple):
    """Content that stays on one page, with its place in the alphabet and a bound on its size."""

    key: str
    size: int
    pieces: list[Page]


def wiki_url(title: str) -> str:
    """Return the relative URL that a page has in the wikis of GitHub, GitLab and Gitea."""
    return quote(title.replace(" ", "-"))


def title_words(text: str) -> str:
    """Reduce text to ASCII letters, digits and single spaces, which every wiki allows in a title."""
    return " ".join(re.findall("[A-Za-z0-9]+", romanise(text)))


@unchanging_catalogs()
def markdown_pages(
    catalog: Catalog,
    title: str,
    *,
    max_bytes: int = MAX_MARKDOWN_BYTES,
    openapi_url: str = "",
    page_url: Callable[[str], str] = wiki_url,
) -> list[WikiPage]:
    """Return the reference as pages of Markdown. The first has `title`, and the titles of the others begin with it."""

    def write(outline: Outline, page: Page, page_of: dict[str, str]) -> str:
        return MarkdownWriter(outline, page, page_of, openapi_url, page_url).page()

    return _Splitter(catalog, write, title, max_bytes).pages()


@unchanging_catalogs()
def confluence_pages(
    catalog: Catalog, title: str, *, max_bytes: int = MAX_CONFLUENCE_BYTES, openapi_attachment: str = ""
) -> list[WikiPage]:
    """Like `markdown_pages`, in Confluence's storage format. The attachment belongs to the first page."""

    def write(outline: Outline, page: Page, page_of: dict[str, str]) -> str:
        return render(CONFLUENCE_TEMPLATE, outline, page=page, page_of=page_of, openapi=openapi_attachment)

    return _Splitter(catalog, write, title, max_bytes).pages()


class _Splitter:
    def __init__(self, catalog: Catalog, write: _WritePage, title: str, max_bytes: int) -> None:
        if max_bytes < MIN_PAGE_BYTES:
            raise InputError(f"A wiki's page must be allowed at least {MIN_PAGE_BYTES:,} bytes.")
        self._outline = Outline(catalog)
        self._write = write
        self._title = title
        self._max_bytes = max_bytes
        self._whole = replace(self._outline.whole_page(), title=title)
        # Until the pages are known, every link is measured as if it led to the page with the longest title.
        self._page_of = dict.fromkeys(self._anchors(self._whole), f"{title}{PART_SEPARATOR}{_LONGEST_PART}")
        self._frame_size = self._size(Page(part=_LONGEST_PART, home=title))
        self._room = max_bytes - self._frame_size
        self._parts: set[str] = set()

    def pages(self) -> list[WikiPage]:
        content = self._write(self._outline, self._whole, {})
        if len(content.encode()) <= self._max_bytes:
            return [WikiPage(self._title, content)]
        types = [self._entry(name, self._type_versions(name)) for name in self._outline.types]
        parts = [*self._operation_pages(), *self._split("types", types)]
        self._page_of = {anchor: page.title for page in parts for anchor in self._anchors(page)}
        first = Page(title=self._title, parts=parts, contents=self._whole.contents)
        if self._size(first) > self._max_bytes:
            rows = [self._entry(section.anchor, [Page(contents=[section])]) for section in first.contents]
            parts = [*self._split("contents", rows), *parts]
            first = self._shorten_first(Page(title=self._title, parts=parts))
        return [WikiPage(page.title, self._render(page)) for page in (first, *parts)]

    def _operation_pages(self) -> Iterator[Page]:
        """Give each tag its pages. Tags that would have the same title count as one."""
        by_tag: dict[str, list[_Entry]] = {}
        for section in self._whole.contents:
            words = title_words(section.operation.tag).lower()[:_MAX_TAG_LENGTH].strip() or "other"
            by_tag.setdefault(words, []).append(self._entry(section.anchor, _section_versions(section)))
        small_tags = []
        for words, entries in sorted(by_tag.items()):
            size = sum(entry.size for entry in entries)
            if len(by_tag) > _MAX_TAG_PAGES and size < self._room * _SMALL_TAG_SHARE:
                small_tags.append(_Entry(_key(words), size, [piece for entry in entries for piece in entry.pieces]))
            else:
                yield from self._split(f"{words} operations", entries)
        yield from self._split("operations by tag", small_tags)

    def _type_versions(self, name: str) -> Iterator[Page]:
        rows = self._whole.types[name]
        yield Page(types={name: rows})
        for shorter, left_out in shorter_types(rows):
            yield Page(types={name: shorter}, left_out={self._outline.type_anchors[name]: left_out})

    def _entry(self, name: str, versions: Iterable[Page]) -> _Entry:
        """Measure ever shorter versions of some content, and take the first that fits on a page."""
        for piece in versions:
            size = self._size(replace(piece, part=_LONGEST_PART, home=self._title)) - self._frame_size
            if size <= self._room:
                return _Entry(_key(name), size, [piece])
        raise InputError(f"Not even the heading of {name} fits on a page of {self._max_bytes:,} bytes.")

    def _split(self, name: str, entries: list[_Entry]) -> Iterator[Page]:
        for letters, members in _ranges(entries, self._room):
            wanted = f"{name} {letters}".strip().capitalize()
            part = claim_unique_name(wanted, self._parts).replace("_", " ")
            page = Page(title=f"{self._title}{PART_SEPARATOR}{part}", part=part, home=self._title)
            for piece in (piece for entry in members for piece in entry.pieces):
                for tag, sections in piece.tags.items():
                    page.tags.setdefault(tag, []).extend(sections)
                page.contents.extend(piece.contents)
                page.types.update(piece.types)
                page.left_out.update(piece.left_out)
            yield page

    def _shorten_first(self, page: Page) -> Page:
        """Make the first page fit. The pages of contents are listed first, and lead to all the others."""
        total = len(page.parts)
        if self._size(Page()) > self._max_bytes * (1 - _SMALL_TAG_SHARE):
            self._outline.credentials, self._outline.introduction = (), []
            page.left_out["introduction"] = "the introduction"
        while page.parts and self._size(page) > self._max_bytes:
            page = replace(page, parts=page.parts[: len(page.parts) // 2])
            page.left_out["contents"] = f"links to {total - len(page.parts):,} more pages"
        return page

    def _anchors(self, page: Page) -> list[str]:
        operations = [section.anchor for sections in page.tags.values() for section in sections]
        return [*operations, *(self._outline.type_anchors[name] for name in page.types)]

    def _render(self, page: Page) -> str:
        return self._write(self._outline, page, self._page_of)

    def _size(self, page: Page) -> int:
        return len(self._render(page).encode())


def _section_versions(section: Section) -> Iterator[Page]:
    tag = section.operation.tag
    yield Page(tags={tag: [section]}, contents=[section])
    for shorter, left_out in shorter_sections(section):
        yield Page(tags={tag: [shorter]}, contents=[shorter], left_out={section.anchor: left_out})


def _key(name: str) -> str:
    """Return a name's first letters, and a hash that tells it from the names that begin alike."""
    letters = title_words(name).replace(" ", "").lower()[:_MAX_KEY_LETTERS]
    return letters + hashlib.sha256(name.encode()).hexdigest()


def _ranges(
    entries: list[_Entry], room: int, prefix: str = "", letters: str = _ALPHABET
) -> Iterator[tuple[str, list[_Entry]]]:
    """Yield the name and the entries of each range that fits. The keys have `prefix`, and then one of `letters`."""
    if not entries:
        return
    if sum(entry.size for entry in entries) <= room:
        yield prefix if letters == _ALPHABET else f"{prefix}{letters[0]} to {prefix}{letters[-1]}", entries
        return
    middle = len(letters) // 2
    for half in (letters[:middle], letters[middle:]):
        members = [entry for entry in entries if entry.key[len(prefix)] in half]
        yield from _ranges(members, room, prefix, half) if len(half) > 1 else _ranges(members, room, prefix + half)
