"""`har-crawler crawl`, `record` and `login`"""

import argparse
import asyncio
import logging
import sys
from contextlib import suppress

from crawler.cli.display import live_progress, summary
from crawler.cli.options import Chosen
from crawler.daemon.job import Job, run_job
from crawler.errors import CrawlError
from crawler.interactive import record, save_login
from crawler.recording import converted
from crawler.result import CrawlResult
from crawler.run import Series, default_folder, explore_site
from har_to_tools.http.connections import Tls, checked_proxy
from har_to_tools.pipeline.update import known_in

SESSION_NAME = "login.session.json"


async def run_login(options: argparse.Namespace, chosen: Chosen, interrupt: asyncio.Event) -> int:
    path = chosen.site.login.session or chosen.folder / SESSION_NAME
    _ask("Sign in in the window. Then press Enter here, or close the window.", interrupt)
    await save_login(chosen.site, path, interrupt)
    print(f"Saved the session. Use it with: har-crawler crawl {options.site} --session {path}")
    return 0


async def run_crawl(options: argparse.Namespace, chosen: Chosen, interrupt: asyncio.Event) -> int:
    site, folder, safe_mode, by_hand = chosen.site, chosen.folder, not options.no_safe_mode, options.command == "record"
    if not safe_mode:
        print("Safe mode is off: writes WILL reach the site.", file=sys.stderr)

    async def explore(series: Series) -> CrawlResult:
        if by_hand:
            _ask("Browse in the window. Then press Enter here, or close the window.", interrupt)
            return await record(site, folder, interrupt, safe_mode=safe_mode)
        if options.verbose:
            logging.getLogger("crawler").addHandler(logging.StreamHandler())
            logging.getLogger("crawler").setLevel(logging.DEBUG)
        with live_progress(site.max_time, as_lines=options.verbose) as on_progress:
            return await explore_site(
                site,
                folder,
                safe_mode=safe_mode,
                resume=not options.fresh,
                on_progress=on_progress,
                interrupt=interrupt,
                series=series,
            )

    if not chosen.has_history:
        known = known_in(folder)
        alone = await converted(
            await explore(Series(known.catalog if known else None)), site, known, accept=options.accept
        )
        print(summary(alone, default_folder(site).name if "://" in options.site else options.site))
        if alone.failed:
            raise CrawlError(alone.update.problem)
        return 0
    # A run would store these as its own failure, and they are the user's to mend.
    Tls(site.ca_file, site.certificate)
    checked_proxy(site.proxy)
    run, result = await run_job(Job(folder.name, site, folder.parent), explore, by_hand=by_hand, accept=options.accept)
    if result:
        print(summary(result, folder.name))
    if run.operations is None:
        raise CrawlError(run.message)
    print(f"This run saw {run.seen} of the catalog's {run.operations} operations.")
    if run.delivery_problem:
        raise CrawlError(run.delivery_problem)
    return 0


def _ask(text: str, answered: asyncio.Event) -> None:
    def on_input() -> None:
        loop.remove_reader(sys.stdin)
        if sys.stdin.readline():
            answered.set()

    loop = asyncio.get_running_loop()
    print(text, file=sys.stderr)
    with suppress(OSError):  # standard input is a file; closing the window still ends it
        loop.add_reader(sys.stdin, on_input)
