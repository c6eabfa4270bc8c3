"""Links for operations that no traffic has linked: by convention, an id comes from the list before it in the path."""

from collections.abc import Iterator

from har_to_tools.catalog.model import SLOT, Catalog, Link, Operation, Schema
from har_to_tools.catalog.schemas import alternatives, main_type, resolved
from har_to_tools.catalog.templates import Router
from har_to_tools.har.bodies import is_json
from har_to_tools.infer.shape import json_pointer
from har_to_tools.words.fields import nouns

_LISTS = (
    ("GET", ""),
    ("POST", "/filter"),
    ("POST", "/search"),
    ("GET", "/search"),
    ("GET", "/list"),
    ("POST", "/list"),
)


def add_conventional_links(catalog: Catalog) -> None:
    reads = Router(catalog.find(read_only=True))
    for operation in catalog.operations:
        linked = {link.argument for link in operation.links if link.location == "path"}
        linked |= {one.name for one in operation.parameters if "enum" in one.schema}
        for slot in SLOT.finditer(operation.path):
            before = operation.path[: slot.start()].rstrip("/")
            sources = (reads.same(operation.origin, method, before + end) for method, end in _LISTS)
            links = (link for source in sources if source for link in _links(slot[1], source, catalog.schemas))
            if slot[1] not in linked and (link := next(links, None)):
                operation.links = [*operation.links, link]


def _links(slot: str, source: Operation, definitions: dict[str, Schema]) -> Iterator[Link]:
    def own(schema: Schema) -> Schema:
        options = alternatives(schema := resolved(schema, definitions))
        return resolved(options[0], definitions) if options else schema

    responses = (
        own(one)
        for response in source.responses
        if response.status == 200
        for media, one in response.content.items()
        if is_json(media)
    )
    for response in responses:
        holders = [((), response), *(((key,), own(child)) for key, child in response.get("properties", {}).items())]
        for keys, holder in holders:
            known = own(holder.get("items", {})).get("properties", {})
            fields = {nouns(name): name for name, one in known.items() if main_type(own(one)) in ("string", "integer")}
            wanted = (nouns(slot), nouns(slot)[-1:], *([("id",)] if "id" in nouns(slot) else [("name",)]))
            if field := next((fields[words] for words in wanted if words in fields), None):
                yield Link("path", slot, source.name, json_pointer((*keys, 0, field)))
