"""Read the head of an HTTP/1 response as leniently as Chromium does, and write it out again in standard form.

aiohttp refuses a response because of one misspelt or repeated header, and has no setting to change that. So it is given
the normalised head, and still parses the body itself.
"""

import re
from typing import NamedTuple

from har_to_tools.http.connections import ONLY_HTTP2, BadResponseError

MAX_HEAD_BYTES = 256 << 10  # Chromium's limit
_STATUS_LINE = re.compile(rb"(?i)http(?:/(\d)[^ .\r\n]*\.(\d))?[^ \r\n]* *(\d*) *([^\r\n]*)")
_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_HTTP2_FRAME = re.compile(rb"(?s)\0\0.[\x04\x07]\0{5}")  # SETTINGS or GOAWAY, which an HTTP/2 server sends first
_FRAMING_HEADERS = (b"content-length", b"transfer-encoding")
_PROTOCOL_SEARCH_BYTES = 8  # "HTTP" must be within these first bytes, which allows a few stray bytes before it
_HTTP2_FRAME_HEADER_BYTES = 9
_MAX_LENGTH_DIGITS = 18

_Headers = list[tuple[bytes, bytes]]


class _Head(NamedTuple):
    is_http_1_1: bool
    status: int
    reason: bytes
    headers: _Headers


class HeadNormaliser:
    """Normalises the head of one response, and passes its body through. It does no I/O."""

    def __init__(self, *, has_body: bool = True) -> None:
        self.has_surplus = False  # bytes followed the declared length, and were dropped
        self._has_body = has_body
        self._is_head_done = False
        self._buffer = b""  # the part of the head that has arrived
        self._body_bytes_left: int | None = None  # None if the length is not declared

    def feed(self, data: bytes) -> bytes:
        """Take bytes from the server, and return those that are ready for aiohttp. Raises `BadResponseError`."""
        head = b""
        if not self._is_head_done:
            self._buffer += data
            while not head:
                raw_head = self._take_head()
                if not raw_head:
                    return b""
                head = self._normalise(_parse_head(raw_head))
            self._is_head_done = True
            data, self._buffer = self._buffer, b""
        if self._body_bytes_left is not None:
            self.has_surplus = len(data) > self._body_bytes_left
            data = data[: self._body_bytes_left]
            self._body_bytes_left -= len(data)
        return head + data

    @property
    def missing_end(self) -> bytes:
        """The bytes that would end an incomplete head. Empty if there is no such head."""
        if not self._buffer:
            return b""
        return b"\n" if self._buffer.endswith((b"\n", b"\n\r")) else b"\n\n"

    def _take_head(self) -> bytes:
        """Remove a complete head from the buffer and return it. Empty if more bytes are needed."""
        if len(self._buffer) < _HTTP2_FRAME_HEADER_BYTES:
            return b""
        start = self._buffer[:_PROTOCOL_SEARCH_BYTES].lower().find(b"http")
        if start < 0:
            raise BadResponseError(ONLY_HTTP2 if _HTTP2_FRAME.match(self._buffer) else "its response is not HTTP")
        if end := _END_OF_HEAD.search(self._buffer, start, MAX_HEAD_BYTES):
            head, self._buffer = self._buffer[start : end.start()], self._buffer[end.end() :]
            return head
        if len(self._buffer) >= MAX_HEAD_BYTES:
            raise BadResponseError(f"its response has over {MAX_HEAD_BYTES >> 10} KiB of headers")
        return b""

    def _normalise(self, head: _Head) -> bytes:
        """Write the head in standard form, and note the body's length. Empty for an interim response such as 103."""
        if head.status < 200 and head.status != 101:
            return b""
        headers = _without_headers(head.headers, _FRAMING_HEADERS)
        if head.status == 101:
            if b"upgrade" in _header_values(head.headers, b"connection"):  # aiohttp accepts only that word alone
                headers = [*_without_headers(headers, (b"connection",)), (b"Connection", b"Upgrade")]
        elif head.status in (204, 205, 304):
            self._body_bytes_left = 0
            if head.status == 205:
                headers.append((b"Content-Length", b"0"))
        elif head.is_http_1_1 and b"chunked" in _header_values(head.headers, b"transfer-encoding"):
            headers.append((b"Transfer-Encoding", b"chunked"))
        elif (length := _content_length(head.headers)) is not None:
            self._body_bytes_left = length
            headers.append((b"Content-Length", b"%d" % length))
        if not self._has_body:
            self._body_bytes_left = 0
        version = b"HTTP/1.1" if head.is_http_1_1 else b"HTTP/1.0"
        status_line = b"%s %d %s" % (version, head.status, head.reason)
        return b"\r\n".join((status_line, *map(b": ".join, headers), b"", b""))


def _parse_head(raw_head: bytes) -> _Head:
    """Parse the status line and the headers. Folded lines are joined, and a line that is not a header is skipped."""
    if b"\0" in raw_head:
        raise BadResponseError("its response has a NUL byte in a header")
    status_line = _STATUS_LINE.match(raw_head)
    assert status_line
    major, minor, status, reason = status_line.groups(b"")
    if not status:
        status, reason = b"200", b"OK"
    if not re.fullmatch(rb"0*[1-9]\d\d", status):
        raise BadResponseError("its response has no valid status code")
    unfolded = re.sub(rb"(?<![\r\n])[\r\n]+[ \t]+", b" ", raw_head[status_line.end() :])
    matches = map(_HEADER.fullmatch, re.split(rb"[\r\n]+", unfolded))
    headers = [(match[1], match[2].strip(b" \t")) for match in matches if match]
    return _Head((major, minor) >= (b"1", b"1"), int(status[-3:]), reason.strip(), headers)


def _without_headers(headers: _Headers, names: tuple[bytes, ...]) -> _Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def _header_values(headers: _Headers, wanted_name: bytes) -> list[bytes]:
    """The comma-separated values of all headers with this name, in lower case."""
    values = []
    for name, value in headers:
        if name.lower() == wanted_name:
            values += [item.strip().lower() for item in value.split(b",")]
    return values


def _content_length(headers: _Headers) -> int | None:
    """The declared length of the body. A value that is not a number is ignored."""
    lengths = set(_header_values(headers, b"content-length"))
    if len(lengths) > 1:
        raise BadResponseError("its response has several Content-Length headers that differ")
    length = lengths.pop() if lengths else b""
    return int(length) if length.isdigit() and len(length) <= _MAX_LENGTH_DIGITS else None
