"""`har-to-tools smoke`"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_folder, add_selection, chosen_operations, emit, selection
from har_to_tools.cli.site_options import access, add_access
from har_to_tools.errors import printable
from har_to_tools.files import as_json

if TYPE_CHECKING:
    from har_to_tools.smoke.run import Check


def register(commands: Any) -> None:
    parser = commands.add_parser("smoke", help="call every read, and check its reply")
    add_folder(parser)
    parser.add_argument("--dry-run", action="store_true", help="show what would be called, and send nothing")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_selection(parser)
    add_access(parser, may_write=False)
    parser.set_defaults(run=run, read_only=True)


def run(options: argparse.Namespace) -> int:
    import asyncio

    from har_to_tools.client.client import Client
    from har_to_tools.smoke.junit import to_junit
    from har_to_tools.smoke.run import smoke

    catalog = Catalog.load(options.folder)
    width = max(len(operation.name) for operation in chosen_operations(catalog, options))

    def show(check: "Check") -> None:
        if not options.json:
            print(printable(f"{check.state:<8} {check.name:<{width}}  {check.detail}".rstrip()), flush=True)

    async def check_all() -> "list[Check]":
        async with Client(catalog, **({} if options.dry_run else access(options, catalog, options.folder))) as client:
            return await smoke(client, dry_run=options.dry_run, on_check=show, **selection(options))

    checks = asyncio.run(check_all())
    if options.json:
        emit(as_json(checks))
    if options.junit:
        emit(to_junit(catalog.title, checks), options.junit)
    counts = Counter(check.state for check in checks)
    print(f"{len(checks)} reads: {', '.join(f'{n} {state}' for state, n in sorted(counts.items()))}.", file=sys.stderr)
    return 0 if options.dry_run or (counts["alive"] and not counts["dead"] and not counts["drifted"]) else 1
