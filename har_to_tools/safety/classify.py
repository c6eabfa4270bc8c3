"""Grade an HTTP request by its method, its protocol, its URL and its arguments."""

import re
from collections.abc import Iterable, Iterator

from har_to_tools.har.bodies import pairs_to_dict
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, CallFacts
from har_to_tools.protocols.registry import recognise
from har_to_tools.protocols.routes import RoutedRequest
from har_to_tools.safety.arguments import ArgumentSummary, summarise_arguments
from har_to_tools.safety.calls import classify_call
from har_to_tools.safety.gets import classify_get, classify_named_get, is_page_asset
from har_to_tools.safety.messages import classify_message, with_message_arguments
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.posts import classify_post
from har_to_tools.safety.urls import evidence_in_path, route_parameters, route_readings
from har_to_tools.safety.verdict import Cause, Grade, Verdict, most_restrictive
from har_to_tools.safety.write_evidence import apply_evidence, evidence_in_arguments, evidence_in_request

_LOG_NAME = re.compile(r"(audits?|logs?|events|history|activity|activities)$", re.I)


def classify(request: Request, only: Call | None = None) -> Verdict:
    """Grade the request. With `only`, grade just that call of a batch."""
    if request.method not in (*SAFE_METHODS, "POST"):
        grade = Grade.WRITES if request.method in ("PUT", "PATCH", "DELETE") else Grade.UNKNOWN
        return Verdict(grade, f"the method is {request.method}")
    if isinstance(request, RoutedRequest):
        is_batch = len(recognise(request)[1]) > 1
        return classify(request.sent, only if is_batch else None)
    protocol, calls = recognise(request)
    selected = [only] if only else calls
    verdict = most_restrictive(
        classify(call.request) if call.request else _classify_in_request(request, call, protocol.facts(request, call))
        for call in selected
    )
    evidence: Iterable[Verdict]
    if protocol.has_fixed_envelope or calls[0].request:
        evidence = _evidence_beside_envelope(request, selected)
    elif only and len(calls) > 1:  # evidence in the body may belong to another call of the batch
        return verdict
    else:
        evidence = find_write_evidence(request)
    return apply_evidence(verdict, evidence, is_safe_method=request.method in SAFE_METHODS)


def _evidence_beside_envelope(request: Request, calls: list[Call]) -> Iterator[Verdict]:
    """Yield the evidence in the headers, the query and the calls' arguments. `"action": "Orders"` is no command."""
    yield from find_write_evidence(Request(request.method, request.url, request.headers))
    for call in calls:
        if call.request is None:
            yield from evidence_in_arguments({"": call.arguments})


def find_write_evidence(request: Request) -> Iterator[Verdict]:
    """Yield the evidence of a write in the request's headers, query and body.

    In the URL of a log, `?action=login` is a filter and not a command, so weak evidence counts for less there.
    """
    reads_a_log = request.method in SAFE_METHODS and request.segments and _LOG_NAME.search(request.segments[-1])
    for evidence in evidence_in_request(with_message_arguments(request)):
        if reads_a_log and evidence.grade is Grade.SUSPECT:
            yield evidence._replace(grade=Grade.UNCLEAR, may_filter=True)
        else:
            yield evidence


def argument_values(request: Request) -> list[str]:
    """The argument values that may be data to store, as opposed to those that only select."""
    arguments = summarise_arguments(pairs_to_dict(request.query), request.value)
    if arguments.has_paging:  # the values are then the criteria of a list
        return []
    return [str(value) for value in arguments.values.values()]


def _classify_in_request(request: Request, call: Call, facts: CallFacts) -> Verdict:
    """Grade one call of the request, together with the request's path."""
    if facts.messages:
        return classify_message(facts.messages)
    if request.method in SAFE_METHODS and is_page_asset(request):
        return Verdict(Grade.CERTAIN, "it is a static file")
    arguments = _summarise_call(request, call)
    readings = route_readings(request)
    return most_restrictive([_classify_at(segments, request, call, facts, arguments) for segments in readings])


def _classify_at(
    segments: list[str], request: Request, call: Call, facts: CallFacts, arguments: ArgumentSummary
) -> Verdict:
    """Grade the call as if these segments chose its handler."""
    is_get = request.method in SAFE_METHODS
    segments = [segment for segment in segments if segment != facts.subject]
    if is_get and facts.stated_effect == "query" and not all(map(_is_name_of_data, facts.names)):
        verdict = classify_get(segments, arguments, request)  # the author may have declared `order.sync` a query
    elif not is_get or facts.stated_effect:
        verdict = classify_call(facts, arguments, lambda: classify_post(segments, arguments, request))
    elif facts.names:
        verdict = classify_named_get(facts.names, segments, arguments, is_persisted="extensions" in call.envelope)
    else:
        verdict = classify_get(segments, arguments, request)
    return apply_evidence(verdict, evidence_in_path(segments, request), is_safe_method=is_get)


def _is_name_of_data(name: str) -> bool:
    return classify_name(name).kind <= NameKind.COLLECTION


def _summarise_call(request: Request, call: Call) -> ArgumentSummary:
    """Summarise the call's arguments and the query, without the parameters that only choose the handler."""
    # The protocol may have taken the arguments from the query already, as with GraphQL's variables.
    if not request.query or (call.location == "query" and call.arguments is not request.value):
        return summarise_arguments({}, call.arguments)
    routing_keys = {*call.envelope, *(key for key, _ in route_parameters(request))}
    query = pairs_to_dict((key, value) for key, value in request.query if key not in routing_keys)
    return summarise_arguments(query, call.arguments)


def is_safe_to_guess(path: str) -> bool:
    """Whether a GET of this path is so clearly a read that it may be sent on a guess."""
    return classify(Request("GET", f"http://-/{path.lstrip('/')}")).permits(Cause.GUESS)
