"""`convert`: a catalog from recordings alone."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog
from har_to_tools.export.folder import DEFAULT_OPENAPI_VERSION
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.selection import Filters
from har_to_tools.memory import without_cycle_collection
from har_to_tools.pipeline.guesses import hide_fields_and_add_kin
from har_to_tools.pipeline.output import carry_over_argument_names, carry_over_date, write_folder
from har_to_tools.pipeline.read import Report, infer_catalog, load_previous_catalog

StrPath = str | PathLike[str]


def convert(
    recordings: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    filters: Filters | None = None,
    overrides: StrPath | None = None,
    openapi_version: OpenApiVersion = DEFAULT_OPENAPI_VERSION,
    report: Report | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Catalog:
    """Infer the API in one or more HAR files. With `output`, also write the catalog and its exports there.

    `report` is filled in, and `on_progress` is called with the number of bytes read so far. Raises `InputError`.
    """
    paths = [Path(recordings)] if isinstance(recordings, str | PathLike) else [Path(path) for path in recordings]
    folder = Path(output) if output is not None else None
    user_overrides = Overrides.load(Path(overrides)) if overrides else Overrides.load_from_folder(folder)
    report = report or Report()
    with without_cycle_collection():
        # The endpoints need the memory now, so the folder's catalog is loaded again for its schemas.
        previous = _without_schemas(load_previous_catalog(folder))
        catalog, vocabulary = infer_catalog(
            paths, user_overrides, previous, filters=filters, report=report, on_progress=on_progress
        )
        previous = previous and load_previous_catalog(folder)
        catalog = hide_fields_and_add_kin(catalog, user_overrides)
        if folder is not None:
            carry_over_argument_names(catalog, previous, vocabulary, user_overrides, folder)
        catalog = user_overrides.correct(catalog)
        report.unmatched_overrides = user_overrides.describe_unmatched(catalog)
        if folder is None:
            return vocabulary.scanner.redact(catalog)
        carry_over_date(catalog, previous)
        del previous
        return write_folder(catalog, folder, vocabulary.scanner, openapi_version, user_overrides)


def _without_schemas(catalog: Catalog | None) -> Catalog | None:
    """The catalog's routes and names, which are all that inference carries over."""
    if catalog is None:
        return None
    operations = [
        replace(operation, parameters=[], body={}, responses=[], links=[]) for operation in catalog.operations
    ]
    return replace(catalog, operations=operations, schemas={})
