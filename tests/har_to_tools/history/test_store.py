"""Storing runs and catalogs in `history.db`, and surviving crashes and damage."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from har_to_tools import Catalog
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.database import StoreError
from har_to_tools.history.diff import Change
from har_to_tools.history.observation import Observation
from har_to_tools.history.runs import HeldOperation
from har_to_tools.history.store import Store
from har_to_tools.mcp.catalogs import CatalogLoader, find_catalog_source
from har_to_tools.pipeline.output import write_folder

FIXTURE = Path(__file__).parents[2] / "formats/catalog-1.json"
KNOWN = accumulate(None, Observation(Catalog.load(FIXTURE)), date(2030, 1, 1), forget_after=3)


def file_of(store):
    return store.folder / "history.db"


def store_one_run(folder, site="shop"):
    store = Store(folder)
    store.prepare()
    run = store.begin_run(site, 100.0)
    run.ended, run.outcome, run.operations = 101.0, "ok", 3
    run.changes, run.held = [Change("added", "a", "GET /a")], [HeldOperation("PUT /a", "the method is PUT", 2)]
    store.end_run(run, KNOWN)
    return store, run


def test_a_catalog_and_its_run_are_read_back_unchanged(tmp_path):
    store, run = store_one_run(tmp_path / "a folder?#")
    assert (store.site_catalog("shop"), store.run("shop", run.id), store.site_catalog("other")) == (KNOWN, run, None)
    assert file_of(store).stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(file_of(store))) as database:
        assert database.execute("SELECT count(*) FROM error_codes").fetchone()[0] > 0


# A program that replaces the catalog with a much larger one, and is killed or runs out of disk space meanwhile.
WRITER = """
import os, resource, sys
from pathlib import Path
from har_to_tools.history import store as module
from har_to_tools.history.store import Store
from har_to_tools.history.database import StoreError
store = Store(Path(sys.argv[1]))
known, run = store.site_catalog("shop"), store.begin_run("shop", 200.0)
known.catalog.schemas |= {f"Big{n}": {"description": "x" * 5000} for n in range(2000)}
if sys.argv[2] == "kill":
    write = module.write_catalog
    module.write_catalog = lambda *arguments: (write(*arguments), os.kill(os.getpid(), 9))
else:
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
try:
    store.end_run(run, known)
except StoreError:
    sys.exit(3)
"""


@pytest.mark.parametrize(("failure", "code"), [("kill", -9), ("full disk", 3)])
def test_a_write_that_does_not_finish_loses_nothing(tmp_path, failure, code):
    store, run = store_one_run(tmp_path)
    assert subprocess.run([sys.executable, "-c", WRITER, tmp_path, failure]).returncode == code
    store.mark_lost("shop")
    assert (store.site_catalog("shop"), store.run("shop", run.id)) == (KNOWN, run)
    assert [stored.outcome for stored in store.runs("shop")] == ["lost", "ok"]


def test_a_newer_or_foreign_database_is_left_alone(tmp_path):
    store, _ = store_one_run(tmp_path)
    with closing(sqlite3.connect(file_of(store))) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer har-to-tools"):
        store.prepare()
    file_of(store).write_text("not a database, but someone's notes")
    with pytest.raises(StoreError, match="not a database"):
        store.prepare()
    assert file_of(store).read_text().endswith("notes")


def read_everything(store):
    """Read all that a run and the status page read."""
    store.prepare()
    return store.catalogs(), [store.run("shop", run.id) for run in store.runs("shop")]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:50],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-4096],
        lambda data: bytes(len(data)),
        lambda data: data[:8192] + b"\xa5" * 4096 + data[12288:],
        "UPDATE operations SET json = '{\"origin'",
        "UPDATE sites SET json = '[]'",
        "UPDATE runs SET changes = 'null'",
        "UPDATE runs SET message = CAST(x'ff' AS TEXT)",
        "DELETE FROM schemas",
        "DELETE FROM operations",
        "DROP TABLE parameters",
        "PRAGMA user_version = 0",
    ],
)
def test_damage_is_reported_with_advice_and_the_file_is_left_unchanged(tmp_path, damage):
    store, _ = store_one_run(tmp_path)
    write_folder(KNOWN.catalog, tmp_path / "shop")
    if callable(damage):
        file_of(store).write_bytes(damage(file_of(store).read_bytes()))
    else:
        with closing(sqlite3.connect(file_of(store), isolation_level=None)) as database:
            database.execute(damage)
    damaged = file_of(store).read_bytes()
    with pytest.raises(StoreError, match=r"history\.db is damaged .* backup, or move it away"):
        read_everything(store)
    assert file_of(store).read_bytes() == damaged


def test_no_overwritten_byte_gives_a_traceback(tmp_path):
    store, _ = store_one_run(tmp_path)
    intact, rng, noticed = file_of(store).read_bytes(), random.Random(1), 0
    for offset in rng.sample([offset for offset, byte in enumerate(intact) if byte], 300):
        file_of(store).write_bytes(intact[:offset] + rng.randbytes(4) + intact[offset + 4 :])
        try:
            read_everything(store)
        except StoreError:
            noticed += 1
    assert noticed > 200


def test_the_server_offers_every_site_of_the_store(tmp_path):
    store_one_run(tmp_path)
    loader = CatalogLoader([find_catalog_source(tmp_path)], {})
    store_one_run(tmp_path, "crm")
    assert loader.refresh()
    assert loader.snapshot.catalogs == {"crm": KNOWN.catalog, "shop": KNOWN.catalog}
