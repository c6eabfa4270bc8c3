"""The fields of all the recorded responses, which show what the site's records hold."""

from collections.abc import Iterable
from functools import cached_property

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.fields import singular_words


class ResponseFields:
    """Finds the fields of successful responses by name or by value. Use it before the shapes' types are merged."""

    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._endpoints = list(endpoints)

    def named(self, name: str, endpoint: Endpoint | None = None) -> list[Shape]:
        """The fields with this name in any spelling, in the responses of one endpoint or of all."""
        fields = self._by_words.get(singular_words(name), ())
        return [shape for source, shape in fields if endpoint in (None, source)]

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
