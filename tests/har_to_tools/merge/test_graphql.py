"""The app's GraphQL documents, joined to the fields of its schema."""

import graphql
import pytest

from har_to_tools import convert, discover
from har_to_tools.catalog.schemas import resolve_reference
from tests.support.hars import entry, write_har

SCHEMA = """
type Query { order(id: ID!): Order! orders(take: Int): [Order!]! channel: String node(id: ID!): Node }
type Mutation { createRate(input: RateInput!): Rate! }
input RateInput { name: String! value: Float! }
interface Node { id: ID! }
type Rate implements Node { id: ID! value: Float! }
type Order implements Node { id: ID! buyer: Buyer! notes(last: Int): [String!] total(currency: String!): Float }
type Buyer { id: ID! address: Address! }
type Address { city: String! }
"""
CREATE = "mutation CreateRate($input: RateInput!) { createRate(input: $input) { id } }"


def har(folder, *queries):
    body = {"variables": {"id": "1", "input": {"value": 21}}}
    entries = [entry("POST /admin-api", {"data": {}}, body=body | {"query": query}) for query in queries]
    return write_har(folder / "a.har", entries)


def merged(folder, *queries):
    (folder / "schema.graphql").write_text(SCHEMA)
    catalog = discover([folder / "schema.graphql", har(folder, *queries)], folder / "out")
    for operation in catalog.operations:
        assert operation.path == "/admin-api"
        assert not graphql.validate(graphql.build_schema(SCHEMA), graphql.parse(operation.binding.envelope["query"]))
    return catalog


def extra_names(catalog):
    return {operation.name for operation in catalog.operations} - {"order", "orders", "channel", "node", "create_rate"}


def field_at(catalog, schema, *keys):
    for key in keys:
        schema = resolve_reference(schema, catalog.schemas)["properties"][key]
    return schema


def test_a_document_and_its_field_are_one_operation_with_the_schemas_types(tmp_path):
    catalog = merged(tmp_path, CREATE, 'mutation Quick { rate: createRate(input: {name: "a", value: 2.5}) { id } }')
    operation = catalog.operation("create_rate")
    assert not extra_names(catalog)
    assert (operation.evidence.observed, operation.evidence.declared, operation.effect) == (2, True, "write")
    assert list(operation.body["application/json"]["properties"]) == ["input"]
    assert field_at(catalog, operation.body["application/json"], "input", "value") == {"type": "number"}


def test_the_field_selects_all_that_its_documents_do(tmp_path):
    catalog = merged(
        tmp_path,
        "query City($id: ID!) { order(id: $id) { ...F } } fragment F on Order { buyer { address { town: city } } }",
        "query Notes($id: ID!, $last: Int) { order(id: $id) { notes(last: $last) } }",
        "query Any($id: ID!) { node(id: $id) { ... on Rate { value } } }",
    )
    order = catalog.operation("order")
    assert not extra_names(catalog)
    assert list(order.body["application/json"]["properties"]) == ["id", "last"]
    response = order.responses[0].content["application/json"]
    assert field_at(catalog, response, "data", "order", "buyer", "address", "city") == {"type": "string"}
    assert "... on Rate { value }" in catalog.operation("node").binding.envelope["query"]
    assert merged(tmp_path, CREATE).operation("order").binding == order.binding  # although this run missed them


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("query Order($id: ID!) { channel order(id: $id) { id } }", "order_and_channel"),
        ("query Order($id: ID!, $c: String!) { order(id: $id) { id total(currency: $c) } }", "order_with_total"),
        ("query Both($id: ID!) { order(id: $id) { id a: notes(last: 1) b: notes(last: 9) } }", "both"),
    ],
)
def test_a_document_that_does_more_than_its_field_stays_and_is_typed(tmp_path, query, name):
    catalog = merged(tmp_path, query)
    assert extra_names(catalog) == {name}
    response = catalog.operation(name).responses[0].content["application/json"]
    assert field_at(catalog, response, "data", "order", "id") == {"type": "string"}


def test_documents_that_a_folder_already_has_keep_their_names_and_arguments(tmp_path):
    queries = (
        "query ListOrders($take: Int) { orders(take: $take) { id } }",
        "query GetOrder($orderId: ID!) { order(id: $orderId) { id } }",
    )
    convert(har(tmp_path, *queries), tmp_path / "out")
    for recorded in (queries, queries, (CREATE, queries[1])):
        catalog = merged(tmp_path, *recorded)
        assert extra_names(catalog) == {"list_orders", "get_order"}
        assert len(catalog.operations) == 6  # `list_orders` is the field `orders`
        assert "orderId" in catalog.operation("get_order").body["application/json"]["properties"]
