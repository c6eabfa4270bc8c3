"""Fetches the source maps that a site serves, for the TypeScript in them."""

import asyncio
import re
from collections.abc import Iterable

import msgspec

from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.spec_urls import resolve_urls
from har_to_tools.errors import SiteError
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse

_COMMENT = re.compile(r"^//[#@] ?sourceMappingURL=(\S+)\s*\Z", re.M)
_TYPESCRIPT_FILE = re.compile(r"(?!.*node_modules).*\.tsx?")
_COMMENT_LENGTH = 1_000
_MAX_MAPS = 200
_MAX_MISSES = 3  # many builds name their maps, and few deployments serve them
_MAX_MAP_BYTES = 64 << 20  # for all maps together
_MAX_SOURCE_BYTES = 8 << 20


class _SourceMap(msgspec.Struct, rename="camel"):
    sources: list[str | None]
    sources_content: list[str | None]


class SourceMaps:
    """The TypeScript files in the source maps of a site's scripts."""

    def __init__(self, client: DiscoveryClient) -> None:
        self.files: dict[str, bytes] = {}  # by name
        self._client = client
        self._map_urls: dict[str, str] = {}  # by the URL of the script
        self._fetched = self._misses = self._map_bytes = self._source_bytes = 0

    def note_script(self, url: str, response: HttpResponse) -> None:
        """Remember where a script says that its map is, if that is a map's file beside it on the site."""
        comment = _COMMENT.search(response.text[-_COMMENT_LENGTH:])
        reference = response.headers.get("sourcemap") or (comment[1] if comment else "")
        for map_url in resolve_urls(url, [reference] if reference else []):
            origin, path, _ = split_url(map_url)
            if path.endswith(".map") and origin == split_url(url)[0] and self._client.is_own_origin(origin):
                self._map_urls[url] = map_url

    async def fetch(self, script_urls: Iterable[str]) -> None:
        """Add the files of these scripts' maps. No map is asked for twice."""
        for url in filter(None, (self._map_urls.pop(script_url, "") for script_url in script_urls)):
            if self._fetched >= _MAX_MAPS or self._misses >= _MAX_MISSES or self._map_bytes > _MAX_MAP_BYTES:
                return
            self._fetched += 1
            try:
                response = await self._client.open(url, is_asset=True)
                self._map_bytes += len(response.body)
                source_map = await asyncio.to_thread(msgspec.json.decode, response.body, type=_SourceMap)
            except (SiteError, ValueError, RecursionError):
                self._misses += 1
            else:
                self._add(source_map)

    def _add(self, source_map: _SourceMap) -> None:
        for name, content in zip(source_map.sources, source_map.sources_content, strict=False):
            if name and content and name not in self.files and _TYPESCRIPT_FILE.fullmatch(name):
                self._source_bytes += len(content)
                if self._source_bytes <= _MAX_SOURCE_BYTES:
                    self.files[name] = content.encode(errors="replace")
