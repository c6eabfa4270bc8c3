"""What a generated client needs to know at run time, as plain data."""

from importlib.resources import files
from typing import Any

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import NULL, main_type, pointer_keys
from har_to_tools.catalog.signature import arguments_of, body_media, body_schema
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_json
from har_to_tools.protocols.registry import protocol_of


def source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def is_supported(operation: Operation) -> bool:
    media = body_media(operation)
    return protocol_of(operation).in_generated_clients and (is_json(media) or media in ("", ANY_MEDIA, FORM, MULTIPART))


def offered(catalog: Catalog, operations: list[Operation]) -> list[Operation]:
    return [one for one in operations if is_supported(one) and not catalog.signs_in_by(one)]


def response_schema(operation: Operation) -> dict[str, Any]:
    """What a successful call returns; empty if that is unknown."""
    schemas: list[dict[str, Any]] = []
    for response in operation.responses:
        if 200 <= response.status < 300:
            own = [one if is_json(media) else {"type": "string"} for media, one in response.content.items()]
            schemas += [one for one in own or [NULL if response.status == 204 else {}] if one not in schemas]
    return {} if not schemas or {} in schemas else schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def table(catalog: Catalog, operations: list[Operation]) -> dict[str, Any]:
    sign_in = catalog.sign_in
    called = [*operations, *(one for one in catalog.operations if catalog.signs_in_by(one) and is_supported(one))]
    schemes = catalog.security.values()
    carriers = [one for one in schemes if one.kind != "basic" and one.key.lower() == "authorization"]
    return {
        "origin": catalog.main_origin,
        "tokenPrefix": carriers[0].prefix if carriers else "Bearer",
        "csrf": [[one.location, one.key] for one in schemes if one.kind == "csrf"],
        "signIn": sign_in
        and len(called) > len(operations)
        and {
            "operation": sign_in.operation,
            "username": pointer_keys(sign_in.username),
            "password": pointer_keys(sign_in.password),
            "tokens": [
                [
                    one.location,
                    pointer_keys(one.key) if one.location == "body" else [one.key],
                    scheme.key,
                    scheme.prefix,
                ]
                for one in sign_in.tokens
                if (scheme := catalog.security[one.scheme]).location == "header" and one.location != "cookie"
            ],
        },
        "operations": {one.name: _entry(one, catalog) for one in called},
    }


def _entry(operation: Operation, catalog: Catalog) -> dict[str, Any]:
    binding, body, media = operation.binding, body_schema(operation, catalog), body_media(operation)
    return {
        "method": operation.method,
        "origin": operation.origin,
        "path": operation.path,
        "reads": operation.effect == "read",
        "protocol": binding.protocol,
        "envelope": binding.envelope | dict(protocol_of(operation).id_fields),
        "envelopeIn": binding.envelope_in,
        "argumentsKey": binding.arguments_key,
        "media": media if media in (FORM, MULTIPART) or is_json(media) else JSON,
        "hasObject": body is not None and main_type(body) == "object",
        "headers": {one.name: str(one.schema["enum"][0]) for one in operation.parameters if one.is_constant},
        "arguments": [
            [one.key, one.location, one.name, one.comma_separated] for one in arguments_of(operation, catalog)
        ],
    }
