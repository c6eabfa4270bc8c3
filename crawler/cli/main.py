"""Running the chosen command, and turning errors into exit codes."""

import asyncio
import io
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from crawler.cli import sites
from crawler.cli.crawl import run_crawl, run_login
from crawler.cli.demo import run_demo
from crawler.cli.options import build_parser, chosen_site
from crawler.errors import CrawlError, PageError
from har_to_tools.errors import InputError, printable

_ON_ALL_SITES = {"daemon": sites.daemon, "status": sites.status, "check": sites.check}
_ON_ONE_SITE = {"crawl": run_crawl, "record": run_crawl, "login": run_login}


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        if options.command in _ON_ALL_SITES:
            return asyncio.run(_ON_ALL_SITES[options.command](options))
        if options.command == "demo":
            return asyncio.run(_interruptible(partial(run_demo, options)))
        return asyncio.run(_interruptible(partial(_ON_ONE_SITE[options.command], options, chosen_site(options))))
    except (InputError, CrawlError, PageError, OSError) as error:
        print(f"har-crawler: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


async def _interruptible(command: Callable[[asyncio.Event], Awaitable[int]]) -> int:
    interrupt = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt.set)
    return await command(interrupt)
