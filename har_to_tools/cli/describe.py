"""`har-to-tools describe`"""

import argparse
import os
import sys
from typing import Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_folder, add_selection, chosen_operations
from har_to_tools.describe import prompt
from har_to_tools.errors import InputError, printable
from har_to_tools.export.folder import write_outputs, written_openapi_version
from har_to_tools.privacy.scanning import Scanner

KEY_VARIABLE = "ANTHROPIC_API_KEY"
DEFAULT_MODEL = "claude-sonnet-5-6"


def register(commands: Any) -> None:
    parser = commands.add_parser("describe", help=f"have a model propose better descriptions; needs {KEY_VARIABLE}")
    add_folder(parser)
    parser.add_argument("--model", default=DEFAULT_MODEL, help=f"default: {DEFAULT_MODEL}")
    parser.add_argument("--dry-run", action="store_true", help="print what the model would see, and send nothing")
    add_selection(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    catalog = Scanner().redacted(Catalog.load(options.folder))  # it goes to a model
    operations = chosen_operations(catalog, options)
    if options.dry_run:
        for operation in operations:
            print(printable(prompt.canonical_input(operation, catalog)))
        return 0
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise InputError(f"Set {KEY_VARIABLE} to an API key. All else works without one, on rule-made descriptions.")
    import asyncio

    from har_to_tools.describe.llm import describe

    folder = options.folder if options.folder.is_dir() else options.folder.parent
    outcome = asyncio.run(describe(catalog, operations, folder, api_key=key, model=options.model))
    write_outputs(catalog, folder, openapi_version=written_openapi_version(folder))
    for name, error in outcome.failures.items():
        print(printable(f"{name}: {error.kind}: {error}"), file=sys.stderr)
    rest = f", {len(outcome.failures)} failed, {outcome.not_tried} not tried" if outcome.failures else ""
    print(f"{outcome.described} described, {outcome.unchanged} unchanged{rest}.", file=sys.stderr)
    return 1 if outcome.failures else 0
