"""GraphQL over HTTP: POST, GET, batches, uploads and persisted queries."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from har_to_tools.catalog.model import Binding, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import resolve_reference
from har_to_tools.har.bodies import JSON, MULTIPART, Opaque, parse_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.request import Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.base import (
    Call,
    CallFacts,
    CallLayout,
    EncodingContext,
    FailureRule,
    FieldRules,
    FieldTest,
    Message,
    Protocol,
    Transcript,
    Upload,
    as_object,
)
from har_to_tools.words.splitting import is_plural, split_words

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse
    from har_to_tools.http.websocket import Socket
    from har_to_tools.protocols.graphql_document import GraphQLDocument

_KEYS = frozenset(("query", "variables", "operationName", "extensions", "id", "documentId", "doc_id"))
_STARTS_DOCUMENT = lazy_pattern(r"[\s,\ufeff]*(?:#|\{|(?:query|mutation|subscription|fragment)\b)")
_NAME = lazy_pattern(r"[_A-Za-z]\w{0,127}", re.A)
_SUBPROTOCOL = "graphql-transport-ws"
_UNUSED = "unused_variables"  # in `Binding.wire`: a call may still give these, but they are not sent
_ENDPOINT = lazy_pattern(r"graphql|\bgql\b", re.I)


class GraphQLCall(Call, kw_only=True):
    """A GraphQL call with its parsed document."""

    document: "GraphQLDocument | None" = None  # None for a persisted query, or one that cannot be parsed

    @property
    def root_fields(self) -> tuple[str, ...]:
        return self.document.fields if self.document else ()

    @property
    def handlers(self) -> tuple[str, ...]:
        return self.document.fields if self.document else (self.name,)

    @property
    def rule_names(self) -> tuple[str, ...]:
        return (*self.handlers, *(self.document.paths if self.document else ()))


class GraphQL(Protocol[GraphQLCall]):
    """Each query or mutation is an operation, and its variables are the arguments."""

    name = "graphql"
    can_sign_in = True
    in_generated_clients = True
    arguments_media = JSON
    document_key = "query"
    signed_out_pattern = "UNAUTHENTICATED|UNAUTHORI[SZ]ED|FORBIDDEN"
    failure_rules = (
        FailureRule((FieldTest("errors", "is_truthy"),), "the response has errors", "errors"),
        # An error as one member of a union.
        FailureRule(
            (FieldTest("__typename", "ends_with", ("Error",)), FieldTest("errorCode", "is_truthy")),
            "the result is an error",
            within="data",
            skips_records=True,
        ),
    )

    def calls(self, request: Request) -> list[GraphQLCall]:
        messages = _body_messages(request)
        calls = [call for message in messages if (call := read_call(message, request))]
        if calls and len(calls) < len(messages):
            calls.append(GraphQLCall("unreadable", Opaque.MISSING))
        in_url = {key: value for key, value in request.query if key in _KEYS}
        if in_url and (not calls or "query" in in_url) and (call := read_call(in_url, request)):
            call.location = "query"
            calls.append(call)
        return calls

    def facts(self, request: Request, call: GraphQLCall) -> CallFacts:
        facts = graphql_call_facts(call)
        words = split_words(request.segments[-1]) if request.segments else ()
        if facts.stated_effect in ("change", "unreadable"):
            return facts
        if sum(key == "query" for key, _ in request.query) > 1:
            return CallFacts(stated_effect="unreadable", reason="the URL has two queries")
        if request.method == "POST" and words and is_plural(words[-1]):
            return CallFacts(stated_effect="unreadable", reason="it may store the query rather than run it")
        return facts

    def reserved_parameters(self, call: GraphQLCall) -> Collection[str]:
        return ("query", "variables", "operationName", "extensions") if call.location == "query" else ()

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        files: dict[str, Upload] = {}
        unused = binding.wire.get(_UNUSED, ())
        variables = {name: value for name, value in as_object(arguments).items() if name not in unused}
        message = binding.envelope | {"variables": _extract_files(variables, "variables", files)}
        if binding.envelope_in == "query":
            return Message(Opaque.MISSING, message)
        if not files:
            return Message(message)
        paths_by_part = {str(number): [path] for number, path in enumerate(files)}
        parts = {"operations": write_json(message), "map": json.dumps(paths_by_part)}
        return Message(parts | dict(zip(paths_by_part, files.values(), strict=True)), media=MULTIPART)

    def declared_arguments(self, binding: Binding) -> Schema | None:
        from har_to_tools.protocols.graphql_document import read_document

        text = binding.envelope.get("query")
        document = read_document(text, binding.envelope.get("operationName")) if isinstance(text, str) else None
        if document is None:
            return None
        guessed: dict[str, Schema] = {name: {} for name in binding.inlined}
        return document.variables | {"properties": document.variables.get("properties", {}) | guessed}

    def with_fields(self, operation: Operation, catalog: Catalog, fields: str, rules: FieldRules) -> Operation:
        from har_to_tools.protocols.graphql_fields import choose_fields

        text, unused = choose_fields(operation, catalog, fields, rules)
        body = dict(operation.body)
        for media, reference in operation.body.items():
            schema = resolve_reference(reference, catalog.schemas)
            if not unused.isdisjoint(schema.get("required", ())):
                body[media] = schema | {"required": [name for name in schema["required"] if name not in unused]}
        binding = operation.binding
        envelope, wire = binding.envelope | {"query": text}, binding.wire | {_UNUSED: sorted(unused)}
        return replace(operation, binding=replace(binding, envelope=envelope, wire=wire), body=body)

    def list_fields(self, operation: Operation, catalog: Catalog, path: str) -> dict[str, Any]:
        from har_to_tools.protocols.graphql_fields import list_fields

        return list_fields(operation, catalog, path)

    def layout(self, binding: Binding) -> CallLayout:
        return CallLayout(binding.envelope, binding.envelope_in, "variables", {"variables": {}})

    def result_of(self, handler: str, response: Any) -> Any:
        data = as_object(as_object(response).get("data"))
        return next(iter(data.values())) if len(data) == 1 else data.get(handler)  # it may have an alias

    def mock(self, request: Request, calls: list[GraphQLCall], sample: Any) -> Any:
        from har_to_tools.protocols.graphql_mock import mock_data

        responses = [{"data": mock_data(call.document, call.record) if call.document else {}} for call in calls]
        return responses if isinstance(request.value, list) else responses[0]

    def chosen_names(self, document: str) -> set[str]:
        from har_to_tools.protocols.graphql_document import chosen_names

        return chosen_names(document)

    def rename(self, document: str, names: dict[str, str]) -> str:
        from har_to_tools.protocols.graphql_document import rename_chosen

        return rename_chosen(document, names)

    def remove_fields(self, document: str, is_hidden: Callable[[str, str], bool]) -> str:
        from har_to_tools.protocols.graphql_document import remove_selections

        return remove_selections(document, is_hidden)

    def trim_schema(self, schema: str, documents: Iterable[str], is_hidden: Callable[[str, str], bool]) -> str:
        from har_to_tools.protocols.graphql_schema import load_schema, write_schema
        from har_to_tools.protocols.graphql_tree import read_stored

        stored = filter(None, map(read_stored, documents))
        roots = {(definition.operation.value, field.name) for definition, fields in stored for field in fields}
        return write_schema(load_schema(schema), roots, is_hidden)


class GraphQLSubscription(GraphQL):
    """A subscription, over the `graphql-transport-ws` protocol."""

    name = "graphql-ws"
    can_sign_in = False
    in_generated_clients = False
    rule_method = "WS"

    def transcript(self, request: Request) -> Transcript:
        how = f"Open a WebSocket at this URL with the subprotocol {_SUBPROTOCOL}. "
        how += "Send the first message, wait for the reply, and send the second."
        return Transcript(how, [_opening({}), _subscription(request)])

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        from har_to_tools.http.websocket import call_websocket  # imported late: converting needs no HTTP client

        async def subscribe(socket: "Socket") -> tuple[int, Any]:
            authorization = http.headers_for(request).get("authorization")
            credentials = {"authorization": authorization} if authorization else {}
            await socket.send(_opening(credentials))
            if not await socket.receives_text():
                return 401, {"message": "the server closed the WebSocket"}
            await socket.send(_subscription(request))
            events = [event for event in await socket.listen(awaits_response=False) if isinstance(event, dict)]
            if errors := [event.get("payload") for event in events if event.get("type") == "error"]:
                return 200, {"errors": errors[0]}
            return 200, [event.get("payload") for event in events if event.get("type") == "next"]

        return await call_websocket(http, request, subscribe, subprotocols=(_SUBPROTOCOL,))


def _opening(credentials: dict[str, str]) -> str:
    return json.dumps({"type": "connection_init", "payload": credentials})


def _subscription(request: Request) -> str:
    return write_json({"id": "1", "type": "subscribe", "payload": parse_json(request.text, exact=True)})


def find_graphql_endpoint(catalog: Catalog) -> tuple[str, str] | None:
    """Return the origin and path to which the catalog's GraphQL operations go."""
    for operation in catalog.operations:
        if operation.binding.protocol == GraphQL.name:
            return operation.origin, operation.path
    return None


