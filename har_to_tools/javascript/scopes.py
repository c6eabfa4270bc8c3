"""Finds the declaration that a name refers to."""

from collections.abc import Iterator

from msgspec import Struct

from har_to_tools.javascript.script import FUNCTIONS, Context, Script, children, enclosing, field
from har_to_tools.javascript.tree import Node
from har_to_tools.words.splitting import wordset

_SCOPES = wordset("program statement_block for_statement for_in_statement catch_clause switch_body").union(FUNCTIONS)
_COMPOUND_STATEMENTS = (
    "statement_block if_statement else_clause try_statement catch_clause finally_clause for_statement for_in_statement "
    "while_statement do_statement switch_statement switch_body switch_case switch_default labeled_statement"
).split()
_DECLARING = wordset(
    "variable_declaration lexical_declaration function_declaration class_declaration import_statement export_statement"
)
_MAY_HOLD_VAR = _DECLARING.union(_COMPOUND_STATEMENTS)
_STARTS_IMPORT = Context(after=rb"""\s*+[^(."'`]""")
KeyPath = tuple[str, ...]


class Declaration(Struct, frozen=True):
    """A variable, parameter, function, class or import, and where its value comes from."""

    scope: Node
    value: Node | None = None
    keys: KeyPath = ()  # the path into the value or argument, if that is destructured
    position: int | None = None  # of a parameter
    default: Node | None = None
    imported_from: str = ""


class Scopes:
    """The declarations of one script. Each scope is read when it is first needed."""

    def __init__(self, script: Script) -> None:
        self._script = script
        # A plain variable, function or class is only a node until it is asked for: a bundle's scope has thousands.
        self._declarations: dict[Node, dict[str, Declaration | Node]] = {}

    def find(self, name: str, used_at: Node) -> Declaration | None:
        """Return the declaration of `name` in the nearest scope around `used_at` that has one."""
        scope = enclosing(used_at, _SCOPES) if used_at.parent else used_at
        while scope and not (found := (self._declarations.get(scope) or self._declared_in(scope)).get(name)):
            scope = enclosing(scope, _SCOPES)
        if scope is None:
            return None
        if isinstance(found, Node):
            value = field(found, "value") if found.type == "variable_declarator" else found
            found = self._declarations[scope][name] = Declaration(scope, value)
        return found

    def imports(self) -> Iterator[tuple[str, Declaration]]:
        """Yield each name that the script imports."""
        for keyword in self._script.mentions("import", _STARTS_IMPORT):
            if keyword.parent and keyword.parent.type == "import_statement":
                yield from self._read_import(keyword.parent, self._script.root)

    def _declared_in(self, scope: Node) -> dict[str, Declaration | Node]:
        """Return the declarations of one scope by name. If a name is declared twice, the first counts."""
        if scope not in self._declarations:
            by_name = self._declarations[scope] = {}
            declarations = self._read_parameters(scope) if scope.type in FUNCTIONS else self._read_block(scope)
            for name, declaration in declarations:
                by_name.setdefault(name, declaration)
        return self._declarations[scope]

    def _read_parameters(self, function: Node) -> Iterator[tuple[str, Declaration]]:
        only_parameter = field(function, "parameter")  # as in `x => ...`
        parameters = [only_parameter] if only_parameter else children(field(function, "parameters"))
        for position, parameter in enumerate(parameters):
            for name, keys, default in self.read_pattern(parameter, ()):
                yield name, Declaration(function, None, keys, position, default)

    def _read_block(self, scope: Node) -> Iterator[tuple[str, Declaration | Node]]:
        if scope.type in ("for_in_statement", "catch_clause"):
            for name, _, _ in self.read_pattern(field(scope, "left") or field(scope, "parameter"), ()):
                yield name, Declaration(scope)
            return
        # A `var` belongs to the whole function or script, so their outermost block also searches nested statements.
        is_outermost = scope.parent is None or scope.parent.type in FUNCTIONS
        is_switch = scope.type == "switch_body"
        types = _MAY_HOLD_VAR if is_outermost or is_switch else _DECLARING
        statements = [(statement, False) for statement in scope.children_of_type(types)]
        for statement, is_nested in statements:  # the list grows during the loop
            kind = statement.type
            if kind == "export_statement" or (is_switch and kind.startswith("switch_")):
                statements += [(child, is_nested) for child in statement.children_of_type(types)]
            elif kind in _COMPOUND_STATEMENTS and is_outermost:
                statements += [(child, True) for child in statement.children_of_type(types)]
            elif (kind == "variable_declaration" and is_outermost) or (kind == "lexical_declaration" and not is_nested):
                for declarator in children(statement):
                    if name := declarator.declared_name():
                        yield name, declarator
                        continue
                    for name, keys, _ in self.read_pattern(field(declarator, "name"), ()):
                        yield name, Declaration(scope, field(declarator, "value"), keys)
            elif kind in ("function_declaration", "class_declaration") and not is_nested:
                yield statement.declared_name() or self._script.text(field(statement, "name")), statement
            elif kind == "import_statement":
                yield from self._read_import(statement, scope)

    def _read_import(self, statement: Node, scope: Node) -> Iterator[tuple[str, Declaration]]:
        name_of = self._script.key
        source = name_of(field(statement, "source"))
        for clause in children(statement):
            if clause.type != "import_clause":
                continue
            for imported in children(clause):
                if imported.type == "identifier":
                    yield name_of(imported), Declaration(scope, keys=("default",), imported_from=source)
                for specifier in children(imported):
                    keys = () if imported.type == "namespace_import" else (name_of(field(specifier, "name")),)
                    local_name = field(specifier, "alias") or field(specifier, "name") or specifier
                    yield name_of(local_name), Declaration(scope, keys=keys, imported_from=source)

    def read_pattern(
        self, pattern: Node | None, keys: KeyPath, default: Node | None = None
    ) -> Iterator[tuple[str, KeyPath, Node | None]]:
        """Yield each name that a pattern binds, with its path into the destructured value and its default."""
        if pattern is None:
            return
        match pattern.type:
            case "identifier":
                yield self._script.text(pattern), keys, default
            case "shorthand_property_identifier_pattern":
                name = self._script.text(pattern)
                yield name, (*keys, name), default
            case "assignment_pattern" | "object_assignment_pattern":
                yield from self.read_pattern(field(pattern, "left"), keys, field(pattern, "right"))
            case "required_parameter" | "optional_parameter":  # TypeScript's
                yield from self.read_pattern(field(pattern, "pattern"), keys, field(pattern, "value"))
            case "pair_pattern":
                key = self._script.key(field(pattern, "key"))
                yield from self.read_pattern(field(pattern, "value"), (*keys, key))
            case "object_pattern" | "rest_pattern":
                for child in children(pattern):
                    yield from self.read_pattern(child, keys)
            case "array_pattern":
                for index, child in enumerate(children(pattern)):
                    yield from self.read_pattern(child, (*keys, str(index)))
