"""Find the fields in which a value occurs. This is the evidence for path parameters and for links."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.paths.segments import is_name_segment
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath, Shape
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, split_words, without_handler_suffix
from har_to_tools.words.verbs import READ_VERBS

# For each value. An occurrence in an id field is still added when the list is too long for any other.
_MAX_OCCURRENCES = 400
_MAX_ID_OCCURRENCES = 1600
_MAX_INTEGER_DIGITS = 19
_FILLER_WORDS = READ_VERBS | {"all", "detail", "select", "create", "update", "info"}


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A field of a request or response in which a value was seen."""

    endpoint: Endpoint
    keys: KeyPath
    field: str
    in_response: bool

    @cached_property
    def is_id(self) -> bool:
        return is_id_name(self.field) or not self.field

    @cached_property
    def entity(self) -> tuple[str, ...]:
        """The kind of thing that the value identifies: `dag` for `dag_id`, and for `id` within `dags`."""
        words = singular_words(self.field)
        if words and not is_envelope_name(self.field) and not GENERIC_IDS.issuperset(words):
            return words[:-1] if words[-1] in GENERIC_IDS else words
        return self.container

    @cached_property
    def container(self) -> tuple[str, ...]:
        """The kind of record that has the field."""
        outer_keys = [key for key in self.keys if isinstance(key, str)][:-1]
        nearest = next((key for key in reversed(outer_keys) if not is_envelope_name(key)), None)
        return _subject_words(nearest) if nearest else resource_words(self.endpoint)

    @property
    def is_top_level(self) -> bool:
        """Whether it is a field of the single record that the body is about."""
        if ARRAY_ITEM in self.keys:
            return False
        return all(isinstance(key, str) and is_envelope_name(key) for key in self.keys[:-1])


OccurrencesByValue = dict[str, list[Occurrence]]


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
    requests = [endpoint.query, endpoint.headers, *endpoint.bodies.values()]
    for roots, in_response in ((requests, False), (endpoint.successful_responses(), True)):
        for root in roots:
            for keys, shape in root.walk():
                if shape.values:
                    yield keys, shape, in_response


def resource_words(endpoint: Endpoint, template: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The kind of thing that the endpoint is about: `work`, `pool` for `/work_pools/filter` and `/work_pools/main`.

    `template` is used instead of the endpoint's own path, if it is given.
    """
    if endpoint.call.name:
        return _subject_words(endpoint.call.name)
    names = [without_handler_suffix(segment) for segment in template or endpoint.segments if is_name_segment(segment)]
    names = [name for name in names if not is_api_prefix(name) and split_words(name)]
    collection = next((name for name in reversed(names[-3:]) if is_plural_name(name)), None)
    if collection:
        return _subject_words(collection)
    last_name = names[-1] if names else ""
    return _subject_words(next((name for name in reversed(names) if not is_reserved(name)), last_name))


def is_plural_name(name: str) -> bool:
    words = split_words(name)
    return bool(words) and is_plural(words[-1])


def _subject_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in singular_words(name) if word not in _FILLER_WORDS) or singular_words(name)
