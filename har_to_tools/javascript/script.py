"""A script, with searches for the nodes that the analysis starts from, and helpers for its syntax tree."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice, repeat
from operator import add
from urllib.parse import urljoin

import tree_sitter_javascript
from tree_sitter import Language, Parser

from har_to_tools.javascript.outline import Span, Spans, read_outline
from har_to_tools.javascript.receivers import Receivers
from har_to_tools.javascript.tree import Code, Node, TreeBudget, parse
from har_to_tools.javascript.words import WordIndex

FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition", "generator_function")
CLASSES = ("class", "class_declaration")
CALLS = ("call_expression", "new_expression")
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_LITERALS = ("string", "template_string")
_LANGUAGE = Language(tree_sitter_javascript.language())
INLINE_QUERY = "?inline="  # marks the made-up URL of a script that is written in the page
_MAX_NAME_LENGTH = 100
_BACKTICK = ord("`")
_MAX_TEMPLATE_SEARCH = 10_000
_MAX_USES_OF_A_PROPERTY = 200
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}

_KEY_BEFORE_VALUE = re.compile(rb"[{,]\s*+([\w$]++)\s*+:\s*+\Z")
_ENDS_VALUE = re.compile(rb"\s*+[,}]")
_ENDS_INDEX = re.compile(rb"""["'`]\s*\]""")
_AROUND_A_NAME = (
    *_LITERALS,
    "member_expression",
    "subscript_expression",
    "parenthesized_expression",
    "sequence_expression",
    "await_expression",
)


class Context:
    """What may stand around a word in some role. It only saves parsing: the tree has the last word."""

    def __init__(self, before: bytes = b"", after: bytes = b"") -> None:
        self.before = re.compile(before).match  # at the start of the word, so it must look behind
        self.after = re.compile(after).match


_ASSIGNMENT_SIGN = rb"\s*+(?:[-+*/%&|^]|\*\*|<<|>>>?|&&|\|\||\?\?)?=(?![=>])"
_NO_PROPERTY = rb"(?<![^.]\.)"
MAY_BE_VARIABLE = Context(_NO_PROPERTY)
_STARTS_MEMBER = rb"[{},;/\s]"
_HAS_FUNCTION = rb"\s*+(?:\(|:(?:\s|/\*.*?\*/)*+(?:function|async|\(|[\w$]+\s*=>))"
_MODULE_KEY = re.compile(rb"\d(?<=%s\d)\d*+(?=%s)" % (_STARTS_MEMBER, _HAS_FUNCTION))
_IS_CALLED = Context(after=rb"""(?:["'`]\s*\])?[\s\])]*+(?:\?\.\s*)?\((?![\w$, ]*+\) ?\{)""")  # not `get(a) {`
_IS_CALLED_METHOD = Context(rb"(?<=\.)", rb"\s*+\(")
_IS_ASSIGNED_VARIABLE = Context(_NO_PROPERTY + rb"(?<!\bvar )(?<!\blet )(?<!\bconst )", _ASSIGNMENT_SIGN)
_IS_ASSIGNED_PROPERTY = Context(rb"""(?<=[.\["'`\s])""", rb"""(?:["'`]?\s*\])?""" + _ASSIGNMENT_SIGN)


