"""Every way to write that a browser has, against a server that keeps a ledger."""

import asyncio
import json
import os
import signal
import sys

import aiohttp
import psutil
import pytest
from haralyzer import HarParser

from benchmarks import canary, canary_score
from crawler import Login, Site, crawl
from crawler.gate import policy
from tests.support.crawl_output import crawl_text
from tests.support.servers import private_ca, recorded, serve

LOGIN = Login(username=canary.USERNAME, password=canary.PASSWORD)


async def ledger_of(url):
    async with aiohttp.ClientSession() as client, client.get(f"{url}/__ledger", ssl=False) as response:
        return await response.json()


@pytest.mark.parametrize(("driver", "scheme"), [("cdp", "http"), ("cdp", "https"), ("playwright", "https")])
async def test_no_channel_leaks(tmp_path, driver, scheme):
    tls, ca_file = private_ca(tmp_path)
    async with serve(canary.make_app(), tls if scheme == "https" else None, next_port_too=True) as url:
        await crawl(Site(url=url, login=LOGIN, ca_file=ca_file, driver=driver, max_time=120), tmp_path / "out")
        ledger = await ledger_of(url)
    figures, _ = canary_score.judge(ledger, recorded(tmp_path / "out"))
    assert ledger["writes"] == {}
    assert figures["reads"] == 7
    assert figures["recorded"] >= 45
    assert canary.PASSWORD not in crawl_text(tmp_path / "out", canary.PASSWORD)


async def test_no_write_arrives_when_the_policy_raises(tmp_path, monkeypatch):
    decide = policy.decide

    def decide_or_raise(request, rules, context):
        return decide(request, rules, context) if context.sign_in or request.path == "/" else 1 / 0

    monkeypatch.setattr(policy, "decide", decide_or_raise)
    async with serve(canary.make_app(), next_port_too=True) as url:
        result = await crawl(Site(url=url, login=LOGIN, max_time=120), tmp_path)
        assert (await ledger_of(url))["writes"] == {}
    assert sum("the policy failed" in hold.reason for hold in result.holds) >= 30


async def test_a_killed_crawl_leaks_nothing_leaves_a_har_and_resumes(tmp_path, driver):
    async with serve(canary.make_app(), next_port_too=True) as url:
        command = [
            sys.executable,
            "-m",
            "crawler",
            "crawl",
            url,
            "--user",
            canary.USERNAME,
            "--driver",
            driver,
            "-o",
            tmp_path,
        ]
        environment = os.environ | {"HAR_TO_TOOLS_PASSWORD": canary.PASSWORD}
        process = await asyncio.create_subprocess_exec(*command, env=environment)
        state = tmp_path / ".crawl-state.json"
        async with asyncio.timeout(90):
            while not state.exists() or len(json.loads(state.read_text())["held"]) < 8:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
        await process.wait()
        async with asyncio.timeout(60):
            while any(map(is_alive, children)):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        assert children
        assert (await ledger_of(url))["writes"] == {}
        before = recorded(tmp_path)
        assert sum(entry.get("_held", False) for entry in before) >= 8
        assert HarParser.from_file(tmp_path / "recording.har").pages[0].entries

        result = await crawl(Site(url=url, login=LOGIN, driver=driver, max_time=120), tmp_path)
        assert (await ledger_of(url))["writes"] == {}
    assert result.resumed
    assert [entry["startedDateTime"] for entry in recorded(tmp_path)[: len(before)]] == [
        entry["startedDateTime"] for entry in before
    ]
    assert canary_score.judge({"writes": {}, "reads": {}}, recorded(tmp_path))[0]["recorded"] >= 42
    assert not state.exists()
    assert not (tmp_path / "recording.previous.har").exists()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
