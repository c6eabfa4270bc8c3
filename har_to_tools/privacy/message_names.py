"""Hide the site's data in the name of a socket message.

Apps build such names as they build paths: `join:acme`, `users/ann/get`, or a Socket.IO namespace for each tenant.
"""

import re

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation
from har_to_tools.privacy.vocabulary import Vocabulary, redact_parts
from har_to_tools.protocols.frames import SUBSCRIPTIONS
from har_to_tools.protocols.messages import MessageProtocol, Wire
from har_to_tools.protocols.opening import LACKS
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.lexicon import ORGANISATION_NOUNS, PERSON_NOUNS, is_api_prefix, is_common_word, is_reserved
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import is_plural, wordset

_SEPARATOR = re.compile(r"([./:,@ ])")
_WORDS_BEFORE_A_VALUE = (
    SUBSCRIPTIONS | PERSON_NOUNS | ORGANISATION_NOUNS | wordset("join leave watch room channel topic chat")
)
_PROTOCOL_WORDS = wordset("jsonrpc wamp stomp mqtt ocpp websocket actioncable")
_MAX_ABBREVIATION_LENGTH = 3


def scrub_message(operation: Operation, vocabulary: Vocabulary, placeholder: str) -> Operation:
    """Replace the parts of a message's name that may be data. Such a message can no longer be called."""
    binding = operation.binding
    if not isinstance(protocol_of(operation), MessageProtocol):
        return operation
    wire = Wire.load(binding.wire)
    was_in_scripts = wire.is_in_scripts
    if any(map(_is_unknown, plain_words(wire.subprotocol))):
        if was_in_scripts or vocabulary.is_declared(wire.subprotocol):
            wire = replace(wire, is_in_scripts=True)
        else:
            wire = replace(wire, subprotocol="", opening=LACKS + "subprotocol")
    namespace_length = binding.call.find(",") if binding.call.startswith("/") else 0
    parts = _SEPARATOR.split(binding.call)
    for index in range(0, len(parts), 2):
        part, before = parts[index], "".join(parts[:index])
        if part == placeholder or not _may_be_data(part, before, is_in_namespace=len(before) < namespace_length):
            continue
        if was_in_scripts or vocabulary.is_declared(part):
            wire = replace(wire, is_in_scripts=True)
        else:
            parts[index] = placeholder
    call = redact_parts("".join(parts), placeholder, vocabulary.names_someone)
    if call == binding.call:
        return replace(operation, binding=replace(binding, wire=wire.stored))
    envelope = {
        key: _same_part(value, binding.call, call, placeholder) if isinstance(value, str) else value
        for key, value in binding.envelope.items()
    }
    wire = replace(wire, has_hidden_name=True)
    return replace(operation, binding=replace(binding, call=call, envelope=envelope, wire=wire.stored))


def _may_be_data(part: str, before: str, *, is_in_namespace: bool) -> bool:
    """Whether a part of a name needs the app's scripts to vouch for it. `before` is the text that leads to it."""
    words = plain_words(part)
    unusual = [word for word in words if not is_common_word(word)]
    if not unusual or is_api_prefix(part):
        return False
    if is_in_namespace or any(map(_is_unknown, unusual)):
        return True
    earlier_words = plain_words(before.rpartition(",")[2])
    starts_with_verb = len(words) > 1 and is_reserved(words[0])  # `orders/getOverview`
    if not earlier_words or starts_with_verb:
        return False
    if earlier_words[-1] in _WORDS_BEFORE_A_VALUE or is_plural(earlier_words[-1]):
        return True
    return not all(map(is_word, unusual)) or all(map(may_be_person_name, words))


def _is_unknown(word: str) -> bool:
    """Whether no dictionary has the word, and it is not an abbreviation such as `vm` or `ssl`."""
    if is_word(word) or word in _PROTOCOL_WORDS:
        return False
    return len(word) > _MAX_ABBREVIATION_LENGTH or not word.isascii() or may_be_person_name(word)


def _same_part(value: str, old_call: str, new_call: str, placeholder: str) -> str:
    """Return what became of an envelope's value, which may be the whole name or a part of it."""
    if value == old_call:
        return new_call
    return placeholder if value in old_call and value not in new_call else value
