"""Ids that are not simply one segment: file paths, resource names and OData keys, and values that look like routes."""

import random

import pytest

from har_to_tools.infer.paths.segments import NO_SLASH, PARAMETER, join_segments, split_segment
from tests.support.hars import entry, published_text, targets

UUID = "3f2b8c1e-9d4a-4c7b-8e21-5a6f7d8c9b0a"


def gets(*paths, response=None):
    return [entry(f"GET {path}", {"size": 1} if response is None else response) for path in paths]


@pytest.mark.parametrize(
    ("listing", "paths", "templates"),
    [
        ({"path": "hr/2024/blumex.pdf"}, ["/api/files/hr/2024/blumex.pdf", "/api/files/notes.txt"], ["/api/files/{path}"]),
        ({"filePath": "/blumex/plan.md"}, ["/api/vault/blumex/plan.md/history"], ["/api/vault/{path}/history"]),
        ({"Key": "blumex/a b.json"}, ["/buckets/7/objects/blumex/a%20b.json"], ["/buckets/{bucket_id}/objects/{path}"]),
        ({"path": "src/blumex"}, ["/repos/7/contents/src/blumex", "/repos/7/contents/src/x/y"], ["/repos/{repo_id}/contents/{path}"]),
        ({}, ["/dav/blumex/q1/plan.xlsx", "/dav/orvana/memo.docx", "/dav/search"], ["/dav/search", "/dav/{path}"]),
        ({"path": "documents/blumex/Makefile"}, ["/api/raw/documents/blumex/Makefile"], ["/api/raw/{path}"]),
        ({"id": "legal/blumex/nda.pdf"}, ["/api/docs/legal/blumex/nda.pdf"], ["/api/docs/{path}"]),
        ("img/blumex/logo.svg", ["/api/assets/img/blumex/logo.svg"], ["/api/assets/{path}"]),
        ({"path": "hr/blumex"}, ["/api/pages/hr/blumex"], ["/api/pages/{path}"]),
        ([{"name": "main"}, {"name": "fix/blumex"}], ["/branches/fix/blumex", "/branches/main"], ["/branches/{path}"]),
        ({}, ["/api/files/documents/blumex/plan.pdf", "/api/files/reports/orvana.pdf"], ["/api/files/{path}"]),
    ],
)  # fmt: skip
def test_a_file_path_is_one_parameter_that_keeps_its_slashes(catalog_of, tmp_path, listing, paths, templates):
    catalog = catalog_of(entry("GET /listing", [listing]), *gets(*paths))
    operations = [operation for operation in catalog.operations if operation.path != "/listing"]
    assert [operation.path for operation in operations] == templates
    assert operations[-1].parameters[-1].encoding.allow_reserved
    assert "blumex" not in published_text(tmp_path / "out")


@pytest.mark.parametrize(
    ("listing", "path", "template"),
    [
        ({"path": "/system/user"}, "/api/system/user", "/api/system/user"),
        ({}, "/files/board/list.do", "/files/board/list.do"),
        ({"path": "hr/plan.pdf"}, "/api/files/hr%2Fplan.pdf", "/api/files/{path}"),
        ({}, "/api/files/17/versions/3.pdf", "/api/files/{file_id}/versions/{version_id}.pdf"),
        ({"full_name": "labs/billing"}, "/api/repos/labs/billing", "/api/repos/{repo_name}/{name}"),
    ],
)
def test_other_paths_keep_their_segments(catalog_of, listing, path, template):
    catalog = catalog_of(entry("GET /listing", [listing]), *gets(path))
    assert f"GET {template}" in targets(catalog)
    assert not any(parameter.encoding for operation in catalog.operations for parameter in operation.parameters)


def test_an_action_after_a_folder_is_not_part_of_its_path(catalog_of):
    catalog = catalog_of(*gets("/api/files/hr/q1/plan.pdf", "/api/files/hr/q1/purge"))
    assert [(operation.path, operation.effect) for operation in catalog.operations] == [
        ("/api/files/{path}", "read"),
        ("/api/files/{path}/purge", "write"),
    ]


def test_a_resource_name_gives_its_collections_and_its_ids(catalog_of):
    catalog = catalog_of(
        entry("GET /v2/projects/sales/locations/global/queues", {"queues": [{"name": "projects/sales/locations/global/queues/mail"}]}),
        entry("POST /v2/projects/sales/locations/global/queues/mail:testIamPermissions", {}, body={}),
        entry("POST /v2/projects/sales/locations/global/queues/mail:troubleshoot", {}, body={}),
        entry("GET /v2/projects/sales/locations/global/queues:batchGet", {}),
    )  # fmt: skip
    queues = "/v2/projects/{project_name}/locations/{location_name}/queues"
    assert [operation.path.removeprefix(queues) for operation in catalog.operations] == [
        "",
        "/{queue_name}:testIamPermissions",
        "/{queue_name}:troubleshoot",
        ":batchGet",
    ]


