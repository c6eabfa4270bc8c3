"""Tie the fields of a form to the arguments of the request that it sent."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from har_to_tools.har.form_fields import FormField
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath
from har_to_tools.words.spelling import plain_words

_MAX_DEPTH = 8
_MAX_ARGUMENTS = 400
_MAX_ITEMS = 60  # that are read of each list
_MAX_SIGHTINGS = 8  # of each argument
_MAX_WILDCARDS = 4  # the characters that an app may put around a text: `%text%`
_TAG = re.compile(r"</?\w{1,10}>")  # a rich-text editor adds these
_COMMONPLACE = re.compile(r".?|-1|true|false|on|off|yes|no|null|\{\}|\[\]", re.I)  # any argument may have such a value
_LAST_NAME = re.compile(r"([^.\[\]/:]+)[\[\]]*$")  # `title` of `post[title]`
# Without a value in the markup an option has only its text, from which the app may make the value.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: text.lower().replace(" ", "_"),
    lambda text: text.upper().replace(" ", "_"),
)


class Sighting(NamedTuple):
    """A field that filled an argument."""

    field: FormField
    is_new_record: bool  # the form's texts were all empty, so it showed no existing record


class _Match(NamedTuple):
    """The evidence that a field filled an argument, strongest first."""

    has_entered_value: bool
    has_name: bool
    has_choice: bool


class FormTies:
    """The fields that filled each argument of an endpoint. A position starts with `query` or `body`."""

    __slots__ = ("sightings",)

    def __init__(self) -> None:
        self.sightings: dict[KeyPath, list[Sighting]] = {}

    def add(self, fields: Sequence[FormField], query: Any, body: Any, *, is_held: bool) -> None:
        arguments: dict[KeyPath, list[Any]] = {}
        for keys, value in _walk({"query": query, "body": body}, ()):
            if keys not in arguments and len(arguments) == _MAX_ARGUMENTS:
                return
            arguments.setdefault(keys, []).extend([] if value is None or value == "" else [value])
        texts = [field for field in fields if field.kind == "text"]
        is_new_record = bool(texts) and all(field.was_empty for field in texts)
        for keys, field in _tie(fields, arguments, is_held=is_held):
            self._note(keys, Sighting(replace(_as_sent(field, arguments[keys]), values=()), is_new_record))

    def merge(self, other: "FormTies") -> None:
        for keys, sightings in other.sightings.items():
            for sighting in sightings:
                self._note(keys, sighting)

    def _note(self, keys: KeyPath, sighting: Sighting) -> None:
        known = self.sightings.setdefault(keys, [])
        if sighting not in known and len(known) < _MAX_SIGHTINGS:
            known.append(sighting)


def _walk(value: Any, keys: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each argument's position and value. A list has each of its plain items as a value; an object has none."""
    if len(keys) > _MAX_DEPTH:
        return
    is_container = isinstance(value, dict | list)
    if len(keys) > 1 and keys[-1] != ARRAY_ITEM:
        yield keys, None if is_container else value
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _walk(child, (*keys, key))
    elif isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            if isinstance(item, dict | list):
                yield from _walk(item, (*keys, ARRAY_ITEM))
            elif len(keys) > 1 and keys[-1] != ARRAY_ITEM:
                yield keys, item


def _tie(
    fields: Sequence[FormField], arguments: dict[KeyPath, list[Any]], *, is_held: bool
) -> Iterator[tuple[KeyPath, FormField]]:
    """Yield each argument and field that fit each other better than either fits any other."""
    matches = {}
    for index, field in enumerate(fields):
        for keys, values in arguments.items():
            if any(match := _match(field, str(keys[-1]), list(map(_as_text, values)))):
                matches[index, keys] = match
    # A list that reloads after "Save" may have a filter with a field's name.
    if not is_held and not any(match.has_entered_value or match.has_choice for match in matches.values()):
        return
    for (index, keys), match in matches.items():
        rivals = (rival for pair, rival in matches.items() if (pair[0] == index) != (pair[1] == keys))
        if all(rival < match for rival in rivals):
            yield keys, fields[index]


def _match(field: FormField, key: str, sent: list[str]) -> _Match:
    choices = _as_sent(field, sent).choices
    is_contradicted = bool(field.choices) and not choices
    names = (field.name, *_LAST_NAME.findall(field.name), "" if is_contradicted else field.label)
    has_name = bool(plain_words(key)) and plain_words(key) in map(plain_words, names)
    if not sent or (not has_name and all(map(_COMMONPLACE.fullmatch, sent))):
        return _Match(False, has_name, False)
    has_entered_value = all(any(_is_sent_as(field, value, text) for value in field.values) for text in sent)
    # A filter is described before an option is chosen. A number may well be an option and a page's size.
    is_open = has_name or (not field.values and not all(map(str.isdigit, sent)))
    return _Match(has_entered_value, has_name, is_open and set(sent) <= set(choices))


def _is_sent_as(field: FormField, entered: str, sent: str) -> bool:
    if field.kind == "date":
        return bool(entered) and sent.startswith(entered)
    if field.kind == "text" and len(entered) > _MAX_WILDCARDS and not entered.isdigit():
        return entered in sent and len(_TAG.sub("", sent)) - len(entered) <= _MAX_WILDCARDS
    return entered == sent


def _as_sent(field: FormField, sent: Sequence[Any]) -> FormField:
    """The field with its options spelled as the request spells them. It has none if the request sent something else."""
    for spell in _SPELLINGS if field.choices and field.kind != "text" else ():
        choices = tuple(map(spell, field.choices))
        if set(map(_as_text, sent)) <= set(choices):
            return replace(field, choices=choices, initial=tuple(map(spell, field.initial)))
    return field if field.kind == "text" or not field.choices else replace(field, choices=(), initial=())


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
