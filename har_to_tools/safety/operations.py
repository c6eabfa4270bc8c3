"""Decide the effect of an operation in the catalog. It is `read` only if nothing that we know of it may write."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from har_to_tools.catalog.model import PATH_PARAMETER, Operation
from har_to_tools.har.bodies import JSON, pairs_to_dict
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, CallFacts
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.arguments import ArgumentSummary, is_state_key, summarise_arguments
from har_to_tools.safety.calls import NO_EVIDENCE, classify_call
from har_to_tools.safety.classify import classify
from har_to_tools.safety.names import NameKind, classify_name, translate_name
from har_to_tools.safety.urls import ID_SEGMENT, names_a_record
from har_to_tools.safety.verdict import Effect, Grade, Verdict
from har_to_tools.words.caching import name_cache
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.verbs import DESTRUCTIVE_VERBS, READ_VERBS, has_destructive_verb, verb_words, write_verb

_GET_VERBS = frozenset(("get", "fetch", "retrieve"))
_OTHER_READ_VERBS = READ_VERBS - _GET_VERBS
_ACKNOWLEDGEMENT_WORDS = wordset("ok success status code message msg result error id redirect url")
_SHORT_CODE = re.compile("[A-Z]{1,3}|0?\\d")
_MAX_VALUES = 512
_MAX_VALUE_LENGTH = 80


@dataclass(slots=True)
class CrawlNotes:
    """What a crawl noted about the requests of one operation."""

    is_allowed: bool = False  # the user's rule says that it reads
    sent_by_page: int = 0  # requests that a page sent by itself
    sent_by_action: int = 0  # requests that were held because a control that writes sent them
    # Ordered sets of keys and values. An empty dict is a third of the size of an empty set.
    action_values: dict[tuple[str, str], None] = field(default_factory=dict)  # in those held requests
    usual_values: dict[tuple[str, str], None] = field(default_factory=dict)  # in all other requests

    def record_values(self, request: Request, call: Call, *, is_by_action: bool) -> None:
        """Remember the argument values that may be commands, such as `gubun=D`."""
        values = self.action_values if is_by_action else self.usual_values
        if len(values) >= _MAX_VALUES:
            return
        # The label of a list's filter may look like an action: "Favorite", "Trigger".
        if is_by_action and request.method in SAFE_METHODS and not names_a_record(request):
            return
        arguments = summarise_arguments(pairs_to_dict(request.query), call.arguments)
        options = {key for key in arguments.flag_keys if not is_state_key(key)}  # `?memory=true`
        is_search = arguments.has_paging or "filter" in arguments.roles
        for key, value in arguments.values.items():
            if not key or key in options:
                continue
            text = str(value)[:_MAX_VALUE_LENGTH]
            if not is_search or _SHORT_CODE.fullmatch(text):  # among search criteria, only a code may be a command
                values[key, text] = None

    def merge(self, other: Self) -> None:
        self.is_allowed |= other.is_allowed
        self.sent_by_page += other.sent_by_page
        self.sent_by_action += other.sent_by_action
        self.usual_values |= other.usual_values
        self.action_values |= other.action_values


class RecordedOperation(NamedTuple):
    """Everything that a recording shows about the effect of one operation."""

    method: str
    verdict: Verdict  # the most restrictive of its samples
    observed: int  # requests with a real response
    held: int
    returns_data: bool  # a response holds more than an acknowledgement
    creates: bool  # a response has status 201
    notes: list[CrawlNotes]


def is_acknowledgement(keys: Iterable[str]) -> bool:
    """Whether a response with these fields says only that the request succeeded."""
    return all(_ACKNOWLEDGEMENT_WORDS.issuperset(split_words(key)) for key in keys)


def recorded_effect(operation: RecordedOperation) -> Effect:
    """The effect of an operation that is known from a recording."""
    grade = operation.verdict.grade
    if any(notes.is_allowed for notes in operation.notes) and not operation.held:
        return "read"
    if grade is Grade.WRITES or (operation.creates and grade > Grade.READS):
        return "write"
    if grade > Grade.SILENT and _is_mostly_sent_by_actions(operation):
        return "write"
    if grade is Grade.CERTAIN:
        return "read"
    if operation.observed and _has_action_only_value(operation):
        return "write"
    if not operation.observed or operation.creates:
        return "unknown"
    if grade <= Grade.SILENT:
        return "read"

    # The request is doubtful, so the response must show that it reads.
    returns_data = operation.method in ("HEAD", "OPTIONS") or (operation.method == "GET" and operation.returns_data)
    is_sent_by_page = any(notes.sent_by_page for notes in operation.notes)
    if returns_data and (grade is Grade.UNCLEAR or (grade is Grade.SUSPECT and is_sent_by_page)):
        return "read"
    return "unknown"


def _is_mostly_sent_by_actions(operation: RecordedOperation) -> bool:
    """Whether controls that write sent most of the requests. A few prove nothing: a poll may follow any click."""
    return 2 * sum(notes.sent_by_action for notes in operation.notes) > operation.observed + operation.held


def _has_action_only_value(operation: RecordedOperation) -> bool:
    """Whether a value was sent only by controls that write: `list.do` lists with `gubun=S`, deletes with `gubun=D`."""
    usual_values = {value for notes in operation.notes for value in notes.usual_values}
    return any(notes.action_values.keys() - usual_values for notes in operation.notes)


def unrecorded_effect(
    method: str, path: str, body_keys: Iterable[str] = (), *, is_declared: bool, name: str = "", creates: bool = False
) -> Effect:
    """The effect of an operation that is known only from a spec (`is_declared`) or from a script.

    The `name` that a spec gives it may show a write, or show that a doubtful GET reads.
    """
    name_words = verb_words(name)
    if write_verb(name_words[:1]) or (creates and method == "POST"):
        return "write"
    body = None
    if method == "POST":
        body = json.dumps({key: "x" for key in body_keys if not write_verb(verb_words(key))})
    verdict = _classify_template(method, path, body)
    if not is_declared or method not in SAFE_METHODS or verdict.grade is Grade.WRITES:
        return verdict.effect
    name_kind = classify_name(name_words[0]).kind if name_words else NameKind.UNCLEAR
    is_doubtful = name_kind is NameKind.VERB or (verdict.grade is Grade.SUSPECT and name_kind > NameKind.MAY_READ)
    return "unknown" if is_doubtful and verdict.grade > Grade.READS else "read"


def _classify_template(method: str, path: str, body: str | None) -> Verdict:
    """Grade a request to a path template, with an id for each path parameter."""
    return classify(Request(method, f"http://-{PATH_PARAMETER.sub(ID_SEGMENT, path)}", {"content-type": JSON}, body))


def effect_from_name(facts: CallFacts, *, has_no_side_effects: bool = False) -> Effect:
    """The effect of a call whose arguments are not known, so that only a verb can show that it reads."""
    unknown_arguments = ArgumentSummary(values={"": None})
    effect = classify_call(facts, unknown_arguments, lambda: NO_EVIDENCE).effect
    return "read" if effect == "unknown" and has_no_side_effects else effect


def mark_posted_gets_unknown(operations: list[Operation]) -> None:
    """Change the effect of each POST that is named "get" to `unknown`, if the API normally reads by GET.

    In such an API, that POST often claims a job or takes a message off a queue.
    """
    get_count = sum(operation.method == "GET" for operation in operations)
    if get_count < len(operations) / 4:
        return
    for operation in operations:
        if operation.method != "POST" or operation.effect != "read" or not protocol_of(operation).is_named_by_path:
            continue
        last_name = PATH_PARAMETER.sub("", operation.path).rstrip("/").rpartition("/")[2]
        words = verb_words(last_name)
        if not _GET_VERBS.isdisjoint(words) and _OTHER_READ_VERBS.isdisjoint(words):
            operation.effect = "unknown"


def merge_spec_effect(declared: Operation, recorded: Operation) -> Effect:
    """The effect of an operation that is both declared and recorded.

    A spec may show a write. It also decides about a GET that the gate held only for lack of evidence.
    """
    if declared.effect == "write":
        return "write"
    if recorded.effect == "unknown" and declared.evidence.declared and declared.method in SAFE_METHODS:
        return declared.effect
    return recorded.effect


def merge_run_effects(old: Operation, new: Operation) -> Effect:
    """The effect of an operation after a new run.

    A run that only held a call knows less than an earlier run that saw what sent it, or that let it pass.
    """
    if new.effect != "unknown":
        return new.effect
    if old.effect == "read" and not new.evidence.observed:
        envelope = json.dumps(new.binding.envelope) if new.binding.envelope else None
        without_arguments = _classify_template(new.method, new.path, envelope)
        return "read" if without_arguments.grade <= Grade.UNCLEAR else "unknown"
    return "write" if old.effect == "write" else "unknown"


def is_destructive(method: str, names: Iterable[str]) -> bool:
    """Whether the method or one of the names says to delete, cancel or reset something."""
    return method == "DELETE" or any(map(_is_destructive_name, names))


@name_cache
def _is_destructive_name(name: str) -> bool:
    if has_destructive_verb(verb_words(name)):
        return True
    return classify_name(name).kind is NameKind.WRITE and any(
        terms & DESTRUCTIVE_VERBS for terms in translate_name(name)
    )


def effect_without_response(old: Operation, new: Operation) -> Effect:
    """The effect after a run that missed the operation, or in which it failed.

    Without a good response a read may look unknown, so the old effect stays unless the new run shows a write.
    """
    return "write" if new.effect == "write" else old.effect


def effect_of_script_calls(calls: Iterable[Operation]) -> Effect:
    """The effect of a route that scripts call from several places. It is a read only if every call is."""
    return next((call.effect for call in calls if call.effect != "read"), "read")
