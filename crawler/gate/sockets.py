"""WebSockets end at the gate: the server's messages are relayed, the page's are judged."""

import asyncio
from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp import WSMsgType, web

from crawler.gate.exchange import Exchange, Message, Reply
from crawler.gate.upstream import Upstream

_KEPT_MESSAGES = 200
_KEPT_MESSAGE_BYTES = 1 << 16
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)


async def relay_socket(
    incoming: web.BaseRequest,
    exchange: Exchange,
    upstream: Upstream,
    may_pass: Callable[[str | bytes], bool],
    on_received: Callable[[str | bytes], None],
) -> web.StreamResponse:
    """On a held socket the page talks to nobody, and what it says is recorded."""
    site = None
    if not exchange.is_held:
        await upstream.wait_for_turn(exchange.request)
        site = await upstream.open_socket(exchange.request)
    offered = exchange.request.headers.get("sec-websocket-protocol", "").split(",")[0].strip()
    protocol = site.protocol if site else offered
    page = web.WebSocketResponse(protocols=[protocol] if protocol else (), compress=False, max_msg_size=0)

    def keep(message: Message) -> None:
        if len(exchange.messages) < _KEPT_MESSAGES and len(message.data) <= _KEPT_MESSAGE_BYTES:
            exchange.messages.append(message)

    async def from_site() -> None:
        if site:
            async for message in site:
                if message.type in _DATA:
                    keep(Message(False, message.data))
                    on_received(message.data)
                    await _send(page, message.data)
            await page.close()

    async def from_page() -> None:
        async for message in page:
            if message.type in _DATA and may_pass(message.data):
                keep(Message(True, message.data))
                if site:
                    await _send(site, message.data)

    exchange.reply = Reply(101)
    listening = None
    try:
        await page.prepare(incoming)
        listening = asyncio.create_task(from_site())
        await from_page()
    finally:
        if listening:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)
        if site:
            await site.close()
    return page


async def _send(socket: web.WebSocketResponse | aiohttp.ClientWebSocketResponse[Any], data: str | bytes) -> None:
    await (socket.send_str(data) if isinstance(data, str) else socket.send_bytes(data))
