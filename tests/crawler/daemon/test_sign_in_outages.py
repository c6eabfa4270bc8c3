"""Sign-in failures, both for the daemon and for a crawl into a folder."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from crawler import CredentialsRejectedError, SignInError, Site, crawl, load_config
from crawler.cli.options import build_parser
from crawler.cli.sites import check_sites
from crawler.daemon import reloading
from crawler.daemon import scheduler as scheduling
from crawler.daemon.queue import Queue
from crawler.daemon.schedule import next_due
from crawler.daemon.status import read_statuses
from crawler.login import form as form_sign_in
from har_to_tools import Catalog
from har_to_tools.auth import totp as codes
from har_to_tools.history.store import Store
from tests.support.daemons import wait_until, write_config
from tests.support.login_site import FORM, LOGIN, PASSWORD, TOKEN, TOTP_SECRET, LoginSite, scripted_form
from tests.support.servers import page, serve

# Each frame takes as long as WebGL does without a GPU, and the page leaves only after some frames.
SLOW_FORM = scripted_form("""let frames = 4; requestAnimationFrame(function draw() {
    for (const end = performance.now() + 250; performance.now() < end; );
    --frames ? requestAnimationFrame(draw) : location.reload() })""")
FORM_SCENARIOS = [
    ("failed", {"answer": lambda: page(f"<p role=alert>Login failed</p>{FORM}", status=503)}),
    ("failed", {"answer": lambda: page("Zu viele Anfragen", status=429, headers={"Retry-After": "0"})}),
    ("ok", {"form": SLOW_FORM, "answer": lambda: web.json_response({}, headers={"Set-Cookie": f"sid={TOKEN}"})}),
    ("ok", {"used_codes": []}),
]
OAUTH2_SCENARIOS = [("failed", {"answer": lambda: web.json_response({"error": "invalid_scope"}, status=400)}), ("ok", {})]  # fmt: skip


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(codes, "PERIOD_SECONDS", 1)
    monkeypatch.setattr(form_sign_in, "REACTS_WITHIN_SECONDS", 0.2)
    monkeypatch.setattr(reloading, "_SETTLE_SECONDS", 0.2)


@pytest.fixture(params=["form", "oauth2"])
async def unreliable_site(request):
    """A site, its settings, and the expected outcome and the site's state for each run."""
    office = LoginSite()
    async with serve(office.app) as url:
        is_form = request.param == "form"
        login = LOGIN | ({"totp_secret": TOTP_SECRET} if is_form else {"method": "oauth2", "url": f"{url}/token"})
        yield office, {"url": url, "login": login}, [("ok", {}), *(FORM_SCENARIOS if is_form else OAUTH2_SCENARIOS)]


def set_site_state(office, state):
    office.reset()
    vars(office).update({key: [] if key == "used_codes" else value for key, value in state.items()})


def configure(folder, url, login, **settings):
    table = "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in login.items()) + " }"
    frequent_runs = {"schedule": "* * * * * *", "retry_after": 0.01, "forget_after": 1}
    return write_config(folder, {"shop": {"url": url, "login": table} | frequent_runs | settings})


@asynccontextmanager
async def scheduled(path):
    config = load_config(path)
    scheduler = scheduling.Scheduler(config, Queue(Store(config.output)))
    Store(scheduler.config.output).prepare()
    task = asyncio.create_task(scheduler.run())
    try:
        async with reloading.ConfigWatcher(scheduler, path.read_bytes()):
            yield scheduler
    finally:
        scheduler.stop()
        await task


def operation_names(folder):
    return {operation.name for operation in Catalog.load(folder).operations}


async def test_the_daemon_loses_nothing_and_recovers_by_itself(tmp_path, unreliable_site):
    office, settings, scenarios = unreliable_site
    async with scheduled(configure(tmp_path, **settings)) as scheduler:
        for number, (_, state) in enumerate(scenarios, 1):
            set_site_state(office, state)
            await wait_until(lambda: scheduler.outcomes.total() == number)  # noqa: B023
            assert "list_notes" in operation_names(tmp_path / "out/shop")
    runs = Store(tmp_path / "out").runs("shop")[::-1][: len(scenarios)]
    assert [run.outcome for run in runs] == [outcome for outcome, _ in scenarios]
    assert not [change for run in runs for change in run.changes if change.kind == "removed"]


async def test_a_crawl_into_a_folder_loses_nothing_and_blames_no_password(tmp_path, unreliable_site):
    office, settings, scenarios = unreliable_site
    site = Site(**settings, rate=200, discover=False)
    for outcome, state in scenarios:
        set_site_state(office, state)
        if outcome == "ok":
            assert not (await crawl(site, tmp_path)).failed
        else:
            with pytest.raises(SignInError, match=r"no fault of .*status (503|429|400, invalid_scope)") as raised:
                await crawl(site, tmp_path)
            assert not isinstance(raised.value, CredentialsRejectedError)
        assert "list_notes" in operation_names(tmp_path)


async def check(path):
    return await check_sites(build_parser().parse_args(["check", "--config", str(path)]))


async def test_a_corrected_password_is_reloaded_and_the_old_one_never_sent_again(tmp_path, monkeypatch, capsys):
    office = LoginSite()
    async with serve(office.app) as url:
        monkeypatch.setenv("SHOP_PASSWORD", "Falsch-geheim-1")
        path = configure(tmp_path, url, LOGIN | {"password": "${SHOP_PASSWORD}"})
        daemon_config = load_config(path)
        async with scheduled(path) as scheduler:
            await wait_until(lambda: scheduler.outcomes["shop", "rejected"])
        monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
        assert (await check(path), "only with a restart" in capsys.readouterr().out) == (0, True)
        assert read_statuses(daemon_config)[0]["shop"].due is None

        monkeypatch.setenv("SHOP_PASSWORD", "Falsch-geheim-1")
        path = configure(tmp_path, url, LOGIN | {"password": "${SHOP_PASSWORD}"}, max_time=200)
        async with scheduled(path) as scheduler:
            await wait_until(lambda: scheduler.statuses)
            assert scheduler.statuses["shop"].state == "rejected"
            configure(tmp_path, url, LOGIN)
            await wait_until(lambda: scheduler.outcomes["shop", "ok"])
        assert (office.passwords.count("Falsch-geheim-1"), read_statuses(daemon_config)[0]["shop"].due) == (1, None)

        office.password = "Falsch-geheim-1"  # the account is fixed on the site instead
        assert await check(configure(tmp_path, url, LOGIN | {"password": office.password})) == 0
        assert read_statuses(daemon_config)[0]["shop"].due is not None


async def test_a_site_that_crashes_on_a_wrong_password_is_retried_with_growing_delays(tmp_path):
    office = LoginSite()
    office.answer = lambda: page("Interner Fehler", status=500)
    async with serve(office.app) as url, scheduled(configure(tmp_path, url, LOGIN, retry_after=300)) as scheduler:
        await wait_until(lambda: scheduler.outcomes["shop", "failed"])
    (run,), site = Store(tmp_path / "out").runs("shop"), scheduler.config.site("shop")
    waits = [round(next_due(site, [run] * count, None) - run.ended) for count in range(1, 6)]
    assert waits == [300, 3600, 12 * 3600, 24 * 3600, 24 * 3600]
    corrected = Site(url=url, login=LOGIN | {"password": "Another-one-2"})
    assert round(next_due(corrected, [run] * 2, None) - run.ended) == 600
