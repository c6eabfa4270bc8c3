"""tRPC 10 and 11 over HTTP: single calls, batches and streamed batches, with or without superjson."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import urlencode

from msgspec.structs import replace

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import JSON, MULTIPART, Opaque, parse_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols import superjson
from har_to_tools.protocols.base import (
    MAX_BATCH_CALLS,
    Call,
    CallFacts,
    CallLayout,
    EncodingContext,
    FailureRule,
    FieldTest,
    Message,
    Protocol,
    as_object,
    recorded_json,
)
from har_to_tools.protocols.dispatch import SCRIPT
from har_to_tools.protocols.mocks import mock_write_response
from har_to_tools.words.verbs import read_verb, verb_words

_PROCEDURE = re.compile(r"[A-Za-z_$][\w$.-]{0,119}", re.A)
_OWN_KEYS = ("batch", "input")
# These describe the batch, or ask for a stream, which a single call does not get.
_BATCH_HEADERS = ("trpc-accept", "trpc-batch-mode", "content-length", "accept")
_JSON_LINES = "application/jsonl"
_MAX_PROMISE_DEPTH = 8


class _SingleRequest(Request):
    """One call of a batch, as it would be sent by itself."""

    __slots__ = ()


class TrpcCall(Call, kw_only=True):
    """A call of one procedure."""

    is_readable: bool = True


class Trpc(Protocol[TrpcCall]):
    """Each procedure is an operation, and is called without a batch: `GET /api/trpc/order.byId?input={"id":5}`."""

    name = "trpc"
    in_generated_clients = True
    arguments_media = JSON
    signed_out_pattern = '"UNAUTHORIZED"'
    failure_rules = (
        FailureRule((FieldTest("message", "is_truthy"),), "the response has an error", "message", within="error"),
        FailureRule((FieldTest("error", "is_not_null"),), "the response has an error", "error"),
    )

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        for exchange in exchanges:
            request = exchange.request
            requests = _single_requests(request) if "trpc" in request.url or "batch=" in request.url else []
            if not requests:
                yield exchange
            elif not _is_batch(request):
                yield exchange.with_request(requests[0])
            else:
                for single, part in zip(requests, _split_response(exchange, len(requests)), strict=True):
                    yield exchange.carrying(single, _status_of(part, exchange.status), JSON, recorded_json(part))

    def calls(self, request: Request) -> list[TrpcCall]:
        names = _procedures(request)
        if not names:
            return []
        if not _is_batch(request):
            return [_read_call(request)]
        singles = _single_requests(request)
        if not singles:
            return [TrpcCall(name, Opaque.TEXT, is_readable=False) for name in names]
        return [replace(_read_call(single), request=single) for single in singles]

    def facts(self, request: Request, call: TrpcCall) -> CallFacts:
        if not call.is_readable:
            return CallFacts((call.name,), stated_effect="unreadable", reason="a tRPC call whose input is unreadable")
        action = call.name.rpartition(".")[2]
        if request.method == "GET":  # servers refuse a mutation that is sent by GET
            return CallFacts((action,), stated_effect="query", reason="a tRPC query")
        words = verb_words(action)
        if read_verb(words) or words[:1] == ("by",):  # a client can be set up to POST its queries too
            return CallFacts()
        return CallFacts(stated_effect="change", reason="a tRPC mutation")

    def reserved_parameters(self, call: TrpcCall) -> Collection[str]:
        return _OWN_KEYS

    def layout(self, binding: Binding) -> CallLayout:
        wrapper = superjson.VALUE_KEY if binding.wire.get("superjson") else ""
        is_complete = binding.wire.keys() <= {"superjson"}
        return CallLayout({}, binding.envelope_in, binding.arguments_key, {}, wrapper=wrapper, is_complete=is_complete)

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        if binding.wire.get("is_form"):
            return Message(arguments, media=MULTIPART)
        if binding.wire.get("superjson") and arguments is not Opaque.MISSING:
            arguments = superjson.wrap(arguments, binding.wire.get("types"))
        if binding.envelope_in == "query":
            return Message(Opaque.MISSING, {} if arguments is Opaque.MISSING else {"input": write_json(arguments)})
        # Version 11 refuses a POST without this media type, even if it has no input.
        return Message(b"" if arguments is Opaque.MISSING else write_json(arguments).encode(), media=JSON)

    def result_of(self, handler: str, response: Any) -> Any:
        data = as_object(as_object(response).get("result")).get("data")
        return data.get(superjson.VALUE_KEY, data) if isinstance(data, dict) else data

    def mock(self, request: Request, calls: list[TrpcCall], sample: Any) -> Any:
        is_wrapped = any(call.wire.get("superjson") for call in calls)

        def transform(value: Any) -> Any:
            return {superjson.VALUE_KEY: value} if is_wrapped else value

        records = [call.record or mock_write_response(None, call.arguments) for call in calls]
        if _JSON_LINES in (request.headers.get("trpc-accept"), request.headers.get("accept")):
            head = {str(index): [[{"result": {"data": record}}]] for index, record in enumerate(records)}
            return Message(f"{recorded_json(transform(head))}\n".encode(), media=JSON)
        parts = [{"result": {"data": transform(record)}} for record in records]
        if "trpc-batch-mode" in request.headers:  # the stream of version 10 has one member on each line
            lines = ",".join(f'"{index}":{recorded_json(part)}\n' for index, part in enumerate(parts))
            return Message(f"{{{lines}}}".encode(), media=JSON)
        return parts if _is_batch(request) else parts[0]


def _is_batch(request: Request) -> bool:
    return ("batch", "1") in request.query


def _input_of(request: Request) -> Any:
    """Return the request's input, still transformed. It is `Opaque.TEXT` if it cannot be read."""
    if request.method == "POST":
        return request.value
    texts = [value for key, value in request.query if key == "input" and value]
    if len(texts) > 1:
        return Opaque.TEXT
    return parse_json(texts[0]) if texts else Opaque.MISSING


