"""Deciding, from evidence, which path segments are parameters."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from har_to_tools.infer.endpoint import MAX_PATH_VALUES, Endpoint
from har_to_tools.infer.evidence import RecordedValues, Sighting
from har_to_tools.infer.fields import GENERIC_IDS, nouns
from har_to_tools.infer.segments import GLUE, PARAMETER
from har_to_tools.language.lexicon import PEOPLE, is_common, is_common_word, is_prefix, is_reserved
from har_to_tools.language.sensitive import is_personal_name
from har_to_tools.language.verbs import read_verb, verb_words, write_verb
from har_to_tools.language.words import is_plural, looks_like_identifier, split_words, wordset

# What follows one of these is a name, and such a name may also start a path.
_TENANTS = PEOPLE | wordset("org organization tenant workspace team namespace realm company username login")
# Plurals that group routes; they hold no records.
_GROUPINGS = wordset("setting preference stat statistic metric analytic util tool action option method report")
_PROGRAMMED = re.compile(r"^[a-z]+[A-Z]|\.(do|php|aspx?|jsp|action|cgi|svc|ashx)$")
_COMPARED_SIBLINGS = 60
_ALIKE = 0.7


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

    def reply_keys(self) -> set[tuple[str | int | None, ...]]:
        replies = (reply for endpoint in self.endpoints[:4] for reply in endpoint.successes())
        return {keys for reply in replies for keys, _ in reply.walk() if 0 < len(keys) <= 2 and keys != (0,)}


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


class Templater:
    def __init__(self, sightings: dict[str, list[Sighting]], recorded: RecordedValues) -> None:
        self._sightings = sightings
        self._recorded = recorded
        self._established: dict[str, set[str]] = {}  # names that are surely ids somewhere, and of what

    def template(self, root: Node, forced: list[tuple[str, ...]]) -> None:
        """Fold the tree in place. `forced` are the user's templates, which have the last word."""
        self._establish(root, Context(()))
        # Direct evidence first, everywhere: ids that remain below two names would make them look alike.
        for by_structure in (False, True):
            self._fold(root, Context(()), forced, by_structure)

    def _establish(self, node: Node, context: Context) -> None:
        for piece, child in node.children.items():
            if piece == PARAMETER:
                for value in child.values:
                    if not looks_like_identifier(value):
                        self._established.setdefault(value, set()).add(context.noun)
            elif piece[0] != GLUE and self._is_certain(piece, child, context):
                self._established.setdefault(piece, set()).add(context.noun)
            self._establish(child, Context((*context.pieces, piece)))

    def _fold(self, node: Node, context: Context, forced: list[tuple[str, ...]], by_structure: bool) -> None:
        depth = len(context.pieces)
        fixed = {template[depth] for template in forced if len(template) > depth}
        names = {piece: child for piece, child in node.children.items() if piece[0] not in (PARAMETER, GLUE)}
        names = {piece: child for piece, child in names.items() if piece not in fixed}

        def fold(chosen: Iterable[str]) -> None:
            for piece in list(chosen):
                parameter = node.children.setdefault(PARAMETER, Node())
                parameter.note_values([piece])
                parameter.merge(node.children.pop(piece))
                del names[piece]

        rests = [template[depth + 1 :] for template in forced if template[depth : depth + 1] == (PARAMETER,)]
        fold(piece for piece, child in names.items() if any(_has_path(child, rest) for rest in rests))
        fold(piece for piece, child in names.items() if self._is_parameter(piece, child, node, context))
        if by_structure:
            fold(_varying_siblings(names, context))
        if by_structure and (parameter := node.children.get(PARAMETER)):
            fold(piece for piece in names if not context.at_root and self._shares_a_field(piece, parameter))
            fold(piece for piece, child in names.items() if _fits(piece, child, parameter, context))
        for piece, child in node.children.items():
            following = [template for template in forced if template[depth : depth + 1] == (piece,)]
            self._fold(child, Context((*context.pieces, piece)), following, by_structure)

    def _is_certain(self, piece: str, node: Node, context: Context) -> bool:
        """The app itself calls this value an id of the thing that the path is about."""
        if context.at_root or piece in ("me", "self", "current"):
            return False
        sightings = self._sightings.get(piece, ())
        below = set(node.below()) if sightings else set()
        is_word = is_common(piece)
        for sighting in sightings:
            is_own = sighting.endpoint in below
            if context.is_about(sighting) and (sighting.is_id or sighting.owner == nouns(sighting.field)):
                # Its own reply may repeat a route's name; a list from elsewhere would not.
                is_telling = not is_own or not is_word or context.after_collection
                if is_telling and not (is_reserved(piece) and _is_action(node)):
                    return True
            elif is_own and sighting.is_id and sighting.is_top_level and sighting.endpoint in node.endpoints:
                names_someone = is_personal_name(sighting.field) and not is_reserved(piece)
                if not is_word or names_someone or (context.after_collection and not is_reserved(piece)):
                    return True
        if is_reserved(piece) or _PROGRAMMED.search(piece):
            return False
        # `/user/...` and `/admin/...` are sections of an app; `/users/...` and `/org/...` lead to someone.
        leads_to_someone = context.after_collection or (context.noun in ("org", "u") and not context.after_parameter)
        is_name = not any(map(is_common_word, split_words(piece))) and not _is_action(node, piece)
        return leads_to_someone and context.noun in _TENANTS and is_name

    def _is_parameter(self, piece: str, node: Node, parent: Node, context: Context) -> bool:
        is_word = is_common(piece)
        is_private = self._recorded.is_private(piece) and (not is_word or len(split_words(piece)) > 1)
        if is_private or self._is_certain(piece, node, context) or self._is_part_of_a_name(piece, node, parent):
            return True
        if context.after_selector and not is_reserved(piece):
            return True
        kinds = self._established.get(piece, set())
        if is_reserved(piece):  # a record may be named `load` or `default`
            return context.after_collection and not kinds.isdisjoint(nouns(context.literal)) and not _is_action(node)
        sightings = [sighting for sighting in self._sightings.get(piece, ()) if sighting.is_id]
        if context.at_root:
            kinds = kinds | {word for sighting in sightings for word in sighting.owner[-1:]}
            return not is_word and not _is_plural(piece) and not kinds.isdisjoint(_TENANTS)
        if "." in piece and sightings and not _PROGRAMMED.search(piece):
            return True
        if kinds and (not is_word or self._has_support(piece, node, parent, kinds)):
            return True
        if is_word and not (context.after_collection and not _is_plural(piece)):
            return False
        if _PROGRAMMED.search(piece):
            return False
        if sightings and not is_word and not _is_plural(piece) and not _is_action(node, piece):
            return True
        if context.noun in _TENANTS and not context.after_parameter and not context.after_collection:
            return bool(re.search(r"\d$|\.", piece)) or (node.methods == {"GET"} and _returns_a_person(node))
        return context.after_collection and _stands_like_an_id(piece, node)

    def _is_part_of_a_name(self, piece: str, node: Node, parent: Node) -> bool:
        """`acme/billing` as a repository's full name makes both segments parameters."""
        pairs = [f"{piece}/{child}" for child in node.children] + [f"{value}/{piece}" for value in parent.values]
        return any(one.is_id and one.in_reply for pair in pairs for one in self._sightings.get(pair, ()))

    def _shares_a_field(self, piece: str, parameter: Node) -> bool:
        """One list gives both this name and a value of the parameter beside it."""
        fields = {
            one for value in parameter.values for one in self._sightings.get(value, ()) if one.is_id and 0 in one.keys
        }
        return not is_reserved(piece) and not fields.isdisjoint(self._sightings.get(piece, ()))

    def _has_support(self, piece: str, node: Node, parent: Node, kinds: set[str]) -> bool:
        """An everyday word that is an id elsewhere needs a second sign that it is one here."""
        if any(other != piece and kinds & self._established.get(other, set()) for other in parent.children):
            return True
        below = set(node.below())
        sightings = self._sightings.get(piece, ())
        if any(sighting.endpoint in below and kinds.intersection(sighting.owner[-1:]) for sighting in sightings):
            return True
        pattern = re.compile(rf"([\w-]+)/{re.escape(piece)}(?![\w-])")
        pages = (pattern.search(endpoint.referer) for endpoint in below)
        return any(page and kinds.intersection(nouns(page[1])[-1:]) for page in pages)


