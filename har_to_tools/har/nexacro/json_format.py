"""Datasets as JSON."""

import json
from typing import Any

from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, Dataset, Payload, type_named

KEYS = frozenset(("version", "Parameters", "Datasets"))


def read(value: Any) -> Payload | None:
    if not isinstance(value, dict) or not value.keys() <= KEYS:
        return None
    try:
        items = (*(value.get("Parameters") or ()), *(value.get("Datasets") or ()))
        if not all(one.keys() <= {"id", "type", "value"} or one.keys() & {"ColumnInfo", "Rows"} for one in items):
            return None
        return Payload("json", _assignments(value.get("Parameters")), list(map(_dataset, value.get("Datasets") or ())))
    except (KeyError, TypeError, AttributeError):  # some other API's `Parameters`
        return None


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assignments(items: Any) -> dict[str, tuple[str, str | None]]:
    return {
        str(one["id"]): (
            type_named(one.get("type") or (type(one.get("value")) is int and "INT")),
            _text(one.get("value")),
        )
        for one in items or ()
    }


def _dataset(written: Any) -> Dataset:
    info = written.get("ColumnInfo") or {}
    columns = {str(one["id"]): type_named(one.get("type")) for one in info.get("Column") or ()}
    dataset = Dataset(str(written["id"]), columns, _assignments(info.get("ConstColumn")))
    for row in written.get("Rows") or ():
        given = {name: _text(value) for name, value in row.items() if name != ROW_TYPE}
        dataset.add(str(row.get(ROW_TYPE) or NORMAL), dict.fromkeys(columns) | given)
    return dataset


def write(payload: Payload) -> str:
    def assigned(values: dict[str, tuple[str, str | None]]) -> list[dict[str, str]]:
        return [
            {"id": name, "type": kind} | ({} if value is None else {"value": value})
            for name, (kind, value) in values.items()
        ]

    datasets = [
        {
            "id": dataset.name,
            "ColumnInfo": {
                "ConstColumn": assigned(dataset.constants),
                "Column": [{"id": name, "type": kind, "size": "256"} for name, kind in dataset.columns.items()],
            },
            "Rows": [
                {ROW_TYPE: state} | {name: value for name, value in values.items() if value is not None}
                for state, values in dataset.flat_rows()
            ],
        }
        for dataset in payload.datasets
    ]
    written = {"version": "1.0", "Parameters": assigned(payload.variables), "Datasets": datasets}
    return json.dumps(written, ensure_ascii=False)
