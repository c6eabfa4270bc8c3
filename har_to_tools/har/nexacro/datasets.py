"""Convert a Nexacro body between bytes, a `Payload` and plain values.

The format is detected from the content, because Nexacro labels SSV as XML.
"""

import json
import re
import zlib
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from har_to_tools.har.nexacro import json_format, ssv_format
from har_to_tools.har.nexacro.model import NORMAL, ROW_TYPE, STRING, Dataset, DatasetRow, Payload, Values
from har_to_tools.lazy import lazy_pattern

# The media type of all three formats in a catalog. On the wire, each is labelled as XML or as plain text.
MEDIA = "application/x-nexacro-dataset"
MAX_UNPACKED_BYTES = 64 << 20
_COMPRESSED_MAGIC = b"\xff\xad"
_START = r"""\s*(?:SSV(?::[\w-]*)?\x1e|(?:<\?xml[^>]*>\s*)?<Root\b|\{\s*"(?:version|Parameters|Datasets)")"""
_TEXT_START = lazy_pattern(f"\ufeff?{_START}")
_BYTES_START = re.compile(b"(?:\xef\xbb\xbf)?" + _START.encode())
_KOREAN_CHARSET = r"euc-?_?kr|ks_c_5601[\w-]*|(?:cp|ms|windows-)949"
_KOREAN_DECLARATION = re.compile(rf"""(?:SSV:|encoding=["'])(?:{_KOREAN_CHARSET})""".encode(), re.I)

ORIGINAL_KEY = "_OrgRow_"  # in a plain row, holds the values before an update
INTEGER_TYPES = ("INT", "INTEGER", "LONG", "SHORT")
DECIMAL_TYPES = ("FLOAT", "DOUBLE", "DECIMAL", "BIGDECIMAL")
_NUMBER = lazy_pattern(r"[-+]?[0-9]{1,100}(\.[0-9]{0,100})?([eE][-+]?[0-9]{1,2})?")
_SAMPLE_VALUES = dict.fromkeys(INTEGER_TYPES, "1") | dict.fromkeys(DECIMAL_TYPES, "1.5") | {"DATE": "20300131"}
_MAX_EXACT_FLOAT = 2**53
_INT_LIMIT = 2**31


class _TimeFormat(NamedTuple):
    """How a date or a time is written. On the wire it has only digits."""

    digits: int
    digits_without_milliseconds: int
    min_digits: int  # in an argument, which is padded with zeros
    template: str  # for the ISO form


_TIME_FORMATS = {
    "DATE": _TimeFormat(8, 8, 8, "{0}{1}{2}{3}-{4}{5}-{6}{7}"),
    "TIME": _TimeFormat(9, 6, 4, "{0}{1}:{2}{3}:{4}{5}.{6}{7}{8}"),
    "DATETIME": _TimeFormat(17, 14, 8, "{0}{1}{2}{3}-{4}{5}-{6}{7}T{8}{9}:{10}{11}:{12}{13}.{14}{15}{16}"),
}


def decompress(body: bytes) -> bytes:
    """Decompress a body that Nexacro has compressed. Any other body is returned as it is."""
    if body.startswith(_COMPRESSED_MAGIC):
        with suppress(zlib.error):
            inflater = zlib.decompressobj()
            decompressed = inflater.decompress(body[2:], MAX_UNPACKED_BYTES)
            return decompressed if inflater.eof else body  # a partial result could lack the rows that write
    return body


def decode_text(body: bytes) -> tuple[str, str]:
    """The text of a body and its charset. Recorders save an EUC-KR body as UTF-8 without changing its declaration."""
    with suppress(UnicodeDecodeError):
        text = body.decode("utf-8-sig")
        if not _KOREAN_DECLARATION.search(body[:100]) or re.search("[가-힣]", text):
            return text, "utf-8"
    return body.decode("cp949", errors="replace"), "euc-kr"


def decode(body: str | bytes) -> Payload | None:
    """Parse a body. None if it is not Nexacro's, or if it is in the binary format."""
    charset = "utf-8"
    if isinstance(body, bytes):
        body = decompress(body)
        if not _BYTES_START.match(body):
            return None
        body, charset = decode_text(body)
    if not _TEXT_START.match(body):
        return None
    payload = _read_text(body.lstrip("\ufeff \t\r\n"))
    if payload and charset != "utf-8" and not re.fullmatch(_KOREAN_CHARSET, payload.charset):
        payload.charset = charset
    return payload


def _read_text(text: str) -> Payload | None:
    if text.startswith("SSV"):
        return ssv_format.read(text)
    if text.startswith("<"):
        from har_to_tools.har.nexacro import xml_format  # imported late: most recordings hold no XML

        return xml_format.read(text)
    with suppress(ValueError, RecursionError):
        return json_format.read(json.loads(text, strict=False))
    return None


def as_text(payload: Payload) -> str:
    """Write the payload in its format. Raises `ValueError` for a name or a value that the format cannot hold."""
    from har_to_tools.har.nexacro import xml_format

    return {"ssv": ssv_format.write, "xml": xml_format.write, "json": json_format.write}[payload.format](payload)


