"""`overrides.toml`: the user's corrections, which apply to every run."""

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.aliases import NAME
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation
from har_to_tools.errors import InputError, OverridesError, did_you_mean
from har_to_tools.files import read_toml
from har_to_tools.infer.corrections import Correction, correct_operation, read_corrections, without_corrections
from har_to_tools.infer.paths.segments import PARAMETER, join_segments, split_segment
from har_to_tools.privacy.removal import remove_fields, trim_query_schemas

FILE_NAME = "overrides.toml"
_SETTINGS = ("templates", "hide", "hide_fields", "keep", "rename", "operations")
_NAMED_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}", re.A)


@dataclass(frozen=True)
class Overrides:
    """The settings in `overrides.toml`. It remembers which of them matched, so that the others can be reported."""

    templates: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)  # parameter names, by segments
    hide: tuple[str, ...] = ()
    rename: dict[str, str] = field(default_factory=dict)
    hide_fields: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # names that belong to the API, even if they look like data
    corrections: dict[str, Correction] = field(default_factory=dict)  # by the operation's name or target
    mentioned: tuple[str, ...] = ()  # how the file refers to operations; it stays in a copy without those settings
    # Pairs of a setting and one of its values. A copy made by `dataclasses.replace` shares this set.
    _matched: set[tuple[str, str]] = field(default_factory=set, compare=False)
    _failed_corrections: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file. Raises `OverridesError` if it is not valid."""
        try:
            settings = read_toml(path)
            _validate_settings(settings, path)
            return cls(
                templates=dict(_parse_template(text, path) for text in settings.get("templates", ())),
                hide=tuple(settings.get("hide", ())),
                rename=settings.get("rename", {}),
                hide_fields=tuple(settings.get("hide_fields", ())),
                keep=tuple(settings.get("keep", ())),
                corrections=read_corrections(settings.get("operations", {}), f"{path}: operations"),
                mentioned=(*settings.get("hide", ()), *settings.get("rename", {}), *settings.get("operations", {})),
            )
        except InputError as error:
            raise OverridesError(str(error)) from None

    @classmethod
    def load_from_folder(cls, folder: Path | None) -> Self:
        """Read the file in an output folder, if there is one."""
        return cls.load(folder / FILE_NAME) if folder and (folder / FILE_NAME).is_file() else cls()

    @property
    def declared_names(self) -> set[str]:
        """The names that the user wrote, and that may therefore be published."""
        segments = (segment for template in self.templates for segment in template)
        return {*self.keep, *self.rename.values(), *self.parameter_names, *segments}

    @property
    def parameter_names(self) -> set[str]:
        return {name for names in self.templates.values() for name in names}

    def keeps_literal(self, prefix: tuple[str, ...], segment: str) -> bool:
        """Whether a template has this segment as a literal after this prefix."""
        depth = len(prefix)
        for template in self.templates:
            if len(template) > depth and template[depth] == segment:
                pairs = zip(template, prefix, strict=False)
                if all(expected in (actual, PARAMETER) for expected, actual in pairs):
                    return True
        return False

    def resolve_names(self, operations: Iterable[Operation]) -> dict[str, str]:
        """Map the current name of each operation that is not hidden to its final name."""
        names = {}
        keys: set[str] = set()
        for operation in operations:
            target = operation.target
            keys.update((operation.name, target))
            name = self.rename.get(operation.name) or self.rename.get(target) or operation.name
            if not (self.hide and self.hides(operation.name, name, *_ways_to_refer_to(operation))):
                names[operation.name] = name
        # An earlier run may have renamed it already.
        self._matched.update(("rename", old) for old, new in self.rename.items() if old in keys or new in keys)
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise OverridesError(f"The overrides give {count} operations the name '{name}'.")
        return names

    def hides(self, *names: str) -> bool:
        """Whether a pattern in `hide` matches any of these names of an operation."""
        return self._matches("hide", self.hide, names)

    def remove_hidden_fields(self, catalog: Catalog) -> Catalog:
        """Return the catalog without the fields that `hide_fields` matches."""
        if self.hide_fields:
            catalog = remove_fields(catalog, self._hides_field)
        if self.hide or self.hide_fields:
            catalog = trim_query_schemas(catalog, self._hides_field)
        return replace(catalog, has_hidden_fields=bool(self.hide_fields))

    def correct(self, catalog: Catalog, denied: Collection[str] = ()) -> Catalog:
        """Return the catalog with these corrections and no earlier ones. The `denied` operations stay writes."""
        catalog = without_corrections(catalog)
        operations = {operation.name: operation for operation in catalog.operations}
        self._failed_corrections.clear()
        for key, correction in self.corrections.items():
            names = [
                name for name, found in operations.items() if name == self.rename.get(key, key) or found.target == key
            ]
            if not names:
                self._failed_corrections.append(f"operations.{key} matched nothing.{did_you_mean(key, operations)}")
            for name in names:
                allowed = correction._replace(effect=None) if name in denied else correction
                if name in denied and correction.effect == "read":
                    self._failed_corrections.append(f"operations.{key}.effect had no effect: a deny rule matches it.")
                operations[name], failures = correct_operation(operations[name], catalog, allowed)
                self._failed_corrections.extend(
                    f"operations.{key}.arguments.{path} {why}" for path, why in failures.items()
                )
        return replace(catalog, operations=list(operations.values()))

    def describe_unmatched(self, catalog: Catalog) -> list[str]:
        """Return a message for each override that had no effect. Call this after the overrides have been applied."""
        catalog_text = unquote(msgspec.json.encode(catalog).decode()) if self.keep else ""
        values_by_setting: dict[str, Iterable[str]] = {
            "templates": self._find_unused_templates(catalog),
            "hide": self.hide,
            "hide_fields": self.hide_fields,
            "keep": [name for name in self.keep if name not in catalog_text],
            "rename": self.rename,
        }
        messages = []
        for setting, values in values_by_setting.items():
            for value in values:
                if (setting, value) not in self._matched:
                    messages.append(f"The override {setting} = '{value}' matched nothing.")
        return messages + [f"The override {failure}" for failure in self._failed_corrections]

    def _find_unused_templates(self, catalog: Catalog) -> list[str]:
        if not self.templates:
            return []
        paths = [_replace_placeholders(_split_path(operation.path), PATH_PARAMETER) for operation in catalog.operations]
        return [
            _format_template(template, names)
            for template, names in self.templates.items()
            if not any(path[: len(template)] == template for path in paths)
        ]

    def _hides_field(self, name: str, holder: str) -> bool:
        """Whether `hide_fields` matches the field. `holder` is the field, type or operation that contains it."""
        return self._matches("hide_fields", self.hide_fields, (name, f"{holder}.{name}"))

    def _matches(self, setting: str, patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
        """Whether any pattern matches any name. The patterns that do are remembered."""
        if not patterns:
            return False
        normalised = list(map(_normalise, names))
        matching = [pattern for pattern in patterns if any(map(_compile_pattern(pattern).fullmatch, normalised))]
        self._matched.update((setting, pattern) for pattern in matching)
        return bool(matching)


def _validate_settings(settings: dict[str, Any], path: Path) -> None:
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise InputError(f"{path}: '{key}' is not a setting.{did_you_mean(key, _SETTINGS)}")
        if key == "rename":
            if not isinstance(value, dict) or not all(isinstance(name, str) for name in value.values()):
                raise InputError(f"{path}: '{key}' must be a table of strings.")
        elif key != "operations" and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            raise InputError(f"{path}: '{key}' must be a list of strings.")
    for name in settings.get("rename", {}).values():
        if not NAME.fullmatch(name):
            raise InputError(f"{path}: rename: '{name}' must be 1 to 64 letters, digits, '_' or '-'.")


def _ways_to_refer_to(operation: Operation) -> Iterator[str]:
    """Yield the operation's path and URL, with and without its method and call, and each path above it."""
    path, call = operation.path.rstrip("/"), operation.binding.call
    for url in (path, operation.origin + path):
        yield f"{operation.method} {url}"
        yield f"{operation.method} {url} {call}"
        yield f"{url} {call}"
    segments = path.split("/")
    for length in range(1, len(segments) + 1):
        yield "/".join(segments[:length])
    yield operation.target
    yield call


