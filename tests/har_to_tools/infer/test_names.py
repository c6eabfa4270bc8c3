import json

import pytest

from har_to_tools import InputError
from tests.support.hars import entry, targets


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
def test_names_and_summaries(catalog_of, target, name, summary):
    operation = catalog_of(entry(target, {})).operations[0]
    assert (operation.name, operation.summary) == (name, summary)


def test_names_are_unique_and_legal(catalog_of):
    paths = [
        "/v1/users",
        "/v2/users",
        "/api/users",
        "/사용자/목록",
        "/부서/목록",
        "/" + "/".join(["workspace-settings"] * 9),
    ]
    names = [one.name for one in catalog_of(*(entry(f"GET {path}", []) for path in paths)).operations]
    assert len(set(names)) == len(paths)
    assert all(name.isascii() and name.isidentifier() and len(name) <= 64 for name in names)


def test_an_operation_keeps_its_name_when_a_rival_appears(catalog_of):
    first = entry("GET /api/v2/users", [])
    assert catalog_of(first).operations[0].name == "list_users"
    assert catalog_of(first, entry("GET /users", [])).operation("list_users").path == "/api/v2/users"


def test_hints(catalog_of, tmp_path):
    catalog_of(
        entry("POST /api/a/search", []),
        entry("DELETE /api/b/1"),
        entry("POST /api/cats", {}, status=201),
        entry("POST /api/d/zap", {}),
    )
    tools = json.loads((tmp_path / "out/tools.json").read_text())
    hints = [(tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"]) for tool in tools]
    assert hints == [(True, False), (False, True), (False, False), (False, True)]


def test_overrides_last_across_runs(catalog_of, tmp_path):
    (tmp_path / "out").mkdir()
    text = 'templates = ["/api/views/{view}", "/api/codes/404"]\r\nhide = ["get_health"]\r\n[rename]\r\nlist_users = "find_people"\r\n'
    (tmp_path / "out/overrides.toml").write_text(text, encoding="utf-8-sig")
    entries = [entry(f"GET /api/{path}", {}) for path in ("views/summary", "codes/404", "health", "users")]
    for _ in range(2):
        catalog = catalog_of(*entries)
        assert targets(catalog) == ["GET /api/codes/404", "GET /api/users", "GET /api/views/{view}"]
        assert catalog.operation("find_people").path == "/api/users"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hied = []", "Did you mean 'hide'"),
        ('hide = "x"', "must be a list"),
        ('templates = ["/a/{x}/{x}"]', "distinct names"),
        ('[rename]\nlist_users = "no spaces"', "letters, digits"),
        ('[rename]\nlist_users = "list_teams"', "2 operations"),
    ],
)
def test_mistakes_in_overrides_are_named(catalog_of, tmp_path, text, message):
    (tmp_path / "fix.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        catalog_of(entry("GET /users", []), entry("GET /teams", []), overrides=tmp_path / "fix.toml")
