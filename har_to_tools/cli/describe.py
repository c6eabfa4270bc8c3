"""`har-to-tools describe`: ask an LLM to write better descriptions of the operations."""

import argparse
import os

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_folder_argument, add_selection_flags, print_note, select_operations
from har_to_tools.describe import prompt
from har_to_tools.errors import InputError, printable
from har_to_tools.pipeline.output import write_folder
from har_to_tools.privacy.scanning import Scanner

_API_KEY_VARIABLE = "ANTHROPIC_API_KEY"
_DEFAULT_MODEL = "claude-sonnet-5-6"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument(
        "--model", default=_DEFAULT_MODEL, help=f"the Anthropic model to use (default: {_DEFAULT_MODEL})"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="print what would be sent to the model, without sending it"
    )
    add_selection_flags(parser)


def run(options: argparse.Namespace) -> int:
    catalog = Scanner().redact(Catalog.load(options.folder))  # redacted, because it is sent to a model
    operations = select_operations(catalog, options)
    if options.dry_run:
        for operation in operations:
            print(printable(prompt.canonical_input(operation, catalog)))
        return 0
    key = os.environ.get(_API_KEY_VARIABLE, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise InputError(f"Set {_API_KEY_VARIABLE} to an API key. Only this command needs one.")
    import asyncio

    from har_to_tools.describe.llm import describe

    folder = options.folder if options.folder.is_dir() else options.folder.parent
    report = asyncio.run(describe(catalog, operations, folder, api_key=key, model=options.model))
    write_folder(catalog, folder)
    for name, error in report.failures.items():
        print_note(f"{name}: {error.kind}: {error}")
    counts = f"{report.described} described, {report.unchanged} unchanged"
    if report.failures:
        counts += f", {len(report.failures)} failed, {report.not_tried} not tried"
    print_note(f"{counts}.")
    return 1 if report.failures else 0
