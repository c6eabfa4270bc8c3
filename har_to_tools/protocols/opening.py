"""The opening steps of a socket: which messages belong to the connection itself, and how to replay them.

The steps are stored as a script, with one message on each line. It holds slots in place of credentials, and no other
value that could be about the user. If a step had such a value, the script says so, and is never run: without its
tenant, a call would go to the server's default one.
"""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any
from urllib.parse import parse_qsl

from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols import frames
from har_to_tools.protocols.frames import CONNECT, Packet
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import ORGANISATION_NOUNS, has_only_common_words, is_common_word
from har_to_tools.words.sensitive import JWT, MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import looks_random, split_words, wordset
from har_to_tools.words.verbs import possible_write_verb, verb_words, write_verb

WAIT = "wait"  # a line of the script: wait for a message from the server
LACKS = "lacks "  # a line that names a field which a step had, and which may not be published or replayed
TOKEN, USER, PASSWORD, FRESH_ID = "{token}", "{user}", "{password}", "{id}"

_SIGN_IN = lazy_pattern(
    r"((log|sign)[ _-]?[io]n|auth(enticat(e|ion)|ori[sz](e|ation))?|identify)[ _-]?((by|with|via).+|token|user|ex)?",
    re.I,
)
_USER_WORDS = wordset("user username login email account")
_SETTING_WORDS = wordset("version protocol support format encoding type feature capability")
# What a sign-in may be about: `auth.login`, but not `door.authorize`.
_CONNECTION_WORDS = wordset(
    "auth authentication session user account server api public core connection socket ws security identity"
)
_SIGN_IN_WORDS = wordset("log sign in on login logon signin signon authenticate identify by with via ex")
_AUTHORIZE_WORDS = wordset("authorize authorise authorization authorisation")  # also said of payments and doors
_CREDENTIAL_WORDS = wordset(
    """token accesstoken authtoken access bearer jwt authorization key apikey secret credential password passwd pwd
    pass passcode resume id x"""
)
_ENVELOPE_WORDS = wordset("jsonrpc msg cmd op param arg argument payload data header v d username connect hello")
_KNOWN_WORDS = _CONNECTION_WORDS | _CREDENTIAL_WORDS | _ENVELOPE_WORDS | _SETTING_WORDS | _AUTHORIZE_WORDS
# These describe the client, so a server does the same without them.
_DESCRIPTIVE_WORDS = wordset(
    "useragent browser os version locale language lang timezone tz timestamp remember rememberme"
)
_TENANT_WORDS = ORGANISATION_NOUNS | wordset("database db site project")
_CHOOSING_WORDS = frames.HANDSHAKES | wordset("init initialize join select use switch set")
_CAPABILITY_WORDS = wordset("supported supports capabilities")
_POSITIONAL_KEYS = ("", "params", "arguments", "args")
_VERSION = lazy_pattern(r"(v|pre)?\d{1,3}(\.\d{1,3}){0,2}")
_NAMESPACE_QUERY = lazy_pattern(r"40/[^,?]*\?([^,]*)")
_SLOT = lazy_pattern(r'"\{id\}"|\{(token|user|password)\}')
_MAX_SETTING = 100  # a larger number is an id or a time
_MAX_DEPTH = 5
_MAX_ITEMS = 16
_LEFT_OUT = object()


def is_handshake(packet: Packet) -> bool:
    """Whether the packet may open a connection. `devices/connect` does not, nor does `connect` with a record's id."""
    if packet.kind == CONNECT or frames.is_signalr_handshake(packet):
        return True
    call = frames.read_call(packet)
    other_names = (name for name in call.names if name != call.name)
    if not all(_has_only(name, _CONNECTION_WORDS | _SIGN_IN_WORDS) for name in other_names):
        return False
    name = call.name.lower()
    if name == "connect":
        has_credential = any(find_credentials(packet))
        return has_credential or all(_is_channel_key(key) or _is_setting(key) for key in _keys(call.arguments))
    return name in frames.HANDSHAKES or _is_sign_in(packet)


def _is_sign_in(packet: Packet) -> bool:
    """Whether the packet gives the server a credential for this connection, and is about nothing else."""
    call = frames.read_call(packet)
    credentials = {value: slot for slot, value in find_credentials(packet)}
    words = _CONNECTION_WORDS | _SIGN_IN_WORDS | _CREDENTIAL_WORDS
    if not credentials or not _has_only(call.name, words | _AUTHORIZE_WORDS):
        return False
    fields = _leaves(call.arguments)
    if not _has_only(call.name, words - _AUTHORIZE_WORDS):  # to authorize counts only with a token and nothing else
        is_about_a_record = not {"user", "account"}.isdisjoint(singular_words(call.name))
        return not is_about_a_record and all(
            JWT.search(str(value)) or _is_setting(key) or (is_secret_name(key) and _is_credential_key(key))
            for key, value in fields
        )
    if len(fields) == 1 and fields[0][0] in _POSITIONAL_KEYS:
        token = next(iter(credentials))
        return bool(MASK.fullmatch(token) or JWT.search(token) or looks_random(token) or "token" in call.name.lower())
    return True


def chooses_tenant(packet: Packet) -> bool:
    """Whether a call may choose whose data the later calls get, as `init` with a tenant or `select_workspace` does."""
    call = frames.read_call(packet)
    words = set(singular_words(call.name))
    if words.isdisjoint(_CHOOSING_WORDS) or not words <= _CHOOSING_WORDS | _TENANT_WORDS:
        return False
    return not _TENANT_WORDS.isdisjoint(words.union(*map(singular_words, _keys(call.arguments))))


