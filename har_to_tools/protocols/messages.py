"""What the protocols of named socket messages share: how a message stands in for a request.

Such a message is a POST to the socket's URL. Its body is the frame, and one header says how the socket works.
"""

import json
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from har_to_tools.catalog.model import Binding
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols import frames
from har_to_tools.protocols.base import (
    GENERAL_FAILURE,
    Call,
    CallFacts,
    FailureRule,
    FieldTest,
    Protocol,
    Transcript,
    find_error_message,
)
from har_to_tools.protocols.frames import Packet
from har_to_tools.protocols.opening import FRESH_ID, LACKS, PASSWORD, TOKEN, USER, WAIT
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.verbs import READ_VERBS

# A page cannot set a header that starts with `Sec-`, so no request that the gate sees is taken for a message.
WIRE_HEADER = "sec-socket-wire"
MAX_EVENTS = 20
OLD_ENGINE = 3  # Engine.IO 3, in Socket.IO 1 and 2
_REFUSAL_WORDS = wordset("invalid error failed failure fail denied refused rejected unauthorized forbidden")


class Wire(msgspec.Struct, omit_defaults=True):
    """How a socket and one of its calls work. It is stored as `Binding.wire`."""

    opening: str = ""  # the script of the opening steps
    id_key: str = ""  # the field of the request id
    id_form: Literal["number", "digits", "uuid"] = "number"
    reply_key: str = ""  # the field in which a response repeats the id
    fixed_key: str = ""  # a field that is the same in all calls, as `type` in `{"type": "invoke", "method": ...}`
    no_arguments: list[Any] | dict[str, Any] | None = None  # the empty value that the app sends in their place
    has_ack: bool = False  # Socket.IO's way to ask for a response
    is_stream: bool = False  # it is answered by a series of messages
    ends_with_separator: bool = False  # as in SignalR
    subprotocol: str = ""
    tenant_keys: list[str] = []  # the parameters of the handshake that say whose data a call gets
    engine: int = 0  # the version of Engine.IO, if the socket uses it
    polls: bool = False  # the app used only long polling
    is_in_scripts: bool = False  # the app's scripts have the name's unusual words; a later recording may lack them
    has_hidden_name: bool = False  # a part of the name was the site's data, and was replaced

    @classmethod
    def read(cls, request: Request) -> "Wire | None":
        """Return the wire of a request that stands for a message, and None for any other."""
        if WIRE_HEADER not in request.headers:
            return None
        try:
            return msgspec.json.decode(request.headers[WIRE_HEADER], type=cls)
        except ValueError:
            return None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Wire":
        try:
            return msgspec.convert(stored, cls)
        except ValueError as error:
            raise InputError(f"The catalog's description of a socket is damaged: {error}.") from None

    @property
    def stored(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @property
    def headers(self) -> dict[str, str]:
        return {WIRE_HEADER: json.dumps(self.stored)}

    @property
    def has_one_response(self) -> bool:
        """Whether a call returns the one message that has its id. Any other call returns a list of messages."""
        return (self.has_ack or bool(self.reply_key)) and not self.is_stream

    def request_id(self, packet: Packet) -> str | None:
        """Return the id that a response to this packet repeats, if it has one."""
        value = frames.possible_ids(packet).get("" if packet.kind else self.id_key)
        return None if value is None or not (packet.kind or self.reply_key) else str(value)

    def reply_id(self, packet: Packet) -> str | None:
        """Return the id of the request that the packet answers, if it answers one."""
        if packet.kind:
            return f"{packet.namespace},{packet.ack}" if packet.kind == frames.ACK else None
        value = frames.possible_ids(packet).get(self.reply_key)
        is_request = value is not None and "params" in packet.value  # a JSON-RPC server has ids of its own
        return None if value is None or is_request else str(value)


class MessageCall(Call, kw_only=True):
    """A named message."""

    names: tuple[str, ...]

    @property
    def handlers(self) -> tuple[str, ...]:
        """The message's names, and those of the opening steps that are sent before it."""
        lines = str(self.wire.get("opening", "")).splitlines()
        steps = (packet for line in lines for packet in frames.split_frame(line))
        return (*self.names, *(name for step in steps for name in frames.rule_names(step)))


class MessageProtocol(Protocol[MessageCall]):
    """Named messages on a socket. Each call has a connection of its own."""

    rule_method = "WS"
    arguments_media = JSON
    failure_rules = (
        FailureRule(
            (
                FieldTest("success", "is_false"),
                FieldTest("ok", "is_false"),
                FieldTest("type", "ends_with", ("error", "Error", "ERROR")),
            ),
            GENERAL_FAILURE.default_message,
        ),
        FailureRule((FieldTest("error", "is_truthy"),), "the response has an error", "error"),
        FailureRule(
            (FieldTest("status", "ends_with", ("error",)),), GENERAL_FAILURE.default_message, skips_records=True
        ),
    )
    signed_out_pattern = (
        r'(?i)"(unauthenticated|unauthorized|not[ _-]?(authenticated|(logged|signed)[ _-]?in))\.?"'
        r'|"(code|status)": ?401\b'
    )

    def is_carried_by(self, exchange: Exchange) -> bool:
        """Whether the recorded exchange may hold messages of this protocol. It is asked of every entry."""
        raise NotImplementedError

    def calls(self, request: Request) -> list[MessageCall]:
        wire = Wire.read(request)
        packets = frames.split_frame(request.text) if wire else []
        call = self.read_call(packets[0], wire) if wire and len(packets) == 1 else None
        return [call] if call else []

    def read_call(self, packet: Packet, wire: Wire) -> MessageCall | None:
        """Return the call in a packet. None if it has none, or is in another protocol."""
        raise NotImplementedError

    def facts(self, request: Request, call: MessageCall) -> CallFacts:
        return CallFacts(messages=request.text)

    def sends_login(self, binding: Binding) -> bool:
        return PASSWORD in str(binding.wire.get("opening"))

    def transcript(self, request: Request) -> Transcript:
        wire, call = Wire.read(request) or Wire(), frames.split_frame(request.text)[0]
        steps = wire.opening.splitlines()
        carrier = "an Engine.IO session by long polling" if wire.polls else "a WebSocket"
        how = f"Open {carrier} at this URL, and send each line after it as a message."
        if wire.subprotocol:
            how += f" Ask for the subprotocol {wire.subprotocol}."
        if wire.ends_with_separator:
            how += " End each with the character 0x1E."
        if WAIT in steps:
            how += f' At "{WAIT}", wait for a message from the server.'
        if slots := [slot for slot in (TOKEN, USER, PASSWORD, FRESH_ID) if slot in wire.opening]:
            how += f" Fill in {' and '.join(slots)}."
        if any(step.startswith(LACKS) for step in steps):
            how += f' "{LACKS.strip()}" names a field that the app also sent, and that is not published.'
        opening = [step if step == WAIT or step.startswith(LACKS) else self.opening_frame(step, call) for step in steps]
        return Transcript(how, [*opening, self.example_frame(call, wire)])

    def example_frame(self, call: Packet, wire: Wire) -> str:
        """Return the call's frame with a request id that is the same each time."""
        return self.with_fresh_id(call, wire, 1)

    def payload(self, packet: Packet) -> Any:
        """Return what a caller gets of a packet from the server."""
        return packet.value

    def response(self, name: str, wire: Wire, packets: Sequence[Packet]) -> Any:
        """Return the response to a call, given the packets that answered or followed it."""
        if wire.has_one_response:
            return self.payload(packets[0])
        if not wire.is_stream:
            packets = [packet for packet in packets if is_named_after(packet, name)] or packets
        payloads = [self.payload(packet) for packet in packets[:MAX_EVENTS]]
        return payloads[0] if payloads and self.failure(payloads[0]) else payloads

    def refusal(self, packet: Packet) -> str:
        """Return the reason if the packet refuses an opening step."""
        value, name = self.payload(packet), frames.read_call(packet).name
        if packet.kind == frames.CONNECT_ERROR or not _REFUSAL_WORDS.isdisjoint(split_words(name)):
            return find_error_message(value) or "the server refused the connection"
        return self.failure(value)

    def opening_frame(self, step: str, call: Packet) -> str:
        """Return the frame for an opening step, on a connection that is to carry `call`."""
        return step

    def with_fresh_id(self, call: Packet, wire: Wire, number: int) -> str:
        """Return the call's frame with a request id. `number` has not been used on this connection."""
        raise NotImplementedError


def is_named_after(packet: Packet, name: str) -> bool:
    """Whether the packet's name shares a word with a call's, as `orders_loaded` does with `get_orders`."""
    return not (set(singular_words(name)) - READ_VERBS).isdisjoint(singular_words(frames.read_call(packet).name))


def is_content(packet: Packet) -> bool:
    """Whether a packet from the server may be a response or an event."""
    if packet.kind:
        return packet.kind in (frames.EVENT, frames.ACK) and isinstance(packet.value, list)
    is_ping = frames.read_call(packet).name.lower() in frames.PINGS
    return frames.has_value(packet) and not is_ping and not frames.is_control(packet)
