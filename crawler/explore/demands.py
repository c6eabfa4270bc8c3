"""Reads from an error response which arguments a call lacked, and guesses values for those that are no ids."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from har_to_tools.catalog.model import Schema
from har_to_tools.safety.own_reads import may_be_command
from har_to_tools.smoke.guesses import guess_value
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import wordset

_NAME = re.compile(r"[A-Za-z_][A-Za-z\d_-]{0,60}")
_QUOTED_NAME = re.compile(rf"""['"`\[]({_NAME.pattern})['"`\]]""")
_QUOTED_WILDCARD = re.compile(r"""['"`]([~*-])['"`]""")
_PLACES = ("query", "body")
_NAME_KEYS = wordset("loc path field param parameter property")
_TIME_WORDS = wordset("date time start end from to since until before after")
_MAX_NAMES = 6
_MAX_ITEMS = 50
_MAX_DEPTH = 4
_MAX_TEXT_LENGTH = 1_000


def demanded_names(error: Any, known: Collection[str]) -> list[str]:
    """The arguments that an error names. A plain word in a message counts only if it is among the `known` names."""
    names = dict.fromkeys(name for name in _find_names(error, known, 0) if _NAME.fullmatch(name))
    return list(names)[:_MAX_NAMES]


def demanded_wildcard(error: Any) -> str:
    """The sign for "any record" that an error asks for in the place of an id. Empty if there is none."""
    match = _QUOTED_WILDCARD.search(str(error)[:_MAX_TEXT_LENGTH])
    return match[1] if match else ""


def _find_names(value: Any, known: Collection[str], depth: int) -> Iterator[str]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, str):
        text = value[:_MAX_TEXT_LENGTH]
        yield from _QUOTED_NAME.findall(text) or (word for word in _NAME.findall(text) if word in known)
    elif isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            yield from _find_names(item, known, depth + 1)
    elif isinstance(value, dict):
        places = [child for key, child in value.items() if key in _NAME_KEYS]
        for place in places:
            steps = place if isinstance(place, list) else [place]  # `["query", "since"]`, or `"since"`
            if steps[:1] != ["path"]:
                yield from [step for step in steps if isinstance(step, str) and step not in _PLACES][:1]
        if depth and places:  # one problem; its message may quote other things
            return
        for key, child in list(value.items())[:_MAX_ITEMS]:
            is_message_list = isinstance(child, list) and child and all(isinstance(item, str) for item in child)
            if is_message_list and singular_words(key)[-1:] not in (("error",), ("message",), ("detail",)):
                yield key  # `{"since": ["This field is required."]}`
            else:
                yield from _find_names(child, known, depth + 1)


def guess_demanded(name: str, schema: Schema) -> Any:
    """A harmless value for a required argument, or None. Without a type, the name decides."""
    if "type" not in schema:
        words = singular_words(name)
        is_time = not _TIME_WORDS.isdisjoint(words) and words[-1] not in ("second", "interval")
        if is_time:
            schema = {"type": "string", "format": "date-time"}
        else:  # a type that is declared, but is not one of JSON's, is a set of options
            schema = {"type": "object" if "description" in schema else "integer"}
    value = guess_value(name, schema, {}, fill_optional=False)
    return None if isinstance(value, str) and may_be_command(value) else value
