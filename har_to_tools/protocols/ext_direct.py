"""Ext Direct, the RPC of Ext JS: single calls, batches and form posts."""

import html
import re
from typing import Any

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import (
    Call,
    CallFacts,
    CallLayout,
    FailureRule,
    FieldTest,
    Message,
    Protocol,
    recorded_json,
)
from har_to_tools.words.splitting import looks_random

_NAME = re.compile(r"[A-Za-z_][\w.\\]{0,79}", re.A)
_KEYS = frozenset(("action", "method", "data", "type", "tid", "metadata"))
_FORM_KEYS = ("extAction", "extMethod", "extType", "extUpload", "extTID")


class ExtDirectCall(Call, kw_only=True):
    """A call with its transaction id."""

    id: object  # the response to this call repeats it
    has_metadata: bool = False


class ExtDirect(Protocol[ExtDirectCall]):
    """Calls such as `{"action": "Orders", "method": "getList", "data": [{}], "type": "rpc", "tid": 1}`."""

    name = "ext-direct"
    in_generated_clients = True
    has_fixed_envelope = True
    failure_rules = (
        FailureRule((FieldTest("type", "ends_with", ("exception",)),), "the server raised an exception"),
        FailureRule((FieldTest("success", "is_false"),), "the call did not succeed", inside="result"),
    )

    def calls(self, request: Request) -> list[ExtDirectCall]:
        messages = request.value if isinstance(request.value, list) else [request.value]
        calls = []
        for message in messages if request.method == "POST" else ():
            call = _read_call(message) if isinstance(message, dict) else None
            if call is None:
                return []
            calls.append(call)
        return calls

    def facts(self, request: Request, call: ExtDirectCall) -> CallFacts:
        if "extAction" in call.envelope:  # only a form that is submitted is sent in this way
            return CallFacts((call.name,), stated_effect="unreadable", reason="it submits a form")
        if call.has_metadata:
            return CallFacts((call.name,), stated_effect="unreadable", reason="its metadata may change what it does")
        return CallFacts((call.name,), has_crud_names=True)

    def layout(self, binding: Binding) -> CallLayout:
        if "extAction" in binding.envelope:
            return CallLayout(
                binding.envelope | {"extTID": 1},
                "body",
                "",
                {},
                is_complete=binding.envelope.get("extUpload") != "true",
            )
        return CallLayout(binding.envelope | {"tid": 1}, "body", "data", {"data": None})

    def failure(self, response: Any) -> str:
        if isinstance(response, str) and "<textarea>" in response:  # the response to an upload
            response = parse_json(html.unescape(response.partition("<textarea>")[2].partition("</textarea>")[0]))
        # Some routers answer a single call with a batch.
        return super().failure(response[0] if isinstance(response, list) and response else response)

    def split_response(self, calls: list[ExtDirectCall], response: Any) -> list[Any]:
        parts = response if isinstance(response, list) else [response]
        by_id = {str(part.get("tid")): part for part in parts if isinstance(part, dict)}
        return [by_id.get(str(call.id)) for call in calls]

    def mock(self, request: Request, calls: list[ExtDirectCall], sample: Any) -> Any:
        responses = []
        for call in calls:
            action, _, method = call.name.rpartition(".")
            result = {"success": True, "data": []}
            responses.append({"type": "rpc", "tid": call.id, "action": action, "method": method, "result": result})
        if calls[0].envelope.get("extUpload") == "true":  # an upload goes through a hidden frame
            text = html.escape(recorded_json(responses[0]), quote=False)
            return Message(f"<html><body><textarea>{text}</textarea></body></html>".encode(), media="text/html")
        return responses if isinstance(request.value, list) else responses[0]


def _read_call(message: dict[str, Any]) -> ExtDirectCall | None:
    if "extAction" in message and (name := _join_names(message["extAction"], message.get("extMethod"))):
        envelope = {"extAction": message["extAction"], "extMethod": message["extMethod"], "extType": "rpc"}
        envelope["extUpload"] = "true" if message.get("extUpload") == "true" else "false"
        fields = {key: value for key, value in message.items() if key not in _FORM_KEYS}
        return ExtDirectCall(name, fields, envelope, id=message.get("extTID"))
    is_call = "tid" in message and message.keys() <= _KEYS and message.get("type", "rpc") == "rpc"
    if is_call and (name := _join_names(message.get("action"), message.get("method"))):
        envelope = {"action": message["action"], "method": message["method"], "type": "rpc"}
        data = message.get("data")
        arguments = Opaque.MISSING if data is None else data
        has_metadata = bool(message.get("metadata"))
        return ExtDirectCall(name, arguments, envelope, "data", id=message["tid"], has_metadata=has_metadata)
    return None


def _join_names(*names: Any) -> str:
    """Return `action.method`. Empty if either is not a name."""
    are_names = all(isinstance(name, str) and _NAME.fullmatch(name) and not looks_random(name) for name in names)
    return ".".join(names) if are_names else ""
