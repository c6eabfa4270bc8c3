"""The constant values that a call sends beside its arguments."""

from typing import Any

from har_to_tools.catalog.model import Catalog, Operation


def constant_values(operation: Operation, catalog: Catalog) -> dict[str, dict[str, Any]]:
    """Return the operation's constants by location and name."""
    values: dict[str, dict[str, Any]] = {}
    for constant in operation.constants:
        if not constant.private_key:
            values.setdefault(constant.location, {})[constant.name] = constant.value
    return values
