"""The commands that work on a single site: `har-crawler crawl`, `record` and `login`."""

import argparse
import asyncio
import logging
import sys
from contextlib import suppress
from functools import partial

from crawler.cli.display import format_summary, live_progress
from crawler.cli.target import CrawlTarget
from crawler.daemon.fleet.joining import holding_site
from crawler.daemon.job import Explore, Job, run_job
from crawler.interactive import record, save_login
from crawler.recording import convert_crawl
from crawler.result import CrawlResult
from crawler.run import default_folder, explore_site
from har_to_tools.auth.saved_session import LOGIN_FILE_NAME
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import Config
from har_to_tools.errors import CrawlError
from har_to_tools.har.roles import file_name_for
from har_to_tools.http.connections import TlsContexts, validate_proxy
from har_to_tools.pipeline.update import load_site_catalog


async def run_login(options: argparse.Namespace, target: CrawlTarget, interrupt: asyncio.Event) -> int:
    path = target.site.login.session or target.folder / file_name_for(target.site.role, LOGIN_FILE_NAME)
    _prompt_for_enter("Sign in using the browser window. Then press Enter here, or close the window.", interrupt)
    await save_login(target.site, path, interrupt)
    if role := target.site.role:
        print(f"Saved the session. Use it with `session = \"{path.resolve()}\"` in the table of the login '{role}'.")
    else:
        print(f"Saved the session. Use it with: har-crawler crawl {options.site} --session {path}")
    return 0


async def run_crawl(options: argparse.Namespace, target: CrawlTarget, interrupt: asyncio.Event) -> int:
    """Run `crawl` or `record`."""
    if options.no_safe_mode:
        print("Safe mode is off: writes WILL reach the site.", file=sys.stderr)
    if target.config:
        await _run_with_history(options, target, target.config, interrupt)
    else:
        await _run_without_history(options, target, partial(_explore, options, target, interrupt))
    return 0


async def _explore(
    options: argparse.Namespace, target: CrawlTarget, interrupt: asyncio.Event, previous_catalog: Catalog | None
) -> CrawlResult:
    safe_mode = not options.no_safe_mode
    if options.command == "record":
        _prompt_for_enter("Use the site in the browser window. Then press Enter here, or close the window.", interrupt)
        return await record(target.site, target.folder, interrupt, safe_mode=safe_mode)
    if options.verbose:
        log = logging.getLogger("crawler")
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.DEBUG)
    with live_progress(target.site.run_time, as_lines=options.verbose) as on_progress:
        return await explore_site(
            target.site,
            target.folder,
            safe_mode=safe_mode,
            resume=not options.fresh,
            on_progress=on_progress,
            interrupt=interrupt,
            previous_catalog=previous_catalog,
        )


async def _run_without_history(options: argparse.Namespace, target: CrawlTarget, explore: Explore) -> None:
    """Crawl, and update only the files in the output folder."""
    previous = load_site_catalog(target.folder)
    result = await explore(previous.catalog if previous else None)
    name = "" if "://" in options.site else options.site
    result = await convert_crawl(result, target.site, previous, name=name, accept=options.accept)
    print(format_summary(result, name or default_folder(target.site).name, in_full=options.verbose))
    if result.failed:
        raise CrawlError(result.update.problem)


async def _run_with_history(
    options: argparse.Namespace, target: CrawlTarget, config: Config, interrupt: asyncio.Event
) -> None:
    """Make one run as the daemon does: it is stored, published and sent to the webhook."""
    site = target.site
    # Check these settings first. A mistake in them is bad input, and should not be stored as a failed run.
    TlsContexts(site.ca_file, site.certificate)
    validate_proxy(site.proxy)
    async with holding_site(config, target.folder.name, interrupt) as active:
        job = Job(active.site, site, active.store, active.worker)
        explore = partial(_explore, options, target, active.interrupt)
        run, result = await run_job(job, explore, interactive=options.command == "record", accept=options.accept)
    if result:
        print(format_summary(result, job.name, in_full=options.verbose))
    if run.operations is None:
        raise CrawlError(run.message)
    print(f"This run saw {run.seen} of the catalog's {run.operations} operations.")
    if run.delivery_problem:
        raise CrawlError(run.delivery_problem)


def _prompt_for_enter(prompt: str, pressed: asyncio.Event) -> None:
    """Print the prompt and return at once. The event is set when the user presses Enter."""
    loop = asyncio.get_running_loop()

    def on_input() -> None:
        loop.remove_reader(sys.stdin)
        if sys.stdin.readline():
            pressed.set()

    print(prompt, file=sys.stderr)
    with suppress(OSError):  # standard input is a file; the user can still close the window
        loop.add_reader(sys.stdin, on_input)
