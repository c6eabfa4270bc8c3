"""Keeping a site's files the same in a machine's folder and in a shared database."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

import msgspec

from har_to_tools.errors import InputError
from har_to_tools.files import as_json, load_stored, locked_folder, replace_files
from har_to_tools.history.store import Store, StoredFile

# It has no dot, so that `rm *` cannot look like the deletion of every file that it lists.
_SYNCED_NAME = "synced.json"
_REPLACED_SUFFIX = ".replaced"
_MAX_FILE_BYTES = 64 << 20

Merge = Callable[[bytes, bytes], bytes]


class _Synced(msgspec.Struct):
    """The digest that each file had when it was last the same on both sides. It tells which side has changed."""

    format_version: int = 1
    digests: dict[str, str] = {}


def sync_files(store: Store, site: str, names: Iterable[str], merges: Mapping[str, Merge] | None = None) -> None:
    """Copy each change to the other side, a deletion too. Raises `InputError`.

    If both sides changed a file, its function in `merges` joins them. Otherwise the newer one wins, and the other
    is kept in the folder as `NAME.replaced`.
    """
    folder, merges = store.folder / site, merges or {}
    with locked_folder(folder):
        synced = load_stored(folder / _SYNCED_NAME, _Synced, newest_version=1)
        stored_digests, digests = store.file_digests(site), dict(synced.digests)
        for name in names:
            path, base = folder / name, digests.get(name, "")
            local = agreed = read_file(path)
            if local.digest != stored_digests.get(name, ""):
                # A file that the database has never had is sent again, as after a restore: it may hide something.
                if local.digest == base and (stored := store.file(site, name)):
                    agreed = stored
                else:
                    agreed = store.change_file(site, name, partial(_resolve, path, base, local, merges.get(name)))
                if agreed.digest != local.digest:
                    write_file(path, agreed.content)
            if agreed.digest != base:
                digests[name] = agreed.digest
        if digests != synced.digests:
            write_file(folder / _SYNCED_NAME, as_json(_Synced(digests=digests)))


def _resolve(path: Path, base: str, local: StoredFile, merge: Merge | None, stored: StoredFile | None) -> StoredFile:
    """Choose what both sides get, when the folder's file has changed. An edit wins over a deletion."""
    if stored is None or stored.digest in (base, local.digest, ""):
        return local
    if not local.content:
        return stored
    older, newer = sorted((local, stored), key=lambda file: file.modified)
    if merge:
        return StoredFile(merge(older.content, newer.content), newer.modified)
    write_file(path.with_name(path.name + _REPLACED_SUFFIX), older.content)
    return newer


def read_file(path: Path) -> StoredFile:
    """Read a file. A missing one is empty."""
    try:
        stat = path.stat()
        if stat.st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is too large for the database: the limit is {_MAX_FILE_BYTES >> 20} MiB.")
        return StoredFile(path.read_bytes(), stat.st_mtime)
    except FileNotFoundError:
        return StoredFile(b"", 0)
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
