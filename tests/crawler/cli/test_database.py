"""`har-crawler migrate`, `sync`, `check` and `status` with a real PostgreSQL."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from crawler.cli.main import main
from crawler.daemon.fleet.joining import queue_for
from crawler.daemon.schedule import hash_settings
from crawler.daemon.status import read_statuses
from crawler.daemon.workers import Worker
from crawler.locks import exclusive_lock
from har_to_tools import Catalog
from har_to_tools.config.load import load_config
from har_to_tools.history import transfer
from har_to_tools.history.store import Store
from tests.support.postgres import PASSWORD

FORMATS = Path(__file__).parents[2] / "formats"


def machine(folder, database, *sites, history_of=None):
    """Write a sites.toml, and the history.db of the first release. Return a function that runs a command there."""
    (folder / "out").mkdir(parents=True)
    tables = (f'[sites.{site}]\nurl = "http://127.0.0.1:9/"\nzone = "{site}"\n' for site in sites)
    (folder / "sites.toml").write_text(f'database = "{database}"\n' + "".join(tables))
    if history_of:
        script = (FORMATS / "history-1.sql").read_text(encoding="utf-8").replace("'shop'", f"'{history_of}'")
        with closing(sqlite3.connect(folder / "out/history.db")) as history:
            history.executescript(script)
    return lambda *arguments: main([*arguments, "--config", str(folder / "sites.toml")])


def everything(store, site):
    runs = [store.run(site, run.id) for run in store.runs(site)]
    return store.site_catalog(site), runs, list(map(store.screenshot, runs)), store.published_digest(site, "git")


def test_an_old_history_and_the_sites_files_reach_another_machine(tmp_path, database, capsys):
    run, out = machine(tmp_path / "a", database, "shop", "crm", history_of="shop"), tmp_path / "a/out"
    shared = {"overrides.toml": 'hide = ["x"]', "health.json": "{}", ".untried.json": "{}", "tripwire.json": "{}", "private-constants.json": "{}"}  # fmt: skip
    for site in ("shop", "crm"):
        (out / site).mkdir()
        for name, text in (shared | {"crawl.session.json": "{}", "recording.har": "{}"}).items():
            (out / site / name).write_text(text)
    shutil.copy(FORMATS / "catalog-1.json", out / "crm/catalog.json")
    before = Path(shutil.copy(out / "history.db", tmp_path)).read_bytes()
    assert run("migrate") == 0
    assert ((out / "history.db").exists(), (out / "history.db.moved").read_bytes()) == (False, before)

    store, original = Store(out, database), Store(tmp_path)
    original.prepare()
    assert everything(store, "shop") == everything(original, "shop")
    assert store.file_digests("shop").keys() == store.file_digests("crm").keys() == shared.keys()
    assert store.begin_run("shop", 1.0).id == 3
    assert run("migrate") == 0

    assert machine(tmp_path / "b", database)("sync", "crm") == 0
    assert Catalog.load(tmp_path / "b/out/crm").operations == Catalog.load(out / "crm").operations
    assert (tmp_path / "b/out/crm/overrides.toml").read_text() == shared["overrides.toml"]
    assert PASSWORD not in "".join(capsys.readouterr())


def test_histories_are_added_but_never_overwritten(tmp_path, database, capsys):
    assert machine(tmp_path / "a", database, "shop", history_of="shop")("migrate") == 0
    run, old = machine(tmp_path / "b", database, "crm", history_of="crm"), Store(tmp_path / "b/out")
    config = load_config(tmp_path / "b/sites.toml")
    old.prepare()
    rejected = old.begin_run("crm", 2e9)
    rejected.outcome, rejected.message, rejected.settings_hash = "rejected", "a\0b", hash_settings(config.site("crm"))
    old.end_run(rejected)
    old.mark_unpublished(rejected)
    assert run("migrate") == 0
    store = Store(tmp_path, database)
    assert [(run.id, run.settings_hash) for run in store.runs("crm")] == [(5, rejected.settings_hash), (4, "9c1e"), (3, "")]  # fmt: skip
    assert (store.unpublished_runs("crm"), store.runs("crm")[0].message) == ({5}, "a\0b")
    assert read_statuses(config)[0]["crm"].due is None

    run, other = machine(tmp_path / "c", database, "shop", history_of="shop"), Store(tmp_path / "c/out")
    other.prepare()
    other.begin_run("shop", 5.0)
    assert run("migrate") == 2
    assert "already has a history of shop" in capsys.readouterr().err
    assert other.database.exists()
    assert store.begin_run("shop", 1.0).id == 6


@pytest.mark.parametrize(("owner", "step", "stored"), [(transfer, "_count_revision", []), (Path, "rename", ["shop"])])
def test_a_move_can_be_repeated_after_a_crash(tmp_path, database, monkeypatch, owner, step, stored):
    run, store = machine(tmp_path, database, "shop", history_of="shop"), Store(tmp_path, database)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_, **__: 1 / 0)
        run("migrate")
    assert store.catalog_names() == stored
    assert run("migrate") == 0
    assert ([run.id for run in store.runs("shop")], (tmp_path / "out/history.db").exists()) == ([2, 1], False)


def test_nothing_is_moved_while_the_folder_is_in_use_or_if_the_copy_differs(tmp_path, database, capsys):
    run, store = machine(tmp_path, database, "shop", history_of="shop"), Store(tmp_path, database)
    for folder, lock in (("out", ".daemon.lock"), ("out/shop", ".run.lock")):
        with exclusive_lock(tmp_path / folder, "", lock):
            assert run("migrate") != 0
    assert not store.database.exists()
    store.prepare()
    with store.database.transaction(writes=True) as connection:
        connection.exec_driver_sql("ALTER TABLE runs ALTER outcome TYPE char(20)")
    assert run("migrate") == 2
    assert ("did not return the runs" in capsys.readouterr().err, store.catalog_names()) == (True, [])


async def test_status_lists_the_daemons(tmp_path, database, capsys):
    run = machine(tmp_path, database, "shop")
    async with queue_for(load_config(tmp_path / "sites.toml")) as queue:
        await queue.report(Worker("", ["office", "dmz"], 3, config_problem="Line 2 is wrong."))
        await asyncio.to_thread(run, "status", "--json")
        (daemon,) = json.loads(capsys.readouterr().out)["daemons"]
        await asyncio.to_thread(run, "status")
    row, problem = capsys.readouterr().out.splitlines()[-2:]
    assert row.split() == [daemon["name"], "office,", "dmz", "0", "0", "of", "3"]
    assert problem.endswith("Line 2 is wrong.")


def test_check_takes_one_zone_and_tries_the_database(tmp_path, postgres, capsys):
    run = machine(tmp_path, postgres.url("absent"), "shop")
    with (tmp_path / "sites.toml").open("a") as file:
        file.write('[sites.crm]\nurl = "${CRM_URL_THAT_IS_NOT_SET}"\nzone = "office"')
    assert [run("check", "--no-login", *zone) for zone in ((), ("--zone", "Shop"), ("--zone", "shp"))] == [2, 0, 2]
    assert run("check", "--zone", "shop") == 2
    assert '"absent" does not exist' in capsys.readouterr().err
