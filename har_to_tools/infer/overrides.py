"""`overrides.toml`: the user's corrections, which last across runs."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from har_to_tools.catalog.aliases import NAME
from har_to_tools.catalog.model import Operation
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.files import read_toml
from har_to_tools.infer.segments import PARAMETER, pieces

FILE_NAME = "overrides.toml"
_SLOT = re.compile(r"\{([A-Za-z_]\w*)\}", re.A)


@dataclass(frozen=True)
class Overrides:
    templates: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)  # pieces, and parameter names
    hide: tuple[str, ...] = ()
    rename: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        settings = read_toml(path)
        for key, value in settings.items():
            if key not in (valid := ("templates", "hide", "rename")):
                raise InputError(f"{path}: '{key}' is not a setting.{did_you_mean(key, valid)}")
            if not isinstance(value, dict if key == "rename" else list) or not all(
                isinstance(item, str) for item in (value.values() if isinstance(value, dict) else value)
            ):
                raise InputError(f"{path}: '{key}' must be a {'table' if key == 'rename' else 'list'} of strings.")
        for name in settings.get("rename", {}).values():
            if not NAME.fullmatch(name):
                raise InputError(f"{path}: rename: '{name}' must be 1 to 64 letters, digits, '_' or '-'.")
        templates = dict(_template(text, path) for text in settings.get("templates", ()))
        return cls(templates, tuple(settings.get("hide", ())), settings.get("rename", {}))

    @classmethod
    def of_folder(cls, folder: Path | None) -> Self:
        return cls.load(folder / FILE_NAME) if folder and (folder / FILE_NAME).is_file() else cls()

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
        for one in operations:
            name = self.rename.get(one.name) or self.rename.get(one.target) or one.name
            if not self.hides(one.name, name, one.target):
                names[one.name] = name
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise InputError(f"The overrides give {count} operations the name '{name}'.")
        return names

    def hides(self, *names: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.hide for name in names)


def _template(text: str, path: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    parts = [piece for segment in text.split("/") if segment for piece in pieces(unquote(segment))]
    names = tuple(slot[1] for part in parts if (slot := _SLOT.fullmatch(part)))
    if not text.startswith("/") or len(set(names)) != text.count("{"):
        raise InputError(f"{path}: templates: '{text}' must look like /users/{{user_id}}, with distinct names.")
    return tuple(PARAMETER if _SLOT.fullmatch(part) else part for part in parts), names
