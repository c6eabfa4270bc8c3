"""Flags and output helpers that several commands share."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from har_to_tools.catalog.model import Catalog, Operation, Selection
from har_to_tools.errors import InputError, did_you_mean, printable
from har_to_tools.files import as_json, replace_files


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("selecting operations")
    group.add_argument("--tag", default="", help="only operations with this tag")
    group.add_argument("--method", default="", help="only operations with this HTTP method")
    group.add_argument("--search", default="", metavar="WORDS", help="only operations that match all these words")
    group.add_argument("--read-only", action="store_true", help="only operations that read")


def selection_from(options: argparse.Namespace) -> Selection:
    return Selection(tag=options.tag, method=options.method, search=options.search, read_only=options.read_only)


def select_operations(catalog: Catalog, options: argparse.Namespace) -> list[Operation]:
    """Return the operations that match the selection flags. Raises `InputError` if there are none."""
    operations = catalog.find(**selection_from(options))
    if not operations:
        tags = sorted({operation.tag for operation in catalog.operations})
        hint = did_you_mean(options.tag, tags) if options.tag and options.tag not in tags else ""
        raise InputError(f"No operation of {catalog.title} matches these filters.{hint}")
    return operations


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_folder_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of a conversion or crawl")


def write_output(content: bytes, path: Path | None = None, *, mode: int = 0o666) -> None:
    """Write to the file, or to standard output if `path` is None or `-`."""
    if path is None or str(path) == "-":
        print(content.decode(errors="replace"), end="")
        return
    try:
        replace_files({path: content}, mode=mode)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def print_note(text: str) -> None:
    """Print to standard error, with control characters replaced."""
    print(printable(text), file=sys.stderr)


def print_report(options: argparse.Namespace, data: object, lines: Iterable[str]) -> int:
    """Print `data` if --json was passed, and otherwise `lines`."""
    if options.json:
        write_output(as_json(data))
    else:
        print("".join(f"{printable(line.rstrip())}\n" for line in lines), end="")
    return 0
