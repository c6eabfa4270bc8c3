"""The status page's advice, followed as an operator would."""

import errno
import os
import re
import shlex
import socket
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from crawler.cli.options import build_parser
from crawler.cli.sites import check_sites
from crawler.daemon.job import Job, run_job
from crawler.run import explore_site
from har_to_tools.config.load import load_config
from har_to_tools.errors import InputError
from har_to_tools.history.runs import FailureCause
from har_to_tools.history.store import Store
from tests.support.daemons import running_daemon, small_site, write_config
from tests.support.login_site import PASSWORD, LoginSite
from tests.support.servers import private_ca, serve
from tests.support.status_page import page_without_runs, store_run

PATIENCE = 90_000


def advice(page):
    return page.get_by_role("group", name="What to do")


def test_from_a_wrong_password_to_a_good_run(tmp_path, page, background):
    office = LoginSite()
    url = background.enter(serve(office.app))
    folder = tmp_path / "the crawler's files"
    folder.mkdir()
    login = '{ username = "jo", password = "Falsch-geheim-1" }'
    daemon = background.enter(running_daemon(write_config(folder, {"shop": {"url": url, "login": login}})))
    background.wait(daemon.event("run ended", outcome="rejected"))
    page.goto(f"{daemon.url}sites/shop")
    step = advice(page).get_by_role("listitem").first
    expect(step).to_contain_text("the password", timeout=PATIENCE)
    path = Path(re.search(r" in (/.*\.toml)", step.inner_text())[1])
    text = path.read_text()

    path.write_text(text.replace('"Falsch-geheim-1"', PASSWORD))  # without its quotes
    refusal = page.get_by_role("alert").filter(has_text="not valid TOML")
    expect(refusal).to_be_visible(timeout=PATIENCE)
    _, *command = shlex.split(refusal.locator("code", has_text="har-crawler").inner_text())
    path.write_text(text.replace("Falsch-geheim-1", PASSWORD))
    assert background.wait(check_sites(build_parser().parse_args(command))) == 0

    background.wait(daemon.event("run ended", outcome="ok"))
    expect(advice(page)).to_have_count(0, timeout=PATIENCE)
    assert office.passwords == ["Falsch-geheim-1", PASSWORD]


def test_each_kind_of_trouble_has_its_own_step(tmp_path, page, background, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "Falsch-geheim-1")
    settings = {"url": "http://127.0.0.1:1/", "login": '{ username = "jo", password = "${SHOP_PASSWORD}" }'}
    config = write_config(tmp_path, {"shop": settings, "new": "${NEW_URL}"})
    scheduler = background.enter(page_without_runs(config))

    def steps_for(outcome, **fields):
        run = store_run(scheduler.store, "shop", outcome, **fields)
        html = page.request.get(f"{scheduler.url}sites/shop/runs/{run.id}").text()
        return LexborHTMLParser(html).css_first(".advice").text()

    steps = {cause: steps_for("failed", message="No.", cause=cause) for cause in get_args(FailureCause)[:-2]}
    steps |= {cause: steps_for("ok", delivery_problem="No.", cause=cause) for cause in ("wiki", "webhook")}
    steps |= {outcome: steps_for(outcome, message="No.") for outcome in ("unhealthy", "lost", "failed")}
    assert steps.pop("hung") == steps["browser-lost"]
    assert len(set(steps.values())) == len(steps)
    assert steps_for("failed", message="No.", cause="from a newer release") == steps["failed"]
    assert re.search("login.password comes from SHOP_PASSWORD. Then restart", steps["rejected"])
    assert f"har-crawler crawl shop --accept --config {config}" in steps["unhealthy"]
    assert "Falsch" not in str(steps)
    page.goto(f"{scheduler.url}sites/new")
    expect(advice(page)).to_contain_text("Set NEW_URL in the environment")


def test_in_a_fleet_the_steps_say_where_to_take_them(tmp_path, page, background, database):
    sites = {"shop": "http://127.0.0.1:1/", "far": {"url": "${FAR_URL}", "zone": "dmz"}}
    config = write_config(tmp_path, sites, database=database)
    scheduler = background.enter(page_without_runs(config))
    page.goto(f"{scheduler.url}sites/far")
    expect(advice(page)).to_contain_text(f"har-crawler daemon --zone=dmz --config {config}")
    run = store_run(scheduler.store, "far", "failed", message="No.", cause="overrides")
    page.goto(f"{scheduler.url}sites/far/runs/{run.id}")
    expect(advice(page)).to_contain_text(re.compile("zone “dmz”.*har-crawler sync far --config", re.S))


async def cause_of_run(folder, settings, explore=None):
    config = load_config(write_config(folder, {"shop": settings}))
    job = Job("shop", config.site("shop"), Store(config.output))
    run, _ = await run_job(job, explore or (lambda known: explore_site(job.site, job.folder, previous_catalog=known)))
    return run.cause


@pytest.mark.parametrize("cause", ["certificate", "proxy", "no-browser", "overrides"])
async def test_a_real_failure_is_stored_with_its_cause(tmp_path, cause):
    with closing(socket.socket()) as refusing:
        refusing.bind(("127.0.0.1", 0))
        settings = {
            "proxy": {"proxy": f"http://127.0.0.1:{refusing.getsockname()[1]}"},
            "no-browser": {"chromium": os.fspath(tmp_path / "none")},
        }.get(cause, {})
        (tmp_path / "out/shop").mkdir(parents=True)
        (tmp_path / "out/shop/overrides.toml").write_text("hide = [" if cause == "overrides" else "")
        async with serve(small_site().app, private_ca(tmp_path)[0] if cause == "certificate" else None) as url:
            assert await cause_of_run(tmp_path, {"url": url} | settings) == cause


async def test_a_full_disk_is_recognised_behind_another_error(tmp_path):
    async def explore(_):
        try:
            raise OSError(errno.ENOSPC, "Auf dem Gerät ist kein Speicherplatz mehr verfügbar")
        except OSError as error:
            raise InputError(error.strerror) from None

    assert await cause_of_run(tmp_path, "http://127.0.0.1:1/", explore) == "disk"
