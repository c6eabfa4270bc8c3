"""Plain values as XML elements, and the text of a response as the types that its schema names."""

import json
import re
from typing import Any
from xml.etree.ElementTree import Element, tostring

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolved
from har_to_tools.errors import InputError

_NAME = re.compile(r"[^\W\d][\w.-]*")
_FORBIDDEN = re.compile(b"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"


def qualified(namespace: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"'{name}' cannot be the name of an XML element.")
    return f"{{{namespace}}}{name}" if namespace else name


def element(tag: str, value: Any, schema: Schema, definitions: dict[str, Schema], inherited: str = "") -> Element:
    """Children stand in the schema's order, and in the namespace `inherited` unless they name their own."""
    written = Element(tag)
    if not isinstance(value, dict):
        written.text = _text(value)
        return written
    properties = _own(schema, definitions).get("properties", {})
    for key in (key for key in properties | value if key in value):
        own = properties.get(key, {})
        hints = own.get("xml", {})
        name, items = hints.get("name", key), value[key] if isinstance(value[key], list) else [value[key]]
        if key == "#text":
            written.text = _text(value[key])
        elif value[key] is None:
            if is_nullable(own) and not hints.get("attribute"):
                written.append(Element(qualified(hints.get("namespace", inherited), name), {_NIL: "true"}))
        elif hints.get("attribute"):
            written.set(qualified(hints.get("namespace", ""), name), _text(value[key]))
        else:
            namespace, item, holder = hints.get("namespace", inherited), own.get("items", own), written
            if hints.get("wrapped"):
                written.append(holder := Element(qualified(namespace, name)))
                name = item.get("xml", {}).get("name", name)
            holder.extend([element(qualified(namespace, name), one, item, definitions, inherited) for one in items])
    return written


def document(root: Element) -> bytes:
    written: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    if _FORBIDDEN.search(written):
        raise InputError("An argument holds a control character, which XML cannot.")
    return written.replace(b"\r", b"&#13;")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)


def _own(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    options = alternatives(schema := resolved(schema, definitions))
    return resolved(options[0], definitions) if len(options) == 1 else schema


def retyped(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    """XML has only text, and no lists of one; protobuf's JSON writes large integers as text."""
    schema = _own(schema, definitions)
    kind = main_type(schema)
    if value is None or value in ({"@nil": "true"}, {"@nil": "1"}):
        return None
    if kind == "array":
        return [retyped(one, schema["items"], definitions) for one in (value if isinstance(value, list) else [value])]
    if isinstance(value, dict) and kind == "object":
        known, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
        named = {key[1:] if key[:1] == "@" and key[1:] in known else key: child for key, child in value.items()}
        return {key: retyped(child, known.get(key, other), definitions) for key, child in named.items()}
    if isinstance(value, dict) and kind and all(key[:1] in "@#" for key in value):  # text with an `xsi:type`
        value = value.get("#text", "")
    if not isinstance(value, str):
        return value
    if kind in ("integer", "number") and re.fullmatch(r"[-+]?[0-9]{1,100}", value):
        return int(value)
    if kind == "number" and re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", value):
        return float(value) if len(value) <= 18 else value  # money keeps every digit
    if kind == "boolean" and value in ("true", "false", "1", "0"):
        return value in ("true", "1")
    return {} if kind == "object" and not value else value