def _body_messages(request: Request) -> list[Any]:
    """Return the parts of the request's body that may be GraphQL messages. A batch has several."""
    body = request.value
    if request.media == "application/graphql":
        body = {"query": request.text}
    elif request.media == MULTIPART and isinstance(body, dict) and isinstance(body.get("operations"), str):
        body = parse_json(body["operations"])
    return body if isinstance(body, list) else [body]


def _extract_files(value: Any, path: str, files: dict[str, Upload]) -> Any:
    """Move each file into `files`, by its path, and leave null in its place. Files are sent as separate parts."""
    if isinstance(value, Upload):
        files[path] = value
        return None
    if isinstance(value, dict):
        return {key: _extract_files(child, f"{path}.{key}", files) for key, child in value.items()}
    if isinstance(value, list):
        return [_extract_files(child, f"{path}.{index}", files) for index, child in enumerate(value)]
    return value


def graphql_call_facts(call: GraphQLCall) -> CallFacts:
    """Return what the call's document says about whether it reads or writes."""
    document = call.document
    if document is None and "extensions" in call.envelope:  # a persisted query, which has only its name
        return CallFacts((call.name,))
    if document is None:
        return CallFacts(
            (call.name,), stated_effect="unreadable", reason="a GraphQL call whose text is missing or unreadable"
        )
    if document.kind == "mutation":
        return CallFacts(stated_effect="change", reason="a GraphQL mutation")
    if document.has_mutation:  # safe only if the server honours `operationName`
        return CallFacts(stated_effect="unreadable", reason="the document also has a mutation")
    return CallFacts(other_names=document.fields, stated_effect="query", reason=f"a GraphQL {document.kind}")


