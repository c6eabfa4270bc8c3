"""Delivering a run's result: update each wiki, then notify the webhook. Failures are retried after the next run."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from crawler.daemon.publish.confluence import publish_to_confluence, render_for_confluence
from crawler.daemon.publish.git import publish_to_git, render_for_git
from crawler.daemon.publish.publication import Publication, digest
from crawler.daemon.publish.webhook import send_notifications
from crawler.gate.tripwire import Tripwire
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, LeakError, SiteError
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.wiki.pages import WikiPage
from har_to_tools.files import as_json
from har_to_tools.history.news import added_knowledge, api_facts, has_news, published_texts
from har_to_tools.history.runs import FailureCause, Run
from har_to_tools.history.store import Store
from har_to_tools.pipeline.assemble import matches_any
from har_to_tools.pipeline.output import openapi_version_for
from har_to_tools.privacy.scanning import Scanner
from har_to_tools.version import __version__

_STEP_TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class _Wiki:
    """A wiki that the site's pages are published to."""

    key: str  # identifies it in the store
    label: str  # names it in messages
    location: str  # when this changes, the pages are published again
    render: Callable[[Catalog], list[WikiPage]]
    upload: Callable[[Publication], Awaitable[None]]


async def deliver(name: str, site: Site, store: Store, run: Run) -> None:
    """Publish the site's catalog and notify its webhook. Failures are described in `run.delivery_problem`."""
    for wiki in _configured_wikis(site, store, run):
        if not await _try_step(f"Publishing to {wiki.label}", _publish(name, site, store, run, wiki), run, "wiki"):
            await asyncio.to_thread(store.mark_unpublished, run)
    await asyncio.to_thread(store.save_delivery_problem, run)
    await _try_step("The webhook", send_notifications(name, site, store), run, "webhook")
    await asyncio.to_thread(store.save_delivery_problem, run)


async def _try_step(label: str, step: Awaitable[None], run: Run, cause: FailureCause) -> bool:
    """Run one step and return whether it worked. A failure is appended to `run.delivery_problem`."""
    try:
        async with asyncio.timeout(_STEP_TIMEOUT_SECONDS):
            await step
    except (SiteError, InputError, LeakError, OSError) as error:
        reason = "it timed out." if isinstance(error, TimeoutError) else str(error)
        run.delivery_problem = f"{run.delivery_problem} {label} failed: {reason}".lstrip()
        run.cause = run.cause or cause
        return False
    return True


def _configured_wikis(site: Site, store: Store, run: Run) -> Iterator[_Wiki]:
    if git := site.publish.git:
        _, _, url_without_credentials = git.url.get_secret_value().rpartition("@")
        location = str((url_without_credentials, git.branch, git.page))
        upload = partial(publish_to_git, site, git, store, run)
        yield _Wiki("git", "git", location, partial(render_for_git, git), upload)
    if confluence := site.publish.confluence:
        render = partial(render_for_confluence, confluence)
        upload = partial(publish_to_confluence, site, confluence, store, run)
        yield _Wiki("confluence", "Confluence", str(confluence), render, upload)


async def _publish(name: str, site: Site, store: Store, run: Run, wiki: _Wiki) -> None:
    """Upload the site's pages, if they have news or have lost a text."""
    if prepared := await asyncio.to_thread(_prepare, name, site, store, run, wiki):
        publication, digests = prepared
        await asyncio.to_thread(store.mark_published, name, wiki.key, "")  # a failure may leave any mix of versions
        await wiki.upload(publication)
        await asyncio.to_thread(store.mark_published, name, wiki.key, " ".join(digests))


def _prepare(name: str, site: Site, store: Store, run: Run, wiki: _Wiki) -> tuple[Publication, list[str]] | None:
    """Return what to publish and its digests. None if the wiki need not change."""
    stored = store.named_catalog(name)
    if not stored:
        return None
    scanner = Scanner(site.secrets())
    catalog = scanner.redact(stored.catalog)  # it may be older than this run, and unchecked
    folder = store.folder / name
    version = openapi_version_for(site.openapi, folder)

    # An effect that a rule or the tripwire has settled is news too.
    rules = [replace(rule, query=()) for rule in (*site.allow, *site.deny, *Tripwire(folder).rules)]
    ruled_effects = [operation.effect for operation in catalog.operations if matches_any(rules, operation)]
    settings = __version__, wiki.location, version, ruled_effects
    digests = [digest(settings, catalog.changed_on, api_facts(catalog), added_knowledge(catalog))]
    digests += sorted(map(digest, published_texts(catalog)))
    published = (store.published_digest(name, wiki.key) or "").split()
    if published and set(published) <= set(digests) and not has_news(run.changes, catalog):
        return None

    publication = Publication(name, wiki.render(catalog), to_openapi(catalog, version))
    pages = "\n".join(f"{title}\n{content}" for title, content in publication.pages)
    scanner.check({"A page": pages.encode(), "openapi.json": as_json(publication.openapi)})
    return publication, digests
