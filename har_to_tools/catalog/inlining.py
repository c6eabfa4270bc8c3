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
    # Each entry has a placeholder to fill, the name of its type, and the names of the enclosing types.
    pending: deque[tuple[Schema, str, tuple[str, ...]]] = deque()
    nodes = 0

    def copy(node: Schema, within: tuple[str, ...]) -> Schema:
        nonlocal nodes
        nodes += 1
        name = referenced_name(node)
        if name is None:
            return map_children(node, lambda child: copy(child, within))
        placeholder = {key: value for key, value in node.items() if key != "$ref"}
        pending.append((placeholder, name, within))
        return placeholder

    root = copy(schema, ())
    while pending:
        placeholder, name, within = pending.popleft()
        definition = definitions[name]
        if name in within:
            _leave_unexpanded(placeholder, name, definition, f"Recursive: has the same fields as the enclosing {name}.")
        elif nodes >= max_nodes or len(within) >= MAX_REFERENCE_DEPTH:
            _leave_unexpanded(
                placeholder, name, definition, f"Not expanded: the fields of {name} are left out for size."
            )
        elif inner := referenced_name(definition):
            pending.append((placeholder, inner, (*within, name)))
        else:
            placeholder.update({"title": name} | copy(definition, (*within, name)) | placeholder)
    return root


def _leave_unexpanded(placeholder: Schema, name: str, definition: Schema, marker: str) -> None:
    """Fill a placeholder with the type's name and a note that says why it has no fields."""
    kind = main_type(definition) or "object"
    placeholder |= {"title": name, "type": definition.get("type", kind)}
    if kind == "array":
        placeholder["items"] = {}
    placeholder["description"] = f"{placeholder.get('description', '')} {marker}".lstrip()
