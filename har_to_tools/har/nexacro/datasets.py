"""Telling a dataset's format by its content, since Nexacro labels SSV as XML, and its bytes."""

import json
import re
import zlib
from contextlib import suppress
from decimal import Decimal
from typing import Any

from har_to_tools.har.nexacro import json_format, ssv_format
from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, STRING, Dataset, Payload, Row, Values

# Stands for all three formats in a catalog. What travels is labelled as XML or plain text, whatever it is.
MEDIA = "application/x-nexacro-dataset"
MAX_UNPACKED_BYTES = 64 << 20
_PACKED = b"\xff\xad"
_START = r"""\s*(?:SSV(?::[\w-]*)?\x1e|(?:<\?xml[^>]*>\s*)?<Root\b|\{\s*"(?:version|Parameters|Datasets)")"""
_STARTS_TEXT = re.compile(f"\ufeff?{_START}")
_STARTS_BYTES = re.compile(b"(?:\xef\xbb\xbf)?" + _START.encode())
_KOREAN = r"euc-?_?kr|ks_c_5601[\w-]*|(?:cp|ms|windows-)949"
_SAYS_KOREAN = re.compile(rf"""(?:SSV:|encoding=["'])(?:{_KOREAN})""".encode(), re.I)


def unpacked(body: bytes) -> bytes:
    if body.startswith(_PACKED):
        with suppress(zlib.error):
            inflater = zlib.decompressobj()
            whole = inflater.decompress(body[2:], MAX_UNPACKED_BYTES)
            return whole if inflater.eof else body  # a part could lack the rows that write
    return body


def text_of(body: bytes) -> tuple[str, str]:
    """The text and its charset. Recorders save an EUC-KR body as UTF-8, and leave its label as it was."""
    with suppress(UnicodeDecodeError):
        text = body.decode("utf-8-sig")
        if not _SAYS_KOREAN.search(body[:100]) or re.search("[가-힣]", text):
            return text, "utf-8"
    return body.decode("cp949", errors="replace"), "euc-kr"


def decode(body: str | bytes) -> Payload | None:
    """None if the body is something else, or is in the binary format."""
    charset = "utf-8"
    if isinstance(body, bytes):
        if not _STARTS_BYTES.match(body := unpacked(body)):
            return None
        body, charset = text_of(body)
    if not _STARTS_TEXT.match(body):
        return None
    payload = _read(body.lstrip("\ufeff \t\r\n"))
    if payload and charset != "utf-8" and not re.fullmatch(_KOREAN, payload.charset):
        payload.charset = charset
    return payload


def _read(text: str) -> Payload | None:
    if text[0] == "S":
        return ssv_format.read(text)
    if text[0] == "<":
        from har_to_tools.har.nexacro import xml_format

        return xml_format.read(text)
    with suppress(ValueError, RecursionError):
        return json_format.read(json.loads(text, strict=False))
    return None


def as_text(payload: Payload) -> str:
    """Raises `ValueError` for a name or value that the format cannot hold."""
    from har_to_tools.har.nexacro import xml_format

    return {"ssv": ssv_format.write, "xml": xml_format.write, "json": json_format.write}[payload.format](payload)


