"""Taking sites from the fleet's queue, and what a worker may still do after it has lost one."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress

import psycopg
import pytest
from procrastinate.manager import JobManager

from crawler import Site
from crawler.daemon.fleet.files import FolderSync
from crawler.daemon.fleet.joining import holding_site, queue_for
from crawler.daemon.publish.delivery import deliver
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import read_statuses
from crawler.daemon.workers import Worker
from crawler.errors import BusyError
from har_to_tools.config.load import load_config
from har_to_tools.errors import SupersededError
from har_to_tools.history.store import Store
from tests.support.catalogs import catalog, operation
from tests.support.confluence import TOKEN, Confluence
from tests.support.daemons import write_config
from tests.support.servers import Api, serve
from tests.support.status_page import store_run

SITES = {"shop": "https://shop.example"}


def config_of(folder, database, **top_level):
    return load_config(write_config(folder, SITES, **({"database": database} if database else {}), **top_level))


@asynccontextmanager
async def worker_with_shop(config):
    async with queue_for(config) as queue:
        await queue.report(Worker("", [], 1))
        (active,) = await queue.take(["shop"], 1)
        yield active


def execute(database, statement):
    with psycopg.connect(database) as connection:
        connection.execute(statement)


async def test_a_single_crawl_is_refused_by_a_live_holder_and_takes_over_from_a_dead_one(tmp_path, database):
    config = config_of(tmp_path, database, takeover_after=2)
    async with worker_with_shop(config_of(tmp_path, database, takeover_after=600)) as holder:
        with pytest.raises(BusyError):
            async with holding_site(config, "shop", asyncio.Event()):
                pass
        execute(database, "UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")
        execute(database, "UPDATE workers SET takeover_after = 2")
        async with asyncio.timeout(50), holding_site(config, "shop", asyncio.Event()) as active:
            active.store.begin_run("shop", 1.0)
            with pytest.raises(SupersededError):
                holder.store.begin_run("shop", 2.0)


async def test_a_worker_with_a_shorter_takeover_leaves_a_slower_one_alone(tmp_path, database):
    async with (
        worker_with_shop(config_of(tmp_path, database, takeover_after=600)) as holder,
        queue_for(config_of(tmp_path, database, takeover_after=2)) as hasty,
    ):
        execute(database, "UPDATE procrastinate_workers SET last_heartbeat = now() - interval '10 seconds'")
        await asyncio.sleep(1.1)
        await hasty.report(Worker("", [], 1))
        holder.store.check_claim()


async def test_a_worker_leaves_though_the_database_driver_swallows_a_cancellation(tmp_path, database, monkeypatch):
    is_beating = asyncio.Event()

    async def swallow_one(*arguments):
        monkeypatch.undo()
        is_beating.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()

    monkeypatch.setattr(JobManager, "update_heartbeat", swallow_one)
    async with asyncio.timeout(50), queue_for(config_of(tmp_path, database, takeover_after=4)):
        await is_beating.wait()
    with psycopg.connect(database) as connection:
        assert connection.execute("SELECT * FROM procrastinate_workers").fetchall() == []


async def test_a_worker_that_freezes_in_a_heartbeat_holds_no_lock(tmp_path, database, monkeypatch):
    is_frozen, wakes, commit = asyncio.Event(), asyncio.Event(), psycopg.AsyncConnection.commit

    async def freeze_first(connection):
        is_frozen.set()
        await wakes.wait()
        await commit(connection)

    async with asyncio.timeout(50), queue_for(config_of(tmp_path, database, takeover_after=4)):
        monkeypatch.setattr(psycopg.AsyncConnection, "commit", freeze_first)
        await is_frozen.wait()
        try:
            with psycopg.connect(database) as other:
                assert len(other.execute("SELECT id FROM procrastinate_workers FOR UPDATE NOWAIT").fetchall()) == 1
        finally:
            wakes.set()


@pytest.mark.parametrize("target", ["git", "confluence", "webhook"])
async def test_a_takeover_during_delivery_stops_the_next_write(tmp_path, database, target, monkeypatch):
    wiki, confluence, webhook = tmp_path / "wiki.git", Confluence("/wiki", is_cloud=False), Api()
    await (await asyncio.create_subprocess_exec("git", "init", "--quiet", "--bare", wiki)).wait()
    last_step = "unpublished_runs" if target == "webhook" else "mark_published"
    original = getattr(Store, last_step)

    def lose_the_site_afterwards(*arguments):
        result = original(*arguments)
        execute(database, "DELETE FROM procrastinate_workers")
        return result

    async with (
        worker_with_shop(config_of(tmp_path, database)) as active,
        serve(confluence.app) as confluence_url,
        serve(webhook.app) as webhook_url,
    ):
        settings = {
            "git": {"publish": {"git": {"url": str(wiki)}}},
            "confluence": {"publish": {"confluence": {"url": f"{confluence_url}/wiki", "space": "OPS", "token": TOKEN}}},
            "webhook": {"webhook": webhook_url},
        }  # fmt: skip
        run = store_run(active.store, "shop", catalog=catalog(operation("list_notes", "GET /notes")), is_first=True)
        monkeypatch.setattr(Store, last_step, lose_the_site_afterwards)
        with pytest.raises(SupersededError):
            await deliver("shop", Site(url=SITES["shop"], **settings[target]), active.store, run)
    assert (list(wiki.glob("refs/heads/*")), confluence.pages, webhook.seen) == ([], {}, [])


def test_a_folder_is_exchanged_only_when_either_side_has_changed(tmp_path, database, monkeypatch):
    here, there = Store(tmp_path / "here", database), Store(tmp_path / "there", database)
    here.prepare()
    for store in (here, there):
        (store.folder / "shop").mkdir(parents=True)
    syncs = [FolderSync(store, ".run.lock") for store in (here, there)]

    def sync_both():
        for folders in syncs:
            folders.sync({"shop": here.state("shop").revision, "elsewhere": 0})

    sync_both()
    (here.folder / "shop/tripwire.json").write_text('{"trips": [{"rule": "GET /a", "reason": "", "date": ""}]}')
    sync_both()
    assert "GET /a" in (there.folder / "shop/tripwire.json").read_text()
    sync_both()
    monkeypatch.setattr(Store, "file_digests", lambda *arguments: pytest.fail("nothing has changed"))
    sync_both()


async def test_runs_that_wait_for_the_database_leave_threads_for_other_work(tmp_path, database):
    everyone = threading.Barrier(64, timeout=30)
    async with queue_for(config_of(tmp_path, database)):
        await asyncio.gather(*(asyncio.to_thread(everyone.wait) for _ in range(everyone.parties)))


@pytest.mark.parametrize("is_shared", [False, True])
async def test_a_request_for_a_run_survives_a_restart(tmp_path, request, is_shared):
    config = config_of(tmp_path, request.getfixturevalue("database") if is_shared else "")
    async with queue_for(config) as queue:
        store_run(queue.store, "shop", ago=0)
        scheduler = Scheduler(config, queue)
        await scheduler.prepare()
        await scheduler.request_run("shop")

    async with queue_for(config) as queue:
        scheduler, started = Scheduler(config, queue), []

        async def make_run(job, active):
            started.append(store_run(job.store, job.name, ago=0))
            scheduler.stop()

        scheduler._make_run = make_run
        await asyncio.wait_for(scheduler.run(), 60)
    assert len(started) == 1 and not queue.store.state("shop").is_requested


def test_the_status_can_be_read_before_any_daemon_has_started(tmp_path, database):
    config = config_of(tmp_path, database)
    assert read_statuses(config)[0]["shop"].state == "new"
    store = Store(tmp_path, database)
    store.prepare()
    store_run(store, "shop", "failed", message="It is down.")
    assert read_statuses(config)[0]["shop"].problem == "It is down."
