"""A site's folder as a copy of what a shared database holds, on a machine that may never have run the site."""

from collections import defaultdict
from pathlib import Path
from threading import Lock

from har_to_tools.catalog import descriptions, learned
from har_to_tools.catalog.model import FILE_NAME
from har_to_tools.export.contents import OUTPUT_FILE_NAMES
from har_to_tools.files import as_json
from har_to_tools.history.file_sync import read_file, sync_files, write_file
from har_to_tools.history.store import Store
from har_to_tools.infer import overrides
from har_to_tools.pipeline.output import openapi_version_for, write_folder
from har_to_tools.version import __version__

# People and commands change these between runs, on any machine.
EDITED_FILES = (overrides.FILE_NAME, descriptions.FILE_NAME, learned.FILE_NAME)
_STAMP_NAME = ".mirrored.json"
_writing: defaultdict[Path, Lock] = defaultdict(Lock)  # several downloads at once write a folder only once


def mirror_folder(store: Store, site: str, openapi: str | None = None) -> bool:
    """Exchange the edited files with the database, and write the exports again if they are out of date.

    `openapi` is the site's setting. Returns whether the site has a catalog. Raises `InputError`.
    """
    folder = store.folder / site
    sync_files(store, site, EDITED_FILES)
    with _writing[folder]:
        version = openapi_version_for(openapi, folder)
        sources = [store.state(site).catalog_revision, *map(store.file_digests(site).get, EDITED_FILES)]

        def stamp() -> bytes:
            """It covers the written catalog too, which a superseded run or a command may have replaced."""
            return as_json([__version__, store.database.name, version, sources, read_file(folder / FILE_NAME).digest])

        is_whole = all((folder / name).is_file() for name in OUTPUT_FILE_NAMES)
        if is_whole and read_file(folder / _STAMP_NAME).content == stamp():
            return True
        known = store.named_catalog(site)
        if known:
            write_folder(known.catalog, folder, openapi_version=version)
            write_file(folder / _STAMP_NAME, stamp())
        return known is not None
