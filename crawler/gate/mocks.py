"""Responses that the gate gives itself: mocks for held requests, preflights, and repeats of recent reads."""

import json
import re
import time
from collections import OrderedDict
from collections.abc import Hashable

from crawler.gate.exchange import Exchange, GateResponse
from har_to_tools.har.bodies import is_json
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Message
from har_to_tools.protocols.registry import recognise
from har_to_tools.words.splitting import is_plural, split_words

_FRESH_SECONDS = 120
_QUICK_REPEAT_SECONDS = 0.1
_FREE_REPEATS = 5
_LONGEST_DELAY_SECONDS = 30.0
_CACHE_BYTES = 32 << 20
_LARGEST_KEPT = 2 << 20
_CHANGES_BY_DESIGN = re.compile(r"token|csrf|xsrf|nonce|session|captcha|auth|login|whoami|negotiate|EIO=", re.I)
_VARIES_BY_CHANCE = re.compile(r"^(sec-|if-)|referer|request-?id|trace|correlation|baggage|cache-control|pragma")
_CONTROL = re.compile(rb"<(a|button|input|select)\s", re.I)
_SCRIPT_OR_STYLE = re.compile(rb"<(script|style)\b.*?</\1>|<[^>]*>", re.S | re.I)


def cors_headers(request: Request) -> list[tuple[str, str]]:
    origin = request.headers.get("origin")
    return [("Access-Control-Allow-Origin", origin), ("Access-Control-Allow-Credentials", "true")] if origin else []


def preflight(request: Request) -> GateResponse:
    """Answered here, since some servers run the handler whatever the method."""
    asked = request.headers
    return GateResponse(
        204,
        [
            *cors_headers(request),
            ("Access-Control-Allow-Methods", asked["access-control-request-method"]),
            ("Access-Control-Allow-Headers", asked.get("access-control-request-headers", "")),
            ("Access-Control-Allow-Private-Network", "true"),
        ],
    )


class _Recent:
    """Responses by key, the oldest dropped past a total size."""

    def __init__(self) -> None:
        self._responses: OrderedDict[Hashable, tuple[float, GateResponse]] = OrderedDict()
        self._bytes = 0

    def put(self, key: Hashable, response: GateResponse) -> None:
        self._drop(key)
        self._responses[key] = (time.monotonic(), GateResponse(response.status, response.headers, response.body))
        self._bytes += len(response.body) + 2048
        while self._bytes > _CACHE_BYTES:
            self._drop(next(iter(self._responses)))

    def get(self, key: Hashable, max_age: float = float("inf")) -> GateResponse | None:
        at, response = self._responses.get(key, (0.0, None))
        return (
            GateResponse(response.status, response.headers, response.body)
            if response and time.monotonic() - at < max_age
            else None
        )

    def _drop(self, key: Hashable) -> None:
        if dropped := self._responses.pop(key, None):
            self._bytes -= len(dropped[1].body) + 2048


class RepeatedReads:
    """Nothing is written during a crawl, so a read repeated by polling or a revisit need not load the site."""

    def __init__(self) -> None:
        self._recent = _Recent()

    def clear(self) -> None:
        self._recent = _Recent()

    def get(self, request: Request) -> GateResponse | None:
        return self._recent.get(self._key(request), _FRESH_SECONDS)

    def note(self, exchange: Exchange) -> None:
        request, response = exchange.request, exchange.response
        is_whole = response.status == 200 and not exchange.error and exchange.size <= _LARGEST_KEPT
        is_plain_read = (
            exchange.decision.ground == "read" and is_json(response.media) and not response.header("set-cookie")
        )
        if is_whole and is_plain_read and not _CHANGES_BY_DESIGN.search(request.url):
            self._recent.put(self._key(request), response)

    @staticmethod
    def _key(request: Request) -> Hashable:
        headers = tuple(sorted(pair for pair in request.headers.items() if not _VARIES_BY_CHANCE.search(pair[0])))
        return request.method, request.url, hash(request.body), hash(headers)


class Mocks:
    """Answers held requests with success, shaped like the responses that the app has really given."""

    def __init__(self) -> None:
        self._real = _Recent()
        self._shells: dict[str, GateResponse] = {}
        self._repeats: dict[Hashable, tuple[int, float]] = {}

    def note(self, exchange: Exchange) -> None:
        request, response = exchange.request, exchange.response
        if response.status != 200 or exchange.size > _LARGEST_KEPT or exchange.is_asset:
            return
        if is_json(response.media):
            for depth in range(len(request.segments) + 1):
                self._real.put((request.origin, *request.segments[:depth], depth == len(request.segments)), response)
        elif exchange.is_navigation and _is_shell(response):
            headers = [
                pair for pair in response.headers if pair[0].lower() not in ("set-cookie", "cache-control", "etag")
            ]
            self._shells.setdefault(
                request.origin, GateResponse(200, [*headers, ("Cache-Control", "no-store")], response.body)
            )

    def delay_for(self, key: Hashable) -> float:
        """A held long poll asks again as soon as it is answered, so each quick repeat waits longer."""
        repeats, answered = self._repeats.get(key, (0, 0.0))
        now = time.monotonic()
        repeats = repeats + 1 if now - answered < _QUICK_REPEAT_SECONDS else 0
        delay = min(2.0 ** (repeats - _FREE_REPEATS), _LONGEST_DELAY_SECONDS) if repeats >= _FREE_REPEATS else 0.0
        self._repeats[key] = min(repeats, 16), now + delay
        return delay

    def answer(self, exchange: Exchange) -> GateResponse:
        request = exchange.request
        headers = [*cors_headers(request), ("Cache-Control", "no-store")]
        if exchange.is_navigation:
            shell = self._shells.get(request.origin)
            if shell and request.method == "GET" and exchange.decision.ground != "denied":
                exchange.is_shell = True  # the client's router draws the page all the same
                return shell
            return GateResponse(204, headers)  # the browser stays on the page
        protocol, calls = recognise(request)
        value = protocol.mock(request, calls, self._like(request))
        if request.method in SAFE_METHODS and protocol.is_named_by_path and not self._real.get(self._exact(request)):
            words = split_words(request.segments[-1]) if request.segments else ()
            value = [] if words and is_plural(words[-1]) else value
        if isinstance(value, Message):
            return GateResponse(200, [*headers, ("Content-Type", value.media)], value.body)
        if isinstance(value, str):
            return GateResponse(200, [*headers, ("Content-Type", "text/plain")], value.encode())
        body = json.dumps(value, default=lambda _: None).encode()
        return GateResponse(200, [*headers, ("Content-Type", "application/json")], body)

    @staticmethod
    def _exact(request: Request) -> Hashable:
        return request.origin, *request.segments, True

    def _like(self, request: Request) -> object:
        """The response from the nearest path: the record itself, its collection, or else any envelope of the app."""
        segments = request.segments
        for depth in range(len(segments), -1, -1):
            for is_exact in (True, False):
                response = self._real.get((request.origin, *segments[:depth], is_exact))
                is_near = depth >= max(len(segments) - 1, 1) and (is_exact or depth == len(segments))
                if response and (is_near or (isinstance(response.value, dict) and "data" in response.value)):
                    return response.value
        return None


def _is_shell(response: GateResponse) -> bool:
    """A page that is all script and no text."""
    if response.media != "text/html" or b"<script" not in response.body or len(response.body) > 200_000:
        return False
    has_controls = b"<form" in response.body or len(_CONTROL.findall(response.body)) > 2
    return len(b"".join(_SCRIPT_OR_STYLE.sub(b" ", response.body).split())) < 300 and not has_controls
