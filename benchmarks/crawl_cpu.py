"""Splits the CPU time of a crawl into parts: between processes from outside, and within the crawler from inside."""

import asyncio
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

from crawler.browser.window import Window
from crawler.errors import PageError

PARTS = ("app", "browser", "page scripts", "driver", "gate", "explorer", "script reader", "conversion", "other")
# A stack belongs to its innermost frame that is in one of these folders.
FOLDERS = {
    "/crawler/gate/": "gate",
    "/aiohttp/": "gate",
    "/crawler/explore/": "explorer",
    "/crawler/login/": "explorer",
    "/crawler/browser/": "driver",
    "/playwright/": "driver",
}
STACK_SECONDS, PROCESS_SECONDS, MEMORY_SECONDS = 0.005, 0.5, 2


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def app_seconds(url: str) -> float:
    """The CPU time so far of the process that listens at the URL, and of its children."""
    port = urlsplit(url).port
    pid = next(each.pid for each in psutil.net_connections() if each.status == "LISTEN" and each.laddr.port == port)
    server = psutil.Process(pid)
    return sum(map(cpu_seconds, (server, *server.children(recursive=True))))


def part_of_process(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if "run-driver" in command:
        return "driver"
    return "script reader" if "python" in command.partition(" ")[0] else "browser"


def watch_processes(crawler: subprocess.Popen[str]) -> tuple[Counter[str], int]:
    """Until the crawler ends, sample its children's CPU time, and the peak MiB of all, shared pages counted once."""
    root, peak, memory_due = psutil.Process(crawler.pid), 0, 0.0
    children: dict[psutil.Process, tuple[str, float]] = {}
    while crawler.poll() is None:
        with suppress(psutil.Error):
            running = [child for child in root.children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE]
            children |= {child: (part_of_process(child), cpu_seconds(child)) for child in running}
            if time.monotonic() > memory_due:
                memory_due = time.monotonic() + MEMORY_SECONDS
                peak = max(peak, sum(process.memory_full_info().pss for process in (root, *running)))
        time.sleep(PROCESS_SECONDS)
    parts: Counter[str] = Counter()
    for part, seconds in children.values():
        parts[part] += seconds
    return parts, peak >> 20


def part_of_stack(frame: FrameType | None) -> str:
    while frame:
        for folder, part in FOLDERS.items():
            if folder in frame.f_code.co_filename:
                return part
        frame = frame.f_back
    return "other"


async def count_page_scripts(tab: Any, parts: Counter[str]) -> None:
    """Move the CPU time of the calls of our scripts from the browser's part to their own, until the tab closes.

    It includes the layouts that they force and the app's handlers that they call at once, but not their timers.
    """
    session = await tab._page.context.new_cdp_session(tab._page) if hasattr(tab, "_page") else None

    async def send(method: str, **parameters: str) -> Any:
        return await (session.send(method, parameters) if session else tab.send(method, **parameters))

    await send("Performance.enable", timeDomain="threadTicks")
    last = 0.0
    while not tab.is_closed:
        with suppress(PageError, StopIteration):  # the tab is between two documents
            metrics = (await send("Performance.getMetrics"))["metrics"]
            total = next(metric["value"] for metric in metrics if metric["name"] == "DevToolsCommandDuration")
            added, last = total - last if total >= last else total, total  # a new document starts at zero
            parts.update({"page scripts": added, "browser": -added})
        await asyncio.sleep(PROCESS_SECONDS)


@contextmanager
def watch_crawler() -> Iterator[Counter[str]]:
    """Sample this process. The event loop is split by its stack; the other threads only convert."""
    parts: Counter[str] = Counter(other=(last := time.thread_time()))
    open_window, counters = Window.open, []

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last
        before, last = last, time.thread_time()
        parts[part_of_stack(frame)] += last - before

    async def open_and_count(window: Window) -> None:
        await open_window(window)
        counters.append(asyncio.gather(count_page_scripts(window.tab, parts), return_exceptions=True))

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, STACK_SECONDS, STACK_SECONDS)
    try:
        with patch.object(Window, "open", open_and_count):
            yield parts
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        parts["conversion"] = time.process_time() - time.thread_time()
