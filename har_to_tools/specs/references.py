"""The parts of a JSON or YAML spec, read leniently, with `$ref` followed within and across files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.errors import InputError
from har_to_tools.specs.documents import Document, Files


@dataclass(slots=True)
class Part:
    """A value, and the file that its references start from. What is missing or of the wrong type reads as empty."""

    value: Any
    document: Document
    files: Files
    address: tuple[str, ...] = ()  # the keys to it, if a reference led here

    @classmethod
    def root(cls, files: Files) -> "Part":
        return cls(files.root.value, files.root, files)

    @property
    def fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def reference(self) -> str:
        return self.text("$ref")

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "Part":
        return self.holding(self.fields.get(key))

    def holding(self, value: Any) -> "Part":
        return Part(value, self.document, self.files)

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def each(self) -> list["Part"]:
        return [self.holding(one) for one in self.value] if isinstance(self.value, list) else []

    def items(self) -> Iterator[tuple[str, "Part"]]:
        return ((key.encode(errors="replace").decode(), self.holding(one)) for key, one in self.fields.items())

    def followed(self) -> "Part":
        """What it refers to in the end, or itself."""
        part, seen = self, set()
        while part.reference:
            if id(part.value) in seen:
                return self.holding(None)
            seen.add(id(part.value))
            part = part._target()
        return part

    def _target(self) -> "Part":
        file, _, pointer = self.reference.partition("#")
        keys = tuple(pointer_keys(unquote(pointer)))
        try:
            document = self.files.load(file, self.document.url) if file else self.document
            value = document.value
            for key in keys:
                value = value[int(key)] if isinstance(value, list) else value[key]
            if value is None or (pointer and not keys):
                raise LookupError
        except (InputError, LookupError, TypeError, ValueError) as error:
            why = error if isinstance(error, InputError) else "it leads nowhere"
            self.files.note(f"The reference {self.reference.partition('?')[0][:120]} is left untyped: {why}.")
            self.files.lacks_a_file |= bool(file)
            return self.holding(None)
        return Part(value, document, self.files, keys or (document.name.rpartition("/")[2].rpartition(".")[0],))
