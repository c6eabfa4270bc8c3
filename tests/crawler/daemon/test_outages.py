"""Outages of a site, both for the daemon and for a crawl into a folder."""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web

from crawler import Site, crawl
from har_to_tools import Catalog, NothingFoundError, SiteError
from har_to_tools.history.store import Store
from tests.support.daemons import running_daemon, small_site, write_config
from tests.support.servers import Api, page, run_command, serve
from tests.support.spec_sites import Server, record, response, search, spec

LISTS = "users orders items stores invoices".split()
SCRIPT = f"""for (const name of {json.dumps(LISTS)}) fetch("/api/" + name);
    window.later = () => [fetch("/api/taxes"), fetch("/api/regions")]"""
PUBLISHED = ("catalog.json", "openapi.json", "tools.json", "api.md")


class Shop:
    """A site whose current outage is what `outage()` returns. Its second page calls an API that the first does not."""

    def __init__(self):
        self.outage = lambda: ""
        self.app = web.Application()
        self.app.router.add_get("/{path:.*}", self._handle)
        self._is_past_start = False

    async def _handle(self, request):
        outage, path = self.outage(), request.path
        is_api = path.startswith("/api/")
        if path == "/" and "upgrade-insecure-requests" in request.headers:
            self._is_past_start = False
        self._is_past_start |= path == "/reports"
        if outage == "500 midway" and self._is_past_start:
            raise web.HTTPInternalServerError
        if outage == "maintenance" or (outage == "the shell" and is_api):
            return page("Back soon")
        if outage == "dropped" and is_api:
            request.transport.abort()
        if outage.isdigit() and is_api and path != "/api/users":
            return web.json_response({}, status=int(outage), headers={"Retry-After": "0"})
        if is_api:
            return web.json_response({"items": [{"id": 1, "title": "x"}]})
        if path == "/app.js" and outage != "no scripts":
            return web.Response(text=SCRIPT, content_type="text/javascript")
        if path == "/openapi.json" and outage != "no spec":
            return web.json_response(spec("GET /api/users", "DELETE /api/users/{id}"))
        if path == "/reports":
            return page("<script>fetch('/api/reports')</script>")
        if path == "/":
            return page("<nav><a href=/reports>Reports</a></nav><script src=/app.js></script>")
        raise web.HTTPNotFound


# Each outage, with text that its report must contain. `|` separates alternatives.
OUTAGES = {
    "404": "with status 404",
    "500 midway": "failed during the crawl",
    "429": "429",
    "403": "with status 403",
    "dropped": "stopped answering|no response",
    "the shell": "reached 0 operations",
    "maintenance": "reached 0 operations",
    "no spec": "The spec could not be read",
    "no scripts": "The scripts that could be read",
}


def published_files(folder):
    return {name: (folder / name).read_bytes() for name in PUBLISHED}


def is_reported(outage, problem):
    return any(words in problem for words in OUTAGES[outage].split("|"))


async def test_the_daemon_loses_nothing_and_recovers_by_itself(tmp_path):
    shop, hook, store, folder = Shop(), Api(), Store(tmp_path / "out"), tmp_path / "out/shop"
    plan = ["", *OUTAGES, ""]
    shop.outage = lambda: plan[store.runs("shop", 1)[0].id - 1]
    async with serve(shop.app) as url, serve(hook.app) as hook_url, aiohttp.ClientSession() as http:
        settings = {"url": url, "discover": True, "retry_after": 0.001, "forget_after": 1, "keep_recordings": 2}
        async with running_daemon(write_config(tmp_path, {"shop": settings}, webhook=hook_url)) as service:
            assert (await service.event("run ended"))["operations"] == 9
            good = published_files(folder)
            (await http.post(f"{service.url}sites/shop/crawl")).close()
            for outage in OUTAGES:
                ended = await service.event("run ended")
                assert is_reported(outage, ended["problem"]), (outage, ended)
                assert published_files(folder) == good
            async with http.get(f"{service.url}metrics") as page_response:
                assert 'har_crawler_site_healthy{site="shop"} 0' in await page_response.text()
            async with http.get(f"{service.url}sites/shop/runs/2") as page_response:
                assert "Unhealthy" in await page_response.text()
            ended = await service.event("run ended")
    assert (ended["outcome"], store.runs("shop")[0].changes, published_files(folder)) == ("ok", [], good)
    assert store.site_catalog("shop").catalog == Catalog.load(folder)
    events = [seen.json["event"] for seen in hook.seen]
    assert (events[0], set(events[1:-1]), events[-1]) == ("catalogued", {"failed"}, "recovered")
    assert "shop: the site is unhealthy, and the catalog was kept." in hook.seen[1].json["text"]
    kept = sorted(path.name.partition("-")[2] for path in (folder / "recordings").iterdir())
    assert kept == ["1.har.gz", "10.failed.har.gz", "11.har.gz"]


