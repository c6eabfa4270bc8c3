"""Telling kinds of page from records, with the ids that the app's own responses gave."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from crawler.explore.action import Link
from crawler.urls import route_of
from har_to_tools.safety.urls import ID
from har_to_tools.words import verbs
from har_to_tools.words.fields import is_envelope_name, is_id_name, nouns
from har_to_tools.words.lexicon import is_common, is_prefix, is_reserved
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import is_plural, looks_like_identifier, split_words

ANY = "*"
_MAX_IDS = 20_000
_ITEMS_READ = 500
_IDS_PER_KIND = 2
_MANY_LINKS = 25
_COMMANDS = {"action", "command", "operation", "transition"}  # lists of these name what can be done
# Their values choose a view, so each value is another page.
_VIEW_KEYS = frozenset(
    ("tab", "view", "section", "panel", "action", "do", "mod", "module", "controller", "r", "page", "route")
)


class Places:
    def __init__(self) -> None:
        self._kinds: dict[str, set[str]] = {}  # what each id is an id of
        self._ids: dict[tuple[str, str], dict[str, None]] = {}  # by kind and the last word of the field
        self._listed: set[tuple[str, str]] = set()  # names that a page lists, each with the segment before it

    def note_links(self, links: list[Link]) -> None:
        """Like links that differ in one segment list records, if they stand in a table or are many."""
        groups: dict[tuple[str, tuple[str, ...], tuple[str, ...]], dict[str, Link]] = {}
        for link in links:
            segments = route_of(link.url)[0]
            for index, segment in enumerate(segments if not link.in_chrome else ()):
                groups.setdefault((link.shape, tuple(segments[:index]), tuple(segments[index + 1 :])), {})[segment] = (
                    link
                )
        for (_, before, _), group in groups.items():
            labels = {link.label for link in group.values()}
            is_table = all(link.in_table for link in group.values()) and not all(map(is_common, group))
            if len(group) >= _MANY_LINKS or (len(group) >= 3 and (is_table or len(labels) == 1)):
                self._listed.update(
                    (before[-1] if before else "", name) for name in group if before or not is_common(name)
                )

    def note_response(self, segments: list[str], response: Any) -> None:
        plurals = [part for part in segments if (words := split_words(part)) and is_plural(words[-1])]
        for holder, field, value in _ids(response, plurals[-1] if plurals else "", 0):
            words = nouns(field)
            kind = words[-2] if len(words) > 1 else (nouns(holder) or ("",))[-1]
            if len(self._kinds) < _MAX_IDS:
                self._kinds.setdefault(value, set()).add(kind)
                known = self._ids.setdefault((kind, words[-1]), {})
                if len(known) < _IDS_PER_KIND:
                    known[value] = None

    def ids_for(self, parameter: str, before: str) -> list[str]:
        """Values for `:flowRunId`, or for `:id` after `flow-runs`."""
        words, context = nouns(parameter), nouns(before)[-1:]
        field = words[-1] if words and is_id_name(parameter) else ""
        kinds = (*(words[:-1] if field else words)[-1:], *context)
        options = ((kind, name) for kind in kinds for name in (field, "id", "name", "key"))
        return next((list(self._ids[option]) for option in options if option in self._ids), [])

    def without_ids(self, segments: list[str]) -> list[str]:
        """This does not guess: a response listed each name among the records of the collection before it."""
        pairs = zip(["", *segments], segments, strict=False)
        return [ID if self._is_listed_in(before, part) else part for before, part in pairs]

    def _is_listed_in(self, collection: str, name: str) -> bool:
        kinds, words = self._kinds.get(name), split_words(collection)
        return bool(kinds and words and is_plural(words[-1]) and (kinds - _COMMANDS).intersection(nouns(collection)))

    def fold(self, segments: list[str]) -> tuple[str, ...]:
        folded: list[str] = []
        for index, segment in enumerate(segments):
            folded.append(ANY if self._is_id(segment, segments[:index]) else segment)
        return tuple(folded)

    def _is_id(self, segment: str, before: list[str]) -> bool:
        if looks_like_identifier(segment) or "/" in segment or segment in ("~", "undefined", "null", "NaN"):
            return True
        if (before[-1] if before else "", segment) in self._listed:
            return True
        kinds = self._kinds.get(segment)
        if not kinds or not before or is_prefix(before[-1]):
            return False
        if not is_common(segment):
            return True
        if is_reserved(segment):  # a task may be named `load`; a verb that writes is never taken for a name
            words = verbs.verb_words(segment)
            return not kinds.isdisjoint(nouns(before[-1])) and not (verbs.write_verb(words) or verbs.acting_verb(words))
        return any(not kinds.isdisjoint(nouns(part)) for part in before[-2:])

    def template(self, url: str) -> str:
        """The kind of page."""
        segments, query = route_of(url)
        views = sorted(f"{key}={value}" for key, value in parse_qsl(query) if key in _VIEW_KEYS and not value.isdigit())
        return f"{urlsplit(url).netloc}/{'/'.join(self.fold(segments))}" + "".join(f"?{view}" for view in views)


def _ids(value: Any, holder: str, depth: int) -> Iterator[tuple[str, str, str]]:
    if isinstance(value, list):
        for item in value[:_ITEMS_READ]:
            yield from _ids(item, holder, depth)
    elif isinstance(value, dict) and depth < 4:
        for key, child in value.items():
            if isinstance(child, dict | list):
                yield from _ids(child, holder if is_envelope_name(key) else key, depth + 1)
            elif (
                type(child) in (str, int) and is_id_name(key) and not is_secret_name(key) and 0 < len(str(child)) < 120
            ):
                yield holder, key, str(child)
