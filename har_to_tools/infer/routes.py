"""The templated routes of a folded tree, with their parameters named after the fields they came from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.evidence import Sighting
from har_to_tools.infer.segments import PARAMETER, join
from har_to_tools.infer.tree import Context, Node
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import GENERIC_IDS, is_envelope_name, nouns
from har_to_tools.words.lexicon import is_prefix, is_reserved
from har_to_tools.words.splitting import looks_like_identifier, snake_case, split_words

WILDCARDS = ("~", "*", "-")


@dataclass(frozen=True)
class Slot:
    """A path parameter."""

    name: str
    values: tuple[str, ...]
    owner: tuple[str, ...]  # the kind of thing that it names


@dataclass(eq=False)
class Route:
    """One operation to be: a template, and the endpoints that fell under it."""

    pieces: tuple[str, ...]
    slots: tuple[Slot, ...]
    endpoints: list[Endpoint]
    has_records: bool  # an id may follow it

    @property
    def endpoint(self) -> Endpoint:
        return self.endpoints[0]

    @property
    def path(self) -> str:
        names = iter(self.slots)
        safe = "\1$@:!()+,='"
        parts = [f"{{{next(names).name}}}" if piece == PARAMETER else quote(piece, safe) for piece in self.pieces]
        has_slash = bool(parts) and sum(endpoint.slashes for endpoint in self.endpoints) > 0
        return join(parts) + ("/" if has_slash else "")


def routes_of(
    node: Node,
    sightings: dict[str, list[Sighting]],
    vocabulary: Vocabulary,
    pieces: tuple[str, ...] = (),
    slots: tuple[Slot, ...] = (),
) -> Iterator[Route]:
    by_call: dict[tuple[str, str], list[Endpoint]] = {}
    for endpoint in node.endpoints:
        by_call.setdefault((endpoint.method, endpoint.call.name), []).append(endpoint)
    for endpoints in by_call.values():
        yield Route(pieces, slots, endpoints, PARAMETER in node.children)
    for piece, child in node.children.items():
        slot = (_slot(child, Context(pieces), slots, sightings, vocabulary),) if piece == PARAMETER else ()
        yield from routes_of(child, sightings, vocabulary, (*pieces, piece), slots + slot)


def _slot(
    node: Node,
    context: Context,
    earlier: tuple[Slot, ...],
    sightings: dict[str, list[Sighting]],
    vocabulary: Vocabulary,
) -> Slot:
    taken = {slot.name for slot in earlier}
    below = set(node.below())
    votes: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for value in node.values:
        best: dict[tuple[str, tuple[str, ...]], int] = {}
        for sighting in sightings.get(value, ()):
            if weight := _weight(value, sighting, context, below):
                option = (_name(sighting, context), sighting.owner)
                best[option] = max(weight, best.get(option, 0))
        votes.update(best)
    options = sorted(votes, key=lambda option: (-votes[option], len(option[0]), option))
    usable = (option for option in options if option[0] not in taken and _is_safe_name(option[0], vocabulary))
    name, owner = next(usable, None) or _by_position(node, context)
    unique = name if name not in taken else f"{name}_{len(earlier) + 1}"
    return Slot(unique, tuple(node.values), owner)


def _is_safe_name(name: str, vocabulary: Vocabulary) -> bool:
    return name.isascii() and name.isidentifier() and not vocabulary.is_data(name)


def _weight(value: str, sighting: Sighting, context: Context, below: set[Endpoint]) -> int:
    is_about = context.is_about(sighting)
    is_exact = sighting.owner == nouns(context.literal)
    is_echo = sighting.endpoint in below and (sighting.is_top_level or (len(sighting.keys) == 2 and not is_about))
    is_small_number = value.isdigit() and len(value) <= 4  # these match by chance all the time
    if not nouns(sighting.field) or sighting.field.startswith("x-") or is_envelope_name(sighting.field):
        return 0
    if is_small_number and not (sighting.is_id and (is_exact or (is_echo and sighting.is_top_level))):
        return 0
    if (value.startswith("-") and not is_echo) or (context.after_selector and not is_about):
        return 0
    return 1 + 4 * is_about + is_exact + 3 * is_echo + 2 * sighting.is_id + (nouns(sighting.field)[-1] == "id")


def _name(sighting: Sighting, context: Context) -> str:
    words = nouns(sighting.field)
    if not GENERIC_IDS.issuperset(words):
        return snake_case("_".join(words))
    owner = nouns(context.literal) if context.noun in sighting.owner[-1:] else sighting.owner
    return snake_case("_".join((*owner, *words)))


def _by_position(node: Node, context: Context) -> tuple[str, tuple[str, ...]]:
    words = split_words(context.literal)
    if context.after_selector:
        return "_".join(words[words.index("by") + 1 :] if "by" in words else words) or "field", ()
    named = [piece for piece in context.pieces if split_words(piece) and not is_prefix(piece)]
    subject = next(
        (piece for piece in reversed(named) if piece == "page" or not is_reserved(piece)), named[-1] if named else ""
    )
    owner = tuple(word for word in nouns(subject) if word.isascii() and word.isalpha())
    values = [value for value in node.values if value not in WILDCARDS]
    if values and all(len(value) == 10 and value[4] == value[7] == "-" for value in values):
        return "date", ()
    kind = "id" if 2 * sum(map(looks_like_identifier, values)) >= len(values) else "name"
    if not context.literal and not context.after_parameter and kind == "name":
        return "owner", ()
    return ("_".join((*owner, kind)), owner) if not context.after_parameter else (kind, ())
