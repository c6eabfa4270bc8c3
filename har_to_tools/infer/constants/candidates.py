"""The values that never varied in a route, and what the rest of the recording shows about each."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from har_to_tools.catalog.model import Operation, SignIn
from har_to_tools.har.bodies import is_xml
from har_to_tools.infer.common_values import Position
from har_to_tools.infer.constants.roles import Role, is_context_name, role_of
from har_to_tools.infer.constants.tenants import find_tenants, names_a_record
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import request_shapes, resource_words
from har_to_tools.infer.operations.arguments import FIXED_HEADER_VALUES, is_cache_buster
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import PARAMETER
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.fields import singular_words

_MIN_APP_WIDE_SHARE = 0.5  # what half of the API sends, with one value, belongs to the app
VERSION_NUMBER = re.compile(
    r"v?\d{1,4}(\.\d{1,4}){1,3}([-.]?[a-z]+\d*)?|v\d{1,3}\w*|\d{4}-\d\d-\d\d([-.][a-z]+)?", re.I
)


class Candidate:
    """A value that every request of a route had."""

    __slots__ = ("is_in_context", "location", "name", "operation", "position", "role", "route", "text", "value")

    def __init__(self, route: Route, operation: Operation, position: Position, value: Any) -> None:
        self.route = route
        self.operation = operation
        self.position = position
        self.value = value
        self.location, self.name = position[0], position[-1]
        # The value as a query would have it, so that it compares equal to the same value in a JSON body.
        self.text = str(value).lower() if isinstance(value, bool) else str(value)
        self.is_in_context = any(map(is_context_name, position[1:-1]))
        if self.location == "header" and self.name.endswith("version") and VERSION_NUMBER.fullmatch(self.text):
            self.role = Role.API_VERSION  # whatever comes before it, as in `Stripe-Version`
        else:
            self.role = role_of(self.name)

    @property
    def subject(self) -> tuple[object, ...]:
        """A key that is equal for the same field in other operations."""
        is_header = self.location == "header"
        return self.operation.origin, is_header, ("context", self.name) if self.is_in_context else self.position[1:]


class Agreement(NamedTuple):
    """The routes that always sent one value in one field."""

    routes: int
    resources: int  # the kinds of record that they are about
    has_read: bool
    has_sign_in: bool


class Candidates:
    """The candidates of every route."""

    def __init__(
        self, operations: Mapping[Route, Operation], sign_in: SignIn | None, responses: ResponseFields
    ) -> None:
        self._operations = operations
        self._sign_in = sign_in
        self._responses = responses
        self.tenants = find_tenants(operations, responses)
        self._route_counts = Counter(
            operation.origin for operation in operations.values() if not self.is_sign_in(operation)
        )
        self.by_route = {route: self._list_candidates(route) for route in operations}
        self._by_subject: defaultdict[object, defaultdict[str, list[Candidate]]] = defaultdict(
            partial(defaultdict, list)
        )
        for candidates in self.by_route.values():
            for candidate in candidates:
                self._by_subject[candidate.subject][candidate.text].append(candidate)
        self._context_count = sum(any(other.is_in_context for other in others) for others in self.by_route.values())
        self._agreements: dict[object, Agreement] = {}
        self._varied: dict[object, bool] = {}

    def _list_candidates(self, route: Route) -> list[Candidate]:
        endpoint, operation = route.endpoint, self._operations[route]
        sent_by_protocol = endpoint.protocol.layout(operation.binding).headers
        # A document declares its own variables, and the keys in XML start at the root element.
        has_plain_body = endpoint.call.declared is None and not any(map(is_xml, endpoint.bodies))
        candidates = []
        for position, value in endpoint.common_values.by_position().items():
            location, name = position[:2]
            if location == "header" and (name in sent_by_protocol or value in FIXED_HEADER_VALUES):
                continue  # `Parameter.is_constant` sends the fixed values
            if location == "body" and not has_plain_body:
                continue
            if not is_cache_buster(name) and not endpoint.is_credential(location, name):
                candidates.append(Candidate(route, operation, position, value))
        return candidates

    def is_sign_in(self, operation: Operation) -> bool:
        return self._sign_in is not None and self._sign_in.operation == operation.name

    def agreement(self, candidate: Candidate) -> Agreement:
        key = candidate.subject, candidate.text
        if key not in self._agreements:
            peers = self._by_subject[candidate.subject][candidate.text]
            self._agreements[key] = Agreement(
                routes=len(peers),
                resources=len({self._resource_of(peer.route) for peer in peers}),
                has_read=any(peer.operation.effect == "read" for peer in peers),
                has_sign_in=any(self.is_sign_in(peer.operation) for peer in peers),
            )
        return self._agreements[key]

    def _resource_of(self, route: Route) -> tuple[str, ...]:
        """The kind of record that the route is about. Everything below `/orders/{id}` is about an order."""
        indexes = [index for index, segment in enumerate(route.segments) if segment == PARAMETER]
        end = next(iter(indexes[len(self.tenants.get(route, ())) :]), None)
        return resource_words(route.endpoint, route.segments[:end])

    @cached_property
    def _resources(self) -> set[tuple[str, ...]]:
        return set(map(self._resource_of, self._operations))

    def is_resource(self, name: str) -> bool:
        """Whether the API has routes for records of this name."""
        return singular_words(name) in self._resources

    def names_a_record(self, route: Route) -> bool:
        return names_a_record(route, len(self.tenants.get(route, ())))

    def is_app_wide(self, candidate: Candidate, min_resources: int) -> bool:
        agreement = self.agreement(candidate)
        if agreement.routes < _MIN_APP_WIDE_SHARE * self._route_counts[candidate.operation.origin]:
            return False
        return agreement.resources >= min_resources and not self.has_varied(candidate)

    def has_varied(self, candidate: Candidate, *, within_a_route: bool = False) -> bool:
        """Whether any request had another value there, or only whether one route had several."""
        key = (candidate.subject, within_a_route)
        if key not in self._varied:
            found = [
                {str(value) for value in shape.values}
                for root in self._roots_with_field.get((candidate.location == "header", candidate.name), ())
                if (shape := _find_field(root, candidate.position[1:]))
            ]
            if not within_a_route:
                found = [set().union(*found), set(self._by_subject[candidate.subject])]
            self._varied[key] = any(len(values) > 1 for values in found)
        return self._varied[key]

    @cached_property
    def _roots_with_field(self) -> dict[tuple[bool, str], list[Shape]]:
        """The requests' shapes, by whether they are headers and by the name of each field within them."""
        index = defaultdict(list)
        for route in self._operations:
            for root in request_shapes(route.endpoint):
                for name in {shape.name for shape in root.all_shapes()}:
                    index[root is route.endpoint.headers, name].append(root)
        return index

    def is_record_field(self, candidate: Candidate, *, anywhere: bool) -> bool:
        """Whether the records that the route returns have a field of that name, or any response at all has."""
        if anywhere:
            return bool(self._responses.named(candidate.name))
        return self._responses.is_in_records(candidate.name, candidate.route.endpoint)

    def is_in_most_contexts(self, candidate: Candidate) -> bool:
        return self.agreement(candidate).routes > _MIN_APP_WIDE_SHARE * self._context_count


def shapes_in(endpoint: Endpoint, location: str) -> list[Shape]:
    if location == "body":
        return list(endpoint.bodies.values())
    return [endpoint.headers if location == "header" else endpoint.query]


def _find_field(shape: Shape, keys: Position) -> Shape | None:
    child = shape.record.properties.get(keys[0]) if shape.record else None
    return _find_field(child, keys[1:]) if child and keys[1:] else child
