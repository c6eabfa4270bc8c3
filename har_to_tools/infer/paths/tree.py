"""The recorded paths as a tree, and what a path prefix says about the next segment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from har_to_tools.infer.endpoint import MAX_PATH_VALUES, Endpoint
from har_to_tools.infer.occurrences import Occurrence, is_plural_name
from har_to_tools.infer.paths.segments import PARAMETER, is_name_segment, is_route_mark
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath
from har_to_tools.words.fields import GENERIC_IDS, singular_words
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.splitting import split_words, wordset

# In the plural, these group routes. They are not collections of records.
_ROUTE_GROUPS = wordset("setting preference stat statistic metric analytic util tool action option method report")
_KEY_NAMES = GENERIC_IDS | {"email", "username"}
_COMPARED_ENDPOINTS = 4


@dataclass(eq=False, slots=True)
class PathNode:
    """One segment of a path, with everything that was recorded at and below it."""

    children: dict[str, "PathNode"] = field(default_factory=dict)
    endpoints: list[Endpoint] = field(default_factory=list)
    values: dict[str, None] = field(default_factory=dict)  # for a parameter, the ordered set of its values
    spans_segments: bool = False  # for a parameter, whether its values are paths

    @property
    def methods(self) -> set[str]:
        return {endpoint.method for endpoint in self.endpoints}

    def child(self, segment: str) -> "PathNode":
        """Return the child for this segment, and add it if it is new."""
        if segment not in self.children:
            self.children[segment] = PathNode()
        return self.children[segment]

    def all_endpoints(self) -> Iterator[Endpoint]:
        """Yield the endpoints at and below this node."""
        yield from self.endpoints
        for child in self.children.values():
            yield from child.all_endpoints()

    def response_keys(self) -> set[KeyPath]:
        """The positions in the first two levels of the successful responses."""
        positions = set()
        for endpoint in self.endpoints[:_COMPARED_ENDPOINTS]:
            for response in endpoint.successful_responses():
                positions |= {keys for keys, _ in response.walk() if 0 < len(keys) <= 2}
        return positions - {(ARRAY_ITEM,)}

    def add_path(self, segments: tuple[str, ...], endpoint: Endpoint | None, file_index: int | None = None) -> None:
        """Add a path below this node. A page has no endpoint. `file_index` is that of a parameter with slashes."""
        node = self
        for index, segment in enumerate(segments):
            node = node.child(segment)
            if endpoint and segment == PARAMETER:
                node.add_values(endpoint.path_values.get(index, ()))
                node.spans_segments |= index == file_index
        if endpoint:
            node.endpoints.append(endpoint)

    def add_values(self, values: Iterable[str]) -> None:
        if len(self.values) < MAX_PATH_VALUES:
            self.values.update(dict.fromkeys(values))

    def merge(self, other: "PathNode") -> None:
        self.endpoints += other.endpoints
        self.add_values(other.values)
        self.spans_segments |= other.spans_segments
        for segment, child in other.children.items():
            self.child(segment).merge(child)


class PathPrefix:
    """The segments that come before a given segment."""

    __slots__ = ("last_name", "last_noun", "last_words", "segments")

    def __init__(self, segments: tuple[str, ...] = ()) -> None:
        self.segments = segments
        self.last_name = next(filter(is_name_segment, reversed(segments)), "")  # the last segment that is a name
        self.last_words = singular_words(self.last_name)
        self.last_noun = self.last_words[-1] if self.last_words else ""

    def extend(self, segment: str) -> "PathPrefix":
        return PathPrefix((*self.segments, segment))

    @property
    def is_root(self) -> bool:
        """Whether it is empty, or ends with a base path such as `/api` or with a version."""
        if not self.segments:
            return True
        last = self.segments[-1]
        if is_route_mark(last):  # the first mark starts the route, and a later one continues it
            return not any(map(is_route_mark, self.segments[:-1]))
        return is_api_prefix(last) or last[0].isdigit()

    @property
    def ends_with_parameter(self) -> bool:
        return self.segments[-1:] == (PARAMETER,)

    @property
    def ends_with_collection(self) -> bool:
        is_collection = is_plural_name(self.last_name) and self.last_noun not in _ROUTE_GROUPS
        return is_collection and not self.ends_with_parameter and not self.is_root

    @property
    def ends_with_selector(self) -> bool:
        """Whether it ends like `by-name` or `count-by`, or with the name of a key, as `/variables/name` does."""
        words = split_words(self.last_name)
        is_key = len(words) == 1 and words[0] in _KEY_NAMES and len(self.segments) > 1
        return not self.ends_with_parameter and (is_key or "by" in words)

    def is_about(self, occurrence: Occurrence) -> bool:
        """Whether the occurrence identifies the kind of thing that this prefix leads to."""
        words, entity = self.last_words, occurrence.entity
        if not words:
            return False
        if self.last_noun in entity[-1:] or singular_words(occurrence.field) == words:
            return True
        return entity == words[: len(entity)] and occurrence.container == words  # `task_id` in a task instance
