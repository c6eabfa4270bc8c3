"""A GraphQL schema, as SDL or as the response to an introspection. Each root field becomes an operation."""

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
    GraphQLUnionType,
)

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON
from har_to_tools.protocols.graphql import GraphQL, GraphQLSubscription, facts_of, read_call
from har_to_tools.protocols.graphql_document import SCALARS
from har_to_tools.safety.operations import named_effect
from har_to_tools.specs.builder import catalog_of, draft, prose, server
from har_to_tools.specs.documents import Files
from har_to_tools.specs.schemas import or_null
from har_to_tools.words.fields import nouns
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.verbs import READS, WRITES

# Servers limit a query's depth and cost, and a model's context is small.
MAX_DEPTH = 2
MAX_FIELDS = 120
_WRAPPERS = ("edges", "node", "nodes", "items", "results", "data", "pageInfo")


def read(files: Files) -> Catalog:
    document = files.root
    is_response = document.text.lstrip().startswith("{")
    try:
        if is_response:
            schema = graphql.build_client_schema((document.value or {}).get("data") or document.value, True)
        else:
            schema = graphql.build_schema(document.text, assume_valid=True)
    except (graphql.GraphQLError, TypeError, KeyError) as error:
        line = "".join(f" (line {place.line})" for place in getattr(error, "locations", None) or ())
        reason = str(error).partition("\n")[0]
        raise InputError(f"{document.name} is not a valid GraphQL schema{line}: {reason}") from None
    is_endpoint = document.is_remote and is_response and not document.name.endswith(".json")
    origin, path = server(files, [document.name] if is_endpoint else [])
    path = document.name.removeprefix(origin) if is_endpoint and not files.base_url else path or "/graphql"
    reader = _Reader({name for name, kind in schema.type_map.items() if isinstance(kind, GraphQLInputObjectType)})
    roots = {"query": schema.query_type, "mutation": schema.mutation_type, "subscription": schema.subscription_type}
    operations = [
        reader.operation(kind, name, field, origin, path)
        for kind, root in roots.items()
        for name, field in (root.fields.items() if root else ())
    ]
    return catalog_of(origin.partition("://")[2] or "GraphQL API", operations, schemas=reader.definitions())


