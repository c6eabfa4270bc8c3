"""The fields of all the recorded responses, which show what the site's records hold."""

from collections.abc import Iterable
from functools import cached_property

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, Shape
from har_to_tools.words.fields import is_id_name, singular_words


class ResponseFields:
    """Finds the fields of successful responses by name or by value. Use it before the shapes' types are merged."""

    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._endpoints = list(endpoints)

    def named(self, name: str, endpoint: Endpoint | None = None) -> list[Shape]:
        """The fields with this name in any spelling, in the responses of one endpoint or of all."""
        fields = self._by_words.get(singular_words(name), ())
        return [shape for source, shape in fields if endpoint in (None, source)]

    def is_in_records(self, name: str, endpoint: Endpoint) -> bool:
        """Whether the endpoint returns records with this field. An envelope may only repeat what was asked for."""
        words = singular_words(name)
        for response in endpoint.successful_responses():
            for keys, shape in response.walk():
                fields = shape.record.properties if shape.record else {}
                if words in map(singular_words, fields) and (ARRAY_ITEM in keys or any(map(is_id_name, fields))):
                    return True
        return False

    def holding(self, value: str) -> list[tuple[Endpoint, Shape]]:
        """The fields that had this value, as text or as a number."""
        values: set[str | int] = {value, int(value)} if value.isdecimal() and len(value) < 20 else {value}
        fields = (field for fields in self._by_words.values() for field in fields)
        return [(endpoint, shape) for endpoint, shape in fields if not shape.values.isdisjoint(values)]

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[tuple[Endpoint, Shape]]]:
        index: dict[tuple[str, ...], list[tuple[Endpoint, Shape]]] = {}
        for endpoint in self._endpoints:
            for response in endpoint.successful_responses():
                for _, shape in response.walk():
                    index.setdefault(singular_words(shape.name), []).append((endpoint, shape))
        return index
