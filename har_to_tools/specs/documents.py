"""Loads and parses the files of a spec, and limits which other files a spec may refer to."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import yaml

from har_to_tools.errors import InputError, NotUtf8Error
from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import split_url
from har_to_tools.specs.yaml_values import load_yaml

MAX_FILES = 2_000
_MAX_MIB = 64
_MAX_BYTES = _MAX_MIB << 20
_SPEC_SUFFIXES = (".json", ".yaml", ".yml", ".xsd", ".wsdl", ".xml", ".proto")
_DECLARES_OTHER_ENCODING = rb"""(?i)<\?xml[^>]*encoding\s*=\s*["'](?!utf-8)"""


@dataclass
class SpecDocument:
    """A file or a response body that may be a spec, or a part of a spec."""

    url: str  # a `file:` URL for a local file
    content: bytes
    parse_error: str = field(default="", init=False)  # set when `value` fails to parse the text

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read a local file, which may be compressed with gzip."""
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
        if len(content) > _MAX_BYTES:
            raise InputError(f"{path} is larger than {_MAX_MIB} MiB, the limit for a spec.")
        return cls(path.resolve().as_uri(), content)

    @property
    def is_remote(self) -> bool:
        return not self.url.startswith("file:")

    @property
    def origin(self) -> str:
        """The origin of a remote document, or "" for a local file."""
        return split_url(self.url)[0] if self.is_remote else ""

    @property
    def name(self) -> str:
        """The name to show. It leaves out a query string, which may hold a key, and a local file's folder."""
        if not self.is_remote:
            return Path(url2pathname(self.url)).name
        origin, path, _ = split_url(self.url)
        return origin + path

    @cached_property
    def text(self) -> str:
        """The decoded content. Invalid bytes are replaced, since any response may be tested for being a spec."""
        return io.TextIOWrapper(io.BytesIO(self.content), json.detect_encoding(self.content), "replace").read()

    def check_encoding(self) -> None:
        """Raise `NotUtf8Error` for invalid bytes, unless this is XML that declares an encoding for its parser."""
        try:
            self.content.decode(json.detect_encoding(self.content))
        except UnicodeDecodeError:
            if not re.match(_DECLARES_OTHER_ENCODING, self.content):
                raise NotUtf8Error(self.name) from None

    @cached_property
    def value(self) -> Any:
        """The content parsed as JSON or YAML, or None if it is neither."""
        first_character = self.text.lstrip()[:1]
        if first_character == "<":
            return None
        if first_character in ("{", "[") and (value := parse_json(self.text)) is not Opaque.TEXT:
            return value
        try:
            return load_yaml(self.text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            if mark := getattr(error, "problem_mark", None):
                self.parse_error = f"line {mark.line + 1}: {getattr(error, 'problem', '')}"
            else:
                self.parse_error = "it cannot be parsed"
            return None


class SpecFiles:
    """A spec with the files that it refers to, and the notes that reading it gives.

    A remote spec may load only files on its own origin, and a local spec only local files.
    """

    def __init__(self, root: SpecDocument, download: Callable[[str], bytes], base_url: str = "") -> None:
        self.root = root
        self.base_url = base_url  # given by the user; it overrides the spec's servers
        self.has_base_path = bool(base_url)  # the user or the spec has said under which path the API is served
        self.has_missing_file = False  # a reference to another file could not be followed
        self.notes: dict[str, None] = {}  # for the user, in order and without repeats
        self._download = download
        self._documents = {root.url: root}

    def add_note(self, text: str) -> None:
        self.notes[text] = None

    def check_encodings(self) -> None:
        """Check the encoding of every file that was loaded."""
        for document in self._documents.values():
            document.check_encoding()

    def load(self, reference: str, relative_to: str) -> SpecDocument:
        """Return the file that a reference points to. Raises `InputError` if it is missing or not allowed."""
        url = urljoin(relative_to, reference).partition("#")[0]
        if url not in self._documents:
            if len(self._documents) >= MAX_FILES:
                raise InputError(f"the spec has more than {MAX_FILES} files")
            self._documents[url] = self._load_remote(url) if self.root.is_remote else _load_local(url)
        return self._documents[url]

    def _load_remote(self, url: str) -> SpecDocument:
        if not url.startswith(("http://", "https://")) or split_url(url)[0] != self.root.origin:
            raise InputError("it is not on the spec's own origin")
        return SpecDocument(url, self._download(url))


def _load_local(url: str) -> SpecDocument:
    parts = urlsplit(url)
    path = Path(url2pathname(parts.path))
    if parts.scheme != "file" or parts.netloc or path.suffix.lower() not in _SPEC_SUFFIXES:
        raise InputError("it is not a local spec file")
    if not path.is_file():
        raise InputError("there is no such file")
    return SpecDocument.from_file(path)
