"""Responses that the gate makes itself: mocks for held requests, CORS preflights, and cached reads."""

import json
import re
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from msgspec import structs

from crawler.gate.exchange import GateExchange, GateResponse
from har_to_tools.har.bodies import is_json
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, Message
from har_to_tools.protocols.registry import recognise
from har_to_tools.words.splitting import is_plural, split_words, wordset

_READ_CACHE_SECONDS = 120
_CACHE_BYTES = 32 << 20
MAX_BODY_BYTES = 2 << 20
_ENTRY_OVERHEAD_BYTES = 2048  # an estimate for the headers and the key

_QUICK_REPEAT_SECONDS = 0.1
_REPEATS_BEFORE_DELAY = 5
_MAX_COUNTED_REPEATS = 16  # keeps the exponent small
_MAX_DELAY_SECONDS = 30.0

_CHECK_WORDS = wordset("validate validation verify check")
# A form that has the server check its values goes on only if it is told that they are good.
_APPROVAL = {"valid": True, "isValid": True, "is_valid": True, "available": True, "errors": [], "warnings": []}

_MAX_SHELL_BYTES = 200_000
_MAX_SHELL_CONTROLS = 2
_SHELL_TEXT_LIMIT = 300
_UNCACHEABLE_URL = re.compile(r"token|csrf|xsrf|nonce|session|captcha|auth|login|whoami|negotiate|EIO=", re.I)
_VOLATILE_HEADER = re.compile(r"^(sec-|if-)|referer|request-?id|trace|correlation|baggage|cache-control|pragma")
_CONTROL = re.compile(rb"<(a|button|input|select)\s", re.I)
_NOT_TEXT = re.compile(rb"<(script|style)\b.*?</\1>|<[^>]*>", re.S | re.I)


def _cors_headers(request: Request) -> list[tuple[str, str]]:
    origin = request.headers.get("origin")
    return [("Access-Control-Allow-Origin", origin), ("Access-Control-Allow-Credentials", "true")] if origin else []


def json_response(request: Request, value: object) -> GateResponse:
    """A response of the gate's own with a JSON body."""
    headers = [*_cors_headers(request), ("Cache-Control", "no-store"), ("Content-Type", "application/json")]
    return GateResponse(200, headers, json.dumps(value, default=lambda _: None).encode())


def preflight_response(request: Request) -> GateResponse:
    """Allow whatever a CORS preflight asks for. It is not sent, since some servers run the handler for any method."""
    return GateResponse(
        204,
        [
            *_cors_headers(request),
            ("Access-Control-Allow-Methods", request.headers["access-control-request-method"]),
            ("Access-Control-Allow-Headers", request.headers.get("access-control-request-headers", "")),
            ("Access-Control-Allow-Private-Network", "true"),
        ],
    )


class _Cached(NamedTuple):
    stored_at: float
    response: GateResponse


