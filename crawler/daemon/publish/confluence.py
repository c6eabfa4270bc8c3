"""Publishing to Confluence: a page, with the other pages as its children and `openapi.json` as its attachment."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.daemon.publish.confluence_client import ConfluenceClient, StoredPage
from crawler.daemon.publish.publication import NameTakenError, Publication, digest
from crawler.daemon.publish.service import StatusError, connect
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Confluence, Site
from har_to_tools.errors import SiteError
from har_to_tools.export.wiki.pages import MAX_CONFLUENCE_BYTES, WikiPage, confluence_pages
from har_to_tools.files import as_json
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store

_REFUSAL_STATUSES = (400, 401, 403, 413)
_OPENAPI_NAME = "openapi.json"
_PLACEHOLDER = "<p>This page is being published.</p>"


def render_for_confluence(settings: Confluence, catalog: Catalog) -> list[WikiPage]:
    title = settings.title or f"API of {catalog.site_name}"
    return confluence_pages(catalog, title, max_bytes=MAX_CONFLUENCE_BYTES, openapi_attachment=_OPENAPI_NAME)


async def publish_to_confluence(
    site: Site, settings: Confluence, store: Store, run: Run, publication: Publication
) -> None:
    """Write what has changed, and remove the site's pages that are no longer needed."""
    async with connect(site) as http:
        client = ConfluenceClient(http, settings, store.check_claim)
        try:
            await client.open()
            await _Publisher(client, publication, summarise(run.changes)).publish(settings.parent)
        except (LookupError, TypeError, AttributeError):
            raise SiteError(f"{settings.url} does not respond like a Confluence server. Check `url`.") from None


class _Publisher:
    def __init__(self, client: ConfluenceClient, publication: Publication, version_message: str) -> None:
        self._client = client
        self._publication = publication
        self._version_message = version_message
        self._refusals: list[SiteError] = []

    async def publish(self, parent_id: str) -> None:
        """Add a link's target before the link, and remove it after, so that a failure leaves no dead link."""
        first, *others = self._publication.pages
        root = await self._client.find_page(first.title)
        if root is None:
            content = self._with_stamp(WikiPage(first.title, _PLACEHOLDER))
            root = await self._client.create_page(first.title, content, parent_id)
        elif not self._publication.owns(first.title, root.content, is_first_page=True):
            raise NameTakenError(first.title, "title")

        children = {child.title: child for child in await self._client.children(root.id)}
        for page in sorted(others, key=lambda page: page.title in children):
            with self._deferring_refusals():
                await self._save_child(page, children.pop(page.title, None), root)
        with self._deferring_refusals():
            await self._attach_openapi(root)
        await self._update(root, first)
        for child in children.values():
            if self._publication.owns(child.title, child.content):
                await self._client.delete_page(child)
        if self._refusals:
            raise self._refusals[0]

    @contextmanager
    def _deferring_refusals(self) -> Iterator[None]:
        """Go on after an error that the next run would meet again, since the other pages may have a leak to remove."""
        try:
            yield
        except NameTakenError as error:
            self._refusals.append(error)
        except StatusError as error:
            if error.status not in _REFUSAL_STATUSES:
                raise
            self._refusals.append(error)

    async def _save_child(self, page: WikiPage, stored: StoredPage | None, root: StoredPage) -> None:
        stored = stored or await self._client.find_page(page.title)  # titles are unique in the whole space
        if stored is None:
            await self._client.create_page(page.title, self._with_stamp(page), root.id)
        elif self._publication.owns(page.title, stored.content):
            await self._update(stored, page)
        else:
            raise NameTakenError(page.title, "title")

    async def _update(self, stored: StoredPage, page: WikiPage) -> None:
        if self._stamp(*page) not in stored.content:
            await self._client.update_page(stored, self._with_stamp(page), self._version_message)

    async def _attach_openapi(self, root: StoredPage) -> None:
        content = as_json(self._publication.openapi)
        stamp = self._stamp(_OPENAPI_NAME, content.decode())
        stored = await self._client.find_attachment(root, _OPENAPI_NAME)
        if stored and not self._publication.owns(_OPENAPI_NAME, stored.comment):
            raise NameTakenError(_OPENAPI_NAME, "title")
        if stored is None or stored.comment != stamp:
            await self._client.upload(root, _OPENAPI_NAME, content, stamp, stored)

    def _stamp(self, name: str, content: str) -> str:
        """The mark and a digest. Confluence rewrites a page's markup, so the content itself cannot be compared."""
        return f"{self._publication.mark(name)}-{digest(content)}"

    def _with_stamp(self, page: WikiPage) -> str:
        return f"{page.content}<p><sub>{self._stamp(*page)}</sub></p>"  # as text, since comments do not survive
