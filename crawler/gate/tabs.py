"""The browser's tabs as the gate sees them: which tab sent a request, and what each tab is doing."""

import asyncio
import re
import secrets
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from har_to_tools.safety.verdict import Cause
from har_to_tools.version import __version__

# A request that is still open after this long is a long poll or a stream, and nothing waits for it.
LONG_POLL_SECONDS = 3.0
_FOLLOW_UP_SECONDS = 0.5  # for a page to send the request that a response leads to
_BUSY_FOLLOW_UP_SECONDS = 5.0  # the same, for a page that has not settled since
_POLL_REPEATS = 3  # a request that is sent this often under one trigger is a poll
_COMPARED_BODY_CHARACTERS = 2000
_TIMESTAMP = re.compile(r"\d{6,}")


class Sender(NamedTuple):
    """Who sent a request, according to its User-Agent."""

    user_agent: str  # the one to send to the site, without the secret
    tab_number: int | None  # None for workers, popups and the browser itself


class Identity:
    """A secret mark in the User-Agent. It tells the crawler's browser from anything else that finds the gate's port.

    Unlike a proxy password it reaches workers too, and costs no extra round trip. Each tab adds its number.
    """

    def __init__(self) -> None:
        self.secret = secrets.token_hex(12)
        self._mark = re.compile(rf" gate/{self.secret}(?:\.(\d+))?")

    def user_agent(self, browser: str, tab: int | None = None) -> str:
        """The browser's User-Agent with the mark added."""
        suffix = "" if tab is None else f".{tab}"
        return f"{browser} gate/{self.secret}{suffix}"

    def identify(self, user_agent: str) -> Sender | None:
        """The sender of a request, or None if it is not the crawler's browser."""
        match = self._mark.search(user_agent)
        if not match:
            return None
        tab_number = int(match[1]) if match[1] else None
        return Sender(self._mark.sub(f" har-crawler/{__version__}", user_agent), tab_number)


class _OpenRequest(NamedTuple):
    started: float
    operation: Hashable


class _LateResponse(NamedTuple):
    trigger: Trigger
    arrived: float


class TabActivity:
    """One tab's current trigger, its open requests, and counts of what happened to its requests."""

    def __init__(self) -> None:
        self.trigger = Trigger()
        self.page_id = ""
        self.sign_in: SignInStep | None = None  # set only while this tab signs in
        self.requests = 0
        self.held = 0
        self.held_pages = 0  # held navigations that left the browser where it was
        self.held_writes = 0
        self.held_reads = 0  # requests that look like reads, and were held only because of the control
        self.unauthorized = 0  # 401s for requests that worked before
        self.settled_at = 0.0  # when the last check began that found the page settled
        self._open: dict[object, _OpenRequest] = {}
        self._repeats: Counter[str] = Counter()
        self._long_polls: set[Hashable] = set()  # operations
        self._changed = asyncio.Event()
        self._gave_up_at = 0.0  # when a wait last ended with requests still open
        self._late: dict[Cause, _LateResponse] = {}  # the last one of each cause

    @property
    def triggers(self) -> list[Trigger]:
        """What may have caused a request that the tab sends now."""
        triggers = [self.trigger]
        for late in self._late.values():
            seconds = _FOLLOW_UP_SECONDS if self.settled_at > late.arrived else _BUSY_FOLLOW_UP_SECONDS
            if time.monotonic() < late.arrived + seconds:
                triggers.append(replace(late.trigger, kind=self.trigger.kind))  # a field's own limits still apply
        return triggers

    def begin(self, trigger: Trigger) -> None:
        """Attribute the tab's requests to `trigger` from now on."""
        self.trigger = trigger
        self._repeats.clear()
        if trigger.is_fresh:
            self._late.clear()

    @contextmanager
    def track(self, url: str, body: str, operation: Hashable) -> Iterator[None]:
        """Count a request or a message as open during the block, unless it is a poll."""
        fingerprint = _TIMESTAMP.sub("", f"{url} {body[:_COMPARED_BODY_CHARACTERS]}")
        self._repeats[fingerprint] += 1
        if self._repeats[fingerprint] >= _POLL_REPEATS or operation in self._long_polls:
            yield
            return
        token = object()
        self.requests += 1
        self._open[token] = _OpenRequest(time.monotonic(), operation)
        try:
            yield
        finally:
            self._open.pop(token, None)
            self._changed.set()

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    async def wait_until_idle(self, deadline: float, *, request_timeout: float = LONG_POLL_SECONDS) -> None:
        """Wait until no request is open. One that outlasts `request_timeout` counts as a long poll from then on."""
        while self._open and (now := time.monotonic()) < deadline:
            oldest = min(self._open.values(), key=lambda request: request.started)
            if now - oldest.started >= request_timeout:
                self._open = {
                    token: request for token, request in self._open.items() if request.started > oldest.started
                }
                self._long_polls.add(oldest.operation)
                continue
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(deadline, oldest.started + request_timeout) - now):
                    await self._changed.wait()
        if self._open:
            self._gave_up_at = time.monotonic()

    def note_response(self, operation: Hashable, seconds: float, trigger: Trigger, cause: Cause) -> None:
        """Note a response that took `seconds`.

        If the crawler did not wait for it, what the page sends next may still be the work of the request's control.
        """
        now = time.monotonic()
        if seconds < LONG_POLL_SECONDS:
            self._long_polls.discard(operation)
        if cause >= Cause.CONTROL and (seconds >= LONG_POLL_SECONDS or now - seconds < self._gave_up_at):
            # No stricter than a command, or a long poll would make the next page's reads look like an action's writes.
            cause = min(cause, Cause.COMMAND)
            self._late[cause] = _LateResponse(Trigger(trigger.label, cause), now)
