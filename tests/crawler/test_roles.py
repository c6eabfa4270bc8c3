"""A run with several logins, in a real browser."""

import asyncio
import json
from itertools import pairwise

import pytest
from aiohttp import web

from crawler import Site, crawl
from crawler.daemon.job import Job, run_job
from crawler.explore.explorer import Stop
from crawler.run import explore_site
from har_to_tools import Client, convert
from har_to_tools.errors import CredentialsRejectedError
from har_to_tools.history.store import Store
from tests.support.servers import page, serve

PASSWORDS = {"qorvath": "first-Pass-8812", "zelmira": "other-Pass-4471"}
FORM = (
    "<form method=post action=/login><input name=username><input name=password type=password><button>Sign in</button>"
)
HOME = "<h1>Office</h1><script>fetch('/api/orders'); fetch('/api/accounts')</script>"
ADMIN_ONLY = "<button onclick=\"fetch('/api/orders/7', {method: 'DELETE'})\">Delete</button>"


class Backoffice:
    """The admin, qorvath, may list the accounts with their passwords. The clerk may not."""

    def __init__(self):
        self.sign_ins, self.writes = [], []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        user = request.cookies.get("session", "")[::-1]
        if request.path == "/login" and request.method == "POST":
            form = await request.post()
            self.sign_ins.append((form["username"], user))
            if PASSWORDS[form["username"]] != form["password"]:
                return page(f"<p role=alert>Wrong password.</p>{FORM}", status=401)
            cookie = f"session={form['username'][::-1]}"
            return web.Response(status=303, headers={"location": "/", "set-cookie": cookie})
        if request.method != "GET":
            self.writes.append(request.path)
        if request.path == "/":
            return page(HOME + ADMIN_ONLY * (user == "qorvath") if user else FORM)
        if request.path == "/api/orders":
            return web.json_response([{"id": 7, "total": 3}])
        if request.path != "/api/accounts":
            raise web.HTTPNotFound
        if user != "qorvath":
            return web.json_response({"error": "forbidden"}, status=403)
        return web.json_response({"count": 2, "zelmira": {"note": PASSWORDS["zelmira"]}})


def site_at(url, admin=PASSWORDS["qorvath"], clerk=PASSWORDS["zelmira"], **settings):
    logins = {"admin": {"username": "qorvath", "password": admin}, "clerk": {"username": "zelmira", "password": clerk}}
    return Site(url=url, logins=logins, tabs=1, rate=1000, specs=False, **settings)


async def test_the_crawls_of_two_logins_add_up(tmp_path):
    office, reports, folder = Backoffice(), [], tmp_path / "out"
    interrupt = asyncio.Event()

    def interrupt_the_clerk(progress):
        reports.append(progress)
        if progress.doing == "clerk: Signing in":
            interrupt.set()

    async with serve(office.app) as url:
        first = await crawl(site_at(url), folder, on_progress=interrupt_the_clerk, interrupt=interrupt)
        result = await crawl(site_at(url, discover=False), folder)
        async with Client(result.catalog, site=site_at(url)) as client:
            called = await client.call(result.catalog.find(search="/api/accounts")[0].name)

    assert (first.stop, result.stop, result.resumed, result.failed) == (Stop.INTERRUPTED, Stop.FINISHED, True, False)
    assert any("Looking for a spec" in report.doing for report in reports)
    counts = [(report.seconds, report.operations, report.held, report.tried) for report in reports]
    assert all(counts[-1])
    assert all(old <= new for earlier, later in pairwise(counts) for old, new in zip(earlier, later, strict=True))
    assert called.data["zelmira"] == {"note": "******"}
    assert not office.writes
    assert not any(cookie for _, cookie in office.sign_ins)
    assert not list(folder.glob("*crawl-state*"))

    for catalog in result.catalog, convert(folder / "recording.har"):
        roles = {item.route: (item.roles, item.refused_roles) for item in catalog.operations}
        assert roles["GET /api/orders"] == (["admin", "clerk"], [])
        assert roles["GET /api/accounts"] == (["admin"], ["clerk"])
        assert roles["DELETE /api/orders/{}"] == (["admin"], [])
    accounts = json.loads((folder / "openapi.json").read_text())["paths"]["/api/accounts"]["get"]
    assert (accounts["x-roles"], list(accounts["responses"])) == (["admin"], ["200"])
    assert "Roles that were refused: clerk." in (folder / "index.html").read_text()
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        is_private = path.stat().st_mode & 0o077 == 0
        for secret in (*PASSWORDS.values(), *(() if is_private else PASSWORDS)):
            assert secret not in path.read_text(), path


async def test_a_rejected_password_stays_unsent_when_another_login_changes(tmp_path):
    office = Backoffice()

    async def run(site):
        job = Job("shop", site, Store(tmp_path))
        return await run_job(job, lambda known: explore_site(site, job.folder, previous_catalog=known))

    async with serve(office.app) as url:
        failed, _ = await run(site_at(url, clerk="a-wrong-one", discover=False))
        with pytest.raises(CredentialsRejectedError, match="clerk"):
            await run(site_at(url, admin="a-new-one", clerk="a-wrong-one"))
    assert (failed.outcome, failed.operations) == ("rejected", None)
    assert failed.message.startswith("Login 'clerk': ")
    assert [user for user, _ in office.sign_ins] == ["qorvath", "zelmira"]
