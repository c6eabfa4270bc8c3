"""Folding one run's schemas into those known so far. The known ones keep their form and their names."""

from typing import Any

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, Schema
from har_to_tools.catalog.schemas import (
    ALWAYS_SEEN,
    MISSED_RUNS,
    NULL,
    is_nullable,
    main_type,
    map_children,
    referenced_name,
    resolved,
)
from har_to_tools.merge.confidence import Place, always_there, by_kind

_MAX_LISTED_VALUES = 48
_Seen = list[tuple[Schema, Place]]  # new schemas, each with where it stood


class Folder:
    """`forget_after`: the runs for which a field may be missing, on weak evidence, before it is dropped.

    `stated`: the fresh types that a spec gave. They replace what was known under their names.
    """

    def __init__(
        self, known: dict[str, Schema], fresh: dict[str, Schema], stated: dict[str, Schema], forget_after: int
    ) -> None:
        self.stated = stated
        self._known, self._fresh = known, fresh
        self._forget_after = forget_after
        self._seen_as: dict[str, dict[int, tuple[Schema, Place]]] = {}
        self._pending: dict[str, None] = {}
        self._adopted = {name: name for name in stated}
        self._taken = {*known, *stated}
        self._new_definitions: dict[str, Schema] = {}

    def fold(self, old: Schema, new: Schema, place: Place) -> Schema:
        return self._fold(old, [(new, place)])

    def adopt(self, new: Schema) -> Schema:
        """A schema that has no known counterpart, with its references brought over."""
        name = referenced_name(new)
        if name is None:
            return map_children(new, self.adopt)
        if name not in self._adopted:
            fields = [one.get("properties", {}).keys() for one in (self._known.get(name, {}), self._fresh[name])]
            if 2 * len(fields[0] & fields[1]) > len(fields[0] | fields[1]):  # the same name for much the same type
                self._adopted[name] = name
                self._note(name, [(self._fresh[name], Place(is_free=True))])
            else:
                self._adopted[name] = unused(name, self._taken)
                self._new_definitions[self._adopted[name]] = self.adopt(self._fresh[name])
        return new | {"$ref": REF_PREFIX + self._adopted[name]}

    def definitions(self) -> dict[str, Schema]:
        """Call it last. A named type is folded once all that stood in its places is known."""
        folded = dict(self._known)
        while self._pending:
            name, _ = self._pending.popitem()
            folded[name] = self._fold(self._known[name], list(self._seen_as[name].values()))
        return folded | self._new_definitions | self.stated

    def _note(self, name: str, seen: _Seen) -> None:
        known = self._seen_as.setdefault(name, {})
        for schema, place in seen:
            if id(own := resolved(schema, self._fresh)) not in known:
                known[id(own)] = own, place
                self._pending[name] = None

    def _fold(self, old: Schema, seen: _Seen) -> Schema:
        if name := referenced_name(old):
            kinds = by_kind(old, self._known).keys()
            if all(by_kind(one, self._fresh).keys() <= kinds and not is_nullable(one) for one, _ in seen):
                self._note(name, seen)
                return old
        before = by_kind(old, self._known)
        after: dict[str, _Seen] = {}
        for one, place in seen:
            for kind, options in by_kind(one, self._fresh).items():
                after.setdefault(kind, []).extend((option, place) for option in options)
        if any(place.shows_retyping(set(before), set(after)) for _, place in seen):
            before = {}
        options = [one for kind in before | after for one in self._kind(before.get(kind, []), after.get(kind, []))]
        # A schema without a type was only ever null.
        was_null = any(is_nullable(one) or not one for one in (old, *(one for one, _ in seen)))
        notes = {key: old[key] for key in ("description", "xml") if key in old}
        return _union(options, "oneOf" if "oneOf" in old and len(before | after) == 1 else "anyOf", was_null) | notes

    def _kind(self, olds: list[Schema], seen: _Seen) -> list[Schema]:
        """Options of one type."""
        if not olds:
            adopted = [self.adopt(one) for one, _ in seen]
            return [one for number, one in enumerate(adopted) if one not in adopted[:number]]
        if not seen:
            return olds
        if len(olds) == 1:
            return [self._same_kind(olds[0], seen)]
        tags = [_tag(resolved(one, self._known)) for one in olds]
        by_tag: dict[str, _Seen] = {}
        for one, place in seen:
            by_tag.setdefault(_tag(resolved(one, self._fresh)), []).append((one, place))
        kept = [
            self._same_kind(one, by_tag[tag]) if tag in by_tag else one for one, tag in zip(olds, tags, strict=True)
        ]
        return kept + [self.adopt(found[0][0]) for tag, found in by_tag.items() if tag and tag not in tags]

    def _same_kind(self, old: Schema, seen: _Seen) -> Schema:
        if name := referenced_name(old):
            self._note(name, seen)
            return old
        seen = [(resolved(one, self._fresh), place) for one, place in seen]
        if main_type(old) == "object":
            return self._object(old, seen)
        if main_type(old) == "array":
            items = [(one["items"], place.item()) for one, place in seen if one.get("items")]
            if items and not old.get("items"):
                return old | {"items": self.adopt(items[0][0])}
            return old | {"items": self._fold(old["items"], items)} if items else old
        return _scalar(old, [one for one, _ in seen])

    def _object(self, old: Schema, seen: _Seen) -> Schema:
        properties: dict[str, Schema] = {}
        required: list[str] = []
        always: list[str] = []
        missed = {}
        for name, child in old.get("properties", {}).items():
            found = [
                (one["properties"][name], at.field(name, one)) for one, at in seen if name in one.get("properties", ())
            ]
            comparable = [(one, place) for one, place in seen if place.compares(old, one)]
            was_always = name in always_there(old)
            runs = old.get(MISSED_RUNS, {}).get(name, 0) + 1
            if name not in old.get("required", ()):  # a form's optional field may be sent as text one day
                found = [(one, place.loosened() if place.is_request else place) for one, place in found]
            if found:
                properties[name] = self._fold(child, found)
                if was_always and runs == 1 and all(name in always_there(one) for one, _ in seen):
                    is_sure = name in old.get("required", ()) or any(name in one.get("required", ()) for one, _ in seen)
                    (required if is_sure else always).append(name)
            elif not (was_always and comparable) or any(place.is_request for _, place in seen):
                properties[name] = child
            else:
                is_lost = any(place.proves_loss(name, old, one) for one, place in comparable)
                if runs == 1 or (not is_lost and runs < self._forget_after):  # no single run removes anything
                    properties[name], missed[name] = child, runs
                    (required if is_lost and name in old.get("required", ()) else always).append(name)
        for one, place in seen:
            for name, child in one.get("properties", {}).items():
                if name in old.get("properties", ()) or name in properties:
                    continue
                properties[name] = self.adopt(child)
                is_everywhere = all(name in always_there(other) for other, _ in seen)
                # A UI that sends more than before does not show that the API demands it.
                if is_everywhere and not place.is_request and place.compares(old, one) and place.proves_gain(name, one):
                    (required if name in one.get("required", ()) else always).append(name)
        own = {"properties": properties, "required": required, ALWAYS_SEEN: always, MISSED_RUNS: missed}
        folded = {key: value for key, value in (old | own).items() if value or key not in own or value == old.get(key)}
        entries = [(one["additionalProperties"], at.entry()) for one, at in seen if one.get("additionalProperties")]
        if entries:
            known = old.get("additionalProperties")
            folded["additionalProperties"] = self._fold(known, entries) if known else self.adopt(entries[0][0])
        return folded


