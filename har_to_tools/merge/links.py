"""Guessing links where traffic showed none. By convention, a path's id comes from the list before it in the path."""

from collections.abc import Iterator

from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Link, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolve_reference
from har_to_tools.catalog.templates import Router
from har_to_tools.har.bodies import is_json
from har_to_tools.infer.schemas.shape import json_pointer
from har_to_tools.words.fields import singular_words

# The ways to list a collection, in order of preference: a method, and what follows the collection's path.
_LIST_ROUTES = (
    ("GET", ""),
    ("POST", "/filter"),
    ("POST", "/search"),
    ("GET", "/search"),
    ("GET", "/list"),
    ("POST", "/list"),
)


def add_conventional_links(catalog: Catalog) -> None:
    """Link each path parameter that has no link and no enum to a field of its collection's list, if there is one."""
    reads = Router(catalog.find(read_only=True))
    for operation in catalog.operations:
        with_values = {link.argument for link in operation.links if link.location == "path"}
        with_values |= {parameter.name for parameter in operation.parameters if "enum" in parameter.schema}
        for match in PATH_PARAMETER.finditer(operation.path):
            parameter_name, collection_path = match[1], operation.path[: match.start()].rstrip("/")
            if parameter_name in with_values:
                continue
            for method, suffix in _LIST_ROUTES:
                listing = reads.find_exact(operation.origin, method, collection_path + suffix)
                if listing and (link := _find_link(parameter_name, listing, catalog.schemas)):
                    operation.links = [*operation.links, link]
                    break


def _find_link(parameter_name: str, listing: Operation, definitions: dict[str, Schema]) -> Link | None:
    """Find the field of the listed records that supplies a parameter. For `order_id`, it is `orderId` or `id`."""
    words = singular_words(parameter_name)
    candidates = (words, words[-1:], ("id",) if "id" in words else ("name",))
    for keys, array in _possible_arrays(listing, definitions):
        record = _first_option(array.get("items", {}), definitions)
        fields_by_words = {
            singular_words(name): name
            for name, schema in record.get("properties", {}).items()
            if main_type(_first_option(schema, definitions)) in ("string", "integer")
        }
        if field := next((fields_by_words[words] for words in candidates if words in fields_by_words), None):
            return Link("path", parameter_name, listing.name, json_pointer((*keys, 0, field)))
    return None


def _possible_arrays(listing: Operation, definitions: dict[str, Schema]) -> Iterator[tuple[tuple[str, ...], Schema]]:
    """Yield each successful JSON response and each of its top-level fields, with the keys that lead to it."""
    for response in listing.responses:
        for media, schema in response.content.items():
            if response.status == 200 and is_json(media):
                body = _first_option(schema, definitions)
                yield (), body
                for key, child in body.get("properties", {}).items():
                    yield (key,), _first_option(child, definitions)


def _first_option(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    schema = resolve_reference(schema, definitions)
    options = alternatives(schema)
    return resolve_reference(options[0], definitions) if options else schema
