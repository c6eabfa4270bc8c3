"""Reads OpenAPI 3.0, OpenAPI 3.1 and Swagger 2."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import body_media
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_xml, media_type
from har_to_tools.infer.schemas.writer import ERROR_CODE, ERROR_FIELDS
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.operations import unrecorded_effect
from har_to_tools.specs.builder import (
    MAX_CALL_NAME,
    MAX_LABEL,
    MAX_SHORT_DESCRIPTION,
    MAX_SUMMARY,
    MAX_TITLE,
    build_catalog,
    build_operation,
    choose_base_url,
    clean_text,
    encode_path,
    object_schema,
)
from har_to_tools.specs.documents import SpecFiles
from har_to_tools.specs.references import SpecNode
from har_to_tools.specs.schemas import SchemaConverter, without_null
from har_to_tools.specs.security import HEADER_NAME, read_password_flow, read_required_schemes, read_security_schemes

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_HEADERS_SET_BY_CLIENT = "accept content-type content-length authorization cookie host transfer-encoding".split()
_PATH_PARAMETER = re.compile(r"\{[+*]?([^{}:*]+)[^{}]*\}")  # also `{+name}`, `{name*}` and `{name:pattern}`
_MAX_EXAMPLES = 50
_MAX_EXAMPLE_TOKENS = 500


def read(files: SpecFiles) -> Catalog:
    """Return the catalog of an OpenAPI or Swagger spec."""
    return _OpenApiReader(SpecNode.root(files)).read_catalog()


class _OpenApiReader:
    """Reads one spec. Swagger differs from OpenAPI mainly in its servers, request bodies and media types."""

    def __init__(self, root: SpecNode) -> None:
        self._root = root
        self._is_swagger = "swagger" in root.fields
        self._schemas = SchemaConverter()
        self._declared_schemes = root["securityDefinitions"] or root["components"]["securitySchemes"]
        self._security = read_security_schemes(self._declared_schemes)
        server_urls = [_swagger_server_url(root)] if self._is_swagger else _server_urls(root)
        self._base_url = choose_base_url(root.files, server_urls)

    def read_catalog(self) -> Catalog:
        operations = []
        for path_key, node in self._root["paths"].resolve().items():
            if path_key.startswith("x-"):
                continue
            path_item = node.resolve()
            for method in _METHODS:
                if isinstance(path_item.fields.get(method), dict):
                    operations.append(self._read_operation(method, path_key, path_item))
        return build_catalog(
            clean_text(self._root["info"].text("title"), MAX_TITLE) or "API",
            operations,
            schemas=self._schemas.build_definitions(),
            security=self._security,
            login_form=read_password_flow(self._declared_schemes, self._base_url),
        )

    def _read_operation(self, method: str, path_key: str, path_item: SpecNode) -> Operation:
        node = path_item[method].resolve()
        server_urls = _server_urls(node) or _server_urls(path_item)
        origin, base_path = choose_base_url(node.files, server_urls) if server_urls else self._base_url
        route, _, call = path_key.partition("#")  # a fragment tells apart several calls on one path
        path = base_path + encode_path(_PATH_PARAMETER.sub(r"{\1}", route.partition("?")[0]))
        # FastAPI and similar frameworks append the route to the name of the function.
        name = node.text("operationId").removesuffix(re.sub(r"\W", "_", f"{route}_{method}"))

        parameter_nodes = _parameter_nodes(path_item, node)
        body = self._read_swagger_body(node, parameter_nodes) if self._is_swagger else self._read_body(node)
        responses = self._read_responses(node)
        body_fields = [
            field for schema in body.values() for field in self._schemas.dereference(schema).get("properties", ())
        ]
        creates = any(response.status == 201 for response in responses)
        parameters = [parameter for declared in parameter_nodes for parameter in self._read_parameter(declared)]

        description = clean_text(node.text("description"))
        if node.flag("deprecated"):
            description = f"It is deprecated. {description}".strip()
        tags = node["tags"].elements()
        security = node["security"] if "security" in node.fields else self._root["security"]
        operation = build_operation(
            method.upper(),
            origin,
            path,
            unrecorded_effect(method.upper(), path, body_fields, is_declared=True, name=name, creates=creates),
            Evidence(declared=True),
            Binding(call=clean_text(call, MAX_CALL_NAME)),
            name=name,
            summary=clean_text(node.text("summary"), MAX_SUMMARY).rstrip("."),
            tag=clean_text(tags[0].value, MAX_LABEL) if tags else "",
            description=description,
            parameters=parameters,
            body={} if method in ("get", "head") else body,
            responses=responses,
            security=read_required_schemes(security, self._security),
        )
        self._name_xml_root(operation)
        return operation

    # Parameters

    def _read_parameter(self, node: SpecNode) -> list[Parameter]:
        """Return the catalog's parameters for a declared parameter. An object in a query gives one for each field."""
        name = node.text("name")
        location: Any = node.text("in")
        if not self._is_set_by_caller(name, location):
            return []
        schema = without_null(self._schemas.convert(_parameter_schema(node), name))
        target = without_null(self._schemas.dereference(schema))
        required = location == "path" or node.flag("required")
        style = node.text("style")
        explodes = node.fields.get("explode", style in ("", "form", "deepObject"))
        if location == "query" and target.get("properties") and explodes and not node["content"]:
            return [
                Parameter(
                    f"{name}[{field}]" if style == "deepObject" else field,
                    "query",
                    without_null(field_schema),
                    required and field in target.get("required", ()),
                )
                for field, field_schema in target["properties"].items()
            ]
        if main_type(target) != "object":
            schema = target or {"type": "string"}
        if node.text("description"):
            schema = schema | {"description": clean_text(node.text("description"))}
        joins_items = node.text("collectionFormat") in ("", "csv") if self._is_swagger else not explodes
        comma_separated = location == "query" and main_type(target) == "array" and joins_items
        return [Parameter(name, location, schema, required, comma_separated)]

    def _is_set_by_caller(self, name: str, location: str) -> bool:
        """Whether a parameter is an argument of the call. Credentials and standard headers are set by the client."""
        if not name or location not in ("path", "query", "header"):
            return False
        if location == "header" and (name.lower() in _HEADERS_SET_BY_CLIENT or not HEADER_NAME.fullmatch(name)):
            return False
        return not any(
            scheme.location == location and scheme.key.lower() == name.lower() for scheme in self._security.values()
        )

    # Request bodies

    def _read_body(self, operation: SpecNode) -> dict[str, Schema]:
        content = operation["requestBody"].resolve()["content"]
        return {media_type(media): self._convert_body(node["schema"]) for media, node in content.items()}

    def _read_swagger_body(self, operation: SpecNode, parameters: list[SpecNode]) -> dict[str, Schema]:
        """Read the body from Swagger's `body` parameter, or from its `formData` parameters."""
        consumes = self._swagger_media_type(operation, "consumes")
        for parameter in parameters:
            if parameter.text("in") == "body":
                return {consumes: self._convert_body(parameter["schema"])}
        fields = {parameter.text("name"): parameter for parameter in parameters if parameter.text("in") == "formData"}
        if not fields:
            return {}
        properties = {name: self._schemas.convert(field, name) for name, field in fields.items()}
        required = [name for name, field in fields.items() if field.flag("required")]
        has_file = any(field.text("type") == "file" for field in fields.values())
        return {MULTIPART if has_file or consumes == MULTIPART else FORM: object_schema(properties, required)}

    def _convert_body(self, schema: SpecNode) -> Schema:
        return self._schemas.as_request_body(self._schemas.convert(schema))

    def _swagger_media_type(self, operation: SpecNode, key: str) -> str:
        """Choose from `consumes` or `produces`. JSON is preferred, since Swagger's only schema describes that."""
        offered = [media_type(media) for media in operation[key].strings() or self._root[key].strings()]
        return JSON if JSON in offered or not offered else offered[0]

    def _name_xml_root(self, operation: Operation) -> None:
        """Name the root element of an XML body after its type, unless the type names it."""
        media = body_media(operation)
        if is_xml(media) and "$ref" in operation.body[media]:
            reference = operation.body[media]
            schema = self._schemas.dereference(reference)
            type_name = reference["$ref"].rpartition("/")[2]
            operation.body[media] = schema | {"xml": {"name": type_name} | schema.get("xml", {})}

    # Responses

    def _read_responses(self, operation: SpecNode) -> list[Response]:
        """Read the responses, in order of status.

        A range such as `4XX` is listed under its first status. `default` is 500, or 200 if no success is declared.
        """
        produces = self._swagger_media_type(operation, "produces")
        declared = operation["responses"]
        by_status: dict[int, Response] = {}
        for key in sorted(declared.fields, key=str.upper):  # so `400` comes before `4XX`, and `default` is last
            if re.fullmatch(r"[1-5](\d\d|XX)", key.upper()):
                status = int(key.upper().replace("X", "0"))
            elif key == "default":
                status = 500 if any(other < 400 for other in by_status) else 200
            else:
                continue
            if status not in by_status:
                by_status[status] = self._read_response(status, declared[key].resolve(), produces)
        return [by_status[status] for status in sorted(by_status)]

    def _read_response(self, status: int, node: SpecNode, produces: str) -> Response:
        bodies = dict(node["content"].items())
        if not bodies and node["schema"]:  # Swagger puts the schema and the examples on the response itself
            bodies = {produces: node}
        content = {media_type(media): self._schemas.convert(body["schema"]) for media, body in bodies.items()}
        if content.keys() == {ANY_MEDIA} and content[ANY_MEDIA]:  # Spring's default
            content = {JSON: content[ANY_MEDIA]}
        response = Response(status, 0, content, description=clean_text(node.text("description"), MAX_SHORT_DESCRIPTION))
        if status >= 400:
            masked = (_mask_example(example) for body in bodies.values() or [node] for example in _examples(body))
            response.examples = list(islice(filter(None, masked), _MAX_EXAMPLES))
            response.error_codes = sorted(set(_error_codes(response.examples)))
        return response


