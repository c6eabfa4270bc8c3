"""The pages and attachments of a Confluence space, with REST API v2 on Cloud and v1 on Data Center."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from crawler.daemon.publish.service import JSON_HEADERS, StatusError
from har_to_tools.config.site import Confluence
from har_to_tools.errors import SiteError, printable
from har_to_tools.files import as_json
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.scanning import mask_known_key_formats

_CLOUD_GATEWAY_PATH = re.compile(r"/ex/confluence/[^/]+")  # on api.atlassian.com, for scoped tokens
_PAGES_PER_REQUEST = 20  # they come with their content, and a response has a size limit
_MAX_ATTEMPTS = 3
_MAX_MESSAGE_LENGTH = 300


class StoredPage(NamedTuple):
    id: str
    title: str
    version: int
    content: str


class Attachment(NamedTuple):
    id: str
    comment: str


class ConfluenceClient:
    """Call `open` first. A response of another structure raises `LookupError` or `TypeError`."""

    def __init__(self, http: HttpClient, settings: Confluence, check_claim: Callable[[], None]) -> None:
        self._http = http
        self._check_claim = check_claim
        self._space_key = settings.space
        self._space_id = ""  # only Cloud has one
        url = urlsplit(settings.url)
        path = url.path.rstrip("/")
        if _CLOUD_GATEWAY_PATH.fullmatch(path) or (not path and (url.hostname or "").endswith(".atlassian.net")):
            path += "/wiki"
        self._base_url = f"{url.scheme}://{url.netloc}{path}"
        self._token = token = settings.token.get_secret_value()
        self._authorization = basic_authorization(settings.username, token) if settings.username else f"Bearer {token}"

    async def open(self) -> None:
        """Find out which API the server has. Data Center has no v2, and may answer with its login page instead."""
        try:
            response = await self._send("GET", f"/api/v2/spaces?{urlencode({'keys': self._space_key})}")
        except StatusError as error:
            may_be_cloud = self._base_url.endswith("/wiki") and error.status >= 400 and error.status != 404
            if may_be_cloud:
                raise
            return
        if isinstance(response, dict):
            if not response["results"]:
                raise SiteError(f"No space with the key {self._space_key} is visible to this account.")
            self._space_id = str(response["results"][0]["id"])

    @property
    def _pages_path(self) -> str:
        return "/api/v2/pages" if self._space_id else "/rest/api/content"

    async def find_page(self, title: str) -> StoredPage | None:
        if self._space_id:
            query = {"space-id": self._space_id, "status": "current", "body-format": "storage"}
        else:
            query = {"spaceKey": self._space_key, "expand": "version,body.storage"}
        pages = [_stored_page(page) async for page in self._list(self._pages_path, query | {"title": title})]
        return pages[0] if pages else None

    async def children(self, parent_id: str) -> list[StoredPage]:
        if not self._space_id:
            path, query = f"/rest/api/content/{parent_id}/child/page", {"expand": "version,body.storage"}
            return [_stored_page(page) async for page in self._list(path, query)]
        children = self._list(f"/api/v2/pages/{parent_id}/direct-children", {})
        ids = [str(child["id"]) async for child in children if child["type"] == "page"]
        pages = []
        for start in range(0, len(ids), _PAGES_PER_REQUEST):
            batch = ",".join(ids[start : start + _PAGES_PER_REQUEST])
            query = {"id": batch, "status": "current", "body-format": "storage"}
            pages += [_stored_page(page) async for page in self._list(self._pages_path, query)]
        return pages

    async def create_page(self, title: str, content: str, parent_id: str) -> StoredPage:
        fields = self._page_fields(title, content)
        if parent_id:
            fields |= {"parentId": parent_id} if self._space_id else {"ancestors": [{"id": parent_id}]}
        created = await self._send("POST", self._pages_path, as_json(fields))
        return StoredPage(str(created["id"]), title, 1, content)

    async def update_page(self, page: StoredPage, content: str, message: str) -> None:
        version = {"number": page.version + 1, "message": message}
        fields = self._page_fields(page.title, content) | {"id": page.id, "version": version}
        await self._send("PUT", f"{self._pages_path}/{page.id}", as_json(fields))

    async def delete_page(self, page: StoredPage) -> None:
        """Move the page to the space's trash."""
        await self._send("DELETE", f"{self._pages_path}/{page.id}")

    async def find_attachment(self, page: StoredPage, name: str) -> Attachment | None:
        path = f"{self._pages_path}/{page.id}/{'attachments' if self._space_id else 'child/attachment'}"
        matches = [match async for match in self._list(path, {"filename": name})]
        if not matches:
            return None
        metadata = matches[0] if self._space_id else matches[0]["metadata"]
        return Attachment(matches[0]["id"], metadata.get("comment") or "")

    async def upload(self, page: StoredPage, name: str, content: bytes, comment: str, old: Attachment | None) -> None:
        """Attach a JSON file, or add a version to the `old` one. Only v1 can do that, also on Cloud."""
        boundary = hashlib.sha256(content).hexdigest()[:32]
        parts = {
            f'name="file"; filename="{name}"\r\nContent-Type: application/json': content,
            'name="comment"\r\nContent-Type: text/plain; charset=utf-8': comment.encode(),
            'name="minorEdit"': b"true",
        }
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + value + b"\r\n"
            for head, value in parts.items()
        )
        path = f"/rest/api/content/{page.id}/child/attachment" + (f"/{old.id}/data" if old else "")
        headers = {"content-type": f"multipart/form-data; boundary={boundary}", "x-atlassian-token": "nocheck"}
        await self._send("POST", path, body + f"--{boundary}--\r\n".encode(), headers)

    def _page_fields(self, title: str, content: str) -> dict[str, Any]:
        storage = {"representation": "storage", "value": content}
        fields = {"title": title, "status": "current"}
        if self._space_id:
            return fields | {"spaceId": self._space_id, "body": storage}
        return fields | {"type": "page", "space": {"key": self._space_key}, "body": {"storage": storage}}

    async def _list(self, path: str, query: dict[str, str]) -> AsyncIterator[Any]:
        """Yield the results of every page of a list."""
        query = query | {"limit": str(_PAGES_PER_REQUEST)}
        while True:
            response = await self._send("GET", f"{path}?{urlencode(query)}")
            for result in response["results"]:
                yield result
            next_link = response.get("_links", {}).get("next")
            if not next_link:
                return
            query |= parse_qsl(urlsplit(next_link).query)  # its path lacks the prefix of a gateway or a proxy

    async def _send(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> Any:
        headers = JSON_HEADERS | {"authorization": self._authorization} | (headers or {})
        request = Request(method, self._base_url + path, headers, body)
        for _ in range(_MAX_ATTEMPTS):
            if method != "GET":
                await asyncio.to_thread(self._check_claim)
            response = await self._http.send(request)  # after a 429, it waits as long as `Retry-After` says
            if response.status != 429:
                break
        if not 200 <= response.status < 300:
            raise StatusError(request, response.status, self._message_in(response.value))
        return response.value

    def _message_in(self, response: Any) -> str:
        """Confluence's own reason for an error, without credentials: a proxy's may repeat the request."""
        message = ""
        with suppress(LookupError, TypeError, AttributeError):
            message = str(response.get("message") or response["errors"][0]["title"])
        for secret in filter(None, (self._authorization.partition(" ")[2], self._token)):
            message = message.replace(secret, "******")
        return printable(" ".join(mask_known_key_formats(message, "******").split())[:_MAX_MESSAGE_LENGTH])


def _stored_page(page: Any) -> StoredPage:
    return StoredPage(str(page["id"]), page["title"], page["version"]["number"], page["body"]["storage"]["value"])
