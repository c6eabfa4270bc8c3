"""Next.js server actions: a POST to a page, with the action's id in a header, and React's Flight format both ways."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Binding, Catalog
from har_to_tools.har.bodies import JSON, MULTIPART, Opaque, parse_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import (
    Call,
    CallFacts,
    CallLayout,
    EncodingContext,
    Message,
    Protocol,
    as_object,
    recorded_json,
    with_json,
)

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse

FLIGHT = "text/x-component"
_HEADER = "next-action"
# A digest of the function's file and name, which is in the app's scripts. From version 15, one more byte comes first.
_ACTION_ID = re.compile(r"(?:[0-9a-f]{2})?[0-9a-f]{40}")
_OLD_ID_LENGTH = 40
_NAME_DIGITS = 6
_ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]{1,8}),|([^\n]*)\n?)")
_FORM_REFERENCE = re.compile(r"\$K\d{1,2}")
_LEADING_ARGUMENTS = "leading_arguments"
_SPECIAL_VALUE = re.compile(r"\$(?:undefined|D\d{4}-[\d:.TZ-]+)")
_MAX_DEPTH = 32


class NextAction(Protocol[Call]):
    """Each action's id is an operation. Its arguments are a list, or the fields of a form."""

    name = "next-action"

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        for exchange in exchanges:
            if _HEADER not in exchange.request.headers:
                yield exchange
                continue
            request = copy(exchange.request)
            request.headers = {name: text for name, text in request.headers.items() if "next-router" not in name}
            body = exchange.body or b""
            result = _read_result(body.encode(errors="replace") if isinstance(body, str) else body)
            yield exchange.carrying(request, exchange.status, JSON, recorded_json(result))

    def calls(self, request: Request) -> list[Call]:
        action = request.headers.get(_HEADER)
        if request.method != "POST" or not action or not _ACTION_ID.fullmatch(action):
            return []
        name = f"action-{action[-_OLD_ID_LENGTH:][:_NAME_DIGITS]}"
        call = Call(name, request.value, wire={"headers": {_HEADER: action}}, is_opaque=True)
        if request.media == MULTIPART and isinstance(request.value, dict):
            call.arguments, call.wire["form"] = _read_form(request.value)
        else:
            call.arguments = _decode(request.value, {}, 0) or Opaque.MISSING
        return [call]

    def facts(self, request: Request, call: Call) -> CallFacts:
        return CallFacts(stated_effect="unreadable", reason="a server action, whose id does not say what it does")

    def layout(self, binding: Binding) -> CallLayout:
        return super().layout(binding)._replace(headers=binding.wire.get("headers", {}) | {"accept": FLIGHT})

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        headers = dict(self.layout(binding).headers)
        if "form" in binding.wire:
            return Message(_write_form(as_object(arguments), binding.wire["form"]), media=MULTIPART, headers=headers)
        body = write_json([] if arguments is Opaque.MISSING else _escape(arguments)).encode()
        return Message(body, media="text/plain;charset=UTF-8", headers=headers)

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        response = await http.send(request)
        result = _read_result(response.body) if response.media == FLIGHT else Opaque.TEXT
        if result is not Opaque.TEXT:
            return with_json(response, result)
        if response.status < 300 and response.media != FLIGHT:
            return with_json(response, _failure("the site does not know this action; each deployment has new ids"))
        return response

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        is_old = len(request.headers[_HEADER]) == _OLD_ID_LENGTH
        root = '["$@1",["",null]]' if is_old else '{"a":"$@1","f":"","b":""}'
        return Message(f'0:{root}\n1:{{"success":true}}\n'.encode(), media=FLIGHT)


def _read_form(parts: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a form's own fields, and how to write them. Parts that are not one form are returned as they are.

    Part `0` lists the arguments. The last of them is `$K1` for a form, whose fields then have the prefix `1_`.
    """
    arguments = parse_json(str(parts.get("0")))
    if not isinstance(arguments, list) or not arguments or not _FORM_REFERENCE.fullmatch(str(arguments[-1])):
        return parts, {}
    *leading, reference = arguments
    number = reference.removeprefix("$K")
    prefix = f"_{number}_" if any(key.startswith(f"_{number}_") for key in parts) else f"{number}_"
    own_keys = (key for key in parts if key.startswith(prefix) and "$ACTION_" not in key)
    fields = {key.removeprefix(prefix): parts[key] for key in own_keys}
    if leading:  # values that are bound to the action, or the state that its last call returned
        fields[_LEADING_ARGUMENTS] = _decode(leading, {}, 0)
    return fields, {"prefix": prefix, "reference": reference, "position": len(leading)}


def _write_form(arguments: dict[str, Any], form: dict[str, Any]) -> dict[str, Any]:
    if not form:
        return arguments
    given = arguments.get(_LEADING_ARGUMENTS)
    leading = _escape(given) if isinstance(given, list) else [None] * form["position"]
    parts = {form["prefix"] + key: value for key, value in arguments.items() if key != _LEADING_ARGUMENTS}
    return parts | {"0": write_json([*leading, form["reference"]])}


def _failure(message: Any) -> dict[str, Any]:
    return {"success": False, "message": message}


def _read_result(body: bytes) -> Any:
    """Return what the action returned or threw. `Opaque.TEXT` if the response does not hold that."""
    rows: dict[str, bytes] = {}
    texts: dict[str, str] = {}
    position = 0
    while row := _ROW.match(body, position):
        position = row.end()
        if row[2]:  # a long text has a length instead of a line break
            end = position + int(row[2], 16)
            texts[f"${row[1].decode()}"] = body[position:end].decode(errors="replace")
            position = end
        else:
            rows[row[1].decode()] = row[3]
    root = parse_json(rows.get("0", b""))
    reference = root[0] if isinstance(root, list) and root else as_object(root).get("a")
    text = rows.get(str(reference).removeprefix("$@"), b"")
    if text.startswith(b"E"):
        return _failure(as_object(parse_json(text[1:])).get("message") or "the action threw an error")
    return _decode(parse_json(text, exact=True), texts, 0)


def _decode(value: Any, texts: dict[str, str], depth: int) -> Any:
    """Replace the strings that Flight starts with `$` by the values that they stand for."""
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [_decode(item, texts, depth + 1) for item in value]
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {key: _decode(child, texts, depth + 1) for key, child in value.items() if child != "$undefined"}
    if not isinstance(value, str) or not value.startswith("$"):
        return value
    if value == "$undefined":
        return None
    return value[1:] if value.startswith("$$") else texts.get(value, value.removeprefix("$D"))


def _escape(value: Any) -> Any:
    """Double the `$` that starts a text. A caller can still write `$undefined`, or `$D` before a date."""
    if isinstance(value, list):
        return list(map(_escape, value))
    if isinstance(value, dict):
        return {key: _escape(child) for key, child in value.items()}
    is_text = isinstance(value, str) and value.startswith("$") and not _SPECIAL_VALUE.fullmatch(value)
    return f"${value}" if is_text else value
