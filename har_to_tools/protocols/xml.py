"""Writing plain values as XML, and converting the text in a response to the types of its schema."""

import json
import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolve_reference
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import parse_json

_NAME = re.compile(r"[^\W\d][\w.-]*")
_FORBIDDEN = re.compile(b"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?")
_MAX_FLOAT_LENGTH = 18  # a longer number stays text, so that an amount of money keeps every digit


def qualified_tag(namespace: str, name: str) -> str:
    """Return a tag as ElementTree writes it: `{namespace}name`."""
    if not _NAME.fullmatch(name):
        raise InputError(f"'{name}' cannot be the name of an XML element.")
    return f"{{{namespace}}}{name}" if namespace else name


def build_element(tag: str, value: Any, schema: Schema, definitions: dict[str, Schema], inherited: str = "") -> Element:
    """Build the element for a value.

    Its children are in the schema's order, and in the namespace `inherited` unless their schema names another.
    """
    parent = Element(tag)
    if not isinstance(value, dict):
        parent.text = _text(value)
        return parent
    properties = _unwrap(schema, definitions).get("properties", {})
    for key in properties | value:
        if key == "#text" and key in value:
            parent.text = _text(value[key])
        elif key in value:
            _add_field(parent, key, value[key], properties.get(key, {}), definitions, inherited)
    return parent


def _add_field(
    parent: Element, key: str, value: Any, schema: Schema, definitions: dict[str, Schema], inherited: str
) -> None:
    """Add a field as an attribute or as child elements, as the `xml` keyword of its schema says."""
    hints = schema.get("xml", {})
    name = hints.get("name", key)
    if hints.get("attribute"):
        if value is not None:
            parent.set(qualified_tag(hints.get("namespace", ""), name), _text(value))
        return
    namespace = hints.get("namespace", inherited)
    if value is None:
        if is_nullable(schema):
            SubElement(parent, qualified_tag(namespace, name), {_NIL: "true"})
        return
    item_schema = schema.get("items", schema)
    if hints.get("wrapped"):
        parent = SubElement(parent, qualified_tag(namespace, name))
        name = item_schema.get("xml", {}).get("name", name)
    for item in _as_list(value):
        parent.append(build_element(qualified_tag(namespace, name), item, item_schema, definitions, inherited))


def serialise_document(root: Element) -> bytes:
    """Serialise an element as a UTF-8 document."""
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    if _FORBIDDEN.search(content):
        raise InputError("An argument contains a control character, which XML does not allow.")
    return content.replace(b"\r", b"&#13;")


def _text(value: Any) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str | float) else json.dumps(value, default=str)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unwrap(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Follow a reference, and take the option of a union that has only one apart from null."""
    schema = resolve_reference(schema, definitions)
    options = alternatives(schema)
    return resolve_reference(options[0], definitions) if len(options) == 1 else schema


def convert_to_schema_types(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    """Convert a decoded response to the types of its schema.

    XML has only text, and a list of one item looks like the item. Protobuf's JSON writes large integers as text.
    """
    schema = _unwrap(schema, definitions)
    kind = main_type(schema)
    if value is None or value in ({"@nil": "true"}, {"@nil": "1"}):
        return None
    if kind == "array":
        return [convert_to_schema_types(item, schema["items"], definitions) for item in _as_list(value)]
    if isinstance(value, dict) and kind == "object":
        properties, other_schema = schema.get("properties", {}), schema.get("additionalProperties") or {}
        fields = {}
        for key, child in value.items():
            is_known_attribute = key.startswith("@") and key[1:] in properties
            name = key[1:] if is_known_attribute else key
            fields[name] = convert_to_schema_types(child, properties.get(name, other_schema), definitions)
        return fields
    if isinstance(value, dict) and kind and all(key[:1] in "@#" for key in value):  # text with an `xsi:type`
        value = value.get("#text", "")
    return _parse_text(value, kind) if isinstance(value, str) else value


def _parse_text(text: str, kind: str | None) -> Any:
    if kind in ("integer", "number") and _INTEGER.fullmatch(text):
        return int(text)
    if kind == "number" and _DECIMAL.fullmatch(text) and len(text) <= _MAX_FLOAT_LENGTH:
        number = parse_json(text, exact=True)
        return number if isinstance(number, float) else float(text)
    if kind == "boolean" and text in ("true", "false", "1", "0"):
        return text in ("true", "1")
    if kind == "object" and not text:
        return {}
    return text