def encode(payload: Payload) -> bytes:
    """Write the payload in its format and its charset. Raises `ValueError` for what they cannot hold."""
    try:
        return as_text(payload).encode("cp949" if re.fullmatch(_KOREAN_CHARSET, payload.charset) else "utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(f"{payload.charset} cannot encode {error.object[error.start]!a}") from None


def to_plain_values(payload: Payload, *, shows_all_columns: bool = False) -> dict[str, Any]:
    """The payload as plain values: each variable with its value, and each dataset as a list of rows.

    With `shows_all_columns`, a column that has no value gets an invented one, so that its type can be inferred.
    """
    variables = {name: _parse_value(type_name, text) for name, (type_name, text) in payload.variables.items()}
    tables: dict[str, list[dict[str, Any]]] = {}
    for dataset in payload.datasets:
        types = dataset.types
        rows = [_plain_row(dataset, row, types) for row in dataset.rows]
        if shows_all_columns:
            _add_sample_row(rows, types)
        tables.setdefault(dataset.name, []).extend(rows)
    return variables | tables


def _plain_row(dataset: Dataset, row: DatasetRow, types: dict[str, str]) -> dict[str, Any]:
    def parse_values(values: Values) -> dict[str, Any]:
        return {name: _parse_value(types.get(name, STRING), text) for name, text in values.items()}

    plain_row = parse_values(dataset.values_of(row))
    if row.state != NORMAL:
        plain_row[ROW_TYPE] = row.state
    if row.original:
        plain_row[ORIGINAL_KEY] = parse_values(row.original)
    return plain_row


def _add_sample_row(rows: list[dict[str, Any]], types: dict[str, str]) -> None:
    """If some columns are empty in every row, add a row that has invented values for them."""
    samples = {
        name: _parse_value(type_name, _SAMPLE_VALUES.get(type_name, ""))
        for name, type_name in types.items()
        if all(row[name] is None for row in rows)
    }
    if samples:
        first_row = rows[0] if rows else {}
        rows.append(first_row | samples)


def _parse_value(type_name: str, text: str | None) -> Any:
    """The plain value for a text on the wire. A text that does not fit its type stays as it is."""
    if text is None or (
        type_name not in INTEGER_TYPES and type_name not in DECIMAL_TYPES and type_name not in _TIME_FORMATS
    ):
        return text
    if not text:
        return None
    if time_format := _TIME_FORMATS.get(type_name):
        fits = text.isdecimal() and len(text) in (time_format.digits, time_format.digits_without_milliseconds)
        return time_format.template.format(*text.ljust(time_format.digits, "0")) if fits else text
    if not _NUMBER.fullmatch(text):
        return text
    if type_name in INTEGER_TYPES and text.isdecimal():
        return int(text)
    number = Decimal(text)
    if number == int(number) and (type_name in INTEGER_TYPES or abs(number) > _MAX_EXACT_FLOAT):
        return int(number)
    return float(text) if Decimal(repr(float(text))) == number else text  # an amount of money must keep every digit


def fill(payload: Payload, values: dict[str, Any], types: dict[str, Any]) -> Payload:
    """Add plain values to the payload, and return it. Raises `ValueError` for a value that does not fit.

    `types` has the type of each variable, and a dict of column types for each dataset. A missing type is inferred.
    """
    for name, value in values.items():
        declared = types.get(name)
        if isinstance(value, list | dict):
            rows = list(value.values()) if isinstance(value, dict) else value
            payload.datasets.append(_build_dataset(name, rows, declared if isinstance(declared, dict) else {}))
        else:
            type_name = declared if isinstance(declared, str) else _infer_type(value)
            payload.variables[name] = type_name, _format_value(type_name, value)
    # A service looks up its datasets by name, and fails if one is missing.
    for name, declared in types.items():
        if isinstance(declared, dict) and name not in values:
            payload.datasets.append(Dataset(name, dict(declared)))
    return payload


def _build_dataset(name: str, rows: list[Any], column_types: dict[str, str]) -> Dataset:
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"each row of {name} must be an object")
    dataset = Dataset(name, dict(column_types))
    for row in rows:
        for column, value in row.items():
            if column not in (ROW_TYPE, ORIGINAL_KEY):
                dataset.columns.setdefault(column, _infer_type(value))

    def format_row(row: dict[str, Any]) -> Values:
        return {column: _format_value(type_name, row.get(column)) for column, type_name in dataset.columns.items()}

    for row in rows:
        original = row.get(ORIGINAL_KEY)
        state = str(row.get(ROW_TYPE) or NORMAL).upper()
        dataset.rows.append(
            DatasetRow(format_row(row), state, format_row(original) if isinstance(original, dict) else None)
        )
    return dataset


def _infer_type(value: Any) -> str:
    if type(value) is int and abs(value) < _INT_LIMIT:
        return "INT"
    return "BIGDECIMAL" if type(value) in (int, float) else STRING


def _format_value(type_name: str, value: Any) -> str | None:
    """The text on the wire for a plain value."""
    if isinstance(value, dict | list):
        raise ValueError("a column cannot hold an object or a list")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    if type_name in _TIME_FORMATS and isinstance(value, str) and value:
        time_format = _TIME_FORMATS[type_name]
        digits = re.sub(r"[-:.T ]", "", value)
        if not digits.isdecimal() or not time_format.min_digits <= len(digits) <= time_format.digits:
            raise ValueError("dates and times are written as 2030-01-31, 09:30:00 or 2030-01-31T09:30:00, with no zone")
        return digits.ljust(time_format.digits, "0")
    return None if value is None else str(value)
