"""The fleet's workers, and the sites that they hold. It reads procrastinate's tables, and adds one of our own."""

import hashlib

import msgspec
from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    DateTime,
    Double,
    ForeignKey,
    MetaData,
    Table,
    Text,
    func,
    inspect,
    select,
)

from crawler.daemon.workers import SiteOutline, Worker
from har_to_tools.history.catalog_rows import to_json
from har_to_tools.history.database import Database

_metadata = MetaData()
heartbeats = Table(
    "procrastinate_workers", _metadata, Column("id", BigInteger, primary_key=True), Column("last_heartbeat", DateTime)
)
_jobs = Table(
    "procrastinate_jobs",
    _metadata,
    Column("id", BigInteger),
    Column("lock", Text),  # the site's name
    Column("worker_id", ForeignKey(heartbeats.c.id)),  # only a job that is being done has one, since we delete the rest
)
# A row goes when procrastinate drops its worker.
workers = Table(
    "workers",
    _metadata,
    Column("id", ForeignKey(heartbeats.c.id, ondelete="CASCADE"), primary_key=True),
    Column("takeover_after", Double, nullable=False),
    Column("json", Text, nullable=False),
    Column("sites", Text, nullable=False),  # apart from the rest, since it is large and seldom changes
    Column("sites_digest", Text, nullable=False),
)
_is_alive = func.extract("epoch", func.now() - heartbeats.c.last_heartbeat) < workers.c.takeover_after


class Roster:
    """Each method is one transaction, and may raise `StoreError`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sites_by_digest: dict[str, dict[str, SiteOutline]] = {}

    def exists(self) -> bool:
        """Whether any worker has ever joined."""
        with self._database.transaction() as connection:
            return inspect(connection).has_table(workers.name)

    def live_workers(self) -> list[Worker]:
        query = select(workers.c.json, workers.c.sites_digest).join(heartbeats).where(_is_alive).order_by(workers.c.id)
        with self._database.transaction() as connection, self._database.decoding("a worker"):
            rows = connection.execute(query).all()
            self._sites_by_digest = {
                digest: self._sites(connection, digest) for digest in {digest for _, digest in rows}
            }
            return [
                replace(msgspec.json.decode(text, type=Worker), sites=self._sites_by_digest[digest])
                for text, digest in rows
            ]

    def _sites(self, connection: Connection, digest: str) -> dict[str, SiteOutline]:
        if digest in self._sites_by_digest:
            return self._sites_by_digest[digest]
        text = connection.execute(select(workers.c.sites).filter_by(sites_digest=digest).limit(1)).scalar_one()
        return msgspec.json.decode(text, type=dict[str, SiteOutline])

    def held_sites(self) -> set[str]:
        """The sites that a live worker is running."""
        query = select(_jobs.c.lock).select_from(_jobs.join(heartbeats).join(workers)).where(_is_alive)
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def longest_takeover(self) -> float:
        """The longest `takeover_after` of any worker. They differ while a change of the setting is rolled out."""
        with self._database.transaction() as connection:
            return connection.scalar(select(func.max(workers.c.takeover_after))) or 0

    def is_registered(self, worker_id: int) -> bool:
        with self._database.transaction() as connection:
            return connection.scalar(select(heartbeats.c.id).filter_by(id=worker_id)) is not None

    def save(self, worker_id: int, worker: Worker, earlier: Worker | None, takeover_after: float) -> None:
        """Store what the worker reports, if it differs from its `earlier` report."""
        if worker == earlier:
            return
        values: dict[str, object] = {"json": to_json(replace(worker, sites={})), "takeover_after": takeover_after}
        if earlier is None or worker.sites != earlier.sites:
            sites = to_json(worker.sites)
            values |= {"sites": sites, "sites_digest": hashlib.sha256(sites.encode()).hexdigest()}
        with self._database.transaction(writes=True) as connection:
            if earlier:
                connection.execute(workers.update().filter_by(id=worker_id).values(values))
            else:
                insert = self._database.insert(workers).values(values | {"id": worker_id})
                connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=values))


def holds_job(connection: Connection, worker_id: int, job_id: int) -> bool:
    """Whether the job is still this worker's. If it is, nobody can take it over until the transaction ends."""
    query = select(_jobs.c.id).filter_by(id=job_id, worker_id=worker_id).with_for_update(read=True)
    return connection.scalar(query) is not None
