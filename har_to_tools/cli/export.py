"""`har-to-tools export`: write a catalog in another format."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import (
    add_folder_argument,
    add_selection_flags,
    print_note,
    select_operations,
    selection_from,
    write_output,
)
from har_to_tools.errors import InputError
from har_to_tools.export.fields import to_fields
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.table import is_supported
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.export.vendors import VENDORS, to_tools
from har_to_tools.export.wiki.markdown import to_markdown
from har_to_tools.export.wiki.page import to_html
from har_to_tools.export.wiki.pages import confluence_pages, markdown_pages, title_words, wiki_url
from har_to_tools.export.wiki.rendering import to_confluence
from har_to_tools.files import as_json, write_into
from har_to_tools.privacy.scanning import Scanner

_MAX_NAME_LENGTH = 60
_CLIENTS = {"python": to_python, "typescript": to_typescript}
_DOCUMENTS: dict[str, Callable[[Catalog], bytes]] = {
    "openapi": lambda catalog: as_json(to_openapi(catalog)),
    "markdown": lambda catalog: to_markdown(catalog).encode(),
    "html": lambda catalog: to_html(catalog).encode(),
    "confluence": lambda catalog: to_confluence(catalog).encode(),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    formats = (*VENDORS, "fields", *_CLIENTS, *_DOCUMENTS)
    parser.add_argument(
        "--format", required=True, type=str.lower, choices=formats, metavar="NAME", help=f"one of: {', '.join(formats)}"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="the output file (default: standard output), or for markdown and confluence a FOLDER/ for a wiki's pages",
    )
    add_selection_flags(parser)


def run(options: argparse.Namespace) -> int:
    scanner = Scanner()
    catalog = scanner.redact(Catalog.load(options.folder))
    path = Path(options.output) if options.output else None
    if path and (options.output.endswith(("/", os.sep)) or path.is_dir()):
        _write_pages(catalog, options, path, scanner)
        return 0
    content = _render(catalog, options)
    scanner.check({f"The {options.format} export": content})
    write_output(content, path)
    return 0


def _write_pages(catalog: Catalog, options: argparse.Namespace, folder: Path, scanner: Scanner) -> None:
    """Write the pages that the daemon would publish to a wiki, and the OpenAPI that the first one links to."""
    catalog = msgspec.structs.replace(catalog, operations=select_operations(catalog, options))
    title = f"API of {title_words(catalog.display_name)[:_MAX_NAME_LENGTH]}".strip()
    openapi_name = f"{wiki_url(title)}.openapi.json"
    if options.format == "markdown":
        pages = markdown_pages(catalog, title, openapi_url=openapi_name)
        files = {f"{wiki_url(page.title)}.md": page.content.encode() for page in pages}
    elif options.format == "confluence":
        pages = confluence_pages(catalog, title, openapi_attachment=openapi_name)
        files = {f"{page.title}.xml": page.content.encode() for page in pages}
    else:
        raise InputError(f"{folder} is a folder, but the {options.format} export is one file. Give a file's name.")
    files[openapi_name] = _DOCUMENTS["openapi"](catalog)
    scanner.check(files)
    write_into(folder, files)
    print_note(f"Wrote {len(files)} files. The first page is {folder / next(iter(files))}.")


def _render(catalog: Catalog, options: argparse.Namespace) -> bytes:
    """Render the selected operations, and print a note if the format cannot take them all."""
    format_name = options.format
    operations = select_operations(catalog, options)
    selection = selection_from(options)
    if format_name in VENDORS:
        content = as_json(to_tools(catalog, format_name, **selection))
        limit = VENDORS[format_name].max_tools
        if limit and len(operations) > limit:
            print_note(
                f"{format_name} takes {limit} tools in a request, but this export has {len(operations)}. "
                "Select fewer operations, or use `serve`."
            )
        return content
    if format_name == "fields":
        return as_json(to_fields(catalog, **selection))
    if format_name in _CLIENTS:
        content = _CLIENTS[format_name](catalog, **selection).encode()
        if unsupported := [operation.name for operation in operations if not is_supported(operation)]:
            print_note(f"Left out, because only `call` can encode their requests: {', '.join(unsupported)}.")
        return content
    return _DOCUMENTS[format_name](msgspec.structs.replace(catalog, operations=operations))
