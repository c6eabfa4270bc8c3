"""Find the types behind the recorded objects: maps, recursive types, and types that several operations share."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, count
from typing import NamedTuple

from har_to_tools.infer.schemas.shape import Record, Shape
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import PERSON_NOUNS, has_only_common_words, is_common_word
from har_to_tools.words.splitting import pascal_case, split_words, wordset

# The share of their keys that two records must have in common.
_SAME_TYPE_SIMILARITY = 0.85
_MAP_ENTRY_SIMILARITY = 0.6
_REPEATED_TYPE_SIMILARITY = 0.6  # for a record inside another, if it also has the key that it is under
_NESTED_SIMILARITY = 0.5  # for the records inside two records of the same type
# A record is a map if its keys come and go: it has many keys and samples, and each key is in few of the samples.
_MIN_SPARSE_KEYS = 8
_MIN_SPARSE_SAMPLES = 3
_MAX_SPARSE_PRESENCE = 0.4
_MANY_ID_KEYS = 3
_MIN_DISTINCTIVE_SCALARS = 4  # with this many, the keys alone identify a type
_MAX_COMPARED_TYPES = 40
_COMPARED_DEPTH = 3
_SELF_REFERENCES = wordset("child parent reply sub node item next manager branch nested and or not folder")
_KEYED_BY_USERS = PERSON_NOUNS | wordset("annotation label tag env environment header variable")
_COUNT_WORDS = wordset("total count page meta")
_TYPE_NAME_KEY = "__typename"
# The last words of the names of wrapper types, such as `UserPage`.
_PAGE_SUFFIX = "page"
_ENVELOPE_SUFFIX = "reply"

NameHint = tuple[str, ...]  # the words that a record is known by where it is used
ERROR_HINT = ("error",)


class BodyShape(NamedTuple):
    """The shape of a whole body, with the words for what it holds and the tag of its operation."""

    shape: Shape
    hint: NameHint
    tag: str


# Maps


def convert_maps(root: Shape, vocabulary: Vocabulary) -> None:
    """Turn each record whose keys are data into a map, in place."""
    for shape in root.all_shapes():
        if (record := shape.record) and _is_map(shape.name, record, vocabulary):
            record.convert_to_map()


def _is_map(name: str, record: Record, vocabulary: Vocabulary) -> bool:
    properties = record.properties
    types: set[type] = set()
    for child in properties.values():
        types |= child.comparable_types
        if len(types) > 1:
            return False
    if not properties:
        return False
    words = singular_words(name)
    if "by" in words[:-1] or "per" in words[:-1] or words[-1:] in (("map",), ("dict",)):  # `orders_by_state`
        return True
    children = [child.record for child in properties.values() if child.record]
    if any(_similarity(children[0], other) < _MAP_ENTRY_SIMILARITY for other in children[1:]):
        return False

    key_count = len(properties)
    unusual_count = sum(not any(map(is_common_word, split_words(key))) for key in properties)
    is_mostly_unusual = 2 * unusual_count > key_count
    if record.entries and (is_mostly_unusual or record.entries.count > 2 * key_count):
        return True
    id_count = sum(map(vocabulary.is_id, properties))
    is_mostly_ids = 2 * id_count > key_count
    if is_mostly_ids and (unusual_count or id_count >= _MANY_ID_KEYS or _values_repeat_keys(record) or record.entries):
        return True
    punctuated_count = sum(" " in key or "." in key or "/" in key for key in properties)
    if key_count >= 2 and 2 * punctuated_count > key_count:
        return not all(map(has_only_common_words, properties))
    if not is_mostly_unusual:
        return False
    if words and words[-1] in _KEYED_BY_USERS and split_words(name)[-1] != words[-1]:  # a plural, such as `labels`
        return True
    if unusual_count == key_count and len(children) >= 2 and children[0].properties:
        return True
    return _is_sparse(record)


def _values_repeat_keys(record: Record) -> bool:
    """Whether each value has its own key in a field, as in `{"night": {"name": "night"}}`."""
    return all(
        child.record and any(key in field.values for field in child.record.properties.values())
        for key, child in record.properties.items()
    )


def _is_sparse(record: Record) -> bool:
    """Whether the keys come and go between samples. Real fields are in nearly every sample."""
    key_count = len(record.properties)
    if key_count < _MIN_SPARSE_KEYS or record.count < _MIN_SPARSE_SAMPLES:
        return False
    presence = sum(child.count for child in record.properties.values()) / (key_count * record.count)
    return presence < _MAX_SPARSE_PRESENCE


# Recursive types


def merge_recursive_types(root: Shape) -> None:
    """Merge each record with the records in its properties that have the same type. The shape can then have cycles."""
    for record in [record for shape in root.all_shapes() if (record := shape.record)]:
        for key, child in list(record.resolve().properties.items()):
            inner = _record_in(child)
            if inner and inner is not (outer := record.resolve()) and _is_same_type_nested(outer, key, inner):
                outer.merge(inner)


def _is_same_type_nested(outer: Record, key: str, inner: Record) -> bool:
    """Whether `inner`, which is under `key` in `outer`, has the type of `outer`."""
    if len(outer.properties) < 2:
        return False
    may_be_leaf = not _SELF_REFERENCES.isdisjoint(singular_words(key))
    if not may_be_leaf and key not in inner.properties:
        return False
    outer_keys, inner_keys = outer.properties.keys() - {key}, inner.properties.keys() - {key}
    shared = len(outer_keys & inner_keys) / len(outer_keys | inner_keys)
    repeats_key = key in inner.properties and shared >= _REPEATED_TYPE_SIMILARITY
    is_leaf = may_be_leaf and shared >= _SAME_TYPE_SIMILARITY and len(outer_keys) >= 2
    return (repeats_key or is_leaf) and _are_compatible(outer, inner, depth=1)


def _record_in(shape: Shape) -> Record | None:
    """The shape's record, or else the record of its items."""
    return shape.record or (shape.items.record if shape.items else None)


