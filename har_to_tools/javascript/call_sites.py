"""Selects the places in a script that may send a request. A bundled script has too many calls to evaluate them all."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, filterfalse, islice
from operator import attrgetter

from har_to_tools.javascript.calls import URL_KEY, URL_KEYS, CallTracer, ScriptRequest, may_send_request
from har_to_tools.javascript.evaluator import MAX_FUNCTION_BYTES, Evaluator
from har_to_tools.javascript.script import (
    CALLS,
    FUNCTIONS,
    Script,
    ancestors,
    arguments_of,
    calls_in,
    children,
    enclosing,
    field,
    nodes_within,
)
from har_to_tools.javascript.tables import EndpointTables, find_method_literals
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import Definition, Frame, Instance, known_string

_PATH_LITERAL = re.compile(rb"(?:\$\{[^}]{0,80}\}|\.|https?://[\w.:-]+)?/[\w${:]|[\w-]+/[\w${:-][^\s]*$|[\w-]+/$")
_API_PREFIX = re.compile(r"(/[\w.-]+)*/(api|rest|v\d+)/")
_SERVICE_PATH = re.compile(r"/?[a-z][\w/-]*")
_PART_OF_A_PATH = re.compile(r"[\w/-]*")
_GENERATED_CALL = re.compile(r"\b(method|url): ?.[A-Z/]")  # generated clients state the method and URL as data
# The nodes that pass a string inside them on to the expression around them.
_PASS_STRING_ON = (
    "binary_expression",
    "template_substitution",
    "template_string",
    "ternary_expression",
    "parenthesized_expression",
    "arguments",
    "member_expression",
    "object",
    "array",
)
_MAX_ENCLOSING_CALLS = 9
_MAX_CALL_TEXT = 300
_MAX_SUBCLASS_LITERALS = 4
_MAX_BASE_CLASS_CALLS = 200


def find_requests(script: Script, evaluator: Evaluator, path_lookups: list[Node]) -> Iterator[ScriptRequest]:
    """Yield the requests that one script sends. A request may occur more than once.

    `path_lookups` are the places where it may take a path from a table.
    """
    tracer, frame = CallTracer(evaluator), Frame(script)
    method_literals = find_method_literals(script)
    tables = EndpointTables(script, evaluator, method_literals)
    yield from tables.find_requests()
    sending_calls, configs = set(), []
    for node, is_doubtful in _find_candidates(script, (*path_lookups, *method_literals)):
        if node.type == "object":
            configs.append((node, is_doubtful))
            continue
        evaluator.reset_steps()
        requests = tracer.trace_call(node, frame)
        if requests := [request for request in requests if not is_doubtful or request.url.has_slash]:
            sending_calls.add(node)
            class_method = _enclosing_method_name(node, script)
            yield from (replace(request, class_method=class_method) for request in requests)
    for config, is_doubtful in configs:
        evaluator.reset_steps()
        is_traced_argument = config.parent is not None and config.parent.parent in sending_calls
        if not is_traced_argument and config not in tables.entries:
            requests = tracer.trace_config(Definition(config, frame))
            yield from (request for request in requests if not is_doubtful or request.url.has_slash)
    sending_in_order = sorted(sending_calls, key=attrgetter("start_byte"))
    for cls in _find_subclasses(script):
        evaluator.reset_steps()
        if not nodes_within(sending_in_order, cls):
            yield from _find_inherited_requests(Definition(cls, frame), evaluator, tracer)


def _find_subclasses(script: Script) -> Iterator[Node]:
    for offset in script.offsets_of("extends"):
        keyword = script.word_at(offset, "extends")
        if keyword and (heritage := keyword.parent) and heritage.type == "class_heritage" and heritage.parent:
            yield heritage.parent


def _find_candidates(script: Script, weak_clues: Iterable[Node]) -> Iterator[tuple[Node, bool]]:
    """Yield the calls that may send a request and the objects that may describe one, and whether each is doubtful.

    A word beside a method is no path: `can("orders", "delete")`.
    """
    likely = chain(script.calls_where(may_send_request), _find_uses_of_paths(script))
    doubtful = (node for clue in weak_clues for node in _find_uses(clue, script))
    seen: set[Node] = set()
    for nodes in (likely, doubtful):
        for node in filterfalse(seen.__contains__, nodes):
            seen.add(node)
            yield node, nodes is doubtful


def _find_uses_of_paths(script: Script) -> Iterator[Node]:
    def may_be_used(start: int, end: int) -> bool:  # `{missing: "N/A"}` is a translation
        key = script.key_of_value(start, end)
        return key in ("", "method") or bool(URL_KEY.fullmatch(key)) or script.source[start + 1] in b"/$"

    wrapper_names = set()
    for literal in script.literals_matching(_PATH_LITERAL, may_be_used):
        yield from _find_uses(literal, script)
        if name := _prefixing_function_name(literal, script):
            wrapper_names.add(name)
    yield from filter(_has_string_argument, script.calls_named(wrapper_names))


def _find_uses(clue: Node, script: Script) -> Iterator[Node]:
    """Yield the calls and the options objects that a path or a method may go into."""
    call_count = 0
    for node in ancestors(clue):
        if node.type == "pair" and node.parent:
            key = script.key(field(node, "key"))
            if key in (*URL_KEYS, "method"):
                yield node.parent
            elif not URL_KEY.fullmatch(key):
                return
        elif node.type in CALLS:
            yield node
            call_count += 1
            if call_count == _MAX_ENCLOSING_CALLS:
                return
        elif node.type in ("variable_declarator", "assignment_expression"):
            # From a variable, the path can go anywhere in its function.
            function = enclosing(node, FUNCTIONS)
            if function and function.end_byte - function.start_byte <= MAX_FUNCTION_BYTES // 2:
                yield from calls_in(function)
                yield from _returned_objects(function)
            return
        elif node.type not in _PASS_STRING_ON:
            return


def _returned_objects(function: Node) -> Iterator[Node]:
    body = field(function, "body")
    if body is None:
        return
    for statement in children(body):
        if statement.type == "return_statement" and children(statement):
            result = children(statement)[-1]
            if result.type == "sequence_expression":
                result = children(result)[-1]
            if result.type == "object":
                yield result


def _prefixing_function_name(literal: Node, script: Script) -> str:
    """If the literal is an API prefix, as in `/api/${name}`, return the name of the function that completes it."""
    if not _API_PREFIX.fullmatch(script.string_value(literal)):
        return ""
    function = enclosing(literal, FUNCTIONS)
    if function is None:
        return ""
    for node in (function, function.parent):
        if node and (name := field(node, "name") or field(node, "key")):
            return script.key(name)
    return ""


def _has_string_argument(call: Node) -> bool:
    return any("string" in argument.type for argument in arguments_of(call))


def _enclosing_method_name(call: Node, script: Script) -> str:
    """Return the name of the class method around a call. It is "" if there is none, or if the code is generated."""
    method = enclosing(call, ("method_definition",))
    if method is None or method.parent is None or method.parent.type != "class_body":
        return ""
    if _GENERATED_CALL.search(script.text(call)[:_MAX_CALL_TEXT]):
        return ""
    return script.key(field(method, "name"))


def _find_inherited_requests(subclass: Definition, evaluator: Evaluator, tracer: CallTracer) -> Iterator[ScriptRequest]:
    """Yield the requests of a service class that only names its path, and inherits its calls."""
    script = subclass.frame.script
    literals = islice(script.literals_in(subclass.node), _MAX_SUBCLASS_LITERALS)
    names = [literal for literal in literals if _PART_OF_A_PATH.fullmatch(script.string_value(literal))]
    if not names:
        return
    _, *base_classes = evaluator.members.class_chain(subclass)
    inherited = [
        (base, list(islice(base.frame.script.calls_where(may_send_request, base.node), _MAX_BASE_CLASS_CALLS)))
        for base in base_classes
    ]
    if not any(calls for _, calls in inherited):
        return
    strings = (known_string(evaluator.evaluate(name, subclass.frame)) or "" for name in names)
    if not any(map(_SERVICE_PATH.fullmatch, strings)):
        return
    for base, calls in inherited:
        frame = Frame(base.frame.script, base.frame.arguments, Instance(subclass))
        for call in calls:
            evaluator.reset_steps()
            yield from tracer.trace_call(call, frame)
