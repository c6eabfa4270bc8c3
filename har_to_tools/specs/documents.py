"""A spec's files, and which further files it may ask for."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import BaseResolver

from har_to_tools.errors import InputError, NotUtf8Error
from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import split_url

MAX_BYTES = 64 << 20
MAX_FILES = 2_000
_SPEC_SUFFIXES = (".json", ".yaml", ".yml", ".xsd", ".wsdl", ".xml", ".proto")
_DECLARED_ENCODING = rb"""(?i)<\?xml[^>]*encoding\s*=\s*["'](?!utf-8)"""  # the XML parser follows it


class _Yaml(Composer, CParser, SafeConstructor, BaseResolver):
    """YAML 1.2, as OpenAPI wants: `NO` and `2030-01-31` are text. Python's composer cannot overflow the C stack."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        for part in (Composer, SafeConstructor, BaseResolver):
            part.__init__(self)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _kind, _form in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]{0,100})",
    "float": r"-?[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Yaml.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"(?:{_form})$"), None)


@dataclass
class Document:
    url: str  # `file:` for one on this machine
    content: bytes
    problem: str = field(default="", init=False)  # why it has no `value`

    @classmethod
    def of_file(cls, path: Path) -> "Document":
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for a spec.")
        return cls(path.resolve().as_uri(), content)

    @property
    def is_remote(self) -> bool:
        return not self.url.startswith("file:")

    @property
    def origin(self) -> str:
        return split_url(self.url)[0] if self.is_remote else ""

    @property
    def name(self) -> str:
        """Without a query, which may hold a key, and without this machine's folders."""
        return self.origin + split_url(self.url)[1] if self.is_remote else Path(url2pathname(self.url)).name

    @cached_property
    def text(self) -> str:
        """Never fails, since any response may be asked whether it is a spec. One that is gets `check_encoding`."""
        return io.TextIOWrapper(io.BytesIO(self.content), json.detect_encoding(self.content), "replace").read()

    def check_encoding(self) -> None:
        try:
            self.content.decode(json.detect_encoding(self.content))
        except UnicodeDecodeError:
            if not re.match(_DECLARED_ENCODING, self.content):
                raise NotUtf8Error(self.name) from None

    @cached_property
    def value(self) -> Any:
        """The JSON or YAML in it, or None."""
        start = self.text.lstrip()[:1]
        if start in ("{", "[") and (value := parse_json(self.text)) is not Opaque.TEXT:
            return value
        try:
            return None if start == "<" else _Yaml(self.text).get_single_data()
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            self.problem = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else "it cannot be parsed"
            return None


class Files:
    """The files around one spec. A remote spec gets only those of its own origin, and a local one only local ones."""

    def __init__(self, root: Document, download: Callable[[str], bytes], base_url: str = "") -> None:
        self.root = root
        self.base_url = base_url  # where the user says that the API is served
        self.names_base = bool(base_url)  # whether anyone has said under which path it is served
        self.notes: dict[str, None] = {}
        self.lacks_a_file = False  # a reference to another file could not be followed
        self._download = download
        self._known = {root.url: root}

    def note(self, text: str) -> None:
        self.notes[text] = None

    def check_encodings(self) -> None:
        for document in self._known.values():
            document.check_encoding()

    def load(self, reference: str, base: str) -> Document:
        """Raises `InputError` for one that is refused or missing."""
        url = urljoin(base, reference).partition("#")[0]
        if url not in self._known:
            if len(self._known) >= MAX_FILES:
                raise InputError(f"the spec has over {MAX_FILES} files")
            self._known[url] = self._remote(url) if self.root.is_remote else _local(url)
        return self._known[url]

    def _remote(self, url: str) -> Document:
        if not url.startswith(("http://", "https://")) or split_url(url)[0] != self.root.origin:
            raise InputError("it is not on the spec's own origin")
        return Document(url, self._download(url))


def _local(url: str) -> Document:
    parts = urlsplit(url)
    path = Path(url2pathname(parts.path))
    if parts.scheme != "file" or parts.netloc or path.suffix.lower() not in _SPEC_SUFFIXES:
        raise InputError("it is no spec file on this machine")
    if not path.is_file():
        raise InputError("there is no such file")
    return Document.of_file(path)
