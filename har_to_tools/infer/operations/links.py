"""Find which operation's response supplies the id that another operation takes as an argument."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import Occurrence, OccurrencesByValue, resource_words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, MAP_ENTRY, KeyPath, json_pointer
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import GENERIC_IDS, PAGING_WORDS, is_id_name, singular_words
from har_to_tools.words.lexicon import has_only_common_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import looks_like_identifier, snake_case

_MAX_SOURCES_PER_ARGUMENT = 2
_MAX_VALUES_PER_ARGUMENT = 16
_MIN_UNIQUE_ID_LENGTH = 8  # a shorter id may match by chance
_BASE_SCORE = 6
_MAX_SCORE_GAP = 2  # how far below the best source another one may score


@dataclass(frozen=True)
class IdArgument:
    """An argument that takes an id."""

    location: Literal["path", "query", "body"]
    name: str
    values: tuple[str, ...]
    entity: tuple[str, ...]  # the kind of thing that it identifies


class _IdSource(NamedTuple):
    """A field in a route's response."""

    route: Route
    keys: KeyPath


def find_id_arguments(endpoint: Endpoint) -> Iterator[IdArgument]:
    """Yield the query parameters and top-level body fields that take an id."""
    for root in (endpoint.query, *endpoint.bodies.values()):
        if not root.record:
            continue
        in_query = root is endpoint.query
        for name, shape in root.record.properties.items():
            words = singular_words(name)
            if not is_id_name(name) or is_secret_name(name) or not PAGING_WORDS.isdisjoint(words):
                continue
            if words[-1] in ("id", "uuid") or (in_query and len(words) > 1 and words[-1] != "code"):
                values = sorted(map(str, (shape.items or shape).values))[:_MAX_VALUES_PER_ARGUMENT]
                entity = resource_words(endpoint) if GENERIC_IDS.issuperset(words) else words[:-1]
                yield IdArgument("query" if in_query else "body", name, tuple(values), entity)


def find_links(
    route: Route, occurrences: OccurrencesByValue, read_routes: dict[Endpoint, Route], vocabulary: Vocabulary
) -> Iterator[tuple[IdArgument, Route, str]]:
    """For each id argument of the route, yield the best of `read_routes` to get it from, with a JSON Pointer to it."""
    in_path = [
        IdArgument("path", parameter.name, parameter.values[:_MAX_VALUES_PER_ARGUMENT], parameter.entity)
        for parameter in route.parameters
    ]
    by_name = {argument.name: argument for endpoint in route.endpoints for argument in find_id_arguments(endpoint)}
    for argument in (*in_path, *by_name.values()):
        scores = _score_sources(argument, route, occurrences, read_routes)
        for source in _choose_sources(scores, vocabulary):
            yield argument, source.route, json_pointer(source.keys)


def _score_sources(
    argument: IdArgument, route: Route, occurrences: OccurrencesByValue, read_routes: dict[Endpoint, Route]
) -> Counter[_IdSource]:
    scores: Counter[_IdSource] = Counter()
    for value in argument.values:
        for occurrence in occurrences.get(value, ()):
            reader = read_routes.get(occurrence.endpoint)
            if not reader or reader is route or not occurrence.in_response or MAP_ENTRY in occurrence.keys:
                continue
            if score := _score_occurrence(argument, value, occurrence, reader):
                source = _IdSource(reader, occurrence.keys)
                scores[source] = max(scores[source], score)
    return scores


def _choose_sources(scores: Counter[_IdSource], vocabulary: Vocabulary) -> list[_IdSource]:
    """Choose the best few sources, at most one from each route."""

    def rank(source: _IdSource) -> tuple[int, int, str, str]:
        return -scores[source], len(source.route.segments), source.route.path, str(source.keys)

    min_score = max(scores.values(), default=0) - _MAX_SCORE_GAP
    chosen: dict[Route, _IdSource] = {}
    for source in sorted(scores, key=rank):
        if len(chosen) == _MAX_SOURCES_PER_ARGUMENT or scores[source] < min_score:
            break
        outer_keys = (key for key in source.keys[:-1] if isinstance(key, str))
        has_data_key = any(vocabulary.is_id(key) and not has_only_common_words(key) for key in outer_keys)
        if not has_data_key:
            chosen.setdefault(source.route, source)
    return list(chosen.values())


def _score_occurrence(argument: IdArgument, value: str, occurrence: Occurrence, reader: Route) -> int:
    """Score how good a source for the argument this field in the reader's response is. Zero rules it out."""
    noun = argument.entity[-1:]
    is_about = bool(noun) and noun == occurrence.entity[-1:]
    is_generic_name = GENERIC_IDS.issuperset(singular_words(argument.name))
    has_same_name = snake_case(occurrence.field) == snake_case(argument.name) and not is_generic_name
    is_unique = len(value) >= _MIN_UNIQUE_ID_LENGTH and looks_like_identifier(value)
    if not (has_same_name or (occurrence.is_id and (is_about or is_unique))):
        return 0
    for parameter in reader.parameters:
        if value in parameter.values and parameter.entity[-1:] == occurrence.entity[-1:]:
            return 0  # the reader cannot be called without this id
    if any(value in other.values and other.entity[-1:] == noun for other in find_id_arguments(reader.endpoint)):
        return 1  # the reader was given this id, but it may not need it
    lists_the_records = ARRAY_ITEM in occurrence.keys and occurrence.container[-1:] == noun
    signs = (
        (lists_the_records, 4),
        (resource_words(reader.endpoint)[-1:] == noun, 3),
        (occurrence.container == argument.entity, 3),
        (is_about, 2),
        (occurrence.entity == argument.entity, 1),
        (has_same_name, 1),
    )
    score = _BASE_SCORE + sum(points for is_present, points in signs if is_present)
    effort = len(reader.parameters) + occurrence.keys.count(ARRAY_ITEM)
    return max(1, score - effort)
