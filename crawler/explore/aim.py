"""What the crawl looks for: operations that the scripts name and no page has sent yet, and what the user asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urljoin

from crawler.explore.action import Action
from crawler.urls import is_http_url, route_of
from har_to_tools.catalog.model import PATH_PARAMETER, Operation
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.splitting import is_version, looks_like_identifier, without_handler_suffix
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_VERBS, WRITE_VERBS

# Each word that an API or a page may use for one of the three plain writes.
_PLAIN_VERBS = {
    **dict.fromkeys(("create", "add", "new", "insert", "duplicate", "clone"), "create"),
    **dict.fromkeys(("put", "patch", "update", "edit", "modify", "set", "change"), "update"),
    **dict.fromkeys(("delete", "remove", "destroy"), "delete"),
}
_VERBS_BY_METHOD = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
_CONTROL_GAIN = 1.5
_PAGE_GAIN = 0.4  # small, since the scripts may name nothing of a page that has much
_SHARE_FOR_A_READ = 0.25  # a read can also be called without its page
_FADING = 0.5  # for each try
_PAGE_NAME_SEGMENTS = 2  # a page is about what the end of its path names


class Interest(IntEnum):
    """How closely an action matches what the user asked for."""

    NONE = 0
    RELATED = 1  # it may lead there
    NAMED = 2


class _Topic(NamedTuple):
    """What is done, and to which kind of record. The verb is empty if nothing says that it writes."""

    verb: str
    noun: str
    record: tuple[str, ...] = ()  # all words of the collection that has its last id: ("task", "run")


class Aim:
    """Rates actions by the words that they share with the operations not yet seen, and with the user's focus."""

    def __init__(self, seen: set[str]) -> None:
        self.focus: tuple[str, ...] = ()
        self._seen = seen  # the set that `Coverage` adds to
        self._compared: set[str] = set()
        self._unseen: dict[re.Pattern[str], _Topic] = {}
        self._verbs_by_noun: dict[str, set[str]] = {}
        self._records: set[tuple[str, ...]] = set()  # the kinds of record with unseen writes
        self._topics: dict[Action, list[_Topic]] = {}  # the unseen ones that each action may lead to
        self._tries: Counter[tuple[_Topic, bool]] = Counter()  # by pages, and by controls

    def aim_at(self, operations: Iterable[Operation]) -> None:
        """Look for these operations, in place of any earlier ones."""
        self._unseen = {_pattern_of(operation): _topic_of_operation(operation) for operation in operations}
        self._compared = set()
        self._drop_seen()

    def factor(self, action: Action) -> float:
        """How much more likely the action is to find something, given the operations that are still missing."""
        if len(self._compared) < len(self._seen):
            self._drop_seen()
        if action not in self._topics:
            self._topics[action] = _matching_topics(action, self._verbs_by_noun) or _menu_topics(action, self._records)
        is_page = action.kind == "visit"
        gains = (
            (_PAGE_GAIN if is_page else _CONTROL_GAIN)
            * (1 if topic.verb else _SHARE_FOR_A_READ)
            * _FADING ** self._tries[topic, is_page]
            for topic in self._topics[action]
        )
        return 1 + max(gains, default=0)

    def note_tried(self, action: Action) -> None:
        """Let the action's topics fade. No page may send them, and they must not hold the crawl for ever."""
        self._tries.update((topic, action.kind == "visit") for topic in self._topics.pop(action, ()))

    def _drop_seen(self) -> None:
        new = "\n".join(self._seen - self._compared)
        self._compared = set(self._seen)
        self._unseen = {pattern: topic for pattern, topic in self._unseen.items() if not pattern.search(new)}
        self._verbs_by_noun = defaultdict(set)
        for verb, noun, _ in self._unseen.values():
            self._verbs_by_noun[noun].add(verb)
        self._records = {topic.record for topic in self._unseen.values() if topic.verb and topic.record}
        self._topics = {}

    def interest(self, action: Action) -> Interest:
        return max((_interest(action, text) for text in self.focus), default=Interest.NONE)

    def names_page(self, url: str) -> bool:
        return any(_names_page(text, url) for text in self.focus)

    def pages(self, start_url: str) -> list[str]:
        """The focus texts that are URLs or paths, as URLs."""
        paths = (text for text in self.focus if _is_address(text) and not PATH_PARAMETER.search(text))
        return [urljoin(start_url, path) for path in paths]


def _pattern_of(operation: Operation) -> re.Pattern[str]:
    """Matches the operation as `Coverage` names it. A script may leave out the start of the path."""
    path = r"[^/\n]+".join(map(re.escape, PATH_PARAMETER.sub("\0", operation.path.rstrip("/")).split("\0")))
    call = f".* {re.escape(operation.binding.call)}" if operation.binding.call else ""
    return re.compile(rf"^{re.escape(operation.method)} \S*{path}{call}$", re.M)


