"""Split a request's URL into the segments that choose its handler, and find evidence of a write among them."""

import re
from collections.abc import Container, Iterator, Sequence
from copy import copy
from itertools import chain

from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.routes import find_route
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.words.caching import name_cache
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.splitting import looks_like_identifier, plural, without_handler_suffix, wordset
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, verb_words

# Replaces each segment that is known to be a record's id. It is not 0 or 1, which may be the values of a flag.
ID_SEGMENT = "77"
SCRIPT_SUFFIX = re.compile(r"\.(php|cgi|pl|aspx?|jsp|cfm)$", re.I)
# A front controller takes the rest of the path from one of these query parameters.
_ROUTE_KEYS = wordset("route r path controller module mod c option rest_route page p")
_ROUTE_VALUE = lazy_pattern(r"/|/?[^\W\d][\w/.-]*")
# A verb in the same segment as an id: `5f3a…:cancel`, `delete5`.
_VERB_BESIDE_ID = lazy_pattern(r"[:!._-]([A-Za-z]{3,})$|^([A-Za-z]{4,})[\W_]?\d+$")
_ODATA_OPTIONS = wordset("$top $skip $filter $select $expand $orderby $count $inlinecount $format")
_ODATA_SEGMENT = lazy_pattern(r"(?P<name>[A-Za-z][\w.]{0,127}?)(?P<set>Set)?(?:\((?P<key>.*)\))?")
# Without a file or any other argument, these can only show their form.
_FILE_TRANSFER_VERBS = wordset("import export upload")
_LOOKUP_FIELDS = wordset("id uuid name slug")
_SCHEDULER_SEGMENTS = wordset("cron cronjob cronjobs")


def with_segments(request: Request, segments: Sequence[str]) -> Request:
    """A copy of the request with other path segments. Its URL and path stay as they are."""
    changed = copy(request)
    changed.segments = list(segments)
    return changed


def without_base_path(request: Request, base_segments: Sequence[str]) -> Request:
    """The request with the app's base path blanked out. Its words mean nothing: an app may live under `/deploy`."""
    length = len(base_segments)
    if not length or request.segments[:length] != list(base_segments):
        return request
    return with_segments(request, ["-"] * length + request.segments[length:])


def route_parameters(request: Request) -> list[tuple[str, str]]:
    """The query parameters that choose a handler, as in `index.php?route=/sql`."""
    if not request.query or (request.segments and not SCRIPT_SUFFIX.search(request.segments[-1])):
        return []
    return [(key, value) for key, value in request.query if key in _ROUTE_KEYS and _ROUTE_VALUE.fullmatch(value)]


def route_segments(request: Request) -> list[str]:
    """The segments that choose the handler, including those in a route parameter.

    Names lose suffixes such as `.do`, prefixes such as `api` are left out, and each id becomes `ID_SEGMENT`.
    """
    return _normalise(_with_route(request, route_parameters(request)))


def route_readings(request: Request) -> list[list[str]]:
    """The `route_segments`, and the other segments by which the server may choose the handler. Each must read."""
    readings = [route_segments(request)]
    if not request.query:
        return readings
    usual, found = route_parameters(request), find_route(request)
    if found and found[0] not in usual:
        readings.append(_normalise(_with_route(request, found)))
    script = _normalise(request.segments[-1:]) if usual else []
    if script and classify_name(script[0]).kind >= NameKind.VERB:  # `delete.php?page=orders`
        readings.append(_normalise(request.segments))
    return readings


def _with_route(request: Request, route: list[tuple[str, str]]) -> list[str]:
    """The request's segments, with those of the route in the place of the front controller's name."""
    from_query = [part for key, value in route for part in (value or key).split("/") if part]
    if not from_query and _is_odata(request):
        return [part for segment in request.segments for part in _split_odata_segment(segment)]
    if not from_query:
        return request.segments
    return (request.segments if request.path.endswith("/") else request.segments[:-1]) + from_query


def _is_odata(request: Request) -> bool:
    """Whether it addresses OData entities. Those take only system options, so any other argument makes it a call."""
    if not all(key.startswith(("$", "sap-")) or role_of(key) == "technical" for key, _ in request.query):
        return False
    has_options = any(key in _ODATA_OPTIONS for key, _ in request.query)
    has_version = "odata-version" in request.headers or "dataserviceversion" in request.headers
    return has_options or has_version or "/odata" in request.path.lower()


