"""The entry point of this package: collects everything that an app's scripts show about its API."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from operator import attrgetter

from har_to_tools.javascript.arguments.schemas import describe_arguments
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.javascript.call_sites import find_requests
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.graphql import find_graphql_queries
from har_to_tools.javascript.nexacro import NexacroApp, Transaction
from har_to_tools.javascript.script import Script, ancestors, field
from har_to_tools.javascript.site_data import without_site_data
from har_to_tools.javascript.tables import find_path_lookups
from har_to_tools.memory import without_cycle_collection
from har_to_tools.protocols.graphql import GraphQLCall, read_call

_BASE_URL = re.compile(
    rb"(?=[\w.:/-]*+$)(?:https?://[\w.:-]+|(?:[\w./-]{0,59}[./-])?(?:api|rest|graphql|gql)\b)[\w./-]{0,60}$"
)
_API_URL = re.compile(r"//api\.|/(api|graphql)\b")
_BASE_URL_NAME = re.compile(r"api|backend|endpoint|graphql|server|gateway", re.I)
_MEMBER_NAME = re.compile(r"[A-Za-z_$][\w$]+", re.A)
_JOINS_OTHER_SCRIPTS = re.compile(
    rb"\bimport\b|webpack|nexacro|Definition\b|\b(?:query|mutation|subscription|fragment)[\s({]"
)
_CALLED_METHOD = re.compile(rb"\.([\w$]*?[a-z]{2}[A-Z_][A-Za-z][\w$]*+)\s*\(")  # a name of several words may be unique
_MAX_CALLED_METHODS = 40
_MAX_NAME_LENGTH = 80
_MAX_NAME_DISTANCE = 400  # bytes from a name to a URL in its value
_MIN_SHARE_OF_A_STYLE = 0.2
_MIN_PATHS_FOR_A_STYLE = 5


@dataclass
class ScriptAnalysis:
    """The calls that an app's scripts make."""

    requests: list[ScriptRequest]
    graphql_calls: list[GraphQLCall]
    transactions: list[Transaction]
    base_url_hints: list[str]  # strings that may be the API's base URL, the most common first
    sending_scripts: list[str]  # the URLs of the scripts that have requests


@dataclass
class _Reading:
    """What a list of scripts says. It may hold the site's data, and is the same on each night that they are."""

    requests: list[ScriptRequest]
    graphql_queries: list[str]
    transactions: list[Transaction]
    unused_methods: list[str]
    base_url_hints: list[list[str]]  # for each script
    has_requests: list[bool]  # for each script


def analyse_scripts(page_url: str, scripts: Iterable[Script], cache: ScriptCache | None = None) -> ScriptAnalysis:
    """Find the API calls in the scripts of the page at `page_url`."""
    scripts = sorted(scripts, key=attrgetter("url"))
    page_url = page_url.partition("?")[0]
    with without_cycle_collection():
        # A page often has a new token each time, which is no reason to read its files again.
        files = [script for script in scripts if not script.is_inline]
        apart = [script for script in scripts if script.is_inline and _stands_apart(script, files, page_url)]
        app = [script for script in scripts if script not in apart]
        inputs = [(page_url,), *(script.identity for script in app)]
        reading = (cache or ScriptCache()).recall(inputs, _Reading, lambda: _read(page_url, app))

    # Bundlers cannot remove a method that nothing calls, or an entry that nothing looks up. Its endpoint is often gone.
    unused = set(_unused_names(reading.unused_methods, apart))
    requests = [
        request for request in without_site_data(reading.requests, scripts) if request.class_method not in unused
    ]
    hints = dict(zip(app, reading.base_url_hints, strict=True))
    hints |= {script: list(_find_base_url_hints(script)) for script in apart}
    graphql_calls = (read_call({"query": query}) for query in reading.graphql_queries)
    return ScriptAnalysis(
        _drop_bare_words(requests),
        [call for call in graphql_calls if call and call.document],
        reading.transactions,
        [hint for hint, _ in Counter(chain.from_iterable(hints[script] for script in scripts)).most_common()],
        [script.url for script in compress(app, reading.has_requests)],
    )


def _read(page_url: str, scripts: list[Script]) -> _Reading:
    by_url = {script.url: script for script in scripts}
    evaluator = Evaluator(by_url)
    lookups = find_path_lookups(scripts)
    found, hints = [], []
    for script in scripts:
        found.append(list(find_requests(script, evaluator, lookups[script])))
        hints.append(list(_find_base_url_hints(script)))
    requests = describe_arguments(chain.from_iterable(found), by_url, evaluator)
    return _Reading(
        requests,
        find_graphql_queries(scripts),
        list(NexacroApp(page_url, scripts).find_transactions()),
        _unused_names({request.class_method for request in requests if request.class_method}, scripts),
        hints,
        list(map(bool, found)),
    )


def _stands_apart(inline: Script, files: list[Script], page_url: str) -> bool:
    """Whether a script in the page sends nothing, and uses none of the app's modules, methods or documents."""
    methods = set(_CALLED_METHOD.findall(inline.source))
    if _JOINS_OTHER_SCRIPTS.search(inline.source) or len(methods) > _MAX_CALLED_METHODS:
        return False
    if any(file.may_define_method(name) for name in methods for file in files):
        return False
    return not _read(page_url, [inline]).requests


def _unused_names(names: Iterable[str], scripts: list[Script]) -> list[str]:
    return sorted(name for name in names if not any(_uses_member(script, name) for script in scripts))


def _uses_member(script: Script, name: str) -> bool:
    """Whether a script has `.name` or `"name"`."""
    offsets = script.offsets_of(name) if _MEMBER_NAME.fullmatch(name) else ()
    return any(script.source.endswith((b".", b"`", b'"', b"'"), 0, offset) for offset in offsets)


def _drop_bare_words(requests: list[ScriptRequest]) -> list[ScriptRequest]:
    """Leave out calls such as `post("save-layout")`, in an app that starts its paths with a slash.

    The word then names a message or an action, and is no path.
    """
    relative = [request for request in requests if not (request.is_complete_url or request.url.has_unknown_base)]
    paths = {request.url for request in relative if request.url.has_slash}
    without_slash = sum(not url.starts_with_slash for url in paths)
    if len(paths) < _MIN_PATHS_FOR_A_STYLE or without_slash >= _MIN_SHARE_OF_A_STYLE * len(paths):
        return requests
    words = {request for request in relative if not (request.url.has_slash or "." in request.url.path)}
    return [request for request in requests if request not in words]


def _find_base_url_hints(script: Script) -> Iterator[str]:
    """Yield the strings that may be a base URL.

    Scripts are full of links and defaults, so an absolute URL must look like an API's or have a name such as `apiUrl`.
    """
    for start, end in script.spans_matching(_BASE_URL):
        url = script.source[start + 1 : end - 1].decode()
        if "://" not in url or _API_URL.search(url) or _has_base_url_name(start, script):
            yield url


def _has_base_url_name(start: int, script: Script) -> bool:
    """Whether the literal at this offset is the value of such a name. Only one that follows such a word is parsed."""
    if not _BASE_URL_NAME.search(script.source[max(start - _MAX_NAME_DISTANCE, 0) : start].decode(errors="replace")):
        return False
    nodes = (node for literal in script.literals_at([start]) for node in islice(ancestors(literal), 2))
    names = (script.text(field(node, "key") or field(node, "name") or field(node, "left")) for node in nodes)
    return any(_BASE_URL_NAME.search(name[:_MAX_NAME_LENGTH]) for name in names)
