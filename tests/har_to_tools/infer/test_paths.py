"""Path templates, the names of their parameters, and links between operations."""

import pytest

from benchmarks import make_big_har, score
from har_to_tools import convert
from tests.support.hars import convert_entries, entry, targets

UUID = "3f2b8c1e-9d4a-4c7b-8e21-5a6f7d8c9b0a"


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/api/users/42", "/api/users/{user_id}"),
        (f"/api/flow_runs/{UUID}/logs", "/api/flow_runs/{flow_run_id}/logs"),
        ("/api/commits/9fceb02d0ae598e9", "/api/commits/{commit_id}"),
        ("/v1/charges/ch_3MmlLrLkdIwHu7ix0snN0B15", "/v1/charges/{charge_id}"),
        ("/api/reports/2026-01-31", "/api/reports/{date}"),
        ("/api/users/jo%40shop.example", "/api/users/{user_id}"),
        ("/issues/17.json", "/issues/{issue_id}.json"),
        ("/v1/jobs/17:cancel", "/v1/jobs/{job_id}:cancel"),
        ("/odata/Orders(17)", "/odata/Orders({order_id})"),
        ("/api/orders/17;jsessionid=A1B2C3D4E5F60718", "/api/orders/{order_id}"),
        ("/api/dags/billing/tasks", "/api/dags/{dag_name}/tasks"),
        ("/api/users/jdoe", "/api/users/{user_name}"),
        ("/api/users/undefined", "/api/users/{user_name}"),
    ],
)
def test_one_request_is_enough_to_find_an_id_by_its_form_or_position(catalog_of, path, template):
    assert targets(catalog_of(entry(f"GET {path}", {}))) == [f"GET {template}"]


@pytest.mark.parametrize(
    "path",
    [
        "/api/users/me",
        "/api/users/search",
        "/api/v2/settings",
        "/api/public/items",
        "/rest/api/2/myself",
        "/api/oauth2/userinfo",
        "/api/plugins/importErrors",
        "/api/user/gpg_keys",
        "/api/admin/telemetry",
        "/api/orders/recent",
        "/board/BRD1001.do",
        "/api/chat.postMessage",
    ],
)
def test_literals_stay_literal(catalog_of, path):
    others = [entry("GET /api/users/7", {"id": 7, "name": "me"}), entry("GET /api/orders/7", {"id": 7})]
    assert f"GET {path}" in targets(catalog_of(entry(f"GET {path}", {"id": 7}), *others))


def test_names_that_responses_listed_are_parameters_named_after_their_fields(catalog_of):
    catalog = catalog_of(
        entry("GET /dags", {"dags": [{"dag_id": "billing"}]}),
        entry("GET /dags/billing/tasks/extract", {"task_id": "extract"}),
        entry("GET /ui/calendar/billing", {"days": []}, headers={"Referer": "https://shop.example/dags/billing"}),
    )
    assert targets(catalog) == ["GET /dags", "GET /dags/{dag_id}/tasks/{task_id}", "GET /ui/calendar/{dag_id}"]


def test_a_record_may_be_named_like_a_verb(catalog_of):
    catalog = catalog_of(
        entry("GET /api/taskInstances", {"task_instances": [{"task_id": "load"}]}),
        entry("GET /api/taskInstances/load/links", {"links": []}),
    )
    assert "GET /api/taskInstances/{task_id}/links" in targets(catalog)


def test_a_name_that_a_request_sent_is_a_parameter(catalog_of):
    catalog = catalog_of(
        entry("POST /api/variables", body={"key": "scratch"}, status=201),
        entry("DELETE /api/variables/scratch", status=204),
    )
    assert "DELETE /api/variables/{variable_key}" in targets(catalog)


def test_a_menu_that_names_resources_does_not_make_them_parameters(catalog_of):
    names = ["users", "orders", "widgets"]
    menu = entry("GET /api/menu", [{"id": name, "name": name} for name in names])
    catalog = catalog_of(menu, *(entry(f"GET /api/{name}", {"data": [], "total": 0}) for name in names))
    assert targets(catalog) == sorted(["GET /api/menu", *(f"GET /api/{name}" for name in names)])


def test_siblings_with_similar_responses_are_one_operation(catalog_of):
    catalog = catalog_of(*(entry(f"GET /api/regions/{name}", {"load": 1, "up": True}) for name in ("kyoto", "lagos")))
    assert targets(catalog) == ["GET /api/regions/{region_name}"]


def test_modules_that_share_verbs_stay_separate(catalog_of):
    paths = [f"/system/{module}/{verb}" for module in ("dict", "tenantx") for verb in ("list", "export")]
    assert len(catalog_of(*(entry(f"GET {path}", {"rows": [], "code": 200}) for path in paths)).operations) == 4


def test_a_full_name_makes_both_its_segments_parameters(catalog_of):
    catalog = catalog_of(
        entry("GET /repo/search", {"data": [{"full_name": "acme/reports"}]}), entry("POST /acme/reports/star")
    )
    assert not any("acme" in target or "reports" in target for target in targets(catalog))


def test_a_trailing_slash_makes_no_second_operation(catalog_of):
    catalog = catalog_of(entry("GET /api/hosts/", []), entry("GET /api/hosts/", [1]), entry("GET /api/hosts", []))
    assert [(operation.path, operation.samples) for operation in catalog.operations] == [("/api/hosts/", 3)]


def test_links_say_where_each_id_comes_from(catalog_of, tmp_path):
    catalog = catalog_of(
        entry("GET /api/pools", {"items": [{"id": 3, "name": "night"}]}),
        entry("GET /api/tags", [{"id": 3}]),
        entry("GET /api/pools/3", {"id": 3}),
        entry("GET /api/slots?pool_id=3", []),
    )
    for name, location in (("get_pool", "path"), ("list_slots", "query")):
        link = catalog.operation(name).links[0]
        assert (link.location, link.argument, link.operation, link.pointer) == (
            location,
            "pool_id",
            "list_pools",
            "/items/0/id",
        )
    assert "list_tags" not in [link.operation for link in catalog.operation("get_pool").links]
    assert "Get `pool_id` from list_pools (`items[].id`)" in (tmp_path / "out/tools.json").read_text()
    assert '"pool_id": "$response.body#/items/0/id"' in (tmp_path / "out/openapi.json").read_text()


def test_the_generated_recording_gives_its_true_operations(tmp_path):
    make_big_har.main(3000, tmp_path / "big.har")
    catalog = convert(tmp_path / "big.har", tmp_path / "out")
    files = (tmp_path / "big.truth.json", tmp_path / "big.har", tmp_path / "out/openapi.json")
    figures, _ = score.infer(*map(score.load, files))
    assert (figures["f1"], figures["bodies_described"], figures["valid"]) == (1.0, 1.0, True)
    assert sum(operation.samples for operation in catalog.operations) == 3000


def test_a_name_that_the_crawler_typed_is_a_parameter(tmp_path):
    held = entry("PUT /api/assets/1/state-store/examplezqxpixnv") | {"_held": True}
    (operation,) = convert_entries(tmp_path, [held]).operations
    assert operation.route == "PUT /api/assets/{}/state-store/{}"
