"""AsyncAPI 2 and 3. The document speaks for the server, so what it receives is what a caller sends."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from har_to_tools.catalog.model import SLOT, Binding, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.har.bodies import EVENT_STREAM, JSON
from har_to_tools.protocols.base import Facts
from har_to_tools.protocols.broker import Broker
from har_to_tools.protocols.websocket import WebSocket
from har_to_tools.safety.operations import named_effect, unseen_effect
from har_to_tools.safety.verdict import Effect
from har_to_tools.specs.builder import catalog_of, clean_path, draft, prose, server
from har_to_tools.specs.documents import Files
from har_to_tools.specs.openapi import as_body, filled
from har_to_tools.specs.references import Part
from har_to_tools.specs.schemas import Schemas
from har_to_tools.specs.security import security_schemes
from har_to_tools.words.verbs import verb_words

_SCHEMES = {"ws": "ws", "wss": "wss", "http": "http", "https": "https", "sse": "http"}


@dataclass
class _Flow:
    """One direction of one channel."""

    name: str
    address: str
    caller_sends: bool
    operation: Part
    channel: Part
    messages: list[Part]
    answers: list[Part]
    servers: list[Part]


def read(files: Files) -> Catalog:
    root, schemas = Part.root(files), Schemas()
    flows = _of_version_2(root) if str(root.fields["asyncapi"]).startswith("2") else _of_version_3(root)
    operations = [_operation(flow, root, schemas) for flow in flows]
    security = security_schemes(root["components"]["securitySchemes"])
    title = prose(root["info"].text("title"), 120) or "API"
    return catalog_of(title, operations, schemas=schemas.definitions(), security=security)


def _of_version_2(root: Part) -> Iterator[_Flow]:
    def messages(operation: Part) -> list[Part]:
        message = operation["message"].followed()
        return message["oneOf"].each() or [message] * bool(message)

    for address, part in root["channels"].items():
        channel = part.followed()
        servers = [root["servers"][str(name.value)] for name in channel["servers"].each()]
        for key in ("publish", "subscribe"):
            if isinstance(channel.fields.get(key), dict):
                own, answers = channel[key], messages(channel["subscribe"])
                yield _Flow(
                    own.text("operationId"), address, key == "publish", own, channel, messages(own), answers, servers
                )


def _of_version_3(root: Part) -> Iterator[_Flow]:
    def messages(holder: Part) -> list[Part]:
        return holder["messages"].each() or [one for _, one in holder["channel"].followed()["messages"].items()]

    for name, part in root["operations"].items():
        own = part.followed()
        channel = own["channel"].followed()
        sends, answers = own.text("action") == "receive", messages(own["reply"].followed())
        yield _Flow(
            name, channel.text("address"), sends, own, channel, messages(own), answers, channel["servers"].each()
        )


def _operation(flow: _Flow, root: Part, schemas: Schemas) -> Operation:
    def payload(messages: list[Part]) -> Schema:
        stated = (one.followed()["payload"] for one in messages)
        options = [schemas.convert(one["schema"] if one.text("schemaFormat") else one) for one in stated]
        return {} if not options or {} in options else options[0] if len(options) == 1 else {"anyOf": options}

    servers = [one.followed() for one in flow.servers or (one for _, one in root["servers"].items())]
    urls = [url for one in servers if (url := _url(one))]
    is_broker = bool(servers) and not urls
    origin, base = ("", "") if is_broker else server(root.files, urls)
    is_http = bool(urls) and urls[0].startswith("http") and not flow.channel["bindings"]["ws"]
    path = (base + clean_path(flow.address)) if flow.address.strip("/") else base or "/"
    verb = "send" if flow.caller_sends else "receive"
    name = flow.name or f"{verb}_{SLOT.sub('', flow.address)}"
    heard = {"type": "array", "items": payload(flow.answers if flow.caller_sends else flow.messages)}
    effect: Effect = _effect_of_sending(name) if flow.caller_sends else unseen_effect("GET", path, is_declared=True)
    notes = [prose(flow.operation.text("description") or flow.channel.text("description"))]
    if is_broker:
        protocol = prose(servers[0].text("protocol"), 20)
        notes.append(f"It is the channel `{prose(flow.address, 200)}` on a {protocol} broker, and cannot be called.")
    responses = {EVENT_STREAM if is_http else JSON: heard}
    return draft(
        "POST" if flow.caller_sends and (is_http or is_broker) else "GET",
        origin,
        path,
        effect,
        Evidence(declared=True),
        Binding() if is_http else Binding(Broker.name if is_broker else WebSocket.name, prose(name, 100)),
        name=name,
        summary=prose(flow.operation.text("summary"), 160).rstrip("."),
        description=" ".join(filter(None, notes)),
        parameters=list(_query(flow.channel["bindings"]["ws"]["query"], schemas)),
        body={JSON: as_body(payload(flow.messages), schemas) or {"type": "string"}} if flow.caller_sends else {},
        responses=[Response(200, 0, {} if flow.caller_sends and (is_http or is_broker) else responses)],
    )


def _effect_of_sending(name: str) -> Effect:
    """`sendGetPrices` and `onGetPrices` say which way the message goes, and then what it does."""
    words = verb_words(name)
    asks = words[:1] in (("send",), ("receive",), ("on",)) and words[1:2] in (("get",), ("list",), ("search",))
    return named_effect(Facts(("_".join(words[1:] if asks else words),)))


def _url(part: Part) -> str:
    """Empty for a broker."""
    scheme = _SCHEMES.get(part.text("protocol").lower())
    address = filled(part.text("url") or part.text("host") + part.text("pathname"), part["variables"])
    if not scheme or address.startswith("/") or urlsplit(address).scheme in _SCHEMES:
        return address if scheme else ""
    return f"{scheme}://{address}"


def _query(stated: Part, schemas: Schemas) -> Iterator[Parameter]:
    schema = schemas.expanded(schemas.convert(stated))
    for name, child in schema.get("properties", {}).items():
        yield Parameter(name, "query", child, name in schema.get("required", ()))
