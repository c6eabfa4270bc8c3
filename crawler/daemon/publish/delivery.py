"""Delivering a run's result: update each wiki, then notify the webhook. Failures are retried after the next run."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from crawler.daemon.publish.confluence import publish_to_confluence
from crawler.daemon.publish.git import publish_to_git
from crawler.daemon.publish.webhook import send_notifications
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import LeakError, SiteError
from har_to_tools.export.wiki.rendering import to_confluence, to_markdown
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from har_to_tools.privacy.scanning import Scanner

_STEP_TIMEOUT_SECONDS = 180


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
    for wiki in _configured_wikis(name, site, run):
        if not await _try_step(f"Publishing to {wiki.label}", _publish(name, site, store, wiki), run):
            await asyncio.to_thread(store.mark_unpublished, run)
    await asyncio.to_thread(store.save_delivery_problem, run)
    await _try_step("The webhook", send_notifications(name, site, store), run)
    await asyncio.to_thread(store.save_delivery_problem, run)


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
    stored = await asyncio.to_thread(store.site_catalog, name)
    if not stored:
        return
    page = await asyncio.to_thread(render_checked_page, stored.catalog, wiki.render, site)
    digest = hashlib.sha256(json.dumps([wiki.location, page]).encode()).hexdigest()
    if digest != await asyncio.to_thread(store.published_digest, name, wiki.key):
        await wiki.upload(page)
        await asyncio.to_thread(store.mark_published, name, wiki.key, digest)


def render_checked_page(catalog: Catalog, render: Callable[[Catalog], str], site: Site) -> str:
    """Render the page and check it for credentials. The stored catalog may be older than this run, and unchecked."""
    scanner = Scanner(site.login.secrets())
    page = render(scanner.redact(catalog))
    scanner.check({"The page": page.encode()})
    return page
