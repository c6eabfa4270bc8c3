"""Reading the head of an HTTP/1 response as leniently as Chromium does, and writing it out again well formed.

aiohttp refuses a response for one misspelt or repeated header, and has no setting for that. It still reads the body.
"""

import re

from har_to_tools.http.connections import ONLY_HTTP2, BadResponseError

MAX_HEAD_BYTES = 256 << 10  # Chromium's limit
_STATUS_LINE = re.compile(rb"(?i)http(?:/(\d)[^ .\r\n]*\.(\d))?[^ \r\n]* *(\d*) *([^\r\n]*)")
_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_HTTP2_FRAME = re.compile(rb"(?s)\0\0.[\x04\x07]\0{5}")  # SETTINGS or GOAWAY, with which such a server starts

_Headers = list[tuple[bytes, bytes]]


class HeadMender:
    """For one response. It does no I/O."""

    def __init__(self, *, has_body: bool = True) -> None:
        self.has_surplus = False  # whether bytes followed the stated length, and were dropped
        self._has_body = has_body
        self._has_head = False
        self._start = b""
        self._left: int | None = None  # of the body, if its length is stated

    def feed(self, data: bytes) -> bytes:
        """The bytes that are ready for aiohttp. Raises `BadResponseError`."""
        head = b""
        if not self._has_head:
            self._start += data
            while not head:
                if not (sent := self._take_head()):
                    return b""
                head = self._mended(sent)
            self._has_head, data, self._start = True, self._start, b""
        if self._left is not None:
            self.has_surplus = len(data) > self._left
            data = data[: self._left]
            self._left -= len(data)
        return head + data

    @property
    def missing_end(self) -> bytes:
        """What would end the head, if it has begun and not ended."""
        return b"\n" if self._start.endswith((b"\n", b"\n\r")) else b"\n\n" if self._start else b""

    def _take_head(self) -> bytes:
        if len(self._start) < 9:
            return b""
        if (start := self._start[:8].lower().find(b"http")) < 0:  # a few stray bytes may come first
            raise BadResponseError(ONLY_HTTP2 if _HTTP2_FRAME.match(self._start) else "its reply is not HTTP")
        if end := _END_OF_HEAD.search(self._start, start, MAX_HEAD_BYTES):
            head, self._start = self._start[start : end.start()], self._start[end.end() :]
            return head
        if len(self._start) >= MAX_HEAD_BYTES:
            raise BadResponseError(f"its reply has over {MAX_HEAD_BYTES >> 10} KiB of headers")
        return b""

    def _mended(self, head: bytes) -> bytes:
        """Empty for an interim response, such as Early Hints."""
        is_1_1, status, reason, sent = _parsed(head)
        if status < 200 and status != 101:
            return b""
        headers = [header for header in sent if header[0].lower() not in (b"content-length", b"transfer-encoding")]
        if status == 101:
            if b"upgrade" in _values(sent, b"connection"):  # aiohttp wants that word alone
                headers = [*(one for one in headers if one[0].lower() != b"connection"), (b"Connection", b"Upgrade")]
        elif status in (204, 205, 304):
            self._left = 0
            headers += [(b"Content-Length", b"0")] if status == 205 else []
        elif is_1_1 and b"chunked" in _values(sent, b"transfer-encoding"):
            headers.append((b"Transfer-Encoding", b"chunked"))
        elif (length := _length(sent)) is not None:
            self._left = length
            headers.append((b"Content-Length", b"%d" % length))
        if not self._has_body:
            self._left = 0
        return b"\r\n".join((b"HTTP/1.%d %d %s" % (is_1_1, status, reason), *map(b": ".join, headers), b"", b""))


def _parsed(head: bytes) -> tuple[bool, int, bytes, _Headers]:
    """Folded lines are joined, and a line that is no header is skipped."""
    if b"\0" in head:
        raise BadResponseError("its reply has a NUL byte in a header")
    line = _STATUS_LINE.match(head)
    assert line
    major, minor, status, reason = line.groups(b"")
    if status and not re.fullmatch(rb"0*[1-9]\d\d", status):
        raise BadResponseError("its reply has no valid status code")
    lines = re.split(rb"[\r\n]+", re.sub(rb"(?<![\r\n])[\r\n]+[ \t]+", b" ", head[line.end() :]))
    headers = [(found[1], found[2].strip(b" \t")) for found in map(_HEADER.fullmatch, lines) if found]
    return (major, minor) >= (b"1", b"1"), int(status[-3:] or 200), reason.strip() if status else b"OK", headers


def _values(headers: _Headers, name: bytes) -> list[bytes]:
    return [one.strip().lower() for key, value in headers if key.lower() == name for one in value.split(b",")]


def _length(headers: _Headers) -> int | None:
    """One that is no number counts as none."""
    lengths = set(_values(headers, b"content-length"))
    if len(lengths) > 1:
        raise BadResponseError("its reply has several Content-Length headers that differ")
    return next((int(one) for one in lengths if one.isdigit() and len(one) < 19), None)
