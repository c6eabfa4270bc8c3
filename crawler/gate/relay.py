"""Passing a request on, and streaming its response back while keeping a copy."""

import time
from collections.abc import Callable

from aiohttp import ClientPayloadError, ClientResponse, web
from multidict import CIMultiDict

from crawler.gate.decoding import decoded
from crawler.gate.exchange import Exchange, GateResponse
from crawler.gate.listener import OMITTED
from crawler.gate.upstream import HOP_BY_HOP, Upstream

MAX_KEPT_BYTES = 32 << 20
_KEPT_OF_STREAM = 256 << 10
_OF_ENCODED_BODY = frozenset(("content-encoding", "content-length"))
# These would make the browser prompt, or report somewhere later.
_NOT_FOR_BROWSER = HOP_BY_HOP | {
    "alt-svc",
    "www-authenticate",
    "nel",
    "report-to",
    "reporting-endpoints",
    "use-as-dictionary",
}


def browser_headers(response: GateResponse, *, is_decoded: bool = True) -> CIMultiDict[str]:
    dropped = _NOT_FOR_BROWSER | _OF_ENCODED_BODY if is_decoded else _NOT_FOR_BROWSER
    headers = CIMultiDict(pair for pair in response.headers if pair[0].lower() not in dropped)
    for name in ("Content-Type", "Date", "Server"):  # with no type, the browser works one out
        headers.setdefault(name, OMITTED)
    return headers


def respond(response: GateResponse) -> web.Response:
    return web.Response(status=response.status, headers=browser_headers(response), body=response.body or None)


async def relay(
    incoming: web.BaseRequest, exchange: Exchange, upstream: Upstream, on_stream: Callable[[], object]
) -> web.StreamResponse:
    """The browser gets the body as it was sent, and only the copy is decoded.

    `on_stream` is called if the response turns out to be one that never ends.
    """
    await upstream.wait_for_turn(exchange.request)
    exchange.sent = time.time()
    async with await upstream.send(exchange.request, decompress=False) as real:
        exchange.answered = time.time()
        reply = exchange.response = GateResponse(real.status, list(real.headers.items()))
        is_stream = reply.media in ("text/event-stream", "multipart/x-mixed-replace")
        if is_stream:
            on_stream()
        headers = browser_headers(reply, is_decoded=False)
        response = web.StreamResponse(status=real.status, reason=real.reason, headers=headers)
        room = _KEPT_OF_STREAM if is_stream else MAX_KEPT_BYTES
        kept = bytearray()
        broken = None
        try:
            await response.prepare(incoming)
            async for chunk in real.content.iter_any():
                exchange.size += len(chunk)
                kept += chunk[: room - len(kept)]
                await response.write(chunk)
        except ClientPayloadError as error:
            broken = error
        finally:
            _keep(exchange, real, bytes(kept), room)
        if broken:
            if exchange.size != real.content_length:
                raise broken
            response.force_close()  # some servers state the decoded length and then hang up, and Chromium allows it
        return response


def _keep(exchange: Exchange, real: ClientResponse, sent: bytes, room: int) -> None:
    body = decoded(sent, real.headers.getall("Content-Encoding", ()), room + 1)
    if body is None:
        exchange.error = "its reply's body is not encoded as its Content-Encoding says"
        return  # it is left out, since the masker could not look inside
    # Of an encoded body that outgrows the room, the size is a lower bound.
    exchange.size = len(body) + exchange.size - len(sent)
    exchange.response.body = body[:room]