class ResponseCache:
    """Responses by key. The oldest are dropped when the total size is too large."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Cached] = OrderedDict()
        self._bytes = 0

    def put(self, key: Hashable, response: GateResponse) -> None:
        self._drop(key)
        self._entries[key] = _Cached(time.monotonic(), _copy(response))
        self._bytes += len(response.body) + _ENTRY_OVERHEAD_BYTES
        while self._bytes > _CACHE_BYTES:
            self._drop(next(iter(self._entries)))

    def get(self, key: Hashable, max_age: float = float("inf")) -> GateResponse | None:
        entry = self._entries.get(key)
        if entry and time.monotonic() - entry.stored_at < max_age:
            return _copy(entry.response)
        return None

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._bytes -= len(entry.response.body) + _ENTRY_OVERHEAD_BYTES


def _copy(response: GateResponse) -> GateResponse:
    """A copy without the parsed body, which the cache must neither keep nor share."""
    return GateResponse(response.status, response.headers, response.body)


class ReadCache:
    """Recent JSON reads. Nothing is written during a crawl, so a poll or a second visit need not load the site."""

    def __init__(self) -> None:
        self._responses = ResponseCache()

    def clear(self) -> None:
        self._responses = ResponseCache()

    def get(self, request: Request) -> GateResponse | None:
        return self._responses.get(self._key(request), _READ_CACHE_SECONDS)

    def note(self, exchange: GateExchange) -> None:
        """Keep the response if it is safe to use again."""
        request, response = exchange.request, exchange.response
        is_complete = response.status == 200 and not exchange.error and exchange.size <= MAX_BODY_BYTES
        is_plain_read = (
            exchange.decision.ground == "read" and is_json(response.media) and not response.header("set-cookie")
        )
        if is_complete and is_plain_read and not _UNCACHEABLE_URL.search(request.url):
            self._responses.put(self._key(request), response)

    @staticmethod
    def _key(request: Request) -> Hashable:
        headers = sorted((name, value) for name, value in request.headers.items() if not _VOLATILE_HEADER.search(name))
        return request.method, request.url, hash(request.body), hash(tuple(headers))


class _PathKey(NamedTuple):
    """A path under which a real response is kept."""

    origin: str
    segments: tuple[str, ...]
    is_exact: bool  # if false, the response came from a path below this one


class Mocks:
    """Makes successful responses for held requests, shaped like the real responses of the app."""

    def __init__(self) -> None:
        self._samples = ResponseCache()  # real JSON responses, by `_PathKey`
        self._shells: dict[str, GateResponse] = {}  # by origin
        self._repeats: dict[Hashable, tuple[int, float]] = {}  # the count, and the time of the last response

    def note(self, exchange: GateExchange) -> None:
        """Keep a real response as a model for later mocks."""
        request, response = exchange.request, exchange.response
        if response.status != 200 or exchange.size > MAX_BODY_BYTES or exchange.is_asset:
            return
        if is_json(response.media):
            segments = tuple(request.segments)
            for depth in range(len(segments) + 1):
                self._samples.put(_PathKey(request.origin, segments[:depth], depth == len(segments)), response)
        elif exchange.is_navigation and _is_shell(response):
            dropped = ("set-cookie", "cache-control", "etag")
            headers = [(name, value) for name, value in response.headers if name.lower() not in dropped]
            shell = GateResponse(200, [*headers, ("Cache-Control", "no-store")], response.body)
            self._shells.setdefault(request.origin, shell)

    def delay_for(self, key: Hashable) -> float:
        """Seconds to wait before responding. A held long poll repeats at once, so each quick repeat waits longer."""
        repeats, responded_at = self._repeats.get(key, (0, 0.0))
        now = time.monotonic()
        repeats = repeats + 1 if now - responded_at < _QUICK_REPEAT_SECONDS else 0
        delay = 0.0
        if repeats >= _REPEATS_BEFORE_DELAY:
            delay = min(2.0 ** (repeats - _REPEATS_BEFORE_DELAY), _MAX_DELAY_SECONDS)
        self._repeats[key] = min(repeats, _MAX_COUNTED_REPEATS), now + delay
        return delay

    def response_for(
        self, exchange: GateExchange, calls: list[Call] | None = None, sample: GateResponse | None = None
    ) -> GateResponse:
        """The mock response for a held request. Sets `exchange.is_shell` if that is the app's shell.

        The overlay gives the `calls` with their records, and a real response about records of that kind.
        """
        request = exchange.request
        headers = [*_cors_headers(request), ("Cache-Control", "no-store")]
        if exchange.is_navigation:
            shell = self._shells.get(request.origin)
            if shell and request.method == "GET" and exchange.decision.ground != "denied":
                exchange.is_shell = True  # the app's router still draws the page
                return shell
            return GateResponse(204, headers)  # the browser stays on the page
        protocol, sent_calls = recognise(request)
        calls, model = calls or sent_calls, sample.value if sample else self._nearest_sample(request)
        calls = [_approved(call) if _is_check(request, call) else call for call in calls]
        value = protocol.mock(request, calls, model)
        is_plain_read = request.method in SAFE_METHODS and protocol.is_named_by_path and not calls[0].record
        if is_plain_read and self._is_unseen_collection(request):
            value = value | {"data": []} if isinstance(value, dict) and "data" in value and "id" not in value else []
        if isinstance(value, Message):
            return GateResponse(200, [*headers, ("Content-Type", value.media)], value.body)
        if isinstance(value, str):
            return GateResponse(200, [*headers, ("Content-Type", "text/plain")], value.encode())
        return json_response(request, value)

    def _is_unseen_collection(self, request: Request) -> bool:
        """Whether the path ends in a plural, and no real response has come from it."""
        if not request.segments or self._samples.get(_PathKey(request.origin, tuple(request.segments), is_exact=True)):
            return False
        words = split_words(request.segments[-1])
        return bool(words) and is_plural(words[-1])

    def _nearest_sample(self, request: Request) -> object:
        """The real body from the nearest path: the record itself, its collection, or else any envelope of the app."""
        segments = tuple(request.segments)
        for depth in range(len(segments), -1, -1):
            for is_exact in (True, False):
                response = self._samples.get(_PathKey(request.origin, segments[:depth], is_exact))
                is_near = depth >= max(len(segments) - 1, 1) and (is_exact or depth == len(segments))
                if response and (is_near or (isinstance(response.value, dict) and "data" in response.value)):
                    return response.value
        return None


def _is_check(request: Request, call: Call) -> bool:
    """Whether the call's name starts or ends with a word for checking, as `/orders/validate` and `checkName` do."""
    words = split_words(next(iter(call.handlers), call.name) or "".join(request.segments[-1:]))
    return not _CHECK_WORDS.isdisjoint(words[:1] + words[-1:])


def _approved(call: Call) -> Call:
    sent = call.arguments if isinstance(call.arguments, dict) else {}
    return structs.replace(call, record=(call.record or sent) | _APPROVAL)


def _is_shell(response: GateResponse) -> bool:
    """Whether the page is the shell of a single-page app: scripts, with almost no text or controls."""
    if response.media != "text/html" or b"<script" not in response.body or len(response.body) > _MAX_SHELL_BYTES:
        return False
    has_controls = b"<form" in response.body or len(_CONTROL.findall(response.body)) > _MAX_SHELL_CONTROLS
    text = b"".join(_NOT_TEXT.sub(b" ", response.body).split())
    return len(text) < _SHELL_TEXT_LIMIT and not has_controls
