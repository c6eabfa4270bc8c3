"""Finds the places where a variable, a property or an export is used."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import tee
from urllib.parse import urljoin

from har_to_tools.javascript.scopes import Scopes
from har_to_tools.javascript.script import ANYWHERE, MAY_BE_VARIABLE, Context, Script
from har_to_tools.javascript.tree import Node

_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_OPTION_LIST = re.compile(rb"\[\s*\{")
_LIST_START = 40  # room for the start of a function that returns the list
_MAX_SEARCHED = 20_000
_MAX_OCCURRENCES = 1_500
_VARIABLES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


class References:
    """Searches the scripts for a name, and remembers the result."""

    def __init__(self, scopes: dict[Script, Scopes]) -> None:
        self._scopes = scopes
        self._properties: dict[str, list[tuple[Node, Script]]] = {}
        self._variables: dict[tuple[Node, str, Context], Iterable[Node]] = {}

    def to_variable(self, name: str, use: Node, script: Script, context: Context = MAY_BE_VARIABLE) -> Iterable[Node]:
        """Return the mentions of the variable that `name` means at `use`, with its declaration."""
        scopes = self._scopes[script]
        declaration = scopes.find(name, use)
        if declaration is None:
            return ()
        key = (declaration.scope, name, context)
        if key not in self._variables:
            nodes = script.mentions(name, context, declaration.scope, _MAX_OCCURRENCES)
            found = (node for node in nodes if node.type in _VARIABLES and scopes.find(name, node) is declaration)
            is_small = declaration.scope.end_byte - declaration.scope.start_byte <= _MAX_SEARCHED
            self._variables[key] = tuple(found) if is_small else found
        if isinstance(mentions := self._variables[key], tuple):
            return mentions
        self._variables[key], mentions = tee(mentions)  # a long search is taken only as far as it is needed
        return mentions

    def to_property(self, name: str) -> list[tuple[Node, Script]]:
        """Return the member expressions, pairs and methods that have this name, in all scripts."""
        if name not in self._properties:
            self._properties[name] = [
                (node.parent, script)
                for script in self._scopes
                for node in script.mentions(name, ANYWHERE, limit=_MAX_OCCURRENCES)
                if node.type == "property_identifier" and node.parent
            ]
        return self._properties[name]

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
                    imports[urljoin(script.url, declaration.imported_from), declaration.keys[0]].append((name, script))
        return imports
