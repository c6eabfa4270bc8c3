"""Listing the changes between two catalogs, and which of them break callers."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.kin import without_kin
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    INFERRED,
    all_schemas,
    has_children,
    is_from_spec,
    referenced_name,
    resolve_reference,
)
from har_to_tools.history.breaking import Incompatibility, find_incompatibilities
from har_to_tools.merge.confidence import SchemaPosition, always_present_fields, options_by_type
from har_to_tools.merge.matching import find_origin_move, is_gone, pair_operations

# `seen`: it was seen for the first time, but it may always have been there.
ChangeKind = Literal["added", "changed", "removed", "seen"]


class Change(msgspec.Struct, frozen=True):
    """One change to an operation or to one of its fields. It is stored in `history.db` and printed by `--json`."""

    kind: ChangeKind
    operation: str
    target: str
    field: str = ""  # `reply.items[].price`, `body.name` or `query.page`; empty for the operation itself
    detail: str = ""
    breaking: bool = False

    @property
    def label(self) -> str:
        return "newly seen" if self.kind == "seen" else self.kind

    def __str__(self) -> str:
        subject = f"{self.field} of {self.operation}" if self.field else self.operation
        detail = f": {self.detail}" if self.detail else ""
        return f"{self.label} {subject} ({self.target}){detail}"


class _Difference(NamedTuple):
    """A `Change` without its operation."""

    kind: ChangeKind
    field: str
    detail: str = ""
    breaking: bool = False


def diff(old: Catalog, new: Catalog) -> list[Change]:
    """List the changes, the breaking ones first.

    A difference that other samples could explain is left out, unless it makes a tool refuse a call. So are the guesses
    from kin, for which no call is refused.
    """
    old, new = without_kin(old), without_kin(new)
    origin_move = find_origin_move(old, new)
    origins_with_spec = {
        origin_move.apply(operation.origin) for operation in old.operations if operation.evidence.declared
    }
    changed_types = _find_changed_types(old.schemas, new.schemas)
    changes: list[Change] = []
    for before, after in pair_operations(old, new):
        if before and not is_gone(before):
            if not after or is_gone(after):
                changes.append(_removal(before, after))
            elif before != after or changed_types:
                changes += _diff_operation(before, old, after, new, changed_types)
        elif after and not is_gone(after):
            # Only a spec can show that the operation did not exist before.
            is_added = after.evidence.declared and after.origin in origins_with_spec
            changes.append(Change("added" if is_added else "seen", after.name, after.target))
    return sorted(dict.fromkeys(changes), key=lambda change: (not change.breaking, bool(change.field)))


def summarise(changes: list[Change]) -> str:
    """Count the changes in one line, such as `1 added, 2 changed, 4 newly seen; 2 breaking`."""
    counts = Counter(change.label for change in sorted(changes, key=lambda change: change.kind))
    summary = ", ".join(f"{count} {label}" for label, count in counts.items()) or "no changes"
    breaking = sum(change.breaking for change in changes)
    return f"{summary}; {breaking} breaking" if breaking else summary


def _find_changed_types(old: dict[str, Schema], new: dict[str, Schema]) -> set[str]:
    """The names of the types that differ, and of those that use one. The others need no comparing."""
    changed = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    users: defaultdict[str | None, set[str]] = defaultdict(set)
    for name in old.keys() - changed if changed else ():
        for schema in all_schemas([old[name]]):
            users[referenced_name(schema)].add(name)
    pending = list(changed)
    while pending:
        affected = users[pending.pop()] - changed
        changed |= affected
        pending += affected
    return changed


def _removal(old: Operation, gone: Operation | None) -> Change:
    detail = ""
    if gone:
        detail = f"it returns status {gone.responses[0].status}"
    elif old.last_seen:
        detail = f"last seen on {old.last_seen}"
    return Change("removed", old.name, old.target, detail=detail, breaking=True)


def _diff_operation(
    old: Operation, old_catalog: Catalog, new: Operation, new_catalog: Catalog, changed_types: set[str]
) -> list[Change]:
    differences = list(_refused_calls(old, old_catalog, new, new_catalog))
    reported_fields = {difference.field for difference in differences if difference.field}
    for difference in _OperationDiffer(old_catalog.schemas, new_catalog.schemas, changed_types).compare(old, new):
        if difference.field not in reported_fields:
            differences.append(difference)
    return [
        Change(kind, new.name, new.target, field, detail, breaking) for kind, field, detail, breaking in differences
    ]


def _refused_calls(old: Operation, old_catalog: Catalog, new: Operation, new_catalog: Catalog) -> Iterator[_Difference]:
    """Every difference that makes the new tool refuse a call that the old one accepted."""
    incompatibilities = list(find_incompatibilities(old, old_catalog, new, new_catalog))
    if old.name != new.name:
        incompatibilities.append(Incompatibility("", f"it was called {old.name}"))
    if old.effect == "read" and new.effect != "read":
        verb = "is" if new.effect == "write" else "may be"
        incompatibilities.append(Incompatibility("", f"it {verb} a write, was a read"))

    # With its first spec or its first samples, more is known about the operation. That is no change to the API.
    has_first_samples = not old.samples and new.samples > 0
    has_better_source = not old.evidence.declared and (new.evidence.declared or has_first_samples)
    for item in incompatibilities:
        kind: ChangeKind = "changed"
        detail = item.detail
        if has_better_source or (item.is_learned and not new.evidence.declared):
            kind = "seen"
            if item.is_removed:
                detail = "it is not an argument"
        elif item.is_added:
            kind = "added"
        elif item.is_removed:
            kind = "removed"
        # A tool that only scripts named never said that a call works without the ids that the app turns out to send.
        is_first_id = item.is_requirement and has_better_source and not new.evidence.declared
        yield _Difference(kind, item.field, detail, breaking=not is_first_id)


class _OperationDiffer:
    """Compares the responses of two versions of an operation, and what is known of their requests."""

    def __init__(self, old_types: dict[str, Schema], new_types: dict[str, Schema], changed_types: set[str]) -> None:
        self._changed_types = changed_types
        self._old_types = old_types
        self._new_types = new_types
        self._compared: set[tuple[int, int, bool, bool]] = set()
        self._queue: deque[tuple[Schema, Schema, SchemaPosition]] = deque()

    def compare(self, old: Operation, new: Operation) -> Iterator[_Difference]:
        if (old.effect, new.effect) == ("write", "read"):
            yield _Difference("changed", "", "it is a read, was a write")
        if old.evidence.declared and new.evidence.declared:
            yield from self._compare_declared_parameters(old, new)
            yield from self._compare_declared_bodies(old, new)
        elif not (old.evidence.declared or new.evidence.declared):
            yield from self._compare_recorded_bodies(old, new)
        yield from self._compare_responses(old, new)

    def _compare_declared_parameters(self, old: Operation, new: Operation) -> Iterator[_Difference]:
        # A parameter that traffic added to the spec, on either side, is left out.
        inferred = {parameter.name for parameter in (*old.parameters, *new.parameters) if INFERRED in parameter.schema}

        def as_object(operation: Operation, location: str) -> Schema:
            properties = {
                parameter.name: parameter.schema
                for parameter in operation.parameters
                if parameter.location == location and parameter.name not in inferred
            }
            return {"type": "object", "properties": properties}

        position = SchemaPosition(is_request=True, is_exact=True)
        for location in ("query", "header"):
            yield from self._compare_part(location, as_object(old, location), as_object(new, location), position)

    def _compare_declared_bodies(self, old: Operation, new: Operation) -> Iterator[_Difference]:
        for media, new_schema in new.body.items():
            if media in old.body and is_from_spec(old, old.body[media]) and is_from_spec(new, new_schema):
                position = SchemaPosition.of_body(old, new, media, is_request=True, is_exact=True)
                yield from self._compare_part("body", old.body[media], new_schema, position)

    def _compare_recorded_bodies(self, old: Operation, new: Operation) -> Iterator[_Difference]:
        """Report the fields that the app now sends with another type. A call still sends what it is given."""
        for media, new_schema in new.body.items():
            if media in old.body and old.samples and new.samples:
                position = SchemaPosition.of_body(old, new, media, is_request=True)
                differences = self._compare_part("body", old.body[media], new_schema, position)
                yield from (difference for difference in differences if difference.kind == "changed")

    def _compare_responses(self, old: Operation, new: Operation) -> Iterator[_Difference]:
        old_content = {response.status: response.content for response in old.responses if response.status < 300}
        for response in new.responses:
            for media, new_schema in response.content.items():
                old_schema = old_content.get(response.status, {}).get(media)
                # A spec, traffic and a script each describe the same API differently.
                if old_schema and _source_of(old, old_schema) == _source_of(new, new_schema):
                    is_exact = is_from_spec(old, old_schema)
                    position = SchemaPosition.of_body(old, new, media, is_request=False, is_exact=is_exact)
                    yield from self._compare_part("reply", old_schema, new_schema, position)

    def _compare_part(self, part: str, old: Schema, new: Schema, position: SchemaPosition) -> Iterator[_Difference]:
        """Compare two schemas, and start each field path with `part`.

        The search is breadth first. So the nearest fields come first, and a long chain of types cannot fill the stack.
        """
        self._queue.append((old, new, position))
        while self._queue:
            for difference in self._compare_schemas(*self._queue.popleft()):
                path = f"{part}.{difference.field}".rstrip(".").replace(".[]", "[]")
                yield difference._replace(field=path)

    def _compare_schemas(self, old: Schema, new: Schema, position: SchemaPosition) -> Iterator[_Difference]:
        if not has_children(old) and old == new and referenced_name(old) not in self._changed_types:
            return
        old_options, new_options = options_by_type(old, self._old_types), options_by_type(new, self._new_types)
        if position.proves_type_change(set(old_options), set(new_options)):
            old_label, new_label = (
                type_label(resolve_reference(old, self._old_types)),
                type_label(resolve_reference(new, self._new_types)),
            )
            detail = f"it is {new_label}, was {old_label}"
            yield _Difference("changed", position.path, detail, breaking=not position.is_request)

        for json_type in sorted(old_options.keys() & new_options.keys()):
            if len(old_options[json_type]) > 1 or len(new_options[json_type]) > 1:
                continue  # there is no way to tell which new variant corresponds to which old one
            before = resolve_reference(old_options[json_type][0], self._old_types)
            after = resolve_reference(new_options[json_type][0], self._new_types)
            key = id(before), id(after), position.is_request, position.is_free_form
            # A type's changes are reported only where the type first occurs.
            if json_type == "object" and key not in self._compared:
                self._compared.add(key)
                yield from self._compare_objects(before, after, position)
            elif json_type == "array" and key not in self._compared:
                self._compared.add(key)
                yield from self._compare_schemas(before.get("items", {}), after.get("items", {}), position.item())
            elif position.is_exact and "enum" in before and "enum" in after:
                yield from _compare_enums(before["enum"], after["enum"], position.path)

    def _compare_objects(self, old: Schema, new: Schema, position: SchemaPosition) -> Iterator[_Difference]:
        old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
        can_compare_fields = position.can_compare_fields(old, new)
        for name in old_fields | new_fields:
            field = position.field(name, new)
            if name in old_fields and name in new_fields:
                self._queue.append((old_fields[name], new_fields[name], field))
            elif not can_compare_fields:
                continue
            elif name in new_fields:
                if position.proves_addition(name, new):
                    yield _Difference("added", field.path)
            elif position.proves_removal(name, old, new):
                yield _Difference("removed", field.path, breaking=not position.is_request)
            elif name in always_present_fields(old) and not position.is_request:
                yield _Difference("removed", field.path, "there are too few samples to be sure")

        old_values, new_values = old.get("additionalProperties"), new.get("additionalProperties")
        if isinstance(old_values, dict) and isinstance(new_values, dict):
            yield from self._compare_schemas(old_values, new_values, position.map_value())


def _source_of(operation: Operation, schema: Schema) -> Literal["spec", "traffic", "script"]:
    if is_from_spec(operation, schema):
        return "spec"
    return "traffic" if operation.samples else "script"


def _compare_enums(old: list[object], new: list[object], path: str) -> Iterator[_Difference]:
    if lost := [str(value) for value in old if value not in new]:
        yield _Difference("changed", path, f"it lost the values {', '.join(lost)}")
    if gained := [str(value) for value in new if value not in old]:
        yield _Difference("changed", path, f"it gained the values {', '.join(gained)}")
