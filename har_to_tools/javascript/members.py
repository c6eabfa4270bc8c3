"""The properties of objects, classes and their instances."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tree_sitter import Node

from har_to_tools.javascript.script import CLASSES, FUNCTIONS, ancestors, arguments_of, between, children, field
from har_to_tools.javascript.values import (
    UNDEFINED,
    Array,
    Choice,
    Frame,
    Hole,
    Instance,
    Merged,
    Module,
    Value,
    Written,
    either,
)

if TYPE_CHECKING:
    from har_to_tools.javascript.evaluator import Evaluator

_MAX_ANCESTORS = 6


class Members:
    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._entries: dict[Node, tuple[dict[str, Node], list[Node]]] = {}
        self._exports: dict[tuple[Module, str], Value] = {}

    def get(self, holder: Value, name: str) -> Value:
        """`UNDEFINED` only where the whole object is known."""
        unknown = Hole(name if len(name) > 1 else "")
        self._evaluator.steps -= 1
        if self._evaluator.steps < 0:
            return unknown
        match holder:
            case Choice(options):
                return either(self.get(option, name) for option in options)
            case Module():
                if (holder, name) not in self._exports:
                    self._exports[holder, name] = unknown  # for imports in a circle
                    self._exports[holder, name] = self._evaluator.exported(holder, name)
                return self._exports[holder, name]
            case Array(items) if name.isdecimal() and int(name) < len(items):
                return items[int(name)]
            case Merged(layers):
                found = [
                    one
                    for layer in reversed(layers)
                    if layer != UNDEFINED and (one := self.get(layer, name)) != UNDEFINED
                ]
                return next((one for one in found if not isinstance(one, Hole)), found[0] if found else UNDEFINED)
            case Instance():
                return self._of_instance(holder, name) or unknown
            case Written(node) if node.type in CLASSES:
                return self._of_instance(Instance(holder), name) or unknown
            case Written(node, frame) if node.type == "object":
                entries, spreads = self._read(holder)
                spread_in = (self._evaluator.value(one, frame) for one in spreads)
                is_final = name in entries and all(one.start_byte < entries[name].start_byte for one in spreads)
                spread = UNDEFINED if is_final else self.get(Merged(tuple(spread_in)), name)
                if name in entries and (spread == UNDEFINED or isinstance(spread, Hole)):
                    return self._evaluator.value(entries[name], frame)
                return spread
        return unknown

    def keys(self, holder: Value) -> list[str]:
        if isinstance(holder, Merged):
            return list(dict.fromkeys(key for layer in holder.layers for key in self.keys(layer)))
        return list(self._read(holder)[0]) if isinstance(holder, Written) and holder.node.type == "object" else []

    def this_at(self, node: Node, frame: Frame) -> Value:
        for one in ancestors(node):
            if one.type in CLASSES:
                return Instance(Written(one, frame))
            if one.type in FUNCTIONS and one.type != "arrow_function":
                holder = one.parent.parent if one.parent and one.parent.type == "pair" else one.parent
                if holder and holder.type == "object":
                    return Written(holder, frame)
        return Hole()

    def lineage(self, of: Written) -> Iterator[Written]:
        """The class, and then those that it extends."""
        for _ in range(_MAX_ANCESTORS):
            yield of
            heritage = next((one for one in children(of.node) if one.type == "class_heritage"), None)
            parent = self._evaluator.value(children(heritage)[0], of.frame) if children(heritage) else None
            if not (isinstance(parent, Written) and parent.node.type in CLASSES):
                return
            of = parent

    def _of_instance(self, instance: Instance, name: str) -> Value | None:
        evaluator, given = self._evaluator, instance.arguments
        for of in self.lineage(instance.of):
            entries, script = self._read(of)[0], of.frame.script
            frame = Frame(script, of.frame.arguments, instance)
            constructor = entries.get("constructor")
            if constructor and given is not None:
                frame = frame.calling(constructor, given, instance)
            if (own := entries.get(name)) and any(one.type == "get" for one in own.children):
                return evaluator.invoke(Written(own, frame), (), instance)
            if own:
                return evaluator.value(own, frame)
            for one in between(script.assignments.get(f".{name}", []), of.node):
                if script.source.startswith(b"this.", one.start_byte):
                    return evaluator.value(one, frame)
            for call in script.all("call", constructor)[:64] if constructor else ():
                nodes = arguments_of(call)
                if len(nodes) == 3 and nodes[0].type == "this" and script.key(nodes[1]) == name:
                    return evaluator.value(nodes[2], frame)  # a field, as compilers write it for older browsers
            supers = (one for one in script.all("call", constructor)[:4] if script.callee_name(one) == "super")
            if constructor and (call_up := next(supers, None)):
                is_passed_on = any(one.type == "spread_element" for one in arguments_of(call_up))
                given = given if is_passed_on else evaluator.arguments(call_up, frame)
        return None

    def _read(self, written: Written) -> tuple[dict[str, Node], list[Node]]:
        """The node of each member, and those of the objects that are spread into it."""
        node, script = written.node, written.frame.script
        if node not in self._entries:
            entries, spreads = self._entries[node] = {}, []
            for one in children(node if node.type == "object" else field(node, "body")):
                if one.type == "spread_element":
                    spreads += children(one)
                elif one.type in ("method_definition", "shorthand_property_identifier"):
                    entries[script.key(field(one, "name") or one)] = one
                elif value := field(one, "value"):
                    entries[script.key(field(one, "key") or field(one, "property"))] = value
        return self._entries[node]
