"""Finds the GraphQL documents in scripts, written as text or compiled to a syntax tree."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from graphql import GraphQLError, parse, print_ast
from graphql.language import ast
from graphql.pyutils import camel_to_snake

from har_to_tools.javascript.script import Script, children, field
from har_to_tools.javascript.tree import Node
from har_to_tools.protocols.graphql_document import MAX_TOKENS

_DOCUMENT_TEXT = re.compile(
    rb"(?:\s|\\[nrt]|#[^\n]{0,200}\n|\$\{[\w$.]{1,80}\})*+(?:query|mutation|subscription|fragment)[\s({].*\}", re.S
)
_DOCUMENT_KIND = re.compile(rb"Document$")  # as in `{kind: "Document", definitions: [...]}`
_FRAGMENT_SPREAD = re.compile(r"\.\.\.(\w+)")
# `@client` fields never leave the browser, and `__schema` is the query of a development tool.
_NOT_FOR_THE_API = re.compile(r"@client\b|__schema\b")
_BOOLEANS = {"!0": True, "true": True, "!1": False, "false": False}


def find_graphql_queries(scripts: Iterable[Script]) -> list[str]:
    """Return the text of each GraphQL operation in the scripts, together with the fragments that it uses."""
    # A fragment is often in another string than its operations, so all definitions are collected first.
    fragments: dict[str, str] = {}
    operations: dict[str, None] = {}
    for definition in _find_definitions(scripts):
        with suppress(TypeError, AttributeError):  # an object that only looks like a syntax tree
            if isinstance(definition, ast.FragmentDefinitionNode):
                fragments.setdefault(definition.name.value, print_ast(definition))
            elif isinstance(definition, ast.OperationDefinitionNode):
                operations[print_ast(definition)] = None
    queries = (_add_fragments(operation, fragments) for operation in operations)
    return [query for query in queries if query and not _NOT_FOR_THE_API.search(query)]


def _add_fragments(operation: str, fragments: dict[str, str]) -> str | None:
    """Return the operation followed by the fragments that it needs, or None if any is missing."""
    definitions = [operation]
    added: set[str] = set()
    for definition in definitions:  # the list grows during the loop
        needed = sorted(set(_FRAGMENT_SPREAD.findall(definition)) - added)
        added.update(needed)
        definitions += [fragments.get(name, "") for name in needed]
    return "\n".join(definitions) if all(definitions) else None


def _find_definitions(scripts: Iterable[Script]) -> Iterator[ast.DefinitionNode]:
    for script in scripts:
        for document in _find_documents(script):
            yield from document.definitions


def _find_documents(script: Script) -> Iterator[ast.DocumentNode]:
    for literal in script.literals_matching(_DOCUMENT_TEXT):
        with suppress(GraphQLError, RecursionError):
            yield parse(script.string_value(literal), no_location=True, max_tokens=MAX_TOKENS)
    for literal in script.literals_matching(_DOCUMENT_KIND):
        compiled = literal.parent and literal.parent.parent
        if compiled is None:
            continue
        with suppress(TypeError, ValueError, RecursionError):
            document = _build_ast(compiled, script)
            if isinstance(document, ast.DocumentNode) and document.definitions:
                yield document


def _build_ast(node: Node, script: Script) -> Any:
    """Convert a compiled document, which is a JavaScript object literal, to the nodes of graphql-core."""
    if node.type == "array":
        return tuple(_build_ast(item, script) for item in children(node) if item.type == "object")
    if node.type == "string":
        return script.string_value(node)
    if node.type != "object":
        return _BOOLEANS.get(script.text(node), script.key(node))
    fields = {}
    for pair in children(node):
        key, value = script.key(field(pair, "key")), field(pair, "value")
        if value and key != "loc":
            fields[camel_to_snake(key)] = _build_ast(value, script)
    node_class = getattr(ast, f"{fields.pop('kind', '')}Node", None)
    if node_class is None or node_class is ast.Node:
        raise ValueError("not a GraphQL node")
    if "operation" in fields:
        fields["operation"] = ast.OperationType(fields["operation"])
    return node_class(**fields)
