"""The entry point of `har-crawler`."""

import argparse
import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from crawler.cli.crawl import run_crawl, run_login
from crawler.cli.database import migrate, sync
from crawler.cli.demo import run_demo
from crawler.cli.options import build_parser, resolve_target
from crawler.cli.sites import check_sites, print_status, start_daemon
from crawler.errors import PageError
from har_to_tools.config.command_line import run_and_report_errors
from har_to_tools.errors import CrawlError, InputError

_ALL_SITES_COMMANDS = {"daemon": start_daemon, "status": print_status, "check": check_sites}
_DATABASE_COMMANDS = {"migrate": migrate, "sync": sync}
_SINGLE_SITE_COMMANDS = {"crawl": run_crawl, "record": run_crawl, "login": run_login}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit code."""
    parser = build_parser()
    options = parser.parse_args(arguments)
    return run_and_report_errors(parser.prog, partial(_dispatch, options), (InputError, CrawlError, PageError, OSError))


def _dispatch(options: argparse.Namespace) -> int:
    if options.command in _DATABASE_COMMANDS:
        return _DATABASE_COMMANDS[options.command](options)
    if options.command in _ALL_SITES_COMMANDS:
        return asyncio.run(_ALL_SITES_COMMANDS[options.command](options))
    if options.command == "demo":
        return asyncio.run(_run_interruptibly(partial(run_demo, options)))
    target = resolve_target(options)
    return asyncio.run(_run_interruptibly(partial(_SINGLE_SITE_COMMANDS[options.command], options, target)))


async def _run_interruptibly(command: Callable[[asyncio.Event], Awaitable[int]]) -> int:
    """Run the command with an event that SIGINT and SIGTERM set, so that it can stop cleanly."""
    interrupt = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, interrupt.set)
    return await command(interrupt)