def encode(payload: Payload) -> bytes:
    try:
        return as_text(payload).encode("cp949" if re.fullmatch(_KOREAN, payload.charset) else "utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(f"{payload.charset} has no way to write {error.object[error.start]!a}") from None


ORIGINAL_KEY = "_OrgRow_"
INTEGERS = ("INT", "INTEGER", "LONG", "SHORT")
NUMBERS = ("FLOAT", "DOUBLE", "DECIMAL", "BIGDECIMAL")
_MOMENTS = {  # the digits on the wire, and how they are shown
    "DATE": (8, "{0}{1}{2}{3}-{4}{5}-{6}{7}"),
    "TIME": (9, "{0}{1}:{2}{3}:{4}{5}.{6}{7}{8}"),
    "DATETIME": (17, "{0}{1}{2}{3}-{4}{5}-{6}{7}T{8}{9}:{10}{11}:{12}{13}.{14}{15}{16}"),
}
_NUMBER = re.compile(r"[-+]?[0-9]{1,100}(\.[0-9]{0,100})?([eE][-+]?[0-9]{1,2})?")
_SPECIMENS = dict.fromkeys(INTEGERS, "1") | dict.fromkeys(NUMBERS, "1.5") | {"DATE": "20300131"}


def plain(payload: Payload, *, shows_all_columns: bool = False) -> dict[str, Any]:
    """With `shows_all_columns`, a column that has no value gets an invented one, so that its type can be inferred."""
    value: dict[str, Any] = {name: _typed(kind, text) for name, (kind, text) in payload.variables.items()}
    tables: dict[str, list[dict[str, Any]]] = {}
    for dataset in payload.datasets:
        types = dataset.types
        rows = [_row(dataset, row, types) for row in dataset.rows]
        if shows_all_columns:
            blank = (name for name in types if all(row[name] is None for row in rows))
            specimen = {name: _typed(types[name], _SPECIMENS.get(types[name], "")) for name in blank}
            rows += [(rows[0] if rows else {}) | specimen] if specimen else []
        tables.setdefault(dataset.name, []).extend(rows)
    return value | tables


def _row(dataset: Dataset, row: Row, types: dict[str, str]) -> dict[str, Any]:
    def typed(values: Values) -> dict[str, Any]:
        return {name: _typed(types.get(name, STRING), text) for name, text in values.items()}

    state = {} if row.state == NORMAL else {ROW_TYPE: row.state}
    return typed(dataset.values_of(row)) | state | ({ORIGINAL_KEY: typed(row.original)} if row.original else {})


def _typed(kind: str, text: str | None) -> Any:
    if text is None or (kind not in INTEGERS and kind not in NUMBERS and kind not in _MOMENTS):
        return text
    if not text:
        return None
    if kind in _MOMENTS:
        digits, form = _MOMENTS[kind]
        fits = text.isdecimal() and len(text) in (digits, digits - 3 * (kind != "DATE"))
        return form.format(*text.ljust(digits, "0")) if fits else text
    if not _NUMBER.fullmatch(text):
        return text
    number = Decimal(text)
    if number == int(number) and (kind in INTEGERS or abs(number) > 2**53):
        return int(number)
    return float(text) if Decimal(repr(float(text))) == number else text  # money keeps every digit


def fill(payload: Payload, value: dict[str, Any], types: dict[str, Any]) -> Payload:
    """`types` has a variable's type, or the types of a dataset's columns. Others follow from their values."""
    for name, given in value.items():
        declared = types.get(name)
        if isinstance(given, list | dict):
            rows = list(given.values()) if isinstance(given, dict) else given
            payload.datasets.append(_dataset(name, rows, declared if isinstance(declared, dict) else {}))
        else:
            kind = declared if isinstance(declared, str) else _type_of(given)
            payload.variables[name] = kind, _lexical(kind, given)
    # A service looks its datasets up by name, and fails on one that is missing.
    missing = ((name, one) for name, one in types.items() if isinstance(one, dict) and name not in value)
    payload.datasets += [Dataset(name, dict(columns)) for name, columns in missing]
    return payload


def _dataset(name: str, rows: list[Any], declared: dict[str, str]) -> Dataset:
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"each row of {name} must be an object")
    dataset = Dataset(name, dict(declared))
    for row in rows:
        for key in (key for key in row if key not in (ROW_TYPE, ORIGINAL_KEY)):
            dataset.columns.setdefault(key, _type_of(row[key]))

    def written(row: dict[str, Any]) -> Values:
        return {key: _lexical(kind, row.get(key)) for key, kind in dataset.columns.items()}

    for row in rows:
        original = row.get(ORIGINAL_KEY)
        state = str(row.get(ROW_TYPE) or NORMAL).upper()
        dataset.rows.append(Row(written(row), state, written(original) if isinstance(original, dict) else None))
    return dataset


def _type_of(value: Any) -> str:
    return (
        "INT" if type(value) is int and abs(value) < 2**31 else "BIGDECIMAL" if type(value) in (int, float) else STRING
    )


def _lexical(kind: str, value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError("a column cannot hold an object or a list")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    if kind in _MOMENTS and isinstance(value, str) and value:
        digits, written = _MOMENTS[kind][0], re.sub(r"[-:.T ]", "", value)
        if not written.isdecimal() or not (4 if kind == "TIME" else 8) <= len(written) <= digits:
            raise ValueError("dates and times are written as 2030-01-31, 09:30:00 or 2030-01-31T09:30:00, with no zone")
        return written.ljust(digits, "0")
    return None if value is None else str(value)
