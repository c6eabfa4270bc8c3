"""`history.db`: every site's runs and catalog. Several processes may share it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.catalog.model import FILE_NAME, STORE_NAME, Catalog
from har_to_tools.catalog.schemas import definitions_used
from har_to_tools.errors import InputError
from har_to_tools.history.accumulate import Known
from har_to_tools.history.runs import Run

VERSION = 1
RUNS_KEPT = 1_000
_SCREENSHOTS_KEPT = 10
_BUSY_SECONDS = 30
# The statements are fixed, so a plain error means that a table or column is missing.
_SIGNS_OF_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
_PLAIN = [name for name in Run.__struct_fields__ if name not in ("changes", "held", "has_screenshot")]
_RUN_COLUMNS = f"{', '.join(_PLAIN)}, changes, screenshot IS NOT NULL AS has_screenshot"


class StoreError(InputError):
    """The database cannot be read or written. What it held before is intact."""


class Store:
    """Each method is one transaction on a connection of its own, so any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / STORE_NAME

    def prepare(self) -> None:
        """Make the database if there is none, or else check it. It tells of the sites' pages, so it is private."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            is_new = not self.path.exists()
            if is_new:  # closing any descriptor of the file would drop SQLite's locks on it
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(f"Cannot write to {self.path.parent}: {error.strerror}.") from None
        with self._transaction(writes=True, may_be_new=True) as database:
            if database.execute("PRAGMA user_version").fetchone()[0]:
                if (fault := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise self._damaged(fault.splitlines()[-1])
                return
            if database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                raise self._damaged("it has tables, and no version")
            if not is_new and any(self.path.parent.glob(f"*/{FILE_NAME}")):  # SQLite takes an empty file for a new one
                raise self._damaged("it is empty")
            for statement in files(__package__).joinpath("schema.sql").read_text(encoding="utf-8").split(";\n"):
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {VERSION}")

    def known(self, site: str) -> Known | None:
        with self._transaction() as database, self._decoding(f"the catalog of {site}"):
            return read_catalog(database, site)

    def revisions(self) -> dict[str, int]:
        """For each site with a catalog, the run that last replaced it."""
        with self._transaction() as database:
            return dict(map(tuple, database.execute("SELECT site, run FROM sites ORDER BY site")))

    def catalogs(self) -> dict[str, Catalog]:
        return {site: known.catalog for site in self.revisions() if (known := self.known(site))}

    def begin_run(self, site: str, now: float) -> Run:
        with self._transaction(writes=True) as database:
            added = database.execute("INSERT INTO runs (site, started, outcome) VALUES (?, ?, 'running')", (site, now))
            return Run(added.lastrowid or 0, site, now)

    def end_run(self, run: Run, known: Known | None = None, screenshot: bytes | None = None) -> None:
        """The run and the catalog that it led to are stored together, or not at all."""
        values = {name: getattr(run, name) for name in _PLAIN}
        values |= {"changes": as_text(run.changes), "held": as_text(run.held), "screenshot": screenshot}
        older = "site = :site AND id NOT IN (SELECT id FROM runs WHERE site = :site ORDER BY id DESC LIMIT {})"
        with self._transaction(writes=True) as database:
            database.execute(
                f"UPDATE runs SET {', '.join(f'{name} = :{name}' for name in values)} WHERE id = :id", values
            )
            if known:
                write_catalog(database, run.site, known, run.id)
            database.execute(f"DELETE FROM runs WHERE {older.format(RUNS_KEPT)}", values)
            database.execute(
                f"UPDATE runs SET screenshot = NULL WHERE screenshot IS NOT NULL AND {older.format(_SCREENSHOTS_KEPT)}",
                values,
            )

    def mark_lost(self, site: str) -> None:
        """For one who holds the site's lock: any run still called running has no process."""
        self._change(
            "UPDATE runs SET outcome = 'lost', ended = started, message = 'Its process ended before it did.' "
            "WHERE site = ? AND outcome = 'running'",
            site,
        )

    def clear_rejection(self, run: Run) -> None:
        self._change("UPDATE runs SET settings_hash = '' WHERE id = ?", run.id)

    def note_delivery(self, run: Run) -> None:
        self._change("UPDATE runs SET delivery_problem = ? WHERE id = ?", run.delivery_problem, run.id)

    def note_announced(self, run: Run) -> None:
        self._change("UPDATE runs SET is_announced = 1 WHERE id = ?", run.id)

    def note_published(self, site: str, target: str, digest: str) -> None:
        self._change("INSERT OR REPLACE INTO publications VALUES (?, ?, ?)", site, target, digest)

    def published(self, site: str, target: str) -> str | None:
        return self._value("SELECT digest FROM publications WHERE site = ? AND target = ?", site, target)  # type: ignore[no-any-return]

    def screenshot(self, run: Run) -> bytes | None:
        return self._value("SELECT screenshot FROM runs WHERE id = ?", run.id)  # type: ignore[no-any-return]

    def runs(self, site: str, limit: int = 100) -> list[Run]:
        """The newest first, without their held requests."""
        return self._runs(f"SELECT {_RUN_COLUMNS} FROM runs WHERE site = ? ORDER BY id DESC LIMIT ?", site, limit)

    def run(self, site: str, number: int) -> Run | None:
        return next(
            iter(self._runs(f"SELECT {_RUN_COLUMNS}, held FROM runs WHERE site = ? AND id = ?", site, number)), None
        )

    def unannounced(self, site: str) -> list[Run]:
        """The ended runs of which the webhook has not been told, oldest first."""
        waiting = "site = ? AND NOT is_announced AND outcome != 'running'"
        return self._runs(f"SELECT {_RUN_COLUMNS}, held FROM runs WHERE {waiting} ORDER BY id", site)

    def _runs(self, query: str, *values: object) -> list[Run]:
        with self._transaction() as database:
            rows = [dict(row) for row in database.execute(query, values)]
        with self._decoding("a run"):
            lists = ({key: msgspec.json.decode(row[key]) for key in ("changes", "held") if key in row} for row in rows)
            return [msgspec.convert(row | own, Run, strict=False) for row, own in zip(rows, lists, strict=True)]

    def _value(self, query: str, *values: object) -> Any:
        with self._transaction() as database:
            row = database.execute(query, values).fetchone()
            return row[0] if row else None

    def _change(self, statement: str, *values: object) -> None:
        with self._transaction(writes=True) as database:
            database.execute(statement, values)

    @contextmanager
    def _transaction(self, *, writes: bool = False, may_be_new: bool = False) -> Iterator[sqlite3.Connection]:
        # The rollback journal, and not WAL, which does not work on a volume that machines share.
        address = f"{self.path.resolve().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)) as database:
                database.row_factory = sqlite3.Row
                database.execute("PRAGMA foreign_keys = ON")
                database.execute("PRAGMA secure_delete = ON")  # what leaves the catalog leaves the file
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise StoreError(
                        f"{self.path} has version {version}, from a newer har-to-tools. Upgrade to use it."
                    )
                if not version and not may_be_new:
                    raise self._damaged("it holds no history")
                yield database
                database.execute("COMMIT")
        except UnicodeDecodeError:  # in SQLite's own message, which quotes the file
            raise self._damaged("its tables cannot be read") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code is None:  # Python's own message quotes what is stored
                raise self._damaged("a value cannot be read") from None
            if code & 0xFF in _SIGNS_OF_DAMAGE:
                raise self._damaged(str(error)) from None
            raise StoreError(f"{self.path}: {error}.") from None

    @contextmanager
    def _decoding(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._damaged(f"{what} cannot be read") from None

    def _damaged(self, fault: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged ({fault}), and was left as it is. Restore it from a backup, or move it away: "
            f"each site's next run then starts a new history from its {FILE_NAME}, and only the past runs are lost."
        )


def as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def write_catalog(database: sqlite3.Connection, site: str, known: Known, run: int) -> None:
    def insert(table: str, *values: object) -> None:
        database.execute(f"INSERT INTO {table} VALUES (?{', ?' * len(values)})", (site, *values))

    rest = msgspec.json.decode(as_text(known.catalog))
    operations, schemas = rest.pop("operations"), rest.pop("schemas", {})
    database.execute("DELETE FROM sites WHERE site = ?", (site,))
    insert("sites", run, as_text(rest))
    for name, schema in schemas.items():
        insert("schemas", name, as_text(schema))
    for operation in operations:
        columns = [operation.pop(key) for key in ("name", "method", "path", "effect", "summary")]
        name = columns[0]
        for one in operation.pop("parameters", ()):
            insert("parameters", name, one.pop("name"), one.pop("location"), one.pop("required", False), as_text(one))
        for response in operation.get("responses", ()):
            for code in response.pop("error_codes", ()):
                insert("error_codes", name, response["status"], code)
        missed_runs = operation.pop("missed_runs", 0)
        insert("operations", *columns, known.seen_on[name], missed_runs, as_text(operation))


def read_catalog(database: sqlite3.Connection, site: str) -> Known | None:
    def rows(table: str) -> list[dict[str, Any]]:
        found = [dict(row) for row in database.execute(f"SELECT * FROM {table} WHERE site = ? ORDER BY rowid", (site,))]
        return [row | {"json": msgspec.json.decode(row.get("json", "{}"))} for row in found]

    if not (own := rows("sites")):
        return None
    operations = {row["name"]: row | row["json"] | {"parameters": []} for row in rows("operations")}
    for row in rows("parameters"):
        operations[row["operation"]]["parameters"].append(row | row["json"] | {"required": bool(row["required"])})
    for row in rows("error_codes"):
        (response,) = (one for one in operations[row["operation"]]["responses"] if one["status"] == row["status"])
        response.setdefault("error_codes", []).append(row["code"])
    schemas = {row["name"]: row["json"] for row in rows("schemas")}
    catalog = msgspec.convert(own[0]["json"] | {"operations": list(operations.values()), "schemas": schemas}, Catalog)
    # Raises `KeyError` for a type whose row is lost.
    definitions_used({"anyOf": [schema for operation in catalog.operations for schema in operation.schemas]}, schemas)
    return Known(catalog, {name: row["seen_on"] for name, row in operations.items()})
