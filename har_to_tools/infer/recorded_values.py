"""Sort a recording's values into credentials, personal data, other data, and text that only describes the app."""

import base64
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise

from har_to_tools.har.bodies import parse_json
from har_to_tools.infer.auth import RecordedCredentials, nested_strings
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.displayed_values import DisplayedValues
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import Occurrence, fields_with_values
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, Record, Shape
from har_to_tools.infer.schemas.writer import ERROR_FIELDS
from har_to_tools.privacy.known_secrets import MIN_KEY_LENGTH
from har_to_tools.privacy.vocabulary import RecordedValues
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.fields import is_category_name, is_id_name, singular_words
from har_to_tools.words.lexicon import ORGANISATION_NOUNS, PERSON_NOUNS, has_only_common_words
from har_to_tools.words.sensitive import JWT, foreign_meanings, is_personal_name, is_secret_name
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import CODE_STYLE_NAME, wordset

# The value of such a field names a part of the app.
_APP_PART_WORDS = wordset(
    """field column col attribute property sort expand include rel route icon component template menu permission
    privilege action scope event endpoint schema locale message msg"""
)
# So does any text inside one of these, and inside a list of columns.
_INTERFACE_WORDS = wordset("menu nav navigation translation locale schema permission privilege")
_COLUMN_WORDS = wordset("field column col")
_CHANGE_WORDS = wordset("old new value from to before after")  # a change log also names a field, next to its data
_ADDRESS_WORDS = wordset("address street")
_NAME_WORDS = wordset("name handle slug id nm")
_FORMATS_WITHOUT_WORDS = frozenset(("date-time", "date", "uuid", "uri", "ipv4"))
_ENCLOSING_KEYS = 5  # how many of the keys that lead to a value are examined


def classify_values(collector: Collector) -> RecordedValues:
    """Sort the collected values by what their fields say about them."""
    endpoints = collector.endpoints.values()
    records = [record for endpoint in endpoints for record in _records_of(endpoint)]
    types_by_key: dict[str, set[type]] = {}
    for record in records:
        for key, shape in record.properties.items():
            types_by_key.setdefault(key, set()).update(shape.comparable_types)
    referer_origins = {"/".join(endpoint.referer.split("/")[:3]) for endpoint in endpoints}
    recorded = RecordedValues(
        keys=set(types_by_key),
        category_keys={word for record in records for word in _find_category_keys(record)},
        segments={segment for endpoint in endpoints for segment in endpoint.segments},
        page_origins={origin for origin, _ in collector.pages} | referer_origins,
        interface_files=list(collector.interface_files.values()),
    )

    label_fields: set[Shape] = set()
    for record in records:
        if _is_menu_item_or_column(record, recorded):
            label_fields.update(record.properties.values())
    _add_field_values(recorded, endpoints, label_fields, types_by_key)
    recorded.others -= {name for record in records for name in _find_defined_fields(record)}
    _add_displayed_values(recorded, collector.displayed_values)
    for value in recorded.personal:
        if "@" in value:  # the domain of an e-mail address names a company
            domain = value.partition("@")[2]
            recorded.others.add(domain.partition(".")[0])
    _add_credentials(recorded, collector.credentials)
    return recorded


def _records_of(endpoint: Endpoint) -> Iterator[Record]:
    for root in (endpoint.query, *endpoint.bodies.values(), *endpoint.responses.values()):
        yield from (shape.record for _, shape in root.walk() if shape.record)


def _add_field_values(
    recorded: RecordedValues,
    endpoints: Collection[Endpoint],
    label_fields: set[Shape],
    types_by_key: dict[str, set[type]],
) -> None:
    for endpoint in endpoints:
        for keys, shape, in_response in fields_with_values(endpoint):
            if not in_response:
                recorded.numbers_sent.update(filter(str.isdigit, map(str, shape.values)))
            if is_secret_name(shape.name):
                recorded.secrets.update(map(str, shape.values))
                continue
            if str not in shape.types:
                continue
            values = set(map(str, shape.values))
            occurrence = Occurrence(endpoint, keys, shape.name, in_response)
            if _is_personal(occurrence, shape):
                recorded.personal |= values
                continue
            if is_id_name(shape.name):
                recorded.ids |= values
            has_words = _FORMATS_WITHOUT_WORDS.isdisjoint(shape.formats)
            if has_words and shape not in label_fields and not _describes_app(occurrence, values):
                recorded.others |= values - _find_field_names(values, types_by_key)


def _add_displayed_values(recorded: RecordedValues, displayed: DisplayedValues) -> None:
    for name, values in displayed.by_name.items():
        if is_personal_name(name):
            recorded.personal |= values
        elif not is_secret_name(name) and not is_category_name(name):
            recorded.others |= values


def _means_any(name: str, terms: frozenset[str]) -> bool:
    """Whether the name's last word, or its translation into English, is one of the terms."""
    return not terms.isdisjoint((*singular_words(name)[-1:], *foreign_meanings(name)))


def _find_category_keys(record: Record) -> Iterator[str]:
    """Yield the keys that name a kind of thing, even if they are also someone's name.

    `"hall": "Main Hall"` is about a hall. But a map, which has no everyday keys, may hold `"hall": "Mary Hall"`.
    """
    has_everyday_keys = any(map(has_only_common_words, record.properties))
    for key, shape in record.properties.items():
        word = key.lower()
        if not word.isalpha() or has_only_common_words(word) or not is_word(word):
            continue
        phrases = (f" {value} ".lower() for value in shape.values if " " in str(value))
        is_repeated = has_everyday_keys and any(f" {word} " in phrase for phrase in phrases)
        if is_repeated or is_personal_name(key):
            yield word


