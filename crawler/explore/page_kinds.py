"""Tells which path segments are record ids, so that `/users/5` and `/users/jo` count as one kind of page."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from crawler.explore.action import PageLink
from crawler.urls import route_of
from har_to_tools.har.typed_values import is_typed
from har_to_tools.safety.urls import ID_SEGMENT, is_lookup
from har_to_tools.words import verbs
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import has_only_common_words, is_api_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, looks_like_identifier, split_words

_ANY = "*"
_MAX_IDS = 20_000
_MAX_LIST_ITEMS = 500
_IDS_PER_KIND = 2
_MAX_SAMPLES = 20
_MAX_DEPTH = 4
_ID_LENGTH_LIMIT = 120
_FEW_LINKS = 3
_MANY_LINKS = 25
_COMMAND_KINDS = {"action", "command", "operation", "transition"}  # lists of these name what can be done
# Their values choose a view, so each value is another page.
_VIEW_KEYS = frozenset(
    ("tab", "view", "section", "panel", "action", "do", "mod", "module", "controller", "r", "page", "route")
)


class _LinkPattern(NamedTuple):
    """Links of one shape whose paths are the same before and after one segment."""

    shape: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class PageKinds:
    """Learns ids from the app's own responses and lists of links."""

    def __init__(self) -> None:
        self._kinds_by_id: dict[str, set[str]] = {}  # the kinds of record that have each id
        self._id_fields: set[tuple[str, str, str]] = set()  # the kind of record, the field and the id
        self._sample_ids: dict[tuple[str, str], dict[str, str]] = {}  # see `note_response`
        self._listed_names: set[tuple[str, str]] = set()  # names that a page lists, each with the segment before it

    def note_links(self, links: list[PageLink]) -> None:
        """Learn record names from similar links that differ in one segment, if they are in a table or are many."""
        groups: dict[_LinkPattern, dict[str, PageLink]] = {}  # each group by the segment that differs
        for link in links:
            if link.in_chrome:
                continue
            segments, _ = route_of(link.url)
            for index, segment in enumerate(segments):
                pattern = _LinkPattern(link.shape, tuple(segments[:index]), tuple(segments[index + 1 :]))
                groups.setdefault(pattern, {})[segment] = link
        for pattern, group in groups.items():
            labels = {link.label for link in group.values()}
            is_table = all(link.in_table for link in group.values()) and not all(map(has_only_common_words, group))
            if len(group) >= _MANY_LINKS or (len(group) >= _FEW_LINKS and (is_table or len(labels) == 1)):
                names = [name for name in group if pattern.before or not has_only_common_words(name)]
                self._listed_names.update((_last(pattern.before), name) for name in names)

    def note_response(self, segments: list[str], response: Any) -> None:
        """Learn the ids in the body of a response. `segments` is the path of its request."""
        collection = _last([segment for segment in segments if _is_collection_name(segment)])
        for container, field, value in _find_ids(response, collection, depth=0):
            words = singular_words(field)
            kind_words = words[:-1] or singular_words(container)  # `userId`, or `id` within `users`
            kind = kind_words[-1] if kind_words else ""
            if len(self._kinds_by_id) < _MAX_IDS:
                self._kinds_by_id.setdefault(value, set()).add(kind)
                self._id_fields.add((kind, words[-1], value))
                # By the kind and the field's last word. Each id has the word that tells a task run from a job run.
                known = self._sample_ids.setdefault((kind, words[-1]), {})
                qualifier = "".join(kind_words[-2:-1])
                if list(known.values()).count(qualifier) < _IDS_PER_KIND and len(known) < _MAX_SAMPLES:
                    known.setdefault(value, qualifier)

    def ids_for(self, parameter: str, before: str) -> list[str]:
        """Known ids for a route's parameter: for `:flowRunId`, or for `:id` after the segment `flow-runs`."""
        words = singular_words(parameter)
        field = words[-1] if words and is_id_name(parameter) else ""
        kind_words = words[:-1] if field else words
        for *qualifiers, kind in filter(None, (kind_words, singular_words(before))):
            for name in (field, "id", "name", "key"):
                known = self._sample_ids.get((kind, name), {})
                exact = [value for value, qualifier in known.items() if qualifier in qualifiers]
                if ids := exact or [value for value, qualifier in known.items() if not (qualifier and qualifiers)]:
                    return ids
        return []

    def names_a_kind(self, label: str) -> bool:
        """Whether a label ends in a kind of record that responses have shown, as "Delete pool" does."""
        words = singular_words(label)
        return len(words) > 1 and any((words[-1], field) in self._sample_ids for field in ("id", "name", "key"))

    def without_ids(self, segments: list[str]) -> list[str]:
        """The segments with a placeholder for each that is certainly an id. The gate relies on this.

        It does not guess: a response must have listed the name among the records of the collection before it.
        In `/users/name/jo`, "jo" must have been a user's `name`.
        """
        return [ID_SEGMENT if self._is_listed(segments, index) else part for index, part in enumerate(segments)]

    def _is_listed(self, segments: list[str], index: int) -> bool:
        if is_lookup(segments, index - 1):
            collection, field, name = segments[index - 2 : index + 1]
            return any((kind, field, name) in self._id_fields for kind in singular_words(collection)[-1:])
        return self._is_listed_in(_last(segments[:index]), segments[index])

    def _is_listed_in(self, collection: str, name: str) -> bool:
        kinds = self._kinds_by_id.get(name)
        if not kinds or not _is_collection_name(collection):
            return False
        return not (kinds - _COMMAND_KINDS).isdisjoint(singular_words(collection))

    def generalise(self, segments: list[str]) -> tuple[str, ...]:
        """The segments with `*` for each that is probably an id."""
        return tuple(
            _ANY if self._is_id(segment, segments[:index]) else segment for index, segment in enumerate(segments)
        )

    def _is_id(self, segment: str, before: list[str]) -> bool:
        if looks_like_identifier(segment) or "/" in segment or segment in ("~", "undefined", "null", "NaN"):
            return True
        if (_last(before), segment) in self._listed_names or is_made_up(segment):
            return True
        kinds = self._kinds_by_id.get(segment)
        if not kinds or not before or is_api_prefix(before[-1]):
            return False
        if not has_only_common_words(segment):
            return True
        if is_reserved(segment):  # a task may be named `load`; a verb that writes is never taken for a name
            words = verbs.verb_words(segment)
            return not kinds.isdisjoint(singular_words(before[-1])) and not (
                verbs.write_verb(words) or verbs.possible_write_verb(words)
            )
        return any(not kinds.isdisjoint(singular_words(part)) for part in before[-2:])

    def template(self, url: str) -> str:
        """The kind of page: the URL without its ids, and with only the query parameters that choose a view."""
        segments, query = route_of(url)
        views = sorted(f"{key}={value}" for key, value in parse_qsl(query) if key in _VIEW_KEYS and not value.isdigit())
        return f"{urlsplit(url).netloc}/{'/'.join(self.generalise(segments))}" + "".join(f"?{view}" for view in views)


