"""Sort a recording's values into credentials, personal data, other data, and text that only describes the app."""

import base64
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import cast

from har_to_tools.har.bodies import parse_json
from har_to_tools.infer.auth import RecordedCredentials, nested_strings
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.displayed_values import DisplayedValues
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import Occurrence, fields_with_values
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath, Record, Shape
from har_to_tools.infer.schemas.writer import ERROR_FIELDS
from har_to_tools.privacy.known_secrets import MIN_KEY_LENGTH
from har_to_tools.privacy.vocabulary import RecordedValues
from har_to_tools.words.caching import name_cache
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
_POINTER_WORDS = _COLUMN_WORDS | {"route"}
_TRANSLATED_APP_PART_WORDS = _APP_PART_WORDS | {"type", "status"}
_PERSON_OR_COMPANY = PERSON_NOUNS | ORGANISATION_NOUNS
_CHANGE_WORDS = wordset("old new value from to before after")  # a change log also names a field, next to its data
_ADDRESS_WORDS = wordset("address street")
_NAME_WORDS = wordset("name handle slug id nm")
_FORMATS_WITHOUT_WORDS = frozenset(("date-time", "date", "uuid", "uri", "ipv4"))
_ENCLOSING_KEYS = 5  # how many of the keys that lead to a value are examined

_TypesOfKey = Callable[[str], frozenset[type]]


def classify_values(collector: Collector) -> RecordedValues:
    """Sort the collected values by what their fields say about them."""
    endpoints = collector.endpoints.values()
    records_by_key = _index_records(endpoints)
    referer_origins = {"/".join(referer.split("/")[:3]) for referer in {endpoint.referer for endpoint in endpoints}}
    recorded = RecordedValues(
        keys=set(records_by_key),
        category_keys={key.lower() for key, records in records_by_key.items() if _is_category_key(key, records)},
        segments=set().union(*(endpoint.segments for endpoint in endpoints)),
        page_origins={origin for origin, _ in collector.pages} | referer_origins,
        interface_files=list(collector.interface_files.values()),
    )

    label_fields: set[Shape] = set()
    defined_fields: set[str] = set()
    for key, records in records_by_key.items():
        for record in records if _means_any(key, _POINTER_WORDS) else ():
            if _is_menu_item_or_column(record, key, recorded):
                label_fields.update(record.properties.values())
            if _means_any(key, _COLUMN_WORDS):
                defined_fields.update(_find_defined_fields(record.properties[key]))

    @cache
    def types_of(key: str) -> frozenset[type]:
        return frozenset().union(*(record.properties[key].comparable_types for record in records_by_key[key]))

    _add_field_values(recorded, endpoints, label_fields, types_of)
    recorded.others -= defined_fields
    _add_displayed_values(recorded, collector.displayed_values)
    for value in recorded.personal:
        if "@" in value:  # the domain of an e-mail address names a company
            domain = value.partition("@")[2]
            recorded.others.add(domain.partition(".")[0])
    _add_credentials(recorded, collector.credentials)
    return recorded


def _index_records(endpoints: Collection[Endpoint]) -> dict[str, list[Record]]:
    """Return the records that have each key."""
    records_by_key = defaultdict(list)
    for endpoint in endpoints:
        for root in (endpoint.query, *endpoint.bodies.values(), *endpoint.responses.values()):
            for shape in root.all_shapes():
                if record := shape.record:
                    for key in record.properties:
                        records_by_key[key].append(record)
    return records_by_key


