"""Merging specs, traffic and scripts, in one run and over several."""

import json
from datetime import date

import pytest

from har_to_tools import Catalog, Findings, discover, to_markdown
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.diff import diff
from har_to_tools.history.observation import Observation
from tests.support.hars import entry, published_text, write_har
from tests.support.servers import crawl_office
from tests.support.spec_sites import Server, record, ref, response, spec

STATE = {"type": "string", "enum": ["open", "done"]}


def shop_spec(*more, total="number", states=STATE):
    order = {"operationId": "readOrder", "responses": {"200": response(ref("Order"))}}
    types = {"Order": record(id="integer", total=total, state=ref("State")), "State": states}
    return spec(("GET /orders/{orderNo}", order), ("GET /stats", {"responses": {"200": response({})}}), *more, components={"schemas": types})  # fmt: skip


@pytest.fixture
def merge(tmp_path):
    def run(document, *entries, **options):
        (tmp_path / "spec.json").write_text(json.dumps(document))
        recordings = [write_har(tmp_path / "a.har", entries)] if entries else []
        return discover([tmp_path / "spec.json", *recordings], **options)

    return run


def test_mismatches_are_reported_and_traffic_fills_the_gaps(merge, tmp_path):
    order = entry("GET /api/orders/5001?expand=1", {"id": 5001, "total": "9.50", "state": "limbo", "note": "x"})
    entries = [order, entry("GET /api/stats", {"count": 1}), entry("GET /api/secret-sauce", {})]
    catalog = merge(
        shop_spec("DELETE /orders/{orderNo}"), *entries, findings=(findings := Findings()), output=tmp_path / "out"
    )
    assert [str(mismatch).removeprefix("GET /api/orders/{orderNo}: ") for mismatch in findings.disagreements] == [
        "query.expand is not in the spec",
        "reply.total is string; the spec says number",
        "reply.state is 'limbo', which the spec does not list",
        "reply.note is not in the spec",
        "GET /api/secret-sauce is not in the spec",
    ]
    assert {operation.target: operation.evidence.sources for operation in catalog.operations} == {
        "DELETE /api/orders/{orderNo}": ["declared"],
        "GET /api/orders/{orderNo}": ["observed", "declared"],
        "GET /api/secret-sauce": ["observed"],
        "GET /api/stats": ["observed", "declared"],
    }
    assert [parameter.name for parameter in catalog.operation("get_order").parameters] == ["orderNo", "expand"]
    assert "count" in catalog.operation("get_stats").responses[0].content["application/json"]["properties"]
    assert "limbo" not in published_text(tmp_path / "out")


def test_traffic_that_fits_the_spec_gives_no_mismatch(merge):
    merge(
        shop_spec(),
        entry("GET /orders/5001?_=1", {"id": 1, "total": 9, "state": "open"}),
        findings=(findings := Findings()),
    )
    assert findings.disagreements == []


def test_two_specs_keep_their_types_apart(tmp_path):
    for name, kind in (("a", "string"), ("b", "integer")):
        types = {"Page": record(item=ref("Item")), "Item": record(id=kind)}
        (tmp_path / name).write_text(json.dumps(spec((f"GET /{name}", {"responses": {"200": response(ref("Page"))}}), components={"schemas": types})))  # fmt: skip
    catalog = discover([tmp_path / "a", tmp_path / "b"])
    assert catalog.schemas["Page_2"]["properties"]["item"] == {"$ref": "#/$defs/Item_2"}
    assert [catalog.schemas[name]["properties"]["id"]["type"] for name in ("Item", "Item_2")] == ["string", "integer"]


def test_names_and_hiding_hold_whether_or_not_traffic_shows_an_operation(merge, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "overrides.toml").write_text('hide = ["get_stats"]')
    document = shop_spec()
    document["paths"]["/stats"]["get"]["operationId"] = "numbers"
    for entries in ([entry("GET /orders/5001", {}), entry("GET /stats", {})], []):
        assert [operation.name for operation in merge(document | {"servers": [{"url": "https://shop.example"}]}, *entries, output=out).operations] == ["get_order"]  # fmt: skip


def test_history_reports_exactly_what_the_spec_changed(merge):
    known, servers = None, {"servers": [{"url": "https://shop.example"}]}

    def run(catalog):
        nonlocal known
        before, known = known, accumulate(known, Observation(catalog), date(2030, 1, 1), forget_after=14)
        changes = diff(before.catalog, known.catalog) if before else []
        return [(change.kind, change.field or change.target, change.breaking) for change in changes]

    stats = entry("GET /stats?day=1", {"count": 1})
    run(merge(shop_spec("GET /old") | servers, stats))
    first = known.catalog
    assert run(merge(shop_spec("GET /old") | servers)) == run(merge(shop_spec("GET /old") | servers, stats)) == []
    assert known.catalog == first
    changed = shop_spec("GET /new", total="string", states=STATE | {"enum": ["open"]}) | servers
    assert run(merge(changed)) == [
        ("changed", "reply.total", True),
        ("added", "GET /new", False),
        ("changed", "reply.state", False),
    ]
    assert run(merge(changed)) == [("removed", "GET /old", True)]
    assert set(known.catalog.schemas) == {"Order", "State"}


def test_what_traffic_added_to_a_spec_outlasts_a_run_that_did_not_show_it(merge):
    errors = {"200": response({}), "422": response(record(detail="string"))}
    document = spec(("POST /orders/count", {"requestBody": response(record(state="string")), "responses": errors}))
    plain = entry("POST /orders/count", body={"state": "a"})
    rich = [
        entry("POST /orders/count", body={"sort": "id"}),
        entry("POST /orders/count", {"why": "x"}, body={}, status=422),
    ]
    known, pages = None, []
    for entries in (rich, [plain], [plain | {"_held": True}], rich):
        known = accumulate(known, Observation(merge(document, *entries)), date(2030, 1, 1), forget_after=14)
        pages.append(to_markdown(known.catalog))
    assert pages == pages[:1] * 4 and "`sort`" in pages[0] and "`why`" in pages[0]


async def test_a_crawl_merges_the_spec_and_the_scripts_that_its_session_can_read(tmp_path):
    script = """const get = path => fetch("/api" + path, {headers: {Authorization: "Bearer t0ken-4471-abc"}});
        get("/orders/5001"); window.later = user => get(`/users/${user.login}`)"""

    def spec_if_signed_in(request):
        return (
            shop_spec() | {"servers": [{"url": "/api"}]} if "t0ken" in request.headers.get("Authorization", "") else 401
        )

    routes = {"/": "Orders<script src=app.js></script>", "/app.js": script, "/api/orders/5001": {"id": "x"}, "/api/openapi.json": spec_if_signed_in}  # fmt: skip
    result = await crawl_office(site := Server(routes), tmp_path, discover=True)
    assert {operation.target: operation.evidence.sources for operation in Catalog.load(tmp_path).operations} == {
        "GET /api/orders/{orderNo}": ["observed", "declared", "bundled"],
        "GET /api/stats": ["declared"],
        "GET /api/users/{login}": ["bundled"],
    }
    assert [mismatch.place for mismatch in result.findings.disagreements] == ["reply.id"]
    assert not site.posts and not any("t0ken-4471" in path.read_text() for path in tmp_path.glob("*.*"))
