"""Choose each recorded operation's name from the options that its route gives."""

from collections.abc import Collection

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.infer.operations.names import assign_names, name_route
from har_to_tools.infer.paths.routes import Route
from har_to_tools.privacy.vocabulary import Vocabulary


def name_operations(
    operations: dict[Route, Operation], vocabulary: Vocabulary, previous: Catalog | None, mentioned: Collection[str]
) -> None:
    """Set the name, summary and tag of each operation. `mentioned` are the names that overrides hide or rename."""
    options = []
    for route, operation in operations.items():
        naming = name_route(route, reads=operation.effect == "read")
        operation.summary, operation.tag = naming.summary, naming.tag
        options.append(naming.names)
    previous_names = {operation.key: operation.name for operation in previous.operations} if previous else {}
    names = assign_names(options, [previous_names.get(operation.key) for operation in operations.values()])
    for operation, name in zip(operations.values(), names, strict=True):
        operation.name = name
