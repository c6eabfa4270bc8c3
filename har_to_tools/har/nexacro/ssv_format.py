"""SSV: records and fields between control characters."""

import re

from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, Dataset, Payload, type_named

RECORD, FIELD, NULL = "\x1e", "\x1f", "\x03"
_NULLS = (NULL, "\x02")  # the second is XPlatform's
_RESERVED = re.compile("[\x02\x03\x1e\x1f]")


def read(text: str) -> Payload:
    head, *records = text.split(RECORD)
    payload = Payload("ssv", charset=head.partition(":")[2].strip().lower() or "utf-8")
    dataset = None
    for record in records:
        first, *fields = record.split(FIELD)
        if first.startswith("Dataset:"):
            payload.datasets.append(dataset := Dataset(first.removeprefix("Dataset:")))
        elif dataset is None:
            payload.variables |= dict(map(_assignment, filter(str.strip, (first, *fields))))
        elif first == "_Const_":
            dataset.constants |= dict(map(_assignment, fields))
        elif first == ROW_TYPE:
            dataset.columns = dict(map(_declaration, fields))
        elif record.strip() or fields:  # a dataset lasts past its empty record, so that no row can hide behind one
            values = (None if value in _NULLS else value for value in fields)
            dataset.add(first.strip() or NORMAL, dict(zip(dataset.columns, values, strict=False)))
    return payload


def _declaration(text: str) -> tuple[str, str]:
    name, _, rest = text.partition(":")
    return name, type_named(re.split(r"[(:]", rest)[0])


def _assignment(text: str) -> tuple[str, tuple[str, str | None]]:
    declared, equals, value = text.partition("=")
    name, kind = _declaration(declared)
    return name, (kind, value if equals and value not in _NULLS else None)


def write(payload: Payload) -> str:
    records = [f"SSV:{payload.charset}", *(_assigned(name, *one) for name, one in payload.variables.items())]
    for dataset in payload.datasets:
        records.append(f"Dataset:{_value(dataset.name)}")
        if dataset.constants:
            records.append(FIELD.join(["_Const_", *(_assigned(name, *one) for name, one in dataset.constants.items())]))
        records.append(
            FIELD.join([ROW_TYPE, *(f"{_name(name)}:{kind}(256)" for name, kind in dataset.columns.items())])
        )
        for state, values in dataset.flat_rows():
            records.append(FIELD.join([_value(state), *(_value(values.get(name)) for name in dataset.columns)]))
        records.append("")
    return RECORD.join(records) + RECORD


def _assigned(name: str, kind: str, value: str | None) -> str:
    return f"{_name(name)}:{kind}={_value(value)}"


def _name(name: str) -> str:
    if not name.strip() or name == "Dataset" or re.search("[:=]", name):
        raise ValueError(f"SSV has no way to write the name '{name}'")
    return _value(name)


def _value(text: str | None) -> str:
    if text and _RESERVED.search(text):
        raise ValueError("SSV has no way to write a separator within a value")
    return NULL if text is None else text
