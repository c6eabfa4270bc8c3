"""Read and write Nexacro's XML format. Its namespace varies by version, so only local names are compared."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from har_to_tools.har.nexacro.model import NORMAL, Dataset, DatasetRow, Payload, TypedValues, Values, normalise_type
from har_to_tools.har.xml import local_name, parse_xml

_STATE_BY_ROW_TYPE = {"insert": "I", "update": "U", "delete": "D", "normal": NORMAL}
_ROW_TYPE_BY_STATE = {state: row_type for row_type, state in _STATE_BY_ROW_TYPE.items() if state != NORMAL}
_ENCODING = re.compile(r"""<\?xml[^>]*encoding=["']([\w-]+)""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(text: str) -> Payload | None:
    """Read XML. None if it is not in Nexacro's format."""
    root = parse_xml(text)
    if root is None:
        return None
    namespace = root.tag[1:].partition("}")[0] if root.tag[0] == "{" else ""
    for element in root.iter():  # a search for a plain tag runs in C, and one for `{*}Row` does not
        element.tag = local_name(element.tag)
    is_nexacro = namespace.lower().endswith("/platform/dataset") or root.find("Dataset/ColumnInfo") is not None
    if not is_nexacro:
        return None
    variables: TypedValues = {
        parameter.get("id", ""): (normalise_type(parameter.get("type")), parameter.text or "")
        for parameter in root.iter("Parameter")
    }
    encoding = _ENCODING.match(text)
    datasets = list(map(_read_dataset, root.iter("Dataset")))
    return Payload("xml", variables, datasets, encoding[1].lower() if encoding else "utf-8", namespace)


def _read_dataset(element: Element) -> Dataset:
    dataset = Dataset(element.get("id", ""))
    for column in element.iter("Column"):
        dataset.columns[column.get("id", "")] = normalise_type(column.get("type"))
    for column in element.iter("ConstColumn"):
        dataset.constants[column.get("id", "")] = normalise_type(column.get("type")), column.get("value")
    for row in element.iter("Row"):
        row_type = row.get("type") or "normal"
        state = _STATE_BY_ROW_TYPE.get(row_type.lower(), row_type)
        original = row.find("OrgRow")
        original_values = None if original is None else _read_values(original, dataset)
        dataset.rows.append(DatasetRow(_read_values(row, dataset), state, original_values))
    return dataset


def _read_values(row: Element, dataset: Dataset) -> Values:
    values = {cell.get("id", ""): cell.text or "" for cell in row.findall("Col")}
    return dict.fromkeys(dataset.columns) | values


def write(payload: Payload) -> str:
    """Write the payload as XML. Raises `ValueError` for a value that XML cannot hold."""
    root = Element("Root", {"xmlns": payload.namespace})
    parameters = SubElement(root, "Parameters")
    for name, (type_name, value) in payload.variables.items():
        if value is not None:
            SubElement(parameters, "Parameter", id=name, type=type_name).text = value
    for dataset in payload.datasets:
        _add_dataset(root, dataset)
    text = tostring(root, encoding="unicode").replace("\r", "&#13;")
    if _FORBIDDEN.search(text):
        raise ValueError("XML cannot hold a control character")
    return f'<?xml version="1.0" encoding="{payload.charset}"?>{text}'


def _add_dataset(root: Element, dataset: Dataset) -> None:
    element = SubElement(root, "Dataset", id=dataset.name)
    columns = SubElement(element, "ColumnInfo")
    for name, (type_name, value) in dataset.constants.items():
        constant = SubElement(columns, "ConstColumn", _column_attributes(name, type_name))
        if value is not None:
            constant.set("value", value)
    for name, type_name in dataset.columns.items():
        SubElement(columns, "Column", _column_attributes(name, type_name))
    rows = SubElement(element, "Rows")
    for row in dataset.rows:
        row_element = SubElement(rows, "Row")
        if row.state != NORMAL:
            row_element.set("type", _ROW_TYPE_BY_STATE.get(row.state, row.state))
        _add_values(row_element, row.values)
        if row.original is not None:
            _add_values(SubElement(row_element, "OrgRow"), row.original)


def _column_attributes(name: str, type_name: str) -> dict[str, str]:
    attributes = {"id": name, "type": type_name, "size": "256"}
    if type_name == "BLOB":
        attributes["enc"] = "base64"
    return attributes


def _add_values(row: Element, values: Values) -> None:
    for name, value in values.items():
        if value is not None:
            SubElement(row, "Col", id=name).text = value
