"""WebSockets end at the gate: the server's messages are relayed, the page's are judged."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import WSMessage, WSMsgType, web

from crawler.gate.exchange import Exchange, GateResponse, Message
from crawler.gate.relay import browser_headers, respond
from crawler.gate.upstream import Upstream

_KEPT_MESSAGES = 200
_KEPT_MESSAGE_BYTES = 1 << 16
_CLOSING_SECONDS = 2.0  # for the other side to answer a close frame
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse[Any]


async def relay_socket(
    incoming: web.BaseRequest,
    exchange: Exchange,
    upstream: Upstream,
    may_pass: Callable[[str | bytes], bool],
    on_received: Callable[[str | bytes], None],
) -> web.StreamResponse:
    """On a held socket the page talks to nobody, and what it says is recorded."""
    handshake = site = None
    if exchange.is_held:
        exchange.response = GateResponse(101)
    else:
        await upstream.wait_for_turn(exchange.request)
        handshake = await upstream.open_socket(exchange.request)
        exchange.response = GateResponse(handshake.response.status, list(handshake.response.headers.items()))
        if (site := handshake.socket) is None:
            return respond(exchange.response)
    offered = exchange.request.headers.get("sec-websocket-protocol", "").split(",")[0].strip()
    protocol = site.protocol if site else offered
    page = web.WebSocketResponse(
        protocols=[protocol] if protocol else (), compress=False, max_msg_size=0, autoclose=False
    )
    for name, value in browser_headers(exchange.response).items():
        if not name.lower().startswith("sec-websocket-"):  # each side has a handshake of its own
            page.headers.add(name, value)

    def keep(message: Message) -> None:
        if len(exchange.messages) < _KEPT_MESSAGES and len(message.data) <= _KEPT_MESSAGE_BYTES:
            exchange.messages.append(message)

    def from_site(data: str | bytes) -> bool:
        keep(Message(False, data))
        on_received(data)
        return True

    def from_page(data: str | bytes) -> bool:
        if passes := may_pass(data):
            keep(Message(True, data))
        return passes

    pumps: list[asyncio.Task[bool]] = []
    try:
        await page.prepare(incoming)
        pumps.append(asyncio.create_task(_pump(page, site, from_page)))
        if site:
            pumps.append(asyncio.create_task(_pump(site, page, from_site)))
        if await next(asyncio.as_completed(pumps)):
            await asyncio.wait(pumps, timeout=_CLOSING_SECONDS)
    finally:
        for pump in pumps:
            pump.cancel()
        if handshake:
            handshake.response.close()
        await asyncio.gather(*pumps, return_exceptions=True)
        # aiohttp's `close` would send a close frame of its own, and make a broken connection look well closed.
        if incoming.transport:
            incoming.transport.close()
    return page


async def _pump(source: _Socket, target: _Socket | None, passes: Callable[[str | bytes], bool]) -> bool:
    """Returns whether the source ended with a close frame. With no target, that frame is sent back."""
    while (message := await source.receive()).type in _DATA:
        if passes(message.data) and target is not None:
            await _send(target, message)
    if message.type is WSMsgType.CLOSE:
        await _send(source if target is None else target, message)
    return message.type is WSMsgType.CLOSE


async def _send(socket: _Socket, message: WSMessage) -> None:
    payload = message.data.encode() if message.type is WSMsgType.TEXT else message.data
    if message.type is WSMsgType.CLOSE:  # aiohttp gives code 0 for a frame that has none
        payload = message.data.to_bytes(2) + (message.extra or "").encode() if message.data else b""
    with suppress(ConnectionError):  # that side's own pump finds it closed, after what it had yet to read
        await socket.send_frame(payload, message.type)
