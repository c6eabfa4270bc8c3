"""Add to the operations what the server's validation errors say of their arguments."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from har_to_tools.catalog.model import Operation, Parameter, Schema
from har_to_tools.catalog.schemas import SERVER, SOURCE, alternatives, is_nullable, main_type, resolve_reference
from har_to_tools.catalog.templates import Router
from har_to_tools.har.bodies import decode_body, is_json
from har_to_tools.har.own_requests import TEMPLATE_FIELD
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.har.validation_errors import Demand, Steps, find_demands
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.privacy.choices import may_list_from_server
from har_to_tools.privacy.vocabulary import Vocabulary

_MAX_REFUSALS = 1_000
_MAX_BYTES = 50_000  # of a request and its error


class _Refusal(NamedTuple):
    request: Request
    error: Any
    is_sample: bool  # the app sent it, so its arguments are in the endpoint's shapes


class Refusals:
    """The distinct requests that the server refused as invalid."""

    def __init__(self) -> None:
        self._refusals: dict[tuple[object, ...], _Refusal] = {}
        self._choices: defaultdict[tuple[str, ...], list[Demand]] = defaultdict(list)  # by the operation's key

    def add(self, exchange: Exchange) -> None:
        request, body = exchange.request, exchange.body or ""
        is_small = len(body) + len(request.body or "") < _MAX_BYTES
        if is_small and not exchange.held and len(self._refusals) < _MAX_REFUSALS:
            error = decode_body(exchange.content_type, body)[1] if "json" in exchange.content_type else None
            refusal = _Refusal(request, error, TEMPLATE_FIELD not in exchange.entry)
            self._refusals[request.method, request.url, request.body] = refusal

    def read(self, endpoints: dict[Endpoint, Operation]) -> list[Shape]:
        """Find each operation's demands, and return the missing arguments that no accepted request did without."""
        if not self._refusals:
            return []
        router = Router(endpoints.values())
        by_key = {operation.key: endpoint for endpoint, operation in endpoints.items()}
        missing: dict[tuple[Shape, str], Counter[bool]] = {}
        for request, error, is_sample in self._refusals.values():
            if not (operation := router.find(request.origin, request.method, request.path)):
                continue
            endpoint = by_key[operation.key]
            roots = [root for root in (endpoint.query, endpoint.bodies.get(request.media)) if root and root.record]
            names = {name: root for root in roots if root.record for name in root.record.properties}
            for demand in dict.fromkeys(find_demands(request, error, names)):
                name = str(demand.steps[0])
                if demand.choices:
                    self._choices[operation.key].append(demand)
                elif len(demand.steps) == 1 and name in names:
                    missing.setdefault((names[name], name), Counter())[is_sample] += 1
        return [
            root.record.properties[name]
            for (root, name), refused in missing.items()
            if root.record and root.record.properties[name].count + refused[True] >= root.record.count
        ]

    def add_choices(self, operation: Operation, definitions: dict[str, Schema], vocabulary: Vocabulary) -> None:
        """Give the operation's arguments the choices that the server listed, in place."""
        for location, steps, choices in dict.fromkeys(self._choices.get(operation.key, ())):
            name = next(step for step in reversed(steps) if isinstance(step, str))
            if not may_list_from_server(choices, name, vocabulary):
                continue
            if location == "body":
                for media in filter(is_json, operation.body):
                    operation.body[media] = _with_choices(operation.body[media], steps, choices, definitions)
                continue
            parameter = next((p for p in operation.parameters if (p.location, p.name) == ("query", name)), None)
            if parameter is None and name == steps[0]:
                parameter = Parameter(name, "query", {})
                operation.parameters.append(parameter)
            if parameter:
                parameter.schema = _with_choices(parameter.schema, steps[1:], choices, definitions)


def _with_choices(schema: Schema, steps: Steps, choices: tuple[str, ...], definitions: dict[str, Schema]) -> Schema:
    """The schema with choices at a position, which it gains if it lacks it. A named type is copied."""
    plain = resolve_reference(schema, definitions)
    kind = main_type(plain)
    if alternatives(plain) or plain.get("additionalProperties"):
        return schema
    if kind == "array" or (steps and kind is None and isinstance(steps[0], int)):
        inner = steps[1:] if steps and isinstance(steps[0], int) else steps
        return {"type": "array"} | plain | {"items": _with_choices(plain.get("items", {}), inner, choices, definitions)}
    if steps and isinstance(key := steps[0], str) and kind in (None, "object"):
        fields = plain.get("properties", {})
        field = _with_choices(fields.get(key, {}), steps[1:], choices, definitions)
        return {"type": "object"} | plain | {"properties": fields | {key: field}}
    if kind not in (None, "string") or any(isinstance(step, str) for step in steps):
        return schema
    # The examples may hold the very value that was refused.
    kept = {keyword: value for keyword, value in plain.items() if keyword != "examples"}
    return {"type": "string"} | kept | {"enum": [*sorted(choices), *[None] * is_nullable(plain)], SOURCE: SERVER}
