"""Replacing references by what they refer to, within bounds."""

from collections import deque

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import main_type, map_children, referenced_name

MAX_NODES = 1_500
MAX_REFERENCE_DEPTH = 48


def inline(schema: Schema, definitions: dict[str, Schema], max_nodes: int = MAX_NODES) -> Schema:
    """A copy without `$ref`; each type's name stays as its `title`.

    The shallowest references are expanded first, so what a dense graph of types loses is its far end.
    """
    pending: deque[tuple[Schema, str, tuple[str, ...]]] = deque()
    nodes = 0

    def copy(node: Schema, within: tuple[str, ...]) -> Schema:
        nonlocal nodes
        nodes += 1
        name = referenced_name(node)
        if name is None:
            return map_children(node, lambda child: copy(child, within))
        place = {key: value for key, value in node.items() if key != "$ref"}
        pending.append((place, name, within))
        return place

    root = copy(schema, ())
    while pending:
        place, name, within = pending.popleft()
        definition = definitions[name]
        if name in within:
            _mark(place, name, definition, f"Recursive: has the same fields as the enclosing {name}.")
        elif nodes >= max_nodes or len(within) >= MAX_REFERENCE_DEPTH:
            _mark(place, name, definition, f"Not expanded: the fields of {name} are left out for size.")
        elif inner := referenced_name(definition):
            pending.append((place, inner, (*within, name)))
        else:
            place.update({"title": name} | copy(definition, (*within, name)) | place)
    return root


def _mark(place: Schema, name: str, definition: Schema, marker: str) -> None:
    kind = main_type(definition) or "object"
    place |= {"title": name, "type": definition.get("type", kind)} | ({"items": {}} if kind == "array" else {})
    place["description"] = f"{place.get('description', '')} {marker}".lstrip()
