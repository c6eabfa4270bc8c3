"""One whole run of a site: crawl, accumulate, store, write the files, publish and announce."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from crawler.daemon.publish.delivery import deliver
from crawler.daemon.rejection import rejection_of, settings_hash
from crawler.daemon.retention import archive_recording
from crawler.errors import (
    CrawlError,
    CrawlInterruptedError,
    CredentialsRejectedError,
    PageError,
    SignInError,
    SignInUnclearError,
)
from crawler.explore.explorer import Stop
from crawler.locks import alone_in
from crawler.recording import observation_of, updated
from crawler.result import CrawlResult
from crawler.run import SCREENSHOT_NAME, Series
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.accumulate import Known
from har_to_tools.history.runs import Held, Run
from har_to_tools.history.store import Store
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.update import known_in

log = logging.getLogger("crawler.daemon")

LOCK_NAME = ".run.lock"
# Past a crawl's own time: for a slow sign-in, the last questions to the site, and closing the browser.
GRACE_SECONDS = 300.0


@dataclass(frozen=True)
class Job:
    """The site's files go to `output/name`, beside the store."""

    name: str
    site: Site
    output: Path

    @property
    def folder(self) -> Path:
        return self.output / self.name

    @property
    def store(self) -> Store:
        return Store(self.output)


Explore = Callable[[Series], Awaitable[CrawlResult]]


async def run_job(
    job: Job, explore: Explore, *, by_hand: bool = False, accept: bool = False
) -> tuple[Run, CrawlResult | None]:
    """A run that fails is returned as such. Raises `CrawlError` or `InputError` only if none could be stored."""
    store = job.store
    with alone_in(job.folder, f"Another run of {job.name} is in progress.", LOCK_NAME):
        await asyncio.to_thread(_prepare, job, by_hand)
        known = await asyncio.to_thread(_known, job)
        run = await asyncio.to_thread(store.begin_run, job.name, time.time())
        result = screenshot = newer = None
        try:
            async with asyncio.timeout(None if by_hand else job.site.max_time + GRACE_SECONDS):
                result = await explore(Series(known.catalog if known else None))
            result = await asyncio.to_thread(_accumulated, job, known, result, run, by_hand, accept)
            newer = result.update.known
        except SignInError as error:
            run.outcome, run.message = (
                "rejected" if isinstance(error, CredentialsRejectedError) else "failed",
                str(error),
            )
            if isinstance(error, CredentialsRejectedError | SignInUnclearError):
                run.settings_hash = await asyncio.to_thread(settings_hash, job.site)
            with suppress(OSError):
                screenshot = (job.folder / SCREENSHOT_NAME).read_bytes()
        except CrawlInterruptedError as error:
            run.outcome, run.message = "interrupted", str(error)
        except TimeoutError:
            run.outcome, run.message = (
                "failed",
                f"The crawl hung, and was ended after {time.time() - run.started:.0f} s.",
            )
        except (CrawlError, InputError, PageError, OSError) as error:
            run.outcome, run.message = "failed", str(error)
        except Exception as error:  # a fault of ours must not end the other sites' runs, or go unrecorded
            log.exception("run crashed", extra={"site": job.name})
            run.outcome, run.message = "failed", f"An internal error ({type(error).__name__}); the log has its trace."
        run.ended = time.time()
        await asyncio.to_thread(_keep, job, run, newer, screenshot, result)
        if run.outcome != "interrupted":
            await deliver(job.name, job.site, store, run)
    return run, result


def recover(job: Job) -> None:
    """After a kill: end the run that had no chance to, and bring the files up to the store."""
    with alone_in(job.folder, f"Another run of {job.name} is in progress.", LOCK_NAME):
        job.store.mark_lost(job.name)
        was_lost = [run.outcome for run in job.store.runs(job.name, 1)] == ["lost"]
        for draft in job.folder.glob(".*.tmp"):
            draft.unlink()
        if (known := job.store.known(job.name)) and (was_lost or _is_behind(job.folder, known.catalog)):
            write_folder(known.catalog, job.folder)


def _is_behind(folder: Path, catalog: Catalog) -> bool:
    with suppress(InputError):
        return Catalog.load(folder) != catalog
    return True


def _prepare(job: Job, by_hand: bool) -> None:
    job.store.prepare()
    job.store.mark_lost(job.name)
    if not by_hand and rejection_of(job.store.runs(job.name), job.site):
        raise CredentialsRejectedError(
            "The site rejected these credentials, so they are not tried again. "
            f"Change them, or confirm them with `har-crawler check {job.name}`."
        )


def _known(job: Job) -> Known | None:
    """A catalog from before the site had a history is where its history starts."""
    return job.store.known(job.name) or known_in(job.folder)


def _accumulated(
    job: Job, known: Known | None, result: CrawlResult, run: Run, by_hand: bool, accept: bool
) -> CrawlResult:
    """Fills in the run."""
    run.held = [Held(trip.rule, trip.reason, 0, has_tripped=True) for trip in result.new_trips]
    run.held += [Held(one.operation, one.reason, one.count, one.rule) for one in result.holds]
    observed = observation_of(result, job.site)
    result = updated(result, job.site, known, observed, accept=accept)
    update = result.update
    is_interrupted = result.stop is Stop.INTERRUPTED and not by_hand  # that is how a person ends a recording
    if result.catalog and not result.failed:
        run.outcome, run.message = (
            "interrupted" if is_interrupted else "ok",
            " ".join((result.ending, *update.notes, *result.findings.unmatched_overrides)),
        )
        run.operations, run.is_first, run.changes = len(result.catalog.operations), update.is_first, update.changes
        run.seen = sum(operation.samples > 0 for operation in observed.catalog.operations)
        return result
    if is_interrupted:
        run.outcome, run.message = "interrupted", result.ending
    elif update.problem and not result.broke_off:
        run.outcome, run.message = "unhealthy", update.problem
    else:
        run.outcome, run.message = "failed", update.problem or "The crawl saw no API call."
    # A history starts with a healthy run.
    return result if known else replace(result, catalog=None, update=replace(update, known=None))


def _keep(job: Job, run: Run, newer: Known | None, screenshot: bytes | None, result: CrawlResult | None) -> None:
    """The store comes first: the files can be written again from it."""
    job.store.end_run(run, newer, screenshot)
    try:
        if result and run.outcome != "interrupted":
            archive_recording(job.folder, run, job.site.keep_recordings)
        if newer:
            write_folder(newer.catalog, job.folder, result.findings.vocabulary.scanner if result else None)
    except (InputError, OSError) as error:
        run.delivery_problem = str(error)