def _normalise(text: str) -> str:
    """Remove what does not matter in a match: letter case, escapes, a trailing slash and the names of parameters."""
    return PATH_PARAMETER.sub("{}", unquote(text)).strip().rstrip("/").casefold()


@lru_cache(maxsize=1024)
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern with `*`. It also matches literally, because a field may be named `filter[name]`."""
    normalised = _normalise(pattern)
    return re.compile(f"(?!$)(?:{re.escape(normalised)}|{fnmatch.translate(normalised)})")


def _parse_template(text: str, path: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the template's segments and the names of its parameters."""
    segments = _split_path(text)
    names = tuple(match[1] for match in map(_NAMED_PLACEHOLDER.fullmatch, segments) if match)
    if not text.startswith("/") or len(set(names)) != text.count("{"):
        raise InputError(f"{path}: templates: '{text}' must look like /users/{{user_id}}, with distinct names.")
    return _replace_placeholders(segments, _NAMED_PLACEHOLDER), names


def _format_template(template: tuple[str, ...], names: tuple[str, ...]) -> str:
    placeholders = (f"{{{name}}}" for name in names)
    return join_segments([next(placeholders) if segment == PARAMETER else segment for segment in template])


def _split_path(path: str) -> list[str]:
    url_segments = filter(None, path.split("/"))
    return [segment for url_segment in url_segments for segment in split_segment(unquote(url_segment))]


def _replace_placeholders(segments: list[str], placeholder: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(PARAMETER if placeholder.fullmatch(segment) else segment for segment in segments)
