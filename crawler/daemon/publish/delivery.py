"""Delivering a run's result: update each wiki, then notify the webhook. Failures are retried after the next run."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from crawler.daemon.publish.confluence import publish_to_confluence
from crawler.daemon.publish.git import publish_to_git
from crawler.daemon.publish.webhook import RUNS_CONSIDERED, send_notifications
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import LeakError, SiteError
from har_to_tools.export.wiki.rendering import to_confluence, to_markdown
from har_to_tools.files import as_json, replace_files
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from har_to_tools.privacy.scanning import Scanner

_STEP_TIMEOUT_SECONDS = 180
_FAILURES_FILE_NAME = "publish-failures.json"


@dataclass(frozen=True)
class _Wiki:
    """A wiki that the site's page is published to."""

    key: str  # identifies it in the store
    label: str  # names it in messages
    location: str  # when this changes, the page is published again
    render: Callable[[Catalog], str]
    upload: Callable[[str], Awaitable[None]]


async def deliver(name: str, site: Site, store: Store, run: Run) -> None:
    """Publish the site's catalog and notify its webhook. Failures are described in `run.delivery_problem`."""
    publishing_failed = False
    for wiki in _configured_wikis(name, site, run):
        if not await _try_step(f"Publishing to {wiki.label}", _publish(name, site, store, wiki), run):
            publishing_failed = True
    failures_file = store.path.parent / name / _FAILURES_FILE_NAME
    unpublished_runs = await asyncio.to_thread(_update_publish_failures, failures_file, run, publishing_failed)
    await asyncio.to_thread(store.note_delivery, run)
    await _try_step("The webhook", send_notifications(name, site, store, unpublished_runs), run)
    await asyncio.to_thread(store.note_delivery, run)


async def _try_step(label: str, step: Awaitable[None], run: Run) -> bool:
    """Run one step and return whether it worked. A failure is appended to `run.delivery_problem`."""
    try:
        async with asyncio.timeout(_STEP_TIMEOUT_SECONDS):
            await step
    except (SiteError, LeakError, OSError) as error:
        reason = "it timed out." if isinstance(error, TimeoutError) else str(error)
        run.delivery_problem = f"{run.delivery_problem} {label} failed: {reason}".lstrip()
        return False
    return True


def _configured_wikis(name: str, site: Site, run: Run) -> Iterator[_Wiki]:
    if git := site.publish.git:
        _, _, url_without_credentials = git.url.get_secret_value().rpartition("@")
        location = str((url_without_credentials, git.branch, git.page))
        yield _Wiki("git", "git", location, to_markdown, partial(publish_to_git, name, site, git, run))
    if confluence := site.publish.confluence:
        upload = partial(publish_to_confluence, name, site, confluence, run)
        yield _Wiki("confluence", "Confluence", str(confluence), to_confluence, upload)


async def _publish(name: str, site: Site, store: Store, wiki: _Wiki) -> None:
    """Upload the site's page, unless the wiki already has this version."""
    stored = await asyncio.to_thread(store.known, name)
    if not stored:
        return
    page = await asyncio.to_thread(_scanned_page, stored.catalog, wiki.render, site)
    digest = hashlib.sha256(json.dumps([wiki.location, page]).encode()).hexdigest()
    if digest != await asyncio.to_thread(store.published, name, wiki.key):
        await wiki.upload(page)
        await asyncio.to_thread(store.note_published, name, wiki.key, digest)


def _scanned_page(catalog: Catalog, render: Callable[[Catalog], str], site: Site) -> str:
    """Render the page and check it for credentials. The stored catalog may be older than this run, and unchecked."""
    scanner = Scanner(site.login.secrets())
    page = render(scanner.redacted(catalog))
    scanner.check({"The page": page.encode()})
    return page


def _update_publish_failures(path: Path, run: Run, has_failed: bool) -> list[int]:
    """Record whether publishing failed in this run, and return the ids of the recent runs in which it did.

    The store has only the message of a delivery problem, not its kind, so these ids are kept in a file.
    If the file is lost, the webhook is told of the same failure twice, or is not told of a recovery.
    """
    saved_ids: list[int] = []
    with suppress(OSError, ValueError):
        saved_ids = msgspec.json.decode(path.read_bytes(), type=list[int])
    # A higher id is left over from a history database that has since been replaced.
    run_ids = [run_id for run_id in saved_ids if run_id < run.id]
    if has_failed:
        run_ids.append(run.id)
    if run_ids != saved_ids:
        with suppress(OSError):  # a full disk must not stop the notification
            replace_files({path: as_json(run_ids[-RUNS_CONSIDERED:])})
    return run_ids
