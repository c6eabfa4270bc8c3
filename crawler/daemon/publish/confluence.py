"""One Confluence page for a site: by REST API v2 on Cloud, and by v1 on Data Center."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from crawler.daemon.publish.service import connect, exchange
from har_to_tools.config.site import Confluence, Site
from har_to_tools.errors import SiteError
from har_to_tools.export.wiki.rendering import MARKER
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.http.client import Http
from har_to_tools.http.connections import basic_authorization


async def publish_to_confluence(name: str, site: Site, settings: Confluence, content: str, run: Run) -> None:
    async with connect(site) as http:
        try:
            await _Space(http, settings).put_page(settings.title or f"API of {name}", content, summarise(run.changes))
        except (LookupError, TypeError):
            raise SiteError(f"{settings.url} does not answer as Confluence does. Check its `url`.") from None


class _Space:
    def __init__(self, http: Http, settings: Confluence) -> None:
        self._http, self._settings = http, settings
        url, token = urlsplit(settings.url), settings.token.get_secret_value()
        self._is_cloud = (url.hostname or "").endswith(".atlassian.net") or url.path.rstrip("/").endswith("/wiki")
        self._base = f"{url.scheme}://{url.netloc}{url.path.rstrip('/') or '/wiki' * self._is_cloud}"
        self._authorization = basic_authorization(settings.username, token) if settings.username else f"Bearer {token}"

    async def put_page(self, title: str, content: str, note: str) -> None:
        pages, query, page, place = await (self._on_cloud if self._is_cloud else self._on_data_center)(content)
        found = (await self._ask("GET", f"{pages}?{urlencode(query | {'title': title})}"))["results"]
        page |= {"title": title, "status": "current"}
        if not found:
            await self._ask("POST", pages, page | place)
            return
        if MARKER not in found[0]["body"]["storage"]["value"]:
            raise SiteError(f"The page '{title}' is someone's own, and was left alone. Choose another `title`.")
        number = str(found[0]["id"])
        version = {"number": found[0]["version"]["number"] + 1, "message": note}
        await self._ask("PUT", f"{pages}/{number}", page | {"id": number, "version": version})

    async def _on_cloud(self, content: str) -> tuple[str, dict[str, str], dict[str, Any], dict[str, Any]]:
        """The path of pages, the query that finds ours, its fields, and those that place a new one."""
        settings = self._settings
        spaces = (await self._ask("GET", f"/api/v2/spaces?{urlencode({'keys': settings.space})}"))["results"]
        if not spaces:
            raise SiteError(f"This account sees no space with the key {settings.space}.")
        space = str(spaces[0]["id"])
        query = {"space-id": space, "status": "current", "body-format": "storage"}
        place = {"spaceId": space} | ({"parentId": settings.parent} if settings.parent else {})
        return "/api/v2/pages", query, {"body": {"representation": "storage", "value": content}}, place

    async def _on_data_center(self, content: str) -> tuple[str, dict[str, str], dict[str, Any], dict[str, Any]]:
        settings = self._settings
        query = {"spaceKey": settings.space, "expand": "version,body.storage"}
        body = {"storage": {"representation": "storage", "value": content}}
        place = {"ancestors": [{"id": settings.parent}]} if settings.parent else {}
        return "/rest/api/content", query, {"type": "page", "space": {"key": settings.space}, "body": body}, place

    async def _ask(self, method: str, path: str, body: object = None) -> Any:
        return await exchange(self._http, method, self._base + path, body, self._authorization)
