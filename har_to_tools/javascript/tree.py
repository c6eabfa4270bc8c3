"""A syntax tree that is parsed as far as it is looked at.

A whole tree takes fifty times the memory of its source, and most of a bundle has nothing to do with an API. So each
large pair of braces is parsed as `{}`, and its contents only when something asks for them.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Container, Iterator
from functools import cache
from operator import add
from sys import intern
from typing import Any, NamedTuple

import tree_sitter
from msgspec import Struct
from tree_sitter import Language, Parser, Query, QueryCursor

from har_to_tools.javascript.outline import Span, Spans

_READ_BYTES = 1 << 16
_ERROR_KIND = 0xFFFF
_MAX_PARSES = 6  # a piece that is needed so often is kept, so that the time stays linear
_MAX_KEPT_NODES = (600_000, 800_000)  # in pieces with few folds and with many; each takes about 100 bytes
_MANY_FOLDS = 200
_MAX_WHOLE_BYTES = 400  # a piece that is no larger has no folds
# The code to put before and after a pair of braces, so that it is parsed on its own as it would be in its place.
_SURROUNDINGS = {
    "statement_block": (b"function _()", b""),
    "object": (b"_=", b""),
    "object_pattern": (b"var", b"=_"),
    "class_body": (b"class _", b""),
    "switch_body": (b"switch(_)", b""),
    "named_imports": (b"import", b'from""'),
    "export_clause": (b"export", b""),
}


class Node(Struct, eq=False):
    """A node of the tree. There is one object for each, so nodes are compared by identity."""

    type: str
    start_byte: int
    end_byte: int
    parent: "Node | None"
    _raw: tree_sitter.Node | None  # None while its piece's tree is dropped
    _piece: "_Piece"
    _is_folded: bool = False
    _children: "list[Node] | None" = None
    _fields: tuple[Any, ...] = ()  # names and nodes in turn, in a third of the memory of a dictionary

    def __repr__(self) -> str:
        return f"<{self.type} {self.start_byte}:{self.end_byte}>"

    def children(self) -> list["Node"]:
        """Return the named children, without comments. The caller must not change the list."""
        if self._children is None:
            children, child = self._opened().named_children, self._piece.child
            self._children = [child(raw, self) for raw in children if raw.type != "comment"]
        return self._children

    def children_of_type(self, types: Container[str]) -> list["Node"]:
        """Return some of the children, without making nodes for the others."""
        children, child = self._opened().named_children, self._piece.child
        return [child(raw, self) for raw in children if raw.type in types]

    def field(self, name: str) -> "Node | None":
        fields = self._fields
        if name in fields:
            known: Node | None = fields[fields.index(name) + 1]
            return known
        raw = (self._raw or self._find_raw()).child_by_field_name(name)  # braces have no fields, and may stay folded
        node = raw and self._piece.child(raw, self)
        self._fields = (*fields, name, node)
        return node

    def declared_name(self) -> str:
        """Return the `name` field if it is an identifier, or else "". It saves a node for each name of a scope."""
        raw = (self._raw or self._find_raw()).child_by_field_name("name")
        return self._piece.text_of(raw) if raw and raw.type == "identifier" else ""

    def has_token(self, token: str) -> bool:
        """Whether a keyword or a sign, such as `get`, is among the children."""
        return any(raw.type == token for raw in self._opened().children)

    def descendant_at(self, start: int, end: int) -> "Node":
        """Return the smallest node that covers these bytes."""
        node = self
        while True:
            if node._is_folded:
                node._unfold()
            piece = node._piece
            if not (inner := piece.folded_around(start, end)):
                raw = piece.root.descendant_for_byte_range(piece.local(start), piece.local(end - 1) + 1)
                return piece.node(raw) if raw else node
            node = inner

    def descendants(self, types: tuple[str, ...]) -> Iterator["Node"]:
        """Yield the nodes of these types in this one, in source order, and each before those that are inside it."""
        pending = self._nodes_and_folds(types)
        while pending:
            node = pending.pop()
            if node.type in types:
                yield node
            else:
                pending += node._nodes_and_folds(types)

    def _nodes_and_folds(self, types: tuple[str, ...]) -> list["Node"]:
        """Return the nodes of these types in this one's piece, and the braces that it left out, the last first."""
        raw, piece = self._opened(), self._piece
        captures = QueryCursor(_query(piece.code.language, types)).captures(raw)
        found = [*map(piece.node, captures.get("node", ())), *piece.folded_in(self.start_byte, self.end_byte)]
        return sorted(found, key=lambda node: (-node.start_byte, node.end_byte))

    def _opened(self) -> tree_sitter.Node:
        """Return tree-sitter's node, with its children."""
        if self._is_folded:
            self._unfold()
        return self._raw or self._find_raw()

    def _unfold(self) -> None:
        """Parse the contents of braces that were left out."""
        self._is_folded = False
        self._piece = _Piece(self._piece.code, (self.start_byte, self.end_byte), *_SURROUNDINGS[self.type])
        self._piece.adopt(self, self._find_raw())

    def _find_raw(self) -> tree_sitter.Node:
        """Find tree-sitter's node in a piece that has been parsed since this node was made."""
        piece = self._piece
        root, start, end = piece.root, piece.local(self.start_byte), piece.local(self.end_byte - 1) + 1
        raw = root.descendant_for_byte_range(start, end) or root
        while raw.type != self.type and (outer := raw.parent) and outer.byte_range == (start, end):
            raw = outer
        self._raw = raw
        return raw


