"""Parse the text frames of a socket: split a frame into packets, and find the call in a packet.

The gate, inference and the client all read frames through this module.
"""

import re
from typing import Any, NamedTuple

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import read_verb, verb_words, write_verb

PACKET_SEPARATOR = "\x1e"  # in SignalR and Engine.IO
# The digits that start a packet of Engine.IO (the first) and of Socket.IO (the second).
OPEN, PING, PONG, CONNECT, DISCONNECT, EVENT, ACK, CONNECT_ERROR = "0", "2", "3", "40", "41", "42", "43", "44"

PINGS = wordset("ping pong heartbeat keepalive ka")
HANDSHAKES = wordset("hello auth authenticate connect handshake identify connection_init connection_terminate")
UNSUBSCRIPTIONS = wordset("unsubscribe unsub unlisten phx_leave")
SUBSCRIPTIONS = UNSUBSCRIPTIONS | wordset("subscribe sub listen phx_join")
_CONNECTION_NAMES = PINGS | HANDSHAKES | SUBSCRIPTIONS
# The words in the keys of a handshake or a subscription.
CHANNEL_WORDS = wordset(
    """channel topic room stream subscription identifier name event type entity symbol param arg data client
    protocol support auth"""
)
_NAME_KEYS = ("type", "op", "action", "method", "cmd", "command", "event", "target", "msg")
# A message with none of those keys may be named by one such as `messageType` or `operation`.
_OTHER_NAME_KEY = lazy_pattern(
    r"operation|(message|msg|request|req|rpc|event|method|action|command)[_-]?(type|name)", re.I
)
_GENERIC_NAMES = ("method", "request", "call", "rpc")
_MESSAGE_ID_KEYS = ("id", "ref", "join_ref", "invocationId", "requestId", "jsonrpc", "seq")
_REQUEST_ID_KEY = lazy_pattern(
    r"""id|ref|seq|tag|(request|req|message|msg|call|callback|invocation|correlation|transaction|response)[_-]?id
    |(in[_-]?)?(reply|response)[_-]?to|seq[_-]?reply""",
    re.I | re.X,
)
_ENGINE_IO_CONTROL = lazy_pattern(r"[12356](probe)?|4[01](/[^,\s]*,?)?(\{.*\})?", re.S)
_ENGINE_IO_PACKET = lazy_pattern(r"(0(?=\{)|4[0-4]|[12356](?=$|probe$))(?:(/[^,\s]*),?)?(\d*)(.*)", re.S)
_STOMP_CONTROL = lazy_pattern(r"(CONNECT|STOMP|SUBSCRIBE|UNSUBSCRIBE|DISCONNECT)\r?\n[^\0]*\0?\s*")
_SIGNALR_PING = {"type": 6}
_VALID_NAME = lazy_pattern(r"[^\W\d][\w./:-]{0,79}")


class Packet(NamedTuple):
    """One message of a frame."""

    value: Any  # `Opaque.TEXT` if it is not JSON
    text: str = ""  # as it was sent; empty if it was one of several JSON values
    kind: str = ""  # this and the next two are set only in Engine.IO
    namespace: str = ""  # empty for the main one
    ack: str = ""


class SocketCall(NamedTuple):
    """The names and the arguments of a message. It has no names if its form is not recognised."""

    names: list[str]
    arguments: Any = None
    selectors: dict[str, str] = {}  # noqa: RUF012  # the fields that hold a name, general ones included

    @property
    def name(self) -> str:
        """The name that says most about the call: in `{"type": "orders/list", "event": "paid"}`, the first."""

        def rank(name: str) -> tuple[bool, bool]:
            words = verb_words(name)
            return bool(write_verb(words) or read_verb(words)), len(words) > 1

        if len(self.names) > 1:
            return max(reversed(self.names), key=rank)
        return self.names[0] if self.names else ""


def split_frame(frame: str, *, is_sent: bool = True, exact: bool = False) -> list[Packet]:
    """Return the packets of a frame. `is_sent` is false for the server's. `exact` keeps the digits of numbers."""
    if not is_sent and frame.startswith("a["):  # SockJS
        frame = frame[1:]
    return [packet for text in frame.split(PACKET_SEPARATOR) if text.strip() for packet in _read_packets(text, exact)]


def _read_packets(text: str, exact: bool) -> list[Packet]:
    if match := _ENGINE_IO_PACKET.fullmatch(text):
        kind, namespace, ack, payload = match.groups("")
        return [Packet(parse_json(payload, exact=exact), text, kind, namespace.partition("?")[0].rstrip("/"), ack)]
    value = parse_json(text, exact=exact)
    if isinstance(value, list) and value and not _is_phoenix_message(value):  # a batch, or SockJS's array of frames
        return [
            packet
            for item in value
            for packet in (split_frame(item, exact=exact) if isinstance(item, str) else [Packet(item)])
        ]
    if not isinstance(value, dict | list) and "\n" in text.strip() and not _STOMP_CONTROL.fullmatch(text):
        return [
            Packet(parse_json(line, exact=exact)) for line in text.strip().split("\n")
        ]  # as Centrifugo sends its commands
    return [Packet(value, text)]