def is_made_up(text: str) -> bool:
    """Whether a text has a value that the crawler typed, or the id of a record that only the gate knows."""
    return is_typed(text, is_held=False)


def is_form_segment(segment: str) -> bool:
    """Whether the segment of a page's path leads to a form, and so is no record: `/users/new`, `/users/+`."""
    return segment == "+" or segment in verbs.FORM_VERBS


def _find_ids(value: Any, container: str, depth: int) -> Iterator[tuple[str, str, str]]:
    """Each id in a JSON value, as the name of what contains it, the name of its field, and its value."""
    if isinstance(value, list):
        for item in value[:_MAX_LIST_ITEMS]:
            yield from _find_ids(item, container, depth)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        for key, child in value.items():
            if isinstance(child, dict | list):
                yield from _find_ids(child, container if is_envelope_name(key) else key, depth + 1)
            elif _is_id_field(key, child):
                yield container, key, str(child)


def _is_id_field(name: str, value: Any) -> bool:
    if type(value) not in (str, int):
        return False
    return is_id_name(name) and not is_secret_name(name) and 0 < len(str(value)) < _ID_LENGTH_LIMIT


def _last(segments: Sequence[str]) -> str:
    return segments[-1] if segments else ""


def _is_collection_name(segment: str) -> bool:
    words = split_words(segment)
    return bool(words) and is_plural(words[-1])
