"""What a generated client needs to know at run time, as plain data. `transport.ts` declares the types of its parts."""

import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.constants import constant_values
from har_to_tools.catalog.encodings import DELIMITERS, encodings_by_location
from har_to_tools.catalog.kin import operation_without_kin, schema_without_kin
from har_to_tools.catalog.model import Catalog, Encoding, LoginForm, Operation, Schema, SecurityScheme, SignIn
from har_to_tools.catalog.schemas import NULL, main_type, pointer_keys, resolve_reference
from har_to_tools.catalog.security import (
    DEFAULT_API_KEY,
    access_token_scheme,
    csrf_schemes,
    neutral_sign_in_field,
    possible_csrf_sources,
)
from har_to_tools.catalog.signature import Argument, arguments_of, body_media, body_schema
from har_to_tools.export.sdk.hidden_writes import WRITE_RULES, grid_arguments, name_trait, only_reads, shadowed_routes
from har_to_tools.export.wire import default_arguments
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_json
from har_to_tools.har.request import Request, split_url
from har_to_tools.protocols.base import Protocol
from har_to_tools.protocols.registry import protocol_of, recognise
from har_to_tools.safety.probes import probe_urls

Json = dict[str, Any]

# A redirect to one of these pages is followed, as is one to a GET that the catalog lists as a read.
_USUAL_PAGES = ("/", "/home", "/dashboard", "/index.html", "/index.php", "/login", "/signin")


def read_transport(file_name: str) -> str:
    """Return the source code that every generated client starts with."""
    return files(__package__).joinpath(file_name).read_text(encoding="utf-8").rstrip()


def is_supported(operation: Operation) -> bool:
    """Whether the generated clients can send the operation as the runtime does. They hold no private constant."""
    in_path = {("path", parameter.name) for parameter in operation.parameters if parameter.location == "path"}
    if operation.charset or any(
        constant.private_key and constant.key not in in_path for constant in operation.constants
    ):
        return False
    if not all(encoding.media.isprintable() for encoding in operation.field_encodings.values()):
        return False
    if not protocol_of(operation).layout(operation.binding).is_complete:
        return False
    media = body_media(operation)
    return protocol_of(operation).in_generated_clients and (is_json(media) or media in ("", ANY_MEDIA, FORM, MULTIPART))


def callable_operations(catalog: Catalog, operations: list[Operation]) -> list[Operation]:
    """Return the operations that get a method. The sign-in gets none, because the client calls it by itself."""
    return [
        operation for operation in operations if is_supported(operation) and not catalog.is_sign_in_operation(operation)
    ]


def client_arguments(operation: Operation, catalog: Catalog) -> list[Argument]:
    """Return the arguments of a generated method. A private part of the path, such as a tenant, must be given."""
    published = [constant for constant in operation.constants if not constant.private_key]
    return arguments_of(
        operation if published == operation.constants else replace(operation, constants=published), catalog
    )


def response_schema(operation: Operation) -> Schema:
    """Return the schema of what a successful call returns; empty if that is unknown."""
    schemas: list[Schema] = []
    for response in operation.responses:
        if not 200 <= response.status < 300:
            continue
        options = [schema if is_json(media) else {"type": "string"} for media, schema in response.content.items()]
        if not options:
            options = [NULL if response.status == 204 else {}]
        schemas += [option for option in options if option not in schemas]
    if not schemas or {} in schemas:
        return {}
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def build_table(catalog: Catalog, operations: list[Operation]) -> str:
    """Return the table, as JSON, for a client that has a method for each of these operations."""
    # The client also calls the sign-in and the sources of CSRF tokens, even if the user did not select them.
    needed = [*operations, *filter(is_supported, filter(catalog.is_sign_in_operation, catalog.operations))]
    sources = [source for operation in needed for source in _csrf_sources(operation, catalog)]
    by_name = {operation.name: operation for operation in (*needed, *sources)}
    protocols = [protocol_of(operation) for operation in by_name.values()]
    if catalog.login_form:
        protocols.append(_form_protocol(catalog.login_form))
    schemes = list(catalog.security.values())
    has_html_form = catalog.login_form and catalog.login_form.page and not catalog.login_form.is_json
    table = {
        "origin": catalog.main_origin,
        "relatedOrigins": _related_origins(catalog),
        "tokenScheme": _scheme_entry(access_token_scheme(catalog)),
        "apiKeySchemes": [_scheme_entry(scheme) for scheme in _api_keys(schemes) or [DEFAULT_API_KEY]],
        "csrfHeaders": [scheme.key for scheme in schemes if scheme.kind == "csrf"],
        "signIn": _sign_in_entry(catalog.sign_in, catalog) if catalog.sign_in and not has_html_form else None,
        "loginForm": _form_entry(catalog.login_form) if catalog.login_form else None,
        "takesBasic": any(scheme.kind == "basic" for scheme in schemes),
        "probeUrls": probe_urls(catalog, catalog.main_origin),
        "readUrls": _read_urls(catalog),
        "writeRules": [rule._asdict() for rule in WRITE_RULES],
        "protocols": {protocol.name: _protocol_entry(protocol) for protocol in protocols},
        "operations": {name: _operation_entry(operation, catalog) for name, operation in by_name.items()},
    }
    return json.dumps(table, separators=(",", ":"))


