"""Which declaration a name refers to."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from har_to_tools.javascript.script import FUNCTIONS, Script, ancestors, children, field

_SCOPES = (*FUNCTIONS, "program", "statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body")
_HOLDS_STATEMENTS = (
    "statement_block if_statement else_clause try_statement catch_clause finally_clause for_statement for_in_statement "
    "while_statement do_statement switch_statement switch_body switch_case switch_default labeled_statement"
).split()
Keys = tuple[str, ...]


@dataclass(frozen=True)
class Declared:
    scope: Node
    value: Node | None = None
    keys: Keys = ()  # into the value or argument, where it is destructured
    position: int | None = None  # among the parameters
    default: Node | None = None
    imported_from: str = ""


class Scopes:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._tables: dict[int, dict[str, Declared]] = {}
        self._enclosing: dict[int, Node | None] = {}

    def find(self, name: str, used_at: Node) -> Declared | None:
        scope = self._around(used_at)
        while scope and name not in self.table(scope):
            scope = self._around(scope)
        return scope and self.table(scope)[name]

    def _around(self, node: Node) -> Node | None:
        if node.id not in self._enclosing:
            self._enclosing[node.id] = next((one for one in ancestors(node) if one.type in _SCOPES), None)
        return self._enclosing[node.id]

    def table(self, scope: Node) -> dict[str, Declared]:
        if scope.id not in self._tables:
            table = self._tables[scope.id] = {}
            for name, declared in self._of_function(scope) if scope.type in FUNCTIONS else self._of_block(scope):
                table.setdefault(name, declared)
        return self._tables[scope.id]

    def _of_function(self, scope: Node) -> Iterator[tuple[str, Declared]]:
        single = field(scope, "parameter")
        for position, parameter in enumerate([single] if single else children(field(scope, "parameters"))):
            for name, keys, default in self._names(parameter, ()):
                yield name, Declared(scope, None, keys, position, default)

    def _of_block(self, scope: Node) -> Iterator[tuple[str, Declared]]:
        if scope.type in ("for_in_statement", "catch_clause"):
            names = self._names(field(scope, "left") or field(scope, "parameter"), ())
            yield from ((name, Declared(scope)) for name, _, _ in names)
            return
        is_outermost = scope.parent is None or scope.parent.type in FUNCTIONS
        statements = [(one, True) for one in children(scope)]
        for statement, is_own in statements:
            if statement.type == "export_statement" or (
                statement.type.startswith("switch_") and scope.type == "switch_body"
            ):
                statements += [(one, is_own) for one in children(statement)]
            elif statement.type in _HOLDS_STATEMENTS and is_outermost:
                statements += [(one, False) for one in children(statement)]
            elif statement.type == ("variable_declaration" if is_outermost else "") or (
                is_own and statement.type == "lexical_declaration"
            ):
                for one in children(statement):
                    for name, keys, _ in self._names(field(one, "name"), ()):
                        yield name, Declared(scope, field(one, "value"), keys)
            elif statement.type in ("function_declaration", "class_declaration") and is_own:
                yield self._script.text(field(statement, "name")), Declared(scope, statement)
            elif statement.type == "import_statement":
                yield from self._imports(statement, scope)

    def _imports(self, statement: Node, scope: Node) -> Iterator[tuple[str, Declared]]:
        text, source = self._script.key, self._script.key(field(statement, "source"))
        for one in (
            one for clause in children(statement) if clause.type == "import_clause" for one in children(clause)
        ):
            if one.type == "identifier":
                yield text(one), Declared(scope, keys=("default",), imported_from=source)
            for inner in children(one):
                keys = () if one.type == "namespace_import" else (text(field(inner, "name")),)
                local = field(inner, "alias") or field(inner, "name") or inner
                yield text(local), Declared(scope, keys=keys, imported_from=source)

    def _names(
        self, pattern: Node | None, keys: Keys, default: Node | None = None
    ) -> Iterator[tuple[str, Keys, Node | None]]:
        if pattern is None:
            return
        match pattern.type:
            case "identifier":
                yield self._script.text(pattern), keys, default
            case "shorthand_property_identifier_pattern":
                yield self._script.text(pattern), (*keys, self._script.text(pattern)), default
            case "assignment_pattern" | "object_assignment_pattern":
                yield from self._names(field(pattern, "left"), keys, field(pattern, "right"))
            case "pair_pattern":
                yield from self._names(field(pattern, "value"), (*keys, self._script.key(field(pattern, "key"))))
            case "object_pattern" | "rest_pattern":
                for one in children(pattern):
                    yield from self._names(one, keys)
            case "array_pattern":
                for index, one in enumerate(children(pattern)):
                    yield from self._names(one, (*keys, str(index)))
