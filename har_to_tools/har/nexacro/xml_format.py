"""Datasets as XML. Namespaces vary by version, so only local names count."""

import re
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml.ElementTree import fromstring

from har_to_tools.har.nexacro.model import NORMAL, Dataset, Payload, Row, Values, type_named

_STATES = {"insert": "I", "update": "U", "delete": "D", "normal": NORMAL}
_WORDS = {letter: word for word, letter in _STATES.items() if letter != NORMAL}
_ENCODING = re.compile(r"""<\?xml[^>]*encoding=["']([\w-]+)""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(text: str) -> Payload | None:
    try:
        root = fromstring(text)
    except (ParseError, ValueError):
        return None
    namespace = root.tag[1:].partition("}")[0] if root.tag[0] == "{" else ""
    is_marked = namespace.lower().endswith("/platform/dataset") or root.find("{*}Dataset/{*}ColumnInfo") is not None
    if not is_marked:
        return None
    variables: dict[str, tuple[str, str | None]] = {
        one.get("id", ""): (type_named(one.get("type")), one.text or "") for one in root.iterfind(".//{*}Parameter")
    }
    declared = _ENCODING.match(text)
    datasets = list(map(_dataset, root.iterfind(".//{*}Dataset")))
    return Payload("xml", variables, datasets, declared[1].lower() if declared else "utf-8", namespace)


def _dataset(element: Element) -> Dataset:
    dataset = Dataset(element.get("id", ""))
    for one in element.iterfind(".//{*}Column"):
        dataset.columns[one.get("id", "")] = type_named(one.get("type"))
    for one in element.iterfind(".//{*}ConstColumn"):
        dataset.constants[one.get("id", "")] = type_named(one.get("type")), one.get("value")
    for row in element.iterfind(".//{*}Row"):
        state, original = row.get("type") or "normal", row.find("{*}OrgRow")
        values = None if original is None else _values(original, dataset)
        dataset.rows.append(Row(_values(row, dataset), _STATES.get(state.lower(), state), values))
    return dataset


def _values(row: Element, dataset: Dataset) -> Values:
    given = {one.get("id", ""): one.text or "" for one in row.iterfind("{*}Col")}
    return dict.fromkeys(dataset.columns) | given


def write(payload: Payload) -> str:
    root = Element("Root", {"xmlns": payload.namespace})
    parameters = SubElement(root, "Parameters")
    for name, (kind, value) in payload.variables.items():
        if value is not None:
            SubElement(parameters, "Parameter", id=name, type=kind).text = value
    for dataset in payload.datasets:
        element = SubElement(root, "Dataset", id=dataset.name)
        columns, rows = SubElement(element, "ColumnInfo"), SubElement(element, "Rows")
        for name, (kind, value) in dataset.constants.items():
            SubElement(columns, "ConstColumn", _declared(name, kind) | ({} if value is None else {"value": value}))
        for name, kind in dataset.columns.items():
            SubElement(columns, "Column", _declared(name, kind))
        for row in dataset.rows:
            state = {} if row.state == NORMAL else {"type": _WORDS.get(row.state, row.state)}
            _add_values(written := SubElement(rows, "Row", state), row.values)
            if row.original is not None:
                _add_values(SubElement(written, "OrgRow"), row.original)
    text = tostring(root, encoding="unicode").replace("\r", "&#13;")
    if _FORBIDDEN.search(text):
        raise ValueError("XML has no way to write a control character")
    return f'<?xml version="1.0" encoding="{payload.charset}"?>{text}'


def _declared(name: str, kind: str) -> dict[str, str]:
    return {"id": name, "type": kind, "size": "256"} | ({"enc": "base64"} if kind == "BLOB" else {})


def _add_values(row: Element, values: Values) -> None:
    for name, value in values.items():
        if value is not None:
            SubElement(row, "Col", id=name).text = value