def _related_origins(catalog: Catalog) -> list[str]:
    """Return the site's other origins that get the credentials. A third party is never one of them."""
    origins = {
        operation.origin
        for operation in catalog.operations
        if operation.security or catalog.is_sign_in_operation(operation)
    }
    if catalog.login_form:
        origins.add(split_url(catalog.login_form.url)[0])
    origins -= {"", catalog.main_origin}
    if not origins:
        return []
    from har_to_tools.http.domains import is_same_site  # imported late: it loads the public suffix list

    return sorted(origin for origin in origins if is_same_site(catalog.main_origin, origin))


def _read_urls(catalog: Catalog) -> list[str]:
    """Return the URLs, without query or final slash, to which a client follows a redirect."""
    urls = [catalog.main_origin + path for path in _USUAL_PAGES]
    for operation in catalog.find(method="GET"):
        if "{" not in operation.path and not operation.binding.call and only_reads(operation):
            urls.append(operation.origin + operation.path)
    return sorted({url.rstrip("/") for url in urls})


def _api_keys(schemes: Iterable[SecurityScheme]) -> list[SecurityScheme]:
    return [scheme for scheme in schemes if scheme.kind == "api_key"]


def _scheme_entry(scheme: SecurityScheme) -> Json:
    return {"isCsrf": scheme.kind == "csrf", "location": scheme.location, "key": scheme.key, "prefix": scheme.prefix}


def _sign_in_entry(sign_in: SignIn, catalog: Catalog) -> Json:
    operation = catalog.operation(sign_in.operation)
    recorded = constant_values(operation, catalog).get("body", {})
    constants: Json = {}
    for argument in arguments_of(operation, catalog):
        if argument.location == "body" and argument.name not in recorded:
            constants |= neutral_sign_in_field(argument, sign_in, catalog)
    tokens = [
        {
            "location": token.location,
            "keys": pointer_keys(token.key) if token.location == "body" else [token.key],
            "scheme": _scheme_entry(catalog.security[token.scheme]),
        }
        for token in sign_in.tokens
    ]
    return {
        "operation": operation.name,
        "isSupported": is_supported(operation)
        and not sign_in.positional
        and not any(token.template for token in sign_in.tokens),
        "username": pointer_keys(sign_in.username),
        "password": pointer_keys(sign_in.password),
        "constants": constants,
        "tokens": tokens,
    }


def _form_protocol(form: LoginForm) -> Protocol[Any]:
    body = json.dumps(form.constants) if form.is_json else None
    protocol, _ = recognise(Request("POST", form.url, {"content-type": JSON}, body))
    return protocol


def _form_entry(form: LoginForm) -> Json:
    def keys_of(name: str) -> list[str]:
        if not name:
            return []
        return name.split(".") if form.is_json else [name]

    return {
        "url": form.url,
        "page": form.page,
        "isJson": form.is_json,
        "protocol": _form_protocol(form).name,
        "username": keys_of(form.username),
        "password": keys_of(form.password),
        "constants": form.constants,
    }


def _protocol_entry(protocol: Protocol[Any]) -> Json:
    rules = [
        {
            "tests": [test._asdict() for test in rule.tests],
            "inside": rule.inside,
            "within": rule.within,
            "beside": rule.beside,
            "skipsRecords": rule.skips_records,
        }
        for rule in protocol.failure_rules
    ]
    return {
        "failureRules": rules,
        "signedOutPattern": protocol.signed_out_pattern,
        "selectorArguments": protocol.selector_arguments,
    }


