"""The effect of an operation in the catalog. It is `read` only if nothing known of it may write."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from har_to_tools.catalog.model import SLOT, Operation
from har_to_tools.har.bodies import JSON, fields
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, Facts
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.arguments import Shape, names_a_state, shape_of
from har_to_tools.safety.calls import NO_EVIDENCE, by_facts
from har_to_tools.safety.classify import classify
from har_to_tools.safety.urls import ID, names_a_record
from har_to_tools.safety.verdict import Effect, Grade, Verdict
from har_to_tools.safety.words import Sense, in_english, said_by
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.verbs import DESTROYS, READS, destroys, verb_words, write_verb

_TAKES = frozenset(("get", "fetch", "retrieve"))
_ACKNOWLEDGING = wordset("ok success status code message msg result error id redirect url")
_CODE = re.compile("[A-Z]{1,3}|0?\\d")
_MAX_VALUES = 512


@dataclass
class Circumstances:
    """What a crawl noted about the requests of one operation."""

    is_allowed: bool = False  # the user's rule says that it reads
    by_page: int = 0  # requests that a page sent by itself
    by_action: int = 0  # requests that were held, after a control that acts
    usual_values: set[tuple[str, str]] = field(default_factory=set)
    action_values: set[tuple[str, str]] = field(default_factory=set)

    def note_values(self, request: Request, call: Call, *, is_by_action: bool) -> None:
        values = self.action_values if is_by_action else self.usual_values
        # A filter may well be labelled "Favorite" or "Trigger".
        is_a_filter = is_by_action and request.method in SAFE_METHODS and not names_a_record(request)
        if len(values) < _MAX_VALUES and not is_a_filter:
            shape = shape_of(fields(request.query), call.arguments)
            options = {key for key in shape.switches if not names_a_state(key)}  # `?memory=true`
            # Among a list's criteria, only a short code may be a command.
            is_a_search = shape.pages or "filter" in shape.roles
            sent = ((key, str(value)[:80]) for key, value in shape.values.items() if key and key not in options)
            values.update(pair for pair in sent if not is_a_search or _CODE.fullmatch(pair[1]))

    def merge(self, other: Self) -> None:
        self.is_allowed |= other.is_allowed
        self.by_page += other.by_page
        self.by_action += other.by_action
        self.usual_values |= other.usual_values
        self.action_values |= other.action_values


@dataclass(frozen=True)
class Recorded:
    """All that a recording shows of one operation."""

    method: str
    verdict: Verdict  # the worst of its samples
    observed: int
    held: int
    gives_data: bool  # a response holds more than an acknowledgement
    creates: bool  # a response has status 201
    notes: list[Circumstances]


def only_acknowledges(keys: Iterable[str]) -> bool:
    """Whether a response with these fields says no more than that it worked."""
    return all(_ACKNOWLEDGING.issuperset(split_words(key)) for key in keys)


def recorded_effect(seen: Recorded) -> Effect:
    grade = seen.verdict.grade
    if any(one.is_allowed for one in seen.notes) and not seen.held:
        return "read"
    if grade is Grade.WRITES or (seen.creates and grade > Grade.READS):
        return "write"
    # A poll may come due right after any click, so the control counts only if it is behind most requests.
    is_by_action = 2 * sum(one.by_action for one in seen.notes) > seen.observed + seen.held
    if grade > Grade.SILENT and is_by_action:
        return "write"
    if grade is Grade.CERTAIN:
        return "read"
    # `list.do` with `gubun=S` lists, and with `gubun=D` deletes.
    usual = {value for one in seen.notes for value in one.usual_values}
    if seen.observed and any(one.action_values - usual for one in seen.notes):
        return "write"
    if not seen.observed or seen.creates:
        return "unknown"
    if grade <= Grade.SILENT:
        return "read"
    is_by_page = any(one.by_page for one in seen.notes)
    shows_data = seen.method in ("HEAD", "OPTIONS") or (seen.method == "GET" and seen.gives_data)
    return "read" if shows_data and (grade is Grade.UNCLEAR or (grade is Grade.SUSPECT and is_by_page)) else "unknown"


def unseen_effect(
    method: str, path: str, body: Iterable[str] = (), *, is_declared: bool, name: str = "", creates: bool = False
) -> Effect:
    """From a spec or a script. A spec's name for it may show a write, or settle a doubt about a GET."""
    sent = json.dumps({key: "x" for key in body if not write_verb(verb_words(key))}) if method == "POST" else None
    verdict = classify(Request(method, f"http://-{SLOT.sub(ID, path)}", {"content-type": JSON}, sent))
    if write_verb(verb_words(name)[:1]) or (creates and method == "POST"):
        return "write"
    if is_declared and method in SAFE_METHODS and verdict.grade < Grade.WRITES:
        said = said_by(verb_words(name)[0]).sense if verb_words(name) else Sense.UNCLEAR
        is_doubtful = said is Sense.VERB or (verdict.grade is Grade.SUSPECT and said > Sense.MAY_READ)
        return "unknown" if is_doubtful and verdict.grade > Grade.READS else "read"
    return verdict.effect


def named_effect(facts: Facts, *, has_no_side_effects: bool = False) -> Effect:
    """Of a call whose arguments are not known, so that only a verb can show that it reads."""
    effect = by_facts(facts, Shape(values={"": None}), lambda: NO_EVIDENCE).effect
    return "read" if effect == "unknown" and has_no_side_effects else effect


def doubt_posted_takes(operations: list[Operation]) -> None:
    """Where plain reads are GETs, a POST named `get` often claims work or takes a message off a queue."""
    if 4 * sum(one.method == "GET" for one in operations) < len(operations):
        return
    for one in operations:
        words = verb_words(SLOT.sub("", one.path).rstrip("/").rpartition("/")[2])
        is_posted_read = protocol_of(one).is_named_by_path and (one.method, one.effect) == ("POST", "read")
        if is_posted_read and not _TAKES.isdisjoint(words) and (READS - _TAKES).isdisjoint(words):
            one.effect = "unknown"


def effect_with_spec(declared: Operation, recorded: Operation) -> Effect:
    """A spec may show a write. It also settles a GET that the gate held only for want of evidence."""
    if declared.effect == "write":
        return "write"
    is_settled = declared.evidence.declared and declared.method in SAFE_METHODS and recorded.effect == "unknown"
    return declared.effect if is_settled else recorded.effect


def effect_over_runs(old: Operation, new: Operation) -> Effect:
    """A run that only held a call knows less of it than one that saw what sent it, or that let it pass."""
    if new.effect == "unknown" and old.effect == "read" and not new.evidence.observed:
        return "read" if _bare_verdict(new).grade <= Grade.UNCLEAR else "unknown"
    return "write" if (old.effect, new.effect) == ("write", "unknown") else new.effect


def _bare_verdict(operation: Operation) -> Verdict:
    """Of the operation with no arguments."""
    body = json.dumps(operation.binding.envelope) if operation.binding.envelope else None
    return classify(Request(operation.method, f"http://-{SLOT.sub(ID, operation.path)}", {"content-type": JSON}, body))


def is_destructive(method: str, names: Iterable[str]) -> bool:
    return method == "DELETE" or any(
        destroys(verb_words(name))
        or (said_by(name).sense is Sense.WRITE and any(terms & DESTROYS for terms in in_english(name)))
        for name in names
    )
