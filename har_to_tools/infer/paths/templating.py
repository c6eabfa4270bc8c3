"""Decide from evidence which path segments are parameters.

The collector has already replaced the segments that look like ids. What is left are names, such as `billing` in
`/dags/billing/tasks`. There are two kinds of evidence for them: the fields in which the name occurs (`Templater`), and
the structure of the routes and responses around it (the functions after that class).
"""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from har_to_tools.infer.occurrences import Occurrence, OccurrencesByValue, is_plural_name
from har_to_tools.infer.paths.long_ids import RESOURCE_NAME_FIELDS, split_resource_name
from har_to_tools.infer.paths.segments import NO_SLASH, PARAMETER, is_name_segment
from har_to_tools.infer.paths.tree import PathNode, PathPrefix
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath
from har_to_tools.privacy.scrubbing import is_data_segment
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import (
    ORGANISATION_NOUNS,
    PERSON_NOUNS,
    has_only_common_words,
    is_common_word,
    is_reserved,
)
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.sensitive import is_personal_name
from har_to_tools.words.splitting import CODE_STYLE_NAME, is_version, looks_like_identifier, split_words, wordset
from har_to_tools.words.verbs import read_verb, verb_words, write_verb

# The segment after one of these is a tenant's name. Such a name may also start a path.
_TENANTS = PERSON_NOUNS | ORGANISATION_NOUNS | wordset("team namespace username login")
_MAX_COMPARED_SIBLINGS = 60
_MIN_RESPONSE_SIMILARITY = 0.7
_MIN_LITERAL_SIBLINGS = 2
_RECORD_NAME = re.compile(r"[a-z]{2}\d+$|\.\w{2,4}$|[^\x00-\x7f]")  # `web01`, `a.pdf`, or not ASCII
_VERSIONED_NAME = re.compile(r"v\d+$|oauth|s3")
_KEY_IN_CAPITALS = re.compile(r"[A-Z][A-Z\d_]+(?:-[A-Z\d_]+)+")
_RECORD_VIEWS = wordset("view show edit detail details")
_LOGIN_NAME = re.compile(r"\d$|\.")

Template = tuple[str, ...]


class _Usage(NamedTuple):
    """What was recorded at a parameter."""

    response_keys: set[KeyPath]
    methods: set[str]
    takes_only_ids: bool


