"""The daemon as a process: parallel runs, signals, restarts and `check`."""

import asyncio
import signal
import sqlite3
from contextlib import closing

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from crawler.demo.server import PASSWORD, Shop, serve_app
from har_to_tools import Catalog
from har_to_tools.history.store import Store
from tests.support.daemons import is_gone, running_daemon, small_site, wait_until, write_config
from tests.support.servers import page, run_command, serve

EVERY_SECOND = "* * * * * *"


def stalling(reached):
    async def stall(request):
        reached.append(request)
        await asyncio.sleep(100)
        return page("")

    return stall


async def test_a_stuck_site_and_a_dead_one_do_not_stop_the_others(tmp_path):
    async with serve(small_site().app) as good, serve(small_site(**{"": stalling([])}).app) as stuck:
        sites = {"a": stuck, "b": {"url": "http://127.0.0.1:2", "retry_after": 500}, "c": {"url": good, "schedule": EVERY_SECOND}}  # fmt: skip
        config = write_config(tmp_path, sites, parallel=2)
        async with running_daemon(config) as service:
            for _ in range(2):
                await service.event("run ended", site="c", outcome="ok")
            second = await run_command("daemon", "--config", config, module="crawler")
            async with aiohttp.ClientSession() as session, session.get(f"{service.url}metrics") as response:
                families = text_string_to_metric_families(await response.text())
            children = service.children()
            assert await service.stop() == 0
    assert (second.returncode, "Another daemon is running" in second.stderr) == (1, True)
    values = {
        (sample.name.removeprefix("har_crawler_"), sample.labels.get("site")): sample.value
        for family in families
        for sample in family.samples
    }
    assert [values[key] for key in (("running", "a"), ("site_healthy", "b"), ("runs_total", "b"), ("operations", "c"))] == [1, 0, 1, 2]  # fmt: skip
    active = set()
    for line in service.log:
        if line["event"] == "run started":
            assert line["site"] not in active and len(active) < 2
            active.add(line["site"])
        elif line["event"] == "run ended":
            active.remove(line["site"])
    assert [run.outcome for run in Store(tmp_path / "out").runs("a")] == ["interrupted"]
    await wait_until(lambda: all(map(is_gone, children)))


async def test_a_kill_loses_no_result_leaks_no_write_and_leaves_no_browser(tmp_path, driver):
    office, reached = small_site(), []
    async with serve(office.app) as url:
        config = write_config(tmp_path, {"shop": {"url": url, "driver": driver}})
        async with running_daemon(config) as service:
            await service.event("run ended", outcome="ok")
            good, pages = Catalog.load(tmp_path / "out/shop"), office.pages
            office.pages = pages | {"/": pages["/"] + "<script>setInterval(() => fetch('/api/beat', {method: 'PUT'}), 20)</script>", "/api/notes": stalling(reached)}  # fmt: skip
            async with aiohttp.ClientSession() as session:
                await session.post(f"{service.url}sites/shop/crawl")
            await wait_until(lambda: reached)
            children = service.children()
            service.process.kill()
        await wait_until(lambda: all(map(is_gone, children)))
        assert children and Catalog.load(tmp_path / "out/shop") == good
        (tmp_path / "out/shop/catalog.json").unlink()  # as if the kill had come between the store and the files
        office.pages = pages
        async with running_daemon(config) as service:
            assert Catalog.load(tmp_path / "out/shop") == good
            await service.event("run ended", outcome="ok")
    assert [run.outcome for run in Store(tmp_path / "out").runs("shop")] == ["ok", "lost", "ok"]
    assert not [line for line in office.arrived if not line.startswith("GET")]


async def test_several_missed_runs_cause_only_one_run(tmp_path):
    async with serve(small_site().app) as url:
        config = write_config(tmp_path, {"shop": {"url": url, "schedule": "0 0 29 2 *"}})
        await run_command("crawl", "shop", module="crawler", cwd=tmp_path)
        with closing(sqlite3.connect(tmp_path / "out/history.db")) as database, database:
            database.execute("UPDATE runs SET started = 1e9, ended = 1e9")
        async with running_daemon(config) as service:
            await service.event("run ended", outcome="ok")
            await asyncio.sleep(1)
            await service.stop()
    assert len(Store(tmp_path / "out").runs("shop")) == 2


async def test_a_rejected_password_waits_for_new_settings_and_a_bad_file_changes_nothing(tmp_path):
    shop = Shop()
    async with serve_app(shop.app()) as url:

        def configure(password):
            login = f'{{ username = "demo", password = "{password}" }}'
            return write_config(tmp_path, {"shop": {"url": url, "login": login, "schedule": EVERY_SECOND, "retry_after": 0.1, "max_time": 3}})  # fmt: skip

        async with running_daemon(configure("Wrong-password-1")) as first:
            await first.event("run ended", outcome="rejected")
            requests = shop.requests
        async with running_daemon(configure("Wrong-password-1")) as second:
            by_cron_job = await run_command("crawl", "shop", module="crawler", cwd=tmp_path)
            (tmp_path / "sites.toml").write_text("[sites")
            second.process.send_signal(signal.SIGHUP)
            assert "not valid TOML" in (await second.event("config kept"))["problem"]
            assert (shop.requests, by_cron_job.returncode, "not tried again" in by_cron_job.stderr) == (
                requests,
                1,
                True,
            )
            configure(PASSWORD)
            second.process.send_signal(signal.SIGHUP)
            await second.event("run ended", outcome="ok")
    assert Store(tmp_path / "out").runs("shop")[-1].has_screenshot
    assert b"Wrong-password-1" not in (tmp_path / "out/history.db").read_bytes() + str(first.log).encode()


async def test_check_tries_each_login_and_crawls_nothing(tmp_path):
    async with serve_app(Shop().app()) as url:
        sites = {name: {"url": url, "login": f'{{ username = "demo", password = "{password}" }}'} for name, password in (("good", PASSWORD), ("bad", "Wrong-1"))}  # fmt: skip
        write_config(tmp_path, sites)
        done = await run_command("check", module="crawler", cwd=tmp_path)
    assert (done.returncode, [line[:11] for line in done.stdout.splitlines()]) == (1, ["good: ok, s", "bad: FAILED"])
    assert not list((tmp_path / "out").glob("*/*.har"))
    write_config(tmp_path, sites, listen="0.0.0.0:0")
    open_to_all = await run_command("check", "--no-login", module="crawler", cwd=tmp_path)
    assert (open_to_all.returncode, "needs a `token`" in open_to_all.stderr) == (2, True)
