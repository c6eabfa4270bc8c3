"""Socket.IO events, with their namespaces and acks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Binding, Catalog
from har_to_tools.har.bodies import Opaque
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols import frames
from har_to_tools.protocols.base import EncodingContext, Message, find_error_message
from har_to_tools.protocols.conversations import unpack_sockets
from har_to_tools.protocols.frames import CONNECT, EVENT, Packet
from har_to_tools.protocols.messages import MessageCall, MessageProtocol, Wire
from har_to_tools.protocols.polling import is_engine_io

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse


class SocketIo(MessageProtocol):
    """An event such as `42/admin,7["orders:list", {"page": 2}]`. Its call is named `/admin,orders:list`.

    The arguments are the event's one object, or else the list of its values.
    """

    name = "socket.io"
    hint = "It is a Socket.IO event at this URL, not an HTTP request."

    def is_carried_by(self, exchange: Exchange) -> bool:
        return is_engine_io(exchange.request)

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterable[Exchange]:
        return unpack_sockets(exchanges, self)

    def read_call(self, packet: Packet, wire: Wire) -> MessageCall | None:
        call = frames.read_call(packet)
        if not (packet.kind and call.names):
            return None
        values = call.arguments
        arguments = values[0] if len(values) == 1 and isinstance(values[0], dict) else values or Opaque.MISSING
        names = frames.rule_names(packet)
        return MessageCall(names[-1], arguments, wire=wire.stored, names=names)

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        wire = Wire.load(binding.wire)
        namespace, _, event = binding.call.partition(",") if binding.call.startswith("/") else ("", "", binding.call)
        values = [] if arguments is Opaque.MISSING else arguments if isinstance(arguments, list) else [arguments]
        frame = _write_packet(EVENT, namespace, write_json([event, *values]))
        query = {"EIO": wire.engine, "transport": "polling" if wire.polls else "websocket"}
        return Message(frame.encode(), query, "text/plain", wire.headers)

    def payload(self, packet: Packet) -> Any:
        """An ack gives its one value or its list of values, and an event gives its name and its data."""
        if not isinstance(packet.value, list):
            return packet.value if frames.has_value(packet) else None
        call = frames.read_call(packet)
        values = call.arguments if call.names else packet.value
        data = values[0] if len(values) == 1 else values or None
        if call.names:
            return {"event": call.name, "data": data}
        # Node's callbacks put an error first, or null if there is none.
        if len(values) == 2 and (values[0] is None) != (values[1] is None):
            return values[1] if values[0] is None else {"error": values[0]}
        return data

    def failure(self, response: Any) -> str:
        if isinstance(response, dict) and response.keys() == {"event", "data"}:
            if frames.has_first_or_last_word(str(response["event"]), frozenset(("error", "exception"))):
                return find_error_message(response["data"]) or "the server sent an error event"
            response = response["data"]
        return super().failure(response)

    def opening_frame(self, step: str, call: Packet) -> str:
        return _write_packet(step[: len(CONNECT)], call.namespace, step[len(CONNECT) :])

    def with_fresh_id(self, call: Packet, wire: Wire, number: int) -> str:
        return _write_packet(EVENT, call.namespace, (str(number) if wire.has_ack else "") + write_json(call.value))

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        from har_to_tools.http.websocket import call_websocket  # imported late: converting needs no HTTP client
        from har_to_tools.protocols.message_exchange import MessageExchange
        from har_to_tools.protocols.polling_channel import call_by_polling

        exchange = MessageExchange(self, http, request)
        if exchange.wire.polls:
            return await call_by_polling(http, exchange.handshake, exchange.wire, exchange.run)
        return await call_websocket(http, exchange.handshake, exchange.run)


def _write_packet(kind: str, namespace: str, rest: str) -> str:
    return f"{kind}{namespace},{rest}" if namespace else kind + rest