def _similarity(first: Record, second: Record) -> float:
    """The share of all their keys that both records have."""
    shared = len(first.properties.keys() & second.properties.keys())
    total = len(first.properties) + len(second.properties) - shared
    return shared / total if total else 1.0


def _are_compatible(first: Record, second: Record, depth: int = _COMPARED_DEPTH) -> bool:
    """Whether the properties that both records have are of the same types."""
    first_name, second_name = first.properties.get(_TYPE_NAME_KEY), second.properties.get(_TYPE_NAME_KEY)
    if first_name and second_name and first_name.values != second_name.values:
        return False
    min_similarity = 1.0 if first_name else _NESTED_SIMILARITY
    for key in first.properties.keys() & second.properties.keys():
        left, right = first.properties[key], second.properties[key]
        if left.types.keys() != right.types.keys():
            left_types, right_types = left.comparable_types, right.comparable_types
            if left_types and right_types and left_types != right_types:
                return False
        left_record = _record_in(left) if depth else None
        if not left_record or not (right_record := _record_in(right)) or left_record is right_record:
            continue
        if not left_record.properties or not right_record.properties:
            continue
        if _similarity(left_record, right_record) < min_similarity:
            return False
        if not _are_compatible(left_record, right_record, depth - 1):
            return False
    return True


# Shared types


def name_shared_types(responses: list[BodyShape], requests: list[BodyShape]) -> dict[Record, str]:
    """Merge the records in the responses that have the same type, and name each record that is used more than once."""
    visited: set[Record] = set()
    uses = [use for body in responses for use in _find_uses(body.shape, body.hint, visited)]
    groups: dict[Hashable, list[Record]] = {}
    for record, hint in uses:
        for group_key in _group_keys(record.resolve(), hint):
            _merge_into_group(record, groups.setdefault(group_key, []))
    del groups
    return _name_types([*responses, *requests], uses)


def _find_uses(shape: Shape, hint: NameHint, visited: set[Record]) -> Iterator[tuple[Record, NameHint]]:
    """Yield each use of a record in the shape, with the words that it is known by there."""
    if shape.items:
        yield from _find_uses(shape.items, hint, visited)
    record = shape.record
    if record is None:
        return
    yield record, hint + _wrapper_suffix(record)
    if record in visited:
        return
    visited.add(record)
    for key, child in sorted(record.properties.items()):
        if child.items or child.record:
            yield from _find_uses(child, hint if is_envelope_name(key) else singular_words(key), visited)
    if record.entries:
        yield from _find_uses(record.entries, hint, visited)


