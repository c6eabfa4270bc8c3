"""Read and write Nexacro's SSV format, in which control characters separate the records and the fields."""

import re

from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, Dataset, Payload, TypedValues, normalise_type

_RECORD_SEPARATOR = "\x1e"
_FIELD_SEPARATOR = "\x1f"
_NULL = "\x03"
_NULLS = (_NULL, "\x02")  # the second is XPlatform's
_RESERVED = re.compile("[\x02\x03\x1e\x1f]")


def read(text: str) -> Payload:
    head, *records = text.split(_RECORD_SEPARATOR)
    payload = Payload("ssv", charset=head.partition(":")[2].strip().lower() or "utf-8")
    dataset = None
    for record in records:
        first, *fields = record.split(_FIELD_SEPARATOR)
        if first.startswith("Dataset:"):
            dataset = Dataset(first.removeprefix("Dataset:"))
            payload.datasets.append(dataset)
        elif dataset is None:
            payload.variables |= dict(map(_read_assignment, filter(str.strip, (first, *fields))))
        elif first == "_Const_":
            dataset.constants |= dict(map(_read_assignment, fields))
        elif first == ROW_TYPE:
            dataset.columns = dict(map(_read_declaration, fields))
        elif record.strip() or fields:
            # An empty record should end the dataset. Rows after it still count, so that a write cannot hide there.
            values = (None if value in _NULLS else value for value in fields)
            dataset.add_row(first.strip() or NORMAL, dict(zip(dataset.columns, values, strict=False)))
    return payload


def _read_declaration(text: str) -> tuple[str, str]:
    """Read the name and the type in `name:TYPE(size)`."""
    name, _, rest = text.partition(":")
    return name, normalise_type(re.split(r"[(:]", rest)[0])


def _read_assignment(text: str) -> tuple[str, tuple[str, str | None]]:
    """Read the name, the type and the value in `name:TYPE=value`."""
    declaration, equals, value = text.partition("=")
    name, type_name = _read_declaration(declaration)
    return name, (type_name, value if equals and value not in _NULLS else None)


def write(payload: Payload) -> str:
    """Write the payload as SSV. Raises `ValueError` for a name or a value that SSV cannot hold."""
    records = [f"SSV:{payload.charset}", *_write_assignments(payload.variables)]
    for dataset in payload.datasets:
        records.append(f"Dataset:{_write_value(dataset.name)}")
        if dataset.constants:
            records.append(_FIELD_SEPARATOR.join(["_Const_", *_write_assignments(dataset.constants)]))
        declarations = [f"{_write_name(name)}:{type_name}(256)" for name, type_name in dataset.columns.items()]
        records.append(_FIELD_SEPARATOR.join([ROW_TYPE, *declarations]))
        for state, values in dataset.flat_rows():
            fields = [state, *(values.get(name) for name in dataset.columns)]
            records.append(_FIELD_SEPARATOR.join(map(_write_value, fields)))
        records.append("")
    return _RECORD_SEPARATOR.join(records) + _RECORD_SEPARATOR


def _write_assignments(typed_values: TypedValues) -> list[str]:
    return [
        f"{_write_name(name)}:{type_name}={_write_value(value)}" for name, (type_name, value) in typed_values.items()
    ]


def _write_name(name: str) -> str:
    if not name.strip() or name == "Dataset" or re.search("[:=]", name):
        raise ValueError(f"SSV cannot hold the name '{name}'")
    return _write_value(name)


def _write_value(text: str | None) -> str:
    if text and _RESERVED.search(text):
        raise ValueError("SSV cannot hold a separator inside a value")
    return _NULL if text is None else text
