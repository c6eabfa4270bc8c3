"""Read from a server's refusal which arguments it is about, and whether one was missing or had to be one of a list."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from har_to_tools.har.request import Request

REFUSAL_STATUSES = (400, 422)

_NAME = re.compile(r"[A-Za-z_][A-Za-z\d_-]{0,60}")
_QUOTED_NAME = re.compile(rf"""['"`\[]({_NAME.pattern})['"`\]]""")
_STEP = re.compile(r"[^./\[\]$]+")  # of `items[0].name`, `/items/0/name` or `$.items`
_PLACES = ("query", "querystring", "body")
_PLACE_KEY = re.compile("loc|path|field|param|parameter|property|pointer|(instance|data|property)_?path", re.I)
_MESSAGE_KEY = re.compile(".*(error|message|detail)s?", re.I)
_ECHO_KEY = re.compile("input|received|value|target|data|body|request_?body|rejected_?value", re.I)
_CHOICES_KEY = re.compile("options|choices|enum|valids|(allowed|accepted|permitted|valid)?_?values|allowed", re.I)
_SAYS_MISSING = re.compile(r"missing|required|not present|received undefined|(not|n't) be (blank|empty|null)", re.I)
_SAYS_IT_DEPENDS = re.compile(r"\b(or|either|one of|if|when|unless|with|without)\b", re.I)
_ANNOUNCES_CHOICES = re.compile(
    r"one of( the following( \w+)?)?|(should|must) be|expected|(valid|allowed|accepted|supported|permitted|possible)"
    r" (values|options|choices)( are| include)?|values accepted[\w ]{0,20}",
    re.I,
)
_OPTION = r"""'[^']{1,60}'|"[^"]{1,60}"|`[^`]{1,60}`|[\w+-]{1,60}(?:[.:/][\w+-]{1,60}){0,3}"""
_SEPARATOR = r" ?(?:, ?(?:or )?|\| ?| or )"
_OPTIONS = re.compile(rf"[ :=]*[\[({{]? ?((?:{_OPTION})(?:{_SEPARATOR}(?:{_OPTION}))+) ?(?:[\])}}.;]|, (?=\w+ )|$)")
_NEXT_OPTION = re.compile(rf"(?:^|{_SEPARATOR})({_OPTION})")
_TYPE_NAMES = {"string", "number", "integer", "boolean", "array", "object", "null", "undefined"}
_MAX_PROBLEMS = 50
_MAX_ITEMS = 50
_MAX_DEPTH = 4
_MAX_STEPS = 6
_MAX_TEXT_LENGTH = 1_000

Steps = tuple[str | int, ...]  # the keys and indexes that lead to an argument


class Problem(NamedTuple):
    """A part of an error, and the argument that it names."""

    steps: Steps
    explanation: Any


class Demand(NamedTuple):
    """What the server asked of an argument: one of these choices, or without any, that it is given."""

    location: str  # `query` or `body`
    steps: Steps
    choices: tuple[str, ...]


def find_problems(error: Any, known: Collection[str]) -> list[Problem]:
    """The problems that an error lists. A plain word in a message is a name only if it is among the `known` ones."""
    return [
        problem
        for problem in list(_find_problems(error, known, 0))[:_MAX_PROBLEMS]
        if 0 < len(problem.steps) <= _MAX_STEPS
        and isinstance(problem.steps[0], str)
        and all(isinstance(step, int) or _NAME.fullmatch(step) for step in problem.steps)
    ]


def find_demands(request: Request, error: Any, known: Collection[str]) -> Iterator[Demand]:
    """What the error asks of the request. It counts only where the request bears it out."""
    query, body = dict(request.query), request.value if isinstance(request.value, dict) else {}
    for steps, explanation in find_problems(error, {*known, *query, *body}):
        location = "query" if steps[0] in query or not request.body else "body"
        sent = query.get(str(steps[0])) if location == "query" else _value_at(body, steps)
        texts, lists = _read_explanation(explanation)
        if sent is None:
            claims = [text for text in texts if _SAYS_MISSING.search(text)]
            if claims and not any(_SAYS_IT_DEPENDS.search(text.partition(" for method ")[0]) for text in claims):
                yield Demand(location, steps, ())
            continue
        values = sent if isinstance(sent, list) else [sent]
        for choices in (*lists, *map(_listed_in, texts)):
            is_refused = any(isinstance(value, str) and value not in choices for value in values)
            if (
                len(set(choices)) > 1
                and is_refused
                and not _TYPE_NAMES.issuperset(choices)
                and steps[-1] not in choices
            ):
                yield Demand(location, (*steps, *[0] * isinstance(sent, list)), tuple(dict.fromkeys(choices)))
                break


