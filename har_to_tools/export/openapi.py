"""Writing a catalog as OpenAPI 3.0.3 or 3.1."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.encodings import parameter_encoding, with_defaults
from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog, Encoding, Operation, Parameter, Response, Schema, SecurityScheme
from har_to_tools.catalog.schemas import main_type, resolve_reference
from har_to_tools.export.openapi_examples import example_request
from har_to_tools.export.openapi_paths import path_keys, route_of, with_common_parameter_names
from har_to_tools.export.openapi_schemas import (
    clashing_names,
    listed,
    title_clashing_schemas,
    with_named_options,
    write_schema,
)
from har_to_tools.export.text import describe_links, detail_sentences, links_to, replace_markup
from har_to_tools.export.wire import as_sent, typed_value
from har_to_tools.har.bodies import FORM, JSON, MULTIPART, media_type
from har_to_tools.words.statuses import STATUS_PHRASES

OpenApiVersion = Literal["3.0.3", "3.1.0"]
Json = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_SOURCES = {"declared": "a spec", "bundled": "the app's scripts", "observed": "traffic", "held": "traffic"}
_STYLES = {  # those that OpenAPI allows in each location
    "path": ("simple", "label", "matrix"),
    "header": ("simple",),
    "cookie": ("form",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
}
_SCHEME_NOTES = {"session": "A session cookie.", "csrf": "A CSRF token.", "api_key": "An API key."}
_UNKNOWN_SCHEME = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "A placeholder. No credentials were seen, but a recording may have had them removed.",
    "x-assumed": True,
}


class Traits(NamedTuple):
    """What the rest of the document needs to know of a written operation."""

    has_security: bool
    has_query: bool


def traits_of(written: Json) -> Traits:
    return Traits("security" in written, any(part["in"] == "query" for part in written.get("parameters", ())))


@unchanging_catalogs()
def to_openapi(catalog: Catalog, version: OpenApiVersion = "3.0.3") -> Json:
    """Return the catalog as an OpenAPI document."""
    writer = DocumentWriter(catalog, version)
    parts, _ = writer.write_parts(range(len(writer.schema_numbers) + len(writer.operation_numbers)))
    return writer.document(
        dict(enumerate(parts)), {number: traits_of(parts[number]) for number in writer.operation_numbers}
    )


class DocumentWriter:
    """Writes a document from parts. These are its named schemas and then its operations, numbered in that order."""

    def __init__(self, catalog: Catalog, version: OpenApiVersion) -> None:
        self._catalog = catalog
        self._version = version
        self._named = list(with_named_options(catalog.schemas).items())
        operations = catalog.operations
        counts = Counter(operation.origin for operation in operations)
        self._origins = [origin for origin, _ in counts.most_common()]
        ranks = {origin: rank for rank, origin in enumerate(self._origins)}
        order = sorted(range(len(operations)), key=lambda position: ranks[operations[position].origin])
        self._operations = list(with_common_parameter_names([operations[position] for position in order]))
        self.schema_numbers = range(len(self._named))
        self.operation_numbers = [0] * len(operations)  # in the catalog's order
        for number, position in enumerate(order, len(self._named)):
            self.operation_numbers[position] = number
        self._links: dict[str, Json] = {}  # by the operation whose response supplies the values
        for operation in self._operations:
            self._add_links(operation)
        self._schemes = {
            name: _security_scheme(scheme) for name, scheme in catalog.security.items() if scheme.location != "body"
        }

    def write_parts(self, numbers: Sequence[int]) -> tuple[list[Json], set[str]]:
        """Write these parts, in ascending order, as if there were no others. Also return the names of their classes."""
        first = len(self._named)
        split = bisect_left(numbers, first)
        schemas = {self._named[number][0]: self._schema(self._named[number][1]) for number in numbers[:split]}
        written = [self._operation(self._operations[number - first]) for number in numbers[split:]]
        names = title_clashing_schemas(schemas, (place for fields in written for place in _inline_schemas(fields)))
        return [*schemas.values(), *written], names

    def rewrite_clashing(self, class_names: Mapping[int, Iterable[str]]) -> dict[int, Json]:
        """Given the classes of parts that were each written alone, write those together that want the same name."""
        owners: dict[str, int] = {}
        clashing: set[int] = set()
        for number, names in class_names.items():
            for name in names:
                if owners.setdefault(name, number) != number:
                    clashing |= {number, owners[name]}
        while True:
            numbers = sorted(clashing)
            parts, names = self.write_parts(numbers)
            clashing.update(owners[name] for name in names if name in owners)  # a new name may be another part's
            if len(clashing) == len(numbers):
                return dict(zip(numbers, parts, strict=True))

    def document(self, parts: Mapping[int, Json], traits: Mapping[int, Traits]) -> Json:
        """Put the document together. Both arguments are by the parts' numbers."""
        catalog = self._catalog
        schemas = {name: parts[number] for number, (name, _) in enumerate(self._named)}
        assumed = [] if all(item.has_security for item in traits.values()) else self._usual_credentials()
        schemes = self._schemes | {name: _UNKNOWN_SCHEME.copy() for name in assumed if name not in self._schemes}
        document: Json = {
            "openapi": self._version,
            "info": {
                "title": catalog.display_name,
                "version": "recorded",
                "description": f"Written by har-to-tools, from {self._sources()}.",
            },
            "servers": [{"url": origin or "/"} for origin in self._origins[:1]],
            "tags": [{"name": tag} for tag in sorted({operation.tag for operation in catalog.operations})],
            "paths": self._paths(parts, traits, assumed),
            "components": _without_empty({"schemas": schemas, "securitySchemes": schemes}),
        }
        if any("/../" in key for key in document["paths"]):
            document["info"]["description"] += " A path such as `/name/../api` is sent as `/api`: calls share that URL."
        if assumed:  # `security: []` would claim that these operations need no credentials
            document |= {"security": [{name: [] for name in assumed}], "x-security-assumed": True}
            document["info"]["description"] += (
                " For an operation without `security` of its own, it is not known which credentials it needs, if any."
            )
        return document

    def _paths(self, parts: Mapping[int, Json], traits: Mapping[int, Traits], assumed: list[str]) -> Json:
        in_query = {name for name, scheme in self._schemes.items() if scheme.get("in") == "query"}
        numbered = list(enumerate(self._operations, len(self._named)))
        routes_with_query = {
            route_of(operation)
            for number, operation in numbered
            if traits[number].has_query or not in_query.isdisjoint(operation.security or assumed)
        }
        paths: dict[str, Json] = {}
        for key, (number, operation) in zip(path_keys(self._operations, routes_with_query), numbered, strict=True):
            method = operation.method.lower()
            paths.setdefault(key, {})[method if method in _METHODS else f"x-method-{method}"] = parts[number]
        return paths

    def _usual_credentials(self) -> list[str]:
        """Return the schemes that most operations use, or else the name of a placeholder."""
        known = [name for name in self._schemes if self._catalog.security[name].kind != "csrf"]
        counts = Counter(tuple(name for name in known if name in operation.security) for operation in self._operations)
        del counts[()]
        if counts:
            return list(counts.most_common(1)[0][0])
        return known[:1] or [claim_unique_name("unknown", set(self._schemes))]

    def _sources(self) -> str:
        kinds = {source for operation in self._catalog.operations for source in operation.evidence.sources}
        return " and ".join(dict.fromkeys(words for kind, words in _SOURCES.items() if kind in kinds))

    def _add_links(self, target: Operation) -> None:
        for link in target.links:
            links = self._links.setdefault(link.operation, {})
            entry = links.setdefault(target.name, {"operationId": target.name})
            if link.location == "body" or (link.location == "path" and _is_in_query(link.argument, target)):
                # OpenAPI evaluates an expression only if it is a whole parameter or the whole body.
                sentence = f"Use `$response.body#{replace_markup(link.pointer)}` in `{replace_markup(link.argument)}`."
                entry["description"] = f"{entry.get('description', '')} {sentence}".lstrip()
            else:
                entry.setdefault("parameters", {})[link.argument] = f"$response.body#{link.pointer}"

    def _operation(self, operation: Operation) -> Json:
        evidence = operation.evidence
        security: Json = {name: [] for name in operation.security if name in self._schemes}
        success = next((response for response in operation.responses if 200 <= response.status < 300), None)
        sent = as_sent(operation, self._catalog)
        responses = {}
        for response in operation.responses:
            links = self._links.get(operation.name) if response is success else None
            responses["2XX" if is_guessed_response(response) else str(response.status)] = self._response(
                response, links, sent
            )
        clashing = _clashing_parameters(sent)
        parameters: list[Json] = []
        other_parameters: list[Json] = []
        for parameter in sent.parameters:
            is_in_query = parameter.location == "path" and _is_in_query(parameter.name, operation)
            place = other_parameters if is_in_query or parameter in clashing else parameters
            place.append(self._parameter(parameter, sent))
        written = _without_empty(
            {
                "operationId": operation.name,
                "summary": operation.summary,
                "description": self._description(operation, clashing),
                "tags": [operation.tag],
                "servers": [{"url": operation.origin or "/"}] if operation.origin != self._origins[0] else [],
                "parameters": parameters,
                "requestBody": self._request_body(sent, operation),
                "responses": responses or {"default": {"description": "No response was recorded."}},
                "security": [security] if security else [],
                "x-call": operation.binding.call,
                "x-route-query": operation.path.partition("?")[2],
                "x-parameters": other_parameters,
                "x-charset": operation.charset,
                "x-constants": [
                    {"in": constant.location, "name": constant.name, "value": constant.value}
                    for constant in sent.constants
                ],
                "x-effect": operation.effect,
                "x-roles": operation.roles,
                "x-refused-roles": operation.shut_out_roles,
                "x-evidence": evidence.sources,
                "x-samples": _without_empty({"observed": evidence.observed, "held": evidence.held}),
            }
        )
        if self._catalog.is_sign_in_operation(operation):
            written.setdefault("security", [])
        return written

    def _description(self, operation: Operation, clashing: list[Parameter]) -> str:
        sentences = list(detail_sentences(operation, self._catalog))
        for name in dict.fromkeys(operation.security):
            scheme = self._catalog.security[name]
            if scheme.location == "body":  # OpenAPI has no security scheme for this
                sentences.append(f"The form also carries a CSRF token in `{replace_markup(scheme.key)}`.")
        if clashing:
            sentences.append(f"The query also takes {listed(parameter.name for parameter in clashing)}.")
        if operation.method == "DELETE" and operation.body and self._version == "3.0.3":
            sentences.append("Send the body, although OpenAPI 3.0 tells tools to ignore that of a DELETE.")
        if operation.samples:
            noun = "sample" if operation.samples == 1 else "samples"
            sentences.append(f"Based on {operation.samples} {noun}.")
        return " ".join(sentences)

    def _parameter(self, parameter: Parameter, operation: Operation) -> Json:
        schema = dict(parameter.schema)
        links = links_to(operation, parameter.location, parameter.name)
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
            value["example"] = typed_value(constant, target)
        elif parameter.required or parameter.is_document:  # Swagger UI would fill in a document by itself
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

    def _request_body(self, operation: Operation, original: Operation) -> Json:
        if operation.method in ("GET", "HEAD") or not operation.body:
            return {}
        content = {}
        for media, schema in operation.body.items():
            example = self._body_example(original, media, schema) if media.endswith("json") else None
            encodings = self._field_encodings(operation, schema) if media in (FORM, MULTIPART) else {}
            details = ({} if example is None else {"example": example}) | _without_empty({"encoding": encodings})
            content[_content_type(operation, "content-type", media)] = {"schema": self._schema(schema)} | details
        if operation.binding.call or any(operation.body.values()):
            return {"required": True, "content": content}
        return {"description": "The body was not recorded.", "content": content}

    def _body_example(self, operation: Operation, media: str, schema: Schema) -> Any:
        request = example_request(operation, self._catalog)
        if request and request.media == media and isinstance(request.value, dict | list):
            return request.value
        return invent_example(schema, self._catalog.schemas)

    def _field_encodings(self, operation: Operation, schema: Schema) -> Json:
        fields = resolve_reference(schema, self._catalog.schemas).get("properties", {})
        return {
            name: _without_empty({"contentType": encoding.media})
            | self._style(with_defaults(encoding, "body"), "query")
            for name, encoding in operation.field_encodings.items()
            if name in fields
        }

    def _response(self, response: Response, links: Json | None, operation: Operation) -> Json:
        description = response.description.rstrip(".") or STATUS_PHRASES.get(
            response.status, f"Status {response.status}"
        )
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
        return write_schema(schema, is_3_0=self._version == "3.0.3")


