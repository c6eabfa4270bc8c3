"""Names, summaries and hints of operations."""

import json

import pytest
from msgspec.structs import replace

from har_to_tools import Catalog, convert, discover
from har_to_tools.catalog.model import Binding
from har_to_tools.catalog.templates import find_counterparts
from har_to_tools.merge.matching import pair_operations
from tests.support.hars import entry, published_text, write_har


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


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("GET /shop/app.php/api/v3/invoices", "list_invoices"),
        ("GET /crm/index.php/leads/7", "get_lead"),
        ("GET /orders/v1/list", "list_orders"),
        ("GET /de-DE/invoices", "list_invoices"),
        ("GET /api/b2b/partners", "list_b2b_partners"),
        ("POST /api/2fa/enable", "enable_2fa"),
        ("GET /api/projects/7/api/keys", "list_project_keys"),
        ("GET /Billing/Invoices.svc/GetOverdueInvoices", "get_overdue_invoices"),
        ("POST /twirp/acme.billing.Invoices/VoidInvoice", "void_invoice"),
        ("POST /acme.v2.InvoiceService/Delete", "delete_invoice"),
        ("GET /_next/data/Xk29fLq0ZpT7/en/invoices/7.json", "get_invoice"),
        ("POST /api/trpc/invoice.delete", "delete_invoice"),
        ("POST /odata/Orders(5)/Sales.Approve", "approve_order"),
        ("POST /plugins.php?action=activate", "activate_plugins"),
        ("POST /index.php?route=sale/order.delete", "delete_sale_order"),
        ("GET /api/users/me", "get_current_user"),
        ("GET /api/заказы", "get_zakazy"),
        ("GET /api/Bestellübersicht", "get_bestellubersicht"),
        ("POST /api/주문/삭제", "delete_jumun"),
        ("POST /api/kunden/7/löschen", "delete_kunden"),
        ("POST /api/직원등록", "register_jigwondeunglog"),
        ("POST /v1/books/7:checkOut", "checkout_book"),
        ("GET /apis/apps/v1/deployments", "list_deployments"),
        ("GET /rest/api/latest/result/KILNX-API-41/label", "get_result_label"),
        ("GET /rest/api/latest/plan/KILNX-WEBQ", "get_plan"),
        ("GET /index.php?r=customer/view/kowalczyk", "get_customer"),
        ("GET /api/注文/7", "get_zhuwen"),
    ],
)
def test_a_name_has_only_the_words_that_say_what_it_does(catalog_of, target, name):
    body = {} if target.startswith("POST") else None
    assert [operation.name for operation in catalog_of(entry(target, {"n": 1}, body=body)).operations] == [name]


def test_a_prefix_returns_where_it_tells_two_services_apart(catalog_of):
    catalog = catalog_of(*(entry(f"GET /{service}/api/accounts", []) for service in ("billing", "crm")))
    assert [operation.name for operation in catalog.operations] == ["list_accounts", "list_crm_accounts"]


def clicked(target, label, page="", **options):
    trigger = {"label": label, "page": page}
    return entry(target, body={"n": 1}, status=0, _held=True, _effect="write", _trigger=trigger, **options)


@pytest.mark.parametrize(
    ("target", "label", "name"),
    [
        ("PUT /api/queues/7", "Add queue", "create_queue"),
        ("PUT /api/queues/7", "Warteschlange hinzufügen", "create_queue"),
        ("PUT /api/queues/7", "Add / update queue", "set_queue"),
        ("PUT /api/queues/7", "Save", "update_queue"),
        ("PUT /api/orders/7", "Add comment", "update_order"),
        ("POST /api/orders/7", "승인", "approve_order"),
        ("POST /api/orders/7/cancel", "Approve", "cancel_order"),
        ("POST /index.php", "Удалить заказ", "delete_order"),
        ("POST /erp/SD1040.do", "注文を削除", "delete_order"),
        ("POST /erp/SD1040.do", "Speichern", "save_customer"),
        ("POST /ajax.php", "Delete Voskuijlen", "delete_customer"),
    ],
)
def test_the_control_says_what_the_path_does_not(catalog_of, tmp_path, target, label, name):
    assert catalog_of(clicked(target, label, page="Kunde")).operations[0].name == name
    assert "oskuijlen" not in published_text(tmp_path / "out")


