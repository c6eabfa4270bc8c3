"""The further scripts that a script loads."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from tree_sitter import Node

from har_to_tools.javascript.evaluator import STEPS, Evaluator
from har_to_tools.javascript.script import FUNCTIONS, Script, ancestors, children, field
from har_to_tools.javascript.values import Constant, Frame, Text, Value, texts

_SCRIPT_NAME = re.compile(rb"[^\s]{0,300}\.m?js(?:\?[^\s]*)?$")
_MAX_CHUNKS = 5_000


def chunks_of(script: Script) -> Iterator[str]:
    evaluator = Evaluator({script.url: script})
    mappers: dict[Node, None] = {}
    for literal in script.literals(_SCRIPT_NAME):
        holder = literal.parent
        is_dynamic = (
            holder and holder.type == "arguments" and holder.parent and script.callee_name(holder.parent) == "import"
        )
        if holder and (is_dynamic or holder.type in ("import_statement", "export_statement")):
            if not any(one.type == "template_substitution" for one in literal.children):
                yield urljoin(script.url, script.literal(literal))
        elif function := next((one for one in ancestors(literal) if one.type in FUNCTIONS), None):
            mappers[function] = None
    for function in mappers:
        yield from _of_webpack(function, script, evaluator)


def _of_webpack(function: Node, script: Script, evaluator: Evaluator) -> Iterator[str]:
    """webpack has one function from a chunk's id to its file, and the ids are the keys of its tables."""
    body, frame = field(function, "body"), Frame(script)
    is_named = function.parent and script.text(field(function.parent, "left")).endswith(".u")
    if not body or not (is_named or re.search(rb"\.p ?\+", script.source[body.start_byte : body.start_byte + 80])):
        return
    results = (
        [body] if body.type != "statement_block" else [one for part in children(body)[-1:] for one in children(part)]
    )
    for result in results:
        for chunk in _ids(result, script)[:_MAX_CHUNKS]:
            evaluator.steps = STEPS
            for text in texts(evaluator.value(result, frame.calling(function, [chunk], None))):
                if "\0" not in (name := text.outline.lstrip("\0")):
                    yield _located(name, script, evaluator)


def _ids(expression: Node, script: Script) -> list[Value]:
    keys, pending = dict[str, None](), [expression]
    while pending:
        node = pending.pop()
        pending += children(node)
        if node.type in ("pair", "number"):
            keys[script.key(field(node, "key") or node)] = None
    return [Constant(int(key)) if key.isdecimal() else Text((key,)) for key in keys]


def _located(name: str, script: Script, evaluator: Evaluator) -> str:
    """Under the public path, if the code states it; or else where this script's own address suggests."""
    for assignment in script.assignments.get(".p", [])[:8]:
        for text in texts(evaluator.value(assignment, Frame(script))):
            if text.fixed and text.fixed.endswith("/") and text.fixed.startswith(("/", "http")):
                return urljoin(urljoin(script.url, text.fixed), name)
    folder = name.partition("/")[0] if "/" in name else ""
    root, found, _ = script.url.partition("?")[0].rpartition(f"/{folder}/")
    return f"{root}/{name}" if folder and found else urljoin(script.url, name)
