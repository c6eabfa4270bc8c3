"""Parse recorded XML, and turn it into plain values."""

from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

_MAX_DEPTH = 400  # each level may give a list and a dict, and other code walks those by recursion


def parse_xml(text: str) -> Element | None:
    """The root element. None if the text is not XML, or if it declares an entity."""
    text = text.lstrip("\ufeff \r\n\t")
    try:
        # Only a DOCTYPE declares entities. Expat reads a text with NULs as UTF-16, which would hide one.
        if "<!DOCTYPE" not in text and "\0" not in text:
            return fromstring(text)
        from defusedxml import ElementTree  # four times slower

        return ElementTree.fromstring(text)
    except (ParseError, ValueError):
        return None


def to_plain_values(root: Element) -> dict[str, Any]:
    """Return `{root: content}`, with attributes under `@name` and repeated elements as lists.

    Of a SOAP envelope, only the body is kept. Raises `RecursionError` if it is nested too deeply.
    """
    is_soap = root.tag.endswith("}Envelope") and "soap" in root.tag
    return _with_elements({}, root.findall("{*}Body/*") if is_soap else [root], 1)


def _with_elements(values: dict[str, Any], elements: Element | list[Element], depth: int) -> dict[str, Any]:
    if depth > _MAX_DEPTH:
        raise RecursionError
    for element in elements:
        value: Any = (element.text or "").strip()
        if len(element) or element.keys():
            text, value = value, {}
            for key, attribute in element.items():
                _add(value, f"@{local_name(key)}", attribute)
            _with_elements(value, element, depth + 1)
            if text:
                value["#text"] = text
        _add(values, local_name(element.tag), value)
    return values


def _add(values: dict[str, Any], name: str, value: Any) -> None:
    if name not in values:
        values[name] = value
    elif isinstance(values[name], list):
        values[name].append(value)
    else:
        values[name] = [values[name], value]


@lru_cache(maxsize=4096)
def local_name(tag: str) -> str:
    """A tag without its namespace."""
    return tag.rpartition("}")[2]
