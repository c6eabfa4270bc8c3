"""A site's folder as a copy of what a shared database holds, on a machine that may never have run the site."""

from har_to_tools.catalog import descriptions, learned
from har_to_tools.export.folder import OUTPUT_FILE_NAMES
from har_to_tools.files import as_json, write_into
from har_to_tools.history.file_sync import read_file, sync_files
from har_to_tools.history.store import Store
from har_to_tools.infer import overrides
from har_to_tools.pipeline.output import openapi_version_for, write_folder
from har_to_tools.version import __version__

# People and commands change these between runs, on any machine.
EDITED_FILES = (overrides.FILE_NAME, descriptions.FILE_NAME, learned.FILE_NAME)
_STAMP_NAME = ".mirrored.json"


def mirror_folder(store: Store, site: str, openapi: str | None = None) -> None:
    """Exchange the edited files with the database, and write the exports again if they are out of date.

    `openapi` is the site's setting. Raises `InputError`.
    """
    folder = store.folder / site
    sync_files(store, site, EDITED_FILES)
    version = openapi_version_for(openapi, folder)
    digests = store.file_digests(site)
    sources = [store.state(site).catalog_revision, *map(digests.get, EDITED_FILES)]
    stamp, written = as_json([__version__, store.database.name, version, sources]), read_file(folder / _STAMP_NAME)
    if written.content == stamp and all((folder / name).is_file() for name in OUTPUT_FILE_NAMES):
        return
    if known := store.named_catalog(site):
        write_folder(known.catalog, folder, openapi_version=version)
        write_into(folder, {_STAMP_NAME: stamp})
