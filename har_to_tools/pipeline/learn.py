"""`learn_response`: give a write the structure of its first real response."""

import os
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from har_to_tools.catalog.kin import operation_without_kin, without_kin
from har_to_tools.catalog.learned import LearnedResponse, LearnedResponses, Sample, key_of, lacks_response
from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.client.result import Result
from har_to_tools.errors import InputError
from har_to_tools.export.folder import is_output_folder, write_outputs, written_openapi_version
from har_to_tools.files import locked_folder
from har_to_tools.har.bodies import JSON, is_json
from har_to_tools.history.file_sync import sync_files
from har_to_tools.history.store import Store
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.samples import infer_structure, reports_error
from har_to_tools.pipeline.convert import StrPath
from har_to_tools.pipeline.learned import add_learned_responses, without_hidden_fields
from har_to_tools.pipeline.mirror import EDITED_FILES

_MAX_STRUCTURE_BYTES = 64 << 10


def learn_response(folder: StrPath, result: Result) -> bool:
    """Describe a write's response in the output folder, unless it is known. Return whether the folder changed.

    Only names and types are kept. A result that shows nothing, such as a failure or a dry run, is ignored, and so is
    a catalog without its exports. Raises `InputError` if the folder cannot be updated.
    """
    folder = Path(folder).parent if Path(folder).name == FILE_NAME else Path(folder)
    sample = result.sample
    if not sample or not _shows_success(sample, result) or not is_output_folder(folder):
        return False
    if not all(os.access(path, os.W_OK) for path in (folder, folder / FILE_NAME)):
        raise InputError(f"{folder} is read-only.")
    with locked_folder(folder):
        # The catalog that was called may have been replaced since.
        catalog = Catalog.load(folder)
        add_learned = _remember(sample, result.status, catalog, folder)
        if not add_learned:
            return False
        store = Store(folder.resolve().parent)
        is_stored = False
        if store.database.exists():
            store.prepare()
            is_stored = store.change_catalog(folder.resolve().name, add_learned)
        changed = add_learned(catalog)
        if changed == catalog:
            return is_stored
        write_outputs(changed, folder, openapi_version=written_openapi_version(folder))
    return True


def learn_in_store(store: Store, site: str, result: Result) -> bool:
    """Like `learn_response`, for a site in a shared database. The machine needs no output folder."""
    sample = result.sample
    if not sample or not _shows_success(sample, result) or not (known := store.site_catalog(site)):
        return False
    store = copy(store)
    with TemporaryDirectory() as temporary:
        store.folder = Path(temporary)
        sync_files(store, site, EDITED_FILES)
        add_learned = _remember(sample, result.status, known.catalog, store.folder / site)
        sync_files(store, site, EDITED_FILES)
    return add_learned is not None and store.change_catalog(site, add_learned)


def _remember(sample: Sample, status: int, catalog: Catalog, folder: Path) -> Callable[[Catalog], Catalog] | None:
    """Add the response to the folder's learned ones, and return what adds those to a catalog. None if it is ignored."""
    overrides = Overrides.load_from_folder(folder)
    if catalog.has_hidden_fields and not overrides.hide_fields:
        raise InputError(f"The catalog hides fields, but the overrides that name them are not in {folder}.")
    key = key_of(sample.operation)
    operation = next((operation for operation in catalog.operations if key_of(operation) == key), None)
    if operation is None or catalog.is_sign_in_operation(operation):
        return None
    learned = LearnedResponses.load(folder)
    if key not in learned.operations and lacks_response(operation):
        response = _describe(sample._replace(operation=operation_without_kin(operation)), status, catalog, overrides)
        learned.operations[key] = without_hidden_fields(response, operation, catalog, overrides)
        learned.save(folder)  # first, because the rest can be made again from it
    return partial(add_learned_responses, learned=learned, overrides=overrides)


def _shows_success(sample: Sample, result: Result) -> bool:
    """Whether the response is JSON or empty, and has no sign of a failure. A page or a redirect may be a refusal."""
    is_json_body = isinstance(sample.data, dict | list) and result.media.startswith(("text/plain", "text/html"))
    is_readable = sample.data is None or ((is_json(result.media) or is_json_body) and not result.content)
    return result.ok and 200 <= result.status < 300 and is_readable and not reports_error(sample.data)


def _describe(sample: Sample, status: int, catalog: Catalog, overrides: Overrides) -> LearnedResponse:
    if sample.data is None:
        return LearnedResponse(status)
    try:
        structure = infer_structure(sample, without_kin(catalog), overrides.keep)
    except RecursionError:
        raise InputError("It is nested too deeply.") from None
    if len(msgspec.json.encode(structure)) > _MAX_STRUCTURE_BYTES:
        raise InputError("It has too many fields.")
    return LearnedResponse(status, {JSON: structure})
