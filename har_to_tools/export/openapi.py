"""Writing a catalog as OpenAPI 3.0.3 or 3.1."""

from collections import Counter
from http import HTTPStatus
from typing import Any, Literal

from har_to_tools.catalog.encodings import parameter_encoding, with_defaults
from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.catalog.model import Catalog, Encoding, Operation, Parameter, Response, Schema, SecurityScheme
from har_to_tools.catalog.schemas import (
    NULL,
    SOURCE,
    main_type,
    map_children,
    referenced_name,
    resolve_reference,
    without_bookkeeping,
)
from har_to_tools.export.text import describe_links, detail_sentences, links_by_argument, replace_markup
from har_to_tools.export.wire import as_sent
from har_to_tools.har.bodies import FORM, JSON, MULTIPART, media_type

OpenApiVersion = Literal["3.0.3", "3.1.0"]
Json = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_SOURCES = {"declared": "a spec", "bundled": "the app's scripts", "observed": "traffic", "held": "traffic"}
_STYLES = {  # those that OpenAPI allows in each location
    "path": ("simple", "label", "matrix"),
    "header": ("simple",),
    "cookie": ("form",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
}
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
            route = operation.path.replace("?", "#", 1)  # nor can a path have a query
            call = operation.binding.call.replace("{", "(").replace("}", ")")  # braces would declare a parameter
            path = f"{route}#{call}" if call else route
            if field in paths.get(path, ()):
                path = f"{route}#{operation.name}"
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
        sent = as_sent(operation, self._catalog)
        responses = {}
        for response in operation.responses:
            links = self._links.get(operation.name) if response is success else None
            responses["2XX" if is_guessed_response(response) else str(response.status)] = self._response(
                response, links, sent
            )
        return _without_empty(
            {
                "operationId": operation.name,
                "summary": operation.summary,
                "description": self._description(operation),
                "tags": [operation.tag],
                "servers": [{"url": operation.origin or "/"}] if operation.origin != self._origins[0] else [],
                "parameters": [self._parameter(parameter, sent) for parameter in sent.parameters],
                "requestBody": self._request_body(sent),
                "responses": responses or {"default": {"description": "No response was recorded."}},
                "security": [security] if security else [],
                "x-route-query": operation.path.partition("?")[2],
                "x-charset": operation.charset,
                "x-constants": [
                    {"in": constant.location, "name": constant.name, "value": constant.value}
                    for constant in sent.constants
                ],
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
        encoding = parameter_encoding(parameter)
        target = resolve_reference(schema, self._catalog.schemas)
        value: Json = {"schema": self._schema(schema)}
        constant = _constant_values(operation, parameter.location).get(parameter.name)
        if constant is not None:
            value["example"] = constant
        elif parameter.required:
            value["example"] = invent_example(schema, self._catalog.schemas, parameter.name)
        if encoding.media or (main_type(target) == "object" and not encoding.style):
            return result | {"content": {encoding.media or JSON: value}}
        if parameter.location == "query" and encoding.explode and target.get("properties"):
            result["x-single-argument"] = True  # a reader would otherwise make an argument of each field
        style = self._style(encoding, parameter.location) if parameter.encoding else {}
        if parameter.comma_separated:
            style["explode"] = False
        return result | {"schema": value.pop("schema")} | style | value

    def _style(self, encoding: Encoding, location: str) -> Json:
        """Return the keys for an encoding. What OpenAPI does not allow in the location gets the prefix `x-`."""
        keys: Json = {}
        if encoding.style:
            keys["style" if encoding.style in _STYLES[location] else "x-style"] = encoding.style
            keys["explode"] = encoding.explode
        if encoding.allow_reserved:
            keys["allowReserved" if location == "query" or self._version == "3.0.3" else "x-allowReserved"] = True
        return keys

    def _request_body(self, operation: Operation) -> Json:
        if operation.method in ("GET", "HEAD") or not operation.body:
            return {}
        content = {}
        for media, schema in operation.body.items():
            example = invent_example(schema, self._catalog.schemas) if media.endswith("json") else None
            if isinstance(example, dict):
                constants = _constant_values(operation, "body")
                example |= {name: value for name, value in constants.items() if not isinstance(value, dict | list)}
            encodings = self._field_encodings(operation, schema) if media in (FORM, MULTIPART) else {}
            details = _without_empty({"example": example, "encoding": encodings})
            content[_content_type(operation, "content-type", media)] = {"schema": self._schema(schema)} | details
        if operation.binding.call or any(operation.body.values()):
            return {"required": True, "content": content}
        return {"description": "The body was not recorded.", "content": content}

    def _field_encodings(self, operation: Operation, schema: Schema) -> Json:
        fields = resolve_reference(schema, self._catalog.schemas).get("properties", {})
        return {
            name: _without_empty({"contentType": encoding.media})
            | self._style(with_defaults(encoding, "body"), "query")
            for name, encoding in operation.field_encodings.items()
            if name in fields
        }

    def _response(self, response: Response, links: Json | None, operation: Operation) -> Json:
        description = response.description.rstrip(".") or _PHRASES.get(response.status, f"Status {response.status}")
        if is_guessed_response(response):
            description = "Guessed from related operations"
        if response.error_codes:
            description += ". Error codes seen: " + ", ".join(f"`{code}`" for code in response.error_codes)
        examples = {f"example_{number}": {"value": value} for number, value in enumerate(response.examples, 1)}
        content = response.content or ({JSON: {}} if examples else {})
        return _without_empty(
            {
                "description": description,
                "content": {
                    _content_type(operation, "accept", media): _without_empty({"examples": examples})
                    | {"schema": self._schema(schema)}
                    for media, schema in content.items()
                },
                "headers": {name: self._header(schema) for name, schema in response.headers.items()},
                "links": links,
                "x-error-codes": response.error_codes,
            }
        )

    def _header(self, schema: Schema) -> Json:
        schema = dict(schema)
        return _without_empty({"description": schema.pop("description", "")}) | {"schema": self._schema(schema)}

    def _schema(self, schema: Schema) -> Schema:
        if name := referenced_name(schema):
            reference = {"$ref": f"#/components/schemas/{name}"}
            # OpenAPI 3.0 ignores what is beside a reference.
            return {"allOf": [reference], SOURCE: schema[SOURCE]} if SOURCE in schema else reference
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


def _constant_values(operation: Operation, location: str) -> Json:
    return {constant.name: constant.value for constant in operation.constants if constant.location == location}


def _content_type(operation: Operation, header: str, media: str) -> str:
    """Return the media type with the parameters of the app's own header, which OpenAPI has no other place for."""
    value = str(_constant_values(operation, "header").get(header, ""))
    return value if media_type(value) == media and "," not in value else media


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
