"""The value of an expression, through variables, calls and imports."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from tree_sitter import Node

from har_to_tools.javascript import builtins
from har_to_tools.javascript.members import Members
from har_to_tools.javascript.scopes import Declared, Scopes
from har_to_tools.javascript.script import (
    CLASSES,
    FUNCTIONS,
    Script,
    ancestors,
    arguments_of,
    bare,
    between,
    callee_of,
    children,
    field,
    unescaped,
)
from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Constant,
    Frame,
    Hole,
    Instance,
    Module,
    Text,
    Value,
    Written,
    either,
    fixed,
    joined,
    options_of,
    texts,
)

STEPS = 3_000  # for one call site, so that time grows with the scripts and no faster
MAX_FUNCTION_BYTES = 6_000
_MAX_DEPTH = 48
_MAX_ASSIGNMENTS = 16
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}


class Evaluator:
    def __init__(self, scripts: dict[str, Script]) -> None:
        self.steps = STEPS
        self.members = Members(self)
        self._scripts = scripts
        self._scopes = {script: Scopes(script) for script in scripts.values()}
        self._depth = 0
        self._variables: dict[Node, Value] = {}
        self._webpack = {
            script.text(field(node, "key") or field(node, "name")): Module(script, field(node, "value") or node)
            for script in scripts.values()
            for node in script.all("module")
        }

    def value(self, node: Node | None, frame: Frame) -> Value:
        node = bare(node)
        self.steps -= 1
        if node is None or self.steps < 0 or self._depth > _MAX_DEPTH:
            return UNDEFINED if node is None else Hole()
        self._depth += 1
        try:
            return self._value(node, frame)
        except RecursionError:  # patterns or blocks nested as no program does
            return Hole()
        finally:
            self._depth -= 1

    def _value(self, node: Node, frame: Frame) -> Value:
        script, kind = frame.script, node.type
        match kind:
            case "string":
                return Text((script.literal(node),))
            case "template_string":
                return joined(self._template(node, frame))
            case "identifier" | "shorthand_property_identifier":
                return self.variable(script.text(node), node, frame)
            case "member_expression":
                return self.members.get(self.value(field(node, "object"), frame), script.text(field(node, "property")))
            case "subscript_expression":
                key = fixed(self.value(field(node, "index"), frame))
                return Hole() if key is None else self.members.get(self.value(field(node, "object"), frame), key)
            case "binary_expression" | "augmented_assignment_expression":
                return self._binary(node, frame)
            case "ternary_expression":
                known = builtins.truth(self.value(field(node, "condition"), frame))
                branches = {True: ["consequence"], False: ["alternative"], None: ["consequence", "alternative"]}[known]
                return either(self.value(field(node, branch), frame) for branch in branches)
            case "call_expression" | "new_expression":
                return self._call(node, frame)
            case "assignment_expression":
                return self.value(field(node, "right"), frame)
            case "array":
                return Array(tuple(self.value(one, frame) for one in children(node)[:32]))
            case "this":
                return frame.this or self.members.this_at(node, frame)
            case "number":
                return Constant(int(text)) if (text := script.text(node)).isdecimal() and len(text) < 20 else Hole()
            case "unary_expression":
                return {"void 0": UNDEFINED, "!0": Constant(True), "!1": Constant(False)}.get(script.text(node), Hole())
        if kind in _CONSTANTS:
            return Constant(_CONSTANTS[kind])
        return Written(node, frame) if kind == "object" or kind in FUNCTIONS or kind in CLASSES else Hole()

    def _template(self, node: Node, frame: Frame) -> Iterator[Value]:
        for part in node.named_children:
            is_fixed = part.type != "template_substitution"
            yield (
                Text((unescaped(frame.script.text(part)),))
                if is_fixed
                else self.value(children(part)[-1] if children(part) else None, frame)
            )

    def _binary(self, node: Node, frame: Frame) -> Value:
        operator = frame.script.text(field(node, "operator"))
        if operator not in ("+", "+=", "||", "??", "&&", "===", "==", "!==", "!="):
            return Hole()
        left = self.value(field(node, "left"), frame)
        if operator in ("||", "??") and builtins.truth(left):
            return left
        return builtins.binary(operator, left, self.value(field(node, "right"), frame))

    def variable(self, name: str, at: Node, frame: Frame) -> Value:
        scopes = self._scopes[frame.script]
        declared = scopes.find(name, at) if at.parent else scopes.table(at).get(name)
        unknown = Hole(name if len(name) > 2 else "")
        found = self._first_value(declared, frame, unknown) if declared else unknown
        scope = declared.scope if declared else frame.script.root
        assignments = between(frame.script.assignments.get(name, []), scope)
        for one in assignments if len(assignments) <= _MAX_ASSIGNMENTS else ():
            is_earlier = one.end_byte <= at.start_byte
            if (is_earlier or (found == UNDEFINED and one.start_byte > at.start_byte)) and scopes.find(
                name, one
            ) == declared:
                is_certain = _is_unconditional(one, at) or found == UNDEFINED
                found = self.value(one, frame) if is_certain else either((found, self.value(one, frame)))
        is_unset = found == UNDEFINED and not (declared and declared.position is not None)
        return unknown if is_unset or found == Hole() else found

    def _first_value(self, declared: Declared, frame: Frame, unknown: Hole) -> Value:
        found: Value = unknown
        if declared.imported_from:
            script = self._scripts.get(urljoin(frame.script.url, declared.imported_from))
            found = Module(script) if script else unknown
        elif declared.position is None:
            is_shared = declared.scope.parent is None or not (frame.arguments or frame.this)
            found = self._remembered(declared.value, frame.script) if is_shared else self.value(declared.value, frame)
        elif (given := frame.arguments.get(declared.scope.id)) is not None:
            found = given[declared.position] if declared.position < len(given) else UNDEFINED
        for key in declared.keys:
            found = self.members.get(found, key)
        return self.value(declared.default, frame) if found == UNDEFINED and declared.default else found

    def _remembered(self, node: Node | None, script: Script) -> Value:
        """A variable that depends on no caller has steps of its own, so its value is the same for all who ask."""
        if node is None:
            return UNDEFINED
        if node not in self._variables:
            self._variables[node] = Hole()  # for one that refers to itself
            left, self.steps = self.steps, STEPS // 10
            self._variables[node] = self.value(node, Frame(script))
            self.steps = left
        return self._variables[node]

    def callee(self, call: Node, frame: Frame) -> tuple[Value, Value | None]:
        """The function, and what it is called on."""
        node = callee_of(call)
        if node is None or node.type != "member_expression":
            return self.value(node, frame), None
        receiver = self.value(field(node, "object"), frame)
        return self.members.get(receiver, frame.script.callee_name(call)), receiver

    def arguments(self, call: Node, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.value(one, frame) for one in arguments_of(call)[:10])

    def _call(self, call: Node, frame: Frame) -> Value:
        name, arguments = frame.script.callee_name(call), self.arguments(call, frame)
        function, receiver = self.callee(call, frame)
        if isinstance(function, Written) and function.node.type in CLASSES:
            return Instance(function, arguments)
        if (known := builtins.call(name, receiver, arguments, self.members)) is not None:
            return known
        if isinstance(function, Module) or (name == "n" and arguments and isinstance(arguments[0], Module)):
            return function if isinstance(function, Module) else arguments[0]  # webpack's getter of a default export
        if (
            isinstance(function, Hole)
            and receiver is None
            and len(arguments) == 1
            and isinstance(arguments[0], Constant)
        ):
            return self._webpack.get(str(arguments[0].value), Hole())
        result = self.invoke(function, arguments, receiver)
        if not any(texts(result)) and isinstance(options_of(result)[0], Hole):
            return builtins.guess(name, arguments)
        return result

    def invoke(self, function: Value, arguments: tuple[Value, ...], this: Value | None = None) -> Value:
        if not (isinstance(function, Written) and (body := followable_body(function))):
            return Hole()
        frame = function.frame.calling(function.node, arguments, this)
        results = [body] if body.type != "statement_block" else list(_returned(body))
        return either(self.value(one, frame) for one in results[:4]) if results else Hole()

    def exported(self, module: Module, name: str) -> Value:
        frame = Frame(module.script)
        if module.factory:
            return self._of_webpack(module.factory, name, frame)
        for statement in module.script.root.named_children:
            if statement.type == "export_statement" and (found := self._export(statement, name, frame)):
                return found
        return Hole(name if len(name) > 2 else "")

    def _export(self, statement: Node, name: str, frame: Frame) -> Value | None:
        script = frame.script
        if name == "default" and script.source.startswith(b"export default", statement.start_byte):
            return self.value(field(statement, "value") or field(statement, "declaration"), frame)
        if declaration := field(statement, "declaration"):
            names = (field(one, "name") for one in (declaration, *children(declaration)))
            return self.variable(name, statement, frame) if name in map(script.text, names) else None
        for one in (one for clause in children(statement) for one in children(clause)):
            if one.type == "export_specifier" and script.key(field(one, "alias") or field(one, "name")) == name:
                if not (source := field(statement, "source")):
                    return self.value(field(one, "name"), frame)
                with suppress(KeyError):
                    self.steps -= STEPS // 20  # modules may pass a name round in a circle
                    other = Module(self._scripts[urljoin(script.url, script.literal(source))])
                    return self.exported(other, script.key(field(one, "name"))) if self.steps > 0 else None
        return None

    def _of_webpack(self, factory: Node, name: str, frame: Frame) -> Value:
        """`n.d(t, {Z: () => o})`, the older `n.d(t, "a", getter)`, and `t.a = o`."""
        for call in frame.script.all("call", factory)[:64]:
            if frame.script.callee_name(call) == "d" and len(given := self.arguments(call, frame)) > 1:
                getter = given[-1] if fixed(given[1]) == name else self.members.get(given[1], name)
                if isinstance(getter, Written):
                    return self.invoke(getter, ())
        assigned = between(frame.script.assignments.get(f".{name}", []), factory)
        return self.value(assigned[-1], frame) if assigned else Hole()


def followable_body(function: Written) -> Node | None:
    is_small = function.node.end_byte - function.node.start_byte <= MAX_FUNCTION_BYTES
    return field(function.node, "body") if function.node.type in FUNCTIONS and is_small else None


def _returned(node: Node) -> Iterator[Node]:
    for child in children(node):
        if child.type == "return_statement":
            yield from children(child)
        elif child.type in ("if_statement", "else_clause", "statement_block", "try_statement"):
            yield from _returned(child)


def _is_unconditional(assignment: Node, use: Node) -> bool:
    """Whether it has surely run by the time of the use."""
    holder = next(
        (one for one in ancestors(assignment) if one.type not in ("sequence_expression", "expression_statement")), None
    )
    return holder is not None and holder.type in ("statement_block", "program") and holder.end_byte >= use.end_byte
