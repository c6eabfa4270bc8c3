"""The store: the runs and the catalog of every site, in `history.db` or in a PostgreSQL database."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import msgspec
from sqlalchemy import BigInteger, Connection, Executable, Select, Table, bindparam, func, literal, select

from har_to_tools.catalog.constants import private_values_json, write_private_values
from har_to_tools.catalog.model import PRIVATE_NAME, STORE_NAME, Catalog
from har_to_tools.history import tables
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.catalog_rows import as_dicts, read_catalog, to_json, write_catalog
from har_to_tools.history.database import Database, StoreUnreachableError
from har_to_tools.history.runs import LOST_RUN_MESSAGE, Run
from har_to_tools.history.sqlite import SqliteDatabase
from har_to_tools.history.tables import publications, site_files, site_states, unpublished

_RUNS_KEPT = 1_000
_SCREENSHOTS_KEPT = 10
_AUDITS_KEPT = 60  # each has up to 40 KB

_run = tables.runs.c
_JSON_RUN_FIELDS = ("changes", "held", "passed")
_SCALAR_RUN_FIELDS = [name for name in Run.__struct_fields__ if name not in (*_JSON_RUN_FIELDS, "has_screenshot")]
_RUNS = select(
    *(_run[name] for name in _SCALAR_RUN_FIELDS), _run.changes, _run.screenshot.is_not(None).label("has_screenshot")
).where(_run.site == bindparam("site"))
_RUNS_WITH_REQUESTS = _RUNS.add_columns(_run.held, _run.passed)
_NEWEST_RUNS = _RUNS.order_by(_run.id.desc()).limit(bindparam("limit"))
_NEWEST_GOOD_RUNS = _NEWEST_RUNS.where(_run.operations.is_not(None))
_HAS_TRIPPED = _run.held.contains('"has_tripped":true', autoescape=True)
_NEWEST_TRIPPED_RUN = (
    _RUNS_WITH_REQUESTS.where(_run.id >= bindparam("oldest"), _HAS_TRIPPED).order_by(_run.id.desc()).limit(1)
)
_OPERATION_COUNT = select(func.count()).where(tables.operations.c.site == bindparam("site"))

Result = TypeVar("Result")


class Claim(Protocol):
    """A worker's right to write a site's rows. Another worker may take it over."""

    def check(self, connection: Connection) -> None:
        """Raise `SupersededError` if the right is lost. Otherwise keep it until the transaction ends."""

    def wait_for_database(self) -> bool:
        """Pause after the database could not be reached, and return whether to try again."""


class SiteState(NamedTuple):
    """A row of `site_states`."""

    revision: int = 0
    catalog_revision: int = 0
    is_requested: bool = False


class History(NamedTuple):
    """What a site's status is made from."""

    runs: list[Run]  # the latest ones, newest first
    last_good_run: Run | None  # the latest that updated the catalog, however long ago
    operations: int  # the number in the stored catalog
    tripped_run: Run | None = None  # the newest of `runs` that set off the tripwire, with its requests


class StoredFile(NamedTuple):
    """A file of a site's folder. An empty one stands for a file that was deleted."""

    content: bytes
    modified: float

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest() if self.content else ""


