"""The API reference as one HTML page. A template has its frame, and the parts that repeat are written here."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from har_to_tools.catalog.fields import Field
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog
from har_to_tools.export.wiki.escaping import markup_cell, markup_lines, markup_prose, visible
from har_to_tools.export.wiki.escaping import markup_text as text
from har_to_tools.export.wiki.examples import Snippet
from har_to_tools.export.wiki.outline import FieldRow, Outline, ResponseSection, Section, certainty_of
from har_to_tools.export.wiki.rendering import render
from har_to_tools.export.wiki.search_data import search_data

# With more operations and types than this, a browser is slow to lay them all out, so the page shows a few at a time.
MAX_CARDS_AT_ONCE = 800
_MAX_OPEN_ROWS = 12  # of the first response; the fields of the others are always folded
# A longer block of code scrolls, so the keyboard must be able to reach it.
_MAX_FIXED_LINES, _MAX_FIXED_LENGTH = 30, 1500


@unchanging_catalogs()
def to_html(catalog: Catalog) -> str:
    """Return the API reference as a single HTML page. It loads nothing, and only its own script can run in it."""
    outline = Outline(catalog)
    writer, page = HtmlWriter(outline), outline.whole_page()
    return writer.frame(
        {tag: "".join(map(writer.contents_entry, sections)) for tag, sections in page.tags.items()},
        {tag: "".join(map(writer.section, sections)) for tag, sections in page.tags.items()},
        "".join(writer.named_type(name, rows) for name, rows in page.types.items()),
        writer.search_element(),
    )


class HtmlWriter:
    """Writes the page's parts. Every text of the catalog must go through `escaping`."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._is_large = len(outline.catalog.operations) + len(outline.types) > MAX_CARDS_AT_ONCE

    def frame(
        self, contents_by_tag: Mapping[str, str], sections_by_tag: Mapping[str, str], types: str, search_element: str
    ) -> str:
        """Write the page around parts that are written already."""
        script = _read("index.search.js") + _read("index.js")
        return render(
            "index.html",
            self._outline,
            contents_by_tag=contents_by_tag,
            sections_by_tag=sections_by_tag,
            type_cards=types,
            search_element=search_element,
            snippet=_snippet,
            style=_read("index.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            certainties=set(map(certainty_of, self._outline.catalog.operations)),
        )

    def search_element(self) -> str:
        data = search_data(self._outline.operations, self._outline.catalog)
        escaped = visible(data).replace("<", "\\u003c")  # no text can end its element
        return f'<script id="data-ui" type="application/json">{escaped}</script>\n'

    def contents_entry(self, section: Section) -> str:
        operation, effect = section.operation, text(section.operation.effect)
        return (
            f'<a href="#{section.anchor}" data-effect="{effect}" data-certainty="{section.certainty.key}">'
            f'<b class="{effect}">{text(operation.method)}</b> '
            f"<span>{text(operation.name).replace('_', '_<wbr>')}</span></a>\n"
        )

    def section(self, section: Section) -> str:
        parts = [self._heading(section), markup_prose(section.notes), "\n"]
        if section.command or section.command_notes:
            parts.append(f"<h4>Request</h4>\n{markup_prose(section.command_notes)}\n")
        if section.command:
            parts.append(_snippet(section.command, f"the command for {section.operation.name}"))
        if section.arguments:
            parts += "<h4>Arguments</h4>\n", self._table(section.arguments)
        if section.constants:
            constants = ", ".join(f"<code>{text(constant)}</code>" for constant in section.constants)
            parts.append(f'<p class="aside">Calls also send {constants}.</p>\n')
        for number, response in enumerate(section.responses):
            parts += "" if number else "<h4>Response</h4>\n", self._response(response, 0 if number else _MAX_OPEN_ROWS)
        if section.example_response:
            example = _snippet(section.example_response, f"the example response of {section.operation.name}")
            parts.append(f"<details><summary>Example response</summary>{example}</details>\n")
        return self._card(section.anchor, "".join(parts))

    def named_type(self, name: str, rows: list[FieldRow]) -> str:
        notes = markup_prose(self._outline.type_notes(name))
        content = f"<h3><span>{text(name)}</span></h3>\n{notes}\n{self._table(rows)}"
        return self._card(self._outline.type_anchors[name], content)

    def _card(self, anchor: str, content: str) -> str:
        card = f'<article id="{anchor}">\n{content}</article>'
        # Where scripts run, `noscript` is read as plain text, which is quick. The script makes it a card on demand.
        return f"<noscript>{card}</noscript>\n" if self._is_large else f"{card}\n"

    def _heading(self, section: Section) -> str:
        operation, certainty, effect = section.operation, section.certainty, text(section.operation.effect)
        origin = "" if operation.origin == self._outline.origin else operation.origin
        last_seen = f' <span class="badge">last seen {text(operation.last_seen)}</span>' if operation.last_seen else ""
        return (
            f'<h3><span>{text(operation.summary)}</span> <a href="#{section.anchor}">{text(operation.name)}</a></h3>\n'
            f'<p class="target"><b class="{effect}">{text(operation.method)}</b> '
            f"<code>{text(f'{origin}{operation.path} {operation.binding.call}')}</code>\n"
            f'<span class="badge {effect}">{text(section.effect_label)}</span> '
            f'<span class="badge {certainty.key}" title="{text(certainty.meaning)}">{certainty.label}</span>'
            f"{last_seen}</p>\n"
        )

    def _response(self, response: ResponseSection, max_open_rows: int) -> str:
        body = f" <small>{text(response.media)}</small> {self._type_of(response.body)}" if response.body else ""
        codes = "".join([f" <code>{text(code)}</code>" for code in response.error_codes])
        written = f"<p><strong>{text(response.title)}</strong>{body}{codes}</p>\n{markup_prose(response.notes)}\n"
        rows = response.headers + response.rows
        if len(rows) > max_open_rows:
            summary = f"<summary>{len(rows)} field{'s' if len(rows) > 1 else ''}</summary>"
            return f"{written}<details>{summary}{self._table(rows)}</details>\n"
        return f"{written}{self._table(rows)}\n" if rows else written

    def _table(self, rows: list[FieldRow]) -> str:
        return f"<table>\n{''.join(map(self._row, rows))}</table>\n"

    def _row(self, row: FieldRow) -> str:
        field = row.field
        depth = f' style="--depth:{row.depth}"' if row.depth else ""
        star = '<abbr title="required">*</abbr>' if field.required else ""
        location = f" <small>{text(row.location)}</small>" if row.location else ""
        if field.enum:
            cells = f'<td colspan="2">{self._type_of(field)}{markup_prose(row.notes)}</td>'
        else:
            cells = f"<td>{self._type_of(field)}</td><td>{markup_cell(row.notes)}</td>"
        return f'<tr{depth}><th scope="row"><code>{text(field.name)}</code>{star}{location}</th>{cells}</tr>\n'

    def _type_of(self, field: Field) -> str:
        written = f'<span class="type">{text(field.label)}</span>'
        for name in field.types:
            written += f' <a href="#{self._outline.type_anchors[name]}">{text(name)}</a>'
        return written


def _snippet(snippet: Snippet, name: str) -> str:
    scrolls = snippet.text.count("\n") > _MAX_FIXED_LINES or len(snippet.text) > _MAX_FIXED_LENGTH
    opening = '<pre tabindex="0">' if scrolls else "<pre>"
    return (
        f'<div class="snippet"><button type="button" aria-label="Copy {text(name)}">Copy</button>'
        f'{opening}<code class="language-{snippet.language}">{markup_lines(snippet.text)}</code></pre></div>\n'
    )


def _read(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")
