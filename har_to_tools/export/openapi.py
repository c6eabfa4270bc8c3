"""Writing a catalog as OpenAPI 3.0.3 or 3.1."""

from collections import Counter
from http import HTTPStatus
from typing import Any, Literal

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import Catalog, Operation, Parameter, Response, Schema, SecurityScheme
from har_to_tools.catalog.schemas import NULL, map_children, referenced_name, without_bookkeeping
from har_to_tools.export.text import describe_links, detail_sentences, links_by_argument, replace_markup
from har_to_tools.har.bodies import JSON
from har_to_tools.protocols.registry import protocol_of

OpenApiVersion = Literal["3.0.3", "3.1.0"]
Json = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_SOURCES = {"declared": "a spec", "bundled": "the app's scripts", "observed": "traffic", "held": "traffic"}
_SCHEME_NOTES = {"session": "A session cookie.", "csrf": "A CSRF token.", "api_key": "An API key."}


def to_openapi(catalog: Catalog, version: OpenApiVersion = "3.0.3") -> Json:
    """Return the catalog as an OpenAPI document."""
    return _DocumentWriter(catalog, version).document()


class _DocumentWriter:
    def __init__(self, catalog: Catalog, version: OpenApiVersion) -> None:
        self._catalog = catalog
        self._version = version
        counts = Counter(operation.origin for operation in catalog.operations)
        self._origins = [origin for origin, _ in counts.most_common()]
        self._links: dict[str, Json] = {}  # by the operation whose response supplies the values
        for operation in catalog.operations:
            self._add_links(operation)

    def document(self) -> Json:
        catalog = self._catalog
        paths: dict[str, Json] = {}
        for operation in sorted(catalog.operations, key=lambda operation: self._origins.index(operation.origin)):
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
            "components": _without_empty(components),
        }

    def _sources(self) -> str:
        kinds = {source for operation in self._catalog.operations for source in operation.evidence.sources}
        return " and ".join(dict.fromkeys(words for kind, words in _SOURCES.items() if kind in kinds))

    def _add_links(self, target: Operation) -> None:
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
        security: Json = {name: [] for name, scheme in schemes.items() if scheme.location != "body"}
        success = next((response for response in operation.responses if 200 <= response.status < 300), None)
        responses = {}
        for response in operation.responses:
            links = self._links.get(operation.name) if response is success else None
            responses[str(response.status)] = self._response(response, links)
        parameters = (*_selectors(operation), *operation.parameters)
        return _without_empty(
            {
                "operationId": operation.name,
                "summary": operation.summary,
                "description": self._description(operation),
                "tags": [operation.tag],
                "servers": [{"url": operation.origin or "/"}] if operation.origin != self._origins[0] else [],
                "parameters": [self._parameter(parameter, operation) for parameter in parameters],
                "requestBody": self._request_body(operation),
                "responses": responses or {"default": {"description": "No response was recorded."}},
                "security": [security] if security else [],
                "x-effect": operation.effect,
                "x-evidence": evidence.sources,
                "x-samples": _without_empty({"observed": evidence.observed, "held": evidence.held}),
            }
        )

    def _description(self, operation: Operation) -> str:
        sentences = detail_sentences(operation, self._catalog)
        for name in dict.fromkeys(operation.security):
            scheme = self._catalog.security[name]
            if scheme.location == "body":  # OpenAPI has no security scheme for this
                sentences.append(f"The form also carries a CSRF token in `{replace_markup(scheme.key)}`.")
        if operation.samples:
            noun = "sample" if operation.samples == 1 else "samples"
            sentences.append(f"Based on {operation.samples} {noun}.")
        return " ".join(sentences)

    def _parameter(self, parameter: Parameter, operation: Operation) -> Json:
        schema = dict(parameter.schema)
        links = links_by_argument(operation).get((parameter.location, parameter.name))
        notes = (f"From {describe_links(links)}." if links else "", schema.pop("description", ""))
        result = _without_empty(
            {
                "name": parameter.name,
                "in": parameter.location,
                "required": parameter.required,
                "description": " ".join(filter(None, notes)),
            }
        )
        result["schema"] = self._schema(schema)
        if parameter.comma_separated:
            result["explode"] = False
        if parameter.required:
            result["example"] = invent_example(schema, self._catalog.schemas, parameter.name)
        return result

    def _request_body(self, operation: Operation) -> Json:
        if operation.method in ("GET", "HEAD") or not operation.body:
            return {}
        content = {}
        for media, arguments in operation.body.items():
            schema = _body_with_envelope(operation, arguments)
            example = invent_example(schema, self._catalog.schemas) if media.endswith("json") else None
            content[media] = {"schema": self._schema(schema)} | _without_empty({"example": example})
        if operation.binding.call or any(operation.body.values()):
            return {"required": True, "content": content}
        return {"description": "The body was not recorded.", "content": content}

    def _response(self, response: Response, links: Json | None) -> Json:
        description = response.description.rstrip(".") or _PHRASES.get(response.status, f"Status {response.status}")
        if response.error_codes:
            description += ". Error codes seen: " + ", ".join(f"`{code}`" for code in response.error_codes)
        examples = {f"example_{number}": {"value": value} for number, value in enumerate(response.examples, 1)}
        content = response.content or ({JSON: {}} if examples else {})
        return _without_empty(
            {
                "description": description,
                "content": {
                    media: _without_empty({"examples": examples}) | {"schema": self._schema(schema)}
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
        return self._schema_for_3_0(schema)

    def _schema_for_3_0(self, schema: Schema) -> Schema:
        """OpenAPI 3.0 has `nullable` in place of the type null, and a single `example`."""
        if NULL in schema.get("anyOf", ()):
            options = [self._schema(option) for option in schema["anyOf"] if option != NULL]
            rest = {key: value for key, value in schema.items() if key != "anyOf"}
            return rest | {"allOf" if len(options) == 1 else "anyOf": options, "nullable": True}
        result = map_children(schema, self._schema)
        if examples := result.pop("examples", None):
            result["example"] = examples[0]
        if isinstance(schema.get("type"), list):
            result |= {"type": schema["type"][0], "nullable": True}
        return result if result.keys() & {"type", "anyOf", "oneOf"} else result | {"nullable": True}


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _constant(value: Any) -> Schema:
    return {"type": "object" if isinstance(value, dict) else "string", "enum": [value]}


def _selectors(operation: Operation) -> list[Parameter]:
    """Return the query parameters that select the call, if its envelope goes in the query."""
    binding = operation.binding
    if binding.envelope_in != "query":
        return []
    selectors = [Parameter(key, "query", _constant(value), True) for key, value in binding.envelope.items()]
    if binding.arguments_key:
        selectors.append(Parameter(binding.arguments_key, "query", {"type": "string", "description": "A JSON object."}))
    return selectors


def _body_with_envelope(operation: Operation, arguments: Schema) -> Schema:
    """Return the schema of the body as it is sent: the arguments with the constants that select the call."""
    binding = operation.binding
    if not binding.envelope or binding.envelope_in != "body":
        return arguments
    properties = {key: _constant(value) for key, value in binding.envelope.items()}
    required = list(properties)
    for key in protocol_of(operation).id_fields:
        properties[key] = {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    if binding.arguments_key and arguments:
        properties[binding.arguments_key] = arguments
        if arguments.get("required"):
            required.append(binding.arguments_key)
    else:
        properties |= arguments.get("properties", {})
        required += arguments.get("required", ())
    return {"type": "object", "properties": properties, "required": required}


def _security_scheme(scheme: SecurityScheme) -> Json:
    if scheme.kind in ("bearer", "basic"):
        return {"type": "http", "scheme": scheme.kind}
    prefix = f" Send it with the prefix `{scheme.prefix}`." if scheme.prefix else ""
    return {
        "type": "apiKey",
        "in": scheme.location,
        "name": scheme.key,
        "description": _SCHEME_NOTES[scheme.kind] + prefix,
    }
