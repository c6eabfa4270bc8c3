"""The gate's side toward the site: verified TLS, an optional corporate proxy, rate limits and credentials."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from har_to_tools.config.site import Site
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.http.aiohttp_patches import Connector, create_session
from har_to_tools.http.connections import BadResponseError, TlsContexts, validate_proxy
from har_to_tools.http.limits import HostLimit
from har_to_tools.words.splitting import wordset

HOP_BY_HOP = wordset(
    "connection keep-alive proxy-connection proxy-authorization proxy-authenticate te trailer transfer-encoding upgrade"
)
_SET_BY_CLIENT = frozenset(("host", "content-length", "expect", "available-dictionary"))
_CONDITIONAL = frozenset(("if-none-match", "if-modified-since"))


@dataclass
class Handshake:
    """The result of opening a WebSocket to the site."""

    response: aiohttp.ClientResponse  # closing it drops the connection
    socket: aiohttp.ClientWebSocketResponse[Any] | None  # None if the site refused


class Upstream:
    """The HTTP client that talks to the site. It sends whatever it is given, so callers must ask the policy first."""

    def __init__(self, site: Site) -> None:
        self.credentials: dict[str, str] = {}  # headers for the site's own origins, by lower-case name
        self._site = site
        self._limits: defaultdict[str, HostLimit] = defaultdict(lambda: HostLimit(site.rate))
        self._proxy = validate_proxy(site.proxy)
        self._tls = TlsContexts(site.ca_file, site.certificate)

    async def __aenter__(self) -> Self:
        own = self._site.sign_in_origins
        self._session = create_session(
            Connector(lambda origin: self._tls.context(is_own=origin in own), limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=20),
            skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def with_credentials(self, origin: str, headers: Mapping[str, str]) -> dict[str, str]:
        """The headers plus the configured credentials, if the origin is one of the site's own."""
        return {**headers, **(self.credentials if origin in self._site.own_origins else {})}

    async def throttle(self, request: Request) -> None:
        """Wait until the host's rate limit allows the request."""
        is_asset = request.method in SAFE_METHODS and is_asset_path(request)
        await self._limits[request.host].wait(is_asset=is_asset)

    async def send(self, request: Request, *, decompress: bool = True) -> aiohttp.ClientResponse:
        """Send a request. Redirects are not followed: they go back to the browser, so that the policy sees each hop."""
        # A 304 would leave the recording without the body.
        skipped = frozenset() if is_asset_path(request) else _CONDITIONAL
        if decompress:  # aiohttp then asks for the encodings that it knows
            skipped |= {"accept-encoding"}
        response = await self._session.request(
            request.method,
            URL(request.url, encoded=True),
            headers=_outgoing_headers(request, skipped),
            data=request.body or None,
            allow_redirects=False,
            auto_decompress=decompress,
            proxy=self._proxy,
        )
        self._limits[request.host].record_response(response.status, response.headers.get("Retry-After"))
        return response

    async def open_socket(self, request: Request) -> Handshake:
        offered = request.headers.get("sec-websocket-protocol", "").split(",")
        skipped = frozenset(name for name in request.headers if name.startswith("sec-websocket-"))
        responses: list[aiohttp.ClientResponse] = []

        async def refuse_redirects(
            outgoing: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            response = await handler(outgoing)
            responses.append(response)
            self._limits[request.host].record_response(response.status, response.headers.get("Retry-After"))
            if 300 <= response.status < 400:
                response.close()
                raise BadResponseError(f"it redirects a WebSocket (status {response.status}), which is never followed")
            return response

        # `ws_connect` follows redirects, and the policy would never see those requests.
        async with create_session(
            self._session.connector,
            connector_owner=False,
            middlewares=(refuse_redirects,),
        ) as session:
            try:
                socket = await session.ws_connect(
                    URL(request.url, encoded=True),
                    headers=_outgoing_headers(request, skipped),
                    protocols=[name.strip() for name in offered if name.strip()],
                    proxy=self._proxy,
                    max_msg_size=0,
                    autoclose=False,
                )
            except aiohttp.WSServerHandshakeError as error:
                if error.status == 101:
                    raise BadResponseError(f"its WebSocket handshake is faulty ({error.message.lower()})") from None
                socket = None
        return Handshake(responses[-1], socket)


def _outgoing_headers(request: Request, skipped: frozenset[str]) -> CIMultiDict[str]:
    dropped = HOP_BY_HOP | _SET_BY_CLIENT | skipped
    return CIMultiDict((name.title(), value) for name, value in request.headers.items() if name not in dropped)
