"""Whether an operation reads or writes, by the same rules as the gate."""

from copy import copy

from har_to_tools.infer.routes import Route
from har_to_tools.infer.segments import PARAMETER, join
from har_to_tools.language.verbs import destroys, verb_words
from har_to_tools.protocols import judge
from har_to_tools.protocols.base import Effect, strictest


def effect_of(route: Route) -> Effect:
    # A record named `cleanup-delete` must not make its route a write.
    segments = join(["0" if piece == PARAMETER else piece for piece in route.pieces]).split("/")[1:]
    verdicts = []
    for endpoint in route.endpoints:
        for request, call in endpoint.probes:
            templated = copy(request)
            templated.segments = [segment for segment in segments if segment]
            as_sent = judge(request, call)
            verdicts.append(as_sent if as_sent.effect == "read" else judge(templated, call))
    effect = strictest(verdicts).effect
    was_held = any(endpoint.held for endpoint in route.endpoints)
    if any(endpoint.allowed for endpoint in route.endpoints) and not was_held:
        return "read"
    # A poll may come due right after any click, so the control counts only if it is behind most requests.
    is_by_control = sum(2 * one.commits - one.observed - one.held for one in route.endpoints) > 0
    if effect == "unknown" and (is_by_control or any(201 in endpoint.statuses for endpoint in route.endpoints)):
        return "write"
    never_sent = not any(endpoint.observed for endpoint in route.endpoints)
    return "unknown" if effect == "read" and never_sent else effect


def is_destructive(route: Route) -> bool:
    endpoint = route.endpoint
    fields = endpoint.call.correlation.fields if endpoint.protocol == "graphql" and endpoint.call.correlation else ()
    names = (*route.pieces[-2:], endpoint.call.name, *fields)
    return endpoint.method == "DELETE" or destroys(word for name in names for word in verb_words(name))
