"""List the routes in a templated path tree, and name each parameter after the field that its values came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import NamedTuple
from urllib.parse import quote

from har_to_tools.catalog.aliases import to_identifier
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import Occurrence, OccurrenceIndex
from har_to_tools.infer.paths.segments import (
    NO_SLASH,
    PARAMETER,
    is_name_segment,
    is_route_mark,
    join_segments,
    opens_key,
)
from har_to_tools.infer.paths.tree import PathNode, PathPrefix
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.splitting import looks_like_identifier, snake_case, split_words

WILDCARDS = ("~", "*", "-")
_UNESCAPED_CHARACTERS = NO_SLASH + "$@:!()+,='"
_MAX_SMALL_NUMBER_DIGITS = 4


@dataclass(frozen=True, eq=False, slots=True)
class PathParameter:
    """A path parameter, with its recorded values."""

    name: str
    values: tuple[str, ...]
    entity: tuple[str, ...]  # the kind of thing that it identifies
    spans_segments: bool = False  # its value is a path, which is sent with its slashes


@dataclass(eq=False, slots=True)
class Route:
    """A path template, and the endpoints of one method and call that match it. It becomes one operation."""

    segments: tuple[str, ...]
    parameters: tuple[PathParameter, ...]
    endpoints: list[Endpoint]
    has_records: bool  # whether another route adds an id to this path

    @property
    def endpoint(self) -> Endpoint:
        """The first endpoint. The others are merged into it before the schemas are written."""
        return self.endpoints[0]

    @property
    def path(self) -> str:
        placeholders = (f"{{{parameter.name}}}" for parameter in self.parameters)
        parts = [next(placeholders) if segment == PARAMETER else _escape(segment) for segment in self.segments]
        path = join_segments(parts)
        has_trailing_slash = bool(parts) and sum(endpoint.trailing_slash_votes for endpoint in self.endpoints) > 0
        return f"{path}/" if has_trailing_slash else path


@name_cache
def _escape(segment: str) -> str:
    return segment if is_route_mark(segment) else quote(segment, _UNESCAPED_CHARACTERS)


class _ParameterName(NamedTuple):
    name: str
    entity: tuple[str, ...] = ()


def list_routes(
    node: PathNode,
    occurrences: OccurrenceIndex,
    vocabulary: Vocabulary,
    segments: tuple[str, ...] = (),
    parameters: tuple[PathParameter, ...] = (),
) -> Iterator[Route]:
    """Yield the routes at and below the node, to which these segments and parameters lead."""
    by_call: dict[tuple[str, str], list[Endpoint]] = {}
    for endpoint in node.endpoints:
        by_call.setdefault((endpoint.method, endpoint.call.name), []).append(endpoint)
    for endpoints in by_call.values():
        yield Route(segments, parameters, endpoints, PARAMETER in node.children)
    for segment, child in node.children.items():
        child_parameters = parameters
        if segment == PARAMETER:
            child_parameters += (_make_parameter(child, PathPrefix(segments), parameters, occurrences, vocabulary),)
        yield from list_routes(child, occurrences, vocabulary, (*segments, segment), child_parameters)


def _make_parameter(
    node: PathNode,
    prefix: PathPrefix,
    earlier: tuple[PathParameter, ...],
    occurrences: OccurrenceIndex,
    vocabulary: Vocabulary,
) -> PathParameter:
    taken = {parameter.name for parameter in earlier}
    candidates = _rank_field_names(node, prefix, occurrences)
    usable = (option for option in candidates if option.name not in taken and _is_usable(option.name, vocabulary))
    name, entity = _name_from_key(prefix) or next(usable, None) or _name_from_position(node, prefix)
    if node.spans_segments:
        name = "path"
    if name in taken:
        name = f"{name}_{len(earlier) + 1}"
    return PathParameter(name, tuple(node.values), entity, node.spans_segments)


def _name_from_key(prefix: PathPrefix) -> _ParameterName | None:
    """Use the name that the path itself gives, as in `Items(Line=2)`."""
    previous = prefix.segments[-1] if prefix.segments else ""
    if not opens_key(previous) or "=" not in previous:
        return None
    key = previous.rpartition("=")[0].rpartition(",")[2]
    words = singular_words(key)
    entity = prefix.last_words if GENERIC_IDS.issuperset(words) else words[:-1]
    return _ParameterName(to_identifier(snake_case(key)), entity)


def _is_usable(name: str, vocabulary: Vocabulary) -> bool:
    return name.isascii() and name.isidentifier() and not vocabulary.is_data(name)


def _rank_field_names(node: PathNode, prefix: PathPrefix, occurrences: OccurrenceIndex) -> list[_ParameterName]:
    """Rank the names of the fields that held the parameter's values. Each value votes once for each name."""
    endpoints_below = set(node.all_endpoints())
    votes: dict[_ParameterName, int] = {}

    @cache  # most values occur in the same few fields
    def weigh(occurrence: Occurrence, is_small_number: bool, is_negative: bool) -> tuple[_ParameterName, int] | None:
        weight = _weigh_occurrence(occurrence, prefix, endpoints_below, is_small_number, is_negative)
        return (_name_from_field(occurrence, prefix), weight) if weight else None

    for value in node.values:
        is_small_number = value.isdigit() and len(value) <= _MAX_SMALL_NUMBER_DIGITS  # these often match by chance
        if is_small_number:
            found = occurrences.candidates(value, {prefix.last_words[-1:]}, endpoints_below)
        else:
            found = occurrences.by_value.get(value, ())
        weighed = filter(None, map(weigh, found, repeat(is_small_number), repeat(value.startswith("-"))))
        for option, weight in dict(sorted(weighed)).items():  # of each option's weights, the highest stays
            votes[option] = votes.get(option, 0) + weight
    return sorted(votes, key=lambda option: (-votes[option], len(option.name), option))


