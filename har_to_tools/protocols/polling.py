"""Long polling: Engine.IO, SockJS and SignalR send their messages by POST when no WebSocket is open."""

import re
from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, CallFacts, Protocol

_SOCKJS = re.compile(r".*/\d{1,3}/[^/.]+/xhr(_streaming|_send)?")


class Polling(Protocol[Call]):
    """Requests that only carry socket messages. The gate classifies them by those messages."""

    name = "polling"
    is_transport = True

    def calls(self, request: Request) -> list[Call]:
        is_polling = _is_engine_io(request) or _SOCKJS.fullmatch(request.path) or _is_signalr(request)
        return [Call("", Opaque.TEXT)] if request.method in ("GET", "POST") and is_polling else []

    def facts(self, request: Request, call: Call) -> CallFacts:
        if not request.body:
            return CallFacts(stated_effect="query", reason="it opens a connection, or waits for messages")
        return CallFacts(messages=_without_length_prefix(request.text))

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        return "ok" if _is_engine_io(request) else ""


def _without_length_prefix(text: str) -> str:
    """Engine.IO 3 puts a length before each packet. It is removed only if the text is a single packet."""
    match = re.fullmatch(r"(\d+):(.*)", text, re.S)
    if match and int(match[1]) == len(match[2]):
        return match[2]
    return text


def _is_engine_io(request: Request) -> bool:
    return any(key == "EIO" for key, _ in request.query)


def _is_signalr(request: Request) -> bool:
    keys = {key for key, _ in request.query}
    negotiates = request.path.endswith("/negotiate") and not keys.isdisjoint(("negotiateVersion", "clientProtocol"))
    return negotiates or ("id" in keys and request.text.endswith("\x1e"))
