"""One complete run of a site: crawl, update the catalog, store it, write the files, publish and notify."""

import asyncio
import gzip
import logging
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from crawler.daemon.causes import cause_of_error, cause_of_stop
from crawler.daemon.fleet.files import fetch_files, read_run_files, sharing_trips, sync_site_files
from crawler.daemon.publish.delivery import deliver
from crawler.daemon.review import Review
from crawler.daemon.schedule import describe_rejected, find_rejection, hash_settings
from crawler.errors import CrawlInterruptedError, PageError
from crawler.explore.explorer import Stop
from crawler.gate.har_writer import FILE_NAME as RECORDING_NAME
from crawler.gate.har_writer import PREVIOUS_NAME
from crawler.locks import exclusive_lock
from crawler.recording import add_crawl_to_catalog, observe_crawl
from crawler.result import CrawlResult
from crawler.run import SCREENSHOT_NAME
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import (
    CrawlError,
    CredentialsRejectedError,
    InputError,
    SignInError,
    SignInUnclearError,
)
from har_to_tools.export.folder import written_openapi_version
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.database import StoreError
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from har_to_tools.pipeline.output import openapi_version_for, write_folder
from har_to_tools.pipeline.update import load_site_catalog

log = logging.getLogger("crawler.daemon")

RUN_LOCK_NAME = ".run.lock"
# Added to a crawl's `max_time`, for a slow sign-in, the final checks of the site, and closing the browser.
GRACE_SECONDS = 300.0

_ARCHIVE_FOLDER = "recordings"
_GOOD_SUFFIX = ".har.gz"
_FAILED_SUFFIX = ".failed.har.gz"

Explore = Callable[[Catalog | None], Awaitable[CrawlResult]]


@dataclass(frozen=True)
class Job:
    """A site to run. Its files go to a folder of its name, in the store's folder."""

    name: str
    site: Site
    store: Store
    worker: str = ""  # the name of this daemon in a fleet

    @property
    def folder(self) -> Path:
        return self.store.folder / self.name

    @property
    def openapi_version(self) -> OpenApiVersion:
        return openapi_version_for(self.site.openapi, self.folder)

    def lock(self) -> AbstractContextManager[None]:
        return exclusive_lock(self.folder, f"Another run of {self.name} is in progress.", RUN_LOCK_NAME)


async def run_job(
    job: Job, explore: Explore, *, interactive: bool = False, accept: bool = False
) -> tuple[Run, CrawlResult | None]:
    """Crawl the site with `explore`, then store and deliver the result.

    A failed run is returned like any other. Raises `CrawlError` or `InputError` only if no run could be stored.
    """
    with job.lock():
        await asyncio.to_thread(_prepare, job, interactive)
        previous = await asyncio.to_thread(_load_previous, job)
        run = await asyncio.to_thread(job.store.begin_run, job.name, time.time(), job.worker)
        result = screenshot = latest = None
        time_limit = (job.site.max_time + GRACE_SECONDS) * len(job.site.for_each_login())
        try:
            async with (
                sharing_trips(job.store, job.name) if job.store.database.is_shared else nullcontext(),
                asyncio.timeout(None if interactive else time_limit),
            ):
                result = await explore(previous.catalog if previous else None)
            result = await asyncio.to_thread(_apply_result, job, run, result, previous, interactive, accept)
            latest = result.update.known
        except SignInError as error:
            run.outcome = "rejected" if isinstance(error, CredentialsRejectedError) else "failed"
            run.message, run.cause = str(error), cause_of_error(error)
            if isinstance(error, CredentialsRejectedError | SignInUnclearError):
                run.settings_hash = await asyncio.to_thread(hash_settings, job.site.as_role(error.role))
            with suppress(OSError):
                screenshot = (job.folder / SCREENSHOT_NAME).read_bytes()
        except CrawlInterruptedError as error:
            run.outcome = "interrupted"
            run.message = str(error)
        except TimeoutError:
            run.outcome, run.cause = "failed", "hung"
            run.message = f"The crawl hung and was stopped after {time.time() - run.started:.0f} s."
        except (CrawlError, InputError, PageError, OSError) as error:
            run.outcome = "failed"
            run.message, run.cause = str(error), cause_of_error(error)
        except Exception as error:  # a bug of ours must be recorded, and must not stop the other sites
            log.exception("run crashed", extra={"site": job.name})
            run.outcome = "failed"
            run.message = f"Internal error ({type(error).__name__}). See the log for the traceback."
        run.ended = time.time()
        await asyncio.to_thread(_save, job, run, latest, screenshot, result)
        if run.outcome != "interrupted":
            await deliver(job.name, job.site, job.store, run)
    return run, result


def recover(job: Job) -> None:
    """Clean up after a killed process: mark its run as lost, and rewrite the site's files from the store."""
    with job.lock():
        job.store.mark_lost(job.name)
        was_lost = any(run.outcome == "lost" for run in job.store.runs(job.name, 1))
        for temporary_file in job.folder.glob(".*.tmp"):
            temporary_file.unlink()
        stored = job.store.named_catalog(job.name)
        if stored and (was_lost or _is_out_of_date(job, stored.catalog)):
            write_folder(stored.catalog, job.folder, openapi_version=job.openapi_version)


