"""The fleet's queue, on procrastinate: a job and a lock for each site, and a heartbeat for each worker.

We call its job manager, and not its `Worker`, which stops when the database restarts and cannot change its queues.
"""

import asyncio
import hashlib
import logging
import math
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace
from sqlalchemy import Connection, inspect

from crawler.daemon.fleet import roster
from crawler.daemon.queue import ActiveRun, Queue
from crawler.daemon.workers import Worker
from har_to_tools.errors import SupersededError, needs_extra
from har_to_tools.history.database import StoreError, StoreUnreachableError
from har_to_tools.history.postgres import PostgresDatabase
from har_to_tools.history.store import Store
from har_to_tools.stopping import cancel_and_wait

with needs_extra("postgres"):
    import procrastinate
    from procrastinate import exceptions, jobs

log = logging.getLogger("crawler.daemon")

# Shares of `takeover_after`.
_HEARTBEAT_INTERVAL = 0.1
_LEASE = 0.75  # without a heartbeat for this long, a worker stops crawling, before another may start
_SETTLING_TIME = 0.5  # after an outage every heartbeat is old, so the others get this long to come back
_CONNECTION_WAIT = 0.2  # well within the settling time

_RETRY_SECONDS = 0.5
# In an outage each run keeps a few threads waiting. asyncio's own pool may have only 5, and it also resolves names.
_MAX_THREADS = 512


@dataclass(frozen=True)
class _JobClaim:
    """The right to write a site's rows, for as long as the worker has the site's job."""

    worker_id: int
    job_id: int
    gave_up: threading.Event

    def check(self, connection: Connection) -> None:
        if not roster.holds_job(connection, self.worker_id, self.job_id):
            raise SupersededError("This daemon seemed dead, so its run was given to another, and is dropped here.")

    def wait_for_database(self) -> bool:
        return not self.gave_up.wait(_RETRY_SECONDS)


