"""Daemons that share a real PostgreSQL database and no disk."""

import asyncio
import json
import signal
from collections import defaultdict
from contextlib import AsyncExitStack
from itertools import groupby, pairwise

import aiohttp
import psycopg
import pytest
from aiohttp import web

from har_to_tools.history.store import Store
from tests.support import login_site
from tests.support.daemons import PAGE, running_daemon, small_site, wait_until, write_config
from tests.support.postgres import PASSWORD as DATABASE_PASSWORD
from tests.support.postgres import dump
from tests.support.servers import Api, page, run_command, serve

TAKEOVER_AFTER = 4
LONG_TAKEOVER = 600  # for tests in which nobody may be taken for dead, however busy the machine is


class Fleet:
    """Starts servers and daemons, and stops them all at the end. Each daemon has a folder of its own."""

    def __init__(self, folder, database, stack):
        self.folder, self.database, self._stack = folder, database, stack
        self.store = Store(folder / "observer", database)

    async def serve(self, site):
        return await self._stack.enter_async_context(serve(site.app))

    def configure(self, name, sites, takeover_after=TAKEOVER_AFTER, **top_level):
        (self.folder / name).mkdir(exist_ok=True)
        return write_config(
            self.folder / name, sites, database=self.database, takeover_after=takeover_after, **top_level
        )

    async def start(self, config, *options, **env):
        return await self._stack.enter_async_context(running_daemon(config, *options, **env))

    def outcomes(self, site):
        """Oldest first. On a busy machine a late heartbeat may interrupt a later run too, so those are left out."""
        outcomes = [run.outcome for run in reversed(self.store.runs(site))]
        return outcomes[:1] + [outcome for outcome in outcomes[1:] if outcome != "interrupted"]


@pytest.fixture
async def fleet(tmp_path, database):
    async with AsyncExitStack() as stack:
        yield Fleet(tmp_path, database, stack)


class Barrier:
    """A page that answers only once it is opened, so that a test can act in the middle of a crawl."""

    def __init__(self, body=PAGE):
        self.reached, self.opened, self.body = asyncio.Event(), asyncio.Event(), body

    async def __call__(self, request):
        self.reached.set()
        await self.opened.wait()
        return page(self.body)

    async def wait(self):
        await wait_until(self.reached.is_set)


def writes_to(*offices):
    return [line for office in offices for line in office.arrived if not line.startswith("GET")]


async def status_from(config):
    done = await run_command("status", "--json", "--config", config, module="crawler")
    return {site["name"]: site for site in json.loads(done.stdout)["sites"]}


async def test_two_daemons_never_crawl_a_site_at_the_same_time(fleet):
    visitors = defaultdict(list)  # as the sites see it: the daemon that sent each request

    def site_named(name):
        @web.middleware
        async def note_visitor(request, handler):
            visitors[name].append(request.headers.get("X-Daemon"))
            return await handler(request)

        office = small_site()
        office.app.middlewares.append(note_visitor)
        return office

    offices = {name: site_named(name) for name in ("crm", "shop", "wiki")}
    settings = {"schedule": "* * * * * *", "login": '{ headers = { X-Daemon = "${DAEMON}" } }'}
    sites = {name: settings | {"url": await fleet.serve(office)} for name, office in offices.items()}
    # With fewer slots than sites, a daemon goes on to the site that waits. With more, it may keep its own for good.
    configs = {name: fleet.configure(name, sites, LONG_TAKEOVER, parallel=1) for name in ("first", "second")}
    daemons = await asyncio.gather(*(fleet.start(config, DAEMON=name) for name, config in configs.items()))

    def has_changed_hands():
        return any(len({run.worker for run in fleet.store.runs(name) if run.outcome == "ok"}) == 2 for name in sites)

    await wait_until(has_changed_hands)
    assert await asyncio.gather(*(daemon.stop() for daemon in daemons)) == [0, 0]
    for name in sites:
        runs = fleet.store.runs(name)[::-1]
        assert all(earlier.ended <= later.started for earlier, later in pairwise(runs))
        assert len(list(groupby(visitors[name]))) <= len(list(groupby(run.worker for run in runs)))
        assert {run.outcome for run in runs} <= {"ok", "interrupted"}
    assert {"first", "second"} in [set(seen) for seen in visitors.values()]
    assert not writes_to(*offices.values())
    assert not list(fleet.folder.glob("*/out/history.db"))


