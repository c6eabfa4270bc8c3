"""Turns the calls in an app's scripts into operations. These are unobserved: no response to them was recorded."""

from dataclasses import replace

from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.discovery.base_url import ApiLocation
from har_to_tools.har.bodies import EVENT_STREAM, JSON
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.datasets import DECIMAL_TYPES, INTEGER_TYPES, ORIGINAL_KEY
from har_to_tools.har.nexacro.model import ROW_TYPE, Payload
from har_to_tools.har.request import Request, split_url
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.nexacro import Transaction
from har_to_tools.javascript.reader import ScriptAnalysis
from har_to_tools.merge.operations import merge_script_calls
from har_to_tools.merge.schemas import with_keywords
from har_to_tools.protocols.graphql import GraphQL, GraphQLCall, graphql_call_facts
from har_to_tools.protocols.registry import recognise
from har_to_tools.protocols.rest import Rest
from har_to_tools.protocols.websocket import WebSocket
from har_to_tools.safety.classify import classify
from har_to_tools.safety.operations import effect_from_name, unrecorded_effect
from har_to_tools.specs.builder import GUESSED_PARAMETER_SCHEMA, build_catalog, build_operation, encode_path
from har_to_tools.words.sensitive import is_csrf_name, is_password_name

_STREAM_MEDIA = {"WS": JSON, "SSE": EVENT_STREAM}


def build_script_catalog(analysis: ScriptAnalysis, location: ApiLocation) -> Catalog:
    """Build the catalog of the calls that the scripts make to the site's own API."""
    by_route: dict[tuple[str, str], list[Operation]] = {}
    for request in analysis.requests:
        url = location.resolve(request)
        if url is None or (analysis.graphql_calls and url == location.graphql_endpoint):
            continue
        operation = _http_operation(request, *url)
        by_route.setdefault((operation.origin, operation.route.rstrip("/")), []).append(operation)
    operations = [merge_script_calls(same_route) for same_route in by_route.values()]
    for call in analysis.graphql_calls:
        if call.document and call.document.kind != "subscription":
            operations.append(_graphql_operation(call, *location.graphql_endpoint))
    for transaction in analysis.transactions:
        nexacro_operation = _nexacro_operation(transaction)
        if nexacro_operation and location.is_own_origin(nexacro_operation.origin):
            operations.append(nexacro_operation)
    return build_catalog(location.origin.partition("://")[2], operations)


def _http_operation(request: ScriptRequest, origin: str, path: str) -> Operation:
    """Build the operation for a plain request, a WebSocket or an event stream."""
    method = request.method
    responses = [Response(200, 0, {JSON: request.response})] if request.response else []
    if stream_media := _STREAM_MEDIA.get(request.method):
        method = "GET"
        responses = [Response(200, 0, {stream_media: {"type": "array", "items": {}}})]
    fields = request.body.get("properties") or {name: {} for name in request.body_fields or ()}
    if not any(map(is_password_name, fields)):  # signing in must know in which field the token goes
        fields = {name: schema for name, schema in fields.items() if not is_csrf_name(name)}
    body_schema = request.body if "items" in request.body else {}
    if fields:
        required = [name for name in request.body.get("required", ()) if name in fields]
        body_schema = with_keywords({"type": "object", SOURCE: "script"}, {"properties": fields, "required": required})
    parameters = [
        Parameter(name, "path", dict(GUESSED_PARAMETER_SCHEMA), required=True) for name in request.url.guessed_names
    ]
    query = {name: {} for name in request.query_names} | request.query.get("properties", {})
    for name, schema in query.items():
        # Clients write an object into a query in many ways.
        parameters.append(
            Parameter(name, "query", {} if schema.get("items", schema).get("type") == "object" else schema)
        )
    return build_operation(
        method,
        origin,
        encode_path(path).replace("%3F", "?"),  # the base URL may end in a query: `/index.php?route=`
        unrecorded_effect(method, path, request.body_fields or (), is_declared=False),
        Evidence(bundled=True),
        Binding(WebSocket.name if request.method == "WS" else Rest.name),
        parameters=parameters,
        body={} if request.body_fields is None else {request.media: body_schema},
        responses=responses,
    )


def _graphql_operation(call: GraphQLCall, origin: str, path: str) -> Operation:
    binding = GraphQL().binding(call)
    effect = effect_from_name(graphql_call_facts(call))
    body = {JSON: call.declared or {}}
    return build_operation("POST", origin, path, effect, Evidence(bundled=True), binding, body=body)


def _nexacro_operation(transaction: Transaction) -> Operation | None:
    """Build the operation from the request that the form would send. A malformed URL gives None."""
    try:
        origin, path, _ = split_url(transaction.url)
        request = Request("POST", transaction.url, {}, datasets.encode(transaction.request))
    except ValueError:
        return None
    protocol, (call, *_) = recognise(request)
    variables = {name: variable for name, variable in transaction.request.variables.items() if name in call.arguments}
    arguments = replace(transaction.request, variables=variables)
    return build_operation(
        "POST",
        origin,
        encode_path(path),
        "write" if transaction.sends_changes else classify(request).effect,
        Evidence(bundled=True),
        protocol.binding(call),
        body={datasets.MEDIA: _payload_schema(arguments, has_row_changes=transaction.sends_changes)},
        responses=[Response(200, 0, {datasets.MEDIA: _payload_schema(transaction.response)})],
    )


def _payload_schema(payload: Payload, *, has_row_changes: bool = False) -> Schema:
    properties = {name: _nexacro_type_schema(type_name) for name, (type_name, _) in payload.variables.items()}
    for dataset in payload.datasets:
        columns = {name: _nexacro_type_schema(type_name) for name, type_name in dataset.types.items()}
        if has_row_changes:
            columns |= {ROW_TYPE: {"type": "string", "enum": ["I", "U", "D"]}, ORIGINAL_KEY: {"type": "object"}}
        properties[dataset.name] = {"type": "array", "items": {"type": "object", "properties": columns}}
    return {"type": "object", "properties": properties}


def _nexacro_type_schema(type_name: str) -> Schema:
    if type_name in INTEGER_TYPES:
        return {"type": "integer"}
    if type_name in DECIMAL_TYPES:
        return {"type": "number"}
    return {"type": "string", "format": "date"} if type_name == "DATE" else {"type": "string"}
