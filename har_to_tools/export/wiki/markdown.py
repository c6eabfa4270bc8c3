"""The API reference as Markdown."""

from collections.abc import Callable, Mapping

from har_to_tools.catalog.fields import Field
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog
from har_to_tools.export.wiki.escaping import cut, markdown_block, markdown_cell, markdown_prose
from har_to_tools.export.wiki.escaping import markdown_code as code
from har_to_tools.export.wiki.escaping import markdown_text as text
from har_to_tools.export.wiki.examples import Snippet
from har_to_tools.export.wiki.outline import LEGEND, MARKER, FieldRow, Outline, Page, ResponseSection, Section
from har_to_tools.export.wiki.prose import Prose

_NOTICE = f"{MARKER}. Edits to this page are overwritten.\n"
_CONTENTS_HEAD = "\n| Operation | Effect | Evidence | Request |\n|---|---|---|---|\n"
_TABLE_HEAD = "\n| Name | Type | Required | Notes |\n|---|---|---|---|\n"
_TABLE_HEAD_WITH_LOCATION = "\n| Name | In | Type | Required | Notes |\n|---|---|---|---|---|\n"


@unchanging_catalogs()
def to_markdown(catalog: Catalog) -> str:
    """Return the API reference as Markdown."""
    outline = Outline(catalog)
    return MarkdownWriter(outline, outline.whole_page()).page()


class MarkdownWriter:
    """Writes a page, or parts of it. With several pages, `page_of` has the title of each anchor's page."""

    def __init__(
        self,
        outline: Outline,
        page: Page,
        page_of: Mapping[str, str] | None = None,
        openapi: str = "",
        page_url: Callable[[str], str] = str,
    ) -> None:
        self._outline = outline
        self._page = page
        self._page_of = page_of or {}
        self._openapi = openapi
        self._page_url = page_url

    def page(self) -> str:
        page = self._page
        return self.frame(
            "".join(map(self.contents_entry, page.contents)),
            {tag: "".join(map(self.section, sections)) for tag, sections in page.tags.items()},
            "".join(self.named_type(name, rows) for name, rows in page.types.items()),
        )

    def frame(self, contents: str, sections_by_tag: Mapping[str, str], types: str) -> str:
        """Write the page around parts that are written already."""
        page = self._page
        parts = [f"# API of {text(cut(self._outline.catalog.display_name))}"]
        if page.part:
            parts.append(f": {page.part}\n\n[Introduction and contents]({self._page_url(page.home)}). {_NOTICE}")
        else:
            parts += "\n\n", self._opening()
        if contents:
            parts += _CONTENTS_HEAD, contents
        for tag, sections in sections_by_tag.items():
            parts += f"\n## {text(cut(tag).capitalize())} operations\n", sections
        if types:
            parts += "\n## Types\n", types
        return "".join(parts)

    def contents_entry(self, section: Section) -> str:
        operation = section.operation
        link = self._link(section.anchor, cut(operation.name))
        return f"| {link} | {operation.effect} | {section.certainty.label} | {code(cut(operation.target))} |\n"

    def section(self, section: Section) -> str:
        operation = section.operation
        place = f" at {code(cut(operation.origin))}" if operation.origin != self._outline.origin else ""
        parts = [
            f"\n### {code(section.anchor)}\n\n{text(cut(operation.summary))}: {code(cut(operation.target))}{place} ",
            f"({section.effect_label}, **{section.certainty.label}**)\n",
            self._paragraphs(section.notes),
            self._table(section.arguments, with_location=True),
        ]
        if section.constants:
            parts.append(f"\nCalls also send {', '.join(map(code, section.constants))}.\n")
        parts += self._paragraphs(section.command_notes), _code_block(section.command)
        if section.example_response:
            parts += "\nExample response, with invented values:\n", _code_block(section.example_response)
        parts += *map(self._response, section.responses), self._left_out(section.anchor)
        return "".join(parts)

    def named_type(self, name: str, rows: list[FieldRow]) -> str:
        anchor = self._outline.type_anchors[name]
        # Wikis make the anchor from the heading, so the heading shows the name only if that gives the right anchor.
        anchor_name = anchor.removeprefix("type-")
        heading = f"\n### Type {code(name if name.lower() == anchor_name else anchor_name)}\n"
        notes = self._paragraphs(self._outline.type_notes(name)) if rows else ""
        return heading + notes + self._table(rows) + self._left_out(anchor)

    def _opening(self) -> str:
        outline, catalog = self._outline, self._outline.catalog
        parts = [
            f"Last changed on {text(catalog.changed_on)}. " if catalog.changed_on else "",
            f"{len(catalog.operations)} operations",
            f" at {code(cut(outline.origin))}. " if outline.origin else ". ",
            f"Also as [OpenAPI]({self._openapi}). " if self._openapi else "",
            _NOTICE,
            self._paragraphs(outline.credentials),
            "\n## Introduction\n" if outline.introduction else "",
        ]
        for step in outline.introduction:
            parts += f"\n**{text(step.title)}**\n", self._paragraphs(step.notes), _code_block(step.command)
        parts += self._left_out("introduction"), "\n## Contents\n\n"
        parts += (f"- **{certainty.label}**: {certainty.meaning}\n" for certainty in LEGEND)
        if self._page.parts:
            parts.append("\n| Page |\n|---|\n")
            parts += (f"| [{other.part}]({self._page_url(other.title)}) |\n" for other in self._page.parts)
        return "".join(parts) + self._left_out("contents")

    def _response(self, response: ResponseSection) -> str:
        body = f" {code(response.media)}: {self._type_of(response.body)}" if response.body else ""
        codes = f". Error codes: {', '.join(map(code, response.error_codes))}" if response.error_codes else ""
        tables = self._table(response.headers, with_location=True) + self._table(response.rows)
        return f"\n**{response.title}**{body}{codes}\n{self._paragraphs(response.notes)}{tables}"

    def _table(self, rows: list[FieldRow], *, with_location: bool = False) -> str:
        if not rows:
            return ""
        lines = [_TABLE_HEAD_WITH_LOCATION if with_location else _TABLE_HEAD]
        for row in rows:
            field = row.field
            location = f" {row.location} |" if with_location else ""
            notes = markdown_cell(row.notes, self._link) if row.notes else ""
            lines.append(
                f"| {'· ' * row.depth}{code(field.name)} |{location} {self._type_of(field)} "
                f"| {'yes' if field.required else ''} | {notes} |\n"
            )
        return "".join(lines)

    def _type_of(self, field: Field) -> str:
        written = code(field.label)
        for name in field.types:
            written += f" {self._link(self._outline.type_anchors[name], name)}"
        return written

    def _link(self, anchor: str, label: str) -> str:
        title = self._page_of.get(anchor, self._page.title)
        return f"[{code(label)}]({'' if title == self._page.title else self._page_url(title)}#{anchor})"

    def _paragraphs(self, prose: Prose) -> str:
        return f"\n{markdown_prose(prose, self._link)}\n" if prose else ""

    def _left_out(self, anchor: str) -> str:
        missing = self._page.left_out.get(anchor)
        return "" if missing is None else f"\n**Left out to fit the size limit:** {missing}.\n"


def _code_block(snippet: Snippet | None) -> str:
    return f"\n{markdown_block(snippet.text, snippet.language)}\n" if snippet else ""
