"""Group a recording's endpoints into routes. This runs the other modules of the package in order."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from har_to_tools.catalog.model import Catalog
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import OccurrenceIndex, find_occurrences, is_plural_name
from har_to_tools.infer.operations.links import find_id_arguments
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.paths.hosts import find_main_origins
from har_to_tools.infer.paths.long_ids import mark_long_ids
from har_to_tools.infer.paths.routes import Route, list_routes
from har_to_tools.infer.paths.segments import is_name_segment
from har_to_tools.infer.paths.templating import Templater
from har_to_tools.infer.paths.tree import PathNode
from har_to_tools.privacy.vocabulary import Vocabulary

_SERVICE_VERSION = re.compile(r"\d\.\d")


def find_routes(
    endpoints: list[Endpoint],
    pages: Collection[tuple[str, tuple[str, ...]]],
    vocabulary: Vocabulary,
    overrides: Overrides,
    previous: Catalog | None,
) -> tuple[list[Route], OccurrenceIndex]:
    """Return the routes, and the fields in which their ids occur. `pages` are the origins and paths of HTML pages.

    It changes the origin of an endpoint that is on another host of the app, and the segments of one with a file's path.
    """
    main_origins = find_main_origins(endpoints, [origin for origin, _ in pages], previous)
    file_indexes = mark_long_ids(endpoints)
    _keep_service_versions(endpoints)
    occurrences = OccurrenceIndex(find_occurrences(endpoints, _possible_ids(endpoints)))
    roots: defaultdict[str, PathNode] = defaultdict(PathNode)
    for endpoint in endpoints:
        endpoint.origin = main_origins.get(endpoint.origin, endpoint.origin)
        roots[endpoint.origin].add_path(endpoint.segments, endpoint, file_indexes.get(endpoint))
    for origin, segments in pages:  # the pages show the structure of a server-rendered app
        if page_root := roots.get(main_origins.get(origin, origin)):
            page_root.add_path(segments, None)
    routes: list[Route] = []
    for root in roots.values():
        Templater(occurrences.by_value, vocabulary).apply(root, list(overrides.templates))
        routes += list_routes(root, occurrences, vocabulary)
    for template in sorted(overrides.templates, key=len):  # a longer template overrides a shorter one
        for route in routes:
            if route.segments[: len(template)] == template:
                _rename_parameters(route, overrides.templates[template])
    return routes, occurrences


def _keep_service_versions(endpoints: list[Endpoint]) -> None:
    """Make the version in `/rest/agile/1.0/board` a literal again. By its form alone, it is a value."""
    for endpoint in endpoints:
        segments, values = endpoint.segments, list(endpoint.path_values.get(2, ()))
        if len(segments) <= 3 or len(values) != 1 or not _SERVICE_VERSION.fullmatch(values[0]):
            continue
        if segments[0] in ("api", "rest") and is_name_segment(segments[1]) and not is_plural_name(segments[1]):
            endpoint.segments = (*segments[:2], values[0], *segments[3:])
            del endpoint.path_values[2]


def _possible_ids(endpoints: list[Endpoint]) -> set[str]:
    """The values to look for in other fields: path segments, pairs of them, and the values of id arguments."""
    values: set[str] = set()
    for segments in {endpoint.segments for endpoint in endpoints}:
        values.update(segments, map("/".join, pairwise(segments)))
    for endpoint in endpoints:
        values.update(*endpoint.path_values.values())
        for argument in find_id_arguments(endpoint):
            values.update(argument.values)
    return values


def _rename_parameters(route: Route, names: tuple[str, ...]) -> None:
    """Give the route's first parameters these names. A later parameter that has one of them gets a suffix."""
    parameters = list(route.parameters)
    for index, parameter in enumerate(parameters):
        if index < len(names):
            parameters[index] = replace(parameter, name=names[index])
        elif parameter.name in names:
            parameters[index] = replace(parameter, name=f"{parameter.name}_2")
    route.parameters = tuple(parameters)