def _find_problems(value: Any, known: Collection[str], depth: int) -> Iterator[Problem]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, str):
        yield from _problems_in_text(value[:_MAX_TEXT_LENGTH], known)
    elif isinstance(value, list):
        for item in value[:_MAX_ITEMS]:
            yield from _find_problems(item, known, depth + 1)
    elif isinstance(value, dict):
        places = [child for key, child in value.items() if _PLACE_KEY.fullmatch(key) and child]
        if depth and places:  # one problem; its message may quote other things
            yield Problem(_steps_of(places[0]), value)
            return
        # At the top, a `path` that starts with a slash is the request's.
        yield from (Problem(_steps_of(place), value) for place in places if not str(place).startswith("/"))
        for key, child in list(value.items())[:_MAX_ITEMS]:
            is_message_list = isinstance(child, list) and child and all(isinstance(item, str) for item in child)
            if is_message_list and not _MESSAGE_KEY.fullmatch(key):
                yield Problem(_steps_of(key), child)  # `{"since": ["This field is required."]}`
            elif not _ECHO_KEY.fullmatch(key) or key == "data":
                yield from _find_problems(child, known, depth + 1)


def _problems_in_text(text: str, known: Collection[str]) -> Iterator[Problem]:
    """The names in a message come before its choices, and those that the API is known to have are the likeliest."""
    announcement = _ANNOUNCES_CHOICES.search(text) if _listed_in(text) else None
    subject = text[: announcement.start()] if announcement else text
    quoted = _QUOTED_NAME.findall(subject)
    plain = [word for word in _NAME.findall(subject) if word in known]
    names = list(dict.fromkeys(plain if announcement else quoted or plain))
    for name in names:
        yield Problem((name,), text if len(names) == 1 or not announcement else "")


def _steps_of(place: Any) -> Steps:
    """The steps of `["query", "since"]` or `"items[0].name"`. None for an id in the path."""
    steps = place if isinstance(place, list) else _STEP.findall(place) if isinstance(place, str) else []
    steps = [int(step) if isinstance(step, str) and step.isdecimal() and len(step) < 6 else step for step in steps]
    if not all(isinstance(step, str | int) for step in steps) or (len(steps) > 1 and steps[0] in ("path", "header")):
        return ()
    return tuple(steps[1:] if steps and steps[0] in _PLACES else steps)


def _value_at(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _read_explanation(value: Any, depth: int = 0) -> tuple[list[str], list[list[str]]]:
    """The messages of a problem and its lists of choices, without what it repeats of the request."""
    if isinstance(value, str):
        return [value[:_MAX_TEXT_LENGTH]], []
    texts: list[str] = []
    lists: list[list[str]] = []
    children = (
        value.items() if isinstance(value, dict) else [("", item) for item in value] if isinstance(value, list) else []
    )
    for key, child in list(children)[:_MAX_ITEMS] if depth < _MAX_DEPTH else ():
        if _CHOICES_KEY.fullmatch(key) and isinstance(child, list):
            lists.append([item for item in child if isinstance(item, str)] if len(child) <= _MAX_ITEMS else [])
        elif not _ECHO_KEY.fullmatch(key) and not _PLACE_KEY.fullmatch(key):
            inner_texts, inner_lists = _read_explanation(child, depth + 1)
            texts += inner_texts
            lists += inner_lists
    return texts, lists


def _listed_in(text: str) -> list[str]:
    """The choices in a message such as `must be one of [a, b]` or `should be 'a' or 'b'`."""
    for announcement in _ANNOUNCES_CHOICES.finditer(text) if len(text) < _MAX_TEXT_LENGTH else ():
        if found := _OPTIONS.match(text, announcement.end()):
            options = _NEXT_OPTION.findall(found[1])
            # Prose has "must be positive or zero" too.
            is_prose = announcement[0].lower().endswith(("be", "expected")) and found[1][0] not in "'\"`"
            if not is_prose:
                return [option.strip("'\"`") for option in options]
    return []
