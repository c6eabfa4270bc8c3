"""The `[operations]` tables of overrides.toml."""

import json

import pytest

from har_to_tools import Catalog, InputError, Report, Site, WriteRefusedError, convert, discover, execute_async
from har_to_tools.export.tools import input_schema
from har_to_tools.history.diff import diff
from har_to_tools.history.observation import Observation
from har_to_tools.history.store import Store
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.assemble import assemble_catalog
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.update import load_site_catalog, update_catalog
from tests.support.calls import describe_request
from tests.support.hars import ORIGIN, entry, write_har
from tests.support.servers import Api, serve
from tests.support.spec_sites import ref, response, spec

ORDER = {"rate": 21, "owner_id": 4, "lines": [{"qty": 1, "unit": "kg"}], "meta": {"type": "a", "a.b": 1}}
ENTRIES = [
    entry("GET /api/orders?state=new&filter[zip]=5", [{"id": 5001}]),
    entry("PUT /api/orders/5001", body=ORDER),
    entry("POST /api/frobnicate", {"a": 1}, body={"depth": 1}),
]
CORRECTIONS = """
[operations.list_orders]
description = "Only open orders"
arguments.state = { choices = ["new", "paid"], required = true, description = "Where it is." }
arguments.filter_zip.type = "string"
arguments.size = { in = "query", default = 50 }

[operations."POST /api/frobnicate"]
effect = "read"

[operations.update_order.arguments]
rate = { type = "integer", required = true }
owner_id.required = false
"lines[].qty" = { type = "number", required = true }
lines.unit = { choices = ["kg", "g"], default = "g" }
meta.type.choices = [1, 2]
"meta.a.b".type = "array<string>"
meta.ttl = { in = "body", type = "integer" }
"""
PUBLISHED = ("catalog.json", "openapi.json", "tools.json", "api.md")


def converted(folder, text, report=None):
    (folder / "overrides.toml").write_text(text)
    convert(write_har(folder / "a.har", ENTRIES), folder, report=report)
    return Catalog.load(folder)


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    folder, report = tmp_path_factory.mktemp("corrected"), Report()
    catalog = converted(folder, CORRECTIONS, report)
    assert report.unmatched_overrides == []
    for name in PUBLISHED[1:]:
        text = (folder / name).read_text()
        assert "Only open orders" in text and "Where it is." in text and "x-corrected" not in text
    return catalog


def test_defaults_are_sent_and_what_is_not_corrected_stays_a_guess(corrected):
    assert describe_request(corrected, "list_orders", {"state": "paid", "filter_zip": "01067"})[0].endswith(
        "01067&size=50"
    )
    arguments = {"order_id": "A", "rate": 1, "lines": [{"qty": 1.5}], "meta": {"ttl": 5, "more": 1}}
    assert describe_request(corrected, "update_order", arguments)[1]["lines"] == [{"qty": 1.5, "unit": "g"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": None}, "'rate' is required"),
        ({"rate": 21.5}, "'rate' must be of type integer"),
        ({"lines": [{}]}, "'qty' is a required"),
        ({"lines": [{"qty": "1"}]}, r"'lines\[0\].qty' must be of type number"),
        ({"lines": [{"qty": 1, "unit": "t"}]}, "must be one of: kg, g"),
        ({"meta": {"type": 3}}, "must be one of: 1, 2"),
        ({"meta": {"a.b": [1]}}, "must be of type string"),
        ({"meta": {"ttl": "5"}}, "must be of type integer"),
    ],
)
def test_a_correction_is_enforced(corrected, arguments, message):
    with pytest.raises(InputError, match=message):
        describe_request(corrected, "update_order", {"order_id": 1, "rate": 1} | arguments)


def test_the_diff_reports_what_a_correction_refuses(corrected, tmp_path):
    plain = converted(tmp_path, "")
    assert {change.field for change in diff(plain, corrected) if change.breaking} == {
        *("query.state", "body.rate", "body.lines[].qty", "body.lines[].unit", "body.meta.type", "body.meta.a.b")
    }


async def test_a_declared_read_needs_no_permission_but_its_arguments_and_deny_rules_still_count(corrected):
    name = next(operation.name for operation in corrected.operations if "frobnicate" in operation.path)
    async with serve(Api().app) as url:
        assert (await execute_async(corrected, name, {"depth": 2}, base_url=url)).ok
        with pytest.raises(WriteRefusedError):
            await execute_async(corrected, name, {"action": "delete"}, base_url=url)
        with pytest.raises(WriteRefusedError, match="denies"):
            await execute_async(corrected, name, base_url=url, site=Site(url=ORIGIN, deny=["/api/frobnicate"]))


def run(folder, text, entries, deny=()):
    """Add a run to the folder's catalog, as a crawl does."""
    folder.mkdir(exist_ok=True)
    (folder / "overrides.toml").write_text(text)
    site, findings = Site(url=ORIGIN, deny=deny), Findings()
    catalog = assemble_catalog(findings, [], convert(write_har(folder / "a.har", entries)), folder, site)
    update = update_catalog(load_site_catalog(folder), Observation(catalog, ORIGIN), folder, site, accept=True)
    write_folder(update.known.catalog, folder)
    return update, findings


def test_corrections_last_through_runs_and_leave_no_trace_when_withdrawn(tmp_path):
    edited, plain = tmp_path / "edited", tmp_path / "plain"
    for entries in (ENTRIES, ENTRIES, ENTRIES[:1]):
        update, _ = run(edited, CORRECTIONS, entries)
        run(plain, "", entries)
        catalog = Catalog.load(edited)
        assert update.changes == []
        assert input_schema(catalog.operation("update_order"), catalog)["required"] == ["order_id", "rate"]
        assert [operation.effect for operation in catalog.operations].count("read") == 2
    for folder in (edited, plain):
        run(folder, "", ENTRIES[:1])
    assert [(edited / name).read_text() for name in PUBLISHED] == [(plain / name).read_text() for name in PUBLISHED]


