"""What changed between two catalogs, and what of it breaks a caller."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import msgspec

from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import INFERRED, resolved
from har_to_tools.history.evidence import Place, always_there, by_kind, is_stated
from har_to_tools.history.matching import is_gone, pair_up

Kind = Literal["added", "changed", "removed"]
_Found = tuple[Kind, str, str, bool]  # the kind, the field, a detail, and whether it breaks


class Change(msgspec.Struct, frozen=True):
    kind: Kind
    operation: str
    target: str
    field: str = ""  # `reply.items[].price`, `body.name` or `query.page`; empty for the operation itself
    detail: str = ""
    breaking: bool = False

    def __str__(self) -> str:
        what = f"{self.field} of {self.operation}" if self.field else self.operation
        return f"{self.kind} {what} ({self.target})" + (f": {self.detail}" if self.detail else "")


def diff(old: Catalog, new: Catalog) -> list[Change]:
    """The breaking changes come first. What more samples of the same API would explain is left out."""
    changes: list[Change] = []
    for before, after in pair_up(old, new):
        before = before if before and not is_gone(before) else None
        if before and after and not is_gone(after):
            found = _Comparison(old.schemas, new.schemas).operation(before, after)
            changes += [Change(kind, after.name, after.target, *rest) for kind, *rest in found]  # type: ignore[arg-type]
        elif before:
            why = f"it answers {after.responses[0].status}" if after else ""
            why = why or (f"last seen on {before.last_seen}" if before.last_seen else "")
            changes.append(Change("removed", before.name, before.target, detail=why, breaking=True))
        elif after and not is_gone(after):
            changes.append(Change("added", after.name, after.target))
    return sorted(dict.fromkeys(changes), key=lambda change: (not change.breaking, bool(change.field)))


def summarise(changes: list[Change]) -> str:
    """`1 added, 2 changed; 2 breaking`"""
    counts = Counter(change.kind for change in changes)
    breaking = sum(change.breaking for change in changes)
    listed = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    return (listed or "no changes") + (f"; {breaking} breaking" if breaking else "")


class _Comparison:
    def __init__(self, old_definitions: dict[str, Schema], new_definitions: dict[str, Schema]) -> None:
        self._old, self._new = old_definitions, new_definitions
        self._compared: set[tuple[int, int, bool, bool]] = set()

    def operation(self, old: Operation, new: Operation) -> Iterator[_Found]:
        if {old.effect, new.effect} == {"read", "write"}:
            yield "changed", "", f"it is a {new.effect}, was a {old.effect}", new.effect == "write"
        for location in ("query", "header"):
            before, after = _as_object(old, new, location), _as_object(new, old, location)
            if old.evidence.declared and new.evidence.declared:
                yield from _within(location, self._schemas(before, after, Place(is_request=True, is_exact=True)))
            elif old.samples >= 3 and not new.evidence.declared:
                added = (name for name in after["required"] if name not in before["properties"])
                yield from (("added", f"{location}.{name}", "it is required", True) for name in added)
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
            if is_exact == is_stated(new, after) and (is_exact or bool(old.samples) == bool(new.samples)):
                place = Place.of(old, new, media, is_request=part == "body", is_exact=is_exact)
                yield from _within(part, self._schemas(before, after, place))

    def _schemas(self, old: Schema, new: Schema, place: Place) -> Iterator[_Found]:
        before, after = by_kind(old, self._old), by_kind(new, self._new)
        if place.shows_retyping(set(before), set(after)):
            labels = type_label(resolved(new, self._new)), type_label(resolved(old, self._old))
            yield "changed", place.path, "it is {}, was {}".format(*labels), True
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
            is_demanded = place.is_request and name in new.get("required", ())
            if name in before and name in after:
                yield from self._schemas(before[name], after[name], inner)
                if place.is_exact and is_demanded and name not in old.get("required", ()):
                    yield "changed", inner.path, "it is now required", True
            elif not compares:
                continue
            elif name in after and place.proves_gain(name, new):
                breaks = is_demanded and (place.is_exact or "required" in old)
                yield "added", inner.path, "it is required" if breaks else "", breaks
            elif name in before and place.proves_loss(name, old, new):
                yield "removed", inner.path, "", not place.is_request
            elif name in before and name in always_there(old) and not place.is_request:
                yield "removed", inner.path, "the samples are too few to be sure", False
        if isinstance(entries := old.get("additionalProperties"), dict):
            others = new.get("additionalProperties")
            yield from self._schemas(entries, others if isinstance(others, dict) else {}, place.entry())


def _enums(old: list[object], new: list[object], place: Place) -> Iterator[_Found]:
    if lost := [str(value) for value in old if value not in new]:
        yield "changed", place.path, f"it lost the values {', '.join(lost)}", place.is_request
    if gained := [str(value) for value in new if value not in old]:
        yield "changed", place.path, f"it gained the values {', '.join(gained)}", False


def _as_object(operation: Operation, other: Operation, location: str) -> Schema:
    """Without the parameters that traffic added to a spec, on either side."""
    added = {one.name for one in (*operation.parameters, *other.parameters) if INFERRED in one.schema}
    own = [one for one in operation.parameters if one.location == location and one.name not in added]
    properties = {parameter.name: parameter.schema for parameter in own}
    return {"type": "object", "properties": properties, "required": [one.name for one in own if one.required]}


def _within(part: str, found: Iterator[_Found]) -> Iterator[_Found]:
    for kind, path, detail, breaking in found:
        yield kind, f"{part}.{path}".rstrip(".").replace(".[]", "[]"), detail, breaking
