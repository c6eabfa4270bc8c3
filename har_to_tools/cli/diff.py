"""`har-to-tools diff`: list the changes between two catalogs."""

import argparse
from pathlib import Path

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_json_flag, print_note, write_output
from har_to_tools.errors import printable
from har_to_tools.files import as_json
from har_to_tools.history.diff import diff, summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="an output folder, catalog.json or recording")
    add_json_flag(parser)
    parser.add_argument(
        "--fail-on",
        choices=("breaking", "any", "never"),
        default="breaking",
        help="which changes give exit code 1 (default: breaking)",
    )


def run(options: argparse.Namespace) -> int:

    changes = diff(_load_or_convert(options.old), _load_or_convert(options.new))
    if options.json:
        write_output(as_json(changes))
    else:
        for change in changes:
            label = "BREAKING" if change.breaking else ""
            print(printable(f"{label:<9}{change}"))
    print_note(f"{summarise(changes).capitalize()}.")
    if options.fail_on == "any" and changes:
        return 1
    if options.fail_on == "breaking" and any(change.breaking for change in changes):
        return 1
    return 0


def _load_or_convert(path: Path) -> Catalog:
    if path.suffix.lower() not in (".har", ".gz", ".zip"):
        return Catalog.load(path)
    from har_to_tools.pipeline.convert import convert

    return convert(path)
