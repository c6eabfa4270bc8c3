"""The smoke test: its results, how it finds ids, and what counts as drift."""

from xml.etree import ElementTree

from har_to_tools import Client
from har_to_tools.catalog.model import Link, Parameter
from har_to_tools.smoke.drift import find_drift
from har_to_tools.smoke.run import run_smoke_test
from tests.support.catalogs import NUMBER, SHOP_LOGIN, TEXT, catalog, operation, record
from tests.support.servers import Api, run_command, serve, status


async def test_alive_drifted_and_dead_with_junit(shop, tmp_path):
    async def command(*options):
        env = {"HAR_TO_TOOLS_PASSWORD": SHOP_LOGIN["password"]}
        return await run_command("smoke", shop.folder, "--user", "demo", "--rate", 500, *options, env=env)

    requests = shop.app.requests
    planned = await command("--dry-run")
    assert (planned.returncode, shop.app.requests) == (0, requests)
    assert "order_id from search_orders (`items[].id`)" in planned.stdout
    before = shop.app.snapshot()
    done = await command()
    assert (done.returncode, done.stderr, shop.app.snapshot()) == (0, "10 reads: 10 alive.\n", before)

    shop.app.data["settings"][0]["lowStockAt"] = "ten"  # which also breaks the stats
    shop.app.data["customers"].clear()
    done = await command("--junit", tmp_path / "junit.xml")
    assert (done.returncode, done.stderr) == (1, "10 reads: 6 alive, 1 dead, 1 drifted, 2 skipped.\n")
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["10", "2", "2"]
    failure = suite.find("testcase[@name='get_settings']/failure")
    assert failure.get("message") == "GET /api/settings: $.lowStockAt is string, was integer"
    assert shop.app.writes == []


async def test_a_nested_id_is_looked_up_with_its_parents_id():
    job, run = Parameter("job", "path", TEXT, True), Parameter("run", "path", NUMBER, True)
    from_jobs = Link("path", "job", "list_jobs", "/0/name")
    jobs_catalog = catalog(
        operation("list_jobs", "GET /jobs"),
        operation("list_runs", "GET /jobs/{job}/runs", parameters=[job], links=[from_jobs]),
        operation("get_log", "GET /jobs/{job}/runs/{run}/log", parameters=[job, run], links=[from_jobs, Link("path", "run", "list_runs", "/0/id")]),
        operation("get_report", "GET /report", parameters=[Parameter("since", "query", TEXT | {"format": "date"})]),
        operation("purge_jobs", "GET /jobs/purge", effect="write"),
    )  # fmt: skip
    api = Api(
        jobs=[{"name": "idle"}, {"name": "busy"}],
        runs=lambda seen: [{"id": 7}] if "busy" in seen.path else [],
        report=lambda seen: {} if "since=2" in seen.path else status(422)(seen),
    )
    async with serve(api.app) as url, Client(jobs_catalog, base_url=url, rate=1000, allow_writes=True) as client:
        assert [check.state for check in await run_smoke_test(client)] == ["alive"] * 4
    assert "GET /jobs/busy/runs/7/log" in api.targets
    assert len(set(api.targets)) == len(api.targets) == 6


def test_only_what_would_break_a_caller_is_drift():
    schema = {"type": "array", "items": record(["id", "state"], id=NUMBER, state=TEXT | {"enum": ["a"]}, note=TEXT)}
    assert list(find_drift([[{"id": 1, "state": "b", "note": None, "new": 1}, {"id": 2.5}]], schema, {})) == []
    assert list(find_drift([[{"id": "1"}]], schema, {})) == ["$[].id is string, was integer", "$[].state is missing"]
    assert list(find_drift([{"items": []}], schema, {})) == ["$ is object, was array<object>"]
