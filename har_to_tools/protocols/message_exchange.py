"""Send one named message on a socket, and return its response."""

import base64
import re
from collections import deque
from contextlib import suppress
from typing import Any

from aiohttp import ServerDisconnectedError

from har_to_tools.errors import InputError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient
from har_to_tools.http.websocket import Channel
from har_to_tools.protocols import frames
from har_to_tools.protocols.frames import Packet
from har_to_tools.protocols.messages import MAX_EVENTS, OLD_ENGINE, WIRE_HEADER, MessageProtocol, Wire, is_content
from har_to_tools.protocols.opening import LACKS, PASSWORD, TOKEN, USER, WAIT, fill_step

_NO_CREDENTIAL = "the socket's sign-in message needs a credential that this session does not have"
_CLOSED = "the server closed the socket"
_STEP_SECONDS = 3.0  # for a greeting or an answer without an id: the recorded one may have been a chance event


class MessageExchange:
    """One call on a connection of its own: the opening steps, the message, and its response."""

    def __init__(self, protocol: MessageProtocol, http: HttpClient, request: Request) -> None:
        self.wire = Wire.read(request) or Wire()
        _check_callable(self.wire, request)
        headers = {name: value for name, value in request.headers.items() if name != WIRE_HEADER}
        self.handshake = Request("GET", request.url, headers)
        self._protocol = protocol
        self._call = frames.split_frame(request.text, exact=True)[0]
        self._secrets = _session_secrets(http, request)
        self._unread: deque[Packet] = deque()

    async def run(self, channel: Channel) -> tuple[int, Any]:
        """Return the status and the response."""
        lines = self.wire.opening.splitlines()
        if failure := await self._open(channel, lines):
            return failure
        frame = self._protocol.with_fresh_id(self._call, self.wire, len(lines) + 1)
        await self._send(channel, frame)
        return await self._await_response(channel, self.wire.request_id(frames.split_frame(frame)[0]))

    async def _open(self, channel: Channel, lines: list[str]) -> tuple[int, Any] | None:
        """Replay the opening steps. If one fails, return the status and the response that say so."""
        step, signs_in = "", False
        for number, line in enumerate(lines, 1):
            if line != WAIT:
                if (filled := fill_step(line, self._secrets, number)) is None:
                    return 401, {"message": _NO_CREDENTIAL}
                signs_in |= TOKEN in line or PASSWORD in line or line.startswith(frames.CONNECT)
                step = self._protocol.opening_frame(filled, self._call)
                if (
                    step != frames.CONNECT or self.wire.engine != OLD_ENGINE
                ):  # that one joins the main namespace unasked
                    await self._send(channel, step)
            elif refusal := await self._await_step(channel, step):
                return 401 if signs_in or channel.is_refused else 502, {"message": refusal}
        return None

    async def _await_step(self, channel: Channel, step: str) -> str:
        """Wait for the answer to a step, or for the greeting. Returns the reason if the server refuses."""
        sent = next(iter(frames.split_frame(step)), Packet(None))
        request_id = self.wire.request_id(sent)
        is_connect = sent.kind == frames.CONNECT
        while packet := await self._receive(channel, None if request_id or is_connect else _STEP_SECONDS):
            if is_connect and packet.kind not in (frames.CONNECT, frames.CONNECT_ERROR):
                continue
            if (is_connect and packet.namespace == sent.namespace) or (
                not is_connect and request_id in (None, self.wire.reply_id(packet))
            ):
                return self._protocol.refusal(packet)
        return _CLOSED if channel.is_closed else ""

    async def _await_response(self, channel: Channel, request_id: str | None) -> tuple[int, Any]:
        wire, protocol = self.wire, self._protocol
        heard: list[Packet] = []
        refusal = ""
        if not wire.has_one_response:
            channel.start_listening()
        while len(heard) < MAX_EVENTS and (packet := await self._receive(channel)):
            if not is_content(packet):
                continue
            reply_id = wire.reply_id(packet)
            if reply_id != request_id and (reply_id is not None or wire.has_one_response):
                refusal = protocol.refusal(packet)
                continue
            heard.append(packet)
            if wire.has_one_response or protocol.failure(protocol.payload(heard[0])):
                break
            if len(heard) > wire.is_stream:  # a subscription is first confirmed, and its events may take longer
                channel.stop_at_a_pause()
        if heard or not channel.is_closed:
            return 200, protocol.response(frames.read_call(self._call).name, wire, heard)
        if refusal or channel.is_refused:
            return 401, {"message": refusal or _CLOSED}
        raise ServerDisconnectedError

    async def _send(self, channel: Channel, frame: str) -> None:
        await channel.send(frame + frames.PACKET_SEPARATOR * self.wire.ends_with_separator)

    async def _receive(self, channel: Channel, seconds: float | None = None) -> Packet | None:
        """Wait for the next packet, and answer pings. None if the time is up or the connection has closed."""
        while True:
            while not self._unread:
                if (frame := await channel.receive(seconds)) is None:
                    return None
                self._unread.extend(frames.split_frame(frame, is_sent=False, exact=True))
            packet = self._unread.popleft()
            if packet.kind and not self.wire.engine:  # on any other socket, `41.5` is only a number
                continue
            if pong := _pong_for(packet):
                await self._send(channel, pong)
            elif packet.kind == frames.DISCONNECT:
                await channel.close()
                return None
            else:
                return packet


def _check_callable(wire: Wire, request: Request) -> None:
    """Raise `InputError` if the message would reach something other than what the app's own reached."""
    if wire.has_hidden_name:
        raise InputError(
            "This message cannot be called: a part of its name or namespace may be private, so the catalog lacks it. "
            "If that part is a word of the API, convert a recording that includes the app's scripts."
        )
    if wire.opening.startswith(LACKS):
        key = wire.opening.removeprefix(LACKS)
        value = f"'{key}'" if key else "a value"
        raise InputError(
            f"This message cannot be called: the app opens its socket with {value}, which may be private or may change "
            "something, so the catalog lacks it. Without it, the call could go to the server's default tenant."
        )
    for key in wire.tenant_keys:
        if not dict(request.query).get(key):
            raise InputError(f"Give '{key}'. Without it, the call could go to the server's default tenant.")


def _session_secrets(http: HttpClient, request: Request) -> dict[str, str]:
    """Return the session's credentials by their slots. An origin that is not trusted gets none."""
    if request.origin not in http.trusted_origins:
        return {}
    header = http.credentials.get("authorization") or next(iter(http.credentials.values()), "")
    scheme, _, value = header.rpartition(" ")
    if scheme == "Basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(value).decode().partition(":")
            return {USER: user, PASSWORD: password}
    return {TOKEN: value} if value else {}


def _pong_for(packet: Packet) -> str:
    if packet.kind == frames.PING:
        return frames.PONG
    name = frames.read_call(packet).name or packet.text
    if packet.kind or name.lower() != "ping":
        return ""
    return re.sub("(?<=p)i(?=ng)", lambda letter: "o" if letter[0].islower() else "O", packet.text, count=1, flags=re.I)
