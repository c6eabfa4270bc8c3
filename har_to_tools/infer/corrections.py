"""The `[operations]` tables of `overrides.toml`, which correct what an operation does and takes.

A corrected operation remembers what it was, so that merges never see a correction and the user can withdraw it.
"""

import math
import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.model import Catalog, Operation, Parameter, Schema, Uncorrected
from har_to_tools.catalog.schemas import CORRECTED, INFERRED, alternatives, is_nullable, main_type, resolve_reference
from har_to_tools.catalog.signature import Argument, arguments_of, body_media, by_accepted_name
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.har.bodies import JSON

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "object": (dict,),
    "array": (list,),
}
_TYPES = (*_PYTHON_TYPES, *(f"array<{name}>" for name in _PYTHON_TYPES))
_OPERATION_SETTINGS = {"description": "string", "effect": "string", "arguments": "object"}
_ARGUMENT_SETTINGS = {
    "description": "string",
    "type": "string",
    "required": "boolean",
    "choices": "array",
    "default": "",
    "in": "string",
}
_ALLOWED_VALUES = {"effect": ("read", "write"), "type": _TYPES, "in": ("query", "header", "body")}
_KEYWORDS_OF_ANY_TYPE = ("description", "xml", INFERRED, CORRECTED)
_HOW_TO_ADD = ' To add it, also set `in` to "query", "header" or "body".'
_MAX_DEPTH = 16


class ArgumentCorrection(msgspec.Struct, frozen=True):
    """What the user declares about an argument, or about a field within one."""

    description: str | None = None
    type: str = ""
    required: bool | None = None
    choices: list[Any] | None = None
    default: Any = None
    location: Literal["", "query", "header", "body"] = msgspec.field(default="", name="in")  # adds it if it is missing


class Correction(NamedTuple):
    """What the user declares about an operation."""

    description: str | None
    effect: Literal["read", "write"] | None
    arguments: dict[str, ArgumentCorrection]  # by dotted path


class _NoEffectError(Exception):
    """A correction cannot be applied. The message is the end of a sentence that names the correction."""


# Reading


def read_corrections(tables: Any, where: str) -> dict[str, Correction]:
    """Read the value of `operations`. `where` starts each error message. Raises `InputError`."""
    corrections = {}
    for name, table in _as_table(tables, where).items():
        place = f"{where}.{name}"
        _validate(_as_table(table, place), _OPERATION_SETTINGS, place)
        arguments: dict[str, ArgumentCorrection] = {}
        for path, settings in table.get("arguments", {}).items():
            arguments.update(_read_argument(path, settings, f"{place}.arguments"))
        corrections[name] = Correction(table.get("description"), table.get("effect"), arguments)
    return corrections


def _read_argument(path: str, table: Any, where: str) -> Iterator[tuple[str, ArgumentCorrection]]:
    """Yield the argument's correction and those of its fields. TOML makes nested tables of `input.price`."""
    place = f"{where}.{path}"
    if path.count(".") > _MAX_DEPTH:
        raise InputError(f"{place} is nested over {_MAX_DEPTH} levels deep.")
    fields = {key: value for key, value in _as_table(table, place).items() if type(value) is dict and key != "default"}
    if settings := {key: value for key, value in table.items() if key not in fields}:
        _validate(settings, _ARGUMENT_SETTINGS, place)
        correction = msgspec.convert(settings, ArgumentCorrection)
        _validate_values(correction, place)
        yield path, correction
    for name, child in fields.items():
        yield from _read_argument(f"{path}.{name}", child, where)


def _as_table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} must be a table.")
    return value


def _validate(settings: dict[str, Any], types: dict[str, str], where: str) -> None:
    for key, value in settings.items():
        if key not in types:
            hint = did_you_mean(key, types) or f" Choose from: {', '.join(types)}."
            raise InputError(f"{where}: '{key}' is not a setting.{hint}")
        if not _has_type(value, types[key]):
            raise InputError(
                f"{where}: '{key}' must be of type {types[key] or 'string, number, boolean, array or table'}."
            )
        if (allowed := _ALLOWED_VALUES.get(key)) and value not in allowed:
            raise InputError(f"{where}: '{key}' must be one of: {', '.join(allowed)}.{did_you_mean(value, allowed)}")


