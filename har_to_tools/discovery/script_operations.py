"""What the scripts send, as operations. They are unobserved: no response to one has been seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.discovery.base_url import Places
from har_to_tools.har.bodies import EVENT_STREAM, JSON
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.datasets import INTEGERS, NUMBERS, ORIGINAL_KEY
from har_to_tools.har.nexacro.model import ROW_TYPE, Payload
from har_to_tools.har.request import Request, split_url
from har_to_tools.javascript.calls import Sent
from har_to_tools.javascript.nexacro import Transaction
from har_to_tools.javascript.reader import Reading
from har_to_tools.protocols.graphql import GraphQL, GraphQLCall, facts_of
from har_to_tools.protocols.registry import recognise
from har_to_tools.protocols.rest import Rest
from har_to_tools.protocols.websocket import WebSocket
from har_to_tools.safety.classify import classify
from har_to_tools.safety.operations import named_effect, unseen_effect
from har_to_tools.specs.builder import GUESSED, catalog_of, clean_path, draft
from har_to_tools.words.sensitive import is_csrf_name


def bundled_catalog(reading: Reading, places: Places) -> Catalog:
    routes: dict[tuple[str, ...], list[Operation]] = {}
    for sent in reading.sent:
        if (place := places.of(sent)) and (not reading.graphql or place != places.graphql):
            operation = _plain(sent, *place)
            routes.setdefault((operation.origin, operation.route.rstrip("/")), []).append(operation)
    operations = [_united(alike) for alike in routes.values()]
    operations += [
        _graphql(call, *places.graphql)
        for call in reading.graphql
        if call.document and call.document.kind != "subscription"
    ]
    operations += [
        one for transaction in reading.transactions for one in _nexacro(transaction) if places.is_own(one.origin)
    ]
    return catalog_of(places.origin.partition("://")[2], operations)


def _plain(sent: Sent, origin: str, path: str) -> Operation:
    method = "GET" if sent.method in ("WS", "SSE") else sent.method
    fields = [name for name in sent.body or () if not is_csrf_name(name)]
    body = {"type": "object", "properties": {name: {} for name in fields}} if fields else {}
    heard = {"WS": JSON, "SSE": EVENT_STREAM}.get(sent.method)
    return draft(
        method,
        origin,
        clean_path(path),
        unseen_effect(method, path, fields, is_declared=False),
        Evidence(bundled=True),
        Binding(WebSocket.name if sent.method == "WS" else Rest.name),
        parameters=[
            *(Parameter(name, "path", dict(GUESSED), True) for name in sent.address.guessed),
            *(Parameter(name, "query", {}) for name in dict.fromkeys(sent.query)),
        ],
        body={} if sent.body is None else {JSON: body},
        responses=[Response(200, 0, {heard: {"type": "array", "items": {}}})] if heard else [],
    )


def _united(alike: list[Operation]) -> Operation:
    """One route, called from several places: the best names, and every argument."""
    best = min(alike, key=lambda one: (sum(parameter.schema == GUESSED for parameter in one.parameters), one.path))
    query = {
        parameter.name: parameter for one in alike for parameter in one.parameters if parameter.location == "query"
    }
    best.parameters = [one for one in best.parameters if one.location == "path"] + [
        query[name] for name in sorted(query)
    ]
    if bodies := [one.body[JSON] for one in alike if one.body]:
        properties: Schema = {name: {} for body in bodies for name in body.get("properties", ())}
        best.body = {JSON: {"type": "object", "properties": properties} if all(bodies) else {}}
    best.effect = next((one.effect for one in alike if one.effect != "read"), "read")
    return best


def _graphql(call: GraphQLCall, origin: str, path: str) -> Operation:
    binding = GraphQL().binding(call)
    effect = named_effect(facts_of(call))
    return draft("POST", origin, path, effect, Evidence(bundled=True), binding, body={JSON: call.declared})


def _nexacro(transaction: Transaction) -> Iterator[Operation]:
    try:
        origin, path, _ = split_url(transaction.url)
        request = Request("POST", transaction.url, {}, datasets.encode(transaction.sent))
    except ValueError:
        return
    protocol, (call, *_) = recognise(request)
    changes = {ROW_TYPE: {"type": "string", "enum": ["I", "U", "D"]}, ORIGINAL_KEY: {"type": "object"}}
    variables = {name: one for name, one in transaction.sent.variables.items() if name in call.arguments}
    arguments = _schema(replace(transaction.sent, variables=variables), changes if transaction.sends_changes else {})
    yield draft(
        "POST",
        origin,
        clean_path(path),
        "write" if transaction.sends_changes else classify(request).effect,
        Evidence(bundled=True),
        protocol.binding(call),
        body={datasets.MEDIA: arguments},
        responses=[Response(200, 0, {datasets.MEDIA: _schema(transaction.answered, {})})],
    )


def _schema(payload: Payload, more_columns: dict[str, Any]) -> Schema:
    def typed(kind: str) -> Schema:
        plain = "integer" if kind in INTEGERS else "number" if kind in NUMBERS else "string"
        return {"type": plain} | ({"format": "date"} if kind == "DATE" else {})

    properties = {name: typed(kind) for name, (kind, _) in payload.variables.items()}
    for dataset in payload.datasets:
        columns = {name: typed(kind) for name, kind in dataset.types.items()} | more_columns
        properties[dataset.name] = {"type": "array", "items": {"type": "object", "properties": columns}}
    return {"type": "object", "properties": properties}
