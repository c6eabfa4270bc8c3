"""Running the chosen command, and turning errors into exit codes."""

import argparse
import asyncio
import io
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from crawler.by_hand import record, save_login
from crawler.cli.demo import run_demo
from crawler.cli.display import live_progress, summary
from crawler.cli.options import build_parser, chosen_site
from crawler.errors import CrawlError, PageError
from crawler.run import crawl, default_folder
from har_to_tools import InputError
from har_to_tools.sites import Site
from har_to_tools.traffic import printable

SESSION_NAME = "login.session.json"


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        site = None
        if options.command != "demo":
            site, options.output = chosen_site(options)
        return asyncio.run(_run(options, site))
    except (InputError, CrawlError, PageError, OSError) as error:
        print(f"har-crawler: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


async def _run(options: argparse.Namespace, site: Site | None) -> int:
    interrupt = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt.set)
    if site is None:
        return await run_demo(options, interrupt)
    if options.command == "login":
        path = site.login.session or options.output / SESSION_NAME
        _ask("Sign in in the window. Then press Enter here, or close the window.", interrupt)
        await save_login(site, path, interrupt)
        print(f"Saved the session. Use it with: har-crawler crawl {options.site} --session {path}")
        return 0
    safe_mode = not options.no_safe_mode
    if not safe_mode:
        print("Safe mode is off: writes WILL reach the site.", file=sys.stderr)
    if options.command == "record":
        _ask("Browse in the window. Then press Enter here, or close the window.", interrupt)
        result = await record(site, options.output, interrupt, safe_mode=safe_mode)
    else:
        if options.verbose:
            logging.getLogger("crawler").addHandler(logging.StreamHandler())
            logging.getLogger("crawler").setLevel(logging.DEBUG)
        with live_progress(site.max_time, as_lines=options.verbose) as on_progress:
            result = await crawl(
                site,
                options.output,
                safe_mode=safe_mode,
                resume=not options.fresh,
                on_progress=on_progress,
                interrupt=interrupt,
            )
    print(summary(result, default_folder(site).name if "://" in options.site else options.site))
    return 1 if result.failed else 0


def _ask(text: str, answered: asyncio.Event) -> None:
    def on_input() -> None:
        loop.remove_reader(sys.stdin)
        if sys.stdin.readline():
            answered.set()

    loop = asyncio.get_running_loop()
    print(text, file=sys.stderr)
    with suppress(OSError):  # standard input is a file; closing the window still ends it
        loop.add_reader(sys.stdin, on_input)
