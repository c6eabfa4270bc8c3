"""Complete runs of a site, as the daemon and `har-crawler crawl SITE` make them."""

import asyncio
import gzip
import json
import resource
import subprocess
import sys

import psutil
from aiohttp import web

from crawler import load_config
from crawler.daemon import job as job_module
from crawler.daemon.job import Job, run_job
from crawler.demo.server import PASSWORD, USERNAME, Shop, serve_app
from crawler.explore.action import Action
from crawler.explore.checkpoint import Untried
from crawler.explore.frontier import Frontier
from crawler.run import explore_site
from har_to_tools import Catalog
from har_to_tools.history.store import Store
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause
from tests.support.crawl_output import crawl_text
from tests.support.daemons import is_gone, small_site, wait_until, write_config
from tests.support.servers import Api, page, run_command, serve


async def run_once(config_path, name="shop"):
    config = load_config(config_path)
    job = Job(name, config.site(name), Store(config.output))
    run, _ = await run_job(
        job, lambda previous_catalog: explore_site(job.site, job.folder, previous_catalog=previous_catalog)
    )
    return run


async def test_exactly_the_demos_changes_are_reported(tmp_path):
    shop, hook, is_changed = Shop(), Api(), False

    @web.middleware
    async def next_release(request, handler):
        if not is_changed:
            return await handler(request)
        if request.path == "/api/alerts":
            return web.json_response([{"level": 1}])
        if request.path == "/api/stats":
            raise web.HTTPNotFound
        if request.path == "/static/pages.js":
            script = (await handler(request))._path.read_text()
            script = script.replace('api("GET", "/stats")', 'api("GET", "/alerts").then(() => ({ ordersByState: {} }))')
            return web.Response(text=script, content_type="text/javascript")
        return await handler(request)

    app = shop.app()
    app.middlewares.append(next_release)
    async with serve_app(app) as url, serve(hook.app) as hook_url:
        login = f'{{ username = "{USERNAME}", password = "{PASSWORD}" }}'
        config = write_config(tmp_path, {"shop": {"url": url, "login": login, "keep_recordings": 2}}, webhook=hook_url)
        first, second = await run_once(config), await run_once(config)
        is_changed, shop.data["settings"][0]["lowStockAt"] = True, "ten"
        third, fourth = await run_once(config), await run_once(config)
    assert (first.is_first, first.operations, second.outcome, second.changes) == (True, 22, "ok", [])
    assert [(change.breaking, str(change)) for change in third.changes] == [
        (True, "changed reply.lowStockAt of get_settings (GET /api/settings): it is string, was integer"),
        (False, "newly seen list_alerts (GET /api/alerts)"),
    ]
    assert third.message.endswith("Kept until a later run confirms the removal: get_stats.")
    assert [(change.breaking, change.kind, change.operation) for change in fourth.changes] == [
        (True, "removed", "get_stats")
    ]
    assert [(seen.json["event"], seen.json["breaking"]) for seen in hook.seen] == [
        ("catalogued", 0),
        *[("changed", 1)] * 2,
    ]
    assert hook.seen[1].json["text"].startswith("shop: the API changed: 1 changed, 1 newly seen; 1 breaking.\n• ")
    folder = tmp_path / "out/shop"
    assert Catalog.load(folder) == Store(folder.parent).site_catalog("shop").catalog
    assert "list_alerts" in (folder / "api.md").read_text() and "get_stats" not in (folder / "api.md").read_text()
    kept = sorted((folder / "recordings").iterdir())
    assert [(path.name[-9:], path.stat().st_mode & 0o777) for path in kept] == [("-3.har.gz", 0o600), ("-4.har.gz", 0o600)]  # fmt: skip
    assert gzip.decompress(kept[1].read_bytes()) == (folder / "recording.har").read_bytes()
    stored = (folder.parent / "history.db").read_bytes().decode(errors="replace") + crawl_text(folder, PASSWORD)
    assert (shop.writes, [secret for secret in (PASSWORD, *shop.tokens) if secret in stored]) == ([], [])


