"""Options and output that several commands have in common."""

import argparse
import re
from pathlib import Path

from har_to_tools.catalog.model import Catalog, Operation, Selection
from har_to_tools.client.truncate import DEFAULT_MAX_CHARS
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.files import replace_files
from har_to_tools.har.source import STANDARD_INPUT

WRITTEN = "catalog.json, openapi.json, openapi.yaml, tools.json, api.md, index.html"


def default_folder(first: Path) -> Path:
    if str(first) == STANDARD_INPUT:
        return Path("api")
    stem = re.sub(r"(\.har)?(\.\w+)?$", "", first.name, count=1, flags=re.I)
    return Path(stem if stem and stem != first.name else f"{first.name}-api")


def add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("choosing operations")
    group.add_argument("--tag", default="", help="only this tag")
    group.add_argument("--method", default="", help="only this HTTP method")
    group.add_argument("--search", default="", metavar="WORDS", help="only those that have all these words")
    group.add_argument("--read-only", action="store_true", help="only those that read")


def selection(options: argparse.Namespace) -> Selection:
    return Selection(tag=options.tag, method=options.method, search=options.search, read_only=options.read_only)


def chosen_operations(catalog: Catalog, options: argparse.Namespace) -> list[Operation]:
    found = catalog.find(**selection(options))
    if not found:
        tags = sorted({operation.tag for operation in catalog.operations})
        hint = did_you_mean(options.tag, tags) if options.tag and options.tag not in tags else ""
        raise InputError(f"No operation of {catalog.title} meets these filters.{hint}")
    return found


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of a conversion or crawl")


def add_max_chars(parser: argparse.ArgumentParser) -> None:
    def size(text: str) -> int:
        if not text.isdecimal():
            raise argparse.ArgumentTypeError("must be a whole number")
        return int(text)

    purpose = f"cut a reply down to this size; 0 for no limit (default: {DEFAULT_MAX_CHARS})"
    parser.add_argument("--max-chars", type=size, default=DEFAULT_MAX_CHARS, metavar="N", help=purpose)


def emit(content: bytes, path: Path | None = None, *, mode: int = 0o666) -> None:
    """To the file, or else to standard output."""
    if path is None or str(path) == "-":
        print(content.decode(errors="replace"), end="")
        return
    try:
        replace_files({path: content}, mode=mode)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
