"""Splitting a site's catalog into the rows of the store, and putting it together again."""

from typing import Any

import msgspec
from sqlalchemy import Connection, CursorResult, Table

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.schemas import types_used_by
from har_to_tools.history import tables
from har_to_tools.history.accumulate import SiteCatalog


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def as_dicts(result: CursorResult[*tuple[Any, ...]]) -> list[dict[str, Any]]:
    names = list(map(str, result.keys()))  # msgspec refuses SQLAlchemy's subclass of `str`
    return [dict(zip(names, row, strict=True)) for row in result]


def write_catalog(connection: Connection, site: str, known: SiteCatalog, run_id: int) -> None:
    """Replace the site's catalog. Fields that have a column are taken out of each object; the rest go into `json`."""
    rows: dict[Table, list[dict[str, Any]]] = {}

    def add(table: Table, *values: object) -> None:
        names = (column.name for column in table.columns if column.name != "rowid")
        rows.setdefault(table, []).append(dict(zip(names, (site, *values), strict=True)))

    catalog = msgspec.json.decode(to_json(known.catalog))
    operations, schemas = catalog.pop("operations"), catalog.pop("schemas", {})
    add(tables.sites, run_id, to_json(catalog))
    for name, schema in schemas.items():
        add(tables.schemas, name, to_json(schema))
    for operation in operations:
        name = operation.pop("name")
        for parameter in operation.pop("parameters", ()):
            columns = [parameter.pop("name"), parameter.pop("location"), parameter.pop("required", False)]
            add(tables.parameters, name, *columns, to_json(parameter))
        for response in operation.get("responses", ()):
            for code in response.pop("error_codes", ()):
                add(tables.error_codes, name, response["status"], code)
        columns = [operation.pop(key) for key in ("method", "path", "effect", "summary")]
        columns += [known.seen_on[name], operation.pop("missed_runs", 0)]
        add(tables.operations, name, *columns, to_json(operation))

    connection.execute(tables.sites.delete().where(tables.sites.c.site == site))  # it cascades to the other tables
    for table, values in rows.items():
        connection.execute(table.insert(), values)


def read_catalog(connection: Connection, site: str) -> SiteCatalog | None:
    """Put the rows of `write_catalog` together again."""

    def select(table: Table) -> list[dict[str, Any]]:
        query = table.select().where(table.c.site == site).order_by(table.c.get("rowid"))
        return as_dicts(connection.execute(query))

    def json_column(row: dict[str, Any]) -> Any:
        return msgspec.json.decode(row["json"])

    site_rows = select(tables.sites)
    if not site_rows:
        return None
    operations = {row["name"]: row | json_column(row) | {"parameters": []} for row in select(tables.operations)}
    for row in select(tables.parameters):
        operations[row["operation"]]["parameters"].append(row | json_column(row))
    for row in select(tables.error_codes):
        responses = operations[row["operation"]]["responses"]
        (response,) = (response for response in responses if response["status"] == row["status"])
        response.setdefault("error_codes", []).append(row["code"])
    schemas = {row["name"]: json_column(row) for row in select(tables.schemas)}

    fields = json_column(site_rows[0]) | {"operations": list(operations.values()), "schemas": schemas}
    catalog = msgspec.convert(fields, Catalog)
    types_used_by(catalog.operations, catalog.schemas)  # raises `KeyError` if a type's row is lost
    return SiteCatalog(catalog, {name: operation["seen_on"] for name, operation in operations.items()})
