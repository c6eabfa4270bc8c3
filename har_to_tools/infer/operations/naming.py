"""Choose each recorded operation's name: the one that users already know it by, or else its best free one."""

import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from itertools import filterfalse, pairwise
from urllib.parse import unquote

from har_to_tools.catalog.aliases import NAME, romanise
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.templates import find_counterparts
from har_to_tools.infer.operations.labels import read_labels
from har_to_tools.infer.operations.names import RouteNaming, name_route
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import PARAMETER
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.fields import singular_words

_DIGEST = re.compile(r"_(?:[0-9a-f]{8}|\d+)$")


def name_operations(
    operations: dict[Route, Operation], vocabulary: Vocabulary, previous: Catalog | None, mentioned: Collection[str]
) -> None:
    """Set the name, summary and tag of each operation. `mentioned` are the names that overrides hide or rename."""
    listed = list(operations.values())
    record_kinds = {
        word
        for route in operations
        for segment, following in pairwise(route.segments)
        if following == PARAMETER
        for word in singular_words(segment)[-1:]
    }
    namings = []
    for route, operation in operations.items():
        reads = operation.effect == "read"
        label = read_labels(route, vocabulary, reads=reads)
        naming = name_route(route, reads=reads, label=label, record_kinds=record_kinds)
        operation.summary, operation.tag = naming.summary, naming.tag
        namings.append(naming)
    previous_names = [""] * len(listed)
    if previous:
        earlier = find_counterparts(listed, previous.operations)
        previous_names = [
            old.name if old and not _may_hold_data(old.name, new, naming, vocabulary) else ""
            for old, new, naming in zip(earlier, listed, namings, strict=True)
        ]

    names = [""] * len(listed)
    taken = {""}

    def assign(options_of: Callable[[RouteNaming, str], Iterable[str]]) -> None:
        for index, (naming, previous_name) in enumerate(zip(namings, previous_names, strict=True)):
            if not names[index]:
                names[index] = next(filterfalse(taken.__contains__, options_of(naming, previous_name)), "")
                taken.add(names[index])

    assign(lambda naming, name: [name] if name and (name in mentioned or name in naming.names()) else [])
    if mentioned:  # before any other previous name, which may be the one that `rename` gave it
        assign(lambda naming, _: _mentioned_names(naming, mentioned))
    assign(lambda _, name: [name])
    assign(lambda naming, _: naming.names())
    for operation, name in zip(listed, names, strict=True):
        operation.name = name


def _mentioned_names(naming: RouteNaming, mentioned: Collection[str]) -> list[str]:
    """The operation's names that an override refers to. It may have been written when the rules gave other names."""
    names = [name for name in (*naming.names(), naming.literal_name) if name in mentioned]
    patterns = [pattern.casefold() for pattern in mentioned]
    for name in (next(naming.names()), naming.literal_name):
        if NAME.fullmatch(name) and any(fnmatchcase(name, pattern) for pattern in patterns):
            names.append(name)
    return names


def _may_hold_data(name: str, operation: Operation, naming: RouteNaming, vocabulary: Vocabulary) -> bool:
    """Whether an earlier name has a word that is not from the route, and may be the site's data."""
    if name in naming.names() or vocabulary.is_declared(name):
        return False
    route = f"{unquote(operation.target)} {naming.literal_name}"
    other_words = set(singular_words(_DIGEST.sub("", name))) - set(singular_words(f"{route} {romanise(route)}"))
    return any(not is_word(word) or vocabulary.is_data(word) for word in other_words)
