"""Turn the samples that were queued for each endpoint into shapes, a batch at a time.

This needs nothing else from the recording, so a second process can do it while the next batch is read.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from har_to_tools.har.bodies import Opaque, decode_body
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, Shape, ValueBudget
from har_to_tools.words.fields import GENERIC_IDS

_MAX_LISTED_ID_DEPTH = 3  # as in `items[].id`


class DecodedBody(NamedTuple):
    """A response body that is already decoded, because it was one part of a batch."""

    value: Any


ResponseBody = str | bytes | DecodedBody


@dataclass(slots=True)
class Samples:
    """The new samples of one endpoint. Responses are not yet decoded, because text takes several times less memory."""

    query: list[dict[str, Any]] = field(default_factory=list)
    headers: list[dict[str, str]] = field(default_factory=list)
    bodies: dict[str, list[Any]] = field(default_factory=dict)  # by media type
    responses: dict[tuple[int, str], list[ResponseBody]] = field(default_factory=dict)  # by status and content type
    wants_listed_ids: bool = False


@dataclass(eq=False, kw_only=True, slots=True)
class Shapes:
    """The shapes of one endpoint's requests and responses."""

    query: Shape = field(default_factory=lambda: Shape("query"))
    headers: Shape = field(default_factory=lambda: Shape("headers"))
    bodies: dict[str, Shape] = field(default_factory=dict)  # by media type
    responses: dict[tuple[int, str], Shape] = field(default_factory=dict)  # by status and media type

    def add(self, samples: Samples, budget: ValueBudget) -> None:
        self.headers.add_column(samples.headers, budget)
        self.query.add_column(samples.query, budget)
        for media, column in samples.bodies.items():
            self.bodies.setdefault(media, Shape("")).add_column(column, budget)
        for key, column in _decode_responses(samples).items():
            self.responses.setdefault(key, Shape("")).add_column(column, budget)

    def successful_responses(self) -> list[Shape]:
        return [shape for (status, _), shape in sorted(self.responses.items()) if status < 300 and shape.types]

    def listed_ids(self) -> set[str | int]:
        """The ids of the records that the responses list."""
        ids: set[str | int] = set()
        for response in self.successful_responses():
            for keys, shape in response.walk():
                if len(keys) <= _MAX_LISTED_ID_DEPTH and ARRAY_ITEM in keys and shape.name in GENERIC_IDS:
                    ids |= shape.values
        return ids


class Shaper:
    """Keeps the shapes of all endpoints, each under the endpoint's number."""

    def __init__(self) -> None:
        self._shapes: dict[int, Shapes] = {}
        self._budget = ValueBudget()

    def add(self, batch: dict[int, Samples]) -> dict[int, set[str | int]]:
        """Add the samples. Return the listed ids of the endpoints that want them."""
        for number, samples in batch.items():
            if number not in self._shapes:
                self._shapes[number] = Shapes()
            self._shapes[number].add(samples, self._budget)
        return {number: self._shapes[number].listed_ids() for number in batch if batch[number].wants_listed_ids}

    def take_shapes(self) -> dict[int, Shapes]:
        shapes, self._shapes = self._shapes, {}
        return shapes


def _decode_responses(samples: Samples) -> dict[tuple[int, str], list[Any]]:
    """The values of the responses, by status and by the media type that they really have."""
    columns: dict[tuple[int, str], list[Any]] = {}
    for (status, content_type), bodies in samples.responses.items():
        for body in bodies:
            if isinstance(body, DecodedBody):
                media, value = content_type, body.value
            else:
                media, value = decode_body(content_type, body, as_sample=True)
            if "/" not in media:
                if value is not Opaque.BINARY:
                    continue
                media = "application/octet-stream"
            column = columns.setdefault((status, media), [])
            if type(value) is not Opaque:
                column.append(value)
    return columns
