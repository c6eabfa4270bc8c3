"""Reading TOML files, encoding JSON, locking folders, and replacing files atomically."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from har_to_tools.errors import InputError, NotUtf8Error

_LOCK_TIMEOUT_SECONDS = 120
_LOCK_RETRY_SECONDS = 0.05
_BUFFER_BYTES = 1 << 18


class _Versioned(Protocol):
    format_version: int


_Stored = TypeVar("_Stored", bound=_Versioned)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a settings file. Raises `InputError` if it cannot be read or parsed."""
    import tomllib  # imported late: most commands read no settings

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NotUtf8Error(path) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def load_stored(path: Path, model: type[_Stored], newest_version: int) -> _Stored:
    """Read a JSON file of ours that has a `format_version`. A missing file is empty. Raises `InputError`."""
    if not path.is_file():
        return model()
    try:
        loaded = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=model)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}. Fix or delete the file.") from None
    if loaded.format_version > newest_version:
        raise InputError(f"{path} is from a newer har-to-tools. Upgrade to read it.")
    return loaded


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Wait until nobody else is writing the folder's output files, and keep others waiting.

    The lock is on the folder itself, so it leaves no file. A folder that is new or cannot be locked is used as it is.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            if sys.platform != "win32":
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                _wait_for_lock(descriptor, folder)
        yield


def _wait_for_lock(descriptor: int, folder: Path) -> None:
    import fcntl  # Windows lacks it

    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_LOCK_RETRY_SECONDS)
    raise InputError(f"Another process has been writing to {folder} for {_LOCK_TIMEOUT_SECONDS} seconds.")


def replace_files(contents: Mapping[Path, bytes | Iterable[bytes]], *, mode: int = 0o666) -> None:
    """Replace files atomically. All are first written under temporary names, so that a full disk replaces none.

    A device or pipe, such as /dev/null, is written to and never replaced. A symbolic link stays a link.
    """
    regular_files = {}
    for path, content in contents.items():
        pieces = [content] if isinstance(content, bytes) else content
        if path.exists() and not path.is_file():
            path.write_bytes(b"".join(pieces))
        else:
            regular_files[path.resolve()] = pieces

    temporary_paths = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in regular_files}
    try:
        for path, temporary in temporary_paths.items():
            _write_to_disk(temporary, regular_files[path], mode)
        for path, temporary in temporary_paths.items():
            temporary.replace(path)
    finally:
        for temporary in temporary_paths.values():
            if temporary.exists():
                temporary.unlink()


def write_into(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Replace the folder's files of these names. Raises `InputError`."""
    try:
        replace_files({folder / name: content for name, content in contents.items()})
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


def _write_to_disk(path: Path, pieces: Iterable[bytes], mode: int) -> None:
    """Create the file with `mode` from the start, and wait until its content is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", _BUFFER_BYTES, opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def as_json(value: object) -> bytes:
    """Indented JSON, with a final newline."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
