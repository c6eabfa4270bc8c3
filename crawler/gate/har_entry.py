"""An exchange as a HAR 1.2 entry, with its credentials masked."""

import base64
import hashlib
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from crawler.gate.exchange import Exchange, Message
from har_to_tools.har.bodies import is_textual
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.noise import is_asset_media
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause

Json = dict[str, Any]
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_RESOURCE_TYPES = {"empty": "fetch", "style": "stylesheet", "iframe": "document", "frame": "document"}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class EntryWriter:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._kept_files: set[bytes] = set()

    def entry(self, exchange: Exchange) -> Json:
        request, response, mask = exchange.request, exchange.response, self._masker
        # Headers first: they teach the masker the values to look for in the rest.
        response_headers = self._headers(response.headers)
        request_headers = self._headers(request.headers.items())
        ended = time.time()
        sent = exchange.sent or exchange.started
        answered = exchange.answered or ended
        phases = {"blocked": sent - exchange.started, "send": 0, "wait": answered - sent, "receive": ended - answered}
        timings = {name: round(max(seconds, 0) * 1000, 1) for name, seconds in phases.items()}
        url = mask.url(re.sub("^http", "ws", request.url) if exchange.is_socket else request.url)
        common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1}
        query = parse_qsl(url.partition("?")[2], keep_blank_values=True)
        entry: Json = {
            "startedDateTime": timestamp(exchange.started),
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
                "statusText": _PHRASES.get(response.status, ""),
                "headers": response_headers,
                "content": self._content(exchange),
                "redirectURL": mask.url(_legible(response.header("location"))),
                "bodySize": exchange.size,
                **common,
            },
            "cache": {},
            "timings": {"dns": -1, "connect": -1, "ssl": -1, **timings},
        }
        trigger = {"label": mask.text(exchange.trigger.label), "page": mask.text(exchange.trigger.page)}
        decision = exchange.decision
        may_read = decision.ground in ("unknown", "trigger") and decision.cause <= Cause.NAVIGATION
        sent_messages = [
            {"operation": mask.text(operation), "cause": one.cause.name.lower(), "reason": one.reason, "count": count}
            for (operation, one), count in exchange.passed_messages.items()
        ]
        notes = {
            "_resourceType": _resource_type(exchange),
            "_operation": "static files"
            if exchange.is_asset and decision.passes
            else mask.text(exchange.names.operation),
            "_held": exchange.is_held,
            "_ground": decision.ground,
            "_cause": decision.cause.name.lower(),
            "_reason": mask.text(decision.reason),
            "_effect": decision.effect,
            "_allow": mask.text(exchange.names.rule) if may_read else "",
            "_sent": sent_messages,
            "_shell": exchange.is_shell,
            "_trigger": {key: text for key, text in trigger.items() if text},
            "_error": exchange.error,
            "_webSocketMessages": list(map(self._message, exchange.messages)),
        }
        return entry | {key: value for key, value in notes.items() if value}

    def _headers(self, headers: Iterable[tuple[str, str]]) -> list[Json]:
        return [{"name": name, "value": self._masker.header(name, _legible(value))} for name, value in headers]

    def _post_data(self, exchange: Exchange) -> Json:
        body = exchange.request.body
        if not isinstance(body, bytes) or not body:
            return {}
        content_type = exchange.request.headers.get("content-type", "")
        return {"postData": {"mimeType": content_type, **self._text(content_type, body, "_encoding")}}

    def _content(self, exchange: Exchange) -> Json:
        response = exchange.response
        content_type = response.header("content-type")
        content: Json = {"size": exchange.size or len(response.body), "mimeType": content_type or "x-unknown"}
        is_script = "script" in response.media
        if not response.body or exchange.is_shell or (is_asset_media(response.media) and not is_script):
            return content
        if exchange.is_asset:
            digest = hashlib.sha256(response.body).digest()
            if digest in self._kept_files:
                return content
            self._kept_files.add(digest)
        if len(response.body) < exchange.size:
            content["comment"] = "Only the start of the body was kept."
        text = self._text(content_type, response.body, "encoding")
        # A download is opaque to the masker, and no use to the converter.
        return content | text if "encoding" not in text or is_textual(response.media) else content

    def _text(self, content_type: str, body: bytes, encoding_key: str) -> Json:
        if datasets.decode(body := datasets.unpacked(body)):  # as text, or the masker could not look inside
            return {"text": self._masker.body(content_type, datasets.text_of(body)[0])}
        charset = re.search(r"charset=\"?([\w-]+)", content_type, re.I)
        try:
            return {"text": self._masker.body(content_type, body.decode(charset[1] if charset else "utf-8"))}
        except (UnicodeDecodeError, LookupError):
            masked = self._masker.body(content_type, body.decode(errors="surrogateescape"))
            data = re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", masked).encode(errors="surrogateescape")
            return {"text": base64.b64encode(data).decode(), encoding_key: "base64"}

    def _message(self, message: Message) -> Json:
        if isinstance(message.data, str):
            packet = re.match(r"\d*", message.data)  # Socket.IO puts digits before its JSON
            start = packet.end() if packet else 0
            data = message.data[:start] + self._masker.body("", message.data[start:])
        else:
            masked = self._masker.text(message.data.decode("latin-1"))
            data = base64.b64encode(masked.encode("latin-1", "replace")).decode()
        opcode = 1 if isinstance(message.data, str) else 2
        return {"type": "send" if message.is_sent else "receive", "time": message.at, "opcode": opcode, "data": data}


def _legible(value: str) -> str:
    """Header bytes that are not UTF-8 come as surrogates, which JSON cannot hold. They are written as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda found: chr(ord(found[0]) - 0xDC00), value)


def _resource_type(exchange: Exchange) -> str:
    if exchange.is_socket:
        return "websocket"
    if destination := exchange.request.headers.get("sec-fetch-dest"):
        return _RESOURCE_TYPES.get(destination, "script" if destination.endswith("worker") else destination)
    return "document" if exchange.is_navigation else "other" if exchange.is_asset else "fetch"