async def test_a_crawl_that_is_refused_or_sees_nothing_keeps_the_catalog(tmp_path):
    async def refuse(request):
        return web.json_response({}, status=503)

    office, hook = small_site(), Api()
    async with serve(office.app) as url, serve(hook.app) as hook_url:
        config = write_config(tmp_path, {"shop": {"url": url, "forget_after": 1}}, webhook=hook_url)
        await run_once(config)
        good, pages = Catalog.load(tmp_path / "out/shop"), office.pages
        for broken in ({"/api/notes": refuse}, {"/": "Back soon"}):
            office.pages = pages | broken
            assert (await run_once(config)).outcome == "unhealthy"
            assert Catalog.load(tmp_path / "out/shop") == Store(tmp_path / "out").site_catalog("shop").catalog == good
        office.pages = pages
        assert (await run_once(config)).changes == []
    assert [seen.json["event"] for seen in hook.seen] == ["catalogued", "failed", "recovered"]


async def test_a_full_disk_loses_no_earlier_result_and_leaks_no_write(tmp_path):
    office = small_site()
    async with serve(office.app) as url:
        config = write_config(tmp_path, {"shop": url})
        await run_once(config)
        folder = tmp_path / "out/shop"
        before = {name: (folder / name).read_bytes() for name in ("catalog.json", "api.md")}
        office.pages["/api/notes"] = [{"id": number, "text": "x" * 1000} for number in range(1500)]
        # The browser is exempt, so that only the crawler's own files hit the limit.
        browser = tmp_path / "chromium"
        browser.write_text('#!/bin/sh\nulimit -S -f unlimited\nexec chromium "$@"\n')
        browser.chmod(0o755)
        done = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "crawler", "crawl", "shop", "--config", write_config(tmp_path, {"shop": {"url": url, "chromium": str(browser)}})],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY)),
        )  # fmt: skip
    assert (done.returncode, "could not be written" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert {name: (folder / name).read_bytes() for name in before} == before
    assert [run.outcome for run in Store(folder.parent).runs("shop")] == ["failed", "ok"]
    assert len(list((folder / "recordings").iterdir())) >= 1
    assert not [line for line in office.arrived if not line.startswith("GET")]


async def test_a_hung_browser_is_ended(tmp_path, driver, monkeypatch):
    monkeypatch.setattr(job_module, "GRACE_SECONDS", 4)
    frozen = []

    async def freeze(request):
        frozen.extend(child for child in psutil.Process().children(recursive=True) if "chromium" in child.name())
        for process in frozen:
            process.suspend()
        return page("")

    async with serve(small_site(**{"": freeze}).app) as url:
        run = await run_once(write_config(tmp_path, {"shop": {"url": url, "max_time": 1, "driver": driver}}))
    assert (run.outcome, "hung" in run.message, bool(frozen)) == ("failed", True, True)
    await wait_until(lambda: all(map(is_gone, frozen)))


def test_actions_that_the_last_run_did_not_try_come_first(tmp_path):
    def visits():
        return [Action("visit", f"http://h/{name}", name, Cause.NAVIGATION, prior, (name,)) for name, prior in (("orders", 0.9), ("audit", 0.3))]  # fmt: skip

    def first(frontier):
        frontier.pending = visits()
        return frontier.take("http://h/", {}, set()).label

    Untried.of(visits()[1:]).save(tmp_path, Masker())
    later = Frontier()
    later.overdue = Untried.load(tmp_path)
    assert (first(Frontier()), first(later), later.overdue.links[0].url) == ("orders", "audit", "http://h/audit")


async def test_sites_run_side_by_side_from_another_scheduler(tmp_path):
    async with serve(small_site().app) as url:
        write_config(tmp_path, {"east": url, "west": url})
        crawls = await asyncio.gather(*(run_command("crawl", name, module="crawler", cwd=tmp_path) for name in ("east", "west")))  # fmt: skip
    assert [(done.returncode, "This run saw 2 of the catalog's 2" in done.stdout) for done in crawls] == [(0, True)] * 2
    status = json.loads((await run_command("status", "--json", module="crawler", cwd=tmp_path)).stdout)
    assert (status["daemon"], [(site["state"], site["operations"]) for site in status["sites"]]) == (
        False,
        [("ok", 2)] * 2,
    )
