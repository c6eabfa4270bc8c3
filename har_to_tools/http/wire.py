"""aiohttp's client, made to take the responses that a browser takes and to keep every byte of a header.

aiohttp has no public hooks for this. What depends on its internals is here and in the gate's listener.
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
from har_to_tools.http.headers import MAX_HEAD_BYTES, HeadMender

# For a `ClientSession`. They are so high that only the limit on the whole head applies.
HEADER_LIMITS: dict[str, Any] = dict.fromkeys(("max_line_size", "max_field_size", "max_headers"), MAX_HEAD_BYTES)


class Connector(aiohttp.TCPConnector):
    """`tls_for` gives the TLS context for an origin."""

    def __init__(
        self, tls_for: Callable[[str], ssl.SSLContext], resolver: AbstractResolver | None = None, **options: Any
    ) -> None:
        super().__init__(resolver=resolver or aiohttp.ThreadedResolver(), **options)
        self._tls_for = tls_for
        self._factory = cast(Any, partial(_Handler, loop=self._loop))

    def _get_ssl_context(self, req: aiohttp.ClientRequest) -> ssl.SSLContext | None:
        # Not a request's own `ssl`: aiohttp would use that, and so the client certificate, with an https proxy too.
        return self._tls_for(split_url(f"https://{req.url.host_subcomponent}:{req.port}")[0]) if req.is_ssl() else None


class _Handler(ResponseHandler):
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._mender = HeadMender()
        self._has_heard = False

    def set_response_params(self, **options: Any) -> None:
        self._mender = HeadMender(has_body=not options.get("skip_payload"))
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        self._has_heard = True
        # With no data, aiohttp resumes its parser. With no parser yet, it keeps the data and calls again.
        if not data or self.upgraded or self._parser is None:
            super().data_received(data)
            return
        try:
            ready = self._mender.feed(data)
        except BadResponseError as error:
            self.set_exception(error)
        else:
            if not self._mender.has_surplus:
                super().data_received(ready)
                return
            self.force_close()  # the surplus must not be taken for the next response
            super().data_received(ready)
        if self.transport:
            self.transport.close()

    def connection_lost(self, exc: BaseException | None) -> None:
        is_tls = self.transport and self.transport.get_extra_info("sslcontext")
        if self.transport and (end := self._mender.missing_end) and not (is_tls or exc):
            self.data_received(end)  # over plain http, Chromium takes a head that ends with the connection
        elif is_tls and not self._has_heard and not isinstance(exc, ssl.SSLError):
            hint = "it may want a client certificate (`client_cert`, --client-cert), or speak only HTTP/2"
            self.set_exception(BadResponseError(f"it hung up without an answer; {hint}"))
        super().connection_lost(exc)


class VerbatimRequest(aiohttp.ClientRequest):
    """aiohttp reads header bytes that are not UTF-8 as surrogates, and would drop those when it writes."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        protocol = conn.protocol
        assert protocol is not None
        if error := protocol.exception():  # the server's reason says more than a failed write would
            raise error
        if protocol.transport and not all(value.isascii() for value in self.headers.values()):
            pairs = [(name, _as_latin_1(value)) for name, value in self.headers.items()]
            self.headers.clear()
            self.headers.extend(pairs)
            protocol.transport = cast(asyncio.Transport, _Latin1Head(protocol, protocol.transport))
        return await super().send(conn)


def _as_latin_1(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


class _Latin1Head:
    """Stands in for a transport until the first write, which holds the whole head."""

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