class Store:
    """The database for an output folder: the one at `url`, or else the folder's `history.db`.

    Each method is one transaction on its own connection, so any thread may call it. Each may raise `StoreError`.
    """

    def __init__(self, folder: Path, url: str = "") -> None:
        self.folder = folder
        self.database: Database = SqliteDatabase(folder / STORE_NAME)
        self._claim: Claim | None = None
        if url:
            from har_to_tools.history.postgres import PostgresDatabase  # imported late: it needs an extra

            self.database = PostgresDatabase(url)

    def under(self, claim: Claim) -> Self:
        """Return a copy that writes only for as long as it has the claim, and that waits out an outage."""
        claimed = copy(self)
        claimed._claim = claim
        return claimed

    def check_claim(self) -> None:
        """Raise `SupersededError` if the claim is lost. Call it before each step that the store cannot refuse."""
        if self._claim:
            self._transact(lambda connection: None, writes=True)

    def prepare(self) -> None:
        """Create the database's tables if there are none, or else check them."""
        self._until_reached(self.database.prepare)

    # Catalogs

    def site_catalog(self, site: str) -> SiteCatalog | None:
        """The site's accumulated catalog, if it has one, with its private constants."""

        def read(connection: Connection) -> SiteCatalog | None:
            with self.database.decoding(f"the catalog of {site}"):
                known = read_catalog(connection, site)
            if known and not self.database.is_shared:
                known.catalog.load_private_values(self.folder / site)
            elif known and (private := _read_file(connection, site, PRIVATE_NAME)):
                known.catalog.set_private_values(private.content, PRIVATE_NAME)
            return known

        return self._transact(read)

    def named_catalog(self, site: str) -> SiteCatalog | None:
        """Like `site_catalog`, with the site's name and the date of the last change, which older catalogs lack."""
        known = self.site_catalog(site)
        if known:
            known.catalog.site_name = site
            known.catalog.changed_on = known.catalog.changed_on or self._date_of_last_change(site)
        return known

    def _date_of_last_change(self, site: str) -> str:
        started = self._value(
            select(func.max(_run.started)).where(_run.site == site, _run.is_first | (_run.changes != "[]"))
        )
        return "" if started is None else datetime.fromtimestamp(started, UTC).date().isoformat()

    def catalog_names(self) -> list[str]:
        """The sites that have a catalog."""
        return sorted(site for (site,) in self._rows(select(tables.sites.c.site)))

    def catalogs(self) -> dict[str, Catalog]:
        """Every site's catalog, by the site's name."""
        return {site: known.catalog for site in self.catalog_names() if (known := self.site_catalog(site))}

    def change_catalog(self, site: str, change: Callable[[Catalog], Catalog]) -> bool:
        """Apply `change` to the site's catalog between two runs, and return whether that made a difference."""

        def write(connection: Connection) -> bool:
            with self.database.decoding(f"the catalog of {site}"):
                known = read_catalog(connection, site)
            if known is None or (changed := change(known.catalog)) == known.catalog:
                return False
            run_id = connection.execute(select(tables.sites.c.run).where(tables.sites.c.site == site)).scalar_one()
            _replace_catalog(connection, site, SiteCatalog(changed, known.seen_on), run_id)
            return True

        return self._change(site, write)

    # Runs

    def begin_run(self, site: str, now: float, worker: str = "") -> Run:
        """Store the start of a run. It meets any request for one."""

        def write(connection: Connection) -> Run:
            connection.execute(_update_state(site, is_requested=False))
            if self._claim:  # an outage may have hidden that an earlier attempt was committed
                connection.execute(tables.runs.delete().filter_by(site=site, started=now, outcome="running"))
            insert = tables.runs.insert().values(site=site, started=now, outcome="running", worker=worker)
            key = connection.execute(insert).inserted_primary_key
            assert key
            return Run(key[0], site, now, worker=worker)

        return self._change(site, write)

    def end_run(
        self,
        run: Run,
        known: SiteCatalog | None = None,
        screenshot: bytes | None = None,
        files: Mapping[str, StoredFile] | None = None,
    ) -> None:
        """Store a finished run with its catalog and files, all or none. Delete old runs, screenshots and audits."""
        values = {name: getattr(run, name) for name in _SCALAR_RUN_FIELDS}
        values |= {name: to_json(getattr(run, name)) for name in _JSON_RUN_FIELDS}
        files = dict(files or {})
        if known and not self.database.is_shared:  # first, because a server reads them as soon as the database changes
            with suppress(OSError):  # writing the site's other files reports it
                write_private_values(known.catalog, self.folder / run.site)
        elif known and (private := private_values_json(known.catalog)) is not None:
            files[PRIVATE_NAME] = StoredFile(private, time.time())

        def older_than_newest(count: int) -> Any:
            newest = select(_run.id).where(_run.site == run.site).order_by(_run.id.desc()).limit(count)
            return (_run.site == run.site) & _run.id.not_in(newest)

        def write(connection: Connection) -> None:
            connection.execute(_update_run(run, screenshot=screenshot, **values))
            if known:
                _replace_catalog(connection, run.site, known, run.id)
            for name, file in files.items():
                self._write_file(connection, run.site, name, file)
            connection.execute(tables.runs.delete().where(older_than_newest(_RUNS_KEPT)))
            has_old_screenshot = _run.screenshot.is_not(None) & older_than_newest(_SCREENSHOTS_KEPT)
            connection.execute(tables.runs.update().where(has_old_screenshot).values(screenshot=None))
            has_old_audit = (_run.passed != "[]") & ~_HAS_TRIPPED & older_than_newest(_AUDITS_KEPT)
            connection.execute(tables.runs.update().where(has_old_audit).values(held="[]", passed="[]"))

        self._change(run.site, write)

    def mark_lost(self, site: str) -> None:
        """Mark the site's running runs as lost. The caller must hold the site's lock, so that none is alive."""
        running = tables.runs.update().where(_run.site == site, _run.outcome == "running")
        self._execute(site, running.values(outcome="lost", ended=_run.started, message=LOST_RUN_MESSAGE))

    def request_run(self, site: str) -> None:
        """Ask that the site is run as soon as possible."""
        self._execute(site, _update_state(site, is_requested=True))

    def clear_rejection(self, run: Run) -> None:
        """Forget which settings the site rejected in this run, so that they may be tried again."""
        self._execute(run.site, _update_run(run, settings_hash=""))

    def runs(self, site: str, limit: int = 100) -> list[Run]:
        """The site's runs, newest first, without their requests."""
        return self._transact(lambda connection: self._read_runs(connection, _NEWEST_RUNS, site, limit=limit))

    def run(self, site: str, run_id: int) -> Run | None:
        """One run, with the requests that were held and those that passed."""
        query = _RUNS_WITH_REQUESTS.where(_run.id == literal(run_id, BigInteger))
        return next(iter(self._transact(lambda connection: self._read_runs(connection, query, site))), None)

    def screenshot(self, run: Run) -> bytes | None:
        screenshot: bytes | None = self._value(select(_run.screenshot).where(_run.id == run.id))
        return screenshot

    def states(self) -> dict[str, SiteState]:
        """The state of each site that has one."""
        query = select(site_states.c.site, *(site_states.c[name] for name in SiteState._fields))
        return {site: SiteState(*values) for site, *values in self._rows(query)}

    def state(self, site: str) -> SiteState:
        query = select(*(site_states.c[name] for name in SiteState._fields)).where(site_states.c.site == site)
        return next((SiteState(*row) for row in self._rows(query)), SiteState())

    def histories(self, sites: Iterable[str], limit: int) -> dict[str, History]:
        """The history of each of these sites, with at most `limit` runs."""

        def read(connection: Connection, site: str) -> History:
            runs = self._read_runs(connection, _NEWEST_RUNS, site, limit=limit)
            good_runs = [run for run in runs if run.operations is not None]
            if not good_runs and len(runs) == limit:
                good_runs = self._read_runs(connection, _NEWEST_GOOD_RUNS, site, limit=1)
            tripped_runs = self._read_runs(connection, _NEWEST_TRIPPED_RUN, site, oldest=runs[-1].id) if runs else []
            tripped_run = next(iter(tripped_runs), None)
            if good_runs:
                return History(runs, good_runs[0], good_runs[0].operations or 0, tripped_run)
            return History(runs, None, connection.execute(_OPERATION_COUNT, {"site": site}).scalar_one(), tripped_run)

        return self._transact(lambda connection: {site: read(connection, site) for site in sites})

    # Webhooks and wikis

    def unannounced(self, site: str) -> list[Run]:
        """The finished runs that have not been sent to the webhook, oldest first."""
        query = _RUNS_WITH_REQUESTS.where(~_run.is_announced, _run.outcome != "running").order_by(_run.id)
        return self._transact(lambda connection: self._read_runs(connection, query, site))

    def mark_announced(self, run: Run) -> None:
        """Record that the run no longer needs to be sent to the webhook."""
        self._execute(run.site, _update_run(run, is_announced=True))

    def save_delivery_problem(self, run: Run) -> None:
        """Store the run's `delivery_problem`, and its `cause`."""
        self._execute(run.site, _update_run(run, delivery_problem=run.delivery_problem, cause=run.cause))

    def mark_unpublished(self, run: Run) -> None:
        """Record that publishing to a wiki failed in this run."""
        self._execute(run.site, self.database.insert(unpublished).values(run=run.id).on_conflict_do_nothing())

    def unpublished_runs(self, site: str) -> set[int]:
        """The ids of the site's runs in which publishing to a wiki failed."""
        return {run_id for (run_id,) in self._rows(select(_run.id).join(unpublished).where(_run.site == site))}

    def published_digest(self, site: str, target: str) -> str | None:
        """The digests of what was last published to this wiki, separated by spaces."""
        digest: str | None = self._value(select(publications.c.digest).filter_by(site=site, target=target))
        return digest

    def mark_published(self, site: str, target: str, digest: str) -> None:
        self._execute(site, self._upsert(publications, {"site": site, "target": target}, digest=digest))

    # Files

    def file_digests(self, site: str) -> dict[str, str]:
        """The digest of each of the site's stored files, by its name."""
        query = select(site_files.c.name, site_files.c.digest).where(site_files.c.site == site)
        return dict(self._rows(query))

    def file(self, site: str, name: str) -> StoredFile | None:
        return self._transact(lambda connection: _read_file(connection, site, name))

    def change_file(self, site: str, name: str, change: Callable[[StoredFile | None], StoredFile]) -> StoredFile:
        """Replace a stored file by what `change` makes of it, and return that."""

        def write(connection: Connection) -> StoredFile:
            file = change(_read_file(connection, site, name))
            self._write_file(connection, site, name, file)
            return file

        return self._change(site, write)

    def _write_file(self, connection: Connection, site: str, name: str, file: StoredFile) -> None:
        connection.execute(self._upsert(site_files, {"site": site, "name": name}, digest=file.digest, **file._asdict()))

    # Transactions

    def _read_runs(
        self, connection: Connection, query: Select[*tuple[Any, ...]], site: str, **parameters: int
    ) -> list[Run]:
        rows = as_dicts(connection.execute(query, {"site": site, **parameters}))
        with self.database.decoding("a run"):
            for row in rows:
                row |= {name: msgspec.json.decode(row[name]) for name in _JSON_RUN_FIELDS if name in row}
            return msgspec.convert(rows, list[Run], strict=False)

    def _upsert(self, table: Table, key: dict[str, str], **values: object) -> Executable:
        return self.database.insert(table).values(key | values).on_conflict_do_update(index_elements=key, set_=values)

    def _rows(self, query: Executable) -> list[Any]:
        return self._transact(lambda connection: list(connection.execute(query)))

    def _value(self, query: Executable) -> Any:
        """The first column of the query's first row, or None if there is no row."""
        return self._transact(lambda connection: connection.scalar(query))

    def _execute(self, site: str, statement: Executable) -> None:
        self._change(site, lambda connection: connection.execute(statement))

    def _change(self, site: str, write: Callable[[Connection], Result]) -> Result:
        """Write some of a site's rows. Counting the revision first also makes its other writers wait."""
        first = self.database.insert(site_states).values(site=site, revision=1)
        count = first.on_conflict_do_update(index_elements=["site"], set_={"revision": site_states.c.revision + 1})

        def count_and_write(connection: Connection) -> Result:
            connection.execute(count)
            return write(connection)

        return self._transact(count_and_write, writes=True)

    def _transact(self, work: Callable[[Connection], Result], *, writes: bool = False) -> Result:
        def attempt() -> Result:
            with self.database.transaction(writes=writes) as connection:
                if writes and self._claim:
                    self._claim.check(connection)
                return work(connection)

        return self._until_reached(attempt)

    def _until_reached(self, attempt: Callable[[], Result]) -> Result:
        while True:
            try:
                return attempt()
            except StoreUnreachableError:
                if not (self._claim and self._claim.wait_for_database()):
                    raise


def _update_run(run: Run, **values: object) -> Executable:
    return tables.runs.update().where(_run.id == run.id).values(values)


def _update_state(site: str, **values: object) -> Executable:
    return site_states.update().where(site_states.c.site == site).values(values)


def _replace_catalog(connection: Connection, site: str, known: SiteCatalog, run_id: int) -> None:
    write_catalog(connection, site, known, run_id)
    connection.execute(_update_state(site, catalog_revision=site_states.c.revision))


def _read_file(connection: Connection, site: str, name: str) -> StoredFile | None:
    query = select(site_files.c.content, site_files.c.modified).filter_by(site=site, name=name)
    row = connection.execute(query).first()
    return StoredFile(*row) if row else None
