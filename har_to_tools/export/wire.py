"""An operation as it is sent: a plain HTTP call, whose parameters and body include its envelope and its constants."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Constant, Encoding, Operation, Parameter, Schema
from har_to_tools.catalog.schemas import main_type, resolve_reference, without_bookkeeping
from har_to_tools.catalog.signature import body_schema
from har_to_tools.export.text import replace_markup
from har_to_tools.har.bodies import JSON
from har_to_tools.protocols.base import CallLayout, EncodingContext, as_object
from har_to_tools.protocols.registry import protocol_of

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_PRIVATE = "The app always sends the same value, which is not published."
_MEDIA_HEADERS = ("accept", "content-type")  # OpenAPI ignores parameters of these names


def as_sent(operation: Operation, catalog: Catalog) -> Operation:
    """Return the operation as it is sent. Its `constants` are the published values that a client has to add."""
    protocol = protocol_of(operation)
    layout = protocol.layout(operation.binding)
    envelope = {key: value for key, value in layout.constants.items() if key not in protocol.id_fields}
    body = {media: _arguments(operation, schema, layout, catalog) for media, schema in operation.body.items()}

    selectors = _route_parameters(operation, catalog)
    selectors += [Parameter(name, "header", _only(value), True) for name, value in layout.headers.items()]
    if layout.location == "query":
        selectors += [Parameter(key, "query", _only(value), True) for key, value in envelope.items()]
        if layout.arguments_key:
            arguments = next(iter(body.values()), {}) or {"type": "object"}
            selectors.append(Parameter(layout.arguments_key, "query", arguments, encoding=Encoding(media=JSON)))
            body = {}
    elif envelope:
        body = {
            media: _in_envelope(schema, envelope, layout, protocol.id_fields, catalog) for media, schema in body.items()
        }

    parameters = {_key(parameter.location, parameter.name): parameter for parameter in operation.parameters}
    for constant in operation.constants:
        key = _key(constant.location, constant.name)
        if constant.location == "body" or key in (("header", name) for name in _MEDIA_HEADERS):
            continue
        parameter = parameters.get(key) or Parameter(constant.name, constant.location, {})
        required = parameter.required or constant.location == "path" or bool(constant.private_key)
        parameters[key] = replace(parameter, schema=_with_constant(parameter.schema, constant), required=required)
    taken = {_key(parameter.location, parameter.name) for parameter in selectors}
    others = [parameter for key, parameter in parameters.items() if key not in taken]
    constants = _constants(operation, layout, envelope, catalog)
    return replace(operation, parameters=[*selectors, *others], body=body, constants=constants)


def typed_value(value: Any, schema: Schema) -> Any:
    """Return the text of a parameter as the number or boolean that its schema asks for, if that is sent alike."""
    if value in ("true", "false") and main_type(schema) == "boolean":
        return value == "true"
    is_integer = isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", value)
    return int(value) if is_integer and main_type(schema) in ("integer", "number") else value


def default_arguments(operation: Operation, catalog: Catalog) -> dict[str, Any]:
    """Return the arguments that the operation's protocol fills in by itself, unless the caller gives them."""
    protocol = protocol_of(operation)
    layout = protocol.layout(operation.binding)
    if not protocol.in_generated_clients or not layout.arguments_key or layout.wrapper:
        return {}
    context = EncodingContext(body_schema(operation, catalog) or {}, catalog.schemas)
    sent = as_object(as_object(protocol.encode(operation.binding, {}, context).body).get(layout.arguments_key))
    return {name: value for name, value in sent.items() if name not in layout.fixed_arguments}


def _key(location: str, name: str) -> tuple[str, str]:
    return location, name.lower() if location == "header" else name


def _route_parameters(operation: Operation, catalog: Catalog) -> list[Parameter]:
    """Return the query parameters with which the path ends."""
    if "?" not in operation.path:
        return []
    schemas = {parameter.name: parameter.schema for parameter in operation.parameters if parameter.location == "path"}

    def example(match: re.Match[str]) -> str:
        return str(invent_example(schemas.get(match[1]) or {"type": "string"}, catalog.schemas, match[1]))

    parameters = []
    for key, value in dict(parse_qsl(operation.path.partition("?")[2], keep_blank_values=True)).items():
        schema = _only(value)
        if PATH_PARAMETER.search(value):
            shown = "".join(
                f"{{{part}}}" if index % 2 else replace_markup(part)
                for index, part in enumerate(PATH_PARAMETER.split(value))
            )
            schema = {
                "type": "string",
                "description": f"`{shown}`, with its parameters filled in.",
                "examples": [PATH_PARAMETER.sub(example, value)],
            }
        parameters.append(Parameter(key, "query", schema, True))
    return parameters