def _add_field_values(
    recorded: RecordedValues,
    endpoints: Collection[Endpoint],
    label_fields: set[Shape],
    types_of: _TypesOfKey,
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
            values = set(map(str, shape.values)) if int in shape.types else cast(set[str], shape.values)
            occurrence = Occurrence(endpoint, keys, shape.name, in_response)
            if _is_personal(occurrence, shape):
                recorded.personal |= values
                continue
            if is_id_name(shape.name):
                recorded.ids |= values
            has_words = _FORMATS_WITHOUT_WORDS.isdisjoint(shape.formats)
            if has_words and shape not in label_fields and not _describes_app(occurrence, values):
                field_names = _find_field_names(values, values & recorded.keys, types_of)
                recorded.others |= values - field_names if field_names else values


def _add_displayed_values(recorded: RecordedValues, displayed: DisplayedValues) -> None:
    for name, values in displayed.by_name.items():
        if is_personal_name(name):
            recorded.personal |= values
        elif not is_secret_name(name) and not is_category_name(name):
            recorded.others |= values


def _means_any(name: str, terms: frozenset[str]) -> bool:
    """Whether the name's last word, or its translation into English, is one of the terms."""
    return not terms.isdisjoint(_last_meanings(name))


@name_cache
def _last_meanings(name: str) -> tuple[str, ...]:
    return (*singular_words(name)[-1:], *foreign_meanings(name))


def _is_category_key(key: str, records: list[Record]) -> bool:
    """Whether the key of these records names a kind of thing, even if it is also someone's name.

    `"hall": "Main Hall"` is about a hall. But a map, which has no everyday keys, may hold `"hall": "Mary Hall"`.
    """
    word = key.lower()
    if not word.isalpha() or has_only_common_words(word):
        return False

    def repeats_key(record: Record) -> bool:
        phrases = (value for value in record.properties[key].values if isinstance(value, str) and " " in value)
        is_repeated = f" {word} " in f" {' / '.join(phrases)} ".lower()
        return is_repeated and any(map(has_only_common_words, record.properties))

    return (is_personal_name(key) or any(map(repeats_key, records))) and is_word(word)


def _is_personal(occurrence: Occurrence, shape: Shape) -> bool:
    """Whether the field is about a person, or names a customer's company."""
    name = occurrence.field
    if "email" in shape.formats and shape.values != {""}:
        return True
    if (is_personal := _is_personal_field(name)) is not None:
        return is_personal
    entity = occurrence.entity
    return bool(entity) and _means_any(entity[-1], _PERSON_OR_COMPANY)


@name_cache
def _is_personal_field(name: str) -> bool | None:
    """What the field's name alone shows. None for a name or an id, which is as personal as its record."""
    if is_personal_name(name):  # a street address is data too, but its words are ordinary ones
        return not _means_any(name, _ADDRESS_WORDS) or not {"email", "mail"}.isdisjoint(singular_words(name))
    if not foreign_meanings(name).isdisjoint(PERSON_NOUNS) or _means_any(name, ORGANISATION_NOUNS):
        return True
    return None if _means_any(name, _NAME_WORDS) else False


def _is_menu_item_or_column(record: Record, key: str, recorded: RecordedValues) -> bool:
    """Whether the record points to a route or a field with this key. Its other texts are then only labels."""
    targets = {str(value).rpartition("/")[2] for value in record.properties[key].values}
    known_count = sum(target in recorded.keys or target in recorded.segments for target in targets)
    if not targets or 2 * known_count < len(targets):
        return False
    return all(_CHANGE_WORDS.isdisjoint(singular_words(name)) for name in record.properties)


def _find_defined_fields(columns: Shape) -> Iterator[str]:
    """Yield the names of the fields that are defined as in `{"fields": {"street": {"name": "street"}}}`."""
    for name, definition in columns.record.properties.items() if columns.record else ():
        name_field = definition.record.properties.get("name") if definition.record else None
        if name_field and name_field.values == {name}:
            yield name


def _describes_app(occurrence: Occurrence, values: set[str]) -> bool:
    """Whether the field's values describe the app itself, and so are not the site's data."""
    name = occurrence.field
    if _names_part_of_app(name):
        return True
    if len(values) == 1 and plain_words(min(values)) == plain_words(name):  # the field's own label
        return True
    # A translation may be of another sense of the word, so the values must look like identifiers too.
    if _means_any(name, _TRANSLATED_APP_PART_WORDS) and not any(" " in value for value in values):
        return True
    return _is_in_interface((*occurrence.endpoint.segments[-1:], *occurrence.keys)[-_ENCLOSING_KEYS:])


@name_cache
def _names_part_of_app(name: str) -> bool:
    is_part = not _APP_PART_WORDS.isdisjoint(singular_words(name)[-1:])
    return is_part or is_category_name(name) or ERROR_FIELDS.fullmatch(name) is not None


def _is_in_interface(keys: KeyPath) -> bool:
    for key, next_key in pairwise(keys):
        if not isinstance(key, str):
            continue
        if _means_any(key, _INTERFACE_WORDS) or (next_key == ARRAY_ITEM and _means_any(key, _COLUMN_WORDS)):
            return True
    return False


def _find_field_names(values: set[str], keys: set[str], types_of: _TypesOfKey) -> set[str]:
    """Find the values that name fields: several of them are also `keys`, and those look like fields.

    The columns of a pivot table are keys and values too, but they all have the same type.
    """
    if len(keys) < 2:
        return set()
    distinct_types = set(filter(None, map(types_of, keys)))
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