def _split_odata_segment(segment: str) -> list[str]:
    """Write a segment as a plain path would: `SalesOrderSet(Id='5')` is a record in `SalesOrders`, and sets nothing."""
    match = _ODATA_SEGMENT.fullmatch(segment)
    if not match or (match["key"] and classify_name(match["key"]).kind is NameKind.WRITE):
        return [segment]
    name = match["name"]
    if match["set"]:
        # `ResetSet` and `StatusSet(Id=5,Status='X')` may well set something.
        may_set = classify_name(name).kind >= NameKind.FORM or re.search(rf"\b{re.escape(name)}=", match["key"] or "")
        name = name + match["set"] if may_set else plural(name)
    return [name, ID_SEGMENT] if match["key"] else [name]


def _normalise(segments: list[str]) -> list[str]:
    return list(chain.from_iterable(map(_normalise_segment, segments)))


@name_cache
def _normalise_segment(segment: str) -> tuple[str, ...]:
    segment = without_handler_suffix(segment)
    if not looks_like_identifier(segment):
        return () if is_api_prefix(segment) else (segment,)
    match = _VERB_BESIDE_ID.search(segment)
    verb = match and (match[1] or match[2])
    return (ID_SEGMENT, verb) if verb and classify_name(verb).kind >= NameKind.FORM else (ID_SEGMENT,)


def data_parameters(request: Request) -> list[tuple[str, str]]:
    """The query parameters that hold an id, a value or a token, as opposed to a route, paging or a filter."""
    routes = route_parameters(request)
    return [
        (key, value)
        for key, value in request.query
        if (key, value) not in routes and role_of(key) in ("id", "value", "token")
    ]


def names_a_record(request: Request) -> bool:
    """Whether the path or the query has something that may be a record's id."""
    if ID_SEGMENT in route_segments(request):
        return True
    return any(role_of(key) == "id" or value.isdigit() for key, value in data_parameters(request))


def evidence_in_path(segments: list[str], request: Request) -> Iterator[Verdict]:
    """Yield the evidence of a write in each of the request's normalised segments."""
    is_get = request.method in SAFE_METHODS
    for index, segment in enumerate(segments):
        kind, word = classify_name(segment)
        if kind is NameKind.WRITE or (kind is NameKind.FORM and not is_get):
            yield Verdict(Grade.WRITES, f'the path says "{word}"')
        elif kind is NameKind.VERB and not _is_harmless_verb(segments, index, request):
            follows_id = index > 0 and segments[index - 1] == ID_SEGMENT
            writes = word in POSSIBLE_WRITE_VERBS and (not is_get or follows_id)
            yield Verdict(Grade.WRITES if writes else Grade.SUSPECT, f'the path says "{word}"')
        elif segment.lower() in _SCHEDULER_SEGMENTS and segments[index + 1 : index + 2] not in ([], [ID_SEGMENT]):
            yield Verdict(Grade.UNCLEAR, "the path may start a scheduled job")


def _is_harmless_verb(segments: list[str], index: int, request: Request) -> bool:
    """Whether the verb at `index` only shows a form, or is used as a noun."""
    is_transfer_page = request.method in SAFE_METHODS and segments[index].lower() in _FILE_TRANSFER_VERBS
    if is_transfer_page and ID_SEGMENT not in segments and not data_parameters(request):
        return True
    # In `/sync/status` and `/deploy/users`, the verb names a section of the app.
    if any(segment != ID_SEGMENT and classify_name(segment).kind <= NameKind.NOUN for segment in segments[index + 1 :]):
        return True
    return is_item_name(segments, index)


def is_lookup(segments: Sequence[str], index: int) -> bool:
    """Whether the segment at `index` names the field by which a record is found, as in `/users/name/jo`."""
    is_field = 0 < index < len(segments) - 1 and segments[index] in _LOOKUP_FIELDS
    return is_field and classify_name(segments[index - 1]).kind is NameKind.COLLECTION


def without_lookup_fields(segments: list[str], fields: Container[str] = _LOOKUP_FIELDS) -> list[str]:
    """The segments with each lookup written as a record's plain address, if its value is marked as an id."""
    return [
        name
        for index, name in enumerate(segments)
        if not (name in fields and is_lookup(segments, index) and segments[index + 1] == ID_SEGMENT)
    ]


def is_item_name(segments: list[str], index: int) -> bool:
    """Whether the segment at `index` is the singular of the one before it, as `flow-run` is in `/runs/flow-run/5`."""
    if not 0 < index < len(segments) - 1:
        return False
    item_ending = verb_words(segments[index])[-1:]
    collection_ending = verb_words(segments[index - 1])[-1:]
    return tuple(f"{word}s" for word in item_ending) == collection_ending
