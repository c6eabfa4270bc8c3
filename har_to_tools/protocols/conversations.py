"""Turn the messages of recorded sockets into exchanges, each a call with its response."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, takewhile

import msgspec
from msgspec import Struct

from har_to_tools.har.bodies import JSON
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols import frames, opening
from har_to_tools.protocols.frames import Packet, SocketCall
from har_to_tools.protocols.messages import MAX_EVENTS, MessageProtocol, Wire, is_content, is_named_after
from har_to_tools.protocols.recorded_sockets import Connection, Connections, RecordedPacket
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.splitting import looks_like_identifier, looks_random

_MAX_BUFFERED_CHARS = 32 << 20
_MAX_NAMES = 1_000  # for each socket
_MAX_STEPS = 8
_MAX_HEADER_SETS = 64
_MIN_IDS = 3  # fewer may count upwards by chance
_CALL_NAME = lazy_pattern(r"[^\W\d][\w./:@$-]{0,79}( [\w./:-]{1,30}){0,3}")
_SUBPROTOCOL = lazy_pattern(r"[A-Za-z][\w.+-]{0,39}")
_CERTAIN_ID_KEY = lazy_pattern(r"(request|req|invocation|correlation|callback)[_-]?id", re.I)
_COUNTER = lazy_pattern(r"[0-9]{1,18}")
_RESULT_KEYS = frozenset(("result", "error", "success"))


class _Turn(Struct):
    """A message of the app, and the server's messages that may answer it."""

    sent: RecordedPacket
    name: str
    connection: Connection
    replies: list[Packet] = []  # those with its id
    events: list[Packet] = []  # those with no id that followed it


class _Socket(Struct):
    """What the connections to one address have shown."""

    wire: Wire
    openings: dict[str, str] = {}  # the script for each Socket.IO namespace
    token: str = ""
    streams: dict[str, bool] = {}  # whether each call is answered by a series of messages


def unpack_sockets(exchanges: Iterable[Exchange], protocol: MessageProtocol) -> Iterator[Exchange]:
    """Yield the exchanges, and then one for each named message that they carry.

    The messages wait for the end of the recording, because a held one is recorded before its socket is.
    """
    connections, unpacker = Connections(), _Unpacker(protocol)
    for exchange in exchanges:
        if protocol.is_carried_by(exchange):
            connections.add(exchange)
        unpacker.note_headers(exchange.request.headers)
        yield exchange
        if connections.size > _MAX_BUFFERED_CHARS:
            yield from unpacker.unpack(connections.take())
    yield from unpacker.unpack(connections.take())


class _Unpacker:
    def __init__(self, protocol: MessageProtocol) -> None:
        self._protocol = protocol
        self._sockets: dict[str, _Socket] = {}  # by address
        self._header_sets: dict[int, dict[str, str]] = {}

    def note_headers(self, headers: dict[str, str]) -> None:
        """Keep a few requests' headers. Their number tells cheaply those with a credential from those without."""
        self._header_sets[len(headers) % _MAX_HEADER_SETS] = headers

    def unpack(self, connections: list[Connection]) -> Iterator[Exchange]:
        by_address: dict[str, list[Connection]] = defaultdict(list)
        for connection in connections:
            by_address[connection.address].append(connection)
        for address, group in by_address.items():
            socket = self._sockets.get(address) or self._sockets.setdefault(address, _Socket(_find_wire(group)))
            for connection in group:
                _learn_opening(socket, connection)
            turns = [turn for connection in group for turn in _find_turns(connection, socket.wire)]
            streams = {turn.name for turn in turns if _is_stream(turn)}
            token_header = self._token_header(socket.token)
            for turn in turns:
                if turn.name in socket.streams or len(socket.streams) < _MAX_NAMES:
                    socket.streams.setdefault(turn.name, turn.name in streams)
                    yield self._to_exchange(turn, socket, token_header)

    def _token_header(self, token: str) -> dict[str, str]:
        """Return the header in which the app sends the socket's token, so that it is known as a credential."""
        if not token:
            return {}
        for headers in self._header_sets.values():
            for name, value in headers.items():
                if value.rpartition(" ")[2] == token and not name.startswith("sec-"):
                    return {name: value}
        return {"authorization": f"Bearer {token}"}

    def _to_exchange(self, turn: _Turn, socket: _Socket, token_header: dict[str, str]) -> Exchange:
        packet, first = turn.sent.packet, turn.connection.first
        protocol = self._protocol
        wire = _wire_of_call(turn, socket)
        # Without its id, a repeated message is the same sample again.
        value = (
            packet.value if packet.kind else {key: child for key, child in packet.value.items() if key != wire.id_key}
        )
        head = f"{packet.kind}{packet.namespace}," if packet.namespace else packet.kind
        headers = token_header | first.request.headers | wire.headers | {"content-type": "text/plain"}
        request = Request("POST", turn.connection.url, headers, head + json.dumps(value))
        status, body = 0, None
        heard = turn.replies if wire.has_one_response else turn.replies + turn.events
        if heard and not turn.sent.is_held:
            response = protocol.response(frames.read_call(packet).name, wire, heard)
            status, body = 400 if protocol.failure(response) else 200, json.dumps(response)
        entry = {"request": {}, **turn.sent.notes}
        return Exchange(request, status, JSON, body, [], "xhr", turn.sent.is_held, "", entry)