class Templater:
    """Merges the names in one origin's path tree that are really values into parameters."""

    def __init__(self, occurrences: OccurrencesByValue, vocabulary: Vocabulary) -> None:
        self._occurrences = occurrences
        self._vocabulary = vocabulary
        self._known_ids: dict[str, set[str]] = {}  # names that are certainly ids somewhere, and what they identify
        self._has_calls_in_paths = False

    def apply(self, root: PathNode, forced: list[Template]) -> None:
        """Change the tree in place. `forced` are the user's templates, which override the evidence."""
        self._has_calls_in_paths = any(endpoint.call.path_names for endpoint in root.all_endpoints())
        self._find_known_ids(root, PathPrefix())
        # Use the direct evidence everywhere first. Ids that remained below two names would make the names look similar.
        self._merge_values(root, PathPrefix(), forced, use_structure=False)
        self._merge_values(root, PathPrefix(), forced, use_structure=True)

    def _find_known_ids(self, node: PathNode, prefix: PathPrefix) -> None:
        for segment, child in node.children.items():
            if segment == PARAMETER:
                for value in child.values:
                    if not looks_like_identifier(value):
                        self._known_ids.setdefault(value, set()).add(prefix.last_noun)
            elif segment[0] != NO_SLASH and self._is_certain_id(segment, child, node, prefix):
                self._known_ids.setdefault(segment, set()).add(prefix.last_noun)
            if child.children:
                self._find_known_ids(child, prefix.extend(segment))

    def _merge_values(self, node: PathNode, prefix: PathPrefix, forced: list[Template], *, use_structure: bool) -> None:
        """Merge the children that are values into the node's parameter, then do the same for each child."""
        depth = len(prefix.segments)
        forced = [template for template in forced if len(template) > depth]
        forced_segments = {template[depth] for template in forced}
        names = {
            segment: child
            for segment, child in node.children.items()
            if is_name_segment(segment)
            and segment not in forced_segments
            and not (self._has_calls_in_paths and _spells_call(child, depth))
        }
        if names:
            forced_endings = [template[depth + 1 :] for template in forced if template[depth] == PARAMETER]
            self._merge_names(names, node, prefix, forced_endings, use_structure=use_structure)
        for segment, child in node.children.items():
            if child.children:
                matching = [template for template in forced if template[depth] == segment]
                self._merge_values(child, prefix.extend(segment), matching, use_structure=use_structure)

    def _merge_names(
        self,
        names: dict[str, PathNode],
        node: PathNode,
        prefix: PathPrefix,
        forced_endings: list[Template],
        *,
        use_structure: bool,
    ) -> None:
        def merge(values: list[str]) -> None:  # all of them are decided on before the tree changes
            for value in values:
                parameter = node.child(PARAMETER)
                parameter.add_values([value])
                parameter.merge(node.children.pop(value))
                del names[value]

        if forced_endings:
            merge([name for name, child in names.items() if any(_has_path(child, end) for end in forced_endings)])
        merge(self._find_echoed_ids(names, prefix))
        merge([name for name, child in names.items() if self._is_parameter(name, child, node, prefix)])
        if use_structure:
            merge(_find_interchangeable(names, prefix))
            if parameter := node.children.get(PARAMETER):
                if not prefix.is_root:
                    merge(self._find_listed_with(names, parameter))
                merge(_find_alike(names, parameter, prefix))

    def _find_echoed_ids(self, siblings: dict[str, PathNode], prefix: PathPrefix) -> list[str]:
        """Find the siblings whose own GETs return them in the same id field. Some of them may look like verbs."""
        if prefix.is_root or len(siblings) < 2:
            return []
        by_position: dict[KeyPath, dict[str, None]] = {}
        for name, node in siblings.items():
            if occurrences := self._id_occurrences(name):
                gets = {endpoint for endpoint in node.all_endpoints() if endpoint.method == "GET"}
                for occurrence in occurrences:
                    if occurrence.in_response and occurrence.endpoint in gets and ARRAY_ITEM not in occurrence.keys:
                        by_position.setdefault(occurrence.keys, {})[name] = None
        ids: dict[str, None] = {}
        for names in by_position.values():
            # Handlers may repeat their names too: `/jobs/start` returns `{"name": "start"}`.
            has_noun = any(not is_reserved(name) and not is_plural_name(name) for name in names)
            verbs = (name for name in names if is_reserved(name) or _is_verb_phrase(name))
            are_records = all(PARAMETER in siblings[name].children for name in verbs)
            is_distinctive = any(not name.islower() or not has_only_common_words(name) for name in names)
            if len(names) > 1 and has_noun and are_records and is_distinctive:
                ids |= names
        return list(ids)

    def _is_certain_id(self, segment: str, node: PathNode, parent: PathNode, prefix: PathPrefix) -> bool:
        if prefix.is_root or segment in ("me", "self", "current"):
            return False
        if self._is_called_an_id(segment, node, prefix):
            return True
        return _is_tenant_name(segment, node, prefix) and not self._is_among_literals(segment, node, parent)

    def _is_among_literals(self, segment: str, node: PathNode, parent: PathNode) -> bool:
        """Whether it is a dictionary word that is only read, in a place where routes have such names and no ids."""
        if PARAMETER in parent.children or node.children or node.methods != {"GET"}:
            return False
        if len(parent.children) > _MAX_COMPARED_SIBLINGS or _returns_person(node) or _returns_record(node):
            return False
        names = [name for name in parent.children if is_name_segment(name) and not is_reserved(name)]
        if any(name in self._occurrences or not all(map(is_word, split_words(name))) for name in names):
            return False
        routes = [name for name in names if name != segment and any(map(is_common_word, split_words(name)))]
        return len(routes) >= _MIN_LITERAL_SIBLINGS and not any(map(may_be_person_name, split_words(segment)))

    def _is_called_an_id(self, segment: str, node: PathNode, prefix: PathPrefix) -> bool:
        """Whether the app itself gives the segment as an id of the thing that the path is about."""
        occurrences = self._occurrences.get(segment)
        if not occurrences:
            return False
        endpoints_below = set(node.all_endpoints())
        is_everyday_word = has_only_common_words(segment) and not segment.isupper()  # `PAY` is a code
        for occurrence in occurrences:
            is_echo = occurrence.endpoint in endpoints_below
            # `table` or `source_table` may name a table, but a setting such as `DefaultTabTable` does not.
            is_named_for_it = occurrence.entity == singular_words(occurrence.field) and len(occurrence.entity) <= 2
            if prefix.is_about(occurrence) and (occurrence.is_id or is_named_for_it):
                # A route's own response may repeat the route's name. A list from another route would not.
                is_convincing = not is_echo or not is_everyday_word or prefix.ends_with_collection
                if is_convincing and not (is_reserved(segment) and _is_action(node)):
                    return True
            elif is_echo and occurrence.is_id and occurrence.is_top_level and occurrence.endpoint in node.endpoints:
                is_id_position = is_personal_name(occurrence.field) or prefix.ends_with_collection
                if not is_everyday_word or (is_id_position and not is_reserved(segment)):
                    return True
        return False

    def _is_parameter(self, segment: str, node: PathNode, parent: PathNode, prefix: PathPrefix) -> bool:
        """Whether there is direct evidence that the segment is a value."""
        previous = prefix.segments[-1] if prefix.segments else ""
        following = [child if is_name_segment(child) else "{}" for child in node.children]
        if is_data_segment(segment, previous, following, self._vocabulary):
            return True
        if _is_versioned_service(segment, node, prefix) and not self._known_ids.get(segment, set()) & _TENANTS:
            return False
        if self._is_certain_id(segment, node, parent, prefix) or self._is_part_of_full_name(segment, node, parent):
            return True
        if _is_key_in_capitals(segment, prefix) or _is_viewed_record(segment, node, prefix):
            return True
        if is_reserved(segment):  # a record may be named `load` or `default`
            is_known_here = not self._known_ids.get(segment, set()).isdisjoint(prefix.last_words)
            return prefix.ends_with_collection and is_known_here and not _is_action(node)
        if prefix.ends_with_selector:
            return True
        return not self._is_among_literals(segment, node, parent) and self._is_probable_id(
            segment, node, parent, prefix
        )

    def _is_probable_id(self, segment: str, node: PathNode, parent: PathNode, prefix: PathPrefix) -> bool:
        """Weigh the weaker evidence: the segment is an id somewhere else, or it is where an id usually is."""
        is_everyday_word = has_only_common_words(segment)
        is_plural = is_plural_name(segment)
        entities = self._known_ids.get(segment, set())
        id_occurrences = self._id_occurrences(segment)
        if prefix.is_root:  # only a tenant's name can start a path
            entities = entities | {word for occurrence in id_occurrences for word in occurrence.entity[-1:]}
            return not is_everyday_word and not is_plural and not entities.isdisjoint(_TENANTS)
        if entities and (not is_everyday_word or self._has_second_sign(segment, node, parent, entities)):
            return True
        if CODE_STYLE_NAME.search(segment):
            return False
        if "." in segment and id_occurrences:
            return True
        if is_everyday_word and (is_plural or not prefix.ends_with_collection):
            return False
        if id_occurrences and not is_everyday_word and not is_plural and not _is_action(node, segment):
            return True
        if prefix.last_noun in _TENANTS and not prefix.ends_with_parameter and not prefix.ends_with_collection:
            return bool(_LOGIN_NAME.search(segment)) or (node.methods == {"GET"} and _returns_person(node))
        return prefix.ends_with_collection and _is_used_like_id(segment, node)

    def _id_occurrences(self, value: str) -> list[Occurrence]:
        return [occurrence for occurrence in self._occurrences.get(value, ()) if occurrence.is_id]

    def _is_part_of_full_name(self, segment: str, node: PathNode, parent: PathNode) -> bool:
        """Whether a response gives it with a neighbour as one id, like the repository name `acme/billing`."""
        pairs = [f"{segment}/{child}" for child in node.children] + [f"{value}/{segment}" for value in parent.values]
        for pair in filter(self._occurrences.__contains__, pairs):
            fields = {occurrence.field for occurrence in self._id_occurrences(pair) if occurrence.in_response}
            if fields and (fields.isdisjoint(RESOURCE_NAME_FIELDS) or not split_resource_name(pair)):
                return True
        return False

    def _find_listed_with(self, names: Iterable[str], parameter: PathNode) -> list[str]:
        """Find the names that one list of ids has together with a value of the parameter beside them."""
        candidates = [name for name in names if name in self._occurrences and not is_reserved(name)]
        if not candidates:
            return []
        occurrences = (occurrence for value in parameter.values for occurrence in self._id_occurrences(value))
        id_lists = {occurrence for occurrence in occurrences if ARRAY_ITEM in occurrence.keys}
        return [name for name in candidates if not id_lists.isdisjoint(self._occurrences[name])]

    def _has_second_sign(self, segment: str, node: PathNode, parent: PathNode, entities: set[str]) -> bool:
        """Whether an everyday word that is an id of `entities` elsewhere shows a sign of being one here too."""
        for sibling in parent.children:
            if sibling != segment and not entities.isdisjoint(self._known_ids.get(sibling, ())):
                return True
        endpoints_below = set(node.all_endpoints())
        for occurrence in self._occurrences.get(segment, ()):
            if occurrence.endpoint in endpoints_below and entities.intersection(occurrence.entity[-1:]):
                return True
        # The request came from the record's own page, such as `/dags/billing`.
        in_page_url = re.compile(rf"(?P<collection>[\w-]+)/{re.escape(segment)}(?![\w-])")
        matches = (in_page_url.search(endpoint.referer) for endpoint in endpoints_below)
        return any(match and entities.intersection(singular_words(match["collection"])[-1:]) for match in matches)


