"""Names, summaries and tags, from the route alone so that more samples do not change them."""

import hashlib
import re
from dataclasses import dataclass

from har_to_tools.catalog.aliases import MAX_LENGTH, NAME
from har_to_tools.infer.evidence import resource
from har_to_tools.infer.routes import Route
from har_to_tools.infer.segments import PARAMETER
from har_to_tools.words.fields import nouns
from har_to_tools.words.lexicon import is_prefix
from har_to_tools.words.splitting import (
    is_plural,
    plural,
    singular,
    snake_case,
    split_words,
    without_handler_suffix,
    wordset,
)
from har_to_tools.words.verbs import MAY_WRITE, READS, READS_WITH_OBJECT, WRITES, acting_verb

_METHOD_VERBS = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete", "HEAD": "check"}
_VERBS = WRITES | READS | {"login", "validate", "export", "download", "test", "check"}
_SPOKEN = {"login": "sign in", "logout": "sign out", "paginate": "page through", "new": "create"}
_UNCOUNTED = wordset("settings preferences details stats statistics metrics totals options")
# After a collection these pick a part of it: `/orders/recent` lists recent orders.
_ADJECTIVES = wordset(
    """latest recent active inactive pending archived deleted used unused unread open closed failed completed
    available enabled disabled popular top upcoming overdue expired current default source destination all"""
)
Words = tuple[str, ...]


@dataclass(frozen=True)
class Wording:
    names: list[str]  # the best first; later ones settle collisions
    summary: str
    tag: str


@dataclass(frozen=True)
class _Step:
    words: Words
    is_one: bool  # a parameter follows, so it means one record

    @property
    def as_one(self) -> Words:
        return (*self.words[:-1], singular(self.words[-1]))


def word_route(route: Route, *, reads: bool) -> Wording:
    endpoint = route.endpoint
    steps = _steps(route.pieces)
    if endpoint.call.name:
        base = split_words(endpoint.call.name)
        summary, tag = _call_summary(base, reads), _call_tag(route)
        variants = [(*(word for step in steps for word in step.words), *base)]
    else:
        base, summary, variants = _rest(route, steps, reads)
        tag = " ".join(steps[0].words) if steps else "general"
    prefix = [
        word
        for piece in route.pieces
        if (is_prefix(piece) and piece != "api") or piece == "admin"
        for word in split_words(piece)
    ]
    variants += [(base[0], *prefix, *base[1:])] if prefix and base else []
    variants += [(*base, "by", *split_words(route.slots[-1].name))] if route.slots else []
    variants.append((endpoint.method.lower(), *base))
    digest = hashlib.sha256(f"{endpoint.method} {endpoint.origin} {route.pieces} {endpoint.call.name}".encode())
    suffix = digest.hexdigest()[:8]
    is_spelled = all(word.isascii() for word in base)
    names = [name for words in (base, *variants) if is_spelled and NAME.fullmatch(name := snake_case("_".join(words)))]
    stem = "_".join(word for word in base if word.isascii() and word.isalpha())[: MAX_LENGTH - 9] or "call"
    return Wording([*names, f"{stem}_{suffix}"], summary[:1].upper() + re.sub(r" (\d)", r"\1", summary[1:]), tag)


def _steps(pieces: tuple[str, ...]) -> list[_Step]:
    steps: list[_Step] = []
    for index, piece in enumerate(pieces):
        words = split_words(without_handler_suffix(piece.lstrip("\1")))
        if not words or is_prefix(piece) or piece[0].isdigit():
            continue
        if piece in _ADJECTIVES and steps and not steps[-1].is_one and is_plural(steps[-1].words[-1]):
            words = (piece, *steps.pop().words)
        steps.append(_Step(words, PARAMETER in pieces[index + 1 : index + 2]))
    is_under_admin = len(steps) > 1 and steps[0] == _Step(("admin",), False)
    return steps[1:] if is_under_admin else steps


def _split_verb(step: _Step, method: str) -> tuple[str, Words] | None:
    words = step.words
    first, last = words[0], words[-1]
    if method in ("PUT", "PATCH", "DELETE") and first not in WRITES:
        return None
    acts = method != "GET" and acting_verb(words)
    if first in _VERBS or acts == first or (first in READS_WITH_OBJECT and len(words) > 1):
        return first, words[1:]
    return (last, words[:-1]) if (last in _VERBS or acts == last) and last not in MAY_WRITE - {acts} else None