class _Reader:
    def __init__(self, inputs: set[str]) -> None:
        self._taken = inputs
        self._names: dict[tuple[str, str], str] = {}
        self._results: dict[str, Schema] = {}
        self._inputs: dict[str, GraphQLInputObjectType] = {}
        self._calls: set[str] = set()

    def definitions(self) -> dict[str, Schema]:
        done: dict[str, Schema] = {}
        while waiting := self._inputs.keys() - done.keys():
            done |= {name: self._object(self._inputs[name].fields) for name in waiting}
        return dict(sorted((done | self._results).items()))

    def operation(self, kind: str, name: str, field: GraphQLField, origin: str, path: str) -> Operation:
        variables = ", ".join(f"${key}: {_variable_type(one)}" for key, one in field.args.items())
        arguments = ", ".join(f"{key}: ${key}" for key in field.args)
        selection, result = self._select(field.type, MAX_DEPTH, (), [MAX_FIELDS])
        call = name if name not in self._calls else f"{name}_{kind}"
        self._calls.add(call)
        head, asked = (f"{call}({variables})", f"{name}({arguments})") if field.args else (call, name)
        text = f"{kind} {head} {{ {asked}{selection} }}"
        parsed = read_call({"query": text})
        response = {"type": "object", "properties": {"data": {"type": "object", "properties": {name: result}}}}
        is_stream = kind == "subscription"
        return draft(
            "POST",
            origin,
            path,
            named_effect(facts_of(parsed)) if parsed else "unknown",
            Evidence(declared=True),
            Binding(
                GraphQLSubscription.name if is_stream else GraphQL.name, call, {"query": text}, "body", "variables"
            ),
            tag=next((word for word in nouns(name) if word not in READS | WRITES), "general"),
            description=prose(f"{'It is deprecated. ' * bool(field.deprecation_reason)}{field.description or ''}"),
            body={JSON: self._object(field.args)},
            responses=[Response(200, 0, {JSON: {"type": "array", "items": response} if is_stream else response})],
        )

    def _object(self, fields: dict[str, GraphQLArgument] | dict[str, GraphQLInputField]) -> Schema:
        properties = {name: self._input(one.type) | _described(one) for name, one in fields.items()}
        required = [name for name, one in fields.items() if _is_required(one)]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})

    def _input(self, kind: Any) -> Schema:
        if isinstance(kind, GraphQLNonNull):
            return self._input(kind.of_type)
        if isinstance(kind, GraphQLList):
            return {"type": "array", "items": self._input(kind.of_type)}
        if isinstance(kind, GraphQLInputObjectType):
            self._inputs[kind.name] = kind
            return {"$ref": REF_PREFIX + kind.name}
        return _leaf(kind)

    def _select(self, kind: Any, depth: int, within: tuple[str, ...], budget: list[int]) -> tuple[str, Schema]:
        """A selection of all plain fields, and of related objects as far as `depth`; and the schema of its result."""
        own = graphql.get_nullable_type(kind)
        if isinstance(own, GraphQLList):
            text, item = self._select(own.of_type, depth, within, budget)
            schema: Schema = {"type": "array", "items": item}
        elif graphql.is_leaf_type(own):
            text, schema = "", _leaf(own)
        else:
            text, schema = self._fields(own, depth, within, budget)
        return text, schema if isinstance(kind, GraphQLNonNull) else or_null(schema)

    def _fields(self, kind: Any, depth: int, within: tuple[str, ...], budget: list[int]) -> tuple[str, Schema]:
        texts, properties = ["__typename"], {"__typename": {"type": "string"}}
        types: dict[str, str] = {}
        for member in kind.types if isinstance(kind, GraphQLUnionType) else [kind]:
            own = []
            for name, field in sorted(member.fields.items(), key=lambda item: not _is_leaf(item[1])):
                left = depth - (name not in _WRAPPERS)
                is_open = not any(map(_is_required, field.args.values())) and not field.deprecation_reason
                is_near = left > 0 and budget[0] > 0 and len(within) < 6
                is_near = is_near and graphql.get_named_type(field.type).name not in (*within, member.name)
                # Members of a union may share a field only if it has one type in all of them.
                is_free = name not in types or (types[name] == str(field.type) and _is_leaf(field))
                is_wanted = (_is_leaf(field) or is_near) and not (within and is_secret_name(name))
                if is_open and is_free and is_wanted:
                    budget[0] -= 1
                    text, schema = self._select(field.type, left, (*within, member.name), budget)
                    types[name], properties[name] = str(field.type), schema | _described(field)
                    own.append(name + text)
            texts += own if member is kind else [f"... on {member.name} {{ {' '.join(own)} }}"] * bool(own)
        selection = f" {{ {' '.join(texts)} }}"
        if (kind.name, selection) not in self._names:  # one type for each different selection of it
            name = self._names[kind.name, selection] = unused(kind.name, self._taken)
            self._results[name] = {"type": "object", "properties": properties}
        return selection, {"$ref": REF_PREFIX + self._names[kind.name, selection]}


def _is_leaf(field: GraphQLField) -> bool:
    return graphql.is_leaf_type(graphql.get_named_type(field.type))


def _is_required(argument: Any) -> bool:
    check = graphql.is_required_argument if isinstance(argument, GraphQLArgument) else graphql.is_required_input_field
    return check(argument)


def _variable_type(argument: GraphQLArgument) -> str:
    return str(argument.type if _is_required(argument) else graphql.get_nullable_type(argument.type))


def _leaf(kind: Any) -> Schema:
    if isinstance(kind, GraphQLEnumType):
        return {"type": "string", "enum": list(kind.values)}
    return dict(SCALARS.get(kind.name, {"description": f"GraphQL type {kind.name}"}))


def _described(field: Any) -> Schema:
    return {"description": prose(field.description, 300)} if field.description else {}