def _is_phoenix_message(value: list[Any]) -> bool:
    if len(value) != 5:
        return False
    _join_ref, _ref, topic, event, payload = value
    return isinstance(topic, str) and isinstance(event, str) and isinstance(payload, dict)


def is_control(packet: Packet) -> bool:
    """Whether the packet's form alone shows that it only opens, keeps or closes a connection."""
    text, value = packet.text, packet.value
    if packet.kind:
        return _ENGINE_IO_CONTROL.fullmatch(text) is not None
    if not isinstance(value, dict):
        return text.strip().lower() in PINGS or _STOMP_CONTROL.fullmatch(text) is not None
    ends_graphql_operation = value.keys() == {"id", "type"} and value["type"] in ("complete", "stop")
    is_centrifugo_pong = not value
    return ends_graphql_operation or is_signalr_handshake(packet) or value == _SIGNALR_PING or is_centrifugo_pong


def is_signalr_handshake(packet: Packet) -> bool:
    return isinstance(packet.value, dict) and packet.value.keys() == {"protocol", "version"}


def graphql_payload(packet: Packet) -> dict[str, Any] | None:
    """Return the GraphQL request that the packet starts, if it starts one."""
    if packet.kind or not isinstance(packet.value, dict) or packet.value.get("type") not in ("subscribe", "start"):
        return None
    payload = packet.value.get("payload")
    return payload if isinstance(payload, dict) and ("query" in payload or "extensions" in payload) else None


def read_call(packet: Packet) -> SocketCall:
    """Separate the names of a packet from its arguments."""
    value = packet.value
    if packet.kind:  # a Socket.IO event is `[name, argument, ...]`
        is_event = packet.kind == EVENT and isinstance(value, list) and value and isinstance(value[0], str)
        return SocketCall(value[:1], value[1:]) if is_event else SocketCall([])
    if isinstance(value, list) and _is_phoenix_message(value):
        *_, event, payload = value
        return SocketCall([event], payload)
    if not isinstance(value, dict):
        return SocketCall([])
    name_keys = [key for key in _NAME_KEYS if isinstance(value.get(key), str)]
    if all(is_generic_name(value[key]) for key in name_keys):
        name_keys += [key for key, child in value.items() if isinstance(child, str) and _OTHER_NAME_KEY.fullmatch(key)]
    arguments = {key: child for key, child in value.items() if key not in name_keys and key not in _MESSAGE_ID_KEYS}
    if not name_keys and len(arguments) == 1:  # the only key may be the name: `{"auth": …}`, `{"subscribe": {…}}`
        ((key, child),) = arguments.items()
        if key.lower() in _CONNECTION_NAMES or is_secret_name(key):
            name = "auth" if is_secret_name(key) else key
            return SocketCall([name], child if isinstance(child, dict) else None)
    # `{"msg": "method", "method": "users.list"}` and `{"type": "request", "op": "list"}` each have one real name.
    selectors = {key: value[key] for key in name_keys}
    specific_names = [name for name in selectors.values() if not is_generic_name(name)]
    return SocketCall(specific_names or list(selectors.values()), arguments, selectors)


def is_generic_name(name: str) -> bool:
    """Whether the name says only that the message is a call."""
    return name in _GENERIC_NAMES


def last_part(name: str) -> str:
    return re.split(r"[./:]", name)[-1]


def has_first_or_last_word(name: str, words: frozenset[str]) -> bool:
    """Whether the name's last part is one of the words, or starts or ends with one."""
    part = last_part(name)
    part_words = verb_words(part)
    return part.lower() in words or not words.isdisjoint((*part_words[:1], *part_words[-1:]))


def possible_ids(packet: Packet) -> dict[str, str | int]:
    """Return the fields that may tie a response to its request, by their keys. A Socket.IO ack has an empty key."""
    if packet.kind:
        return {"": f"{packet.namespace},{packet.ack}"} if packet.ack else {}
    if not isinstance(packet.value, dict):
        return {}
    fields = packet.value.items()
    return {key: value for key, value in fields if type(value) in (str, int) and _REQUEST_ID_KEY.fullmatch(key)}


def rule_names(packet: Packet) -> tuple[str, ...]:
    """Return each name by which a deny rule may refer to the packet."""
    names = read_call(packet).names
    return (*names, *(f"{packet.namespace},{name}" for name in names if packet.namespace))


def message_names(frame: str | bytes) -> set[str]:
    """Return each name by which a deny rule may refer to any packet of the frame."""
    packets = split_frame(frame) if isinstance(frame, str) else []
    return {name for packet in packets for name in rule_names(packet)} or {""}


def message_name(frame: str | bytes) -> str:
    """The name by which allow rules and the audit refer to the frame. Empty if it has none, or its packets differ."""
    packets = split_frame(frame) if isinstance(frame, str) else []
    names = {read_call(packet).name for packet in packets if not is_control(packet)}
    name = names.pop() if len(names) == 1 else ""
    return name if _VALID_NAME.fullmatch(name) else ""


def has_value(packet: Packet) -> bool:
    return not isinstance(packet.value, Opaque)