def _wire_of_call(turn: _Turn, socket: _Socket) -> Wire:
    packet, wire = turn.sent.packet, socket.wire
    script = socket.openings.get(packet.namespace, "")
    if packet.kind and not script:
        script = "\n".join((opening.WAIT, frames.CONNECT, opening.WAIT))
    tenant_keys = {key for key, value in turn.connection.first.request.query if value and opening.is_tenant_key(key)}
    wire = msgspec.structs.replace(wire, tenant_keys=sorted(tenant_keys))
    if wire.id_key not in frames.possible_ids(packet):
        wire = msgspec.structs.replace(wire, id_key="", id_form="number", reply_key="")
    return msgspec.structs.replace(wire, opening=script, has_ack=bool(packet.ack), is_stream=socket.streams[turn.name])


# Calls and their responses


def _call_name(packet: Packet) -> str:
    """Return the name of the operation that a packet of the app calls. Empty if it calls none."""
    call = frames.read_call(packet)
    if not (packet.kind or call.selectors) or not _CALL_NAME.fullmatch(call.name) or looks_like_identifier(call.name):
        return ""
    if frames.graphql_payload(packet) or opening.is_upkeep(packet) or opening.is_handshake(packet):
        return ""
    return f"{packet.namespace},{call.name}"


def _find_turns(connection: Connection, wire: Wire) -> list[_Turn]:
    turns: list[_Turn] = []
    by_id: dict[str | None, _Turn] = {}
    latest: _Turn | None = None
    for recorded in connection.packets:
        packet = recorded.packet
        if recorded.is_sent and bool(packet.kind) == bool(wire.engine) and not opening.is_upkeep(packet):
            latest = _Turn(recorded, _call_name(packet), connection)
            by_id[wire.request_id(packet)] = latest
            turns.append(latest)
        elif not recorded.is_sent and is_content(packet):
            if (reply_id := wire.reply_id(packet)) is not None:
                if reply_id in by_id and len(by_id[reply_id].replies) < MAX_EVENTS:
                    by_id[reply_id].replies.append(packet)
            elif latest:
                # Several calls may be waiting. The one that shares a word with the message comes before the latest.
                waiting = (turn for turn in islice(reversed(turns), MAX_EVENTS) if not (turn.replies or turn.events))
                owner = next((turn for turn in waiting if is_named_after(packet, turn.name.partition(",")[2])), latest)
                if packet.namespace == owner.sent.packet.namespace and len(owner.events) < MAX_EVENTS:
                    owner.events.append(packet)
    return [turn for turn in turns if turn.name]


def _is_stream(turn: _Turn) -> bool:
    name = frames.read_call(turn.sent.packet).name
    subscribes = frames.has_first_or_last_word(name, frames.SUBSCRIPTIONS - frames.UNSUBSCRIPTIONS)
    return subscribes or len(turn.replies) > 1


# How the socket works


def _find_wire(connections: list[Connection]) -> Wire:
    engine = connections[0].engine
    if engine:
        return Wire(engine=engine, polls=not any(connection.is_websocket for connection in connections))
    wire = Wire(
        ends_with_separator=any(connection.ends_with_separator for connection in connections),
        subprotocol=max(map(_subprotocol, connections)),
    )
    calls = [
        [
            item.packet
            for item in connection.packets
            if item.is_sent and not item.packet.kind and _call_name(item.packet)
        ]
        for connection in connections
    ]
    wire.fixed_key = _find_fixed_key([frames.read_call(packet) for packets in calls for packet in packets])
    keys = Counter(key for packets in calls for packet in packets for key in frames.possible_ids(packet))
    for key, _ in keys.most_common():
        echoes = [echo for connection in connections for echo in _find_echoes(connection, key)]
        # A server may number its own messages under the same key, so another key that fits as well is better.
        counts = Counter(reply_key for reply_key, _ in echoes)
        reply_key = max(counts, key=lambda name: (counts[name], name != key), default=key)
        if _is_request_id(key, calls, [packet for name, packet in echoes if name == reply_key]):
            value = next(packet.value[key] for packets in calls for packet in packets if key in packet.value)
            form = "number" if isinstance(value, int) else "digits" if _COUNTER.fullmatch(str(value)) else "uuid"
            return msgspec.structs.replace(wire, id_key=key, id_form=form, reply_key=reply_key)
    return wire


