"""Notice how a request wrote its values: as JSON inside a query or a form, or in a charset other than UTF-8."""

import codecs
import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_to_bytes

from har_to_tools.har.bodies import FORM, MULTIPART, parse_json
from har_to_tools.har.reader import Exchange

_MAX_DOCUMENT_LENGTH = 1 << 20
_CHARSET = re.compile(r";\s*charset=\"?([A-Za-z][\w-]{1,30})", re.I | re.A)
_ESCAPED_HIGH_BYTE = re.compile("%[89A-Fa-f][0-9A-Fa-f]")
_ASCII_SAMPLE = "a=1&b%\\u+"


def decode_documents(fields: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Return the fields with each JSON object or array decoded, and add the names of those fields to `names`."""
    documents = {}
    for name, text in fields.items():
        may_be_json = type(text) is str and text.startswith(("{", "[")) and len(text) <= _MAX_DOCUMENT_LENGTH
        if may_be_json and isinstance(value := parse_json(text), dict | list):
            documents[name] = value
    if not documents:
        return fields
    names.update(documents)
    return fields | documents


def find_charset(exchange: Exchange, page_charset: str) -> str:
    """The charset of the request's query and form, if something shows that it is not UTF-8.

    A form may say so. Otherwise its bytes must be invalid as UTF-8, because a script sends UTF-8 from any page.
    """
    request = exchange.request
    is_form = request.media in (FORM, MULTIPART)
    if is_form and (stated := stated_charset(request.headers.get("content-type", ""))):
        return stated
    candidates = (stated_charset(exchange.content_type), page_charset)
    if not any(candidates):
        return ""
    text = request.url.partition("?")[2] + (request.text if request.media == FORM else "")
    if not _ESCAPED_HIGH_BYTE.search(text):
        return ""
    data = unquote_to_bytes(text.encode(errors="replace"))
    if _can_decode(data, "utf-8"):
        return ""
    return next((charset for charset in candidates if charset and _can_decode(data, charset)), "")


@lru_cache(maxsize=256)
def stated_charset(content_type: str) -> str:
    """The charset that a `Content-Type` names, if a form can be written in it and it is not UTF-8."""
    match = _CHARSET.search(content_type)
    if not match:
        return ""
    try:
        keeps_ascii = _ASCII_SAMPLE.encode(match[1]) == _ASCII_SAMPLE.encode()
        return match[1].lower() if keeps_ascii and codecs.lookup(match[1]).name not in ("utf-8", "ascii") else ""
    except (LookupError, ValueError):
        return ""


def _can_decode(data: bytes, charset: str) -> bool:
    try:
        data.decode(charset)
    except ValueError:
        return False
    return True