def _has_path(node: PathNode, template: Template) -> bool:
    """Whether an endpoint below the node matches the template."""
    if not template:
        return bool(node.endpoints)
    children = (child for segment, child in node.children.items() if template[0] in (segment, PARAMETER))
    return any(_has_path(child, template[1:]) for child in children)


def _is_tenant_name(segment: str, node: PathNode, prefix: PathPrefix) -> bool:
    """Whether it is an unknown word after `/users` or `/org`. But `/user` and `/admin` are sections of an app."""
    if is_reserved(segment) or CODE_STYLE_NAME.search(segment) or prefix.last_noun not in _TENANTS:
        return False
    after_tenants = prefix.ends_with_collection or (prefix.last_noun in ("org", "u") and not prefix.ends_with_parameter)
    return after_tenants and not any(map(is_common_word, split_words(segment))) and not _is_action(node, segment)


def _is_key_in_capitals(segment: str, prefix: PathPrefix) -> bool:
    """Whether it is like `SHOP-WEBQ` or `PAY-1`. Programmers do not name their routes so."""
    if prefix.is_root or not _KEY_IN_CAPITALS.fullmatch(segment):
        return False
    return not has_only_common_words(segment)


def _is_viewed_record(segment: str, node: PathNode, prefix: PathPrefix) -> bool:
    """Whether it is an unknown word at the end of a path like `/customer/view/kowalczyk`."""
    if node.children or len(prefix.segments) < 2 or prefix.segments[-1].lower() not in _RECORD_VIEWS:
        return False
    words = (word for word in split_words(segment) if word.isalpha())
    return not CODE_STYLE_NAME.search(segment) and not all(map(is_interface_word, words))


