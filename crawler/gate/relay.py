"""Sends a request that passed to the site, streams the response to the browser, and keeps a decoded copy."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiohttp import ClientPayloadError, ClientResponse, web
from multidict import CIMultiDict

from crawler.gate.exchange import GateExchange, GateResponse
from crawler.gate.listener import OMITTED
from crawler.gate.mocks import MAX_BODY_BYTES
from crawler.gate.upstream import HOP_BY_HOP, Upstream
from har_to_tools.har.bodies import is_json, is_xml
from har_to_tools.har.compression import decompress

_MAX_KEPT_BYTES = 32 << 20
_MAX_KEPT_STREAM_BYTES = 256 << 10
_FETCH_SECONDS = 15
_OVERLAY_SECONDS = 2  # for a body to arrive whole; a slower one may be a stream
_ENCODING_HEADERS = frozenset(("content-encoding", "content-length"))
# These would make the browser prompt, or send reports somewhere later.
_NOT_FOR_BROWSER = HOP_BY_HOP | {
    "alt-svc",
    "www-authenticate",
    "nel",
    "report-to",
    "reporting-endpoints",
    "use-as-dictionary",
}


def browser_headers(response: GateResponse, *, is_decoded: bool = True) -> CIMultiDict[str]:
    """The headers to send to the browser. `is_decoded`: the body no longer has its Content-Encoding."""
    dropped = _NOT_FOR_BROWSER | _ENCODING_HEADERS if is_decoded else _NOT_FOR_BROWSER
    headers = CIMultiDict((name, value) for name, value in response.headers if name.lower() not in dropped)
    for name in ("Content-Type", "Date", "Server"):  # add no defaults; without a type, the browser detects one
        headers.setdefault(name, OMITTED)
    return headers


def respond(response: GateResponse) -> web.Response:
    """An aiohttp response for a mock or cached response."""
    return web.Response(status=response.status, headers=browser_headers(response), body=response.body or None)


async def relay(
    incoming: web.BaseRequest,
    exchange: GateExchange,
    upstream: Upstream,
    on_stream: Callable[[], object],
    show: Callable[[GateResponse], GateResponse] | None = None,
) -> web.StreamResponse:
    """Send the request and stream the response. The browser gets the body unchanged; only the copy is decoded.

    `on_stream` is called if the response turns out to be one that never ends.
    With `show`, a small JSON response is read whole, and the browser gets what `show` makes of it.
    """
    await upstream.throttle(exchange.request)
    exchange.sent_at = time.time()
    async with await upstream.send(exchange.request, decompress=False) as site_response:
        exchange.responded_at = time.time()
        exchange.response = GateResponse(site_response.status, list(site_response.headers.items()))
        is_stream = exchange.response.media in ("text/event-stream", "multipart/x-mixed-replace")
        if is_stream:
            on_stream()
        headers = browser_headers(exchange.response, is_decoded=False)
        response = web.StreamResponse(status=site_response.status, reason=site_response.reason, headers=headers)
        max_bytes = _MAX_KEPT_STREAM_BYTES if is_stream else _MAX_KEPT_BYTES
        kept = bytearray()
        payload_error = None
        try:
            if show and site_response.status == 200 and is_json(exchange.response.media):
                with suppress(TimeoutError, ClientPayloadError):  # then it is relayed as any other
                    async with asyncio.timeout(_OVERLAY_SECONDS):
                        await _read_start(exchange, site_response, kept)
                body = _decoded(site_response, kept, MAX_BODY_BYTES) if site_response.content.at_eof() else None
                if body and len(body) <= MAX_BODY_BYTES:
                    return respond(show(GateResponse(200, exchange.response.headers, body)))
            await response.prepare(incoming)
            if kept:
                await response.write(bytes(kept))
            async for chunk in site_response.content.iter_any():
                exchange.size += len(chunk)
                kept += chunk[: max_bytes - len(kept)]
                await response.write(chunk)
        except ClientPayloadError as error:
            payload_error = error
        finally:
            _store_body(exchange, site_response, bytes(kept), max_bytes)
        if payload_error:
            if exchange.size != site_response.content_length:
                raise payload_error
            # Some servers give the decoded length as Content-Length and then disconnect. Chromium accepts that.
            response.force_close()
        return response


async def fetch(exchange: GateExchange, upstream: Upstream) -> None:
    """Send a request that no browser waits for, and keep the response. Downloads and streams are not read."""
    await upstream.throttle(exchange.request)
    exchange.sent_at = time.time()
    async with asyncio.timeout(_FETCH_SECONDS), await upstream.send(exchange.request, decompress=False) as response:
        exchange.responded_at = time.time()
        exchange.response = GateResponse(response.status, list(response.headers.items()))
        if is_json(exchange.response.media) or is_xml(exchange.response.media) or response.status >= 400:
            await _read_start(exchange, response, kept := bytearray())
            _store_body(exchange, response, bytes(kept), MAX_BODY_BYTES)
            if exchange.size > MAX_BODY_BYTES:
                exchange.error = "the response is too long"


async def _read_start(exchange: GateExchange, site_response: ClientResponse, kept: bytearray) -> None:
    """Read the body into `kept`, until it ends or proves too long."""
    while len(kept) <= MAX_BODY_BYTES and (chunk := await site_response.content.readany()):
        kept += chunk
        exchange.size += len(chunk)


def _decoded(site_response: ClientResponse, encoded: bytes | bytearray, max_bytes: int) -> bytes | None:
    """The body without its Content-Encoding, cut after one byte too many. None if it cannot be decoded."""
    return decompress(bytes(encoded), site_response.headers.getall("Content-Encoding", ()), max_bytes + 1)


def _store_body(exchange: GateExchange, site_response: ClientResponse, encoded: bytes, max_bytes: int) -> None:
    body = _decoded(site_response, encoded, max_bytes)
    if body is None:
        exchange.error = "the response body does not match its Content-Encoding"
        return  # the body is left out, since the masker could not look inside
    # If an encoded body is larger than `max_bytes`, this size is only a lower bound.
    exchange.size = len(body) + exchange.size - len(encoded)
    exchange.response.body = body[:max_bytes]
