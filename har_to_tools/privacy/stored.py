"""Remove from a stored catalog the data that an earlier run should not have published."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from har_to_tools.catalog.descriptions import Proposals
from har_to_tools.catalog.learned import LearnedResponses
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.templates import PLACEHOLDER, TemplateIndex, without_parameter_names
from har_to_tools.privacy.removal import resolve_first_option
from har_to_tools.privacy.scrubbing import ScrubResult, scrub_catalog
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.spelling import plain_words

_REQUEST = 0  # stands in for a status, so that request bodies and responses can share a dict


def scrub_stored_catalog(stored: Catalog, fresh: Catalog, vocabulary: Vocabulary, folder: Path) -> ScrubResult:
    """Scrub the stored catalog, with the new run's `fresh` catalog and `vocabulary` as the evidence.

    This also deletes from `folder` each description by a model, and each learned response, that repeats a leak.
    """
    names = {name for name in _find_former_values(stored, fresh) if not all(map(is_interface_word, plain_words(name)))}
    result = scrub_catalog(stored, vocabulary.with_data(names))
    if result.hidden_words:
        Proposals.load(folder).forget(result.hidden_words, folder)
        LearnedResponses.forget(result.hidden_words, folder)
    return result._replace(catalog=vocabulary.scanner.redact(result.catalog))


def _find_former_values(stored: Catalog, fresh: Catalog) -> Iterator[str]:
    """Yield the stored path segments and keys in whose position the new run has a parameter or a map.

    This finds the name of a record even if the record is gone, and so is not in the new recording.
    """
    by_route = {operation.route: operation for operation in fresh.operations}
    templates: defaultdict[tuple[str, str], TemplateIndex[Operation]] = defaultdict(TemplateIndex)
    for operation in fresh.operations:
        if "{" in operation.path and operation.samples:
            templates[operation.method, operation.binding.call].add(_segments(operation.path), operation)
    with_file_paths = {prefix for operation in fresh.operations for prefix in _prefixes_of_file_paths(operation)}

    for old in stored.operations:
        if not old.samples or old.evidence.declared:
            continue
        new = by_route.get(old.route)
        if not new:
            for template in templates[old.method, old.binding.call].candidates(_segments(old.path)):
                values = _match_template(old.path, template.path)
                if values is not None:
                    yield from values
                    new = template
            yield from _find_former_file_names(old, with_file_paths)
        if new:
            old_bodies, new_bodies = _bodies_of(old), _bodies_of(new)
            compared: set[int] = set()
            for key in sorted(old_bodies.keys() & new_bodies.keys()):
                yield from _find_former_map_keys(old_bodies[key], stored, new_bodies[key], fresh, compared)


def _prefixes_of_file_paths(operation: Operation) -> Iterator[str]:
    """Yield the part of the path before each parameter that may contain slashes."""
    for parameter in operation.parameters:
        if parameter.location == "path" and parameter.encoding and parameter.encoding.allow_reserved:
            yield without_parameter_names(operation.path.partition(f"{{{parameter.name}}}")[0])


def _find_former_file_names(old: Operation, prefixes: set[str]) -> Iterator[str]:
    path = without_parameter_names(old.path)
    for prefix in filter(path.startswith, prefixes):
        yield from (unquote(name) for name in path.removeprefix(prefix).split("/") if "{" not in name)


def _segments(path: str) -> list[str]:
    return without_parameter_names(path).split("/")


def _match_template(path: str, template: str) -> list[str] | None:
    """Return the segments of the path that are parameters in the template, or None if the path does not match."""
    values = []
    for segment, template_segment in zip(_segments(path), _segments(template), strict=True):
        if segment == template_segment:
            continue
        if template_segment != PLACEHOLDER:
            return None
        values.append(unquote(segment))
    return values


def _bodies_of(operation: Operation) -> dict[tuple[int, str], Schema]:
    """The schemas of the request and response bodies, by status and media type."""
    bodies: dict[tuple[int, str], Schema] = {}
    for response in operation.responses:
        bodies |= {(response.status, media): schema for media, schema in response.content.items()}
    return bodies | {(_REQUEST, media): schema for media, schema in operation.body.items()}


def _find_former_map_keys(
    old: Schema, stored: Catalog, new: Schema, fresh: Catalog, compared: set[int]
) -> Iterator[str]:
    """Yield the properties of the old schema that the new one lacks, wherever the new one is a map."""
    old = resolve_first_option(old, stored.schemas)
    new = resolve_first_option(new, fresh.schemas)
    if id(old) in compared:  # a type may be recursive
        return
    compared.add(id(old))
    new_properties = new.get("properties", {})
    for key, child in old.get("properties", {}).items():
        if key in new_properties:
            yield from _find_former_map_keys(child, stored, new_properties[key], fresh, compared)
        elif "additionalProperties" in new:
            yield key
    for keyword in ("items", "additionalProperties"):
        if isinstance(old.get(keyword), dict) and isinstance(new.get(keyword), dict):
            yield from _find_former_map_keys(old[keyword], stored, new[keyword], fresh, compared)
