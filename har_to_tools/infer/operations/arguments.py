"""Describe an operation's parameters, and its bodies in each media type."""

import re
from collections.abc import Collection

from har_to_tools.catalog.model import Encoding, Operation, Parameter, Schema
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_json, is_textual, is_xml
from har_to_tools.har.typed_values import is_typed
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.paths.routes import WILDCARDS, PathParameter
from har_to_tools.infer.paths.segments import MISSING_VALUES
from har_to_tools.infer.schemas.shape import Shape, ValueBudget
from har_to_tools.infer.schemas.writer import SchemaWriter
from har_to_tools.words.caching import name_cache
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import is_plural, split_words

_CACHE_BUSTER = re.compile(r"_|_t|_ts|_dc|_*(no_?cache|cache_?bust(er)?)", re.I)
# Header values that servers check for, and that are safe to publish.
FIXED_HEADER_VALUES = ("true", "1", "XMLHttpRequest", "fetch")
_AS_JSON = Encoding(media=JSON)


def describe_query_and_headers(endpoint: Endpoint, writer: SchemaWriter) -> list[Parameter]:
    return _describe_query(endpoint, writer) + _describe_headers(endpoint)


def describe_path_parameter(parameter: PathParameter, writer: SchemaWriter) -> Parameter:
    if parameter.spans_segments:
        schema: Schema = {"type": "string", "description": "A path, which may contain slashes."}
        return Parameter(parameter.name, "path", schema, required=True, encoding=Encoding(allow_reserved=True))
    recorded = [value for value in parameter.values if not is_typed(value, is_held=False)]
    values = [value for value in recorded if value not in (*WILDCARDS, *MISSING_VALUES)]
    shape = Shape("path")
    shape.add_column(values or ["any"], ValueBudget())  # without a real value, the type is a plain string
    schema = writer.write(shape, as_text=True)
    if wildcard := next((value for value in parameter.values if value in WILDCARDS), None):
        schema = {"type": "string", "description": f"`{wildcard}` stands for all."}
    elif schema["type"] in ("number", "boolean"):
        schema = {"type": "string"}
    elif examples := writer.suggestions.choose(parameter.name, recorded):
        schema["examples"] = examples
    return Parameter(parameter.name, "path", schema, required=True)


@name_cache
def is_cache_buster(name: str) -> bool:
    return _CACHE_BUSTER.fullmatch(name) is not None


def _describe_query(endpoint: Endpoint, writer: SchemaWriter) -> list[Parameter]:
    record = endpoint.query.record
    if record is None:
        return []
    parameters = []
    documents = find_documents(endpoint.query, endpoint.json_parameters)
    for name, shape in sorted(record.properties.items()):
        if not name or is_cache_buster(name) or endpoint.is_credential("query", name):
            continue
        required = name in (record.required or ())
        if name in endpoint.json_parameters:
            schema = _describe_document(shape, writer, is_always_json=name in documents)
            parameters.append(
                Parameter(name, "query", schema, required, encoding=_AS_JSON if name in documents else None)
            )
        elif _is_comma_separated_list(name, shape):
            parameters.append(Parameter(name, "query", {"type": "array", "items": {"type": "integer"}}, required, True))
        else:
            parameters.append(Parameter(name, "query", writer.write(shape, as_text=True), required))
    return parameters


def find_documents(root: Shape, names: set[str]) -> dict[str, Shape]:
    """Return those of the named fields that held JSON whenever they held anything."""
    if not names:
        return {}
    fields = root.record.properties if root.record else {}
    return {name: fields[name] for name in sorted(names & fields.keys()) if fields[name].values <= {""}}


def _describe_document(shape: Shape, writer: SchemaWriter, *, is_always_json: bool) -> Schema:
    if not is_always_json:
        return {"type": "string"}
    shape.types.pop(str, None)  # an empty text stands for no document
    return writer.write(shape)


def describe_field_encodings(endpoint: Endpoint) -> dict[str, Encoding]:
    if not endpoint.json_fields:
        return {}
    forms = (shape for media, shape in endpoint.bodies.items() if media in (FORM, MULTIPART))
    return {name: _AS_JSON for form in forms for name in find_documents(form, endpoint.json_fields)}


def describe_response_headers(endpoint: Endpoint, status: int) -> dict[str, Schema]:
    headers = sorted(endpoint.response_headers.get(status, {}).items())
    return {name.title(): {"type": "integer" if is_number else "string"} for name, is_number in headers}


def _is_comma_separated_list(name: str, shape: Shape) -> bool:
    """Whether the parameter is sent like `ids=1,2`."""
    if "integers" not in shape.formats or "integer" in shape.formats or list in shape.types:
        return False
    words = split_words(name)
    return bool(words) and is_plural(words[-1]) and any("," in str(value) for value in shape.values)


