"""Doing the work of an import only when its result is first used, so that commands start quickly."""

import re
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, cast


def load_on_use(
    package: str, names_by_module: Mapping[str, tuple[str, ...]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return the package's `__getattr__` and `__dir__`."""
    modules = {name: module for module, names in names_by_module.items() for name in names}
    loaded = vars(sys.modules[package])

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        loaded[name] = getattr(import_module(modules[name]), name)
        return loaded[name]

    return load, lambda: sorted({*loaded, *modules})


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a large or rarely used pattern. Use its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Runs only once for each name, so later uses cost nothing more."""
        if name.startswith("_"):
            raise AttributeError(name)
        vars(self)[name] = getattr(re.compile(*self._source), name)
        return vars(self)[name]
