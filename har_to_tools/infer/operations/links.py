"""Find which operation's response supplies the id that another operation takes as an argument."""

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from typing import Literal, NamedTuple

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import Occurrence, OccurrenceIndex, resource_words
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
_rank_of = attrgetter("rank")


class IdArgument(NamedTuple):
    """An argument that takes an id."""

    location: Literal["path", "query", "body"]
    name: str
    values: tuple[str, ...]
    entity: tuple[str, ...]  # the kind of thing that it identifies


class _IdSource(NamedTuple):
    """A field in a route's response."""

    rank: tuple[int, int, str, str]  # the best is the lowest
    score: int
    route: Route
    keys: KeyPath


def find_id_arguments(endpoint: Endpoint) -> Iterator[IdArgument]:
    """Yield the query parameters and top-level body fields that take an id."""
    for root in (endpoint.query, *endpoint.bodies.values()):
        if not root.record:
            continue
        in_query = root is endpoint.query
        for name, shape in root.record.properties.items():
            if (
                not is_id_name(name)
                or is_secret_name(name)
                or not PAGING_WORDS.isdisjoint(words := singular_words(name))
            ):
                continue
            if words[-1] in ("id", "uuid") or (in_query and len(words) > 1 and words[-1] != "code"):
                values = sorted(map(str, (shape.items or shape).values))[:_MAX_VALUES_PER_ARGUMENT]
                entity = resource_words(endpoint) if GENERIC_IDS.issuperset(words) else words[:-1]
                yield IdArgument("query" if in_query else "body", name, tuple(values), entity)


class LinkFinder:
    """Finds the best routes to get an id from. `read_routes` has the route of each endpoint that reads."""

    def __init__(
        self, occurrences: OccurrenceIndex, read_routes: dict[Endpoint, Route], vocabulary: Vocabulary
    ) -> None:
        self._occurrences = occurrences
        self._read_routes = read_routes
        self._vocabulary = vocabulary
        self._sources: dict[tuple[str, tuple[str, ...], str], list[_IdSource]] = {}  # by name, entity and value
        self._readers: dict[Route, _Reader] = {}

    def find_links(self, route: Route) -> Iterator[tuple[IdArgument, Route, str]]:
        """For each id argument of the route, yield the routes to get it from, each with a JSON Pointer to it."""
        in_path = [
            IdArgument("path", parameter.name, parameter.values[:_MAX_VALUES_PER_ARGUMENT], parameter.entity)
            for parameter in route.parameters
        ]
        by_name = {argument.name: argument for endpoint in route.endpoints for argument in find_id_arguments(endpoint)}
        for argument in (*in_path, *by_name.values()):
            for reader, keys in self._choose_sources(argument, route).items():
                yield argument, reader, json_pointer(keys)

    def _choose_sources(self, argument: IdArgument, route: Route) -> dict[Route, KeyPath]:
        """Choose the best few sources, at most one from each of the other routes."""
        known = filter(self._occurrences.by_value.__contains__, argument.values)
        rankings = [ranking for value in known if (ranking := self._rank_sources(argument, value))]
        chosen: dict[Route, KeyPath] = {}
        best_score = 0
        for source in rankings[0] if len(rankings) == 1 else merge(*rankings, key=_rank_of):
            if source.route is route:
                continue
            best_score = best_score or source.score
            if source.score < best_score - _MAX_SCORE_GAP:
                break
            if source.route not in chosen and not any(map(self._is_data_key, source.keys[:-1])):
                chosen[source.route] = source.keys
                if len(chosen) == _MAX_SOURCES_PER_ARGUMENT:
                    break
        return chosen

    def _is_data_key(self, key: object) -> bool:
        return isinstance(key, str) and not has_only_common_words(key) and self._vocabulary.is_id(key)

    def _rank_sources(self, argument: IdArgument, value: str) -> list[_IdSource]:
        """List the fields that held this value of the argument, best first."""
        key = argument.name, argument.entity, value
        if key not in self._sources:
            self._sources[key] = sorted(self._find_sources(argument, value), key=_rank_of)
        return self._sources[key]

    def _find_sources(self, argument: IdArgument, value: str) -> Iterator[_IdSource]:
        noun = argument.entity[-1:]
        name = None if GENERIC_IDS.issuperset(singular_words(argument.name)) else snake_case(argument.name)
        is_unique = len(value) >= _MIN_UNIQUE_ID_LENGTH and looks_like_identifier(value)
        index = self._occurrences
        for occurrence in index.by_value[value] if is_unique else index.candidates(value, {noun, name}):
            route = self._read_routes.get(occurrence.endpoint)
            if not route or not occurrence.in_response or MAP_ENTRY in occurrence.keys:
                continue
            is_about = bool(noun) and noun == occurrence.entity[-1:]
            has_same_name = snake_case(occurrence.field) == name
            if has_same_name or (occurrence.is_id and (is_about or is_unique)):
                reader = self._readers.get(route) or self._readers.setdefault(route, _Reader(route))
                if score := reader.score(argument, value, occurrence, 2 * is_about + has_same_name):
                    rank = -score, len(route.segments), reader.path, str(occurrence.keys)
                    yield _IdSource(rank, score, route, occurrence.keys)


class _Reader:
    """A route that reads, as a source of ids."""

    __slots__ = ("_arguments", "_noun", "_parameters", "path")

    def __init__(self, route: Route) -> None:
        self.path = route.path
        self._parameters = route.parameters
        self._arguments = tuple(find_id_arguments(route.endpoint))
        self._noun = resource_words(route.endpoint)[-1:]

    def score(self, argument: IdArgument, value: str, occurrence: Occurrence, points_for_name: int) -> int:
        """Score how good a source for the argument this field in the response is. Zero rules it out."""
        noun, entity, container = argument.entity[-1:], occurrence.entity, occurrence.container
        for parameter in self._parameters:
            if parameter.entity[-1:] == entity[-1:] and value in parameter.values:
                return 0  # the reader cannot be called without this id
        for other in self._arguments:
            if other.entity[-1:] == noun and value in other.values:
                return 1  # the reader was given this id, but it may not need it
        lists_the_records = ARRAY_ITEM in occurrence.keys and container[-1:] == noun
        points = (
            4 * lists_the_records
            + 3 * (self._noun == noun)
            + 3 * (container == argument.entity)
            + (entity == argument.entity)
        )
        effort = len(self._parameters) + occurrence.keys.count(ARRAY_ITEM)
        return max(1, _BASE_SCORE + points + points_for_name - effort)
