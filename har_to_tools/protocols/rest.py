"""Plain HTTP calls, named by method and path."""

from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.noise import is_static_file
from har_to_tools.har.request import Request
from har_to_tools.language.lexicon import is_prefix
from har_to_tools.language.verbs import READ_NOUNS, read_verb, write_verb
from har_to_tools.language.words import looks_like_identifier, split_words, wordset
from har_to_tools.protocols.base import Call, Protocol, Verdict
from har_to_tools.protocols.envelopes import like
from har_to_tools.protocols.wording import SAFE_METHODS, judge_name, path_words, write_in_path

_ALSO_NOUNS = wordset("list search filter query count")
_TITLES = wordset("name title label")
_KEEPING = wordset("description shared public private favorite favourite visibility pinned default owner color")
_ID_KEYS = wordset("id no seq idx key page tab")


class Rest(Protocol):
    name = "rest"

    def calls(self, request: Request) -> list[Call]:
        return [Call("", request.value)]

    def judge(self, request: Request, call: Call) -> Verdict:
        if request.method in SAFE_METHODS:
            return judge_get(request)
        segments = path_words(request)
        if verdict := write_in_path(segments):
            return verdict
        if isinstance(request.value, Opaque) and request.body:
            return Verdict("unknown", "the body cannot be read")
        if len(segments) > 1 and segments[-2][-1] == "by" and read_verb(segments[-2]):
            segments = segments[:-1]  # `/events/count-by/day`
        if not segments or (looks_like_identifier(request.segments[-1]) and not _takes_id(segments[-1])):
            return Verdict("unknown", "no word says that it reads")
        words = segments[-1]
        if request.segments[-1].endswith(".do") and words[0] == "select" and len(words) > 1:
            return Verdict("read", 'the name says "select"')  # Spring apps name handlers after their SQL
        verdict = judge_name("_".join(words), request.value)
        if verdict.effect == "read" and _may_make_one(request, segments):
            return Verdict("unknown", f"it may create a {words[-1]} rather than run one")
        return verdict

    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        return like(real, request.value)


def judge_get(request: Request) -> Verdict:
    if is_static_file(request):
        return Verdict("read", "it is a static file")
    segments = path_words(request)
    if all(split_words(key)[-1:] and split_words(key)[-1] in _ID_KEYS for key, _ in request.query):
        # By convention `/users/5/edit` shows the form; with values in the query it may apply them.
        segments = [rest for words in segments if (rest := tuple(word for word in words if word != "edit"))]
    if segments and read_verb(segments[-1]) == "get" and not write_verb(segments[-1]):
        segments = segments[:-1]
    return write_in_path(segments) or Verdict("read", f"{request.method} with no word that says write")


def _takes_id(words: tuple[str, ...]) -> bool:
    """`/getUser/5` reads, while `/list/5` and `/filter/5` may update list or filter 5."""
    return words[0] in ("get", "find", "describe", "retrieve")


def _may_make_one(request: Request, segments: list[tuple[str, ...]]) -> bool:
    """`POST /filter {"name": ...}` saves a filter."""
    words = segments[-1]
    if words[-1] not in _ALSO_NOUNS | READ_NOUNS or words[0] in ("get", "find", "select", "fetch"):
        return False
    if len(segments) > 1 and segments[-2][-1] in ("saved", "favorites", "favourites", "me", "preferences"):
        return True
    if not isinstance(request.value, dict):
        return False
    if _TITLES.isdisjoint(key.lower() for key, value in request.value.items() if value and isinstance(value, str)):
        return False
    keys = {word for key in request.value for word in split_words(key)}
    stands_alone = len(words) == 1 and (len(segments) == 1 or is_prefix(segments[-2][0]) or segments[-2] == ("v",))
    carries_one = not keys.isdisjoint(("query", "filter", "filters", "criteria", "items", "sql", "jql"))
    return stands_alone or carries_one or not _KEEPING.isdisjoint(keys)