def test_the_store_keeps_what_a_correction_replaced(tmp_path):
    update, _ = run(tmp_path, 'hide_fields = ["salary"]' + CORRECTIONS, ENTRIES)
    store = Store(tmp_path)
    store.prepare()
    store.end_run(store.begin_run("shop", 1.0), update.known)
    assert store.site_catalog("shop").catalog == update.known.catalog


def test_an_argument_is_found_by_the_name_that_it_kept(tmp_path):
    run(tmp_path, "", [entry("GET /orders/5001", {"id": 5001})])
    later = [entry("GET /orders", [{"key": 5001}]), entry("GET /orders/5001", {})]
    update, findings = run(tmp_path, 'operations.get_order.arguments.order_id.type = "integer"', later)
    assert findings.unmatched_overrides == []
    with pytest.raises(InputError, match="must be of type integer"):
        describe_request(update.known.catalog, "get_order", {"order_id": "x"})


def test_a_deny_rule_wins_over_a_declared_read(tmp_path):
    update, findings = run(tmp_path, CORRECTIONS, ENTRIES, deny=["/api/frobnicate"])
    assert [operation.name for operation in update.known.catalog.find(read_only=True)] == ["list_orders"]
    assert findings.unmatched_overrides == [
        "The override operations.POST /api/frobnicate.effect had no effect: a deny rule matches it."
    ]


def test_a_spec_is_corrected_for_one_operation_under_its_new_name(tmp_path):
    body = {"requestBody": response(ref("Node"))}
    node = {"type": "object", "properties": {"size": {"type": "integer"}, "next": ref("Node")}}
    document = spec(("POST /nodes", body), ("POST /trees", body), components={"schemas": {"Node": node}})
    (tmp_path / "spec.json").write_text(json.dumps(document))
    text = 'rename.create_node = "add"\noperations.create_node.arguments.next.size.type = "number"'
    (tmp_path / "overrides.toml").write_text(text)
    for _ in range(2):
        discover(tmp_path / "spec.json", tmp_path)
        catalog = Catalog.load(tmp_path)
        assert describe_request(catalog, "add", {"next": {"size": 1.5}})[1] == {"next": {"size": 1.5}}
    for name, arguments in (("add", {"size": 1.5}), ("create_tree", {"next": {"size": 1.5}})):
        with pytest.raises(InputError, match="must be of type integer"):
            describe_request(catalog, name, arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('list_order.effect = "read"', "operations.list_order matched nothing. Did you mean 'list_orders'?"),
        ('list_orders.arguments.stat.type = "string"', "arguments.stat matched nothing. Did you mean 'state'?"),
        ('update_order.arguments.lines.qtty.type = "string"', "lines.qtty matched nothing. Did you mean 'qty'?"),
        ('update_order.arguments.zzz.type = "string"', "To add it, also set `in`"),
        ('update_order.arguments.rate.x = { in = "body" }', "not an object"),
        ("update_order.arguments.order_id.required = false", "a path parameter is required"),
    ],
)
def test_a_correction_without_effect_is_reported(tmp_path, text, message):
    report = Report()
    converted(tmp_path, f"operations.{text}", report)
    (reported,) = report.unmatched_overrides
    assert message in reported


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("operations = 5", "operations must be a table"),
        ('operations.a = "read"', "operations.a must be a table"),
        ('operations.a.efect = "read"', "Did you mean 'effect'"),
        ('operations.a.effect = "reed"', "Did you mean 'read'"),
        ("operations.a.arguments = [1]", "'arguments' must be of type"),
        ('operations.a.arguments.b = "string"', "operations.a.arguments.b must be a table"),
        ('operations.a.arguments.b.type = "int"', "Did you mean 'integer'"),
        ('operations.a.arguments.b.required = "yes"', "must be of type boolean"),
        ("operations.a.arguments.b.enum = [1]", "Choose from: description, type, required, choices"),
        ("operations.a.arguments.b.choices = []", "one or more values"),
        ("operations.a.arguments.b.choices = [[1]]", "one or more values"),
        ('operations.a.arguments.b = { type = "integer", choices = ["x"] }', "of type integer"),
        ('operations.a.arguments.b = { type = "integer", default = true }', "of type integer"),
        ('operations.a.arguments.b = { choices = ["paid"], default = "payd" }', "Did you mean 'paid'"),
        ("operations.a.arguments.b = { required = true, default = 1 }", "cannot be required"),
        ("operations.a.arguments.b.default = 2030-01-01", "'default' must be of type"),
        ("operations.a.arguments.b.default = { c = nan }", "'default' must be of type"),
        (f"operations.a.arguments{'.b' * 40}.required = true", "nested over"),
    ],
)
def test_a_bad_correction_gets_a_clear_error(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        converted(tmp_path, text)


def test_a_field_is_corrected_within_a_value_of_several_types(tmp_path):
    (tmp_path / "overrides.toml").write_text('operations.create_note.arguments.to.size.type = "integer"')
    entries = [entry("POST /notes", body={"to": value}) for value in ("all", {"size": 1}, None)]
    catalog = convert(write_har(tmp_path / "a.har", entries), tmp_path)
    assert describe_request(catalog, "create_note", {"to": 5})[1] == {"to": 5}
    with pytest.raises(InputError, match=r"'to\.size' must be of type integer"):
        describe_request(catalog, "create_note", {"to": {"size": "x"}})