def _topic_of_operation(operation: Operation) -> _Topic:
    verb, noun, _ = _topic_of(f"{operation.method} {operation.path}/{operation.binding.call}")
    collection = operation.path.rpartition("/{")[0].rpartition("/")[2]
    return _Topic("" if operation.effect == "read" else verb, noun, _segment_words(collection))


@lru_cache(maxsize=4096)
def _topic_of(text: str) -> _Topic:
    """The topic of an operation's target or name, a path or a label. A verb in its last part outweighs the method."""
    parts = [words for part in PATH_PARAMETER.sub("", text).split("/") if (words := _segment_words(part))]
    if not parts:
        return _Topic("", "")
    verbs = [word for word in parts[-1] if word in WRITE_VERBS]
    # "Run" is a verb in `/jobs/5/run`, and a noun in `/jobs/5/runs` and in "Delete run".
    if not verbs and parts[-1][0] in POSSIBLE_WRITE_VERBS and not text.rstrip("/").endswith(("s", "}")):
        verbs = [parts[-1][0]]
    verb = verbs[0] if verbs else _VERBS_BY_METHOD.get(text.partition(" ")[0], "")
    others = (word for part in parts for word in part if word not in verbs)
    nouns = [word for word in others if word not in WRITE_VERBS and word not in READ_VERBS]
    return _Topic(_PLAIN_VERBS.get(verb, verb), nouns[-1] if nouns else "")


def _segment_words(segment: str) -> tuple[str, ...]:
    if segment == "+":
        return ("new",)
    if is_api_prefix(segment) or is_version(segment) or looks_like_identifier(segment):
        return ()
    return singular_words(without_handler_suffix(segment))


def _plain_words(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(_PLAIN_VERBS.get(word, word) for text in texts for word in _segment_words(text))


@lru_cache(maxsize=8192)
def _page_words(url: str, segments: int = 0) -> frozenset[str]:
    """The words of a page's path, or of its last few `segments` that have any."""
    return _plain_words([segment for segment in route_of(url)[0] if _segment_words(segment)][-segments:])


def _matching_topics(action: Action, verbs_by_noun: dict[str, set[str]]) -> list[_Topic]:
    """The topics, out of the given nouns with their verbs, that the action may lead to."""

    def topics(nouns: Iterable[str]) -> list[_Topic]:
        return [_Topic(verb, noun) for noun in nouns for verb in verbs_by_noun.get(noun, ())]

    if action.kind == "visit":
        return topics(_page_words(action.url, _PAGE_NAME_SEGMENTS))
    labels = _plain_words(step.label for step in action.steps)
    words = labels | _page_words(action.url)
    if action.kind == "submit" and words.isdisjoint(("create", "delete")):
        words |= {"update"}
    may_act = action.may_write or not labels.isdisjoint(POSSIBLE_WRITE_VERBS)
    if may_act and (named := [topic for topic in topics(words) if topic.verb in words]):
        return named
    # A tab or a menu entry may be named after the record, or after a verb that we do not know.
    own_words = _plain_words([action.label])
    return topics(own_words) if own_words.isdisjoint(WRITE_VERBS) else []


def _menu_topics(action: Action, records: set[tuple[str, ...]]) -> list[_Topic]:
    """A button with no label says nothing itself. On a record's page it is often the menu with that record's writes."""
    if action.kind != "click" or action.label or action.parent or action.region != "page":
        return []
    words = _page_words(action.url, _PAGE_NAME_SEGMENTS)
    return [_Topic("update", "", record) for record in records if words.issuperset(record)]


def _is_address(text: str) -> bool:
    return is_http_url(text) or text.startswith(("/", "#/"))


@lru_cache(maxsize=8192)
def _names_page(text: str, url: str) -> bool:
    """Whether the text is the page's URL, or the end of its path."""
    if not _is_address(text):
        return False
    (wanted, wanted_query), (segments, query) = route_of(text), route_of(url)
    return segments[-len(wanted) :] == wanted and wanted_query.strip("&") in query


@lru_cache(maxsize=16384)
def _interest(action: Action, text: str) -> Interest:
    first_label = text.partition(" > ")[0].strip()  # the rest of a chain of controls is what the first reveals
    if _names_page(text, action.url):
        return Interest.NAMED
    if action.found_on and _names_page(text, action.found_on) and action.may_write:  # its "New" or "Edit"
        return Interest.RELATED
    if _is_address(text):
        segments, _ = route_of(action.url)
        if action.kind == "visit" and route_of(text)[0][: len(segments)] == segments:
            return Interest.RELATED
    elif first_label and any(first_label.casefold() in step.label.casefold() for step in action.steps):
        return Interest.NAMED
    verb, noun, _ = _topic_of(first_label)
    verbs = {verb} if verb else {"create", "update", "delete"}
    return Interest.RELATED if noun and _matching_topics(action, {noun: verbs}) else Interest.NONE
