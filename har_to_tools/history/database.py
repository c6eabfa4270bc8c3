"""What the store needs from a database, and its errors. `sqlite` and `postgres` hold only what differs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, Table, inspect
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.schema import CreateColumn

from har_to_tools.errors import InputError
from har_to_tools.history import tables


class StoreError(InputError):
    """The database cannot be read or written. Its contents are unchanged."""


class StoreUnreachableError(StoreError):
    """The database's server is down, or the connection to it was lost. Trying again may help."""


class Database(ABC):
    """A database with the tables of `tables`. Any thread may use it."""

    name: str  # for messages; it holds no password
    is_shared: bool  # whether machines that share no disk use it

    @abstractmethod
    def exists(self) -> bool:
        """Whether there may be anything to read."""

    @abstractmethod
    def prepare(self) -> None:
        """Create the tables if there are none, or else check them."""

    @abstractmethod
    def transaction(self, *, writes: bool = False) -> AbstractContextManager[Connection]:
        """A transaction that raises `StoreError` for any error of the database. One that only reads sees one moment."""

    @abstractmethod
    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can take ON CONFLICT."""

    @abstractmethod
    def damage_error(self, detail: str) -> StoreError: ...

    @contextmanager
    def decoding(self, subject: str) -> Iterator[None]:
        """Report stored values of the wrong structure as damage."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.damage_error(f"{subject} cannot be read") from None

    def refuse_newer(self, version: int) -> None:
        if version > tables.VERSION:
            raise StoreError(f"{self.name} has version {version}, from a newer har-to-tools. Upgrade to use it.")


def add_optional_parts(connection: Connection) -> None:
    """Add the tables and columns that an earlier release did not make."""
    inspector = inspect(connection)
    existing = inspector.get_table_names()
    for table in tables.metadata.sorted_tables:
        if table.info == tables.OPTIONAL and table.name not in existing:
            table.create(connection)
        elif optional := [column for column in table.columns if column.info == tables.OPTIONAL]:
            names = {column["name"] for column in inspector.get_columns(table.name)}
            for column in optional:
                if column.name not in names:
                    definition = CreateColumn(column).compile(connection)
                    connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD {definition}")
    if tables.unpublished.name not in existing:
        # Releases without the table stored only this sentence.
        failed = tables.runs.c.delivery_problem.startswith("Publishing to ")
        ids = tables.runs.select().with_only_columns(tables.runs.c.id).where(failed)
        connection.execute(tables.unpublished.insert().from_select(["run"], ids))