def _wrapper_suffix(record: Record) -> NameHint:
    """The extra word for a record that only wraps others: a page of a list, or an envelope."""
    properties = record.properties
    may_be_page = any(map(_names_a_count, properties)) and not any(map(is_id_name, properties))
    if may_be_page and any(child.items or list in child.types for child in properties.values()):
        return (_PAGE_SUFFIX,)
    if any(properties[key].record for key in filter(is_envelope_name, properties)):
        return (_ENVELOPE_SUFFIX,)
    return ()


@name_cache
def _names_a_count(key: str) -> bool:
    return not _COUNT_WORDS.isdisjoint(singular_words(key))


def _group_keys(record: Record, hint: NameHint) -> list[Hashable]:
    """The groups in which to look for the record's type: by its name, and by its keys. Not all pairs are compared."""
    keys = record.properties.keys()
    if len(keys) < 2 and hint != ERROR_HINT:
        return []
    is_wrapper = hint[-1:] in ((_PAGE_SUFFIX,), (_ENVELOPE_SUFFIX,))
    may_be_distinctive = len(keys) >= _MIN_DISTINCTIVE_SCALARS and not is_wrapper
    scalars = (not _record_in(child) and list not in child.types for child in record.properties.values())
    key_list = "\n".join(sorted(keys))  # far smaller than a set
    if _TYPE_NAME_KEY in keys or (may_be_distinctive and sum(scalars) >= _MIN_DISTINCTIVE_SCALARS):
        return [hint, key_list]
    # These keys could belong to many types, so the name must match as well.
    return [hint, (key_list, hint if is_wrapper else hint[-1:])]


def _merge_into_group(record: Record, group: list[Record]) -> None:
    """Merge the record into one in the group that has the same type, or else add it to the group."""
    current = record.resolve()
    min_similarity = 1.0 if _TYPE_NAME_KEY in current.properties else _SAME_TYPE_SIMILARITY
    for member in group[-_MAX_COMPARED_TYPES:]:
        other = member.resolve()
        if current is other or (_similarity(current, other) >= min_similarity and _are_compatible(current, other)):
            other.merge(current)
            return
    group.append(record)


def _name_types(bodies: list[BodyShape], uses_before_merging: list[tuple[Record, NameHint]]) -> dict[Record, str]:
    visited: set[Record] = set()
    uses: list[tuple[Record, NameHint]] = []
    tags: dict[Record, str] = {}
    for body in bodies:
        for record, hint in _find_uses(body.shape, body.hint, visited):
            uses.append((record, hint))
            tags.setdefault(record, body.tag)
    use_counts = Counter(record for record, _ in uses)
    hints: dict[Record, list[NameHint]] = {
        record: [] for record in use_counts if use_counts[record] > 1 and (record.properties or record.entries)
    }
    for record, hint in chain(uses, uses_before_merging):
        if (merged := record.resolve()) in hints:
            hints[merged].append(hint)

    names: dict[Record, str] = {}
    taken: set[str] = set()
    numbered: dict[str, Iterator[str]] = {}  # each series goes on where it stopped
    for record in sorted(hints, key=lambda record: -len(record.properties)):  # the fullest gets the plain name
        options = _type_name_options(record, Counter(hints[record]), tags[record])
        series = numbered.setdefault(options[0], map(options[0].__add__, map(str, count(2))))
        names[record] = next(name for name in chain(options, series) if name not in taken)
        taken.add(names[record])
    return names


def _type_name_options(record: Record, hints: Counter[NameHint], tag: str) -> list[str]:
    """Return names for the record's type, best first."""
    ranked = sorted(hints, key=lambda hint: (hint in (("child",), ("parent",)), -hints[hint], len(hint), hint))
    if len(ranked) > 2 and len({hint[-1:] for hint in ranked}) == 1:  # `Address` for `billing_address` and so on
        ranked.insert(0, ranked[0][-1:])
    declared = record.properties.get(_TYPE_NAME_KEY)
    if declared and len(declared.values) == 1:
        candidates = [pascal_case(str(value)) for value in declared.values]
    else:
        candidates = [pascal_case("_".join(hint)) for hint in ranked]
    best, *others = [name for name in candidates if name.isascii() and name.isidentifier()] or ["Item"]
    qualifier = pascal_case("_".join(singular_words(tag)))
    qualified = qualifier + best if qualifier.isascii() and qualifier not in best else best
    return [best, qualified, f"{best}Summary", *others]
