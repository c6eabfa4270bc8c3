"""Writing a catalog and its exports to an output folder."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from har_to_tools.catalog.constants import write_private_values
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.errors import InputError
from har_to_tools.export.contents import OPENAPI_NAME, Contents
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.files import replace_files
from har_to_tools.privacy.scanning import Scanner

DEFAULT_OPENAPI_VERSION: OpenApiVersion = "3.0.3"
_OPENAPI_HEAD_BYTES = 40  # the version is the file's first field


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
    try:
        # The parts wait on the disk that the files go to. The folder is made only when they are known to be clean.
        nearest = next(path for path in (Path(folder), *Path(folder).absolute().parents) if path.is_dir())
        with ExitStack() as spools, unchanging_catalogs():
            contents = Contents(
                catalog, openapi_version, scanner, lambda: spools.enter_context(TemporaryFile(dir=nearest))
            )
            files = {Path(folder, name): content for name, content in contents.render().items()}
            write_private_values(catalog, Path(folder))
            replace_files(files)
    except UnicodeEncodeError:
        raise InputError("A name in the input is not valid text: it has half of a surrogate pair.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another output folder.") from None
    return list(files)


def is_output_folder(folder: Path) -> bool:
    """Whether a catalog was written here with its exports, and not just copied here."""
    return (folder / FILE_NAME).is_file() and (folder / OPENAPI_NAME).is_file()


def written_openapi_version(folder: Path) -> OpenApiVersion:
    """The OpenAPI version that the user chose when the folder was last written."""
    path = folder / OPENAPI_NAME
    if path.is_file():
        with path.open("rb") as file:
            if b'"3.1.0"' in file.read(_OPENAPI_HEAD_BYTES):
                return "3.1.0"
    return DEFAULT_OPENAPI_VERSION
