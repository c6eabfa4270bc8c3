"""The store's tables, for SQLite and PostgreSQL alike.

A column named `json` holds the fields that have no column of their own, in the format of catalog.json.
"""

import re
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn
from sqlalchemy.sql.compiler import DDLCompiler

VERSION = 1
# Marks a table or column that version 1 may lack. It is added when it is missing, and older releases ignore it.
OPTIONAL = {"is_optional": True}

_ESCAPE = "\uffff"  # Unicode reserves it for a program's own use
_ESCAPED = re.compile(f"{_ESCAPE}(.)")


class _EscapedText(TypeDecorator[str]):
    """PostgreSQL's text cannot hold NUL, but text from a site can."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda match: "\0" if match[1] == "0" else match[1], value)


@compiles(CreateColumn, "sqlite")
def _omit_rowid(column: CreateColumn, compiler: DDLCompiler, **options: Any) -> str | None:
    """Every table of SQLite has this column already."""
    return None if column.element.name == "rowid" else compiler.visit_create_column(column, **options)  # type: ignore[no-untyped-call]


def _text(name: str, default: str | None = None, **options: Any) -> Column[str]:
    kind = Text().with_variant(_EscapedText(), "postgresql")
    return Column(name, kind, nullable=False, server_default=default, **options)


def _part_of_catalog(name: str, *columns: Column[Any] | Index, is_keyed: bool = False) -> Table:
    """A table whose rows are read in the order in which they were added, and are deleted with their catalog."""
    site: Column[str] = Column(
        "site", ForeignKey("sites.site", ondelete="CASCADE"), nullable=False, primary_key=is_keyed
    )
    return Table(name, metadata, site, *columns, Column("rowid", BigInteger, Identity()))


metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _text("site"),
    Column("started", Double, nullable=False),  # seconds since 1970
    Column("ended", Double),
    _text("outcome"),
    _text("message", ""),
    Column("operations", Integer),
    Column("seen", Integer, nullable=False, server_default="0"),
    Column("is_first", Boolean, nullable=False, server_default=false()),
    _text("settings_hash", ""),
    _text("delivery_problem", ""),
    Column("is_announced", Boolean, nullable=False, server_default=false()),
    _text("changes", "[]"),
    _text("held", "[]"),
    Column("screenshot", LargeBinary),
    _text("cause", "", info=OPTIONAL),
    _text("worker", "", info=OPTIONAL),
    _text("passed", "[]", info=OPTIONAL),
    Index("runs_by_site", "site", "id"),
    sqlite_autoincrement=True,
)

sites = Table(
    "sites",
    metadata,
    _text("site", primary_key=True),
    Column("run", Integer, nullable=False),  # the one that last replaced the catalog
    _text("json"),
)

operations = _part_of_catalog(
    "operations",
    _text("name", primary_key=True),
    *map(_text, ("method", "path", "effect", "summary", "seen_on")),
    Column("missed_runs", Integer, nullable=False),
    _text("json"),
    is_keyed=True,
)

parameters = _part_of_catalog(
    "parameters",
    *map(_text, ("operation", "name", "location")),
    Column("required", Boolean, nullable=False),
    _text("json"),
    Index("parameters_by_site", "site", "operation"),
)

schemas = _part_of_catalog("schemas", _text("name", primary_key=True), _text("json"), is_keyed=True)

error_codes = _part_of_catalog(
    "error_codes",
    _text("operation"),
    Column("status", Integer, nullable=False),
    _text("code"),
    Index("error_codes_by_site", "site", "code"),
)

# The digests of what was last published to each wiki.
publications = Table(
    "publications", metadata, _text("site", primary_key=True), _text("target", primary_key=True), _text("digest")
)

# The runs in which publishing to a wiki failed.
unpublished = Table(
    "unpublished",
    metadata,
    Column("run", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    info=OPTIONAL,
)

# Readers compare these counters, so that they need to read only the sites that changed.
site_states = Table(
    "site_states",
    metadata,
    _text("site", primary_key=True),
    Column("revision", BigInteger, nullable=False),  # counts the writes to the site's rows
    Column("catalog_revision", BigInteger, nullable=False, server_default="0"),  # counts those to its catalog
    Column("is_requested", Boolean, nullable=False, server_default=false()),  # "Crawl now", and not yet started
    info=OPTIONAL,
)

# The files of a site's folder that every machine needs. Only a shared database holds any.
site_files = Table(
    "site_files",
    metadata,
    _text("site", primary_key=True),
    _text("name", primary_key=True),
    Column("content", LargeBinary, nullable=False),
    _text("digest"),
    Column("modified", Double, nullable=False),
    info=OPTIONAL,
)