def _rest(route: Route, steps: list[_Step], reads: bool) -> tuple[Words, str, list[Words]]:
    method = route.endpoint.method
    verb = "get" if method == "GET" or (reads and method == "POST") else _METHOD_VERBS.get(method, method.lower())
    if not steps:
        return (verb, "root"), f"{verb} the root", []
    *parents, last = steps
    selector: Words = ()
    if parents and last.is_one and (last.words[0] == "by" or last.words in (("name",), ("slug",), ("id",))):
        selector = ("by", *(word for word in last.words if word != "by"))
        last = _Step(parents.pop().words, True)
    # Some APIs name collections in the singular: `/chart/`, `/saved_query/`.
    holds_records = not last.is_one and not selector and (route.has_records or _returns_page(route))
    is_noun = last.words[-1] == "query" and (method == "GET" or not reads)
    said = None if is_noun else _split_verb(last, method)
    if said:
        verb, rest = said
        if rest[:1] == ("by",):
            selector, rest = ("by", *(rest[1:] or _slot_words(route))), ()
        names_one = last.is_one and not selector  # `/users/edit/5`
        last = _Step(rest, False) if rest else parents.pop() if parents else _Step((), False)
        last = _Step(last.words, last.is_one or (names_one and not reads))
        if verb in ("new", "create", "add") and last.words and not rest and not last.is_one:
            last = _Step(last.words, True)
    elif last.is_one and reads and _returns_list(route):
        verb, last = "list", _Step(last.words, False)
        selector = () if parents else ("by", *_slot_words(route))
    elif verb == "get" and not last.is_one and _names_many(last.words, route):
        verb = "list"
    elif method == "GET" and holds_records:
        verb, last = "list", _Step((*last.words[:-1], plural(last.words[-1])), False)
    elif method == "POST" and not reads:
        is_collection = is_plural(last.words[-1]) and last.words[-1] not in _UNCOUNTED
        if last.words[0] in ("next", "latest", "recent"):
            verb = "request"
        elif is_collection or holds_records or route.path.endswith("/") or last.words[-1] in ("token", "session"):
            verb, last = "update" if last.is_one else "create", _Step(last.words, True)
        else:
            verb = "submit"
    subject = last.as_one if last.is_one and last.words else last.words
    owners = tuple(word for step in parents for word in step.as_one)
    named = {"filter": "list", "new": "create"}.get(verb, verb)
    base = _without_repeats((named, *owners, *subject, *selector))
    is_upsert = method == "PUT" and any(201 in endpoint.statuses for endpoint in route.endpoints)
    spoken = "create or update" if is_upsert else _SPOKEN.get(verb, named)
    return base, _sentence(spoken, parents, last, selector), [(verb, *base[1:])]


def _slot_words(route: Route) -> Words:
    words = split_words(route.slots[-1].name) if route.slots else ()
    return words[:-1] if len(words) > 1 and words[-1] in ("id", "name") else words


def _names_many(words: Words, route: Route) -> bool:
    return (is_plural(words[-1]) and words[-1] not in _UNCOUNTED) or _returns_list(route)


def _returns_page(route: Route) -> bool:
    records = (response.record for endpoint in route.endpoints for response in endpoint.successes() if response.record)
    return any(
        not {"count", "total"}.isdisjoint(record.properties)
        and any(list in one.kinds for one in record.properties.values())
        for record in records
    )


def _returns_list(route: Route) -> bool:
    responses = [response for endpoint in route.endpoints for response in endpoint.successes()]
    return any(list in response.kinds for response in responses)


def _without_repeats(words: Words) -> Words:
    """`list dag dag runs` gives `list dag runs`."""
    return tuple(
        word
        for index, word in enumerate(words)
        if not index or nouns(word) != nouns("".join(words[index + 1 : index + 2]))
    )


def _a(words: Words) -> str:
    text = " ".join(words)
    return f"an {text}" if re.match(r"[aeio]|u(?!s|ni|r)", text) else f"a {text}"


def _sentence(verb: str, parents: list[_Step], last: _Step, selector: Words) -> str:
    if verb in ("sign in", "sign out") or not last.words:
        return verb
    if last.words in (("me",), ("whoami",), ("self",)):
        return f"{verb} the current user"
    owner = next((index for index in reversed(range(len(parents))) if parents[index].is_one), -1)
    qualifiers = tuple(word for step in parents[owner + 1 :] for word in step.as_one)
    words = _without_repeats(("", *qualifiers, *(last.as_one if last.is_one else last.words)))[1:]
    if owner >= 0 and len(words) > 1 and nouns(words[0]) == parents[owner].as_one[-1:]:
        words = words[1:]  # the runs of a dag, not the dag runs of a dag
    subject = _a(words) if last.is_one else " ".join(words)
    if not last.is_one and (owner >= 0 or verb in ("get", "update", "submit")):
        subject = f"the {subject}"
    text = f"{verb} {subject} {' '.join(selector)}".rstrip()
    joint = "for" if verb == "create" else "to" if verb == "add" else "of"
    return f"{text} {joint} {_a(parents[owner].as_one)}" if owner >= 0 else text


def _call_summary(words: Words, reads: bool) -> str:
    words = words[:-1] if len(words) > 1 and words[-1] in ("query", "mutation") else words
    at = next((index for index, word in enumerate(words) if word in _VERBS), None)
    if at is None and not reads and acting_verb(words):
        at = words.index(acting_verb(words) or "")
    if at is None:
        return " ".join(("get", *words) if reads else words)
    verb, rest = words[at], (*words[:at], *words[at + 1 :])
    if verb == "login":
        return "sign in"
    if "list" in (verb, *rest[-1:]) and verb in ("get", "list"):
        return " ".join(("get the", *(word for word in rest if word != "list"), "list"))
    return " ".join((verb, *rest))


def _call_tag(route: Route) -> str:
    call = route.endpoint.call
    if call.root_fields:
        words = [word for word in nouns(call.root_fields[0]) if word not in _VERBS and word != "active"]
        return words[0] if words else "general"
    subject = [word for word in resource(route.endpoint) if word not in _VERBS]
    return subject[0] if subject else "general"


def assign(options: list[list[str]], earlier: list[str | None]) -> list[str]:
    """A unique name for each list of options. One that held a name in the last catalog keeps it."""
    names = [name if name in own else None for name, own in zip(earlier, options, strict=True)]
    taken = set(filter(None, names))
    for index, own in enumerate(options):
        if names[index] is None:
            names[index] = next(name for name in own if name not in taken)
            taken.add(names[index] or "")
    return [name or "" for name in names]
