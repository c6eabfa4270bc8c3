"""File locks. The operating system releases them when their process ends, even after a crash."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawler.errors import BusyError
from har_to_tools.errors import InputError

# `is_locked` takes the lock for an instant, so a single failed attempt does not mean that it is in use.
_RETRY_DELAYS_SECONDS = (0, 0.002, 0.004, 0.006, 0.008)


@contextmanager
def exclusive_lock(folder: Path, busy_message: str, name: str = ".crawl.lock") -> Iterator[None]:
    """Hold an exclusive lock on the file `name` in `folder`. Raises `BusyError` if it is already locked."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    try:
        for delay in _RETRY_DELAYS_SECONDS:
            time.sleep(delay)
            if _try_lock(descriptor, fcntl.LOCK_EX):
                break
        else:
            raise BusyError(busy_message)
        yield
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