def _is_plural(piece: str) -> bool:
    words = split_words(piece)
    return bool(words) and is_plural(words[-1])


def _is_action(node: Node, piece: str = "") -> bool:
    """A leaf that is only ever POSTed to, or that starts with a verb."""
    words = verb_words(piece)
    starts_with_verb = len(words) > 1 and bool(write_verb(words[:1]) or read_verb(words[:1]))
    return not node.children and (node.methods == {"POST"} or starts_with_verb)


def _stands_like_an_id(piece: str, node: Node) -> bool:
    """After a collection: `/dags/billing/tasks`, `DELETE /pools/night`, `/hosts/web01`, `/files/a.pdf`."""
    if any(_is_plural(child) and not is_reserved(child) for child in node.children):
        return True
    if is_common(piece):
        return "DELETE" in node.methods
    has_form = re.search(r"[a-z]{2}\d+$|\.\w{2,4}$|[^\x00-\x7f]", piece) and not re.search(r"v\d+$|oauth|s3", piece)
    is_missing = bool(node.endpoints) and all(set(endpoint.statuses) == {404} for endpoint in node.endpoints)
    is_changed = not node.methods.isdisjoint(("PUT", "PATCH", "DELETE"))
    is_acted_on = any(write_verb(verb_words(child)) not in (None, "create", "add", "new") for child in node.children)
    is_record = node.methods == {"GET"} and not _is_plural(piece) and _returns_a_record(node)
    return bool(has_form or is_missing or is_changed or is_acted_on or is_record)


