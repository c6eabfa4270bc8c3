"""The smoke test: its results, how it finds ids, and what counts as drift."""

from xml.etree import ElementTree

from har_to_tools import Client
from har_to_tools.catalog.model import Link, Parameter, Response
from har_to_tools.har.exact_json import ExactNumber
from har_to_tools.smoke.drift import find_drift
from har_to_tools.smoke.run import run_smoke_test
from tests.support.catalogs import NUMBER, SHOP_LOGIN, TEXT, catalog, operation, record
from tests.support.hars import convert_entries, entry
from tests.support.servers import Api, page, run_command, serve, status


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


def test_a_number_that_keeps_its_digits_is_a_number():
    assert list(find_drift([ExactNumber("1.10")], TEXT, {})) == ["$ is number, was string"]


def test_only_what_would_break_a_caller_is_drift():
    schema = {"type": "array", "items": record(["id", "state"], id=NUMBER, state=TEXT | {"enum": ["a"]}, note=TEXT)}
    assert list(find_drift([[{"id": 1, "state": "b", "note": None, "new": 1}, {"id": 2.5}]], schema, {})) == []
    assert list(find_drift([[{"id": "1"}]], schema, {})) == ["$[].id is string, was integer", "$[].state is missing"]
    assert list(find_drift([{"items": []}], schema, {})) == ["$ is object, was array<object>"]


async def test_a_page_or_an_error_with_status_200_is_not_alive():
    login_page = "<form method=post action=/login><input name=u><input type=password name=p></form>"
    responses = {
        "home": lambda seen: page("Welcome"),
        "fragment": lambda seen: page(login_page),
        "refusal": {"error": "no access"},
        "failure": {"status": "error", "message": "no"},
        "job": {"id": 1, "status": "failed", "error": "out of memory"},
        "counts": {"errors": 3},
    }
    reads = catalog(*(operation(f"get_{name}", f"GET /{name}") for name in responses))
    reads.operations[1].responses = [Response(200, 1, {"text/html": {}})]
    async with serve(Api(**responses).app) as url, Client(reads, base_url=url, rate=1000) as client:
        assert [check.state for check in await run_smoke_test(client)] == ["dead"] * 4 + ["alive"] * 2


async def test_recorded_arguments_come_first_but_never_those_of_a_write(tmp_path):
    def rpc(method, params, **notes):
        return entry(
            "POST /rpc/7", {"id": 1, "result": []}, body={"id": 1, "method": method, "params": params}, **notes
        )

    params = [[3], ["name"], {"language": "de"}]
    reads = convert_entries(tmp_path, [rpc("user.search", [[9]], status=500), rpc("user.search", params), rpc("user.delete", [[3]])])  # fmt: skip
    api = Api(**{"7": {"id": 1, "result": []}})
    async with serve(api.app) as url, Client(reads, base_url=url, allow_writes=True) as client:
        checks = await run_smoke_test(client, recording=tmp_path / "recording.har")
    assert [check.state for check in checks] == ["alive"]
    assert [(seen.path, seen.json["params"]) for seen in api.seen] == [("/rpc/7", params)]


async def test_a_read_that_never_worked_in_the_recording_is_skipped(tmp_path):
    failure = {"success": False, "error": "No table"}
    reads = convert_entries(
        tmp_path, [entry("GET /rows", failure), entry("GET /users", failure), entry("GET /users", [])]
    )
    async with serve(Api(rows=failure, users=failure).app) as url, Client(reads, base_url=url, rate=1000) as client:
        checks = await run_smoke_test(client, recording=tmp_path / "recording.har")
    assert [check.state for check in checks] == ["skipped", "dead"]


async def test_an_id_in_place_of_a_record_is_drift_unless_the_read_can_expand_it():
    fields = [Parameter("fields[]", "query", {"type": "array"})]
    reads = catalog(*(operation(f"get_{len(given)}", response=record(role=record(id=TEXT)), parameters=given) for given in ([], fields)))  # fmt: skip
    async with serve(Api(things={"role": "r1"}).app) as url, Client(reads, base_url=url, rate=1000) as client:
        assert [check.state for check in await run_smoke_test(client)] == ["drifted", "alive"]
