"""Evaluates an expression without running it, following variables, calls and imports."""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from har_to_tools.javascript import builtins
from har_to_tools.javascript.members import MemberResolver
from har_to_tools.javascript.scopes import Declaration, Scopes
from har_to_tools.javascript.script import (
    CLASSES,
    FUNCTIONS,
    Script,
    ancestors,
    arguments_of,
    callee_of,
    children,
    field,
    last_child,
    resolve_import,
    unescape,
    unwrap,
)
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import (
    NAMELESS,
    UNDEFINED,
    Array,
    Constant,
    Definition,
    Frame,
    Instance,
    Module,
    Text,
    Unknown,
    Value,
    any_of,
    concatenate,
    known_string,
    options_of,
    texts_of,
)

MAX_FUNCTION_BYTES = 6_000  # a larger function is not followed
_STEPS_PER_CALL_SITE = 3_000  # so that the time grows with the size of the scripts, and no faster
_STEPS_PER_SHARED_VARIABLE = 300
_STEPS_PER_REEXPORT = 150
_MAX_DEPTH = 48
_MAX_ASSIGNMENTS = 16
_MAX_ARRAY_ITEMS = 32
_MAX_ARGUMENTS = 10
_MAX_RETURNS = 4
_MAX_FACTORY_CALLS = 64
_MAX_DIGITS = 19
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_MINIFIED_CONSTANTS = {"void 0": UNDEFINED, "!0": Constant(True), "!1": Constant(False)}


class _Variable(NamedTuple):
    """What the code says of a variable at one of its uses."""

    declaration: Declaration | None
    unknown: Unknown
    assignments: tuple[tuple[Node, bool, bool], ...]  # with whether each comes earlier, and whether it always runs


