"""Evaluates the values of arguments. Unlike a URL, they need their types, and may come from any caller."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from typing import TypeVar, cast

from msgspec.structs import replace

from har_to_tools.javascript import builtins
from har_to_tools.javascript.arguments.callers import Caller, CallerFinder, Place
from har_to_tools.javascript.arguments.forms import submitted_values, with_offered_choices
from har_to_tools.javascript.arguments.functions import copies_argument, is_missing, results_of
from har_to_tools.javascript.arguments.members import ArgumentMembers
from har_to_tools.javascript.arguments.references import References
from har_to_tools.javascript.arguments.shapes import (
    NOTHING_NEW,
    NUMBER,
    STRING,
    Deferred,
    Remainder,
    Shape,
    array_of,
    functions_in,
    is_array,
    item_of,
    union,
)
from har_to_tools.javascript.arguments.standard import OPERATOR_TYPES, RESULT_TYPES, call_standard
from har_to_tools.javascript.arguments.validators import build_validator, call_validator, validator_kind
from har_to_tools.javascript.evaluator import Evaluator, followable_body
from har_to_tools.javascript.scopes import Declaration, KeyPath
from har_to_tools.javascript.script import (
    CLASSES,
    FUNCTIONS,
    Context,
    Script,
    ancestors,
    arguments_of,
    callee_of,
    children,
    enclosing,
    field,
    unwrap,
)
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Constant,
    Definition,
    Frame,
    Instance,
    MergedObject,
    Module,
    Unknown,
    Value,
    concatenate,
    known_string,
    options_of,
    texts_of,
)

_Result = TypeVar("_Result")
_MAX_DEPTH = 100
_MAX_CALLERS = 40
_MAX_ITEMS = 48
_MAX_RETURNS = 12
_PATTERNS = (
    "object_pattern",
    "array_pattern",
    "pair_pattern",
    "rest_pattern",
    "assignment_pattern",
    "object_assignment_pattern",
)
_MAY_BE_DESTRUCTURED = Context(rb"(?<![^.]\.)", rb"(?=\s*[,}\]=])[^;]{0,2000}?[}\]]\s*=(?![=>])")
_IS_SPREAD = Context(rb"(?<=\.\.\.)")
_MAY_BE_CHANGED = Context(after=rb"\[|\.\s*(?:push|append|set|[^\s.(),;=]+\s*=(?!=))")
_CHANGEABLE = (Definition, MergedObject, Array, Shape, Remainder)
_GLOBALS = ("Object", "Array", "JSON")
_COMPARED_WITH_TEXT = re.compile(r"""(?<![\w$.])([\w$.]+) ?[=!]== ?(?:""|''|``)""")


class ArgumentEvaluator(Evaluator):
    """An evaluator for which a parameter without a value is whatever the function's callers pass."""

    members: ArgumentMembers

    def __init__(self, scripts: dict[str, Script], plain: Evaluator) -> None:
        super().__init__(scripts)
        self.members = ArgumentMembers(self)
        self._plain = plain
        self.scopes = plain.scopes
        self.references = References(self.scopes)
        self._finder = CallerFinder(self)
        self._top_frames = {script: Frame(script) for script in scripts.values()}
        self._results: dict[tuple[Hashable, ...], object] = {}
        self._callers: dict[Place, list[Caller]] = {}
        self._times_cut_short = 0
        self._validator_kinds: dict[Node, str] = {}

    # What the other modules of this package need

    def top_frame(self, script: Script) -> Frame:
        return self._top_frames[script]

    def defer(self, nodes: Iterable[Node], frame: Frame) -> tuple[Value, ...]:
        return tuple(Deferred(node=node, frame=frame) for node in nodes)

    def force(self, value: Value) -> Value:
        """Evaluate a value if it was deferred. The expression covers any other options that were found for it."""
        deferred = next((option for option in options_of(value) if isinstance(option, Deferred)), None)
        return self.evaluate(deferred.node, deferred.frame) if deferred else value

    def declaration_of(self, node: Node | None, script: Script, name: str = "") -> Declaration | None:
        """Return the declaration of a variable, or that of `name` as seen from `node`."""
        if node and (name or node.type == "identifier"):
            return self.scopes[script].find(name or script.text(node), node)
        return None

    def original_name(self, call: Node, script: Script) -> str:
        """Return the name of a callee before a minifier took it apart, as in `{handleSubmit: a} = form`."""
        declaration = self.declaration_of(callee_of(call), script)
        if declaration and declaration.keys and not declaration.imported_from:
            return declaration.keys[-1]
        return script.callee_name(call)

    def read_pattern(self, pattern: Node | None, script: Script) -> Iterator[tuple[str, KeyPath, Node | None]]:
        return self.scopes[script].read_pattern(pattern, ())

    def definition_at(self, node: Node, script: Script) -> Node | None:
        """Return the function or object that an expression is, whoever the callers are."""
        self._plain.reset_steps()
        value = self._plain.evaluate(node, self.top_frame(script))
        return value.node if isinstance(value, Definition) else None

    # Expressions

    def evaluate(self, node: Node | None, frame: Frame) -> Value:
        node = unwrap(node)
        if node is None:
            return UNDEFINED
        if not frame.arguments and not frame.this:
            frame = self.top_frame(frame.script)
        return self.take_step(self.evaluate_node, node, frame) or Unknown()

    def take_step(self, work: Callable[..., _Result], *arguments: Hashable) -> _Result | None:
        """Do some work once for these arguments. Return None if it depends on itself, or if a limit is reached."""
        key = (work.__name__, *arguments)
        self.steps_left -= 1
        if key in self._results:
            return cast("_Result | None", self._results[key])
        if self.steps_left < 0 or self.depth > _MAX_DEPTH:
            self._times_cut_short += 1
            return None
        times_cut_short = self._times_cut_short
        self._results[key] = result = None
        self.depth += 1
        try:
            self._results[key] = result = work(*arguments)
        except RecursionError:
            self._times_cut_short += 1
        finally:
            self.depth -= 1
        if self._times_cut_short > times_cut_short:  # another field may get further
            del self._results[key]
        return result

    def evaluate_node(self, node: Node, frame: Frame) -> Value:
        script = frame.script
        match node.type:
            case "string" | "template_string" if script.is_inline:  # a page may hold the user's data
                return STRING
            case "number" if not script.text(node).isdecimal():
                return NUMBER
            case "unary_expression" if script.text(node) not in ("!0", "!1", "void 0"):
                operator = script.text(field(node, "operator"))
                return NUMBER if operator == "+" else OPERATOR_TYPES.get(operator, Unknown())
            case "spread_element":  # `f(...args)` passes on at least the first of `(...args)`
                return self.evaluate(children(node)[0], frame)
            case "array":
                items = [(item, self.evaluate(item, frame)) for item in children(node)[:_MAX_ITEMS]]
                return Array(tuple(item_of(value) if item.type == "spread_element" else value for item, value in items))
            case "subscript_expression":
                return self._evaluate_subscript(node, frame)
            case "member_expression" if script.text(field(node, "property")) == "value":
                if (held := self._evaluate_ref(field(node, "object"), frame)) is not None:
                    return held
        return super().evaluate_node(node, frame)

    def _evaluate_subscript(self, node: Node, frame: Frame) -> Value:
        script, index = frame.script, field(node, "index")
        if index and index.type == "number":  # React's compiler keeps values in `cache[1]` for the next render
            stores = script.assignments(f".{script.text(index)}", enclosing(node, FUNCTIONS), _MAX_ITEMS)
            if any(script.text(field(store, "left")) == script.text(node) for store in stores):
                return NOTHING_NEW
        owner, key = self.evaluate(field(node, "object"), frame), known_string(self.evaluate(index, frame))
        return self.members.get(owner, key) if key is not None else Unknown()

    def _evaluate_ref(self, variable: Node | None, frame: Frame) -> Value | None:
        """Evaluate `x.value`, where `x` is a reactive reference such as Vue's `ref(initial)` or `computed(getter)`."""
        declaration = self.declaration_of(variable, frame.script)
        call = declaration.value if declaration and not declaration.keys else None
        if not (variable and call and call.type == "call_expression" and len(arguments_of(call)) == 1):
            return None
        if frame.script.text(callee_of(call)).count(".") > 1 or frame.script.callee_name(call) == "find":
            return None
        (initial,) = self.evaluate_arguments(call, frame)
        if getters := functions_in(initial):
            return self.invoke(getters[0], ())
        assigned = [
            value for name, value in self._changes(frame.script.text(variable), variable, frame) if name == "value"
        ]
        return union((with_offered_choices(initial, call, frame, self), *map(self.force, assigned), Unknown()))

    def evaluate_binary(self, node: Node, frame: Frame) -> Value:
        operator = frame.script.text(field(node, "operator"))
        if operator in OPERATOR_TYPES:
            return OPERATOR_TYPES[operator]
        right = self.evaluate(field(node, "right"), frame)
        if operator in ("&&", "&&="):
            return union((right, UNDEFINED))
        left = self.evaluate(field(node, "left"), frame)
        if operator in ("||", "??", "||=", "??="):
            return union((left, right))
        if operator in ("+", "+="):
            operands = options_of(union((left, right)))
            if texts_of(union(operands)) or STRING in operands:
                return concatenate((left, right))
            if any(isinstance(operand, Constant) and type(operand.value) is int for operand in operands):
                return NUMBER
        return Unknown()

    def evaluate_ternary(self, node: Node, frame: Frame) -> Value:
        """Take both branches, with what the condition says of a value that a branch passes on."""
        script, condition = frame.script, unwrap(field(node, "condition"))
        consequence, alternative = field(node, "consequence"), field(node, "alternative")
        if not (condition and consequence and alternative):
            return Unknown()
        otherwise, subjects = self.evaluate(alternative, frame), arguments_of(condition)
        if subjects and script.callee_name(condition) == "isArray":
            if not any(map(is_array, options_of(self.evaluate(subjects[0], frame)))):
                return otherwise
        elif subjects and script.callee_name(condition) == "includes":
            choices = self.evaluate_callee(condition, frame)[1]
            if isinstance(choices, Array) and script.text(subjects[0]) == script.text(consequence):
                return union((item_of(choices), otherwise))
        elif is_missing(consequence, condition, script):
            return union((UNDEFINED, otherwise))
        values = [self.evaluate(consequence, frame), otherwise]
        if {script.text(consequence), script.text(alternative)} & set(
            _COMPARED_WITH_TEXT.findall(script.text(condition))
        ):
            values.append(STRING)  # `x === "" ? undefined : x`
        return union(values)

    # Variables

    def evaluate_variable(self, name: str, use: Node, frame: Frame) -> Value:
        value = super().evaluate_variable(name, use, frame)
        declaration = self.declaration_of(use, frame.script, name)
        if declaration is None or declaration.scope.parent is None:
            return value
        if declaration.value is None and (parts := list(self._destructured(name, use, frame))):
            value = union(parts if type(value) is Unknown else (value, *parts))
        options = options_of(value)
        if not any(isinstance(option, _CHANGEABLE) for option in options):
            return value
        if functions_in(value):
            return value
        if taken := self._taken_before(name, use, frame.script):
            value = Remainder(owner=value, taken=taken)
        changes = tuple(self._changes(name, use, frame))
        fields = tuple((key, change) for key, change in changes if key)
        if items := [self.force(change) for key, change in changes if not key]:
            return union((value, array_of(union(items))))
        if not fields:
            return value
        added = Shape(type="object", fields=fields)
        if isinstance(value, Shape) and value.media:
            return replace(value, content=MergedObject((value.content, added)))
        return MergedObject((value, added))

    def _destructured(self, name: str, use: Node, frame: Frame) -> Iterator[Value]:
        """Yield what assignments such as `({limit: x} = options)` give a variable."""
        script = frame.script
        mentions = self.references.to_variable(name, use, script, _MAY_BE_DESTRUCTURED)
        for assignment in dict.fromkeys(map(_destructuring_around, mentions)):
            if assignment:
                for bound, keys, _ in self.read_pattern(field(assignment, "left"), script):
                    if bound == name:
                        yield reduce(self.members.get, keys, self.evaluate(assignment, frame))

    def _taken_before(self, name: str, use: Node, script: Script) -> tuple[str, ...]:
        """If the variable is the `rest` of `{id, ...rest}`, return the other names."""
        for mention in self.references.to_variable(name, use, script, _IS_SPREAD):
            rest = mention.parent
            if rest and rest.parent and rest.parent.type == "object_pattern":
                return tuple(keys[0] for _, keys, _ in self.read_pattern(rest.parent, script) if keys)
        return ()

    def _changes(self, name: str, use: Node, frame: Frame) -> Iterator[tuple[str, Value]]:
        """Yield the name and value of each `x.name = value` and `x.append(name, value)`, and "" for `x.push(value)`."""
        script = frame.script
        for mention in self.references.to_variable(name, use, script, _MAY_BE_CHANGED):
            member = mention.parent
            if not (member and (outer := member.parent)) or children(outer)[0] != member:
                continue
            key, nodes = field(member, "property") or field(member, "index"), arguments_of(outer)
            if outer.type == "assignment_expression" and key and key.type in ("property_identifier", "string"):
                yield script.key(key), Deferred(node=outer, frame=frame)
            elif script.key(key) == "push" and nodes:
                yield "", Deferred(node=nodes[0], frame=frame)
            elif script.key(key) in ("append", "set") and len(nodes) > 1:
                appended = known_string(self.evaluate(nodes[0], frame))
                if appended:
                    yield appended, Deferred(node=nodes[1], frame=frame)

    def initial_value(self, declaration: Declaration, frame: Frame, unknown: Unknown) -> Value:
        call, keys = declaration.value, declaration.keys
        if declaration.position is not None:
            value = self._parameter_value(declaration.scope, declaration.position, frame)
        elif call and keys[:1] == ("0",) and frame.script.callee_name(call) == "useState":
            setters = self._passed_by_callers(Place(call, frame, ("1",)), 0)
            initial = with_offered_choices(union(self.evaluate_arguments(call, frame)), call, frame, self)
            value, keys = union((initial, setters)), keys[1:]
        elif declaration.imported_from or call is None:
            return super().initial_value(declaration, frame, unknown)
        else:
            value = self.evaluate(call, self.top_frame(frame.script) if declaration.scope.parent is None else frame)
        value = reduce(self.members.get, keys, value)
        return union((value, self.evaluate(declaration.default, frame))) if declaration.default else value

    def _parameter_value(self, function: Node, position: int, frame: Frame) -> Value:
        arguments = frame.arguments.get(function)
        if arguments is not None:
            return self.force(arguments[position]) if position < len(arguments) else UNDEFINED
        if function.type == "method_definition" and frame.this:  # the callers of all subclasses would be mixed
            return Unknown()
        return self._passed_by_callers(Place(function, frame), position)

    def _passed_by_callers(self, function: Place, position: int) -> Value:
        # Some steps are kept back, so that what a function makes of its argument is known even if the argument is not.
        kept_back = self.steps_left // 4
        self.steps_left -= kept_back
        callers = self._callers.get(function)
        if callers is None:
            self._callers[function] = []
            callers = self._callers[function] = self._finder.find(function)[:_MAX_CALLERS]
            if self.steps_left < 0:
                self._times_cut_short += 1
                del self._callers[function]
        values = [value for caller in callers for value in self._arguments_from(caller)[position : position + 1]]
        value = union(map(self.force, values)) if values else Unknown()
        self.steps_left = max(self.steps_left, 0) + kept_back
        return value

    def _arguments_from(self, caller: Caller) -> tuple[Value, ...]:
        call, frame, kind = caller
        if kind == "form":
            return (submitted_values(call, frame, self),)
        if kind == "loop":
            return (item_of(self.evaluate_callee(call, frame)[1] or Unknown()),)
        return self.defer(arguments_of(call)[1:] if kind == "element" else arguments_of(call), frame)

    # Calls

    def evaluate_call(self, call: Node, frame: Frame) -> Value:
        script = frame.script
        name, owner = script.callee_name(call), script.text(field(callee_of(call) or call, "object"))
        if name in RESULT_TYPES:
            return RESULT_TYPES[name]
        function, receiver = self.evaluate_callee(call, frame)
        arguments = self.defer(arguments_of(call), frame)
        if isinstance(function, Definition) and function.node.type in CLASSES:
            return Instance(function, arguments)
        first = self.force(arguments[0]) if arguments else UNDEFINED
        if isinstance(receiver, Shape) and receiver.is_validator:
            return call_validator(receiver, name, first, self)
        functions = functions_in(function)
        if functions and (kind := self._validator_kind(functions[0])):
            return build_validator(kind, first, self)
        if isinstance(first, Shape) and first.is_validator:  # an adapter, such as `zodResolver(schema)`
            return first
        if not functions or receiver is None or name.startswith("use") or name in ("memo", "forwardRef"):
            qualified = f"{owner}.{name}" if owner in _GLOBALS and name != "stringify" else name
            rest = tuple(map(self.force, arguments[1:])) if name in ("assign", "bind") else ()
            if (result := call_standard(qualified, receiver or UNDEFINED, first, rest, self)) is not None:
                return result
        if len(arguments) == 2 and builtins.starts_spread(first):
            return MergedObject((first, self.force(arguments[1])))
        if not functions:  # it may still be a module
            self._plain.reset_steps()
            module = self._plain.evaluate(call, self.top_frame(script)) if len(arguments) < 2 else None
            return module if isinstance(module, Module) else Unknown()
        result = union(self.invoke(function, arguments, receiver) for function in functions)
        if len(arguments) == 1 and copies_argument(functions[0], self):
            return replace(result, content=first) if isinstance(result, Shape) and result.media else first
        return result

    def invoke(self, function: Value, arguments: tuple[Value, ...], this: Value | None = None) -> Value:
        if not (isinstance(function, Definition) and (body := followable_body(function))):
            return Unknown()
        frame = function.frame.enter(function.node, arguments, this)
        results = list(results_of(body, frame.script)) if body.type == "statement_block" else [body]
        return union(self.evaluate(result, frame) for result in results[:_MAX_RETURNS]) if results else Unknown()

    def _validator_kind(self, function: Definition) -> str:
        if function.node not in self._validator_kinds:
            self._validator_kinds[function.node] = validator_kind(function, self)
        return self._validator_kinds[function.node]


def _destructuring_around(variable: Node) -> Node | None:
    """Return the assignment whose pattern has this variable."""
    outer = next(node for node in ancestors(variable) if node.type not in _PATTERNS)
    return outer if outer.type == "assignment_expression" and outer is not variable.parent else None
