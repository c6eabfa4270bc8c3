"""GraphQL documents in a script: as text, or compiled to their syntax tree."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from graphql import GraphQLError, parse, print_ast
from graphql.language import ast
from graphql.pyutils import camel_to_snake
from tree_sitter import Node

from har_to_tools.javascript.script import Script, children, field
from har_to_tools.protocols.graphql import GraphQLCall, read_call
from har_to_tools.protocols.graphql_document import MAX_TOKENS

_DOCUMENT = re.compile(
    rb"(?:\s|\\[nrt]|#[^\n]{0,200}\n|\$\{[\w$.]{1,80}\})*+(?:query|mutation|subscription|fragment)[\s({].*\}", re.S
)
_COMPILED = re.compile(rb"Document$")
_SPREAD = re.compile(r"\.\.\.(\w+)")


def graphql_calls(scripts: Iterable[Script]) -> list[GraphQLCall]:
    """A fragment is often in another string than the operations that use it, so all are pooled."""
    fragments: dict[str, str] = {}
    operations: dict[str, None] = {}
    for definition in (one for script in scripts for document in _documents(script) for one in document.definitions):
        with suppress(TypeError, AttributeError):  # an object that only looks like a tree
            if isinstance(definition, ast.FragmentDefinitionNode):
                fragments.setdefault(definition.name.value, print_ast(definition))
            elif isinstance(definition, ast.OperationDefinitionNode):
                operations[print_ast(definition)] = None
    calls: list[GraphQLCall] = []
    for operation in operations:
        parts, used = [operation], set[str]()
        for part in parts:
            wanted = sorted(set(_SPREAD.findall(part)) - used)
            used.update(wanted)
            parts += [fragments.get(name, "") for name in wanted]
        # `@client` fields never leave the browser, and `__schema` is a tool's own query.
        if all(parts) and not re.search(r"@client\b|__schema\b", text := "\n".join(parts)):
            calls += [call] if (call := read_call({"query": text})) and call.document else []
    return calls


def _documents(script: Script) -> Iterator[ast.DocumentNode]:
    for literal in script.literals(_DOCUMENT):
        with suppress(GraphQLError, RecursionError):
            yield parse(script.literal(literal), no_location=True, max_tokens=MAX_TOKENS)
    for literal in script.literals(_COMPILED):
        holder = literal.parent and literal.parent.parent
        with suppress(TypeError, ValueError, RecursionError):
            if holder and isinstance(tree := _tree(holder, script), ast.DocumentNode) and tree.definitions:
                yield tree


def _tree(node: Node, script: Script) -> Any:
    if node.type == "array":
        return tuple(_tree(one, script) for one in children(node) if one.type == "object")
    if node.type != "object":
        return (
            {"!0": True, "true": True, "!1": False, "false": False}.get(script.text(node), script.key(node))
            if node.type != "string"
            else script.literal(node)
        )
    pairs = ((script.key(field(one, "key")), field(one, "value")) for one in children(node))
    fields = {camel_to_snake(key): _tree(value, script) for key, value in pairs if value and key != "loc"}
    kind = getattr(ast, f"{fields.pop('kind', '')}Node", None)
    if kind is None or kind is ast.Node:
        raise ValueError("no node of GraphQL")
    if "operation" in fields:
        fields["operation"] = ast.OperationType(fields["operation"])
    return kind(**fields)
