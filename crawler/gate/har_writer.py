"""The recording. It is a valid HAR after every entry, so a killed crawl leaves one behind.

The first line holds the pages, with room to grow. Each further line is an entry, and the last closes the file.
"""

import json
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawler.gate.exchange import Exchange
from crawler.gate.har_entry import EntryWriter, timestamp
from har_to_tools.privacy.masking import Masker
from har_to_tools.version import __version__

FILE_NAME = "recording.har"
PREVIOUS_NAME = "recording.previous.har"
_OPENING = b'{"log":{"version":"1.2","creator":{"name":"har-crawler","version":"%s"},"pages":[' % __version__.encode()
_ROOM_FOR_PAGES = 1 << 19
_AFTER_PAGES = b'],"entries":['
_CLOSING = b"\n]}}\n"
# Until the crawl ends, a credential learned late is searched for only this far back.
_SCRUB_BYTES = 32 << 20


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_EXCL, 0o600)


class Journal:
    def __init__(self, folder: Path, masker: Masker) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f".{FILE_NAME}.draft"
        self._target = folder / FILE_NAME
        self._masker = masker
        self._writer = EntryWriter(masker)
        self.path.unlink(missing_ok=True)
        self._file = open(self.path, "w+b", buffering=0, opener=_private)  # noqa: SIM115
        self._pages: list[dict[str, Any]] = []
        self._page_ids: dict[tuple[str, str], str] = {}
        self._continues = False
        self._pages_end = len(_OPENING)
        head = _OPENING + b" " * _ROOM_FOR_PAGES + _AFTER_PAGES
        self._start = self._end = len(head)
        self._write(0, head + _CLOSING)

    def publish(self) -> None:
        """Take the place of the last recording. Done once signed in, so that a failed start replaces nothing."""
        if self._target.exists() and not self._continues:
            self._target.replace(self._target.with_name(PREVIOUS_NAME))
        self.path = self.path.replace(self._target)

    def continue_from_last(self) -> None:
        """Start with what an interrupted crawl recorded."""
        self._continues = True
        with suppress(OSError, ValueError, KeyError), self._target.open("rb") as file:
            for page in json.loads(file.readline() + b"]}}")["log"]["pages"]:
                self._add_page(page)
            for line in file:
                json.loads(entry := line.rstrip(b",\n"))  # the closing line, or a torn one, ends the loop
                self._append(entry)

    def page(self, url: str, title: str, started: float, seconds: float = -0.001) -> str:
        """The id of a page, which is added if it is new and there is room."""
        url, title = self._masker.url(url)[:300], self._masker.text(title)[:120]
        if (url, title) not in self._page_ids:
            page = {
                "startedDateTime": timestamp(started),
                "id": f"page_{len(self._pages)}",
                "title": title or url,
                "pageTimings": {"onContentLoad": -1, "onLoad": round(seconds * 1000)},
                "_url": url,
            }
            self._add_page(page)
            self._page_ids[url, title] = self._pages[-1]["id"]
        return self._page_ids[url, title]

    def note_load(self, page_id: str, title: str, seconds: float) -> None:
        """What is known of a page only once it has loaded. It reaches the file when the journal closes."""
        page = self._pages[int(page_id.removeprefix("page_"))]
        if page["pageTimings"]["onLoad"] < 0:
            page["pageTimings"]["onLoad"] = round(seconds * 1000)
            page["title"] = self._masker.text(title)[:120] or page["title"]

    def record(self, exchange: Exchange) -> None:
        if not exchange.page_id:
            exchange.page_id = (
                self._pages[-1]["id"] if self._pages else self.page(exchange.request.url, "", time.time())
            )
        self._append(_encode(self._writer.entry(exchange)))
        if fresh := self._masker.take_fresh():
            self._scrub(fresh)

    def entries(self) -> Iterator[bytes]:
        """Each entry of the file, as JSON."""
        with self.path.open("rb") as file:
            file.readline()
            yield from (line.rstrip(b",\n") for line in file if line.startswith(b"{"))

    def discard(self) -> None:
        self._file.close()
        self.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Rewrite the file without the spare room, masking with all that is known by now."""
        secrets = {_encode(secret)[1:-1]: mask.encode() for secret, mask in self._masker.known().items()}
        draft = self.path.with_name(f".{FILE_NAME}.final")
        draft.unlink(missing_ok=True)
        try:
            with open(draft, "wb", opener=_private) as file:
                for line in self._final_lines():
                    for secret, mask in secrets.items():
                        line = line.replace(secret, mask)
                    file.write(line)
            draft.replace(self.path)
        except OSError:  # a full disk: the journal as it stands is a valid HAR
            draft.unlink(missing_ok=True)
        finally:
            self._file.close()

    def _final_lines(self) -> Iterator[bytes]:
        yield _OPENING + b",".join(map(_encode, self._pages)) + _AFTER_PAGES
        with self.path.open("rb") as file:
            file.seek(self._start)
            yield from file

    def _add_page(self, page: dict[str, Any]) -> None:
        text = (b"," if self._pages else b"") + _encode(page)
        if self._pages_end + len(text) <= len(_OPENING) + _ROOM_FOR_PAGES:
            self._write(self._pages_end, text)
            self._pages_end += len(text)
            self._pages.append(page)

    def _append(self, entry: bytes) -> None:
        text = (b"\n" if self._end == self._start else b",\n") + entry
        try:
            self._write(self._end, text + _CLOSING)
        except OSError:
            self._file.truncate(self._end + len(_CLOSING))
            self._write(self._end, _CLOSING)
            raise
        self._end += len(text)

    def _write(self, offset: int, data: bytes) -> None:
        while data:
            written = os.pwrite(self._file.fileno(), data, offset)
            offset, data = offset + written, data[written:]

    def _scrub(self, secrets: dict[str, str]) -> None:
        """Overwrite, at the same length, what earlier entries hold under innocent names."""
        with mmap.mmap(self._file.fileno(), 0) as data:
            for secret, mask in secrets.items():
                wanted = _encode(secret)[1:-1]
                cover = (mask.encode() if len(mask) <= len(wanted) else b"").ljust(len(wanted), b"*")
                at = max(0, self._end - _SCRUB_BYTES)
                while (at := data.find(wanted, at)) >= 0:
                    data[at : at + len(wanted)] = cover
                    at += len(wanted)