def _validate_values(correction: ArgumentCorrection, where: str) -> None:
    """Check that the type, choices, default and required flag agree."""
    choices, default = correction.choices, correction.default
    if choices is not None:
        item_type = _item_type(correction.type) if correction.type.startswith("array") else correction.type
        if not choices or not all(_has_type(choice, item_type) and _scalar_type([choice]) for choice in choices):
            raise InputError(
                f"{where}: 'choices' must list one or more values of type {item_type or 'string or number'}."
            )
    if default is None:
        return
    if correction.required:
        raise InputError(f"{where}: an argument with a default cannot be required.")
    if not _has_type(default, correction.type):
        raise InputError(f"{where}: 'default' must be of type {correction.type}.")
    if choices and any(value not in choices for value in (default if isinstance(default, list) else [default])):
        raise InputError(
            f"{where}: 'default' must be among the choices.{did_you_mean(str(default), map(str, choices))}"
        )


def _has_type(value: Any, json_type: str) -> bool:
    """Whether a TOML value is JSON of this type. An empty type stands for any. Dates and `nan` are not JSON."""
    if json_type and type(value) not in _PYTHON_TYPES[json_type.partition("<")[0]]:
        return False
    if isinstance(value, list):
        return all(_has_type(item, _item_type(json_type)) for item in value)
    if isinstance(value, dict):
        return bool(json_type) or all(_has_type(child, "") for child in value.values())
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _item_type(json_type: str) -> str:
    return json_type.partition("<")[2].removesuffix(">")


def _scalar_type(values: list[Any]) -> str:
    """Return the type that all the values have. Empty if there is none."""
    scalars = ("string", "integer", "number", "boolean")
    return next((name for name in scalars if all(_has_type(value, name) for value in values)), "")


# Applying


def without_corrections(catalog: Catalog) -> Catalog:
    """Return the catalog as it was before any correction."""
    operations = []
    for operation in catalog.operations:
        if original := operation.uncorrected:
            operation = replace(
                operation,
                effect=original.effect,
                description=original.description,
                parameters=original.parameters,
                body=original.body,
                uncorrected=None,
            )
        operations.append(operation)
    return replace(catalog, operations=operations)


def correct_operation(
    operation: Operation, catalog: Catalog, correction: Correction
) -> tuple[Operation, dict[str, str]]:
    """Return the corrected operation, and why each path that had no effect had none, as the end of a sentence."""
    original = Uncorrected(operation.effect, operation.description, operation.parameters, operation.body)
    operation = replace(
        operation,
        effect=correction.effect or operation.effect,
        description=operation.description if correction.description is None else correction.description,
        uncorrected=operation.uncorrected or original,
    )
    failures = {}
    for path in sorted(correction.arguments, key=len):  # a parent may get the type or the place that its field needs
        try:
            operation = _correct_argument(operation, catalog, path, correction.arguments[path])
        except _NoEffectError as error:
            failures[path] = str(error)
    return operation, failures


def _correct_argument(operation: Operation, catalog: Catalog, path: str, correction: ArgumentCorrection) -> Operation:
    by_name = by_accepted_name(arguments_of(operation, catalog))
    name, rest = _split_path(path, by_name)
    argument = by_name.get(name)
    if argument is None:
        if not correction.location:
            raise _NoEffectError(f"matched nothing.{did_you_mean(name, by_name) or _HOW_TO_ADD}")
        if correction.location != "body":  # a parameter is not nested, so a dot is part of its name
            name, rest = path, ""
        argument = Argument(name, name, correction.location, {}, required=False)

    corrector = _SchemaCorrector(catalog.schemas, correction)
    if argument.location in ("body", "whole"):
        media = body_media(operation) or JSON
        body = operation.body.get(media, {})
        if argument.location == "body":
            body = corrector.correct_field(body, argument.name, rest)
        else:
            body = corrector.correct(body, rest)
        return replace(operation, body=operation.body | {media: body})

    if argument.location == "path" and correction.required is False and correction.default is None:
        raise _NoEffectError("had no effect: a path parameter is required unless it has a default.")
    parameters = {(parameter.location, parameter.name): parameter for parameter in operation.parameters}
    key = argument.location, argument.name
    parameter = parameters.get(key, Parameter(argument.name, argument.location, {}))
    required = parameter.required
    if correction.required is not None and not rest and argument.location != "path":
        required = correction.required
    parameters[key] = replace(parameter, schema=corrector.correct(parameter.schema, rest), required=required)
    return replace(operation, parameters=list(parameters.values()))


def _split_path(path: str, names: Collection[str]) -> tuple[str, str]:
    """Split off the path's first name, which may have dots of its own. `lines[].price` is `lines.price`."""
    for end in [len(path), *reversed([dot.start() for dot in re.finditer(r"\.", path)])]:
        for name in (path[:end], path[:end].removesuffix("[]")):
            if name in names:
                return name, path[end + 1 :]
    name, _, rest = path.partition(".")
    return name, rest


