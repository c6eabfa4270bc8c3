"""Passing a request on, and streaming its reply back while keeping a copy."""

import time
from collections.abc import Callable

from aiohttp import web
from multidict import CIMultiDict

from crawler.gate.exchange import Exchange, Reply
from crawler.gate.upstream import HOP_BY_HOP, Upstream

MAX_KEPT_BYTES = 32 << 20
_KEPT_OF_STREAM = 256 << 10
# The body is no longer compressed. The others would make the browser prompt, or report somewhere later.
_NOT_FOR_BROWSER = HOP_BY_HOP | {
    "content-encoding",
    "content-length",
    "alt-svc",
    "www-authenticate",
    "nel",
    "report-to",
    "reporting-endpoints",
    "use-as-dictionary",
}


def browser_headers(reply: Reply) -> CIMultiDict[str]:
    kept = (pair for pair in reply.headers if pair[0].lower() not in _NOT_FOR_BROWSER)
    return CIMultiDict((name, value.encode(errors="replace").decode()) for name, value in kept)


def respond(reply: Reply) -> web.Response:
    return web.Response(status=reply.status, headers=browser_headers(reply), body=reply.body or None)


async def relay(
    incoming: web.BaseRequest, exchange: Exchange, upstream: Upstream, on_stream: Callable[[], object]
) -> web.StreamResponse:
    """`on_stream` is called if the reply turns out to be one that never ends."""
    await upstream.wait_for_turn(exchange.request)
    exchange.sent = time.time()
    async with await upstream.send(exchange.request) as real:
        exchange.answered = time.time()
        reply = exchange.reply = Reply(real.status, list(real.headers.items()))
        is_stream = reply.media in ("text/event-stream", "multipart/x-mixed-replace")
        if is_stream:
            on_stream()
        response = web.StreamResponse(status=real.status, headers=browser_headers(reply))
        room = _KEPT_OF_STREAM if is_stream else MAX_KEPT_BYTES
        kept = bytearray()
        try:
            await response.prepare(incoming)
            async for chunk in real.content.iter_any():
                exchange.size += len(chunk)
                kept += chunk[: room - len(kept)]
                await response.write(chunk)
        finally:
            reply.body = bytes(kept)
        return response
