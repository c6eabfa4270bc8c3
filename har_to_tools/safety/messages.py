"""The grade of a message that a page sends on a WebSocket, or by a polling transport that stands in for one."""

import re
from typing import Any

from har_to_tools.har.bodies import parse_json
from har_to_tools.protocols.graphql import facts_of, read_call
from har_to_tools.safety.arguments import Shape, key_words, shape_of
from har_to_tools.safety.calls import by_facts, by_name, within_signs
from har_to_tools.safety.signs import argument_signs
from har_to_tools.safety.verdict import Grade, Verdict, worst
from har_to_tools.safety.words import Sense, said_by
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import verb_words

_FRAME = Verdict(Grade.CERTAIN, "it only keeps the connection going")
_UNREADABLE = Verdict(Grade.UNKNOWN, "a message that does not show that it reads")
_PINGS = wordset("ping pong heartbeat keepalive ka")
_HANDSHAKES = wordset("hello auth authenticate connect handshake identify connection_init connection_terminate")
_SUBSCRIPTIONS = wordset("subscribe unsubscribe sub unsub listen unlisten phx_join phx_leave")
# What a handshake or a subscription speaks of.
_CHANNEL_WORDS = wordset(
    """channel topic room stream subscription identifier name event type entity symbol param arg data client
    protocol support auth"""
)
_NAME_KEYS = ("type", "op", "action", "method", "cmd", "command", "event", "target", "msg")
_COUNTERS = ("id", "ref", "join_ref", "invocationId", "requestId", "jsonrpc", "seq")
_ENGINE_IO_FRAME = re.compile(r"[12356](probe)?|4[01](/[^,\s]*,?)?(\{.*\})?", re.S)
_SOCKET_IO_EVENT = re.compile(r"42(?:/[^,\s]*,)?\d*(\[.*)", re.S)
_STOMP_FRAME = re.compile(r"(CONNECT|STOMP|SUBSCRIBE|UNSUBSCRIBE|DISCONNECT)\r?\n[^\0]*\0?\s*")


def classify_message(message: str | bytes) -> Verdict:
    if isinstance(message, bytes):
        return Verdict(Grade.UNKNOWN, "a binary message")
    return worst([_FRAME, *(_packet(part) for part in message.split("\x1e") if part.strip())])


def message_name(message: str | bytes) -> str:
    """What the message calls itself, for rules and for the audit."""
    text = message.partition("\x1e")[0] if isinstance(message, str) else ""
    event = _SOCKET_IO_EVENT.fullmatch(text)
    value = parse_json(event[1] if event else text)
    names = _parts(value, is_event=bool(event))[0]
    return names[-1] if names and re.fullmatch(r"[^\W\d][\w./:-]{0,79}", names[-1]) else ""


def _packet(text: str) -> Verdict:
    if text.strip().lower() in _PINGS or _ENGINE_IO_FRAME.fullmatch(text) or _STOMP_FRAME.fullmatch(text):
        return _FRAME
    if event := _SOCKET_IO_EVENT.fullmatch(text):
        return _named(*_parts(parse_json(event[1]), is_event=True))
    value = parse_json(text)
    if isinstance(value, list) and value and not _is_phoenix(value):  # SockJS wraps messages in an array
        return worst(classify_message(item) if isinstance(item, str) else _object(item) for item in value)
    if not isinstance(value, dict | list) and "\n" in text.strip():  # Centrifugo sends a command a line
        return worst(_object(parse_json(line)) for line in text.strip().split("\n"))
    return _object(value)


def _is_phoenix(value: list[Any]) -> bool:
    """`[join_ref, ref, topic, event, payload]`."""
    return len(value) == 5 and isinstance(value[2], str) and isinstance(value[3], str) and isinstance(value[4], dict)


def _object(value: Any) -> Verdict:
    if isinstance(value, dict):
        payload = value.get("payload")
        is_graphql = isinstance(payload, dict) and not payload.keys().isdisjoint(("query", "extensions"))
        if value.get("type") in ("subscribe", "start") and is_graphql:
            call = read_call(payload)
            return by_facts(facts_of(call), shape_of(call.arguments), lambda: _UNREADABLE) if call else _UNREADABLE
        is_graphql_end = value.keys() == {"id", "type"} and value["type"] in ("complete", "stop")
        is_signalr = value == {"type": 6} or value.keys() == {"protocol", "version"}
        if is_graphql_end or is_signalr or not value:  # Centrifugo's pong is `{}`
            return _FRAME
    return _named(*_parts(value))


def _parts(value: Any, *, is_event: bool = False) -> tuple[list[str], Any]:
    """The names that a message goes by, and its arguments."""
    if isinstance(value, list):
        if is_event and value and isinstance(value[0], str):
            return [value[0]], value[1:]
        return ([value[3]], value[4]) if _is_phoenix(value) else ([], None)
    if not isinstance(value, dict):
        return [], None
    named = {key: value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)}
    rest = {key: child for key, child in value.items() if key not in named and key not in _COUNTERS}
    if not named and len(rest) == 1:  # `{"auth": …}`, `{"subscribe": {…}}`
        ((key, child),) = rest.items()
        if key.lower() in _PINGS | _HANDSHAKES | _SUBSCRIPTIONS or is_secret_name(key):
            return ["auth" if is_secret_name(key) else key], child if isinstance(child, dict) else None
    # `{"msg": "method", "method": "users.list"}` and `{"type": "request", "op": "list"}` are named once.
    names = [name for name in named.values() if name not in ("method", "request", "call", "rpc")]
    return names or list(named.values()), rest


def _named(names: list[str], arguments: Any) -> Verdict:
    shape = shape_of(arguments)
    verdict = worst([_connection(name, shape) or by_name(name, shape) for name in names] or [_UNREADABLE])
    return within_signs(verdict, argument_signs(arguments), is_safe_method=False)


def _connection(name: str, shape: Shape) -> Verdict | None:
    """A ping, a handshake or a subscription. With a record or other values, the same words may act."""
    last = re.split(r"[./:]", name)[-1]
    words = verb_words(last)
    listens = last.lower() in _SUBSCRIPTIONS or not _SUBSCRIPTIONS.isdisjoint((*words[:1], *words[-1:]))
    listens = listens or (words[-1:] == ("stream",) and said_by(last).sense < Sense.VERB)
    rest = "_".join(word for word in verb_words(name) if word not in _SUBSCRIPTIONS)
    if last.lower() in _PINGS and not shape.ids and shape.only_selects:
        return _FRAME
    if not (listens or last.lower() in _PINGS | _HANDSHAKES) or (listens and said_by(rest).sense is Sense.WRITE):
        return None
    keys = (*shape.values, *shape.ids)
    is_of_channels = all(not key or is_secret_name(key) or _CHANNEL_WORDS.intersection(key_words(key)) for key in keys)
    reason = "it listens to a channel" if listens else "it is a handshake"
    return Verdict(Grade.READS, reason) if is_of_channels else Verdict(Grade.UNCLEAR, f"{reason}, or acts on a record")
