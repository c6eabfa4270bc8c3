"""Gives each request the schemas of its query and its body."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.har.bodies import JSON
from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator
from har_to_tools.javascript.arguments.shapes import NOTHING_NEW, Remainder, Shape, is_array, item_of, union
from har_to_tools.javascript.calls import BODY_KEYS, QUERY_KEYS, Payload, ScriptRequest
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.script import Script
from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Constant,
    Definition,
    MergedObject,
    Text,
    Unknown,
    Value,
    options_of,
    texts_of,
)
from har_to_tools.words.sensitive import is_personal_name, is_secret_name
from har_to_tools.words.tokens import contains_token

FIELD_NAME = re.compile(r"(?!\$ref$)[\w$][\w.$\[\]-]{0,79}")  # some tools would take `$ref` for a reference
_LAST_QUERY_NAME = re.compile(r"[?&]([\w.$\[\]-]+)=$")
_CHOICE = re.compile(r"-?[A-Za-z][\w.:-]{0,39}")
_EMPTY = Text(("",))
_MAX_DEPTH = 4
_MAX_FIELDS = 600  # in one body or query
_MAX_PAYLOADS = 24
_MAX_EXAMPLES = 5
_STEPS_PER_FIELD = 4_000
_LEAST_STEPS_PER_FIELD = 60
_STEPS_PER_SCRIPT_BYTE = 0.01
_MIN_STEPS = 200_000
_SHARES = 12  # a request may take one such share of the steps that are left


def describe_arguments(
    requests: Iterable[ScriptRequest], scripts: dict[str, Script], evaluator: Evaluator
) -> list[ScriptRequest]:
    """Return the distinct requests, each with what all the places that send it show of its arguments."""
    payloads: dict[ScriptRequest, list[Payload]] = {}
    for request in requests:
        payloads.setdefault(request, []).extend(request.payloads)
    steps = _MIN_STEPS + int(sum(len(script.source) for script in scripts.values()) * _STEPS_PER_SCRIPT_BYTE)
    describer, described = _Describer(ArgumentEvaluator(scripts, evaluator)), list[ScriptRequest]()
    for request, sent in payloads.items():
        share = describer.steps_left = steps // min(len(payloads) - len(described), _SHARES)
        described.append(describer.describe(replace(request, payloads=()), sent[:_MAX_PAYLOADS]))
        describer.take_back_steps()
        steps -= share - describer.steps_left
    return described


class _Describer:
    def __init__(self, evaluator: ArgumentEvaluator) -> None:
        self._evaluator = evaluator
        self._members = evaluator.members
        self.steps_left = 0  # for the rest of the request
        self._fields_left = 0

    def describe(self, request: ScriptRequest, payloads: list[Payload]) -> ScriptRequest:
        self._renew_steps()
        force = self._evaluator.force
        in_urls = [value for payload in payloads for value in self._queries_in(force(payload.url))]
        query = self._describe_whole(union([*in_urls, *(self._query_in(payload) for payload in payloads)]))
        if request.body_fields is None:
            return replace(request, query=query)
        self._renew_steps()
        body = union(self._option(payload, BODY_KEYS) or force(payload.body) for payload in payloads)
        media = next((option.media for option in options_of(body) if isinstance(option, Shape) and option.media), JSON)
        schema = self._describe_whole(body)
        if required := self._required_fields(schema, request.method, body):
            schema["required"] = required
        else:
            schema.pop("required", None)
        return replace(request, query=query, body=schema, media=media)

    def _required_fields(self, schema: Schema, method: str, body: Value) -> list[str]:
        """Return the fields that a form demands, or else the only one: without it, the request would say nothing."""
        fields = schema.get("properties", {})
        if len(fields) == 1 and Unknown() not in options_of(body):
            ((name, field),) = fields.items()
            values = options_of(self._members.get(body, name))
            is_always_sent = not any(isinstance(value, Constant) for value in values)  # undefined, or `offset: 0`
            # A PATCH of `{paused: true}` is one of many changes, and `{filter: {...}}` one of many ways to search.
            if is_always_sent and field.get("type") != "object" and (method == "POST" or "items" in field):
                return [name]
        # A form's rules are the same for a change as for a new record, but a PATCH may leave out any field.
        return [] if method == "PATCH" else list(schema.get("required", ()))

    def take_back_steps(self) -> None:
        self.steps_left += max(self._evaluator.steps_left, 0)
        self._evaluator.steps_left = 0

    def _renew_steps(self) -> None:
        """Give the next field its steps. It gets a few even if the request has none left, to read a literal."""
        self.take_back_steps()
        self._evaluator.steps_left = max(min(_STEPS_PER_FIELD, self.steps_left // 2), _LEAST_STEPS_PER_FIELD)
        self.steps_left -= self._evaluator.steps_left

    def _option(self, payload: Payload, keys: tuple[str, ...]) -> Value | None:
        options = self._evaluator.force(payload.options)
        names = self._members.names(options)
        return next((self._members.get(options, key) for key in keys if key in names), None)

    def _query_in(self, payload: Payload) -> Value:
        query = self._option(payload, QUERY_KEYS) or UNDEFINED
        names = self._members.names(query)
        if names and set(names) <= {"query", "path"}:  # some clients take `params: {query, path}`
            return self._members.get(query, "query")
        return query

    def _queries_in(self, url: Value) -> Iterator[Value]:
        """Yield the queries of URLs such as `?limit=${n}` and `?${parameters}`."""
        for text in texts_of(url):
            for before, part in pairwise(text.parts):
                if isinstance(before, str) and isinstance(part, Shape):
                    if match := _LAST_QUERY_NAME.search(before):
                        yield Shape(type="object", fields=((match[1], part),))
                    elif part.media and before.endswith(("?", "&")):
                        yield part

    def _describe_whole(self, value: Value) -> Schema:
        self._fields_left = _MAX_FIELDS
        decoded = (
            option.content if isinstance(option, Shape) and option.media else option for option in options_of(value)
        )
        schema = self._schema(union(decoded), "", 0)
        return schema if "properties" in schema or schema.get("type") == "array" else {}

    def _schema(self, value: Value, name: str, depth: int) -> Schema:
        options = [option for option in options_of(value) if option not in (UNDEFINED, NOTHING_NEW)]
        objects = list(filter(_is_object, options))
        arrays = list(filter(is_array, options))
        item = item_of(union(arrays))
        if arrays and (not objects or any(map(_is_object, options_of(item)))):
            if any(isinstance(array, Array) and len(array.items) > 1 for array in arrays):
                item = union((item, Unknown()))  # `["id", "name"]` is a selection, and not all that there is
            items = self._schema(item, name, depth + 1) if depth < _MAX_DEPTH else {}
            schema = {"type": "array", "items": items} | _keywords(arrays)
        elif objects and depth and any(_scalar_type(option) == "string" and option != _EMPTY for option in options):
            schema = {}  # such as an option of a list in one place, and its value in another
        elif objects:
            schema = {"type": "object"} | (self._fields(objects, depth) if depth < _MAX_DEPTH else {})
        else:
            schema = _scalar_schema(options, name)
        return schema | {SOURCE: "script"} if schema else {}

    def _fields(self, objects: list[Value], depth: int) -> Schema:
        names = [self._members.names(option) for option in objects]
        properties, required = {}, []
        for name in dict.fromkeys(name for own_names in names for name in own_names):
            if not FIELD_NAME.fullmatch(name) or name.isdecimal() or self._fields_left <= 0:
                continue
            self._fields_left -= 1
            self._renew_steps()
            owners = [option for option, own_names in zip(objects, names, strict=True) if name in own_names]
            value = union(self._members.get(owner, name) for owner in owners)
            if all(isinstance(option, Definition) and not _is_object(option) for option in options_of(value)):
                continue  # a function is not sent
            properties[name] = self._schema(value, name, depth + 1)
            is_demanded = any(isinstance(option, Shape) and option.is_required for option in options_of(value))
            if is_demanded and len(owners) == len(objects):
                required.append(name)
        return {key: part for key, part in (("properties", properties), ("required", required)) if part}


def _is_object(value: Value) -> bool:
    if isinstance(value, Definition):
        return value.node.type == "object"
    return isinstance(value, MergedObject | Remainder) or (isinstance(value, Shape) and value.type == "object")


def _scalar_schema(options: list[Value], name: str) -> Schema:
    """Return the type that the options agree on, with its choices if they are all literals."""
    types = {_scalar_type(option) for option in options if option != _EMPTY} - {""}
    if types == {"integer", "number"}:
        types = {"number"}
    if not types and _EMPTY in options:  # a form starts with it whatever the type, so it counts last
        types = {"string"}
    if len(types) != 1:
        return {}
    schema: Schema = {"type": types.pop()} | _keywords(options)
    literals = list(dict.fromkeys(option.known for option in options if isinstance(option, Text) and option.known))
    is_closed = all(isinstance(option, Text) and option.known is not None for option in options)
    if "enum" not in schema and literals:
        schema |= {"enum": literals} if is_closed and len(literals) > 1 else {"examples": literals[:_MAX_EXAMPLES]}
    for keyword in ("enum", "examples", "default"):
        values = [schema.get(keyword)] if keyword == "default" else schema.get(keyword, [])
        if not all(may_publish(value, name) for value in values if isinstance(value, str)):
            del schema[keyword]
    return schema


def _scalar_type(value: Value) -> str:
    if isinstance(value, Constant):
        return "boolean" if isinstance(value.value, bool) else "integer"
    if isinstance(value, Shape):
        return value.type
    return "string" if isinstance(value, Text) else ""


def _keywords(options: list[Value]) -> Schema:
    pairs = (pair for option in options if isinstance(option, Shape) for pair in option.keywords)
    return {key: list(value) if isinstance(value, tuple) else value for key, value in pairs if value is not None}


def may_publish(literal: str, name: str) -> bool:
    """Whether a literal looks like one of the API's words. Scripts also hold keys, passwords and addresses."""
    is_word = _CHOICE.fullmatch(literal) is not None and not contains_token(literal)
    return is_word and not is_secret_name(name) and not is_personal_name(name)
