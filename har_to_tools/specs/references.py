"""Lenient access to a JSON or YAML spec, with `$ref` resolved within and across files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.errors import InputError
from har_to_tools.specs.documents import SpecDocument, SpecFiles

_MAX_REFERENCE_SHOWN = 120


@dataclass(slots=True)
class SpecNode:
    """A value in a spec. Anything that is missing or has the wrong type reads as empty, and raises no error."""

    value: Any
    document: SpecDocument  # the file that holds it, which its references are relative to
    files: SpecFiles
    pointer: tuple[str, ...] = ()  # if a reference led here: its keys, or the file's stem for a whole file

    @classmethod
    def root(cls, files: SpecFiles) -> "SpecNode":
        return cls(files.root.value, files.root, files)

    @property
    def fields(self) -> dict[str, Any]:
        """The raw fields of an object."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def reference(self) -> str:
        return self.text("$ref")

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "SpecNode":
        return self._wrap(self.fields.get(key))

    def text(self, key: str) -> str:
        """Return a field that is a string."""
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def flag(self, key: str) -> bool:
        """Return whether a field is `true`."""
        return self.fields.get(key) is True

    def elements(self) -> list["SpecNode"]:
        """Return the elements of an array."""
        return [self._wrap(element) for element in self.value] if isinstance(self.value, list) else []

    def strings(self) -> list[str]:
        """Return the elements of an array that are strings."""
        return [element.value for element in self.elements() if isinstance(element.value, str)]

    def items(self) -> Iterator[tuple[str, "SpecNode"]]:
        """Yield the fields of an object. In a key, a surrogate that UTF-8 cannot hold becomes `?`."""
        for key, value in self.fields.items():
            yield key.encode(errors="replace").decode(), self._wrap(value)

    def values(self) -> list["SpecNode"]:
        """Return the values of an object's fields."""
        return [self._wrap(value) for value in self.fields.values()]

    def resolve(self) -> "SpecNode":
        """Follow references until a node is not a reference. A broken or circular reference gives an empty node."""
        node = self
        seen = set()
        while node.reference:
            if id(node.value) in seen:
                return self._wrap(None)
            seen.add(id(node.value))
            node = node._follow_reference()
        return node

    def _follow_reference(self) -> "SpecNode":
        file, _, fragment = self.reference.partition("#")
        keys = tuple(pointer_keys(unquote(fragment)))
        try:
            document = self.files.load(file, self.document.url) if file else self.document
            value = document.value
            for key in keys:
                value = value[int(key)] if isinstance(value, list) else value[key]
            if value is None or (fragment and not keys):
                raise LookupError
        except (InputError, LookupError, TypeError, ValueError) as error:
            reason = error if isinstance(error, InputError) else "its target does not exist"
            shown = self.reference.partition("?")[0][:_MAX_REFERENCE_SHOWN]
            self.files.add_note(f"The reference {shown} is left untyped: {reason}.")
            if file:
                self.files.has_missing_file = True
            return self._wrap(None)
        if not keys:
            file_name = document.name.rpartition("/")[2]
            keys = (file_name.rpartition(".")[0],)
        return SpecNode(value, document, self.files, keys)

    def _wrap(self, value: Any) -> "SpecNode":
        return SpecNode(value, self.document, self.files)
