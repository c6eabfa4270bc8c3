"""`har-to-tools smoke`: call every read on the live site, and check the responses."""

import argparse
import asyncio
from collections import Counter
from pathlib import Path

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import (
    add_folder_argument,
    add_json_flag,
    add_selection_flags,
    print_note,
    select_operations,
    selection_from,
    write_output,
)
from har_to_tools.cli.site_options import add_connection_flags, options_with_credentials
from har_to_tools.client.client import Client
from har_to_tools.errors import printable
from har_to_tools.files import as_json
from har_to_tools.smoke.recorded import RECORDING_NAME
from har_to_tools.smoke.run import SmokeCheck, run_smoke_test, to_junit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--dry-run", action="store_true", help="show what would be called, without sending anything")
    parser.add_argument(
        "--recording", type=Path, metavar="FILE", help="try the arguments in this HAR file first (default: the crawl's)"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    add_json_flag(parser)
    add_selection_flags(parser)
    add_connection_flags(parser, shows_responses=False)
    parser.set_defaults(read_only=True)


def run(options: argparse.Namespace) -> int:

    catalog = Catalog.load(options.folder)
    crawled = (options.folder if options.folder.is_dir() else options.folder.parent) / RECORDING_NAME
    recording = options.recording or (crawled if crawled.is_file() else None)
    width = max(len(operation.name) for operation in select_operations(catalog, options))

    def print_check(check: SmokeCheck) -> None:
        if not options.json:
            print(printable(f"{check.state:<8} {check.name:<{width}}  {check.detail}".rstrip()), flush=True)

    async def check_all() -> list[SmokeCheck]:
        client_options = {} if options.dry_run else options_with_credentials(options, catalog, options.folder)
        client_options["allow_writes"] = False  # the site may allow some, but these arguments are guesses
        async with Client(catalog, **client_options) as client:
            return await run_smoke_test(
                client, dry_run=options.dry_run, recording=recording, on_check=print_check, **selection_from(options)
            )

    checks = asyncio.run(check_all())
    if options.json:
        write_output(as_json(checks))
    if options.junit:
        write_output(to_junit(catalog.title, checks), options.junit)
    counts = Counter(check.state for check in checks)
    totals = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
    print_note(f"{len(checks)} reads: {totals}.")
    has_passed = counts["alive"] and not counts["dead"] and not counts["drifted"]
    return 0 if options.dry_run or has_passed else 1
