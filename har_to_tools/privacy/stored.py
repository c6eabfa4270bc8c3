"""Taking out of a stored catalog what should never have been published."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from har_to_tools.catalog.descriptions import Proposals
from har_to_tools.catalog.model import SLOT, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, resolved
from har_to_tools.privacy.scrubbing import Scrubbed, scrubbed
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.spelling import plain_words


def without_leaks(stored: Catalog, fresh: Catalog, vocabulary: Vocabulary, folder: Path) -> Scrubbed:
    """`fresh` and `vocabulary` are of the new run. A model's descriptions that repeat a leak are deleted with it."""
    shown_to_vary = {name for name in _varying(stored, fresh) if not all(map(is_interface_word, plain_words(name)))}
    result = scrubbed(stored, vocabulary.with_data(shown_to_vary))
    if result.hidden_words:
        Proposals.load(folder).forget(result.hidden_words, folder)
    return result._replace(catalog=vocabulary.scanner.redacted(result.catalog))


def _varying(stored: Catalog, fresh: Catalog) -> Iterator[str]:
    """The record may be gone, and its name with it. But where it stood, the new run has a parameter or a map."""
    by_shape: dict[tuple[str, str, int], list[Operation]] = {}
    by_route = {operation.route: operation for operation in fresh.operations}
    for operation in fresh.operations:
        if "{" in operation.path:
            by_shape.setdefault(_shape(operation), []).append(operation)
    for old in (operation for operation in stored.operations if operation.samples and not operation.evidence.declared):
        new = by_route.get(old.route)
        for candidate in () if new else by_shape.get(_shape(old), ()):
            pairs = zip(SLOT.sub("{}", old.path).split("/"), SLOT.sub("{}", candidate.path).split("/"), strict=True)
            differing = [(segment, other) for segment, other in pairs if segment != other]
            if all(other == "{}" for _, other in differing) and candidate.samples:
                yield from (unquote(segment) for segment, _ in differing)
                new = candidate
        if new:
            compared: set[int] = set()
            for before, after in zip(_bodies(old, new), _bodies(new, old), strict=True):
                yield from _former_entries(before, stored, after, fresh, compared)


def _shape(operation: Operation) -> tuple[str, str, int]:
    return operation.method, operation.binding.call, operation.path.count("/")


def _bodies(operation: Operation, other: Operation) -> list[Schema]:
    """Those that `other` has too, in one order."""

    def by_place(operation: Operation) -> dict[tuple[int, str], Schema]:
        responses = {
            (response.status, media): body
            for response in operation.responses
            for media, body in response.content.items()
        }
        return responses | {(0, media): body for media, body in operation.body.items()}

    own = by_place(operation)
    return [own[place] for place in sorted(own.keys() & by_place(other).keys())]


def _former_entries(old: Schema, stored: Catalog, new: Schema, fresh: Catalog, compared: set[int]) -> Iterator[str]:
    old = resolved(next(iter(alternatives(old)), old), stored.schemas)
    new = resolved(next(iter(alternatives(new)), new), fresh.schemas)
    if id(old) in compared:
        return
    compared.add(id(old))
    fields = new.get("properties", {})
    for key, child in old.get("properties", {}).items():
        if key in fields:
            yield from _former_entries(child, stored, fields[key], fresh, compared)
        elif "additionalProperties" in new:
            yield key
    for keyword in ("items", "additionalProperties"):
        if isinstance(old.get(keyword), dict) and isinstance(new.get(keyword), dict):
            yield from _former_entries(old[keyword], stored, new[keyword], fresh, compared)