class FleetQueue(Queue):
    def __init__(self, store: Store, takeover_after: float) -> None:
        super().__init__(store)
        assert isinstance(store.database, PostgresDatabase)
        self._database = store.database
        self._takeover_after = takeover_after
        self._roster = roster.Roster(store.database)
        # The pool's own waits between attempts to connect would grow for minutes.
        self._connector = procrastinate.PsycopgConnector(
            # Each call is one statement. A worker that froze before its commit would keep locks that block a takeover.
            kwargs={**self._database.parameters, "autocommit": True},
            min_size=0,
            max_size=2,
            timeout=takeover_after * _CONNECTION_WAIT,
            reconnect_timeout=_RETRY_SECONDS,
        )
        self._manager = procrastinate.App(connector=self._connector).job_manager
        self._worker_id = 0
        self._reported: Worker | None = None
        self._taken: dict[int, ActiveRun] = {}  # by the job's id
        self._lease: asyncio.TimerHandle | None = None
        self._in_touch_since = math.inf
        self._next_takeover = 0.0
        self._gave_up = threading.Event()

    @property
    def _name(self) -> str:
        return f"{socket.gethostname()}#{self._worker_id}"

    async def __aenter__(self) -> "FleetQueue":
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
        await super().__aenter__()
        await asyncio.to_thread(self._create_tables)
        with self._translating_errors():
            await self._connector.open_async()
            await self._register()
        self._heartbeats = asyncio.create_task(self._send_heartbeats())
        return self

    async def __aexit__(self, *error: object) -> None:
        self.stop_waiting()
        await cancel_and_wait(self._heartbeats)
        if self._lease:
            self._lease.cancel()
        with suppress(exceptions.ConnectorException):  # then the others take over a little later
            await self._manager.unregister_worker(self._worker_id)
        await self._connector.close_async()

    def stop_waiting(self) -> None:
        self._gave_up.set()

    async def report(self, worker: Worker) -> None:
        """Also take over from dead workers, and join again if the others have taken over from this one."""
        with self._translating_errors():
            if not await asyncio.to_thread(self._roster.is_registered, self._worker_id):
                log.warning("taken for dead", extra={"worker": self._name})
                self._interrupt_runs()
                await self._register()
            worker = replace(worker, name=self._name)
            await asyncio.to_thread(self._roster.save, self._worker_id, worker, self._reported, self._takeover_after)
            self._reported = worker
            if time.monotonic() >= self._next_takeover:
                await self._free_abandoned_jobs()
                self._next_takeover = time.monotonic() + self._takeover_after * _HEARTBEAT_INTERVAL

    async def take(self, due: Sequence[str], count: int) -> list[ActiveRun]:
        if not self._has_lease():
            return []
        with self._translating_errors():
            taken = await self._fetch(due, count)
            if len(taken) < min(count, len(due)):
                await self._defer(due)
                names = {active.site for active in taken.values()}
                taken |= await self._fetch([site for site in due if site not in names], count - len(taken))
        self._taken |= taken
        return list(taken.values())

    async def is_held(self, site: str) -> bool:
        return site in await asyncio.to_thread(self._roster.held_sites)

    async def release(self, active: ActiveRun) -> None:
        (job_id,) = (job_id for job_id, other in self._taken.items() if other is active)
        try:
            await self._delete_job(job_id)
        finally:
            del self._taken[job_id]

    def _create_tables(self) -> None:
        with self._database.changing_schema() as connection:
            if not inspect(connection).has_table(roster.heartbeats.name):
                schema = procrastinate.schema.SchemaManager.get_schema()
                connection.exec_driver_sql(schema, execution_options={"no_parameters": True})
            roster.workers.create(connection, checkfirst=True)

    # Jobs

    async def _fetch(self, sites: Sequence[str], count: int) -> dict[int, ActiveRun]:
        site_by_queue = {_queue_name(site): site for site in sites}
        taken: dict[int, ActiveRun] = {}
        while len(taken) < count and site_by_queue:
            job = await self._manager.fetch_job(list(site_by_queue), self._worker_id)
            if not (job and job.id):
                break
            store = self.store.under(_JobClaim(self._worker_id, job.id, self._gave_up))
            taken[job.id] = ActiveRun(site_by_queue.pop(job.queue), store, self._name)
        return taken

    async def _defer(self, sites: Sequence[str]) -> None:
        """Add a job for each site that has none. If another worker is just doing the same, leave it to that one."""
        queued = {job.lock for job in await self._manager.list_jobs_async()}
        new_jobs = [
            jobs.Job(queue=_queue_name(site), lock=site, queueing_lock=site, task_name="crawl")
            for site in sites
            if site not in queued
        ]
        if new_jobs:
            with suppress(exceptions.AlreadyEnqueued):
                await self._manager.batch_defer_jobs_async(new_jobs)

    async def _delete_job(self, job_id: int) -> None:
        """If this fails, another worker has deleted the job, or `_free_abandoned_jobs` will."""
        with suppress(exceptions.ConnectorException):
            await self._manager.finish_job_by_id_async(job_id, jobs.Status.SUCCEEDED, delete_job=True)

    async def _free_abandoned_jobs(self) -> None:
        """Delete the jobs of dead workers, and those of this one that an outage left behind.

        They are not retried: the schedule decides when a lost run is made again.
        """
        takeover_after = max(self._takeover_after, await asyncio.to_thread(self._roster.longest_takeover))
        if time.monotonic() - self._in_touch_since >= takeover_after * _SETTLING_TIME:
            await self._manager.prune_stalled_workers(takeover_after)
        in_use = set(self._taken)  # now, since a run may end while the jobs are listed
        for job in await self._manager.list_jobs_async(status=jobs.Status.DOING.value):
            if job.id and job.id not in in_use and job.worker_id in (None, self._worker_id):
                log.warning("run abandoned", extra={"site": job.lock})
                await self._delete_job(job.id)

    # Heartbeats

    async def _register(self) -> None:
        sent_at = asyncio.get_running_loop().time()
        self._worker_id, self._reported = await self._manager.register_worker(), None
        self._renew_lease(sent_at)

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(self._takeover_after * _HEARTBEAT_INTERVAL)
            sent_at = asyncio.get_running_loop().time()
            try:
                await self._manager.update_heartbeat(self._worker_id)
            except exceptions.ConnectorException:
                self._in_touch_since = math.inf
            else:
                self._renew_lease(sent_at)

    def _renew_lease(self, sent_at: float) -> None:
        if self._lease:
            if not self._has_lease():
                self._interrupt_runs()
            self._lease.cancel()
        expiry = sent_at + self._takeover_after * _LEASE
        self._lease = asyncio.get_running_loop().call_at(expiry, self._interrupt_runs)
        self._in_touch_since = min(self._in_touch_since, time.monotonic())

    def _has_lease(self) -> bool:
        return self._lease is not None and asyncio.get_running_loop().time() < self._lease.when()

    def _interrupt_runs(self) -> None:
        """Stop crawling. What the runs have found is still stored, unless another worker has taken over by then."""
        self._in_touch_since = math.inf
        for active in self._taken.values():
            active.interrupt.set()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.ConnectorException as error:
            store_error: StoreError = self._database.error_from(error.__cause__ or error)
            if isinstance(store_error, StoreUnreachableError):
                self._in_touch_since = math.inf
            raise store_error from None


@cache
def _queue_name(site: str) -> str:
    """Each site has a queue, so that a worker takes only what it can run. A queue's name may have only 40 bytes."""
    return hashlib.sha256(site.encode()).hexdigest()[:32]
