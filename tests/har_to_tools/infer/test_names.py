"""Names, summaries and hints of operations."""

import json

import pytest

from tests.support.hars import entry


@pytest.mark.parametrize(
    ("target", "name", "summary"),
    [
        ("GET /api/work_pools", "list_work_pools", "List work pools"),
        ("POST /api/work_pools/filter", "list_work_pools", "List work pools"),
        ("GET /api/v2/users/7", "get_user", "Get a user"),
        ("POST /api/invoices", "create_invoice", "Create an invoice"),
        ("POST /api/dags/7/pause", "pause_dag", "Pause a dag"),
        ("GET /api/dags/7/dagRuns", "list_dag_runs", "List the runs of a dag"),
        ("DELETE /api/users/7/keys/8", "delete_user_key", "Delete a key of a user"),
        ("POST /api/v1/saved_query/", "create_saved_query", "Create a saved query"),
        ("POST /admin/users/edit/7", "edit_user", "Edit a user"),
        ("GET /api/orders/recent", "list_recent_orders", "List recent orders"),
        ("POST /dept/selectDeptList.do", "select_dept_list", "Select dept list"),
    ],
)
def test_the_route_gives_the_name_and_summary(catalog_of, target, name, summary):
    operation = catalog_of(entry(target, {})).operations[0]
    assert (operation.name, operation.summary) == (name, summary)


def test_names_are_unique_and_valid(catalog_of):
    paths = [
        "/v1/users",
        "/v2/users",
        "/api/users",
        "/사용자/목록",
        "/부서/목록",
        "/" + "/".join(["workspace-settings"] * 9),
    ]
    names = [operation.name for operation in catalog_of(*(entry(f"GET {path}", []) for path in paths)).operations]
    assert len(set(names)) == len(paths)
    assert all(name.isascii() and name.isidentifier() and len(name) <= 64 for name in names)


def test_an_operation_keeps_its_name_when_a_new_one_would_get_the_same(catalog_of):
    first = entry("GET /api/v2/users", [])
    assert catalog_of(first).operations[0].name == "list_users"
    assert catalog_of(first, entry("GET /users", [])).operation("list_users").path == "/api/v2/users"


def test_tools_have_read_only_and_destructive_hints(catalog_of, tmp_path):
    catalog_of(
        entry("POST /api/a/search", []),
        entry("DELETE /api/b/1"),
        entry("POST /api/cats", {}, status=201),
        entry("POST /api/d/zap", {}),
    )
    tools = json.loads((tmp_path / "out/tools.json").read_text())
    hints = [(tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"]) for tool in tools]
    assert hints == [(True, False), (False, True), (False, False), (False, True)]
