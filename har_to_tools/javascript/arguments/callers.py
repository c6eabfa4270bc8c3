"""Finds the calls of a function, by following it through variables, objects, returns, props and modules."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from har_to_tools.javascript.arguments.forms import SUBMIT_WRAPPER, takes_form_options
from har_to_tools.javascript.arguments.shapes import functions_in
from har_to_tools.javascript.scopes import KeyPath
from har_to_tools.javascript.script import FUNCTIONS, Script, arguments_of, children, enclosing, field, last_child
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import Frame

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator

RETURN_FUNCTION = ("useCallback", "memo", "forwardRef", "debounce", "throttle")  # as good as their first argument
_MAKE_ELEMENT = ("jsx", "jsxs", "jsxDEV", "createElement")
_RESULT = "()"  # in a path: what the function returns
_PASS_VALUE_ON = ("parenthesized_expression", "await_expression", "ternary_expression", "binary_expression")
_SEVERAL_WORDS = re.compile(r"[a-z]{2}[A-Z_][A-Za-z]")
_MAX_PLACES = 400
_MAX_PATH = 4
_STEPS_PER_NAMESAKE = 5


class Place(NamedTuple):
    """An expression whose value holds the function. `path` leads from that value to the function."""

    node: Node
    frame: Frame
    path: KeyPath = ()


class Caller(NamedTuple):
    """A call of the function, or one that hands it to a form, to a loop over an array or to the renderer."""

    call: Node
    frame: Frame
    kind: Literal["direct", "form", "loop", "element"] = "direct"


class CallerFinder:
    def __init__(self, evaluator: "ArgumentEvaluator") -> None:
        self._evaluator = evaluator
        self._references = evaluator.references
        self._too_few_steps: dict[tuple[Node, KeyPath], int] = {}

    def find(self, start: Place) -> list[Caller]:
        """Return the calls that the function at `start` reaches. One that is used everywhere is given none."""
        evaluator, steps = self._evaluator, self._evaluator.steps_left
        # Searches inside a framework's renderer run out of steps by the thousand, and would again.
        if steps <= self._too_few_steps.get((start.node, start.path), -1):
            evaluator.steps_left = -1
            return []
        callers = self._search(start)
        if evaluator.steps_left < 0:
            self._too_few_steps[start.node, start.path] = steps
        return callers

    def _search(self, start: Place) -> list[Caller]:
        found: dict[Place | Caller, None] = {start: None}
        places = [start]
        for place in places:  # the list grows during the loop
            for step in self._next_steps(place):
                self._evaluator.steps_left -= 1
                if len(found) > _MAX_PLACES or self._evaluator.steps_left < 0:
                    return []
                if step not in found:
                    found[step] = None
                    if isinstance(step, Place) and len(step.path) <= _MAX_PATH:
                        places.append(step)
        return [step for step in found if isinstance(step, Caller)]

    def _next_steps(self, place: Place) -> Iterator[Place | Caller]:
        node, frame, path = place
        script, parent = frame.script, node.parent
        if parent is None:
            return
        if node.type == "function_declaration":
            yield from self._bind(field(node, "name"), node, frame, path)
        match parent.type:
            case kind if kind in _PASS_VALUE_ON:
                if node != field(parent, "condition"):
                    yield Place(parent, frame, path)
            case "sequence_expression" if node == last_child(parent):
                yield Place(parent, frame, path)
            case "variable_declarator" | "assignment_expression" if node == last_child(parent):
                yield from self._bind(children(parent)[0], parent, frame, path)
            case "member_expression" if path[:1] == (script.text(field(parent, "property")),):
                yield Place(parent, frame, path[1:])
            case "pair" | "object" | "class_body" | "field_definition":
                yield from self._store_in_member(place, parent)
            case "spread_element" if parent.parent and parent.parent.type == "object":
                yield Place(parent.parent, frame, path)
            case "array":
                yield Place(parent, frame, (str(children(parent).index(node)), *path))
            case "return_statement" | "arrow_function" if node == last_child(parent):
                yield from self._return(place)
            case "call_expression" if not path:
                yield Caller(parent, frame)
            case "call_expression" if path[0] == _RESULT:
                yield Place(parent, frame, path[1:])
            case "arguments" if parent.parent:
                yield from self._pass_to(parent.parent, place)
            case "export_specifier" | "export_statement":
                is_default = script.source.startswith(b"export default", parent.start_byte)
                name = "default" if is_default else script.key(field(parent, "alias") or field(node, "name") or node)
                yield from self._export(name, script, path)

    def _bind(self, pattern: Node | None, at: Node, frame: Frame, path: KeyPath) -> Iterator[Place]:
        """Yield the uses of the variables that get the function when a value is assigned to `pattern`."""
        for name, keys, _ in self._evaluator.read_pattern(pattern, frame.script):
            if path[: len(keys)] == keys:
                for use in self._references.to_variable(name, at, frame.script):
                    yield Place(use, frame, path[len(keys) :])
                statement = at.parent.parent if at.type == "variable_declarator" and at.parent else None
                if statement and statement.type == "export_statement":
                    yield from self._export(name, frame.script, path[len(keys) :])

    def _export(self, name: str, script: Script, path: KeyPath) -> Iterator[Place]:
        for use, importer in self._references.to_export(name, script):
            yield Place(use, self._evaluator.top_frame(importer), path)

    def _return(self, place: Place) -> Iterator[Place]:
        function = enclosing(place.node, FUNCTIONS)
        # A function that was entered from one call does not return to all the others.
        if function is None or function in place.frame.arguments:
            return
        getters = function.parent and function.parent.parent
        call = getters and getters.parent and getters.parent.parent
        if function.parent and call and call.type == "call_expression" and place.frame.script.callee_name(call) == "d":
            # webpack exports with `require.d(exports, {name: () => value})`.
            name = place.frame.script.key(field(function.parent, "key"))
            yield from self._uses_of_member(name, place, is_unique=False)
        else:
            yield Place(function, place.frame, (_RESULT, *place.path))

    def _store_in_member(self, place: Place, parent: Node) -> Iterator[Place]:
        node, frame, path = place
        is_pair = parent.type in ("pair", "field_definition")
        name = frame.script.key(children(parent)[0] if is_pair else field(node, "name") or node)
        owner = parent.parent if is_pair else parent
        if owner and owner.type == "object":
            yield Place(owner, frame, (name, *path))
        # An object of methods may be handed around in ways that cannot be followed, but their names stay.
        if node.type in FUNCTIONS and not frame.arguments:
            is_unique = _SEVERAL_WORDS.search(name) is not None and self._references.count_definitions(name) == 1
            if is_unique or (owner and owner.type == "class_body"):
                yield from self._uses_of_member(name, place, is_unique=is_unique)

    def _uses_of_member(self, name: str, place: Place, *, is_unique: bool) -> Iterator[Place]:
        """Yield each `x.name` that has the value at `place`. If nothing else has that name, all of them do."""
        evaluator = self._evaluator
        wanted = evaluator.definition_at(place.node, place.frame.script)
        for use, script in self._references.to_property(name):
            evaluator.steps_left -= _STEPS_PER_NAMESAKE
            if is_unique or (wanted and evaluator.definition_at(use, script) == wanted):
                yield Place(use, evaluator.top_frame(script), place.path)

    def _pass_to(self, call: Node, place: Place) -> Iterator[Place | Caller]:
        """Follow an argument into the function or the component that gets it."""
        node, frame, path = place
        evaluator, nodes = self._evaluator, arguments_of(call)
        name, position = evaluator.original_name(call, frame.script), nodes.index(node)
        if name in (*RETURN_FUNCTION, "assign", "freeze"):
            yield Place(call, frame, path)
            return
        if name == "useMemo" and path[:1] == (_RESULT,):
            yield Place(call, frame, path[1:])
            return
        if (not path and name == SUBMIT_WRAPPER) or takes_form_options(place, evaluator):
            yield Caller(call, frame, "form")
            return
        if name in _MAKE_ELEMENT and position == 0 and not path:
            yield Caller(call, frame, "element")
            return
        if name in ("map", "forEach") and not path:
            yield Caller(call, frame, "loop")
            return
        if path in ((), ("mutationFn",)):  # a query library's hook, if its result is used like one
            yield from (Place(call, frame, (key,)) for key in ("mutate", "mutateAsync"))
            if path:
                return
        functions = functions_in(evaluator.evaluate(nodes[0], frame)) if path and position == 1 else []
        if functions:  # an element: a component and its props
            nodes, position = nodes[1:], 0
        for function in functions or functions_in(evaluator.evaluate_callee(call, frame)[0]):
            if function.node not in frame.arguments:
                inner = function.frame.enter(function.node, evaluator.defer(nodes, frame), None)
                parameters = children(field(function.node, "parameters")) or children(function.node)[:1]
                for pattern in parameters[position : position + 1]:
                    yield from self._bind(pattern, pattern, inner, path)
