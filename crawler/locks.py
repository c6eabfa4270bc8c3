"""Locks that the system lets go of when their process dies, however it dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawler.errors import BusyError
from har_to_tools.errors import InputError

_TRIES = 5  # `is_held` takes the lock for an instant


@contextmanager
def alone_in(folder: Path, refusal: str, name: str = ".crawl.lock") -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    try:
        if not any(_takes(handle, fcntl.LOCK_EX, pause=0.002 * number) for number in range(_TRIES)):
            raise BusyError(refusal)
        yield
    finally:
        os.close(handle)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _takes(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False


def _takes(handle: int, kind: int, pause: float = 0) -> bool:
    time.sleep(pause)
    try:
        fcntl.flock(handle, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
