"""The grade of a POST that only its address names."""

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import Shape, key_words
from har_to_tools.safety.calls import NO_EVIDENCE, by_name
from har_to_tools.safety.signs import PAGES_A_GRID, POSTBACK
from har_to_tools.safety.urls import ID
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.safety.words import Said, Sense, said_by
from har_to_tools.words.splitting import wordset
from har_to_tools.words.verbs import verb_words

_LISTENING = wordset("bus poll polling longpoll listen auth")
_TITLES = wordset("name title label")
_KEEPING = wordset("description shared public private favorite favourite visibility pinned default owner color")
_KEEPERS = wordset("saved favorites favourites me preferences settings")


def by_post(steps: list[str], shape: Shape, request: Request) -> Verdict:
    if isinstance(request.value, Opaque) and request.body:
        return Verdict(Grade.UNKNOWN, "the body cannot be read")
    if PAGES_A_GRID.match(str(shape.values.get(POSTBACK))):
        return Verdict(Grade.READS, "it pages or sorts a grid")
    if len(steps) > 1 and verb_words(steps[-2])[-1:] == ("by",):
        steps = steps[:-1]  # `/events/count-by/day`
    if steps[-1:] == [ID] and len(steps) > 1 and verb_words(steps[-2])[:1] in (("get",), ("find",), ("retrieve",)):
        steps = steps[:-1]  # `/getUser/5` reads, while `/list/5` may update list 5
    if not steps or steps[-1] == ID:
        return NO_EVIDENCE
    if steps[-2:-1] == [ID] and not shape.roles and _may_be_done_to_a_record(said_by(steps[-1]), shape):
        return NO_EVIDENCE  # `/posts/5/view` counts a visit, and `/stock/5/count` sets a quantity
    if _listens(steps[-1].lower(), shape):
        return Verdict(Grade.READS, "it listens to a channel")
    is_sql_named = bool(request.segments) and request.segments[-1].endswith(".do")
    verdict = by_name(steps[-1], shape, is_path=True, is_sql_named=is_sql_named)
    if verdict.grade < Grade.UNKNOWN and _may_keep_one(steps, shape, request):
        return Verdict(Grade.UNKNOWN, "it may save a list or a search rather than run one")
    return verdict


def _may_be_done_to_a_record(said: Said, shape: Shape) -> bool:
    return said.sense > Sense.READ or (said.word in ("list", "filter") and bool(shape.values))


def _listens(name: str, shape: Shape) -> bool:
    """A long poll, or the leave that Pusher asks for before it joins a private channel."""
    words = [set(key_words(key)) for key in shape.values]
    names_channels = any(one & {"channel", "topic"} for one in words)
    return name in _LISTENING and names_channels and all(one & {"channel", "topic", "last"} for one in words)


def _may_keep_one(steps: list[str], shape: Shape, request: Request) -> bool:
    """`POST /filter {"name": ...}` saves a filter."""
    words = verb_words(steps[-1])
    if not words or (words[0] in ("get", "find", "select", "fetch") and len(words) > 1):
        return False
    if len(steps) > 1 and steps[-2].lower() in _KEEPERS and words != ("get",):
        return True
    if not isinstance(request.value, dict) or not any(
        key.lower() in _TITLES for key in request.value.keys() & shape.values
    ):
        return False
    keys = {word for key in request.value for word in key_words(key)}
    carries_one = not keys.isdisjoint(("query", "filter", "criteria", "item", "sql", "jql"))
    return not shape.pages and (len(steps) == len(words) == 1 or carries_one or not _KEEPING.isdisjoint(keys))
