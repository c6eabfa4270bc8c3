"""Running a crawl: sign in, explore behind the gate, and convert the recording."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path

from crawler.browser.session import gated_browser
from crawler.browser.window import Window, with_timeout
from crawler.errors import CrawlInterruptedError, PageError
from crawler.explore.checkpoint import Untried, drop_checkpoint, load_checkpoint
from crawler.explore.discovery import CrawlDiscovery
from crawler.explore.explorer import Explorer, Stop
from crawler.explore.frontier import Strategy
from crawler.explore.own_reads import OwnReads
from crawler.explore.recheck import Recheck
from crawler.recording import Recording, convert_crawl, start_recording
from crawler.result import CrawlResult, Progress
from har_to_tools.auth.saved_session import CRAWL_FILE_NAME
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import validate_settings
from har_to_tools.config.site import Site
from har_to_tools.errors import CrawlError, SignInError
from har_to_tools.files import replace_files
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.update import load_site_catalog

SCREENSHOT_NAME = "sign-in-failed.png"
_SIGN_IN_TIMEOUT_SECONDS = 180
_PROGRESS_INTERVAL_SECONDS = 0.25
_CHECKPOINT_INTERVAL_SECONDS = 2.0


def default_folder(site: Site) -> Path:
    """The output folder for a site that has none configured, such as `out/shop.example-8080`."""
    _, _, host = site.origin.partition("://")
    return Path("out", re.sub(r"[^\w.-]+", "-", host))


async def crawl(
    site: Site | str,
    output: str | PathLike[str] | None = None,
    *,
    safe_mode: bool = True,
    resume: bool = True,
    strategy: Strategy = "ranked",
    on_progress: Callable[[Progress], None] | None = None,
    interrupt: asyncio.Event | None = None,
) -> CrawlResult:
    """Crawl a site, write the recording to `output`, and add what it shows to the catalog and exports there.

    Setting `interrupt` ends the crawl early, and keeps what it has found. Raises `CrawlError` if the site cannot be
    opened or signing in fails, and `InputError` for a bad setting. `safe_mode=False` lets writes reach the site.
    """
    site = validate_settings(Site, {"url": site}) if isinstance(site, str) else site
    folder = Path(output) if output is not None else default_folder(site)
    known = await asyncio.to_thread(load_site_catalog, folder)
    result = await explore_site(
        site,
        folder,
        safe_mode=safe_mode,
        resume=resume,
        strategy=strategy,
        on_progress=on_progress,
        interrupt=interrupt,
        previous_catalog=known.catalog if known else None,
    )
    return await convert_crawl(result, site, known)


async def explore_site(
    site: Site,
    folder: Path,
    *,
    safe_mode: bool = True,
    resume: bool = True,
    strategy: Strategy = "ranked",
    on_progress: Callable[[Progress], None] | None = None,
    interrupt: asyncio.Event | None = None,
    previous_catalog: Catalog | None,
) -> CrawlResult:
    """Sign in, explore the site and look for specs and scripts. This writes the recording, but makes no catalog."""
    started = time.monotonic()
    deadline = started + site.max_time
    report = on_progress or (lambda progress: None)
    report(Progress(0, "Starting the browser"))
    async with (
        start_recording(site, folder, safe_mode=safe_mode) as active,
        CrawlDiscovery(site, active.gate, active.masker) as discovery,
    ):
        async with gated_browser(site, active.gate) as browser:
            explorer = Explorer(site, browser, active.har_writer, active.masker, strategy)
            explorer.focus = site.focus
            recheck = Recheck(active.gate, previous_catalog)
            own_reads = OwnReads(active.gate, site.rate) if site.discover else None
            checkpoint = load_checkpoint(folder, site.url) if resume else None
            if checkpoint:
                active.har_writer.continue_from_last()

            window = await browser.new_window()
            report(Progress(time.monotonic() - started, "Signing in"))
            await _sign_in(site, explorer, window, active, folder, interrupt)
            active.har_writer.publish()  # only now, so that a failed sign-in does not replace the last recording

            if checkpoint:
                explorer.resume(checkpoint)
            else:
                drop_checkpoint(folder)
            explorer.frontier.overdue = Untried.load(folder)
            tasks = [asyncio.create_task(_monitor(explorer, active, folder, started, report, interrupt))]
            if own_reads:
                discovery.start(partial(_aim_at, explorer, own_reads))
                tasks.append(asyncio.create_task(own_reads.run(deadline)))
            try:
                stop = await explorer.explore(window, deadline)
            except PageError as error:
                message = active.masker.mask_url(str(error))
                raise CrawlError(f"The browser failed on the first page: {message}") from None
            finally:
                await _cancel(*tasks)
            seconds = time.monotonic() - started
            _save_or_drop_checkpoint(explorer, stop, active, folder)
            await explorer.session.save(window, folder / CRAWL_FILE_NAME)

        outage = await recheck.check_for_outage() if stop.is_whole else ""
        findings, rechecked = Findings(), {}
        if stop.is_whole and not outage:
            with suppress(OSError):
                Untried.of(explorer.checkpoint().pending).save(folder, active.masker)
            if own_reads:
                report(Progress(seconds, "Looking for a spec, and reading the scripts"))
                findings = await discovery.finish(interrupt)
                await own_reads.finish(deadline, interrupt)
                own_reads.drop_missing(findings)
            rechecked = await recheck.send_missed_reads()

    untried = sorted(explorer.checkpoint().pending, key=lambda action: -action.prior)
    result = CrawlResult(
        folder=folder,
        catalog=None,
        stop=stop,
        seconds=seconds,
        tried=explorer.frontier.tried,
        untried=[active.masker.mask_url(action.describe()) for action in untried],
        missed=explorer.missed(),
        skipped=explorer.frontier.skipped,
        troubles=dict(explorer.incidents),
        problem=active.masker.mask_text(explorer.problem),
        resumed=checkpoint is not None,
        rechecked=rechecked,
        outage=outage,
        findings=findings,
    )
    return active.finish(result)


def _aim_at(explorer: Explorer, own_reads: OwnReads, findings: Findings) -> None:
    own_reads.aim_at(findings)
    explorer.aim_at([operation for bundle in findings.bundles for operation in bundle.operations])


async def try_sign_in(site: Site, folder: Path) -> None:
    """Sign in, and do nothing else. Raises the same errors as `crawl`."""
    async with start_recording(site, folder) as active, gated_browser(site, active.gate) as browser:
        explorer = Explorer(site, browser, active.har_writer, active.masker, "ranked")
        await _sign_in(site, explorer, await browser.new_window(), active, folder, None)


async def _sign_in(
    site: Site, explorer: Explorer, window: Window, active: Recording, folder: Path, interrupt: asyncio.Event | None
) -> None:
    """Sign in, unless a timeout or `interrupt` comes first. If it fails, save a screenshot of the page."""
    screenshot = folder / SCREENSHOT_NAME
    screenshot.unlink(missing_ok=True)
    started = time.time()
    window.activity.page_id = active.har_writer.page(site.url, "", started)
    signing_in = asyncio.create_task(explorer.session.start(window))
    interrupted = asyncio.create_task((interrupt or asyncio.Event()).wait())
    try:
        await asyncio.wait((signing_in, interrupted), timeout=_SIGN_IN_TIMEOUT_SECONDS, return_when="FIRST_COMPLETED")
        if interrupted.done():
            raise CrawlInterruptedError("Interrupted while signing in.")
        if not signing_in.done():
            raise SignInError(f"Signing in did not finish within {_SIGN_IN_TIMEOUT_SECONDS} seconds.")
        signing_in.result()
    except SignInError as error:
        message = active.masker.mask_text(str(error))
        with suppress(PageError, OSError):
            replace_files({screenshot: await with_timeout(window.tab.screenshot())}, mode=0o600)
            message += f" Screenshot of the page: {screenshot}"
        raise type(error)(message) from None
    finally:
        await _cancel(signing_in, interrupted)
    active.har_writer.note_load(window.activity.page_id, "", time.time() - started)


def _save_or_drop_checkpoint(explorer: Explorer, stop: Stop, active: Recording, folder: Path) -> None:
    """Save a checkpoint if the next crawl should continue this one."""
    if stop.is_whole or stop is Stop.SITE_LOST:  # actions that were tried during an outage must be tried again
        drop_checkpoint(folder)
    else:
        with suppress(OSError):
            explorer.checkpoint().save(folder, active.masker)


async def _monitor(
    explorer: Explorer,
    active: Recording,
    folder: Path,
    started: float,
    report: Callable[[Progress], None],
    interrupt: asyncio.Event | None,
) -> None:
    """Until it is cancelled: report progress, save checkpoints, and stop the explorer when `interrupt` is set."""
    saved_at = time.monotonic()
    while True:
        await asyncio.sleep(_PROGRESS_INTERVAL_SECONDS)
        if interrupt and interrupt.is_set():
            explorer.stop(Stop.INTERRUPTED)
        now = time.monotonic()
        report(_progress(explorer, active, now - started))
        if now - saved_at >= _CHECKPOINT_INTERVAL_SECONDS:
            saved_at = now
            try:
                explorer.checkpoint().save(folder, active.masker)
            except OSError as error:
                explorer.stop(Stop.CANNOT_RECORD, error.strerror or "")


def _progress(explorer: Explorer, active: Recording, seconds: float) -> Progress:
    action = next(iter(explorer.running.values()), None)
    return Progress(
        seconds=seconds,
        doing=active.masker.mask_url(action.describe()) if action else "",
        operations=len(explorer.coverage.operations),
        held=len(explorer.coverage.held),
        tried=explorer.frontier.tried,
        untried=len(explorer.frontier.pending),
    )


async def _cancel(*tasks: asyncio.Task[object]) -> None:
    """Cancel the tasks, and wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
