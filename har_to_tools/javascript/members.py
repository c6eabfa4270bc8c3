"""Looks up the members of objects, modules, classes and instances."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from har_to_tools.javascript.script import CLASSES, FUNCTIONS, ancestors, arguments_of, calls_in, children, field
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Choice,
    Definition,
    Frame,
    Instance,
    MergedObject,
    Module,
    Unknown,
    Value,
    any_of,
)

if TYPE_CHECKING:
    from har_to_tools.javascript.evaluator import Evaluator

_MAX_CLASS_CHAIN = 6
_MAX_CONSTRUCTOR_CALLS = 64
_MAX_CALLS_UNTIL_SUPER = 4  # `super(...)` is among the first calls of a constructor


class _MemberNodes(NamedTuple):
    """The contents of an object literal or of a class body."""

    by_name: dict[str, Node]
    spreads: list[Node]  # the `x` of each `...x`


class MemberResolver:
    """The part of the evaluator that handles `owner.name` and `this`."""

    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._member_nodes: dict[Node, _MemberNodes] = {}
        self._exports: dict[tuple[Module, str], Value] = {}

    def get(self, owner: Value, name: str) -> Value:
        """Return the value of `owner.name`. It is `UNDEFINED` only if the whole object is known and lacks the name."""
        unknown = Unknown(name if len(name) > 1 else "")  # a single letter is a minifier's name
        self._evaluator.steps_left -= 1
        if self._evaluator.steps_left < 0:
            return unknown
        match owner:
            case Choice(options):
                return any_of(self.get(option, name) for option in options)
            case Module():
                if (owner, name) not in self._exports:
                    self._exports[owner, name] = unknown  # ends circular imports
                    self._exports[owner, name] = self._evaluator.evaluate_export(owner, name)
                return self._exports[owner, name]
            case Array(items) if name.isdecimal() and int(name) < len(items):
                return items[int(name)]
            case MergedObject(layers):
                return self._get_from_layers(layers, name)
            case Instance():
                return self._get_from_instance(owner, name) or unknown
            case Definition(node) if node.type in CLASSES:
                return self._get_from_instance(Instance(owner), name) or unknown
            case Definition(node) if node.type == "object":
                return self._get_from_object(owner, name)
            case Definition() if name == "value":  # the function stands for what is computed from it
                return self._evaluator.invoke(owner, ())
        return unknown

    def keys(self, owner: Value) -> list[str]:
        """Return the names that an object's source spells out. Any other value has none."""
        if isinstance(owner, MergedObject):
            return list(dict.fromkeys(key for layer in owner.layers for key in self.keys(layer)))
        if isinstance(owner, Definition) and owner.node.type == "object":
            return list(self._read_members(owner).by_name)
        return []

    def this_at(self, node: Node, frame: Frame) -> Value:
        """Return what `this` is at `node`, going by the class or object literal around it."""
        for ancestor in ancestors(node):
            if ancestor.type in CLASSES:
                return Instance(Definition(ancestor, frame))
            if ancestor.type in FUNCTIONS and ancestor.type != "arrow_function":
                owner = ancestor.parent
                if owner and owner.type == "pair":
                    owner = owner.parent
                if owner and owner.type == "object":
                    return Definition(owner, frame)
        return Unknown()

    def class_chain(self, cls: Definition) -> Iterator[Definition]:
        """Yield the class, and then the classes that it extends."""
        for _ in range(_MAX_CLASS_CHAIN):
            yield cls
            heritage = next((child for child in children(cls.node) if child.type == "class_heritage"), None)
            extended = children(heritage)
            parent = self._evaluator.evaluate(extended[0], cls.frame) if extended else None
            if not (isinstance(parent, Definition) and parent.node.type in CLASSES):
                return
            cls = parent

    def _get_from_layers(self, layers: tuple[Value, ...], name: str) -> Value:
        """Take the member from the last layer that has it. A known value is preferred to an unknown one."""
        values = [self.get(layer, name) for layer in reversed(layers) if layer != UNDEFINED]
        defined = [value for value in values if value != UNDEFINED]
        for value in defined:
            if not isinstance(value, Unknown):
                return value
        return defined[0] if defined else UNDEFINED

    def _get_from_object(self, literal: Definition, name: str) -> Value:
        by_name, spreads = self._read_members(literal)
        member = by_name.get(name)
        if member and all(spread.start_byte < member.start_byte for spread in spreads):
            return self._evaluator.evaluate(member, literal.frame)
        layers = tuple(self._evaluator.evaluate(spread, literal.frame) for spread in spreads)
        from_spreads = self.get(MergedObject(layers), name)
        if member and (from_spreads == UNDEFINED or isinstance(from_spreads, Unknown)):
            return self._evaluator.evaluate(member, literal.frame)
        return from_spreads

    def _get_from_instance(self, instance: Instance, name: str) -> Value | None:
        arguments = instance.arguments
        for cls in self.class_chain(instance.cls):
            constructor = self._read_members(cls).by_name.get("constructor")
            frame = Frame(cls.frame.script, cls.frame.arguments, instance)
            if constructor and arguments is not None:
                frame = frame.enter(constructor, arguments, instance)
            if value := self._get_from_class(cls, name, frame):
                return value
            if constructor:
                arguments = self._arguments_for_super(constructor, frame, arguments)
        return None

    def _get_from_class(self, cls: Definition, name: str, frame: Frame) -> Value | None:
        """Return a member that this class itself declares or assigns."""
        evaluator, script = self._evaluator, frame.script
        by_name = self._read_members(cls).by_name
        if member := by_name.get(name):
            if member.has_token("get"):
                return evaluator.invoke(Definition(member, frame), (), frame.this)
            return evaluator.evaluate(member, frame)
        for assignment in script.assignments(f".{name}", cls.node):
            if script.source.startswith(b"this.", assignment.start_byte):
                return evaluator.evaluate(assignment, frame)
        if constructor := by_name.get("constructor"):
            # For older browsers, compilers write a field as `helper(this, "name", value)`.
            for call in calls_in(constructor, _MAX_CONSTRUCTOR_CALLS):
                match arguments_of(call):
                    case [target, key, value] if target.type == "this" and script.key(key) == name:
                        return evaluator.evaluate(value, frame)
        return None

    def _arguments_for_super(
        self, constructor: Node, frame: Frame, arguments: tuple[Value, ...] | None
    ) -> tuple[Value, ...] | None:
        """Return the arguments that a constructor, called with `arguments`, passes to `super`."""
        for call in calls_in(constructor, _MAX_CALLS_UNTIL_SUPER):
            if frame.script.callee_name(call) == "super":
                passes_all = any(argument.type == "spread_element" for argument in arguments_of(call))
                return arguments if passes_all else self._evaluator.evaluate_arguments(call, frame)
        return arguments

    def _read_members(self, definition: Definition) -> _MemberNodes:
        node, script = definition.node, definition.frame.script
        if node not in self._member_nodes:
            by_name, spreads = self._member_nodes[node] = _MemberNodes({}, [])
            for member in children(node if node.type == "object" else field(node, "body")):
                if member.type == "spread_element":
                    spreads += children(member)
                elif member.type in ("method_definition", "shorthand_property_identifier"):
                    by_name[script.key(field(member, "name") or member)] = member
                elif value := field(member, "value"):
                    by_name[script.key(field(member, "key") or field(member, "property"))] = value
        return self._member_nodes[node]
