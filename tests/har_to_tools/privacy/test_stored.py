"""The next run removes a leak that an earlier run published."""

import json

import aiohttp
import pytest
from aiohttp import web

from har_to_tools import Catalog, Site
from har_to_tools.history.observation import Observation
from har_to_tools.history.store import Store
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.read import read_traffic
from har_to_tools.pipeline.update import load_site_catalog, update_catalog
from tests.support.daemons import running_daemon, write_config
from tests.support.hars import ORIGIN, entry, published_text, targets, write_har
from tests.support.servers import Api, page, serve

LEAKS = ["ostervold-bau", "Ylva Brodersen", "waiting_for_qvarnstrom", "locked_by_qvarnstrom", "qvarnstrom"]
TASKS = [{"id": number, "status": ["open", "waiting_for_qvarnstrom"][number % 2]} for number in range(40)]
FIRST_RUN = [
    entry("GET /api/users", [{"id": 1, "login": "qvarnstrom"}]),
    entry("GET /api/firmen", [{"kurz": "ostervold-bau"}]),
    entry("GET /api/umsatz/ostervold-bau/jahre", [{"jahr": 2026}]),
    entry("GET /api/hours?qvarnstrom=1", {"week": "x", "Ylva Brodersen": 5}),
    entry("GET /api/tasks", TASKS),
    entry("POST /api/tasks", {"code": "locked_by_qvarnstrom"}, body={}, status=409),
]


def run_with(folder, entries, **facts):
    findings = Findings()
    catalog = read_traffic([write_har(folder.parent / "run.har", entries)], folder, findings, ())
    observed = Observation(catalog, ORIGIN, vocabulary=findings.vocabulary, **facts)
    update = update_catalog(load_site_catalog(folder), observed, folder, Site(url=ORIGIN))
    write_folder(update.known.catalog, folder)
    return update


@pytest.fixture
def folder(tmp_path):
    """An output folder with leaks. `keep` publishes them, as an earlier release would have."""
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "overrides.toml").write_text(f"keep = {json.dumps(LEAKS)}")
    run_with(folder, FIRST_RUN)
    (folder / "overrides.toml").unlink()
    assert all(leak in published_text(folder) for leak in LEAKS)
    return folder


def leaks_in(text):
    return [word for word in ("ostervold", "brodersen", "qvarnstrom") if word in text.lower()]


@pytest.mark.parametrize("entries", [FIRST_RUN, FIRST_RUN[:2]], ids=["seen again", "not reached"])
def test_the_leak_is_removed_and_the_operations_stay(folder, entries):
    update = run_with(folder, entries)
    assert leaks_in(published_text(folder) + str(update.changes) + str(update.notes)) == []
    assert len(update.known.catalog.operations) == len(FIRST_RUN)
    assert "removed from the catalog" in update.notes[0]
    assert run_with(folder, entries).notes == []


def test_the_leak_is_removed_when_its_record_is_replaced_by_another(folder):
    run_with(folder, [entry("GET /api/firmen", [{"kurz": "tjelvar"}]), entry("GET /api/umsatz/tjelvar/jahre", [{"jahr": 2026}]), *FIRST_RUN[3:]])  # fmt: skip
    assert "ostervold" not in published_text(folder)


def test_a_description_that_repeats_the_leak_is_deleted(folder):
    def stored(text):
        return {"model": "m", "prompt_version": 1, "input_hash": "", "proposal": {"description": text}}

    proposals = {"GET /api/hours": stored("Hours of Ylva Brodersen."), "GET /api/users": stored("All accounts.")}
    (folder / "descriptions.json").write_text(json.dumps({"format_version": 1, "operations": proposals}))
    run_with(folder, FIRST_RUN)
    assert leaks_in(published_text(folder)) == []
    assert "All accounts." in (folder / "tools.json").read_text()


def test_an_unhealthy_run_removes_nothing(folder):
    before = (folder / "catalog.json").read_bytes()
    assert run_with(folder, FIRST_RUN[:2], outage="It broke off.").problem
    assert (folder / "catalog.json").read_bytes() == before


def test_two_routes_that_differed_only_in_their_data_become_one(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "overrides.toml").write_text('templates = ["/api/inbox/qvarnstrom", "/api/inbox/hdraganov"]')
    users = entry("GET /api/users", [{"login": "qvarnstrom"}, {"login": "hdraganov"}])
    run_with(folder, [users, entry("GET /api/inbox/qvarnstrom", []), entry("GET /api/inbox/hdraganov", [])])
    (folder / "overrides.toml").unlink()
    assert targets(run_with(folder, [users]).known.catalog) == ["GET /api/inbox/{name}", "GET /api/users"]
    assert "qvarnstrom" not in published_text(folder)


async def test_the_daemon_removes_the_leak_from_its_store_and_does_not_announce_it(tmp_path):
    async def handle(request):
        responses = {"/api/users": [{"login": "qvarnstrom"}], "/api/hours": {"qvarnstrom": 1, "Ylva Brodersen": 2}}
        if request.path in responses:
            return web.json_response(responses[request.path])
        return page(f"<script>for (const path of {json.dumps(list(responses))}) fetch(path)</script>")

    app, hook, folder = web.Application(), Api(), tmp_path / "out/shop"
    app.router.add_get("/{path:.*}", handle)
    folder.mkdir(parents=True)
    (folder / "overrides.toml").write_text('keep = ["qvarnstrom", "Ylva Brodersen"]')
    async with serve(app) as url, serve(hook.app) as hook_url, aiohttp.ClientSession() as http:
        config = write_config(tmp_path, {"shop": {"url": url}}, webhook=hook_url)
        async with running_daemon(config) as running:
            await running.event("run ended")
            assert leaks_in((folder / "api.md").read_text()) == ["brodersen", "qvarnstrom"]
            (folder / "overrides.toml").write_text('hide = ["/api/helth"]')
            (await http.post(f"{running.url}sites/shop/crawl")).close()
            assert (await running.event("run ended"))["outcome"] == "ok"
    store = Store(tmp_path / "out")
    assert store.site_catalog("shop").catalog == Catalog.load(folder)
    assert "'/api/helth' matched nothing" in store.runs("shop")[0].message
    files = [folder / name for name in ("catalog.json", "api.md", "index.html", "openapi.yaml", "tools.json")]
    assert leaks_in("".join(path.read_text() for path in files) + str([request.json for request in hook.seen])) == []
    assert leaks_in((tmp_path / "out/history.db").read_bytes().decode("latin-1")) == []
