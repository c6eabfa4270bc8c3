"""Long polling: Engine.IO, SockJS and SignalR send their messages by POST when no WebSocket is open."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, CallFacts, Protocol, as_object
from har_to_tools.protocols.frames import PACKET_SEPARATOR

_SOCKJS = re.compile(r".*/\d{1,3}/[^/.]+/xhr(_streaming|_send)?")
_MAX_COMETD_MESSAGES = 20
_LENGTH_PREFIX = re.compile(r"(\d{1,9}):")
_BEFORE_JSON = re.compile(r"[^\[{]*")


class Polling(Protocol[Call]):
    """Requests that only carry socket messages. The gate classifies them by those messages."""

    name = "polling"
    is_transport = True

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterable[Exchange]:
        return filterfalse(_is_other_transport_request, exchanges)

    def calls(self, request: Request) -> list[Call]:
        is_sockjs = "/xhr" in request.path and _SOCKJS.fullmatch(request.path)
        is_polling = is_engine_io(request) or is_sockjs or _is_signalr(request)
        return [Call("", Opaque.TEXT)] if request.method in ("GET", "POST") and is_polling else []

    def facts(self, request: Request, call: Call) -> CallFacts:
        if not request.body:
            return CallFacts(stated_effect="query", reason="it opens a connection, or waits for messages")
        return CallFacts(messages=_without_length_prefix(request.text))

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        return "ok" if is_engine_io(request) else ""


def _without_length_prefix(text: str) -> str:
    """Engine.IO 3 puts a length before each packet. It is removed only if the text is a single packet."""
    match = re.fullmatch(r"(\d+):(.*)", text, re.S)
    if match and int(match[1]) == len(match[2]):
        return match[2]
    return text


def join_payload(payload: str) -> str:
    """Return a polling body as a frame of Engine.IO 4. Version 3 puts a length before each packet instead.

    A packet with JSON ends where its JSON does: masking a credential in a recording changes its length.
    """
    packets, position = [], 0
    while match := _LENGTH_PREFIX.match(payload, position):
        position = match.end() + int(match[1])
        head = _BEFORE_JSON.match(payload, match.end(), position)
        if head and head.end() < position:
            with suppress(ValueError, RecursionError):
                _, position = json.JSONDecoder().raw_decode(payload, head.end())
        packets.append(payload[match.end() : position])
    return PACKET_SEPARATOR.join(packets) if packets else payload


def is_engine_io(request: Request) -> bool:
    return "EIO=" in request.url and any(key == "EIO" for key, _ in request.query)


def _is_other_transport_request(exchange: Exchange) -> bool:
    """Whether it belongs to a transport, although it is too unusual for the gate to trust it as one."""
    request = exchange.request
    if request.path.endswith("/info"):  # SockJS asks first what the server supports
        return as_object(exchange.body).keys() >= {"websocket", "entropy"}
    if isinstance(request.value, list):  # CometD
        channels = [str(as_object(message).get("channel")) for message in request.value[:_MAX_COMETD_MESSAGES]]
        return bool(channels) and all(channel.startswith("/meta/") for channel in channels)
    if not request.query:
        return False
    is_signalr_poll = isinstance(exchange.body, str) and exchange.body.endswith(PACKET_SEPARATOR)
    is_classic_signalr = "clientProtocol=" in request.url and "connection" in request.url
    return is_classic_signalr or (is_signalr_poll and "id" in dict(request.query))


def _is_signalr(request: Request) -> bool:
    keys = dict(request.query).keys()
    negotiates = request.path.endswith("/negotiate") and not keys.isdisjoint(("negotiateVersion", "clientProtocol"))
    return negotiates or ("id" in keys and request.text.endswith("\x1e"))
