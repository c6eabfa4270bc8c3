"""The fields of all the recorded responses, which show what the site's records hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, Shape
from har_to_tools.words.fields import is_id_name, singular_words

_SEARCHES_BEFORE_INDEX = 16  # an index of the values costs about as much as this many searches

_Field = tuple[Endpoint, Shape]


class Namesakes(list[Shape]):
    """The fields that have one name. Thousands of operations may ask what they have in common."""

    @cached_property
    def values(self) -> set[str | int]:
        return set().union(*(field.values for field in self))

    @cached_property
    def value_counts(self) -> set[int]:
        """The numbers of distinct values that the fields had."""
        return {len(field.values) for field in self}

    @cached_property
    def comparable_types(self) -> set[type]:
        return set().union(*(field.comparable_types for field in self))


class ResponseFields:
    """Finds the fields of successful responses by name or by value. Use it before the shapes' types are merged."""

    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._endpoints = list(endpoints)
        self._by_words: defaultdict[tuple[str, ...], Namesakes] = defaultdict(Namesakes)
        for endpoint in self._endpoints:
            for shape in _fields_of(endpoint):
                self._by_words[singular_words(shape.name)].append(shape)
        self._searched: dict[str, list[_Field]] = {}

    def named(self, name: str) -> Namesakes:
        """The fields with this name in any spelling."""
        return self._by_words.get(singular_words(name)) or Namesakes()

    def is_returned(self, name: str, endpoint: Endpoint) -> bool:
        """Whether the endpoint returns a field with this name in any spelling."""
        words = singular_words(name)
        return words in self._by_words and any(singular_words(shape.name) == words for shape in _fields_of(endpoint))

    def is_in_records(self, name: str, endpoint: Endpoint) -> bool:
        """Whether the endpoint returns records with this field. An envelope may only repeat what was asked for."""
        words = singular_words(name)
        for response in endpoint.successful_responses():
            for keys, shape in response.walk():
                fields = shape.record.properties if shape.record else {}
                if words in map(singular_words, fields) and (ARRAY_ITEM in keys or any(map(is_id_name, fields))):
                    return True
        return False

    def holding(self, value: str) -> list[_Field]:
        """The fields that had this value, as text or as a number."""
        if value not in self._searched:
            values: set[str | int] = {value, int(value)} if value.isdecimal() and len(value) < 20 else {value}
            if len(self._searched) < _SEARCHES_BEFORE_INDEX:
                self._searched[value] = [field for field in self._fields if not field[1].values.isdisjoint(values)]
            else:
                self._searched[value] = [field for form in values for field in self._by_value.get(form, ())]
        return self._searched[value]

    @cached_property
    def _fields(self) -> list[_Field]:
        return [(endpoint, shape) for endpoint in self._endpoints for shape in _fields_of(endpoint) if shape.values]

    @cached_property
    def _by_value(self) -> dict[str | int, list[_Field]]:
        index = defaultdict(list)
        for field in self._fields:
            for value in field[1].values:
                index[value].append(field)
        return index


def _fields_of(endpoint: Endpoint) -> Iterator[Shape]:
    return chain.from_iterable(map(Shape.all_shapes, endpoint.successful_responses()))
