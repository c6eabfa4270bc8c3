"""Turns the RPC methods and socket messages that an app's scripts name into operations like the recorded ones."""

import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Evidence, Operation, Parameter, Schema
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.har.bodies import JSON
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.javascript.rpc import find_named_calls
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.protocols.base import CallFacts
from har_to_tools.protocols.messages import MessageProtocol
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.operations import effect_from_name
from har_to_tools.specs.builder import build_catalog, build_operation
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.tokens import contains_token

_FIELD_NAME = re.compile(r"[A-Za-z_][\w.-]{0,79}")


def find_named_operations(
    sources: Mapping[str, bytes], traffic: Catalog, vocabulary: Vocabulary, folder: Path | None
) -> Catalog:
    """Return the calls that these scripts, given by URL, make by name in the way of a call in `traffic`.

    What is read from them is cached in `folder`.
    """
    recorded: dict[str, list[Operation]] = {}
    keys: dict[str, str] = {}
    for operation in traffic.operations:
        protocol, binding = protocol_of(operation), operation.binding
        name_keys = [key for key, value in binding.envelope.items() if value == binding.call]
        is_event = not binding.envelope and isinstance(protocol, MessageProtocol)
        if (name_keys or is_event) and not protocol.document_key:
            recorded.setdefault(binding.call, []).append(operation)
            keys |= {key: keys.get(key) or binding.arguments_key for key in name_keys}

    cache = ScriptCache(folder)
    groups = find_named_calls(sources, recorded, keys, cache)
    cache.save()

    by_name: dict[str, tuple[Operation, dict[str, None]]] = {}
    for group in groups:
        examples = [operation for name in group.examples for operation in recorded[name]]
        for call in group.others:
            if contains_token(call.name) or vocabulary.names_someone(call.name):
                continue  # a server may write the site's data into a script
            _, fields = by_name.setdefault(call.name, (_most_alike(call.name, examples), {}))
            fields |= dict.fromkeys(call.fields)
    operations = [_operation_like(example, name, list(fields), keys) for name, (example, fields) in by_name.items()]
    return build_catalog(traffic.title, operations, security=traffic.security)


def _most_alike(name: str, examples: list[Operation]) -> Operation:
    """Choose the recorded call whose name starts most like this one. It most likely has the same URL and handshake."""

    def likeness(example: Operation) -> tuple[int, bool]:
        same = takewhile(bool, map(str.__eq__, name, example.binding.call))
        return sum(same), bool(example.body)

    return max(examples, key=likeness)


def _operation_like(example: Operation, name: str, fields: list[str], keys: Mapping[str, str]) -> Operation:
    """Build an operation that is sent as the example is, with another name and other arguments."""
    protocol, old = protocol_of(example), example.binding
    envelope = {key: name if value == old.call else value for key, value in old.envelope.items()}
    arguments_key = next((keys[key] for key in envelope if key in keys), "")
    reserved = {*envelope, *protocol.id_fields, old.wire.get("id_key")} if not arguments_key else set()
    properties: dict[str, Schema] = {
        field: {SOURCE: "script"}
        for field in fields
        if _FIELD_NAME.fullmatch(field) and field not in reserved and not is_csrf_name(field)
    }
    parameters = [parameter for parameter in example.parameters if parameter.location != "query"]
    body = {}
    if example.method == "GET":
        parameters += [Parameter(field, "query", schema) for field, schema in properties.items()]
    else:
        media, schema = next(iter(example.body.items()), (JSON, {}))
        is_list = schema.get("type") == "array" and not properties
        with_fields = {"type": "object", "properties": properties} | ({SOURCE: "script"} if properties else {})
        body = {media: {"type": "array", "items": {}} if is_list else with_fields}
    operation = build_operation(
        example.method,
        example.origin,
        example.path,
        effect_from_name(CallFacts((name,))),
        Evidence(bundled=True),
        replace(old, call=name, envelope=envelope, arguments_key=arguments_key),
        parameters=parameters,
        body=body,
        security=example.security,
    )
    # As with any write that nobody saw, a tenant in the path may be the very thing that is changed.
    in_path = (constant for constant in example.constants if constant.location == "path")
    operation.constants = [constant for constant in in_path if operation.effect == "read" or not constant.private_key]
    return operation
