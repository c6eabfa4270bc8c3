"""Several machines edit a site's files, and exchange them through one database."""

import errno
import json
import os
import random
import re
from itertools import count

import pytest

from crawler.daemon.fleet.files import sync_site_files
from crawler.gate.tripwire import Tripwire
from har_to_tools import InputError
from har_to_tools.history import file_sync
from har_to_tools.history.store import Store
from har_to_tools.history.tables import site_files

OVERRIDES, LEARNED, TRIPWIRE = "overrides.toml", "learned-responses.json", "tripwire.json"


class Machine:
    """Each file is written as a set of words: hidden operations, learned responses or trips."""

    def __init__(self, folder, database):
        self.store, self.folder = Store(folder, database), folder / "shop"
        self.folder.mkdir(parents=True)

    def sync(self):
        sync_site_files(self.store, "shop")

    def words(self, name):
        return {word for path in self.folder.glob(name) for word in re.findall(r"\bw\d+", path.read_text())}

    def write(self, name, words, modified=None):
        words = sorted(words)
        text = {
            OVERRIDES: f"\ufeffhide = {json.dumps(words)}\r\n",
            LEARNED: json.dumps({"operations": {word: {"status": 200} for word in words}}),
            TRIPWIRE: json.dumps({"trips": [{"rule": f"GET /{word}", "reason": "", "date": ""} for word in words]}),
        }[name]
        (self.folder / name).write_text(text)
        if modified:
            os.utime(self.folder / name, (modified, modified))


@pytest.fixture
def machines(tmp_path, database):
    Store(tmp_path, database).prepare()
    return [Machine(tmp_path / name, database) for name in "abc"]


def back_up(store):
    """Return the function that restores the files of this moment."""
    with store.database.transaction() as connection:
        rows = [dict(row) for row in connection.execute(site_files.select()).mappings()]

    def restore():
        with store.database.transaction(writes=True) as connection:
            connection.execute(site_files.delete())
            for row in rows:
                connection.execute(site_files.insert(), row)

    return restore


def sync_as_advised(machine):
    try:
        machine.sync()
    except InputError as error:
        other = re.search(r"of \S+/(\S+) to it", str(error))[1]
        machine.write(OVERRIDES, machine.words(OVERRIDES) | machine.words(other))
        machine.sync()


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_was_added_is_lost_with_wrong_clocks_and_restores(machines, seed):
    rng, numbers = random.Random(seed), count()
    added = {name: set() for name in (OVERRIDES, LEARNED, TRIPWIRE)}
    restore = back_up(machines[0].store)
    for _ in range(40):
        machine, name, chance = rng.choice(machines), rng.choice(list(added)), rng.random()
        if chance < 0.45:
            added[name].add(word := f"w{next(numbers)}")
            machine.write(name, machine.words(name) | {word}, modified=rng.randrange(1, 2**31))
        elif chance < 0.85:
            before = {name: machine.words(name) for name in added}
            sync_as_advised(machine)
            assert all(before[name] <= machine.words(name) for name in added)
        elif chance < 0.91:
            restore = back_up(machine.store)
        elif chance < 0.96:
            restore()
        else:
            (machine.folder / "synced.json").unlink(missing_ok=True)
    for machine in machines * 2:
        sync_as_advised(machine)
    assert [{name: machine.words(name) for name in added} for machine in machines] == [added] * 3


@pytest.mark.parametrize("name", [OVERRIDES, LEARNED, TRIPWIRE])
def test_a_removal_and_a_deletion_reach_a_stale_machine(machines, name):
    first, stale, copied = machines
    first.write(name, {"w1", "w2"})
    first.sync()
    stale.sync()
    first.write(name, {"w1"})
    first.sync()
    copied.write(name, {"w1", "w2"})  # an old version with a new date
    for machine in (copied, stale):
        machine.sync()
        assert machine.words(name) == {"w1"}
    assert (copied.words("*.replaced"), stale.words("*.replaced")) == ({"w1", "w2"}, set())
    (first.folder / name).unlink()
    first.sync()
    stale.sync()
    assert not (stale.folder / name).exists()
    stale.write(name, {"w1"})
    stale.sync()
    first.sync()
    assert first.words(name) == {"w1"}


def test_a_forgotten_response_does_not_return_with_another_machines_new_one(machines):
    first, second, _ = machines
    first.write(LEARNED, {"w1", "w2"})
    first.sync()
    second.sync()
    first.write(LEARNED, {"w2"})
    second.write(LEARNED, {"w1", "w2", "w3"})
    first.sync()
    second.sync()
    assert second.words(LEARNED) == {"w2", "w3"}


def test_an_edit_that_loses_is_kept_and_reported(machines, caplog):
    first, second, _ = machines
    first.write(OVERRIDES, {"w1"})
    first.sync()
    (second.folder / OVERRIDES).write_text('rename = { a = "w2" }')
    second.sync()
    assert (second.words(OVERRIDES), second.words("*.replaced")) == ({"w1"}, {"w2"})
    assert ".replaced" in caplog.text


def test_a_broken_file_is_not_sent_and_does_not_hold_up_a_trip(machines):
    first, second, _ = machines
    (first.folder / OVERRIDES).write_text("hide = [")
    first.write(TRIPWIRE, {"w1"})
    with pytest.raises(InputError, match="not valid TOML"):
        first.sync()
    second.sync()
    assert {path.name for path in second.folder.iterdir()} == {TRIPWIRE, "synced.json"}


def test_a_crawl_keeps_a_trip_that_arrives_while_it_runs(machines):
    crawling, other, _ = machines
    tripwire = Tripwire(crawling.folder)
    other.write(TRIPWIRE, {"w1"})
    other.sync()
    crawling.sync()
    tripwire._trip("GET /w2", "it wrote")
    crawling.sync()
    other.sync()
    assert other.words(TRIPWIRE) == {"w1", "w2"}


def test_a_mounted_file_is_sent_and_stops_its_machine_once_it_is_out_of_date(machines, monkeypatch):
    old_pod, new_pod, _ = machines
    replace_files = file_sync.replace_files

    def refuse_mounted(contents, mode):  # permissions would not stop root
        if any(path.name == OVERRIDES for path in contents):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        replace_files(contents, mode=mode)

    monkeypatch.setattr(file_sync, "replace_files", refuse_mounted)
    old_pod.write(OVERRIDES, {"w1"})
    old_pod.sync()
    new_pod.write(OVERRIDES, {"w1", "w2"})
    new_pod.sync()
    with pytest.raises(InputError, match="If this one is mounted"):
        old_pod.sync()
    old_pod.write(OVERRIDES, {"w1", "w2"})
    old_pod.sync()
