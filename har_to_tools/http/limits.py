"""How fast each host may be asked."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from aiolimiter import AsyncLimiter

_ASSET_FACTOR = 10
_LONGEST_PAUSE_SECONDS = 300.0
_SLOWEST_RATE = 0.5


class HostLimit:
    def __init__(self, rate: float) -> None:
        self._rate = rate
        # A bucket of one: a larger one would let twice the rate through in the first second.
        self._calls = AsyncLimiter(1, 1 / rate)
        self._assets = AsyncLimiter(max(1.0, rate * _ASSET_FACTOR / 4), 0.25)
        self._resumes = 0.0

    async def wait(self, *, is_asset: bool) -> None:
        while True:
            await asyncio.sleep(self._resumes - time.monotonic())
            limiter = self._assets if is_asset else self._calls
            await limiter.acquire()
            if self._resumes <= time.monotonic() and (is_asset or limiter is self._calls):
                return

    def note(self, status: int, retry_after: str | None) -> None:
        if status != 429 and not (status == 503 and retry_after):
            return
        if self._resumes <= time.monotonic():  # refusals of one burst count once
            self._rate = max(min(self._rate, _SLOWEST_RATE), self._rate / 2)
            self._calls = AsyncLimiter(1, 1 / self._rate)
        pause = min(retry_seconds(retry_after or ""), _LONGEST_PAUSE_SECONDS)
        self._resumes = max(self._resumes, time.monotonic() + pause)


def retry_seconds(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 1.0
