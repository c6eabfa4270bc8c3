"""Gather the evidence from which the `safety` package decides whether a route reads or writes."""

from collections.abc import Iterator
from itertools import chain, filterfalse

from har_to_tools.har.request import Request
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import PARAMETER, join_segments, looks_like_value
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.protocols.base import Call
from har_to_tools.protocols.routes import RoutedRequest
from har_to_tools.safety.classify import classify
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.operations import RecordedOperation, is_acknowledgement, is_destructive, recorded_effect
from har_to_tools.safety.urls import ID_SEGMENT, with_segments
from har_to_tools.safety.verdict import Effect, Grade, Verdict, most_restrictive


def infer_effect(route: Route, vocabulary: Vocabulary) -> Effect:
    endpoints = route.endpoints
    verdicts = []
    for verdict in chain(_classify_requests(route), _classify_path_values(route, vocabulary)):
        verdicts.append(verdict)
        if verdict.grade is Grade.WRITES:  # nothing is more restrictive
            break
    return recorded_effect(
        RecordedOperation(
            route.endpoint.method,
            most_restrictive(verdicts),
            observed=sum(endpoint.observed for endpoint in endpoints),
            held=sum(endpoint.held for endpoint in endpoints),
            returns_data=any(map(_returns_data, endpoints)),
            creates=any(201 in endpoint.statuses for endpoint in endpoints),
            notes=[endpoint.crawl_notes for endpoint in endpoints],
        )
    )


def destroys_records(route: Route) -> bool:
    endpoint = route.endpoint
    method = endpoint.call.method or endpoint.method
    return is_destructive(method, (*route.segments[-2:], endpoint.call.name, *endpoint.call.root_fields))


def _classify_requests(route: Route) -> Iterator[Verdict]:
    """Classify each kept request. If it is not a read as it was sent, classify it again without its path's values."""
    for endpoint in route.endpoints:
        for request, call, verdict in endpoint.kept_requests:
            # The value of a parameter may show that the request reads, as in `/count-by/day`.
            as_sent = verdict or classify(request, call)
            yield as_sent if as_sent.grade <= Grade.READS else _classify_with_ids(route, request, call, as_sent)


def _classify_with_ids(route: Route, request: Request, call: Call, as_sent: Verdict) -> Verdict:
    """Classify the request with a plain id for each parameter of the route."""
    path = join_segments([ID_SEGMENT if segment == PARAMETER else segment for segment in route.segments])
    if isinstance(request, RoutedRequest):
        return classify(request.sent_to(path))
    template = list(filter(None, path.split("/")))
    return as_sent if template == request.segments else classify(with_segments(request, template), call)


def _classify_path_values(route: Route, vocabulary: Vocabulary) -> Iterator[Verdict]:
    """Yield a doubt for each value of a path parameter that is a write verb, unless the recording has it as an id.

    So a record named `cleanup-delete` does not make its route a write.
    """
    for parameter in route.parameters:
        for value in filterfalse(str.isdigit, parameter.values):
            # Any previous segment but `api` will do: it only matters for version numbers.
            is_id = value in vocabulary.recorded.ids or looks_like_value(value, "-")
            if not is_id and classify_name(value).kind is NameKind.WRITE:
                yield Verdict(Grade.UNKNOWN, "a path parameter may choose the handler")


def _returns_data(endpoint: Endpoint) -> bool:
    """Whether a successful response has more than an acknowledgement such as `{"ok": true}`."""
    for (status, media), shape in endpoint.responses.items():
        if status >= 300:
            continue
        fields = shape.record.properties if shape.record else {}
        may_acknowledge = "json" in media and list not in shape.types and is_acknowledgement(fields)
        if not may_acknowledge or len(list(shape.all_shapes())) > 1 + len(fields):  # more than flat fields
            return True
    return False
