"""Telling an outage from a change, over several nightly runs of one site."""

from datetime import UTC, datetime, timedelta

import pytest

from har_to_tools import Catalog, InputError, Site, convert
from har_to_tools.files import as_json
from har_to_tools.history.observation import Observation, RecheckResponse
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.update import is_of_another_site, load_site_catalog, update_catalog
from tests.support.hars import ORIGIN, entry, write_har

NAMES = "users orders items stores invoices payments coupons reviews carriers regions taxes alerts".split()
ROWS = {"items": [{"id": number, "title": "x"} for number in range(3)], "total": 3}
PAGE = "<!doctype html><title>Back soon</title>"
OUTAGES = {
    "404": lambda target: entry(target, {"detail": "x"}, status=404),
    "410": lambda target: entry(target, status=410),
    "502 from a proxy": lambda target: entry(target, PAGE, status=502, media="text/html", _resourceType="fetch"),
    "429": lambda target: entry(target, {}, status=429),
    "401": lambda target: entry(target, {}, status=401),
    "to the sign-in page": lambda target: entry(target, status=302, response_headers={"Location": "/login"}),
    "no response": lambda target: entry(target, status=0),
    "a fragment of HTML": lambda target: entry(target, "<p>Back soon", media="text/html", _resourceType="fetch"),
    "an error with 200": lambda target: entry(target, {"message": "maintenance"}),
    "an envelope without data": lambda target: entry(target, {"items": None, "total": 0, "errorCode": 9}),
    "a text with 200": lambda target: entry(target, '"down"'),
}


class NightlyRuns:
    """Runs the pipeline on one folder, with a clock that each run moves forward."""

    def __init__(self, folder):
        self.folder, self.now = folder, datetime(2030, 1, 1, tzinfo=UTC)
        self._written = b""

    def observe(self, entries, **fields):
        catalog = convert(write_har(self.folder / "a.har", entries)) if entries else Catalog.empty()
        return Observation(catalog, **{"origin": ORIGIN, "crawl_seconds": 300} | fields)

    def run(self, entries, hours=24, accept=False, **fields):
        self.now += timedelta(hours=hours)
        observation = self.observe(entries, **fields)
        update = update_catalog(
            load_site_catalog(self.folder), observation, self.folder, Site(url=ORIGIN), now=self.now, accept=accept
        )
        if (content := as_json(update.known.catalog)) != self._written:  # the same catalog gives the same files
            self._written = content
            write_folder(update.known.catalog, self.folder)
        return update

    def files(self):
        return {name: (self.folder / name).read_bytes() for name in ("catalog.json", "tools.json", "api.md")}


@pytest.fixture
def nights(tmp_path):
    return NightlyRuns(tmp_path)


def site(broken=0, outage="404", names=NAMES):
    """The entries of one crawl, in which the first `broken` operations fail."""
    targets = [f"GET /api/{name}" for name in names]
    return [*map(OUTAGES[outage], targets[:broken]), *(entry(target, ROWS) for target in targets[broken:])]


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize("broken", [4, 12])
def test_an_outage_changes_no_file_however_often_it_is_retried(nights, outage, broken):
    nights.run(site())
    good = nights.files()
    for _ in range(4):
        assert (
            f"{broken} of 12 operations that worked before now fail"
            in nights.run(site(broken, outage), hours=6).problem
        )
        assert nights.files() == good
    update = nights.run(site())
    assert (update.problem, update.changes, nights.files()) == ("", [], good)


@pytest.mark.parametrize("outage", OUTAGES)
def test_one_operation_that_fails_for_a_night_loses_nothing(nights, outage):
    nights.run(site())
    good = nights.files()
    update = nights.run(site(1, outage))
    assert (update.problem, update.changes, nights.files()["api.md"]) == ("", [], good["api.md"])
    assert (nights.run(site()).changes, nights.files()) == ([], good)


def test_an_unhealthy_run_confirms_no_removal(nights):
    updates = [nights.run(site(broken), hours=1) for broken in (0, 8, 2, 8, 2)]
    assert [(bool(update.problem), len(update.changes)) for update in updates] == [(False, 0), (True, 0), (False, 0), (True, 0), (False, 2)]  # fmt: skip


@pytest.mark.parametrize(("outage", "left"), [("404", 4), ("502 from a proxy", 12), ("401", 12)])
def test_symptoms_that_last_three_days_are_accepted_as_a_change(nights, outage, left):
    nights.run(site())
    updates = [nights.run(site(8, outage)) for _ in range(7)]
    assert [bool(update.problem) for update in updates] == [True] * 3 + [False] * 4
    assert "2030-01-06 00:00 UTC" in updates[0].problem and "Accepted as a change" in updates[3].notes[0]
    assert [len(update.known.catalog.operations) for update in updates[3:]] == [12, left, left, left]


def test_two_bad_runs_a_week_apart_are_not_enough(nights):
    nights.run(site())
    assert [bool(nights.run(site(8), hours=168).problem) for _ in range(3)] == [True, True, False]


