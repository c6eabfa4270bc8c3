"""Front controllers, which take the route from the query: `index.php?route=/sql`, `?controller=orders&action=list`.

Such a route is a path in all but its place, so inference sees it as one. It stays in the operation's path, which then
holds the start of a query: `/index.php?rest_route=/wp/v2/posts/{post_id}`.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlencode

from har_to_tools.har.reader import MAX_PATH_SEGMENTS, Exchange
from har_to_tools.har.request import Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.base import Call, Protocol, is_plain_key
from har_to_tools.protocols.dispatch import (
    ENDPOINT_WORDS,
    SCRIPT,
    SELECTORS,
    SUBJECT_KEYS,
    has_verb,
    is_general_endpoint,
)
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.lexicon import has_only_common_words, is_api_prefix
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.splitting import looks_like_identifier, split_words, wordset
from har_to_tools.words.verbs import verb_words

# The last word of a key whose value is a handler, or a group of them.
_HANDLER_WORDS = wordset("route controller ctrl ctl module mod option component")
# These keys name a handler in some frameworks, and are ordinary arguments elsewhere.
_PAGE_KEYS = wordset("r p page view")
_SHORT_HANDLER_KEYS = _PAGE_KEYS | wordset("c m g")
_ACTION_KEYS = SELECTORS | wordset("a task view")
# The value of such a key is often a path, but one to read or to go to afterwards.
_PLACE_WORDS = wordset(
    """next redirect return back goto continue referer referrer from to target destination dest src source file
    filename dir directory folder prefix search query filter"""
)
_ENTRY_WORDS = ENDPOINT_WORDS | wordset("index main default admin app dev")
_PAGER_VALUES = wordset("first last next prev previous all")
_NAME = lazy_pattern(r"[A-Za-z_][\w.|:-]{0,79}", re.A)
_FILE_NAME = lazy_pattern(r"\.(?!json$|php$)[a-z]{1,3}\d?$|\.(?:html|xlsx|docx|jpeg|webp|yaml)$", re.I)


class RoutedRequest(Request):
    """A request whose route was moved from the query to the segments, where a `ROUTE_MARK` comes before each value."""

    __slots__ = ("sent",)

    def __init__(self, sent: Request, route: list[tuple[str, str]]) -> None:
        super().__init__(sent.method, sent.url, sent.headers)
        self.sent = sent
        self.body, self.media, self.value = sent.body, sent.media, sent.value
        self.query = [pair for pair in sent.query if pair not in route]
        separator = "/?" if sent.path.endswith("/") else "?"
        for key, value in route:
            mark, text = (f"{key}=", value) if value else ("", key)
            parts = [part for part in re.split(r"/|(?<=\w)(\|)(?=[a-z])", text) if part]
            self.segments += [separator + mark + ("/" if text.startswith("/") else ""), *parts]
            self.path = "/".join((self.path.rstrip("/"), *parts)) + ("/" if parts and text.endswith("/") else "")
            separator = "&"

    def sent_to(self, path: str) -> Request:
        """The request that would be sent for an operation's path, which includes its route."""
        return Request(self.method, f"{self.origin}{path}&{urlencode(self.query)}", self.headers, self.body)


class FrontController(Protocol[Call]):
    """Moves each route into the path. Whichever protocol the call uses then reads it."""

    name = "front-controller"

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        for exchange in exchanges:
            if exchange.request.query and (route := find_route(exchange.request)):
                yield exchange.with_request(RoutedRequest(exchange.request, route))
            else:
                yield exchange