def _procedures(request: Request) -> list[str]:
    """Return the names of the procedures in the path. Empty if the request is not tRPC."""
    if request.method not in ("GET", "POST") or not request.segments:
        return []
    is_known = isinstance(request, _SingleRequest) or "/trpc/" in request.path
    if not is_known and not (_is_batch(request) and _has_numbered_inputs(request)):
        return []
    names = request.segments[-1].split(",")
    is_valid = names != ["trpc"] and all(map(_PROCEDURE.fullmatch, names)) and (len(names) == 1 or _is_batch(request))
    return names if is_valid and len(names) <= MAX_BATCH_CALLS and not is_asset_path(request) else []


def _has_numbered_inputs(request: Request) -> bool:
    """Whether it is a batch of a router under another name: its only parameters hold inputs by position."""
    inputs = _input_of(request)
    has_only_own_keys = all(key in _OWN_KEYS for key, _ in request.query)
    is_numbered = isinstance(inputs, dict) and all(map(str.isdigit, inputs))
    return has_only_own_keys and is_numbered and "." in request.segments[-1] and not SCRIPT.search(request.path)


def _single_requests(request: Request) -> list[Request]:
    """Return a request for each call. Empty if it is not tRPC, or if the inputs of its batch cannot be read."""
    names, inputs = _procedures(request), _input_of(request)
    if not names:
        return []
    others = [pair for pair in request.query if pair[0] not in _OWN_KEYS]
    base = request.origin + request.path.rstrip("/").rpartition("/")[0]
    if not _is_batch(request):  # the empty `input` only makes `recognise` ask the protocols
        query = urlencode(request.query or [("input", "")])
        return [_SingleRequest(request.method, f"{base}/{names[0]}?{query}", request.headers, request.body)]
    if inputs is not Opaque.MISSING and (not isinstance(inputs, dict) or request.media == MULTIPART):
        return []
    by_position = as_object(inputs)
    if not by_position.keys() <= set(map(str, range(len(names)))):
        return []
    headers = {name: value for name, value in request.headers.items() if name not in _BATCH_HEADERS}
    requests: list[Request] = []
    for index, name in enumerate(names):
        text = recorded_json(by_position[str(index)]) if str(index) in by_position else ""
        if request.method == "GET":
            requests.append(_SingleRequest("GET", f"{base}/{name}?{urlencode([*others, ('input', text)])}", headers))
        else:
            body_headers = headers | {"content-type": JSON, "content-length": str(len(text))}
            requests.append(_SingleRequest("POST", f"{base}/{name}?{urlencode(others)}", body_headers, text))
    return requests