def _is_versioned_service(segment: str, node: PathNode, prefix: PathPrefix) -> bool:
    """Whether it is a part of `/wp/v2`: an API's version, or the namespace that only versions follow."""
    if is_version(segment):
        is_first_name = PathPrefix(prefix.segments[:-1]).is_root or not prefix.ends_with_collection
        is_record = prefix.ends_with_parameter or prefix.last_noun in ("version", "release", "tag", "revision")
        return is_first_name and not is_record and bool(node.children)
    is_at_start = prefix.is_root or (len(prefix.segments) == 1 and not prefix.ends_with_collection)
    return is_at_start and bool(node.children) and all(map(is_version, node.children))


def _is_action(node: PathNode, segment: str = "") -> bool:
    """Whether the node is a leaf that only receives POSTs, or a leaf whose segment starts with a verb."""
    starts_with_verb = len(verb_words(segment)) > 1 and _is_verb_phrase(segment)
    return not node.children and (node.methods == {"POST"} or starts_with_verb)


def _is_verb_phrase(segment: str) -> bool:
    first = verb_words(segment)[:1]
    return bool(write_verb(first) or read_verb(first))


def _spells_call(node: PathNode, depth: int) -> bool:
    """Whether the segment at this depth is part of a call's name, as `order.byId` is in `/trpc/order.byId`."""
    return any(depth >= len(endpoint.segments) - endpoint.call.path_names for endpoint in node.all_endpoints())


