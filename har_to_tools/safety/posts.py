"""Grade a POST that is named by its URL alone."""

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import ArgumentSummary, key_words
from har_to_tools.safety.calls import NO_EVIDENCE, classify_by_name
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.urls import ID_SEGMENT
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.safety.write_evidence import GRID_PAGING_COMMAND, POSTBACK_KEY
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import verb_words

_CHANNEL_ENDPOINTS = wordset("bus poll polling longpoll listen auth")
_TITLE_KEYS = wordset("name title label")
# Fields that a saved search has, and that a search which is only run does not.
_SAVED_SEARCH_FIELDS = wordset(
    "description shared public private favorite favourite visibility pinned default owner color"
)
_SEARCH_DEFINITION_FIELDS = wordset("query filter criteria item sql jql")
# Path segments under which users save things.
_PERSONAL_SEGMENTS = wordset("saved favorites favourites me preferences settings")


def classify_post(segments: list[str], arguments: ArgumentSummary, request: Request) -> Verdict:
    """Grade a POST by the last name in its path and by its arguments."""
    if isinstance(request.value, Opaque) and request.body:
        return Verdict(Grade.UNKNOWN, "the body cannot be read")
    if GRID_PAGING_COMMAND.match(str(arguments.values.get(POSTBACK_KEY))):
        return Verdict(Grade.READS, "it pages or sorts a grid")
    segments = _without_trailing_argument(segments)
    if not segments or segments[-1] == ID_SEGMENT:
        return NO_EVIDENCE
    name = segments[-1]
    follows_id = segments[-2:-1] == [ID_SEGMENT]
    if follows_id and not arguments.roles and _may_change_record(name, arguments):
        return NO_EVIDENCE
    if _listens_to_channel(name, arguments):
        return Verdict(Grade.READS, "it listens to a channel")
    uses_sql_names = bool(request.segments) and request.segments[-1].endswith(".do")
    verdict = classify_by_name(name, arguments, is_path=True, uses_sql_names=uses_sql_names)
    if verdict.grade < Grade.UNKNOWN and _may_save_search(segments, arguments, request):
        return Verdict(Grade.UNKNOWN, "it may save a list or a search rather than run one")
    return verdict


def _without_trailing_argument(segments: list[str]) -> list[str]:
    """Remove the last segment if it is the argument of the name before it."""
    if len(segments) > 1 and verb_words(segments[-2])[-1:] == ("by",):  # `/events/count-by/day`
        segments = segments[:-1]
    # `/getUser/5` reads, while `/list/5` may update list 5.
    if (
        len(segments) > 1
        and segments[-1] == ID_SEGMENT
        and verb_words(segments[-2])[:1] in (("get",), ("find",), ("retrieve",))
    ):
        segments = segments[:-1]
    return segments


def _may_change_record(name: str, arguments: ArgumentSummary) -> bool:
    """Whether a name after an id may change that record.

    `/posts/5/view` counts a visit, and `/stock/5/count` sets a quantity.
    """
    meaning = classify_name(name)
    return meaning.kind > NameKind.READ or (meaning.word in ("list", "filter") and bool(arguments.values))


def _listens_to_channel(name: str, arguments: ArgumentSummary) -> bool:
    """Whether it is a long poll, or Pusher's request for permission to join a private channel."""
    if name.lower() not in _CHANNEL_ENDPOINTS:
        return False
    keys = [set(key_words(key)) for key in arguments.values]
    names_a_channel = any(words & {"channel", "topic"} for words in keys)
    return names_a_channel and all(words & {"channel", "topic", "last"} for words in keys)


def _may_save_search(segments: list[str], arguments: ArgumentSummary, request: Request) -> bool:
    """Whether it may save a list or a search, as `POST /filter {"name": ...}` does."""
    words = verb_words(segments[-1])
    if not words or (words[0] in ("get", "find", "select", "fetch") and len(words) > 1):
        return False
    if len(segments) > 1 and segments[-2].lower() in _PERSONAL_SEGMENTS and words != ("get",):
        return True
    body = request.value
    if not isinstance(body, dict) or arguments.has_paging:
        return False
    if not any(key.lower() in _TITLE_KEYS for key in body.keys() & arguments.values):
        return False
    is_bare_name = len(segments) == len(words) == 1
    body_words = {word for key in body for word in key_words(key)}
    return is_bare_name or not body_words.isdisjoint(_SEARCH_DEFINITION_FIELDS | _SAVED_SEARCH_FIELDS)
