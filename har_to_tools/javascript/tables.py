"""Reads the tables in which an app keeps its endpoints, for a generic client to look them up by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from har_to_tools.javascript.calls import URL_KEY, URL_KEYS, ScriptRequest, prepend_base_url
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.script import FUNCTIONS, Script, ancestors, arguments_of, field, places_of_property
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.urls import parse_url_template
from har_to_tools.javascript.values import Definition, Frame, Text, Unknown, Value, known_string, texts_of

_METHOD = "(GET|POST|PUT|PATCH|DELETE)"
_METHOD_PREFIX = re.compile(rf"{_METHOD}(?:: ?| )(?=/)")  # `PATCH:/things/:id` or `GET /things/{id}`
_STATES_METHOD = re.compile(rf"{_METHOD}(?:$|(?:: ?| )/\S*$)".encode(), re.I)
_PATH = re.compile(rb"(?:\$\{[^}]{0,80}\})?/[\w${:]\S*$")
_MEMBER = re.compile(r"[A-Za-z_$][\w$]*")
_BASE_URL_KEY = re.compile(r"base|prefix|root|gateway|api|url", re.I)
_BASE_URL = re.compile(r"(?:\0|https?://[^/\s]+)?(?:/[\w.\0-]+)*/?")
_NOT_SENT = re.compile(r"/[\w-]+/\.\.(?=/)|(?<=\w)\?(?=/|$)")  # a step back, and the mark of an optional `:parameter?`
# The nodes between a path and the entry that gives it.
_INSIDE_ENTRY = ("binary_expression", "parenthesized_expression", "return_statement", "statement_block", *FUNCTIONS)
_MIN_ENTRIES = 2
_MAX_ENTRY_DEPTH = 6
_UNKNOWN_ARGUMENTS = (Unknown(),) * 6


def find_path_lookups(scripts: Collection[Script]) -> dict[Script, list[Node]]:
    """Return the places that may take a path from a table, as `paths.runs.detail(id)` does.

    Such a table does not say whether it holds pages, files or endpoints. Only the call that gets the path shows that.
    """
    names: set[str] = set()
    for script in scripts:
        entries = dict.fromkeys(filter(None, map(_entry_of, script.literals_matching(_PATH))))
        sizes = Counter(entry.parent for entry in entries)
        names.update(_key_of(entry, script) for entry in entries if sizes[entry.parent] >= _MIN_ENTRIES)
    names.difference_update(URL_KEYS)
    lookups = defaultdict(list)
    for name in sorted(filter(_MEMBER.fullmatch, names)):
        for node, script in places_of_property(name, scripts):
            lookups[script].append(node)
    for nodes in lookups.values():
        nodes.sort(key=attrgetter("start_byte"))
    return lookups


def find_method_literals(script: Script) -> list[Node]:
    """Return the strings that are an HTTP method, or a method and a path."""

    def may_be_used(start: int, end: int) -> bool:  # `{delete: "Delete"}` is a translation
        key = script.key_of_value(start, end)
        return key in ("", "method") or bool(URL_KEY.fullmatch(key)) or b"/" in script.source[start:end]

    return list(script.literals_matching(_STATES_METHOD, may_be_used))


class EndpointTables:
    """The endpoints of one script that state their own method: `"PATCH:/things/:id"`, or `{path, method}`."""

    def __init__(self, script: Script, evaluator: Evaluator, method_literals: list[Node]) -> None:
        self._script = script
        self._evaluator = evaluator
        self._members = evaluator.members
        self._literals = method_literals
        self.entries: set[Node] = set()  # the objects that `find_requests` has read as entries

    def find_requests(self) -> Iterator[ScriptRequest]:
        """Yield the request of each entry, and of each call such as `request("GET /things")`."""
        tables: Counter[Node] = Counter()
        for literal in self._literals:
            entry = _entry_of(literal)
            if entry and entry.parent and _key_of(entry, self._script) == "method":
                entry = _entry_of(entry.parent)
            elif not _METHOD_PREFIX.match(self._script.string_value(literal)):
                continue
            elif (call := literal.parent and literal.parent.parent) and arguments_of(call)[:1] == [literal]:
                self._evaluator.reset_steps()
                yield from _requests(self._read_entry(self._evaluator.evaluate(literal, Frame(self._script))), None)
            if entry and entry.parent:
                tables[entry.parent] += 1
        for table, count in tables.items():
            if count >= _MIN_ENTRIES:
                yield from self._read_table(Definition(table, Frame(self._script)))

    def _read_table(self, table: Definition) -> Iterator[ScriptRequest]:
        """Read a table in which some entries state a method. If it holds little but paths, the others are GETs."""
        entries = {}
        for name in self._members.keys(table):
            self._evaluator.reset_steps()
            entry = self._members.get(table, name)
            if isinstance(entry, Definition) and entry.node.type in FUNCTIONS:
                entry = self._evaluator.invoke(entry, _UNKNOWN_ARGUMENTS)
            entries[name] = entry, self._read_entry(entry)
        if 2 * sum(bool(endpoints) for _, endpoints in entries.values()) <= len(entries):
            return
        base_url = self._base_url_beside(table)
        for name, (entry, endpoints) in entries.items():
            if isinstance(entry, Definition):
                if base_url is None and "method" in self._members.keys(entry):
                    continue  # it is read like any other options object, with its arguments
                self.entries.add(entry.node)
            yield from (replace(request, class_method=name) for request in _requests(endpoints, base_url))

    def _read_entry(self, entry: Value) -> list[tuple[str, Text]]:
        """Return the method and the path of each endpoint that an entry may be."""
        method = "GET"
        if keys := self._members.keys(entry):
            if "method" in keys:
                method = (known_string(self._members.get(entry, "method")) or "").upper()
            key = next((key for key in URL_KEYS if key in keys), "")
            entry = self._members.get(entry, key) if key and re.fullmatch(_METHOD, method) else Unknown()
        endpoints = []
        for text in texts_of(entry):
            if match := _METHOD_PREFIX.match(text.outline):
                endpoints.append((match[1], Text((str(text.parts[0])[match.end() :], *text.parts[1:]))))
            elif text.outline.startswith("/"):
                endpoints.append((method, text))
        return endpoints

    def _base_url_beside(self, table: Definition) -> Text | None:
        """Return the base URL in settings such as `{gateway: "/api", endpoints: table}`."""
        pair = table.node.parent
        if pair is None or pair.type != "pair" or pair.parent is None:
            return None
        settings = Definition(pair.parent, table.frame)
        for key in filter(_BASE_URL_KEY.search, self._members.keys(settings)):
            for text in texts_of(self._members.get(settings, key)):
                if "/" in text.outline and _BASE_URL.fullmatch(text.outline):
                    return text
        return None


def _requests(endpoints: list[tuple[str, Text]], base_url: Text | None) -> Iterator[ScriptRequest]:
    for method, path in endpoints:
        url = prepend_base_url(base_url, path) if base_url else path
        parts = (_NOT_SENT.sub("", part) if isinstance(part, str) else part for part in url.parts)
        if template := parse_url_template(Text(tuple(parts))):
            yield ScriptRequest(method, template, base_url is not None, template.query_names)


def _entry_of(node: Node) -> Node | None:
    """Return the `key: value` of an object whose value is this node, or a function that returns it."""
    for ancestor in islice(ancestors(node), _MAX_ENTRY_DEPTH):
        if ancestor.type == "pair":
            return None if field(ancestor, "key") == node else ancestor
        if ancestor.type not in _INSIDE_ENTRY:
            break
    return None


def _key_of(entry: Node, script: Script) -> str:
    return script.key(field(entry, "key"))
