"""Moving a `history.db`, and what the sites' folders know, into a shared database."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, func, select

from har_to_tools.history import tables
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.catalog_rows import read_catalog, write_catalog
from har_to_tools.history.database import Database, StoreError, add_optional_parts
from har_to_tools.history.file_sync import read_file
from har_to_tools.history.store import Store

_BATCH_ROWS = 200  # a row may hold a screenshot
_NO_RUN = 0
_run, _state = tables.runs.c, tables.site_states.c
# The states are counted on instead, since the database may have one for a site that has never run.
_COPIED_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.site_states]


class Transfer(NamedTuple):
    """What was moved."""

    sites: list[str]
    runs: int = 0
    shift: int = 0  # added to each run's id


class _History(NamedTuple):
    """A `history.db` that has been read once, and that nobody can change meanwhile."""

    connection: Connection
    digests: dict[Table, list[bytes]]
    run_ids: set[int]
    newest_runs: dict[str, float]  # when each site's started
    requested: set[str]


def transfer(store: Store, folder_catalogs: Mapping[str, SiteCatalog], file_names: Collection[str]) -> Transfer:
    """Copy the `history.db` of the store's folder into its database, with these files of each site, all or nothing.

    `folder_catalogs` are for the sites that have no stored catalog. What an earlier call has copied is left alone.
    """
    database = store.database
    with _reading(Store(store.folder).database) as history:
        store.prepare()
        with database.transaction(writes=True) as target:
            target.exec_driver_sql(f"LOCK TABLE {tables.runs.name} IN EXCLUSIVE MODE")  # nobody else takes an id
            taken = set(target.scalars(select(_run.site).union(select(tables.sites.c.site))))
            moved = Transfer([])
            if history and not _is_copied(history, target):
                if both := sorted(taken.intersection(history.newest_runs)):
                    raise StoreError(f"{database.name} already has a history of {', '.join(both)}. Nothing was moved.")
                moved = _copy(history, target)
                _verify(history, target, moved, database)
            with_catalog = set(target.scalars(select(tables.sites.c.site)))
            added = sorted(folder_catalogs.keys() - with_catalog)
            for site in added:
                write_catalog(target, site, folder_catalogs[site], _NO_RUN)
            moved = moved._replace(sites=sorted({*moved.sites, *added}))
            for site in moved.sites:
                _add_files(store, target, site, file_names)
                _count_revision(database, target, site, is_requested=bool(history and site in history.requested))
    return moved


@contextmanager
def _reading(source: Database) -> Iterator[_History | None]:
    """Read it all before anything is copied, so that damage is not taken for an error of the target."""
    if not source.exists():
        yield None
        return
    with source.transaction(writes=True) as connection:
        add_optional_parts(connection)
        for site in connection.scalars(select(tables.sites.c.site)).all():
            with source.decoding(f"the catalog of {site}"):
                read_catalog(connection, site)
        runs = connection.execute(select(_run.id, _run.site, _run.started).order_by(_run.id)).all()
        yield _History(
            connection,
            {table: _digests(connection, table, _select(table), 0) for table in _COPIED_TABLES},
            {run_id for run_id, _, _ in runs},
            {site: started for _, site, started in runs},
            set(connection.scalars(select(_state.site).where(_state.is_requested))),
        )
        connection.rollback()  # the file keeps its bytes


def _is_copied(history: _History, target: Connection) -> bool:
    """Whether an earlier move got as far as its commit. Other daemons may have added runs since."""
    runs = (select(_run.id).filter_by(site=site, started=started) for site, started in history.newest_runs.items())
    return all(target.scalar(query) is not None for query in runs)


def _copy(history: _History, target: Connection) -> Transfer:
    used = set(target.scalars(select(_run.id)))
    shift = max(used) + 1 - min(history.run_ids) if used & history.run_ids else 0
    for table in _COPIED_TABLES:
        for rows in _batches(history.connection, table, _select(table), shift):
            target.execute(table.insert(), rows)
    sequence = func.pg_get_serial_sequence(tables.runs.name, _run.id.name)
    target.execute(select(func.setval(sequence, func.greatest(func.nextval(sequence), max(history.run_ids) + shift))))
    return Transfer(sorted(history.newest_runs), len(history.run_ids), shift)


def _verify(history: _History, target: Connection, moved: Transfer, database: Database) -> None:
    run_ids = select(_run.id).where(_run.site.in_(moved.sites))
    for table, expected in history.digests.items():
        is_moved = table.c.site.in_(moved.sites) if "site" in table.c else table.c.run.in_(run_ids)
        # `sync` may have stored a site's files before its history.
        if expected and _digests(target, table, _select(table).where(is_moved), -moved.shift) != expected:
            raise StoreError(f"{database.name} did not return the {table.name} that it was given. Nothing was moved.")


def _select(table: Table) -> Select[*tuple[Any, ...]]:
    return select(*(column for column in table.columns if column.name != "rowid")).order_by(table.c.get("rowid"))


def _batches(
    connection: Connection, table: Table, query: Select[*tuple[Any, ...]], shift: int
) -> Iterator[Sequence[dict[str, Any]]]:
    """Yield the rows, with `shift` added to the id of each run."""
    key = _run.id.name if table is tables.runs else "run"
    for rows in connection.execute(query.execution_options(yield_per=_BATCH_ROWS)).mappings().partitions():
        yield [{name: value + shift if name == key else value for name, value in row.items()} for row in rows]


def _digests(connection: Connection, table: Table, query: Select[*tuple[Any, ...]], shift: int) -> list[bytes]:
    """A digest of each row. They are in the rows' order, if the table has one."""
    rows = (row for batch in _batches(connection, table, query, shift) for row in batch)
    digests = [hashlib.sha256(repr(row).encode()).digest() for row in rows]
    return digests if "rowid" in table.c else sorted(digests)


def _add_files(store: Store, target: Connection, site: str, names: Collection[str]) -> None:
    """A file that the database has already is left for `sync_files` to merge."""
    for name in names:
        if (file := read_file(store.folder / site / name)).content:
            values = {"site": site, "name": name, "digest": file.digest, **file._asdict()}
            target.execute(store.database.insert(tables.site_files).values(values).on_conflict_do_nothing())


def _count_revision(database: Database, target: Connection, site: str, *, is_requested: bool) -> None:
    """Make running daemons and servers read the site."""
    first = database.insert(tables.site_states).values(
        site=site, revision=1, catalog_revision=1, is_requested=is_requested
    )
    counts = {"revision": _state.revision + 1, "catalog_revision": _state.revision + 1}
    target.execute(first.on_conflict_do_update(index_elements=["site"], set_=counts))
