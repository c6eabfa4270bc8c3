"""Relays WebSockets. The site's messages all reach the page, but each of the page's goes through the policy."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import WSMessage, WSMsgType, web

from crawler.gate.exchange import GateExchange, GateResponse, SocketMessage
from crawler.gate.id_search import find_ids
from crawler.gate.relay import browser_headers, respond
from crawler.gate.socket_samples import SocketSampler
from crawler.gate.upstream import Upstream
from har_to_tools.stopping import cancel_and_wait

_CLOSING_SECONDS = 2.0  # for the other side to answer a close frame
_DATA_TYPES = (WSMsgType.TEXT, WSMsgType.BINARY)

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse[Any]


async def relay_socket(
    incoming: web.BaseRequest,
    exchange: GateExchange,
    upstream: Upstream,
    decide: Callable[[str | bytes], SocketMessage],
    on_open: Callable[[], None],
    on_received: Callable[[str | bytes], None],
) -> web.StreamResponse:
    """Connect the page to the site, and relay messages until either side closes.

    If the socket is held, the page is connected to nothing, and its messages are only recorded.
    """
    handshake = site = None
    if exchange.is_held:
        exchange.response = GateResponse(101)
    else:
        await upstream.throttle(exchange.request)
        handshake = await upstream.open_socket(exchange.request)
        exchange.response = GateResponse(handshake.response.status, list(handshake.response.headers.items()))
        site = handshake.socket
        if site is None:
            return respond(exchange.response)
    first_offered = exchange.request.headers.get("sec-websocket-protocol", "").split(",")[0].strip()
    protocol = site.protocol if site else first_offered
    page = web.WebSocketResponse(
        protocols=[protocol] if protocol else (), compress=False, max_msg_size=0, autoclose=False
    )
    for name, value in browser_headers(exchange.response).items():
        if not name.lower().startswith("sec-websocket-"):  # each side has a handshake of its own
            page.headers.add(name, value)

    sampler = SocketSampler()

    def keep(message: SocketMessage) -> None:
        if sampler.keeps(message.data, is_sent=message.is_sent):
            exchange.messages.append(message)

    def from_site(data: str | bytes) -> bool:
        keep(SocketMessage(is_sent=False, data=data))
        on_received(data)
        return True

    def from_page(data: str | bytes) -> bool:
        message = decide(data)
        passes = message.decision is not None and message.decision.passes
        if passes:
            keep(message)
        return passes

    pumps: list[asyncio.Task[bool]] = []
    try:
        await page.prepare(incoming)
        on_open()
        pumps.append(asyncio.create_task(_pump(page, site, from_page)))
        if site:
            pumps.append(asyncio.create_task(_pump(site, page, from_site)))
        closed_cleanly = await next(asyncio.as_completed(pumps))
        if closed_cleanly:
            await asyncio.wait(pumps, timeout=_CLOSING_SECONDS)
    finally:
        if handshake:
            handshake.response.close()
        await cancel_and_wait(*pumps)
        # aiohttp's `close` would send a close frame of its own, and make a broken connection look cleanly closed.
        if incoming.transport:
            incoming.transport.close()
    return page


async def _pump(source: _Socket, target: _Socket | None, passes: Callable[[str | bytes], bool]) -> bool:
    """Forward the messages that pass. Returns whether the source ended with a close frame.

    With no target, the close frame is sent back to the source.
    """
    while (message := await source.receive()).type in _DATA_TYPES:
        if passes(message.data) and target is not None:
            await _send(target, message)
    if message.type is WSMsgType.CLOSE:
        await _send(source if target is None else target, message)
    return message.type is WSMsgType.CLOSE


async def _send(socket: _Socket, message: WSMessage) -> None:
    if message.type is WSMsgType.TEXT:
        payload = message.data.encode()
    elif message.type is not WSMsgType.CLOSE:
        payload = message.data
    elif message.data:  # the close code
        is_for_site = not isinstance(socket, web.WebSocketResponse)
        reason = "" if is_for_site and find_ids(message.extra or "") else message.extra or ""
        payload = message.data.to_bytes(2) + reason.encode()
    else:  # aiohttp gives code 0 for a close frame that has none
        payload = b""
    # If that side is closed, its own pump finds out, after it has read the remaining messages.
    with suppress(ConnectionError):
        await socket.send_frame(payload, message.type)
