"""Nexacro and XPlatform transactions: variables and datasets, posted to a service."""

import re
from dataclasses import replace
from typing import Any, Literal

from har_to_tools.catalog.model import Binding
from har_to_tools.errors import InputError
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import NAMESPACE, NORMAL, Payload
from har_to_tools.har.request import Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.base import Call, CallFacts, EncodingContext, Message, Protocol
from har_to_tools.protocols.jsonrpc import CALL_NAME
from har_to_tools.words.sensitive import is_password_name, is_secret_name

# Many apps have one URL, and name the service or the SQL statement in a variable.
_SELECTOR = lazy_pattern(r"(sql|query|svc|service)_?(id|name|nm)|method(_?name)?|action|cmd|command", re.I)
_USUAL_COOKIES = lazy_pattern(r"WMONID|SCOUTER|_g(a|id|at)(_\w+)?")
_MEDIA = {"ssv": "text/xml", "xml": "text/xml", "json": "application/json"}


class NexacroCall(Call, kw_only=True):
    """A transaction with its decoded variables and datasets."""

    payload: Payload


class Nexacro(Protocol[NexacroCall]):
    """Its `Binding.wire` holds the format, the charset, and the type of each variable and column."""

    name = "nexacro"
    write_hint = "A row's `_RowType_` is I to insert it, U to update it, or D to delete it."

    def calls(self, request: Request) -> list[NexacroCall]:
        payload = datasets.decode(request.body or "") if request.media == datasets.MEDIA else None
        if payload is None:
            return []
        cookies = {pair.partition("=")[0].strip() for pair in request.headers.get("cookie", "").split(";")}
        variables = {name: variable for name, variable in payload.variables.items() if not _is_cookie(name, cookies)}
        url_selectors = _selectors(request.query)
        envelope = url_selectors or _selectors([(name, value or "") for name, (_, value) in variables.items()])
        payload = replace(payload, variables={name: variables[name] for name in variables if name not in envelope})
        arguments = datasets.to_plain_values(payload, shows_all_columns=True)
        location: Literal["body", "query"] = "query" if url_selectors else "body"
        wire = _wire_settings(request, payload)
        return [NexacroCall(".".join(envelope.values()), arguments, envelope, "", location, payload=payload, wire=wire)]

    def facts(self, request: Request, call: NexacroCall) -> CallFacts:
        payload = call.payload
        if any(row.state != NORMAL for dataset in payload.datasets for row in dataset.rows):
            return CallFacts(stated_effect="change", reason="it carries a changed row")
        selectors = (value for key, value in (*request.query, *request.value.items()) if _SELECTOR.fullmatch(key))
        return CallFacts(tuple(value for value in selectors if isinstance(value, str) and value), has_codes=True)

    def mock(self, request: Request, calls: list[NexacroCall], sample: Any) -> Any:
        payload = calls[0].payload
        variables: dict[str, Any] = {"ErrorCode": ("INT", "0"), "ErrorMsg": ("STRING", "SUCCESS")}
        response = replace(payload, variables=variables, datasets=[])
        return Message(datasets.encode(response), media=f"{_MEDIA[payload.format]}; charset={payload.charset}")

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        wire, message = binding.wire, super().encode(binding, arguments, context)
        payload = Payload(wire["format"], charset=wire["charset"], namespace=wire.get("namespace", NAMESPACE))
        try:
            fields = message.body if isinstance(message.body, dict) else {}
            body = datasets.encode(datasets.fill(payload, fields, wire["types"]))
        except ValueError as error:
            raise InputError(f"These arguments cannot be sent: {error}.") from None
        media = f"{wire.get('media') or _MEDIA[payload.format]}; charset={payload.charset}"
        return Message(body, message.query, media, {"accept": "application/xml, text/xml, */*"})


def _wire_settings(request: Request, payload: Payload) -> dict[str, Any]:
    variable_types = {name: kind for name, (kind, _) in payload.variables.items()}
    column_types = {dataset.name: dataset.types for dataset in payload.datasets}
    wire = {
        "format": payload.format,
        "charset": payload.charset,
        "media": request.headers.get("content-type", "").partition(";")[0],
        "types": variable_types | column_types,
    }
    if payload.namespace != NAMESPACE:
        wire["namespace"] = payload.namespace
    return wire


def _selectors(pairs: list[tuple[str, str]]) -> dict[str, str]:
    return {key: value for key, value in pairs if _SELECTOR.fullmatch(key) and CALL_NAME.fullmatch(value)}


def _is_cookie(name: str, cookies: set[str]) -> bool:
    """Whether a variable is a cookie that Nexacro copied into the body. Some HAR exporters drop the Cookie header."""
    is_credential = is_secret_name(name) and not is_password_name(name)
    return name in cookies or is_credential or _USUAL_COOKIES.fullmatch(name) is not None