def _returns_a_record(node: Node) -> bool:
    return any(len(keys) == 1 and nouns(str(keys[0]))[-1:] == ("id",) for keys in node.reply_keys())


def _returns_a_person(node: Node) -> bool:
    return any(len(keys) == 1 and is_personal_name(str(keys[0])) for keys in node.reply_keys())


def _similarity(first: set[tuple[str | int | None, ...]], second: set[tuple[str | int | None, ...]]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _shared_nouns(first: Node, second: Node, *, nested: bool = False) -> int:
    """How many names lie below both. `/user/list` and `/role/list` share only a verb, which shows nothing."""
    count = 0
    for piece in first.children.keys() & second.children.keys():
        is_noun = piece[0] not in (PARAMETER, GLUE) and not is_reserved(piece)
        if is_noun or nested:
            count += is_noun + _shared_nouns(first.children[piece], second.children[piece], nested=True)
    return count


def _varying_siblings(names: dict[str, Node], context: Context) -> list[str]:
    """Names that differ while what lies below them, or what they answer, stays the same."""
    if context.at_root:
        return []
    candidates = [piece for piece in names if not is_reserved(piece) and not _PROGRAMMED.search(piece)]
    candidates = candidates[:_COMPARED_SIBLINGS]
    replies = {piece: names[piece].reply_keys() for piece in candidates if "GET" in names[piece].methods}
    varying: dict[str, None] = {}
    for first, second in combinations(candidates, 2):
        are_names = not is_common(first) and not is_common(second)
        shared = _shared_nouns(names[first], names[second])
        if _is_plural(first) and _is_plural(second):
            continue
        answer_alike = (
            len(replies.get(first, ())) >= 2
            and _similarity(replies[first], replies.get(second, set())) >= _ALIKE
            and (context.after_collection or any(keys == ("id",) for keys in replies[first]))
        )
        if shared >= (1 if are_names else 2) or (answer_alike and are_names):
            varying |= {first: None, second: None}
    return list(varying)


def _fits(piece: str, node: Node, parameter: Node, context: Context) -> bool:
    """Whether a name behaves like the parameter that stands beside it."""
    if piece == "-":  # "any", where the parameter's routes go on below it
        return not context.at_root and bool(node.children.keys() & parameter.children.keys())
    if is_reserved(piece) or _PROGRAMMED.search(piece):
        return False
    shared = _shared_nouns(node, parameter)
    if context.at_root:
        return shared >= 2 and not is_common(piece)
    only_numbers = all(map(looks_like_identifier, parameter.values))
    if only_numbers and is_common(piece):
        return False
    if shared:
        return True
    mine, theirs = node.reply_keys(), parameter.reply_keys()
    if mine and theirs:
        return _similarity(mine, theirs) >= _ALIKE
    shares_route = bool(node.methods & parameter.methods or node.children.keys() & parameter.children.keys())
    return shares_route and not only_numbers and not is_common(piece) and not (mine and _is_plural(piece))


def _has_path(node: Node, rest: tuple[str, ...]) -> bool:
    if not rest:
        return bool(node.endpoints)
    children = (child for piece, child in node.children.items() if rest[0] in (piece, PARAMETER))
    return any(_has_path(child, rest[1:]) for child in children)
