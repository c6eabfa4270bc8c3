"""Running a command's coroutine."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

_Result = TypeVar("_Result")


def run_to_end(work: Awaitable[_Result]) -> _Result:
    """Like `asyncio.run`, which on some Pythons writes the `repr` of its whole result as it restores Ctrl-C."""
    results = []

    async def keep_result() -> None:
        results.append(await work)

    asyncio.run(keep_result())
    return results[0]
