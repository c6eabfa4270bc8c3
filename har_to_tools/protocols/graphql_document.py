"""Parsing a GraphQL document: its operation, its variables, and a copy that is safe to publish."""

import gc
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from graphql import GraphQLError, Visitor, parse, parse_type, print_ast, value_from_ast_untyped, visit
from graphql.language import ast

from har_to_tools.catalog.model import Schema
from har_to_tools.words.verbs import possible_write_verb, verb_words, write_verb

MAX_TOKENS = 100_000
_MAX_FIELDS_IN_NAME = 3
_MAX_NAMESPACE_DEPTH = 6
_MAX_NAMESPACED_FIELDS = 5_000  # fragments can multiply
# Numbers up to these lengths are settings, such as a page size. Longer ones may be ids.
_MAX_DEFAULT_DIGITS = 3
_MAX_PAGING_DIGITS = 4
SCALARS: dict[str, Schema] = {
    "String": {"type": "string"},
    "ID": {"type": "string"},
    "Int": {"type": "integer"},
    "Float": {"type": "number"},
    "Boolean": {"type": "boolean"},
    "DateTime": {"type": "string", "format": "date-time"},
    "Upload": {"type": "string", "format": "binary"},
}
_NAMED_BY_CLIENT = (ast.OperationDefinitionNode, ast.FragmentDefinitionNode, ast.FragmentSpreadNode, ast.VariableNode)
_PAGING_ARGUMENTS = frozenset(("first", "last", "take", "skip", "limit", "offset", "size", "page", "depth"))


@dataclass(frozen=True)
class GraphQLDocument:
    """One operation of a GraphQL document, with the fragments that it may use."""

    kind: str  # query, mutation or subscription
    name: str
    is_named: bool
    has_mutation: bool  # anywhere in the document, not only in this operation
    fields: tuple[str, ...]  # the root fields
    paths: tuple[str, ...]  # the same, with `session_logout` for what looks like a mutation in a namespace
    text: str  # without comments, defaults or literal values
    variables: Schema
    literals: dict[str, Any]  # the values removed from the text, by the variable that replaces each
    operation: ast.OperationDefinitionNode
    fragments: dict[str, ast.FragmentDefinitionNode]


@lru_cache(maxsize=1024)
def read_document(text: str, operation_name: str | None) -> GraphQLDocument | None:
    """Parse a document and pick its operation by name. None if the text is invalid or has no operation."""
    try:
        return _pick_operation(parse(text, no_location=True, max_tokens=MAX_TOKENS), operation_name)
    except (GraphQLError, RecursionError):
        return None
    finally:
        gc.collect(0)  # the library leaves cycles behind, and a conversion pauses the garbage collector


def _pick_operation(parsed: ast.DocumentNode, operation_name: str | None) -> GraphQLDocument | None:
    operations = [node for node in parsed.definitions if isinstance(node, ast.OperationDefinitionNode)]
    fragments = {node.name.value: node for node in parsed.definitions if isinstance(node, ast.FragmentDefinitionNode)}
    if not operations:
        return None
    named = [node for node in operations if node.name and node.name.value == operation_name] or operations
    # If several could be meant, assume that the server runs the mutation.
    operation = max(named, key=lambda node: node.operation.value == "mutation")
    used = _used_fragments(operation, fragments)
    roots = _selected_fields(operation.selection_set, fragments, set())
    fields = tuple(node.name.value for node in roots)
    paths = _mutation_paths(roots, fragments) if operation.operation.value == "mutation" else fields

    declared = operation.variable_definitions or ()
    extractor = _LiteralExtractor({node.variable.name.value for node in declared})
    clean = visit(replace(operation, variable_definitions=()), extractor)
    clean_fragments = [visit(fragment, extractor) for fragment in used]
    definitions = (*map(_without_data_default, declared), *extractor.definitions)
    clean = replace(clean, variable_definitions=definitions)
    fallback_name = "_".join(dict.fromkeys(paths[:_MAX_FIELDS_IN_NAME])) or "anonymous"
    return GraphQLDocument(
        kind=operation.operation.value,
        name=operation.name.value if operation.name else fallback_name,
        is_named=operation.name is not None,
        has_mutation=any(node.operation.value == "mutation" for node in operations),
        fields=fields,
        paths=paths,
        text="\n\n".join(map(print_ast, (clean, *clean_fragments))),
        variables=_variables_schema(definitions),
        literals=extractor.values,
        operation=operation,
        fragments=fragments,
    )


