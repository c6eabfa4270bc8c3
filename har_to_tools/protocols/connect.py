"""Connect and Twirp with JSON: protobuf services at `/package.Service/Method`."""

import base64
import re
from collections.abc import Collection
from typing import Any

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import JSON, Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, CallFacts, CallLayout, Protocol

_PATH = re.compile(r".*/(?:[a-z]\w*\.)+[A-Z]\w*[a-z]\w*/[A-Za-z]\w*", re.A)
_VERSION_HEADER = "connect-protocol-version"
_QUERY_KEYS = ("connect", "encoding", "message", "base64", "compression")


class Connect(Protocol[Call]):
    """The path names the method. Connect also calls a method that has no side effects by GET."""

    name = "connect"
    is_named_by_path = True
    can_sign_in = True
    in_generated_clients = True
    arguments_media = JSON

    def calls(self, request: Request) -> list[Call]:
        if "." not in request.path or not _PATH.fullmatch(request.path):
            return []
        if request.method == "POST" and request.media == JSON and isinstance(request.value, dict):
            return [Call("", request.value, wire={"sends_version": _VERSION_HEADER in request.headers}, path_names=2)]
        if request.method == "GET" and isinstance(message := _query_message(request), dict):
            return [Call("", message, {"connect": "v1", "encoding": "json"}, "message", "query", path_names=2)]
        return []

    def facts(self, request: Request, call: Call) -> CallFacts:
        service, method = request.segments[-2:]
        if request.method == "GET":
            reason = "a Connect method without side effects"
            return CallFacts((method,), stated_effect="query", reason=reason, subject=service)
        return CallFacts(subject=service)

    def reserved_parameters(self, call: Call) -> Collection[str]:
        return _QUERY_KEYS if call.location == "query" else ()

    def layout(self, binding: Binding) -> CallLayout:
        if binding.envelope_in == "query":
            return CallLayout(binding.envelope, "query", "message", {"message": {}})
        return CallLayout({}, "body", "", {}, {_VERSION_HEADER: "1"} if binding.wire.get("sends_version") else {})

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        return {}  # a client may refuse fields that the response's message lacks


def _query_message(request: Request) -> Any:
    query = dict(request.query)
    if query.get("encoding") != "json" or query.get("compression", "identity") != "identity":
        return Opaque.TEXT
    text = query.get("message", "")
    try:
        return parse_json(base64.urlsafe_b64decode(f"{text}==") if query.get("base64") == "1" else text)
    except ValueError:
        return Opaque.TEXT
