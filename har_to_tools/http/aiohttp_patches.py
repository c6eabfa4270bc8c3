"""Adapt aiohttp's client so that it accepts the responses that a browser accepts, and keeps every byte of a header.

aiohttp has no public hooks for this. All code that depends on its internals is here or in the gate's listener.
"""

import asyncio
import ssl
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from har_to_tools.har.request import split_url
from har_to_tools.http.connections import BadResponseError
from har_to_tools.http.response_head import MAX_HEAD_BYTES, HeadNormaliser

# aiohttp's own limits are set so high that only our limit on the whole head applies.
HEADER_LIMITS: dict[str, Any] = dict.fromkeys(("max_line_size", "max_field_size", "max_headers"), MAX_HEAD_BYTES)


def create_session(connector: aiohttp.BaseConnector | None, **options: Any) -> aiohttp.ClientSession:
    """Create a session that sends headers verbatim, accepts large headers and stores no cookies."""
    return aiohttp.ClientSession(
        connector=connector,
        request_class=VerbatimRequest,
        cookie_jar=aiohttp.DummyCookieJar(),
        **HEADER_LIMITS,
        **options,
    )


class Connector(aiohttp.TCPConnector):
    """A connector that reads responses leniently. `tls_for` chooses the TLS context for an origin."""

    def __init__(
        self, tls_for: Callable[[str], ssl.SSLContext], resolver: AbstractResolver | None = None, **options: Any
    ) -> None:
        super().__init__(resolver=resolver or aiohttp.ThreadedResolver(), **options)
        self._tls_for = tls_for
        self._factory = cast(Any, partial(_LenientResponseHandler, loop=self._loop))

    def _get_ssl_context(self, req: aiohttp.ClientRequest) -> ssl.SSLContext | None:
        # A request's own `ssl` option cannot be used: aiohttp would show its client certificate to an https proxy too.
        if not req.is_ssl():
            return None
        origin, _, _ = split_url(f"https://{req.url.host_subcomponent}:{req.port}")
        return self._tls_for(origin)


class _LenientResponseHandler(ResponseHandler):
    """Normalises the head of each response before aiohttp parses it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._normaliser = HeadNormaliser()
        self._has_received_data = False

    def set_response_params(self, **options: Any) -> None:
        self._normaliser = HeadNormaliser(has_body=not options.get("skip_payload"))
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        self._has_received_data = True
        # aiohttp passes empty data to resume its parser. If it has no parser yet, it keeps the data and calls again.
        if not data or self.upgraded or self._parser is None:
            super().data_received(data)
            return
        try:
            ready = self._normaliser.feed(data)
        except BadResponseError as error:
            self.set_exception(error)
        else:
            if not self._normaliser.has_surplus:
                super().data_received(ready)
                return
            self.force_close()  # the surplus must not be read as the next response
            super().data_received(ready)
        if self.transport:
            self.transport.close()

    def connection_lost(self, exc: BaseException | None) -> None:
        is_tls = self.transport and self.transport.get_extra_info("sslcontext")
        if self.transport and (missing_end := self._normaliser.missing_end) and not (is_tls or exc):
            self.data_received(missing_end)  # over plain http, Chromium accepts a head that ends with the connection
        elif is_tls and not self._has_received_data and not isinstance(exc, ssl.SSLError):
            hint = "it may want a client certificate (`client_cert`, --client-cert), or speak only HTTP/2"
            self.set_exception(BadResponseError(f"it disconnected without a response; {hint}"))
        super().connection_lost(exc)


class VerbatimRequest(aiohttp.ClientRequest):
    """A request that sends every byte of its headers.

    aiohttp reads header bytes that are not UTF-8 as surrogates, and would drop those when it writes.
    """

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        protocol = conn.protocol
        assert protocol is not None
        if error := protocol.exception():  # the server's reason says more than a failed write would
            raise error
        if protocol.transport and not all(value.isascii() for value in self.headers.values()):
            pairs = [(name, _as_latin_1(value)) for name, value in self.headers.items()]
            self.headers.clear()
            self.headers.extend(pairs)
            protocol.transport = cast(asyncio.Transport, _Latin1Transport(protocol, protocol.transport))
        return await super().send(conn)


def _as_latin_1(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


class _Latin1Transport:
    """Replaces a transport for the first write, which holds the whole head, and sends the headers as Latin-1."""

    def __init__(self, protocol: ResponseHandler, transport: asyncio.Transport) -> None:
        self._protocol, self._transport = protocol, transport

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        self.writelines([data])

    def writelines(self, parts: Iterable[bytes]) -> None:
        self._protocol.transport = self._transport
        first_line, _, rest = b"".join(parts).partition(b"\r\n")
        headers, _, body = rest.partition(b"\r\n\r\n")
        self._transport.write(b"%s\r\n%s\r\n\r\n%s" % (first_line, headers.decode().encode("latin-1"), body))