class Evaluator:
    """Evaluates expressions in a set of scripts, which are given by URL.

    The work is counted in steps. When they run out, every value is `Unknown` until `reset_steps` is called.
    """

    def __init__(self, scripts: dict[str, Script]) -> None:
        self.steps_left = _STEPS_PER_CALL_SITE
        self.members = MemberResolver(self)
        self._scripts = scripts
        self.scopes = {script: Scopes(script) for script in scripts.values()}
        self.depth = 0
        self._variables: dict[tuple[str, Node], _Variable] = {}
        self._shared_values: dict[Node, Value] = {}
        self._webpack_modules: dict[int, Module | None] = {}

    def reset_steps(self) -> None:
        """Give the next call site its full number of steps."""
        self.steps_left = _STEPS_PER_CALL_SITE

    # Expressions

    def evaluate(self, node: Node | None, frame: Frame) -> Value:
        """Return what is known of an expression's value. A missing expression is `UNDEFINED`."""
        node = unwrap(node)
        self.steps_left -= 1
        if node is None:
            return UNDEFINED
        if self.steps_left < 0 or self.depth > _MAX_DEPTH:
            return Unknown()
        self.depth += 1
        try:
            return self.evaluate_node(node, frame)
        except RecursionError:  # patterns or blocks that are nested deeper than in any real program
            return Unknown()
        finally:
            self.depth -= 1

    def evaluate_node(self, node: Node, frame: Frame) -> Value:
        script, kind = frame.script, node.type
        match kind:
            case "string":
                return Text((script.string_value(node),))
            case "template_string" if not script.has_substitution(node) and (text := script.string_value(node)):
                return Text((text,))
            case "template_string":
                return concatenate(self._evaluate_template_parts(node, frame))
            case "identifier" | "shorthand_property_identifier":
                return self.evaluate_variable(script.text(node), node, frame)
            case "member_expression":
                owner = self.evaluate(field(node, "object"), frame)
                return self.members.get(owner, script.text(field(node, "property")))
            case "subscript_expression":
                key = known_string(self.evaluate(field(node, "index"), frame))
                return Unknown() if key is None else self.members.get(self.evaluate(field(node, "object"), frame), key)
            case "binary_expression" | "augmented_assignment_expression":
                return self.evaluate_binary(node, frame)
            case "ternary_expression":
                return self.evaluate_ternary(node, frame)
            case "call_expression" | "new_expression":
                return self.evaluate_call(node, frame)
            case "assignment_expression":
                return self.evaluate(field(node, "right"), frame)
            case "array":
                return Array(tuple(self.evaluate(item, frame) for item in children(node)[:_MAX_ARRAY_ITEMS]))
            case "this":
                return frame.this or self.members.this_at(node, frame)
            case "number":
                digits = script.text(node)
                return Constant(int(digits)) if digits.isdecimal() and len(digits) <= _MAX_DIGITS else Unknown()
            case "unary_expression":
                return _MINIFIED_CONSTANTS.get(script.text(node)) or Unknown()
        if kind in _CONSTANTS:
            return Constant(_CONSTANTS[kind])
        if kind == "object" or kind in FUNCTIONS or kind in CLASSES:
            return Definition(node, frame)
        return Unknown()

    def _evaluate_template_parts(self, node: Node, frame: Frame) -> Iterator[Value]:
        for part in children(node):
            if part.type == "template_substitution":
                yield self.evaluate(last_child(part), frame)
            else:
                yield Text((unescape(frame.script.text(part)),))

    def evaluate_binary(self, node: Node, frame: Frame) -> Value:
        operator = frame.script.text(field(node, "operator"))
        if operator not in builtins.OPERATORS:
            return Unknown()
        left = self.evaluate(field(node, "left"), frame)
        if operator in ("||", "??") and builtins.truthiness(left):
            return left
        return builtins.apply_operator(operator, left, self.evaluate(field(node, "right"), frame))

    def evaluate_ternary(self, node: Node, frame: Frame) -> Value:
        is_true = builtins.truthiness(self.evaluate(field(node, "condition"), frame))
        results = []
        if is_true is not False:
            results.append(self.evaluate(field(node, "consequence"), frame))
        if is_true is not True:
            results.append(self.evaluate(field(node, "alternative"), frame))
        return any_of(results)

    # Variables

    def evaluate_variable(self, name: str, use: Node, frame: Frame) -> Value:
        """Return the value of a variable at `use`: its initial value, changed by the assignments to it."""
        variable = self._variables.get((name, use)) or self._read_variable(name, use, frame.script)
        declaration, unknown, assignments = variable
        value = self.initial_value(declaration, frame, unknown) if declaration else unknown
        for assignment, is_earlier, always_runs in assignments:
            # A later assignment counts only while the variable has no value: it may well run before the use.
            if is_earlier or value == UNDEFINED:
                overwrites = always_runs or value == UNDEFINED
                assigned = self.evaluate(assignment, frame)
                value = assigned if overwrites else any_of((value, assigned))
        is_parameter = declaration is not None and declaration.position is not None
        if (value == UNDEFINED and not is_parameter) or value == NAMELESS:
            return unknown
        return value

    def _read_variable(self, name: str, use: Node, script: Script) -> _Variable:
        scopes = self.scopes[script]
        declaration = scopes.find(name, use)
        found = script.assignments(name, declaration.scope if declaration else None, _MAX_ASSIGNMENTS + 1)
        assignments = tuple(
            (assignment, assignment.end_byte <= use.start_byte, _always_runs_before(assignment, use))
            for assignment in (found if len(found) <= _MAX_ASSIGNMENTS else ())
            if not assignment.start_byte <= use.start_byte < assignment.end_byte
            and scopes.find(name, assignment) is declaration
        )
        variable = self._variables[name, use] = _Variable(declaration, _unknown_variable(name), assignments)
        return variable

    def initial_value(self, declaration: Declaration, frame: Frame, unknown: Unknown) -> Value:
        value: Value = unknown
        if declaration.imported_from:
            if script := self._scripts.get(resolve_import(frame.script.url, declaration.imported_from)):
                value = Module(script)
        elif declaration.position is not None:
            arguments = frame.arguments.get(declaration.scope)
            if arguments is not None:
                value = arguments[declaration.position] if declaration.position < len(arguments) else UNDEFINED
        elif declaration.scope.parent is None or not (frame.arguments or frame.this):
            value = self._shared_value(declaration.value, frame.script)
        else:
            value = self._local_value(declaration.value, frame)
        for key in declaration.keys:
            value = self.members.get(value, key)
        if value == UNDEFINED and declaration.default:
            return self.evaluate(declaration.default, frame)
        return value

    def _local_value(self, initialiser: Node | None, frame: Frame) -> Value:
        """Evaluate a variable once for each frame. Every use counts its steps, which keeps wide searches short."""
        if initialiser is None:
            return UNDEFINED
        value, steps = frame.variables.get(initialiser, (None, 0))
        if value is not None and steps <= self.steps_left:
            self.steps_left -= steps
            return value
        steps_before = self.steps_left
        value = self.evaluate(initialiser, frame)
        if self.steps_left >= 0:
            frame.variables[initialiser] = value, steps_before - self.steps_left
        return value

    def _shared_value(self, initialiser: Node | None, script: Script) -> Value:
        """Evaluate a variable that depends on no caller, and cache the result.

        It has steps of its own, so that its value is the same whichever call site asks first.
        """
        if initialiser is None:
            return UNDEFINED
        if initialiser not in self._shared_values:
            self._shared_values[initialiser] = Unknown()  # for a variable that refers to itself
            steps_left, self.steps_left = self.steps_left, _STEPS_PER_SHARED_VARIABLE
            self._shared_values[initialiser] = self.evaluate(initialiser, Frame(script))
            self.steps_left = steps_left
        return self._shared_values[initialiser]

    # Calls

    def evaluate_callee(self, call: Node, frame: Frame) -> tuple[Value, Value | None]:
        """Return the function that is called, and the receiver if it is called as a method."""
        callee = callee_of(call)
        if callee is None or callee.type != "member_expression":
            return self.evaluate(callee, frame), None
        receiver = self.evaluate(field(callee, "object"), frame)
        return self.members.get(receiver, frame.script.callee_name(call)), receiver

    def evaluate_arguments(self, call: Node, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.evaluate(argument, frame) for argument in arguments_of(call)[:_MAX_ARGUMENTS])

    def evaluate_call(self, call: Node, frame: Frame) -> Value:
        name = frame.script.callee_name(call)
        arguments = self.evaluate_arguments(call, frame)
        function, receiver = self.evaluate_callee(call, frame)
        if isinstance(function, Definition) and function.node.type in CLASSES:
            return Instance(function, arguments)
        if (result := builtins.call(name, receiver, arguments, self.members)) is not None:
            return result
        # webpack gets a default export with `getter = require.n(module)`, and then `getter()`.
        if isinstance(function, Module):
            return function
        if name == "n" and arguments and isinstance(arguments[0], Module):
            return arguments[0]
        may_be_require = isinstance(function, Unknown) and receiver is None and len(arguments) == 1
        if may_be_require and isinstance(arguments[0], Constant):
            return self._webpack_module(arguments[0].value) or Unknown()
        if name == "useMemo" and arguments:
            return self.invoke(arguments[0], ())
        result = self.invoke(function, arguments, receiver)
        if len(arguments) == 1 and _is_getter(arguments[0]) and isinstance(options_of(result)[0], Unknown | Instance):
            return arguments[0]  # `computed(() => path)`, whose result is read by a call or as `.value`
        if not texts_of(result) and isinstance(options_of(result)[0], Unknown):
            return builtins.guess_result(name, arguments)
        return result

    def invoke(self, function: Value, arguments: tuple[Value, ...], this: Value | None = None) -> Value:
        """Return what a function may return for these arguments."""
        if not (isinstance(function, Definition) and (body := followable_body(function))):
            return Unknown()
        frame = function.frame.enter(function.node, arguments, this)
        results = list(_returned_expressions(body)) if body.type == "statement_block" else [body]
        if not results:
            return Unknown()
        return any_of(self.evaluate(result, frame) for result in results[:_MAX_RETURNS])

    # Modules

    def _webpack_module(self, module_id: object) -> Module | None:
        if type(module_id) is not int:
            return None
        if module_id not in self._webpack_modules:
            # Several scripts may have a module, each with only the exports that it uses. The largest has the most.
            copies = [
                (factory.end_byte - factory.start_byte, Module(script, factory))
                for script in self._scripts.values()
                for factory in script.webpack_modules(str(module_id))
            ]
            self._webpack_modules[module_id] = max(reversed(copies), key=itemgetter(0))[1] if copies else None
        return self._webpack_modules[module_id]

    def evaluate_export(self, module: Module, name: str) -> Value:
        """Return the value that a module exports as `name`."""
        frame = Frame(module.script)
        if module.factory:
            return self._evaluate_webpack_export(module.factory, name, frame)
        for statement in children(module.script.root):
            if statement.type == "export_statement" and (value := self._evaluate_es_export(statement, name, frame)):
                return value
        return _unknown_variable(name)

    def _evaluate_es_export(self, statement: Node, name: str, frame: Frame) -> Value | None:
        """Return what one `export` statement exports as `name`, or None if it does not export that name."""
        script = frame.script
        if name == "default" and script.source.startswith(b"export default", statement.start_byte):
            return self.evaluate(field(statement, "value") or field(statement, "declaration"), frame)
        if declaration := field(statement, "declaration"):
            names = (script.text(field(node, "name")) for node in (declaration, *children(declaration)))
            return self.evaluate_variable(name, statement, frame) if name in names else None
        source = field(statement, "source")
        for local_name in _local_names(statement, name, script):
            if not source:
                return self.evaluate(local_name, frame)
            self.steps_left -= _STEPS_PER_REEXPORT  # modules may re-export a name in a circle
            if source_script := self._scripts.get(resolve_import(script.url, script.string_value(source))):
                if self.steps_left <= 0:
                    return None
                return self.evaluate_export(Module(source_script), script.key(local_name))
        return None

    def _evaluate_webpack_export(self, factory: Node, name: str, frame: Frame) -> Value:
        """Read an export in any of webpack's forms: `n.d(t, {Z: () => o})`, the older `n.d(t, "a", f)`, `t.a = o`."""
        script = frame.script
        for call in islice(script.method_calls("d", factory), _MAX_FACTORY_CALLS):
            if len(arguments := self.evaluate_arguments(call, frame)) > 1:
                name_or_getters = arguments[1]
                is_older_form = known_string(name_or_getters) == name
                getter = arguments[-1] if is_older_form else self.members.get(name_or_getters, name)
                if isinstance(getter, Definition):
                    return self.invoke(getter, ())
        assignments = script.assignments(f".{name}", factory)
        return self.evaluate(assignments[-1], frame) if assignments else Unknown()


