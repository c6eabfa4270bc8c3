"""Writing JSON data as YAML, with the bytes that PyYAML would write, in a tenth of its time.

Only the layout and printable text are written here. PyYAML writes every other scalar.
"""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import msgspec

_WIDTH = 80  # a text continues on the next line at its first space after this column
_MAX_KEY_BYTES = 128  # a longer key stands on a line of its own
_NEEDS_QUOTES = re.compile(r"""\A(?:[ #,\[\]{}&*!|>'"%@`]|[-?](?: |\Z)|---|\.\.\.|\Z)|:(?: |\Z)| #| \Z""")
_SINGLE_SPACE = re.compile("(?<=[^ ]) (?=[^ ])")
_CONTAINERS = (dict, list, tuple)
_CONSTANTS = {None: "null", True: "true", False: "false"}


def as_yaml(mapping: dict[str, Any], indent: int = 0) -> bytes:
    """Write a mapping's entries. Every line but the first is indented."""
    lines: list[str] = []
    _write_mapping(msgspec.to_builtins(mapping, builtin_types=(date, datetime)), indent, "", lines)
    lines.append("")
    return "\n".join(lines).encode()


def _write_mapping(mapping: dict[Any, Any], indent: int, start: str, lines: list[str]) -> None:
    """Write the entries. `start` is what stands before the first key."""
    margin = " " * indent
    for key, value in mapping.items():
        written = _key(key)
        if written[:2] == "? ":
            lines.append(start + _by_library({key: None}, indent).rpartition("\n")[0])
            _write_item(value, indent, f"{margin}: ", lines)
        elif not value or not isinstance(value, _CONTAINERS):
            lines.append(f"{start}{written}: {_scalar(value, indent, len(written) + 2)}")
        elif isinstance(value, dict):
            lines.append(f"{start}{written}:")
            _write_mapping(value, indent + 2, f"{margin}  ", lines)
        else:
            lines.append(f"{start}{written}:")
            for item in value:
                _write_item(item, indent, f"{margin}- ", lines)
        start = margin


def _write_item(value: Any, indent: int, start: str, lines: list[str]) -> None:
    """Write a value that begins on the line of its indicator, with which `start` ends."""
    if not value or not isinstance(value, _CONTAINERS):
        lines.append(start + _scalar(value, indent, 2))
    elif isinstance(value, dict):
        _write_mapping(value, indent + 2, start, lines)
    else:
        for item in value:
            _write_item(item, indent + 2, f"{start}- ", lines)
            start = " " * (indent + 2)


def _scalar(value: Any, indent: int, offset: int) -> str:
    """Write a value that starts `offset` columns after the `indent` of its parent."""
    if isinstance(value, str):
        if (text := _on_one_line(value)) is not None:
            return text if indent + offset + len(text) <= _WIDTH else _folded(text, indent + offset, indent + 2)
    elif value is None or isinstance(value, bool):
        return _CONSTANTS[value]
    elif isinstance(value, int):
        return str(value)
    elif isinstance(value, _CONTAINERS):
        return "{}" if isinstance(value, dict) else "[]"
    stand_in = "k" * min(offset - 2, _MAX_KEY_BYTES)  # as long as the key, since that decides where lines break
    return _by_library({stand_in: value} if stand_in else [value], indent)[len(stand_in) + 2 :]


def _folded(text: str, column: int, indent: int) -> str:
    # No line breaks next to a quote that encloses the text.
    edge = text[0] == "'"
    lines, start = [], 0
    while space := _SINGLE_SPACE.search(text, max(start + _WIDTH + 1 - column, start, 2 * edge), len(text) - edge):
        lines.append(text[start : space.start()])
        start, column = space.end(), indent
    return ("\n" + " " * indent).join((*lines, text[start:]))


@lru_cache(maxsize=4096, typed=True)
def _key(key: Any) -> str:
    """Write a key. One that needs a line of its own starts with `? `."""
    if isinstance(key, str) and len(key.encode()) <= _MAX_KEY_BYTES and (text := _on_one_line(key)):
        return text
    return _by_library({key: None}, 0).removesuffix(": null")


@lru_cache(maxsize=4096)
def _on_one_line(text: str) -> str | None:
    """Write a text plainly or in single quotes. None if it may need escapes."""
    if not text.isprintable() or (not text.isascii() and max(text) > "\uffff"):
        return None
    from yaml.resolver import Resolver  # imported late: most commands write no YAML

    other_types = Resolver.yaml_implicit_resolvers.get(text[:1], ())
    if _NEEDS_QUOTES.search(text) or any(pattern.match(text) for _, pattern in other_types):
        return "'" + text.replace("'", "''") + "'"
    return text


def _by_library(value: Any, indent: int) -> str:
    """Write a mapping or a list at this indent, which the first line lacks."""
    for _ in range(indent // 2):
        value = [value]
    return msgspec.yaml.encode(value).decode()[indent:].removesuffix("\n")
