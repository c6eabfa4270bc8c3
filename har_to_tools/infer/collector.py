"""Collect the evidence in one pass over the exchanges, in memory that grows with the API and not with the recording.

`Collector.add` runs for every entry of a recording, so it does as little as it can:

- A sample that an endpoint has already seen is only counted.
- New samples are queued, and added to the shapes in batches, by a second process if there are many (see `Shaper`).
- Ids in a path are replaced by a parameter at once, so that `/users/1` and `/users/2` share an endpoint.
- `d.get(key) or d.setdefault(key, ...)` avoids building a default value that is seldom needed.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from har_to_tools.catalog.response_headers import is_needed_header
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, Opaque, decode_body, media_type, pairs_to_dict
from har_to_tools.har.form_fields import read_fields
from har_to_tools.har.generated_scripts import is_script_file_url
from har_to_tools.har.own_requests import TEMPLATE_FIELD, parameter_indexes
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.har.roles import REFUSED_STATUSES, ROLE_FIELD
from har_to_tools.har.validation_errors import REFUSAL_STATUSES
from har_to_tools.infer.auth import RecordedCredentials, add_issued_values, response_headers
from har_to_tools.infer.displayed_values import DisplayedValues
from har_to_tools.infer.encodings import decode_documents, find_charset, stated_charset
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.paths.segments import PARAMETER, looks_like_value, split_segment
from har_to_tools.infer.refusals import Refusals
from har_to_tools.infer.selection import ExchangeKind, Filters, classify_exchange
from har_to_tools.infer.sequences import Sequences
from har_to_tools.infer.shaping import DecodedBody, ResponseBody, Samples, Shaper
from har_to_tools.parallel import Worker
from har_to_tools.privacy.masking import is_secret_parameter
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.sign_in import may_issue_credentials
from har_to_tools.words.splitting import CODE_STYLE_NAME

MAX_PAGES = 2_000
_MAX_SCRIPT_CHARS = 32 << 20
_INTERFACE_FILE = re.compile(
    r"/(i18n|locales?|langs?|translations)/.*\.(js|json)$|/(templates|partials|tmpl)/.*\.html$"
    r"|\.(ejs|hbs|tpl|tmpl|mustache)$"
)
_MAX_LABELS = 32  # for each endpoint
_MAX_ISSUED_VALUES = 256  # for each endpoint
_MAX_HEADER_SAMPLES = 16  # the responses of each endpoint and status whose headers are read
# Batches start small, so that the ids in lists are known early, and then double in size.
_FIRST_BATCH_BYTES = 1 << 20
_MAX_BATCH_BYTES = 8 << 20
_MIN_SAMPLES_FOR_CHILD = 4  # for each endpoint; with fewer, sending the shapes back costs more than making them
# Estimates of the memory that a queued sample takes. A request's body is already decoded, which makes it larger.
_BYTES_PER_SAMPLE = 600
_DECODED_SIZE_FACTOR = 4
# To limit memory, the names after a prefix become a parameter already during this pass, once there are this many.
_MANY_LISTED_NAMES = 8  # names that the prefix's own response listed as ids
_MANY_NAMES = 500  # names of any kind
_MANY_NAMES_AT_ROOT = 5_000


class _PrefixNode:
    """A path prefix, and the segments that were seen after it."""

    __slots__ = ("children", "listed_child_count", "listed_ids", "literals", "segments")

    def __init__(self, segments: tuple[str, ...]) -> None:
        self.segments = segments
        self.children: dict[str, _PrefixNode] = {}
        self.literals: dict[str, _PrefixNode] = {}  # the children that a whole segment of a URL is known to lead to
        self.listed_ids: set[str | int] = set()  # the ids that a GET of exactly this prefix returned
        self.listed_child_count = 0

    def is_one_of_many(self, segment: str) -> bool:
        """Whether so many names follow this prefix that the segment must be a value."""
        if self.listed_child_count >= _MANY_LISTED_NAMES and segment in self.listed_ids:
            return True
        if len(self.children) < _MANY_NAMES or segment in self.children:
            return False
        is_root = not self.segments or is_api_prefix(self.segments[-1])
        if is_root and len(self.children) < _MANY_NAMES_AT_ROOT:
            return False
        return not is_reserved(segment) and not _may_be_handler(segment)


def _may_be_handler(segment: str) -> bool:
    """Whether the segment may name a handler. Each handler is its own operation, however many share a prefix."""
    return CODE_STYLE_NAME.search(segment) is not None or classify_name(segment).kind >= NameKind.FORM


class Collector:
    """Groups the API calls of a recording into endpoints, and notes the other evidence in it."""

    def __init__(self, filters: Filters, overrides: Overrides) -> None:
        self.endpoints: dict[tuple[_PrefixNode, str, str], Endpoint] = {}  # by path, method and call name
        self.pages: dict[tuple[str, tuple[str, ...]], None] = {}  # an ordered set of origins and paths
        self.left_out: Counter[ExchangeKind] = Counter()
        self.credentials = RecordedCredentials()
        self.scripts: dict[str, str] = {}  # by URL; a name that appears in a script belongs to the API
        self.interface_files: dict[str, str] = {}  # translations and templates, by URL
        self.displayed_values = DisplayedValues()
        self.refusals = Refusals()
        self.sequences = Sequences()
        self._refused_guesses: set[tuple[_PrefixNode, str, str]] = set()  # the path, method and role of each
        self._roles_with_good_guesses: set[str] = set()
        self._script_chars = 0
        self._page_charset = ""  # of the latest page, whose forms use it
        self._filters = filters
        self._overrides = overrides
        self._roots: dict[str, _PrefixNode] = {}  # by origin
        self._worker = Worker(Shaper())
        self._queued: dict[int, Samples] = {}  # by the endpoint's number
        self._queued_bytes = 0
        self._batch_bytes = _FIRST_BATCH_BYTES
        self._call_count = 0
        self._nodes: list[_PrefixNode] = []  # of each endpoint
        self._wait_for_ids: Callable[[], dict[int, set[str | int]]] = dict

    def collect(self, exchanges: Iterable[Exchange]) -> None:
        """Read all the exchanges. Call it once."""
        with self._worker:
            for exchange in exchanges:
                self._add(exchange)
            self._flush()
            self._note_listed_ids()
            shapes = self._worker.start(Shaper.take_shapes)()
        for endpoint in self.endpoints.values():
            made = shapes[endpoint.number]
            endpoint.query, endpoint.headers = made.query, made.headers
            endpoint.bodies, endpoint.responses = made.bodies, made.responses
        for node, method, role in self._refused_guesses:
            # An app that signs each request refuses all of the crawler's own, whatever the role.
            if role in self._roles_with_good_guesses and (known := self.endpoints.get((node, method, ""))):
                known.roles.refused |= {role}

    def _add(self, exchange: Exchange) -> None:
        kind = classify_exchange(exchange, self._filters)
        request = exchange.request
        if exchange.status in REFUSAL_STATUSES and kind in ("call", "guess"):
            self.refusals.add(exchange)
        if kind == "call":
            if "cookie" in request.headers or request.method != "GET":
                self.credentials.add_response(exchange)
            self._add_calls(exchange)
            if request.method == "GET":
                self.credentials.sources.add_response(exchange)
            if self._queued_bytes > self._batch_bytes:
                self._flush()
            return
        self.left_out[kind] += 1
        if kind == "guess" and exchange.status in REFUSED_STATUSES and ROLE_FIELD in exchange.entry:
            node, _ = self._locate(request, parameter_indexes(exchange))
            self._refused_guesses.add((node, request.method, exchange.entry[ROLE_FIELD]))
        elif kind == "page":
            self._add_page(exchange)
        elif kind == "asset":
            if "script" in exchange.content_type and is_script_file_url(request.url):
                self._keep_static_file(exchange, self.scripts)
            if exchange.body and _INTERFACE_FILE.search(request.path):
                self._keep_static_file(exchange, self.interface_files)

    def _flush(self) -> None:
        """Hand the queued samples to the shaper."""
        self._note_listed_ids()
        for number, samples in self._queued.items():
            samples.wants_listed_ids &= len(self._nodes[number].children) >= _MANY_LISTED_NAMES
        is_long = self._queued_bytes > _MAX_BATCH_BYTES
        if is_long and self._call_count >= _MIN_SAMPLES_FOR_CHILD * len(self.endpoints):
            self._worker.move_to_child()
        self._wait_for_ids = self._worker.start(Shaper.add, self._queued)
        self._queued = {}
        self._queued_bytes = 0
        # Of a full batch, the ids are noted one batch later, with or without a child. So the result is the same.
        if self._batch_bytes < _MAX_BATCH_BYTES:
            self._batch_bytes *= 2
            self._note_listed_ids()

    def _note_listed_ids(self) -> None:
        """Wait for the last batch, and note the ids that its responses list."""
        for number, ids in self._wait_for_ids().items():
            node = self._nodes[number]
            node.listed_ids |= ids
            node.literals.clear()
            node.listed_child_count = len(node.listed_ids.intersection(node.children))
        self._wait_for_ids = dict

    def _add_page(self, exchange: Exchange) -> None:
        self.credentials.add_response(exchange)
        self.credentials.sources.add_page(exchange)
        self._page_charset = stated_charset(exchange.content_type)
        if len(self.pages) < MAX_PAGES:
            node, _ = self._locate(exchange.request)
            self.pages[exchange.request.origin, node.segments] = None
            self.displayed_values.add_tables(exchange)

    def _keep_static_file(self, exchange: Exchange, files: dict[str, str]) -> None:
        """Keep a file's text. One with more than a version in its query may hold the user's data."""
        request, body = exchange.request, exchange.body or ""
        if len(request.query) <= 1 and request.url not in files and self._script_chars < _MAX_SCRIPT_CHARS:
            files[request.url] = body if isinstance(body, str) else body.decode(errors="replace")
            self._script_chars += len(body)

    def _locate(self, request: Request, known: Collection[int] = ()) -> tuple[_PrefixNode, list[tuple[int, str]]]:
        """Return the node of the request's path, and the index and value of each parameter in it.

        `known` are the indexes of the segments that are known to be parameters.
        """
        node = self._roots.get(request.origin) or self._roots.setdefault(request.origin, _PrefixNode(()))
        values = []
        for index, url_segment in enumerate(request.segments):
            if index not in known and (child := node.literals.get(url_segment)):
                node = child
                continue
            for segment in split_segment(url_segment) if url_segment else ():
                is_value = (
                    index in known
                    or looks_like_value(segment, node.segments[-1] if node.segments else "")
                    or node.is_one_of_many(segment)
                )
                key = segment
                if is_value and not self._overrides.keeps_literal(node.segments, segment):
                    values.append((len(node.segments), segment))
                    key = PARAMETER
                child = node.children.get(key) or node.children.setdefault(key, _PrefixNode((*node.segments, key)))
                if segment == url_segment and not is_value:
                    node.literals[segment] = child
                node = child
        return node, values

    def _add_calls(self, exchange: Exchange) -> None:
        request = exchange.request
        protocol, calls = recognise(request)
        if protocol.is_transport:
            self.left_out["asset"] += 1
            return
        known = parameter_indexes(exchange) if "_template" in exchange.entry else ()
        node, path_values = self._locate(request, known)
        role = exchange.entry.get(ROLE_FIELD)
        if role and TEMPLATE_FIELD in exchange.entry:
            self._roles_with_good_guesses.add(role)

        is_batch = len(calls) > 1 or (calls[0].name and isinstance(request.value, list))
        answered = _split_batch(exchange, protocol, calls) if is_batch else ((calls[0], exchange.body or ""),)
        content_type = JSON if is_batch else exchange.content_type
        for call, body in answered:
            key = (node, request.method, call.name)
            endpoint = self.endpoints.get(key)
            if endpoint is None:
                referer = request.headers.get("referer", "")
                endpoint = Endpoint(request.method, request.origin, node.segments, protocol, call, referer)
                endpoint.may_sign_in = request.method != "GET" and may_issue_credentials(request.path + call.name)
                endpoint.number = len(self._nodes)
                self._nodes.append(node)
                self.endpoints[key] = endpoint
                self.displayed_values.add_headers(exchange)
            samples = self._queued.get(endpoint.number)
            if samples is None:
                samples = self._queued[endpoint.number] = Samples(wants_listed_ids=request.method == "GET")
            for index, value in path_values:
                endpoint.add_path_value(index, value)
            self._add_request(endpoint, samples, exchange, call)
            if role:
                endpoint.roles.add(role, exchange)
            # A refusal tells about the role, and is not what the operation returns.
            if exchange.status and not (role and exchange.status in REFUSED_STATUSES):
                self._add_response(endpoint, samples, exchange, content_type, body)
        self._call_count += 1
        body_bytes = len(exchange.body or "") + _DECODED_SIZE_FACTOR * len(request.body or "")
        self._queued_bytes += _BYTES_PER_SAMPLE + body_bytes

    def _add_request(self, endpoint: Endpoint, samples: Samples, exchange: Exchange, call: Call) -> None:
        request, entry = exchange.request, exchange.entry
        if exchange.held:
            endpoint.held += 1
        else:
            endpoint.observed += 1
        if not 300 <= exchange.status < 400:
            endpoint.trailing_slash_votes += 1 if request.path[-1] == "/" else -1
        if exchange.page_title or "_trigger" in entry or "_effect" in entry or "_cause" in entry:
            _add_crawl_notes(endpoint, exchange, call)
            if exchange.held or entry.get("_effect") == "write":
                self.sequences.add(endpoint, exchange, call)
        if custom_headers := self.credentials.add_request(request, endpoint.credential_fields):
            samples.headers.append(custom_headers)
        endpoint.common_values.add_headers(request.headers, custom_headers)
        if "_form" in entry:
            fields = read_fields(entry["_form"])
            endpoint.forms.add(fields, *_decode_arguments(endpoint, request, call), is_held=exchange.held)
        # The calls of a batch share one body, so they would look like repeats of each other.
        if endpoint.is_new(request.body, *request.query) or (call.name and isinstance(request.value, list)):
            _add_arguments(endpoint, samples, exchange, call)
            if not endpoint.charset and (request.query or request.body):
                endpoint.charset = find_charset(exchange, self._page_charset)

    def _add_response(
        self, endpoint: Endpoint, samples: Samples, exchange: Exchange, content_type: str, body: ResponseBody
    ) -> None:
        # A 304 stands for the 200 that the browser had cached, and Chrome records that body.
        status = 200 if exchange.status == 304 else exchange.status
        count = endpoint.statuses[status] = endpoint.statuses.get(status, 0) + 1
        if count <= _MAX_HEADER_SAMPLES:
            for name, value in response_headers(exchange):
                if is_needed_header(name):
                    endpoint.add_response_header(status, name, is_number=value.isdecimal())
        has_body = status != 204 and not 300 <= status < 400 and endpoint.method != "HEAD"
        if has_body and (isinstance(body, DecodedBody) or endpoint.is_new(status, body or media_type(content_type))):
            samples.responses.setdefault((status, content_type), []).append(body)
            if "json" not in content_type:
                self.displayed_values.add_tables(exchange)
        if endpoint.may_sign_in and status < 400 and len(endpoint.issued_values) < _MAX_ISSUED_VALUES:
            add_issued_values(endpoint, exchange)


def _split_batch(exchange: Exchange, protocol: Protocol[Any], calls: list[Call]) -> Iterator[tuple[Call, ResponseBody]]:
    """Yield each call with its part of the response."""
    _, decoded = decode_body(exchange.content_type, exchange.body)
    if len(calls) == 1 and isinstance(decoded, list) and decoded:
        decoded = decoded[0]
    for call, part in zip(calls, protocol.split_response(calls, decoded), strict=True):
        yield call, "" if part is None or isinstance(part, Opaque) else DecodedBody(part)


def _add_arguments(endpoint: Endpoint, samples: Samples, exchange: Exchange, call: Call) -> None:
    """Queue the query and the body of a request that the endpoint has not seen before."""
    request = exchange.request
    endpoint.keep_request(request, call)
    if call.name or call.wire:
        endpoint.keep_fullest_call(call)

    parameters, arguments = _decode_arguments(endpoint, request, call)
    samples.query.append(parameters)
    endpoint.common_values.add_arguments(parameters, arguments, is_guess="_template" in exchange.entry)

    if call.arguments is not Opaque.MISSING or (call.name and request.media):
        media = endpoint.protocol.arguments_media or request.media or "application/octet-stream"
        bodies = samples.bodies.setdefault(media, [])
        if not isinstance(call.arguments, Opaque):
            bodies.append(arguments)
    elif _has_unrecorded_body(exchange):
        media = media_type(request.headers.get("content-type", "")) or ANY_MEDIA
        samples.bodies.setdefault(media, [])


def _decode_arguments(endpoint: Endpoint, request: Request, call: Call) -> tuple[dict[str, Any], Any]:
    """The query parameters and the call's arguments, with the JSON documents in them decoded."""
    parameters = {}
    if request.query:
        reserved = endpoint.protocol.reserved_parameters(call)
        query = [pair for pair in request.query if pair[0] not in reserved and not is_secret_parameter(*pair)]
        parameters = decode_documents(pairs_to_dict(query), endpoint.json_parameters)
    arguments = call.arguments
    if request.media in (FORM, MULTIPART) and isinstance(arguments, dict) and not endpoint.protocol.arguments_media:
        arguments = decode_documents(arguments, endpoint.json_fields)
    return parameters, arguments


