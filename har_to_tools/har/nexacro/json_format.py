"""Read and write Nexacro's JSON format."""

import json
from typing import Any

from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, Dataset, Payload, TypedValues, normalise_type

_TOP_LEVEL_KEYS = frozenset(("version", "Parameters", "Datasets"))


def read(document: Any) -> Payload | None:
    """Read parsed JSON. None if it is not in Nexacro's format."""
    if not isinstance(document, dict) or not document.keys() <= _TOP_LEVEL_KEYS:
        return None
    parameters, datasets = document.get("Parameters") or (), document.get("Datasets") or ()
    try:
        if not all(map(_is_parameter_or_dataset, (*parameters, *datasets))):
            return None
        return Payload("json", _read_typed_values(parameters), list(map(_read_dataset, datasets)))
    except (KeyError, TypeError, AttributeError):  # the `Parameters` of some other API
        return None


def _is_parameter_or_dataset(item: Any) -> bool:
    return item.keys() <= {"id", "type", "value"} or not item.keys().isdisjoint(("ColumnInfo", "Rows"))


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read_typed_values(items: Any) -> TypedValues:
    typed_values = {}
    for item in items:
        value = item.get("value")
        default_type = "INT" if type(value) is int else None
        typed_values[str(item["id"])] = normalise_type(item.get("type") or default_type), _as_text(value)
    return typed_values


def _read_dataset(item: Any) -> Dataset:
    column_info = item.get("ColumnInfo") or {}
    columns = {str(column["id"]): normalise_type(column.get("type")) for column in column_info.get("Column") or ()}
    dataset = Dataset(str(item["id"]), columns, _read_typed_values(column_info.get("ConstColumn") or ()))
    for row in item.get("Rows") or ():
        values = {name: _as_text(value) for name, value in row.items() if name != ROW_TYPE}
        dataset.add_row(str(row.get(ROW_TYPE) or NORMAL), dict.fromkeys(columns) | values)
    return dataset


def write(payload: Payload) -> str:
    document = {
        "version": "1.0",
        "Parameters": _write_typed_values(payload.variables),
        "Datasets": list(map(_write_dataset, payload.datasets)),
    }
    return json.dumps(document, ensure_ascii=False)


def _write_typed_values(typed_values: TypedValues) -> list[dict[str, str]]:
    items = []
    for name, (type_name, value) in typed_values.items():
        item = {"id": name, "type": type_name}
        if value is not None:
            item["value"] = value
        items.append(item)
    return items


def _write_dataset(dataset: Dataset) -> dict[str, Any]:
    columns = [{"id": name, "type": type_name, "size": "256"} for name, type_name in dataset.columns.items()]
    rows = [
        {ROW_TYPE: state} | {name: value for name, value in values.items() if value is not None}
        for state, values in dataset.flat_rows()
    ]
    column_info = {"ConstColumn": _write_typed_values(dataset.constants), "Column": columns}
    return {"id": dataset.name, "ColumnInfo": column_info, "Rows": rows}
