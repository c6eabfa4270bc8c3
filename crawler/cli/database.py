"""The commands that connect a machine's folders to the fleet's database: `har-crawler migrate` and `sync`."""

import argparse
import asyncio
from itertools import count
from pathlib import Path

from crawler.daemon.fleet.files import RUN_FILES, SYNCED_FILES, sync_site_files
from crawler.daemon.fleet.joining import queue_for
from crawler.daemon.job import RUN_LOCK_NAME
from crawler.daemon.service import DAEMON_LOCK_NAME
from crawler.errors import BusyError
from crawler.locks import exclusive_lock, is_locked
from har_to_tools.catalog.model import PRIVATE_NAME, STORE_NAME, Catalog
from har_to_tools.config.command_line import exit_code_for
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError, LeakError, did_you_mean, printable
from har_to_tools.export.folder import DEFAULT_OPENAPI_VERSION, written_openapi_version
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.database import StoreError
from har_to_tools.history.file_sync import replaced_files
from har_to_tools.history.store import Store
from har_to_tools.history.transfer import transfer
from har_to_tools.pipeline.mirror import mirror_folder
from har_to_tools.pipeline.update import load_site_catalog


async def open_database(config: Config) -> Store:
    """Connect as a daemon does, which creates the missing tables. Raises `InputError`."""
    async with queue_for(config) as queue:
        return queue.store


def migrate(options: argparse.Namespace) -> int:
    config = _load_fleet_config(options.config)
    store, history = Store(config.output, config.database), config.output / STORE_NAME
    if not config.output.is_dir():
        raise InputError(f"There is nothing to move: {config.output} does not exist.")
    with exclusive_lock(config.output, f"A daemon is running on {config.output}. Stop it first.", DAEMON_LOCK_NAME):
        for lock in config.output.glob(f"*/{RUN_LOCK_NAME}"):
            if is_locked(lock):
                raise BusyError(f"A run of {lock.parent.name} is in progress. Wait until it ends.")
        moved = transfer(store, _folder_catalogs(config), (*SYNCED_FILES, *RUN_FILES, PRIVATE_NAME))
        if moved.sites:
            print(f"Moved and verified. Sites: {len(moved.sites)}. Runs: {moved.runs}.")
        else:
            print(f"{store.database.name} already has all that is in {config.output}.")
        if moved.shift:
            print(f"The database had runs with the same numbers, so {moved.shift} was added to each.")
        if history.exists():
            names = (history.with_name(f"{STORE_NAME}.moved{number or ''}") for number in count())
            backup = history.rename(next(path for path in names if not path.exists()))
            print(f"{history} is now {backup.name}. It is no longer used.")
        asyncio.run(open_database(config))  # `status` needs the queue's tables too
        exit_code = 0
        for name in config.names:
            if (config.output / name).is_dir():
                exit_code = max(exit_code, _exchange(config, store, name, writes_exports=False))
                if (
                    not _openapi(config, name)
                    and written_openapi_version(store.folder / name) != DEFAULT_OPENAPI_VERSION
                ):
                    print(f'{name}: set openapi = "3.1" in its table, or other machines will publish 3.0.')
    return exit_code


def _folder_catalogs(config: Config) -> dict[str, SiteCatalog]:
    """The catalogs that only the sites' folders have, as they were published."""
    history = Store(config.output)
    stored = history.catalog_names() if history.database.exists() else []
    return {
        name: SiteCatalog(Catalog.load(config.output / name), known.seen_on)
        for name in config.names
        if name not in stored and (known := load_site_catalog(config.output / name))
    }


def sync(options: argparse.Namespace) -> int:
    config = _load_fleet_config(options.config)
    store = asyncio.run(open_database(config))
    known = dict.fromkeys((*config.names, *store.catalog_names()))
    for name in options.sites:
        if name not in known:
            raise InputError(f"Neither {config.path} nor the database has a site '{name}'.{did_you_mean(name, known)}")
    return max((_exchange(config, store, name, writes_exports=True) for name in options.sites or known), default=0)


def _exchange(config: Config, store: Store, name: str, *, writes_exports: bool) -> int:
    """Exchange one site's files, print what the user must know, and return an exit code."""
    folder = store.folder / name
    try:
        before = store.file_digests(name)
        sync_site_files(store, name)
        after = store.file_digests(name)
        if writes_exports:
            has_catalog = mirror_folder(store, name, _openapi(config, name))
            message = f"{folder} is up to date." if has_catalog else "it has no catalog yet."
            if sent := [file for file in SYNCED_FILES if before.get(file) != after.get(file)]:
                message += f" Sent for the next run: {', '.join(sent)}."
            print(f"{name}: {message}", flush=True)
    except StoreError:
        raise
    except (InputError, LeakError) as error:
        print(printable(f"{name}: FAILED. {error}"), flush=True)
        return exit_code_for(error)
    replaced = replaced_files(folder)
    for path in replaced:
        print(f"{name}: {path} lost a conflict. Copy what you need from it, and delete it.")
    return 1 if replaced else 0


def _openapi(config: Config, name: str) -> str | None:
    """The site's `openapi` setting. This machine need not have the site's password."""
    try:
        return config.site_without_credentials(name).openapi
    except InputError:
        return None


def _load_fleet_config(path: Path) -> Config:
    config = load_config(path)
    if not config.database:
        raise InputError(f'{config.path} names no database. Add database = "postgresql://..." at its top.')
    return config
