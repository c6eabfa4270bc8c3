"""JSONP: a GET whose response is a script that passes JSON to the function that the query names."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.har.bodies import JSON, Opaque, parse_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, CallFacts, Message, is_plain_key, recorded_json, with_json
from har_to_tools.protocols.dispatch import Dispatch
from har_to_tools.protocols.mocks import empty_envelope

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse

# Replaces the app's own name for the function, which changes with each request.
_FUNCTION = "jsonpCallback"
_CALLBACK_KEY = re.compile(r"callback|jsonp|^cb$", re.I)
_NAME = r"[A-Za-z_$][\w$.]{0,99}"
# Servers may put a comment, or a test that the function exists, before the call.
_START = re.compile(rf"\ufeff?\s*(?:/\*\*/\s*)?(?:[^(){{}}\[<;&]{{1,200}}&&\s*)?({_NAME})\s*\(")
_HEAD_LENGTH = 400


class JsonpCall(Call, kw_only=True):
    """A call, with the function that its response must call."""

    function: str


class Jsonp(Dispatch):
    """A call names a function too, since the server may require one, and returns the JSON alone."""

    name = "jsonp"
    in_generated_clients = False

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        for exchange in exchanges:
            yield (exchange.request.query and _unwrap_exchange(exchange)) or exchange

    def calls(self, request: Request) -> list[Call]:
        callback = _find_callback(request) if request.method == "GET" else None
        if callback is None:
            return []
        key, function = callback
        (named,) = super().calls(request)[:1] or [Call("", Opaque.MISSING)]
        envelope = named.envelope | {key: _FUNCTION}
        return [JsonpCall(named.name, request.value, envelope, location="query", function=function)]

    def facts(self, request: Request, call: Call) -> CallFacts:
        return super().facts(request, call) if call.name else CallFacts()

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        response = await http.send(request)
        _, value = _read_script(response.text)
        return response if value is Opaque.TEXT else with_json(response, value)

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        function = calls[0].function if isinstance(calls[0], JsonpCall) else _FUNCTION
        return Message(f"{function}({recorded_json(empty_envelope(sample))});".encode(), media="text/javascript")


def _find_callback(request: Request) -> tuple[str, str] | None:
    """Return the parameter that names the function, as far as the request alone shows it."""
    is_script = request.headers.get("sec-fetch-dest") == "script"
    for key, value in request.query:
        if value == _FUNCTION or (is_script and _CALLBACK_KEY.search(key) and re.fullmatch(_NAME, value)):
            return key, value
    return None


def _read_script(text: str) -> tuple[str, Any]:
    """Return the function that a script calls, and its argument. That is `Opaque.TEXT` if the script is not JSONP."""
    start = _START.match(text[:_HEAD_LENGTH])
    call = text.rstrip("; \r\n\t") if start else ""
    if not start or not call.endswith(")"):
        return "", Opaque.TEXT
    return start[1], parse_json(call[start.end() : -1], exact=True)


def _unwrap_exchange(exchange: Exchange) -> Exchange | None:
    """Return a JSONP exchange as if a script had fetched the JSON. None if it is not JSONP."""
    request, body = exchange.request, exchange.body or ""
    if request.method != "GET" or body[:1] in ("{", "[", "<", b"{", b"[", b"<"):
        return None
    if exchange.held:
        _, function = _find_callback(request) or ("", "")
        value = None
    else:
        function, value = _read_script(body if isinstance(body, str) else body.decode(errors="replace"))
    names = (function, function.removeprefix("window."))
    if (
        not function
        or value is Opaque.TEXT
        or not any(text in names and is_plain_key(key) for key, text in request.query)
    ):
        return None
    request = copy(request)
    request.query = [(key, _FUNCTION if text in names and is_plain_key(key) else text) for key, text in request.query]
    return exchange.carrying(request, exchange.status, JSON, recorded_json(value))
