"""The tripwire and the audit, in whole crawls of small sites."""

import json
import stat

import pytest
from aiohttp import web

from crawler.cli.display import format_summary
from har_to_tools import InputError
from tests.support.servers import Office, crawl_office, page, recorded

ROWS = "".join(f"<tr><td><a href=/parts/{key}/zzwq>{name}</a></td><td>3</td></tr>" for key, name in ((11, "Bolt"), (12, "Nut"), (13, "Washer")))  # fmt: skip


def arrivals(office, text):
    return sum(text in target for target in office.arrived)


async def test_a_link_that_redirects_back_is_sent_once_and_never_again(tmp_path):
    async def back(request):
        raise web.HTTPFound("/")

    def office():
        pages = {f"/parts/{key}/zzwq": back for key in (11, 12, 13)}
        return Office({"/": f"<table>{ROWS}</table><script>fetch('/api/parts')</script>", **pages})

    result = await crawl_office(first := office(), tmp_path, tabs=1)
    assert arrivals(first, "zzwq") == 1
    assert [trip.rule for trip in result.new_trips] == ["GET /parts/*/zzwq"]
    assert format_summary(result, "shop").startswith("TRIPWIRE")

    result = await crawl_office(second := office(), tmp_path, tabs=1)
    assert arrivals(second, "zzwq") == 0
    assert (len(result.trips), result.new_trips) == (1, [])
    assert not format_summary(result, "shop").startswith("TRIPWIRE")


async def test_a_success_notice_trips_it_and_the_operation_is_a_write(tmp_path):
    body = """<button onclick="fetch('/api/reminders/5').then(() => note.hidden = false)">Amber</button>
    <button onclick="fetch('/api/prices')">Blue</button><div id=note class="alert alert-success" hidden>Erinnerung gelöscht</div>"""
    result = await crawl_office(Office({"/": body, "/api/prices": [1]}), tmp_path, tabs=1)
    assert [trip.rule for trip in result.new_trips] == ["GET /api/reminders/*"]
    effects = {operation.path.split("/")[2]: operation.effect for operation in result.catalog.operations}
    assert effects == {"reminders": "write", "prices": "read"}


async def test_a_typed_value_that_comes_back_trips_it_and_an_echo_does_not(tmp_path):
    stored = []

    async def search(request):
        stored.append(request.query["q"])
        return web.json_response({"term": request.query["q"], "rows": []})

    async def recent(request):
        return web.json_response(stored)

    box = "<input type=search onchange=\"this.value && fetch('/api/search?q=' + this.value)%s\"><a href=/>Home</a>"
    result = await crawl_office(Office({"/": box % "", "/api/search": search}), tmp_path / "echo")
    assert stored and not result.trips

    office = Office({"/": box % ".then(() => fetch('/api/terms'))", "/api/search": search, "/api/terms": recent})
    result = await crawl_office(office, tmp_path / "kept")
    assert [trip.rule for trip in result.new_trips] == ["GET /api/search?q=*"]


async def test_a_permanent_notice_and_a_notice_after_a_mock_trip_nothing(tmp_path):
    async def invoice(request):
        return page("<div class='alert alert-success'>This invoice was sent.</div><a href=/>Home</a><a href=/>Back</a>")

    body = """<a href=/invoices/5>View</a><div id=note class=toast hidden>Saved</div>
    <button onclick="fetch('/api/notes', {method: 'POST'}).then(() => fetch('/api/notes')).then(() => note.hidden = false)">Amber</button>"""
    office = Office({"/": body, "/invoices/5": invoice})
    result = await crawl_office(office, tmp_path, tabs=1)
    assert {"GET /invoices/5", "GET /api/notes"} <= set(office.arrived)
    assert result.trips == []


async def test_a_trip_that_a_killed_crawl_did_not_report_is_reported_by_the_next(tmp_path):
    trip = {"rule": "GET /api/zzwq", "reason": "it redirected", "date": "2030-01-01"}
    (tmp_path / "tripwire.json").write_text(json.dumps({"trips": [trip]}), encoding="utf-8-sig")
    office = Office({"/": "<a href=/>a</a><script>fetch('/api/zzwq')</script>"})
    assert [new.rule for new in (await crawl_office(office, tmp_path)).new_trips] == ["GET /api/zzwq"]
    assert arrivals(office, "zzwq") == 0


async def test_a_damaged_tripwire_file_stops_the_crawl_before_it_sends_anything(tmp_path):
    (tmp_path / "tripwire.json").write_text('{"trips": [{"rule": "GET /a"')
    with pytest.raises(InputError, match=r"tripwire\.json cannot be read"):
        await crawl_office(office := Office({"/": "a"}), tmp_path)
    assert office.arrived == []


async def test_the_audit_agrees_with_the_recording_and_the_site(tmp_path):
    body = """<nav><a href=/users/new>Staff</a></nav><a href=/parts/5/zzwq>Zzwq</a><a href=/parts/5/delete>Delete</a>
    <button onclick="fetch('/api/release', {method: 'POST'})">Deploy</button>
    <button onclick="fetch('/api/zzwq', {method: 'POST'})">Zzwq</button>
    <script>fetch('/api/parts'); fetch('/api/runs/5001/lateness', {method: 'POST'}); fetch('/5001', {method: 'POST'})</script>"""
    office = Office({"/": body, "/api/parts": "<p>a fragment</p>"})
    result = await crawl_office(office, tmp_path)
    audit, entries = json.loads((tmp_path / "audit.json").read_text()), recorded(tmp_path)
    held = sum(entry.get("_held", False) for entry in entries)
    assert audit["counts"] == {"passed": len(office.arrived), "held": held}
    assert len(entries) - held == len(office.arrived) == result.passed
    assert sum(line["count"] for line in audit["held"]) == sum(hold.count for hold in result.holds) == held
    assert {"GET /parts/*/zzwq", "GET /parts/*/delete"} <= {line["operation"] for line in audit["held"]}
    assert all(line["reason"] and line["cause"] for line in audit["passed"])
    assert {hold.rule for hold in result.holds} == {"", "POST /api/runs/*/lateness", "GET /users/new"}
    assert stat.S_IMODE((tmp_path / "audit.json").stat().st_mode) == 0o600