def _describe_headers(endpoint: Endpoint) -> list[Parameter]:
    record = endpoint.headers.record
    if record is None:
        return []
    parameters = []
    sent_by_protocol = endpoint.protocol.layout(endpoint.protocol.binding(endpoint.call)).headers
    for name, shape in sorted(record.properties.items()):
        if name in sent_by_protocol:
            continue
        schema: Schema = {"type": "string"}
        values = list(map(str, shape.values))
        if len(values) == 1 and values[0] in FIXED_HEADER_VALUES:
            schema["enum"] = values
        parameters.append(Parameter(name, "header", schema))
    return parameters


def unfix_destructive_headers(operations: Collection[Operation]) -> None:
    """Leave to the caller a switch that only deletions sent, such as `X-Force: true`."""
    harmless = (operation for operation in operations if not operation.destructive)
    usual = {parameter.name for operation in harmless for parameter in operation.parameters if parameter.is_constant}
    for operation in operations:
        for parameter in operation.parameters:
            if parameter.is_constant and parameter.name not in usual and parameter.schema["enum"][0] in ("true", "1"):
                del parameter.schema["enum"]


def describe_request_body(endpoint: Endpoint, writer: SchemaWriter) -> dict[str, Schema]:
    """Return the schema of the request body for each media type. CSRF tokens are removed from the endpoint's shapes."""
    schemas = {}
    for media, shape in sorted(endpoint.bodies.items()):
        if media == ANY_MEDIA and len(endpoint.bodies) > 1:
            continue
        if shape.record:
            for key in list(shape.record.properties):
                if (media == FORM and is_cache_buster(key)) or is_csrf_name(key) or endpoint.is_credential("body", key):
                    del shape.record.properties[key]
        schema = describe_body(media, shape, writer)
        if media in (FORM, MULTIPART) and shape.record and "properties" in schema:
            documents = find_documents(shape, endpoint.json_fields)
            for name in endpoint.json_fields & shape.record.properties.keys():
                field = shape.record.properties[name]
                schema["properties"][name] = _describe_document(field, writer, is_always_json=name in documents)
        schemas[media] = schema
    if endpoint.call.declared is not None:
        return {JSON: _merge_with_declared(endpoint.call.declared, schemas.get(JSON, {}))}
    return schemas


def describe_body(media: str, shape: Shape, writer: SchemaWriter) -> Schema:
    """Return the schema of a request or response body in one media type."""
    if not shape.types:  # no sample could be decoded
        if is_json(media) or media in (FORM, MULTIPART, ANY_MEDIA):
            return {}
        return {"type": "string"} if is_textual(media) else {"type": "string", "format": "binary"}
    if is_xml(media) and shape.record and len(shape.record.properties) == 1:
        ((root_name, content),) = shape.record.properties.items()
        return _mark_xml_attributes(writer.write(content, as_text=True)) | {"xml": {"name": root_name}}
    return writer.write(shape, as_text=media in (FORM, MULTIPART))


def _mark_xml_attributes(schema: Schema) -> Schema:
    """Turn the properties named like `@id` into OpenAPI's notation for XML attributes."""
    if "items" in schema:
        return schema | {"items": _mark_xml_attributes(schema["items"])}
    if "properties" not in schema:
        return schema
    new_names = {}
    properties = {}
    for key, child in schema["properties"].items():
        name, marked = key, _mark_xml_attributes(child)
        if key.startswith("@"):
            attribute = key[1:]
            marked = marked | {"xml": {"name": attribute, "attribute": True}}
            if attribute not in schema["properties"]:  # an element may have the same name
                name = attribute
        new_names[key] = name
        properties[name] = marked
    changed = schema | {"properties": properties}
    if "required" in schema:
        changed["required"] = [new_names[key] for key in schema["required"]]
    return changed


def _merge_with_declared(declared: Schema, observed: Schema) -> Schema:
    """Add the observed schemas of input objects to the variables that the call's document declares.

    The document gives the types of scalars and says what is required. Only the samples show the inside of an object.
    """
    observed_properties = observed.get("properties", {})
    properties = {}
    for name, schema in declared["properties"].items():
        has_type = "type" in schema.get("items", schema)
        sent = observed_properties.get(name, {})
        properties[name] = schema if has_type or not sent else sent | {"description": schema["description"]}
        if "description" in sent:  # from a form
            description = f"{schema['description']}. {sent['description']}"
            properties[name] = properties[name] | {"description": description}
        if has_type and SOURCE in sent and "enum" in sent:  # a call enforces all else in a declared schema
            properties[name] = properties[name] | {"examples": list(filter(None, sent["enum"]))}
    return declared | {"properties": properties}
