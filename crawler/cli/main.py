"""The entry point of `har-crawler`."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial

from crawler.cli.options import build_parser
from crawler.errors import PageError
from har_to_tools.config.command_line import run_and_report_errors, starting_program
from har_to_tools.errors import CrawlError, InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit code."""
    with starting_program(is_whole_process=arguments is None):
        parser = build_parser()
        command = _load_command(parser.parse_args(arguments))
    return run_and_report_errors(parser.prog, command, (InputError, CrawlError, PageError, OSError))


def _load_command(options: argparse.Namespace) -> Callable[[], int]:
    """Import only the command that runs."""
    import asyncio

    match options.command:
        case "status":
            from crawler.cli.status import print_status

            return partial(print_status, options)
        case "migrate" | "sync":
            from crawler.cli.database import migrate, sync

            return partial(migrate if options.command == "migrate" else sync, options)
        case "daemon" | "check":
            from crawler.cli.sites import check_sites, start_daemon

            return lambda: asyncio.run(start_daemon(options) if options.command == "daemon" else check_sites(options))
        case "demo":
            from crawler.cli.demo import run_demo
            from crawler.cli.interrupts import run_interruptibly

            return lambda: run_interruptibly(partial(run_demo, options))
        case _:
            from crawler.cli.crawl import run_crawl, run_login
            from crawler.cli.interrupts import run_interruptibly
            from crawler.cli.target import resolve_target

            run = run_login if options.command == "login" else run_crawl
            return lambda: run_interruptibly(partial(run, options, resolve_target(options)))
