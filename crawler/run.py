"""Running a crawl: sign in, explore behind the gate, and convert the recording."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from crawler.browser.session import gated_browser
from crawler.browser.window import Window, with_timeout
from crawler.errors import CrawlInterruptedError, PageError
from crawler.explore.checkpoint import Checkpoint, Untried, drop_checkpoint, load_checkpoint
from crawler.explore.discovery import CrawlDiscovery
from crawler.explore.explorer import Explorer, Stop
from crawler.explore.frontier import Strategy
from crawler.explore.own_reads import OwnReads
from crawler.explore.recheck import Recheck
from crawler.recording import Recording, convert_crawl, start_recording
from crawler.result import CrawlResult, Progress, ProgressMeter
from har_to_tools.auth.saved_session import CRAWL_FILE_NAME
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import validate_settings
from har_to_tools.config.site import Site
from har_to_tools.errors import CrawlError, SignInError
from har_to_tools.files import replace_files
from har_to_tools.har.roles import file_name_for
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.update import load_site_catalog
from har_to_tools.stopping import cancel_and_wait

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
    """Crawl once with each login, and look for specs and scripts. This writes the recording, but makes no catalog.

    The first crawl that fails ends the run, since a catalog without that role's part would be taken for a change.
    """
    meter = ProgressMeter(on_progress)
    meter.report("Starting the browser")
    first, *others = site.for_each_login()
    async with start_recording(first, folder, safe_mode=safe_mode) as active:
        resume = resume and load_checkpoint(folder, site.url, first.role) is not None
        if resume:
            active.har_writer.continue_from_last()

        async def crawl_as(as_role: Site) -> CrawlResult:
            checkpoint = load_checkpoint(folder, site.url, as_role.role) if resume else None
            return await _crawl_once(as_role, folder, active, checkpoint, strategy, meter, interrupt, previous_catalog)

        result = await crawl_as(first)
        for as_role in others:
            if not result.stop.is_whole or result.outage:
                break
            if interrupt and interrupt.is_set():
                result = replace(result, stop=Stop.INTERRUPTED)
                break
            try:
                result = result.followed_by(await crawl_as(as_role))
            except CrawlInterruptedError:
                result = replace(result, stop=Stop.INTERRUPTED)
            except CrawlError:  # or each retry would build on the same, ever older crawls
                drop_checkpoint(folder)
                raise
        if result.stop.is_whole or result.stop is Stop.SITE_LOST:  # what was tried during an outage is tried again
            drop_checkpoint(folder)
    return active.finish(result)


async def _crawl_once(
    site: Site,
    folder: Path,
    active: Recording,
    checkpoint: Checkpoint | None,
    strategy: Strategy,
    meter: ProgressMeter,
    interrupt: asyncio.Event | None,
    previous_catalog: Catalog | None,
) -> CrawlResult:
    """Sign in with one login in a fresh browser, explore for up to `max_time`, and leave a checkpoint."""
    deadline = time.monotonic() + site.max_time
    role = meter.role = site.role
    await active.switch_login(site)
    async with CrawlDiscovery(site, active.gate, active.masker, folder) as discovery:
        async with gated_browser(site, active.gate) as browser:
            explorer = Explorer(site, browser, active.har_writer, active.masker, strategy)
            explorer.focus = site.focus
            meter.explorers.append(explorer)
            recheck = Recheck(active.gate, previous_catalog, role)
            own_reads = OwnReads(active.gate, site.rate) if site.discover else None

            window = await browser.new_window()
            meter.report("Signing in")
            await _sign_in(site, explorer, window, active, folder / SCREENSHOT_NAME, interrupt)
            if not (checkpoint or active.har_writer.is_published):
                drop_checkpoint(folder)
            active.har_writer.publish()  # only now, so that a failed sign-in does not replace the last recording

            if checkpoint:
                explorer.resume(checkpoint)
            explorer.frontier.overdue = Untried.load(folder, role)
            tasks = [asyncio.create_task(_monitor(explorer, active, folder, meter, interrupt))]
            if own_reads:
                discovery.start(partial(_aim_at, explorer, own_reads))
                tasks.append(asyncio.create_task(own_reads.run(deadline)))
            try:
                stop = await explorer.explore(window, deadline)
            except PageError as error:
                message = active.masker.mask_url(str(error))
                raise CrawlError(f"The browser failed on the first page: {message}") from None
            finally:
                await cancel_and_wait(*tasks)
            seconds = meter.seconds
            left = explorer.checkpoint()
            untried = sorted(left.pending, key=lambda action: -action.prior)
            if stop.is_whole:  # if a later step is interrupted, this login only signs in and searches again
                left.pending = []
            with suppress(OSError):
                left.save(folder, active.masker, role)
            await explorer.session.save(window, folder / file_name_for(role, CRAWL_FILE_NAME))

        outage = await recheck.check_for_outage() if stop.is_whole else ""
        findings, rechecked = Findings(), {}
        if stop.is_whole and not outage:
            if not checkpoint or checkpoint.pending:
                with suppress(OSError):
                    Untried.of(untried).save(folder, active.masker, role)
            if own_reads:
                meter.report("Looking for a spec, and reading the scripts")
                findings = await discovery.finish(interrupt)
                await own_reads.finish(deadline, interrupt)
                own_reads.drop_missing(findings)
            rechecked = await recheck.send_missed_reads()

    problem = active.masker.mask_text(explorer.problem)
    return CrawlResult(
        folder=folder,
        catalog=None,
        stop=stop,
        seconds=seconds,
        tried=explorer.frontier.tried,
        untried=[active.masker.mask_url(action.describe()) for action in untried],
        missed=explorer.missed(),
        skipped=explorer.frontier.skipped,
        troubles=dict(explorer.incidents),
        problem=_naming_login(role, problem) if problem else "",
        resumed=checkpoint is not None,
        rechecked={role: rechecked},
        outage=outage,
        findings=findings,
    )


def _naming_login(role: str, message: str) -> str:
    return f"Login '{role}': {message}" if role else message


def _aim_at(explorer: Explorer, own_reads: OwnReads, findings: Findings) -> None:
    own_reads.aim_at(findings)
    explorer.aim_at([operation for bundle in findings.bundles for operation in bundle.operations])


async def try_sign_in(site: Site, folder: Path) -> None:
    """Sign in with each login, and do nothing else. Raises the same errors as `crawl`, once all were tried."""
    errors = []
    for as_role in site.for_each_login():
        screenshot = folder / file_name_for(as_role.role, SCREENSHOT_NAME)
        try:
            async with start_recording(as_role, folder) as active, gated_browser(as_role, active.gate) as browser:
                explorer = Explorer(as_role, browser, active.har_writer, active.masker, "ranked")
                await _sign_in(as_role, explorer, await browser.new_window(), active, screenshot, None)
        except SignInError as error:
            errors.append(error)
    if errors:
        errors[0].args = (" ".join(map(str, errors)),)
        raise errors[0]


async def _sign_in(
    site: Site, explorer: Explorer, window: Window, active: Recording, screenshot: Path, interrupt: asyncio.Event | None
) -> None:
    """Sign in, unless a timeout or `interrupt` comes first. If it fails, save a screenshot of the page."""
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
        error.args, error.role = (_naming_login(site.role, message),), site.role
        raise error from None
    finally:
        await cancel_and_wait(signing_in, interrupted)
    active.har_writer.note_load(window.activity.page_id, "", time.time() - started)


async def _monitor(
    explorer: Explorer,
    active: Recording,
    folder: Path,
    meter: ProgressMeter,
    interrupt: asyncio.Event | None,
) -> None:
    """Until it is cancelled: report progress, save checkpoints, and stop the explorer when `interrupt` is set."""
    saved_at = time.monotonic()
    while True:
        await asyncio.sleep(_PROGRESS_INTERVAL_SECONDS)
        if interrupt and interrupt.is_set():
            explorer.stop(Stop.INTERRUPTED)
        now = time.monotonic()
        action = next(iter(explorer.running.values()), None)
        meter.report(active.masker.mask_url(action.describe()) if action else "")
        if now - saved_at >= _CHECKPOINT_INTERVAL_SECONDS:
            saved_at = now
            try:
                explorer.checkpoint().save(folder, active.masker, meter.role)
            except OSError as error:
                explorer.stop(Stop.CANNOT_RECORD, error.strerror or "")