def followable_body(function: Definition) -> Node | None:
    """Return the body of a function, unless it is too large to follow."""
    is_small = function.node.end_byte - function.node.start_byte <= MAX_FUNCTION_BYTES
    return field(function.node, "body") if function.node.type in FUNCTIONS and is_small else None


def _is_getter(value: Value) -> bool:
    """Whether the value is a function without parameters."""
    parameters = field(value.node, "parameters") if isinstance(value, Definition) else None
    return parameters is not None and not children(parameters)


def _unknown_variable(name: str) -> Unknown:
    return Unknown(name) if len(name) > 2 else NAMELESS  # a shorter name is a minifier's


def _returned_expressions(node: Node) -> Iterator[Node]:
    for child in children(node):
        if child.type == "return_statement":
            yield from children(child)
        elif child.type in ("if_statement", "else_clause", "statement_block", "try_statement"):
            yield from _returned_expressions(child)


def _local_names(export: Node, exported_name: str, script: Script) -> Iterator[Node | None]:
    """Yield the `a` of `export {a as b}`, where `b` is `exported_name`."""
    for clause in children(export):
        for specifier in children(clause):
            if specifier.type == "export_specifier":
                local_name = field(specifier, "name")
                if script.key(field(specifier, "alias") or local_name) == exported_name:
                    yield local_name


def _always_runs_before(assignment: Node, use: Node) -> bool:
    """Whether an earlier assignment is a plain statement of a block that also holds the use."""
    for ancestor in ancestors(assignment):
        if ancestor.type not in ("sequence_expression", "expression_statement"):
            return ancestor.type in ("statement_block", "program") and ancestor.end_byte >= use.end_byte
    return False
