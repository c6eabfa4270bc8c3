"""OpenAPI 3.0.3 and 3.1."""

from collections import Counter
from http import HTTPStatus
from typing import Any, Literal

from har_to_tools.catalog.examples import invent
from har_to_tools.catalog.model import Catalog, Operation, Parameter, Response, Schema, SecurityScheme
from har_to_tools.catalog.schemas import map_children, referenced_name, without_bookkeeping
from har_to_tools.export.text import details, links_by_argument, plain, source_of
from har_to_tools.har.bodies import JSON
from har_to_tools.protocols.registry import protocol_of

OpenApiVersion = Literal["3.0.3", "3.1.0"]
Json = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_SOURCES = {"declared": "a spec", "bundled": "the app's scripts", "observed": "traffic", "held": "traffic"}
_SCHEME_NOTES = {"session": "A session cookie.", "csrf": "A token against forged requests.", "api_key": "An API key."}


def to_openapi(catalog: Catalog, version: OpenApiVersion = "3.0.3") -> Json:
    return _Writer(catalog, version).document()


class _Writer:
    def __init__(self, catalog: Catalog, version: OpenApiVersion) -> None:
        self._catalog = catalog
        self._version = version
        self._origins = [origin for origin, _ in Counter(op.origin for op in catalog.operations).most_common()]
        self._links: dict[str, Json] = {}
        for operation in catalog.operations:
            self._note_links(operation)

    def document(self) -> Json:
        catalog = self._catalog
        paths: dict[str, Json] = {}
        for operation in sorted(catalog.operations, key=lambda op: self._origins.index(op.origin)):
            method = operation.method.lower()
            field = method if method in _METHODS else f"x-method-{method}"
            # OpenAPI has one operation per path and method. Clients drop the fragment that tells them apart.
            path = operation.path + (f"#{operation.binding.call}" if operation.binding.call else "")
            if field in paths.get(path, ()):
                path = f"{operation.path}#{operation.name}"
            paths.setdefault(path, {})[field] = self._operation(operation)
        components = {
            "schemas": {name: self._schema(schema) for name, schema in catalog.schemas.items()},
            "securitySchemes": {
                name: _security_scheme(scheme) for name, scheme in catalog.security.items() if scheme.location != "body"
            },
        }
        return {
            "openapi": self._version,
            "info": {
                "title": catalog.title,
                "version": "recorded",
                "description": f"Written by har-to-tools, from {self._sources()}.",
            },
            "servers": [{"url": origin or "/"} for origin in self._origins[:1]],
            "tags": [{"name": tag} for tag in sorted({operation.tag for operation in catalog.operations})],
            "paths": paths,
            "components": _filled(components),
        }

    def _sources(self) -> str:
        kinds = {source for operation in self._catalog.operations for source in operation.evidence.sources}
        return " and ".join(dict.fromkeys(words for kind, words in _SOURCES.items() if kind in kinds))

    def _note_links(self, target: Operation) -> None:
        for link in target.links:
            links = self._links.setdefault(link.operation, {})
            entry = links.setdefault(target.name, {"operationId": target.name})
            expression = f"$response.body#{link.pointer}"
            if link.location == "body":
                body = entry.setdefault("requestBody", {})
                key = target.binding.arguments_key
                (body.setdefault(key, {}) if key else body)[link.argument] = expression
            else:
                entry.setdefault("parameters", {})[link.argument] = expression

    def _operation(self, operation: Operation) -> Json:
        evidence = operation.evidence
        schemes = {name: self._catalog.security[name] for name in operation.security}
        in_body = [scheme.key for scheme in schemes.values() if scheme.location == "body"]
        sentences = details(operation, self._catalog)
        sentences += [f"The form also carries a CSRF token in `{plain(key)}`." for key in in_body]
        if operation.samples:
            sentences.append(f"Based on {operation.samples} sample{'' if operation.samples == 1 else 's'}.")
        security: Json = {name: [] for name, scheme in schemes.items() if scheme.location != "body"}
        success = next((response for response in operation.responses if 200 <= response.status < 300), None)
        responses = {
            str(response.status): self._response(
                response, self._links.get(operation.name) if response is success else None
            )
            for response in operation.responses
        }
        return _filled(
            {
                "operationId": operation.name,
                "summary": operation.summary,
                "description": " ".join(sentences),
                "tags": [operation.tag],
                "servers": [{"url": operation.origin or "/"}] if operation.origin != self._origins[0] else [],
                "parameters": [
                    self._parameter(one, operation) for one in (*_selectors(operation), *operation.parameters)
                ],
                "requestBody": self._request_body(operation),
                "responses": responses or {"default": {"description": "No reply was recorded."}},
                "security": [security] if security else [],
                "x-effect": operation.effect,
                "x-evidence": evidence.sources,
                "x-samples": _filled({"observed": evidence.observed, "held": evidence.held}),
            }
        )

    def _parameter(self, parameter: Parameter, operation: Operation) -> Json:
        schema = dict(parameter.schema)
        links = links_by_argument(operation).get((parameter.location, parameter.name))
        notes = (f"From {source_of(links)}." if links else "", schema.pop("description", ""))
        written = _filled(
            {
                "name": parameter.name,
                "in": parameter.location,
                "required": parameter.required,
                "description": " ".join(filter(None, notes)),
            }
        )
        written |= {"schema": self._schema(schema)} | ({"explode": False} if parameter.comma_separated else {})
        if parameter.required:
            written["example"] = invent(schema, self._catalog.schemas, parameter.name)
        return written

    def _request_body(self, operation: Operation) -> Json:
        if operation.method in ("GET", "HEAD"):
            return {}
        content = {}
        for media, arguments in operation.body.items():
            schema = _enveloped(operation, arguments)
            example = invent(schema, self._catalog.schemas) if media.endswith("json") else None
            content[media] = {"schema": self._schema(schema)} | _filled({"example": example})
        is_known = bool(operation.binding.call) or any(operation.body.values())
        note = {"required": True} if is_known else {"description": "The body was not recorded."}
        return note | {"content": content} if content else {}

    def _response(self, response: Response, links: Json | None) -> Json:
        description = response.description.rstrip(".") or _PHRASES.get(response.status, f"Status {response.status}")
        if response.error_codes:
            description += ". Error codes seen: " + ", ".join(f"`{code}`" for code in response.error_codes)
        examples = {f"example_{number}": {"value": one} for number, one in enumerate(response.examples, 1)}
        content = response.content or ({JSON: {}} if examples else {})
        return _filled(
            {
                "description": description,
                "content": {
                    media: _filled({"examples": examples}) | {"schema": self._schema(schema)}
                    for media, schema in content.items()
                },
                "links": links,
                "x-error-codes": response.error_codes,
            }
        )

    def _schema(self, schema: Schema) -> Schema:
        if name := referenced_name(schema):
            return {"$ref": f"#/components/schemas/{name}"}
        schema = without_bookkeeping(schema)
        if self._version != "3.0.3":
            return map_children(schema, self._schema)
        if {"type": "null"} in schema.get("anyOf", ()):
            options = [self._schema(option) for option in schema["anyOf"] if option != {"type": "null"}]
            rest = {key: value for key, value in schema.items() if key != "anyOf"}
            return rest | {"allOf" if len(options) == 1 else "anyOf": options, "nullable": True}
        written = map_children(schema, self._schema)
        if examples := written.pop("examples", None):
            written["example"] = examples[0]
        if isinstance(schema.get("type"), list):
            written |= {"type": schema["type"][0], "nullable": True}
        return written if written.keys() & {"type", "anyOf", "oneOf"} else written | {"nullable": True}


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _constant(value: Any) -> Schema:
    return {"type": "object" if isinstance(value, dict) else "string", "enum": [value]}


