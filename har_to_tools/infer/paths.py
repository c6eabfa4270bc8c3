"""Deciding, from evidence, which path segments are parameters."""

import re
from collections.abc import Iterable

from har_to_tools.infer.evidence import Sighting
from har_to_tools.infer.segments import GLUE, PARAMETER
from har_to_tools.infer.structure import (
    fits,
    is_action,
    names_many,
    returns_a_person,
    stands_like_an_id,
    varying_siblings,
)
from har_to_tools.infer.tree import Context, Node
from har_to_tools.privacy.scrubbing import is_data_segment
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import nouns
from har_to_tools.words.lexicon import ORGANISATIONS, PEOPLE, is_common, is_common_word, is_reserved
from har_to_tools.words.sensitive import is_personal_name
from har_to_tools.words.splitting import PROGRAMMED, looks_like_identifier, split_words, wordset

# What follows one of these is a name, and such a name may also start a path.
_TENANTS = PEOPLE | ORGANISATIONS | wordset("team namespace username login")


class Templater:
    def __init__(self, sightings: dict[str, list[Sighting]], vocabulary: Vocabulary) -> None:
        self._sightings = sightings
        self._vocabulary = vocabulary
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
            fold(varying_siblings(names, context))
        if by_structure and (parameter := node.children.get(PARAMETER)):
            fold(piece for piece in names if not context.at_root and self._shares_a_field(piece, parameter))
            fold(piece for piece, child in names.items() if fits(piece, child, parameter, context))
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
                # Its own response may repeat a route's name; a list from elsewhere would not.
                is_telling = not is_own or not is_word or context.after_collection
                if is_telling and not (is_reserved(piece) and is_action(node)):
                    return True
            elif is_own and sighting.is_id and sighting.is_top_level and sighting.endpoint in node.endpoints:
                names_someone = is_personal_name(sighting.field) and not is_reserved(piece)
                if not is_word or names_someone or (context.after_collection and not is_reserved(piece)):
                    return True
        if is_reserved(piece) or PROGRAMMED.search(piece):
            return False
        # `/user/...` and `/admin/...` are sections of an app; `/users/...` and `/org/...` lead to someone.
        leads_to_someone = context.after_collection or (context.noun in ("org", "u") and not context.after_parameter)
        is_name = not any(map(is_common_word, split_words(piece))) and not is_action(node, piece)
        return leads_to_someone and context.noun in _TENANTS and is_name

    def _is_parameter(self, piece: str, node: Node, parent: Node, context: Context) -> bool:
        is_word = is_common(piece)
        following = ["{}" if child[0] in (PARAMETER, GLUE) else child for child in node.children]
        if is_data_segment(piece, "".join(context.pieces[-1:]), following, self._vocabulary):
            return True
        if self._is_certain(piece, node, context) or self._is_part_of_a_name(piece, node, parent):
            return True
        if context.after_selector and not is_reserved(piece):
            return True
        kinds = self._established.get(piece, set())
        if is_reserved(piece):  # a record may be named `load` or `default`
            return context.after_collection and not kinds.isdisjoint(nouns(context.literal)) and not is_action(node)
        sightings = [sighting for sighting in self._sightings.get(piece, ()) if sighting.is_id]
        if context.at_root:
            kinds = kinds | {word for sighting in sightings for word in sighting.owner[-1:]}
            return not is_word and not names_many(piece) and not kinds.isdisjoint(_TENANTS)
        if "." in piece and sightings and not PROGRAMMED.search(piece):
            return True
        if kinds and (not is_word or self._has_support(piece, node, parent, kinds)):
            return True
        if is_word and not (context.after_collection and not names_many(piece)):
            return False
        if PROGRAMMED.search(piece):
            return False
        if sightings and not is_word and not names_many(piece) and not is_action(node, piece):
            return True
        if context.noun in _TENANTS and not context.after_parameter and not context.after_collection:
            return bool(re.search(r"\d$|\.", piece)) or (node.methods == {"GET"} and returns_a_person(node))
        return context.after_collection and stands_like_an_id(piece, node)

    def _is_part_of_a_name(self, piece: str, node: Node, parent: Node) -> bool:
        """`acme/billing` as a repository's full name makes both segments parameters."""
        pairs = [f"{piece}/{child}" for child in node.children] + [f"{value}/{piece}" for value in parent.values]
        return any(one.is_id and one.in_response for pair in pairs for one in self._sightings.get(pair, ()))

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


def _has_path(node: Node, rest: tuple[str, ...]) -> bool:
    if not rest:
        return bool(node.endpoints)
    children = (child for piece, child in node.children.items() if rest[0] in (piece, PARAMETER))
    return any(_has_path(child, rest[1:]) for child in children)