def _find_fixed_key(calls: list[SocketCall]) -> str:
    """Find a field beside the name that has the same plain word in calls of several names."""
    if len({call.name for call in calls}) < 2:
        return ""
    for key, word in calls[0].selectors.items():
        is_shared = all(call.selectors.get(key) == word for call in calls)
        if is_shared and is_interface_word(word.lower()) and not frames.is_generic_name(word):
            return key
    return ""


def _subprotocol(connection: Connection) -> str:
    """Return the subprotocol that the server chose. Some apps pass a token as one."""
    for header in connection.first.response_headers if isinstance(connection.first.response_headers, list) else ():
        if isinstance(header, dict) and str(header.get("name")).lower() == "sec-websocket-protocol":
            name = str(header.get("value"))
            return name if _SUBPROTOCOL.fullmatch(name) and not looks_random(name) else ""
    return ""


def _find_echoes(connection: Connection, key: str) -> Iterator[tuple[str, Packet]]:
    """Yield the first packet that repeats a value which the app sent under the key, for each key that repeats it."""
    sent: set[str] = set()
    echoed: set[tuple[str, str]] = set()
    for recorded in connection.packets:
        ids = {name: str(value) for name, value in frames.possible_ids(recorded.packet).items()}
        if recorded.is_sent:
            sent.update([ids[key]] if key in ids else [])
            continue
        for name, value in ids.items():
            if value in sent and (name, value) not in echoed:
                echoed.add((name, value))
                yield name, recorded.packet


def _is_request_id(key: str, calls: list[list[Packet]], echoes: list[Packet]) -> bool:
    """Whether the field numbers the requests. If it named a record, a fresh value would choose another one."""
    packets = [packet for group in calls for packet in group]
    with_key = [packet for packet in packets if key in frames.possible_ids(packet)]
    is_rpc = all("jsonrpc" in packet.value or {"method", "params"} <= packet.value.keys() for packet in with_key)
    if is_rpc and key == "id":
        return True
    series = [[packet.value[key] for packet in group if key in frames.possible_ids(packet)] for group in calls]
    if any(len(set(values)) < len(values) for values in series):
        return False
    values = [value for group in series for value in group]
    if _CERTAIN_ID_KEY.fullmatch(key) and (echoes or len(with_key) == len(packets) >= _MIN_IDS):
        return True
    if not echoes or len(with_key) < len(packets):
        return False
    has_results = all(not _RESULT_KEYS.isdisjoint(packet.value) for packet in echoes)
    if not has_results and (len(values) < _MIN_IDS or len({frames.read_call(packet).name for packet in packets}) < 2):
        return False
    if not all(_COUNTER.fullmatch(str(value)) for value in values):
        return all(isinstance(value, str) for value in values)
    counts_up = all(int(first) < int(second) for group in series for first, second in pairwise(group))
    is_mixed = any(len({frames.read_call(packet).name for packet in group}) >= _MIN_IDS for group in calls)
    return counts_up and (is_mixed or min(map(int, values)) <= _MIN_IDS)


def _learn_opening(socket: _Socket, connection: Connection) -> None:
    """Keep the longest script of each namespace, with the handshakes that came before the first call.

    If one of them cannot be replayed, the script has only the line that says so.
    """
    passed = [recorded for recorded in connection.packets if not recorded.is_held]
    for namespace in dict.fromkeys(recorded.packet.namespace for recorded in passed if recorded.is_sent):
        packets = [recorded for recorded in passed if recorded.packet.namespace == namespace]
        start = list(takewhile(lambda recorded: not (recorded.is_sent and _call_name(recorded.packet)), packets))
        lines = _write_script(start, socket.wire)
        if len(start) < len(packets) and opening.chooses_tenant(packets[len(start)].packet):
            lines.append(opening.LACKS + "tenant")
        script = next((line for line in lines if line.startswith(opening.LACKS)), "\n".join(lines[: 2 * _MAX_STEPS]))
        known = socket.openings.get(namespace, "")
        socket.openings[namespace] = max(known, script, key=lambda text: (text.startswith(opening.LACKS), len(text)))
    for recorded in connection.packets:
        if recorded.is_sent and not socket.token and opening.is_handshake(recorded.packet):
            socket.token = dict(opening.find_credentials(recorded.packet)).get(opening.TOKEN, "")


def _write_script(packets: list[RecordedPacket], wire: Wire) -> list[str]:
    lines = [opening.WAIT] if wire.engine else []
    for recorded in packets:
        packet = recorded.packet
        if recorded.is_sent and opening.is_handshake(packet) and bool(packet.kind) == bool(wire.engine):
            if packet.kind == frames.EVENT and len(lines) == 1:  # the recording lacks the connect packet
                lines += [frames.CONNECT, opening.WAIT]
            lines.append(opening.write_step(packet, wire.id_key))
            if packet.kind == frames.CONNECT or wire.request_id(packet):
                lines.append(opening.WAIT)
        elif not recorded.is_sent and lines[-1:] != [opening.WAIT] and (is_content(packet) or packet.value == {}):
            lines.append(opening.WAIT)
    return [] if wire.engine and len(lines) == 1 else lines