def expand_server_variables(url_template: str, variables: SpecNode) -> str:
    """Replace each `{variable}` in a server's URL with its default."""

    def default_of(match: re.Match[str]) -> str:
        return str(variables[match[1]].resolve().fields.get("default", ""))

    return re.sub(r"\{(\w+)\}", default_of, url_template)


def _server_urls(node: SpecNode) -> list[str]:
    """Return the servers of the spec's root, of a path item or of an operation."""
    servers = (server for server in node["servers"].elements() if server.text("url"))
    return [expand_server_variables(server.text("url"), server["variables"]) for server in servers]


def _swagger_server_url(root: SpecNode) -> str:
    """Build the server's URL. It uses the scheme that the spec was fetched with if it can, and else prefers HTTPS."""
    base_path = "/" + root.text("basePath").lstrip("/")
    if not root.text("host"):
        return base_path
    spec_scheme = root.files.root.origin.partition(":")[0]
    schemes = {"http", "https"}.intersection(root["schemes"].strings())
    if spec_scheme and (spec_scheme in schemes or not schemes):
        scheme = spec_scheme
    else:
        scheme = "http" if schemes == {"http"} else "https"
    return f"{scheme}://{root.text('host')}{base_path}"


def _parameter_nodes(path_item: SpecNode, operation: SpecNode) -> list[SpecNode]:
    """Return the parameters of an operation. Those that it declares itself override those of its path."""
    by_key = {}
    for node in (*path_item["parameters"].elements(), *operation["parameters"].elements()):
        parameter = node.resolve()
        by_key[parameter.text("in"), parameter.text("name")] = parameter
    return list(by_key.values())


