"""The files that a catalog is written as."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.errors import InputError
from har_to_tools.export.openapi import OpenApiVersion, to_openapi
from har_to_tools.export.vendors import to_tools
from har_to_tools.export.wiki.outline import outline
from har_to_tools.export.wiki.rendering import to_html, to_markdown
from har_to_tools.files import as_json, as_yaml, replace_files
from har_to_tools.privacy.scanning import Scanner


def write_outputs(
    catalog: Catalog, folder: str | Path, *, openapi_version: OpenApiVersion = "3.0.3", scanner: Scanner | None = None
) -> list[Path]:
    """Write every output file into the folder, or, if one cannot be written or holds a credential, none."""
    scanner = scanner or Scanner()
    catalog = scanner.redacted(catalog)
    openapi, reference = to_openapi(catalog, openapi_version), outline(catalog)
    files: dict[str, Callable[[], bytes]] = {
        FILE_NAME: lambda: as_json(catalog),
        "openapi.json": lambda: as_json(openapi),
        "openapi.yaml": lambda: as_yaml(openapi),
        "tools.json": lambda: as_json(to_tools(catalog)),
        "api.md": lambda: to_markdown(reference).encode(),
        "index.html": lambda: to_html(reference).encode(),
    }
    contents = {Path(folder, name): render() for name, render in files.items()}
    scanned = {path.name: content for path, content in contents.items()}
    if catalog.protos:  # compiled descriptors hold no prose, and their base64 can look like a key
        scanned[FILE_NAME] = as_json(msgspec.structs.replace(catalog, protos={}))
    scanner.check(scanned)
    try:
        replace_files(contents)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with -o.") from None
    return list(contents)


def written_openapi_version(folder: Path) -> OpenApiVersion:
    """The version that the user chose when the folder was written."""
    path = folder / "openapi.json"
    return "3.1.0" if path.is_file() and b'"3.1.0"' in path.read_bytes()[:40] else "3.0.3"
