"""Gather the packets of each recorded connection, from WebSocket entries and from Engine.IO's long polling."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

from msgspec import Struct

from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.har.roles import ROLE_FIELD
from har_to_tools.protocols.frames import PACKET_SEPARATOR, Packet, split_frame
from har_to_tools.protocols.polling import is_engine_io, join_payload

MESSAGES_KEY = "_webSocketMessages"
_NOTE_KEYS = ("_cause", "_effect", "_trigger")
_TEXT_OPCODE = 1
_MAX_DEPTH = 200
_ENGINE_IO_PARAMETERS = ("EIO", "transport", "sid", "t", "j", "b64")
_SOCKJS_SESSION = re.compile(r"/\d{1,3}/[^/.]+(?=/websocket$)")


class RecordedPacket(NamedTuple):
    """A packet, and what the recording says about it."""

    packet: Packet
    is_sent: bool
    time: float
    is_held: bool
    notes: dict[str, Any]  # the crawler's `_` fields


class Connection(Struct):
    """One recorded connection. The gate records a held message as a connection of its own."""

    first: Exchange
    packets: list[RecordedPacket] = []
    is_websocket: bool = False
    ends_with_separator: bool = False

    @property
    def engine(self) -> int:
        """The version of Engine.IO; 0 for any other socket."""
        version = dict(self.first.request.query).get("EIO")
        return 0 if version is None else 3 if version in ("2", "3") else 4

    @property
    def address(self) -> str:
        """The URL at which a new connection opens, without its query. SockJS has one that needs no framing."""
        request = self.first.request
        return re.sub("^ws", "http", request.origin) + _SOCKJS_SESSION.sub("", request.path)

    @property
    def url(self) -> str:
        """The address with the app's own query. SignalR's `id` is good for only one connection."""
        reserved = _ENGINE_IO_PARAMETERS if self.engine else ("id",) if self.ends_with_separator else ()
        query = urlencode([pair for pair in self.first.request.query if pair[0] not in reserved], errors="replace")
        return f"{self.address}?{query}" if query else self.address


class Connections:
    """The connections of a recording. A session that began by polling and moved to a WebSocket is one."""

    def __init__(self) -> None:
        self.size = 0  # the characters of all the frames
        self._connections: dict[object, Connection] = {}

    def add(self, exchange: Exchange) -> None:
        """Keep the packets of a WebSocket's entry, or of a polling request."""
        if MESSAGES_KEY in exchange.entry:
            self._add_websocket(exchange)
        elif exchange.status != 101:
            self._add_poll(exchange)

    def take(self) -> list[Connection]:
        """Return the connections, each with its packets in the order of time, and forget them."""
        connections = list(self._connections.values())
        self._connections, self.size = {}, 0
        for connection in connections:
            if connection.engine and all(recorded.time for recorded in connection.packets):
                connection.packets.sort(key=lambda recorded: recorded.time)
        return connections

    def _connection_of(self, exchange: Exchange) -> Connection:
        key = _session_key(exchange.request) or len(self._connections)
        return self._connections.setdefault(key, Connection(exchange))

    def _add_websocket(self, exchange: Exchange) -> None:
        connection = self._connection_of(exchange)
        connection.is_websocket = True
        messages = exchange.entry[MESSAGES_KEY]
        for message in messages if isinstance(messages, list) else ():
            if not isinstance(message, dict) or message.get("opcode", _TEXT_OPCODE) != _TEXT_OPCODE:
                continue
            if isinstance(frame := message.get("data"), str):
                # The notes of a socket that passed are about its handshake, and say nothing about its messages.
                notes = exchange.entry if exchange.held else message
                time = message["time"] if isinstance(message.get("time"), int | float) else 0
                self._add_frame(connection, exchange, frame, time, notes, is_sent=message.get("type") == "send")
                connection.ends_with_separator |= frame.endswith(PACKET_SEPARATOR) and not connection.engine

    def _add_poll(self, exchange: Exchange) -> None:
        started = ended = 0.0
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            started = ended = datetime.fromisoformat(exchange.entry["startedDateTime"]).timestamp()
            ended += exchange.entry["time"] / 1000
        is_sent = exchange.request.method == "POST"
        body = exchange.request.text if is_sent else exchange.body or ""
        frame = join_payload(body if isinstance(body, str) else body.decode(errors="replace"))
        # An allow rule for the polling URL says nothing about one message.
        notes = {key: value for key, value in exchange.entry.items() if (key, value) != ("_effect", "read")}
        time = started if is_sent else ended
        self._add_frame(self._connection_of(exchange), exchange, frame, time, notes, is_sent=is_sent)

    def _add_frame(
        self,
        connection: Connection,
        exchange: Exchange,
        frame: str,
        time: float,
        notes: dict[str, Any],
        *,
        is_sent: bool,
    ) -> None:
        self.size += len(frame)
        notes = {key: notes[key] for key in _NOTE_KEYS if key in notes}
        if ROLE_FIELD in exchange.entry:
            notes[ROLE_FIELD] = exchange.entry[ROLE_FIELD]
        may_be_too_deep = frame.count("[") + frame.count("{") > _MAX_DEPTH
        for packet in split_frame(frame, is_sent=is_sent):
            if may_be_too_deep and _is_too_deep(packet.value):
                continue
            connection.packets.append(RecordedPacket(packet, is_sent, time, exchange.held, notes))


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return False
        level = [child for container in containers for child in container]
    return True


def _session_key(request: Request) -> tuple[str, str] | None:
    session_id = dict(request.query).get("sid")
    return (request.host + request.path, session_id) if session_id and is_engine_io(request) else None