def test_a_label_that_is_a_recorded_value_gives_no_noun(catalog_of):
    catalog = catalog_of(
        entry("GET /api/groups", [{"name": "Billing Team"}]), clicked("POST /ajax.php", "Delete Billing Team")
    )
    assert [operation.name for operation in catalog.operations] == ["delete", "list_groups"]


def test_letters_in_a_path_are_spelled_out(catalog_of):
    catalog = catalog_of(
        *(entry(f"GET /api/{kind}/7", {"id": 7}) for kind in ("queues", "exchanges")),
        *(clicked(f"POST /api/bindings/1/e/2/{letter}/3", "Bind") for letter in "eq"),
    )
    assert [(operation.name, operation.summary) for operation in catalog.operations[:2]] == [
        ("create_exchange_binding", "Create an exchange binding"),
        ("create_queue_binding", "Create a queue binding"),
    ]


def rename_in_folder(folder, names):
    """Make the folder look as if other rules had named its operations."""
    text = (folder / "catalog.json").read_text()
    for name, earlier_name in names.items():
        text = text.replace(f'"{name}"', f'"{earlier_name}"')
    (folder / "catalog.json").write_text(text)


USERS = entry("GET /web/index.php/api/v2/users", [])


@pytest.mark.parametrize("run", [convert, discover])
def test_a_folder_keeps_names_that_the_rules_no_longer_give(catalog_of, tmp_path, run):
    catalog_of(USERS, entry("GET /api/재고", []), entry("GET /api/pools/7", {}))
    earlier = {"list_users": "list_index_users", "list_jaego": "list_25896d77", "get_pool": "get_pool_voskuijlen"}
    rename_in_folder(tmp_path / "out", earlier)
    names = [operation.name for operation in run(tmp_path / "recording.har", tmp_path / "out").operations]
    assert names == ["list_25896d77", "get_pool", "list_index_users"]  # but not one that has data


@pytest.mark.parametrize("run", [convert, discover])
@pytest.mark.parametrize(
    ("overrides", "names"),
    [
        ('hide = ["list_index_users"]', []),
        ('hide = ["list_index_*"]', []),
        ('rename = {list_index_users = "people"}', ["people"]),
    ],
)
def test_overrides_that_use_an_earlier_name_still_apply(tmp_path, run, overrides, names):
    (tmp_path / "overrides.toml").write_text(overrides)
    recording = write_har(tmp_path / "a.har", [entry("GET /health", {}), USERS])
    for _ in range(2):
        assert [operation.name for operation in run(recording, tmp_path).operations[1:]] == names


@pytest.mark.parametrize("run", [convert, discover])
def test_a_rename_can_be_changed(tmp_path, run):
    for name in ("people", "staff"):
        (tmp_path / "overrides.toml").write_text(f'rename = {{list_users = "{name}"}}')
        assert run(write_har(tmp_path / "a.har", [USERS]), tmp_path).operations[0].name == name


def test_an_operation_keeps_its_name_when_its_route_is_now_written_differently(catalog_of):
    (new,) = catalog_of(entry("GET /odata/Lines(Order='1',Line='2')", {"n": 1})).operations
    old = replace(new, name="list_odata_lines", path="/odata/Lines({line_id}')")
    assert pair_operations(Catalog(1, "", [old]), Catalog(1, "", [new])) == [(old, new)]
    override = replace(new, binding=Binding(call="DELETE"))
    assert find_counterparts([override], [new]) == [new]
    assert find_counterparts([new], [override]) == [None]
