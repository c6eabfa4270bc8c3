"""The policy: whether a request passes or is held. It is a pure function of the request, the rules and the context."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from crawler.gate.sign_in import SignInStep, is_sign_in_step, is_token_refresh
from crawler.gate.triggers import Trigger, has_marker, is_navigation_request
from har_to_tools.config.rules import Rule
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.frames import message_name, message_names
from har_to_tools.protocols.polling import join_payload
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.classify import argument_values, classify
from har_to_tools.safety.messages import classify_message
from har_to_tools.safety.urls import names_a_record, with_segments, without_base_path, without_lookup_fields
from har_to_tools.safety.verdict import Cause, Grade, Verdict, least_restrictive

Ground = Literal[
    # The request passes:
    "read",  # there is evidence that it reads
    "allowed",  # an allow rule matches it
    "sign-in",  # it is a step of signing in
    "unsafe",  # safe mode is off
    # The request is held:
    "write",  # there is evidence that it writes
    "unknown",  # there is no evidence either way
    "trigger",  # only because of what caused it
    "denied",  # a deny rule matches it
    "made-up",  # it may read, but it names a record that only the gate has
]


class Decision(NamedTuple):
    """Whether a request passes, on what ground, and why in words."""

    ground: Ground
    reason: str
    cause: Cause = Cause.PAGE
    grade: Grade = Grade.UNKNOWN
    effect: Literal["", "read", "write"] = ""  # what the user's rule or the control adds to the request itself

    @property
    def passes(self) -> bool:
        return self.ground in ("read", "allowed", "sign-in", "unsafe")


@dataclass(frozen=True)
class Rules:
    """The user's settings for a site, and what the tripwire adds to them."""

    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    safe_mode: bool = True
    base: tuple[str, ...] = ()  # the app's base path, whose words are no evidence
    tripped: tuple[Rule, ...] = ()  # kinds of request that passed once, and then proved to write


@dataclass(frozen=True)
class RequestContext:
    """What the gate knows about a request apart from its content."""

    trigger: Trigger = field(default_factory=Trigger)
    has_passed: bool = False  # the same request, with the same values, has passed before
    returns_a_list: bool = False  # its operation has returned a list before
    held_for_control: str | None = None  # if it was held before because of a control, that control's label
    held_on_page_load: bool = False  # it was held before, when the page sent it by itself
    sign_in: SignInStep | None = None
    is_made_up: bool = False  # it has the id of a record that only the gate has
    follows_creation: bool = False  # its trigger has made such a record, so the page may now be showing that
    without_ids: Callable[[list[str]], list[str]] = list  # marks the segments that responses gave as ids


def decide(request: Request, rules: Rules, context: RequestContext) -> Decision:
    """Decide on an HTTP request."""
    return _hold_if_made_up(_decide_request(request, rules, context), context)


def _decide_request(request: Request, rules: Rules, context: RequestContext) -> Decision:
    """The first step that applies decides, so their order matters."""
    cause = context.trigger.cause_of(request)
    protocol, calls = recognise(request)
    # A rule may name a batch, or a request in it.
    targets = [[(sent, call.name) for sent in (request, call.request) if sent] for call in calls]
    inner_targets = [(request, name) for call in calls for name in call.rule_names]
    messages = message_names(join_payload(request.text)) if protocol.is_transport and request.body else ()

    def applies(rule: Rule) -> bool:
        named = [*(target for group in targets for target in group), *inner_targets]
        return any(rule.denies(*target) for target in named) or _denies_message(rule, request, messages)

    if decision := _decide_by_rule(rules, cause, applies):
        return decision

    # In a batch, each call must have an allow rule or pass by itself.
    rule_by_call = [
        next((rule for rule in rules.allow if any(rule.matches(*target) for target in group)), None)
        for group in targets
    ]
    calls_without_rule = (call for call, rule in zip(calls, rule_by_call, strict=True) if not rule)
    verdict = _classify_in_context(without_base_path(request, rules.base), context)
    rule = next(filter(None, rule_by_call), None)
    if rule and all(classify(request, call).permits(cause) for call in calls_without_rule):
        # `POST /api/**` lets deletes through too, but that does not make them reads.
        reads = verdict.grade < Grade.WRITES or (rule.is_narrow and request.method in (*SAFE_METHODS, "POST"))
        return Decision("allowed", f'the rule "{rule.text}" allows it', cause, verdict.grade, "read" if reads else "")

    if not verdict.permits(cause) and context.sign_in and is_sign_in_step(request, context.sign_in):
        return Decision("sign-in", "it is a step of signing in", cause, verdict.grade)
    if verdict.grade > Grade.READS and len(calls) == 1 and is_token_refresh(request):
        verdict = Verdict(Grade.READS, "it refreshes the session")
    if verdict.grade is not Grade.CERTAIN and verdict.permits(cause) and not (context.has_passed or context.is_made_up):
        verdict = _classify_edit(request, context) or verdict
    return _decide_by_verdict(verdict, cause, context, is_page=is_navigation_request(request))


def decide_message(socket: Request, message: str | bytes, rules: Rules, context: RequestContext) -> Decision:
    """Decide on a message that a page sends on a WebSocket. Rules name such messages by the method `WS`."""
    return _hold_if_made_up(_decide_message(socket, message, rules, context), context)