def _csrf_sources(operation: Operation, catalog: Catalog) -> list[Operation]:
    """Return the reads that may give a CSRF token: those named for it, and RPC calls on the operation's own URL."""
    if not csrf_schemes(operation, catalog):
        return []
    sources = []
    for read in possible_csrf_sources(operation, catalog):
        if is_supported(read) and all(
            argument.location == "path" or not argument.required for argument in arguments_of(read, catalog)
        ):
            sources.append(read)
            if "{" not in read.path:  # every call can use this one, so no later one is needed
                break
    return sources


def _operation_entry(operation: Operation, catalog: Catalog) -> Json:
    arguments = client_arguments(operation, catalog)
    operation = operation_without_kin(operation)  # a guess shows neither that a call reads, nor how it answers
    protocol = protocol_of(operation)
    layout = protocol.layout(operation.binding)
    body, media = body_schema(operation, catalog), body_media(operation)
    reads = only_reads(operation)
    keys = _api_keys(catalog.security[name] for name in operation.security)
    constants = constant_values(operation, catalog)
    if defaults := default_arguments(operation, catalog):
        constants["body"] = defaults | constants.get("body", {})
    constant_headers = {
        parameter.name.lower(): parameter.schema["enum"][0]
        for parameter in operation.parameters
        if parameter.is_constant
    }
    return {
        "method": operation.method,
        "origin": operation.origin,
        "path": operation.path if operation.path.startswith("/") else f"/{operation.path}",
        "reads": reads,
        "protocol": protocol.name,
        "layout": {
            "constants": layout.constants,
            "location": layout.location,
            "argumentsKey": layout.arguments_key,
            "defaults": layout.defaults,
            "headers": dict(layout.headers),
            "fixedArguments": dict(layout.fixed_arguments),
            "wrapper": layout.wrapper,
        },
        "media": JSON if media in ("", ANY_MEDIA) else media,
        "hasObjectBody": body is not None and main_type(body) == "object",
        "headers": {"accept": _accept_header(operation)} | constant_headers,
        "constants": constants,
        "encodings": {
            location: {name: _encoding_entry(encoding) for name, encoding in by_name.items()}
            for location, by_name in encodings_by_location(operation).items()
        },
        "arguments": [_argument_entry(argument, operation, catalog) for argument in arguments],
        "responseMedia": sorted({media for response in operation.responses for media in response.content}),
        "onlyRedirects": operation.effect == "read" and operation.only_redirects,
        "needsCredentials": bool(operation.security),
        # Only a spec says for certain that several keys are needed together.
        "jointKeys": [_scheme_entry(key) for key in keys] if len(keys) > 1 and not operation.samples else [],
        "csrf": [_scheme_entry(scheme) for scheme in csrf_schemes(operation, catalog)],
        "csrfSources": [source.name for source in _csrf_sources(operation, catalog)],
        "shadowedRoutes": shadowed_routes(operation, catalog) if reads else [],
        "grid": grid_arguments(operation, catalog) if reads else None,
    }


def _encoding_entry(encoding: Encoding) -> Json:
    return {
        "style": encoding.style,
        "explode": encoding.explode,
        "allowReserved": encoding.allow_reserved,
        "media": encoding.media,
        "delimiter": DELIMITERS.get(encoding.style, ","),
    }


def _accept_header(operation: Operation) -> str:
    """Some servers compare the header with a single type, so it names only the one that was recorded."""
    recorded = [media for response in operation.responses if response.status < 300 for media in response.content]
    if JSON in recorded:
        return JSON
    return recorded[0] if recorded else f"{JSON}, */*"


def _argument_entry(argument: Argument, operation: Operation, catalog: Catalog) -> Json:
    schema = resolve_reference(schema_without_kin(argument.schema), catalog.schemas)
    item_schema = resolve_reference(schema.get("items", schema), catalog.schemas)
    traits = {
        "id": any((link.location, link.argument) == (argument.location, argument.name) for link in operation.links),
        "number": main_type(schema) in ("integer", "number"),
        "file": item_schema.get("format") == "binary",
    }
    if operation.effect == "read" and (trait := name_trait(argument.location, argument.name)):
        traits[trait] = True
    return {
        "key": argument.key,
        "name": argument.name,
        "location": argument.location,
        "traits": [trait for trait, applies in traits.items() if applies],
        "default": argument.default,
        "choices": schema.get("enum", []) if argument.location == "query" else [],
    }
