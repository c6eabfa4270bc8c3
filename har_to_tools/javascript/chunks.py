"""Finds the scripts that a script loads: ES imports, and webpack's lazy chunks."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.script import FUNCTIONS, Script, children, enclosing, field, last_child
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import GAP, Constant, Frame, Text, Value, texts_of

_SCRIPT_NAME = re.compile(rb"(?=\S*+$)\S{0,300}\.m?js(?:\?[^\s]*)?$")
_ADDS_PUBLIC_PATH = re.compile(rb"\.p ?\+")
_BODY_START_BYTES = 80
_MAX_CHUNKS = 5_000
_MAX_PUBLIC_PATH_ASSIGNMENTS = 8


def find_chunk_urls(script: Script) -> Iterator[str]:
    """Yield the URL of each script that this script may load."""
    functions: dict[Node, None] = {}
    for literal in script.literals_matching(_SCRIPT_NAME):
        if _is_import_source(literal, script):
            if not any(part.type == "template_substitution" for part in children(literal)):
                yield urljoin(script.url, script.string_value(literal))
        elif function := enclosing(literal, FUNCTIONS):
            functions[function] = None
    evaluator = Evaluator({script.url: script})
    for function in functions:
        yield from _webpack_chunk_urls(function, script, evaluator)


def _is_import_source(literal: Node, script: Script) -> bool:
    parent = literal.parent
    if parent is None:
        return False
    if parent.type == "arguments" and parent.parent:
        return script.callee_name(parent.parent) == "import"
    return parent.type in ("import_statement", "export_statement")


def _webpack_chunk_urls(function: Node, script: Script, evaluator: Evaluator) -> Iterator[str]:
    """If this is webpack's function from a chunk's ID to its file name, evaluate it for each ID."""
    body = field(function, "body")
    if body is None or not _is_chunk_function(function, body, script):
        return
    results = children(last_child(body)) if body.type == "statement_block" else [body]
    for result in results:
        for chunk_id in _chunk_ids(result, script)[:_MAX_CHUNKS]:
            evaluator.reset_steps()
            frame = Frame(script).enter(function, [chunk_id], None)
            for text in texts_of(evaluator.evaluate(result, frame)):
                file_name = text.outline.lstrip(GAP)
                if GAP not in file_name:
                    yield _chunk_url(file_name, script, evaluator)


def _is_chunk_function(function: Node, body: Node, script: Script) -> bool:
    """Whether the function is assigned to webpack's `.u`, or starts by adding the public path, `.p`."""
    if function.parent and script.text(field(function.parent, "left")).endswith(".u"):
        return True
    return _ADDS_PUBLIC_PATH.search(script.source, body.start_byte, body.start_byte + _BODY_START_BYTES) is not None


def _chunk_ids(expression: Node, script: Script) -> list[Value]:
    """Return the keys of the tables in an expression, and the numbers in it."""
    keys: dict[str, None] = {}
    pending = [expression]
    while pending:
        node = pending.pop()
        pending += children(node)
        if node.type in ("pair", "number"):
            keys[script.key(field(node, "key") or node)] = None
    return [Constant(int(key)) if key.isdecimal() else Text((key,)) for key in keys]


def _chunk_url(file_name: str, script: Script, evaluator: Evaluator) -> str:
    """Resolve a chunk's file name against the public path if the code states it, or else by the script's own URL."""
    for assignment in script.assignments(".p", limit=_MAX_PUBLIC_PATH_ASSIGNMENTS):
        for text in texts_of(evaluator.evaluate(assignment, Frame(script))):
            public_path = text.known or ""
            if public_path.endswith("/") and public_path.startswith(("/", "http")):
                return urljoin(urljoin(script.url, public_path), file_name)
    # Seen from `/app/static/js/main.js`, the chunk `static/js/1.js` is `/app/static/js/1.js`.
    first_segment = file_name.partition("/")[0] if "/" in file_name else ""
    base_url, separator, _ = script.url.partition("?")[0].rpartition(f"/{first_segment}/")
    if first_segment and separator:
        return f"{base_url}/{file_name}"
    return urljoin(script.url, file_name)
