"""Keeping a site's files the same in a machine's folder and in a shared database.

The folder remembers the version on which both last agreed, and the database lists the versions that it has replaced.
Together they tell an edit from a stale copy, and a newer database from a restored one.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.catalog import descriptions, learned
from har_to_tools.errors import InputError, OverridesError
from har_to_tools.files import as_json, load_stored, locked_folder, replace_files
from har_to_tools.history.database import StoreError
from har_to_tools.history.store import Store, StoredFile
from har_to_tools.infer import overrides

_log = logging.getLogger(__name__)

# It has no dot, so that `rm *` cannot look like the deletion of every file that it lists.
_SYNCED_NAME = "synced.json"
_MAX_FILE_BYTES = 64 << 20
_VERSIONS_KEPT = 200
_ATTEMPTS = 20
_MISSING = StoredFile(b"", 0)
# These have an entry for each operation, so they are merged entry by entry.
_ENTRY_FILES: dict[str, Callable[[Path], object]] = {
    descriptions.FILE_NAME: descriptions.Proposals.load,
    learned.FILE_NAME: learned.LearnedResponses.load,
}
_LOADERS = _ENTRY_FILES | {overrides.FILE_NAME: overrides.Overrides.load_from_folder}

Merge = Callable[[bytes, bytes], bytes]  # takes the older content and the newer


class _Base(msgspec.Struct):
    """The digests of a file and of its entries, when it was last the same on both sides."""

    digest: str | None = None  # None if the folder has never had the file in common with a database
    entries: list[str] = []


class _Synced(msgspec.Struct):
    format_version: int = 1
    files: dict[str, _Base] = {}


def sync_files(store: Store, site: str, names: Iterable[str], merges: Mapping[str, Merge] | None = None) -> None:
    """Copy each change to the other side, a deletion too. If both sides changed a file, `merges` may join them.

    Raises `InputError` for the first file that cannot be exchanged, after exchanging the others.
    """
    folder, problems = store.folder / site, []
    with suppress(OSError):  # writing to it gives the reason
        folder.mkdir(parents=True, exist_ok=True)
    with locked_folder(folder):
        bases = load_stored(folder / _SYNCED_NAME, _Synced, newest_version=1).files
        stored_digests = store.file_digests(site)
        for name in names:
            base = bases.get(name, _Base())
            try:
                file = read_file(folder / name)
                if file.digest != stored_digests.get(name, ""):
                    file = _Exchange(store, site, folder / name, base, (merges or {}).get(name)).run()
                if file.digest != (base.digest or ""):
                    bases[name] = _Base(file.digest, list(_entries(name, file)))
                    write_file(folder / _SYNCED_NAME, as_json(_Synced(files=bases)))
            except StoreError:
                raise
            except InputError as error:
                problems.append(error)
    if problems:
        raise problems[0]


def replaced_files(folder: Path) -> list[Path]:
    """The versions that lost a conflict. They stay until a person deletes them."""
    return sorted(folder.glob("*.replaced"))


@dataclass(frozen=True)
class _Exchange:
    """One file that differs between the folder and the database."""

    store: Store
    site: str
    path: Path
    base: _Base
    merge: Merge | None

    def run(self) -> StoredFile:
        """Give both sides the same content, and return it. Neither is overwritten if it changed meanwhile."""
        for _ in range(_ATTEMPTS):
            local, stored = read_file(self.path), self.store.file(self.site, self.path.name) or _MISSING
            chosen = self._choose(local, stored)
            if chosen.digest != stored.digest and not self._send(chosen, stored):
                continue
            if chosen.digest == local.digest:
                return chosen
            if read_file(self.path) == local:
                self._receive(chosen)
                return chosen
        raise InputError(f"{self.path} keeps changing, so it was not exchanged with the database.")

    @property
    def _versions_name(self) -> str:
        return f"{self.path.name}.versions"

    def _choose(self, local: StoredFile, stored: StoredFile) -> StoredFile:
        versions = (self.store.file(self.site, self._versions_name) or _MISSING).content.decode().split()
        is_edited = self.base.digest not in (None, local.digest)
        is_stale = not is_edited and (not local.content or local.digest in versions)
        if is_stale and local.content and self.base.digest is None:  # it may have been put back on purpose
            self._report_replaced(local)
        if is_stale or local.digest == stored.digest:
            return stored
        self._check(local)
        if stored.digest in (self.base.digest, ""):
            return local
        if not local.content:  # an edit wins over a deletion
            return stored
        older, newer = sorted((local, stored), key=lambda file: file.modified)
        if self.merge:
            return StoredFile(self.merge(older.content, newer.content), newer.modified)
        if self.path.name in _ENTRY_FILES:
            # A restored database never had the base, so it has not deleted what it lacks.
            common = set(self.base.entries if self.base.digest in versions else ())
            return StoredFile(self._merge_entries(older, newer, common), newer.modified)
        return self._choose_overrides(older, newer, stored)

    def _check(self, local: StoredFile) -> None:
        """A broken file would stop the site's runs on every machine."""
        if self.merge and local.content:
            self.merge(local.content, local.content)
        elif local.content:
            _LOADERS[self.path.name](self.path.parent)

    def _merge_entries(self, older: StoredFile, newer: StoredFile, common: set[str]) -> bytes:
        """Take what either side added, and drop what either deleted: it may have held a leak."""
        first, second = _entries(self.path.name, older), _entries(self.path.name, newer)
        deleted = common - (first.keys() & second.keys())
        kept = [entry for digest, entry in (first | second).items() if digest not in deleted]
        operations = dict(kept)
        if len(operations) < len(kept):
            self._report_replaced(older)
        return as_json(_decode(newer) | {"operations": dict(sorted(operations.items()))})

    def _choose_overrides(self, older: StoredFile, newer: StoredFile, stored: StoredFile) -> StoredFile:
        """The newer one wins, unless that would bring back something that the other hides."""
        for winner, loser in ((newer, older), (older, newer)):
            if _hidden_by(winner) >= _hidden_by(loser):
                self._report_replaced(loser)
                return winner
        raise OverridesError(
            f"{self.path} was changed here and on another machine, and each version hides something that the other "
            f"does not. Add the `hide` and `hide_fields` of {self._keep(stored)} to it."
        )

    def _report_replaced(self, file: StoredFile) -> None:
        _log.warning("%s was changed on two machines. The version that lost is in %s.", self.path, self._keep(file))

    def _keep(self, file: StoredFile) -> Path:
        path = self.path.with_name(f"{self.path.name}.{file.digest[:8]}.replaced")
        write_file(path, file.content)
        return path

    def _send(self, file: StoredFile, stored: StoredFile) -> bool:
        """Replace the stored file, and return whether it was still there to be replaced."""

        def add_version(versions: StoredFile | None) -> StoredFile:
            digests = [*(versions or _MISSING).content.split(), stored.digest.encode()]
            return StoredFile(b" ".join(digests[-_VERSIONS_KEPT:]), file.modified)

        def replace(current: StoredFile | None) -> StoredFile:
            return current if current and current.digest != stored.digest else file

        if stored.content:
            self.store.change_file(self.site, self._versions_name, add_version)
        return self.store.change_file(self.site, self.path.name, replace).digest == file.digest

    def _receive(self, file: StoredFile) -> None:
        try:
            write_file(self.path, file.content)
        except InputError as error:
            raise InputError(
                f"{error} The database has another version. If this one is mounted, give it the same content: "
                "`har-crawler sync` fetches and sends it on any other machine."
            ) from None


