"""Build the catalog from the endpoints that were collected."""

import re
from collections import Counter
from functools import cache, partial

from msgspec.structs import replace

from har_to_tools.catalog.model import (
    FORMAT_VERSION,
    Binding,
    Catalog,
    Evidence,
    Link,
    Operation,
    Response,
    Schema,
    SignIn,
)
from har_to_tools.catalog.schemas import EXPECTED
from har_to_tools.har.bodies import is_xml
from har_to_tools.infer.auth import InferredSecurity
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.constants.finder import add_constants
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.forms.keywords import find_keywords
from har_to_tools.infer.occurrences import OccurrenceIndex, resource_words
from har_to_tools.infer.operations.arguments import (
    describe_body,
    describe_field_encodings,
    describe_path_parameter,
    describe_query_and_headers,
    describe_request_body,
    describe_response_headers,
    find_documents,
    unfix_destructive_headers,
)
from har_to_tools.infer.operations.effects import destroys_records, infer_effect
from har_to_tools.infer.operations.links import LinkFinder
from har_to_tools.infer.operations.naming import name_operations
from har_to_tools.infer.operations.requirements import find_expected, mark_credentials, mark_required
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.paths.finding import find_routes
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.refusals import Refusals
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.records import (
    ERROR_HINT,
    BodyShape,
    convert_maps,
    merge_recursive_types,
    name_shared_types,
)
from har_to_tools.infer.schemas.shape import Record, Shape
from har_to_tools.infer.schemas.typed import forget_typed_values
from har_to_tools.infer.schemas.writer import SchemaWriter, Suggestions, find_error_codes
from har_to_tools.privacy.scrubbing import scrub_catalog
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.caching import forget_names
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.verbs import (
    FORM_VERBS,
    KOREAN_FORM_VERBS,
    KOREAN_READ_VERBS,
    KOREAN_WRITE_VERBS,
    verb_words,
    write_verb,
)

_MAX_LABELS = 2
_TITLE_SEPARATOR = re.compile(r"\s+[-–—|·•»/]\s+|:\s+")
_FEW_WORDS = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){0,5}")


def build_catalog(
    collector: Collector,
    endpoints: list[Endpoint],
    vocabulary: Vocabulary,
    overrides: Overrides,
    previous: Catalog | None,
) -> Catalog:
    """Build a catalog of `endpoints`, without the site's data. Operations keep the names that `previous` gave them.

    It uses up the endpoints, which take most of the memory: the list and the collector are left without any.
    """
    catalog = _describe_endpoints(collector, endpoints, vocabulary, overrides, previous)
    endpoints.clear()
    collector.endpoints.clear()
    catalog = scrub_catalog(catalog, vocabulary).catalog
    forget_names()
    return catalog


def _describe_endpoints(
    collector: Collector,
    endpoints: list[Endpoint],
    vocabulary: Vocabulary,
    overrides: Overrides,
    previous: Catalog | None,
) -> Catalog:
    routes, occurrences = find_routes(endpoints, collector.pages, vocabulary, overrides, previous)
    operations = _create_operations(routes, vocabulary, overrides, previous)
    _add_links(operations, occurrences, vocabulary)
    del occurrences
    for route in operations:
        for other in route.endpoints[1:]:
            route.endpoint.merge(other)

    # This comes before the schemas: shapes can be walked only until their types are merged.
    security = InferredSecurity((route.endpoint for route in operations), collector.credentials)
    sign_ins = [security.detect_sign_in(route.endpoint, operation.name) for route, operation in operations.items()]
    sign_in = max(filter(None, sign_ins), key=lambda found: len(found.tokens), default=None)
    for route, operation in operations.items():
        operation.binding = route.endpoint.protocol.binding(route.endpoint.call)
    responses = ResponseFields(route.endpoint for route in operations)
    add_constants(operations, sign_in, responses, vocabulary)
    form_keywords = _refine_shapes(operations, responses, collector.refusals, sign_in, vocabulary)
    del responses
    definitions = _add_schemas(operations, form_keywords, collector.refusals, vocabulary)
    unfix_destructive_headers(operations.values())
    _add_labels(operations, vocabulary)
    by_endpoint = {endpoint: operation for route, operation in operations.items() for endpoint in route.endpoints}
    collector.sequences.add_steps(by_endpoint, definitions)
    for route, operation in operations.items():
        endpoint = route.endpoint
        operation.evidence = Evidence(endpoint.observed, endpoint.held)
        operation.roles, operation.refused_roles = endpoint.roles.conclude(is_sent=endpoint.observed > 0)
        operation.charset = endpoint.charset
        operation.security = security.required_by(endpoint)

    return Catalog(
        format_version=FORMAT_VERSION,
        title=_choose_title(operations),
        operations=list(operations.values()),
        schemas=definitions,
        security=security.schemes,
        sign_in=sign_in,
        login_form=collector.credentials.sources.login_form,
    )


