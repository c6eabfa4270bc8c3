"""Values that a recording shows outside the bodies that get a schema: in tables, exports and response headers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from har_to_tools.har.reader import Exchange
from har_to_tools.infer.credentials import response_headers

_MOST_VALUES = 100_000
_LONGEST_VALUE = 64
_ABOUT_THE_SERVER = re.compile(
    r"x-(powered-by|generator|served-by|cache|frame|content|xss|robots|.*version|.*server).*"
)


class ShownValues:
    def __init__(self) -> None:
        self.by_name: dict[str, set[str]] = {}  # by the column's heading, or the header's name
        self._room = _MOST_VALUES

    def add_headers(self, exchange: Exchange) -> None:
        for name, value in response_headers(exchange):
            if name.startswith(("x-", "remote-")) and not _ABOUT_THE_SERVER.fullmatch(name):
                self._add(name, value)

    def add_tables(self, exchange: Exchange) -> None:
        is_csv = "csv" in exchange.content_type or "tab-separated" in exchange.content_type
        if self._room <= 0 or not (is_csv or "html" in exchange.content_type):
            return
        text = exchange.body.decode(errors="replace") if isinstance(exchange.body, bytes) else exchange.body or ""
        if is_csv:
            delimiter = max(",;\t|", key=text.partition("\n")[0].count)
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            with suppress(csv.Error):
                self._add_rows(next(rows, []), rows)
        elif "<td" in text.lower():
            self._add_html(text)

    def _add_html(self, text: str) -> None:
        """A table without headings may only lay out a form, and its cells would be labels."""
        from selectolax.lexbor import LexborHTMLParser  # imported late: most recordings hold no table

        for table in LexborHTMLParser(text).css("table"):
            rows = [row for part in table.iter() for row in part.iter() if row.tag == "tr"]
            cells = [[cell.text(separator="\n", strip=True) for cell in row.iter()] for row in rows]
            if rows and any(cell.tag == "th" for cell in rows[0].iter()):
                self._add_rows(cells[0], cells[1:])

    def _add_rows(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                self._add(heading.strip(), cell.strip().partition("\n")[0])

    def _add(self, name: str, value: str) -> None:
        if self._room > 0 and 1 < len(value) <= _LONGEST_VALUE and value not in self.by_name.get(name, ()):
            self.by_name.setdefault(name, set()).add(value)
            self._room -= 1
