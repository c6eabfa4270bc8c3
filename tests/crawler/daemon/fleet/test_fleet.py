"""Daemons that share a real PostgreSQL database and no disk."""

from har_to_tools.history.store import Store
from tests.support.daemons import running_daemon, small_site, write_config
from tests.support.servers import serve


async def test_a_daemon_stores_its_runs_in_the_database(tmp_path, database):
    async with (
        serve(small_site().app) as url,
        running_daemon(write_config(tmp_path, {"shop": url}, database=database)) as daemon,
    ):
        await daemon.event("run ended", outcome="ok")
        assert await daemon.stop() == 0
    store = Store(tmp_path / "elsewhere", database)
    assert [run.outcome for run in store.runs("shop")] == ["ok"]
    assert len(store.site_catalog("shop").catalog.operations) == 2
    assert not (tmp_path / "out/history.db").exists()
