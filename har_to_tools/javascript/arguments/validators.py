"""Reads the schemas of validation libraries such as zod, yup and valibot.

A minifier renames their functions, but keeps their methods and the names that they give their own types.
"""

import re
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from har_to_tools.javascript.arguments.shapes import Shape, item_of, union
from har_to_tools.javascript.values import UNDEFINED, Constant, Definition, Text, Value, options_of, texts_of

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator

_TYPE_NAME = re.compile(r"""[."'`]Zod([A-Z]\w+)|(?:super\(\{|kind: ?.schema.,)\s*type: ?["'`](\w+)""")
_VARIABLE = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*")
_MAX_FACTORY_BYTES = 500
_DEFINITION_START = 120
_TYPES = {name: name for name in ("string", "number", "boolean", "array", "object")} | {"record": "object"}
_FORMATS = {"email": "email", "url": "uri", "uuid": "uuid", "datetime": "date-time"}
_LIMITS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}
_OPTIONAL = ("optional", "nullish", "notRequired", "default", "catch", "or", "when")


def validator_kind(function: Definition, evaluator: "ArgumentEvaluator") -> str:
    """Return the kind of schema that a function makes, such as `string` or `enum`, or "" if it makes none."""
    script = function.frame.script
    if function.node.end_byte - function.node.start_byte > _MAX_FACTORY_BYTES:
        return ""
    source = script.text(function.node)
    texts = [source]
    for name in dict.fromkeys(_VARIABLE.findall(source)):  # the class that it makes an instance of
        declaration = evaluator.declaration_of(function.node, script, name)
        if declaration and (node := declaration.value):
            end = min(node.end_byte, node.start_byte + _DEFINITION_START)
            texts.append(script.source[node.start_byte : end].decode(errors="replace"))
    match = next(filter(None, map(_TYPE_NAME.search, texts)), None)
    return (match[1] or match[2]).lower() if match else ""


def build_validator(kind: str, argument: Value, evaluator: "ArgumentEvaluator") -> Shape:
    """Evaluate a call such as `string()`, `object({...})` or `enum([...])`."""
    validator = Shape(type=_TYPES.get(kind, ""), is_validator=True)
    if isinstance(argument, Shape) and kind in ("optional", "nullable", "nullish"):
        return replace(argument, is_required=False)
    if kind in ("enum", "nativeenum", "picklist"):
        return _with_choices(validator, argument, evaluator)
    if kind in ("object", "array"):
        return call_validator(validator, "extend" if kind == "object" else "of", argument, evaluator)
    return validator


def call_validator(validator: Shape, method: str, argument: Value, evaluator: "ArgumentEvaluator") -> Shape:
    """Evaluate a method of a schema. Most methods change nothing that is published."""
    members = evaluator.members
    number = argument.value if isinstance(argument, Constant) and type(argument.value) is int else None
    match method:
        case "extend" | "shape" | "merge":
            added = {name: members.get(argument, name) for name in members.names(argument)}
            return replace(validator, fields=tuple((dict(validator.fields) | added).items()))
        case "pick" | "omit":
            names = members.names(argument) or [text.known or "" for text in texts_of(item_of(argument))]
            kept = (pair for pair in validator.fields if (pair[0] in names) == (method == "pick"))
            return replace(validator, fields=tuple(kept))
        case "partial":
            fields = ((name, _as_optional(value)) for name, value in validator.fields)
            return replace(validator, fields=tuple(fields))
        case "of":
            return replace(validator, content=argument)
        case "array":
            return Shape(type="array", content=validator, is_validator=True)
        case "oneOf":
            return _with_choices(validator, argument, evaluator)
        case "int" | "integer":
            return replace(validator, type="integer")
        case "transform":
            return Shape(is_validator=True, is_required=validator.is_required, fields=validator.fields)
        case "required" | "nonempty":
            return replace(validator, is_required=True)
        case "min" | "max" if number is not None and validator.type:
            keyword = _LIMITS.get(validator.type, ("minimum", "maximum"))[method == "max"]
            # Without a least length, a form's empty field passes.
            is_required = validator.is_required or (keyword in ("minLength", "minItems") and number > 0)
            return _with_keyword(replace(validator, is_required=is_required), keyword, number)
        case "default" if isinstance(argument, Text | Constant) and argument != UNDEFINED:
            validator = _with_keyword(
                validator, "default", argument.known if isinstance(argument, Text) else argument.value
            )
    if method in _FORMATS:
        return _with_keyword(validator, "format", _FORMATS[method])
    return replace(validator, is_required=False) if method in _OPTIONAL else validator


def _as_optional(value: Value) -> Value:
    return replace(value, is_required=False) if isinstance(value, Shape) else value


def _with_choices(validator: Shape, choices: Value, evaluator: "ArgumentEvaluator") -> Shape:
    """Add an enum, from a list or from the values of an enum object."""
    members = evaluator.members
    names = members.names(choices)
    values = union(members.get(choices, name) for name in names) if names else item_of(choices)
    strings = tuple(option.known if isinstance(option, Text) else None for option in options_of(values))
    return _with_keyword(replace(validator, type="string"), "enum", strings) if all(strings) else validator


def _with_keyword(validator: Shape, keyword: str, value: Any) -> Shape:
    return replace(validator, keywords=(*validator.keywords, (keyword, value)))
