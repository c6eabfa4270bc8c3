"""`har-to-tools export`"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.cli.common import add_folder, add_selection, chosen_operations, emit, selection
from har_to_tools.export.fields import to_fields
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.table import is_supported
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.export.vendors import VENDORS, to_tools
from har_to_tools.export.wiki.rendering import to_confluence, to_html, to_markdown
from har_to_tools.files import as_json
from har_to_tools.privacy.scanning import Scanner

_CLIENTS = {"python": to_python, "typescript": to_typescript}
_DOCUMENTS: dict[str, Callable[[Catalog], bytes]] = {
    "openapi": lambda catalog: as_json(to_openapi(catalog)),
    "markdown": lambda catalog: to_markdown(catalog).encode(),
    "html": lambda catalog: to_html(catalog).encode(),
    "confluence": lambda catalog: to_confluence(catalog).encode(),
}


def register(commands: Any) -> None:
    parser = commands.add_parser("export", help="write a catalog as a vendor's tools, a client or a document")
    add_folder(parser)
    formats = (*VENDORS, "fields", *_CLIENTS, *_DOCUMENTS)
    parser.add_argument(
        "--format", required=True, type=str.lower, choices=formats, metavar="NAME", help=", ".join(formats)
    )
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="default: standard output")
    add_selection(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    scanner, name = Scanner(), options.format
    catalog = scanner.redacted(Catalog.load(options.folder))
    operations = chosen_operations(catalog, options)
    if name in VENDORS:
        content = as_json(to_tools(catalog, name, **selection(options)))
        if len(operations) > (most := VENDORS[name].most_tools or len(operations)):
            _tell(f"{name} takes {most} tools in a request, and these are {len(operations)}. Filter, or use `serve`.")
    elif name == "fields":
        content = as_json(to_fields(catalog, **selection(options)))
    elif name in _CLIENTS:
        content = _CLIENTS[name](catalog, **selection(options)).encode()
        if left_out := [one.name for one in operations if not is_supported(one)]:
            _tell(f"Left out, as only `call` can encode them: {', '.join(left_out)}.")
    else:
        content = _DOCUMENTS[name](_narrowed(catalog, operations))
    scanner.check({f"The {name} export": content})
    emit(content, options.output)
    return 0


def _narrowed(catalog: Catalog, operations: list[Operation]) -> Catalog:
    return msgspec.structs.replace(catalog, operations=operations)


def _tell(note: str) -> None:
    print(note, file=sys.stderr)