def _is_out_of_date(job: Job, catalog: Catalog) -> bool:
    try:
        return Catalog.load(job.folder) != catalog or written_openapi_version(job.folder) != job.openapi_version
    except InputError:
        return True


def _prepare(job: Job, interactive: bool) -> None:
    """Check the store, and refuse to send credentials that the site has already rejected."""
    job.store.prepare()
    job.store.mark_lost(job.name)
    if not interactive and (rejection := find_rejection(job.store.runs(job.name), job.site)):
        raise CredentialsRejectedError(
            f"The site rejected {describe_rejected(rejection, job.site)}, so they are not tried again. "
            f"Change them, or confirm them with `har-crawler check {job.name}`."
        )
    if job.store.database.is_shared:
        fetch_files(job.store, job.name, job.worker)


def _load_previous(job: Job) -> SiteCatalog | None:
    """Load the stored catalog. A site with no history starts from the catalog in its folder, if there is one."""
    return job.store.named_catalog(job.name) or load_site_catalog(job.folder)


def _apply_result(
    job: Job, run: Run, result: CrawlResult, previous: SiteCatalog | None, interactive: bool, accept: bool
) -> CrawlResult:
    """Merge the crawl into the previous catalog, and record the outcome in `run`."""
    try:
        observed = observe_crawl(result, job.site, job.name)
    finally:  # a trip must be reported even if the recording cannot be converted
        review = Review(result.findings.vocabulary)
        run.held = review.held(result.new_trips, result.holds)
        run.passed = review.passed(result.passed_lines)
    result = add_crawl_to_catalog(result, job.site, previous, observed, accept=accept)
    update = result.update
    # An interrupt is the normal way to end an interactive recording.
    is_interrupted = result.stop is Stop.INTERRUPTED and not interactive

    if result.catalog and not result.failed:
        run.outcome = "interrupted" if is_interrupted else "ok"
        run.message = " ".join((result.ending, *update.notes, *result.findings.unmatched_overrides))
        run.operations = len(result.catalog.operations)
        run.seen = sum(operation.samples > 0 for operation in observed.catalog.operations)
        run.is_first = update.is_first
        run.changes = update.changes
        return result

    if is_interrupted:
        run.outcome, run.message = "interrupted", result.ending
    elif update.problem and not result.broke_off:
        run.outcome, run.message = "unhealthy", update.problem
    else:
        run.outcome, run.message = "failed", update.problem or "The crawl saw no API call."
        run.cause = cause_of_stop(result.stop) if update.problem else "no-api-call"
    if previous:
        return result
    # Only a healthy run may start a site's history.
    return replace(result, catalog=None, update=replace(update, known=None))


def _save(job: Job, run: Run, latest: SiteCatalog | None, screenshot: bytes | None, result: CrawlResult | None) -> None:
    """Store the run, then write the site's files. The store comes first, because the files can be rebuilt from it."""
    if job.store.database.is_shared:
        try:
            sync_site_files(job.store, job.name)
        except StoreError:
            raise
        except InputError as error:  # a file that was edited meanwhile must not cost the run
            run.delivery_problem = str(error)
            run.cause = run.cause or cause_of_error(error)
        job.store.end_run(run, latest, screenshot, read_run_files(job.store, job.name))
    else:
        job.store.end_run(run, latest, screenshot)
    try:
        if result and run.outcome != "interrupted":
            _archive_recording(job.folder, run, job.site.keep_recordings)
        if latest:
            scanner = result.findings.vocabulary.scanner if result else None
            write_folder(latest.catalog, job.folder, scanner, job.openapi_version)
    except (InputError, OSError) as error:
        run.delivery_problem = str(error)
        run.cause = run.cause or cause_of_error(error)


def _archive_recording(folder: Path, run: Run, keep: int) -> None:
    """Add a compressed copy of the run's recording to the archive, and delete the oldest copies."""
    archive = folder / _ARCHIVE_FOLDER
    recording = folder / RECORDING_NAME
    (folder / PREVIOUS_NAME).unlink(missing_ok=True)
    if keep and recording.is_file():
        archive.mkdir(mode=0o700, exist_ok=True)
        started = datetime.fromtimestamp(run.started, UTC)
        suffix = _FAILED_SUFFIX if run.failed else _GOOD_SUFFIX
        _compress(recording, archive / f"{started:%Y%m%dT%H%M%SZ}-{run.id}{suffix}")
    _prune_archive(archive, keep)


def _compress(source: Path, target: Path) -> None:
    """Write a gzipped copy atomically. Only its owner can read it."""
    temporary_file = source.with_name(f".{source.name}.gz.tmp")
    try:
        with (
            source.open("rb") as reader,
            open(temporary_file, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as writer,
            gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=writer) as compressor,
        ):
            shutil.copyfileobj(reader, compressor)
        temporary_file.replace(target)
    finally:
        temporary_file.unlink(missing_ok=True)


def _prune_archive(archive: Path, keep: int) -> None:
    """Keep the newest `keep` good recordings, and the newest failed one.

    They are counted separately, so that the retries during an outage do not push out the good recordings.
    """
    newest_first = sorted(archive.glob("????????T??????Z-*.har.gz"), reverse=True)
    failed = [path for path in newest_first if path.name.endswith(_FAILED_SUFFIX)]
    good = [path for path in newest_first if path not in failed]
    keep_failed = min(keep, 1)
    for path in good[keep:] + failed[keep_failed:]:
        path.unlink()
