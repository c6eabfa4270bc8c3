"""Loads YAML 1.2, as OpenAPI requires: `NO` and `2030-01-31` are strings.

Values are built straight from the events of the parser in C. PyYAML's own loaders first build a tree of nodes, which
takes several times as long and, in C, can overflow the stack.
"""

import re
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.constructor import SafeConstructor

_WORDS: dict[str, object] = dict.fromkeys(("", "~", "null", "Null", "NULL"))
_WORDS |= dict.fromkeys(("true", "True", "TRUE"), True) | dict.fromkeys(("false", "False", "FALSE"), False)
_NUMBER = re.compile(r"-?(?:(0|[1-9][0-9]{0,100})|[0-9]+\.[0-9]+(?:[eE][-+]?[0-9]+)?)")
_MERGE_KEY = "<<"
_COLLECTION_TAGS = (None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("map", "seq", "set", "omap", "pairs")))


def load_yaml(text: str) -> Any:
    """Return the value of a text's only document. Raises `YAMLError`, `ValueError` or `RecursionError`."""
    return _Loader(text).load()


class _Loader:
    def __init__(self, text: str) -> None:
        self._next_event: Any = CParser(text).get_event
        self._anchors: dict[str, Any] = {}

    def load(self) -> Any:
        self._next_event()  # the start of the stream
        if isinstance(self._next_event(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next_event())
        self._next_event()  # the end of the document
        if not isinstance(event := self._next_event(), yaml.StreamEndEvent):
            raise _error(event, "but found another document")
        return value

    def _value(self, event: Any) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise _error(event, f"found undefined alias {event.anchor!r}")
            return self._anchors[event.anchor]
        value = _scalar(event) if kind is yaml.ScalarEvent else {} if kind is yaml.MappingStartEvent else []
        if event.anchor:  # before the contents, which may refer to it
            self._anchors[event.anchor] = value
        if kind is yaml.ScalarEvent:
            return value
        if event.tag not in _COLLECTION_TAGS:
            raise _error(event, f"could not determine a constructor for the tag {event.tag!r}")
        if isinstance(value, dict):
            self._fill_mapping(value)
        else:
            while type(item := self._next_event()) is not yaml.SequenceEndEvent:
                value.append(self._value(item))
        return value

    def _fill_mapping(self, mapping: dict[str, Any]) -> None:
        merged: dict[str, Any] = {}
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key, value = self._value(event), self._value(self._next_event())
            if key == _MERGE_KEY and not getattr(event, "style", ""):
                for other in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise _error(event, "expected a mapping or list of mappings for merging")
                    merged |= other
            elif isinstance(key, (dict, list)):
                raise _error(event, "found unhashable key")
            else:
                mapping[str(key)] = value
        if merged:  # its keys come first, and give way to the mapping's own
            merged |= mapping
            mapping.clear()
            mapping |= merged


def _scalar(event: Any) -> Any:
    text = event.value
    if event.tag not in (None, "!"):
        try:
            return SafeConstructor().construct_document(yaml.ScalarNode(event.tag, text, event.start_mark))
        except (LookupError, AttributeError):
            raise _error(event, f"the value does not fit the tag {event.tag!r}") from None
    if not event.implicit[0]:  # it is quoted
        return text
    if number := _NUMBER.fullmatch(text):
        return int(text) if number[1] else float(text)
    return _WORDS.get(text, text)


def _error(event: Any, problem: str) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
