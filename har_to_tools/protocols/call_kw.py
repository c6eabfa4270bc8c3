"""Odoo's `call_kw`: a JSON-RPC call named `call`, whose parameters name a model and one of its methods."""

import re
from typing import Any

from har_to_tools.catalog.model import Binding
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import (
    CallFacts,
    CallLayout,
    EncodingContext,
    FailureRule,
    FieldTest,
    Message,
    as_object,
)
from har_to_tools.protocols.jsonrpc import JsonRpc, JsonRpcCall
from har_to_tools.words.splitting import looks_random, wordset

_NAME = re.compile(r"[A-Za-z_][\w.]{0,79}", re.A)
_EMPTY_ARGUMENTS: dict[str, Any] = {"args": [], "kwargs": {}}
# The ORM gives every model these methods, which only read. The names of other methods are graded as usual.
_ORM_READS = wordset(
    """read web_read search search_read web_search_read search_count search_fetch read_group web_read_group
    formatted_read_group read_progress_bar name_search web_name_search name_get fields_get default_get get_views
    load_views fields_view_get check_access_rights has_access search_panel_select_range
    search_panel_select_multi_range"""
)


class CallKw(JsonRpc):
    """Each method of each model is an operation, named like `res.partner/unlink`. The path may repeat that name."""

    name = "call-kw"
    has_fixed_envelope = True
    signed_out_pattern = "SessionExpiredException"
    failure_rules = (
        # The error's own message is always the same. Its `data` says what went wrong.
        FailureRule((FieldTest("message", "is_truthy"),), "the response has an error", "message", within="error"),
        *JsonRpc.failure_rules,
    )

    def calls(self, request: Request) -> list[JsonRpcCall]:
        message = request.value
        if not isinstance(message, dict) or message.get("method") != "call" or not _names_method(message.get("params")):
            return []
        calls = super().calls(request) if message.keys() <= {"jsonrpc", "method", "params", "id"} else []
        for call in calls:
            call.arguments = dict(call.arguments)
            names = [call.arguments.pop("model"), call.arguments.pop("method")]
            call.name, call.is_opaque = "/".join(names), False
            call.path_names = len(names) if request.segments[-2:] == names else 0
        return calls

    def facts(self, request: Request, call: JsonRpcCall) -> CallFacts:
        model, _, method = call.name.partition("/")
        subject = model if call.path_names else ""
        if method in _ORM_READS and "kwargs" in call.arguments:
            return CallFacts(stated_effect="query", reason=f"the ORM's {method}", subject=subject)
        return CallFacts((method,), subject=subject)

    def layout(self, binding: Binding) -> CallLayout:
        model, _, method = binding.call.partition("/")
        return super().layout(binding)._replace(fixed_arguments={"model": model, "method": method})

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        # The server requires both, even if they are empty.
        recorded = context.schema.get("properties", {})
        empty = {key: value for key, value in _EMPTY_ARGUMENTS.items() if key in recorded}
        return super().encode(binding, empty | as_object(arguments), context)


def _names_method(parameters: Any) -> bool:
    if not isinstance(parameters, dict) or parameters.keys().isdisjoint(_EMPTY_ARGUMENTS):
        return False
    names = (parameters.get("model"), parameters.get("method"))
    return all(isinstance(name, str) and _NAME.fullmatch(name) and not looks_random(name) for name in names)
