"""The entry point of this package: collects everything that an app's scripts show about its API."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from har_to_tools.javascript.arguments.schemas import describe_arguments
from har_to_tools.javascript.call_sites import find_requests
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.graphql import find_graphql_calls
from har_to_tools.javascript.nexacro import NexacroApp, Transaction
from har_to_tools.javascript.script import Script, ancestors, field
from har_to_tools.javascript.site_data import without_site_data
from har_to_tools.javascript.tables import find_path_lookups
from har_to_tools.javascript.tree import Node
from har_to_tools.protocols.graphql import GraphQLCall

_BASE_URL = re.compile(rb"(?:https?://[\w.:-]+|[\w./-]{0,60}\b(?:api|rest|graphql|gql)\b)[\w./-]{0,60}$")
_API_URL = re.compile(r"//api\.|/(api|graphql)\b")
_BASE_URL_NAME = re.compile(r"api|backend|endpoint|graphql|server|gateway", re.I)
_MEMBER_NAME = re.compile(r"[A-Za-z_$][\w$]+", re.A)
_MAX_NAME_LENGTH = 80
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


def analyse_scripts(page_url: str, scripts: Iterable[Script]) -> ScriptAnalysis:
    """Find the API calls in the scripts of the page at `page_url`."""
    by_url = {script.url: script for script in sorted(scripts, key=lambda script: script.url)}
    evaluator = Evaluator(by_url)
    lookups = find_path_lookups(by_url.values())
    found = {url: list(find_requests(script, evaluator, lookups[script])) for url, script in by_url.items()}
    requests = describe_arguments(chain.from_iterable(found.values()), by_url, evaluator)
    requests = without_site_data(requests, by_url.values())
    hints = Counter(hint for script in by_url.values() for hint in _find_base_url_hints(script))
    return ScriptAnalysis(
        _drop_bare_words(_drop_unused_methods(requests, by_url.values())),
        find_graphql_calls(by_url.values()),
        list(NexacroApp(page_url, by_url.values()).find_transactions()),
        [hint for hint, _ in hints.most_common()],
        [url for url in found if found[url]],
    )


def _drop_unused_methods(requests: Iterable[ScriptRequest], scripts: Iterable[Script]) -> list[ScriptRequest]:
    """Leave out the requests of class methods that nothing calls, and of table entries that nothing looks up.

    Bundlers cannot remove such a method, and its endpoint often no longer exists.
    """
    names = {request.class_method for request in requests}
    used = {name for name in names if not name or any(_uses_member(script, name) for script in scripts)}
    return [request for request in requests if request.class_method in used]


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
    for literal in script.literals_matching(_BASE_URL):
        url = script.string_value(literal)
        if "://" not in url or _API_URL.search(url) or _has_base_url_name(literal, script):
            yield url


def _has_base_url_name(literal: Node, script: Script) -> bool:
    for node in islice(ancestors(literal), 2):
        name = script.text(field(node, "key") or field(node, "name") or field(node, "left"))
        if _BASE_URL_NAME.search(name[:_MAX_NAME_LENGTH]):
            return True
    return False