def _decode(file: StoredFile) -> dict[str, Any]:
    return msgspec.json.decode(file.content.decode("utf-8-sig"), type=dict)


def _entries(name: str, file: StoredFile) -> dict[str, tuple[str, object]]:
    """Each operation's key and value, by a digest of both."""
    if name in _ENTRY_FILES:
        with suppress(ValueError, AttributeError):  # it is missing, or loading it gives the reason
            entries = _decode(file).get("operations", {}).items()
            return {hashlib.sha256(as_json(entry)).hexdigest()[:16]: entry for entry in entries}
    return {}


def _hidden_by(file: StoredFile) -> set[tuple[str, str]]:
    with suppress(ValueError, TypeError):  # a broken file has never hidden anything
        settings = msgspec.toml.decode(file.content.decode("utf-8-sig"))
        return {(key, pattern) for key in ("hide", "hide_fields") for pattern in settings.get(key, ())}
    return set()


def read_file(path: Path) -> StoredFile:
    """Read a file. A missing one is empty."""
    try:
        stat = path.stat()
        if stat.st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is too large for the database: the limit is {_MAX_FILE_BYTES >> 20} MiB.")
        return StoredFile(path.read_bytes(), stat.st_mtime)
    except FileNotFoundError:
        return _MISSING
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def write_file(path: Path, content: bytes) -> None:
    """Replace the file, or delete it if there is no content."""
    try:
        if content:
            replace_files({path: content}, mode=0o600)
        else:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None
