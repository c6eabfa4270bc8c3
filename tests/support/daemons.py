"""Helpers for daemon tests: a site that takes a second to crawl, and a daemon in a separate process."""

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


def write_config(folder, sites, **top_level):
    """Write a `sites.toml` and return its path. `sites` maps each name to a URL or to a dict of settings."""

    def toml_lines(settings):
        return [
            f"{key} = {value if str(value).startswith('{') else json.dumps(value)}" for key, value in settings.items()
        ]

    text = toml_lines({"listen": "127.0.0.1:0"} | top_level)
    for name, settings in sites.items():
        site_settings = {"url": settings} if isinstance(settings, str) else settings
        text += [f"[sites.{name}]", *toml_lines({"rate": 200, "discover": False} | site_settings)]
    (folder / "sites.toml").write_text("\n".join(text))
    return folder / "sites.toml"


class Daemon:
    """A daemon process, and the lines of its log that have been read so far."""

    def __init__(self, process):
        self.process = process
        self.log = []

    async def event(self, name, **fields):
        """Wait for the next log line that has this event and these fields."""
        async with asyncio.timeout(90):
            while line := await self.process.stderr.readline():
                self.log.append(json.loads(line))
                if (fields | {"event": name}).items() <= self.log[-1].items():
                    return self.log[-1]
        raise AssertionError(f"The daemon ended: {self.log}")

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    async def stop(self):
        self.process.terminate()
        await self.event("stopped")
        return await self.process.wait()


@asynccontextmanager
async def running_daemon(config, *options, **env):
    command = ("-m", "crawler", "daemon", "--config", str(config), *options)
    process = await asyncio.create_subprocess_exec(
        sys.executable, *command, stderr=asyncio.subprocess.PIPE, env=os.environ | env
    )
    try:
        started = Daemon(process)
        started.url = (await started.event("started"))["url"]
        yield started
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def wait_until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
