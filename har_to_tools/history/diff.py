"""What changed between two catalogs, and what of it breaks a caller."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Literal

import msgspec

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import INFERRED, is_stated, resolved
from har_to_tools.history.breaking import Refusal, refusals
from har_to_tools.merge.confidence import Place, always_there, by_kind
from har_to_tools.merge.matching import is_gone, moved_origin, pair_up

# `seen`: it may always have been so, and is now known.
Kind = Literal["added", "changed", "removed", "seen"]
_Found = tuple[Kind, str, str, bool]  # the kind, the field, a detail, and whether it breaks


class Change(msgspec.Struct, frozen=True):
    kind: Kind
    operation: str
    target: str
    field: str = ""  # `response.items[].price`, `body.name` or `query.page`; empty for the operation itself
    detail: str = ""
    breaking: bool = False

    @property
    def label(self) -> str:
        return "newly seen" if self.kind == "seen" else self.kind

    def __str__(self) -> str:
        what = f"{self.field} of {self.operation}" if self.field else self.operation
        return f"{self.label} {what} ({self.target})" + (f": {self.detail}" if self.detail else "")


def diff(old: Catalog, new: Catalog) -> list[Change]:
    """The breaking changes come first. What more samples would explain is left out, unless it refuses a call."""
    changes: list[Change] = []
    move = moved_origin(old, new)
    with_spec = {move.applied_to(known.origin) for known in old.operations if known.evidence.declared}
    has_same_types = old.schemas == new.schemas
    for before, after in pair_up(old, new):
        before = before if before and not is_gone(before) else None
        if before == after and has_same_types:
            continue
        if before and after and not is_gone(after):
            found = list(_contract(before, old, after, new))
            told = {field for _, field, *_ in found if field}
            found += [
                item for item in _Comparison(old.schemas, new.schemas).operation(before, after) if item[1] not in told
            ]
            changes += [Change(kind, after.name, after.target, *rest) for kind, *rest in found]  # type: ignore[arg-type]
        elif before:
            changes.append(
                Change("removed", before.name, before.target, detail=_why_removed(before, after), breaking=True)
            )
        elif after and not is_gone(after):
            # Only a spec shows that it was not there before.
            is_added = after.evidence.declared and after.origin in with_spec
            changes.append(Change("added" if is_added else "seen", after.name, after.target))
    return sorted(dict.fromkeys(changes), key=lambda change: (not change.breaking, bool(change.field)))


def summarise(changes: list[Change]) -> str:
    """`1 added, 2 changed, 4 newly seen; 2 breaking`"""
    counts = Counter(change.label for change in sorted(changes, key=lambda change: change.kind))
    breaking = sum(change.breaking for change in changes)
    listed = ", ".join(f"{count} {label}" for label, count in counts.items())
    return (listed or "no changes") + (f"; {breaking} breaking" if breaking else "")


def _why_removed(before: Operation, after: Operation | None) -> str:
    if after:
        return f"it answers {after.responses[0].status}"
    return f"last seen on {before.last_seen}" if before.last_seen else ""


def _contract(old: Operation, old_catalog: Catalog, new: Operation, new_catalog: Catalog) -> Iterator[_Found]:
    """All that would refuse a call of the old tool."""
    is_first_sight = not old.evidence.declared and (new.evidence.declared or (not old.samples and new.samples > 0))

    def kind_of(refusal: Refusal) -> Kind:
        if is_first_sight or (refusal.is_learned and not new.evidence.declared):
            return "seen"
        return "added" if refusal.is_added else "removed" if refusal.is_removed else "changed"

    found = list(refusals(old, old_catalog, new, new_catalog))
    if old.name != new.name:
        found.append(Refusal("", f"it was called {old.name}"))
    if old.effect == "read" and new.effect != "read":
        found.append(Refusal("", f"it {'is' if new.effect == 'write' else 'may be'} a write, was a read"))
    for refusal in found:
        kind = kind_of(refusal)
        detail = "it is no argument" if kind == "seen" and refusal.is_removed else refusal.detail
        yield kind, refusal.field, detail, True


class _Comparison:
    """Of responses, and of what a spec changed in a request that refuses no call."""

    def __init__(self, old_definitions: dict[str, Schema], new_definitions: dict[str, Schema]) -> None:
        self._old, self._new = old_definitions, new_definitions
        self._compared: set[tuple[int, int, bool, bool]] = set()
        self._waiting: deque[tuple[Schema, Schema, Place]] = deque()

    def operation(self, old: Operation, new: Operation) -> Iterator[_Found]:
        if (old.effect, new.effect) == ("write", "read"):
            yield "changed", "", "it is a read, was a write", False
        for location in ("query", "header") if old.evidence.declared and new.evidence.declared else ():
            before, after = _as_object(old, new, location), _as_object(new, old, location)
            yield from _within(location, self._all(before, after, Place(is_request=True, is_exact=True)))
        earlier = {(one.status, media): schema for one in old.responses for media, schema in one.content.items()}
        pairs = [("body", media, old.body[media], new.body[media]) for media in old.body.keys() & new.body.keys()]
        pairs += [
            ("reply", media, earlier[response.status, media], schema)
            for response in new.responses
            for media, schema in response.content.items()
            if response.status < 300 and earlier.get((response.status, media))
        ]
        for part, media, before, after in pairs:
            is_exact = is_stated(old, before)
            # Where a spec, traffic or a script alone speaks, each says it differently, and the API is the same.
            is_same_source = is_exact == is_stated(new, after) and (is_exact or bool(old.samples) == bool(new.samples))
            if is_same_source and (is_exact or part == "reply"):
                place = Place.of(old, new, media, is_request=part == "body", is_exact=is_exact)
                yield from _within(part, self._all(before, after, place))

    def _all(self, old: Schema, new: Schema, place: Place) -> Iterator[_Found]:
        """The nearest fields first. A spec's types may refer to each other further than the stack goes."""
        self._waiting.append((old, new, place))
        while self._waiting:
            yield from self._schemas(*self._waiting.popleft())

    def _schemas(self, old: Schema, new: Schema, place: Place) -> Iterator[_Found]:
        before, after = by_kind(old, self._old), by_kind(new, self._new)
        if place.shows_retyping(set(before), set(after)):
            labels = type_label(resolved(new, self._new)), type_label(resolved(old, self._old))
            yield "changed", place.path, "it is {}, was {}".format(*labels), not place.is_request
        for kind in sorted(before.keys() & after.keys()):
            if len(before[kind]) > 1 or len(after[kind]) > 1:
                continue  # which variant answers to which cannot be told
            one, other = resolved(before[kind][0], self._old), resolved(after[kind][0], self._new)
            key = (id(one), id(other), place.is_request, place.is_free)
            if kind == "object" and key not in self._compared:  # a type is reported where it first occurs
                self._compared.add(key)
                yield from self._objects(one, other, place)
            elif kind == "array" and key not in self._compared:
                self._compared.add(key)
                yield from self._schemas(one.get("items", {}), other.get("items", {}), place.item())
            elif place.is_exact and "enum" in one and "enum" in other:
                yield from _enums(one["enum"], other["enum"], place)

    def _objects(self, old: Schema, new: Schema, place: Place) -> Iterator[_Found]:
        before, after = old.get("properties", {}), new.get("properties", {})
        compares = place.compares(old, new)
        for name in before | after:
            inner = place.field(name, new)
            if name in before and name in after:
                self._waiting.append((before[name], after[name], inner))
            elif not compares:
                continue
            elif name in after and place.proves_gain(name, new):
                yield "added", inner.path, "", False
            elif name in before and place.proves_loss(name, old, new):
                yield "removed", inner.path, "", not place.is_request
            elif name in before and name in always_there(old) and not place.is_request:
                yield "removed", inner.path, "the samples are too few to be sure", False
        if isinstance(entries := old.get("additionalProperties"), dict):
            others = new.get("additionalProperties")
            yield from self._schemas(entries, others if isinstance(others, dict) else {}, place.entry())


def _enums(old: list[object], new: list[object], place: Place) -> Iterator[_Found]:
    if lost := [str(value) for value in old if value not in new]:
        yield "changed", place.path, f"it lost the values {', '.join(lost)}", False
    if gained := [str(value) for value in new if value not in old]:
        yield "changed", place.path, f"it gained the values {', '.join(gained)}", False


def _as_object(operation: Operation, other: Operation, location: str) -> Schema:
    """Without the parameters that traffic added to a spec, on either side."""
    added = {one.name for one in (*operation.parameters, *other.parameters) if INFERRED in one.schema}
    own = [one for one in operation.parameters if one.location == location and one.name not in added]
    return {"type": "object", "properties": {parameter.name: parameter.schema for parameter in own}}


def _within(part: str, found: Iterator[_Found]) -> Iterator[_Found]:
    for kind, path, detail, breaking in found:
        yield kind, f"{part}.{path}".rstrip(".").replace(".[]", "[]"), detail, breaking
