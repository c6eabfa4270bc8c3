"""Replacing references with the schemas that they refer to, up to a limit in size."""

from collections import deque

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import main_type, map_children, referenced_name

MAX_NODES = 1_500
MAX_REFERENCE_DEPTH = 48


def inline(schema: Schema, definitions: dict[str, Schema], max_nodes: int = MAX_NODES) -> Schema:
    """Return a copy without `$ref`. Each type's name stays as its `title`.

    The shallowest references are expanded first, so only the deepest parts of a large graph of types are left out.
    """
    copier = _Copier()
    root = copier.copy(schema)
    while copier.pending:
        placeholder, name, within = copier.pending.popleft()
        definition, copier.within = definitions[name], (*within, name)
        if name in within:
            _leave_unexpanded(placeholder, name, definition, f"Recursive: has the same fields as the enclosing {name}.")
        elif copier.nodes >= max_nodes or len(within) >= MAX_REFERENCE_DEPTH:
            _leave_unexpanded(
                placeholder, name, definition, f"Not expanded: the fields of {name} are left out for size."
            )
        elif inner := referenced_name(definition):
            copier.pending.append((placeholder, inner, copier.within))
        else:
            placeholder.update({"title": name} | copier.copy(definition) | placeholder)
    return root


class _Copier:
    """Copies schemas, with a placeholder for each reference."""

    def __init__(self) -> None:
        self.nodes = 0
        self.within: tuple[str, ...] = ()  # the names of the enclosing types
        # Each entry has a placeholder to fill, the name of its type, and the names of the enclosing types.
        self.pending: deque[tuple[Schema, str, tuple[str, ...]]] = deque()

    def copy(self, node: Schema) -> Schema:
        self.nodes += 1
        name = referenced_name(node)
        if name is None:
            return map_children(node, self.copy)
        placeholder = {key: value for key, value in node.items() if key != "$ref"}
        self.pending.append((placeholder, name, self.within))
        return placeholder


def _leave_unexpanded(placeholder: Schema, name: str, definition: Schema, marker: str) -> None:
    """Fill a placeholder with the type's name and a note that says why it has no fields."""
    kind = main_type(definition) or "object"
    placeholder |= {"title": name, "type": definition.get("type", kind)}
    if kind == "array":
        placeholder["items"] = {}
    placeholder["description"] = f"{placeholder.get('description', '')} {marker}".lstrip()
