"""The opening steps of a socket: which messages belong to the connection itself, and how to replay them.

The steps are stored as a script, with one message on each line. It holds slots in place of credentials, and no other
value that could be about the user.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from har_to_tools.protocols import frames
from har_to_tools.protocols.frames import CONNECT, Packet
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import has_only_common_words
from har_to_tools.words.sensitive import JWT, MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import looks_random, split_words, wordset

WAIT = "wait"  # a line of the script: wait for a message from the server
TOKEN, USER, PASSWORD, FRESH_ID = "{token}", "{user}", "{password}", "{id}"

_SIGN_IN = re.compile(
    r"((log|sign)[ _-]?[io]n|auth(enticat(e|ion)|ori[sz](e|ation))?|identify)[ _-]?((by|with|via).+|token|user|ex)?",
    re.I,
)
_USER_WORDS = wordset("user username login email account")
_SETTING_WORDS = wordset("version protocol support format encoding type feature capability")
_CAPABILITY_WORDS = wordset("supported supports capabilities")
_POSITIONAL_KEYS = ("", "params", "arguments", "args")
_VERSION = re.compile(r"(v|pre)?\d{1,3}(\.\d{1,3}){0,2}")
_SLOT = re.compile(r'"\{id\}"|\{(token|user|password)\}')
_MAX_SETTING = 100  # a larger number is an id or a time
_MAX_DEPTH = 5
_MAX_ITEMS = 16
_LEFT_OUT = object()


def is_sign_in(packet: Packet) -> bool:
    """Whether the packet gives the server a credential for this connection."""
    return any(find_credentials(packet))


def is_handshake(packet: Packet) -> bool:
    """Whether the packet may open a connection. `devices/connect` does not, nor does `connect` with a record's id."""
    if packet.kind == CONNECT or frames.is_signalr_handshake(packet) or is_sign_in(packet):
        return True
    call = frames.read_call(packet)
    if call.name.lower() not in frames.HANDSHAKES:
        return False
    return all(_is_channel_key(key) or _is_setting(key) for key in _keys(call.arguments))


def is_upkeep(packet: Packet) -> bool:
    """Whether the packet is a ping, tells what the client supports, or ends a subscription.

    Such a packet is no call, and is not replayed. `unsubscribe` with a customer's id is a real call.
    """
    call = frames.read_call(packet)
    if frames.last_part(call.name).lower() in frames.PINGS:
        return call.name.lower() in frames.PINGS or not any(_keys(call.arguments))
    if (
        not _CAPABILITY_WORDS.isdisjoint(split_words(call.name)[:1])
        and isinstance(call.arguments, dict)
        and call.arguments
    ):
        return all(map(_is_setting, call.arguments))
    unsubscribes = frames.has_first_or_last_word(call.name, frames.UNSUBSCRIPTIONS)
    return frames.is_control(packet) or (unsubscribes and all(map(_is_channel_key, _keys(call.arguments))))


def find_credentials(packet: Packet) -> Iterator[tuple[str, str]]:
    """Yield the slot and the value of each credential in a handshake or a sign-in, whatever its field is called.

    The slot is empty for one that cannot be replayed, such as a one-time code.
    """
    call = frames.read_call(packet)
    signs_in = _SIGN_IN.fullmatch(frames.last_part(call.name)) is not None
    if not (signs_in or packet.kind == CONNECT or call.name.lower() in frames.HANDSHAKES):
        return
    not_credentials = (*call.names, *call.selectors.values())
    id_keys = ("jsonrpc", *filter(None, frames.possible_ids(packet)))
    found = [
        (key, value)
        for key, value in _leaves(packet.value)
        if isinstance(value, str) and value and value not in not_credentials and key not in id_keys
    ]
    if signs_in and found and all(key in _POSITIONAL_KEYS for key, _ in found):
        slots = (TOKEN,) if len(found) == 1 else (USER, PASSWORD)  # `login(token)` or `login(user, password, code)`
        yield from zip_longest(slots, (value.removeprefix("Bearer ") for _, value in found), fillvalue="")
        return
    has_password = any(is_password_name(key) for key, _ in found)
    for key, value in found:
        is_token = MASK.fullmatch(value) or JWT.search(value) or (signs_in and len(found) == 1 and looks_random(value))
        if is_password_name(key):
            yield PASSWORD, value
        elif is_secret_name(key) or is_token:
            yield TOKEN, value.removeprefix("Bearer ")
        elif has_password and not _USER_WORDS.isdisjoint(split_words(key)):
            yield USER, value


