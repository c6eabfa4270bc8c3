"""A parsed script with an index of its nodes, and helpers for tree-sitter's syntax trees."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Literal

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition", "generator_function")
CLASSES = ("class", "class_declaration")
_LANGUAGE = Language(tree_sitter_javascript.language())
INLINE_QUERY = "?inline="  # marks the made-up URL of a script that is written in the page
_READ_BYTES = 1 << 16
_MAX_NAME_LENGTH = 100
_MAX_CLIENT_USES = 500
_REACH_OF_A_MINIFIED_NAME = 2_000  # in bytes; further away, the same name is likely another variable
_CLIENT_USE = re.compile(rb"\.(?:post\(|interceptors\.)")
_NAME_CHARACTER = re.compile(rb"[\w$.]")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}

IndexedKind = Literal["literal", "call", "assignment", "class", "module"]  # `module` is a webpack module
_INDEX_PATTERNS = """
    [(string) (template_string)] @literal
    [(call_expression) (new_expression)] @call
    [(assignment_expression) (augmented_assignment_expression)] @assignment
    [(class) (class_declaration)] @class
    (pair key: (number) value: [(function_expression) (arrow_function)]) @module
    (method_definition name: (number)) @module
"""


@cache
def _index_query(language: Language) -> Query:
    return Query(language, _INDEX_PATTERNS)


class Script:
    """The source and syntax tree of one script, with an index of the nodes that the analysis starts from."""

    def __init__(self, url: str, source: bytes, language: Language = _LANGUAGE) -> None:
        self.url = url
        self.source = source
        self.is_inline = INLINE_QUERY in url
        # Reading by callback lets other threads run while a large script is parsed.
        self.root = Parser(language).parse(lambda offset, _: source[offset : offset + _READ_BYTES]).root_node
        captures = QueryCursor(_index_query(language)).captures(self.root)
        self._index = {kind: sorted(nodes, key=_start_byte) for kind, nodes in captures.items()}

    def nodes(self, kind: IndexedKind, within: Node | None = None) -> list[Node]:
        """Return the nodes of one kind in source order, from the whole script or from `within`."""
        return nodes_within(self._index.get(kind, []), within)

    def text(self, node: Node | None) -> str:
        """Return the source code of a node."""
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def string_value(self, node: Node) -> str:
        """Return the value of a string literal. For a template, return only its constant parts."""
        parts = (self.text(part) for part in node.named_children if part.type != "template_substitution")
        return unescape("".join(parts))

    def literals_matching(self, pattern: re.Pattern[bytes]) -> Iterator[Node]:
        """Yield the string and template literals whose source between the quotes matches `pattern`."""
        for node in self.nodes("literal"):
            if pattern.match(self.source, node.start_byte + 1, node.end_byte - 1):
                yield node

    def key(self, node: Node | None) -> str:
        """Return the name of a property, whether it is quoted or not."""
        return self.string_value(node) if node and node.type in ("string", "template_string") else self.text(node)

    def callee_name(self, call: Node) -> str:
        """Return the name of the function or method that is called, or "" if it has none."""
        callee = callee_of(call)
        if callee and callee.type in ("member_expression", "subscript_expression"):
            return self.key(field(callee, "property") or field(callee, "index"))[:_MAX_NAME_LENGTH]
        return self.text(callee) if callee and callee.type in ("identifier", "import", "super") else ""

    def is_used_as_client(self, receiver: Node) -> bool:
        """Whether the script also does with this object what only an HTTP client is for. A map has `get` too."""
        name = self.source[receiver.start_byte : receiver.end_byte]
        return any(
            self.source.endswith(name, 0, offset)
            and not _NAME_CHARACTER.match(self.source, offset - len(name) - 1, offset - len(name))
            and (len(name) > 2 or abs(offset - receiver.start_byte) < _REACH_OF_A_MINIFIED_NAME)
            for offset in self._client_uses
        )

    @cached_property
    def _client_uses(self) -> list[int]:
        return [match.start() for match in islice(_CLIENT_USE.finditer(self.source), _MAX_CLIENT_USES)]

    @cached_property
    def assignments(self) -> dict[str, list[Node]]:
        """The assignments by their target: `name` for a variable, and `.name` for a property."""
        by_target = defaultdict(list)
        for node in self.nodes("assignment"):
            target = field(node, "left")
            if target and target.type == "identifier":
                by_target[self.text(target)].append(node)
            elif target and (name := field(target, "property") or field(target, "index")):
                by_target[f".{self.key(name)[:_MAX_NAME_LENGTH]}"].append(node)
        return by_target


def _start_byte(node: Node) -> int:
    return node.start_byte


def nodes_within(nodes: list[Node], container: Node | None) -> list[Node]:
    """Return the nodes that start inside `container`. `nodes` must be in source order."""
    if container is None:
        return nodes
    start = bisect_left(nodes, container.start_byte, key=_start_byte)
    end = bisect_left(nodes, container.end_byte, key=_start_byte)
    return nodes[start:end]


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def children(node: Node | None) -> list[Node]:
    """Return the named children of a node, without comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def last_child(node: Node) -> Node | None:
    return next(reversed(children(node)), None)


def unwrap(node: Node | None) -> Node | None:
    """Strip brackets, `await`, and the `0,` that bundlers put before an imported function."""
    while node and node.type in ("parenthesized_expression", "sequence_expression", "await_expression"):
        node = last_child(node)
    return node


def callee_of(call: Node) -> Node | None:
    return unwrap(field(call, "function") or field(call, "constructor"))


def arguments_of(call: Node) -> list[Node]:
    arguments = field(call, "arguments")
    return children(arguments) if arguments and arguments.type == "arguments" else []


def ancestors(node: Node) -> Iterator[Node]:
    """Yield the nodes around a node, the nearest first."""
    while parent := node.parent:
        yield parent
        node = parent


def enclosing(node: Node, types: Container[str]) -> Node | None:
    """Return the nearest ancestor that has one of these types."""
    for ancestor in ancestors(node):
        if ancestor.type in types:
            return ancestor
    return None


def unescape(text: str) -> str:
    """Decode JavaScript's escape sequences. A surrogate, which UTF-8 cannot hold, becomes `?`."""
    if "\\" not in text:
        return text
    return _ESCAPE.sub(_decode_escape, text).encode(errors="replace").decode()


def _decode_escape(match: re.Match[str]) -> str:
    code_point, code_unit, byte, character = match.groups()
    if character is not None:
        return _ESCAPED_CHARACTERS.get(character, character)
    return chr(int(code_point or code_unit or byte, 16))
