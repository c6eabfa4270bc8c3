"""The content of a Nexacro request or response, in any of its formats. Values are text, as they are on the wire."""

from dataclasses import dataclass, field
from typing import Literal

Format = Literal["ssv", "xml", "json"]
Values = dict[str, str | None]  # by column name
TypedValues = dict[str, tuple[str, str | None]]  # the type and the value, by name

NAMESPACE = "http://www.nexacroplatform.com/platform/dataset"
STRING = "STRING"
ROW_TYPE = "_RowType_"
NORMAL, UPDATED, ORIGINAL = "N", "U", "O"


@dataclass
class DatasetRow:
    """A row of a dataset, with its state."""

    values: Values
    state: str = NORMAL  # N normal, I inserted, U updated, D deleted
    original: Values | None = None  # the values of an updated row before the change


@dataclass
class Dataset:
    """A named table with typed columns."""

    name: str
    columns: dict[str, str] = field(default_factory=dict)  # the type of each column
    constants: TypedValues = field(default_factory=dict)  # columns with the same value in every row
    rows: list[DatasetRow] = field(default_factory=list)

    @property
    def types(self) -> dict[str, str]:
        """The type of every column, including the constant ones."""
        return self.columns | {name: type_name for name, (type_name, _) in self.constants.items()}

    def values_of(self, row: DatasetRow) -> Values:
        """The row's value for every column, including the constant ones."""
        constants = {name: value for name, (_, value) in self.constants.items()}
        return {name: row.values.get(name) for name in self.columns} | constants

    def add_row(self, state: str, values: Values) -> None:
        """Add a row as SSV and JSON give it: there, the original of an updated row is the next row."""
        last = self.rows[-1] if self.rows else None
        if state == ORIGINAL and last and last.state == UPDATED and last.original is None:
            last.original = values
        else:
            self.rows.append(DatasetRow(values, state))

    def flat_rows(self) -> list[tuple[str, Values]]:
        """The state and the values of each row, with the original of an updated row as the next row."""
        rows = []
        for row in self.rows:
            rows.append((row.state, row.values))
            if row.original is not None:
                rows.append((ORIGINAL, row.original))
        return rows


@dataclass
class Payload:
    """A whole request or response body: its variables and its datasets."""

    format: Format
    variables: TypedValues = field(default_factory=dict)
    datasets: list[Dataset] = field(default_factory=list)
    charset: str = "utf-8"
    namespace: str = NAMESPACE


def normalise_type(name: object) -> str:
    """The name of a type in upper case. A missing type is STRING."""
    return str(name or STRING).upper()