def write_step(packet: Packet, id_key: str) -> str:
    """Return the script's line for a handshake. It keeps the names, the flags and the protocol's settings."""
    call = frames.read_call(packet)
    slots = {value: slot for slot, value in find_credentials(packet)}
    names = (call.name, *filter(frames.is_generic_name, call.selectors.values()))

    def publishable(key: str, value: Any) -> Any:
        if key and key == id_key:
            return FRESH_ID if isinstance(value, int) else "0"
        if not isinstance(value, str):
            is_small = isinstance(value, int) and abs(value) < _MAX_SETTING and _is_setting(key)
            return value if value is None or isinstance(value, bool) or is_small else _LEFT_OUT
        if slot := slots.get(credential := value.removeprefix("Bearer ")):
            return value.replace(credential, slot)
        is_setting = (_is_setting(key) or key == "jsonrpc") and (
            _VERSION.fullmatch(value) or has_only_common_words(value)
        )
        return value if is_setting or value in names else _LEFT_OUT

    value = _map_leaves(packet.value, publishable) if frames.has_value(packet) else None
    payload = (
        "" if value is None or value is _LEFT_OUT else json.dumps(_without_unusual_keys(value), separators=(",", ":"))
    )
    return packet.kind + ("0" if packet.ack else "") + payload


def fill_step(line: str, credentials: Mapping[str, str], request_id: int) -> str | None:
    """Fill the slots of a script's line. None if one of its credentials is missing."""
    if any(slot in line and slot not in credentials for slot in (TOKEN, USER, PASSWORD)):
        return None
    return _SLOT.sub(lambda slot: json.dumps(credentials[slot[0]])[1:-1] if slot[1] else str(request_id), line)


def _map_leaves(value: Any, change: Callable[[str, Any], Any], key: str = "", depth: int = 0) -> Any:
    """Apply `change` to each plain value and its key. Keys that are no plain names are left out with their values."""
    if depth > _MAX_DEPTH:
        return _LEFT_OUT
    if isinstance(value, list):
        items = (_map_leaves(item, change, key, depth + 1) for item in value[:_MAX_ITEMS])
        return [item for item in items if item is not _LEFT_OUT]
    if isinstance(value, dict):
        named = [name for name in value if name.replace("-", "_").isidentifier()][:_MAX_ITEMS]
        fields = {name: _map_leaves(value[name], change, name, depth + 1) for name in named}
        return {name: child for name, child in fields.items() if child is not _LEFT_OUT}
    return change(key, value)


def _leaves(value: Any) -> list[tuple[str, Any]]:
    """List the plain values, each with its key."""
    leaves: list[tuple[str, Any]] = []
    _map_leaves(value, lambda key, leaf: leaves.append((key, leaf)))
    return leaves


def _keys(arguments: Any) -> list[str]:
    return [key for key, _ in _leaves(arguments) if key]


def _without_unusual_keys(value: Any) -> Any:
    """Remove the fields whose keys may be data, unless a credential goes into them."""
    if isinstance(value, list):
        return list(map(_without_unusual_keys, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _without_unusual_keys(child)
        for key, child in value.items()
        # A text that has come this far is a name, a setting or a slot.
        if has_only_common_words(key) or _is_setting(key) or isinstance(child, str) or _SLOT.search(json.dumps(child))
    }


def _is_channel_key(key: str) -> bool:
    return is_secret_name(key) or not frames.CHANNEL_WORDS.isdisjoint(singular_words(key))


def _is_setting(key: str) -> bool:
    return key == "v" or not _SETTING_WORDS.isdisjoint(singular_words(key))
