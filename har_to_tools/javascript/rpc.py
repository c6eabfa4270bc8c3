"""Finds the names of the calls that share one URL or one socket, by example.

The names that were recorded show which of the app's functions send such calls. What else those functions are given
are the other calls.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple
from urllib.parse import urljoin

from har_to_tools.javascript import builtins
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.javascript.evaluator import MAX_FUNCTION_BYTES, Evaluator
from har_to_tools.javascript.scopes import Declaration, Scopes
from har_to_tools.javascript.script import FUNCTIONS, Script, ancestors, callee_of, calls_in, enclosing
from har_to_tools.javascript.tree import Node, TreeBudget
from har_to_tools.javascript.values import UNDEFINED, Frame, Value, texts_of
from har_to_tools.memory import without_cycle_collection
from har_to_tools.protocols.jsonrpc import CALL_NAME
from har_to_tools.words.splitting import looks_random, split_words

# These take the name of what the server sends.
_LISTENERS = ("on", "once", "off", "addListener", "removeListener", "addEventListener", "removeEventListener")
_BODY_KEYS = ("data", "body", "json")
_MAX_ARGUMENTS = 3
_MAX_ENCLOSING_NODES = 8
_MAX_CALLS_IN_FUNCTION = 60
# A bare string may be given to anything, such as a translator, so that it takes more to show that it names a call.
_MIN_EXAMPLES_OF_A_STRING = 2
_MAX_STRINGS_PER_EXAMPLE = 20


class _Sender(NamedTuple):
    """A function, and where it takes the name of a call."""

    function: str
    place: str | int  # the key in a message, or the position of a string


@dataclass(frozen=True)
class NamedCall:
    """A call that a script makes by name."""

    name: str
    fields: tuple[str, ...]  # of its arguments, as far as they are known


class CallGroup(NamedTuple):
    """The calls that go through one of the app's functions."""

    examples: list[str]  # the names that were recorded
    others: list[NamedCall]


def find_named_calls(
    sources: Mapping[str, bytes], names: Collection[str], keys: Mapping[str, str], cache: ScriptCache
) -> list[CallGroup]:
    """Find the calls that scripts make in the way that they make those with the recorded `names`.

    `keys` has each field that may hold a name, and the field of the arguments if they are not beside it.
    """
    examples = {name for name in names if len(split_words(name)) > 1}  # a single word is found everywhere
    if not examples:
        return []
    budget = TreeBudget()
    scripts = [Script(url, source, budget=budget) for url, source in sorted(sources.items())]
    inputs = [sorted(names), *sorted(keys.items()), *(script.identity for script in scripts)]
    with without_cycle_collection():
        return cache.recall(inputs, list[CallGroup], lambda: _find_groups(scripts, names, examples, keys))


def _find_groups(
    scripts: list[Script], names: Collection[str], examples: set[str], keys: Mapping[str, str]
) -> list[CallGroup]:
    example = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(examples)))})(?![\w./:-])".encode())
    readers = {script: _Reader(script, keys) for script in scripts if example.search(script.source)}
    senders = {
        sender
        for reader in readers.values()
        for call in reader.calls_near(example)
        for sender, named in reader.read(call)
        if named.name in examples
    }
    functions = {sender.function for sender in senders}
    spellings = {function.partition(" ")[0].encode() for function in functions}
    found: dict[_Sender, dict[NamedCall, None]] = defaultdict(dict)
    for script in scripts:
        if script in readers or any(spelling in script.source for spelling in spellings):
            reader = readers.get(script) or _Reader(script, keys)
            for call in reader.calls_of(functions):
                for sender, named in reader.read(call):
                    found[sender][named] = None
    groups = (_group(sender, calls, names, examples) for sender, calls in found.items() if sender in senders)
    return list(filter(None, groups))


def _group(
    sender: _Sender, calls: Collection[NamedCall], names: Collection[str], examples: set[str]
) -> CallGroup | None:
    """Return a sender's calls that are spelled like recorded ones, or None if it may send something else."""
    sent = {call.name for call in calls}
    count = len(sent & examples)
    is_doubtful = count < _MIN_EXAMPLES_OF_A_STRING or len(sent) > count * _MAX_STRINGS_PER_EXAMPLE
    if not count or (isinstance(sender.place, int) and is_doubtful):
        return None
    marks = set().union(*map(_spelling, names))
    others = [call for call in calls if call.name not in names and _spelling(call.name) <= marks]
    return CallGroup(sorted(sent.intersection(names)), others)


