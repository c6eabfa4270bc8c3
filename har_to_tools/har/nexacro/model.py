"""What a Nexacro request or response holds, whichever format it travels in. Values are text, as on the wire."""

from dataclasses import dataclass, field
from typing import Literal

Format = Literal["ssv", "xml", "json"]
Values = dict[str, str | None]

NAMESPACE = "http://www.nexacroplatform.com/platform/dataset"
STRING = "STRING"
ROW_TYPE = "_RowType_"
NORMAL, UPDATED, ORIGINAL = "N", "U", "O"


@dataclass
class Row:
    values: Values
    state: str = NORMAL  # N normal, I inserted, U updated, D deleted
    original: Values | None = None  # of an updated row


@dataclass
class Dataset:
    name: str
    columns: dict[str, str] = field(default_factory=dict)  # the type of each
    constants: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # type and value, for all rows
    rows: list[Row] = field(default_factory=list)

    @property
    def types(self) -> dict[str, str]:
        return self.columns | {name: kind for name, (kind, _) in self.constants.items()}

    def values_of(self, row: Row) -> Values:
        """Every column, the constant ones too."""
        constants = {name: value for name, (_, value) in self.constants.items()}
        return {name: row.values.get(name) for name in self.columns} | constants

    def add(self, state: str, values: Values) -> None:
        """SSV and JSON write the original of an updated row as the row after it."""
        last = self.rows[-1] if self.rows else None
        if state == ORIGINAL and last and last.state == UPDATED and last.original is None:
            last.original = values
        else:
            self.rows.append(Row(values, state))

    def flat_rows(self) -> list[tuple[str, Values]]:
        pairs = (pair for row in self.rows for pair in ((row.state, row.values), (ORIGINAL, row.original)))
        return [(state, values) for state, values in pairs if values is not None]


@dataclass
class Payload:
    format: Format
    variables: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # type and value
    datasets: list[Dataset] = field(default_factory=list)
    charset: str = "utf-8"
    namespace: str = NAMESPACE


def type_named(name: object) -> str:
    return str(name or STRING).upper()