def test_the_user_may_accept_a_change_at_once(nights):
    nights.run(site())
    assert not nights.run(site(8), accept=True).problem
    assert len(nights.run(site(8), hours=1).changes) == 8


def test_a_site_that_is_down_has_not_changed_and_does_not_start_the_clock(nights):
    nights.run(site())
    good = nights.files()
    assert all(nights.run(entries).problem for entries in [site(12), []] * 10 + [site(8)] * 2)
    assert nights.files() == good


def test_an_api_that_moved_completely_is_accepted(nights):
    nights.run(site())
    moved = [entry(f"GET /api/v2/{name}", ROWS) for name in NAMES]
    gone = {name: RecheckResponse(404) for name in load_site_catalog(nights.folder).seen_on}
    updates = [nights.run(moved, rechecked={"": gone}) for _ in range(5)]
    assert [bool(update.problem) for update in updates] == [True] * 3 + [False] * 2
    assert {operation.path[:7] for operation in updates[-1].known.catalog.operations} == {"/api/v2"}


@pytest.mark.parametrize("outage", ["404", "502 from a proxy", "401", "no response"])
def test_operations_that_always_fail_are_not_an_outage(nights, outage):
    assert [nights.run(site(5, outage)).problem for _ in range(3)] == [""] * 3


def test_operations_that_fail_one_by_one_are_not_an_outage(nights):
    assert [nights.run(site(broken, "401"), hours=1).problem for broken in range(9)] == [""] * 9


def test_a_first_run_in_an_outage_is_unhealthy_until_it_ends(nights):
    assert [bool(nights.run(site(broken, "429"), hours=1).problem) for broken in (9, 9, 0)] == [True, True, False]


def test_reaching_much_less_is_an_outage_unless_there_was_less_time(nights):
    few = site(names=NAMES[:3])
    nights.run(site())
    assert "reached 3 operations; the last healthy crawl reached 12" in nights.run(few, ran_out_of_time=True).problem
    assert not nights.run(few, is_complete=False).problem
    assert not nights.run(few, ran_out_of_time=True, crawl_seconds=30).problem


def test_a_run_that_saw_more_of_a_second_origin_moves_nothing(nights):
    second = [entry(f"GET https://api.shop.example/api/{name}", ROWS) for name in NAMES[7:]]
    before = nights.run(site(names=NAMES[:7]) + second).known.catalog
    update = nights.run(site(names=NAMES[:3]) + second)
    assert (update.changes, [operation.key for operation in update.known.catalog.operations]) == ([], [operation.key for operation in before.operations])  # fmt: skip


def test_only_another_api_at_another_origin_takes_over_a_folder(nights):
    nights.run(site())
    other, elsewhere = [entry("GET /api/patients", ROWS)], {"origin": "https://clinic.example"}
    runs = [nights.observe(other, **elsewhere), nights.observe(other), nights.observe(site(), **elsewhere), nights.observe([], **elsewhere)]  # fmt: skip
    assert [is_of_another_site(load_site_catalog(nights.folder), run, nights.folder) for run in runs] == [
        True,
        False,
        False,
        False,
    ]


def test_a_name_that_the_user_gives_a_parameter_reaches_a_known_operation(nights):
    nights.run([entry("GET /api/orders/5001", {"id": 5001})])
    (nights.folder / "overrides.toml").write_text('templates = ["/api/orders/{number}"]')
    catalog = convert(nights.folder / "a.har", overrides=nights.folder / "overrides.toml")
    update = update_catalog(load_site_catalog(nights.folder), Observation(catalog), nights.folder, Site(url=ORIGIN))
    assert [(operation.path, operation.argument_keys) for operation in update.known.catalog.operations] == [
        ("/api/orders/{number}", {})
    ]


def test_a_short_manual_recording_that_saw_nothing_known_changes_no_operation(nights):
    before = nights.run(site()).known.catalog
    assert nights.run([], is_complete=False).known.catalog == before
    update = nights.run([entry("GET https://other.example/api/rates", ROWS)], is_complete=False)
    assert [(change.kind, change.operation) for change in update.changes] == [("seen", "list_rates")]
    assert {update.known.catalog.operation(old.name).origin for old in before.operations} == {ORIGIN}


def test_hiding_most_operations_is_not_an_outage(nights):
    hidden = ", ".join(f'"list_{name}"' for name in NAMES[2:])
    nights.run(site())
    (nights.folder / "overrides.toml").write_text(f"hide = [{hidden}]")
    update = nights.run(site(names=NAMES[:2]))
    assert (update.problem, update.changes, len(update.known.catalog.operations)) == ("", [], 2)


def test_an_unreadable_catalog_is_not_replaced_and_unreadable_health_costs_nothing(nights):
    nights.run(site())
    (nights.folder / "health.json").write_text('{"reached": ')
    assert [bool(nights.run(site(broken)).problem) for broken in (8, 0)] == [True, False]
    (nights.folder / "catalog.json").write_text('{"format_version": 1, "tit')
    with pytest.raises(InputError, match=r"catalog\.json is not a catalog.* move it away"):
        nights.run(site())