def _choose_title(operations: dict[Route, Operation]) -> str:
    """Return the host that has the most operations."""
    origins = Counter(operation.origin for operation in operations.values())
    if not origins:
        return "API"
    origin, _ = origins.most_common(1)[0]
    return origin.partition("://")[2]


# Routes and names


def _naming_order(route: Route) -> tuple[object, ...]:
    """A sort key: public and short routes choose their names first."""
    endpoint = route.endpoint
    is_private = not {"ui", "internal", "private"}.isdisjoint(route.segments)
    return is_private, len(route.segments), endpoint.method, route.segments, endpoint.call.name, endpoint.origin


def _create_operations(
    routes: list[Route], vocabulary: Vocabulary, overrides: Overrides, previous: Catalog | None
) -> dict[Route, Operation]:
    """Create a named operation, without schemas yet, for each route that the overrides do not hide."""
    operations: dict[Route, Operation] = {}
    for route in sorted(routes, key=_naming_order):
        endpoint = route.endpoint
        effect = infer_effect(route, vocabulary)
        for classified in route.endpoints:
            classified.forget_requests()
        operations[route] = Operation(
            name="",
            method=endpoint.method,
            origin=endpoint.origin,
            path=route.path,
            summary="",
            tag="",
            effect=effect,
            evidence=Evidence(),
            destructive=effect != "read" and destroys_records(route),
            binding=Binding(endpoint.protocol.name, endpoint.call.name),
        )
    name_operations(operations, vocabulary, previous, overrides.mentioned)

    final_names = overrides.resolve_names(operations.values())
    visible = [route for route, operation in operations.items() if operation.name in final_names]
    for route in visible:
        operations[route].name = final_names[operations[route].name]
    return {route: operations[route] for route in sorted(visible, key=lambda route: operations[route].key)}


def _add_links(operations: dict[Route, Operation], occurrences: OccurrenceIndex, vocabulary: Vocabulary) -> None:
    read_routes: dict[Endpoint, Route] = {}
    for route, operation in operations.items():
        if operation.effect == "read":
            read_routes |= dict.fromkeys(route.endpoints, route)
    finder = LinkFinder(occurrences, read_routes, vocabulary)
    for route, operation in operations.items():
        operation.links = [
            Link(argument.location, argument.name, operations[source].name, pointer)
            for argument, source, pointer in finder.find_links(route)
        ]


# Schemas


def _refine_shapes(
    operations: dict[Route, Operation],
    responses: ResponseFields,
    refusals: Refusals,
    sign_in: SignIn | None,
    vocabulary: Vocabulary,
) -> dict[Shape, Schema]:
    """Find the maps, the required fields and the typed values in the shapes. Return what forms say of arguments."""
    form_keywords: dict[Shape, Schema] = {}
    expected: list[Shape] = []
    for route, operation in operations.items():
        endpoint = route.endpoint
        documents = find_documents(endpoint.query, endpoint.json_parameters)
        for shape in (*documents.values(), *endpoint.bodies.values(), *endpoint.responses.values()):
            convert_maps(shape, vocabulary)
        mark_required(route, operation, responses)
        if sign_in and sign_in.operation == operation.name:
            mark_credentials(endpoint, sign_in)
        expected += find_expected(endpoint)
        forget_typed_values(endpoint, responses)
        form_keywords |= find_keywords(endpoint, operation, vocabulary)
    expected += refusals.read({route.endpoint: operation for route, operation in operations.items()})
    for shape in expected:
        form_keywords.setdefault(shape, {})[EXPECTED] = True
    return form_keywords


