"""A catalog as rows, and back."""

import sqlite3
from typing import Any

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.schemas import definitions_used
from har_to_tools.history.accumulation import Known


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