def find_route(request: Request) -> list[tuple[str, str]]:
    """Return the query parameters that choose the handler, the most general first. Empty if there is no route."""
    is_script = bool(request.segments) and SCRIPT.search(request.segments[-1]) is not None
    is_general = _is_entry_script(request.segments[-1]) if is_script else is_general_endpoint(request)
    if not request.query or not (is_script or is_general or request.path.endswith("/")):
        return []
    (first_key, first_value), *_ = request.query
    if is_general and not first_value and first_key.startswith("/") and _is_path(first_key):  # `index.php?/cases/5`
        return [(first_key, first_value)]
    query = {key: value for key, value in request.query if is_plain_key(key)}
    for key, value in query.items():
        if _is_path(value) and _is_route(key, value, is_general=is_general, is_first=key == first_key):
            return _without_repeats([(key, value)], request)
    if not (is_script or is_general):
        return []

    names = {key: value for key, value in query.items() if _is_name(value) and not _names_a_person(value)}
    actions = sorted(key for key in names if key.lower() in _ACTION_KEYS)
    handlers = [key for key in names if _last_word(key) in _HANDLER_WORDS and (is_general or actions)]
    if is_general and actions:
        is_bare_verb = len(split_words(names[actions[0]])) == 1
        keys = _SHORT_HANDLER_KEYS | SUBJECT_KEYS if is_bare_verb else _SHORT_HANDLER_KEYS
        handlers += [key for key in names if key in keys and key not in (*actions, *handlers)]
    if is_general and is_script and not handlers and _names_handler(first_key, names.get(first_key, "")):
        handlers = [first_key]
    handlers = [key for key in handlers if _last_word(key) in _HANDLER_WORDS or _is_plain_name(names[key])]
    handlers.sort(key=lambda key: (key.lower() in ("c", "controller", "ctrl", "ctl"), key))
    route = [(key, names[key]) for key in dict.fromkeys((*handlers, *actions))]
    return _without_repeats(route, request) if handlers else []


def _names_a_person(name: str) -> bool:
    return any(may_be_person_name(word) and not is_word(word) for word in split_words(name))


def _is_plain_name(name: str) -> bool:
    """Whether the value of an ambiguous key is a handler's name, and not a wiki page's or a customer's."""
    return is_plain_key(name) and name.lower() not in _PAGER_VALUES


def _names_handler(key: str, name: str) -> bool:
    """Whether the first parameter of an entry script is a route by itself: `?page=orders`, `?event=orders.list`."""
    if not name or key.lower() in SELECTORS:  # `Dispatch` reads those
        return False
    if key in _PAGE_KEYS:
        return key == "page" or (len(name) > 2 and has_only_common_words(name))
    subject, _, action = name.rpartition(".")
    is_command_key = key.endswith(("action", "dispatch", "event"))
    return (
        bool(subject) and _PLACE_WORDS.isdisjoint(split_words(key)) and (is_command_key or has_verb(verb_words(action)))
    )


def _is_entry_script(name: str) -> bool:
    """Whether the script's name says nothing about what it does, as with `index.php`. `logs.php` has its own job."""
    return _last_word(SCRIPT.sub("", name)) in _ENTRY_WORDS


def _without_repeats(route: list[tuple[str, str]], request: Request) -> list[tuple[str, str]]:
    """Return no route if a key of it has two values, because servers differ on which one wins."""
    values = dict(route)
    return route if all(values.get(key, value) == value for key, value in request.query) else []


def _last_word(key: str) -> str:
    return "".join(split_words(key)[-1:])


def _is_name(value: str) -> bool:
    return _NAME.fullmatch(value) is not None and not looks_like_identifier(value)


def _is_path(value: str) -> bool:
    """Whether the value has a slash and starts with a name, which a date or a URL does not."""
    if "/" not in value or "//" in value or value.count("/") > MAX_PATH_SEGMENTS:
        return False
    return value == "/" or _is_name(value.removeprefix("/").partition("/")[0])


def _is_route(key: str, path: str, *, is_general: bool, is_first: bool) -> bool:
    """Whether a parameter that holds a path chooses the handler. Under an unknown key, the path itself must show it."""
    if not _PLACE_WORDS.isdisjoint(split_words(key)):
        return False
    if _last_word(key) in _HANDLER_WORDS or (key == "r" and is_general):
        return True
    if not is_general or not is_first or _FILE_NAME.search(path) or " " in path:
        return False
    segments = path.strip("/").split("/")
    if not all(segment.isdigit() or is_plain_key(segment) for segment in segments):
        return False
    has_id = any(map(str.isdigit, segments)) and path.islower()
    return is_api_prefix(segments[0]) or has_id or has_verb(verb_words(segments[-1]))
