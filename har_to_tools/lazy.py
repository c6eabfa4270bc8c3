"""Names that a package offers, and imports only when they are first used."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module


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
