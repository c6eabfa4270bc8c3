"""Finding the types behind the objects: maps, recursive types, and types that several operations share."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from har_to_tools.infer.shape import Record, Shape
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import is_envelope_name, is_id_name, nouns
from har_to_tools.words.lexicon import PEOPLE, is_common, is_common_word
from har_to_tools.words.splitting import pascal_case, split_words, wordset

_SAME_TYPE = 0.85
_SELF_REFERENCES = wordset("child parent reply sub node item next manager branch nested and or not folder")
_USER_KEYED = wordset("annotation label tag env environment header variable")
_COMPARED_TYPES = 40


def find_maps(root: Shape, vocabulary: Vocabulary) -> None:
    """Keys that are data make a map, not a property each."""
    for _, shape in root.walk():
        if (record := shape.record) and _is_map(shape.name, record, vocabulary):
            record.make_entries(list(record.properties))


def _is_map(name: str, record: Record, vocabulary: Vocabulary) -> bool:
    children = record.properties
    kinds = {float if kind is int else kind for child in children.values() for kind in child.kinds} - {type(None)}
    if not children or len(kinds) > 1:
        return False
    words = nouns(name)
    if any(word in ("by", "per") for word in words[:-1]) or (words and words[-1] in ("map", "dict")):
        return True
    records = [child.record for child in children.values() if child.record]
    are_alike = all(similarity(records[0], other) >= 0.6 for other in records[1:])
    if not are_alike:
        return False
    unusual = [key for key in children if not any(map(is_common_word, split_words(key)))]
    known = sum(vocabulary.is_id(key) for key in children)
    is_mostly_unusual = 2 * len(unusual) > len(children)
    if record.entries and (is_mostly_unusual or record.entries.count > 2 * len(children)):
        return True
    if 2 * known > len(children) and (unusual or known >= 3 or _name_themselves(children) or record.entries):
        return True
    if 2 * sum(" " in key or "." in key or "/" in key for key in children) > len(children) and len(children) >= 2:
        return not all(map(is_common, children))
    if is_mostly_unusual and words and words[-1] in PEOPLE | _USER_KEYED and split_words(name)[-1] != words[-1]:
        return True
    if is_mostly_unusual and len(records) >= 2 and len(records[0].properties) >= 1 and len(unusual) == len(children):
        return True
    # Fields come back in every sample; keys come and go.
    presence = sum(child.count for child in children.values()) / (len(children) * record.count)
    return len(children) >= 8 and record.count >= 3 and presence < 0.4 and is_mostly_unusual


def _name_themselves(children: dict[str, Shape]) -> bool:
    return all(
        child.record and any(key in field.values for field in child.record.properties.values())
        for key, child in children.items()
    )


def similarity(first: Record, second: Record) -> float:
    mine, theirs = first.properties.keys(), second.properties.keys()
    return len(mine & theirs) / len(mine | theirs) if mine or theirs else 1.0


def _held_record(shape: Shape) -> Record | None:
    return shape.record or (shape.items.record if shape.items else None)


def find_recursion(root: Shape) -> None:
    """Merge a record with those below it that are of its own type."""
    for record in [shape.record for _, shape in root.walk() if shape.record]:
        for key, child in list(record.current().properties.items()):
            outer, inner = record.current(), _held_record(child)
            if inner is None or inner is outer or len(outer.properties) < 2:
                continue
            others = outer.properties.keys() - {key}
            shared = len(others & inner.properties.keys()) / len(others | (inner.properties.keys() - {key}))
            repeats = key in inner.properties and shared >= 0.6
            is_leaf = shared >= _SAME_TYPE and len(others) >= 2 and not _SELF_REFERENCES.isdisjoint(nouns(key))
            if (repeats or is_leaf) and _agree(outer, inner, 1):
                outer.merge(inner)


def _agree(first: Record, second: Record, depth: int = 3) -> bool:
    """Whether the properties that both have are of the same types."""
    for key in first.properties.keys() & second.properties.keys():
        mine, theirs = first.properties[key], second.properties[key]
        kinds = [{float if kind is int else kind for kind in one.kinds} - {type(None)} for one in (mine, theirs)]
        if all(kinds) and kinds[0] != kinds[1]:
            return False
        if key == "__typename" and mine.values != theirs.values:
            return False
        inner, other = _held_record(mine), _held_record(theirs)
        if depth and inner and other and inner is not other and inner.properties and other.properties:
            limit = 1.0 if "__typename" in first.properties else 0.5
            if similarity(inner, other) < limit or not _agree(inner, other, depth - 1):
                return False
    return True


Hint = tuple[str, ...]


class Root(NamedTuple):
    """A whole body, with the words for what it holds and the part of the API that it is from."""

    shape: Shape
    hint: Hint
    section: str


def _records(shape: Shape, hint: Hint, seen: set[Record]) -> Iterator[tuple[Record, Hint]]:
    """Each use of a record, with the words that it goes by there."""
    if shape.items:
        yield from _records(shape.items, hint, seen)
    record = shape.record
    if record is None:
        return
    is_page = any(child.items or list in child.kinds for child in record.properties.values()) and not any(
        map(is_id_name, record.properties)
    )
    is_wrapper = any(is_envelope_name(key) and child.record for key, child in record.properties.items())
    counts = any(word in ("total", "count", "page", "meta") for key in record.properties for word in nouns(key))
    yield record, (*hint, "page") if is_page and counts else (*hint, "reply") if is_wrapper else hint
    if record not in seen:
        seen.add(record)
        for key, child in sorted(record.properties.items()):
            yield from _records(child, hint if is_envelope_name(key) else nouns(key), seen)
        if record.entries:
            yield from _records(record.entries, hint, seen)


def share_types(roots: list[Root], *, merging: list[Root]) -> dict[Record, str]:
    """Merge the records of one type among `merging`, and name each record that is used more than once."""
    seen: set[Record] = set()
    uses = [use for root in merging for use in _records(root.shape, root.hint, seen)]
    candidates: dict[object, list[Record]] = {}
    for record, hint in uses:
        keys = frozenset(record.current().properties)
        if len(keys) < 2 and hint != ("error",):
            continue
        scalars = sum(
            not _held_record(child) and list not in child.kinds for child in record.current().properties.values()
        )
        is_distinctive = scalars >= 4 and hint[-1:] not in (("page",), ("reply",))
        suffix = hint if hint[-1:] in (("page",), ("reply",)) else hint[-1:]
        for bucket in (hint, keys if is_distinctive or "__typename" in keys else (keys, suffix)):
            _join(record, candidates.setdefault(bucket, []))
    return _name(roots, uses)


def _join(record: Record, candidates: list[Record]) -> None:
    for candidate in candidates[-_COMPARED_TYPES:]:
        mine, theirs = record.current(), candidate.current()
        limit = 1.0 if "__typename" in mine.properties else _SAME_TYPE
        if mine is theirs or (similarity(mine, theirs) >= limit and _agree(mine, theirs)):
            theirs.merge(mine)
            return
    candidates.append(record)


def _name(roots: list[Root], earlier_uses: list[tuple[Record, Hint]]) -> dict[Record, str]:
    seen: set[Record] = set()
    uses: list[tuple[Record, Hint]] = []
    sections: dict[Record, str] = {}
    for root in roots:
        for record, hint in _records(root.shape, root.hint, seen):
            uses.append((record, hint))
            sections.setdefault(record, root.section)
    counts = Counter(record for record, _ in uses)
    hints: dict[Record, Counter[Hint]] = {}
    for record, hint in (*uses, *earlier_uses):
        hints.setdefault(record.current(), Counter())[hint] += 1
    names: dict[Record, str] = {}
    taken: set[str] = set()
    shared = [record for record, count in counts.items() if count > 1 and (record.properties or record.entries)]
    for record in sorted(shared, key=lambda record: -len(record.properties)):  # the fullest gets the plain name
        options = sorted(
            hints[record], key=lambda hint: (hint in (("child",), ("parent",)), -hints[record][hint], len(hint), hint)
        )
        if len(options) > 2 and len({hint[-1:] for hint in options}) == 1:  # `billing_address`, `home_address`...
            options.insert(0, options[0][-1:])
        declared = record.properties.get("__typename")
        words = [str(*declared.values)] if declared and len(declared.values) == 1 else map("_".join, options)
        bases = [base for word in words if (base := pascal_case(word)).isascii() and base.isidentifier()] or ["Item"]
        numbered = (f"{bases[0]}{number}" for number in range(2, len(shared) + 3))
        section = pascal_case("_".join(nouns(sections[record])))
        qualified = section + bases[0] if section.isascii() and section not in bases[0] else bases[0]
        tried = (bases[0], qualified, f"{bases[0]}Summary", *bases[1:], *numbered)
        names[record] = next(name for name in tried if name not in taken)
        taken.add(names[record])
    return names
