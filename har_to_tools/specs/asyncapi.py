"""Reads AsyncAPI 2 and 3. The spec describes the server, so what it receives is what a caller sends."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from har_to_tools.catalog.model import (
    PATH_PARAMETER,
    Binding,
    Catalog,
    Evidence,
    Operation,
    Parameter,
    Response,
    Schema,
)
from har_to_tools.har.bodies import EVENT_STREAM, JSON
from har_to_tools.protocols.base import CallFacts
from har_to_tools.protocols.broker import Broker
from har_to_tools.protocols.websocket import WebSocket
from har_to_tools.safety.operations import effect_from_name, unrecorded_effect
from har_to_tools.safety.verdict import Effect
from har_to_tools.specs.builder import (
    MAX_CALL_NAME,
    MAX_SUMMARY,
    MAX_TITLE,
    build_catalog,
    build_operation,
    choose_base_url,
    clean_text,
    encode_path,
)
from har_to_tools.specs.documents import SpecFiles
from har_to_tools.specs.openapi import expand_server_variables
from har_to_tools.specs.references import SpecNode
from har_to_tools.specs.schemas import SchemaConverter
from har_to_tools.specs.security import read_security_schemes
from har_to_tools.words.verbs import verb_words

# The protocols that can be called, and the scheme of their URLs. Any other protocol is a broker's.
_URL_SCHEMES = {"ws": "ws", "wss": "wss", "http": "http", "https": "https", "sse": "http"}
_MAX_ADDRESS_SHOWN = 200
_MAX_PROTOCOL_SHOWN = 20


@dataclass
class _ChannelOperation:
    """One direction of one channel, in a form that is the same for both versions of AsyncAPI."""

    name: str
    address: str  # AsyncAPI's word for the path or topic of a channel
    caller_sends: bool
    node: SpecNode
    channel: SpecNode
    messages: list[SpecNode]
    replies: list[SpecNode]
    servers: list[SpecNode]


def read(files: SpecFiles) -> Catalog:
    """Return the catalog of an AsyncAPI spec."""
    root = SpecNode.root(files)
    schemas = SchemaConverter(root)
    is_version_2 = str(root.fields["asyncapi"]).startswith("2")
    channel_operations = _read_version_2(root) if is_version_2 else _read_version_3(root)
    operations = [_convert_operation(declared, root, schemas) for declared in channel_operations]
    security = read_security_schemes(root["components"]["securitySchemes"])
    title = clean_text(root["info"].text("title"), MAX_TITLE) or "API"
    return build_catalog(title, operations, schemas=schemas.build_definitions(), security=security)


def _read_version_2(root: SpecNode) -> Iterator[_ChannelOperation]:
    def messages_of(operation: SpecNode) -> list[SpecNode]:
        message = operation["message"].resolve()
        if not message:
            return []
        return message["oneOf"].elements() or [message]

    for address, node in root["channels"].items():
        channel = node.resolve()
        servers = [root["servers"][str(name.value)] for name in channel["servers"].elements()]
        for direction in ("publish", "subscribe"):
            if isinstance(channel.fields.get(direction), dict):
                operation = channel[direction]
                yield _ChannelOperation(
                    name=operation.text("operationId"),
                    address=address,
                    caller_sends=direction == "publish",
                    node=operation,
                    channel=channel,
                    replies=messages_of(channel["subscribe"]),
                    messages=messages_of(operation),
                    servers=servers,
                )


def _read_version_3(root: SpecNode) -> Iterator[_ChannelOperation]:
    def messages_of(operation_or_reply: SpecNode) -> list[SpecNode]:
        return operation_or_reply["messages"].elements() or operation_or_reply["channel"].resolve()["messages"].values()

    for name, node in root["operations"].items():
        operation = node.resolve()
        channel = operation["channel"].resolve()
        yield _ChannelOperation(
            name=name,
            address=channel.text("address"),
            caller_sends=operation.text("action") == "receive",
            node=operation,
            channel=channel,
            replies=messages_of(operation["reply"].resolve()),
            messages=messages_of(operation),
            servers=channel["servers"].elements(),
        )


def _convert_operation(declared: _ChannelOperation, root: SpecNode, schemas: SchemaConverter) -> Operation:
    """Build the operation for a channel on a WebSocket, on HTTP or on a broker."""
    servers = [server.resolve() for server in declared.servers or root["servers"].values()]
    urls = [url for url in map(_server_url, servers) if url]
    websocket_binding = declared.channel["bindings"]["ws"]
    is_broker = bool(servers) and not urls
    is_http = bool(urls) and urls[0].startswith("http") and not websocket_binding
    is_post = declared.caller_sends and (is_http or is_broker)

    origin, path = ("", "") if is_broker else choose_base_url(root.files, urls)
    if declared.address.strip("/"):
        path += encode_path(declared.address)
    path = path or "/"
    verb = "send" if declared.caller_sends else "receive"
    name = declared.name or f"{verb}_{PATH_PARAMETER.sub('', declared.address)}"

    binding = Binding()
    if not is_http:
        binding = Binding(Broker.name if is_broker else WebSocket.name, clean_text(name, MAX_CALL_NAME))
    description = clean_text(declared.node.text("description") or declared.channel.text("description"))
    if is_broker:
        description = f"{description} {_describe_broker(declared.address, servers[0])}".lstrip()

    received = _payload_schema(declared.replies if declared.caller_sends else declared.messages, schemas)
    content = {} if is_post else {EVENT_STREAM if is_http else JSON: {"type": "array", "items": received}}
    parameters = _query_parameters(websocket_binding["query"], schemas)
    body = {}
    if declared.caller_sends:
        body[JSON] = schemas.as_request_body(_payload_schema(declared.messages, schemas)) or {"type": "string"}
    return build_operation(
        "POST" if is_post else "GET",
        origin,
        path,
        _effect_of_sending(name) if declared.caller_sends else unrecorded_effect("GET", path, is_declared=True),
        Evidence(declared=True),
        binding,
        name=name,
        summary=clean_text(declared.node.text("summary"), MAX_SUMMARY).rstrip("."),
        description=description,
        parameters=parameters,
        body=body,
        responses=[Response(200, 0, content)],
    )


def _payload_schema(messages: list[SpecNode], schemas: SchemaConverter) -> Schema:
    """Return a schema that allows the payload of any of the messages."""
    options = []
    for message in messages:
        payload = message.resolve()["payload"]
        options.append(schemas.convert(payload["schema"] if payload.text("schemaFormat") else payload))
    if not options or {} in options:
        return {}
    return options[0] if len(options) == 1 else {"anyOf": options}


def _query_parameters(query: SpecNode, schemas: SchemaConverter) -> list[Parameter]:
    schema = schemas.dereference(schemas.convert(query))
    required = schema.get("required", ())
    return [Parameter(name, "query", child, name in required) for name, child in schema.get("properties", {}).items()]


def _effect_of_sending(name: str) -> Effect:
    """Classify a message by its name. In `sendGetPrices` or `onGetPrices`, the first word only gives the direction."""
    words = verb_words(name)
    if len(words) > 1 and words[0] in ("send", "receive", "on") and words[1] in ("get", "list", "search"):
        words = words[1:]
    return effect_from_name(CallFacts(("_".join(words),)))


def _server_url(server: SpecNode) -> str:
    """Return the URL of a server, or "" for a broker."""
    scheme = _URL_SCHEMES.get(server.text("protocol").lower())
    template = server.text("url") or server.text("host") + server.text("pathname")
    url = expand_server_variables(template, server["variables"])
    if not scheme:
        return ""
    if url.startswith("/") or urlsplit(url).scheme in _URL_SCHEMES:
        return url
    return f"{scheme}://{url}"


def _describe_broker(address: str, server: SpecNode) -> str:
    channel = clean_text(address, _MAX_ADDRESS_SHOWN)
    protocol = clean_text(server.text("protocol"), _MAX_PROTOCOL_SHOWN)
    return f"It is the channel `{channel}` on a {protocol} broker, and cannot be called."
