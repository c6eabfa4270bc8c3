"""The grade of an HTTP request, from its method, its protocol, its address and its arguments."""

import re
from collections.abc import Iterator

from har_to_tools.har.bodies import fields
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, Facts
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.arguments import shape_of
from har_to_tools.safety.calls import by_facts, within_signs
from har_to_tools.safety.gets import by_address, by_named_get, is_file
from har_to_tools.safety.messages import classify_message
from har_to_tools.safety.posts import by_post
from har_to_tools.safety.signs import request_signs
from har_to_tools.safety.urls import path_signs, route_pairs, steps_of
from har_to_tools.safety.verdict import Grade, Verdict, worst

_LOG = re.compile(r"(audits?|logs?|events|history|activity|activities)$", re.I)


def classify(request: Request, only: Call | None = None) -> Verdict:
    """The grade of the request, or of one call of its batch."""
    if request.method not in (*SAFE_METHODS, "POST"):
        changes = request.method in ("PUT", "PATCH", "DELETE")
        return Verdict(Grade.WRITES if changes else Grade.UNKNOWN, f"the method is {request.method}")
    protocol, calls = recognise(request)
    verdict = worst(_call(request, call, protocol.facts(request, call)) for call in ([only] if only else calls))
    if only and len(calls) > 1:
        return verdict
    return within_signs(verdict, own_signs(request), is_safe_method=request.method in SAFE_METHODS)


def own_signs(request: Request) -> Iterator[Verdict]:
    """The signs in its arguments. In the address of a log, `?action=login` is a filter and no command."""
    is_log = request.method in SAFE_METHODS and bool(request.segments) and _LOG.search(request.segments[-1]) is not None
    for sign in request_signs(request):
        yield sign._replace(grade=Grade.UNCLEAR, may_filter=True) if is_log and sign.grade is Grade.SUSPECT else sign


def values_in(request: Request) -> list[str]:
    """The arguments that hold a value of their own, and do not merely select."""
    shape = shape_of(fields(request.query), request.value)
    return [] if shape.pages else list(map(str, shape.values.values()))  # beside paging, they are a list's criteria


def _call(request: Request, call: Call, facts: Facts) -> Verdict:
    if facts.messages:
        return classify_message(facts.messages)
    is_get = request.method in SAFE_METHODS
    if is_get and is_file(request):
        return Verdict(Grade.CERTAIN, "it is a static file")
    steps = steps_of(request)
    skipped = {*call.envelope, *(key for key, _ in route_pairs(request))}
    is_all_in_query = call.location == "query" and call.arguments is not request.value  # as GraphQL's variables are
    query = {} if is_all_in_query else fields(pair for pair in request.query if pair[0] not in skipped)
    shape = shape_of(query, call.arguments)
    if not is_get or facts.states:
        verdict = by_facts(facts, shape, lambda: by_post(steps, shape, request))
    elif facts.names:
        verdict = by_named_get(facts.names, steps, shape, is_persisted="extensions" in call.envelope)
    else:
        verdict = by_address(steps, shape, request)
    return within_signs(verdict, path_signs(steps, request), is_safe_method=is_get)