def _decide_message(socket: Request, message: str | bytes, rules: Rules, context: RequestContext) -> Decision:
    cause, name = context.trigger.cause_of_messages, message_name(message)
    if decision := _decide_by_rule(rules, cause, lambda rule: _denies_message(rule, socket, message_names(message))):
        return decision
    for rule in rules.allow:
        if rule.method == "WS" and rule.matches(socket, name, method="WS"):
            return Decision("allowed", f'the rule "{rule.text}" allows it', cause)
    return _decide_by_verdict(classify_message(message), cause, context, is_page=False)


def _hold_if_made_up(decision: Decision, context: RequestContext) -> Decision:
    """Hold whatever has a made-up id. For a read, the reason must not suggest that it writes."""
    if not context.is_made_up or decision.ground == "denied":
        return decision
    reason = "it names a record that the gate made up"
    if decision.ground == "allowed" and decision.effect != "read":
        return decision._replace(ground="write", reason=reason)
    worst_read = Grade.SUSPECT if context.follows_creation else Grade.SILENT
    if decision.passes or decision.grade <= worst_read:
        return decision._replace(ground="made-up", reason=reason, effect=decision.effect if decision.passes else "")
    return decision


def is_socket_handshake(request: Request) -> bool:
    return request.headers.get("upgrade", "").lower() == "websocket"


def _denies_message(rule: Rule, socket: Request, names: Iterable[str]) -> bool:
    return any(rule.denies(socket, name, method="WS") for name in names)


def _decide_by_rule(rules: Rules, cause: Cause, applies: Callable[[Rule], bool]) -> Decision | None:
    """The decision that a deny rule, unsafe mode or the tripwire forces, if any."""
    if rule := next(filter(applies, rules.deny), None):
        return Decision("denied", f'the rule "{rule.text}" denies it', cause)
    if not rules.safe_mode:
        return Decision("unsafe", "safe mode is off", cause)
    if any(map(applies, rules.tripped)):
        return Decision("write", "the tripwire saw one of its kind write", cause, Grade.WRITES, "write")
    return None


def _classify_in_context(request: Request, context: RequestContext) -> Verdict:
    """Classify a request, with the help of what earlier responses showed about ids and lists."""
    verdict = classify(request)
    if Grade.READS < verdict.grade < Grade.WRITES:
        templated = context.without_ids(request.segments)
        if templated != request.segments:
            verdict = least_restrictive(verdict, classify(with_segments(request, without_lookup_fields(templated))))
    if verdict.may_filter and context.returns_a_list:
        return Verdict(Grade.READS, "it filters a list", may_add=True)
    if is_socket_handshake(request) and verdict.grade <= Grade.UNCLEAR and not names_a_record(request):
        return Verdict(Grade.READS, "it opens a socket, whose messages are checked one by one")
    return verdict


def _classify_edit(request: Request, context: RequestContext) -> Verdict | None:
    """A stricter verdict for a request that may save an edited field, if it is one.

    A changed field may load choices or filter a list. It must not send its value to a record.
    """
    kind = context.trigger.kind
    if kind != "search" and has_marker(request.url + request.text) and any(map(has_marker, argument_values(request))):
        return Verdict(Grade.UNKNOWN, "it carries a value that the crawler typed")
    is_beside_search = kind == "search" and context.trigger.cause >= Cause.CONTROL
    may_save = kind == "field" or (is_beside_search and not any(has_marker(value) for _, value in request.query))
    if may_save and request.method in SAFE_METHODS and names_a_record(request) and not context.returns_a_list:
        return Verdict(Grade.SILENT, "it names a record")
    return None


def _decide_by_verdict(verdict: Verdict, cause: Cause, context: RequestContext, *, is_page: bool) -> Decision:
    """Pass a request if its grade is good enough for its cause."""
    grade = verdict.grade
    sent_by = f"it was sent by {_describe_sender(context.trigger.label, cause)}"
    if context.has_passed and grade < Grade.UNKNOWN:
        reason = verdict.reason if verdict.permits(cause) else "the same request passed before"
        return Decision("read", reason, cause, grade)
    if grade is Grade.WRITES:
        return Decision("write", verdict.reason, cause, grade)
    is_by_action = cause >= Cause.OPENER and not context.held_on_page_load
    counts_as_write_from = Grade.UNCLEAR if cause is Cause.ACTION else Grade.UNKNOWN
    if is_by_action and grade >= counts_as_write_from:
        return Decision("write", sent_by, cause, grade, "write")
    if grade is Grade.UNKNOWN:
        return Decision("unknown", verdict.reason, cause, grade)
    if not verdict.permits(cause):
        reason = f"{sent_by}, and {verdict.reason}" if grade > Grade.READS else sent_by
        return Decision("trigger", reason, cause, grade, "write" if cause is Cause.ACTION and not is_page else "")
    # A timer or a retry may send a held request again, long after the click that caused it.
    if context.held_for_control is not None and grade is not Grade.CERTAIN and not context.trigger.is_fresh:
        first_sender = _describe_sender(context.held_for_control, Cause.CONTROL)
        return Decision("trigger", f"it was first sent by {first_sender}", Cause.CONTROL, grade)
    return Decision("read", verdict.reason, cause, grade)


def _describe_sender(label: str, cause: Cause) -> str:
    if cause is Cause.GUESS:
        return "a guess"
    return f'"{label}"' if label.strip() else "a control"
