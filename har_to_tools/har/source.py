"""Opening a recording: plain, gzipped, Playwright's zip, or standard input."""

import codecs
import gzip
import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from har_to_tools.errors import InputError, NotUtf8Error

STANDARD_INPUT = "-"
MAX_ATTACHMENT_BYTES = 256 << 20
_HEAD_BYTES = 4096
_OTHER_KINDS = {
    rb"^\s*$": "is empty",
    rb"^%PDF": "is a PDF",
    rb"^\x89PNG|^\xff\xd8\xff": "is an image",
    rb"^(?:\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n)": "is a packet capture",
    rb"^\d+:\d+:": "is a mitmproxy flow file",
    rb"(?i)^\W*<(?:!doctype )?html": "is an HTML page",
    rb"^\W*<\??\w": "is XML",
    rb"""(?m)^[\s{]*["']?(?:openapi|swagger)["']?\s*:""": "is an OpenAPI document, which `discover` reads",
    rb"_postman_id|getpostman\.com": "is a Postman collection",
    rb'"format_version"': "is a catalog",
}


@dataclass
class Source:
    name: str
    stream: IO[bytes]  # UTF-8 without a byte-order mark; reading anything else raises `UnicodeDecodeError`
    head: bytes
    encoding: str
    position: Callable[[], int]  # bytes of the file on disk read so far
    attachment: Callable[[str], bytes | None]

    @property
    def _is_json(self) -> bool:
        return self.head.lstrip(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[")

    def not_text(self) -> InputError:
        return NotUtf8Error(self.name) if self._is_json or self.encoding != "utf-8" else self.not_a_har()

    def not_a_har(self) -> InputError:
        kind = next((text for pattern, text in _OTHER_KINDS.items() if re.search(pattern, self.head)), None)
        kind = kind or ("is JSON without log.entries" if self._is_json else "is not JSON")
        return InputError(f"{self.name} {kind}; a HAR recording is wanted (browser DevTools, Network, Export HAR).")


def is_recording(path: Path) -> bool:
    """By its start, or its name."""
    with open_source(path) as source:
        start = source.head.decode(source.encoding, errors="replace")
    return bool(re.match(r'\s*\{\s*"(log|entries)"', start)) or not {".har", ".zip"}.isdisjoint(
        map(str.lower, path.suffixes)
    )


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    with ExitStack() as stack:
        piped = str(path) == STANDARD_INPUT
        name = "standard input" if piped else str(path)
        try:
            file = cast(io.BufferedReader, sys.stdin.buffer if piped else stack.enter_context(path.open("rb")))
            stream, attachment = _unpack(file, name, None if piped else path.parent)
            head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        except (OSError, EOFError, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
        encoding = json.detect_encoding(head)
        text = cast(IO[bytes], codecs.EncodedFile(stream, "utf-8", encoding))
        yield Source(name, text, head, encoding, file.tell if file.seekable() else int, attachment)


def _unpack(
    file: io.BufferedReader, name: str, folder: Path | None
) -> tuple[io.BufferedReader, Callable[[str], bytes | None]]:
    magic = file.peek(4)[:4]
    if magic == b"PK\x03\x04":
        if not file.seekable():
            raise InputError(f"{name}: a zip cannot be read from a pipe; give its path.")
        return _unzip(zipfile.ZipFile(file), name)

    def beside(member: str) -> bytes | None:
        # Only the names that Playwright gives: a HAR must not make us read just any file.
        if folder is None or not re.fullmatch(r"[0-9a-f]{40}(\.\w+)?", member):
            return None
        found = folder / member
        return found.read_bytes() if found.is_file() and found.stat().st_size <= MAX_ATTACHMENT_BYTES else None

    return (io.BufferedReader(gzip.GzipFile(fileobj=file)) if magic[:2] == b"\x1f\x8b" else file), beside


def _unzip(archive: zipfile.ZipFile, name: str) -> tuple[io.BufferedReader, Callable[[str], bytes | None]]:
    sizes = {info.filename: info.file_size for info in archive.infolist()}
    hars = [member for member in sizes if member.lower().endswith(".har") and "__MACOSX" not in member]
    if len(hars) != 1:
        raise InputError(f"{name} is a zip with {len(hars)} .har files; exactly one is wanted.")
    folder = hars[0][: hars[0].rfind("/") + 1]

    def attachment(member: str) -> bytes | None:
        found = next((full for full in (folder + member, f"resources/{member}") if full in sizes), None)
        return archive.read(found) if found and sizes[found] <= MAX_ATTACHMENT_BYTES else None

    return io.BufferedReader(cast(io.RawIOBase, archive.open(hars[0]))), attachment
