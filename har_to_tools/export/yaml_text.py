"""Writing JSON data as YAML, with the bytes that PyYAML would write, in a fraction of its time.

Only the layout and printable text are written here. PyYAML writes every other scalar.
"""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import msgspec

_WIDTH = 80  # a text continues on the next line at its first space after this column
_MAX_KEY_BYTES = 128  # a longer key stands on a line of its own
_SPECIAL_START = re.compile(r"""[ #,\[\]{}&*!|>'"%@`]|[-?](?: |\Z)|---|\.\.\.|\Z""")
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
        if isinstance(value, str) and (entry := _text_entry(key, value, indent)):
            lines.append(start + entry)
        elif (written := _key(key)) is None:
            lines.append(start + _by_library({key: None}, indent).rpartition("\n")[0])
            _write_item(value, indent, f"{margin}: ", lines)
        elif value and isinstance(value, dict):
            lines.append(f"{start}{written}:")
            _write_mapping(value, indent + 2, f"{margin}  ", lines)
        elif value and isinstance(value, _CONTAINERS):
            lines.append(f"{start}{written}:")
            for item in value:
                _write_item(item, indent, f"{margin}- ", lines)
        else:
            lines.append(f"{start}{written}: {_scalar(value, indent, len(written) + 2)}")
        start = margin


@lru_cache(maxsize=4096, typed=True)
def _text_entry(key: Any, text: str, indent: int) -> str | None:
    written = _key(key)
    return written and f"{written}: {_scalar(text, indent, len(written) + 2)}"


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
def _key(key: Any) -> str | None:
    """Write a key. None if it needs a line of its own."""
    if isinstance(key, str) and len(key.encode()) <= _MAX_KEY_BYTES and (text := _on_one_line(key)):
        return text
    written = _by_library({key: None}, 0)
    return None if written.startswith("? ") else written.removesuffix(": null")


@lru_cache(maxsize=4096)
def _on_one_line(text: str) -> str | None:
    """Write a text plainly or in single quotes. None if it may need escapes."""
    if not text.isprintable() or (not text.isascii() and max(text) > "\uffff"):
        return None
    is_special = _SPECIAL_START.match(text) or text.endswith((" ", ":")) or ": " in text or " #" in text
    if is_special or ((other_types := _other_types(text[0])) and any(pattern.match(text) for pattern in other_types)):
        return "'" + text.replace("'", "''") + "'"
    return text


@lru_cache(maxsize=256)
def _other_types(first_letter: str) -> list[re.Pattern[str]]:
    """The patterns of what would be read as something else than text, such as a number or a date."""
    from yaml.resolver import Resolver  # imported late: most commands write no YAML

    return [pattern for _, pattern in Resolver.yaml_implicit_resolvers.get(first_letter, ())]


def _by_library(value: Any, indent: int) -> str:
    """Write a mapping or a list at this indent, which the first line lacks."""
    for _ in range(indent // 2):
        value = [value]
    return msgspec.yaml.encode(value).decode()[indent:].removesuffix("\n")
