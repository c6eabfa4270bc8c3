"""A gate with a journal behind it, and the conversion of what it recorded."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler.errors import CrawlError
from crawler.gate.gate import Gate
from crawler.gate.journal import FILE_NAME, Journal
from har_to_tools import Catalog, InputError, NoApiCallsError, convert
from har_to_tools.sites import Site
from har_to_tools.traffic import Masker


@dataclass
class Recording:
    gate: Gate
    journal: Journal
    masker: Masker


@asynccontextmanager
async def recording(site: Site, folder: Path, *, safe_mode: bool = True) -> AsyncIterator[Recording]:
    """The journal is kept only once it has been published."""
    gate = Gate(site, safe_mode=safe_mode)
    masker = Masker()
    proxy_password = unquote(urlsplit(site.proxy.get_secret_value()).password or "") if site.proxy else ""
    for secret in (*site.login.secrets(), proxy_password, gate.identity.secret):
        masker.add_secret(secret)
    masker.add_secret(site.login.password.get_secret_value().partition(":")[2])  # one field for `user:password`
    with _alone_in(folder):
        journal = Journal(folder, masker)
        gate.observers.append(journal.record)
        try:
            async with gate:
                yield Recording(gate, journal, masker)
        finally:
            gate.observers.clear()
            if journal.path.name == FILE_NAME:
                journal.close()
            else:
                journal.discard()


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with -o.") from None
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrawlError(f"Another crawl is writing to {folder}.") from None
        yield
    finally:
        os.close(handle)


async def convert_recording(folder: Path) -> Catalog | None:
    try:
        return await asyncio.to_thread(convert, folder / FILE_NAME, folder)
    except NoApiCallsError:
        return None