def _weigh_occurrence(
    occurrence: Occurrence, prefix: PathPrefix, endpoints_below: set[Endpoint], is_small_number: bool, is_negative: bool
) -> int:
    """Score how well the occurrence's field would name the parameter. Zero rules it out."""
    field = occurrence.field
    if not singular_words(field) or field.startswith("x-") or is_envelope_name(field):
        return 0
    is_about = prefix.is_about(occurrence)
    is_exact = occurrence.entity == prefix.last_words
    is_shallow = occurrence.is_top_level or (len(occurrence.keys) == 2 and not is_about)
    is_echo = is_shallow and occurrence.endpoint in endpoints_below  # the route's own response repeats the value
    if is_small_number and not (occurrence.is_id and (is_exact or (is_echo and occurrence.is_top_level))):
        return 0
    if (is_negative and not is_echo) or (not is_about and prefix.ends_with_selector):
        return 0
    return 1 + 4 * is_about + 3 * is_echo + 2 * occurrence.is_id + is_exact + (singular_words(field)[-1] == "id")


def _name_from_field(occurrence: Occurrence, prefix: PathPrefix) -> _ParameterName:
    words = singular_words(occurrence.field)
    if GENERIC_IDS.issuperset(words):  # `id` becomes `user_id`
        entity = prefix.last_words if prefix.last_noun in occurrence.entity[-1:] else occurrence.entity
        words = (*entity, *words)
    return _ParameterName(snake_case("_".join(words)), occurrence.entity)


def _name_from_position(node: PathNode, prefix: PathPrefix) -> _ParameterName:
    """Name a parameter after the segments before it, and the form of its values."""
    if prefix.ends_with_selector:
        words = split_words(prefix.last_name)
        if "by" in words:
            words = words[words.index("by") + 1 :]
        return _ParameterName("_".join(words) or "field")
    values = [value for value in node.values if value not in WILDCARDS]
    if values and all(map(_looks_like_date, values)):
        return _ParameterName("date")
    kind = "id" if 2 * sum(map(looks_like_identifier, values)) >= len(values) else "name"
    if prefix.ends_with_parameter:
        return _ParameterName(kind)
    if not prefix.last_name and kind == "name":
        return _ParameterName("owner")
    names = [segment for segment in prefix.segments if split_words(segment) and not is_api_prefix(segment)]
    names = list(filter(is_name_segment, names))
    last_name = names[-1] if names else ""
    subject = next((name for name in reversed(names) if name == "page" or not is_reserved(name)), last_name)
    entity = tuple(word for word in singular_words(subject) if word.isascii() and word.isalpha())
    return _ParameterName("_".join((*entity, kind)), entity)


def _looks_like_date(value: str) -> bool:
    return len(value) == len("YYYY-MM-DD") and value[4] == value[7] == "-"