def _parameter_schema(parameter: SpecNode) -> SpecNode:
    if parameter["schema"]:
        return parameter["schema"]
    if content := parameter["content"].values():
        return content[0]["schema"]
    return parameter  # Swagger puts the keywords on the parameter itself


def _examples(body: SpecNode) -> Iterator[Any]:
    """Yield the examples of a response body, and None for each that is missing."""
    yield body.fields.get("example") or body["schema"].resolve().fields.get("example")
    for key, example in body["examples"].items():
        is_swagger_example = "/" in key  # Swagger lists plain values by media type
        yield example.value if is_swagger_example else example.resolve().fields.get("value")


def _mask_example(example: Any) -> Any:
    """Return an example with its credentials masked, or None if it is too large or is not JSON."""
    try:
        # It is encoded lazily, since YAML aliases can make it endless.
        tokens = json.JSONEncoder(default=str, allow_nan=False).iterencode(example)
        return json.loads(Masker().mask_body(JSON, "".join(islice(tokens, _MAX_EXAMPLE_TOKENS))))
    except ValueError:
        return None


def _error_codes(example: Any) -> Iterator[str]:
    """Yield the error codes at any depth of an example."""
    if isinstance(example, list):
        for item in example:
            yield from _error_codes(item)
    elif isinstance(example, dict):
        for key, value in example.items():
            if type(value) in (str, int) and ERROR_FIELDS.fullmatch(key) and ERROR_CODE.fullmatch(str(value)):
                yield str(value)
            yield from _error_codes(value)
