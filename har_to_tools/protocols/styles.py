"""Writes a value in one of OpenAPI's parameter styles, for a path, a query, a header, a cookie or a form."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from har_to_tools.catalog.encodings import DELIMITERS
from har_to_tools.catalog.model import Encoding
from har_to_tools.har.bodies import is_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.protocols.base import Upload

Escape = Callable[[str], str]  # makes text safe for its place in the request


def to_json(value: Any) -> str:
    """Write compact JSON, in which a file is its text."""
    return write_json(_files_as_text(value))


def _files_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _files_as_text(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_files_as_text(item) for item in value]
    return value.content.decode(errors="replace") if isinstance(value, Upload) else value


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    value = _files_as_text(value)
    return value if isinstance(value, str) else write_json(value)


def split_field(name: str, value: Any, encoding: Encoding) -> list[tuple[str, list[Any]]]:
    """Return the names under which a value is sent, each with the items to join for it. Null is left out."""
    if value is None:
        return []
    items = [item for item in value if item is not None] if isinstance(value, list) else [value]
    if any(isinstance(item, Upload) for item in items):  # a file keeps a part of its own
        return [(name, [item]) for item in items]
    if is_json(encoding.media):
        return [(name, [as_text(value)])]  # a string is taken to be JSON text already
    if encoding.style == "deepObject":
        return list(_bracketed(name, value))
    if isinstance(value, dict) and encoding.explode:
        return [field for key, child in value.items() for field in split_field(key, child, Encoding())]
    if isinstance(value, dict) and encoding.style:
        return [(name, [part for pair in value.items() if pair[1] is not None for part in pair])]
    return [(name, items)] if encoding.explode is False else [(name, [item]) for item in items]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
    """Yield names such as `items[0][price]`. OpenAPI defines one level; this is how servers read deeper ones."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", child)
    elif value is not None:
        yield name, [value]


def join_items(items: list[Any], encoding: Encoding, escape: Escape) -> str:
    delimiter = escape(DELIMITERS[encoding.style]) if encoding.style in DELIMITERS else ","
    return delimiter.join(escape(as_text(item)) for item in items)


def named_pairs(name: str, value: Any, encoding: Encoding, escape: Escape) -> list[str]:
    """Return each `name=value` for a query, a form or a cookie."""
    fields = split_field(name, value, encoding)
    return [f"{escape(key)}={join_items(items, encoding, escape)}" for key, items in fields]


def expand(name: str, value: Any, encoding: Encoding, escape: Escape) -> str:
    """Return the text for a path or a header, in the style `simple`, `label` or `matrix`."""
    if encoding.style == "matrix":
        return "".join(f";{pair}" for pair in named_pairs(name, value, encoding, escape))
    if isinstance(value, str):  # as most are
        parts = [escape(value)]
    elif isinstance(value, dict) and encoding.explode:
        parts = named_pairs(name, value, encoding, escape)
    else:
        parts = [join_items(items, encoding, escape) for _, items in split_field(name, value, encoding)]
    return "." + ".".join(parts) if encoding.style == "label" else ",".join(parts)


def as_ascii_json(text: str) -> str:
    """Escape the other characters of JSON text, since a header has no charset."""
    return re.sub(r"[^\x00-\x7e]+", lambda match: json.dumps(match[0])[1:-1], text)
