"""Keeping the names that a folder's operations have when its sources are merged again."""

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.templates import find_counterparts
from har_to_tools.infer.overrides import Overrides
from har_to_tools.specs.builder import derive_names


def renames_to_previous(catalog: Catalog, previous: Catalog | None, overrides: Overrides) -> dict[str, str]:
    """The renames that give operations from specs and scripts the names that they have in the previous catalog.

    Without them, a name would depend on whether this run's traffic happened to include the operation. A new operation
    that has one of those names gets another.
    """
    operations = catalog.operations
    earlier = find_counterparts(operations, previous.operations if previous else [])
    by_user = {operation.name: _users_name(operation, overrides) for operation in operations}
    fixed = set(filter(None, by_user.values()))
    # These may have been written for a name that only the folder or the earlier rules have.
    unused_renames = {old_name: name for old_name, name in overrides.rename.items() if old_name not in by_user}
    wanted = {}
    for operation, old in zip(operations, earlier, strict=True):
        if by_user[operation.name]:
            continue
        if old and old.name == operation.name:
            fixed.add(old.name)
        elif operation.evidence.declared or operation.evidence.bundled:  # inference has kept the names of the others
            if old:
                wanted[operation.name] = unused_renames.get(old.name, old.name)
            elif unused_renames and (name := unused_renames.get(derive_names(operation).literal_name)):
                wanted[operation.name] = name

    renames = {}
    for name, new_name in wanted.items():
        if new_name not in fixed:
            fixed.add(new_name)
            renames[name] = new_name
    taken = {*by_user, *fixed}
    for name in sorted((by_user.keys() & renames.values()) - renames.keys()):
        if not by_user[name]:
            renames[name] = claim_unique_name(name, taken)
    return renames


def _users_name(operation: Operation, overrides: Overrides) -> str:
    """The name that `rename` gives the operation. Empty if it gives none."""
    return overrides.rename.get(operation.name) or overrides.rename.get(operation.target, "")
