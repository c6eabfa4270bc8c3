"""Turns an exchange into a HAR 1.2 entry, with its credentials masked."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote_plus

import msgspec

from crawler.gate.audit import STATIC_FILES
from crawler.gate.exchange import GateExchange, SocketMessage
from crawler.gate.frame_masking import mask_frame
from crawler.gate.triggers import Trigger
from har_to_tools.har.bodies import is_textual, split_query
from har_to_tools.har.form_fields import FormField
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.noise import is_asset_media
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.polling import Polling
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.statuses import STATUS_PHRASES

Json = dict[str, Any]
_RESOURCE_TYPES = {"empty": "fetch", "style": "stylesheet", "iframe": "document", "frame": "document"}
_POLLING = Polling()
_TEXT_OPCODE = 1
_BINARY_OPCODE = 2
# Surrogates outside the range that `surrogateescape` turns back into bytes.
_UNENCODABLE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


def format_timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class EntryBuilder:
    """Builds the entries of one recording."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._recorded_assets: set[bytes] = set()  # digests, so that each script's body is kept once

    def build(self, exchange: GateExchange) -> Json:
        request, response, mask = exchange.request, exchange.response, self._masker
        # Headers first: the masker learns from them which values to look for in the rest.
        response_headers = self._headers(response.headers)
        request_headers = self._headers(request.headers.items())
        timings = _timings(exchange)
        url = mask.mask_url(re.sub("^http", "ws", request.url) if exchange.is_socket else request.url)
        common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1}
        query = split_query(url.partition("?")[2])
        entry: Json = {
            "startedDateTime": format_timestamp(exchange.started),
            "pageref": exchange.page_id,
            "time": round(sum(timings.values()), 1),
            "request": {
                "method": request.method,
                "url": url,
                "headers": request_headers,
                "queryString": [{"name": name, "value": value} for name, value in query],
                "bodySize": len(request.body or b""),
                **common,
                **self._post_data(exchange),
            },
            "response": {
                "status": response.status,
                "statusText": STATUS_PHRASES.get(response.status, ""),
                "headers": response_headers,
                "content": self._content(exchange),
                "redirectURL": mask.mask_url(_surrogates_as_latin1(response.header("location"))),
                "bodySize": exchange.size,
                **common,
            },
            "cache": {},
            "timings": {"dns": -1, "connect": -1, "ssl": -1, **timings},
        }
        if exchange.trigger.fields and not exchange.is_asset:
            sent = f"{url} {entry['request'].get('postData', {}).get('text', '')}"
            entry["_form"] = self._form(exchange.trigger.fields, sent)
        return entry | self._gate_fields(exchange)

    def _gate_fields(self, exchange: GateExchange) -> Json:
        """The entry's `_` fields. Empty ones are left out."""
        mask, decision = self._masker, exchange.decision
        may_read = decision.ground in ("unknown", "trigger") and decision.cause <= Cause.NAVIGATION
        sent_messages = [
            {
                "operation": mask.mask_text(name),
                "cause": passed.cause.name.lower(),
                "reason": passed.reason,
                "count": count,
            }
            for (name, passed), count in exchange.passed_messages.items()
        ]
        is_static_file = exchange.is_asset and decision.passes
        # A request of no known page has the most restrictive trigger of any tab, which only explains a hold.
        has_trigger = exchange.tab or exchange.page_id or exchange.is_held
        fields = {
            "_resourceType": _resource_type(exchange),
            "_operation": STATIC_FILES if is_static_file else mask.mask_text(exchange.names.operation),
            "_held": exchange.is_held,
            "_ground": decision.ground,
            "_cause": decision.cause.name.lower(),
            "_reason": mask.mask_text(decision.reason),
            "_effect": decision.effect,
            "_allow": mask.mask_text(exchange.names.rule) if may_read else "",
            "_sent": sent_messages,
            "_shell": exchange.is_shell,
            "_template": mask.mask_text(exchange.template),
            "_trigger": self._trigger(exchange.trigger) if has_trigger else {},
            "_error": exchange.error,
            "_webSocketMessages": list(map(self._message, exchange.messages)),
        }
        return {key: value for key, value in fields.items() if value}

    def _headers(self, headers: Iterable[tuple[str, str]]) -> list[Json]:
        return [
            {"name": name, "value": self._masker.mask_header(name, _surrogates_as_latin1(value))}
            for name, value in headers
        ]

    def _post_data(self, exchange: GateExchange) -> Json:
        body = exchange.request.body
        if not isinstance(body, bytes) or not body:
            return {}
        content_type = exchange.request.headers.get("content-type", "")
        if _is_polling(exchange):
            text = mask_frame(self._masker, exchange.request.text, is_sent=True)
            return {"postData": {"mimeType": content_type, "text": text}}
        return {"postData": {"mimeType": content_type, **self._text(content_type, body, "_encoding")}}

    def _content(self, exchange: GateExchange) -> Json:
        response = exchange.response
        content_type = response.header("content-type")
        content: Json = {"size": exchange.size or len(response.body), "mimeType": content_type or "x-unknown"}
        is_script = "script" in response.media
        if not response.body or exchange.is_shell or (is_asset_media(response.media) and not is_script):
            return content
        if exchange.is_asset:
            digest = hashlib.sha256(response.body).digest()
            if digest in self._recorded_assets:
                return content
            self._recorded_assets.add(digest)
        if len(response.body) < exchange.size:
            content["comment"] = "Only the start of the body was kept."
        if _is_polling(exchange):
            return content | {"text": mask_frame(self._masker, response.body.decode(errors="replace"), is_sent=False)}
        text = self._text(content_type, response.body, "encoding")
        if "encoding" in text and not is_textual(response.media):
            return content  # the masker cannot look inside a binary download, and the converter has no use for it
        return content | text

    def _text(self, content_type: str, body: bytes, encoding_key: str) -> Json:
        """The masked body as `text`. If it cannot be decoded it is base64, and `encoding_key` says so."""
        body = datasets.decompress(body)
        if datasets.decode(body):  # Nexacro datasets are recorded as text, so that the masker can look inside
            return {"text": self._masker.mask_body(content_type, datasets.decode_text(body)[0])}
        charset = re.search(r"charset=\"?([\w-]+)", content_type, re.I)
        try:
            return {"text": self._masker.mask_body(content_type, body.decode(charset[1] if charset else "utf-8"))}
        except (UnicodeDecodeError, LookupError):
            masked = self._masker.mask_body(content_type, body.decode(errors="surrogateescape"))
            data = _UNENCODABLE.sub("?", masked).encode(errors="surrogateescape")
            return {"text": base64.b64encode(data).decode(), encoding_key: "base64"}

    def _message(self, message: SocketMessage) -> Json:
        if isinstance(message.data, str):
            data = mask_frame(self._masker, message.data, is_sent=message.is_sent)
        else:
            masked = self._masker.mask_text(message.data.decode("latin-1"))
            data = base64.b64encode(masked.encode("latin-1", "replace")).decode()
        opcode = _TEXT_OPCODE if isinstance(message.data, str) else _BINARY_OPCODE
        fields = {"type": "send" if message.is_sent else "receive", "time": message.at, "opcode": opcode, "data": data}
        if not (message.decision and message.trigger):
            return fields
        notes = {
            "_cause": message.decision.cause.name.lower(),
            "_effect": message.decision.effect,
            "_trigger": self._trigger(message.trigger),
        }
        return fields | {key: value for key, value in notes.items() if value}

    def _form(self, fields: Iterable[FormField], sent: str) -> list[Json]:
        """Describe a form. A value is kept only if the masked request, `sent`, shows it: any other may be a secret."""
        mask = self._masker.mask_text
        shown = f"{sent} {unquote_plus(sent)}"
        described = []
        for field in fields:
            is_secret = field.kind == "password" or is_secret_name(field.name) or is_secret_name(field.label)
            values = (value for value in field.values if field.kind == "boolean" or _is_in(shown, value))
            masked = msgspec.structs.replace(
                field,
                name=mask(field.name),
                label=mask(field.label),
                help=mask(field.help),
                values=() if is_secret else tuple(values),
                initial=() if is_secret else tuple(map(mask, field.initial)),
                choices=() if is_secret else tuple(map(mask, field.choices)),
            )
            described.append(msgspec.to_builtins(masked))
        return described

    def _trigger(self, trigger: Trigger) -> Json:
        texts = {"label": trigger.label, "page": trigger.page}
        return {key: self._masker.mask_text(text) for key, text in texts.items() if text}


