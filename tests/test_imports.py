"""Many modules load late, so a version of Python or of a library that breaks one would show only in use."""

from importlib import import_module
from pkgutil import walk_packages

import pytest


@pytest.mark.parametrize("package", ["har_to_tools", "crawler"])
def test_every_module_imports(package):
    found = walk_packages(import_module(package).__path__, f"{package}.")
    modules = [import_module(module.name) for module in found if not module.name.endswith("__main__")]
    assert f"{package}.cli.main" in {module.__name__ for module in modules}