def _has_unrecorded_body(exchange: Exchange) -> bool:
    """Whether the exporter may have dropped a large or binary body. Only a size of zero shows that there was none."""
    request = exchange.request
    size = request.headers.get("content-length", exchange.entry["request"].get("bodySize"))
    return request.method in ("POST", "PUT", "PATCH") and not request.body and size not in (0, "0")


def _add_crawl_notes(endpoint: Endpoint, exchange: Exchange, call: Call) -> None:
    """Add what the crawler wrote in the entry's `_` fields: the request's effect, its cause, and the control."""
    notes = endpoint.crawl_notes
    effect, cause = exchange.entry.get("_effect"), exchange.entry.get("_cause")
    if effect == "read":
        notes.is_allowed = True
    elif effect == "write":
        notes.sent_by_action += 1
    if cause == "page" and not exchange.held:
        notes.sent_by_page += 1
    if cause and (effect == "write" or not exchange.held or cause in ("page", "navigation")):
        notes.record_values(exchange.request, call, is_by_action=effect == "write")
    with suppress(AttributeError):  # another exporter's `_trigger` may not be an object
        trigger = exchange.entry.get("_trigger", {})
        _count_label(endpoint.controls, trigger.get("label"))
        _count_label(endpoint.pages, trigger.get("page") or exchange.page_title)


def _count_label(counts: Counter[str], label: object) -> None:
    if isinstance(label, str) and label and (label in counts or len(counts) < _MAX_LABELS):
        counts[label] += 1
