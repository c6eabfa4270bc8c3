"""Open a recording: a plain file, a gzipped file, Playwright's zip, or standard input."""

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
_ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"
# By the first bytes of a file that is not a HAR, what to tell the user that it is.
_OTHER_FILE_TYPES = {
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

# Reads a body that is stored beside the HAR, by its file name. Gives None if it is missing or too large.
AttachmentReader = Callable[[str], bytes | None]


@dataclass
class HarSource:
    """An open recording."""

    name: str
    stream: IO[bytes]  # UTF-8 without a byte-order mark; reading anything else raises `UnicodeDecodeError`
    head: bytes  # its first bytes, in their original encoding
    encoding: str
    position: Callable[[], int]  # how many bytes of the file on disk have been read
    attachment: AttachmentReader
    missing_attachments: int = 0

    def read_attachment(self, name: str) -> bytes | None:
        """Read a body that is stored beside the HAR, and count it if it cannot be read."""
        body = self.attachment(name)
        self.missing_attachments += body is None
        return body

    @property
    def _is_json(self) -> bool:
        return self.head.lstrip(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[")

    def encoding_error(self) -> InputError:
        """The error for a file whose text cannot be decoded."""
        return NotUtf8Error(self.name) if self._is_json or self.encoding != "utf-8" else self.not_har_error()

    def not_har_error(self) -> InputError:
        """The error for a file that is not a HAR. It says what the file seems to be."""
        problem = next((text for pattern, text in _OTHER_FILE_TYPES.items() if re.search(pattern, self.head)), None)
        if problem is None:
            problem = "is JSON without log.entries" if self._is_json else "is not JSON"
        return InputError(f"{self.name} {problem}. Give a HAR recording (browser DevTools, Network, Export HAR).")


def is_recording(path: Path) -> bool:
    """Whether the file is a recording, by its first bytes or by its name."""
    with open_source(path) as source:
        start = source.head.decode(source.encoding, errors="replace")
    has_har_suffix = any(suffix.lower() in (".har", ".zip") for suffix in path.suffixes)
    return has_har_suffix or bool(re.match(r'\s*\{\s*"(log|entries)"', start))


@contextmanager
def open_source(path: Path) -> Iterator[HarSource]:
    """Open the recording at `path`, or standard input if the path is `-`. Raises `InputError`."""
    with ExitStack() as stack:
        is_piped = str(path) == STANDARD_INPUT
        name = "standard input" if is_piped else str(path)
        try:
            file = cast(io.BufferedReader, sys.stdin.buffer if is_piped else stack.enter_context(path.open("rb")))
            stream, attachment = _unpack(file, name, None if is_piped else path)
            head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        except (OSError, EOFError, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
        encoding = json.detect_encoding(head)
        text = cast(IO[bytes], codecs.EncodedFile(stream, "utf-8", encoding))
        position = file.tell if file.seekable() else lambda: 0
        yield HarSource(name, text, head, encoding, position, attachment)


def _unpack(file: io.BufferedReader, name: str, path: Path | None) -> tuple[io.BufferedReader, AttachmentReader]:
    """The HAR inside a zip or a gzip file, or else the file itself; and the reader of its attachments."""
    magic = file.peek(4)[:4]
    if magic == _ZIP_MAGIC:
        if not file.seekable():
            raise InputError(f"{name}: a zip cannot be read from a pipe. Give its path.")
        return _unzip(zipfile.ZipFile(file), name)

    def read_attachment(member: str) -> bytes | None:
        return _read_beside(path, member) if path else None

    if magic.startswith(_GZIP_MAGIC):
        return io.BufferedReader(gzip.GzipFile(fileobj=file)), read_attachment
    return file, read_attachment


def _read_beside(recording: Path, name: str) -> bytes | None:
    """Read a body from the recording's folder.

    A HAR must not make us read any other file, so the name must be a digest, as Playwright's are, or start with the
    recording's own name.
    """
    stem = re.escape(recording.name.partition(".")[0] or recording.name)
    if not re.fullmatch(rf"(?:resources/)?[0-9a-f]{{8,64}}(?:\.\w+)?|{stem}[._-][\w.-]+", name):
        return None
    try:
        path = recording.parent / name
        is_inside = path.resolve() == recording.parent.resolve() / name  # a link may lead anywhere
        is_readable = is_inside and path.is_file() and path.stat().st_size <= MAX_ATTACHMENT_BYTES
        return path.read_bytes() if is_readable else None
    except (OSError, RuntimeError):
        return None


def _unzip(archive: zipfile.ZipFile, name: str) -> tuple[io.BufferedReader, AttachmentReader]:
    sizes = {info.filename: info.file_size for info in archive.infolist()}
    har_names = [member for member in sizes if member.lower().endswith(".har") and "__MACOSX" not in member]
    if len(har_names) != 1:
        raise InputError(f"{name} is a zip with {len(har_names)} .har files. It must have exactly one.")
    (har_name,) = har_names
    directory = har_name[: har_name.rfind("/") + 1]

    def read_attachment(member: str) -> bytes | None:
        for path in (directory + member, f"resources/{member}"):
            if path in sizes:
                return archive.read(path) if sizes[path] <= MAX_ATTACHMENT_BYTES else None
        return None

    return io.BufferedReader(cast(io.RawIOBase, archive.open(har_name))), read_attachment
