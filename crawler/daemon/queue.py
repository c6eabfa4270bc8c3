"""The queue from which the scheduler takes its runs. On one machine, the due sites are the queue."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from crawler.daemon.workers import Worker
from crawler.result import Progress
from har_to_tools.history.store import Store


@dataclass
class ActiveRun:
    """A site that this daemon has taken from the queue."""

    site: str
    store: Store
    worker: str = ""  # this daemon's name in a fleet
    interrupt: asyncio.Event = field(default_factory=asyncio.Event)
    progress: Progress = field(default_factory=lambda: Progress(0, "Starting"))
    task: "asyncio.Task[None] | None" = None


class Queue:
    """The queue of a daemon that works alone. `fleet.queue` has the one that daemons share."""

    def __init__(self, store: Store) -> None:
        self.store = store

    async def __aenter__(self) -> "Queue":
        await asyncio.to_thread(self.store.prepare)
        return self

    async def __aexit__(self, *error: object) -> None:
        pass

    async def report(self, worker: Worker) -> None:
        """Tell the other daemons what this one can run and is running."""

    async def take(self, due: Sequence[str], count: int) -> list[ActiveRun]:
        """Take up to `count` of the due sites, of which the first is the most urgent."""
        return [ActiveRun(site, self.store) for site in due[:count]]

    async def is_held(self, site: str) -> bool:
        """Whether a live worker has taken the site."""
        return False

    async def release(self, active: ActiveRun) -> None:
        """Let the site be taken again."""

    def stop_waiting(self) -> None:
        """Make the runs that wait for the database give up."""
