"""Validates a caller's arguments, and gives them the names and types with which they are sent."""

import base64
import binascii
import json
import math
import mimetypes
import re
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolve_reference
from har_to_tools.catalog.signature import Argument, BoundArguments, arguments_of, by_accepted_name
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.protocols.base import Upload

_MAX_DEPTH = 64
_MAX_PROBLEMS = 5
_MAX_MESSAGE_LENGTH = 200
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_DATA_URL = re.compile(r"data:(?P<media>[\w.+-]+/[\w.+-]+)?(?:;name=(?P<name>[^;,]+))?;base64,(?P<data>.*)", re.S)


def bind_arguments(operation: Operation, catalog: Catalog, values: Mapping[str, Any]) -> BoundArguments:
    """Pair each value with its argument, which may be named by its alias or its real name. Raises `InputError`."""
    if not isinstance(values, Mapping):
        raise InputError('The arguments must be a JSON object, such as {"limit": 5}.')
    arguments = arguments_of(operation, catalog)
    by_name = by_accepted_name(arguments)
    problems = [_describe_unknown(name, arguments) for name in values if name not in by_name]
    bound: dict[str, tuple[Argument, Any]] = {}
    for name, value in values.items():
        argument = by_name.get(name)
        if argument is None:
            continue
        schema = resolve_reference(argument.schema, catalog.schemas)
        if value is None and not (argument.location == "body" and _accepts_null(schema)):
            continue
        if argument.key in bound:
            problems.append(f"'{argument.key}' is given twice, also as '{argument.name}'.")
        value = _restore_names(value, argument.schema, catalog.schemas, depth=0)
        if argument.location in ("path", "query", "header"):
            value = _coerce(value, schema)
        validator = Draft202012Validator(argument.schema | {"$defs": catalog.schemas})
        if error := best_match(validator.iter_errors(value)):
            problems.append(_describe_invalid(argument.key, error))
        bound[argument.key] = argument, value
    for argument in arguments:
        if argument.required and argument.key not in bound:
            problems.append(f"'{argument.key}' is required.")
    if problems:
        raise InputError(f"{operation.name}: {' '.join(problems[:_MAX_PROBLEMS])}")
    return [(argument, _decode_files(value, argument.schema, catalog.schemas)) for argument, value in bound.values()]


def _accepts_null(schema: Schema) -> bool:
    """Whether null is a value here. Elsewhere it means "not given", which is how models leave out a field."""
    is_untyped = not main_type(schema) and not alternatives(schema)
    return is_nullable(schema) or is_untyped


def _matching_schemas(value: Any, schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Return the schema, or those of its alternatives, that have the type of this object, array or string."""
    if isinstance(value, Mapping):
        json_type = "object"
    elif isinstance(value, list | tuple):
        json_type = "array"
    else:
        json_type = "string"
    schema = resolve_reference(schema, definitions)
    options = [resolve_reference(option, definitions) for option in alternatives(schema)] or [schema]
    return [option for option in options if main_type(option) == json_type]


def _child_schemas(value: Any, schema: Schema, definitions: dict[str, Schema]) -> tuple[dict[str, Schema], Schema]:
    """Return the schemas of an object's known properties, and the schema of any other property or of array items."""
    options = _matching_schemas(value, schema, definitions)
    properties = {name: child for option in options for name, child in option.get("properties", {}).items()}
    for option in options:
        default = option.get("items", option.get("additionalProperties"))
        if isinstance(default, dict):
            return properties, default
    return properties, {}


def _restore_names(value: Any, schema: Schema, definitions: dict[str, Schema], depth: int) -> Any:
    """Replace aliases with real property names, drop nulls that mean "not given", and refuse what is not JSON."""
    if depth > _MAX_DEPTH:
        raise InputError(f"The arguments are nested over {_MAX_DEPTH} levels deep.")
    if not isinstance(value, Mapping | list | tuple):
        if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
            raise InputError(f"JSON cannot represent {value!r:.60}.")
        return value
    properties, default = _child_schemas(value, schema, definitions)
    if not isinstance(value, Mapping):
        return [_restore_names(item, default, definitions, depth + 1) for item in value]
    real_names = {}
    for option in _matching_schemas(value, schema, definitions):
        for name, alias in make_aliases(option.get("properties", ())).items():
            real_names[alias] = name
    restored = {}
    for key, child in value.items():
        name = real_names.get(key, str(key))
        child_schema = resolve_reference(properties.get(name, default), definitions)
        if child is not None or _accepts_null(child_schema):
            restored[name] = _restore_names(child, child_schema, definitions, depth + 1)
    return restored


def _coerce(value: Any, schema: Schema) -> Any:
    """Convert a value to its declared type. In a URL or a header everything is text, so 5 and "5" are the same."""
    json_type = main_type(schema)
    if json_type == "array":
        items = value if isinstance(value, list) else [value]
        return [_coerce(item, schema.get("items", {})) for item in items]
    if json_type == "string" and isinstance(value, int | float):
        return json.dumps(value)
    if json_type in ("integer", "number") and isinstance(value, str) and _INTEGER.fullmatch(value):
        return int(value)
    if json_type == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _decode_files(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    """Replace each string that the schema declares as a file with an `Upload`."""
    if isinstance(value, str):
        is_file = any(option.get("format") == "binary" for option in _matching_schemas(value, schema, definitions))
        return _decode_file(value) if is_file else value
    if not isinstance(value, dict | list):
        return value
    properties, default = _child_schemas(value, schema, definitions)
    if isinstance(value, list):
        return [_decode_files(item, default, definitions) for item in value]
    return {name: _decode_files(child, properties.get(name, default), definitions) for name, child in value.items()}


def _decode_file(text: str) -> Upload:
    """Take a data: URL or plain text. It is never a path: an agent must not be able to send this machine's files."""
    data_url = _DATA_URL.fullmatch(text)
    if not data_url:
        return Upload(text.encode(errors="replace"), "text/plain", "file.txt")
    media = data_url["media"] or "application/octet-stream"
    try:
        content = base64.b64decode(data_url["data"], validate=True)
    except (binascii.Error, ValueError):
        raise InputError("The data: URL of a file is not valid base64.") from None
    return Upload(content, media, data_url["name"] or f"file{mimetypes.guess_extension(media) or ''}")


def _describe_unknown(name: str, arguments: list[Argument]) -> str:
    keys = [argument.key for argument in arguments]
    hint = did_you_mean(str(name), keys) or f" It takes: {', '.join(keys) or 'none'}."
    return f"'{name}' is not an argument.{hint}"


def _describe_invalid(key: str, error: ValidationError) -> str:
    path = key + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path)
    if error.validator in ("type", "anyOf", "oneOf") and isinstance(error.schema, dict):
        return f"'{path}' must be of type {type_label(error.schema)}."
    if error.validator == "enum" and isinstance(error.validator_value, list):
        return f"'{path}' must be one of: {', '.join(map(str, error.validator_value))}."
    return f"'{path}': {error.message[-_MAX_MESSAGE_LENGTH:]}."
