"""Messages that a client sends on a WebSocket, or by a polling transport that stands in for one."""

import re
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.language.verbs import verb_words, write_verb
from har_to_tools.language.words import wordset
from har_to_tools.protocols.base import Call, Protocol, Verdict, strictest
from har_to_tools.protocols.graphql import judge_call, read_call
from har_to_tools.protocols.wording import judge_arguments, judge_name

_CONTROL = Verdict("read", "it only keeps the connection going")
_UNKNOWN = Verdict("unknown", "a message that does not say that it reads")
_CONTROL_NAMES = wordset(
    """ping pong heartbeat keepalive ka hello auth authenticate connect connection_init connection_terminate
    subscribe unsubscribe sub unsub listen phx_join phx_leave"""
)
_NAME_KEYS = ("type", "op", "action", "method", "cmd", "command", "event", "target", "msg")
_ENGINE_IO_CONTROL = re.compile(r"[12356](probe)?|4[01](/[\w/-]*,?)?(\{.*\})?", re.S)
_SOCKET_IO_EVENT = re.compile(r"42(?:/[\w/-]*,)?\d*(\[.*)", re.S)
_STOMP_CONTROL = re.compile(r"(CONNECT|STOMP|SUBSCRIBE|UNSUBSCRIBE|DISCONNECT)\r?\n[^\0]*\0?\s*")


def judge_message(message: str | bytes) -> Verdict:
    if isinstance(message, bytes):
        return Verdict("unknown", "a binary message")
    return strictest([_CONTROL, *(_judge_packet(part) for part in message.split("\x1e") if part.strip())])


def _judge_packet(text: str) -> Verdict:
    if text.strip().lower() in _CONTROL_NAMES or _ENGINE_IO_CONTROL.fullmatch(text) or _STOMP_CONTROL.fullmatch(text):
        return _CONTROL
    if event := _SOCKET_IO_EVENT.fullmatch(text):
        value = parse_json(event[1])
        is_named = isinstance(value, list) and value and isinstance(value[0], str)
        return _judge_named([value[0]], value[1:]) if is_named else _UNKNOWN
    value = parse_json(text)
    if isinstance(value, list) and value:  # SockJS wraps messages in an array
        return strictest(judge_message(item) if isinstance(item, str) else _judge_object(item) for item in value)
    return _judge_object(value)


def _judge_object(value: Any) -> Verdict:
    if not isinstance(value, dict):
        return _UNKNOWN
    payload = value.get("payload")
    if value.get("type") in ("subscribe", "start") and isinstance(payload, dict):
        if call := read_call(payload):
            return judge_call(call)
        if "query" in payload or "extensions" in payload:
            return _UNKNOWN
    is_graphql_end = value.keys() == {"id", "type"} and value["type"] in ("complete", "stop")
    if is_graphql_end or value == {"type": 6} or value.keys() == {"protocol", "version"}:  # the last two: SignalR
        return _CONTROL
    names = [name for key in _NAME_KEYS if isinstance(name := value.get(key), str)]
    return _judge_named(names, {key: child for key, child in value.items() if key not in _NAME_KEYS})


def _judge_named(names: list[str], arguments: Any) -> Verdict:
    verdicts = [_CONTROL if _is_control(name) else judge_name(name) for name in names] or [_UNKNOWN]
    return strictest([*verdicts, *judge_arguments(arguments)])


def _is_control(name: str) -> bool:
    words = verb_words(name)
    listens = words[:1] == ("subscribe",) and words[-1] in ("events", "updates", "changes", "logs")
    return name.lower() in _CONTROL_NAMES or (listens and not write_verb(words[1:]))


class Polling(Protocol):
    """Engine.IO and SockJS send their messages by POST until a WebSocket opens."""

    name = "polling"

    def calls(self, request: Request) -> list[Call]:
        if request.method != "POST" or not (_is_engine_io(request) or request.path.endswith("/xhr_send")):
            return []
        return [Call("", Opaque.TEXT)]

    def judge(self, request: Request, call: Call) -> Verdict:
        if not request.text:
            return _UNKNOWN
        # Version 3 puts a length before each packet. A lone control packet is all that we read of it.
        single = re.fullmatch(r"(\d+):(.*)", request.text, re.S)
        return judge_message(single[2] if single and int(single[1]) == len(single[2]) else request.text)

    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        return "ok" if _is_engine_io(request) else ""


def _is_engine_io(request: Request) -> bool:
    return any(key == "EIO" for key, _ in request.query)
