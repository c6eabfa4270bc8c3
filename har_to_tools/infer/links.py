"""Which operation's response supplies which argument."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.evidence import Sighting, resource
from har_to_tools.infer.routes import Route
from har_to_tools.infer.shape import json_pointer
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import GENERIC_IDS, PAGING, is_id_name, nouns
from har_to_tools.words.lexicon import is_common
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import looks_like_identifier, snake_case

_SOURCES_PER_ARGUMENT = 2
_VALUES_PER_ARGUMENT = 16


@dataclass(frozen=True)
class Need:
    """An argument that takes an id."""

    location: Literal["path", "query", "body"]
    name: str
    values: tuple[str, ...]
    owner: tuple[str, ...]


def argument_needs(endpoint: Endpoint) -> Iterator[Need]:
    for root in (endpoint.query, *endpoint.bodies.values()):
        for name, shape in root.record.properties.items() if root.record else ():
            words = nouns(name)
            if not is_id_name(name) or is_secret_name(name) or not PAGING.isdisjoint(words):
                continue
            if words[-1] in ("id", "uuid") or (root is endpoint.query and len(words) > 1 and words[-1] != "code"):
                values = sorted(map(str, (shape.items or shape).values))[:_VALUES_PER_ARGUMENT]
                owner = resource(endpoint) if GENERIC_IDS.issuperset(words) else words[:-1]
                yield Need("query" if root is endpoint.query else "body", name, tuple(values), owner)


def find_sources(
    route: Route, sightings: dict[str, list[Sighting]], readers: dict[Endpoint, Route], vocabulary: Vocabulary
) -> Iterator[tuple[Need, Route, str]]:
    """For each argument, the best operations among `readers` to get it from, and the pointer to it."""
    needs = [Need("path", slot.name, slot.values[:_VALUES_PER_ARGUMENT], slot.owner) for slot in route.slots]
    needs += {need.name: need for endpoint in route.endpoints for need in argument_needs(endpoint)}.values()
    for need in needs:
        scores: Counter[tuple[Route, tuple[str | int | None, ...]]] = Counter()
        for value in need.values:
            for sighting in sightings.get(value, ()):
                source = readers.get(sighting.endpoint)
                if source and source is not route and sighting.in_response and None not in sighting.keys:
                    key = (source, sighting.keys)
                    scores[key] = max(scores[key], _score(need, value, sighting, source))
        ranked = sorted(+scores, key=lambda key: (-scores[key], len(key[0].pieces), key[0].path, str(key[1])))
        chosen: set[Route] = set()
        for source, keys in ranked:
            if len(chosen) == _SOURCES_PER_ARGUMENT or scores[source, keys] < scores[ranked[0]] - 2:
                break
            has_data_key = any(
                isinstance(key, str) and vocabulary.is_id(key) and not is_common(key) for key in keys[:-1]
            )
            if source not in chosen and not has_data_key:
                chosen.add(source)
                yield need, source, json_pointer(keys)


def _score(need: Need, value: str, sighting: Sighting, source: Route) -> int:
    is_about = bool(need.owner) and need.owner[-1:] == sighting.owner[-1:]
    is_exact = need.owner == sighting.owner
    is_named = snake_case(sighting.field) == snake_case(need.name) and not GENERIC_IDS.issuperset(nouns(need.name))
    is_unique = len(value) >= 8 and looks_like_identifier(value)
    if not (is_named or (sighting.is_id and (is_about or is_unique))):
        return 0
    if any(value in slot.values and slot.owner[-1:] == sighting.owner[-1:] for slot in source.slots):
        return 0  # one must know the id already to call it
    if any(value in other.values and other.owner[-1:] == need.owner[-1:] for other in argument_needs(source.endpoint)):
        return 1
    lists_them = 0 in sighting.keys and sighting.holder[-1:] == need.owner[-1:]
    is_its_subject = resource(source.endpoint)[-1:] == need.owner[-1:]
    score = (
        6
        + 2 * is_about
        + is_exact
        + is_named
        + 4 * lists_them
        + 3 * is_its_subject
        + 3 * (sighting.holder == need.owner)
    )
    return max(1, score - len(source.slots) - sighting.keys.count(0))
