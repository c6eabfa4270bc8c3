"""`history.db`: the store's database in a file. Several processes may share it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, Table, create_engine, inspect
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from har_to_tools.catalog.model import FILE_NAME
from har_to_tools.history import tables
from har_to_tools.history.database import Database, StoreError, add_optional_parts

_BUSY_TIMEOUT_SECONDS = 30
_PRIMARY_CODE_MASK = 0xFF  # an extended result code of SQLite has the primary one in its lowest byte
# The statements are fixed, so the generic SQLITE_ERROR means that a table or column is missing.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class SqliteDatabase(Database):
    is_shared = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = str(path)

    def exists(self) -> bool:
        return self._path.is_file()

    def prepare(self) -> None:
        is_new = self._create_file()
        with self._begin(writes=True) as (connection, version):
            if version:
                report = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
                if report != "ok":  # SQLite reports the result only as text
                    raise self.damage_error(report.splitlines()[-1])
                add_optional_parts(connection)
                return
            if inspect(connection).get_table_names():
                raise self.damage_error("it has tables but no version")
            # SQLite treats an empty file as a new database. The sites' catalogs show that it is not new.
            if not is_new and any(self._path.parent.glob(f"*/{FILE_NAME}")):
                raise self.damage_error("it is empty")
            tables.metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA user_version = {tables.VERSION}")

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        with self._begin(writes=writes) as (connection, version):
            if not version:
                raise self.damage_error("it holds no history")
            yield connection

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def damage_error(self, detail: str) -> StoreError:
        return StoreError(
            f"{self.name} is damaged ({detail}), and was left as it is. Restore it from a backup, or move it away: "
            f"each site's next run then starts a new history from its {FILE_NAME}, and only the past runs are lost."
        )

    def _create_file(self) -> bool:
        """Create the file if it is missing, and return whether it was. It is private: it describes the sites' pages."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.exists():  # do not open it: closing any descriptor of the file would drop SQLite's locks
                return False
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(f"Cannot write to {self._path.parent}: {error.strerror}.") from None
        return True

    @contextmanager
    def _begin(self, *, writes: bool) -> Iterator[tuple[Connection, int]]:
        """Yield a transaction, and the database's version."""
        with self._translating_errors(), _engine(self._path.resolve()).begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
            self.refuse_newer(version)
            yield connection, version

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeDecodeError, NoSuchTableError):  # the first is in SQLite's message, which quotes the file
            raise self.damage_error("its tables cannot be read") from None
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", None)
            if code is None:  # Python raised it, and its message would quote the stored value
                raise self.damage_error("a value cannot be read") from None
            if code & _PRIMARY_CODE_MASK in _DAMAGE_CODES:
                raise self.damage_error(str(error.orig)) from None
            raise StoreError(f"{self.name}: {error.orig}.") from None


@lru_cache(maxsize=8)
def _engine(path: Path) -> Engine:
    """An engine that opens the file anew for each transaction, so that it may be replaced between two."""

    def connect() -> sqlite3.Connection:
        # This uses the rollback journal. WAL does not work on a volume that several machines share.
        uri = f"{path.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # text that leaves the catalog must leave the file too
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True)
