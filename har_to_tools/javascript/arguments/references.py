"""Finds the places where a variable, a property or an export is used."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import tee

from har_to_tools.javascript.scopes import Declaration, Scopes
from har_to_tools.javascript.script import (
    FUNCTIONS,
    MAY_BE_VARIABLE,
    Context,
    Script,
    field,
    places_of_property,
    resolve_import,
)
from har_to_tools.javascript.tree import Node

_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_OPTION_LIST = re.compile(rb"\[\s*\{")
_MAY_BE_KEY = Context(rb"(?<!\.)", rb"\s*+[(:=/]")
_LIST_START = 40  # room for the start of a function that returns the list
_MAX_SEARCHED = 20_000
_MAX_OCCURRENCES = 1_500
_VARIABLES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


class References:
    """Searches the scripts for a name, and remembers the result."""

    def __init__(self, scopes: dict[Script, Scopes]) -> None:
        self._scopes = scopes
        self._properties: dict[str, list[tuple[Node, Script]]] = {}
        self._definition_counts: dict[str, int] = {}
        self._variables: dict[tuple[Node, str, Context], Iterable[Node]] = {}

    def to_variable(self, name: str, use: Node, script: Script, context: Context = MAY_BE_VARIABLE) -> Iterable[Node]:
        """Return the mentions of the variable that `name` means at `use`, with its declaration."""
        declaration = self._scopes[script].find(name, use)
        if declaration is None:
            return ()
        key = (declaration.scope, name, context)
        if key not in self._variables:
            found = self._find_mentions(name, declaration, script, context)
            is_small = declaration.scope.end_byte - declaration.scope.start_byte <= _MAX_SEARCHED
            self._variables[key] = tuple(found) if is_small else found
        if isinstance(mentions := self._variables[key], tuple):
            return mentions
        self._variables[key], mentions = tee(mentions)  # a long search is taken only as far as it is needed
        return mentions

    def _find_mentions(self, name: str, declaration: Declaration, script: Script, context: Context) -> Iterator[Node]:
        shadowed_until = 0  # a minifier reuses names, and a scope with its own need not be parsed any further
        for offset in script.offsets_in_context(name, context, declaration.scope, _MAX_OCCURRENCES):
            if offset >= shadowed_until and (node := script.word_at(offset, name)) and node.type in _VARIABLES:
                found = self._scopes[script].find(name, node)
                if found is declaration:
                    yield node
                elif found:
                    shadowed_until = found.scope.end_byte

    def to_property(self, name: str) -> list[tuple[Node, Script]]:
        """Return each `x.name` in all scripts, or none if there are too many to follow."""
        if name not in self._properties:
            places = places_of_property(name, self._scopes)
            self._properties[name] = [(node.parent, script) for node, script in places if node.parent]
        return self._properties[name]

    def count_definitions(self, name: str) -> int:
        """Count the functions that objects and classes have under this name, in all scripts."""
        if name not in self._definition_counts:
            scripts = self._scopes
            keys = (key for script in scripts for key in script.mentions(name, _MAY_BE_KEY, limit=_MAX_OCCURRENCES))
            members = (key.parent for key in keys if key.type == "property_identifier" and key.parent)
            self._definition_counts[name] = sum((field(node, "value") or node).type in FUNCTIONS for node in members)
        return self._definition_counts[name]

    def to_export(self, name: str, exporter: Script) -> Iterator[tuple[Node, Script]]:
        """Yield the uses of an ES module's export in the scripts that import it by name."""
        for local_name, script in self._imports.get((exporter.url, name), ()):
            for node in self.to_variable(local_name, script.root, script):
                yield node, script

    def lists_in(self, function: Node, script: Script) -> list[Node]:
        """Return what may be lists of options in a function: arrays of objects, and outer variables that have them."""
        scopes, source = self._scopes[script], script.source[function.start_byte : function.end_byte][:_MAX_SEARCHED]
        starts = (function.start_byte + match.start() for match in _OPTION_LIST.finditer(source))
        brackets = (function.descendant_at(start, start + 1) for start in starts)
        nodes = [bracket.parent for bracket in brackets if bracket.parent]
        for word in dict.fromkeys(_WORD.findall(source)):
            declaration = scopes.find(word.decode(), function)
            value = declaration.value if declaration and not declaration.keys else None
            if value and _OPTION_LIST.search(script.source, value.start_byte, value.start_byte + _LIST_START):
                nodes.append(value)
        return nodes

    @cached_property
    def _imports(self) -> dict[tuple[str, str], list[tuple[str, Script]]]:
        imports = defaultdict(list)
        for script, scopes in self._scopes.items():
            for name, declaration in scopes.imports():
                if declaration.keys:
                    url = resolve_import(script.url, declaration.imported_from)
                    imports[url, declaration.keys[0]].append((name, script))
        return imports
