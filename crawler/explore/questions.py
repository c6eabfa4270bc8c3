"""Varies a read that has worked, so that the server's error says which arguments it needs and which values it takes."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, Literal
from urllib.parse import urlencode

from crawler.gate.exchange import GateExchange
from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.har.bodies import JSON
from har_to_tools.har.own_requests import UNKNOWN_WORD
from har_to_tools.har.request import Request
from har_to_tools.har.validation_errors import REFUSAL_STATUSES, find_demands
from har_to_tools.safety.arguments import is_flag, role_of
from har_to_tools.words.fields import is_category_name
from har_to_tools.words.splitting import singular

_MAX_UNEXPLAINED = 5  # answers that explain nothing
_CREDIT = 3  # further tries for each explanation
_MAX_QUESTIONS = 100
_MAX_DEPTH = 2

_Topic = Literal["required", "choices"]
_TOPICS: tuple[_Topic, ...] = ("choices", "required")


class Questions:
    """Asks at most two questions about each operation, and only while the server answers them well."""

    def __init__(self) -> None:
        self._considered: set[tuple[tuple[str, ...], _Topic]] = set()
        self._wasted: Counter[_Topic] = Counter()
        self._count = 0
        self._is_over = False

    def take(
        self, operation: Operation, worked: list[Request], app_wide: Collection[str]
    ) -> tuple[_Topic, Request] | None:
        """The next question, made from the requests that worked. It has no headers yet."""
        if self._is_over or self._count >= _MAX_QUESTIONS:
            return None
        for topic in _TOPICS:
            if (operation.key, topic) in self._considered or self._wasted[topic] >= _MAX_UNEXPLAINED:
                continue
            self._considered.add((operation.key, topic))
            example = min(worked, key=lambda request: len(request.url) + len(request.body or ""))
            if example.body and example.media != JSON:
                return None
            if topic == "choices":
                request = _with_unknown_words(operation, example)
            else:
                request = _without_arguments(example, worked, app_wide)
            if request:
                return topic, request
        return None

    def note_answer(self, topic: _Topic, exchange: GateExchange, known: Collection[str]) -> None:
        status = exchange.response.status
        self._count += 1
        self._is_over |= bool(exchange.error) or status >= 500 or status == 429
        error = exchange.response.value if status in REFUSAL_STATUSES and exchange.has_json_data else None
        is_explained = any(find_demands(exchange.request, error, known))
        self._wasted[topic] += -_CREDIT if is_explained else 1


def argument_names(request: Request) -> set[str]:
    return set(_arguments(request))


def flag_names(request: Request) -> set[str]:
    """The request's flags. One such as `peek=true` may be all that keeps it from writing."""
    return {name for name, value in _arguments(request).items() if is_flag(name, value) and role_of(name) != "id"}


def _arguments(request: Request) -> dict[str, Any]:
    return dict(request.query) | (request.value if isinstance(request.value, dict) else {})


def _without_arguments(example: Request, worked: list[Request], app_wide: Collection[str]) -> Request | None:
    """The request with only its flags and its paging. None if no other argument was in every request."""
    kept = {*app_wide, *flag_names(example)}

    def is_kept(name: str) -> bool:
        return name in kept or role_of(name) in ("size", "position", "token", "technical")

    always_sent = set.intersection(*map(argument_names, worked))
    if all(is_kept(name) or role_of(name) == "sort" for name in always_sent):
        return None
    body = example.value if isinstance(example.value, dict) else {}
    query = [(name, value) for name, value in example.query if is_kept(name)]
    return _vary(example, query, {name: value for name, value in body.items() if is_kept(name)})


def _with_unknown_words(operation: Operation, example: Request) -> Request | None:
    """The request with an unknown word in each argument that seems to take one of a few. None if there is none."""
    schemas = {parameter.name: parameter.schema for parameter in operation.parameters if parameter.location == "query"}
    names = [name for name, schema in schemas.items() if _has_unknown_choices(name, schema)]
    body = example.value if isinstance(example.value, dict) else None
    changed = body if body is None else dict(_fill(operation.body.get(JSON, {}), body, 1))
    if not names and changed == body:
        return None
    query = [(name, value) for name, value in example.query if name not in names]
    return _vary(example, [*query, *((name, UNKNOWN_WORD) for name in names)], changed)


def _fill(schema: Schema, sent: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    yield from sent.items()
    for name, field in schema.get("properties", {}).items():
        inner = sent.get(name) or {}
        if _has_unknown_choices(name, field):
            yield name, [UNKNOWN_WORD] if main_type(field) == "array" else UNKNOWN_WORD
        elif depth < _MAX_DEPTH and isinstance(inner, dict) and (filled := dict(_fill(field, inner, depth + 1))):
            yield name, filled


def _has_unknown_choices(name: str, schema: Schema) -> bool:
    value = schema.get("items", schema)
    return main_type(value) in (None, "string") and "enum" not in value and is_category_name(singular(name))


def _vary(example: Request, query: list[tuple[str, str]], body: dict[str, Any] | None) -> Request:
    url = example.origin + example.path + (f"?{urlencode(query)}" if query else "")
    if not example.body:
        return Request(example.method, url)
    content = json.dumps(body).encode() if isinstance(example.value, dict) else example.body
    return Request(example.method, url, {"content-type": JSON}, content)
