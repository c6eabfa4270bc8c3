"""What the routes around a segment, and their responses, say about it."""

import re
from itertools import combinations

from har_to_tools.infer.segments import GLUE, PARAMETER
from har_to_tools.infer.tree import Context, Node
from har_to_tools.words.fields import nouns
from har_to_tools.words.lexicon import is_common, is_reserved
from har_to_tools.words.sensitive import is_personal_name
from har_to_tools.words.splitting import PROGRAMMED, is_plural, looks_like_identifier, split_words
from har_to_tools.words.verbs import read_verb, verb_words, write_verb

_COMPARED_SIBLINGS = 60
_ALIKE = 0.7


def names_many(piece: str) -> bool:
    words = split_words(piece)
    return bool(words) and is_plural(words[-1])


def is_action(node: Node, piece: str = "") -> bool:
    """A leaf that is only ever POSTed to, or that starts with a verb."""
    words = verb_words(piece)
    starts_with_verb = len(words) > 1 and bool(write_verb(words[:1]) or read_verb(words[:1]))
    return not node.children and (node.methods == {"POST"} or starts_with_verb)


def stands_like_an_id(piece: str, node: Node) -> bool:
    """After a collection: `/dags/billing/tasks`, `DELETE /pools/night`, `/hosts/web01`, `/files/a.pdf`."""
    if any(names_many(child) and not is_reserved(child) for child in node.children):
        return True
    if is_common(piece):
        return "DELETE" in node.methods
    has_form = re.search(r"[a-z]{2}\d+$|\.\w{2,4}$|[^\x00-\x7f]", piece) and not re.search(r"v\d+$|oauth|s3", piece)
    is_missing = bool(node.endpoints) and all(set(endpoint.statuses) == {404} for endpoint in node.endpoints)
    is_changed = not node.methods.isdisjoint(("PUT", "PATCH", "DELETE"))
    is_acted_on = any(write_verb(verb_words(child)) not in (None, "create", "add", "new") for child in node.children)
    is_record = node.methods == {"GET"} and not names_many(piece) and _returns_a_record(node)
    return bool(has_form or is_missing or is_changed or is_acted_on or is_record)


def _returns_a_record(node: Node) -> bool:
    return any(len(keys) == 1 and nouns(str(keys[0]))[-1:] == ("id",) for keys in node.response_keys())


def returns_a_person(node: Node) -> bool:
    return any(len(keys) == 1 and is_personal_name(str(keys[0])) for keys in node.response_keys())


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


def varying_siblings(names: dict[str, Node], context: Context) -> list[str]:
    """Names that differ while what lies below them, or what they answer, stays the same."""
    if context.at_root:
        return []
    candidates = [piece for piece in names if not is_reserved(piece) and not PROGRAMMED.search(piece)]
    candidates = candidates[:_COMPARED_SIBLINGS]
    responses = {piece: names[piece].response_keys() for piece in candidates if "GET" in names[piece].methods}
    varying: dict[str, None] = {}
    for first, second in combinations(candidates, 2):
        are_names = not is_common(first) and not is_common(second)
        shared = _shared_nouns(names[first], names[second])
        if names_many(first) and names_many(second):
            continue
        answer_alike = (
            len(responses.get(first, ())) >= 2
            and _similarity(responses[first], responses.get(second, set())) >= _ALIKE
            and (context.after_collection or any(keys == ("id",) for keys in responses[first]))
        )
        if shared >= (1 if are_names else 2) or (answer_alike and are_names):
            varying |= {first: None, second: None}
    return list(varying)


def fits(piece: str, node: Node, parameter: Node, context: Context) -> bool:
    """Whether a name behaves like the parameter that stands beside it."""
    if piece == "-":  # "any", where the parameter's routes go on below it
        return not context.at_root and bool(node.children.keys() & parameter.children.keys())
    if is_reserved(piece) or PROGRAMMED.search(piece):
        return False
    shared = _shared_nouns(node, parameter)
    if context.at_root:
        return shared >= 2 and not is_common(piece)
    only_numbers = all(map(looks_like_identifier, parameter.values))
    if only_numbers and is_common(piece):
        return False
    if shared:
        return True
    mine, theirs = node.response_keys(), parameter.response_keys()
    if mine and theirs:
        return _similarity(mine, theirs) >= _ALIKE
    shares_route = bool(node.methods & parameter.methods or node.children.keys() & parameter.children.keys())
    return shares_route and not only_numbers and not is_common(piece) and not (mine and names_many(piece))