def _inline_schemas(operation: Json) -> Iterator[tuple[str, str, Schema]]:
    """Yield a written operation's schemas, each with the two names after which a generator calls its class."""
    name = operation["operationId"]
    for parameter in operation.get("parameters", ()):
        yield name, parameter["name"], parameter.get("schema", {})
    bodies = operation.get("requestBody", {}).get("content", {})
    for media, body in bodies.items():
        kind = {FORM: "data", MULTIPART: "files"}.get(media_type(media), "json") if len(bodies) > 1 else ""
        yield name + kind, "body", body["schema"]
    for status, response in operation["responses"].items():
        for body in response.get("content", {}).values():
            yield name, f"response_{status}", body["schema"]
            break  # a generator uses only one


def _clashing_parameters(sent: Operation) -> list[Parameter]:
    """Return the optional query parameters for whose names a generator would drop the operation."""
    query = {parameter.name: parameter for parameter in sent.parameters if parameter.location == "query"}
    optional = (query[name] for name in clashing_names(query) if not query[name].required)
    return [parameter for parameter in optional if parameter.name not in _constant_values(sent, "query")]


def _is_in_query(name: str, operation: Operation) -> bool:
    """Whether a path parameter is in the query with which the path ends, as in `/index.php?route=/users/{id}`."""
    return f"{{{name}}}" not in route_of(operation)


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _constant_values(operation: Operation, location: str) -> Json:
    return {constant.name: constant.value for constant in operation.constants if constant.location == location}


def _content_type(operation: Operation, header: str, media: str) -> str:
    """Return the media type with the parameters of the app's own header, which OpenAPI has no other place for."""
    if not operation.constants:
        return media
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
