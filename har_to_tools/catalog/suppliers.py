"""Choose the read that best supplies each id that an operation needs.

The catalog's links are what traffic showed. Where it showed none, or a poor one, names give a guess. A guess is not
stored, since the checks on a call trust a link.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, main_type, pointer_keys, resolve_reference
from har_to_tools.catalog.search_terms import main_verb, plainness, subject_words
from har_to_tools.catalog.signature import Argument, arguments_of
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, singular_words
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.splitting import singular, wordset

_MAX_DEPTH = 5
_KEYS = wordset("id uuid guid uid pk")  # the same thing under different names

Words = tuple[str, ...]


class Supplier(NamedTuple):
    """A field in the response of a read."""

    operation: Operation
    keys: tuple[str, ...]  # "0" stands for any item of a list; empty if the records' fields are not known
    is_guess: bool


class _Need(NamedTuple):
    """An argument, or a field in one, that takes an id."""

    argument: Argument
    keys: tuple[str, ...]  # within the argument
    entity: Words  # `customer`, `group` for `customerGroupId`
    kind: str  # its last word, such as `id` or `name`; empty for an argument such as `vhost`


class Suppliers:
    """Finds suppliers among `operations`, which are those of the catalog that a caller may use."""

    def __init__(self, catalog: Catalog, operations: Iterable[Operation]) -> None:
        self._catalog = catalog
        self._reads = {operation.name: operation for operation in operations if operation.effect == "read"}
        self._required: dict[str, list[_Need]] = {}

    def find(self, operation: Operation) -> dict[tuple[str, ...], Supplier]:
        """Return the best supplier of each id that has one, by the keys that lead to the id in the arguments."""
        found = {}
        for need in self._needs(operation):
            links = (link for link in operation.links if link.operation in self._reads and not need.keys)
            candidates = [
                Supplier(self._reads[link.operation], tuple(pointer_keys(link.pointer)), is_guess=False)
                for link in links
                if (link.location, link.argument) == (need.argument.location, need.argument.name)
            ]
            linked = {(supplier.operation.name, supplier.keys) for supplier in candidates}
            known = _known_words(need, operation)
            candidates += [
                supplier
                for records, supplier in self._listed.get(need.entity[-1:], ())
                # A `groupId` is a customer group's only where the operation speaks of customers.
                if known.issuperset(records)
                and (supplier.operation.name, supplier.keys) not in linked
                and self._may_supply(supplier, records, need)
            ]
            scored = [(self._score(supplier, need, operation), supplier) for supplier in candidates]
            score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
            if best and score > 0:
                found[need.argument.key, *need.keys] = best
        return found

    def _score(self, supplier: Supplier, need: _Need, operation: Operation) -> float:
        """Prefer the plain list of such records, which needs no id itself."""
        reader = supplier.operation
        if reader.name not in self._required:
            needs = self._needs(reader)
            self._required[reader.name] = [item for item in needs if item.argument.required and not item.keys]
        required = self._required[reader.name]
        if reader is operation or any(other.entity[-1:] == need.entity[-1:] for other in required):
            return 0 if supplier.is_guess or reader is operation else 0.1
        records, subject = _records_of(supplier), _subject(reader)
        if main_verb(operation) == "create" and records[-1:] == _subject(operation)[-1:] != need.entity[-1:]:
            return 0  # the bindings that exist do not show what a new one may bind
        known = _known_words(need, operation)
        return (
            (4 if supplier.is_guess else 5)
            + 2 * (records[-1:] == need.entity[-1:])
            + 2 * (subject[-1:] == records[-1:])
            - 2 * len({*records, *subject} - known)
            - sum(0.5 if known.issuperset(other.entity) else 2 for other in required)
            - 2 * abs(supplier.keys.count("0") - 1)
            + 4 * plainness(reader)
        )

    def _may_supply(self, supplier: Supplier, records: Words, need: _Need) -> bool:
        """Whether the names agree: the field is the records' own id, of the kind that the argument takes."""
        if _ends_with(need.entity, records):
            # A `shippingZoneId` is a zone's, but an `operatorPolicyName` is not a policy's if the API has both.
            qualified = need.entity[-len(records) - 1 :]
            if qualified != records and qualified in self._subject_endings:
                return False
        elif not _ends_with(records, need.entity):
            return False
        if not supplier.keys:
            return _ends_with(records, need.entity)
        entity, kind = _split_id_name(supplier.keys[-1])
        is_same_kind = kind == need.kind or _KEYS.issuperset((kind, need.kind)) or (kind, need.kind) == ("name", "")
        return is_same_kind and _ends_with(records, entity)

    def _needs(self, operation: Operation) -> Iterator[_Need]:
        subject = _subject(operation)
        for argument in arguments_of(operation, self._catalog):
            repeats_path = argument.location != "path" and f"{{{argument.name}}}" in operation.path
            if "enum" not in argument.schema and argument.location not in ("header", "cookie") and not repeats_path:
                for need in self._needs_in(argument, operation, subject):
                    # The caller chooses the name of a new record.
                    if need.entity != subject or main_verb(operation) != "create":
                        yield need

    def _needs_in(self, argument: Argument, operation: Operation, subject: Words) -> Iterator[_Need]:
        """Yield the ids in an argument: all those of a write, and the required ones of a read."""
        entity, kind = _split_id_name(argument.name)
        is_required, is_write = argument.required or argument.is_expected, operation.effect != "read"
        if argument.location == "path":
            is_generic = entity in ((), ("primary",))
            yield _Need(argument, (), _collection_before(operation, argument.name) if is_generic else entity, kind)
        elif kind in _KEYS or any(link.argument == argument.name for link in operation.links):
            if is_required or is_write:
                yield _Need(argument, (), entity or subject, kind)
        elif is_write:
            is_wrapper = argument.name == "input" or is_envelope_name(argument.name)
            for keys in self._scalars(argument.schema, (), depth=1):
                entity, kind = _split_id_name("_".join(key for key in keys if key != "0"))
                if kind in _KEYS:
                    yield _Need(
                        argument, keys, entity or (subject if is_wrapper else singular_words(argument.name)), kind
                    )

    @cached_property
    def _subject_endings(self) -> set[Words]:
        subjects = set(map(_subject, self._catalog.operations))
        return {subject[start:] for subject in subjects for start in range(len(subject))}

    @cached_property
    def _listed(self) -> dict[Words, list[tuple[Words, Supplier]]]:
        """The fields of the records that each read lists, with the words for those records, by the last word."""
        listed = defaultdict(list)
        for reader in self._reads.values():
            schemas = (schema for item in reader.responses if item.status < 300 for schema in item.content.values())
            fields = [keys for schema in schemas for keys in self._scalars(schema, (), _MAX_DEPTH) if _is_listed(keys)]
            if not fields and "list" in singular_words(reader.name):  # its list was always empty
                fields = [()]
            for keys in fields:
                supplier = Supplier(reader, keys, is_guess=True)
                records = _records_of(supplier)
                listed[records[-1:]].append((records, supplier))
        listed.pop((), None)
        return listed

    def _scalars(self, schema: Schema, keys: tuple[str, ...], depth: int) -> Iterator[tuple[str, ...]]:
        """Yield the keys that lead to each field that may be a text or a whole number. Only one list is entered."""
        schema = resolve_reference(schema, self._catalog.schemas)
        schema = resolve_reference(next(iter(alternatives(schema)), schema), self._catalog.schemas)
        if "items" in schema:
            if "0" not in keys:
                yield from self._scalars(schema["items"], (*keys, "0"), depth)
            elif main_type(schema["items"]) in ("string", "integer"):
                yield keys
        elif "properties" in schema:
            for name, child in schema["properties"].items() if depth else ():
                yield from self._scalars(child, (*keys, name), depth - 1)
        elif main_type(schema) in ("string", "integer", None):
            yield keys


