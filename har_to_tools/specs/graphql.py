"""Reads a GraphQL schema, from SDL or from an introspection response. Each root field becomes an operation."""

from typing import Any

import graphql
from graphql import (
    GraphQLArgument,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputField,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLSchema,
    GraphQLUnionType,
)

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import REF_PREFIX, Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON
from har_to_tools.protocols.graphql import GraphQL, GraphQLSubscription, graphql_call_facts, read_call
from har_to_tools.protocols.graphql_document import SCALARS
from har_to_tools.safety.operations import effect_from_name
from har_to_tools.specs.builder import (
    MAX_SHORT_DESCRIPTION,
    build_catalog,
    build_operation,
    choose_base_url,
    clean_text,
    object_schema,
)
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.schemas import or_null
from har_to_tools.words.fields import singular_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.verbs import READ_VERBS, WRITE_VERBS

# The limits of a generated selection. Servers limit a query's depth and cost, and a model's context is small.
_MAX_DEPTH = 2
_MAX_FIELDS = 120
_WRAPPER_FIELDS = ("edges", "node", "nodes", "items", "results", "data", "pageInfo")  # these do not count as depth
_MAX_DEPTH_WITH_WRAPPERS = 6


def read(files: SpecFiles) -> Catalog:
    """Return the catalog of a GraphQL schema."""
    document = files.root
    is_introspection = document.text.lstrip().startswith("{")
    schema = _parse_schema(document, is_introspection=is_introspection)
    is_from_endpoint = document.is_remote and is_introspection and not document.name.endswith(".json")
    origin, base_path = choose_base_url(files, [document.name] if is_from_endpoint else [])
    path = base_path or "/graphql"
    if is_from_endpoint and not files.base_url:
        path = document.name.removeprefix(origin)

    reader = _GraphQLReader(schema, origin, path)
    roots = {"query": schema.query_type, "mutation": schema.mutation_type, "subscription": schema.subscription_type}
    operations = []
    for kind, root in roots.items():
        if root:
            operations += [reader.read_operation(kind, name, field) for name, field in root.fields.items()]
    title = origin.partition("://")[2] or "GraphQL API"
    return build_catalog(title, operations, schemas=reader.build_definitions())


def _parse_schema(document: SpecDocument, *, is_introspection: bool) -> GraphQLSchema:
    try:
        if is_introspection:
            return graphql.build_client_schema((document.value or {}).get("data") or document.value, assume_valid=True)
        return graphql.build_schema(document.text, assume_valid=True)
    except (graphql.GraphQLError, TypeError, KeyError) as error:
        lines = "".join(f" (line {location.line})" for location in getattr(error, "locations", None) or ())
        reason = str(error).partition("\n")[0]
        raise InputError(f"{document.name} is not a valid GraphQL schema{lines}: {reason}") from None


