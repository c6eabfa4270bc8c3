"""Find the block in which a grid describes its columns to the server, as in `columns[0][orderable]=true`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from har_to_tools.catalog.model import Operation
from har_to_tools.har.bodies import pairs_to_dict
from har_to_tools.infer.constants.roles import Role, role_of
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import split_words

_MIN_COLUMNS = 2
_MIN_ATTRIBUTES = 3
_MAX_FIELDS = 2_000
_MAX_DEPTH = 4
# `columns[0][search][value]` and `columns[0].data`, or `bSortable_0`, which has no name for the block.
_NUMBERED_FIELD = re.compile(
    r"(?P<block>\w+)[\[.](?P<index>\d{1,3})\]?(?P<attribute>[\[.].+)|(?P<prefix>\w+?)_(?P<suffix>\d{1,3})"
)
_FIELD_NAME = re.compile(r"[\w.\[\]-]{1,80}")
_NO_VALUE = ("", None)
_FLAGS = ("true", "false")

IsResponseField = Callable[[str], bool]


class _Cell(NamedTuple):
    column: int
    attribute: str
    value: Any


def find_grid(endpoint: Endpoint, operation: Operation, responses: ResponseFields) -> dict[tuple[str, str], Any]:
    """Return the column block that all the kept requests agree on, by location and name."""
    if operation.effect == "write" or endpoint.call.declared is not None:
        return {}

    def is_response_field(name: str) -> bool:
        return responses.is_returned(name.rpartition(".")[2], endpoint)

    agreed = None
    for query, arguments in endpoint.kept_arguments:
        body = arguments if isinstance(arguments, dict) else {}
        if not body and not query:
            return {}
        found = {
            (location, name): value
            for location, fields in (("query", pairs_to_dict(query)), ("body", body))
            for name, value in find_grid_fields(fields, is_response_field).items()
        }
        agreed = found if agreed is None else {key: value for key, value in agreed.items() if found.get(key) == value}
        if not agreed:
            break
    return agreed or {}


def was_searched(endpoint: Endpoint, location: str, name: str, constant: Any) -> bool:
    """Whether a request had a search term in this part of a grid's block, which then stays an argument."""
    for query, arguments in endpoint.kept_arguments:
        fields = pairs_to_dict(query) if location == "query" and constant == "" else arguments
        if (location == "body" or constant == "") and fields.get(name) != constant:
            return True
    return False


def find_grid_fields(fields: dict[str, Any], is_response_field: IsResponseField) -> dict[str, Any]:
    """Return the query parameters or body fields that make up a column block, without anything that a user typed."""
    if len(fields) > _MAX_FIELDS:
        return {}
    found: dict[str, Any] = {}
    blocks: dict[str, dict[str, _Cell]] = {}
    for name, value in fields.items():
        if isinstance(value, list) and (columns := _clean_columns(name, value, is_response_field)):
            found[name] = columns
        elif isinstance(value, str) and (match := _NUMBERED_FIELD.fullmatch(name)):
            cell = _Cell(int(match["index"] or match["suffix"]), match["attribute"] or match["prefix"], value)
            blocks.setdefault(match["block"] or "", {})[name] = cell
    for block, cells in blocks.items():
        fixed, typed = _sort_attributes(block, list(cells.values()), is_response_field)
        found |= {name: cell.value for name, cell in cells.items() if cell.attribute in fixed}
        found |= {name: "" for name, cell in cells.items() if cell.attribute in typed}
        if fixed:  # a server may loop over the block by its size, as in `iColumns=6`
            size = str(len({cell.column for cell in cells.values() if cell.attribute in fixed}))
            found |= {
                name: size for name, value in fields.items() if value == size and split_words(name)[-1:] == ("columns",)
            }
    return found


def _clean_columns(name: str, columns: list[Any], is_response_field: IsResponseField) -> list[Any]:
    """Return a list of column objects with their search terms blank. Empty if the list is anything else."""
    if len(columns) > _MAX_FIELDS or not all(isinstance(column, dict) for column in columns):
        return []
    cells = [cell for index, column in enumerate(columns) for cell in _cells_of(column, index, "")]
    fixed, typed = _sort_attributes(name, cells, is_response_field)
    if not fixed or any(cell.attribute not in fixed | typed for cell in cells):
        return []

    def clean(value: Any, attribute: str) -> Any:
        if isinstance(value, dict):
            return {key: clean(child, f"{attribute}.{key}") for key, child in value.items()}
        return "" if attribute in typed else value

    return [clean(column, "") for column in columns]


def _cells_of(value: Any, column: int, attribute: str) -> list[_Cell]:
    if isinstance(value, dict) and attribute.count(".") < _MAX_DEPTH:
        return [cell for key, child in value.items() for cell in _cells_of(child, column, f"{attribute}.{key}")]
    return [_Cell(column, attribute, value)]


def _sort_attributes(block: str, cells: list[_Cell], is_response_field: IsResponseField) -> tuple[set[str], set[str]]:
    """Return the attributes that describe the columns, and those for a search in one. Both are empty if it is no grid.

    A list of filters or of edited rows has the same form. But only a grid has a flag for each column, and names the
    fields of the response without giving them values.
    """
    column_count = len({cell.column for cell in cells})
    by_attribute: dict[str, list[Any]] = {}
    for cell in cells:
        by_attribute.setdefault(cell.attribute, []).append(cell.value)
    by_attribute = {attribute: values for attribute, values in by_attribute.items() if len(values) == column_count}
    says_columns = singular_words(block)[-1:] in (("column",), ("col",))
    is_filter = role_of(block) is Role.CHOICE and not says_columns
    if column_count < _MIN_COLUMNS or len(by_attribute) < _MIN_ATTRIBUTES or is_filter:
        return set(), set()

    # Rows of data have no search of their own, so the response need not confirm the names.
    has_search = any("search" in singular_words(attribute) for attribute in by_attribute)
    flags, names, blanks, typed = set(), set(), set(), set()
    for attribute, values in by_attribute.items():
        given = [str(value) for value in values if value not in _NO_VALUE]
        if given and all(text.lower() in _FLAGS for text in given):
            flags.add(attribute)
        elif not {"search", "filter", "value"}.isdisjoint(singular_words(attribute)):
            if all(isinstance(value, str) for value in values) and 2 * len(given) <= len(values):
                typed.add(attribute)
        elif not given:
            blanks.add(attribute)
        elif all(map(_FIELD_NAME.fullmatch, given)):
            are_positions = given == [str(index) for index in range(len(given))]
            if says_columns or has_search or are_positions or 2 * sum(map(is_response_field, given)) >= len(given):
                names.add(attribute)
    fixed = flags | names | blanks
    is_grid = flags and names and (says_columns or (typed and len(flags) > 1))
    return (fixed, typed) if is_grid else (set(), set())
