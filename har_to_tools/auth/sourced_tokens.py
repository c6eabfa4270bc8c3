"""Fetches CSRF tokens from the pages and calls in which the recording shows them."""

import time
from typing import NamedTuple

from har_to_tools.catalog.model import SecurityScheme
from har_to_tools.har.page_values import PageValues
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient, HttpResponse

_MAX_AGE_SECONDS = 60.0  # loading the page again also shows whether the session is still valid


class _FetchedPage(NamedTuple):
    values: PageValues
    fetched_at: float


class SourcedTokens:
    """The pages that were fetched for their tokens."""

    def __init__(self, http: HttpClient) -> None:
        self._http = http
        self._pages: dict[str, _FetchedPage] = {}  # by URL

    def is_fresh(self, url: str) -> bool:
        return url in self._pages and time.monotonic() - self._pages[url].fetched_at < _MAX_AGE_SECONDS

    async def fetch(self, url: str) -> HttpResponse | None:
        """Load a page. Returns None if a rule denies that, or if it might write."""
        request = Request("GET", url)
        if request.origin not in self._http.trusted_origins or not self._http.may_follow(request):
            return None
        response = await self._http.get(url, "text/html, application/json, */*")
        self._pages[url] = _FetchedPage(PageValues(response.request.url, response.text), time.monotonic())
        return response

    def token_for(self, scheme: SecurityScheme, request: Request) -> str:
        """Return the scheme's token for this request. Empty if its page was not fetched, or lacks it."""
        page = self._pages.get(request.origin + scheme.source.path) if scheme.source else None
        return page.values.find(scheme.source.label, request) if page and scheme.source else ""

    def forget(self) -> None:
        self._pages.clear()
