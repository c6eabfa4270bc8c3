"""Letting a command stop cleanly on SIGINT and SIGTERM."""

import asyncio
import signal
from collections.abc import Awaitable, Callable


def run_interruptibly(command: Callable[[asyncio.Event], Awaitable[int]]) -> int:
    """Run the command with an event that either signal sets."""

    async def run() -> int:
        interrupt = asyncio.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop_signal, interrupt.set)
        return await command(interrupt)

    return asyncio.run(run())
