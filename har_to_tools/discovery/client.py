"""Asking a site for things. Whatever a page, script or spec points to, only reads are sent."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aiohttp.abc import AbstractResolver
from yarl import URL

from har_to_tools.auth.pages import SIGN_IN_PATH
from har_to_tools.config.rules import Rule, may_follow
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, UnreachableError
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import Request, split_url
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.http.domains import is_same_site
from har_to_tools.safety.classify import classify
from har_to_tools.safety.urls import below
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.sensitive import JWT

TIMEOUT_SECONDS = 20.0
_AT_ONCE = 16
# `CreateUser.json` and `paths/delete.yaml` are parts of a spec, whatever their words say; `/users/delete.json` is not.
_SPEC_FILE = re.compile(
    r"\.(ya?ml|xsd|wsdl|proto)$|/[A-Z][a-z]+[A-Z]\w*\.json$|/(schemas|components|definitions|paths)/.*\.json$"
)


def may_try(path: str) -> bool:
    return classify(Request("GET", f"http://-/{path.lstrip('/')}")).permits(Cause.GUESS)


class Visit(Http):
    def __init__(self, site: Site, resolver: AbstractResolver | None = None) -> None:
        super().__init__(
            rate=site.rate,
            timeout=TIMEOUT_SECONDS,
            ca_file=site.ca_file,
            certificate=site.certificate,
            proxy=site.proxy,
            resolver=resolver,
            may_follow=may_follow,
        )
        self.site = site
        self.trusted = set(site.sign_in_origins)
        self.app_headers: dict[str, dict[str, str]] = {}  # by origin, the credentials that the app itself sent there
        self.also_denied: tuple[Rule, ...] = ()  # what the site's rules do not name, but is known to write
        self.on_decided: Callable[[Request, bool, str], None] = lambda request, passes, reason: None
        self.masked: Callable[[str], str] = str  # takes the session's own credentials out of a text
        self.tried: dict[str, str] = {}  # each address, and what came of it
        self.locked: dict[str, HttpResponse] = {}  # those that wanted credentials
        self._dead: dict[str, str] = {}
        self._sign_in_pages: dict[str, HttpResponse] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._is_signing_in = False

    def _decide(self, request: Request, cause: Cause) -> tuple[bool, str]:
        if any(rule.denies(request) for rule in (*self.site.deny, *self.site.exclude_urls, *self.also_denied)):
            return False, "a rule of the site denies it"
        if self._is_signing_in and request.method == "POST":
            return True, "it is a step of signing in"
        if request.method == "GET" and not request.query and _SPEC_FILE.search(request.path):
            return True, "it is a part of a spec"
        given = Request("GET", self.site.url)
        is_below = request.segments[: len(given.segments)] == given.segments
        base = given.segments if is_below else given.segments[:-1]
        verdict = classify(below(request, base if request.origin == given.origin else ()))
        return (True, verdict.reason) if verdict.permits(cause) else (False, "it may write")

    def is_own(self, origin: str) -> bool:
        return origin in self.trusted or origin in self.app_headers or is_same_site(self.site.origin, origin)

    @contextmanager
    def signing_in(self) -> Iterator[None]:
        self._is_signing_in = True
        try:
            yield
        finally:
            self._is_signing_in = False
            self._sign_in_pages.clear()

    def headers_for(self, request: Request) -> dict[str, str]:
        own = self.app_headers.get(request.origin)
        return super().headers_for(request) if own is None else own | request.headers

    async def send(self, request: Request, *, is_asset: bool = False, cause: Cause = Cause.NAVIGATION) -> HttpResponse:
        """`cause` is `GUESS` for an address of the app's own that we try by ourselves."""
        passes, reason = self._decide(request, cause)
        self.on_decided(request, passes, reason)
        if not passes:
            raise UnreachableError(f"{request.path} was not asked for: {reason}.")
        async with self._slots:
            if request.origin in self._dead:
                raise UnreachableError(self._dead[request.origin])
            try:
                return await super().send(request, is_asset=is_asset)
            except UnreachableError as error:
                if not error.may_have_arrived:
                    self._dead[request.origin] = str(error)
                raise

    async def open(
        self,
        url: str,
        accept: str = "*/*",
        *,
        body: object = None,
        is_asset: bool = False,
        cause: Cause = Cause.NAVIGATION,
    ) -> HttpResponse:
        """A GET, or with `body` a POST. Some servers refuse a request that has both a token and a cookie."""
        headers = {"accept": accept} | ({"content-type": JSON} if body else {})
        text = json.dumps(body) if body else None
        try:
            request = Request("POST" if body else "GET", str(URL(url).with_fragment(None)), headers, text)
        except ValueError:
            raise UnreachableError("it is no web address") from None
        response = await self.send(request, is_asset=is_asset, cause=cause)
        response = self._sign_in_pages.get(response.location.partition("?")[0]) or await self.follow(response)
        if "html" in response.media and SIGN_IN_PATH.search(response.request.path):  # every probe may be sent there
            self._sign_in_pages[response.request.origin + response.request.path] = response
        for other in self._other_ways(request) if response.status in (400, 401, 403) else ():
            second = await self.follow(
                await self.send(Request(request.method, request.url, headers | other, request.body))
            )
            if second.status < 300:
                return second
        return response

    def _other_ways(self, request: Request) -> list[dict[str, str]]:
        sent = self.headers_for(request)
        if sent.get("authorization") and sent.get("cookie"):
            return [{"authorization": ""}, {"cookie": ""}]
        token = JWT.search(sent.get("cookie", ""))
        return [{"authorization": f"Bearer {token[0]}"}] if token else []

    async def probe(
        self, url: str, accept: str = f"{JSON}, */*", *, body: object = None, cause: Cause = Cause.NAVIGATION
    ) -> HttpResponse | None:
        """As `open`, but a failure is only noted."""
        name = url.partition("?")[0]
        try:
            response = await self.open(url, accept, body=body, cause=cause)
        except UnreachableError as error:
            self.tried[name] = str(error).rpartition(": ")[2].rstrip(".")
            return None
        is_sent_away = response.request.path != split_url(url)[1] and SIGN_IN_PATH.search(response.request.path)
        if is_sent_away or response.status in (401, 403):
            self.locked[url] = response
        kind = "a page" if "html" in response.media else "no spec"
        self.tried[name] = (
            "it wants a sign-in" if is_sent_away else kind if response.status == 200 else f"status {response.status}"
        )
        return response

    async def try_call(self, url: str) -> HttpResponse | None:
        """A probe of an operation that a script or a spec names. Only a plain address is asked for."""
        return await self.probe(url, cause=Cause.GUESS)

    def downloader(self) -> Callable[[str], bytes]:
        """For a reader of specs, which runs in a thread."""
        loop = asyncio.get_running_loop()

        def download(url: str) -> bytes:
            try:
                response = asyncio.run_coroutine_threadsafe(self.open(url), loop).result(4 * TIMEOUT_SECONDS)
            except (UnreachableError, TimeoutError) as error:
                raise InputError(f"it cannot be fetched ({str(error).rstrip('.')})") from None
            if response.status != 200:
                raise InputError(f"it answers with status {response.status}")
            return response.body

        return download
