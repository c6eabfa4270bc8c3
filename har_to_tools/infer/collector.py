"""One pass over the exchanges, in memory that grows with the API and not with the recording."""

import re
from collections import Counter
from contextlib import suppress
from urllib.parse import unquote

from har_to_tools.har.bodies import ANY_MEDIA, JSON, Opaque, decode_body, fields, media_type
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.infer.credentials import Credentials, is_sign_in_secret, response_headers, set_cookies, strings
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.segments import PARAMETER, is_value, pieces
from har_to_tools.infer.selection import Filters, Kind, classify
from har_to_tools.infer.shape import Shape, ValueBudget, json_pointer
from har_to_tools.infer.shown import ShownValues
from har_to_tools.privacy.masking import is_secret_parameter
from har_to_tools.protocols.base import Call
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.words import Sense, said_by
from har_to_tools.words.fields import GENERIC_IDS
from har_to_tools.words.lexicon import is_prefix, is_reserved
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.splitting import PROGRAMMED

MAX_PAGES = 2_000
_MAX_SCRIPT_CHARS = 32 << 20
_FIRST_BATCH_BYTES = 1 << 20
_LARGEST_BATCH_BYTES = 16 << 20
_BYTES_PER_SAMPLE = 600
# Names are folded into a parameter early once this many listed ones, or this many of any kind, share a place.
_MANY_LISTED = 8
_MANY_SIBLINGS = 500
_SIGN_IN = re.compile(r"log_?-?[io]n|sign_?-?in|auth|token|session|security_check|connect", re.I)


class _Place:
    """A path prefix, and the names seen after it."""

    __slots__ = ("children", "listed", "listed_children", "pieces")

    def __init__(self, path: tuple[str, ...]) -> None:
        self.pieces = path
        self.children: dict[str, _Place] = {}
        self.listed: set[str | int] = set()  # the ids that a request to this very prefix returned
        self.listed_children = 0

    def is_crowded_with(self, piece: str) -> bool:
        if self.listed_children >= _MANY_LISTED and piece in self.listed:
            return True
        is_root = not self.pieces or is_prefix(self.pieces[-1])
        is_full = len(self.children) >= _MANY_SIBLINGS * (10 if is_root else 1)
        return is_full and piece not in self.children and not is_reserved(piece) and not _may_be_a_handler(piece)


def _may_be_a_handler(piece: str) -> bool:
    """However many handlers share a folder, each is an operation of its own."""
    return PROGRAMMED.search(piece) is not None or said_by(piece).sense >= Sense.FORM


