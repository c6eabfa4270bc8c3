"""Tables of settings, which are checked against their annotations.

Every `call` reads settings, and importing pydantic would take a third of its time. msgspec stops at the first mistake,
and names no key of a dictionary.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    NoReturn,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.secret import Secret

Location = tuple[str | int, ...]

_NOT_A_TABLE = "must be a table"
_TRUE = ("true", "t", "yes", "y", "on", "1")
_FALSE = ("false", "f", "no", "n", "off", "0")


class Problem(NamedTuple):
    """A mistake in a table. Its `reason` never quotes a secret."""

    location: Location
    reason: str  # what follows the key in a sentence
    value: Any = None
    is_of_whole_table: bool = False  # further settings might put it right
    unknown_in: "type[Settings] | None" = None  # the table, if it has no such key

    def key(self, parent_keys: Location = ()) -> str:
        parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in (*parent_keys, *self.location))
        return "".join(parts).lstrip(".")

    def describe(self, parent_keys: Location = ()) -> str:
        key = self.key(parent_keys)
        reason = f"must be a table, written [{key}]" if self.reason == _NOT_A_TABLE else self.reason
        return f"{key} {reason}{'' if reason.endswith(('.', '?')) else '.'}"


class SettingsError(InputError, ValueError):
    """A table of settings has mistakes."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(problem.describe().lstrip() for problem in problems))
        self.problems = problems


class Before(NamedTuple):
    """In an annotation, changes a value before its type is checked. A plain function there gets it afterwards."""

    change: Callable[[Any], Any]


def within(
    *, above: float | None = None, least: float | None = None, most: float | None = None
) -> Callable[..., float]:
    def check(number: float) -> float:
        if most is not None and not number <= most:
            raise ValueError(f"must be less than or equal to {most}")
        if above is not None and not number > above:
            raise ValueError(f"must be greater than {above}")
        if least is not None and not number >= least:
            raise ValueError(f"must be greater than or equal to {least}")
        return number

    return check


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Settings:
    """The base of every table of settings. It cannot be changed. Raises `SettingsError`, also for an unknown key."""

    types: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls.types = getattr(cls, "types", {}) | cls.__annotations__

    def __init__(self, /, **table: Any) -> None:
        vars(self).update(vars(self.from_table(table)))

    @classmethod
    def from_table(cls, table: Mapping[str, Any], folder: Path = Path()) -> Self:
        """Its paths are relative to `folder`."""
        problems: list[Problem] = []
        values = {}
        for name, kind in cls.types.items():
            if name in table:
                values[name] = _read_part(name, kind, table[name], folder, problems)
            elif hasattr(cls, name):
                values[name] = copy(getattr(cls, name))
            else:
                problems.append(Problem((name,), "is required", is_of_whole_table=True))
        problems += [Problem((name,), "is not a setting", unknown_in=cls) for name in table if name not in cls.types]
        if problems:
            raise SettingsError(problems)
        settings = object.__new__(cls)
        vars(settings).update(values)
        try:
            return settings._finish(table)
        except ValueError as error:
            raise SettingsError([Problem((), str(error), is_of_whole_table=True)]) from None

    def _finish(self, table: Mapping[str, Any]) -> Self:
        """Check what concerns several settings, each of which is valid. Raises `ValueError`."""
        return self

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these values, which are not checked."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def without_defaults(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: value for name, value in self if value != getattr(type(self), name, NotImplemented)}

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(vars(self).items())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self)})"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} cannot be changed. Use `replace`.")


def _read_part(key: str | int, kind: Any, value: Any, folder: Path, problems: list[Problem]) -> Any:
    """Read one value of a table or a list. Its mistakes are added to `problems`, so that all are reported at once."""
    try:
        return _read(kind, value, folder)
    except SettingsError as error:
        problems += [problem._replace(location=(key, *problem.location)) for problem in error.problems]
    except ValueError as error:
        problems.append(Problem((key,), str(error), value))
    return None


def _read(kind: Any, value: Any, folder: Path) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _read_annotated(arguments[0], arguments[1:], value, folder)
    if origin in (Union, UnionType):  # always with None
        return None if value is None else _read(arguments[0], value, folder)
    if origin is Literal:
        if (choice := str(value).lower()) not in arguments:
            raise ValueError(f"must be one of {', '.join(arguments)}.{did_you_mean(choice, arguments)}")
        return choice
    if origin is tuple:
        if isinstance(value, str | bytes | Mapping | Settings) or not isinstance(value, Iterable):
            raise ValueError('must be a list, such as ["..."]')
        return tuple(_read_parts(enumerate(value), arguments[0], folder).values())
    if origin is dict:
        return _read_parts(_as_table(value).items(), arguments[1], folder)
    if kind is Path:
        if not isinstance(value, str | PathLike):
            raise ValueError("must be a path")
        return folder / Path(value).expanduser()
    if kind in _SCALARS:
        return _SCALARS[kind](value)
    if kind is Any or isinstance(value, kind):
        return value
    return kind.from_table(_as_table(value), folder) if issubclass(kind, Settings) else kind.parse(str(value))


def _read_annotated(kind: Any, steps: tuple[Any, ...], value: Any, folder: Path) -> Any:
    for step in steps:
        if isinstance(step, Before):
            value = step.change(value)
    result = _read(kind, value, folder)
    try:
        for step in steps:
            if not isinstance(step, Before):
                result = step(result)
    except ValueError as error:
        raise SettingsError([Problem((), str(error), value, is_of_whole_table=isinstance(value, Mapping))]) from None
    return result


def _read_parts(parts: Iterable[tuple[str | int, Any]], kind: Any, folder: Path) -> dict[str | int, Any]:
    problems: list[Problem] = []
    values = {key: _read_part(key, kind, value, folder, problems) for key, value in parts}
    if problems:
        raise SettingsError(problems)
    return values


def _as_table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(_NOT_A_TABLE)
    return value


def _as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be a valid string")
    return value if isinstance(value, str) else str(value)


def _as_secret(value: Any) -> Secret:
    is_wrapped = hasattr(value, "get_secret_value")  # by us, or by pydantic
    return Secret(_as_text(value.get_secret_value() if is_wrapped else value))


# A number or a flag may be a text, because it may come from an environment variable.
def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must be a valid number") from None


def _as_integer(value: Any) -> int:
    with suppress(ValueError):
        if (number := _as_number(value)).is_integer():
            return int(number)
    raise ValueError("must be a valid integer")


def _as_flag(value: Any) -> bool:
    word = str(int(value) if value in (0, 1) else value).lower()
    if word not in (*_TRUE, *_FALSE):
        raise ValueError("must be a valid boolean")
    return word in _TRUE


_SCALARS: dict[type, Callable[[Any], Any]] = {
    str: _as_text,
    Secret: _as_secret,
    float: _as_number,
    int: _as_integer,
    bool: _as_flag,
}
