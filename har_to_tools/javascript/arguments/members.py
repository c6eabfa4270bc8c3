"""Looks up the members of objects, keeping every value that one may have."""

from typing import TYPE_CHECKING

from har_to_tools.javascript.arguments.shapes import INTEGER, NOTHING_NEW, Remainder, Shape, is_array, item_of, union
from har_to_tools.javascript.members import MemberResolver
from har_to_tools.javascript.script import CLASSES, children, field
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import UNDEFINED, Array, Choice, Definition, MergedObject, Unknown, Value

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator


class ArgumentMembers(MemberResolver):
    _evaluator: "ArgumentEvaluator"

    def get(self, owner: Value, name: str) -> Value:
        return self._evaluator.take_step(self._get, owner, name) or Unknown()

    def names(self, owner: Value) -> list[str]:
        """Return the names that an object may have, with those that are spread into it."""
        return self._evaluator.take_step(self._names, owner) or []

    def _get(self, owner: Value, name: str) -> Value:
        if name == "length" and not self.names(owner):
            return INTEGER
        match owner:
            case Choice(options):
                return union(self.get(option, name) for option in options)
            case Shape() if owner.type == "object":
                return union(self._evaluator.force(value) for key, value in owner.fields if key == name)
            case Shape() if is_array(owner) and name.isdecimal():
                return item_of(owner)
            case Remainder():
                return UNDEFINED if name in owner.taken else self.get(owner.owner, name)
            case Definition(node, frame) if node.type in CLASSES:  # older compilers write `Class.name = value`
                target = f"{frame.script.text(field(node, 'name') or field(node.parent or node, 'name'))}.{name}"
                for assignment in frame.script.assignments(f".{name}"):
                    if frame.script.source.startswith(target.encode(), assignment.start_byte):
                        return self._evaluator.evaluate(assignment, frame)
        if owner in (NOTHING_NEW, UNDEFINED):
            return owner
        return super().get(owner, name)

    def _names(self, owner: Value) -> list[str]:
        names: list[str] = []
        layers: tuple[Value, ...] = ()
        match owner:
            case Choice(layers) | MergedObject(layers):
                pass
            case Shape():
                names = [name for name, _ in owner.fields]
            case Remainder():
                names = [name for name in self.names(owner.owner) if name not in owner.taken]
            case Definition(node, frame) if node.type == "object":
                by_name, spreads = self._read_members(owner)
                names = [name for name in by_name if not name.startswith("[")]  # not the computed ones
                if frame.script.is_inline and any(_has_quoted_key(member) for member in children(node)):
                    names = []  # JSON that the server wrote into the page, whose keys may be the user's data
                layers = tuple(self._evaluator.evaluate(spread, frame) for spread in spreads)
        return list(dict.fromkeys([*names, *(name for layer in layers for name in self.names(layer))]))

    def any_member(self, owner: Value) -> Value:
        """Return the value of `owner[key]` for an unknown key."""
        if isinstance(owner, Array | Shape):
            return item_of(owner)
        return union(self.get(owner, name) for name in self.names(owner)) if self.names(owner) else Unknown()

    def _get_from_layers(self, layers: tuple[Value, ...], name: str) -> Value:
        values = []
        for layer in reversed(layers):
            if name in self.names(layer):
                values.append(self.get(layer, name))
                if isinstance(layer, Definition) and name in self.keys(layer):  # it hides the earlier layers
                    break
        if values or all(isinstance(layer, Definition) for layer in layers):
            return union(values)
        return Unknown()

    def _get_from_object(self, literal: Definition, name: str) -> Value:
        by_name, spreads = self._read_members(literal)
        member = by_name.get(name)
        later = [spread for spread in spreads if member is None or spread.start_byte > member.start_byte]
        layers = tuple(self._evaluator.evaluate(spread, literal.frame) for spread in later)
        value = self._get_from_layers(layers, name)
        if member is None:
            return value
        own = self._evaluator.evaluate(member, literal.frame)
        return own if value == UNDEFINED else union((own, value))


def _has_quoted_key(member: Node) -> bool:
    key = field(member, "key")
    return key is not None and key.type == "string"