async def test_after_a_kill_the_other_daemon_finishes_the_sites_and_repeats_no_known_write(fleet):
    async def back(request):
        raise web.HTTPFound("/")

    async def barrier_after_write(request):
        return await barrier(request) if "GET /parts/11/zzwq" in shop.arrived else page(barrier.body)

    parts = {f"parts/{key}/zzwq": name for key, name in ((11, "Bolt"), (12, "Nut"), (13, "Washer"))}
    rows = "".join(f"<tr><td><a href=/{path}>{name}</a></td><td>3</td></tr>" for path, name in parts.items())
    barrier = Barrier(f"{PAGE}<table>{rows}</table>")
    shop, crm = small_site(**{"": barrier_after_write, **dict.fromkeys(parts, back)}), small_site()
    sites = {"shop": {"url": await fleet.serve(shop), "tabs": 1}, "crm": await fleet.serve(crm)}
    first = await fleet.start(fleet.configure("first", {"shop": sites["shop"]}))
    await barrier.wait()
    await wait_until(lambda: (file := fleet.store.file("shop", "tripwire.json")) and b"zzwq" in file.content)
    first.process.kill()
    barrier.opened.set()

    second = await fleet.start(fleet.configure("second", sites))
    await second.event("run ended", site="shop", outcome="ok")
    await wait_until(lambda: "ok" in fleet.outcomes("crm"))
    assert fleet.outcomes("shop") == ["lost", "ok"]
    assert (sum("zzwq" in line for line in shop.arrived), writes_to(shop, crm)) == (1, [])
    tripped_run = fleet.store.histories(["shop"], 10)["shop"].tripped_run
    assert [trip.operation for trip in tripped_run.trips] == ["GET /parts/*/zzwq"]


async def test_a_frozen_daemon_stores_and_publishes_nothing_of_its_superseded_run(fleet):
    barrier, webhook = Barrier(), Api()
    shop = small_site(**{"": barrier})
    sites = {"shop": {"url": await fleet.serve(shop), "webhook": await fleet.serve(webhook)}}
    frozen = await fleet.start(fleet.configure("frozen", sites))
    await barrier.wait()
    frozen.process.send_signal(signal.SIGSTOP)
    barrier.opened.set()
    other = await fleet.start(fleet.configure("other", sites))
    await other.event("run ended", outcome="ok")
    stored, messages = (fleet.store.runs("shop"), fleet.store.site_catalog("shop")), len(webhook.seen)

    frozen.process.send_signal(signal.SIGCONT)
    await frozen.event("run superseded", site="shop")
    assert (fleet.store.runs("shop"), fleet.store.site_catalog("shop")) == stored
    assert (fleet.outcomes("shop"), len(webhook.seen), writes_to(shop)) == (["lost", "ok"], messages, [])
    assert messages and not (fleet.folder / "frozen/out/shop/catalog.json").exists()

    await other.stop()
    fleet.store.request_run("shop")
    await frozen.event("run ended", outcome="ok")  # it has joined again


