"""Keeps what was read from scripts in the output folder, so that unchanged scripts are not read again.

Scripts may hold tokens and the site's data. So each result is encrypted with a key that is made from the scripts it
came from and is stored nowhere: only somebody who has those scripts can read it, or write one that is accepted.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from har_to_tools.files import replace_files
from har_to_tools.version import __version__

FILE_NAME = ".scripts.cache"
_MAX_FILE_BYTES = 32 << 20
_MAX_UNUSED_BYTES = 2 << 20  # other logins, and other rounds of a crawl, need other results
_PARSERS = ("tree-sitter", "tree-sitter-javascript", "tree-sitter-typescript", "graphql-core")

_Result = TypeVar("_Result")


class ScriptCache:
    """The results that are stored in one folder. Without a folder, nothing is stored."""

    def __init__(self, folder: Path | None = None) -> None:
        self._path = folder and folder / FILE_NAME
        self._used: dict[bytes, bytes] = {}  # both by the digest of the key
        self._stored: dict[bytes, bytes] | None = None
        self._has_news = False

    def recall(
        self, inputs: Iterable[Sequence[str | bytes]], kind: type[_Result], read: Callable[[], _Result]
    ) -> _Result:
        """Return what `read` returns, which is JSON of this kind. It must depend on nothing but `inputs`."""
        if self._path is None:
            return read()
        key = _digest((_release(), repr(kind), *map(_digest, inputs)))
        name, cipher = _digest((key,)), AESSIV(key)
        if entry := self._used.get(name) or self._load(self._path).get(name):
            with suppress(InvalidTag, ValueError, zlib.error):
                result = msgspec.json.decode(zlib.decompress(cipher.decrypt(entry, None)), type=kind)
                self._used[name] = entry
                return result
        result = read()
        self._used[name] = cipher.encrypt(zlib.compress(msgspec.json.encode(result)), None)
        self._has_news = True
        return result

    def save(self) -> None:
        """Store the new results, with the latest of the others. A failure only costs time on the next run."""
        if self._path is None or not self._has_news:
            return
        entries, room = dict(sorted(self._used.items())), _MAX_UNUSED_BYTES
        self._stored = None  # another process may have added some
        for name, entry in self._load(self._path).items():
            if name not in entries and (room := room - len(name) - len(entry)) >= 0:
                entries[name] = entry
        with suppress(OSError):
            if self._path.is_symlink() or not self._path.is_file():  # what is linked or piped to is not written to
                self._path.unlink(missing_ok=True)
            replace_files({self._path: msgspec.json.encode(entries)}, mode=0o600)
            self._has_news = False

    def _load(self, path: Path) -> dict[bytes, bytes]:
        if self._stored is None:
            self._stored = {}
            with suppress(OSError, ValueError, RecursionError):
                if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
                    self._stored = msgspec.json.decode(path.read_bytes(), type=dict[bytes, bytes])
        return self._stored


def _digest(parts: Iterable[str | bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.digest()


@cache
def _release() -> bytes:
    """Identify the code that reads scripts. An install from a repository changes without a new version."""
    code = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
    return _digest((__version__, *map(version, _PARSERS), *code))
