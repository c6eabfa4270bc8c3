"""Giving the path parameters that only a script shows the types and links of the ids that they stand for."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from har_to_tools.catalog.kin import as_guess
from har_to_tools.catalog.model import PATH_PARAMETER, Link, Operation, Parameter, Schema
from har_to_tools.catalog.schemas import main_type, pointer_keys
from har_to_tools.merge.kin.records import Types
from har_to_tools.words.splitting import snake_case, split_words


class PathGuesser:
    """Knows the recorded path parameters, by what precedes them in the path and by name."""

    def __init__(self, operations: Sequence[Operation], types: Types) -> None:
        self._types = types
        self._by_name = {operation.name: operation for operation in operations}
        self._schemas: dict[tuple[str, str], Schema] = {}
        self._links: dict[tuple[str, str], list[Link]] = {}
        if all(operation.samples for operation in operations):
            return
        for operation in operations:
            for parameter in operation.parameters:
                for key in _keys(operation, parameter):
                    if operation.samples:
                        self._schemas.setdefault(key, parameter.schema)
                    if links := _links_to(operation, parameter):
                        self._links.setdefault(key, links)

    def add_ids(self, operation: Operation) -> Operation:
        if operation.samples:
            return operation
        parameters, links = [], list(operation.links)
        for parameter in operation.parameters:
            keys, own_links = list(_keys(operation, parameter)), _links_to(operation, parameter)
            if not own_links and "enum" not in parameter.schema:
                shared = next((self._links[key] for key in keys if key in self._links), [])
                own_links = [
                    replace(link, argument=parameter.name, is_from_kin=True)
                    for link in shared
                    if link.operation != operation.name
                ]
                links += own_links
            sources = [*map(self._linked_field, own_links), *(self._schemas.get(key, {}) for key in keys)]
            parameters.append(replace(parameter, schema=_with_type(parameter.schema, next(filter(None, sources), {}))))
        return replace(operation, parameters=parameters, links=links)

    def _linked_field(self, link: Link) -> Schema:
        source = self._by_name.get(link.operation)
        responses = (response for response in source.responses if response.status < 300) if source else ()
        schema = next((schema for response in responses for schema in response.content.values()), {})
        for key in pointer_keys(link.pointer):
            schema = (
                self._types.plain(schema).get("items", {}) if key == "0" else self._types.fields(schema).get(key, {})
            )
        return self._types.plain(schema)


def _keys(operation: Operation, parameter: Parameter) -> Iterator[tuple[str, str]]:
    """Yield what identifies a path parameter in other operations. A name of one word, such as `id`, does not."""
    if parameter.location != "path":
        return
    yield operation.origin, PATH_PARAMETER.sub("{}", operation.path.partition(f"{{{parameter.name}}}")[0])
    if len(split_words(parameter.name)) > 1:
        yield operation.origin, snake_case(parameter.name)


def _links_to(operation: Operation, parameter: Parameter) -> list[Link]:
    is_in_path = parameter.location == "path"
    return [
        link for link in operation.links if is_in_path and (link.location, link.argument) == ("path", parameter.name)
    ]


def _with_type(schema: Schema, source: Schema) -> Schema:
    """A script shows no more of a path parameter than that it is text."""
    kind = main_type(source)
    if main_type(schema) not in (None, "string") or "enum" in schema or kind not in ("string", "integer"):
        return schema
    typed = schema | {"type": kind} | ({"format": source["format"]} if "format" in source else {})
    return schema if typed == schema else as_guess(typed, schema)
