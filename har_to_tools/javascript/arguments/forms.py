"""The values that a form library submits: from the form's initial values, its validator, and its fields' rules."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from har_to_tools.javascript.arguments.shapes import Shape, functions_in, item_of, union
from har_to_tools.javascript.script import FUNCTIONS, Script, arguments_of, callee_of, calls_in, enclosing, field
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import UNDEFINED, Constant, Frame, Text, Unknown, Value, known_string, options_of

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.callers import Place
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator

_VALUE_OPTIONS = ("defaultValues", "initialValues", "values", "resolver", "validationSchema")
SUBMIT_WRAPPER = "handleSubmit"
_MAX_CALLS_IN_FORM = 300


def takes_form_options(place: "Place", evaluator: "ArgumentEvaluator") -> bool:
    """Whether an argument is a form's options, and holds the function as their submit handler."""
    if place.path == ("onFinish",):
        return True
    if place.path != ("onSubmit",):
        return False
    names = evaluator.members.names(evaluator.evaluate(place.node, place.frame))
    return "initialValues" in names or "validationSchema" in names


def submitted_values(call: Node, frame: Frame, evaluator: "ArgumentEvaluator") -> Value:
    """Return what a form passes to the handler that it was given in `call`."""
    members = evaluator.members
    hook = _form_hook(call, frame.script, evaluator)
    options = union(evaluator.evaluate_arguments(hook, frame))
    fields = defaultdict(list)
    for key in _VALUE_OPTIONS:
        values = members.get(options, key)
        for name in members.names(values):
            fields[name].append(with_offered_choices(members.get(values, name), hook, frame, evaluator))
    for name, rules in _field_rules(enclosing(hook, FUNCTIONS), frame, evaluator):
        is_required = any(
            option not in (UNDEFINED, Constant(False)) for option in options_of(members.get(rules, "required"))
        )
        fields[name].append(Shape(is_required=is_required and "required" in members.names(rules)))
    # The user may enter anything, so an initial value is not the only choice.
    return Shape(type="object", fields=tuple((name, union((*known, Unknown()))) for name, known in fields.items()))


def with_offered_choices(initial: Value, place: Node, frame: Frame, evaluator: "ArgumentEvaluator") -> Value:
    """If the component around `place` shows just one list of options that has this initial value, add its choices."""
    literal, component = known_string(initial), enclosing(place, FUNCTIONS)
    if not literal or component is None or not isinstance(initial, Text):
        return initial
    offered = set()
    for node in evaluator.references.lists_in(component, frame.script):
        value = evaluator.evaluate(node, frame)
        for function in functions_in(value):  # one that translates the labels
            value = evaluator.invoke(function, (Unknown(),))
        items = item_of(value)
        choices = tuple(map(known_string, options_of(evaluator.members.get(items, "value"))))
        if literal in choices and all(choices) and len(choices) > 1:
            offered.add(choices)
    return Shape(type="string", keywords=(("enum", offered.pop()),)) if len(offered) == 1 else initial


def _form_hook(call: Node, script: Script, evaluator: "ArgumentEvaluator") -> Node:
    """Return the call that has the form's options: the one that made `handleSubmit`, or else `call` itself."""
    if evaluator.original_name(call, script) != SUBMIT_WRAPPER:
        return call
    callee = callee_of(call)
    declaration = evaluator.declaration_of(callee and (field(callee, "object") or callee), script)
    return declaration.value if declaration and declaration.value else call


def _field_rules(component: Node | None, frame: Frame, evaluator: "ArgumentEvaluator") -> Iterator[tuple[str, Value]]:
    """Yield the name and rules of each `<Field name rules>` and `register(name, rules)` in a component."""
    members = evaluator.members
    for call in calls_in(component, _MAX_CALLS_IN_FORM) if component else ():
        nodes = arguments_of(call)
        if len(nodes) < 2 or nodes[1].type != "object":
            continue
        props = evaluator.evaluate(nodes[1], frame)
        keys = members.keys(props)
        if "rules" in keys:
            name, rules = members.get(props, "name"), members.get(props, "rules")
            rules = union((rules, item_of(rules))) if not members.names(rules) else rules
        elif evaluator.original_name(call, frame.script) == "register":
            name, rules = evaluator.evaluate(nodes[0], frame), props
        else:
            continue
        if (text := known_string(name)) and "." not in text:
            yield text, union(option for option in options_of(rules) if members.names(option))