async def test_a_crash_of_the_database_while_a_run_is_stored_loses_nothing(fleet, postgres):
    barrier = Barrier()
    sites = {"shop": await fleet.serve(small_site(**{"": barrier}))}
    daemon = await fleet.start(fleet.configure("only", sites, LONG_TAKEOVER))
    await barrier.wait()
    blocker = psycopg.connect(fleet.database)
    blocker.execute("LOCK TABLE operations IN SHARE MODE")  # the run's row is written before these
    barrier.opened.set()
    await wait_until(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
    with postgres.stopped("immediate"):
        blocker.close()
        await daemon.event("store unreadable")
    await daemon.event("run ended")
    assert fleet.outcomes("shop") == ["ok"]
    assert len(fleet.store.site_catalog("shop").catalog.operations) == 2
    assert DATABASE_PASSWORD not in str(daemon.log)


async def test_an_outage_longer_than_a_takeover_stops_the_crawl_and_makes_it_again(fleet, postgres):
    barrier = Barrier()
    shop = small_site(**{"": barrier})
    sites = {"shop": await fleet.serve(shop)}
    daemons = await asyncio.gather(*(fleet.start(fleet.configure(name, sites)) for name in ("first", "second")))
    await barrier.wait()
    with postgres.stopped("fast"):
        await asyncio.sleep(TAKEOVER_AFTER)
        await wait_until(lambda: not any(daemon.children() for daemon in daemons))
        barrier.opened.set()
    await wait_until(lambda: fleet.outcomes("shop")[-1] == "ok")
    assert (fleet.outcomes("shop"), writes_to(shop)) == (["interrupted", "ok"], [])


async def test_a_site_runs_only_in_its_zone_and_with_its_password_and_shows_everywhere(fleet):
    office = login_site.LoginSite()
    url, login = await fleet.serve(office), '{ username = "jo", password = "${OFFICE_PASSWORD}" }'
    sites = {
        "office": {"url": url, "zone": "dmz", "login": login},
        "broken": {"url": url, "zone": "dmz"},
        "remote": {"url": url, "zone": "mars"},
    }
    configs = {name: fleet.configure(name, sites, LONG_TAKEOVER) for name in ("outside", "no-password", "inside")}
    for name in ("no-password", "inside"):
        (fleet.folder / name / "out/broken").mkdir(parents=True)
        (fleet.folder / name / "out/broken/catalog.json").write_text("{")
    outside, no_password = await asyncio.gather(
        fleet.start(configs["outside"], OFFICE_PASSWORD=login_site.PASSWORD),
        fleet.start(configs["no-password"], "--zone", "dmz"),
    )
    await no_password.event("run not stored", site="broken")
    inside = await fleet.start(configs["inside"], "--zone", "dmz", OFFICE_PASSWORD=login_site.PASSWORD)
    await inside.event("run ended", site="office", outcome="ok")

    statuses = await status_from(configs["outside"])
    assert {name: site["state"] for name, site in statuses.items()} == {"office": "ok", "broken": "failed", "remote": "unserved"}  # fmt: skip
    async with aiohttp.ClientSession() as session, asyncio.timeout(15):
        for daemon, path, text in (
            (no_password, "metrics", 'last_success_timestamp_seconds{site="office"'),
            (outside, "", "could not store a run"),
        ):
            while text not in await (await session.get(daemon.url + path)).text():  # noqa: ASYNC110
                await asyncio.sleep(0.1)
    stored = dump(fleet.database)  # while it still lists the workers
    daemons = outside, no_password, inside
    await asyncio.gather(*(daemon.stop() for daemon in daemons))

    def sites_with(event):
        return [[line["site"] for line in daemon.log if line["event"] == event] for daemon in daemons]

    assert ["office" in names for names in sites_with("run started")] == [False, False, True]
    assert sites_with("run not stored") == [[], ["broken"], ["broken"]]
    everything = stored + str([daemon.log for daemon in daemons])
    assert "/api/notes" in stored
    assert not [secret for secret in (login_site.PASSWORD, login_site.TOKEN, DATABASE_PASSWORD) if secret in everything]

    without_daemons = (await status_from(configs["outside"]))["office"]
    assert without_daemons["state"] == "ok" and without_daemons["next_run"]
