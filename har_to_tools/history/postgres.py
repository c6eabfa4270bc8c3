"""The store's database on a PostgreSQL server, which a fleet of daemons shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, Engine, Integer, MetaData, Table, create_engine, func, inspect, select
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from har_to_tools.errors import InputError, needs_extra
from har_to_tools.history import tables
from har_to_tools.history.database import Database, StoreError, StoreUnreachableError, add_optional_parts

with needs_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

# Without the timeouts, a server that vanishes would block a query for a quarter of an hour. The URL may change them.
_DEFAULT_PARAMETERS = {
    "application_name": "har-to-tools",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
# A process that freezes in a transaction would otherwise keep its locks, and nobody could take over from it.
_LIMIT_IDLE_TIME = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
_SCHEMA_LOCK = 0x686172_746F6F6C  # any number that no other program uses

_store_version = Table("store_version", MetaData(), Column("version", Integer, nullable=False))


class PostgresDatabase(Database):
    is_shared = True

    def __init__(self, url: str) -> None:
        self._url = url
        self.parameters = _parse_url(url)  # for libpq, with the password
        place = ":".join(str(self.parameters[key]) for key in ("host", "port") if key in self.parameters)
        self.name = f"The database {place}/{self.parameters.get('dbname', '')}"
        self._is_prepared = False

    def exists(self) -> bool:
        if self._is_prepared:
            return True
        with self._begin() as connection:
            return inspect(connection).has_table(_store_version.name)

    def prepare(self) -> None:
        if not self._is_prepared:  # only once, or every run of the fleet would wait for the same lock
            with self.changing_schema() as connection:
                self._create_tables(connection)
            self._is_prepared = True

    def _create_tables(self, connection: Connection) -> None:
        existing = set(inspect(connection).get_table_names())
        if _store_version.name in existing:
            self._check_version(connection)
            add_optional_parts(connection)
            return
        if taken := existing & tables.metadata.tables.keys():
            raise StoreError(f"{self.name} has another program's table '{min(taken)}'. Use an empty database.")
        if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar_one()) != "UTF8":
            raise StoreError(f"{self.name} has the encoding {encoding}. Create it with ENCODING 'UTF8'.")
        tables.metadata.create_all(connection)
        _store_version.create(connection)
        connection.execute(_store_version.insert().values(version=tables.VERSION))

    def _check_version(self, connection: Connection) -> None:
        version = connection.scalar(_store_version.select())
        if version is None:
            raise self.damage_error("it has no version")
        self.refuse_newer(version)

    @contextmanager
    def changing_schema(self) -> Iterator[Connection]:
        """A transaction that waits for others of its kind, since several daemons may start at once."""
        with self._begin() as connection:
            connection.exec_driver_sql(_LIMIT_IDLE_TIME)
            connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield connection

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        with self._begin("READ COMMITTED" if writes else "REPEATABLE READ") as connection:
            if writes:
                connection.exec_driver_sql(_LIMIT_IDLE_TIME)
            self._check_version(connection)
            yield connection

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def damage_error(self, detail: str) -> StoreError:
        return StoreError(f"{self.name} is damaged ({detail}), and was left as it is. Restore it from a backup.")

    def error_from(self, error: BaseException) -> StoreError:
        """Explain an error of the driver. Only its first line is kept, since the others may quote stored values."""
        reason = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        if isinstance(error, psycopg.errors.UndefinedTable):
            return StoreError(f"{self.name} lacks its tables ({reason}). `har-crawler daemon` creates them.")
        is_lost = isinstance(error, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout)
        # After a failover, a connection may lead to what is now a standby.
        is_standby = isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
        if (is_lost or is_standby) and not isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return StoreUnreachableError(f"{self.name} cannot be used: {reason}.")
        return StoreError(f"{self.name}: {reason}.")

    @contextmanager
    def _begin(self, isolation: str = "READ COMMITTED") -> Iterator[Connection]:
        engine = _engine(self._url)
        try:
            with engine.connect() as connection, connection.execution_options(isolation_level=isolation).begin():
                yield connection
        except PoolTimeoutError:
            raise StoreUnreachableError(f"{self.name} does not answer.") from None
        except DBAPIError as error:
            store_error = self.error_from(error.orig or error)
            if isinstance(store_error, StoreUnreachableError):
                engine.dispose()
            raise store_error from None


def _parse_url(url: str) -> dict[str, Any]:
    try:
        return _DEFAULT_PARAMETERS | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    except (psycopg.ProgrammingError, UnicodeError):  # its message may quote the password
        raise InputError(
            "`database` is not a URL that PostgreSQL accepts. Check its parameters, and write % in a password as %25."
        ) from None


@cache
def _engine(url: str) -> Engine:
    return create_engine(
        "postgresql+psycopg://",
        connect_args=_parse_url(url),
        pool_size=2,
        max_overflow=1,  # few, since a server allows only 100 connections by default
        pool_pre_ping=True,
        hide_parameters=True,
    )
