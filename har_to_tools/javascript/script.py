"""One parsed script, and the nodes in it that analysis starts from."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition", "generator_function")
CLASSES = ("class", "class_declaration")
_LANGUAGE = Language(tree_sitter_javascript.language())
_CHUNK_BYTES = 1 << 16
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_PATTERNS = """
    [(string) (template_string)] @literal
    [(call_expression) (new_expression)] @call
    [(assignment_expression) (augmented_assignment_expression)] @assignment
    [(class) (class_declaration)] @class
    (pair key: (number) value: [(function_expression) (arrow_function)]) @module
    (method_definition name: (number)) @module
"""


@cache
def _query() -> Query:
    return Query(_LANGUAGE, _PATTERNS)


class Script:
    def __init__(self, url: str, source: bytes) -> None:
        self.url = url
        self.source = source
        # Reading by callback lets other threads run while a large bundle is parsed.
        self.root = Parser(_LANGUAGE).parse(lambda at, _: source[at : at + _CHUNK_BYTES]).root_node
        captured = QueryCursor(_query()).captures(self.root)
        self._nodes = {name: sorted(nodes, key=start_of) for name, nodes in captured.items()}

    def all(self, kind: str, within: Node | None = None) -> list[Node]:
        """Each `literal`, `call`, `assignment`, `class` or webpack `module`, in order."""
        return between(self._nodes.get(kind, []), within)

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def literal(self, node: Node) -> str:
        """A string's value; of a template, its fixed parts."""
        parts = (self.text(part) for part in node.named_children if part.type != "template_substitution")
        return unescaped("".join(parts))

    def literals(self, start: re.Pattern[bytes]) -> Iterator[Node]:
        """Those whose source, past the quote, matches."""
        return (
            node for node in self.all("literal") if start.match(self.source, node.start_byte + 1, node.end_byte - 1)
        )

    def key(self, node: Node | None) -> str:
        """A property's name, however it is written."""
        return self.literal(node) if node and node.type in ("string", "template_string") else self.text(node)

    def callee_name(self, call: Node) -> str:
        callee = callee_of(call)
        if callee and callee.type in ("member_expression", "subscript_expression"):
            return self.key(field(callee, "property") or field(callee, "index"))[:100]
        return self.text(callee) if callee and callee.type in ("identifier", "import", "super") else ""

    @cached_property
    def assignments(self) -> dict[str, list[Node]]:
        """By the variable assigned to; for a property, by `.name`."""
        found = defaultdict(list)
        for node in self.all("assignment"):
            target = field(node, "left")
            if target and target.type == "identifier":
                found[self.text(target)].append(node)
            elif target and (name := field(target, "property") or field(target, "index")):
                found[f".{self.key(name)[:100]}"].append(node)
        return found


def start_of(node: Node) -> int:
    return node.start_byte


def between(nodes: list[Node], within: Node | None) -> list[Node]:
    if within is None:
        return nodes
    return nodes[
        bisect_left(nodes, within.start_byte, key=start_of) : bisect_left(nodes, within.end_byte, key=start_of)
    ]


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def bare(node: Node | None) -> Node | None:
    """Without brackets, `await`, and the `0,` that bundlers put before an imported function."""
    while node and node.type in ("parenthesized_expression", "sequence_expression", "await_expression"):
        node = next(reversed(children(node)), None)
    return node


def callee_of(call: Node) -> Node | None:
    return bare(field(call, "function") or field(call, "constructor"))


def arguments_of(call: Node) -> list[Node]:
    listed = field(call, "arguments")
    return children(listed) if listed and listed.type == "arguments" else []


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if found[4] is not None:
            return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(found[4], found[4])
        return chr(int(found[1] or found[2] or found[3], 16))

    return _ESCAPE.sub(character, text).encode(errors="replace").decode() if "\\" in text else text
