"""Grade a message that a page sends on a WebSocket, or over a polling transport that replaces one."""

from har_to_tools.har.request import Request
from har_to_tools.protocols import frames
from har_to_tools.protocols.frames import CHANNEL_WORDS, HANDSHAKES, PINGS, SUBSCRIPTIONS, Packet, SocketCall
from har_to_tools.protocols.graphql import graphql_call_facts, read_call
from har_to_tools.protocols.messages import WIRE_HEADER
from har_to_tools.safety.arguments import ArgumentSummary, key_words, summarise_arguments
from har_to_tools.safety.calls import classify_by_name, classify_call
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.verdict import Grade, Verdict, most_restrictive
from har_to_tools.safety.write_evidence import apply_evidence, evidence_in_arguments
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.verbs import verb_words

_CONTROL_FRAME = Verdict(Grade.CERTAIN, "it only keeps the connection open")
_UNRECOGNISED = Verdict(Grade.UNKNOWN, "a message that does not show that it reads")


def classify_message(message: str | bytes) -> Verdict:
    """Grade a message by the most restrictive of its packets."""
    if isinstance(message, bytes):
        return Verdict(Grade.UNKNOWN, "a binary message")
    return most_restrictive([_CONTROL_FRAME, *map(_classify_packet, frames.split_frame(message))])


def with_message_arguments(request: Request) -> Request:
    """If the request stands for a socket message, return it with only the message's arguments as its body.

    `{"action": "subscribe"}` is evidence of a write in a form, but on a socket it is the name of a read.
    """
    if WIRE_HEADER not in request.headers:
        return request
    plain = Request(request.method, request.url, request.headers)
    plain.value = next((frames.read_call(packet).arguments for packet in frames.split_frame(request.text)), None)
    return plain


def _classify_packet(packet: Packet) -> Verdict:
    if payload := frames.graphql_payload(packet):
        call = read_call(payload)
        if not call:
            return _UNRECOGNISED
        return classify_call(graphql_call_facts(call), summarise_arguments(call.arguments), lambda: _UNRECOGNISED)
    if frames.is_control(packet):
        return _CONTROL_FRAME
    return _classify_message_call(frames.read_call(packet))


def _classify_message_call(call: SocketCall) -> Verdict:
    arguments = summarise_arguments(call.arguments)
    verdicts = [_classify_connection_call(name, arguments) or classify_by_name(name, arguments) for name in call.names]
    verdict = most_restrictive(verdicts or [_UNRECOGNISED])
    return apply_evidence(verdict, evidence_in_arguments(call.arguments), is_safe_method=False)


def _classify_connection_call(name: str, arguments: ArgumentSummary) -> Verdict | None:
    """Grade a ping, a handshake or a subscription. None for any other message."""
    last_part = frames.last_part(name)
    is_ping = last_part.lower() in PINGS
    if is_ping and not arguments.ids and arguments.only_selects:
        return _CONTROL_FRAME
    if _is_subscription(last_part):
        other_words = "_".join(word for word in verb_words(name) if word not in SUBSCRIPTIONS)
        if classify_name(other_words).kind is NameKind.WRITE:  # `subscribe_and_delete`
            return None
        reason = "it listens to a channel"
    elif is_ping or last_part.lower() in HANDSHAKES:
        reason = "it is a handshake"
    else:
        return None
    # With a record or other values, the same words may write: `{"action": "unsubscribe", "customerId": 5}`.
    if all(map(_is_channel_key, (*arguments.values, *arguments.ids))):
        return Verdict(Grade.READS, reason)
    return Verdict(Grade.UNCLEAR, f"{reason}, or acts on a record")


def _is_subscription(name: str) -> bool:
    words = verb_words(name)
    if name.lower() in SUBSCRIPTIONS or not SUBSCRIPTIONS.isdisjoint((*words[:1], *words[-1:])):
        return True
    return words[-1:] == ("stream",) and classify_name(name).kind < NameKind.VERB


def _is_channel_key(key: str) -> bool:
    return not key or is_secret_name(key) or not CHANNEL_WORDS.isdisjoint(key_words(key))
