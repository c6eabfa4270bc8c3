"""Collect values from the parts of a recording that get no schema: HTML tables, CSV exports and response headers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from har_to_tools.har.reader import Exchange
from har_to_tools.infer.auth import response_headers

_MAX_VALUES = 100_000
_MAX_VALUE_LENGTH = 64
_HEADING = re.compile(r"<[tT][hH][\s/>]")
_SERVER_HEADERS = re.compile(r"x-(powered-by|generator|served-by|cache|frame|content|xss|robots|.*version|.*server).*")


class DisplayedValues:
    """Values in tables and response headers. They show which words are the site's data."""

    def __init__(self) -> None:
        self.by_name: dict[str, set[str]] = {}  # by the column's heading, or the header's name
        self._values_left = _MAX_VALUES

    def add_headers(self, exchange: Exchange) -> None:
        for name, value in response_headers(exchange):
            if name.startswith(("x-", "remote-")) and not _SERVER_HEADERS.fullmatch(name):
                self._add(name, value)

    def add_tables(self, exchange: Exchange) -> None:
        is_csv = "csv" in exchange.content_type or "tab-separated" in exchange.content_type
        if self._values_left <= 0 or not (is_csv or "html" in exchange.content_type):
            return
        body = exchange.body or ""
        text = body.decode(errors="replace") if isinstance(body, bytes) else body
        if is_csv:
            self._add_csv(text)
        elif _HEADING.search(text):
            self._add_html(text)

    def _add_csv(self, text: str) -> None:
        first_line = text.partition("\n")[0]
        delimiter = max(",;\t|", key=first_line.count)
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        with suppress(csv.Error):
            self._add_rows(next(rows, []), rows)

    def _add_html(self, text: str) -> None:
        from selectolax.lexbor import LexborHTMLParser  # imported late, because most recordings have no table

        for table in LexborHTMLParser(text).css("table"):
            rows = [row for section in table.iter() for row in section.iter() if row.tag == "tr"]
            # A table without headings may only lay out a form, and then its cells are labels.
            if rows and any(cell.tag == "th" for cell in rows[0].iter()):
                headings, *body = [[cell.text(separator="\n", strip=True) for cell in row.iter()] for row in rows]
                self._add_rows(headings, body)

    def _add_rows(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                first_line = cell.strip().partition("\n")[0]
                self._add(heading.strip(), first_line)

    def _add(self, name: str, value: str) -> None:
        if self._values_left > 0 and 1 < len(value) <= _MAX_VALUE_LENGTH and value not in self.by_name.get(name, ()):
            self.by_name.setdefault(name, set()).add(value)
            self._values_left -= 1
