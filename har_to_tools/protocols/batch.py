"""Batches of whole HTTP requests: OData's `$batch` in multipart and in JSON, and other APIs' multipart batches.

Each request in a batch is an operation of its own, and is called without a batch.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urljoin

from har_to_tools.har.bodies import JSON, Opaque, media_type, parse_json
from har_to_tools.har.reader import MAX_PATH_SEGMENTS, Exchange
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.base import MAX_BATCH_CALLS, Call, CallFacts, Message, Protocol, as_object, recorded_json
from har_to_tools.protocols.mocks import mock_write_response

_MIXED = "multipart/mixed"
_HTTP = "application/http"
_BOUNDARY = lazy_pattern(r';\s*boundary="?([^";]+)"?', re.I)
_BLANK_LINE = lazy_pattern(r"(?:^|\r?\n)\r?\n")
_HEADER = lazy_pattern(r"([\w-]+):[ \t]*([^\r\n]*)", re.A)
_REQUEST_LINE = lazy_pattern(r"([A-Z]+) (\S[^\r\n]*?)(?: HTTP/\d\.\d)?")
_STATUS_LINE = lazy_pattern(r"HTTP/\d\.\d ([1-5]\d\d)\b.*")
_JSON_KEYS = frozenset(("id", "method", "url", "headers", "body", "atomicityGroup", "dependsOn"))
_OWN_HEADERS = ("content-type", "content-length", "accept", "mime-version", "prefer")  # these describe the batch


class _UnreadableError(Exception):
    """A batch has something that a server might take for a request, and that we cannot read as one."""


class _Part(NamedTuple):
    """One HTTP message in a multipart batch."""

    position: int  # of the top-level part, which is the message itself or its change set
    is_in_change_set: bool
    content_id: str
    first_line: str
    headers: dict[str, str]
    body: str


class BatchCall(Call, kw_only=True):
    """One request of a batch, with what its response is matched by."""

    id: str = ""
    position: int = 0
    is_in_change_set: bool = False


class Batch(Protocol[BatchCall]):
    """The gate grades each request in a batch. A batch that cannot be read completely is held."""

    name = "batch"

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        for exchange in exchanges:
            calls = self.calls(exchange.request) if "batch" in exchange.request.path else []
            if not calls or calls[0].request is None:
                yield exchange
                continue
            for call, response in zip(calls, _match_responses(calls, exchange), strict=True):
                if call.request and not _refers_to_earlier_request(call.request, exchange.request):
                    yield exchange.carrying(call.request, *response)

    def calls(self, request: Request) -> list[BatchCall]:
        if request.method != "POST" or not _is_batch(request):
            return []
        try:
            calls = list(_multipart_calls(request) if request.media == _MIXED else _json_calls(request))
        except _UnreadableError:
            calls = []
        return calls if 0 < len(calls) <= MAX_BATCH_CALLS else [BatchCall("", request.value)]

    def facts(self, request: Request, call: BatchCall) -> CallFacts:
        return CallFacts(stated_effect="unreadable", reason="a batch whose requests cannot be read")

    def mock(self, request: Request, calls: list[BatchCall], sample: Any) -> Any:
        if request.media != _MIXED:
            headers = {"content-type": JSON}
            responses = [{"id": call.id, "status": 200, "headers": headers, "body": _mock_body(call)} for call in calls]
            return {"responses": responses}
        groups: dict[int, list[BatchCall]] = {}
        for call in calls:
            groups.setdefault(call.position, []).append(call)
        parts = []
        for group in groups.values():
            messages = list(map(_mock_part, group))
            if group[0].is_in_change_set:
                parts.append(f"Content-Type: {_MIXED}; boundary=changes\r\n\r\n{_join_parts(messages, 'changes')}")
            else:
                parts += messages
        return Message(_join_parts(parts, "batch").encode(), media=f"{_MIXED}; boundary=batch")


def _is_batch(request: Request) -> bool:
    return request.segments[-1:] == ["$batch"] or (request.media == _MIXED and "batch" in request.segments)


def _inner_request(batch: Request, method: str, target: str, headers: dict[str, str], body: str) -> Request:
    """Build a request of the batch. It has the batch's credentials, and its URL is relative to the batch's."""
    inherited = {name: value for name, value in batch.headers.items() if name not in _OWN_HEADERS}
    all_headers = inherited | headers | {"content-length": str(len(body))}
    # Microsoft Graph's `/me` is below the version, like `me`. A path that repeats the service's root is absolute.
    root = batch.path.rpartition("/")[0] + "/"
    if batch.segments[-1] == "$batch" and "://" not in target.partition("?")[0] and not target.startswith(root):
        target = "./" + target.lstrip("/")
    try:
        request = Request(method, urljoin(batch.origin + batch.path, target), all_headers, body)
    except ValueError:
        raise _UnreadableError from None
    may_hide_request = bool(body) and request.method in SAFE_METHODS
    is_too_long = len(request.segments) > MAX_PATH_SEGMENTS
    if request.origin != batch.origin or may_hide_request or is_too_long or _is_batch(request):
        raise _UnreadableError
    return request


def _refers_to_earlier_request(request: Request, batch: Request) -> bool:
    """Whether the URL starts with the id of another request, as `$1/Items` does. It has no path of its own."""
    first = "".join(request.segments[len(batch.segments) - 1 :][:1])
    return first.startswith("$") and first not in ("$metadata", "$all", "$entity") and "(" not in first


def _json_calls(batch: Request) -> Iterator[BatchCall]:
    value = batch.value
    if not isinstance(value, dict) or value.keys() != {"requests"} or not isinstance(value["requests"], list):
        raise _UnreadableError
    for item in value["requests"][: MAX_BATCH_CALLS + 1]:
        if not isinstance(item, dict) or not item.keys() <= _JSON_KEYS:
            raise _UnreadableError
        method, url = item.get("method"), item.get("url")
        if not (isinstance(method, str) and method.isascii() and method.isalpha() and isinstance(url, str)):
            raise _UnreadableError
        body = recorded_json(item.get("body"))
        headers = {name.lower(): str(text) for name, text in as_object(item.get("headers")).items()}
        request = _inner_request(batch, method, url, ({"content-type": JSON} if body else {}) | headers, body)
        yield BatchCall("", request.value, request=request, id=str(item.get("id")))


def _multipart_calls(batch: Request) -> Iterator[BatchCall]:
    for part in _read_parts(batch.headers.get("content-type", ""), batch.text):
        line = _REQUEST_LINE.fullmatch(part.first_line)
        if not line:
            raise _UnreadableError
        request = _inner_request(batch, line[1], line[2], part.headers, part.body)
        yield BatchCall(
            "",
            request.value,
            request=request,
            id=part.content_id,
            position=part.position,
            is_in_change_set=part.is_in_change_set,
        )


def _read_parts(content_type: str, text: str, change_set: int | None = None) -> Iterator[_Part]:
    """Yield the HTTP messages of a multipart body. `email` would skip what it cannot read, so it is not used."""
    boundaries = _BOUNDARY.findall(content_type)
    if len(boundaries) != 1:
        raise _UnreadableError
    preamble, *sections = text.split(f"--{boundaries[0].strip()}")
    if preamble.strip() or not sections or sections.pop().strip() != "--" or len(sections) > MAX_BATCH_CALLS:
        raise _UnreadableError
    for index, section in enumerate(sections):
        lines, content = _split_head(section.strip())
        headers = _read_headers(lines)
        media = media_type(headers.get("content-type", ""))
        if media == _MIXED and change_set is None:
            yield from _read_parts(headers["content-type"], content, index)
        elif media == _HTTP and headers.get("content-transfer-encoding", "binary").lower() in ("binary", "8bit"):
            (first_line, *lines), body = _split_head(content)
            inner = _read_headers(lines)
            content_id = headers.get("content-id") or inner.pop("content-id", "")
            position = index if change_set is None else change_set
            yield _Part(position, change_set is not None, content_id, first_line, inner, body)
        else:
            raise _UnreadableError


def _split_head(text: str) -> tuple[list[str], str]:
    """Return the lines before the first blank line, and the text after it."""
    head, *rest = _BLANK_LINE.split(text, maxsplit=1)
    return re.split(r"\r?\n", head), "".join(rest).strip()


def _read_headers(lines: list[str]) -> dict[str, str]:
    headers = {}
    for line in lines:
        match = _HEADER.fullmatch(line)
        if not match or match[1].lower() in headers:
            raise _UnreadableError
        headers[match[1].lower()] = match[2].strip()
    return headers


def _match_responses(calls: list[BatchCall], exchange: Exchange) -> Iterator[tuple[int, str, str]]:
    """Yield the status, the content type and the body of each call's response. The status is 0 if it has none."""
    body = exchange.body or ""
    text = body if isinstance(body, str) else body.decode(errors="replace")
    if media_type(exchange.content_type) != _MIXED:
        responses = as_object(parse_json(text)).get("responses")
        by_id = {str(item.get("id")): item for item in map(as_object, responses if isinstance(responses, list) else ())}
        for call in calls:
            item = by_id.get(call.id, {})
            status = item.get("status")
            yield (
                status if isinstance(status, int) and 100 <= status <= 599 else 0,
                JSON,
                recorded_json(item.get("body")),
            )
        return

    by_position: dict[int, list[_Part]] = {}
    try:
        # Browsers record the media type without its boundary, so it is taken from the first line.
        for part in _read_parts(f"{_MIXED}; boundary={text.lstrip().partition(chr(10))[0][2:].strip()}", text):
            by_position.setdefault(part.position, []).append(part)
    except _UnreadableError:
        by_position = {}
    for call in calls:
        parts = by_position.get(call.position, [])
        found = next((part for part in parts if part.content_id == call.id), next(iter(parts), None))
        line = found and _STATUS_LINE.fullmatch(found.first_line)
        if found and line:
            parts.remove(found)
            yield int(line[1]), found.headers.get("content-type", ""), found.body
        else:
            yield 0, "", ""


def _mock_body(call: BatchCall) -> Any:
    """A record or an empty collection, in the forms of both OData 4 and OData 2."""
    if call.request is None or call.request.method in SAFE_METHODS:
        return {"value": [], "d": {"results": []}}
    record = mock_write_response(None, None if isinstance(call.arguments, Opaque) else call.arguments)
    return record | {"d": record}


def _mock_part(call: BatchCall) -> str:
    content_id = f"Content-ID: {call.id}\r\n" if call.id else ""
    head = f"Content-Type: {_HTTP}\r\nContent-Transfer-Encoding: binary\r\n{content_id}"
    return f"{head}\r\nHTTP/1.1 200 OK\r\nContent-Type: {JSON}\r\n\r\n{recorded_json(_mock_body(call))}"


def _join_parts(parts: list[str], boundary: str) -> str:
    return "".join(f"--{boundary}\r\n{part}\r\n" for part in parts) + f"--{boundary}--\r\n"
