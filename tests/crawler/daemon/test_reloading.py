"""Noticing a changed `sites.toml`."""

import asyncio
from contextlib import asynccontextmanager

from crawler.daemon import reloading
from crawler.daemon.queue import Queue
from crawler.daemon.scheduler import Scheduler
from har_to_tools.history.store import Store
from tests.support.daemons import wait_until

SHOP = '[sites.shop]\nurl = "http://127.0.0.1:1/"\n'
DENY = 'deny = ["/jobs/**"]\n'


@asynccontextmanager
async def watched(path):
    config = reloading.load_daemon_config(path)
    scheduler = Scheduler(config, Queue(Store(config.output)))
    async with reloading.ConfigWatcher(scheduler, path.read_bytes()):
        yield scheduler


async def test_a_file_is_not_loaded_while_it_is_being_written(tmp_path, monkeypatch):
    path = tmp_path / "sites.toml"
    path.write_text(SHOP + DENY)
    versions = [SHOP, SHOP, SHOP + "rate = 5\n", SHOP + "rate = 5\n" + DENY]
    now, loaded = 0, []

    def write_slowly(_):  # each look at the file takes a second on this clock
        nonlocal now
        now += 1
        if versions:
            path.write_text(versions.pop(0))
        return path.read_bytes()

    monkeypatch.setattr(reloading, "read_content", write_slowly)
    monkeypatch.setattr(reloading, "monotonic", lambda: now)
    monkeypatch.setattr(reloading, "_POLL_SECONDS", 0.001)
    async with watched(path) as scheduler:
        scheduler.set_config = lambda config: loaded.append(config.site("shop"))
        await wait_until(lambda: loaded)
    assert [(site.rate, len(site.deny)) for site in loaded] == [(5, 1)]


async def test_a_relinked_file_is_loaded_and_a_refusal_lasts_until_it_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(reloading, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(reloading, "_POLL_SECONDS", 0.01)

    def publish(version, text):  # as Kubernetes does
        (tmp_path / version).mkdir()
        (tmp_path / version / "sites.toml").write_text(text)
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    publish("1", SHOP)
    (tmp_path / "sites.toml").symlink_to("..data/sites.toml")
    async with watched(tmp_path / "sites.toml") as scheduler:
        for version, (text, reason) in enumerate(
            [(SHOP + "denny = []", "Did you mean 'deny'"), ('output = "x"\n' + SHOP, "Restart"), ("", "no sites")], 2
        ):
            await asyncio.to_thread(publish, str(version), text)
            await wait_until(lambda: reason in scheduler.config_problem)  # noqa: B023
        publish("undone", SHOP)
        await wait_until(lambda: not scheduler.config_problem)

        publish("far", SHOP + DENY + '[sites.far]\nurl = "${NOT_SET_HERE}"\nzone = "dmz"\n')
        await wait_until(lambda: scheduler.config.site("shop").deny)
        assert (scheduler.config_problem, scheduler.config.names) == ("", ["shop", "far"])