class Collector:
    def __init__(self, filters: Filters, overrides: Overrides) -> None:
        self.endpoints: dict[tuple[_Place, str, str], Endpoint] = {}
        self.pages: dict[tuple[str, tuple[str, ...]], None] = {}
        self.left_out: Counter[Kind] = Counter()
        self.credentials = Credentials()
        self.scripts: dict[str, str] = {}  # by URL; a name that they hold is the API's
        self.shown = ShownValues()
        self._script_chars = 0
        self._filters = filters
        self._overrides = overrides
        self._roots: dict[str, _Place] = {}
        self._budget = ValueBudget()
        self._waiting: dict[Endpoint, _Place] = {}
        self._waiting_bytes = 0
        self._batch_bytes = _FIRST_BATCH_BYTES

    def add(self, exchange: Exchange) -> None:
        kind = classify(exchange, self._filters)
        request = exchange.request
        if kind in ("call", "page") and ("cookie" in request.headers or request.method != "GET" or kind == "page"):
            self.credentials.note_response(exchange)
        if kind == "call":
            self._add_calls(exchange)
            if self._waiting_bytes > self._batch_bytes:
                self.absorb()
            return
        self.left_out[kind] += 1
        if kind == "asset" and "script" in exchange.content_type:
            self._add_script(exchange)
        if kind == "page" and len(self.pages) < MAX_PAGES:
            self.pages[request.origin, self._locate(request)[0].pieces] = None
            self.shown.add_tables(exchange)

    def absorb(self) -> None:
        for endpoint, place in self._waiting.items():
            endpoint.absorb(self._budget)
            if len(place.children) >= _MANY_LISTED and endpoint.method == "GET":
                place.listed |= _listed_ids(endpoint)
                place.listed_children = len(place.listed.intersection(place.children))
        self._waiting, self._waiting_bytes = {}, 0
        self._batch_bytes = min(2 * self._batch_bytes, _LARGEST_BATCH_BYTES)

    def _add_script(self, exchange: Exchange) -> None:
        """A script that is no plain file, or has a query beyond a version, may be made for the user."""
        request, body = exchange.request, exchange.body or ""
        is_built = request.path.endswith((".js", ".mjs")) and len(request.query) < 2
        if is_built and request.url not in self.scripts and self._script_chars < _MAX_SCRIPT_CHARS:
            self.scripts[request.url] = body if isinstance(body, str) else body.decode(errors="replace")
            self._script_chars += len(body)

    def _locate(self, request: Request) -> tuple[_Place, list[tuple[int, str]]]:
        place = self._roots.get(request.origin) or self._roots.setdefault(request.origin, _Place(()))
        values = []
        before = ""
        for segment in request.segments:
            for piece in pieces(segment) if segment else ():
                key = piece
                is_id = is_value(piece, before) or (
                    len(place.children) >= _MANY_LISTED and place.is_crowded_with(piece)
                )
                if is_id and not self._overrides.keeps_literal(place.pieces, piece):
                    values.append((len(place.pieces), piece))
                    key = PARAMETER
                place = place.children.get(key) or place.children.setdefault(key, _Place((*place.pieces, key)))
                before = key
        return place, values

    def _add_calls(self, exchange: Exchange) -> None:
        request = exchange.request
        protocol, calls = recognise(request)
        if protocol.is_transport:
            self.left_out["asset"] += 1
            return
        place, path_values = self._locate(request)
        responses = [(exchange.content_type, exchange.body or "")]
        if len(calls) > 1 or (calls[0].name and isinstance(request.value, list)):
            response = decode_body(exchange.content_type, exchange.body)[1]
            parts = protocol.split_response(
                calls, response[0] if len(calls) == 1 and isinstance(response, list) and response else response
            )
            responses = [(JSON, "" if part is None or isinstance(part, Opaque) else (part,)) for part in parts]  # type: ignore[misc]
        for call, (content_type, body) in zip(calls, responses, strict=True):
            key = (place, request.method, call.name)
            endpoint = self.endpoints.get(key)
            if endpoint is None:
                referer = request.headers.get("referer", "")
                endpoint = Endpoint(request.method, request.origin, place.pieces, protocol, call, referer)
                endpoint.may_sign_in = request.method != "GET" and bool(_SIGN_IN.search(request.path + call.name))
                self.endpoints[key] = endpoint
                self.shown.add_headers(exchange)
            self._waiting[endpoint] = place
            for index, value in path_values:
                endpoint.note_path_value(index, value)
            self._add_request(endpoint, exchange, call)
            if exchange.status:
                self._add_response(endpoint, exchange, content_type, body)
        self._waiting_bytes += _BYTES_PER_SAMPLE + len(exchange.body or "") + 4 * len(request.body or "")

    def _add_request(self, endpoint: Endpoint, exchange: Exchange, call: Call) -> None:
        request = exchange.request
        if exchange.held:
            endpoint.held += 1
        else:
            endpoint.observed += 1
        if not 300 <= exchange.status < 400:
            endpoint.slashes += 1 if request.path[-1] == "/" else -1
        if exchange.page_title or not exchange.entry.keys().isdisjoint(("_trigger", "_effect", "_cause")):
            _add_crawl_notes(endpoint, exchange, call)
        if headers := self.credentials.read(request, endpoint.carriers):
            endpoint.queue(endpoint.headers, headers)
        if not endpoint.is_new(request.body, *request.query) and not (call.name and isinstance(request.value, list)):
            return
        endpoint.note_probe(request, call)
        if call.name or call.wire:
            endpoint.prefer(call)
        skipped = endpoint.protocol.reserved_parameters(call)
        pairs = (pair for pair in request.query if pair[0] not in skipped and not is_secret_parameter(*pair))
        endpoint.queue(endpoint.query, fields(pairs) if request.query else {})
        if call.arguments is not Opaque.MISSING or (call.name and request.media):
            media = endpoint.protocol.arguments_media or request.media or "application/octet-stream"
            shape = endpoint.bodies.get(media) or endpoint.bodies.setdefault(media, Shape(""))
            if not isinstance(call.arguments, Opaque):
                endpoint.queue(shape, call.arguments)
        elif _body_went_unrecorded(exchange):
            endpoint.bodies.setdefault(media_type(request.headers.get("content-type", "")) or ANY_MEDIA, Shape(""))

    def _add_response(self, endpoint: Endpoint, exchange: Exchange, content_type: str, body: object) -> None:
        # A 304 stands for the 200 that the browser had cached, and Chrome records that body.
        status = 200 if exchange.status == 304 else exchange.status
        endpoint.statuses[status] += 1
        has_body = status != 204 and not 300 <= status < 400 and endpoint.method != "HEAD"
        if has_body and (isinstance(body, tuple) or endpoint.is_new(status, body or media_type(content_type))):
            endpoint.queue_response(status, content_type, body)
            if "json" not in content_type:
                self.shown.add_tables(exchange)
        if endpoint.may_sign_in and status < 400 and len(endpoint.issued) < 256:
            _note_issued(endpoint, exchange)