def _add_schemas(
    operations: dict[Route, Operation], form_keywords: dict[Shape, Schema], refusals: Refusals, vocabulary: Vocabulary
) -> dict[str, Schema]:
    """Describe the parameters, bodies and responses of each operation, and return the named types."""
    # Suggestions and error codes walk the shapes, so they come before the types are merged.
    suggestions = Suggestions(operations, vocabulary)
    for route, operation in operations.items():
        if operation.effect == "read":
            suggestions.add_arguments(route)
        operation.responses = _list_responses(route.endpoint)

    writer = SchemaWriter(_merge_types(operations), vocabulary, suggestions, form_keywords)
    describe_in_path = cache(partial(describe_path_parameter, writer=writer))  # the routes below one share it
    for route, operation in operations.items():
        in_path = (replace(shared, schema=dict(shared.schema)) for shared in map(describe_in_path, route.parameters))
        operation.parameters = [*in_path, *describe_query_and_headers(route.endpoint, writer)]
        operation.body = describe_request_body(route.endpoint, writer)
        operation.field_encodings = describe_field_encodings(route.endpoint)
        for response in operation.responses:
            response.content = {
                media: describe_body(media, shape, writer)
                for (status, media), shape in sorted(route.endpoint.responses.items())
                if status == response.status
            }
        route.endpoint.responses.clear()  # this makes room for the next schemas
    definitions = writer.write_definitions()
    for operation in operations.values():
        refusals.add_choices(operation, definitions, vocabulary)
    return definitions


def _list_responses(endpoint: Endpoint) -> list[Response]:
    """List a response for each status, with its error codes but without content yet."""
    codes: dict[int, set[str]] = {status: set() for status in endpoint.statuses}
    for (status, _), shape in endpoint.responses.items():
        codes[status] |= find_error_codes(shape, is_error_status=status >= 400)
    return [
        Response(
            status, samples, error_codes=sorted(codes[status]), headers=describe_response_headers(endpoint, status)
        )
        for status, samples in sorted(endpoint.statuses.items())
    ]


def _merge_types(operations: dict[Route, Operation]) -> dict[Record, str]:
    """Merge the records that have the same type, except in XML, and return the names of the shared types."""
    responses: list[BodyShape] = []
    requests: list[BodyShape] = []
    for route, operation in operations.items():
        endpoint = route.endpoint
        subject = resource_words(endpoint, route.segments)
        for media, shape in endpoint.bodies.items():
            if not is_xml(media):
                requests.append(BodyShape(shape, (*subject, "input"), operation.tag))
        for (status, media), shape in sorted(endpoint.responses.items()):
            if not is_xml(media):
                responses.append(BodyShape(shape, subject if status < 400 else ERROR_HINT, operation.tag))
    for body in (*responses, *requests):
        merge_recursive_types(body.shape)
    return name_shared_types(responses, requests)


# Control labels and page titles


def _add_labels(operations: dict[Route, Operation], vocabulary: Vocabulary) -> None:
    """Note which controls and pages trigger each operation."""
    names = {name for route in operations for name in (*route.segments, route.endpoint.call.name)}
    api_words = {word for name in names for word in singular_words(name)}
    for route, operation in operations.items():
        if not route.endpoint.controls and not route.endpoint.pages:
            continue
        controls = route.endpoint.controls
        if operation.effect == "read":  # a list reloads after "Delete" or "Close", but they do not describe the list
            controls = Counter({label: count for label, count in controls.items() if not _is_action_label(label)})
        operation.controls = _choose_safe_labels(controls, api_words, vocabulary)
        operation.pages = _choose_safe_labels(route.endpoint.pages, api_words, vocabulary)


def _is_action_label(label: str) -> bool:
    words = verb_words(label)
    return write_verb(words) not in (None, *FORM_VERBS) or words[:1] in (("close",), ("ok",), ("yes",), ("no",))


def _choose_safe_labels(labels: Counter[str], api_words: set[str], vocabulary: Vocabulary) -> list[str]:
    """Choose the most common labels, or parts of titles, that have only everyday words and the API's own words.

    Many labels contain the name of a record, which must not be published.
    """

    def is_known(word: str) -> bool:
        is_korean_verb = any(
            verbs.fullmatch(word) for verbs in (KOREAN_WRITE_VERBS, KOREAN_FORM_VERBS, KOREAN_READ_VERBS)
        )
        return is_korean_verb or word in api_words or is_common_word(word)

    def is_safe(text: str) -> bool:
        return (
            bool(_FEW_WORDS.fullmatch(text)) and all(map(is_known, singular_words(text))) and vocabulary.may_label(text)
        )

    counts: Counter[str] = Counter()
    for label, count in labels.items():
        parts = (part.strip(" .…+") for part in _TITLE_SEPARATOR.split(label))
        if safe_part := next(filter(is_safe, parts), None):
            counts[safe_part] += count
    return sorted(counts, key=lambda text: (-counts[text], text))[:_MAX_LABELS]
