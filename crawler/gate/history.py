"""What each tab is doing, and which requests have been seen: the circumstances that the policy asks about."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from crawler.gate.policy import Circumstances, Decision
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from har_to_tools.traffic import PAGING, Request, looks_like_identifier, nouns, recognise

# A request still open after this long is a long poll or a stream, and nothing waits for it.
PATIENCE_SECONDS = 3.0
_POLL_REPEATS = 3


class Signature(NamedTuple):
    """An operation and the names of its arguments: `?id=5&force=1` is not the `?id=5` seen before."""

    operation: Hashable
    arguments: frozenset[str] = frozenset()


def _without_ids(segments: list[str]) -> tuple[str, ...]:
    return tuple("*" if looks_like_identifier(part) else part for part in segments)


class TabActivity:
    """One tab, as the gate sees it."""

    def __init__(self) -> None:
        self.trigger = Trigger()
        self.page_id = ""
        self.sign_in: SignInStep | None = None  # set only while this tab signs in
        self.requests = 0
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


class History:
    def __init__(self) -> None:
        self.tabs: dict[int, TabActivity] = {}
        self.succeeded: set[Hashable] = set()
        self.fold: Callable[[list[str]], tuple[str, ...]] = _without_ids  # the explorer knows ids that are names
        self._passed: dict[Hashable, set[str]] = {}
        self._unknown: set[Hashable] = set()
        self._held_after: dict[Hashable, str] = {}

    def signature(self, request: Request) -> Signature:
        names = [key for key, _ in request.query] + (list(request.value) if isinstance(request.value, dict) else [])
        telling = (name for name in names if not looks_like_identifier(name) and not PAGING.issuperset(nouns(name)))
        calls = tuple(call.name for call in recognise(request)[1])
        return Signature((request.method, request.origin, self.fold(request.segments), calls), frozenset(telling))

    def message_signature(self, socket: Request, message: str | bytes) -> Signature:
        text = re.sub(r"\d+", "", message[:200]) if isinstance(message, str) else ""
        return Signature((self.signature(socket).operation, text))

    def circumstances(self, key: Signature, tab: TabActivity | None) -> Circumstances:
        if tab:
            trigger = tab.trigger
        else:  # workers and popups do not say whose they are, so the gravest trigger counts
            gravest = max((one.trigger for one in self.tabs.values()), key=lambda t: t.intent, default=Trigger())
            trigger = Trigger(gravest.label, gravest.intent, gravest.page) if gravest.intent else Trigger()
        sign_in = tab.sign_in if tab else self.sign_in
        is_new = key.operation not in self._passed or not key.arguments <= self._passed[key.operation]
        return Circumstances(trigger, is_new, self._held_after.get(key, ""), sign_in, key.operation in self._unknown)

    @property
    def sign_in(self) -> SignInStep | None:
        return next((tab.sign_in for tab in self.tabs.values() if tab.sign_in), None)

    def note(self, key: Signature, tab: TabActivity | None, decision: Decision, now: Circumstances) -> None:
        if decision.passes:
            self._passed.setdefault(key.operation, set()).update(key.arguments)
        elif decision.ground == "trigger":
            self._held_after.setdefault(key, now.trigger.label or "a control")
        elif decision.ground == "unknown":
            self._unknown.add(key.operation)
        if tab:
            tab.held_reads += decision.ground == "trigger"
            tab.held_writes += decision.ground == "write"
