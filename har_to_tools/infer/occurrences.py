"""Find the fields in which a value occurs. This is the evidence for path parameters and for links."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from collections.abc import Set as AbstractSet

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.paths.segments import is_name_segment
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath, Shape
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, snake_case, split_words, without_handler_suffix
from har_to_tools.words.verbs import READ_VERBS

# For each value. An occurrence in an id field is still added when the list is too long for any other.
_MAX_OCCURRENCES = 400
_MAX_ID_OCCURRENCES = 1600
_MIN_INDEXED_OCCURRENCES = 8
_MAX_INTEGER_DIGITS = 19
_FILLER_WORDS = READ_VERBS | {"all", "detail", "select", "create", "update", "info"}


class Occurrence:
    """A field of a request or response in which a value was seen."""

    __slots__ = ("endpoint", "field", "in_response", "is_id", "keys")

    def __init__(self, endpoint: Endpoint, keys: KeyPath, field: str, in_response: bool) -> None:
        self.endpoint = endpoint
        self.keys = keys
        self.field = field
        self.in_response = in_response
        self.is_id = is_id_name(field) or not field

    @property
    def entity(self) -> tuple[str, ...]:
        """The kind of thing that the value identifies: `dag` for `dag_id`, and for `id` within `dags`."""
        return _entity_in_name(self.field) or self.container

    @property
    def container(self) -> tuple[str, ...]:
        """The kind of record that has the field."""
        words = _container_in_keys(self.keys)
        return resource_words(self.endpoint) if words is None else words

    @property
    def is_top_level(self) -> bool:
        """Whether it is a field of the single record that the body is about."""
        return _is_top_level(self.keys)


@name_cache
def _entity_in_name(field: str) -> tuple[str, ...]:
    words = singular_words(field)
    if is_envelope_name(field) or GENERIC_IDS.issuperset(words):
        return ()
    return words[:-1] if words[-1] in GENERIC_IDS else words


@name_cache
def _container_in_keys(keys: KeyPath) -> tuple[str, ...] | None:
    outer_keys = [key for key in keys if isinstance(key, str)][:-1]
    nearest = next((key for key in reversed(outer_keys) if not is_envelope_name(key)), None)
    return _subject_words(nearest) if nearest else None


@name_cache
def _is_top_level(keys: KeyPath) -> bool:
    return ARRAY_ITEM not in keys and all(isinstance(key, str) and is_envelope_name(key) for key in keys[:-1])


OccurrencesByValue = dict[str, list[Occurrence]]


class OccurrenceIndex:
    """Narrows down the occurrences of a common value. A small number is the id of a record of nearly every kind."""

    def __init__(self, by_value: OccurrencesByValue) -> None:
        self.by_value = by_value
        self._positions: dict[str, dict[object, list[int]]] = {}

    def candidates(self, value: str, *signs: AbstractSet[object]) -> Sequence[Occurrence]:
        """Return, in order, at least the occurrences that have one of the signs.

        An occurrence's signs are its endpoint, its field in snake case, and a tuple of its entity's last word.
        """
        occurrences = self.by_value.get(value, ())
        if len(occurrences) < _MIN_INDEXED_OCCURRENCES:
            return occurrences
        if value not in self._positions:
            positions = self._positions[value] = defaultdict[object, list[int]](list)
            for position, occurrence in enumerate(occurrences):
                for sign in (occurrence.endpoint, snake_case(occurrence.field), occurrence.entity[-1:]):
                    positions[sign].append(position)
        by_sign = self._positions[value]
        found = {position for wanted in signs for sign in by_sign.keys() & wanted for position in by_sign[sign]}
        return [occurrences[position] for position in sorted(found)]


def find_occurrences(endpoints: Iterable[Endpoint], wanted: set[str]) -> OccurrencesByValue:
    """Find the fields that hold each wanted value, as a string or as a number. Credential fields are skipped."""
    targets: set[str | int] = set(wanted)
    for text in wanted:
        if text.removeprefix("-").isdecimal() and len(text) <= _MAX_INTEGER_DIGITS:
            targets.add(int(text))
    by_value: OccurrencesByValue = {}
    for endpoint in endpoints:
        for keys, shape, in_response in fields_with_values(endpoint):
            matches = shape.values & targets
            if not matches or is_secret_name(shape.name):
                continue
            occurrence = Occurrence(endpoint, keys, shape.name, in_response)
            limit = _MAX_ID_OCCURRENCES if occurrence.is_id else _MAX_OCCURRENCES
            for value in matches:
                occurrences = by_value.setdefault(str(value), [])
                if len(occurrences) < limit:
                    occurrences.append(occurrence)
    return by_value


def fields_with_values(endpoint: Endpoint) -> Iterator[tuple[KeyPath, Shape, bool]]:
    """Yield the position and shape of each field that has values, and whether it is in a (successful) response."""
    for roots, in_response in ((request_shapes(endpoint), False), (endpoint.successful_responses(), True)):
        for root in roots:
            for keys, shape in root.walk() if root.types else ():
                if shape.values:
                    yield keys, shape, in_response


def request_shapes(endpoint: Endpoint) -> list[Shape]:
    return [endpoint.query, endpoint.headers, *endpoint.bodies.values()]


def resource_words(endpoint: Endpoint, template: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The kind of thing that the endpoint is about: `work`, `pool` for `/work_pools/filter` and `/work_pools/main`.

    `template` is used instead of the endpoint's own path, if it is given.
    """
    if endpoint.call.name:
        return _subject_words(endpoint.call.name)
    return _resource_in_path(template or endpoint.segments)


@name_cache
def _resource_in_path(segments: tuple[str, ...]) -> tuple[str, ...]:
    names = [without_handler_suffix(segment) for segment in segments if is_name_segment(segment)]
    names = [name for name in names if not is_api_prefix(name) and split_words(name)]
    collection = next((name for name in reversed(names[-3:]) if is_plural_name(name)), None)
    if collection:
        return _subject_words(collection)
    last_name = names[-1] if names else ""
    return _subject_words(next((name for name in reversed(names) if not is_reserved(name)), last_name))


@name_cache
def is_plural_name(name: str) -> bool:
    words = split_words(name)
    return bool(words) and is_plural(words[-1])


@name_cache
def _subject_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in singular_words(name) if word not in _FILLER_WORDS) or singular_words(name)
