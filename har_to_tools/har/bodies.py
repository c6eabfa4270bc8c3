"""Decode a request or response body into plain values: dicts, lists, strings and numbers."""

import json
import re
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

import msgspec

from har_to_tools.har.exact_json import read_number
from har_to_tools.har.long_json import parse_in_parts
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.xml import parse_xml, to_plain_values

ANY_MEDIA = "*/*"
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
NDJSON = "application/x-ndjson"
EVENT_STREAM = "text/event-stream"

_decode_json = msgspec.json.Decoder().decode
_decode_exact_json = msgspec.json.Decoder(float_hook=read_number).decode
_unquote_name = lru_cache(maxsize=1024)(unquote_plus)
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|\s)*+[{\[]")
_FORM_TEXT = re.compile(r"[\w.\[\]%$-]+=[^&\s]*(?:&[\w.\[\]%$-]+=?[^&\s]*)*")
# What a server puts before JSON so that another site cannot load it as a script.
_HIJACK_GUARD = re.compile(r"^\ufeff?(?:\)\]\}',?|while\(1\);|for ?\(;;\);)?")


class Opaque(Enum):
    """Stands in for a body, or a part of one, that has no structure that we can read."""

    MISSING = "missing"
    TEXT = "text"
    BINARY = "binary"


@lru_cache(maxsize=256)
def media_type(content_type: str) -> str:
    """The media type of a `Content-Type` header, in lower case and without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def is_json(media: str) -> bool:
    return media.endswith(("/json", "+json"))


def is_json_lines(media: str) -> bool:
    return media.endswith(("ndjson", "jsonl", "jsonlines", "json-seq"))


def is_xml(media: str) -> bool:
    return media.endswith(("/xml", "+xml")) and media != "application/xhtml+xml"


def is_textual(media: str) -> bool:
    return media.startswith("text/") or media == FORM or bool(re.search("json|xml|script|graphql|yaml", media))


def parse_json(text: str | bytes, *, exact: bool = False) -> Any:
    """Parse JSON leniently. Returns `Opaque.TEXT` if the text is not JSON. With `exact`, numbers keep their digits."""
    try:
        return _decode_exact_json(text) if exact else _decode_json(text)
    except (ValueError, RecursionError):
        pass
    try:  # the slower parser accepts what servers also send: NaN, lone surrogates, a prefix against hijacking
        text = text if isinstance(text, str) else text.decode(errors="replace")
        return json.loads(_HIJACK_GUARD.sub("", text), strict=False, parse_float=read_number if exact else None)
    except (ValueError, RecursionError):
        return Opaque.TEXT


def split_query(query: str) -> list[tuple[str, str]]:
    """The names and values in a query or a form, as `parse_qsl` gives them with blank values, only sooner."""
    pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
    if "%" in query or "+" in query:
        return [(_unquote_name(name), unquote_plus(value)) for name, value in pairs]
    return pairs


def pairs_to_dict(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Turn form or query pairs into a dict. A name that is repeated, or that ends in `[]`, gives a list."""
    grouped: dict[str, list[Any]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 or name.endswith("[]") else values[0] for name, values in grouped.items()}


def decode_body(
    content_type: str, body: str | bytes | None, *, as_sample: bool = False, exact: bool = False
) -> tuple[str, Any]:
    """The media type that the body really has, and its value.

    With `as_sample`, a dataset's empty columns get invented values, so that their types can be inferred, and a
    very long list is a `LongList`.
    """
    media = media_type(content_type)
    if not body:
        return media, Opaque.MISSING
    payload = datasets.decode(body)
    # JSON with neither variables nor datasets, such as `{"version": 1}`, is ordinary JSON.
    if payload and (payload.variables or payload.datasets or payload.format != "json"):
        return datasets.MEDIA, datasets.to_plain_values(payload, shows_all_columns=as_sample)
    if is_json(media):
        return media, parse_in_parts(body, parse_json) if as_sample else parse_json(body, exact=exact)
    if media == MULTIPART:
        return media, _parse_multipart(content_type, body.encode(errors="replace") if isinstance(body, str) else body)
    if isinstance(body, bytes) and media and not is_textual(media) and not _JSON_START.match(body):
        return media, Opaque.BINARY  # as text, it would take four times the memory
    text = body if isinstance(body, str) else body.decode(errors="replace")
    if is_json_lines(media):
        return media, _parse_json_values(text.replace("\x1e", "").split("\n"), exact)
    if media == EVENT_STREAM:
        events = re.split(r"\r?\n\r?\n", text)
        return media, _parse_json_values(
            ("\n".join(re.findall(r"^data: ?(.*)", event, re.M)) for event in events), exact
        )
    if text.lstrip("\ufeff \r\n\t")[:1] in ("{", "[") and (value := parse_json(text, exact=exact)) is not Opaque.TEXT:
        return JSON, value
    if media == FORM or (not media and _FORM_TEXT.fullmatch(text)):
        return FORM, pairs_to_dict(split_query(text))
    if is_xml(media):
        return media, _parse_xml(text)
    return media, Opaque.TEXT if is_textual(media) else Opaque.BINARY


def _parse_json_values(texts: Iterable[str], exact: bool) -> Any:
    """The values of those texts that are JSON, or `Opaque.TEXT` if none is."""
    values = (parse_json(text, exact=exact) for text in texts)
    return [value for value in values if value is not Opaque.TEXT] or Opaque.TEXT


def _parse_multipart(content_type: str, body: bytes) -> Any:
    from har_to_tools.har.multipart import read_form  # imported late: few bodies need it

    fields = read_form(content_type, body)
    return pairs_to_dict((name, Opaque.BINARY if text is None else text) for name, text in fields) or Opaque.BINARY


def _parse_xml(text: str) -> Any:
    root = parse_xml(text)
    try:
        return Opaque.TEXT if root is None else to_plain_values(root)
    except RecursionError:
        return Opaque.TEXT