class _GraphQLReader:
    """Writes a query for each root field, and collects the types of the arguments and results."""

    def __init__(self, schema: GraphQLSchema, origin: str, path: str) -> None:
        self._origin = origin
        self._path = path
        # Input types keep their names, so result types must not take those.
        self._taken_names = {
            name for name, named_type in schema.type_map.items() if isinstance(named_type, GraphQLInputObjectType)
        }
        self._input_types: dict[str, GraphQLInputObjectType] = {}
        self._result_names: dict[tuple[str, str], str] = {}  # by GraphQL type and selection
        self._result_schemas: dict[str, Schema] = {}
        self._call_names: set[str] = set()
        self._fields_left = 0  # for the selection that is being written

    def read_operation(self, kind: str, name: str, field: GraphQLField) -> Operation:
        """Build the operation for a root field. `kind` is `query`, `mutation` or `subscription`."""
        call_name = f"{name}_{kind}" if name in self._call_names else name
        self._call_names.add(call_name)
        self._fields_left = _MAX_FIELDS
        selection, result = self._select(field.type, _MAX_DEPTH, ())
        query = _write_query(kind, call_name, name, field.args, selection)
        call = read_call({"query": query})

        protocol = GraphQL.name
        response = {"type": "object", "properties": {"data": {"type": "object", "properties": {name: result}}}}
        if kind == "subscription":
            protocol = GraphQLSubscription.name
            response = {"type": "array", "items": response}
        description = field.description or ""
        if field.deprecation_reason:
            description = f"It is deprecated. {description}"
        return build_operation(
            "POST",
            self._origin,
            self._path,
            effect_from_name(graphql_call_facts(call)) if call else "unknown",
            Evidence(declared=True),
            Binding(protocol, call_name, envelope={"query": query}, arguments_key="variables"),
            tag=next((word for word in singular_words(name) if word not in READ_VERBS | WRITE_VERBS), "general"),
            description=clean_text(description),
            body={JSON: self._input_object_schema(field.args)},
            responses=[Response(200, 0, {JSON: response})],
        )

    def build_definitions(self) -> dict[str, Schema]:
        """Return the schemas of all types that the operations refer to. Call this last."""
        inputs: dict[str, Schema] = {}
        while pending := self._input_types.keys() - inputs.keys():
            inputs |= {name: self._input_object_schema(self._input_types[name].fields) for name in pending}
        return dict(sorted((inputs | self._result_schemas).items()))

    def _input_object_schema(self, fields: dict[str, GraphQLArgument] | dict[str, GraphQLInputField]) -> Schema:
        properties = {name: _with_description(self._input_schema(field.type), field) for name, field in fields.items()}
        return object_schema(properties, [name for name, field in fields.items() if _is_required(field)])

    def _input_schema(self, input_type: Any) -> Schema:
        if isinstance(input_type, GraphQLNonNull):
            return self._input_schema(input_type.of_type)
        if isinstance(input_type, GraphQLList):
            return {"type": "array", "items": self._input_schema(input_type.of_type)}
        if isinstance(input_type, GraphQLInputObjectType):
            self._input_types[input_type.name] = input_type
            return {"$ref": REF_PREFIX + input_type.name}
        return _leaf_schema(input_type)

    def _select(self, output_type: Any, depth: int, parents: tuple[str, ...]) -> tuple[str, Schema]:
        """Return a selection of all leaf fields and of related objects down to `depth`, and the schema of its result.

        `parents` has the names of the types that the selection is nested in.
        """
        inner_type = graphql.get_nullable_type(output_type)
        if isinstance(inner_type, GraphQLList):
            selection, item_schema = self._select(inner_type.of_type, depth, parents)
            schema: Schema = {"type": "array", "items": item_schema}
        elif graphql.is_leaf_type(inner_type):
            selection, schema = "", _leaf_schema(inner_type)
        else:
            selection, schema = self._select_fields(inner_type, depth, parents)
        return selection, schema if isinstance(output_type, GraphQLNonNull) else or_null(schema)

    def _select_fields(self, composite_type: Any, depth: int, parents: tuple[str, ...]) -> tuple[str, Schema]:
        """Do the work of `_select` for an object, an interface or a union."""
        is_union = isinstance(composite_type, GraphQLUnionType)
        selections = ["__typename"]
        properties = {"__typename": {"type": "string"}}
        field_types: dict[str, str] = {}
        for member in composite_type.types if is_union else [composite_type]:
            member_selections = []
            for name, field in _leaves_first(member.fields):
                # The members of a union may share a field only if it is a leaf with the same type in all of them.
                if name in field_types and not (field_types[name] == str(field.type) and _is_leaf(field)):
                    continue
                field_depth = depth if name in _WRAPPER_FIELDS else depth - 1
                if self._should_select(name, field, field_depth, parents, member.name):
                    self._fields_left -= 1
                    selection, schema = self._select(field.type, field_depth, (*parents, member.name))
                    field_types[name] = str(field.type)
                    properties[name] = _with_description(schema, field)
                    member_selections.append(name + selection)
            if not is_union:
                selections += member_selections
            elif member_selections:
                selections.append(f"... on {member.name} {{ {' '.join(member_selections)} }}")
        selection = f" {{ {' '.join(selections)} }}"
        return selection, self._result_reference(composite_type.name, selection, properties)

    def _should_select(self, name: str, field: GraphQLField, depth: int, parents: tuple[str, ...], owner: str) -> bool:
        if field.deprecation_reason or any(map(_is_required, field.args.values())):
            return False
        if parents and is_secret_name(name):
            return False
        if _is_leaf(field):
            return True
        is_recursive = graphql.get_named_type(field.type).name in (*parents, owner)
        return depth > 0 and self._fields_left > 0 and len(parents) < _MAX_DEPTH_WITH_WRAPPERS and not is_recursive

    def _result_reference(self, type_name: str, selection: str, properties: dict[str, Schema]) -> Schema:
        """Return a `$ref` to the result of a selection. Each different selection of a type has its own schema."""
        if (type_name, selection) not in self._result_names:
            name = self._result_names[type_name, selection] = claim_unique_name(type_name, self._taken_names)
            self._result_schemas[name] = {"type": "object", "properties": properties}
        return {"$ref": REF_PREFIX + self._result_names[type_name, selection]}


def _write_query(kind: str, call_name: str, field: str, arguments: dict[str, GraphQLArgument], selection: str) -> str:
    """Write the document that selects one root field, with a variable for each argument."""
    if not arguments:
        return f"{kind} {call_name} {{ {field}{selection} }}"
    variables = ", ".join(f"${name}: {_variable_type(argument)}" for name, argument in arguments.items())
    assignments = ", ".join(f"{name}: ${name}" for name in arguments)
    return f"{kind} {call_name}({variables}) {{ {field}({assignments}){selection} }}"


def _variable_type(argument: GraphQLArgument) -> str:
    return str(argument.type if _is_required(argument) else graphql.get_nullable_type(argument.type))


def _is_required(argument: Any) -> bool:
    if isinstance(argument, GraphQLArgument):
        return graphql.is_required_argument(argument)
    return graphql.is_required_input_field(argument)


def _is_leaf(field: GraphQLField) -> bool:
    return graphql.is_leaf_type(graphql.get_named_type(field.type))


def _leaves_first(fields: dict[str, GraphQLField]) -> list[tuple[str, GraphQLField]]:
    return [(name, fields[name]) for name in sorted(fields, key=lambda name: not _is_leaf(fields[name]))]


def _leaf_schema(leaf_type: Any) -> Schema:
    if isinstance(leaf_type, GraphQLEnumType):
        return {"type": "string", "enum": list(leaf_type.values)}
    return dict(SCALARS.get(leaf_type.name, {"description": f"GraphQL type {leaf_type.name}"}))


def _with_description(schema: Schema, field: Any) -> Schema:
    if not field.description:
        return schema
    return schema | {"description": clean_text(field.description, MAX_SHORT_DESCRIPTION)}