class TreeBudget:
    """Limits the memory of the trees that share it. The oldest are dropped, and parsed again if they are needed.

    The few pieces with many folds lead to all the others, so these do not push them out.
    """

    def __init__(self) -> None:
        self._pieces = deque[tuple[_Piece, int]](), deque[tuple[_Piece, int]]()
        self._totals = [0, 0]

    def add(self, piece: "_Piece", size: int, *, has_many_folds: bool) -> None:
        pieces = self._pieces[has_many_folds]
        self._totals[has_many_folds] += size
        while pieces and self._totals[has_many_folds] > _MAX_KEPT_NODES[has_many_folds]:
            oldest, freed = pieces.popleft()
            self._totals[has_many_folds] -= freed
            oldest.drop_tree()
        pieces.append((piece, size))


class Code(NamedTuple):
    """What the pieces of one tree share."""

    source: bytes
    language: Language
    parser: Parser
    braces: Spans  # those whose contents are parsed later
    budget: TreeBudget


def parse(code: Code) -> Node:
    """Return the root of the tree."""
    piece = _Piece(code, (0, len(code.source)))
    return piece.node(piece.root)


class _Piece:
    """A part of the source, parsed without the contents of the large braces in it, which are its folds."""

    __slots__ = (
        "_around",
        "_closings",
        "_folded",
        "_folds",
        "_parses",
        "_root",
        "_shifts",
        "_span",
        "code",
        "nodes",
        "type_names",
    )

    def __init__(self, code: Code, span: Span, before: bytes = b"", after: bytes = b"") -> None:
        self.code, self._span, self._around = code, span, (before, after)
        self.type_names = _type_names(code.language)
        self.nodes: dict[int, Node] = {}
        self._folded: dict[int, Node] = {}  # by the number of the fold
        self._parses = 0
        start, end = span
        inner = list(code.braces.outermost(start + bool(before), end)) if end - start > _MAX_WHOLE_BYTES else []
        root = self._parse_without(inner)
        known = [pair for pair, fold in zip(inner, self._folds, strict=True) if _braces_at(root, fold)]
        if len(known) < len(inner):  # the outline was misled, or the script has a syntax error
            root = self._parse_without(known)
            if not all(_braces_at(root, fold) for fold in self._folds):
                root = self._parse_without([])
        self._root: tree_sitter.Node | None = None
        self._keep(root)

    def _parse_without(self, inner: list[Span]) -> tree_sitter.Node:
        self._closings = array("I", [end - 1 for _, end in inner])  # the offset of each fold's `}` in the source
        self._folds = array("I")  # and in the piece
        self._shifts = array("q", [self._span[0] - len(self._around[0])])  # between the two, up to each fold and after
        for start, end in inner:
            self._folds.append(start + 1 - self._shifts[-1])
            self._shifts.append(end - 1 - self._folds[-1])
        return self._parse()

    def _parse(self) -> tree_sitter.Node:
        (start, end), (before, after) = self._span, self._around
        ends = (*map(add, self._folds, self._shifts), end)
        parts = map(self.code.source.__getitem__, map(slice, (start, *self._closings), ends))
        text = b"".join((before, *parts, after))
        # Reading by callback lets other threads run while a large piece is parsed.
        source = text if len(text) <= _READ_BYTES else lambda offset, _: text[offset : offset + _READ_BYTES]
        return self.code.parser.parse(source).root_node

    @property
    def root(self) -> tree_sitter.Node:
        return self._root or self._keep(self._parse())

    def _keep(self, root: tree_sitter.Node) -> tree_sitter.Node:
        self._root = root
        self._parses += 1
        if self._parses < _MAX_PARSES:
            self.code.budget.add(self, root.descendant_count, has_many_folds=len(self._folds) >= _MANY_FOLDS)
        return root

    def drop_tree(self) -> None:
        self._root = None
        for node in self.nodes.values():
            if node._piece is self:
                node._raw = None

    def text_of(self, raw: tree_sitter.Node) -> str:
        """Return the source of a token."""
        start, end = raw.byte_range
        shift = self._shifts[bisect_right(self._folds, start)]
        return self.code.source[start + shift : end + shift].decode(errors="replace")

    def child(self, raw: tree_sitter.Node, parent: Node | None) -> Node:
        """Return the same node for the same one of tree-sitter's, however often the piece has been parsed."""
        key = _key(raw)
        node = self.nodes.get(key)
        if node is None:
            start, end = raw.byte_range
            folds, shifts = self._folds, self._shifts
            before, after = shifts[bisect_right(folds, start)], shifts[bisect_left(folds, end)]
            type_name = self.type_names[raw.kind_id]
            is_folded = after > before and end - start == len("{}") and type_name in _SURROUNDINGS
            node = self.nodes[key] = Node(type_name, start + before, end + after, parent, raw, self, is_folded)
        return node

    def node(self, raw: tree_sitter.Node) -> Node:
        """Like `child`, where the parent is not known."""
        path, node = [], None
        outer: tree_sitter.Node | None = raw
        while outer and not (node := self.nodes.get(_key(outer))):
            path.append(outer)
            outer = outer.parent
        while path:
            node = self.child(path.pop(), node)
        assert node
        return node

    def adopt(self, node: Node, raw: tree_sitter.Node) -> None:
        """Make the braces that another piece left out the top of this one."""
        self.nodes[_key(raw)] = node

    def local(self, offset: int) -> int:
        """Return the offset in the piece for one in the source that was not left out."""
        return offset - self._shifts[bisect_right(self._closings, offset)]

    def folded_around(self, start: int, end: int) -> Node | None:
        number = bisect_left(self._closings, end - 1)
        is_inside = number < len(self._folds) and start >= self._folds[number] + self._shifts[number] - 1
        return self._folded_node(number) if is_inside else None

    def folded_in(self, start: int, end: int) -> Iterator[Node]:
        return map(self._folded_node, range(bisect_left(self._closings, start), bisect_left(self._closings, end)))

    def _folded_node(self, number: int) -> Node:
        if number not in self._folded:
            self._folded[number] = self.node(_braces_at(self.root, self._folds[number]) or self.root)
        return self._folded[number]


def _key(raw: tree_sitter.Node) -> int:
    """Return what tells a node from the others of its piece."""
    return (raw.end_byte << 16 | raw.kind_id) << 32 | raw.start_byte


def _braces_at(root: tree_sitter.Node, fold: int) -> tree_sitter.Node | None:
    """Return the node of a fold's `{}`, if that was parsed as something whose contents can be parsed apart."""
    raw = root.descendant_for_byte_range(fold - 1, fold + 1)
    return raw if raw and raw.type in _SURROUNDINGS and raw.byte_range == (fold - 1, fold + 1) else None


@cache
def _type_names(language: Language) -> dict[int, str]:
    """One string for each type, and not one for each node."""
    return {
        kind: intern(language.node_kind_for_id(kind) or "") for kind in (*range(language.node_kind_count), _ERROR_KIND)
    }


@cache
def _query(language: Language, types: tuple[str, ...]) -> Query:
    return Query(language, f"[{' '.join(f'({name})' for name in types)}] @node")