@pytest.mark.parametrize(
    ("path", "template", "name"),
    [
        ("/Customers('O''Neil')", "/Customers('{customer_name}')", "get_customer"),
        (f"/Orders(guid'{UUID}')/Items", "/Orders(guid'{order_id}')/Items", "list_order_items"),
        ("/Lines(OrderId=5,Sku='a,b)')", "/Lines(OrderId={order_id},Sku='{sku}')", "get_line"),
        ("/ItemSet(Vbeln='',Day=datetime'2026-01-31T00%3A00')", "/ItemSet(Vbeln='{vbeln}',Day=datetime'{day}')", "get_item"),
        ("/Orders/Sales.TopCustomers(count=5,region='EU')", "/Orders/Sales.TopCustomers(count={count},region='{region}')", "list_order_top_customers"),
        ("/GetNearestAirport(lat=33.1,lon=-118)", "/GetNearestAirport(lat={lat},lon={lon})", "get_nearest_airport"),
        ("/Products/MostExpensive()", "/Products/MostExpensive()", "get_product_most_expensive"),
        ("/GetReport(year=@y)", "/GetReport(year=@y)", "get_report"),
        ("/Orders(5)/Items(2)/$value", "/Orders({order_id})/Items({item_id})/$value", "get_order_item_value"),
        ("/A_Order(1,2)/to_Item", "/A_Order({a_order_id},{a_order_id_2})/to_Item", "get_order_item"),
        ("/SalesOrderSet", "/SalesOrderSet", "list_sales_orders"),
    ],
)  # fmt: skip
def test_odata_keys_and_function_arguments_are_parameters(catalog_of, path, template, name):
    (operation,) = catalog_of(*gets(f"/erp/odata/v4{path}")).operations
    assert (operation.path, operation.name) == (f"/erp/odata/v4{template}", name)


def test_any_text_in_brackets_splits_into_parts_that_join_again():
    generator = random.Random(5)
    for _ in range(3000):
        inside = "".join(
            generator.choices(["a", "Id=", "'", ",", "(", ")", "7", " ", "@p", "guid"], k=generator.randrange(9))
        )
        segments = split_segment(f"Set({inside})")
        assert all(segments) and segments[-1].startswith(NO_SLASH) and PARAMETER not in "".join(segments)
        if "''" not in inside:
            assert join_segments(list(segments)) == f"/Set({inside})"


@pytest.mark.parametrize(("path", "response"), [("/issue/A2-7/watchers", {}), ("/board/DROP", {"key": "DROP", "n": 1})])
def test_a_key_in_capitals_is_a_value(catalog_of, path, response):
    (operation,) = catalog_of(entry(f"GET /rest/agile/1.0{path}", response)).operations
    assert (len(operation.parameters), operation.effect) == (1, "read")


def test_siblings_that_return_themselves_as_ids_are_values_even_if_they_look_like_verbs(catalog_of):
    kinds = ("DeleteMailStep", "WebhookStep")
    catalog = catalog_of(*(entry(f"GET /flow/step/{kind}/7", {"kind": {"id": kind}, "n": 1}) for kind in kinds))
    assert [(len(operation.parameters), operation.effect) for operation in catalog.operations] == [(2, "read")]


def test_actions_that_return_their_own_names_stay_routes(catalog_of):
    catalog = catalog_of(*(entry(f"GET /api/engine/{name}", {"name": name}) for name in ("restart", "purge", "uptime")))
    assert {"GET /api/engine/restart", "GET /api/engine/purge"} <= set(targets(catalog))


@pytest.mark.parametrize(
    ("name", "is_literal"),
    [("headcount", True), ("turnover", True), ("jdoe", False), ("baker", False), ("rose", False)],
)
def test_among_literal_routes_only_a_word_that_names_nobody_is_one(catalog_of, name, is_literal):
    catalog = catalog_of(*gets(*(f"/api/members/{last}" for last in (name, "locations", "account-summary", "groups"))))
    assert (f"GET /api/members/{name}" in targets(catalog)) == is_literal


def test_a_namespace_and_its_version_stay_literal_even_if_a_response_has_them(catalog_of):
    listing = [{"id": 1, "_links": {"curies": [{"name": "wp"}]}, "key": "wp/v2"}]
    assert targets(catalog_of(entry("GET /wp-json/wp/v2/posts", listing))) == ["GET /wp-json/wp/v2/posts"]


@pytest.mark.parametrize("command", ["DELETE-USER", "DELETE-USER-41", "PURGE-KILNX"])
def test_a_verb_in_capitals_that_nothing_gives_as_an_id_is_no_read(catalog_of, command):
    assert catalog_of(*gets(f"/api/console/{command}")).operations[0].effect != "read"


def test_the_value_of_a_setting_does_not_make_a_route_a_parameter(catalog_of):
    setting = entry("POST /preferences", {}, body={"DefaultTabDatabase": "structure"})
    assert "GET /database/structure" in targets(catalog_of(setting, *gets("/database/structure")))
