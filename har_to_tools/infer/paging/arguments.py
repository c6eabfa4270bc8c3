"""Finds the arguments by which an operation pages."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from har_to_tools.catalog.memo import once_per_operation
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolve_reference
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.infer.paging.names import ArgumentKind, argument_kind, field_kind, name_parts, terms_of

_MAX_DEPTH = 4
_MAX_FIELDS = 400
_TEXT_KINDS = ("cursor", "mark", "last_id")


@dataclass(frozen=True)
class PagingArgument:
    """An argument, or a field within one, that sets where a page starts or how large it is."""

    kind: ArgumentKind
    path: tuple[str, ...]  # the argument's key, and then the names of the fields
    name: str  # as it is sent
    schema: Schema = field(default_factory=dict)
    required: bool = False

    @property
    def parent(self) -> tuple[str, ...]:
        return (*self.path[:-1], *name_parts(self.name)[:-1])


@once_per_operation
def paging_arguments(operation: Operation, catalog: Catalog) -> list[PagingArgument]:
    """Return the arguments that page through the operation's main list. Only a read has any."""
    if operation.effect != "read":
        return []
    by_parent: dict[tuple[str, ...], list[PagingArgument]] = {}
    for argument in _candidates(operation, catalog):
        by_parent.setdefault(argument.parent, []).append(argument)

    def rank(group: list[PagingArgument]) -> tuple[bool, int, int]:
        """`options.take` pages the main list, and `facetValueOptions.take` a list within its records."""
        parent = group[0].parent
        return all(argument.kind == "mark" for argument in group), len(parent), len("".join(parent))

    group = min(filter(None, map(_without_lookalikes, by_parent.values())), key=rank, default=[])
    # Of two sizes, `page_size` is surer than `limit`, and that is surer than `size` or `count`.
    return sorted(group, key=lambda argument: [term not in terms_of(argument.name) for term in ("page", "limit")])


def has_pages(operation: Operation, catalog: Catalog) -> bool:
    """Whether the catalog shows that the operation returns a list in pages."""
    if operation.effect != "read":
        return False
    responses = [response for response in operation.responses if response.status < 300]
    schemas = [schema for response in responses for schema in response.content.values()]
    fields = [found for schema in schemas for found in _fields((), schema, catalog)]
    has_list = any(main_type(schema) == "array" for _, schema, _ in fields)
    if any(schemas) and not has_list:
        return False
    if any(argument.kind != "mark" for argument in paging_arguments(operation, catalog)):
        return True
    names = [path[-1] for path, _, _ in fields if path]
    names += [name.lower() for response in responses for name in response.headers]
    leads_on = (name for name in names if field_kind(name) in ("next", "cursor", "more"))
    return has_list and any(terms_of(name) not in (("after",), ("offset",)) for name in leads_on)


def _candidates(operation: Operation, catalog: Catalog) -> Iterator[PagingArgument]:
    for argument in arguments_of(operation, catalog):
        for path, schema, required in _fields((argument.key,), argument.schema, catalog):
            is_nested = len(path) > 1
            name = path[-1] if is_nested else argument.name
            kind = argument_kind(name, path[-2] if is_nested else "")
            if kind and _can_hold(kind, schema) and (argument.location != "path" or kind in ("page", "offset", "size")):
                yield PagingArgument(kind, path, name, schema, argument.required and required)


def _fields(root: tuple[str, ...], schema: Schema, catalog: Catalog) -> Iterator[tuple[tuple[str, ...], Schema, bool]]:
    """Yield the schema and the fields within it that are outside lists, outer ones first, with whether required."""
    pending = deque([(root, schema, True)])
    for _ in range(_MAX_FIELDS):
        if not pending:
            return
        path, schema, required = pending.popleft()
        schema = resolve_reference(schema, catalog.schemas)
        if options := alternatives(schema):
            pending.extend((path, option, required) for option in options)
            continue
        yield path, schema, required
        if len(path) < _MAX_DEPTH:
            for name, child in schema.get("properties", {}).items():
                pending.append(((*path, name), child, required and name in schema.get("required", ())))


def _can_hold(kind: ArgumentKind, schema: Schema) -> bool:
    """Whether the schema allows a number, or a cursor. `page=orders` names a screen, and `start` is often a date."""
    json_type = main_type(schema)
    if json_type in ("object", "array", "boolean") or schema.get("format", "").startswith(("date", "time")):
        return False
    if json_type != "string" or kind in _TEXT_KINDS:
        return True
    values = [*schema.get("enum", ()), *schema.get("examples", ()), schema.get("default")]
    return all(str(value).isdigit() for value in values if value)


def _without_lookalikes(group: list[PagingArgument]) -> list[PagingArgument]:
    """Drop `size`, `count`, `start` and `end` unless the arguments beside them show that they count records."""
    kinds = {argument.kind for argument in group}
    if kinds <= {"size", "mark"}:
        return [argument for argument in group if "page" in argument.parent or not _is_vague(argument.name)]
    if "size" in kinds:
        return [argument for argument in group if argument.kind != "end" or terms_of(argument.name) != ("end",)]
    # An underscore keeps them apart from the records' own fields.
    if "offset" in kinds or all(argument.name.startswith("_") for argument in group):
        return group
    return [argument for argument in group if argument.kind not in ("start", "end")]


def _is_vague(name: str) -> bool:
    return terms_of(name_parts(name)[-1]) in (("size",), ("count",))
