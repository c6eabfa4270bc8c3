"""Sorting a recording's values into credentials, personal data, other data, and text that describes the API."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from har_to_tools.har.bodies import parse_json
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.credentials import Credentials, strings
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.evidence import Sighting, leaves
from har_to_tools.infer.schemas import ERROR_FIELDS
from har_to_tools.infer.shape import Record, Shape
from har_to_tools.privacy.vocabulary import Recorded
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.fields import is_category_name, is_id_name, nouns
from har_to_tools.words.lexicon import ORGANISATIONS, PEOPLE, is_common
from har_to_tools.words.sensitive import JWT, is_personal_name, is_secret_name, translations
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import PROGRAMMED, wordset

# The value of such a field names a part of the app.
_DESCRIBES = wordset(
    """field column col attribute property sort expand include rel route icon component template menu permission
    privilege action scope event endpoint schema locale message msg"""
)
# So does any text within one of these, and within a list of columns.
_INTERFACE_PARTS = wordset("menu nav navigation translation locale schema permission privilege")
_COLUMNS = wordset("field column col")
_OF_A_CHANGE = wordset("old new value from to before after")  # a log names a field too, beside its data
_PLACES = wordset("address street")
_NAMES = wordset("name handle slug id nm")
_NO_WORDS = frozenset(("date-time", "date", "uuid", "uri", "ipv4"))


def recorded_values(collector: Collector) -> Recorded:
    endpoints = collector.endpoints.values()
    recorded = Recorded(page_origins={origin for origin, _ in collector.pages})
    recorded.page_origins.update("/".join(endpoint.referer.split("/")[:3]) for endpoint in endpoints)
    recorded.routes = {piece for endpoint in endpoints for piece in endpoint.pieces}
    key_types: dict[str, set[type]] = {}
    records = [record for endpoint in endpoints for record in _records(endpoint)]
    for key, shape in (field for record in records for field in record.properties.items()):
        key_types.setdefault(key, set()).update(float if kind is int else kind for kind in shape.kinds)
    recorded.keys = set(key_types)
    recorded.kinds = {word for record in records for word in _kinds_in(record)}
    labels = {
        shape for record in records if _is_menu_or_column(record, recorded) for shape in record.properties.values()
    }
    for endpoint in endpoints:
        for keys, shape, in_response in leaves(endpoint):
            sighting = Sighting(endpoint, keys, shape.name, in_response)
            if not in_response:
                recorded.numbers_sent.update(filter(str.isdigit, map(str, shape.values)))
            if str not in shape.kinds and not is_secret_name(shape.name):
                continue
            values = set(map(str, shape.values))
            if is_secret_name(shape.name):
                recorded.secrets |= values
            elif _is_personal(sighting, shape):
                recorded.personal |= values
            else:
                recorded.ids |= values if is_id_name(shape.name) else set()
                is_text = _NO_WORDS.isdisjoint(shape.formats)
                if is_text and shape not in labels and not _describes(sighting, values):
                    recorded.others |= values - _fields_listed(values, key_types)
    recorded.others -= {name for record in records for name in _defined_fields(record)}
    for name, values in collector.shown.by_name.items():
        if is_personal_name(name):
            recorded.personal |= values
        elif not is_secret_name(name) and not is_category_name(name):
            recorded.others |= values
    recorded.others.update(email.partition("@")[2].partition(".")[0] for email in recorded.personal if "@" in email)
    _add_credentials(recorded, collector.credentials)
    return recorded


def _records(endpoint: Endpoint) -> Iterator[Record]:
    for root in (endpoint.query, *endpoint.bodies.values(), *endpoint.responses.values()):
        yield from (shape.record for _, shape in root.walk() if shape.record)


def _means(name: str, terms: frozenset[str]) -> bool:
    return not terms.isdisjoint((*nouns(name)[-1:], *translations(name)))


def _kinds_in(record: Record) -> Iterator[str]:
    """`"hall": "Main Hall"` is about a hall, whoever else is called so. But a map may hold `"hall": "Mary Hall"`."""
    has_fields = any(map(is_common, record.properties))
    for key, shape in record.properties.items():
        word = key.lower()
        if word.isalpha() and not is_common(word) and is_word(word):
            is_repeated = has_fields and any(
                f" {word} " in f" {value} ".lower() for value in shape.values if " " in str(value)
            )
            if is_repeated or is_personal_name(key):
                yield word


def _is_personal(sighting: Sighting, shape: Shape) -> bool:
    """About a person, or naming a customer's company."""
    name = sighting.field
    if "email" in shape.formats and shape.values != {""}:
        return True
    if is_personal_name(name):  # an address is data too, but its words are ordinary ones
        return not _means(name, _PLACES) or not {"email", "mail"}.isdisjoint(nouns(name))
    if not translations(name).isdisjoint(PEOPLE) or _means(name, ORGANISATIONS):
        return True
    return _means(name, _NAMES) and bool(sighting.owner) and _means(sighting.owner[-1], PEOPLE | ORGANISATIONS)


