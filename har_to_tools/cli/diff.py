"""`har-to-tools diff`"""

import argparse
import sys
from pathlib import Path
from typing import Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import emit
from har_to_tools.errors import printable
from har_to_tools.files import as_json
from har_to_tools.pipeline.convert import convert


def register(commands: Any) -> None:
    parser = commands.add_parser("diff", help="show what changed between two catalogs")
    for name in ("old", "new"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="an output folder, catalog.json or recording")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--fail-on", choices=("breaking", "any", "never"), default="breaking", help="when to exit 1 (default: breaking)"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from har_to_tools.history.diff import diff, summarise

    changes = diff(_catalog(options.old), _catalog(options.new))
    if options.json:
        emit(as_json(changes))
    for change in () if options.json else changes:
        print(printable(f"{'BREAKING' if change.breaking else '':<9}{change}"))
    print(f"{summarise(changes).capitalize()}.", file=sys.stderr)
    counted = {"breaking": [change for change in changes if change.breaking], "any": changes, "never": []}
    return 1 if counted[options.fail_on] else 0


def _catalog(path: Path) -> Catalog:
    return convert(path) if path.suffix.lower() in (".har", ".gz", ".zip") else Catalog.load(path)
