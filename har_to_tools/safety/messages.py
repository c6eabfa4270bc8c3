"""Grade a message that a page sends on a WebSocket, or over a polling transport that replaces one."""

import re
from typing import Any, NamedTuple

from har_to_tools.har.bodies import parse_json
from har_to_tools.protocols.graphql import graphql_call_facts, read_call
from har_to_tools.safety.arguments import ArgumentSummary, key_words, summarise_arguments
from har_to_tools.safety.calls import classify_by_name, classify_call
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.verdict import Grade, Verdict, most_restrictive
from har_to_tools.safety.write_evidence import apply_evidence, evidence_in_arguments
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import verb_words

_CONTROL_FRAME = Verdict(Grade.CERTAIN, "it only keeps the connection open")
_UNRECOGNISED = Verdict(Grade.UNKNOWN, "a message that does not show that it reads")
_PINGS = wordset("ping pong heartbeat keepalive ka")
_HANDSHAKES = wordset("hello auth authenticate connect handshake identify connection_init connection_terminate")
_SUBSCRIPTIONS = wordset("subscribe unsubscribe sub unsub listen unlisten phx_join phx_leave")
_CONNECTION_NAMES = _PINGS | _HANDSHAKES | _SUBSCRIPTIONS
# The words in the keys of a handshake or a subscription.
_CHANNEL_WORDS = wordset(
    """channel topic room stream subscription identifier name event type entity symbol param arg data client
    protocol support auth"""
)
_NAME_KEYS = ("type", "op", "action", "method", "cmd", "command", "event", "target", "msg")
_GENERIC_NAMES = ("method", "request", "call", "rpc")
_MESSAGE_ID_KEYS = ("id", "ref", "join_ref", "invocationId", "requestId", "jsonrpc", "seq")
_PACKET_SEPARATOR = "\x1e"  # in SignalR and Engine.IO
_ENGINE_IO_FRAME = re.compile(r"[12356](probe)?|4[01](/[^,\s]*,?)?(\{.*\})?", re.S)
_SOCKET_IO_EVENT = re.compile(r"42(?:/[^,\s]*,)?\d*(\[.*)", re.S)
_STOMP_FRAME = re.compile(r"(CONNECT|STOMP|SUBSCRIBE|UNSUBSCRIBE|DISCONNECT)\r?\n[^\0]*\0?\s*")
_SIGNALR_PING = {"type": 6}
_VALID_NAME = re.compile(r"[^\W\d][\w./:-]{0,79}")


class _MessageCall(NamedTuple):
    """The names and the arguments of a message. It has no names if its form is not recognised."""

    names: list[str]
    arguments: Any = None


def classify_message(message: str | bytes) -> Verdict:
    """Grade a message by the most restrictive of its packets."""
    if isinstance(message, bytes):
        return Verdict(Grade.UNKNOWN, "a binary message")
    packets = [packet for packet in message.split(_PACKET_SEPARATOR) if packet.strip()]
    return most_restrictive([_CONTROL_FRAME, *map(_classify_packet, packets)])


def message_name(message: str | bytes) -> str:
    """The name by which rules and the audit refer to the message. Empty if it has none."""
    if isinstance(message, bytes):
        return ""
    packet = message.partition(_PACKET_SEPARATOR)[0]
    event = _SOCKET_IO_EVENT.fullmatch(packet)
    names = (_parse_event(event[1]) if event else _parse_call(parse_json(packet))).names
    return names[-1] if names and _VALID_NAME.fullmatch(names[-1]) else ""


def _classify_packet(text: str) -> Verdict:
    if text.strip().lower() in _PINGS or _ENGINE_IO_FRAME.fullmatch(text) or _STOMP_FRAME.fullmatch(text):
        return _CONTROL_FRAME
    if event := _SOCKET_IO_EVENT.fullmatch(text):
        return _classify_message_call(_parse_event(event[1]))
    value = parse_json(text)
    if isinstance(value, list) and value and not _is_phoenix_message(value):  # SockJS wraps messages in an array
        return most_restrictive(
            classify_message(item) if isinstance(item, str) else _classify_value(item) for item in value
        )
    if not isinstance(value, dict | list) and "\n" in text.strip():  # Centrifugo sends one command on each line
        return most_restrictive(_classify_value(parse_json(line)) for line in text.strip().split("\n"))
    return _classify_value(value)


