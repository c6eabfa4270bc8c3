"""GraphQL over HTTP: POST, GET, batches, uploads and persisted queries."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Binding, Catalog
from har_to_tools.har.bodies import JSON, MULTIPART, Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Context, Facts, Message, Protocol, Upload, message_in
from har_to_tools.words.splitting import is_plural, split_words

if TYPE_CHECKING:
    from har_to_tools.http.client import Http, HttpResponse
    from har_to_tools.http.websocket import Socket
    from har_to_tools.protocols.graphql_document import Document

_KEYS = frozenset(("query", "variables", "operationName", "extensions", "id", "documentId", "doc_id"))
_STARTS_DOCUMENT = re.compile(r"[\s,\ufeff]*(?:#|\{|(?:query|mutation|subscription|fragment)\b)")
_NAME = re.compile(r"[_A-Za-z]\w{0,127}", re.A)
_UNAUTHENTICATED = re.compile(r"UNAUTHENTICATED|UNAUTHORI[SZ]ED|FORBIDDEN")
_ENDPOINT = re.compile(r"graphql|\bgql\b", re.I)


@dataclass(slots=True, kw_only=True)
class GraphQLCall(Call):
    document: "Document | None" = None  # None for a persisted query, or one that cannot be parsed

    @property
    def root_fields(self) -> tuple[str, ...]:
        return self.document.fields if self.document else ()

    @property
    def handlers(self) -> tuple[str, ...]:
        return self.document.fields if self.document else (self.name,)


class GraphQL(Protocol[GraphQLCall]):
    name = "graphql"
    can_sign_in = True
    in_generated_clients = True
    arguments_media = JSON
    document_key = "query"

    def calls(self, request: Request) -> list[GraphQLCall]:
        sent = request.value
        if request.media == "application/graphql":
            sent = {"query": request.text}
        elif request.media == MULTIPART and isinstance(sent, dict) and isinstance(sent.get("operations"), str):
            sent = parse_json(sent["operations"])
        calls = [read_call(message, request) for message in (sent if isinstance(sent, list) else [sent])]
        found = [call for call in calls if call]
        if found and len(found) < len(calls):
            found.append(GraphQLCall("unreadable", Opaque.MISSING))
        in_url = {key: value for key, value in request.query if key in _KEYS}
        if in_url and (not found or "query" in in_url) and (call := read_call(in_url, request)):
            call.location = "query"
            found.append(call)
        return found

    def facts(self, request: Request, call: GraphQLCall) -> Facts:
        facts = facts_of(call)
        words = split_words(request.segments[-1]) if request.segments else ()
        if facts.states in ("change", "unreadable"):
            return facts
        if sum(key == "query" for key, _ in request.query) > 1:
            return Facts(states="unreadable", reason="the URL has two queries")
        if request.method == "POST" and words and is_plural(words[-1]):
            return Facts(states="unreadable", reason="it may store the query rather than run it")
        return facts

    def reserved_parameters(self, call: GraphQLCall) -> Collection[str]:
        return ("query", "variables", "operationName", "extensions") if call.location == "query" else ()

    def encode(self, binding: Binding, arguments: Any, context: Context) -> Message:
        files: dict[str, Upload] = {}
        sent = binding.envelope | {"variables": _without_files(_json_field(arguments), "variables", files)}
        if binding.envelope_in == "query":
            return Message(Opaque.MISSING, sent)
        if not files:
            return Message(sent)
        places = {str(number): [path] for number, path in enumerate(files)}
        parts = {"operations": json.dumps(sent), "map": json.dumps(places)}
        return Message(parts | dict(zip(places, files.values(), strict=True)), media=MULTIPART)

    def failure(self, response: Any) -> str:
        if not isinstance(response, dict):
            return ""
        if response.get("errors"):
            return message_in(response["errors"]) or "the reply holds errors"
        for result in _json_field(response.get("data")).values():  # an error as one member of a union
            if isinstance(result, dict) and "id" not in result:
                is_error = str(result.get("__typename")).endswith("Error") or result.get("errorCode")
                if is_error:
                    return message_in(result) or "the result is an error"
        return ""

    def mock(self, request: Request, calls: list[GraphQLCall], real: Any) -> Any:
        responses = [{"data": call.document.mock_data() if call.document else {}} for call in calls]
        return responses if isinstance(request.value, list) else responses[0]

    def is_unauthenticated(self, body: str) -> bool:
        return _UNAUTHENTICATED.search(body) is not None

    def chosen_names(self, document: str) -> set[str]:
        from har_to_tools.protocols.graphql_document import chosen_names

        return chosen_names(document)

    def rename(self, document: str, names: dict[str, str]) -> str:
        from har_to_tools.protocols.graphql_document import with_names

        return with_names(document, names)

    def remove_fields(self, document: str, is_hidden: Callable[[str, str], bool]) -> str:
        from har_to_tools.protocols.graphql_document import without_selections

        return without_selections(document, is_hidden)


class GraphQLSubscription(GraphQL):
    """A subscription, over the `graphql-transport-ws` protocol."""

    name = "graphql-ws"
    can_sign_in = False
    in_generated_clients = False
    rule_method = "WS"

    async def send(self, http: "Http", request: Request, catalog: Catalog) -> "HttpResponse":
        from har_to_tools.http.websocket import call_websocket  # imported late: converting needs no HTTP client

        async def subscribe(socket: "Socket") -> tuple[int, Any]:
            authorization = http.headers_for(request).get("authorization")
            credentials = {"authorization": authorization} if authorization else {}
            await socket.send(json.dumps({"type": "connection_init", "payload": credentials}))
            if not await socket.receives_text():
                return 401, {"message": "the server closed the WebSocket"}
            await socket.send(json.dumps({"id": "1", "type": "subscribe", "payload": request.value}))
            events = [event for event in await socket.listen(awaits_answer=False) if isinstance(event, dict)]
            if errors := [event.get("payload") for event in events if event.get("type") == "error"]:
                return 200, {"errors": errors[0]}
            return 200, [event.get("payload") for event in events if event.get("type") == "next"]

        return await call_websocket(http, request, subscribe, subprotocols=("graphql-transport-ws",))


def endpoint_in(catalog: Catalog) -> tuple[str, str] | None:
    """The origin and path to which the catalog's GraphQL operations go."""
    for operation in catalog.operations:
        if operation.binding.protocol == GraphQL.name:
            return operation.origin, operation.path
    return None


