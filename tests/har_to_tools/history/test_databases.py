"""What the store does alike on SQLite and PostgreSQL, and what it refuses on a server."""

import socket
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import date
from pathlib import Path

import psycopg
import pytest
from msgspec.structs import replace

from har_to_tools import Catalog, InputError
from har_to_tools.config.load import load_config
from har_to_tools.history import store as store_module
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.database import StoreError, StoreUnreachableError
from har_to_tools.history.diff import Change
from har_to_tools.history.observation import Observation
from har_to_tools.history.runs import HeldOperation, PassedOperation
from har_to_tools.history.store import Store
from tests.support.postgres import PASSWORD
from tests.support.status_page import store_run

FIXTURE = Path(__file__).parents[2] / "formats/catalog-1.json"
KNOWN = accumulate(None, Observation(Catalog.load(FIXTURE)), date(2030, 1, 1), forget_after=3)
AWKWARD = "a\0b \uffff0 \uffff\uffff\0 %s '\\ 승인\n"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    store = Store(tmp_path, request.getfixturevalue("database") if request.param == "postgres" else "")
    store.prepare()
    return store


def test_any_text_and_the_order_of_rows_are_kept(store):
    known = deepcopy(KNOWN)
    known.catalog.operations[0].summary = AWKWARD
    for _ in range(2):
        known.catalog.operations.reverse()
        known.catalog.schemas = dict(reversed(known.catalog.schemas.items()))
        run = store.begin_run("shop", 1_900_000_000.123456)
        run.outcome, run.message, run.has_screenshot = "ok", AWKWARD, True
        run.changes, run.held = [Change("added", "a", AWKWARD)], [HeldOperation(AWKWARD, "", 2)]
        store.end_run(run, known, b"\0\xff")
        stored = store.site_catalog("shop")
        assert (stored, list(stored.catalog.schemas)) == (known, list(known.catalog.schemas))
        assert (store.run("shop", run.id), store.screenshot(run)) == (run, b"\0\xff")
    assert (store.run("shop", 1 << 40), store.run(AWKWARD, run.id)) == (None, None)


def test_only_a_site_s_own_oldest_runs_are_deleted(store, monkeypatch):
    monkeypatch.setattr(store_module, "_RUNS_KEPT", 3)
    monkeypatch.setattr(store_module, "_SCREENSHOTS_KEPT", 1)
    store_run(store, "crm")
    ids = [store_run(store, "shop", screenshot=b"png").id for _ in range(5)]
    assert [(run.id, run.has_screenshot) for run in store.runs("shop")] == [(ids[4], True), (ids[3], False), (ids[2], False)]  # fmt: skip
    assert len(store.runs("crm")) == 1


def test_a_history_has_the_last_good_run_however_old_and_only_a_recent_trip(store):
    good = store_run(store, "shop", catalog=KNOWN.catalog, held=[HeldOperation("GET /a", "", 0, has_tripped=True)])
    for _ in range(2):
        store_run(store, "shop", "failed", held=[HeldOperation('"has_tripped":true', "", 1)])
    short, long = (store.histories(["shop"], limit)["shop"] for limit in (2, 3))
    assert (short.last_good_run.id, short.tripped_run, long.tripped_run) == (good.id, None, good)


def test_several_processes_may_create_the_tables_at_once(tmp_path, database):
    with ThreadPoolExecutor() as pool:
        list(pool.map(Store.prepare, [Store(tmp_path, database) for _ in range(3)]))
    assert Store(tmp_path, database).catalog_names() == []


def test_a_foreign_or_newer_database_is_left_alone(tmp_path, database):
    store = Store(tmp_path, database)
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("CREATE TABLE sites (owner text)")
        with pytest.raises(StoreError, match="another program's table 'sites'"):
            store.prepare()
        assert connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == [("sites",)]  # fmt: skip
        connection.execute("DROP TABLE sites")
        store.prepare()
        connection.execute("UPDATE store_version SET version = 99")
    for use in (Store(tmp_path, database).prepare, lambda: store.request_run("shop")):
        with pytest.raises(StoreError, match="newer har-to-tools"):
            use()


def test_a_commit_whose_answer_is_lost_starts_only_one_run(tmp_path, database, monkeypatch):
    class Claim:
        def check(self, connection):
            pass

        def wait_for_database(self):
            return True

    store = Store(tmp_path, database).under(Claim())
    store.prepare()
    until_reached = store._until_reached
    monkeypatch.setattr(store, "_until_reached", lambda attempt: (attempt(), until_reached(attempt))[1])
    run = store.begin_run("shop", 1.5)
    assert store.runs("shop") == [run]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("postgresql:", "mysql:"),
        (PASSWORD, f"{PASSWORD}-wrong"),
        (PASSWORD, f"{PASSWORD}%zz"),
        (PASSWORD, f"{PASSWORD}%ff"),
        (PASSWORD, f"a@{PASSWORD}"),
        (PASSWORD, f"{PASSWORD}/a"),
        ("/fleet_", "/missing_"),
        ("/fleet_", "/a?no_such_option="),
        ("/fleet_", "/a?connect_timeout=soon"),
        ("/fleet_", "x/fleet_"),
    ],
)
def test_a_bad_url_gives_an_error_without_the_password(tmp_path, database, old, new):
    (tmp_path / "sites.toml").write_text(f'database = "{database.replace(old, new)}"')
    with pytest.raises(InputError) as error:
        Store(tmp_path, load_config(tmp_path / "sites.toml").database).prepare()
    assert PASSWORD not in str(error.value)


def test_a_server_that_is_down_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}/fleet"
        with pytest.raises(StoreUnreachableError, match=f"{place} cannot be used"):
            Store(tmp_path, f"postgresql://crawler:{PASSWORD}@{place}").prepare()


def test_old_audits_are_dropped_unless_the_run_tripped(store, monkeypatch):
    monkeypatch.setattr(store_module, "_AUDITS_KEPT", 1)
    held, passed = HeldOperation("PUT /a", "", 1), [PassedOperation("GET /a", "", 1)]
    ids = []
    for has_tripped, passed_in_run in ((False, []), (False, passed), (True, passed), (False, passed)):
        run = store.begin_run("shop", 1.0)
        run.outcome, run.held, run.passed = "ok", [replace(held, has_tripped=has_tripped)], passed_in_run
        store.end_run(run)
        ids.append(run.id)
    runs = [store.run("shop", run_id) for run_id in ids]
    # The first is as an earlier release stored it.
    assert [(len(run.held), len(run.passed)) for run in runs] == [(1, 0), (0, 0), (1, 1), (1, 1)]
