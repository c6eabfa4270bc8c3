"""Finds the places where a variable, a property or an export is used."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import urljoin

from tree_sitter import Node

from har_to_tools.javascript.scopes import Scopes
from har_to_tools.javascript.script import Script

_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_OPTION_LIST = re.compile(rb"\[\s*\{")
_LIST_START = 40  # room for the start of a function that returns the list
_MAX_SEARCHED = 20_000
_MAX_OCCURRENCES = 1_500
_VARIABLES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


class References:
    """An index of the words in each script, which is much cheaper than one of its nodes."""

    def __init__(self, scopes: dict[Script, Scopes]) -> None:
        self._scopes = scopes
        self._offsets: dict[Script, dict[bytes, array[int]]] = {}
        self._properties: dict[str, list[tuple[Node, Script]]] = {}
        self._variables: dict[tuple[Node, str], list[Node]] = {}

    def to_variable(self, name: str, use: Node, script: Script) -> list[Node]:
        """Return every mention of the variable that `name` means at `use`, with its declaration."""
        scopes = self._scopes[script]
        declaration = scopes.find(name, use) if use.parent else scopes.declared_in(use).get(name)
        if declaration is None:
            return []
        key = (declaration.scope, name)
        if key not in self._variables:
            nodes = self._nodes(name, script, declaration.scope)
            self._variables[key] = [
                node for node in nodes if node.type in _VARIABLES and scopes.find(name, node) is declaration
            ]
        return self._variables[key]

    def to_property(self, name: str) -> list[tuple[Node, Script]]:
        """Return the member expressions, pairs and methods that have this name, in all scripts."""
        if name not in self._properties:
            self._properties[name] = [
                (node.parent, script)
                for script in self._scopes
                for node in self._nodes(name, script, script.root)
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
        brackets = (function.descendant_for_byte_range(start, start + 1) for start in starts)
        nodes = [bracket.parent for bracket in brackets if bracket and bracket.parent]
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
            for name, declaration in scopes.declared_in(script.root).items():
                if declaration.imported_from and declaration.keys:
                    imports[urljoin(script.url, declaration.imported_from), declaration.keys[0]].append((name, script))
        return imports

    def _nodes(self, word: str, script: Script, within: Node) -> Iterator[Node]:
        if script not in self._offsets:
            index: dict[bytes, array[int]] = defaultdict(lambda: array("I"))
            for match in _WORD.finditer(script.source):
                index[match[0]].append(match.start())
            self._offsets[script] = index
        offsets = self._offsets[script].get(word.encode(), ())
        start, end = bisect_left(offsets, within.start_byte), bisect_left(offsets, within.end_byte)
        for offset in offsets[start : min(end, start + _MAX_OCCURRENCES)]:
            if node := within.descendant_for_byte_range(offset, offset + len(word)):
                yield node