class _SchemaCorrector:
    """Applies one correction within a schema. A named type on the way is copied, since others use it too."""

    def __init__(self, definitions: dict[str, Schema], correction: ArgumentCorrection) -> None:
        self._definitions = definitions
        self._correction = correction

    def correct(self, schema: Schema, path: str, depth: int = 0) -> Schema:
        """Correct the field that the path leads to. An empty path stands for the schema itself."""
        schema = self._expand(schema)
        if not path:
            return self._declare(schema)
        if depth > _MAX_DEPTH:
            raise _NoEffectError("matched nothing.")
        if "items" in schema:
            return schema | {"items": self.correct(schema["items"], path, depth + 1)}
        if alternatives(schema):
            return self._correct_union(schema, path, depth)
        properties = schema.get("properties", {})
        names = {alias: name for name, alias in make_aliases(properties).items()} | {name: name for name in properties}
        name, rest = _split_path(path, names)
        if name not in names and not self._correction.location:
            raise _NoEffectError(f"matched nothing.{did_you_mean(name, names) or _HOW_TO_ADD}")
        return self.correct_field(schema, names.get(name, name), rest)

    def correct_field(self, schema: Schema, name: str, path: str) -> Schema:
        """Correct an object's field, or what the path leads to within it. A missing field is added."""
        schema = {"type": "object"} | self._expand(schema)
        if main_type(schema) != "object":
            raise _NoEffectError(f"had no effect: '{name}' would be a field of something that is not an object.")
        properties = schema.get("properties", {})
        schema["properties"] = properties | {name: self.correct(properties.get(name, {}), path)}
        is_required = self._correction.required if self._correction.default is None else False
        if is_required is not None and not path:
            required = [other for other in schema.pop("required", ()) if other != name] + [name] * is_required
            schema |= {"required": required} if required else {}
        return schema

    def _correct_union(self, schema: Schema, path: str, depth: int) -> Schema:
        keyword = "anyOf" if "anyOf" in schema else "oneOf"
        options, errors = [], []
        for option in schema[keyword]:
            try:
                options.append(self.correct(option, path, depth + 1))
            except _NoEffectError as error:
                options.append(option)
                errors.append(error)
        if len(errors) == len(options):
            raise errors[0]
        return schema | {keyword: options}

    def _expand(self, schema: Schema) -> Schema:
        beside_reference = {key: value for key, value in schema.items() if key != "$ref"}
        return resolve_reference(schema, self._definitions) | beside_reference

    def _declare(self, schema: Schema) -> Schema:
        correction = self._correction
        json_type = correction.type.partition("<")[0]
        if json_type:
            schema = _with_type(schema, json_type)
        if main_type(schema) == "array":
            schema = schema | {
                "items": self._restrict(self._expand(schema.get("items", {})), _item_type(correction.type))
            }
        else:
            schema = self._restrict(schema, json_type)
        declared = {"description": correction.description, "default": correction.default}
        schema = _with_keywords(schema, {key: value for key, value in declared.items() if value is not None})
        if correction.required:  # even if a constant or a spec's default could fill it
            schema = {key: value for key, value in schema.items() if key != "default"}
        if correction.required is not None:
            schema = schema | {CORRECTED: sorted({*schema.get(CORRECTED, ()), "required"})}
        return schema

    def _restrict(self, schema: Schema, json_type: str) -> Schema:
        """Set the type and the choices of a single value. The choices imply the type."""
        choices = self._correction.choices
        if json_type := json_type or (_scalar_type(choices) if choices else ""):
            schema = _with_type(schema, json_type)
        if not choices:
            return schema
        schema = {key: value for key, value in schema.items() if key != "examples"}
        return _with_keywords(schema, {"enum": [*choices, None] if is_nullable(schema) else choices})


def _with_type(schema: Schema, json_type: str) -> Schema:
    """Declare the type. What was known about values of another type no longer applies."""
    declared = [json_type, "null"] if is_nullable(schema) else json_type
    if main_type(schema) != json_type:
        schema = {key: value for key, value in schema.items() if key in _KEYWORDS_OF_ANY_TYPE}
    return _with_keywords(schema, {"type": declared})


def _with_keywords(schema: Schema, keywords: Schema) -> Schema:
    if not keywords:
        return schema
    return schema | keywords | {CORRECTED: sorted({*schema.get(CORRECTED, ()), *keywords})}
