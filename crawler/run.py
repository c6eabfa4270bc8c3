"""One whole crawl: sign in, explore behind the gate, and convert the recording."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from crawler.browser.session import gated_browser
from crawler.browser.window import Window, within_time
from crawler.errors import CrawlError, CrawlInterruptedError, PageError, SignInError
from crawler.explore.checkpoint import drop_checkpoint, load_checkpoint
from crawler.explore.discovery import OtherSources
from crawler.explore.explorer import Explorer, Stop
from crawler.explore.frontier import Strategy
from crawler.explore.recheck import Recheck
from crawler.explore.untried import Untried
from crawler.recording import Recording, converted, recording
from crawler.result import CrawlResult, Progress
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import validate
from har_to_tools.config.site import Site
from har_to_tools.files import replace_files
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.update import known_in

SCREENSHOT_NAME = "sign-in-failed.png"
_SIGN_IN_SECONDS = 180
_PROGRESS_SECONDS = 0.25
_CHECKPOINT_SECONDS = 2.0


@dataclass(frozen=True)
class Series:
    catalog: Catalog | None  # what the earlier runs found


def default_folder(site: Site) -> Path:
    return Path("out", re.sub(r"[^\w.-]+", "-", site.origin.partition("://")[2]))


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

    Setting `interrupt` ends the crawl early, with what it has. Raises `CrawlError` if the site cannot be
    opened or signed in to, and `InputError` on a bad setting. `safe_mode=False` lets writes reach the site.
    """
    site = validate(Site, {"url": site}) if isinstance(site, str) else site
    folder = Path(output) if output is not None else default_folder(site)
    known = await asyncio.to_thread(known_in, folder)
    result = await explore_site(
        site,
        folder,
        safe_mode=safe_mode,
        resume=resume,
        strategy=strategy,
        on_progress=on_progress,
        interrupt=interrupt,
        series=Series(known.catalog if known else None),
    )
    return await converted(result, site, known)


async def explore_site(
    site: Site,
    folder: Path,
    *,
    safe_mode: bool = True,
    resume: bool = True,
    strategy: Strategy = "ranked",
    on_progress: Callable[[Progress], None] | None = None,
    interrupt: asyncio.Event | None = None,
    series: Series,
) -> CrawlResult:
    """The crawl up to its recording. It is one of a series of runs that add up."""
    started = time.monotonic()
    report = on_progress or (lambda progress: None)
    report(Progress(0, "Starting the browser"))
    async with recording(site, folder, safe_mode=safe_mode) as active, gated_browser(site, active.gate) as gated:
        explorer = Explorer(site, gated, active.journal, active.masker, strategy)
        recheck = Recheck(active.gate, series.catalog)
        others = OtherSources(site, active.gate, active.masker)
        saved = load_checkpoint(folder, site.url) if resume else None
        if saved:
            active.journal.continue_from_last()
        window = await gated.new_window()
        report(Progress(time.monotonic() - started, "Signing in"))
        await _sign_in(site, explorer, window, active, folder, interrupt)
        active.journal.publish()
        if saved:
            explorer.resume(saved)
        else:
            drop_checkpoint(folder)
        explorer.frontier.overdue = Untried.load(folder)
        watcher = asyncio.create_task(_watch(explorer, active, folder, started, report, interrupt))
        try:
            stop = await explorer.explore(window, started + site.max_time)
        except PageError as error:
            raise CrawlError(f"The browser failed on the first page: {active.masker.url(str(error))}") from None
        finally:
            watcher.cancel()
            await asyncio.gather(watcher, return_exceptions=True)
        seconds = time.monotonic() - started
        if stop.is_whole or stop is Stop.SITE_LOST:  # what was tried in an outage must be tried again
            drop_checkpoint(folder)
        else:
            with suppress(OSError):
                explorer.checkpoint().save(folder, active.masker)
        outage = await recheck.outage() if stop.is_whole else ""
        rechecked = {}
        if stop.is_whole and not outage:
            with suppress(OSError):
                Untried.of(explorer.checkpoint().pending).save(folder, active.masker)
            rechecked = await recheck.ask_for_the_missed()
    findings = Findings()
    if site.discover and stop.is_whole and not outage:  # with the browser closed, and its memory free
        report(Progress(seconds, "Looking for a spec, and reading the scripts"))
        findings = await others.search(interrupt)
    result = CrawlResult(
        folder=folder,
        catalog=None,
        stop=stop,
        seconds=seconds,
        tried=explorer.frontier.tried,
        untried=[
            active.masker.url(action.describe())
            for action in sorted(explorer.checkpoint().pending, key=lambda a: -a.prior)
        ],
        skipped=explorer.frontier.skipped,
        troubles=dict(explorer.troubles),
        problem=active.masker.text(explorer.problem),
        resumed=saved is not None,
        rechecked=rechecked,
        outage=outage,
        findings=findings,
    )
    return active.account(result)


async def try_sign_in(site: Site, folder: Path) -> None:
    """Sign in and no more. Raises as `crawl` does."""
    async with recording(site, folder) as active, gated_browser(site, active.gate) as gated:
        explorer = Explorer(site, gated, active.journal, active.masker, "ranked")
        await _sign_in(site, explorer, await gated.new_window(), active, folder, None)


async def _sign_in(
    site: Site, explorer: Explorer, window: Window, active: Recording, folder: Path, interrupt: asyncio.Event | None
) -> None:
    screenshot = folder / SCREENSHOT_NAME
    screenshot.unlink(missing_ok=True)
    window.activity.page_id = active.journal.page(site.url, "", started := time.time())
    signing_in = asyncio.create_task(explorer.session.start(window))
    interrupted = asyncio.create_task((interrupt or asyncio.Event()).wait())
    try:
        await asyncio.wait((signing_in, interrupted), timeout=_SIGN_IN_SECONDS, return_when="FIRST_COMPLETED")
        if interrupted.done():
            raise CrawlInterruptedError("Interrupted while signing in.")
        if not signing_in.done():
            raise SignInError(f"Signing in did not end within {_SIGN_IN_SECONDS} seconds.")
        signing_in.result()
    except SignInError as error:
        message = active.masker.text(str(error))
        with suppress(PageError, OSError):
            replace_files({screenshot: await within_time(window.tab.screenshot())}, mode=0o600)
            message += f" The page as it was: {screenshot}"
        raise type(error)(message) from None
    finally:
        signing_in.cancel()
        interrupted.cancel()
        await asyncio.gather(signing_in, interrupted, return_exceptions=True)
    active.journal.note_load(window.activity.page_id, "", time.time() - started)


async def _watch(
    explorer: Explorer,
    active: Recording,
    folder: Path,
    started: float,
    report: Callable[[Progress], None],
    interrupt: asyncio.Event | None,
) -> None:
    saved_at = time.monotonic()
    while True:
        await asyncio.sleep(_PROGRESS_SECONDS)
        if interrupt and interrupt.is_set():
            explorer.stop(Stop.INTERRUPTED)
        action = next(iter(explorer.running.values()), None)
        findings, frontier = explorer.findings, explorer.frontier
        doing = active.masker.url(action.describe()) if action else ""
        now = time.monotonic()
        report(
            Progress(
                now - started,
                doing,
                len(findings.operations),
                len(findings.held),
                frontier.tried,
                len(frontier.pending),
            )
        )
        if now - saved_at >= _CHECKPOINT_SECONDS:
            saved_at = now
            try:
                explorer.checkpoint().save(folder, active.masker)
            except OSError as error:
                explorer.stop(Stop.CANNOT_RECORD, error.strerror or "")
