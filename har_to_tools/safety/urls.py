"""The steps of a request's address, and the signs among them that it acts."""

import re
from collections.abc import Iterator, Sequence
from copy import copy

from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.safety.words import Sense, said_by
from har_to_tools.words.lexicon import is_prefix
from har_to_tools.words.splitting import looks_like_identifier, without_handler_suffix, wordset
from har_to_tools.words.verbs import MAY_WRITE, verb_words

ID = "77"  # stands for a segment that is known to name a record; not 0 or 1, which may be values
SCRIPT = re.compile(r"\.(php|cgi|pl|aspx?|jsp|cfm)$", re.I)
# Front controllers take the rest of the address from one of these.
_ROUTE_KEYS = wordset("route r path controller module mod c option rest_route page p")
_ROUTE = re.compile(r"/|/?[^\W\d][\w/.-]*")
_CUSTOM_METHOD = re.compile(r"[:!._-]([A-Za-z]{3,})$|^([A-Za-z]{4,})[\W_]?\d+$")
# Without a file or any other argument, these can only show their form.
_TRANSFERS = wordset("import export upload")
_SCHEDULERS = wordset("cron cronjob cronjobs")


def with_segments(request: Request, segments: Sequence[str]) -> Request:
    changed = copy(request)
    changed.segments = list(segments)
    return changed


def below(request: Request, base: Sequence[str]) -> Request:
    """Without the folder that the app lives in, whose words say nothing: an app may well live under `/deploy`."""
    if not base or request.segments[: len(base)] != list(base):
        return request
    return with_segments(request, ["-"] * len(base) + request.segments[len(base) :])


def route_pairs(request: Request) -> list[tuple[str, str]]:
    """The query parameters that choose a handler, as `index.php?route=/sql` does."""
    if request.segments and not SCRIPT.search(request.segments[-1]):
        return []
    return [(key, value) for key, value in request.query if key in _ROUTE_KEYS and _ROUTE.fullmatch(value)]


def steps_of(request: Request) -> list[str]:
    """The steps of the address: names without their suffixes, and `ID` for each record."""
    routed = [part for _, value in route_pairs(request) for part in value.split("/") if part]
    segments = [*request.segments[: -1 if routed and request.segments else None], *routed]
    steps = []
    for segment in map(without_handler_suffix, segments):
        if not looks_like_identifier(segment):
            steps += [] if is_prefix(segment) else [segment]
            continue
        method = _CUSTOM_METHOD.search(segment)  # `5f3a…:cancel`, `delete5`
        verb = method and (method[1] or method[2])
        steps += [ID, verb] if verb and said_by(verb).sense >= Sense.FORM else [ID]
    return steps


def own_query(request: Request) -> list[tuple[str, str]]:
    routes = route_pairs(request)
    return [pair for pair in request.query if pair not in routes and role_of(pair[0]) in ("id", "value", "token")]


def names_a_record(request: Request) -> bool:
    return ID in steps_of(request) or any(role_of(key) == "id" or value.isdigit() for key, value in own_query(request))


def path_signs(steps: list[str], request: Request) -> Iterator[Verdict]:
    is_get = request.method in SAFE_METHODS
    for index, step in enumerate(steps):
        said, later = said_by(step), steps[index + 1 :]
        reason = f'the path says "{said.word}"'
        shows_form = is_get and step.lower() in _TRANSFERS and ID not in steps and not own_query(request)
        if said.sense is Sense.WRITE or (said.sense is Sense.FORM and not is_get):
            yield Verdict(Grade.WRITES, reason)
        elif said.sense is Sense.VERB and not (shows_form or _is_folder(later) or is_singular(steps, index)):
            acts = said.word in MAY_WRITE and (not is_get or steps[index - 1 : index] == [ID])
            yield Verdict(Grade.WRITES if acts else Grade.SUSPECT, reason)
        elif step.lower() in _SCHEDULERS and later and later[0] != ID:
            yield Verdict(Grade.UNCLEAR, "the path may start a scheduled job")


def is_singular(steps: list[str], index: int) -> bool:
    """In `/runs/flow-run/5` the run is a thing."""
    if not 0 < index < len(steps) - 1:
        return False
    return [f"{word}s" for word in verb_words(steps[index])[-1:]] == list(verb_words(steps[index - 1])[-1:])


def _is_folder(later: list[str]) -> bool:
    """In `/sync/status` and `/deploy/users` the verb names a part of the app."""
    return any(step != ID and said_by(step).sense <= Sense.NOUN for step in later)