def _variables_schema(definitions: tuple[ast.VariableDefinitionNode, ...]) -> Schema:
    properties, required = {}, []
    for node in definitions:
        name = node.variable.name.value
        properties[name] = _type_schema(node.type) | {"description": f"GraphQL type {print_ast(node.type)}"}
        if isinstance(node.type, ast.NonNullTypeNode) and node.default_value is None:
            required.append(name)
    schema: Schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema


def chosen_names(text: str) -> set[str]:
    """Return the names that the client chose or filled in. Fields, arguments and types are named by the schema."""
    names: set[str] = set()

    class Finder(Visitor):
        def enter(self, node: ast.Node, *_: Any) -> None:
            if isinstance(node, ast.EnumValueNode):
                names.add(node.value)
            elif isinstance(node, ast.FieldNode) and node.alias:
                names.add(node.alias.value)
            elif isinstance(node, _NAMED_BY_CLIENT) and node.name:
                names.add(node.name.value)

    with suppress(GraphQLError):  # a stored document may have been edited
        visit(parse(text, no_location=True), Finder())
    return names


def rename_chosen(text: str, renamed: dict[str, str]) -> str:
    """Return the document with some of its `chosen_names` replaced."""

    class Renamer(Visitor):
        def leave_name(self, node: ast.NameNode, key: str, parent: ast.Node, *_: Any) -> ast.NameNode | None:
            is_chosen = key == "alias" or isinstance(parent, _NAMED_BY_CLIENT)
            return ast.NameNode(value=renamed[node.value]) if is_chosen and node.value in renamed else None

        def leave_enum_value(self, node: ast.EnumValueNode, *_: Any) -> ast.EnumValueNode:
            return ast.EnumValueNode(value=renamed.get(node.value, node.value))

    return print_ast(visit(parse(text, no_location=True), Renamer()))


def remove_selections(text: str, is_hidden: Callable[[str, str], bool]) -> str:
    """Remove fields from the document. `is_hidden` gets the name of a field and that of its parent field or type."""

    class Remover(Visitor):
        def leave_selection_set(self, node: ast.SelectionSetNode, _: str, parent: Any, *__: Any) -> ast.Node:
            holder = getattr(parent, "type_condition", None) or parent
            holder_name = holder.name.value if getattr(holder, "name", None) else ""
            kept = tuple(
                field
                for field in node.selections
                if not (isinstance(field, ast.FieldNode) and is_hidden((field.alias or field.name).value, holder_name))
            )
            return replace(node, selections=kept or (ast.FieldNode(name=ast.NameNode(value="__typename")),))

    with suppress(GraphQLError):
        parsed = parse(text, no_location=True)
        if (changed := print_ast(visit(parsed, Remover()))) != print_ast(parsed):
            return changed
    return text


def _without_data_default(node: ast.VariableDefinitionNode) -> ast.VariableDefinitionNode:
    """Remove a variable's default value if it may be the user's data."""
    default = node.default_value
    is_small = isinstance(default, ast.IntValueNode) and len(default.value) <= _MAX_DEFAULT_DIGITS
    is_harmless = is_small or isinstance(default, ast.BooleanValueNode | ast.EnumValueNode)
    return node if is_harmless else replace(node, default_value=None)


def _used_fragments(
    operation: ast.OperationDefinitionNode, fragments: dict[str, ast.FragmentDefinitionNode]
) -> list[ast.FragmentDefinitionNode]:
    used: dict[str, ast.FragmentDefinitionNode] = {}
    pending = [operation.selection_set]
    while pending:
        for node in pending.pop().selections:
            if isinstance(node, ast.FragmentSpreadNode):
                if node.name.value in fragments and node.name.value not in used:
                    used[node.name.value] = fragments[node.name.value]
                    pending.append(used[node.name.value].selection_set)
            elif isinstance(node, ast.FieldNode | ast.InlineFragmentNode) and node.selection_set:
                pending.append(node.selection_set)
    return [used[name] for name in sorted(used)]