def _spelling(name: str) -> set[str]:
    """Return what sets one way of naming apart from another: the separators, and whether it is all in capitals."""
    return {*re.findall(r"[^\w-]", name), "upper" if name.isupper() else "lower"}


class _Reader:
    """Reads the names that the calls of one script are given."""

    def __init__(self, script: Script, keys: Mapping[str, str]) -> None:
        self._script = script
        self._keys = keys
        self._scopes = Scopes(script)
        self._evaluator = Evaluator({script.url: script})
        self._members = self._evaluator.members

    def calls_near(self, pattern: re.Pattern[bytes]) -> set[Node]:
        """Return the calls that a matching string may be given to, directly or through a variable."""
        calls: set[Node] = set()
        for literal in self._script.literals_matching(pattern):
            nearest = islice(ancestors(literal), _MAX_ENCLOSING_NODES)
            calls.update(node for node in nearest if node.type == "call_expression")
            function = enclosing(literal, FUNCTIONS)
            if function and function.end_byte - function.start_byte <= MAX_FUNCTION_BYTES:
                calls.update(calls_in(function, _MAX_CALLS_IN_FUNCTION))
        return calls

    def calls_of(self, functions: set[str]) -> Iterator[Node]:
        """Yield the calls of the functions that `_function_of` has named so."""
        words = {word for function in functions for word in (function, *re.findall(r"[\w$]+", function)[-2:])}
        words.update(
            name for name, declared in self._scopes.imports() if self._imported_function(declared) in functions
        )
        return (call for call in self._script.calls_named(words) if self._function_of(call) in functions)

    def read(self, call: Node) -> Iterator[tuple[_Sender, NamedCall]]:
        """Yield each name that a call is given, as a string or in a message."""
        self._evaluator.reset_steps()
        arguments = self._evaluator.evaluate_arguments(call, Frame(self._script))[:_MAX_ARGUMENTS]
        name, function = self._script.callee_name(call), self._function_of(call)
        if not function or name in _LISTENERS or builtins.call(name, None, arguments, self._members):
            return
        for position, argument in enumerate(arguments):
            following = (*arguments, UNDEFINED)[position + 1]
            for name in _names_in(argument):
                yield _Sender(function, position), NamedCall(name, tuple(self._members.keys(following)))
            bodies = (self._members.get(argument, key) for key in _BODY_KEYS if key in self._members.keys(argument))
            for message in (argument, *bodies):
                yield from self._read_message(function, message)

    def _read_message(self, function: str, message: Value) -> Iterator[tuple[_Sender, NamedCall]]:
        members = self._members
        for key in members.keys(message):
            if key in self._keys:
                holder = members.get(message, self._keys[key]) if self._keys[key] else message
                fields = tuple(name for name in members.keys(holder) if holder is not message or name != key)
                for name in _names_in(members.get(message, key)):
                    yield _Sender(function, key), NamedCall(name, fields)

    def _function_of(self, call: Node) -> str:
        """Name the function of a call so that other scripts agree. It starts with text that all those scripts have."""
        callee, name = callee_of(call), self._script.callee_name(call)
        if callee is None or not name or len(name) > 2:
            return name
        if callee.type != "identifier":  # a minifier's name, which only its owner tells apart from others
            return name if len(name) > 1 else f"{self._script.url} {self._script.text(callee)}"
        declaration = self._scopes.find(name, callee)
        imported = declaration and self._imported_function(declaration)
        return imported or f"{self._script.url} {name} {declaration and declaration.scope.start_byte}"

    def _imported_function(self, declaration: Declaration) -> str:
        if not declaration.imported_from:
            return ""
        module = urljoin(self._script.url, declaration.imported_from)
        return f"{module.rpartition('/')[2]} {declaration.keys}"


def _names_in(value: Value) -> Iterator[str]:
    for text in texts_of(value):
        if text.known and CALL_NAME.fullmatch(text.known) and not looks_random(text.known):
            yield text.known
