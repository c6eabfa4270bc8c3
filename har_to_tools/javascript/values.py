"""What an expression is known to be without running it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, product

from tree_sitter import Node

from har_to_tools.javascript.script import Script

MAX_CHOICES = 8
_MAX_TEXT = 2_000


@dataclass(frozen=True)
class Hole:
    """Unknown until the app runs. `name` is what the code calls it, if minifying left that."""

    name: str = ""


@dataclass(frozen=True)
class Text:
    parts: tuple[str | Hole, ...]

    @property
    def fixed(self) -> str | None:
        """The string, if all of it is known."""
        return None if any(isinstance(part, Hole) for part in self.parts) else self.outline

    @property
    def outline(self) -> str:
        """With NUL for each hole."""
        return "".join(part if isinstance(part, str) else "\0" for part in self.parts)


@dataclass(frozen=True)
class Constant:
    value: int | float | bool | None


@dataclass(frozen=True)
class Choice:
    options: tuple["Value", ...]


@dataclass(frozen=True)
class Array:
    items: tuple["Value", ...]


@dataclass(frozen=True, eq=False)
class Frame:
    """A script, with the arguments of the calls that are being followed, by the id of each function's node."""

    script: Script
    arguments: dict[int, tuple["Value", ...]] = field(default_factory=dict)
    this: "Value | None" = None

    def calling(self, function: Node, arguments: Iterable["Value"], this: "Value | None") -> "Frame":
        keeps_this = this is None or function.type == "arrow_function"
        return Frame(self.script, self.arguments | {function.id: tuple(arguments)}, self.this if keeps_this else this)


@dataclass(frozen=True)
class Written:
    """An object, function or class, as it stands in the code."""

    node: Node
    frame: Frame


@dataclass(frozen=True)
class Instance:
    of: Written
    arguments: tuple["Value", ...] | None = None


@dataclass(frozen=True)
class Merged:
    """Objects laid over each other; the last wins."""

    layers: tuple["Value", ...]


@dataclass(frozen=True)
class Client:
    """An HTTP client that was made with a base URL."""

    base: "Value"


@dataclass(frozen=True)
class Module:
    script: Script
    factory: Node | None = None  # of a webpack module


Value = Hole | Text | Constant | Choice | Array | Written | Instance | Merged | Client | Module
UNDEFINED = Constant(None)


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def either(values: Iterable[Value]) -> Value:
    options = tuple(dict.fromkeys(option for value in values for option in options_of(value)))[:MAX_CHOICES]
    return options[0] if len(options) == 1 else Choice(options) if options else UNDEFINED


def fixed(value: Value) -> str | None:
    if isinstance(value, Constant) and type(value.value) is int:
        return str(value.value)
    return value.fixed if isinstance(value, Text) else None


def texts(value: Value) -> list[Text]:
    return [option for option in options_of(value) if isinstance(option, Text)]


def joined(values: Iterable[Value]) -> Value:
    results = []
    for chosen in islice(product(*map(options_of, values)), MAX_CHOICES):
        parts: list[str | Hole] = []
        for part in (part for value in chosen for part in _parts(value)):
            if isinstance(part, str) and parts and isinstance(parts[-1], str):
                parts[-1] = (parts[-1] + part)[:_MAX_TEXT]
            elif part:
                parts.append(part)
        results.append(Text(tuple(parts[:64])))
    return either(results)


def _parts(value: Value) -> tuple[str | Hole, ...]:
    if isinstance(value, Text):
        return value.parts
    text = fixed(value)
    return (value if isinstance(value, Hole) else Hole(),) if text is None else (text,)
