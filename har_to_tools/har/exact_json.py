"""JSON numbers that keep their digits, for the arguments and results of calls."""

from decimal import Decimal, InvalidOperation
from typing import Any, Self

import msgspec


class ExactNumber(float):
    """A float that remembers how it was written, such as `1.10` or `12345678901234567.89`. `str` gives that text."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text

    @property
    def fits_float(self) -> bool:
        """Whether a plain float is written with the same value, as `1.1` is for `1.10`."""
        try:
            return Decimal(float.__repr__(self)) == Decimal(self.text)
        except InvalidOperation:  # an absurd exponent
            return False

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


def read_number(text: str) -> float:
    """Read a JSON number. It is a plain float if that is written in the same way."""
    number = float(text)
    return number if "e" not in text and repr(number) == text else ExactNumber(text)


def write_json(value: Any) -> str:
    """Return compact JSON in which every number has its own digits. Raises `UnicodeEncodeError` for invalid text."""
    return msgspec.json.encode(value, enc_hook=_convert).decode()


def _convert(value: Any) -> Any:
    if isinstance(value, ExactNumber):
        return msgspec.Raw(value.text.encode())
    for base in (float, int, str):  # a subclass, such as NumPy's
        if isinstance(value, base):
            return base(value)
    raise TypeError(f"JSON cannot represent {type(value).__name__}")
