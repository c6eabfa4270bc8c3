"""What the samples of a route show, for `safety` to tell its effect by."""

from collections.abc import Iterator

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.routes import Route
from har_to_tools.infer.segments import PARAMETER, is_value, join
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.safety.classify import classify
from har_to_tools.safety.operations import Recorded, is_destructive, only_acknowledges, recorded_effect
from har_to_tools.safety.urls import ID, with_segments
from har_to_tools.safety.verdict import Effect, Grade, Verdict, worst
from har_to_tools.safety.words import Sense, said_by


def effect_of(route: Route, vocabulary: Vocabulary) -> Effect:
    endpoints = route.endpoints
    return recorded_effect(
        Recorded(
            route.endpoint.method,
            worst(_verdicts(route, vocabulary)),
            observed=sum(one.observed for one in endpoints),
            held=sum(one.held for one in endpoints),
            gives_data=any(map(_gives_data, endpoints)),
            creates=any(201 in one.statuses for one in endpoints),
            notes=[one.circumstances for one in endpoints],
        )
    )


def _verdicts(route: Route, vocabulary: Vocabulary) -> Iterator[Verdict]:
    segments = [part for part in join([ID if one == PARAMETER else one for one in route.pieces]).split("/") if part]
    for endpoint in route.endpoints:
        for request, call in endpoint.probes:
            # A parameter may say how to read, as in `/count-by/day`.
            as_sent, templated = classify(request, call), classify(with_segments(request, segments), call)
            yield as_sent if as_sent.grade <= Grade.READS else templated
    shown_as_ids = vocabulary.recorded.ids
    # A record named `cleanup-delete` does not make its route a write. A verb that no response gave as an id does.
    for value in (value for slot in route.slots for value in slot.values):
        if not is_value(value, "-") and value not in shown_as_ids and said_by(value).sense is Sense.WRITE:
            yield Verdict(Grade.UNKNOWN, "a parameter of the path may choose the handler")


def _gives_data(endpoint: Endpoint) -> bool:
    """More than `{"ok": true}`, a redirect or nothing."""
    for (status, media), shape in endpoint.responses.items():
        paths = [keys for keys, _ in shape.walk() if keys]
        is_flat = list not in shape.kinds and all(len(keys) == 1 for keys in paths)
        if status < 300 and not ("json" in media and is_flat and only_acknowledges(str(keys[0]) for keys in paths)):
            return True
    return False


def destroys_records(route: Route) -> bool:
    endpoint = route.endpoint
    return is_destructive(endpoint.method, (*route.pieces[-2:], endpoint.call.name, *endpoint.call.root_fields))