def _tag(variant: Schema) -> str:
    """What tells one variant from the others."""
    constants = (
        (name, one["enum"][0]) for name, one in variant.get("properties", {}).items() if len(one.get("enum", ())) == 1
    )
    return str(next(constants, ""))


def _scalar(old: Schema, news: list[Schema]) -> Schema:
    folded = dict(old)
    if any(main_type(one) == "number" for one in news):
        folded["type"] = "number"
    if any(one.get("format") != old.get("format") for one in news):
        folded.pop("format", None)
    for key in ("enum", "examples"):
        values: list[Any] = [value for one in (old, *news) for value in one.get(key, ()) if value is not None]
        folded[key] = sorted(set(values), key=str)[:_MAX_LISTED_VALUES]
        # A run with too few samples to list the values may have seen one more.
        if not values or (key == "enum" and not all("enum" in one for one in (old, *news))):
            del folded[key]
    return folded


def _union(options: list[Schema], keyword: str, nullable: bool) -> Schema:
    options = [_without_null(option) for option in options]
    if len(options) == 1 and nullable and "type" in options[0]:
        (only,) = options
        return only | {"type": [only["type"], "null"]} | ({"enum": [*only["enum"], None]} if "enum" in only else {})
    if len(options) <= 1 and not (options and nullable):
        return options[0] if options else {}
    return {"anyOf": [*options, NULL]} if nullable else {keyword: options}


def _without_null(option: Schema) -> Schema:
    if "type" not in option:
        return option
    values = {"enum": [value for value in option["enum"] if value is not None]} if "enum" in option else {}
    return option | {"type": main_type(option)} | values