def _split_id_name(name: str) -> tuple[Words, str]:
    """What a name identifies, and by what: `dagId` gives (dag) and `id`, and `username` (user) and `name`."""
    words = singular_words(re.sub(r"(?<=[a-z]{4})name$", "_name", name))
    return (words[:-1], words[-1]) if words and words[-1] in GENERIC_IDS else (words, "")


def _ends_with(words: Words, ending: Words) -> bool:
    return words[len(words) - len(ending) :] == ending


def _known_words(need: _Need, operation: Operation) -> set[str]:
    return {*need.entity, *singular_words(f"{operation.name} {operation.target}")}


def _is_listed(keys: tuple[str, ...]) -> bool:
    """Whether the field belongs to the records of a list, and not to something within them."""
    return "0" in keys[:-1] and all(map(is_envelope_name, keys[keys.index("0") + 1 : -1]))


def _subject(operation: Operation) -> Words:
    return tuple(map(singular, subject_words(operation)))


def _records_of(supplier: Supplier) -> Words:
    """What the list holds: its key says so, or else the operation's name."""
    outer_keys = supplier.keys[: supplier.keys.index("0")] if "0" in supplier.keys else supplier.keys[:-1]
    name = next((key for key in reversed(outer_keys) if not is_envelope_name(key)), "")
    return singular_words(name) or _subject(supplier.operation)


def _collection_before(operation: Operation, parameter: str) -> Words:
    segments = operation.path.partition(f"{{{parameter}}}")[0].split("/")
    return singular_words(
        next((name for name in reversed(segments) if "{" not in name and not is_api_prefix(name)), "")
    )
