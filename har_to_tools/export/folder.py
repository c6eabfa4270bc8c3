"""Writing a catalog and its exports to an output folder."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.model import FILE_NAME, PRIVATE_FORMAT_VERSION, PRIVATE_NAME, Catalog, PrivateValues
from har_to_tools.errors import InputError
from har_to_tools.export.openapi import OpenApiVersion, to_openapi
from har_to_tools.export.vendors import to_tools
from har_to_tools.export.wiki.outline import build_outline
from har_to_tools.export.wiki.rendering import to_html, to_markdown
from har_to_tools.files import as_json, as_yaml, replace_files
from har_to_tools.privacy.scanning import Scanner

DEFAULT_OPENAPI_VERSION: OpenApiVersion = "3.0.3"
_OPENAPI_NAME = "openapi.json"
_OPENAPI_HEAD_BYTES = 40  # the version is the file's first field

# Every file here may be published: the daemon's status page serves them all.
OUTPUT_FILE_NAMES = (FILE_NAME, _OPENAPI_NAME, "openapi.yaml", "tools.json", "api.md", "index.html")


def write_outputs(
    catalog: Catalog,
    folder: str | Path,
    *,
    openapi_version: OpenApiVersion = DEFAULT_OPENAPI_VERSION,
    scanner: Scanner | None = None,
) -> list[Path]:
    """Redact the catalog, write it and its exports into the folder, and return the files' paths.

    No file is written if one of them would still hold a credential (`LeakError`) or cannot be written (`InputError`).
    """
    scanner = scanner or Scanner()
    return write_redacted_outputs(scanner.redact(catalog), folder, openapi_version, scanner)


def write_redacted_outputs(
    catalog: Catalog, folder: str | Path, openapi_version: OpenApiVersion, scanner: Scanner
) -> list[Path]:
    """Like `write_outputs`, for a catalog that `scanner` has just redacted. The files are still scanned."""
    contents = _render_files(catalog, openapi_version)
    scanned = dict(contents)
    if catalog.protos:  # compiled descriptors hold no prose, and their base64 can look like a key
        scanned[FILE_NAME] = as_json(replace(catalog, protos={}))
    scanner.check(scanned)

    files = {Path(folder, name): content for name, content in contents.items()}
    try:
        _write_private_values(catalog, Path(folder, PRIVATE_NAME))
        replace_files(files)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with -o.") from None
    return list(files)


def _write_private_values(catalog: Catalog, path: Path) -> None:
    """Write the values that may not be published, for the owner alone. Delete the file if no constant needs it."""
    values: dict[str, dict[str, Any]] = {}
    is_needed = False
    for operation in catalog.operations:
        for constant in operation.constants:
            is_needed |= bool(constant.private_key)
            if constant.private_key and constant.sent_value is not None:
                values.setdefault(operation.name, {})[constant.private_key] = constant.sent_value
    if values:
        replace_files({path: as_json(PrivateValues(PRIVATE_FORMAT_VERSION, values))}, mode=0o600)
    elif not is_needed:
        path.unlink(missing_ok=True)


def written_openapi_version(folder: Path) -> OpenApiVersion:
    """The OpenAPI version that the user chose when the folder was last written."""
    path = folder / _OPENAPI_NAME
    if path.is_file() and b'"3.1.0"' in path.read_bytes()[:_OPENAPI_HEAD_BYTES]:
        return "3.1.0"
    return DEFAULT_OPENAPI_VERSION


def _render_files(catalog: Catalog, openapi_version: OpenApiVersion) -> dict[str, bytes]:
    openapi, reference = to_openapi(catalog, openapi_version), build_outline(catalog)
    contents = (  # in the order of OUTPUT_FILE_NAMES
        as_json(catalog),
        as_json(openapi),
        as_yaml(openapi),
        as_json(to_tools(catalog)),
        to_markdown(reference).encode(),
        to_html(reference).encode(),
    )
    return dict(zip(OUTPUT_FILE_NAMES, contents, strict=True))
