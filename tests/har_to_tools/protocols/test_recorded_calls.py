"""Recognising each protocol's calls in a recording."""

import json
from urllib.parse import urlencode

from graphql import parse

from tests.support.hars import entry, published_text, targets

GET_USER = "query GetUser($id: ID!, $deep: Boolean) { user(id: $id) { ...Parts } } fragment Parts on User { id }"
RENAME = "mutation Rename($input: RenameInput!) { rename(input: $input) { id } }"


def test_graphql_gives_an_operation_per_call_with_typed_variables(catalog_of, tmp_path):
    batch = [{"query": GET_USER, "variables": {"id": "1"}}, {"query": RENAME, "variables": {"input": {"to": "x"}}}]
    catalog = catalog_of(
        entry("POST /graphql", [{"data": {"user": {"id": "1"}}}, {"data": {"rename": None}}], body=batch),
        entry("GET /graphql?" + urlencode({"query": "{ teams { id } }"}), {"data": {"teams": []}}),
    )
    assert targets(catalog) == ["GET /graphql teams", "POST /graphql GetUser", "POST /graphql Rename"]
    user, rename = catalog.operation("get_user"), catalog.operation("rename")
    assert (user.effect, rename.effect) == ("read", "write")
    assert "fragment Parts on User" in user.binding.envelope["query"]
    assert list(user.responses[0].content["application/json"]["properties"]["data"]["properties"]) == ["user"]
    tools = {tool["name"]: tool["inputSchema"] for tool in json.loads((tmp_path / "out/tools.json").read_text())}
    assert tools["get_user"]["required"] == ["id"]
    assert tools["get_user"]["properties"]["deep"]["type"] == "boolean"
    assert tools["rename"]["properties"]["input"]["properties"] == {"to": {"type": "string"}}


def test_values_written_into_a_document_become_variables(catalog_of, tmp_path):
    text = '# for Jo Lindqvist\nquery Find($n: String = "Lindqvist") { users(email: "jo@shop.example", n: $n, first: 5) { id } }'
    operation = catalog_of(entry("POST /graphql", {"data": {}}, body={"query": text})).operations[0]
    assert operation.binding.inlined == ["email"]
    assert "users(email: $email, n: $n, first: 5)" in operation.binding.envelope["query"]
    assert parse(operation.binding.envelope["query"]).definitions[0].name.value == "Find"
    assert "Lindqvist" not in published_text(tmp_path / "out")
    assert "jo@" not in published_text(tmp_path / "out")


def test_graphql_error_codes_are_found_in_a_200(catalog_of):
    response = {"errors": [{"message": "No", "extensions": {"code": "FORBIDDEN"}}], "data": {"code": "SUMMER"}}
    (operation,) = catalog_of(entry("POST /graphql", response, body={"query": GET_USER})).operations
    assert operation.responses[0].error_codes == ["FORBIDDEN"]


def test_a_search_with_a_field_named_query_is_plain_rest(catalog_of):
    catalog = catalog_of(
        entry("POST /api/search", [], body={"query": "red shoes"}),
        entry("POST /api/logs/search", [], body={"query": "{app=1}"}),
    )
    assert [operation.binding.protocol for operation in catalog.operations] == ["rest", "rest"]


def test_json_rpc_batches_are_matched_by_id(catalog_of):
    calls = [
        {"jsonrpc": "2.0", "id": 1, "method": "user.list"},
        {"jsonrpc": "2.0", "id": 2, "method": "user.remove", "params": {"id": 5}},
    ]
    catalog = catalog_of(entry("POST /rpc", [{"id": 2, "result": True}, {"id": 1, "result": []}], body=calls))
    remove = catalog.operation("user_remove")
    assert remove.responses[0].content["application/json"]["properties"]["result"] == {"type": "boolean"}
    assert (remove.destructive, remove.binding.arguments_key) == (True, "params")


def test_a_field_in_the_body_or_query_selects_the_operation(catalog_of):
    catalog = catalog_of(
        entry("POST /app/rpc", {}, body={"method": "torrent-get", "arguments": {"fields": ["id"]}}),
        entry(
            "POST /admin-ajax.php", {}, body="action=save_draft&title=x", sent_as="application/x-www-form-urlencoded"
        ),
        entry("GET /api.php?cmd=listUsers&page=1", []),
    )
    assert {operation.name: operation.effect for operation in catalog.operations} == {
        "torrent_get": "read",
        "save_draft": "write",
        "list_users": "read",
    }
    assert [parameter.name for parameter in catalog.operation("list_users").parameters] == ["page"]


def test_a_field_named_method_may_be_data(catalog_of):
    entries = [entry("POST /api/payments", {}, body={"method": method}) for method in ("card", "transfer")]
    assert targets(catalog_of(*entries)) == ["POST /api/payments"]


def test_custom_methods_and_a_bare_origin_keep_openapi_valid(catalog_of):
    catalog = catalog_of(entry("PURGE /api/cache", {}), entry("GET https://shop.example", {"a": 1}))
    assert targets(catalog) == ["GET /", "PURGE /api/cache"]
