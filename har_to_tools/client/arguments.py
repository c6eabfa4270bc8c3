"""Checking a caller's arguments, and giving them the names and types that they travel with."""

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

from har_to_tools.catalog.aliases import aliases
from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type, resolved
from har_to_tools.catalog.signature import Argument, Bound, arguments_of, by_accepted_name
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.protocols.base import Upload

MAX_DEPTH = 64
_MAX_PROBLEMS = 5
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;name=([^;,]+))?;base64,(.*)", re.S)


def bind(operation: Operation, catalog: Catalog, given: Mapping[str, Any]) -> Bound:
    """Each argument that was given, by its alias or its real name, with its value. Raises `InputError`."""
    if not isinstance(given, Mapping):
        raise InputError('The arguments must be a JSON object, such as {"limit": 5}.')
    arguments = arguments_of(operation, catalog)
    by_key = by_accepted_name(arguments)
    known = [one.key for one in arguments]
    problems = [
        f"'{key}' is not an argument.{did_you_mean(str(key), known) or _listed(known)}"
        for key in given
        if key not in by_key
    ]
    bound: dict[str, tuple[Argument, Any]] = {}
    for key, value in given.items():
        argument = by_key.get(key)
        if argument is None or (value is None and not _takes_null(argument, catalog)):
            continue
        if argument.key in bound:
            problems.append(f"'{argument.key}' is given twice, also as '{argument.name}'.")
        value = _restored(value, argument.schema, catalog.schemas, 0)
        if argument.location in ("path", "query", "header"):
            value = _as_declared(value, resolved(argument.schema, catalog.schemas))
        validator = Draft202012Validator(argument.schema | {"$defs": catalog.schemas})
        if error := best_match(validator.iter_errors(value)):
            problems.append(_explained(argument.key, error))
        bound[argument.key] = argument, value
    problems += [f"'{one.key}' is required." for one in arguments if one.required and one.key not in bound]
    if problems:
        raise InputError(f"{operation.name}: {' '.join(problems[:_MAX_PROBLEMS])}")
    return [(one, _with_files(value, one.schema, catalog.schemas)) for one, value in bound.values()]


def _listed(keys: list[str]) -> str:
    return f" It takes: {', '.join(keys) or 'none'}."


def _takes_null(argument: Argument, catalog: Catalog) -> bool:
    """Elsewhere null means "not given", which is how models leave out an optional field."""
    schema = resolved(argument.schema, catalog.schemas)
    return argument.location == "body" and (is_nullable(schema) or not (main_type(schema) or alternatives(schema)))


def _fitting(value: Any, schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """The schema, or those of its options that could describe the value."""
    schema = resolved(schema, definitions)
    options = [resolved(option, definitions) for option in alternatives(schema)] or [schema]
    kind = "object" if isinstance(value, Mapping) else "array" if isinstance(value, list | tuple) else "string"
    return [option for option in options if main_type(option) == kind]


def _child_schemas(value: Any, schema: Schema, definitions: dict[str, Schema]) -> tuple[dict[str, Schema], Schema]:
    """The schemas of an object's known fields, and that of any other field or of an array's items."""
    options = _fitting(value, schema, definitions)
    others = (option.get("items", option.get("additionalProperties")) for option in options)
    known = {name: child for option in options for name, child in option.get("properties", {}).items()}
    return known, next((other for other in others if isinstance(other, dict)), {})


def _restored(value: Any, schema: Schema, definitions: dict[str, Schema], depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"The arguments are nested over {MAX_DEPTH} levels deep.")
    if not isinstance(value, Mapping | list | tuple):
        if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
            raise InputError(f"JSON has no place for {value!r:.60}.")
        return value
    known, other = _child_schemas(value, schema, definitions)
    if not isinstance(value, Mapping):
        return [_restored(item, other, definitions, depth + 1) for item in value]
    names = {
        alias: name
        for option in _fitting(value, schema, definitions)
        for name, alias in aliases(option.get("properties", ())).items()
    }
    restored = {}
    for key, child in value.items():
        name = names.get(key, str(key))
        own = resolved(known.get(name, other), definitions)
        if child is not None or is_nullable(own) or not (main_type(own) or alternatives(own)):
            restored[name] = _restored(child, own, definitions, depth + 1)
    return restored


def _as_declared(value: Any, schema: Schema) -> Any:
    """In a URL or header all is text, so 5 and "5" are the same request."""
    kind = main_type(schema)
    if kind == "array":
        return [_as_declared(item, schema.get("items", {})) for item in (value if isinstance(value, list) else [value])]
    if kind == "string" and isinstance(value, int | float):
        return json.dumps(value)
    if kind in ("integer", "number") and isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,30}", value):
        return int(value)
    return int(value) if kind == "integer" and isinstance(value, float) and value.is_integer() else value


def _with_files(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    if isinstance(value, str):
        is_file = any(option.get("format") == "binary" for option in _fitting(value, schema, definitions))
        return _upload(value) if is_file else value
    if not isinstance(value, dict | list):
        return value
    known, other = _child_schemas(value, schema, definitions)
    if isinstance(value, list):
        return [_with_files(item, other, definitions) for item in value]
    return {name: _with_files(child, known.get(name, other), definitions) for name, child in value.items()}


def _upload(text: str) -> Upload:
    """The content itself, never a path: an agent must not be able to send this machine's files."""
    found = _DATA_URL.fullmatch(text)
    if not found:
        return Upload(text.encode(errors="replace"), "text/plain", "file.txt")
    media = found[1] or "application/octet-stream"
    try:
        content = base64.b64decode(found[3], validate=True)
    except (binascii.Error, ValueError):
        raise InputError("A file's data: URL holds no valid base64.") from None
    return Upload(content, media, found[2] or f"file{mimetypes.guess_extension(media) or ''}")


def _explained(key: str, error: ValidationError) -> str:
    place = key + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    if error.validator in ("type", "anyOf", "oneOf") and isinstance(error.schema, dict):
        return f"'{place}' must be of type {type_label(error.schema)}."
    if error.validator == "enum" and isinstance(error.validator_value, list):
        return f"'{place}' must be one of: {', '.join(map(str, error.validator_value))}."
    return f"'{place}': {error.message[-200:]}."
