"""Masks the credentials in the frames of a socket, whatever surrounds their JSON."""

import json
import re
from collections.abc import Iterator

from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.frames import split_frame
from har_to_tools.protocols.opening import USER, find_credentials
from har_to_tools.protocols.polling import join_payload
from har_to_tools.words.sensitive import is_secret_name

_JSON_START = re.compile(r"[\[{]")
_MAX_FALSE_STARTS = 8
# A header of STOMP. SockJS wraps the frame in a JSON string, where a line break is escaped.
_HEADER = re.compile(r"(\n|\\n)([\w-]{1,60}):([^\n\r\\\0]+)")
_CONNECT_PACKET = re.compile(r"(40/[^,\s\x1e]*)")  # Socket.IO 2 puts a token in its query


def mask_frame(masker: Masker, frame: str, *, is_sent: bool) -> str:
    """Return the frame, or the body of a polling request, with its credentials masked."""
    secrets = _find_sign_in_secrets(frame) if is_sent else []
    bearers = []
    for secret in secrets:
        mask = json.loads(masker.mask_body("", json.dumps({"token": secret})))["token"]
        if f"Bearer {secret}" in frame:  # the masker would take the word for a part of the token
            frame = frame.replace(f"Bearer {secret}", secret)
            bearers.append(mask)
        for spelling in (json.dumps(secret), json.dumps(secret, ensure_ascii=False)):
            frame = frame.replace(spelling, f'"{mask}"')
            frame = frame.replace(json.dumps(spelling, ensure_ascii=False)[1:-1], f'\\"{mask}\\"')  # in SockJS
    if frame.lstrip('a["').startswith(("CONNECT", "STOMP", "SUBSCRIBE", "SEND", "MESSAGE")):
        frame = _HEADER.sub(lambda match: _mask_header(masker, match), frame)
    frame = "".join(masker.mask_body("", part) for part in _split_at_json(frame) if part)
    for mask in bearers:
        frame = frame.replace(f'"{mask}', f'"Bearer {mask}')
    return frame


def _split_at_json(frame: str) -> Iterator[str]:
    """Yield the JSON documents in the frame, and the texts between them."""
    position = search_from = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _JSON_START.search(frame, search_from)):
        try:
            _, search_from = json.JSONDecoder().raw_decode(frame, start.start())
        except (ValueError, RecursionError):
            search_from, false_starts = start.end(), false_starts + 1
            continue
        yield from _CONNECT_PACKET.split(frame[position : start.start()])
        yield frame[start.start() : search_from]
        position = search_from
    yield from _CONNECT_PACKET.split(frame[position:])


def _find_sign_in_secrets(frame: str) -> list[str]:
    """Find the credentials of a sign-in. No field's name gives them away in `["login", "ann", "secret"]`."""
    packets = split_frame(join_payload(frame))
    return [secret for packet in packets for slot, secret in find_credentials(packet) if slot != USER]


def _mask_header(masker: Masker, match: re.Match[str]) -> str:
    line_break, name, value = match.groups()
    return f"{line_break}{name}:{masker.mask_header(name, value)}" if is_secret_name(name) else match[0]
