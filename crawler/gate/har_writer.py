"""Writes the recording. The file is a valid HAR after every entry, so even a killed crawl leaves one behind.

The first line holds the pages, with room to grow. Each further line is an entry, and the last line closes the file.
"""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawler.gate.exchange import GateExchange
from crawler.gate.har_entry import EntryBuilder, format_timestamp
from har_to_tools.har.roles import ROLE_FIELD
from har_to_tools.privacy.masking import Masker
from har_to_tools.version import __version__

FILE_NAME = "recording.har"
PREVIOUS_NAME = "recording.previous.har"
_OPENING = b'{"log":{"version":"1.2","creator":{"name":"har-crawler","version":"%s"},"pages":[' % __version__.encode()
_ROOM_FOR_PAGES = 1 << 19
_AFTER_PAGES = b'],"entries":['
_CLOSING = b"\n]}}\n"
# Until the crawl ends, a credential learned late is searched for only this far back.
_MASK_BACK_BYTES = 32 << 20
_MAX_URL_CHARACTERS = 300
_MAX_TITLE_CHARACTERS = 120
_UNKNOWN_TIME = -1  # as HAR writes it


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _as_written(secret: str) -> bytes:
    """The bytes of a secret as it appears inside a JSON string."""
    return _encode(secret)[1:-1]


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_EXCL, 0o600)


class HarWriter:
    """Appends exchanges to a HAR file. The file is a hidden draft until `publish` is called."""

    def __init__(self, folder: Path, masker: Masker) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f".{FILE_NAME}.draft"
        self.role = ""  # of the entries that are recorded from now on
        self._published_path = folder / FILE_NAME
        self._masker = masker
        self._builder = EntryBuilder(masker)
        self.path.unlink(missing_ok=True)
        self._file = open(self.path, "w+b", buffering=0, opener=_open_private)  # noqa: SIM115
        self._pages: list[dict[str, Any]] = []
        self._page_ids: dict[tuple[str, str], str] = {}
        self._is_resumed = False
        self._pages_end = len(_OPENING)
        head = _OPENING + b" " * _ROOM_FOR_PAGES + _AFTER_PAGES
        self._entries_start = self._entries_end = len(head)
        self._write(0, head + _CLOSING)

    @property
    def is_published(self) -> bool:
        return self.path == self._published_path

    def publish(self) -> None:
        """Replace the last recording with this one. Call it after signing in, so that a failed start loses nothing."""
        if self.is_published:
            return
        if self._published_path.exists() and not self._is_resumed:
            self._published_path.replace(self._published_path.with_name(PREVIOUS_NAME))
        self.path = self.path.replace(self._published_path)

    def continue_from_last(self) -> None:
        """Copy in the pages and entries that an interrupted crawl recorded."""
        self._is_resumed = True
        with suppress(OSError, ValueError, KeyError), self._published_path.open("rb") as file:
            for page in json.loads(file.readline() + b"]}}")["log"]["pages"]:
                self._add_page(page)
            for line in file:
                json.loads(entry := line.rstrip(b",\n"))  # the closing line, or a half-written one, ends the loop
                self._append(entry)

    def page(self, url: str, title: str, started: float) -> str:
        """The id of a page, which is added if it is new and there is room."""
        url = self._masker.mask_url(url)[:_MAX_URL_CHARACTERS]
        title = self._masker.mask_text(title)[:_MAX_TITLE_CHARACTERS]
        if (url, title) not in self._page_ids:
            page = {
                "startedDateTime": format_timestamp(started),
                "id": f"page_{len(self._pages)}",
                "title": title or url,
                "pageTimings": {"onContentLoad": _UNKNOWN_TIME, "onLoad": _UNKNOWN_TIME},
                "_url": url,
            }
            self._add_page(page)
            self._page_ids[url, title] = self._pages[-1]["id"]
        return self._page_ids[url, title]

    def note_load(self, page_id: str, title: str, seconds: float) -> None:
        """Set a page's title and load time, on its first load. They reach the file when it is closed."""
        page = self._pages[int(page_id.removeprefix("page_"))]
        if page["pageTimings"]["onLoad"] < 0:
            page["pageTimings"]["onLoad"] = round(seconds * 1000)
            page["title"] = self._masker.mask_text(title)[:_MAX_TITLE_CHARACTERS] or page["title"]

    def record(self, exchange: GateExchange) -> None:
        entry = self._builder.build(exchange)
        if not exchange.page_id:  # some readers fail on an entry without a page, so it gets one that has no title
            entry["pageref"] = self.page("", "", exchange.started)
        if self.role:
            entry[ROLE_FIELD] = self.role
        self._append(_encode(entry))
        if new_secrets := self._masker.take_new_spellings():
            self._mask_earlier_entries(new_secrets)

    def entries(self) -> Iterator[bytes]:
        """Each entry of the file, as JSON."""
        with self.path.open("rb") as file:
            file.readline()
            yield from (line.rstrip(b",\n") for line in file if line.startswith(b"{"))

    def discard(self) -> None:
        self._file.close()
        self.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Rewrite the file without the spare room, and mask every secret that is known by now."""
        secrets = {_as_written(secret): mask.encode() for secret, mask in self._masker.known_spellings().items()}
        draft = self.path.with_name(f".{FILE_NAME}.final")
        draft.unlink(missing_ok=True)
        try:
            with open(draft, "wb", opener=_open_private) as file:
                for line in self._final_lines():
                    for secret, mask in secrets.items():
                        line = line.replace(secret, mask)
                    file.write(line)
            draft.replace(self.path)
        except OSError:  # a full disk: the file is already a valid HAR as it is
            draft.unlink(missing_ok=True)
        finally:
            self._file.close()

    def _final_lines(self) -> Iterator[bytes]:
        yield _OPENING + b",".join(map(_encode, self._pages)) + _AFTER_PAGES
        with self.path.open("rb") as file:
            file.seek(self._entries_start)
            yield from file

    def _add_page(self, page: dict[str, Any]) -> None:
        text = (b"," if self._pages else b"") + _encode(page)
        if self._pages_end + len(text) <= len(_OPENING) + _ROOM_FOR_PAGES:
            self._write(self._pages_end, text)
            self._pages_end += len(text)
            self._pages.append(page)

    def _append(self, entry: bytes) -> None:
        text = (b"\n" if self._entries_end == self._entries_start else b",\n") + entry
        try:
            self._write(self._entries_end, text + _CLOSING)
        except OSError:  # a full disk: remove the partial entry, so that the file stays valid
            self._file.truncate(self._entries_end + len(_CLOSING))
            self._write(self._entries_end, _CLOSING)
            raise
        self._entries_end += len(text)

    def _write(self, offset: int, data: bytes) -> None:
        while data:
            written = os.pwrite(self._file.fileno(), data, offset)
            offset, data = offset + written, data[written:]

    def _mask_earlier_entries(self, secrets: dict[str, str]) -> None:
        """Overwrite newly learned secrets where earlier entries hold them under harmless names. Lengths stay."""
        with mmap.mmap(self._file.fileno(), 0) as data:
            for secret, mask in secrets.items():
                secret_bytes = _as_written(secret)
                length = len(secret_bytes)
                replacement = mask.encode().ljust(length, b"*") if len(mask) <= length else b"*" * length
                offset = max(0, self._entries_end - _MASK_BACK_BYTES)
                while (offset := data.find(secret_bytes, offset)) >= 0:
                    data[offset : offset + length] = replacement
                    offset += length
