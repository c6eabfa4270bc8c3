"""The recorded paths as a tree, and what stands before a place in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from har_to_tools.infer.endpoint import MAX_PATH_VALUES, Endpoint
from har_to_tools.infer.evidence import Sighting
from har_to_tools.infer.segments import GLUE, PARAMETER
from har_to_tools.words.fields import GENERIC_IDS, nouns
from har_to_tools.words.lexicon import is_prefix
from har_to_tools.words.splitting import is_plural, split_words, wordset

# Plurals that group routes; they hold no records.
_GROUPINGS = wordset("setting preference stat statistic metric analytic util tool action option method report")


@dataclass(eq=False)
class Node:
    """One piece of a path, with everything recorded at and below it."""

    children: dict[str, "Node"] = field(default_factory=dict)
    endpoints: list[Endpoint] = field(default_factory=list)
    values: dict[str, None] = field(default_factory=dict)  # what a parameter was seen to be

    def below(self) -> Iterator[Endpoint]:
        yield from self.endpoints
        for child in self.children.values():
            yield from child.below()

    def merge(self, other: "Node") -> None:
        self.endpoints += other.endpoints
        self.note_values(other.values)
        for piece, child in other.children.items():
            self.children.setdefault(piece, Node()).merge(child)

    def note_values(self, values: Iterable[str]) -> None:
        if len(self.values) < MAX_PATH_VALUES:
            self.values.update(dict.fromkeys(values))

    def add(self, pieces: tuple[str, ...], endpoint: Endpoint | None) -> None:
        node = self
        for index, piece in enumerate(pieces):
            node = node.children.setdefault(piece, Node())
            if endpoint and piece == PARAMETER:
                node.note_values(endpoint.path_values.get(index, ()))
        if endpoint:
            node.endpoints.append(endpoint)

    @property
    def methods(self) -> set[str]:
        return {endpoint.method for endpoint in self.endpoints}

    def response_keys(self) -> set[tuple[str | int | None, ...]]:
        responses = (response for endpoint in self.endpoints[:4] for response in endpoint.successes())
        return {keys for response in responses for keys, _ in response.walk() if 0 < len(keys) <= 2 and keys != (0,)}


@dataclass(frozen=True)
class Context:
    """What stands before a piece."""

    pieces: tuple[str, ...]

    @property
    def at_root(self) -> bool:
        return all(is_prefix(piece) or piece[0].isdigit() for piece in self.pieces[-1:])

    @property
    def after_parameter(self) -> bool:
        return self.pieces[-1:] == (PARAMETER,)

    @property
    def literal(self) -> str:
        """The nearest piece that is a name."""
        return next((piece for piece in reversed(self.pieces) if piece[0] not in (PARAMETER, GLUE)), "")

    @property
    def noun(self) -> str:
        return (nouns(self.literal) or ("",))[-1]

    @property
    def after_collection(self) -> bool:
        words = split_words(self.literal)
        is_collection = bool(words) and is_plural(words[-1]) and self.noun not in _GROUPINGS
        return is_collection and not self.after_parameter and not self.at_root

    @property
    def after_selector(self) -> bool:
        """`by-name`, `count-by`, or the bare name of a key, as in `/variables/name/...`."""
        words = split_words(self.literal)
        is_key = len(words) == 1 and words[0] in GENERIC_IDS | {"email", "username"} and len(self.pieces) > 1
        return not self.after_parameter and (is_key or "by" in words)

    def is_about(self, sighting: Sighting) -> bool:
        """Whether the sighting names a thing of the kind that this path holds."""
        words = nouns(self.literal)
        is_own_id = (
            sighting.holder == words and sighting.owner == words[: len(sighting.owner)]
        )  # `task_id` of a task instance
        return bool(words) and (self.noun in sighting.owner[-1:] or is_own_id or nouns(sighting.field) == words)
