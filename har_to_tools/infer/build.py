"""Putting the catalog together from what was collected."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from har_to_tools.catalog.model import FORMAT_VERSION, Binding, Catalog, Evidence, Link, Operation, Response
from har_to_tools.har.bodies import is_xml
from har_to_tools.infer import arguments, records
from har_to_tools.infer.auth import Auth
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.effects import destroys_records, effect_of
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.evidence import Sighting, find_sightings, resource
from har_to_tools.infer.labels import of_a_read, publishable
from har_to_tools.infer.links import argument_needs, find_sources
from har_to_tools.infer.names import assign, word_route
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.paths import Templater
from har_to_tools.infer.routes import Route, routes_of
from har_to_tools.infer.schemas import SchemaWriter
from har_to_tools.infer.suggestions import Suggestions
from har_to_tools.infer.tree import Node
from har_to_tools.privacy.scrubbing import scrubbed
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import nouns


@dataclass
class _Evidence:
    sightings: dict[str, list[Sighting]]
    vocabulary: Vocabulary


def build_catalog(
    collector: Collector,
    endpoints: list[Endpoint],
    vocabulary: Vocabulary,
    overrides: Overrides,
    previous: Catalog | None,
) -> Catalog:
    wanted = {piece for endpoint in endpoints for piece in endpoint.pieces}
    for endpoint in endpoints:
        wanted.update(map("/".join, pairwise(endpoint.pieces)))
        wanted.update(*endpoint.path_values.values(), *(need.values for need in argument_needs(endpoint)))
    evidence = _Evidence(find_sightings(endpoints, wanted), vocabulary)
    routes = _routes(collector, endpoints, evidence, overrides)
    operations = _named_operations(routes, evidence.vocabulary, overrides, previous)
    _add_links(operations, evidence)
    for route in operations:
        for other in route.endpoints[1:]:
            route.endpoint.merge(other)
    return scrubbed(_describe(operations, collector, vocabulary), vocabulary).catalog


def _routes(collector: Collector, endpoints: list[Endpoint], evidence: _Evidence, overrides: Overrides) -> list[Route]:
    roots: dict[str, Node] = {}
    for endpoint in endpoints:
        roots.setdefault(endpoint.origin, Node()).add(endpoint.pieces, endpoint)
    for origin, pieces in collector.pages:  # they show the structure of a server-rendered app
        if origin in roots:
            roots[origin].add(pieces, None)
    routes: list[Route] = []
    for root in roots.values():
        Templater(evidence.sightings, evidence.vocabulary).template(root, list(overrides.templates))
        routes += routes_of(root, evidence.sightings, evidence.vocabulary)
    for route in routes:
        for pieces, names in sorted(overrides.templates.items(), key=lambda item: len(item[0])):
            if route.pieces[: len(pieces)] == pieces:
                renamed = tuple(replace(slot, name=name) for slot, name in zip(route.slots, names, strict=False))
                rest = route.slots[len(names) :]
                route.slots = renamed + tuple(replace(s, name=f"{s.name}_2") if s.name in names else s for s in rest)
    return routes


def _named_operations(
    routes: list[Route], vocabulary: Vocabulary, overrides: Overrides, previous: Catalog | None
) -> dict[Route, Operation]:
    def precedence(route: Route) -> tuple[object, ...]:
        endpoint = route.endpoint
        is_private = not {"ui", "internal", "private"}.isdisjoint(route.pieces)
        return (is_private, len(route.pieces), endpoint.method, route.pieces, endpoint.call.name, endpoint.origin)

    operations: dict[Route, Operation] = {}
    options = []
    for route in sorted(routes, key=precedence):
        endpoint, effect = route.endpoint, effect_of(route, vocabulary)
        wording = word_route(route, reads=effect == "read")
        options.append(wording.names)
        operations[route] = Operation(
            name="",
            method=endpoint.method,
            origin=endpoint.origin,
            path=route.path,
            summary=wording.summary,
            tag=wording.tag,
            effect=effect,
            evidence=Evidence(),
            destructive=effect != "read" and destroys_records(route),
            binding=Binding(endpoint.protocol.name, endpoint.call.name),
        )
    earlier = {operation.key: operation.name for operation in previous.operations} if previous else {}
    names = assign(options, [earlier.get(operation.key) for operation in operations.values()])
    for operation, name in zip(operations.values(), names, strict=True):
        operation.name = name
    final = overrides.shown_names(operations.values())
    shown = {route: operation for route, operation in operations.items() if operation.name in final}
    for operation in shown.values():
        operation.name = final[operation.name]
    return dict(sorted(shown.items(), key=lambda item: item[1].key))


def _add_links(operations: dict[Route, Operation], evidence: _Evidence) -> None:
    readers = {
        endpoint: route
        for route, operation in operations.items()
        if operation.effect == "read"
        for endpoint in route.endpoints
    }
    for route, operation in operations.items():
        operation.links = [
            Link(need.location, need.name, operations[source].name, pointer)
            for need, source, pointer in find_sources(route, evidence.sightings, readers, evidence.vocabulary)
        ]


def _describe(operations: dict[Route, Operation], collector: Collector, vocabulary: Vocabulary) -> Catalog:
    """The order matters: shapes are trees, and can be walked, only until types are merged."""
    auth = Auth((route.endpoint for route in operations), collector.credentials)
    sign_ins = [found for route, op in operations.items() if (found := auth.sign_in(route.endpoint, op.name))]
    responses: list[records.Root] = []
    bodies: list[records.Root] = []
    for route in operations:
        for shape in (*route.endpoint.bodies.values(), *route.endpoint.responses.values()):
            records.find_maps(shape, vocabulary)
    suggestions = Suggestions(operations, vocabulary)
    plain = SchemaWriter({}, vocabulary, suggestions)
    for route, operation in operations.items():
        endpoint = route.endpoint
        if operation.effect == "read":
            suggestions.note_request(route)
        operation.responses = _responses(endpoint, plain)
        subject = resource(endpoint, route.pieces)
        bodies += [
            records.Root(shape, (*subject, "input"), operation.tag)
            for media, shape in endpoint.bodies.items()
            if not is_xml(media)
        ]
        for (status, media), shape in sorted(endpoint.responses.items()):
            if not is_xml(media):
                responses.append(records.Root(shape, subject if status < 400 else ("error",), operation.tag))
    for root in (*responses, *bodies):
        records.find_recursion(root.shape)
    writer = SchemaWriter(records.share_types([*responses, *bodies], merging=responses), vocabulary, suggestions)
    route_words = {
        word for route in operations for piece in (*route.pieces, route.endpoint.call.name) for word in nouns(piece)
    }
    for route, operation in operations.items():
        _complete(operation, route, writer)
        operation.security = auth.required_by(route.endpoint)
        controls = of_a_read(route.endpoint.controls) if operation.effect == "read" else route.endpoint.controls
        operation.controls = publishable(controls, route_words, vocabulary)
        operation.pages = publishable(route.endpoint.pages, route_words, vocabulary)
    origins = Counter(operation.origin for operation in operations.values())
    return Catalog(
        format_version=FORMAT_VERSION,
        title=origins.most_common(1)[0][0].partition("://")[2] if origins else "API",
        operations=list(operations.values()),
        schemas=writer.definitions(),
        security=auth.schemes,
        sign_in=max(sign_ins, key=lambda found: len(found.tokens), default=None),
    )


def _responses(endpoint: Endpoint, writer: SchemaWriter) -> list[Response]:
    responses = []
    for status, samples in sorted(endpoint.statuses.items()):
        shapes = (shape for (own, _), shape in endpoint.responses.items() if own == status)
        codes = {code for shape in shapes for code in writer.error_codes(shape, is_error=status >= 400)}
        responses.append(Response(status, samples, error_codes=sorted(codes)))
    return responses


def _complete(operation: Operation, route: Route, writer: SchemaWriter) -> None:
    endpoint, call = route.endpoint, route.endpoint.call
    operation.evidence = Evidence(endpoint.observed, endpoint.held)
    operation.binding = endpoint.protocol.binding(call)
    operation.parameters = arguments.parameters(route, writer)
    operation.body = arguments.request_body(endpoint, writer, reads=operation.effect == "read")
    for response in operation.responses:
        response.content = {
            media: arguments.media_schema(media, shape, writer)
            for (status, media), shape in sorted(endpoint.responses.items())
            if status == response.status
        }
