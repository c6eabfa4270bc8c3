"""`overrides.toml`: the user's corrections, which last across runs."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import msgspec

from har_to_tools.catalog.aliases import NAME
from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.files import read_toml
from har_to_tools.infer.segments import PARAMETER, join, pieces
from har_to_tools.privacy.removal import without_fields

FILE_NAME = "overrides.toml"
_SLOT = re.compile(r"\{([A-Za-z_]\w*)\}", re.A)


@dataclass(frozen=True)
class Overrides:
    templates: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)  # pieces, and parameter names
    hide: tuple[str, ...] = ()
    rename: dict[str, str] = field(default_factory=dict)
    hide_fields: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # names that are the API's, whatever they look like
    _matched: set[tuple[str, str]] = field(default_factory=set, compare=False)  # a copy shares it

    @classmethod
    def load(cls, path: Path) -> Self:
        settings = read_toml(path)
        for key, value in settings.items():
            if key not in (valid := ("templates", "hide", "hide_fields", "keep", "rename")):
                raise InputError(f"{path}: '{key}' is not a setting.{did_you_mean(key, valid)}")
            if not isinstance(value, dict if key == "rename" else list) or not all(
                isinstance(item, str) for item in (value.values() if isinstance(value, dict) else value)
            ):
                raise InputError(f"{path}: '{key}' must be a {'table' if key == 'rename' else 'list'} of strings.")
        for name in settings.get("rename", {}).values():
            if not NAME.fullmatch(name):
                raise InputError(f"{path}: rename: '{name}' must be 1 to 64 letters, digits, '_' or '-'.")
        templates = dict(_template(text, path) for text in settings.get("templates", ()))
        lists = {key: tuple(settings.get(key, ())) for key in ("hide", "hide_fields", "keep")}
        return cls(templates, lists["hide"], settings.get("rename", {}), lists["hide_fields"], lists["keep"])

    @classmethod
    def of_folder(cls, folder: Path | None) -> Self:
        return cls.load(folder / FILE_NAME) if folder and (folder / FILE_NAME).is_file() else cls()

    @property
    def declared(self) -> set[str]:
        """The names that the user vouches for."""
        return {
            *self.keep,
            *self.rename.values(),
            *self.parameter_names,
            *(piece for template in self.templates for piece in template),
        }

    @property
    def parameter_names(self) -> set[str]:
        return {name for names in self.templates.values() for name in names}

    def keeps_literal(self, before: tuple[str, ...], piece: str) -> bool:
        return any(
            all(mine in (theirs, PARAMETER) for mine, theirs in zip(template, before, strict=False))
            for template in self.templates
            if template[len(before) : len(before) + 1] == (piece,)
        )

    def shown_names(self, operations: Iterable[Operation]) -> dict[str, str]:
        """For each that is not hidden, by its present name, what it is to be called."""
        names = {}
        for operation in operations:
            keys = (operation.name, operation.target)
            # One that an earlier run renamed has its new name already.
            self._matched.update(("rename", key) for key, new in self.rename.items() if key in keys or new in keys)
            name = self.rename.get(operation.name) or self.rename.get(operation.target) or operation.name
            if not self.hides(operation.name, name, *_addresses(operation)):
                names[operation.name] = name
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise InputError(f"The overrides give {count} operations the name '{name}'.")
        return names

    def hides(self, *names: str) -> bool:
        return self._matches("hide", self.hide, names)

    def _hides_field(self, name: str, holder: str) -> bool:
        """`holder` is the field, type or operation that has it."""
        return self._matches("hide_fields", self.hide_fields, (name, f"{holder}.{name}"))

    def without_hidden_fields(self, catalog: Catalog) -> Catalog:
        return without_fields(catalog, self._hides_field) if self.hide_fields else catalog

    def unmatched(self, catalog: Catalog) -> list[str]:
        """A sentence for each override that has had no effect. Ask once they have been applied."""
        paths = [_pieces(operation.path) for operation in catalog.operations] if self.templates else []
        templates = [
            _as_written(template, names)
            for template, names in self.templates.items()
            if not any(path[: len(template)] == template for path in paths)
        ]
        text = unquote(msgspec.json.encode(catalog).decode()) if self.keep else ""
        settings: dict[str, Iterable[str]] = {
            "templates": templates,
            "hide": self.hide,
            "hide_fields": self.hide_fields,
            "keep": [name for name in self.keep if name not in text],
            "rename": self.rename,
        }
        return [
            f"The override {setting} = '{value}' matched nothing."
            for setting, values in settings.items()
            for value in values
            if (setting, value) not in self._matched
        ]

    def _matches(self, setting: str, patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
        spelled = [_comparable(name) for name in names] if patterns else []
        found = [pattern for pattern in patterns if any(map(_compiled(pattern).fullmatch, spelled))]
        self._matched.update((setting, pattern) for pattern in found)
        return bool(found)


def _addresses(operation: Operation) -> Iterator[str]:
    """The ways to name it by where it is: with or without its method and call, or by a path above it."""
    path, call = operation.path.rstrip("/"), operation.binding.call
    for address in (path, operation.origin + path):
        yield from (f"{operation.method} {address}", f"{operation.method} {address} {call}", f"{address} {call}")
    yield from accumulate(path.split("/"), lambda above, segment: f"{above}/{segment}")
    yield from (operation.target, call)


def _comparable(text: str) -> str:
    """Letter case, escapes, a last slash and the names of a path's parameters make no difference."""
    return SLOT.sub("{}", unquote(text)).strip().rstrip("/").casefold()


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    """As a pattern with `*`, and as it is: a field may well be named `filter[name]`."""
    return re.compile(f"(?!$)(?:{re.escape(_comparable(pattern))}|{fnmatch.translate(_comparable(pattern))})")


def _as_written(template: tuple[str, ...], names: tuple[str, ...]) -> str:
    slots = iter(names)
    return join([f"{{{next(slots)}}}" if piece == PARAMETER else piece for piece in template])


def _pieces(path: str) -> tuple[str, ...]:
    parts = (piece for segment in path.split("/") if segment for piece in pieces(unquote(segment)))
    return tuple(PARAMETER if SLOT.fullmatch(part) else part for part in parts)


def _template(text: str, path: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    parts = [piece for segment in text.split("/") if segment for piece in pieces(unquote(segment))]
    names = tuple(slot[1] for part in parts if (slot := _SLOT.fullmatch(part)))
    if not text.startswith("/") or len(set(names)) != text.count("{"):
        raise InputError(f"{path}: templates: '{text}' must look like /users/{{user_id}}, with distinct names.")
    return tuple(PARAMETER if _SLOT.fullmatch(part) else part for part in parts), names
