"""One tab, as the gate sees it: what it is doing, and which of its requests are still open."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from har_to_tools.har.request import Request

# A request still open after this long is a long poll or a stream, and nothing waits for it.
PATIENCE_SECONDS = 3.0
_POLL_REPEATS = 3


class TabActivity:
    def __init__(self) -> None:
        self.trigger = Trigger()
        self.page_id = ""
        self.sign_in: SignInStep | None = None  # set only while this tab signs in
        self.requests = 0
        self.held = 0
        self.held_pages = 0  # those that left the browser where it was
        self.held_writes = 0
        self.held_reads = 0  # innocent-looking requests held on account of a control
        self.unauthorized = 0  # 401s for requests that worked before
        self._open: dict[object, tuple[float, Hashable]] = {}
        self._repeats: Counter[str] = Counter()
        self._background: set[Hashable] = set()
        self._changed = asyncio.Event()

    def begin(self, trigger: Trigger) -> None:
        self.trigger = trigger
        self._repeats.clear()

    @contextmanager
    def waiting_for(self, request: Request, key: Hashable) -> Iterator[None]:
        same = re.sub(r"\d{6,}", "", f"{request.url} {request.text[:2000]}")
        self._repeats[same] += 1
        if self._repeats[same] >= _POLL_REPEATS or key in self._background:
            yield
            return
        token = object()
        self.requests += 1
        self._open[token] = (time.monotonic(), key)
        try:
            yield
        finally:
            self._open.pop(token, None)
            self._changed.set()

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    async def idle(self, deadline: float, *, patience: float = PATIENCE_SECONDS) -> None:
        while self._open and (now := time.monotonic()) < deadline:
            started, key = min(self._open.values(), key=lambda item: item[0])
            if now - started >= patience:
                self._open = {token: item for token, item in self._open.items() if item[0] > started}
                self._background.add(key)
                continue
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(deadline, started + patience) - now):
                    await self._changed.wait()

    def answered_quickly(self, key: Hashable) -> None:
        self._background.discard(key)