def read_call(message: Any, request: Request | None = None) -> GraphQLCall | None:
    """Return the call in a GraphQL message. None if it is something else, such as a search with a `query` field."""
    if not isinstance(message, dict) or _KEYS.isdisjoint(message):
        return None
    text, name = message.get("query"), message.get("operationName")
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        name = None
    is_at_endpoint = request is None or _ENDPOINT.search(request.path) is not None
    if not is_at_endpoint and not message.keys() <= _KEYS:
        return None
    variables = as_object(message.get("variables"))
    if call := _document_call(text, name, variables) or _persisted_call(message, name, variables):
        return call
    if is_at_endpoint and request is not None and (request.method != "GET" or text or name):
        return GraphQLCall(name or "unreadable", variables, {"operationName": name} if name else {}, "variables")
    return None


def _document_call(text: Any, name: str | None, variables: dict[str, Any]) -> GraphQLCall | None:
    if not isinstance(text, str) or not _STARTS_DOCUMENT.match(text):
        return None
    # Imported late: the parser takes longer to load than a small file takes to convert.
    from har_to_tools.protocols.graphql_document import read_document

    document = read_document(text, name)
    if document is None:
        return None
    envelope = {"query": document.text}
    if document.is_named:
        envelope["operationName"] = document.name
    return GraphQLCall(
        document.name,
        variables | document.literals,
        envelope,
        "variables",
        declared=document.variables,
        inlined=tuple(document.literals),
        document=document,
    )


def _persisted_call(message: dict[str, Any], name: str | None, variables: dict[str, Any]) -> GraphQLCall | None:
    extensions = as_object(message.get("extensions"))
    digest = as_object(extensions.get("persistedQuery")).get("sha256Hash")
    if not isinstance(digest, str) or not re.fullmatch("[0-9a-f]{64}", digest):
        return None
    envelope: dict[str, Any] = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
    if name:
        envelope["operationName"] = name
    return GraphQLCall(name or f"persisted_{digest[:8]}", variables, envelope, "variables")