def _read_call(request: Request) -> TrpcCall:
    value = _input_of(request)
    call = TrpcCall(request.segments[-1], value, path_names=1, is_readable=value not in (Opaque.TEXT, Opaque.BINARY))
    if request.method == "GET":
        call.location, call.arguments_key = "query", "input"
    if request.media == MULTIPART:
        call.wire = {"is_form": True}
    elif superjson.is_wrapped(value):
        call.arguments, types = superjson.unwrap(value)
        call.wire = {"superjson": True} | ({"types": types} if types else {})
    is_empty_query = request.method == "GET" and call.arguments is Opaque.MISSING
    if not isinstance(call.arguments, dict) and not is_empty_query:
        call.wire["is_not_object"] = True
    return call


def _split_response(exchange: Exchange, count: int) -> list[Any]:
    """Return what each call would have got by itself; None where that is not known."""
    body = exchange.body or ""
    text = body if isinstance(body, str) else body.decode(errors="replace")
    value = parse_json(text)
    if value is Opaque.TEXT:
        return _read_stream(text, count)
    if isinstance(value, list):
        value = {str(index): part for index, part in enumerate(value)}
    return [as_object(value).get(str(index)) for index in range(count)]


def _read_stream(text: str, count: int) -> list[Any]:
    """Read the stream of version 11: a line with a promise for each call, and then a line for each promise."""
    lines = [parse_json(line) for line in text.split("\n") if line.strip()]
    is_wrapped = bool(lines) and superjson.is_wrapped(lines[0])
    head, *chunks = [line[superjson.VALUE_KEY] if superjson.is_wrapped(line) else line for line in lines] or [None]
    settled = {repr(chunk[0]): chunk[2] for chunk in chunks if isinstance(chunk, list) and len(chunk) == 3}

    def resolve(encoded: Any, depth: int) -> Any:
        """`encoded` is `[[value], [key, kind, id], ...]`, with a key for each promise. A null key is the whole."""
        if not isinstance(encoded, list) or not encoded or not isinstance(encoded[0], list):
            return None
        value = next(iter(encoded[0]), None)
        for promise in encoded[1:] if depth < _MAX_PROMISE_DEPTH else ():
            if isinstance(promise, list) and len(promise) == 3:
                result = resolve(settled.pop(repr(promise[2]), None), depth + 1)
                value = result if promise[0] is None else as_object(value) | {str(promise[0]): result}
        return value

    parts = [resolve(as_object(head).get(str(index)), 0) for index in range(count)]
    return [_wrap_part(part) if is_wrapped else part for part in parts]


def _wrap_part(part: Any) -> Any:
    """Apply superjson to the data or the error alone, as the response to a single call does."""
    if not isinstance(part, dict):
        return None
    if "error" in part:
        return {"error": {superjson.VALUE_KEY: part["error"]}}
    return {"result": {"data": {superjson.VALUE_KEY: as_object(part.get("result")).get("data")}}}


def _status_of(part: Any, batch_status: int) -> int:
    if not isinstance(part, dict):
        return batch_status if batch_status != 207 else 200
    if "error" not in part:
        return 200
    error = as_object(part["error"])
    status = as_object(as_object(error.get(superjson.VALUE_KEY, error)).get("data")).get("httpStatus")
    return status if isinstance(status, int) and 400 <= status <= 599 else 500
