"""The types of what JavaScript's own operators and functions return."""

from typing import TYPE_CHECKING

from har_to_tools.har.bodies import FORM, JSON, MULTIPART
from har_to_tools.javascript.arguments.callers import RETURN_FUNCTION
from har_to_tools.javascript.arguments.shapes import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    STRING,
    Shape,
    array_of,
    functions_in,
    is_array,
    item_of,
    union,
)
from har_to_tools.javascript.values import Definition, Frame, MergedObject, Unknown, Value, options_of
from har_to_tools.words.splitting import wordset

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator

OPERATOR_TYPES = {
    **dict.fromkeys("- * / % ** -= *= /=".split(), NUMBER),
    **dict.fromkeys("! == != === !== < <= > >= in instanceof".split(), BOOLEAN),
}
RESULT_TYPES = {
    **dict.fromkeys(
        wordset(
            "trim join replace replaceAll substring toFixed toLowerCase toUpperCase String encodeURIComponent btoa"
        ),
        STRING,
    ),
    **dict.fromkeys(("Number", "parseFloat"), NUMBER),
    **dict.fromkeys(("parseInt", "getTime", "floor", "ceil", "round", "trunc"), INTEGER),
    **dict.fromkeys(("Boolean", "includes", "startsWith", "endsWith", "some", "every", "has"), BOOLEAN),
    **dict.fromkeys(("split", "getAll"), array_of(STRING)),
    "toISOString": Shape(type="string", keywords=(("format", "date-time"),)),
    "FormData": Shape(type="string", media=MULTIPART),
}


def call_standard(
    name: str, receiver: Value, first: Value, rest: tuple[Value, ...], evaluator: "ArgumentEvaluator"
) -> Value | None:
    """Evaluate a call whose result depends on its receiver or its arguments. Any other call gives None."""
    match name:
        case "stringify" | "URLSearchParams":
            return Shape(type="string", media=JSON if name == "stringify" else FORM, content=first)
        case "toString":
            is_encoded = any(isinstance(option, Shape) and option.media for option in options_of(receiver))
            return receiver if is_encoded else STRING
        case "map" if functions_in(first):
            return array_of(union(evaluator.invoke(function, (item_of(receiver),)) for function in functions_in(first)))
        case "filter" if functions_in(first) or any(map(is_array, options_of(receiver))):
            return array_of(item_of(receiver))
        case "slice" | "sort" | "toSorted" | "reverse" if any(map(is_array, options_of(receiver))):
            return receiver
        case "find" if any(map(is_array, options_of(receiver))):
            return item_of(receiver)
        case "Object.keys":
            return array_of(STRING)
        case "Object.values" | "Array.from":
            return array_of(evaluator.members.any_member(first))
        case "Object.assign":
            return MergedObject((first, *rest))
        case "Object.freeze" | "structuredClone":
            return first
        case "JSON.parse":
            return first.content if isinstance(first, Shape) and first.media == JSON else Unknown()
        case "useMemo":
            return union(evaluator.invoke(function, ()) for function in functions_in(first))
        case "bind" if functions_in(receiver) and not rest:
            return union(
                Definition(function.node, Frame(function.frame.script, function.frame.arguments, first))
                for function in functions_in(receiver)
            )
    return first if name in RETURN_FUNCTION else None
