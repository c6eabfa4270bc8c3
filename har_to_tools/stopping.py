"""Ending tasks and child processes, so that a shutdown does not wait for ever."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Any

_CLEANUP_SECONDS = 3


async def cancel_and_wait(*tasks: asyncio.Future[Any]) -> None:
    """Cancel the tasks, and wait until they have ended. One whose cleanup takes seconds is cancelled again.

    A library may swallow a cancellation. Before Python 3.12, any that uses `asyncio.wait_for` can.
    """
    timer: asyncio.TimerHandle

    def cancel() -> None:
        nonlocal timer
        for task in tasks:
            task.cancel()
        timer = asyncio.get_running_loop().call_later(_CLEANUP_SECONDS, cancel)

    cancel()
    try:
        await asyncio.gather(*tasks, return_exceptions=True)
    finally:
        timer.cancel()


async def kill_process_group(leader: asyncio.subprocess.Process) -> None:
    """Kill a process that was started in a new session, with its children, and wait until they have ended."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second if it has just ended
        os.killpg(leader.pid, signal.SIGKILL)
    with suppress(TimeoutError):  # this also waits for its pipes, which a child that left the group may hold
        async with asyncio.timeout(_CLEANUP_SECONDS):
            await leader.wait()
