"""After a run: bring each wiki up to date, then tell the webhook. What fails is tried again after the next run."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from functools import partial

from crawler.daemon.publish.confluence import publish_to_confluence
from crawler.daemon.publish.git import publish_to_git
from crawler.daemon.publish.service import StatusError
from crawler.daemon.publish.webhook import announce, is_news
from har_to_tools.auth.failures import is_outage
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.errors import LeakError, SiteError
from har_to_tools.export.wiki.rendering import to_confluence, to_markdown
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from har_to_tools.privacy.scanning import Scanner

_SECONDS = 180
_BACKLOG = 20
_WRONG_ADDRESS = (401, 403, 404)


async def deliver(name: str, site: Site, store: Store, run: Run) -> None:
    """A failure goes into `run.delivery_problem`."""

    async def attempt(what: str, work: Awaitable[None]) -> None:
        try:
            async with asyncio.timeout(_SECONDS):
                await work
        except (SiteError, LeakError, OSError) as error:
            reason = "it timed out." if isinstance(error, TimeoutError) else str(error)
            run.delivery_problem = f"{run.delivery_problem} {what} failed: {reason}".lstrip()

    async def publish(target: str, place: object, render: Callable[[Catalog], str], send: Send) -> None:
        if known := await asyncio.to_thread(store.known, name):
            page = await asyncio.to_thread(_scanned_page, known.catalog, render, site)
            digest = hashlib.sha256(json.dumps([str(place), page]).encode()).hexdigest()
            if digest != await asyncio.to_thread(store.published, name, target):
                await send(page, run)
                await asyncio.to_thread(store.note_published, name, target, digest)

    if wiki := site.publish.git:
        place = (wiki.url.get_secret_value().rpartition("@")[2], wiki.branch, wiki.page)
        await attempt(
            "Publishing to git", publish("git", place, to_markdown, partial(publish_to_git, name, site, wiki))
        )
    if space := site.publish.confluence:
        send = partial(publish_to_confluence, name, site, space)
        await attempt("Publishing to Confluence", publish("confluence", space, to_confluence, send))
    await asyncio.to_thread(store.note_delivery, run)
    await attempt("The webhook", _announce_all(name, site, store))
    await asyncio.to_thread(store.note_delivery, run)


def _scanned_page(catalog: Catalog, render: Callable[[Catalog], str], site: Site) -> str:
    """The store may hold a catalog from before this run, which no scan has seen."""
    scanner = Scanner(site.login.secrets())
    page = render(scanner.redacted(catalog))
    scanner.check({"The page": page.encode()})
    return page


Send = Callable[[str, Run], Awaitable[None]]


async def _announce_all(name: str, site: Site, store: Store) -> None:
    """In order. An outage keeps the messages for next time, but one that is refused never blocks the later ones."""
    waiting = await asyncio.to_thread(store.unannounced, name)
    recent = await asyncio.to_thread(store.runs, name, _BACKLOG + 1)
    refusal: StatusError | None = None
    kept: list[Run] = []  # until a later message shows that the fault was not in the address
    for run in waiting:
        settled = [run]
        before = next((one for one in recent if one.id < run.id and one.outcome != "interrupted"), None)
        if site.webhook and run in waiting[-_BACKLOG:] and is_news(run, before):
            try:
                await announce(site, site.webhook.get_secret_value(), run)
            except StatusError as error:
                if is_outage(error.status) or error.status < 400:
                    raise
                refusal = error
                if error.status in _WRONG_ADDRESS:
                    kept.append(run)
                    continue
            else:
                settled, kept = [*kept, run], []
        for done in settled:
            await asyncio.to_thread(store.note_announced, done)
    if refusal:
        raise refusal