def _arguments(operation: Operation, schema: Schema, layout: CallLayout, catalog: Catalog) -> Schema:
    """Return the schema of the body's arguments, with the constants among them and the wrapper around them."""
    constants = [constant for constant in operation.constants if constant.location == "body"]
    target = resolve_reference(schema, catalog.schemas)
    if (constants or layout.fixed_arguments) and (not target or main_type(target) == "object"):
        properties, required = dict(target.get("properties", {})), list(target.get("required", ()))
        for constant in constants:
            properties[constant.name] = _with_constant(properties.get(constant.name, {}), constant)
            if constant.private_key and constant.name not in required:
                required.append(constant.name)
        properties |= {name: _only(value) for name, value in layout.fixed_arguments.items()}
        if properties != target.get("properties"):
            schema = (
                target | {"type": "object", "properties": properties} | ({"required": required} if required else {})
            )
    return {"type": "object", "properties": {layout.wrapper: schema}} if layout.wrapper and schema else schema


def _in_envelope(
    arguments: Schema, envelope: dict[str, Any], layout: CallLayout, id_fields: Mapping[str, int], catalog: Catalog
) -> Schema:
    properties = {key: _only(value) for key, value in envelope.items()}
    required = list(properties)
    for key, value in id_fields.items():  # a call without an id may get no response
        properties[key] = {"anyOf": [{"type": "integer"}, {"type": "string"}], "default": value}
    target = resolve_reference(arguments, catalog.schemas)
    if layout.arguments_key and arguments:
        properties[layout.arguments_key] = arguments
        if target.get("required"):
            required.append(layout.arguments_key)
    else:
        properties |= {key: schema for key, schema in target.get("properties", {}).items() if key not in envelope}
        required += [key for key in target.get("required", ()) if key not in envelope]
    return {"type": "object", "properties": properties, "required": required}


def _constants(operation: Operation, layout: CallLayout, envelope: dict[str, Any], catalog: Catalog) -> list[Constant]:
    """Return the published constants at their places in the request, without those that the schemas already fix."""
    published = [constant for constant in operation.constants if not constant.private_key]
    arguments = default_arguments(operation, catalog)
    arguments |= {constant.name: constant.value for constant in published if constant.location == "body"}
    arguments |= layout.fixed_arguments
    for key in (layout.wrapper, layout.arguments_key):
        if key and arguments:
            arguments = {key: arguments}
    # An empty object is left out, since it means the same as none.
    defaults = {key: value for key, value in (layout.constants | layout.defaults).items() if value != {}}
    if not operation.body and layout.location == "body":  # no schema shows the envelope then
        envelope = {}
    fields = [
        Constant(layout.location, key, value) for key, value in defaults.items() if key not in envelope | arguments
    ]
    location = layout.location if layout.arguments_key else "body"
    fields += [Constant(location, key, value) for key, value in arguments.items()]
    return [*(constant for constant in published if constant.location != "body"), *fields]


def _schema_of(value: Any) -> Schema:
    json_type = _JSON_TYPES.get(type(value))
    if json_type == "array":
        return {"type": "array", "items": {}}
    return {"type": json_type} if json_type else {}


def _only(value: Any) -> Schema:
    """Return the schema of a fixed value. With the default, a generated client sends it unasked."""
    # openapi-python-client would send a backslash before each quote of a default.
    can_be_default = isinstance(value, str | int | float) and '"' not in str(value)
    return _schema_of(value) | {"enum": [value]} | ({"default": value} if can_be_default else {})


def _with_constant(schema: Schema, constant: Constant) -> Schema:
    """Return the schema of a parameter or field that has a constant. A private value is described, and never shown."""
    if constant.private_key:
        return (schema or {"type": "string"}) | {"description": _PRIVATE}
    value = constant.value if constant.location == "body" else typed_value(constant.value, schema)
    plain = _schema_of(value)
    if not schema:
        return plain | {"default": value}
    # Validators refuse a whole document if a single default does not fit its schema.
    rules = {
        key: rule
        for key, rule in without_bookkeeping(schema).items()
        if key not in ("description", "examples", "default")
    }
    choices = rules.pop("enum", None)
    fits = rules == plain and (choices is None or (value in choices and len(choices) > 1))
    return schema | {"default": value} if fits else schema
