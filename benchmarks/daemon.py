"""The daemon over many runs, and on real apps.

python -m benchmarks.daemon soak OUT    50 short runs over 5 copies of the demo shop
python -m benchmarks.daemon wiki OUT    Prefect every minute, published to Gitea's wiki; start both first
"""

import asyncio
import base64
import json
import statistics
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import psutil

from benchmarks.reach import APPS, app_command
from crawler.demo.server import PASSWORD, USERNAME, Shop, serve_app
from har_to_tools.history.diff import summarise
from har_to_tools.history.store import Store
from har_to_tools.http.connections import basic_authorization
from tests.support.daemons import is_gone, running_daemon, write_config

SITES, RUNS = 5, 50


def login(username: str, password: str) -> str:
    return f"{{username = {json.dumps(username)}, password = {json.dumps(password)}}}"


async def soak(out: Path) -> None:
    async with AsyncExitStack() as stack:
        urls = [await stack.enter_async_context(serve_app(Shop().app())) for _ in range(SITES)]
        sites = {
            f"shop{number}": {"url": url, "login": login(USERNAME, PASSWORD), "max_time": 6, "schedule": "* * * * * *"}
            | {"driver": ("playwright", "cdp")[number % 2], "discover": True}
            for number, url in enumerate(urls)
        }
        service = await stack.enter_async_context(running_daemon(write_config(out, sites, parallel=2)))
        process, started, samples, outcomes = psutil.Process(service.process.pid), set(), [], []
        for _ in range(RUNS):
            outcomes.append((await service.event("run ended"))["outcome"])
            started.update(service.children())
            samples.append((process.memory_info().rss >> 20, process.num_fds(), len(service.children())))
        exit_code = await service.stop()
    print("| Runs | Daemon, MiB | Open files | Child processes |\n|---|---|---|---|")
    for first in range(0, RUNS, 10):
        medians = (f"{statistics.median(column):.0f}" for column in zip(*samples[first : first + 10], strict=True))
        print(f"| {first + 1}-{first + 10} | {' | '.join(medians)} |")
    await asyncio.sleep(1)
    left = sum(not is_gone(child) for child in started)
    store = Store(out / "out")
    breaking = sum(change.breaking for name in sites for run in store.runs(name) for change in run.changes)
    print(f"{outcomes.count('ok')} of {RUNS} runs ok, {breaking} breaking changes; exit code {exit_code}.")
    print(f"{left} of {len(started)} processes left.")


async def wiki(out: Path) -> None:
    prefect, gitea = APPS["prefect"], APPS["gitea"]
    origin = gitea.url.removesuffix("/user/login")
    pages = f"{origin}/api/v1/repos/acme/billing/wiki"
    git = login(gitea.username, gitea.password).replace("{", f'{{url = "{origin}/acme/billing.wiki.git", ')
    site = {"url": prefect.url, "login": login(prefect.username, prefect.password), "max_time": 45}
    site |= {
        "schedule": "* * * * *",
        "publish": f"{{git = {git}}}",
        "driver": "playwright",
        "rate": 20,
        "discover": True,
    }
    before = app_command("prefect", "state")
    async with aiohttp.ClientSession(headers={"Authorization": basic_authorization(*gitea[1:3])}) as session:
        # A wiki's repository exists only once it has a page.
        await session.post(f"{pages}/new", json={"title": "Home", "content_base64": base64.b64encode(b"Hi").decode()})
        async with running_daemon(write_config(out, {"prefect": site})) as service:
            for _ in range(4):
                await service.event("run started")
                await service.event("run ended")
            await service.stop()
        page = await (await session.get(f"{pages}/page/API-of-prefect")).json()
    for run in reversed(Store(out / "out").runs("prefect")):
        print(f"Run {run.id}: {run.outcome}, saw {run.seen} of {run.operations}; {summarise(run.changes)}")
    state = "unchanged" if app_command("prefect", "state") == before else "CHANGED"
    print(f"The wiki's page has {page['commit_count']} revisions. Prefect's state is {state}.")


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True)
    asyncio.run({"soak": soak, "wiki": wiki}[sys.argv[1]](folder))