class Script:
    """One script. It is searched as text, and only what is around a match is parsed."""

    def __init__(
        self, url: str, source: bytes, language: Language = _LANGUAGE, *, budget: TreeBudget | None = None
    ) -> None:
        self.url = url
        self.source = source
        self.is_inline = INLINE_QUERY in url
        self.index = WordIndex(source)
        self._language = language
        self._budget = budget or TreeBudget()
        self._callee_names: dict[Node, str] = {}
        self._places_by_test: dict[Callable[[str], object], list[tuple[int, str]]] = {}
        self._assignments: dict[tuple[str, Node | None, int | None], list[Node]] = {}

    @property
    def identity(self) -> tuple[str, bytes]:
        """What decides how the script is read. The query of a file's URL is often only a time."""
        return self.url if self.is_inline else self.url.partition("?")[0], self.source

    @cached_property
    def _outline(self) -> tuple[Spans, Spans] | None:
        return read_outline(self.source) if self._language is _LANGUAGE else None

    @cached_property
    def root(self) -> Node:
        return parse(
            Code(
                self.source,
                self._language,
                Parser(self._language),
                self._outline[1] if self._outline else Spans(),
                self._budget,
            )
        )

    @cached_property
    def _literals(self) -> Spans:
        if self._outline:
            return self._outline[0]
        return Spans((node.start_byte, node.end_byte) for node in self.root.descendants(_LITERALS))

    # Searches. Each gives its nodes in source order.

    def offsets_of(self, word: str, within: Node | None = None) -> Iterator[int]:
        """Yield the places of a word in the whole script, or in `within`."""
        start, end = (within.start_byte, within.end_byte) if within else (0, len(self.source))
        return self.index.find(word, start, end)

    def word_at(self, offset: int, word: str) -> Node | None:
        """Return the smallest node that has the word at this offset. A string's text gives None, except in `x["a"]`."""
        end = offset + len(word.encode())
        opening, closing = self._literals.last_before(offset)
        is_text = offset < closing and not (
            self.source[opening] == _BACKTICK and _may_be_code(self.source, opening, offset)
        )
        return None if is_text and not _ENDS_INDEX.match(self.source, end) else self.root.descendant_at(offset, end)

    def mentions(
        self, word: str, context: Context, within: Node | None = None, limit: int | None = None
    ) -> Iterator[Node]:
        """Yield the nodes of a word where it has this context, among its first `limit` places."""
        offsets = self.offsets_in_context(word, context, within, limit)
        return filter(None, map(self.word_at, offsets, repeat(word)))

    def offsets_in_context(
        self, word: str, context: Context, within: Node | None = None, limit: int | None = None
    ) -> Iterator[int]:
        source, length, before, after = self.source, len(word.encode()), context.before, context.after
        offsets = islice(self.offsets_of(word, within), limit)
        return (offset for offset in offsets if after(source, offset + length) and before(source, offset))

    def calls_named(self, names: Iterable[str]) -> Iterator[Node]:
        """Yield the calls whose `callee_name` is one of these. Each is parsed only when its turn comes."""
        return self._calls_at(self._places_of_calls(names))

    def method_calls(self, name: str, within: Node) -> Iterator[Node]:
        """Yield the calls such as `x.name()` in a node."""
        return self._calls_at((offset, name) for offset in self.offsets_in_context(name, _IS_CALLED_METHOD, within))

    def calls_where(self, is_wanted: Callable[[str], object], within: Node | None = None) -> Iterator[Node]:
        """Yield the calls whose `callee_name` is a word that passes a test, unless their text rules out a request."""
        if is_wanted not in self._places_by_test:
            places = self._places_of_calls(filter(is_wanted, self.index.words))
            self._places_by_test[is_wanted] = [place for place in places if self.receivers.may_send(*place)]
        places = self._places_by_test[is_wanted]
        if within:
            places = places[bisect_left(places, (within.start_byte,)) : bisect_left(places, (within.end_byte,))]
        return self._calls_at(places)

    def _places_of_calls(self, names: Iterable[str]) -> list[tuple[int, str]]:
        return sorted((offset, name) for name in names for offset in self.offsets_in_context(name, _IS_CALLED))

    def _calls_at(self, places: Iterable[tuple[int, str]]) -> Iterator[Node]:
        for offset, name in places:
            word = self.word_at(offset, name)
            call = word and _user_of(word)
            if call and call.type in CALLS and self.callee_name(call) == name:
                yield call

    def assignments(self, target: str, within: Node | None = None, limit: int | None = None) -> list[Node]:
        """Return the first assignments to a target: `name` for a variable, and `.name` for a property."""
        key = target, within, limit
        if key not in self._assignments:
            pattern = _IS_ASSIGNED_PROPERTY if target.startswith(".") else _IS_ASSIGNED_VARIABLE
            users = map(_user_of, self.mentions(target.removeprefix("."), pattern, within))
            found = (node for node in users if node and node.type in ASSIGNMENTS and self._target_of(node) == target)
            self._assignments[key] = list(islice(found, limit))
        return self._assignments[key]

    def _target_of(self, assignment: Node) -> str:
        target = field(assignment, "left")
        name = target and (field(target, "property") or field(target, "index"))
        return f".{self.key(name)}" if name else self.text(target)

    def may_define_method(self, name: bytes) -> bool:
        """Whether an object or a class seems to have a function of this name. It takes no index and no parsing."""
        word = re.escape(name)
        return re.search(rb"%s(?<=%s%s)%s" % (word, _STARTS_MEMBER, word, _HAS_FUNCTION), self.source) is not None

    def webpack_modules(self, module_id: str) -> Iterator[Node]:
        """Yield the functions that an object has under this number."""
        for offset in self._module_keys.get(module_id, ()) if module_id in self.index.words else ():
            key = self.word_at(offset, module_id)
            member = key.parent if key and key.type == "number" else None
            if member and member.type == "method_definition":
                yield member
            elif member and member.type == "pair" and (value := field(member, "value")) and value.type in FUNCTIONS:
                yield value

    @cached_property
    def _module_keys(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for match in _MODULE_KEY.finditer(self.source):
            offsets[match[0].decode()].append(match.start())
        return offsets

    def literals_matching(
        self, pattern: re.Pattern[bytes], is_wanted: Callable[[int, int], object] | None = None
    ) -> Iterator[Node]:
        """Yield the string and template literals whose source between the quotes matches `pattern`.

        `is_wanted` gets the offsets of each, and saves parsing what is around those that it refuses.
        """
        spans = self.spans_matching(pattern)
        return self.literals_at(start for start, end in spans if is_wanted is None or is_wanted(start, end))

    def spans_matching(self, pattern: re.Pattern[bytes]) -> Iterator[Span]:
        """Yield where those literals are, with their quotes. It parses nothing."""
        starts, ends = map(add, self._literals.starts, repeat(1)), map(add, self._literals.ends, repeat(-1))
        matches = filter(None, map(pattern.match, repeat(self.source), starts, ends))
        return ((match.pos - 1, match.endpos + 1) for match in matches)

    def key_of_value(self, start: int, end: int) -> str:
        """If this range is plainly the whole value of an object's `key: value`, return the key, or else ""."""
        key = _ENDS_VALUE.match(self.source, end) and _KEY_BEFORE_VALUE.search(
            self.source, max(start - _MAX_NAME_LENGTH, 0), start
        )
        return key[1].decode() if key else ""

    def literals_in(self, node: Node) -> Iterator[Node]:
        starts = self._literals.starts
        return self.literals_at(starts[bisect_left(starts, node.start_byte) : bisect_left(starts, node.end_byte)])

    def literals_at(self, starts: Iterable[int]) -> Iterator[Node]:
        for start in starts:
            literal = self.root.descendant_at(start, start + 1).parent
            if literal and literal.type in _LITERALS and literal.start_byte == start:
                yield literal

    # Reading nodes

    def text(self, node: Node | None) -> str:
        """Return the source code of a node."""
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def string_value(self, node: Node) -> str:
        """Return the value of a string literal. For a template, return only its constant parts."""
        if not self.has_substitution(node):
            return unescape(self.text(node)[1:-1])
        parts = (self.text(part) for part in node.children() if part.type != "template_substitution")
        return unescape("".join(parts))

    def has_substitution(self, literal: Node) -> bool:
        """Whether a literal may have a `${…}`. Some minifiers write every string as a template."""
        return self.source.find(b"${", literal.start_byte, literal.end_byte) >= 0

    def key(self, node: Node | None) -> str:
        """Return the name of a property, whether it is quoted or not."""
        return self.string_value(node) if node and node.type in _LITERALS else self.text(node)

    def callee_name(self, call: Node) -> str:
        """Return the name of the function or method that is called, or "" if it has none."""
        if call not in self._callee_names:
            self._callee_names[call] = self._read_callee_name(call)
        return self._callee_names[call]

    def _read_callee_name(self, call: Node) -> str:
        callee = callee_of(call)
        if callee and callee.type in ("member_expression", "subscript_expression"):
            return self.key(field(callee, "property") or field(callee, "index"))[:_MAX_NAME_LENGTH]
        return self.text(callee) if callee and callee.type in ("identifier", "import", "super") else ""

    @cached_property
    def receivers(self) -> Receivers:
        return Receivers(self.source, self.index)


def places_of_property(name: str, scripts: Iterable[Script]) -> Iterator[tuple[Node, Script]]:
    """Yield the `name` of each `x.name`. A name that is used everywhere gives none, and costs no parsing."""
    mentions = ((script, offset) for script in scripts for offset in script.offsets_of(name))
    members = ((script, offset) for script, offset in mentions if script.source.endswith(b".", 0, offset))
    places = list(islice(members, _MAX_USES_OF_A_PROPERTY + 1))
    for script, offset in places if len(places) <= _MAX_USES_OF_A_PROPERTY else ():
        if (node := script.word_at(offset, name)) and node.type == "property_identifier":
            yield node, script


resolve_import = lru_cache(maxsize=4096)(urljoin)


def _may_be_code(source: bytes, template_start: int, offset: int) -> bool:
    return offset - template_start > _MAX_TEMPLATE_SEARCH or source.find(b"${", template_start, offset) >= 0


def _user_of(name: Node) -> Node | None:
    """Return the nearest node around a name that does more than lead to it, as `(0, owner.name)` does."""
    return next((node for node in ancestors(name) if node.type not in _AROUND_A_NAME), None)


def _start_byte(node: Node) -> int:
    return node.start_byte


def nodes_within(nodes: list[Node], container: Node | None) -> list[Node]:
    """Return the nodes that start inside `container`. `nodes` must be in source order."""
    if container is None:
        return nodes
    start = bisect_left(nodes, container.start_byte, key=_start_byte)
    end = bisect_left(nodes, container.end_byte, key=_start_byte)
    return nodes[start:end]


field = Node.field


def children(node: Node | None) -> list[Node]:
    """Return the named children of a node, without comments."""
    return node.children() if node else []


def calls_in(node: Node, limit: int | None = None) -> Iterator[Node]:
    """Yield the first calls in a node."""
    return islice(node.descendants(CALLS), limit)


def last_child(node: Node) -> Node | None:
    nodes = node.children()
    return nodes[-1] if nodes else None


def unwrap(node: Node | None) -> Node | None:
    """Strip brackets, `await`, and the `0,` that bundlers put before an imported function."""
    while node and node.type in ("parenthesized_expression", "sequence_expression", "await_expression"):
        node = last_child(node)
    return node


def callee_of(call: Node) -> Node | None:
    return unwrap(field(call, "function") or field(call, "constructor"))


def arguments_of(call: Node) -> list[Node]:
    arguments = field(call, "arguments")
    return arguments.children() if arguments and arguments.type == "arguments" else []


def ancestors(node: Node) -> Iterator[Node]:
    """Yield the nodes around a node, the nearest first."""
    while parent := node.parent:
        yield parent
        node = parent


def enclosing(node: Node, types: Container[str]) -> Node | None:
    """Return the nearest ancestor that has one of these types."""
    ancestor = node.parent
    while ancestor and ancestor.type not in types:
        ancestor = ancestor.parent
    return ancestor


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