def _is_in(text: str, value: str) -> bool:
    return value in text or json.dumps(value, ensure_ascii=False)[1:-1] in text


def _is_polling(exchange: GateExchange) -> bool:
    return bool(_POLLING.calls(exchange.request))


def _surrogates_as_latin1(value: str) -> str:
    """Make a header value fit for JSON. Its bytes that are not UTF-8 arrive as surrogates, which JSON cannot hold."""
    return re.sub("[\udc80-\udcff]", lambda match: chr(ord(match[0]) - 0xDC00), value)


def _timings(exchange: GateExchange) -> dict[str, float]:
    """The milliseconds of each phase, for an exchange that ends now."""
    ended_at = time.time()
    sent_at = exchange.sent_at or exchange.started
    responded_at = exchange.responded_at or ended_at
    phases = {
        "blocked": sent_at - exchange.started,
        "send": 0,
        "wait": responded_at - sent_at,
        "receive": ended_at - responded_at,
    }
    return {name: round(max(seconds, 0) * 1000, 1) for name, seconds in phases.items()}


def _resource_type(exchange: GateExchange) -> str:
    """The type of the request, as Chrome's own HAR export names it."""
    if exchange.is_socket:
        return "websocket"
    if destination := exchange.request.headers.get("sec-fetch-dest"):
        return _RESOURCE_TYPES.get(destination, "script" if destination.endswith("worker") else destination)
    if exchange.is_navigation:
        return "document"
    return "other" if exchange.is_asset else "fetch"