def _is_used_like_id(segment: str, node: PathNode) -> bool:
    """Whether a segment after a collection is used like an id.

    Examples: `/dags/billing/tasks`, `DELETE /pools/night`, `/hosts/web01` and `/files/a.pdf`.
    """
    if any(is_plural_name(child) and not is_reserved(child) for child in node.children):
        return True
    if has_only_common_words(segment):
        return "DELETE" in node.methods
    has_id_form = bool(_RECORD_NAME.search(segment)) and not _VERSIONED_NAME.search(segment)
    is_not_found = bool(node.endpoints) and all(set(endpoint.statuses) == {404} for endpoint in node.endpoints)
    is_changed = not node.methods.isdisjoint(("PUT", "PATCH", "DELETE"))
    has_action = any(write_verb(verb_words(child)) not in (None, "create", "add", "new") for child in node.children)
    is_record = node.methods == {"GET"} and not is_plural_name(segment) and _returns_record(node)
    return has_id_form or is_not_found or is_changed or has_action or is_record


def _top_level_fields(node: PathNode) -> list[str]:
    return [str(keys[0]) for keys in node.response_keys() if len(keys) == 1]


def _returns_record(node: PathNode) -> bool:
    return any(singular_words(name)[-1:] == ("id",) for name in _top_level_fields(node))


def _returns_person(node: PathNode) -> bool:
    return any(map(is_personal_name, _top_level_fields(node)))


def are_similar(first: set[KeyPath], second: set[KeyPath]) -> bool:
    return len(first & second) / max(len(first | second), 1) >= _MIN_RESPONSE_SIMILARITY


def _count_shared_nouns(first: PathNode, second: PathNode, *, below_noun: bool = False) -> int:
    """Count the nouns that are below both nodes. `/user/list` and `/role/list` share only a verb, which is no sign."""
    count = 0
    for segment in first.children.keys() & second.children.keys():
        is_noun = is_name_segment(segment) and not is_reserved(segment)
        if is_noun:
            count += 1
        if is_noun or below_noun:
            count += _count_shared_nouns(first.children[segment], second.children[segment], below_noun=True)
    return count


def _find_interchangeable(siblings: dict[str, PathNode], prefix: PathPrefix) -> list[str]:
    """Find the siblings that have the same routes below them, or similar responses."""
    if prefix.is_root:
        return []
    candidates = [name for name in siblings if not is_reserved(name) and not CODE_STYLE_NAME.search(name)]
    candidates = candidates[:_MAX_COMPARED_SIBLINGS]
    if len(candidates) < 2:
        return []
    responses = {name: siblings[name].response_keys() for name in candidates if "GET" in siblings[name].methods}
    interchangeable: dict[str, None] = {}
    for first, second in combinations(candidates, 2):
        if is_plural_name(first) and is_plural_name(second):
            continue
        shared_nouns = _count_shared_nouns(siblings[first], siblings[second])
        if has_only_common_words(first) or has_only_common_words(second):  # an everyday word needs more evidence
            is_match = shared_nouns >= 2
        else:
            keys = responses.get(first, set())
            is_record = len(keys) >= 2 and (prefix.ends_with_collection or ("id",) in keys)
            is_match = shared_nouns >= 1 or (is_record and are_similar(keys, responses.get(second, set())))
        if is_match:
            interchangeable |= {first: None, second: None}
    return list(interchangeable)


def _find_alike(siblings: dict[str, PathNode], parameter: PathNode, prefix: PathPrefix) -> list[str]:
    """Find the names that have the same routes or responses as the parameter beside them."""
    candidates = [name for name in siblings if name == "-" or not (is_reserved(name) or CODE_STYLE_NAME.search(name))]
    if not candidates:
        return []
    usage = _Usage(parameter.response_keys(), parameter.methods, all(map(looks_like_identifier, parameter.values)))
    return [name for name in candidates if _behaves_like(name, siblings[name], parameter, usage, prefix)]


def _behaves_like(segment: str, node: PathNode, parameter: PathNode, usage: _Usage, prefix: PathPrefix) -> bool:
    has_shared_child = bool(node.children.keys() & parameter.children.keys())
    if segment == "-":  # it means "any" if the parameter's routes continue below it
        return not prefix.is_root and has_shared_child
    shared_nouns = _count_shared_nouns(node, parameter)
    if prefix.is_root:
        return shared_nouns >= 2 and not has_only_common_words(segment)
    if usage.takes_only_ids and has_only_common_words(segment):
        return False
    if shared_nouns:
        return True
    name_keys = node.response_keys()
    if name_keys and usage.response_keys:
        return are_similar(name_keys, usage.response_keys)
    shares_route = has_shared_child or bool(node.methods & usage.methods)
    is_collection = bool(name_keys) and is_plural_name(segment)
    return shares_route and not usage.takes_only_ids and not has_only_common_words(segment) and not is_collection