def _without_files(value: Any, path: str, files: dict[str, Upload]) -> Any:
    """Files travel as parts of their own, with null in their place."""
    if isinstance(value, Upload):
        files[path] = value
        return None
    if isinstance(value, dict):
        return {key: _without_files(child, f"{path}.{key}", files) for key, child in value.items()}
    if isinstance(value, list):
        return [_without_files(child, f"{path}.{index}", files) for index, child in enumerate(value)]
    return value


def facts_of(call: GraphQLCall) -> Facts:
    document = call.document
    if document is None and "extensions" in call.envelope:  # a persisted query, which has only its name
        return Facts((call.name,))
    if document is None:
        return Facts((call.name,), states="unreadable", reason="a GraphQL call whose text is missing or unreadable")
    if document.kind == "mutation":
        return Facts(states="change", reason="a GraphQL mutation")
    if document.has_mutation:  # safe only if the server honours `operationName`
        return Facts(states="unreadable", reason="a mutation stands beside the query")
    return Facts(other_names=document.fields, states="query", reason=f"a GraphQL {document.kind}")


def read_call(message: Any, request: Request | None = None) -> GraphQLCall | None:
    """The call in one GraphQL message, or None if it is something else, such as a search for `query`."""
    if not isinstance(message, dict) or _KEYS.isdisjoint(message):
        return None
    text, name = message.get("query"), message.get("operationName")
    name = name if isinstance(name, str) and _NAME.fullmatch(name) else None
    at_endpoint = request is None or _ENDPOINT.search(request.path) is not None
    if not at_endpoint and not message.keys() <= _KEYS:
        return None
    variables = _json_field(message.get("variables"))
    if isinstance(text, str) and _STARTS_DOCUMENT.match(text):
        # Imported late: the parser takes longer to load than a small file takes to convert.
        from har_to_tools.protocols.graphql_document import read_document

        if document := read_document(text, name):
            envelope = {"query": document.text} | ({"operationName": document.name} if document.is_named else {})
            return GraphQLCall(
                document.name,
                variables | document.literals,
                envelope,
                "variables",
                declared=document.variables,
                inlined=tuple(document.literals),
                document=document,
            )
    persisted = _json_field(_json_field(message.get("extensions")).get("persistedQuery"))
    digest = persisted.get("sha256Hash")
    if isinstance(digest, str) and re.fullmatch("[0-9a-f]{64}", digest):
        selector: dict[str, Any] = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
        selector |= {"operationName": name} if name else {}
        return GraphQLCall(name or f"persisted_{digest[:8]}", variables, selector, "variables")
    if at_endpoint and request is not None and (request.method != "GET" or text or name):
        return GraphQLCall(name or "unreadable", variables, {"operationName": name} if name else {}, "variables")
    return None


def _json_field(value: Any) -> dict[str, Any]:
    value = parse_json(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}
