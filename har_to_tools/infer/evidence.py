"""Where else in the recording a value occurs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.segments import GLUE, PARAMETER
from har_to_tools.infer.shape import Shape
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, is_id_name, nouns
from har_to_tools.words.lexicon import is_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, split_words, without_handler_suffix
from har_to_tools.words.verbs import READS

_MAX_SIGHTINGS = 400
_FILLER = READS | {"all", "detail", "select", "create", "update", "info"}


@dataclass(frozen=True, eq=False)
class Sighting:
    """A field that held a value."""

    endpoint: Endpoint
    keys: tuple[str | int | None, ...]
    field: str
    in_response: bool

    @cached_property
    def is_id(self) -> bool:
        return is_id_name(self.field) or not self.field

    @cached_property
    def owner(self) -> tuple[str, ...]:
        """The kind of thing that the value names: dag for `dag_id`, or for `id` within `dags`."""
        words = nouns(self.field)
        if words and not is_envelope_name(self.field) and not GENERIC_IDS.issuperset(words):
            return words[:-1] if words[-1] in GENERIC_IDS else words
        return self.holder

    @cached_property
    def holder(self) -> tuple[str, ...]:
        """The kind of record that has the field."""
        named = [key for key in self.keys if isinstance(key, str)][:-1]
        container = next((key for key in reversed(named) if not is_envelope_name(key)), None)
        return _subject(container) if container else resource(self.endpoint)

    @property
    def is_top_level(self) -> bool:
        """A field of the one record that the body is about."""
        return 0 not in self.keys and all(isinstance(key, str) and is_envelope_name(key) for key in self.keys[:-1])


def _subject(name: str) -> tuple[str, ...]:
    return tuple(word for word in nouns(name) if word not in _FILLER) or nouns(name)


def resource(endpoint: Endpoint, template: tuple[str, ...] = ()) -> tuple[str, ...]:
    """What the endpoint is about: work, pool for `/work_pools/filter` and `/work_pools/main`."""
    if endpoint.call.name:
        return _subject(endpoint.call.name)
    named = [
        without_handler_suffix(piece) for piece in template or endpoint.pieces if piece[0] not in (PARAMETER, GLUE)
    ]
    named = [piece for piece in named if not is_prefix(piece) and split_words(piece)]
    plural = next((piece for piece in reversed(named[-3:]) if is_plural(split_words(piece)[-1])), None)
    chosen = plural or next((piece for piece in reversed(named) if not is_reserved(piece)), named[-1] if named else "")
    return _subject(chosen)


def leaves(endpoint: Endpoint) -> Iterator[tuple[tuple[str | int | None, ...], Shape, bool]]:
    sent = [(shape, False) for shape in (endpoint.query, endpoint.headers, *endpoint.bodies.values())]
    for root, in_response in (*sent, *((shape, True) for shape in endpoint.successes())):
        for keys, shape in root.walk():
            if shape.values:
                yield keys, shape, in_response


def find_sightings(endpoints: Iterable[Endpoint], wanted: set[str]) -> dict[str, list[Sighting]]:
    numbers = (int(value) for value in wanted if value.removeprefix("-").isdecimal() and len(value) < 20)
    targets = {*wanted, *numbers}
    found: dict[str, list[Sighting]] = {}
    for endpoint in endpoints:
        for keys, shape, in_response in leaves(endpoint):
            if (hits := shape.values & targets) and not is_secret_name(shape.name):
                sighting = Sighting(endpoint, keys, shape.name, in_response)
                for value in hits:
                    sightings = found.setdefault(str(value), [])
                    if len(sightings) < _MAX_SIGHTINGS * (4 if sighting.is_id else 1):
                        sightings.append(sighting)
    return found
