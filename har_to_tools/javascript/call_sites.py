"""The places in a script that may send a request. A bundle has too many calls to evaluate them all."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from har_to_tools.javascript.calls import FETCHERS, STREAMS, URL_KEYS, VERB, Sent, Tracer
from har_to_tools.javascript.evaluator import MAX_FUNCTION_BYTES, STEPS, Evaluator
from har_to_tools.javascript.script import FUNCTIONS, Script, ancestors, arguments_of, field
from har_to_tools.javascript.values import Frame, Instance, Written, fixed

_PATH = re.compile(rb"(?:\$\{[^}]{0,80}\}|\.|https?://[\w.:-]+)?/[\w${:]|[\w-]+/[\w${:-][^\s]*$|[\w-]+/$")
_CARRIES_TEXT = (
    "binary_expression",
    "template_substitution",
    "template_string",
    "ternary_expression",
    "parenthesized_expression",
)


def sent_from(script: Script, evaluator: Evaluator) -> Iterator[Sent]:
    tracer, frame = Tracer(evaluator), Frame(script)
    calls = dict.fromkeys(call for call in script.all("call") if _may_send(script.callee_name(call)))
    configs: dict[Node, None] = {}
    paths = list(script.literals(_PATH))
    for literal in paths:
        for node in _users(literal, script):
            (configs if node.type == "object" else calls)[node] = None
    wrappers = {name for literal in paths if (name := _completed_by(literal, script))}
    calls |= dict.fromkeys(call for call in script.all("call") if wrappers and _gives_a_word(call, wrappers, script))
    sending = set()
    for call in calls:
        evaluator.steps = STEPS
        if found := tracer.sent_by(call, frame):
            sending.add(call)
            yield from (replace(one, member=_member_around(call, script)) for one in found)
    for config in configs:
        evaluator.steps = STEPS
        if config.parent is None or config.parent.parent not in sending:
            yield from tracer.described_by(Written(config, frame))
    for node in script.all("class"):
        evaluator.steps = STEPS
        if any(one.type == "class_heritage" for one in node.children) and sending.isdisjoint(script.all("call", node)):
            yield from _inherited(Written(node, frame), evaluator, tracer)


def _completed_by(literal: Node, script: Script) -> str:
    """The name of the function that puts its caller's text after this prefix, as in `/api/${name}`."""
    if not re.fullmatch(r"(/[\w.-]+)*/(api|rest|v\d+)/", script.literal(literal)):
        return ""
    function = next((one for one in ancestors(literal) if one.type in FUNCTIONS), None)
    names = (field(one, key) for one in (function, function and function.parent) if one for key in ("name", "key"))
    return script.key(next(filter(None, names), None))


def _gives_a_word(call: Node, wrappers: set[str], script: Script) -> bool:
    return script.callee_name(call) in wrappers and any("string" in one.type for one in arguments_of(call))


def _member_around(call: Node, script: Script) -> str:
    """Empty for a generated client, which shows by stating its methods as data."""
    method = next((one for one in ancestors(call) if one.type == "method_definition"), None)
    is_in_class = method and method.parent and method.parent.type == "class_body"
    is_generated = re.search(r"\b(method|url): ?.[A-Z/]", script.text(call)[:300])
    return script.key(field(method, "name")) if method and is_in_class and not is_generated else ""


def _may_send(name: str) -> bool:
    return name in FETCHERS or name in STREAMS or name == "open" or VERB.fullmatch(name) is not None


def _users(literal: Node, script: Script) -> Iterator[Node]:
    """The calls and option objects that a path goes into."""
    calls = 0
    for node in ancestors(literal):
        if node.type == "pair" and script.key(field(node, "key")) in URL_KEYS and node.parent:
            yield node.parent
        elif node.type in ("call_expression", "new_expression"):
            yield node
            if (calls := calls + 1) > 8:
                return
        elif node.type in ("variable_declarator", "assignment_expression"):
            holder = next((one for one in ancestors(node) if one.type in FUNCTIONS), None)
            if holder and holder.end_byte - holder.start_byte <= MAX_FUNCTION_BYTES // 2:
                yield from script.all("call", holder)
                yield from _returned_objects(holder)
            return
        elif node.type not in (*_CARRIES_TEXT, "arguments", "member_expression", "object", "array"):
            return


def _returned_objects(function: Node) -> Iterator[Node]:
    body = field(function, "body")
    for statement in body.named_children if body else ():
        returned = statement.named_children[-1:] if statement.type == "return_statement" else ()
        for node in returned:
            last = node.named_children[-1] if node.type == "sequence_expression" else node
            if last.type == "object":
                yield last


def _inherited(subclass: Written, evaluator: Evaluator, tracer: Tracer) -> Iterator[Sent]:
    """A service that only names its path gets its calls from the class that it extends."""
    script = subclass.frame.script
    if not any(
        re.fullmatch(r"/?[a-z][\w/-]*", fixed(evaluator.value(one, subclass.frame)) or "")
        for one in script.all("literal", subclass.node)[:4]
    ):
        return
    for parent in list(evaluator.members.lineage(subclass))[1:]:
        frame = Frame(parent.frame.script, parent.frame.arguments, Instance(subclass))
        for call in frame.script.all("call", parent.node)[:200]:
            if _may_send(frame.script.callee_name(call)):
                evaluator.steps = STEPS
                yield from tracer.sent_by(call, frame)