def _selected_fields(
    selections: ast.SelectionSetNode | None, fragments: dict[str, ast.FragmentDefinitionNode], seen: set[str]
) -> list[ast.FieldNode]:
    fields: list[ast.FieldNode] = []
    for node in selections.selections if selections else ():
        if isinstance(node, ast.FieldNode):
            fields.append(node)
        elif isinstance(node, ast.InlineFragmentNode):
            fields += _selected_fields(node.selection_set, fragments, seen)
        elif isinstance(node, ast.FragmentSpreadNode) and node.name.value in fragments.keys() - seen:
            seen.add(node.name.value)
            fields += _selected_fields(fragments[node.name.value].selection_set, fragments, seen)
    return [node for node in fields if node.name.value != "__typename"]


def _mutation_paths(roots: list[ast.FieldNode], fragments: dict[str, ast.FragmentDefinitionNode]) -> tuple[str, ...]:
    """Name the mutations that a document seems to run, so that two in one namespace do not share a name."""

    def paths(node: ast.FieldNode, depth: int) -> Iterator[str]:
        children = _selected_fields(node.selection_set, fragments, set())
        if children and depth < _MAX_NAMESPACE_DEPTH and _looks_like_namespace(node, children):
            yield from (f"{node.name.value}_{path}" for child in children for path in paths(child, depth + 1))
        else:
            yield node.name.value

    return tuple(islice((path for root in roots for path in paths(root, 1)), _MAX_NAMESPACED_FIELDS))


def _looks_like_namespace(node: ast.FieldNode, children: list[ast.FieldNode]) -> bool:
    """Judge without a schema: a namespace is a noun, and its fields are verbs or take arguments."""

    def has_verb(field: ast.FieldNode) -> bool:
        words = verb_words(field.name.value)
        return bool(write_verb(words) or possible_write_verb(words))

    def has_input(field: ast.FieldNode) -> bool:
        return any(argument.name.value not in _PAGING_ARGUMENTS for argument in field.arguments or ())

    if has_verb(node):  # `checkout { create(…) }`, `checkout(id: 1) { cancel }`
        is_plain = len(verb_words(node.name.value)) == 1
        return is_plain and all(has_input(child) or has_verb(child) for child in children)
    has_write = any(has_input(child) or write_verb(verb_words(child.name.value)) for child in children)
    return not node.arguments or has_write or all(map(has_verb, children))


def _type_schema(node: ast.TypeNode) -> Schema:
    if isinstance(node, ast.NonNullTypeNode):
        return _type_schema(node.type)
    if isinstance(node, ast.ListTypeNode):
        return {"type": "array", "items": _type_schema(node.type)}
    return dict(SCALARS.get(print_ast(node), {}))


class _LiteralExtractor(Visitor):
    """Replaces literal values with variables: they are the user's data, and the caller should choose them."""

    def __init__(self, taken: set[str]) -> None:
        super().__init__()
        self._taken = taken
        self._argument = "value"
        self.values: dict[str, Any] = {}
        self.definitions: list[ast.VariableDefinitionNode] = []

    def enter_argument(self, node: ast.ArgumentNode | ast.ObjectFieldNode, *_: Any) -> None:
        self._argument = node.name.value

    enter_object_field = enter_argument

    def leave_string_value(self, node: ast.StringValueNode, *_: Any) -> ast.VariableNode:
        return self._extract(node, "String")

    def leave_float_value(self, node: ast.FloatValueNode, *_: Any) -> ast.VariableNode:
        return self._extract(node, "Float")

    def leave_int_value(self, node: ast.IntValueNode, *_: Any) -> ast.VariableNode | None:
        if self._argument in _PAGING_ARGUMENTS and len(node.value) <= _MAX_PAGING_DIGITS:
            return None
        return self._extract(node, "Int")

    def _extract(self, node: ast.ValueNode, type_name: str) -> ast.VariableNode:
        name = self._argument
        if name in self._taken:
            name += f"_{len(self._taken)}"
        self._taken.add(name)
        self.values[name] = value_from_ast_untyped(node)
        variable = ast.VariableNode(name=ast.NameNode(value=name))
        is_id = self._argument == "id" or self._argument.endswith("Id")
        declared = parse_type(f"{'ID' if is_id else type_name}!", no_location=True)
        self.definitions.append(ast.VariableDefinitionNode(variable=variable, type=declared))
        return variable
