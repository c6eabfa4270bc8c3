"""Masks the credentials in the frames of a socket, whatever surrounds their JSON."""

import json
import re

from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.frames import split_frame
from har_to_tools.protocols.opening import USER, find_credentials
from har_to_tools.protocols.polling import join_payload
from har_to_tools.words.sensitive import is_secret_name

_JSON_START = re.compile(r"[\[{]")
_MAX_FALSE_STARTS = 8
# A header of STOMP. SockJS wraps the frame in a JSON string, where a line break is escaped.
_HEADER = re.compile(r"(\n|\\n)([\w-]{1,60}):([^\n\r\\\0]+)")
_NAMESPACE_QUERY = re.compile(r"(?<=40/)[^,\s\x1e?]*\?[^,\s\x1e]*")  # Socket.IO 2 puts a token there


def mask_frame(masker: Masker, frame: str, *, is_sent: bool) -> str:
    """Return the frame, or the body of a polling request, with its credentials masked."""
    if is_sent:
        frame = _mask_sign_in(masker, frame)
    frame = _NAMESPACE_QUERY.sub(lambda match: masker.mask_url(match[0]), frame)
    if frame.lstrip('a["').startswith(("CONNECT", "STOMP", "SUBSCRIBE", "SEND", "MESSAGE")):
        frame = _HEADER.sub(lambda match: _mask_header(masker, match), frame)
    parts, position, false_starts = [], 0, 0
    search_from = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _JSON_START.search(frame, search_from)):
        try:
            _, search_from = json.JSONDecoder().raw_decode(frame, start.start())
        except (ValueError, RecursionError):
            search_from, false_starts = start.end(), false_starts + 1
            continue
        parts += [frame[position : start.start()], frame[start.start() : search_from]]
        position = search_from
    return "".join(masker.mask_body("", part) for part in (*parts, frame[position:]) if part)


def _mask_sign_in(masker: Masker, frame: str) -> str:
    """Mask the credentials that no field's name gives away, as in `["login", "ann", "secret"]`."""
    for packet in split_frame(join_payload(frame)):
        for slot, secret in find_credentials(packet):
            if slot == USER:
                continue
            mask = json.loads(masker.mask_body("", json.dumps({"token": secret})))["token"]
            for spelling in {json.dumps(secret), json.dumps(secret, ensure_ascii=False)}:
                frame = frame.replace(spelling, f'"{mask}"')
                frame = frame.replace(json.dumps(spelling, ensure_ascii=False)[1:-1], f'\\"{mask}\\"')  # in SockJS
    return frame


def _mask_header(masker: Masker, match: re.Match[str]) -> str:
    line_break, name, value = match.groups()
    return f"{line_break}{name}:{masker.mask_header(name, value)}" if is_secret_name(name) else match[0]