def _is_personal(occurrence: Occurrence, shape: Shape) -> bool:
    """Whether the field is about a person, or names a customer's company."""
    name = occurrence.field
    if "email" in shape.formats and shape.values != {""}:
        return True
    if is_personal_name(name):  # a street address is data too, but its words are ordinary ones
        return not _means_any(name, _ADDRESS_WORDS) or not {"email", "mail"}.isdisjoint(singular_words(name))
    if not foreign_meanings(name).isdisjoint(PERSON_NOUNS) or _means_any(name, ORGANISATION_NOUNS):
        return True
    if not _means_any(name, _NAME_WORDS) or not occurrence.entity:
        return False
    return _means_any(occurrence.entity[-1], PERSON_NOUNS | ORGANISATION_NOUNS)


def _is_menu_item_or_column(record: Record, recorded: RecordedValues) -> bool:
    """Whether the record points to a route or a field. Its other texts are then only labels."""
    for key, shape in record.properties.items():
        if shape.values and _means_any(key, _COLUMN_WORDS | {"route"}):
            targets = {str(value).rpartition("/")[2] for value in shape.values}
            known_count = sum(target in recorded.keys or target in recorded.segments for target in targets)
            if 2 * known_count >= len(targets):
                return all(_CHANGE_WORDS.isdisjoint(singular_words(name)) for name in record.properties)
    return False


def _find_defined_fields(record: Record) -> Iterator[str]:
    """Yield the names of the fields that the record defines, as in `{"fields": {"street": {"name": "street"}}}`."""
    for key, shape in record.properties.items():
        if not shape.record or not _means_any(key, _COLUMN_WORDS):
            continue
        for name, definition in shape.record.properties.items():
            name_field = definition.record.properties.get("name") if definition.record else None
            if name_field and name_field.values == {name}:
                yield name


def _describes_app(occurrence: Occurrence, values: set[str]) -> bool:
    """Whether the field's values describe the app itself, and so are not the site's data."""
    name = occurrence.field
    if (
        is_category_name(name)
        or ERROR_FIELDS.fullmatch(name)
        or not _APP_PART_WORDS.isdisjoint(singular_words(name)[-1:])
    ):
        return True
    if len(values) == 1 and plain_words(min(values)) == plain_words(name):  # the field's own label
        return True
    # A translation may be of another sense of the word, so the values must look like identifiers too.
    if _means_any(name, _APP_PART_WORDS | {"type", "status"}) and not any(" " in value for value in values):
        return True
    keys = (*occurrence.endpoint.segments[-1:], *occurrence.keys)[-_ENCLOSING_KEYS:]
    for key, next_key in pairwise(keys):
        if not isinstance(key, str):
            continue
        if _means_any(key, _INTERFACE_WORDS) or (next_key == ARRAY_ITEM and _means_any(key, _COLUMN_WORDS)):
            return True
    return False


def _find_field_names(values: set[str], types_by_key: dict[str, set[type]]) -> set[str]:
    """Find the values that name fields: several of them are also keys, and those keys look like fields.

    The columns of a pivot table are keys and values too, but they all have the same type.
    """
    keys = types_by_key.keys() & values
    if len(keys) < 2:
        return set()
    distinct_types = {frozenset(types_by_key[key]) for key in keys if types_by_key[key]}
    are_fields = len(distinct_types) > 1 or 2 * sum(map(_looks_like_code, keys)) > len(keys)
    if not are_fields:
        return set()
    if 2 * len(keys) >= len(values):
        return values
    # Positional arguments mix lists of fields with data.
    identifiers = filter(str.isidentifier, keys)
    return {key for key in identifiers if _looks_like_code(key) or "_" in key or any(map(is_word, plain_words(key)))}


def _looks_like_code(key: str) -> bool:
    return CODE_STYLE_NAME.search(key) is not None or all(map(is_interface_word, plain_words(key)))


def _add_credentials(recorded: RecordedValues, credentials: RecordedCredentials) -> None:
    """Add the credentials, and what cookies and tokens say about who the user is."""
    for value, credential_fields in credentials.fields_by_value.items():
        if any(map(credentials.is_credential, credential_fields)) or len(value) >= MIN_KEY_LENGTH:
            recorded.secrets.add(value)
        for field in credential_fields:
            if field.location == "cookie" and is_personal_name(field.key):
                recorded.personal.add(value)
            elif field.location == "cookie":
                recorded.others.add(value)
            elif field.prefix == "Basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value).decode().partition(":")
                    recorded.personal.add(user)
                    recorded.secrets.add(password)
    # A setting such as `tokenHeader` holds the name of a credential's header, and not the credential.
    recorded.secrets -= {field.key for fields in credentials.fields_by_value.values() for field in fields}
    for secret in recorded.secrets:
        if secret.startswith("eyJ") and JWT.fullmatch(secret):
            with suppress(ValueError):
                _add_jwt_claims(recorded, secret)


def _add_jwt_claims(recorded: RecordedValues, token: str) -> None:
    payload = token.split(".")[1]
    claims = parse_json(base64.urlsafe_b64decode(payload + "=="))
    for keys, value in nested_strings(claims):
        name = str(keys[-1]) if keys else ""
        if name in ("sub", "name", "upn") or is_personal_name(name):
            recorded.personal.add(value)
        elif name not in ("iss", "aud", "azp") and not is_category_name(name):
            recorded.others.add(value)