def _body_went_unrecorded(exchange: Exchange) -> bool:
    """Exporters drop large and binary bodies. Only a stated size of zero shows that there was none."""
    request = exchange.request
    size = request.headers.get("content-length", exchange.entry["request"].get("bodySize"))
    return request.method in ("POST", "PUT", "PATCH") and not request.body and size not in (0, "0")


def _listed_ids(endpoint: Endpoint) -> set[str | int]:
    return {
        value
        for response in endpoint.successes()
        for keys, shape in response.walk()
        if len(keys) <= 3 and 0 in keys and shape.name in GENERIC_IDS
        for value in shape.values
    }


def _add_crawl_notes(endpoint: Endpoint, exchange: Exchange, call: Call) -> None:
    notes, effect, cause = endpoint.circumstances, exchange.entry.get("_effect"), exchange.entry.get("_cause")
    notes.is_allowed |= effect == "read"
    notes.by_action += effect == "write"
    notes.by_page += cause == "page" and not exchange.held
    if cause and (effect == "write" or not exchange.held or cause in ("page", "navigation")):
        notes.note_values(exchange.request, call, is_by_action=effect == "write")
    with suppress(AttributeError):
        trigger = exchange.entry.get("_trigger", {})
        page = trigger.get("page") or exchange.page_title
        for seen, text in ((endpoint.controls, trigger.get("label")), (endpoint.pages, page)):
            if isinstance(text, str) and text and (text in seen or len(seen) < 32):
                seen[text] += 1


def _note_issued(endpoint: Endpoint, exchange: Exchange) -> None:
    sent = exchange.request
    names = [str(keys[-1]) for keys, _ in strings(sent.value) if keys]
    if not any(map(is_sign_in_secret, names)) and "password" not in sent.text and "authorization" not in sent.headers:
        return
    endpoint.issued[""] = ("body", "")  # marks a sign-in even where its response was not recorded
    for keys, value in strings(decode_body(exchange.content_type, exchange.body)[1]):
        endpoint.issued[value.removeprefix("Bearer ")] = ("body", json_pointer(keys))
    if isinstance(exchange.body, str) and JWT.fullmatch(exchange.body):
        endpoint.issued[exchange.body] = ("body", "")
    for name, value in response_headers(exchange):
        endpoint.issued.setdefault(value.removeprefix("Bearer "), ("header", name))
    for name, value in set_cookies(exchange):
        endpoint.issued.setdefault(unquote(value.partition(";")[0]), ("cookie", name))
