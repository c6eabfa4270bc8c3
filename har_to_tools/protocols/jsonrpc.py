"""JSON-RPC 1.0 and 2.0, batches included."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import (
    Call,
    CallFacts,
    CallLayout,
    FailureRule,
    FieldTest,
    Protocol,
    as_object,
)
from har_to_tools.protocols.mocks import echo_fields
from har_to_tools.words.splitting import looks_random

CALL_NAME = re.compile(r"[^\W\d][\w./:-]{1,79}")


class JsonRpcCall(Call, kw_only=True):
    """A JSON-RPC call with its request id."""

    id: object  # the response to this call repeats it


class JsonRpc(Protocol[JsonRpcCall]):
    """Calls such as `{"jsonrpc": "2.0", "method": "user.get", "params": {}, "id": 1}`."""

    name = "jsonrpc"
    in_generated_clients = True
    id_fields: ClassVar[Mapping[str, int]] = {"id": 1}
    selector_arguments = ("method",)
    failure_rules: tuple[FailureRule, ...] = (
        FailureRule((FieldTest("error", "is_not_null"),), "the response has an error", "error"),
    )

    def calls(self, request: Request) -> list[JsonRpcCall]:
        messages = request.value if isinstance(request.value, list) else [request.value]
        if request.method != "POST" or not all(map(_is_call, messages)):
            return []
        return [_read_call(message) for message in messages]

    def facts(self, request: Request, call: JsonRpcCall) -> CallFacts:
        inner = inner_method(call.arguments)
        if call.name == "call" and request.segments:  # the path names the operation, or the arguments do
            return CallFacts(inner or (request.segments[-1],))
        return CallFacts((call.name, *inner))

    def layout(self, binding: Binding) -> CallLayout:
        constants = binding.envelope | dict(self.id_fields)
        return super().layout(binding)._replace(constants=constants, defaults=_default_fields(constants))

    def split_response(self, calls: list[JsonRpcCall], response: Any) -> list[Any]:
        if not isinstance(response, list):
            return super().split_response(calls, response)
        by_id = {repr(part.get("id")): part for part in response if isinstance(part, dict)}
        return [by_id.get(repr(call.id)) for call in calls]

    def result_of(self, handler: str, response: Any) -> Any:
        return as_object(response).get("result")

    def echo_ids(self, request: Request, response: Any) -> None:
        echo_fields(request.value, response, ("id",))

    def mock(self, request: Request, calls: list[JsonRpcCall], sample: Any) -> Any:
        responses = [{"jsonrpc": "2.0", "id": call.id, "result": call.record or {}} for call in calls]
        return responses if isinstance(request.value, list) else responses[0]


def inner_method(arguments: Any) -> tuple[str, ...]:
    """Return the method that a general call names among its arguments, if it names one."""
    name = arguments.get("method") if isinstance(arguments, dict) else None
    return (name,) if isinstance(name, str) else ()


def _default_fields(message: dict[str, Any]) -> dict[str, Any]:
    """Version 1, which has no `jsonrpc` field, requires `params` even when there are no arguments."""
    return {} if "jsonrpc" in message else {"params": []}


def _is_call(message: Any) -> bool:
    if not isinstance(message, dict) or not isinstance(name := message.get("method"), str):
        return False
    is_rpc = "jsonrpc" in message or message.keys() - {"version"} == {"method", "params", "id"}
    return is_rpc and CALL_NAME.fullmatch(name) is not None and not looks_random(name)


def _read_call(message: dict[str, Any]) -> JsonRpcCall:
    envelope = {"jsonrpc": "2.0"} if "jsonrpc" in message else {}
    return JsonRpcCall(
        message["method"],
        message.get("params", Opaque.MISSING),
        envelope | {"method": message["method"]},
        "params",
        is_opaque=message["method"] == "call",  # the path or the arguments name the operation
        id=message.get("id"),
    )
