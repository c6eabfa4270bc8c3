"""The HTTP client for calls and probes. It sends each request once, and credentials only to the site's own origins."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urljoin

import aiohttp
from aiohttp.abc import AbstractResolver
from multidict import CIMultiDict
from yarl import URL

from har_to_tools.errors import UnreachableError
from har_to_tools.har.bodies import EVENT_STREAM, JSON, decode_body, is_textual, media_type
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.request import Request
from har_to_tools.http.aiohttp_patches import Connector, create_session
from har_to_tools.http.certificate import ClientCertificate
from har_to_tools.http.connections import TlsContexts, describe_connection_error, validate_proxy
from har_to_tools.http.limits import HostLimits
from har_to_tools.secret import Secret
from har_to_tools.version import __version__

MAX_RESPONSE_BYTES = 64 << 20
LISTEN_SECONDS = 3.0  # how long to read a stream of events, which has no end
_MAX_REDIRECTS = 5


@dataclass
class HttpResponse:
    """A response that has been read completely."""

    request: Request
    status: int
    headers: CIMultiDict[str]
    body: bytes
    charset: str = "utf-8"

    @property
    def media(self) -> str:
        return media_type(self.headers.get("content-type", ""))

    @property
    def location(self) -> str:
        """The absolute URL to which a redirect leads. Empty for any other response."""
        target = self.headers.get("location") if 300 <= self.status < 400 else None
        return urljoin(self.request.url, target) if target else ""

    @cached_property
    def text(self) -> str:
        body = datasets.decompress(self.body)
        if datasets.decode(body):  # a Nexacro body declares its own charset
            return datasets.decode_text(body)[0]
        return self.body.decode(self.charset, errors="replace").removeprefix("\ufeff")

    @cached_property
    def decoded(self) -> tuple[str, Any]:
        """The media type that the body really has, and its value or an `Opaque`."""
        body = self.text if is_textual(self.media) else self.body
        return decode_body(self.headers.get("content-type", ""), body, exact=True)

    @property
    def value(self) -> Any:
        return self.decoded[1]


def json_response(request: Request, status: int, value: Any) -> HttpResponse:
    """Build a JSON response, for the result of a call that does not use plain HTTP."""
    body = write_json(value).encode()
    return HttpResponse(request, status, CIMultiDict({"content-type": JSON}), body)


class HttpClient:
    """A rate-limited HTTP client with limits on time and size. It must be created inside a running event loop.

    `rate` is in requests a second for each host. `may_follow` decides whether to follow a redirect.
    """

    def __init__(
        self,
        *,
        rate: float,
        timeout: float,
        ca_file: Path | None = None,
        certificate: ClientCertificate | None = None,
        proxy: Secret | None = None,
        resolver: AbstractResolver | None = None,
        may_follow: Callable[[Request], bool] = lambda redirect: False,
        limits: HostLimits | None = None,
    ) -> None:
        self.trusted_origins: set[str] = set()  # the origins that get `credentials`, `cookies` and `certificate`
        self.may_follow = may_follow
        self.credentials: dict[str, str] = {}  # headers, by lower-case name
        self.cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self.timeout = timeout
        self.proxy = validate_proxy(proxy)
        self.ca_file = ca_file
        self.certificate = certificate
        tls = TlsContexts(ca_file, certificate)
        self._rate = rate
        self._limits = limits or HostLimits()
        self._session = create_session(
            # Each request gets a new connection: an idle one may have died, and a write must not be sent twice.
            Connector(lambda origin: tls.context(is_own=origin in self.trusted_origins), resolver, force_close=True),
            timeout=aiohttp.ClientTimeout(total=None),
            headers={"User-Agent": f"har-to-tools/{__version__}"},
            skip_auto_headers=("Content-Type",),
            middlewares=(_send_only_once,),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    def cookies_for(self, url: str) -> dict[str, str]:
        cookies = self.cookies.filter_cookies(URL(url, encoded=True))
        return {name: cookie.coded_value for name, cookie in cookies.items()}

    def headers_for(self, request: Request) -> dict[str, str]:
        """The request's headers, with the credentials and cookies added if its origin is trusted."""
        if request.origin not in self.trusted_origins:
            return request.headers
        headers = self.credentials | request.headers
        if cookies := self.cookies_for(request.url):  # these win over a cookie parameter of the same name
            given = filter(None, request.headers.get("cookie", "").split("; "))
            others = [pair for pair in given if pair.partition("=")[0] not in cookies]
            headers["cookie"] = "; ".join([*(f"{name}={value}" for name, value in cookies.items()), *others])
        return headers

    async def throttle(self, request: Request, *, is_asset: bool = False) -> None:
        """Wait until the host's rate limit allows another request."""
        await self._limits.of(request.host, self._rate).wait(is_asset=is_asset)

    async def send(self, request: Request, *, is_asset: bool = False) -> HttpResponse:
        """Send the request without following redirects. Raises `UnreachableError`."""
        await self.throttle(request, is_asset=is_asset)
        url = URL(request.url, encoded=True)
        headers = {name.title(): value for name, value in self.headers_for(request).items() if value}
        try:
            async with (
                asyncio.timeout(self.timeout),
                self._session.request(
                    request.method, url, headers=headers, data=request.body, allow_redirects=False, proxy=self.proxy
                ) as response,
            ):
                body = await self._read_body(response, request)
        except (aiohttp.ClientError, OSError) as error:
            raise unreachable_error(request.origin, error) from None
        self._limits.of(request.host, self._rate).record_response(response.status, response.headers.get("Retry-After"))
        if request.origin in self.trusted_origins:
            self.cookies.update_cookies_from_headers(response.headers.getall("Set-Cookie", ()), url)
        charset = response.get_encoding() if response.charset else "utf-8"
        return HttpResponse(request, response.status, response.headers.copy(), body, charset)

    async def open_socket(self, request: Request, protocols: tuple[str, ...]) -> aiohttp.ClientWebSocketResponse:
        await self.throttle(request)
        headers = {name: value for name, value in self.headers_for(request).items() if value and name != "content-type"}
        url = URL(request.url, encoded=True)
        return await self._session.ws_connect(url, protocols=protocols, headers=headers, proxy=self.proxy)

    async def follow(self, response: HttpResponse) -> HttpResponse:
        """Follow redirects for as long as they stay on the site and `may_follow` allows them."""
        for _ in range(_MAX_REDIRECTS):
            if not response.location.startswith(("http://", "https://")):
                break
            redirect = _redirect_request(response)
            is_trusted = redirect.origin == response.request.origin or redirect.origin in self.trusted_origins
            if not is_trusted or not self.may_follow(redirect):
                break
            response = await self.send(redirect)
        return response

    async def get(self, url: str, accept: str = "*/*") -> HttpResponse:
        """Send a GET, and follow the redirects that are allowed."""
        request = Request("GET", _without_fragment(url), {"accept": accept})
        return await self.follow(await self.send(request))

    async def _read_body(self, response: aiohttp.ClientResponse, request: Request) -> bytes:
        """Read the whole body, or the first few seconds of a stream of events."""
        body = bytearray()
        listen_seconds = min(LISTEN_SECONDS, self.timeout / 2) if response.content_type == EVENT_STREAM else None
        with suppress(TimeoutError):
            async with asyncio.timeout(listen_seconds):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise UnreachableError(
                            f"{request.origin} sent over {MAX_RESPONSE_BYTES >> 20} MiB in one response."
                        )
        return bytes(body)


def _redirect_request(response: HttpResponse) -> Request:
    """The request that follows a redirect. Only 307 and 308 repeat the method and the body."""
    original, url = response.request, _without_fragment(response.location)
    if response.status in (307, 308):
        return Request(original.method, url, original.headers, original.body)
    return Request("GET", url, {"accept": original.headers.get("accept", "*/*")})


def _without_fragment(url: str) -> str:
    return str(URL(url).with_fragment(None))


async def _send_only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Stop aiohttp from repeating a PUT or DELETE whose connection broke, and from following a WebSocket's redirect."""
    try:
        response = await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise unreachable_error(str(request.url.origin()), error) from None
    if "Upgrade" in request.headers and 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(response.request_info, (), status=401)
    return response


def unreachable_error(origin: str, error: BaseException) -> UnreachableError:
    """The error to raise for a failed connection. It records whether the request may have arrived."""
    never_sent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError)
    reason = describe_connection_error(error)
    return UnreachableError(f"No response from {origin}: {reason}.", reason=reason, may_have_arrived=not never_sent)
