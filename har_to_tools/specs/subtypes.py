"""Finds the subtypes that a discriminator allows in place of a schema."""

from functools import cached_property

from har_to_tools.specs.references import SpecNode

MAX_SUBTYPES = 200  # some APIs derive every type from one


class Subtypes:
    """The inheritance between the schemas of one spec."""

    def __init__(self, root: SpecNode) -> None:
        self._root = root

    def find(self, schema: SpecNode) -> tuple[str, dict[str, SpecNode]]:
        """Return the discriminator's property, and each subtype by the value that selects it."""
        base = next((ancestor for ancestor in _ancestors(schema) if ancestor["discriminator"]), None)
        if base is None:
            return "", {}
        descendants = self._descendants(schema)
        subtypes = {}
        for value, target in base["discriminator"]["mapping"].items():
            if isinstance(target.value, str):
                reference = _reference(base, target.value)
                key = id(reference.resolve().value)
                if descendants.pop(key, None) or (base is schema and key != id(schema.value)):
                    subtypes[value] = reference
        property_name = base.text("discriminator") or base["discriminator"].text("propertyName")  # Swagger, or OpenAPI
        return property_name, dict(descendants.values()) | subtypes

    def _descendants(self, schema: SpecNode) -> dict[int, tuple[str, SpecNode]]:
        """Return the name of each type that extends the schema, and that type, by the `id` of its value."""
        found: dict[int, tuple[str, SpecNode]] = {}
        pending = [id(schema.value)]
        while pending and len(found) <= MAX_SUBTYPES:
            for name, child in self._children.get(pending.pop(), ()):
                key = id(child.resolve().value)
                if key not in found and key != id(schema.value):
                    found[key] = name, child
                    pending.append(key)
        return found

    @cached_property
    def _children(self) -> dict[int, list[tuple[str, SpecNode]]]:
        children: dict[int, list[tuple[str, SpecNode]]] = {}
        named = self._root["definitions"] or self._root["components"]["schemas"]
        for name, node in named.resolve().items():
            for member in node.resolve()["allOf"].elements():
                if member.reference:
                    children.setdefault(id(member.resolve().value), []).append((name, node))
        return children


def _ancestors(schema: SpecNode) -> list[SpecNode]:
    """Return the schema and those that it extends, the nearest first."""
    ancestors, seen = [schema], {id(schema.value)}
    for ancestor in ancestors:
        for member in ancestor["allOf"].elements():
            parent = member.resolve()
            if id(parent.value) not in seen:
                seen.add(id(parent.value))
                ancestors.append(parent)
    return ancestors


def _reference(base: SpecNode, target: str) -> SpecNode:
    """A mapping gives either a reference or the name of a type."""
    is_name = "/" not in target and "#" not in target and not target.endswith((".json", ".yaml", ".yml"))
    return SpecNode({"$ref": f"#/components/schemas/{target}" if is_name else target}, base.document, base.files)
