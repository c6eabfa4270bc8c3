"""Telling a dataset's format by its content, since Nexacro labels SSV as XML, and its bytes."""

import json
import re
import zlib
from contextlib import suppress

from har_to_tools.datasets import in_json, ssv
from har_to_tools.datasets.model import Payload

MAX_UNPACKED_BYTES = 64 << 20
_PACKED = b"\xff\xad"
_START = r"""\s*(?:SSV(?::[\w-]*)?\x1e|(?:<\?xml[^>]*>\s*)?<Root\b|\{\s*"(?:version|Parameters|Datasets)")"""
_STARTS_TEXT = re.compile(f"\ufeff?{_START}")
_STARTS_BYTES = re.compile(b"(?:\xef\xbb\xbf)?" + _START.encode())
_KOREAN = r"euc-?_?kr|ks_c_5601[\w-]*|(?:cp|ms|windows-)949"
_SAYS_KOREAN = re.compile(rf"""(?:SSV:|encoding=["'])(?:{_KOREAN})""".encode(), re.I)


def unpacked(body: bytes) -> bytes:
    if body.startswith(_PACKED):
        with suppress(zlib.error):
            inflater = zlib.decompressobj()
            whole = inflater.decompress(body[2:], MAX_UNPACKED_BYTES)
            return whole if inflater.eof else body  # a part could lack the rows that write
    return body


def text_of(body: bytes) -> tuple[str, str]:
    """The text and its charset. Recorders save an EUC-KR body as UTF-8, and leave its label as it was."""
    with suppress(UnicodeDecodeError):
        text = body.decode("utf-8-sig")
        if not _SAYS_KOREAN.search(body[:100]) or re.search("[가-힣]", text):
            return text, "utf-8"
    return body.decode("cp949", errors="replace"), "euc-kr"


def decode(body: str | bytes) -> Payload | None:
    """None if the body is something else, or is in the binary format."""
    charset = "utf-8"
    if isinstance(body, bytes):
        if not _STARTS_BYTES.match(body := unpacked(body)):
            return None
        body, charset = text_of(body)
    if not _STARTS_TEXT.match(body):
        return None
    payload = _read(body.lstrip("\ufeff \t\r\n"))
    if payload and charset != "utf-8" and not re.fullmatch(_KOREAN, payload.charset):
        payload.charset = charset
    return payload


def _read(text: str) -> Payload | None:
    if text[0] == "S":
        return ssv.read(text)
    if text[0] == "<":
        from har_to_tools.datasets import in_xml  # imported late: most recordings hold no XML

        return in_xml.read(text)
    with suppress(ValueError, RecursionError):
        return in_json.read(json.loads(text, strict=False))
    return None


def as_text(payload: Payload) -> str:
    """Raises `ValueError` for a name or value that the format cannot hold."""
    from har_to_tools.datasets import in_xml

    return {"ssv": ssv.write, "xml": in_xml.write, "json": in_json.write}[payload.format](payload)


def encode(payload: Payload) -> bytes:
    try:
        return as_text(payload).encode("cp949" if re.fullmatch(_KOREAN, payload.charset) else "utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(f"{payload.charset} has no way to write {error.object[error.start]!a}") from None
