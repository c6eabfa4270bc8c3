"""The date of the API's last change, and the site's name."""

from datetime import UTC, datetime

from crawler import Site
from crawler.daemon.job import Job, recover
from har_to_tools import Catalog, convert
from har_to_tools.catalog.model import Constant, Evidence
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.diff import Change
from har_to_tools.history.observation import Observation
from har_to_tools.history.store import Store
from har_to_tools.merge.constants import merge_run_constants
from har_to_tools.pipeline.update import update_catalog
from tests.support.catalogs import TEXT, catalog, operation, record
from tests.support.hars import ORIGIN, convert_entries, entry, write_har


def test_a_conversion_has_the_date_of_the_recording_that_first_showed_the_api(tmp_path):
    def date_after(started, *paths):
        entries = [entry(f"GET /api/{path}", {"id": 1}) | {"startedDateTime": started} for path in paths]
        return convert_entries(tmp_path, entries).changed_on

    assert date_after("yesterday", "orders") == ""
    assert date_after("2024-03-01T23:30:00.000-08:00", "orders") == "2024-03-01"
    assert date_after("2024-03-02T10:00:00Z", "orders", "orders") == "2024-03-01"
    assert date_after("2024-03-03T10:00:00Z", "orders", "users") == "2024-03-03"


def test_the_date_of_a_site_moves_only_with_its_api(tmp_path):
    nights = [
        ("2024-03-01", {"response": record(id=TEXT, name=TEXT)}),
        ("2024-03-02", {"response": record(name=TEXT, id=TEXT), "controls": ["Orders"], "evidence": Evidence(9)}),
        ("2024-03-03", {"response": record(id=TEXT, name=TEXT, total=TEXT)}),
        ("", {"response": record(id=TEXT, name=TEXT, total=TEXT, tax=TEXT)}),  # no recording, as in a discovery
    ]
    known, dates = None, []
    for recorded_on, fields in nights:
        observation = Observation(catalog(operation("list_orders", **fields), changed_on=recorded_on))
        now = datetime(2024, 4, 1, 12).astimezone()
        known = update_catalog(known, observation, tmp_path, Site(url=ORIGIN), now=now).known
        dates.append(known.catalog.changed_on)
    assert dates == ["2024-03-01", "2024-03-01", "2024-03-03", "2024-04-01"]


def test_an_older_history_gives_the_name_and_date_and_the_setting_chooses_openapi(tmp_path):
    job = Job("shop", Site(url=ORIGIN), Store(tmp_path))
    job.store.prepare()
    for day, changes in ((1, []), (2, [Change("seen", "a", "GET /a")]), (3, [])):
        run = job.store.begin_run("shop", datetime(2024, 3, day, tzinfo=UTC).timestamp())
        run.outcome, run.changes = "ok", changes
        job.store.end_run(run, SiteCatalog(catalog(operation("a")), {"a": "2024-03-03"}))
    recover(job)
    written = Catalog.load(job.folder)
    assert (written.display_name, written.changed_on) == ("shop", "2024-03-02")
    recover(Job("shop", Site(url=ORIGIN, openapi=3.1), Store(tmp_path)))
    assert '"openapi": "3.1.0"' in (job.folder / "openapi.json").read_text()


def test_what_one_night_saw_vary_is_not_fixed_by_the_next(tmp_path):
    def night(known, owners):
        entries = [entry("POST /api/rules", body={"name": "x", "match": owner}) for owner in owners]
        observation = Observation(convert(write_har(tmp_path / "run.har", entries)))
        return update_catalog(known, observation, tmp_path, Site(url=ORIGIN))

    always = [{"owner_id": 1}, {"owner_id": 2}, {"owner_id": 3}]
    assert night(None, always).known.catalog.operations[0].body["application/json"]["required"] == ["match"]
    assert night(night(None, [*always, {}]).known, always).changes == []

    fixed = operation("get_task", "GET /tasks/{id}", constants=[Constant("path", "id", "a")])
    varied = operation("get_task", "GET /tasks/{id}", evidence=Evidence(observed=2))
    assert merge_run_constants(varied, fixed, fixed.path) == []
