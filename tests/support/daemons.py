"""A site that takes a second to crawl, and daemons as processes of their own."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, suppress

import psutil

from tests.support.servers import Office

PAGE = """<button onclick="fetch('/api/notes/1', {method: 'DELETE'})">Delete</button><script>fetch("/api/notes")</script>"""


def small_site(**pages):
    return Office({"/": PAGE, "/api/notes": [{"id": 1}]} | {f"/{path}": response for path, response in pages.items()})


def write_config(folder, sites, **top):
    """`sites` has each site's URL, or its settings."""

    def lines(settings):
        return [
            f"{key} = {value if str(value).startswith('{') else json.dumps(value)}" for key, value in settings.items()
        ]

    text = lines({"listen": "127.0.0.1:0"} | top)
    for name, settings in sites.items():
        own = {"url": settings} if isinstance(settings, str) else settings
        text += [f"[sites.{name}]", *lines({"driver": "cdp", "rate": 200, "discover": False} | own)]
    (folder / "sites.toml").write_text("\n".join(text))
    return folder / "sites.toml"


class Daemon:
    def __init__(self, process):
        self.process = process
        self.log = []

    async def event(self, name, **facts):
        """The next line of the log that has these facts."""
        async with asyncio.timeout(90):
            while line := await self.process.stderr.readline():
                self.log.append(json.loads(line))
                if (facts | {"event": name}).items() <= self.log[-1].items():
                    return self.log[-1]
        raise AssertionError(f"The daemon ended: {self.log}")

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    async def stop(self):
        self.process.terminate()
        await self.event("stopped")
        return await self.process.wait()


@asynccontextmanager
async def daemon(config, **env):
    command = ("-m", "crawler", "daemon", "--config", str(config))
    process = await asyncio.create_subprocess_exec(sys.executable, *command, stderr=-1, env=os.environ | env)
    try:
        running = Daemon(process)
        running.url = (await running.event("started"))["url"]
        yield running
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
