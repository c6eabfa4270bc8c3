"""The values that the evaluator works with: what is known of an expression without running it."""

from collections.abc import Iterable
from itertools import islice, product

from msgspec import Struct

from har_to_tools.javascript.script import Script
from har_to_tools.javascript.tree import Node

GAP = "\0"  # stands for an unknown part in `Text.outline`; regular expressions write it as \0
_MAX_CHOICES = 8
_MAX_TEXT_LENGTH = 2_000
_MAX_TEXT_PARTS = 64


class Unknown(Struct, frozen=True):
    """A value that is only known when the app runs. `name` is its name in the code, if minifying kept that."""

    name: str = ""


class Text(Struct, frozen=True):
    """A string, of which some parts may be unknown."""

    parts: tuple[str | Unknown, ...]

    @property
    def known(self) -> str | None:
        """The string, if all of it is known."""
        outline = self.outline
        return None if GAP in outline and any(isinstance(part, Unknown) for part in self.parts) else outline

    @property
    def outline(self) -> str:
        """The string, with `GAP` for each unknown part."""
        return "".join([part if isinstance(part, str) else GAP for part in self.parts])


class Constant(Struct, frozen=True):
    """A number or a boolean. None stands for both `null` and `undefined`."""

    value: int | float | bool | None


class Choice(Struct, frozen=True, cache_hash=True):
    """Any of several values, such as the two branches of a condition."""

    options: tuple["Value", ...]


class Array(Struct, frozen=True, cache_hash=True):
    """The values of an array literal."""

    items: tuple["Value", ...]


class Frame(Struct, frozen=True, eq=False):
    """The context of an expression: its script, and the arguments of the calls that are being followed."""

    script: Script
    arguments: dict[Node, tuple["Value", ...]] = {}  # by function
    this: "Value | None" = None
    variables: dict[Node, tuple["Value", int]] = {}  # by initialiser, with the steps that each took

    def enter(self, function: Node, arguments: Iterable["Value"], this: "Value | None") -> "Frame":
        """Return the frame for the body of `function`, when it is called with these arguments."""
        keeps_this = this is None or function.type == "arrow_function"
        return Frame(self.script, self.arguments | {function: tuple(arguments)}, self.this if keeps_this else this)


class Definition(Struct, frozen=True):
    """An object literal, a function or a class. What is inside it is evaluated on demand."""

    node: Node
    frame: Frame


class Instance(Struct, frozen=True, cache_hash=True):
    """An instance of a class, with the arguments of its constructor if they are known."""

    cls: Definition
    arguments: tuple["Value", ...] | None = None


class MergedObject(Struct, frozen=True, cache_hash=True):
    """Objects merged by spreading or by `Object.assign`. The last one wins."""

    layers: tuple["Value", ...]


class ConfiguredClient(Struct, frozen=True):
    """An HTTP client that was created with a base URL, as by `axios.create`."""

    base_url: "Value"


class Module(Struct, frozen=True):
    """An ES module, or a webpack module inside a script."""

    script: Script
    factory: Node | None = None  # the function that defines a webpack module


Value = Unknown | Text | Constant | Choice | Array | Definition | Instance | MergedObject | ConfiguredClient | Module
UNDEFINED = Constant(None)
NAMELESS = Unknown()


def options_of(value: Value) -> tuple[Value, ...]:
    """Return each value that `value` may be."""
    return value.options if isinstance(value, Choice) else (value,)


def texts_of(value: Value) -> list[Text]:
    """Return each string that `value` may be."""
    if isinstance(value, Choice):
        return [option for option in value.options if isinstance(option, Text)]
    return [value] if isinstance(value, Text) else []


def any_of(values: Iterable[Value]) -> Value:
    """Return a value that may be any of `values`."""
    values = tuple(values)
    if len(values) == 1 and not isinstance(values[0], Choice):
        return values[0]
    options = tuple({option: None for value in values for option in options_of(value)})[:_MAX_CHOICES]
    if len(options) == 1:
        return options[0]
    return Choice(options) if options else UNDEFINED


def known_string(value: Value) -> str | None:
    """Return a fully known string, or an integer as a string. Any other value gives None."""
    if isinstance(value, Constant) and type(value.value) is int:
        return str(value.value)
    return value.known if isinstance(value, Text) else None


def concatenate(values: Iterable[Value]) -> Value:
    """Join values into a string. Choices among them give one string for each combination."""
    results = []
    for combination in islice(product(*map(options_of, values)), _MAX_CHOICES):
        parts: list[str | Unknown] = []
        for value in combination:
            for part in _string_parts(value):
                if isinstance(part, str) and parts and isinstance(parts[-1], str):
                    parts[-1] = (parts[-1] + part)[:_MAX_TEXT_LENGTH]
                elif part:
                    parts.append(part)
        results.append(Text(tuple(parts[:_MAX_TEXT_PARTS])))
    return any_of(results)


def _string_parts(value: Value) -> tuple[str | Unknown, ...]:
    if isinstance(value, Text):
        return value.parts
    if isinstance(value, Unknown):
        return (value,)
    string = known_string(value)
    return (Unknown(),) if string is None else (string,)