def _is_menu_or_column(record: Record, recorded: Recorded) -> bool:
    """It points to a route or a field, and its other texts are the labels for that."""
    for key, shape in record.properties.items():
        if shape.values and _means(key, _COLUMNS | {"route"}):
            names = {str(value).rpartition("/")[2] for value in shape.values}
            if 2 * sum(name in recorded.keys or name in recorded.routes for name in names) >= len(names):
                return all(_OF_A_CHANGE.isdisjoint(nouns(name)) for name in record.properties)
    return False


def _defined_fields(record: Record) -> Iterator[str]:
    """As in `{"fields": {"street": {"name": "street", ...}}}`."""
    for key, holder in record.properties.items():
        definitions = holder.record.properties if holder.record and _means(key, _COLUMNS) else {}
        for name, definition in definitions.items():
            if definition.record and (own := definition.record.properties.get("name")) and own.values == {name}:
                yield name


def _describes(sighting: Sighting, values: set[str]) -> bool:
    name, keys = sighting.field, sighting.keys
    if is_category_name(name) or ERROR_FIELDS.fullmatch(name) or not _DESCRIBES.isdisjoint(nouns(name)[-1:]):
        return True
    if len(values) == 1 and plain_words(min(values)) == plain_words(name):  # the field's own label
        return True
    # A translation may be of another sense of the word, so the values must look like names too.
    if _means(name, _DESCRIBES | {"type", "status"}) and not any(" " in value for value in values):
        return True
    steps = (*sighting.endpoint.pieces[-1:], *keys)[-5:]
    holders = [(step, after) for step, after in pairwise(steps) if isinstance(step, str)]
    return any(
        _means(holder, _INTERFACE_PARTS) or (after == 0 and _means(holder, _COLUMNS)) for holder, after in holders
    )


def _fields_listed(values: set[str], key_types: dict[str, set[type]]) -> set[str]:
    """Several values are keys too, and those keys are fields: a pivot table's columns would all be of one type."""
    keys = key_types.keys() & values
    known = {key for key in keys if _is_programmed(key) or "_" in key or any(map(is_word, plain_words(key)))}
    types = {frozenset(key_types[key] - {type(None)}) for key in keys} - {frozenset()}
    are_fields = len(types) > 1 or 2 * sum(map(_is_programmed, keys)) > len(keys)
    if len(keys) < 2 or not are_fields:
        return set()
    # Positional arguments mix lists of fields with data.
    return values if 2 * len(keys) >= len(values) else {key for key in known if key.isidentifier()}


def _is_programmed(key: str) -> bool:
    return PROGRAMMED.search(key) is not None or all(map(is_interface_word, plain_words(key)))


def _add_credentials(recorded: Recorded, credentials: Credentials) -> None:
    """Cookies and tokens also say who the user is."""
    for value, carriers in credentials.values.items():
        if any(map(credentials.is_in_use, carriers)) or len(value) >= 16:
            recorded.secrets.add(value)
        for carrier in carriers:
            if carrier.location == "cookie":
                (recorded.personal if is_personal_name(carrier.key) else recorded.others).add(value)
            with suppress(ValueError):
                if carrier.prefix == "Basic":
                    user, _, password = base64.b64decode(value).decode().partition(":")
                    recorded.personal.add(user)
                    recorded.secrets.add(password)
    # A setting such as `tokenHeader` holds the name of a credential's place.
    recorded.secrets -= {carrier.key for carriers in credentials.values.values() for carrier in carriers}
    for token in [secret for secret in recorded.secrets if secret.startswith("eyJ") and JWT.fullmatch(secret)]:
        with suppress(ValueError):
            claims = parse_json(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
            for keys, value in strings(claims):
                name = str(keys[-1]) if keys else ""
                if name in ("sub", "name", "upn") or is_personal_name(name):
                    recorded.personal.add(value)
                elif name not in ("iss", "aud", "azp") and not is_category_name(name):
                    recorded.others.add(value)
