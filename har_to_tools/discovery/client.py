"""The HTTP client for discovery. Apart from signing in, it sends only reads, wherever a page or a spec points."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp.abc import AbstractResolver
from yarl import URL

from har_to_tools.config.rules import Rule, may_follow_redirect
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, UnreachableError
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import Request, split_url
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.http.domains import is_same_site
from har_to_tools.safety.classify import classify
from har_to_tools.safety.urls import without_base_path
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.sign_in import is_login_path

_TIMEOUT_SECONDS = 20.0
_DOWNLOAD_TIMEOUT_SECONDS = 4 * _TIMEOUT_SECONDS  # a download may take several requests
_MAX_CONCURRENT_REQUESTS = 16
# `CreateUser.json` and `paths/delete.yaml` are files of a spec, although they name writes. `/users/delete.json` is not.
_SPEC_FILE = re.compile(
    r"\.(ya?ml|xsd|wsdl|proto)$|/[A-Z][a-z]+[A-Z]\w*\.json$|/(schemas|components|definitions|paths)/.*\.json$"
)


@dataclass(frozen=True)
class ProbeResult:
    """What came of probing a URL. Its text form goes into `Findings.tried`."""

    status: int | None = None  # None if there was no response, or only the login page's
    is_html: bool = False
    led_to_login_page: bool = False
    error: str = ""  # why there was no response

    def __str__(self) -> str:
        if self.led_to_login_page:
            return "it wants a sign-in"
        if self.status is None:
            return self.error
        if self.status != 200:
            return f"status {self.status}"
        return "a page" if self.is_html else "no spec"


class DiscoveryClient(HttpClient):
    """An HTTP client that classifies each request, refuses any that may write, and records what its probes found.

    A crawl passes what it has learnt about the site:

    - `app_headers`: by origin, the credentials that the app itself sent there.
    - `extra_deny_rules`: requests that are known to write, although the site's rules do not name them.
    - `on_decision`: is called with each request, whether it is allowed, and the reason.
    - `mask`: masks the session's own credentials in a text.
    """

    def __init__(
        self,
        site: Site,
        resolver: AbstractResolver | None = None,
        *,
        app_headers: dict[str, dict[str, str]] | None = None,
        extra_deny_rules: tuple[Rule, ...] = (),
        on_decision: Callable[[Request, bool, str], None] = lambda request, is_allowed, reason: None,
        mask: Callable[[str], str] = str,
    ) -> None:
        super().__init__(
            rate=site.rate,
            timeout=_TIMEOUT_SECONDS,
            ca_file=site.ca_file,
            certificate=site.certificate,
            proxy=site.proxy,
            resolver=resolver,
            may_follow=may_follow_redirect,
        )
        self.site = site
        self.trusted_origins = set(site.sign_in_origins)
        self.app_headers = {} if app_headers is None else app_headers
        self.extra_deny_rules = extra_deny_rules
        self.on_decision = on_decision
        self.mask = mask
        self.probe_results: dict[str, ProbeResult] = {}  # by URL, without the query string
        self.auth_challenges: dict[str, HttpResponse] = {}  # by URL, the responses to probes that asked for credentials
        self._unreachable_origins: dict[str, UnreachableError] = {}
        self._login_pages: dict[str, HttpResponse] = {}  # a cache, since every probe may be redirected to one
        self._concurrency = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)
        self._is_signing_in = False

    def is_own_origin(self, origin: str) -> bool:
        """Whether an origin belongs to the site. That alone does not give it credentials."""
        return origin in self.trusted_origins or origin in self.app_headers or is_same_site(self.site.origin, origin)

    @contextmanager
    def signing_in(self) -> Iterator[None]:
        """Allow POST requests inside this block. Deny rules still apply."""
        self._is_signing_in = True
        try:
            yield
        finally:
            self._is_signing_in = False
            self._login_pages.clear()

    def headers_for(self, request: Request) -> dict[str, str]:
        app_headers = self.app_headers.get(request.origin)
        return super().headers_for(request) if app_headers is None else app_headers | request.headers

    async def send(self, request: Request, *, is_asset: bool = False, cause: Cause = Cause.NAVIGATION) -> HttpResponse:
        """Send a request if it is allowed. Raises `UnreachableError` if it is not, or if it fails.

        `cause` is `GUESS` for an endpoint of the app that discovery tries on its own initiative.
        """
        is_allowed, reason = self._decide(request, cause)
        self.on_decision(request, is_allowed, reason)
        if not is_allowed:
            raise UnreachableError(f"{request.path} was not requested: {reason}.", reason=reason)
        async with self._concurrency:
            if request.origin in self._unreachable_origins:
                first = self._unreachable_origins[request.origin]
                raise UnreachableError(str(first), reason=first.reason)
            try:
                return await super().send(request, is_asset=is_asset)
            except UnreachableError as error:
                if not error.may_have_arrived:
                    self._unreachable_origins[request.origin] = error
                raise

    def _decide(self, request: Request, cause: Cause) -> tuple[bool, str]:
        """Return whether a request may be sent, and why."""
        if any(rule.denies(request) for rule in (*self.site.deny, *self.site.exclude_urls, *self.extra_deny_rules)):
            return False, "a rule of the site denies it"
        if self._is_signing_in and request.method == "POST":
            return True, "it is a step of signing in"
        if request.method == "GET" and not request.query and _SPEC_FILE.search(request.path):
            return True, "it is a part of a spec"
        verdict = classify(without_base_path(request, self._base_segments(request)))
        if verdict.permits(cause):
            return True, verdict.reason
        return False, "it may write"

    def _base_segments(self, request: Request) -> list[str]:
        """Return the path segments that come from the URL that the user gave. Their words do not count as writes."""
        start = Request("GET", self.site.url)
        if request.origin != start.origin:
            return []
        is_below_start = request.segments[: len(start.segments)] == start.segments
        return start.segments if is_below_start else start.segments[:-1]

    async def open(
        self,
        url: str,
        accept: str = "*/*",
        *,
        body: object = None,
        is_asset: bool = False,
        cause: Cause = Cause.NAVIGATION,
    ) -> HttpResponse:
        """Send a GET, or with `body` a POST of JSON, and follow redirects. Raises `UnreachableError`."""
        request = _build_request(url, accept, body)
        response = await self.send(request, is_asset=is_asset, cause=cause)
        response = self._login_pages.get(response.location.partition("?")[0]) or await self.follow(response)
        if "html" in response.media and is_login_path(response.request.path):
            self._login_pages[response.request.origin + response.request.path] = response
        if response.status in (400, 401, 403):
            for overrides in self._alternative_credentials(request):
                retry = Request(request.method, request.url, request.headers | overrides, request.body)
                retry_response = await self.follow(await self.send(retry))
                if retry_response.status < 300:
                    return retry_response
        return response

    def _alternative_credentials(self, request: Request) -> list[dict[str, str]]:
        """Return the header overrides with which to retry a refused request. An empty value removes a header."""
        headers = self.headers_for(request)
        if headers.get("authorization") and headers.get("cookie"):  # some servers refuse the two together
            return [{"authorization": ""}, {"cookie": ""}]
        token = JWT.search(headers.get("cookie", ""))
        return [{"authorization": f"Bearer {token[0]}"}] if token else []

    async def probe(
        self, url: str, accept: str = f"{JSON}, */*", *, body: object = None, cause: Cause = Cause.NAVIGATION
    ) -> HttpResponse | None:
        """Open a URL and record the result. A request that is refused or fails gives None."""
        key = url.partition("?")[0]
        try:
            response = await self.open(url, accept, body=body, cause=cause)
        except UnreachableError as error:
            self.probe_results[key] = ProbeResult(error=error.reason)
            return None
        final_path = response.request.path
        led_to_login_page = final_path != split_url(url)[1] and is_login_path(final_path)
        if led_to_login_page:
            self.probe_results[key] = ProbeResult(led_to_login_page=True)
        else:
            self.probe_results[key] = ProbeResult(response.status, is_html="html" in response.media)
        if led_to_login_page or response.status in (401, 403):
            self.auth_challenges[url] = response
        return response

    async def try_call(self, url: str) -> HttpResponse | None:
        """Probe an operation that a script or a spec names. It is sent only if it is clearly a read."""
        return await self.probe(url, cause=Cause.GUESS)

    def make_downloader(self) -> Callable[[str], bytes]:
        """Return a blocking function that downloads a spec's file. It is for the spec readers, in another thread."""
        loop = asyncio.get_running_loop()

        def download(url: str) -> bytes:
            try:
                response = asyncio.run_coroutine_threadsafe(self.open(url), loop).result(_DOWNLOAD_TIMEOUT_SECONDS)
            except (UnreachableError, TimeoutError) as error:
                raise InputError(f"it cannot be fetched ({str(error).rstrip('.')})") from None
            if response.status != 200:
                raise InputError(f"the server responds with status {response.status}")
            return response.body

        return download


def _build_request(url: str, accept: str, body: object) -> Request:
    try:
        url = str(URL(url).with_fragment(None))
        if body:
            return Request("POST", url, {"accept": accept, "content-type": JSON}, json.dumps(body))
        return Request("GET", url, {"accept": accept})
    except ValueError:
        raise UnreachableError("it is not a valid URL") from None