def is_tenant_key(key: str) -> bool:
    """Whether a parameter of the socket's URL says whose data the calls get."""
    owners = _TENANT_WORDS | {"account", "customer", "room"}
    return _is_known(key) and not is_secret_name(key) and not owners.isdisjoint(singular_words(key))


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

    This is broad, since it also decides what is masked. The slot is empty for one that cannot be replayed, such as a
    one-time code.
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
    """Return the script's line for a handshake. It keeps its names, its slots and the protocol's settings."""
    call = frames.read_call(packet)
    slots = {value: slot for slot, value in find_credentials(packet)}
    request_ids = [key for key, value in frames.possible_ids(packet).items() if key != "id" or value in (0, 1)]
    query = _NAMESPACE_QUERY.match(packet.text)
    lacking = [key for key, _ in parse_qsl(query[1] if query else "") if not is_secret_name(key)]

    def keep(value: Any, keys: tuple[str, ...], depth: int) -> Any:
        key = keys[-1] if keys else ""
        if keys == (id_key,):
            return FRESH_ID if isinstance(value, int) else "0"
        if depth == 1 and (key in call.selectors or (packet.kind and not key and value == call.name)):
            return value
        if depth == 1 and key in request_ids:
            return _LEFT_OUT
        if depth <= _MAX_DEPTH and _is_known(key) and not _says_write(key):
            if isinstance(value, list) and len(value) <= _MAX_ITEMS:
                return [kept for item in value if (kept := keep(item, keys, depth + 1)) is not _LEFT_OUT]
            if isinstance(value, dict) and len(value) <= _MAX_ITEMS:
                fields = {name: keep(child, (*keys, name), depth + 1) for name, child in value.items()}
                return {name: child for name, child in fields.items() if child is not _LEFT_OUT}
            slot = slots.get(value.removeprefix("Bearer ")) if isinstance(value, str) else None
            if slot == USER or (slot and all(map(_is_credential_key, keys))):
                return value.replace(value.removeprefix("Bearer "), slot)
            if value in (None, "") or (any(map(_is_setting, keys)) and _is_setting_value(value)):
                return value
        is_capability = isinstance(value, bool) and any(map(_is_setting, keys[:-1]))
        if not is_capability and not _describes_client(key):
            lacking.append(key)
        return _LEFT_OUT

    value = keep(packet.value, (), 0) if frames.has_value(packet) else None
    if lacking:
        return LACKS + (lacking[0] if _is_known(lacking[0]) else "")
    payload = "" if value is None else json.dumps(value, separators=(",", ":"))
    return packet.kind + ("0" if packet.ack else "") + payload


def fill_step(line: str, credentials: Mapping[str, str], request_id: int) -> str | None:
    """Fill the slots of a script's line. None if one of its credentials is missing."""
    if any(slot in line and slot not in credentials for slot in (TOKEN, USER, PASSWORD)):
        return None
    return _SLOT.sub(lambda slot: json.dumps(credentials[slot[0]])[1:-1] if slot[1] else str(request_id), line)


def _leaves(value: Any, key: str = "", depth: int = 0) -> list[tuple[str, Any]]:
    """List the plain values, each with its key. Keys that are no plain names are left out with their values."""
    if depth > _MAX_DEPTH:
        return []
    if isinstance(value, list):
        return [leaf for item in value[:_MAX_ITEMS] for leaf in _leaves(item, key, depth + 1)]
    if isinstance(value, dict):
        named = [name for name in value if name.replace("-", "_").isidentifier()][:_MAX_ITEMS]
        return [leaf for name in named for leaf in _leaves(value[name], name, depth + 1)]
    return [(key, value)]


def _keys(arguments: Any) -> list[str]:
    return [key for key, _ in _leaves(arguments) if key]


def _has_only(name: str, words: frozenset[str]) -> bool:
    return all(word in words for word in singular_words(re.sub(r"\bv\d\b", "", name)))


def _is_known(key: str) -> bool:
    """Whether the key cannot be somebody's name."""
    is_plain = not key or key.replace("-", "_").isidentifier()
    return is_plain and all(
        word in _KNOWN_WORDS | _TENANT_WORDS or is_common_word(word) for word in singular_words(key)
    )


def _is_credential_key(key: str) -> bool:
    """Whether the session's own credential belongs under the key. It does not under `payment_token`."""
    return _has_only(key, _KNOWN_WORDS | _SIGN_IN_WORDS)


def _says_write(text: str) -> bool:
    words = verb_words(text)
    return text not in _CREDENTIAL_WORDS and bool(write_verb(words) or possible_write_verb(words))


def _describes_client(key: str) -> bool:
    words = split_words(key)
    return "".join(words[-2:]) in _DESCRIPTIVE_WORDS or not _DESCRIPTIVE_WORDS.isdisjoint(words[-1:])


def _is_setting_value(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_VERSION.fullmatch(value)) or (has_only_common_words(value) and not _says_write(value))
    return isinstance(value, int) and abs(value) < _MAX_SETTING


def _is_channel_key(key: str) -> bool:
    return is_secret_name(key) or not frames.CHANNEL_WORDS.isdisjoint(singular_words(key))


def _is_setting(key: str) -> bool:
    return key in ("v", "jsonrpc") or not _SETTING_WORDS.isdisjoint(singular_words(key))
