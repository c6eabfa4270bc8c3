"""Requests to a site: rate-limited, bounded, sent once, and with credentials only for its own origins."""

import asyncio
import json
from collections import defaultdict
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
from pydantic import SecretStr
from yarl import URL

from har_to_tools.errors import UnreachableError
from har_to_tools.har.bodies import EVENT_STREAM, JSON, decode_body, is_textual, media_type
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.request import Request
from har_to_tools.http.certificate import ClientCertificate
from har_to_tools.http.connections import Tls, checked_proxy, explain
from har_to_tools.http.limits import HostLimit
from har_to_tools.http.wire import HEADER_LIMITS, Connector, VerbatimRequest
from har_to_tools.version import __version__

MAX_RESPONSE_BYTES = 64 << 20
LISTEN_SECONDS = 3.0  # a stream of events has no end to wait for
_MAX_REDIRECTS = 5


@dataclass
class HttpResponse:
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
        """Where a redirect leads."""
        target = self.headers.get("location") if 300 <= self.status < 400 else None
        return urljoin(self.request.url, target) if target else ""

    @cached_property
    def text(self) -> str:
        if datasets.decode(body := datasets.unpacked(self.body)):  # it names its own charset
            return datasets.text_of(body)[0]
        return self.body.decode(self.charset, errors="replace").removeprefix("\ufeff")

    @cached_property
    def decoded(self) -> tuple[str, Any]:
        """The media type that the body really has, and its value or an `Opaque`."""
        body = self.text if is_textual(self.media) else self.body
        return decode_body(self.headers.get("content-type", ""), body)

    @property
    def value(self) -> Any:
        return self.decoded[1]


def json_response(request: Request, status: int, value: Any) -> HttpResponse:
    return HttpResponse(
        request, status, CIMultiDict({"content-type": JSON}), json.dumps(value, ensure_ascii=False).encode()
    )


class Http:
    """Make it inside a running loop."""

    def __init__(
        self,
        *,
        rate: float,
        timeout: float,
        ca_file: Path | None = None,
        certificate: ClientCertificate | None = None,
        proxy: SecretStr | None = None,
        resolver: AbstractResolver | None = None,
        may_follow: Callable[[Request], bool] = lambda redirect: False,
    ) -> None:
        self.trusted: set[str] = set()  # the origins that get `credentials`, `cookies` and `certificate`
        self._may_follow = may_follow
        self.credentials: dict[str, str] = {}  # headers, by lower-case name
        self.cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self.timeout = timeout
        self.proxy = checked_proxy(proxy)
        self.ca_file = ca_file
        self.certificate = certificate
        tls = Tls(ca_file, certificate)
        self._limits: defaultdict[str, HostLimit] = defaultdict(lambda: HostLimit(rate))
        self._session = aiohttp.ClientSession(
            # A new connection each time: a kept one may have died, and a write must not be sent twice.
            connector=Connector(lambda origin: tls.context(is_own=origin in self.trusted), resolver, force_close=True),
            request_class=VerbatimRequest,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            headers={"User-Agent": f"har-to-tools/{__version__}"},
            skip_auto_headers=("Content-Type",),
            middlewares=(_only_once,),
            **HEADER_LIMITS,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    def cookies_for(self, url: str) -> dict[str, str]:
        return {name: one.coded_value for name, one in self.cookies.filter_cookies(URL(url, encoded=True)).items()}

    def headers_for(self, request: Request) -> dict[str, str]:
        if request.origin not in self.trusted:
            return request.headers
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies_for(request.url).items())
        return self.credentials | ({"cookie": cookie} if cookie else {}) | request.headers

    async def wait_for_turn(self, request: Request, *, is_asset: bool = False) -> None:
        await self._limits[request.host].wait(is_asset=is_asset)

    async def send(self, request: Request, *, is_asset: bool = False) -> HttpResponse:
        """Follows no redirect. Raises `UnreachableError`."""
        await self.wait_for_turn(request, is_asset=is_asset)
        url = URL(request.url, encoded=True)
        headers = {name.title(): value for name, value in self.headers_for(request).items() if value}
        try:
            async with (
                asyncio.timeout(self.timeout),
                self._session.request(
                    request.method, url, headers=headers, data=request.body, allow_redirects=False, proxy=self.proxy
                ) as real,
            ):
                body = await self._read(real, request)
        except (aiohttp.ClientError, OSError) as error:
            raise unreachable(request.origin, error) from None
        self._limits[request.host].note(real.status, real.headers.get("Retry-After"))
        if request.origin in self.trusted:
            self.cookies.update_cookies_from_headers(real.headers.getall("Set-Cookie", ()), url)
        return HttpResponse(
            request, real.status, real.headers.copy(), body, real.get_encoding() if real.charset else "utf-8"
        )

    async def open_socket(self, request: Request, protocols: tuple[str, ...]) -> aiohttp.ClientWebSocketResponse:
        await self.wait_for_turn(request)
        headers = {name: value for name, value in self.headers_for(request).items() if value and name != "content-type"}
        url = URL(request.url, encoded=True)
        return await self._session.ws_connect(url, protocols=protocols, headers=headers, proxy=self.proxy)

    async def follow(self, response: HttpResponse) -> HttpResponse:
        """Follow redirects for as long as they stay on the site and `may_follow` allows them."""
        for _ in range(_MAX_REDIRECTS):
            if not response.location.startswith(("http://", "https://")):
                break
            sent = response.request
            resends = response.status in (307, 308)
            headers = sent.headers if resends else {"accept": sent.headers.get("accept", "*/*")}
            url = str(URL(response.location).with_fragment(None))
            hop = Request(sent.method if resends else "GET", url, headers, sent.body if resends else None)
            is_trusted = hop.origin in {sent.origin, *self.trusted}
            if not is_trusted or not self._may_follow(hop):
                break
            response = await self.send(hop)
        return response

    async def get(self, url: str, accept: str = "*/*") -> HttpResponse:
        return await self.follow(await self.send(Request("GET", str(URL(url).with_fragment(None)), {"accept": accept})))

    async def _read(self, real: aiohttp.ClientResponse, request: Request) -> bytes:
        body = bytearray()
        patience = min(LISTEN_SECONDS, self.timeout / 2) if real.content_type == EVENT_STREAM else None
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                async for chunk in real.content.iter_any():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise UnreachableError(
                            f"{request.origin} sent over {MAX_RESPONSE_BYTES >> 20} MiB in one reply."
                        )
        return bytes(body)


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp would repeat a PUT or DELETE whose connection broke, and follow a WebSocket's redirect anywhere."""
    try:
        response = await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise unreachable(str(request.url.origin()), error) from None
    if "Upgrade" in request.headers and 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(response.request_info, (), status=401)
    return response


def unreachable(origin: str, error: BaseException) -> UnreachableError:
    never_sent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError)
    return UnreachableError(f"No answer from {origin}: {explain(error)}.", may_have_arrived=not never_sent)
