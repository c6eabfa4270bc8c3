"""Keeping the names that a folder's operations have when its sources are merged again."""

from har_to_tools.catalog.model import Catalog
from har_to_tools.infer.overrides import Overrides


def renames_to_previous(catalog: Catalog, previous: Catalog | None, overrides: Overrides) -> dict[str, str]:
    """The renames that give operations from specs and scripts the names that they have in the previous catalog.

    Without them, a name would depend on whether this run's traffic happened to include the operation.
    """
    if previous is None:
        return {}
    previous_names = {(operation.origin, operation.route): operation.name for operation in previous.operations}
    taken = {operation.name for operation in catalog.operations} | set(overrides.rename.values())
    renames: dict[str, str] = {}
    for operation in catalog.operations:
        is_renamed_by_user = operation.name in overrides.rename or operation.target in overrides.rename
        if is_renamed_by_user or not (operation.evidence.declared or operation.evidence.bundled):
            continue
        name = previous_names.get((operation.origin, operation.route))
        if name and name not in taken:
            taken.add(renames.setdefault(operation.name, name))
    return renames