async def test_a_folder_loses_nothing_and_recovers_by_itself(tmp_path):
    shop = Shop()
    async with serve(shop.app) as url:
        site = Site(url=url, rate=500, forget_after=1)
        assert len((await crawl(site, tmp_path)).catalog.operations) == 9
        good = published_files(tmp_path)
        for outage in OUTAGES:
            shop.outage = lambda outage=outage: outage
            result = await crawl(site, tmp_path)
            assert result.failed and is_reported(outage, result.update.problem), (outage, result.update.problem)
            assert published_files(tmp_path) == good
        shop.outage = lambda: ""
        result = await crawl(site, tmp_path)
    assert (result.failed, result.update.changes, published_files(tmp_path)) == (False, [], good)


async def test_the_command_reports_an_outage_and_accepts_it_as_a_change_on_request(tmp_path):
    async def command(*options):
        return await run_command("crawl", url, "-o", tmp_path, "--no-discover", *options, module="crawler")

    shop = Shop()
    async with serve(shop.app) as url:
        await crawl(Site(url=url, rate=500, discover=False), tmp_path)
        shop.outage = lambda: "410"
        refused, accepted, confirmed = await command(), await command("--accept"), await command()
    assert [done.returncode for done in (refused, accepted, confirmed)] == [1, 0, 0]
    assert "the earlier catalog of 6 operations was kept" in refused.stdout and "5 of 6" in refused.stderr
    assert "Kept until a later run confirms" in accepted.stdout and "5 removed; 5 breaking" in confirmed.stdout
    assert [operation.name for operation in Catalog.load(tmp_path).operations] == ["list_users"]


async def test_discover_loses_nothing_and_confirms_a_removal(tmp_path):
    def document(names):
        order = {"responses": {"200": response({"$ref": "schemas/order.json"})}}
        return spec(("GET /api/orders/{id}", order), *(f"GET /api/{name}" for name in names))

    all_routes = {"/": "<script src=/app.js></script>", "/app.js": SCRIPT, "/openapi.json": document(LISTS), "/schemas/order.json": record(total="number")}  # fmt: skip
    site = Server(all_routes)
    async with serve(site.app) as url:

        async def run(**routes):
            site.routes = all_routes | routes
            return await search(url, output=tmp_path)

        await run()
        good = published_files(tmp_path)
        for outage, problem in [
            ({"/openapi.json": 503}, "could not be read"),
            ({"/openapi.json": document(LISTS[:1])}, "lacks 4 of its 6"),
            ({"/schemas/order.json": "Back soon"}, "A part of the spec"),
        ]:
            with pytest.raises(SiteError, match=problem):
                await run(**outage)
            assert published_files(tmp_path) == good
        with pytest.raises(NothingFoundError, match="was kept"):
            await run(**dict.fromkeys(all_routes, "Back soon"))
        await run()
        assert published_files(tmp_path) == good
        sizes = [len((await run(**{"/openapi.json": document(LISTS[1:])}))[0].operations) for _ in range(2)]
    assert sizes == [6, 5]


async def test_a_damaged_history_is_refused_and_moving_it_away_helps(tmp_path):
    async def command(*arguments):
        return await run_command(*arguments, module="crawler", cwd=tmp_path)

    database = tmp_path / "out/history.db"
    async with serve(small_site().app) as url:
        write_config(tmp_path, {"shop": url})
        await command("crawl", "shop")
        good = published_files(tmp_path / "out/shop")
        database.write_bytes(damaged := database.read_bytes()[:9000])
        for done in await asyncio.gather(command("crawl", "shop"), command("daemon"), command("status")):
            assert (done.returncode, "history.db is damaged" in done.stderr) == (2, True)
        assert database.read_bytes() == damaged
        database.rename(tmp_path / "damaged.db")
        assert "Since the last run: no changes." in (await command("crawl", "shop")).stdout
    assert published_files(tmp_path / "out/shop") == good