def _selectors(operation: Operation) -> list[Parameter]:
    binding = operation.binding
    if binding.envelope_in != "query":
        return []
    selectors = [Parameter(key, "query", _constant(value), True) for key, value in binding.envelope.items()]
    if binding.arguments_key:
        selectors.append(Parameter(binding.arguments_key, "query", {"type": "string", "description": "A JSON object."}))
    return selectors


def _enveloped(operation: Operation, arguments: Schema) -> Schema:
    """The body as it travels: the constants that select the call, around or beside its arguments."""
    binding = operation.binding
    if not binding.envelope or binding.envelope_in != "body":
        return arguments
    properties = {key: _constant(value) for key, value in binding.envelope.items()}
    required = list(properties)
    for key in protocol_of(operation).id_fields:
        properties[key] = {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    if binding.arguments_key and arguments:
        properties[binding.arguments_key] = arguments
        required += [binding.arguments_key] if arguments.get("required") else []
    else:
        properties |= arguments.get("properties", {})
        required += arguments.get("required", ())
    return {"type": "object", "properties": properties, "required": required}


def _security_scheme(scheme: SecurityScheme) -> Json:
    if scheme.kind in ("bearer", "basic"):
        return {"type": "http", "scheme": scheme.kind}
    prefix = f" It follows the word `{scheme.prefix}`." if scheme.prefix else ""
    return {
        "type": "apiKey",
        "in": scheme.location,
        "name": scheme.key,
        "description": _SCHEME_NOTES[scheme.kind] + prefix,
    }