def _classify_value(value: Any) -> Verdict:
    """Grade one decoded message."""
    if isinstance(value, dict):
        if _is_graphql_operation(value):
            call = read_call(value["payload"])
            if not call:
                return _UNRECOGNISED
            return classify_call(graphql_call_facts(call), summarise_arguments(call.arguments), lambda: _UNRECOGNISED)
        if _is_control_frame(value):
            return _CONTROL_FRAME
    return _classify_message_call(_parse_call(value))


def _is_graphql_operation(message: dict[str, Any]) -> bool:
    payload = message.get("payload")
    has_document = isinstance(payload, dict) and ("query" in payload or "extensions" in payload)
    return has_document and message.get("type") in ("subscribe", "start")


def _is_control_frame(message: dict[str, Any]) -> bool:
    ends_graphql_operation = message.keys() == {"id", "type"} and message["type"] in ("complete", "stop")
    is_signalr_handshake = message.keys() == {"protocol", "version"}
    is_centrifugo_pong = not message
    return ends_graphql_operation or is_signalr_handshake or message == _SIGNALR_PING or is_centrifugo_pong


def _is_phoenix_message(value: list[Any]) -> bool:
    if len(value) != 5:
        return False
    _join_ref, _ref, topic, event, payload = value
    return isinstance(topic, str) and isinstance(event, str) and isinstance(payload, dict)


def _parse_event(text: str) -> _MessageCall:
    """Parse the array of a Socket.IO event: `[name, argument, ...]`."""
    value = parse_json(text)
    if isinstance(value, list) and value and isinstance(value[0], str):
        name, *arguments = value
        return _MessageCall([name], arguments)
    return _parse_call(value)


def _parse_call(value: Any) -> _MessageCall:
    """Separate the names of a decoded message from its arguments."""
    if isinstance(value, list) and _is_phoenix_message(value):
        *_, event, payload = value
        return _MessageCall([event], payload)
    if not isinstance(value, dict):
        return _MessageCall([])
    name_keys = [key for key in _NAME_KEYS if isinstance(value.get(key), str)]
    arguments = {key: child for key, child in value.items() if key not in name_keys and key not in _MESSAGE_ID_KEYS}
    if not name_keys and len(arguments) == 1:  # the only key may be the name: `{"auth": …}`, `{"subscribe": {…}}`
        ((key, child),) = arguments.items()
        if key.lower() in _CONNECTION_NAMES or is_secret_name(key):
            name = "auth" if is_secret_name(key) else key
            return _MessageCall([name], child if isinstance(child, dict) else None)
    # `{"msg": "method", "method": "users.list"}` and `{"type": "request", "op": "list"}` each have one real name.
    names = [value[key] for key in name_keys]
    specific_names = [name for name in names if name not in _GENERIC_NAMES]
    return _MessageCall(specific_names or names, arguments)


def _classify_message_call(call: _MessageCall) -> Verdict:
    arguments = summarise_arguments(call.arguments)
    verdicts = [_classify_connection_call(name, arguments) or classify_by_name(name, arguments) for name in call.names]
    verdict = most_restrictive(verdicts or [_UNRECOGNISED])
    return apply_evidence(verdict, evidence_in_arguments(call.arguments), is_safe_method=False)


def _classify_connection_call(name: str, arguments: ArgumentSummary) -> Verdict | None:
    """Grade a ping, a handshake or a subscription. None for any other message."""
    last_part = re.split(r"[./:]", name)[-1]
    is_ping = last_part.lower() in _PINGS
    if is_ping and not arguments.ids and arguments.only_selects:
        return _CONTROL_FRAME
    if _is_subscription(last_part):
        other_words = "_".join(word for word in verb_words(name) if word not in _SUBSCRIPTIONS)
        if classify_name(other_words).kind is NameKind.WRITE:  # `subscribe_and_delete`
            return None
        reason = "it listens to a channel"
    elif is_ping or last_part.lower() in _HANDSHAKES:
        reason = "it is a handshake"
    else:
        return None
    # With a record or other values, the same words may write: `{"action": "unsubscribe", "customerId": 5}`.
    if all(map(_is_channel_key, (*arguments.values, *arguments.ids))):
        return Verdict(Grade.READS, reason)
    return Verdict(Grade.UNCLEAR, f"{reason}, or acts on a record")


def _is_subscription(name: str) -> bool:
    words = verb_words(name)
    if name.lower() in _SUBSCRIPTIONS or not _SUBSCRIPTIONS.isdisjoint((*words[:1], *words[-1:])):
        return True
    return words[-1:] == ("stream",) and classify_name(name).kind < NameKind.VERB


def _is_channel_key(key: str) -> bool:
    return not key or is_secret_name(key) or not _CHANNEL_WORDS.isdisjoint(key_words(key))
